//! The traffic file: how many real conversations each cell has.

use crate::gates::Traffic;
use crate::input::{Fields, Input, Row, Sink, Taken, Tree};
use crate::observe::{Circumstances, Classifier, Material, Observer, Sorted, TRAFFIC_COLUMNS};
use crate::policy::Policy;
use crate::problem::{Problem, Result};

struct TrafficSink<'a> {
    observer: Observer<'a>,
    traffic: Traffic,
}

pub fn read(policy: &Policy, tree: &dyn Tree) -> Result<Option<Traffic>> {
    let Some(file) = &policy.eval_set.traffic else { return Ok(None) };
    let input = Input::in_encoding(tree.find(std::slice::from_ref(file))?, policy.results.layout.encoding);
    let mut fields = Fields::default();
    let circumstances = Circumstances::default();
    let classifier = Classifier::new(policy.scheme(), Material::Traffic, &circumstances, &mut fields);
    let mut sink = TrafficSink { observer: Observer::new(&classifier), traffic: Vec::new() };
    input.read(&fields, std::slice::from_mut(&mut sink))?;
    if sink.traffic.is_empty() {
        return Err(Problem::data("the traffic file has no rows").in_file(file).help(TRAFFIC_COLUMNS));
    }
    Ok(Some(sink.traffic))
}

impl Sink for TrafficSink<'_> {
    fn take(&mut self, row: &Row) -> Result<Taken> {
        let sorted = self.observer.sort(row)?;
        if let Sorted::Observed(seen) = &sorted {
            self.traffic.push((seen.cell.cell.values(), seen.weight.unwrap_or_default()));
        }
        Ok(sorted.taken())
    }
}
