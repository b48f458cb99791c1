//! Excel workbooks, read cell by cell.

use std::fs::File;
use std::io::BufReader;

use calamine::{DataRef, Dimensions, Reader, SheetVisible, Xlsx};

use foldhash::HashMap;

use super::cells::Cell;
use super::table::{self, Columns, Shape, Texts};
use super::workers::Worker;
use super::{Fields, Job, damaged, stream};
use crate::problem::{Position, Problem, Result};
use crate::text::{list, loose, quoted, suggest};

/// The shared strings are held in memory.
const MOST_SHARED_BYTES: u64 = 400 << 20;
const MOST_COLUMNS: u32 = 16_384;

type Workbook = Xlsx<BufReader<File>>;

pub fn read(job: &Job, workers: &mut [Worker]) -> Result<()> {
    let Some(worker) = workers.first_mut() else { return Ok(()) };
    check_size(job)?;
    let not_a_workbook = |error| {
        Problem::data(format!("this zip file is not a workbook: {error}"))
            .help("save it as .xlsx, or unzip the results")
    };
    let mut workbook: Workbook = calamine::open_workbook(&job.source.path).map_err(not_a_workbook)?;
    let Some(Header { sheet, row: header_row, names, .. }) = choose_sheet(job, &mut workbook, worker.row.fields())?
    else {
        return Ok(());
    };
    let mut merged = Merged::new(workbook.merge_cells_by_sheet_name(&sheet).map_err(damaged)?, header_row);
    let columns = Columns::new(&names, &mut worker.row, false);

    each_row(&mut workbook, &sheet, |row, cells| {
        if row > header_row {
            cells.resize(names.len(), String::new());
            merged.fill(row, cells);
            let record: Vec<_> = cells.iter().map(|cell| Cell::plain(cell.as_bytes())).collect();
            columns.emit(&record, worker, &|| Position::Row(u64::from(row) + 1))?;
        }
        Ok(true)
    })
}

fn check_size(job: &Job) -> Result<()> {
    let file = File::open(&job.source.path)?;
    let mut left = stream::most_unpacked(file.metadata()?.len());
    let mut archive = zip::ZipArchive::new(file).map_err(damaged)?;
    for index in 0..archive.len() {
        let member = archive.by_index_raw(index).map_err(damaged)?;
        left = left.checked_sub(member.size()).ok_or_else(stream::unpacks_too_far)?;
        if member.size() > MOST_SHARED_BYTES && !member.name_raw().starts_with(b"xl/worksheets/") {
            return Err(Problem::data("the workbook's text is over the limit of 400 MB").help("save it as CSV"));
        }
    }
    Ok(())
}

struct Header {
    sheet: String,
    row: u32,
    names: Texts,
    /// The wanted fields that it names, then the size of the table's top.
    score: (usize, usize),
}

fn choose_sheet(job: &Job, workbook: &mut Workbook, fields: &Fields) -> Result<Option<Header>> {
    let sheets = workbook.sheets_metadata().to_vec();
    let names = sheets.iter().map(|sheet| sheet.name.as_str());
    if let Some(asked) = &job.layout.sheet {
        let missing = || {
            Problem::data(format!("there is no sheet {}", quoted(asked))).help(suggest(
                asked,
                "the sheets are",
                names.clone(),
            ))
        };
        return header(workbook, names.clone().find(|name| loose(name) == loose(asked)).ok_or_else(missing)?, fields);
    }
    let mut headers = Vec::new();
    for sheet in sheets
        .iter()
        .filter(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == calamine::SheetType::WorkSheet)
    {
        headers.extend(header(workbook, &sheet.name, fields)?);
    }
    headers.sort_by_key(|header| std::cmp::Reverse(header.score));
    let rivals: Vec<_> =
        headers.iter().filter(|header| header.score.0 > 0 && header.score.0 == headers[0].score.0).collect();
    if rivals.len() > 1 {
        let message = format!(
            "the sheets {} could each hold the rows",
            list(rivals.iter().map(|header| quoted(&header.sheet)), 6)
        );
        return Err(Problem::data(message).help("name one with `results.sheet` or --sheet"));
    }
    Ok(headers.into_iter().next())
}

fn header(workbook: &mut Workbook, sheet: &str, fields: &Fields) -> Result<Option<Header>> {
    let (mut rows, mut records) = (Vec::new(), Vec::new());
    each_row(workbook, sheet, |row, cells| {
        rows.push(row);
        records.push(cells.iter().map(|cell| cell.trim().into()).collect::<Texts>());
        Ok(rows.len() < table::ROWS_SEARCHED)
    })?;
    let size = records.iter().map(table::filled).sum();
    let found = table::find_header(&records, fields);
    Ok(found.map(|(index, named)| Header {
        sheet: sheet.to_owned(),
        row: rows[index],
        names: records.swap_remove(index),
        score: (named, size),
    }))
}

/// Calls `take` with each row that is not empty, for as long as it returns true.
fn each_row(
    workbook: &mut Workbook,
    sheet: &str,
    mut take: impl FnMut(u32, &mut Vec<String>) -> Result<bool>,
) -> Result<()> {
    let mut reader = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
    let (mut row, mut cells) = (0, Vec::new());
    loop {
        let cell = reader.next_cell().map_err(damaged)?;
        if !cells.is_empty() && cell.as_ref().is_none_or(|cell| cell.get_position().0 != row) {
            if !take(row, &mut cells)? {
                return Ok(());
            }
            cells.clear();
        }
        let Some(cell) = cell else { return Ok(()) };
        let (text, column) = (text(cell.get_value()), cell.get_position().1);
        if !text.trim().is_empty() && column < MOST_COLUMNS {
            row = cell.get_position().0;
            cells.resize(cells.len().max(column as usize + 1), String::new());
            cells[column as usize] = text;
        }
    }
}

fn text(value: &DataRef) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::Error(error) => error.to_string(),
        DataRef::DateTime(moment) => {
            // A day count cannot hold 14:30:00 exactly, so it is rounded to the second.
            let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
            let civil = jiff::civil::DateTime::new(
                year as i16,
                month as i8,
                day as i8,
                hour as i8,
                minute as i8,
                second as i8,
                0,
            );
            let rounded =
                civil.and_then(|civil| civil.checked_add(jiff::SignedDuration::from_secs(i64::from(milli >= 500))));
            rounded.map_or_else(|_| moment.as_f64().to_string(), |civil| civil.to_string())
        }
    }
}

/// Cells merged down a column: each row below the first shows the first's value.
struct Merged {
    /// By first row, the last to come first.
    waiting: Vec<Dimensions>,
    /// By column: the last row, and the value.
    open: HashMap<usize, (u32, String)>,
}

impl Merged {
    fn new(mut ranges: Vec<Dimensions>, header_row: u32) -> Self {
        ranges.retain(|range| range.start.0 > header_row && range.end.0 > range.start.0);
        ranges.sort_by_key(|range| std::cmp::Reverse(range.start.0));
        Self { waiting: ranges, open: HashMap::default() }
    }

    fn fill(&mut self, row: u32, cells: &mut [String]) {
        while let Some(Dimensions { start, end }) = self.waiting.pop_if(|range| range.start.0 <= row) {
            let value = cells.get(start.1 as usize).filter(|_| start.0 == row);
            self.open.extend(value.map(|value| (start.1 as usize, (end.0, value.clone()))));
        }
        self.open.retain(|_, (last, _)| row <= *last);
        self.open.iter().for_each(|(&column, (_, value))| cells[column].clone_from(value));
    }
}
