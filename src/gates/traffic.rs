//! The traffic file: how many real conversations each cell has.

use std::sync::Arc;

use crate::input::{Field, Fields, Input, Row, Sink, Taken, Tree, count, utf8};
use crate::policy::Policy;
use crate::problem::{Problem, Result};
use crate::tally::Splitter;
use crate::text::quoted;

/// Each row's values and count.
pub type Traffic = Vec<(Vec<Arc<str>>, f64)>;

struct Reader<'a> {
    splitter: Splitter<'a>,
    /// A column goes by its stratum's name, or else by its field.
    by_name: Vec<Field>,
    count: Field,
    traffic: Traffic,
}

pub fn read(policy: &Policy, tree: &dyn Tree) -> Result<Option<Traffic>> {
    let Some(file) = &policy.eval_set.traffic else { return Ok(None) };
    let mut fields = Fields::default();
    let by_name = policy.strata.iter().map(|stratum| fields.want(&stratum.name)).collect();
    let mut reader = Reader {
        count: fields.want("count"),
        splitter: Splitter::new(policy, &mut fields),
        by_name,
        traffic: Vec::new(),
    };
    Input::of(tree.find(std::slice::from_ref(file))?).read(&fields, std::slice::from_mut(&mut reader))?;
    if reader.traffic.is_empty() {
        return Err(Problem::data("the traffic file has no rows").in_file(file).help(COLUMNS));
    }
    Ok(Some(reader.traffic))
}

const COLUMNS: &str =
    "a traffic file has a column for each stratum, and `count`; `evalgate sample --traffic` writes one";

impl Sink for Reader<'_> {
    fn take(&mut self, row: &Row) -> Result<Taken> {
        if row.marks.summary {
            return Ok(Taken::LeftOut);
        }
        let mut values = Vec::new();
        for (index, stratum) in self.splitter.policy.strata.iter().enumerate() {
            let text = row.get(self.by_name[index]).unwrap_or(row.text(self.splitter.strata[index]));
            let value =
                Some(utf8(text, &stratum.name)?).filter(|value| !value.is_empty()).or(stratum.default.as_deref());
            values
                .push(value.ok_or_else(|| {
                    Problem::data(format!("this row has no {}", quoted(&stratum.name))).help(COLUMNS)
                })?);
        }
        let text = row.text(self.count);
        let count =
            count(text, row.marks.decimal_comma).filter(|count| (0.0..1e18).contains(count)).ok_or_else(|| {
                Problem::data(format!("`count` is {}, which is not a count", quoted(String::from_utf8_lossy(text))))
                    .help(COLUMNS)
            })?;
        match self.splitter.cell_of(&values) {
            Ok(cell) => self.traffic.push((cell.0.into_iter().map(|(_, value)| value).collect(), count)),
            // A pivot table lists the cells that do not exist, with a zero.
            Err(_) if count == 0.0 => {}
            Err(problem) => return Err(problem),
        }
        Ok(Taken::Used)
    }
}
