//! Reference scores. They are worked out beside the gates, and nothing that decides reads them.

use std::collections::BTreeMap;

use crate::input::{Input, Survey, Tree};
use crate::policy::{Derive, Kind, Measure, Policy, Question, Reference, ReferenceSource, Results, Scheme, Stratum};
use crate::problem::Problems;
use crate::tally::{Counts, Order, Tally};

/// A score that is shown and never counted.
#[derive(Clone, Debug, Default)]
pub struct ReferenceScore {
    pub name: String,
    /// None if it could not be read. Reports show `channels` instead, where there are any.
    pub score: Option<f64>,
    pub cases: Option<u64>,
    /// By channel, where its rows have one.
    pub channels: Vec<ReferenceScore>,
}

const ROWS_SURVEYED: u64 = 1_000;

/// Each of the policy's references, with its score or why it has none.
pub fn score_all<'a>(policy: &'a Policy, tree: &dyn Tree) -> Vec<(&'a Reference, Result<ReferenceScore, Problems>)> {
    let score = |reference: &Reference| match &reference.source {
        ReferenceSource::Score(score) => {
            Ok(ReferenceScore { name: reference.name.clone(), score: Some(*score), ..ReferenceScore::default() })
        }
        ReferenceSource::Results(globs) => score_results(&reference.name, &Input::of(tree.find(globs)?), policy),
    };
    policy.references.iter().map(|reference| (reference, score(reference))).collect()
}

/// Someone else's results need not have the policy's fields, so each is used only if they do.
fn score_results(name: &str, input: &Input, policy: &Policy) -> Result<ReferenceScore, Problems> {
    let survey = Survey::of(input, ROWS_SURVEYED)?;
    let has = |field: &str| survey.column(field).is_some();

    let own_channel = policy.channel.map(|index| &policy.strata[index]);
    let channel = own_channel.filter(|stratum| has(&stratum.field) && !matches!(stratum.derive, Derive::Buckets(_)));
    let any_value = |stratum: &Stratum| Stratum { values: None, default: Some("other".into()), ..stratum.clone() };
    let strata = [channel.map_or_else(|| Stratum::of_field("_file"), any_value)];

    let ids = [policy.results.id.clone(), vec!["id".to_owned()]];
    let id = ids.into_iter().find(|id| id.iter().all(|field| has(field))).unwrap_or_default();
    let results = Results { id, repeats: policy.results.repeats, ..Results::of_files(Vec::new()) };

    let thresholds = policy.measures.iter().filter(|measure| measure.kind == Kind::Threshold);
    let questions = [policy.outcomes.named("correct").1].into_iter().chain(thresholds.map(|own| own.question.clone()));
    let mut unchecked = questions.map(|question| Question { checked_by: None, ..question });
    let question = unchecked.find(|question| question.fields().into_iter().all(has));
    let measures = [Measure::correct(question.unwrap_or_else(|| Question::of_field("correct")))];

    let tally = Tally::of(input, Order::totals(Scheme::plain(&results, &strata, &measures)))?;
    let by_channel: BTreeMap<_, _> =
        tally.cells.iter().map(|own| (own.cell.to_string(), own.measures[0].counts())).collect();
    let mut whole = ReferenceScore::of(name.to_owned(), by_channel.values().copied().sum());
    if channel.is_some() {
        whole.channels = by_channel.into_iter().map(|(name, counts)| ReferenceScore::of(name, counts)).collect();
    }
    Ok(whole)
}

impl ReferenceScore {
    fn of(name: String, counts: Counts) -> Self {
        Self { name, score: counts.bad_rate().map(|bad| 1.0 - bad), cases: Some(counts.cases), channels: Vec::new() }
    }
}
