//! XML, as a stream of elements. Only tools write it, so there are no plain rows.

use std::io::{BufReader, Read, Take};

use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};

use crate::input::file::OpenFile;
use crate::input::stream::{self, MOST_ROW_BYTES, Stream};
use crate::input::worker::{Flow, Worker};
use crate::problem::{Problem, Result};
use crate::text::quoted;

const DEEPEST: usize = 200;

pub fn read(file: &OpenFile, workers: &mut [Worker]) -> Flow {
    let mut elements = Elements::new(file.preview()?);
    let Some(Tag::Start(root)) = elements.next()? else { return Ok(()) };
    match file.layout.ask_tools(|tool| Ok(tool.xml(&root)))? {
        Some(read) => read(file, workers),
        None => {
            let problem =
                Problem::data(format!("this XML starts with {}, and is not read as JUnit", quoted(root.name())));
            Err(problem.help("write JUnit XML or JSON instead, and leave `format` out").into())
        }
    }
}

pub enum Tag<'a> {
    Start(Element<'a>),
    End,
}

pub struct Element<'a>(BytesStart<'a>);

impl Element<'_> {
    /// Without its namespace.
    pub fn name(&self) -> &str {
        self.0.name().0.rsplit(':').next().unwrap_or_default()
    }

    /// Empty if there is none.
    pub fn attribute(&self, name: &str) -> Result<String> {
        let Some(attribute) = self.0.try_get_attribute(name).map_err(malformed)? else { return Ok(String::new()) };
        // An entity that XML does not define, such as `&nbsp;`, stays as it is written.
        let value = attribute.normalized_value(XmlVersion::Implicit1_0).unwrap_or_else(|_| attribute.value.clone());
        Ok(value.into_owned())
    }
}

pub struct Elements {
    reader: quick_xml::Reader<BufReader<Take<Stream>>>,
    buffer: Vec<u8>,
    depth: usize,
}

impl Elements {
    pub fn new(text: Stream) -> Self {
        let mut reader = quick_xml::Reader::from_reader(BufReader::with_capacity(1 << 16, text.take(0)));
        reader.config_mut().expand_empty_elements = true;
        Self { reader, buffer: Vec::new(), depth: 0 }
    }

    /// The next start or end of an element. None at the end of a document that is whole.
    pub fn next(&mut self) -> Result<Option<Tag<'static>>> {
        loop {
            self.buffer.clear();
            self.reader.get_mut().get_mut().set_limit(MOST_ROW_BYTES as u64);
            let event = self.reader.read_event_into(&mut self.buffer);
            if self.reader.get_ref().get_ref().limit() == 0 {
                return Err(stream::row_too_long());
            }
            match event.map_err(malformed)? {
                Event::Start(_) if self.depth == DEEPEST => {
                    return Err(Problem::data("this XML is nested deeper than the limit of 200 levels"));
                }
                Event::Start(start) => {
                    self.depth += 1;
                    return Ok(Some(Tag::Start(Element(start.into_owned()))));
                }
                Event::End(_) => {
                    self.depth -= 1;
                    return Ok(Some(Tag::End));
                }
                Event::Eof if self.depth > 0 => return Err(crate::input::unfinished("the XML breaks off")),
                Event::Eof => return Ok(None),
                _ => {}
            }
        }
    }
}

fn malformed(error: impl std::fmt::Display) -> Problem {
    Problem::data(format!("this is not valid XML: {error}")).help("run the tests again")
}
