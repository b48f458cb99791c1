//! `evalgate init`: the text of a first policy and workflow, from a file's own fields and values.

use std::collections::BTreeSet;
use std::path::Path;

use crate::apart::is_kept_apart;
use crate::commands::guess::{Guess, Guesser, Hints};
use crate::day::spans_weeks;
use crate::gates::{Evidence, Standard, Status};
use crate::input::Input;
use crate::policy::{Kind, Question, Stratum, Test};
use crate::problem::Problems;
use crate::tally::{Counts, Tally};
use crate::text::{list, loose, printable, words, yaml, yaml_list};

/// The release workflow sets the repository that a binary came from.
pub const ACTION_REPOSITORY: Option<&str> = option_env!("EVALGATE_REPOSITORY");
const WORKFLOW: &str = include_str!("../../../examples/workflows/gate.yml");
const WORKFLOW_WITH_EVALS: &str = include_str!("../../../examples/workflows/evals-in-ci.yml");
/// Up to these many cases, a cell or a whole set proves 90% only if it is nearly perfect.
const SMALL_CELL: u64 = 200;
const SMALL_SET: u64 = 500;
const AGENT_FOLDERS: &[&str] = &["prompts", "prompt", "agent", "agents", "src", "app", "lib"];
const MONEY_WORDS: &[&str] = &[
    "refund",
    "cancel",
    "cancellation",
    "chargeback",
    "payment",
    "pay",
    "payout",
    "charge",
    "credit",
    "discount",
    "coupon",
    "transfer",
    "withdrawal",
    "return",
    "exchange",
    "price",
    "compensation",
    "reimbursement",
    "purchase",
    "dispute",
];

/// Where things are, each as the policy must spell it.
pub struct Places<'a> {
    /// The policy's folder.
    pub folder: &'a Path,
    pub results: Vec<String>,
    pub join: Option<String>,
    pub schema: String,
}

/// `saving_branch` is the default branch, where the results are not committed and CI has to make them.
pub fn workflow(policy_from_root: &str, saving_branch: Option<&str>) -> String {
    let workflow = match saving_branch {
        Some(branch) => WORKFLOW_WITH_EVALS.replace("[main]", &yaml_list([branch])),
        None => WORKFLOW.to_owned(),
    };
    let workflow = workflow.replace("OWNER/evalgate", ACTION_REPOSITORY.unwrap_or("OWNER/evalgate"));
    workflow.replace("policy: evalgate.yml", &format!("policy: {}", yaml(policy_from_root)))
}

fn guessed(what: &str, rivals: &[String]) -> String {
    printable(&if rivals.is_empty() {
        format!("  # guess: {what}")
    } else {
        format!("  # guess: {what}; or {}", list(rivals, 3))
    })
}

fn one_or_list(values: &[String]) -> String {
    if let [one] = values { yaml(one) } else { yaml_list(values) }
}

pub fn policy(input: &Input, hints: &Hints, places: &Places) -> Result<String, Problems> {
    let guesser = Guesser::new(input, hints)?;
    let id = guesser.id();
    let outcome = guesser.outcome().ok_or_else(|| guesser.no_outcome())?;
    let (strata, tally) = guesser.tally(&guesser.strata(&outcome.value), id.value.clone(), outcome.value.clone())?;
    let values = |stratum: usize| tally.cells.iter().map(|cell| &*cell.cell.0[stratum].1).collect::<BTreeSet<_>>();
    let asks_no_worse = !id.value.is_empty() && is_too_small_for_proof(&tally);
    let has_wrong_action = guesser.survey.column("wrong_action").is_some_and(|column| column.answers > 0);
    let mut lines = vec![
        format!("# yaml-language-server: $schema={}", places.schema),
        "# Check each line marked `guess`, then run `evalgate check`.".to_owned(),
    ];
    lines.extend(results(&guesser, &id, places));
    let is_money =
        |value: &&str| words(value).iter().any(|word| MONEY_WORDS.contains(&word.strip_suffix('s').unwrap_or(word)));
    let poolable =
        (0..strata.len()).filter(|&index| !is_kept_apart(&strata[index].field) && strata[index].field != "_file");
    let risky = poolable
        .map(|index| (index, values(index).into_iter().filter(is_money).collect::<Vec<_>>()))
        .find(|(_, money)| !money.is_empty());
    // In a small set, a red line on every wrong answer would fail whenever a flaky case does.
    let (risky, to_suggest) = if has_wrong_action || !asks_no_worse { (risky, None) } else { (None, risky) };
    let suggestion =
        to_suggest.map(|(index, money)| format!("{{{}: {}}}", yaml(&name(&strata, index)), yaml_list(&money)));
    lines.extend(outcomes(&outcome, risky.is_some() && !has_wrong_action));
    lines
        .push("\n# Each combination of these values is a cell, and each cell is gated on its own.\nstrata:".to_owned());
    for (index, stratum) in strata.iter().enumerate() {
        let has_default = stratum.default.as_deref().is_some_and(|default| values(index).contains(default));
        let declared: Vec<_> = values(index)
            .into_iter()
            .filter(|value| stratum.default.as_deref() != Some(value))
            .map(Into::into)
            .collect();
        let shown = Stratum {
            name: name(&strata, index).into(),
            values: Some(declared).filter(|values| !values.is_empty() && stratum.field != "_file" && !asks_no_worse),
            default: stratum.default.clone().filter(|_| has_default),
            ..stratum.clone()
        };
        let note = match (stratum.field == "_file", hints.by.is_empty()) {
            (true, _) => {
                guessed("the rows have nothing to split by; add a channel and an intent to them, or use --join", &[])
            }
            _ if is_kept_apart(&stratum.field) && !stratum.is_called("channel") => {
                guessed("each is gated; `results.where` picks the one that ships", &[])
            }
            (false, true) => "  # guess".to_owned(),
            (false, false) => String::new(),
        };
        lines.push(format!("  {}: {}{note}", yaml(&shown.name), shown.settings()));
    }
    lines.extend(if asks_no_worse { no_worse(suggestion) } else { proof(&tally) });
    if let Some((index, money)) = risky {
        let name = yaml(&name(&strata, index));
        lines.push(format!(
            "\nred_lines:\n  - match: {{{name}: {}}}{}",
            yaml_list(&money),
            guessed("these look like they move money", &[])
        ));
        lines.push("    max: 2%  # guess".to_owned());
        lines.extend((money.len() > 1).then(|| format!("    pool: {name}  # one gate for them in each channel")));
    }
    if asks_no_worse {
        return Ok(lines.join("\n") + "\n");
    }
    let channels = strata
        .iter()
        .position(|stratum| stratum.is_called("channel"))
        .map_or(BTreeSet::from([crate::policy::ONLY_CHANNEL]), values);
    let current: Vec<_> = channels.into_iter().map(|channel| format!("{}: 10%", yaml(channel))).collect();
    lines.push(format!(
        "\n# To release in steps, and merge work while a channel holds or fails, turn this on before the first commit:\n# rollout:\n#   current: {{{}}}",
        current.join(", ")
    ));
    Ok(lines.join("\n") + "\n")
}

fn proof(tally: &Tally) -> Vec<String> {
    let bounds = match will_grow(tally) {
        true => format!(
            "sequential{}",
            guessed("this set will grow; for one of fixed size, `wilson` needs fewer cases", &[])
        ),
        false => {
            format!("wilson{}", guessed("this set is complete; if you will keep adding labels, use `sequential`", &[]))
        }
    };
    vec![
        format!("\nbounds: {bounds}"),
        format!("\nthresholds:\n  - min: 90%{}", guessed("a cell passes once this rate is proved", &[])),
    ]
}

/// `money_movers` is a matcher.
fn no_worse(money_movers: Option<String>) -> Vec<String> {
    let lines = [
        "\n# This set is too small to prove a rate, so a change merges unless it breaks cases.",
        "require: no-worse  # guess",
        "\n# Cases that may never fail, by their ids or any other field:",
        "# must_pass:\n#   - match: {tags: golden}",
        "\n# To move to proof, grow each cell to 100 cases or so, set `require: proof`, and turn this on.",
        "# `evalgate plan` then says what is still to label.",
        "# thresholds:\n#   - min: 90%",
    ];
    let red_line = |selects| {
        printable(&format!("#   - {{match: {selects}, max: 2%}}  # on a field `wrong_action` that says harm was done"))
    };
    let red_lines = money_movers.into_iter().flat_map(|selects| ["# red_lines:".to_owned(), red_line(selects)]);
    lines.map(str::to_owned).into_iter().chain(red_lines).collect()
}

/// A set that is being labelled, or that is dated over more than a week, is live traffic and will grow into proof.
fn is_too_small_for_proof(tally: &Tally) -> bool {
    let cells: Vec<_> = tally.cells.iter().map(|cell| cell.measures[0].counts()).collect();
    let spans_a_week = tally.dates().is_some_and(spans_weeks);
    let cases: u64 = cells.iter().map(|counts| counts.cases).sum();
    let pending: u64 = cells.iter().map(|counts| counts.pending).sum();
    let standard = Standard::new(Kind::Threshold, 0.9);
    let is_unproved =
        |counts: &&Counts| counts.cases <= SMALL_CELL && standard.status(&Evidence::Cell(**counts)) != Status::Pass;
    let unproved_cases: u64 = cells.iter().filter(is_unproved).map(|counts| counts.cases).sum();
    // A few crashed or skipped cases are no sign of labelling.
    !spans_a_week && pending * 10 <= cases && unproved_cases > 0 && (cases <= SMALL_SET || unproved_cases * 2 > cases)
}

fn name(strata: &[Stratum], index: usize) -> String {
    let short = |field: &str| words(field.rsplit('.').next().unwrap_or_default()).join("_");
    let own = short(&strata[index].field);
    let is_unique = !own.is_empty() && strata.iter().filter(|stratum| short(&stratum.field) == own).count() == 1;
    if is_unique { own } else { strata[index].field.clone() }
}

fn results(guesser: &Guesser, id: &Guess<Vec<String>>, places: &Places) -> Vec<String> {
    let input = guesser.input;
    let setting = |key: &str, value: Option<&str>| value.map(|value| format!("  {key}: {}", yaml(value)));
    let listed =
        |key: &str, values: &[String]| (!values.is_empty()).then(|| format!("  {key}: {}", one_or_list(values)));
    let id_line = match &id.value[..] {
        [] => format!(
            "  id: none{}",
            if id.is_sure { String::new() } else { guessed("every row is its own case, with no repeats", &id.rivals) }
        ),
        fields => format!(
            "  id: {}{}",
            one_or_list(fields),
            if id.is_sure { String::new() } else { guessed("rows with one id are repeats of one case", &id.rivals) }
        ),
    };
    let folders: Vec<_> = AGENT_FOLDERS
        .iter()
        .filter(|name| places.folder.join(name).is_dir())
        .map(|name| format!("{name}/**"))
        .collect();
    let covers = match &folders[..] {
        [] => "  # covers: [prompts/**]  # the agent's files: changing them then requires new results".to_owned(),
        _ => format!(
            "  covers: {}{}",
            yaml_list(folders),
            guessed("the agent's files; changing them requires new results", &[])
        ),
    };
    let lines = [
        Some(format!("\nresults:\n  files: {}", one_or_list(&places.results))),
        listed("rows", &input.layout.rows),
        listed("sheet", &input.layout.sheets),
        setting("encoding", input.layout.encoding.map(|encoding| encoding.name())),
        places
            .join
            .as_ref()
            .zip(input.join.as_ref())
            .map(|(file, join)| format!("  join: {{file: {}, key: {}}}", yaml(file), yaml(&join.key))),
        (id.value != ["id"] || !id.is_sure).then_some(id_line),
        setting("time", guesser.time().filter(|time| loose(time) != "time")).map(|line| line + "  # guess"),
        setting("repeats", guesser.hints.every_repeat.then_some("all")),
        Some(covers),
    ];
    lines.into_iter().flatten().collect()
}

fn outcomes(outcome: &Guess<Question>, needs_wrong_action: bool) -> Vec<String> {
    let field = yaml(&outcome.value.field);
    let correct = match outcome.value.test {
        Test::Within { at_least: Some(least), .. } => Some(format!("{{field: {field}, at_least: {least}}}")),
        _ => (loose(&outcome.value.field) != "correct").then_some(field),
    };
    let correct = correct
        .map(|correct| format!("  correct: {correct}{}", guessed("whether the agent got it right", &outcome.rivals)));
    let wrong_action = needs_wrong_action.then(|| {
        format!("  wrong_action: {{not: correct}}{}", guessed("better, a field that says harm was done", &[]))
    });
    let lines: Vec<_> = correct.into_iter().chain(wrong_action).collect();
    if lines.is_empty() { lines } else { [vec!["\noutcomes:".to_owned()], lines].concat() }
}

/// A set will be added to if labels are pending, or if it cannot decide some cell as it stands.
fn will_grow(tally: &Tally) -> bool {
    let standard = Standard::new(Kind::Threshold, 0.9);
    tally
        .cells
        .iter()
        .map(|cell| cell.measures[0].counts())
        .any(|counts| counts.pending > 0 || standard.status(&Evidence::Cell(counts)).is_undecided())
}
