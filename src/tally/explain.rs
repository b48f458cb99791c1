//! Turns "this row has no X" into the real cause, when no row has X: a typo, a total, or several scorers.

use super::lanes::NO_VERDICT;
use super::reading::Need;
use crate::input::{Input, Survey};
use crate::policy::Policy;
use crate::problem::{Problem, Problems};
use crate::text::{closest, list, loose, quoted, yaml};

const ROWS_SURVEYED: u64 = 2_000;

/// The errors for `missing` fields, which none of the rows that were read had.
pub fn missing_fields(input: &Input, missing: &[(&str, Need)]) -> Problems {
    let survey = Survey::of(input, ROWS_SURVEYED).unwrap_or_default();
    let mut problems = Problems::default();
    if missing.iter().any(|(_, need)| *need == Need::Stratum) && survey.is_only_a_total() {
        return only_a_total(input).into();
    }
    missing.iter().for_each(|(field, need)| problems.push(in_files(no_row_has(field, *need, &survey), input)));
    problems
}

/// Reading stopped at `problem`. If a field that had not turned up by then is nowhere, that is the better message.
pub fn stopped(problem: Problem, input: &Input, unseen: &[(&str, Need)]) -> Problems {
    let Some(survey) = (!unseen.is_empty()).then(|| Survey::of(input, ROWS_SURVEYED).ok()).flatten() else {
        return problem.into();
    };
    let is_cause = |field: &str| problem.summary().contains(&quoted(field)) || problem.summary().contains(NO_VERDICT);
    let missing: Vec<_> =
        unseen.iter().copied().filter(|(field, _)| !field.starts_with('_') && survey.column(field).is_none()).collect();
    if missing.iter().any(|(field, _)| is_cause(field)) {
        let placed = |own: Problem| {
            problem.position().filter(|_| own.file() == problem.file()).map_or(own.clone(), |position| own.at(position))
        };
        return Problems(missing_fields(input, &missing).0.into_iter().map(placed).collect());
    }
    problem.into()
}

pub fn no_rows(policy: &Policy, input: &Input, passed_over: u64) -> Problem {
    if passed_over == 0 {
        return in_files(
            Problem::data("there are no rows").help("an empty set proves nothing; run the evals, or check `results`"),
            input,
        );
    }
    let survey = Survey::of(input, ROWS_SURVEYED).unwrap_or_default();
    let seen = policy.results.only.0.iter().filter_map(|term| {
        Some(format!(
            "{} is {}",
            quoted(&*term.name),
            list(survey.column(&term.name)?.categories()?.into_iter().map(quoted), 8)
        ))
    });
    let help = format!("correct `where`; in the rows, {}", seen.collect::<Vec<_>>().join("; "));
    in_files(
        Problem::data(format!("there are no rows with {}", policy.results.only))
            .help(help.trim_end_matches("; in the rows, ")),
        input,
    )
}

fn in_files(problem: Problem, input: &Input) -> Problem {
    match &input.sources[..] {
        [] => problem,
        sources => problem.in_file(&list(sources.iter().map(|source| &source.name), 1)),
    }
}

pub fn only_a_total(input: &Input) -> Problem {
    let problem = Problem::blended("these results hold only a total, which cannot be split by channel");
    in_files(problem.help("write one row for each case, with its id, its strata and its outcome"), input)
}

fn no_row_has(field: &str, need: Need, survey: &Survey) -> Problem {
    let scorers: Vec<_> = survey.names().filter(|name| name.starts_with("scores.")).collect();
    if need == Need::Outcome && survey.several_scorers && loose(field) == "correct" {
        let first = closest(field, scorers.iter().copied()).or(scorers.first().copied()).unwrap_or("scores.NAME");
        let help = format!(
            "name one, as in `outcomes: {{correct: {}}}`; they are {}",
            yaml(first),
            list(scorers.iter().map(quoted), 10)
        );
        return Problem::data(NO_VERDICT).help(help);
    }
    let fix = match need {
        Need::Id => "name the case's id in `results.id`, or write `id: none` if every row is its own case".to_owned(),
        Need::Outcome if !["correct", "wrong_action"].contains(&field) => {
            "correct the field under `outcomes`, or declare the outcome there".to_owned()
        }
        Need::Outcome => format!("say which field answers it, as in `outcomes: {{{}: FIELD}}`", yaml(field)),
        Need::Stratum => "set the stratum's `field`, or bring it in from another file with `results.join`".to_owned(),
        Need::Time => "`since` needs each row's time; name its field in `results.time`".to_owned(),
        Need::Where | Need::Other => "correct the name in the policy".to_owned(),
    };
    let help = match closest(field, survey.names()) {
        Some(near) => format!("did you mean {}? If so, {fix}", quoted(near)),
        None if survey.columns.is_empty() => fix,
        None => format!("{fix}; the rows have {}", list(survey.names().map(quoted), 15)),
    };
    Problem::data(format!("no row has the field {}", quoted(field))).help(help)
}
