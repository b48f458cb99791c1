//! The same seeded table in every format gives the same gates, and every row of it is accounted for.

use std::sync::Arc;

use fastrand::Rng;
use parquet::basic::Compression;
use parquet::data_type::{BoolType, ByteArrayType, DataType, FixedLenByteArrayType, Int32Type, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use serde_json::{Value, json};

use crate::accounting::gate;

const SETTINGS: &str = "id: [id, serial], where: {market: [us, eu]}";
const RULES: &str = "strata: {channel: {field: tags.channel}}
outcomes:
  scored: {field: score, at_least: 0.7}
  called: {field: calls, same_as: expected}
  leaked: {field: flags, is: pii}
thresholds: [{min: 90%}, {min: 90%, outcome: scored}, {min: 90%, outcome: called}]
red_lines: [{max: 5%, outcome: leaked}]
fix_cuts: [{match: {channel: web}, at: 2026-06-10}]";

const SCHEMA: &str = "message m {
    optional fixed_len_byte_array(16) id (UUID);
    optional int64 serial (INTEGER(64,false));
    optional int32 time (DATE);
    optional binary market (UTF8);
    optional boolean correct;
    optional fixed_len_byte_array(20) score (DECIMAL(40,2));
    optional group tags (MAP) { repeated group key_value { required binary key (UTF8); optional binary value (UTF8); } }
    optional group flags (LIST) { repeated group list { optional binary element (UTF8); } }
    optional group calls (LIST) { repeated group list { optional group element { optional binary name (UTF8); optional int32 amount; } } }
    optional binary expected (JSON);
}";

struct Case {
    id: u128,
    serial: u64,
    day: i32,
    market: &'static str,
    correct: Option<bool>,
    hundredths: Option<u8>,
    channel: &'static str,
    flags: Option<Vec<&'static str>>,
    amounts: Vec<Option<i32>>,
    expected_amounts: Vec<Option<i32>>,
}

/// None is a blank row.
fn random_case(random: &mut Rng) -> Option<Case> {
    let mut amounts =
        || (0..random.usize(..3)).map(|_| random.bool().then(|| random.i32(..2).rem_euclid(2))).collect::<Vec<_>>();
    let [amounts, expected_amounts] = [amounts(), amounts()];
    let case = Case {
        id: 0xabcd_u128 << 100 | random.u128(..150),
        serial: u64::MAX - random.u64(..2),
        day: random.i32(1..20),
        market: ["us", "eu", "jp"][random.usize(..3)],
        correct: (random.u8(..10) > 0).then(|| random.u8(..5) > 0),
        hundredths: (random.u8(..10) > 0).then(|| random.u8(65..75)),
        channel: ["app", "web"][random.usize(..2)],
        flags: random
            .bool()
            .then(|| (0..random.usize(..3)).map(|_| ["pii", "a, b", "it's"][random.usize(..3)]).collect()),
        amounts,
        expected_amounts,
    };
    (random.u8(..30) > 0).then_some(case)
}

impl Case {
    /// The members are in another order than the calls', and a null one is left out.
    fn expected(&self) -> Value {
        let call = |amount: &Option<i32>| {
            amount.map_or(json!({"name": "pay"}), |amount| json!({"amount": amount, "name": "pay"}))
        };
        self.expected_amounts.iter().map(call).collect()
    }

    fn json(&self) -> Value {
        json!({
            "id": format!("{:032X}", self.id), "serial": self.serial, "time": format!("2026-06-{:02}", self.day), "market": self.market,
            "correct": self.correct, "score": self.hundredths.map(|score| f64::from(score) / 100.0), "tags": {"channel": self.channel},
            "flags": self.flags, "calls": self.amounts.iter().map(|amount| json!({"name": "pay", "amount": amount})).collect::<Vec<_>>(),
            "expected": self.expected(),
        })
    }
}

fn as_texts(cases: &[Option<Case>]) -> Vec<Vec<String>> {
    let names: Vec<String> =
        cases.iter().flatten().next().unwrap().json().as_object().unwrap().keys().cloned().collect();
    let text = |value: &Value| {
        value.as_str().map_or(if value.is_null() { String::new() } else { value.to_string() }, str::to_owned)
    };
    let row = |case: &Option<Case>| {
        names.iter().map(|name| text(&case.as_ref().map_or(Value::Null, Case::json)[name])).collect()
    };
    [names.clone()].into_iter().chain(cases.iter().map(row)).collect()
}

fn as_csv(cases: &[Option<Case>]) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    as_texts(cases).iter().for_each(|row| writer.write_record(row).unwrap());
    writer.into_inner().unwrap()
}

fn as_xlsx(cases: &[Option<Case>]) -> Vec<u8> {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().write_row_matrix(0, 0, as_texts(cases)).unwrap();
    workbook.save_to_buffer().unwrap()
}

/// One leaf's entries for one row: each one's definition level and value. None is a null list.
type Entries<T> = Vec<(i16, Option<T>)>;

fn write_leaf<T: DataType>(
    group: &mut SerializedRowGroupWriter<Vec<u8>>,
    cases: &[Option<Case>],
    entries: impl Fn(&Case) -> Entries<T::T>,
) {
    let mut definitions = Vec::new();
    let mut repetitions = Vec::new();
    let mut values = Vec::new();
    for row in cases.iter().map(|case| case.as_ref().map_or(vec![(0, None)], &entries)) {
        for (index, (definition, value)) in row.into_iter().enumerate() {
            definitions.push(definition);
            repetitions.push(i16::from(index > 0));
            values.extend(value);
        }
    }
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<T>().write_batch(&values, Some(&definitions), Some(&repetitions)).unwrap();
    column.close().unwrap();
}

fn as_parquet(cases: &[Option<Case>], codec: Compression) -> Vec<u8> {
    fn flat<T>(value: Option<T>) -> Entries<T> {
        vec![(value.is_some().into(), value)]
    }
    fn list<T>(items: impl Iterator<Item = (i16, Option<T>)>) -> Entries<T> {
        Some(items.collect::<Entries<T>>()).filter(|items| !items.is_empty()).unwrap_or(vec![(1, None)])
    }
    let schema = Arc::new(parquet::schema::parser::parse_message_type(SCHEMA).unwrap());
    let properties = WriterProperties::builder().set_compression(codec).build();
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, properties.into()).unwrap();
    for cases in cases.chunks(1_300) {
        let mut group = writer.next_row_group().unwrap();
        let decimal = |hundredths: u8| [&[0; 19][..], &[hundredths]].concat().into();
        write_leaf::<FixedLenByteArrayType>(&mut group, cases, |case| {
            flat(Some(case.id.to_be_bytes().to_vec().into()))
        });
        write_leaf::<Int64Type>(&mut group, cases, |case| flat(Some(case.serial.cast_signed())));
        write_leaf::<Int32Type>(&mut group, cases, |case| flat(Some(20_604 + case.day)));
        write_leaf::<ByteArrayType>(&mut group, cases, |case| flat(Some(case.market.into())));
        write_leaf::<BoolType>(&mut group, cases, |case| flat(case.correct));
        write_leaf::<FixedLenByteArrayType>(&mut group, cases, |case| flat(case.hundredths.map(decimal)));
        write_leaf::<ByteArrayType>(&mut group, cases, |_| vec![(2, Some("note".into())), (2, Some("channel".into()))]);
        write_leaf::<ByteArrayType>(&mut group, cases, |case| vec![(2, None), (3, Some(case.channel.into()))]);
        write_leaf::<ByteArrayType>(&mut group, cases, |case| {
            case.flags.as_ref().map_or(flat(None), |flags| list(flags.iter().map(|flag| (3, Some((*flag).into())))))
        });
        write_leaf::<ByteArrayType>(&mut group, cases, |case| {
            list(case.amounts.iter().map(|_| (4, Some("pay".into()))))
        });
        write_leaf::<Int32Type>(&mut group, cases, |case| {
            list(case.amounts.iter().map(|amount| (3 + i16::from(amount.is_some()), *amount)))
        });
        write_leaf::<ByteArrayType>(&mut group, cases, |case| flat(Some(case.expected().to_string().as_str().into())));
        group.close().unwrap();
    }
    writer.into_inner().unwrap()
}

#[test]
fn every_format_gives_the_same_gates_and_accounts_for_every_row() {
    let codecs = [
        Compression::UNCOMPRESSED,
        Compression::SNAPPY,
        Compression::GZIP(Default::default()),
        Compression::BROTLI(Default::default()),
        Compression::LZ4,
        Compression::LZ4_RAW,
        Compression::ZSTD(Default::default()),
    ];
    let mut random = Rng::with_seed(6);
    for codec in codecs {
        let cases: Vec<_> = (0..random.usize(100..1_600)).map(|_| random_case(&mut random)).collect();
        let real = || cases.iter().flatten();
        let selected = || real().filter(|case| case.market != "jp");
        let is_cut = |case: &&Case| case.channel == "web" && case.day < 10;
        let cut = selected().filter(is_cut).count();
        let row_counts = json!({
            "read": real().count(), "counted": selected().count() - cut, "cut": cut, "filtered": real().count() - selected().count(), "left_out": 0,
        });
        let rows: Vec<Value> = cases.iter().map(|case| case.as_ref().map_or(json!({}), Case::json)).collect();
        let files = [
            ("r.jsonl", rows.iter().map(|row| format!("{row}\n")).collect::<String>().into_bytes()),
            ("r.json", json!({"results": rows}).to_string().into_bytes()),
            ("r.csv", as_csv(&cases)),
            ("r.xlsx", as_xlsx(&cases)),
            ("r.parquet", as_parquet(&cases, codec)),
        ];
        let runs = files.map(|file| (file.0, gate(&[file], SETTINGS, RULES)));
        for (name, run) in &runs {
            assert_eq!(run.json["set"]["row_counts"], row_counts, "{name}: {}", run.messages());
            assert_eq!(
                (run.counts(), &run.json["set"]["hash"]),
                (runs[0].1.counts(), &runs[0].1.json["set"]["hash"]),
                "{name}"
            );
        }
        // The formats could all be wrong alike, so one figure is worked out here too.
        let mut matches = std::collections::BTreeMap::<_, Vec<f64>>::new();
        for case in selected().filter(|case| case.channel == "app") {
            matches.entry((case.id, case.serial)).or_default().push((case.amounts == case.expected_amounts).into());
        }
        let count: f64 = matches.values().map(|rows| rows.iter().sum::<f64>() / rows.len() as f64).sum();
        let called =
            runs[0].1.list("gates").iter().find(|gate| gate["outcome"] == "called" && gate["label"] == "app").unwrap();
        crate::project::assert_near(&called["count"], count);
    }
}

#[test]
fn every_tools_rows_are_accounted_for() {
    let mut random = Rng::with_seed(7);
    let cases: Vec<(usize, &str, bool)> =
        (0..300).map(|id| (id, ["us", "jp"][random.usize(..2)], random.bool())).collect();
    let each = |record: &dyn Fn(usize, Value, bool) -> Value| -> Vec<Value> {
        cases
            .iter()
            .map(|&(id, market, passed)| record(id, json!({"market": market, "channel": "web", "case_id": id}), passed))
            .collect()
    };
    let promptfoo = each(
        &|id, metadata, passed| json!({"promptIdx": 0, "testIdx": id, "success": passed, "testCase": {"metadata": metadata}}),
    );
    let inspect = each(
        &|id, metadata, passed| json!({"id": format!("c{id}"), "metadata": metadata, "scores": {"m": {"value": passed}}}),
    );
    let deepeval =
        each(&|_, metadata, passed| json!({"metadata": metadata, "success": passed, "metricsData": [{"score": 1}]}));
    let lm_eval = each(&|id, doc, passed| json!({"doc_id": id, "doc": doc, "filtered_resps": [], "em": passed}));
    let junit = cases.iter().map(|(id, market, passed)| {
        let properties = format!(r#"<property name="market" value="{market}"/><property name="channel" value="web"/>"#);
        format!(
            r#"<testcase name="t{id}"><properties>{properties}</properties>{}</testcase>"#,
            if *passed { "" } else { "<failure/>" }
        )
    });
    let files = [
        json!({"results": {"results": promptfoo, "stats": {"successes": 0}}}).to_string(),
        json!({"status": "success", "eval": {"task": "t", "model": "m"}, "samples": inspect}).to_string(),
        json!({"testCases": deepeval, "conversationalTestCases": []}).to_string(),
        lm_eval.iter().map(|line| format!("{line}\n")).collect(),
        format!("<testsuite>{}</testsuite>", junit.collect::<String>()),
    ];
    let selected = || cases.iter().filter(|(_, market, _)| *market == "us");
    let counted = selected().count();
    for content in files {
        let run = gate(&[("log", &content)], "where: {market: us}", "strata: [channel]\nthresholds: [{min: 90%}]");
        assert_eq!(run.counts(), format!("web {}/{counted}", selected().filter(|(.., passed)| *passed).count()));
        assert_eq!(
            run.json["set"]["row_counts"],
            json!({"read": 300, "counted": counted, "cut": 0, "filtered": 300 - counted, "left_out": 0})
        );
    }
}
