//! What a policy may say about how its files are read.

use super::tools::{self, Tool};
use crate::problem::{Problem, Result};

pub type TextEncoding = &'static encoding_rs::Encoding;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    pub format: Option<FileFormat>,
    /// The lists of a JSON document that hold the rows. Empty to find the one that does.
    pub rows: Vec<String>,
    /// The same for the sheets of a workbook.
    pub sheets: Vec<String>,
    /// For text with no byte order mark. None for UTF-8.
    pub encoding: Option<TextEncoding>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileFormat {
    JsonLines,
    Json,
    Csv,
    Tsv,
    Xlsx,
    Parquet,
    Tool(&'static str),
}

impl FileFormat {
    pub fn all() -> impl Iterator<Item = FileFormat> {
        use FileFormat::*;
        let tools = tools::ALL.iter().map(|tool| Tool(tool.name()));
        [JsonLines, Json, Csv, Tsv, Xlsx, Parquet].into_iter().chain(tools)
    }

    /// The value of `results.format`.
    pub fn name(self) -> &'static str {
        match self {
            FileFormat::JsonLines => "jsonl",
            FileFormat::Json => "json",
            FileFormat::Csv => "csv",
            FileFormat::Tsv => "tsv",
            FileFormat::Xlsx => "xlsx",
            FileFormat::Parquet => "parquet",
            FileFormat::Tool(name) => name,
        }
    }
}

impl Layout {
    /// What the first tool that knows the file makes of it. None if it holds plain rows.
    ///
    /// Naming a plain format turns the tools' readers off, and naming a tool turns off all but its own.
    pub(super) fn ask_tools<T>(&self, mut ask: impl FnMut(&dyn Tool) -> Result<Option<T>>) -> Result<Option<T>> {
        let is_allowed = |tool: &&&dyn Tool| self.format.is_none_or(|format| format == FileFormat::Tool(tool.name()));
        for tool in tools::ALL.iter().filter(is_allowed) {
            if let Some(found) = ask(*tool)? {
                return Ok(Some(found));
            }
        }
        match self.format {
            Some(FileFormat::Tool(tool)) => {
                Err(Problem::data(format!("this is not a file of {tool}")).help("remove `format`, or correct it"))
            }
            _ => Ok(None),
        }
    }
}
