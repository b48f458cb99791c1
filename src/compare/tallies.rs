//! Counting the head's results and the base's. Results that both sides share are read once.

use super::Base;
use crate::input::{Input, Source, content_hash};
use crate::observe::Circumstances;
use crate::policy::{FixCut, Policy};
use crate::problem::Problems;
use crate::tally::{Keep, Order, Tally};

pub struct Tallies {
    pub head: Tally,
    pub base: BaseTally,
}

pub enum BaseTally {
    Missing,
    Unreadable(Problems),
    Read { tally: Box<Tally>, is_unchanged: bool },
}

impl Tallies {
    /// Only the head's mistakes are errors.
    pub fn read(policy: &Policy, input: &Input, base: &Base) -> Result<Tallies, Problems> {
        let circumstances = Circumstances::of(policy, base.policy());
        let mut order = Order { scheme: policy.scheme(), circumstances, keep: Keep::Totals };
        let alone = |order, base| Ok(Tallies { head: Tally::of(input, order)?, base });
        let Some(base_policy) = base.policy() else { return alone(order, BaseTally::Missing) };
        let base_input = match base.input(base_policy) {
            Ok(Some(base_input)) => base_input,
            Ok(None) => return alone(order, BaseTally::Missing),
            Err(problem) => return alone(order, BaseTally::Unreadable(problem.into())),
        };
        if !policy.results.id.is_empty() && !base_policy.results.id.is_empty() {
            order.keep = Keep::Cases;
        }
        let base_order = order_for_base(base_policy, policy, &order);

        let is_same_files = base.has_committed_results() && is_same_input(&base_input, input);
        // If reading once for both fails, reading for each tells whose mistake it was.
        let both = is_same_files.then(|| Tally::of_each(input, vec![order.clone(), base_order.clone()]).ok());
        if let Some(Ok([head, tally])) = both.flatten().map(<[Tally; 2]>::try_from) {
            return Ok(Tallies { head, base: BaseTally::Read { tally: tally.into(), is_unchanged: true } });
        }
        let head = Tally::of(input, order)?;
        let base = match Tally::of(&base_input, base_order) {
            Ok(tally) => {
                let may_be_unchanged = base.has_committed_results() && tally.fingerprint == head.fingerprint;
                let is_unchanged = is_same_files || (may_be_unchanged && has_same_rows(&base_input, input));
                BaseTally::Read { tally: tally.into(), is_unchanged }
            }
            Err(why) => BaseTally::Unreadable(why),
        };
        Ok(Tallies { head, base })
    }
}

/// The base is told of the head's new cuts, which excuse the failures that they would drop.
fn order_for_base<'a>(base: &'a Policy, head: &Policy, heads_order: &Order) -> Order<'a> {
    let under_base = |cut: &FixCut| FixCut { selects: cut.selects.under(&base.strata), ..cut.clone() };
    let coming_cuts = heads_order.circumstances.new_cuts.iter().map(|&cut| under_base(&head.fix_cuts[cut])).collect();
    Order {
        scheme: base.scheme(),
        circumstances: Circumstances { coming_cuts, ..Circumstances::default() },
        keep: heads_order.keep,
    }
}

/// Whether the two read the very same files in the same way.
fn is_same_input(a: &Input, b: &Input) -> bool {
    let files = |input: &Input| {
        let joined = input.join.iter().flat_map(|join| &join.sources);
        let file = |source: &Source| Some((source.name.clone(), source.path()?.canonicalize().ok()?));
        input.sources.iter().chain(joined).map(file).collect::<Option<Vec<_>>>()
    };
    let key = |input: &Input| input.join.as_ref().map(|join| join.key.clone());
    a.layout == b.layout && key(a) == key(b) && files(a).is_some_and(|own| Some(own) == files(b))
}

/// A blank line or another order is not a rerun. Another time or another answer is, even with the same outcomes.
fn has_same_rows(a: &Input, b: &Input) -> bool {
    content_hash(a).is_ok_and(|own| Ok(own) == content_hash(b))
}
