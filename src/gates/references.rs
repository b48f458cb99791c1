//! Reference scores. They are worked out beside the gates, and nothing that decides reads them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::input::{Input, Survey, Tree};
use crate::policy::{Kind, Measure, Policy, Question, Reference, ReferenceSource, Results, Scheme, Stratum};
use crate::problem::Problems;
use crate::tally::{Counts, Order, Tally};

/// A score that is shown and never counted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ReferenceScore {
    pub name: String,
    /// None if it could not be read. Reports show `channels` instead, where there are any.
    pub score: Option<f64>,
    pub cases: Option<u64>,
    /// By channel, where its rows have one.
    pub channels: Vec<ReferenceScore>,
}

pub fn score(reference: &Reference, policy: &Policy, tree: &dyn Tree) -> Result<ReferenceScore, Problems> {
    let name = reference.name.clone();
    let globs = match &reference.source {
        ReferenceSource::Score(score) => {
            return Ok(ReferenceScore { name, score: Some(*score), ..ReferenceScore::default() });
        }
        ReferenceSource::Results(globs) => globs,
    };
    let input = Input::of(tree.find(globs)?);
    let survey = Survey::of(&input, 1_000)?;
    let has = |field: &str| survey.column(field).is_some();
    let own_channel = policy.channel.map(|index| Stratum {
        values: None,
        default: Some("other".into()),
        ..policy.strata[index].clone()
    });
    let channel = own_channel
        .filter(|stratum| has(&stratum.field) && !matches!(stratum.derive, crate::policy::Derive::Buckets(_)));
    let id = [policy.results.id.clone(), vec!["id".to_owned()]]
        .into_iter()
        .find(|id| id.iter().all(|field| has(field)))
        .unwrap_or_default();
    let results = Results { id, repeats: policy.results.repeats, ..Results::of_files(Vec::new()) };
    let strata = [channel.clone().unwrap_or_else(|| Stratum::of_field("_file"))];
    let gated = policy
        .measures
        .iter()
        .filter(|measure| measure.kind == Kind::Threshold)
        .map(|measure| measure.question.clone());
    let questions = [policy.outcomes.named("correct").1]
        .into_iter()
        .chain(gated)
        .map(|question| Question { checked_by: None, ..question });
    let question = { questions }
        .find(|question| question.fields().into_iter().all(has))
        .unwrap_or_else(|| Question::of_field("correct"));
    let measures = [Measure { kind: Kind::Threshold, outcome: "correct".to_owned(), question }];
    let tally = Tally::of(&input, Order::totals(Scheme::plain(&results, &strata, &measures)))?;
    let by_value: BTreeMap<_, _> =
        tally.cells.iter().map(|own| (own.cell.to_string(), own.measures[0].counts())).collect();
    let scored = |name: String, counts: Counts| ReferenceScore {
        name,
        score: counts.bad_rate().map(|bad| 1.0 - bad),
        cases: Some(counts.cases),
        channels: Vec::new(),
    };
    let whole = scored(name, by_value.values().copied().sum());
    let channels =
        by_value.into_iter().filter(|_| channel.is_some()).map(|(name, counts)| scored(name, counts)).collect();
    Ok(ReferenceScore { channels, ..whole })
}
