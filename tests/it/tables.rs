//! One table, saved in every way that people save it.

use std::io::Write;
use std::sync::Arc;

use parquet::data_type::{BoolType, ByteArray, ByteArrayType, Int64Type};
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};

use crate::project::{Project, Run};

const POLICY: &str = "results: FILE\nstrata: [channel]\nthresholds: [{min: 90%}]\nfix_cuts: [{match: {channel: web}, at: 2026-06-15T14:30:00Z}]";
const CLEAN: &str = "id,time,channel,correct\n1,2026-06-15 14:29,web,false\n2,2026-06-15 14:30,web,true\n3,2026-06-20,web,false\n4,2026-06-20,app,true\n";
const COUNTS: &str = "app 1/1, web 1/2";

fn read(name: &str, content: impl AsRef<[u8]>) -> Run {
    Project::new(&POLICY.replace("FILE", name), "").write(name, content).check("")
}

#[test]
fn delimited_text_in_any_dress() {
    let utf16: Vec<u8> =
        format!("\u{feff}{}", CLEAN.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(CLEAN.as_bytes()).unwrap();
    let texts = [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        format!("sep=;\n{}", CLEAN.replace(',', ";").replace("true", "1,0")),
        format!("June labels, final\n\n{}\n,,,\nTotal,,,2\n", CLEAN.replace('\n', "\n\n")),
        CLEAN.to_uppercase().replace(',', " , ").replace("WEB", "web").replace("APP", "app"),
        CLEAN.replace(",web,", ", \"web\" ,").replace("true", "Pass").replace("false", "FAIL"),
        CLEAN.replace("2026-06-15", "15.06.2026").replace("2026-06-20", "6/20/26"),
        CLEAN.replace("20,web,false", "20,ｗｅｂ,０"),
        CLEAN.replace("3,", "id,time,channel,correct\n3,"),
    ];
    for content in texts.map(String::into_bytes).into_iter().chain([utf16, gzip.finish().unwrap()]) {
        assert_eq!(read("labels.csv", &content).counts(), COUNTS, "{}", String::from_utf8_lossy(&content));
    }
    assert!(read("labels.csv", format!("{CLEAN}Total,,,2\n")).finding("rows-left-out").is_some());
    read("labels.csv", CLEAN.replace("2026-06-20", "03/04/2026")).assert_error(&["line 4", "ambiguous"]);
    read("labels.csv", [CLEAN.as_bytes(), b"5,2026-06-20,caf\xe9,true\n"].concat()).assert_error(&["line 6", "UTF-8"]);
}

#[test]
fn json_in_any_shape() {
    let rows = serde_json::json!([
        {"id": 1, "time": 1781533740, "channel": "web", "correct": false},
        {"ID": 2, "time": 1781533800000u64, "Channel": "web", "correct": 1},
        {"correct": "no", "id": 3, "time": "2026-06-20", "channel": "web"},
        {"id": 4, "channel": "app", "correct": true},
    ]);
    let each = |show: fn(&serde_json::Value) -> String| {
        rows.as_array().unwrap().iter().map(show).collect::<Vec<_>>().join("\n")
    };
    let by_column = r#"{"id":{"0":1,"1":2,"2":3,"3":4},"time":{"0":"2026-06-01","1":"2026-06-20","2":"2026-06-20","3":null},
        "channel":{"0":"web","1":"web","2":"web","3":"app"},"correct":{"0":false,"1":true,"2":false,"3":true}}"#;
    let shapes = [
        rows.to_string(),
        format!(r#"{{"tags": [{{"a": 1}}], "run": {{"results": {rows:#}}}}}"#),
        each(|row| row.to_string().replace('}', r#","half":"\ud83d","x":-Infinity}"#)),
        each(|row| format!("{row:#}")),
        by_column.to_owned(),
    ];
    shapes.iter().for_each(|content| assert_eq!(read("results.json", content).counts(), COUNTS, "{content}"));
    read("results.json", format!(r#"{{"before": {rows}, "after": {rows}}}"#))
        .assert_error(&["`before` and `after`", "results.rows"]);
}

#[test]
fn an_untidy_workbook() {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().write(0, 0, "Read me first").unwrap();
    let (sheet, plain, date) =
        (workbook.add_worksheet(), Format::new(), Format::new().set_num_format("yyyy-mm-dd hh:mm"));
    sheet
        .merge_range(0, 0, 0, 3, "June labels", &plain)
        .unwrap()
        .write_row(2, 0, ["ID", "Time", "Channel", "Correct"])
        .unwrap();
    for (row, minute, verdict) in [(3, 29, "Fail"), (4, 30, "pass "), (5, 59, "0"), (6, 59, "TRUE")] {
        let time = ExcelDateTime::from_ymd(2026, 6, 15).unwrap().and_hms(14, minute, 0).unwrap();
        sheet
            .write(row, 0, row)
            .unwrap()
            .write_with_format(row, 1, &time, &date)
            .unwrap()
            .write(row, 3, verdict)
            .unwrap();
    }
    sheet.merge_range(3, 2, 5, 2, "web", &plain).unwrap().write(6, 2, "app").unwrap().write(8, 0, "Total").unwrap();
    let bytes = workbook.save_to_buffer().unwrap();
    assert_eq!(read("labels.xlsx", &bytes).counts(), COUNTS);
    read("labels.xlsx", &bytes[..bytes.len() / 2]).assert_error(&["damaged"]);
}

#[test]
fn parquet_with_timestamps() {
    let schema = "message m { required int64 id; required int64 time (TIMESTAMP(MILLIS,false)); required binary channel (UTF8); required boolean correct; }";
    let schema = Arc::new(parquet::schema::parser::parse_message_type(schema).unwrap());
    let mut writer = parquet::file::writer::SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    for index in 0..4 {
        let mut column = group.next_column().unwrap().unwrap();
        match index {
            0 => column.typed::<Int64Type>().write_batch(&[1, 2, 3, 4], None, None),
            1 => {
                column.typed::<Int64Type>().write_batch(&[-1, 0, 9, 9].map(|late| 1_781_533_800_000 + late), None, None)
            }
            2 => column.typed::<ByteArrayType>().write_batch(
                &["web", "web", "web", "app"].map(ByteArray::from),
                None,
                None,
            ),
            _ => column.typed::<BoolType>().write_batch(&[false, true, false, true], None, None),
        }
        .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    let mut bytes = writer.into_inner().unwrap();
    assert_eq!(read("results.parquet", &bytes).counts(), COUNTS);
    let in_tokyo = Project::new(&POLICY.replace("FILE", "{files: r.parquet, timezone: Asia/Tokyo}"), "");
    assert_eq!(in_tokyo.write("r.parquet", &bytes).check("").counts(), "app 1/1, web 0/0");
    bytes[8..60].fill(0xff);
    read("results.parquet", &bytes).assert_error(&["damaged"]);
}

#[test]
fn strata_can_live_in_another_file() {
    let project = Project::new(
        &POLICY.replace("FILE", "{files: results.csv, join: {file: cases.csv, key: case_id}}"),
        "id,correct\n2,true\n3,false\n4,true\n",
    );
    project.write("cases.csv", CLEAN.replace("id,", "Case ID,").replace("correct", "unused"));
    assert_eq!(project.check("").counts(), COUNTS);
    project.append("cases.csv", "4,,web,\n").check("").assert_error(&["cases.csv, line 6", "two rows"]);
}
