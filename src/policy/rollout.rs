//! `rollout`: the steps that channels climb, and where each stands.

use jiff::Timestamp;

use super::reader::Reader;
use super::strata;
use super::yaml::{At, Node, Span, Yaml};
use super::{Policy, keys};
use crate::problem::Problem;
use crate::text::{exact_percent, fold, list, same};

/// The one channel of a policy that has no channel stratum.
pub const ONLY_CHANNEL: &str = "all";

#[derive(Clone, Debug)]
pub struct Rollout {
    /// Rising, above zero, and never empty.
    pub steps: Vec<f64>,
    pub current: Vec<Standing>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Standing {
    pub channel: At<String>,
    pub step: f64,
    pub since: Option<Timestamp>,
}

impl Standing {
    /// The step that the channel is judged at, and its `since`: the base's if the change raises the step.
    pub fn judged(&self, base: Option<&Policy>) -> (f64, Option<Timestamp>) {
        let before = base
            .and_then(|base| base.rollout.as_ref())
            .map(|rollout| rollout.standing(&self.channel).map_or((0.0, None), |was| (was.step, was.since)));
        before.filter(|(step, _)| *step < self.step).unwrap_or((self.step, self.since))
    }
}

impl Rollout {
    pub fn standing(&self, channel: &str) -> Option<&Standing> {
        self.current.iter().find(|standing| same(&standing.channel, channel))
    }

    /// The step after `step`; at the last, the last.
    pub fn next(&self, step: f64) -> f64 {
        self.steps.iter().copied().find(|&next| next > step).unwrap_or(step)
    }

    pub fn first(&self) -> f64 {
        self.next(0.0)
    }
}

/// Sets the policy's rollout, and its channel stratum if `by` names one.
pub fn read(reader: &Reader, node: &Node, policy: &mut Policy) -> Option<()> {
    let table = reader.table(node, keys::ROLLOUT)?;
    let by = table.get("by").and_then(|node| reader.text(node)).map(|by| strata::named(reader, &policy.strata, &by));
    policy.channel = by.flatten().or(policy.channel);
    let steps = table.get("steps").map_or(Some(vec![0.1, 0.5, 1.0]), |node| steps(reader, node));
    let standing = |(channel, node): (At<String>, &Node)| {
        let (step_node, since) = match node.value {
            Yaml::Map(_) => {
                let table = reader.table(node, keys::STANDING)?;
                (reader.required(&table, "step", "10%"), reader.moment(table.get("since"), &policy.results.timezone))
            }
            _ => (Some(node), None),
        };
        let step = reader.rate(step_node)?;
        if let Some(steps) = steps.as_ref().filter(|steps| step > 0.0 && !steps.contains(&step)) {
            let help = format!(
                "the steps are 0%, {}; `steps` changes them",
                list(steps.iter().copied().map(exact_percent), 12)
            );
            return reader.refuse(step_node?.span, format!("{} is not a step", exact_percent(step)), help);
        }
        Some(Standing { channel, step, since })
    };
    let current = reader.required(&table, "current", "{public: 10%}")?;
    let standings: Vec<_> = reader.pairs(current, fold)?.into_iter().map(standing).collect();
    if by == Some(None) {
        return None;
    }
    policy.rollout =
        Some(Rollout { steps: steps?, current: standings.into_iter().collect::<Option<_>>()?, span: current.span });
    Some(())
}

fn steps(reader: &Reader, node: &Node) -> Option<Vec<f64>> {
    let rates: Option<Vec<f64>> = reader.each(Some(node), |step| Some(reader.rate(Some(step)))).into_iter().collect();
    // 0% is always a place to stand, so listing it is harmless.
    let steps: Vec<f64> = rates?.into_iter().skip_while(|&step| step == 0.0).collect();
    if steps.is_empty() || !steps.is_sorted_by(|a, b| a < b) {
        reader.note(node.span, Problem::policy("the steps must rise").help("for example [10%, 50%, 100%]"));
        return None;
    }
    Some(steps)
}
