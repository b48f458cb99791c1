//! Of a tool's logs that share cases of one task and variant, only the newest counts. An older run is not a repeat.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::ids::CaseId;
use crate::input::Part;
use crate::moment;
use crate::observe::{LogKey, Superseded};
use crate::problem::{Problem, Result};
use crate::text::{counted, quoted};

const KEEP_ONE: &str = "keep only the log that should count, or set `results.runs: all` to count them as repeats";

/// A log that does not count, and the one that replaces it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OlderRun {
    pub file: String,
    pub newer: String,
}

#[derive(Default)]
struct LogSeen {
    part: Arc<Part>,
    /// Each case's number of rows, and of bad ones.
    cases: HashMap<CaseId, (u32, u32)>,
}

#[derive(Default)]
pub struct Logs(BTreeMap<LogKey, LogSeen>);

impl Logs {
    pub fn note(&mut self, key: LogKey, part: &Arc<Part>, case: CaseId, is_bad: bool) {
        let log = self.0.entry(key).or_insert_with(|| LogSeen { part: part.clone(), ..LogSeen::default() });
        log.add(case, (1, is_bad.into()));
    }

    pub fn merge(&mut self, other: Logs) {
        for (key, theirs) in other.0 {
            let own = self.0.entry(key).or_insert_with(|| LogSeen { part: theirs.part, ..LogSeen::default() });
            theirs.cases.into_iter().for_each(|(case, rows)| own.add(case, rows));
        }
    }

    /// The logs to leave out. `zone` is for times that have none.
    pub fn older_runs(&self, zone: &TimeZone) -> Result<(Superseded, Vec<OlderRun>)> {
        let mut logs: Vec<_> = self.0.iter().map(|(key, log)| Dated { key, log, time: log.time(zone) }).collect();
        logs.sort_by_key(|dated| (dated.key.lineage, std::cmp::Reverse(dated.time)));
        let mut superseded = Superseded::default();
        let mut older_runs = Vec::new();
        for lineage in logs.chunk_by(|a, b| a.key.lineage == b.key.lineage) {
            // For each case that counts, the log that it counts in.
            let mut owners = HashMap::<CaseId, usize>::default();
            for (index, own) in lineage.iter().enumerate() {
                let newer: HashSet<usize> = own.log.cases.keys().filter_map(|case| owners.get(case).copied()).collect();
                let Some(&newest) = newer.iter().min() else {
                    owners.extend(own.log.cases.keys().map(|case| (*case, index)));
                    continue;
                };
                let newer: Vec<&Dated> =
                    (0..index).filter(|index| newer.contains(index)).map(|index| &lineage[index]).collect();
                own.check_replaced_by(&newer)?;
                superseded.0.insert(own.key.clone());
                older_runs.push(OlderRun { file: own.key.file.clone(), newer: lineage[newest].key.file.clone() });
            }
        }
        older_runs.sort();
        older_runs.dedup_by(|a, b| a.file == b.file);
        Ok((superseded, older_runs))
    }
}

impl LogSeen {
    fn add(&mut self, case: CaseId, (rows, bad_rows): (u32, u32)) {
        let own = self.cases.entry(case).or_default();
        *own = (own.0.saturating_add(rows), own.1.saturating_add(bad_rows));
    }

    fn time(&self, zone: &TimeZone) -> Option<Timestamp> {
        moment::parse(self.part.run.as_ref()?.time.as_bytes(), zone).ok()
    }

    fn arguments(&self) -> &str {
        self.part.run.as_ref().map_or("", |run| &run.arguments)
    }
}

struct Dated<'a> {
    key: &'a LogKey,
    log: &'a LogSeen,
    time: Option<Timestamp>,
}

impl Dated<'_> {
    /// Refuses to leave this log out where that would be a guess, or would lose its failures to a spot check.
    fn check_replaced_by(&self, newer: &[&Dated]) -> Result<()> {
        let refuse = |other: &Dated, why: &str| {
            let problem = Problem::data(format!("this log shares cases with {}, {why}", quoted(&other.key.file)));
            Err(problem.help(KEEP_ONE).in_file(&self.key.file))
        };
        for other in newer {
            // Of two copies of one run, it does not matter which counts.
            let is_a_copy = other.log.cases == self.log.cases;
            if other.log.arguments() != self.log.arguments() {
                return refuse(other, "whose task ran with other arguments, so neither is simply the newer run");
            } else if !is_a_copy && (self.time.is_none() || self.time == other.time) {
                return refuse(other, "and they do not say which is the newer");
            }
        }
        let is_rerun = |case: &CaseId| newer.iter().any(|other| other.log.cases.contains_key(case));
        let lost_failures =
            self.log.cases.iter().filter(|(case, (_, bad_rows))| *bad_rows > 0 && !is_rerun(case)).count();
        let rerun: usize = newer.iter().map(|other| other.log.cases.len()).sum();
        let shared = self.log.cases.keys().filter(|case| is_rerun(case)).count();
        if lost_failures > 0 && (rerun * 2 <= self.log.cases.len() || shared * 2 < self.log.cases.len()) {
            let failures = counted(lost_failures as u64, "failing case");
            return refuse(newer[0], &format!("which is newer but reruns only a part, and would hide {failures}"));
        }
        Ok(())
    }
}
