//! JUnit XML, as pytest, promptfoo, Jest and Surefire write it.

use std::io::{BufReader, Read};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};

use super::promptfoo::{describe, variant_names};
use super::{set_score, set_verdict, unfinished};
use crate::input::row::Origin;
use crate::input::stream::{self, MOST_ROW_BYTES};
use crate::input::workers::Worker;
use crate::input::{Job, Row, number};
use crate::problem::{Position, Problem, Result};
use crate::text::quoted;

pub const NAME: &str = "junit";

/// In rising order: of one test's elements, the highest decides.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Eq, Ord)]
enum Ending {
    #[default]
    Passed,
    Skipped,
    Crashed,
    Failed,
}

#[derive(Default)]
struct Test {
    class: String,
    name: String,
    ending: Ending,
    failed_attempts: u64,
    properties: Vec<(String, String)>,
    suite: Rc<Suite>,
}

#[derive(Clone, Default)]
struct Suite {
    name: String,
    time: String,
    properties: Vec<(String, String)>,
}

#[derive(Default)]
struct Report {
    is_promptfoo: bool,
    tests: Vec<Test>,
    /// The current suite's tests by class and name.
    places: HashMap<(String, String), usize>,
    suite: Rc<Suite>,
    open: Option<Test>,
}

pub fn read(job: &Job, workers: &mut [Worker]) -> Result<()> {
    let (report, Some(worker)) = (parse(job)?, workers.first_mut()) else { return Ok(()) };
    let names: HashSet<_> = report.tests.iter().map(|test| (test.class.as_str(), test.name.as_str())).collect();
    let mut classes: Vec<&str> =
        report.tests.iter().filter(|_| report.is_promptfoo).map(|test| test.class.as_str()).collect();
    classes.sort_unstable();
    classes.dedup();
    let column = |class: &&str| {
        class
            .trim_start_matches('[')
            .split_once("] ")
            .map_or((class.to_string(), String::new()), |(a, b)| (a.into(), b.into()))
    };
    let variants: HashMap<_, _> =
        classes.iter().copied().zip(variant_names(classes.iter().map(column).collect())).collect();
    for (position, test) in (1..).map(Position::Row).zip(&report.tests) {
        // Passing at the third try is one pass in three, not a pass.
        let retried = if test.ending == Ending::Passed { test.failed_attempts } else { 0 };
        for ending in (0..retried).map(|_| Ending::Failed).chain([test.ending]) {
            match variants.get(test.class.as_str()) {
                Some(variant) => name_promptfoo(test, variant, &mut worker.row),
                None => name(test, &names, &mut worker.row),
            }
            fill(test, ending, &mut worker.row);
            worker.emit(|| position)?;
        }
    }
    Ok(())
}

fn fill(test: &Test, ending: Ending, row: &mut Row) {
    (row.marks.graded, row.marks.crashed) = (true, ending == Ending::Crashed);
    set_verdict((ending != Ending::Skipped).then_some(ending == Ending::Passed), row);
    // A later property overrides an earlier one, and a test's own the suite's.
    let mut seen = HashSet::default();
    for (name, value) in test.suite.properties.iter().chain(&test.properties).rev() {
        if seen.insert(name) {
            row.put(Origin::Metadata, name, value);
            if number(value.as_bytes(), false).is_some() {
                set_score(name, value, row);
            }
        }
    }
    for (field, value) in
        [("time", &test.suite.time), ("suite", &test.suite.name), ("classname", &test.class), ("name", &test.name)]
    {
        if !value.is_empty() {
            row.put(Origin::Fallback, field, value);
        }
    }
}

fn name_promptfoo(test: &Test, variant: &str, row: &mut Row) {
    let description = test.name.split_once(": ").map_or(&*test.name, |(_, description)| description);
    row.put(Origin::Own, "variant", variant);
    row.put(Origin::Fallback, "id", description);
    describe(description, row);
}

fn name(test: &Test, names: &HashSet<(&str, &str)>, row: &mut Row) {
    let name = without_repeat(&test.name, |other| names.contains(&(test.class.as_str(), other)))
        .unwrap_or_else(|| test.name.clone());
    row.put(
        Origin::Fallback,
        "id",
        if test.class.is_empty() { name.clone() } else { format!("{}::{name}", test.class) },
    );
    if let Some((_, parameter)) = name.strip_suffix(']').and_then(|name| name.split_once('[')) {
        row.put(Origin::Fallback, "case_id", parameter);
    }
}

/// `test[case-2-3]` is pytest-repeat's second run of three, if the first and the last exist too.
fn without_repeat(name: &str, exists: impl Fn(&str) -> bool) -> Option<String> {
    let (rest, runs) = name.strip_suffix(']')?.rsplit_once('-')?;
    let stem = rest.trim_end_matches(|c: char| c.is_ascii_digit());
    let (run, runs): (u32, u32) = (rest[stem.len()..].parse().ok()?, runs.parse().ok()?);
    let is_repeat =
        runs > 1 && (1..=runs).contains(&run) && [1, runs].iter().all(|run| exists(&format!("{stem}{run}-{runs}]")));
    let plain = stem.strip_suffix('[').map(str::to_owned).or_else(|| Some(format!("{}]", stem.strip_suffix('-')?)));
    plain.filter(|_| is_repeat)
}

fn parse(job: &Job) -> Result<Report> {
    let mut reader = quick_xml::Reader::from_reader(BufReader::with_capacity(1 << 16, job.open()?.take(0)));
    reader.config_mut().expand_empty_elements = true;
    let (mut report, mut buffer, mut depth) = (Report::default(), Vec::new(), 0);
    loop {
        buffer.clear();
        reader.get_mut().get_mut().set_limit(MOST_ROW_BYTES as u64);
        let malformed = |error| Problem::data(format!("this is not valid XML: {error}")).help("run the tests again");
        let event = reader.read_event_into(&mut buffer);
        if reader.get_ref().get_ref().limit() == 0 {
            return Err(stream::row_too_long());
        }
        match event.map_err(malformed)? {
            Event::Start(element)
                if depth == 0
                    && !(element.name().0.starts_with("testsuite")
                        && job.layout.allows(NAME) | job.layout.allows(super::promptfoo::NAME)) =>
            {
                let problem = Problem::data(format!(
                    "this XML starts with {}, and is not read as JUnit",
                    quoted(element.name().0)
                ));
                return Err(problem.help("write JUnit XML or JSON instead, and leave `format` out"));
            }
            Event::Start(_) if depth >= 200 => {
                return Err(Problem::data("this XML is nested deeper than the limit of 200 levels"));
            }
            Event::Start(element) => {
                depth += 1;
                report.start(&element)?;
            }
            Event::End(element) => {
                depth -= 1;
                if element.name().0 == "testcase" {
                    report.close_test();
                }
            }
            Event::Eof if depth > 0 => return Err(unfinished("the XML breaks off")),
            Event::Eof => return Ok(report),
            _ => {}
        }
    }
}

impl Report {
    fn start(&mut self, element: &BytesStart) -> Result<()> {
        let attribute = |name: &str| {
            let value = element.try_get_attribute(name).ok().flatten();
            value
                .and_then(|value| Some(value.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned()))
                .unwrap_or_default()
        };
        match (element.name().0, &mut self.open) {
            ("testsuites", _) => self.is_promptfoo = attribute("name") == "promptfoo",
            ("testsuite", _) => {
                self.suite =
                    Rc::new(Suite { name: attribute("name"), time: attribute("timestamp"), properties: Vec::new() });
                self.places.clear();
            }
            ("testcase", _) => {
                let (properties, suite) = (Vec::new(), self.suite.clone());
                let ending = if ["skipped", "disabled", "notrun"].contains(&&*attribute("status")) {
                    Ending::Skipped
                } else {
                    Ending::Passed
                };
                self.open = Some(Test {
                    class: attribute("classname"),
                    name: attribute("name"),
                    ending,
                    failed_attempts: 0,
                    properties,
                    suite,
                });
            }
            ("property", Some(test)) => test.properties.push((attribute("name"), attribute("value"))),
            ("property", None) => {
                Rc::make_mut(&mut self.suite).properties.push((attribute("name"), attribute("value")))
            }
            ("error", Some(test)) if attribute("message") == "collection failure" => {
                return Err(unfinished(format!("pytest could not collect {}", quoted(&test.name))));
            }
            ("error", Some(test)) => test.ending = test.ending.max(Ending::Crashed),
            ("failure", Some(test)) => test.ending = Ending::Failed,
            // An expected failure is still a wrong answer.
            ("skipped", Some(test)) if attribute("type") == "pytest.xfail" => test.ending = Ending::Failed,
            ("skipped", Some(test)) => test.ending = test.ending.max(Ending::Skipped),
            ("flakyFailure" | "flakyError" | "rerunFailure" | "rerunError", Some(test)) => test.failed_attempts += 1,
            _ => {}
        }
        Ok(())
    }

    /// pytest writes a test again for each rerun and for an error in teardown. A failed attempt looks like a pass.
    fn close_test(&mut self) {
        let Some(mut test) = self.open.take() else { return };
        test.properties.shrink_to_fit();
        let place = *self.places.entry((test.class.clone(), test.name.clone())).or_insert(self.tests.len());
        match self.tests.get_mut(place).filter(|_| self.suite.name == "pytest") {
            Some(earlier) => {
                earlier.failed_attempts += 1;
                earlier.ending = earlier.ending.max(test.ending);
                earlier.properties.extend(test.properties);
            }
            None => self.tests.push(test),
        }
    }
}
