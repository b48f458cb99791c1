//! What a change does to the policy's settings, in a reviewer's words.
//!
//! Every struct is taken apart without `..`, so a new key does not compile until it is compared here.
//! What is not known to be neutral or stricter is looser.

use serde::{Deserialize, Serialize};

use super::Change;
use super::matching::same_stratum;
use crate::cell::Cell;
use crate::gates::Evaluation;
use crate::input::Layout;
use crate::policy::{CrashField, EvalSet, FixCut, Policy, Repeats, Results, Rollout, Standing, Stratum};
use crate::stats::Bounds;
use crate::text::{exact_percent, list, loose, quoted};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Looser,
    Stricter,
    Neutral,
}

/// One difference between what the two policies resolve to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub direction: Direction,
    pub cell: Option<Cell>,
    pub text: String,
    /// The line of the head's policy, if one is to blame.
    pub line: Option<u64>,
    /// It changes which rows are read, or which case or cell they are in.
    #[serde(skip)]
    pub moves_rows: bool,
}

#[derive(Default)]
struct Edits(Vec<Edit>);

impl Edits {
    fn note(&mut self, direction: Direction, text: String) {
        self.0.push(Edit { direction, cell: None, text, line: None, moves_rows: false });
    }

    fn looser_if(&mut self, is_so: bool, text: impl Into<String>) {
        if is_so {
            self.note(Direction::Looser, text.into());
        }
    }

    /// Notes `what before → after` if they differ.
    fn moved<T: PartialEq>(
        &mut self,
        what: &str,
        [before, after]: [T; 2],
        is_stricter: impl Fn(&T, &T) -> bool,
        show: impl Fn(&T) -> String,
    ) {
        if before != after {
            let direction = if is_stricter(&before, &after) { Direction::Stricter } else { Direction::Looser };
            self.note(direction, format!("{what} {} → {}", show(&before), show(&after)));
        }
    }

    fn rows_moved_if(&mut self, is_so: bool, text: String) {
        if is_so {
            self.0.push(Edit { direction: Direction::Looser, cell: None, text, line: None, moves_rows: true });
        }
    }

    /// A setting that changes how rows are read, which is never known to be stricter. `spelt` is as the reader sees it.
    fn reread(&mut self, key: &str, [before, after]: [Option<String>; 2], spelt: fn(&str) -> String) {
        let show = |value: &Option<String>| value.as_ref().map_or("none".to_owned(), quoted);
        let is_same = before.as_deref().map(spelt) == after.as_deref().map(spelt);
        self.rows_moved_if(!is_same, format!("rows are read differently: {key} {} → {}", show(&before), show(&after)));
    }

    /// Names are matched loosely, but of two look-alike columns the one that is spelt exactly so is read.
    fn look_alikes(&mut self, before: &Policy, head: &Evaluation) {
        let columns = &head.tally.receipt.columns;
        let has_look_alikes = |name: &str| columns.iter().filter(|column| loose(column) == loose(name)).count() > 1;
        let [was, is] = [before, &head.policy].map(Policy::fields_read);
        for (purpose, old) in was.iter().filter(|read| !is.contains(read) && has_look_alikes(read.1)) {
            let successors = || is.iter().filter(|(_, new)| new != old && loose(new) == loose(old));
            let is_still_read = is.iter().any(|(_, new)| new == old);
            let new = successors().find(|(own, _)| own == purpose).or(successors().next().filter(|_| !is_still_read));
            if let Some((_, new)) = new {
                let text = format!("another column is read: {} → {}", quoted(old), quoted(new));
                self.rows_moved_if(!self.0.iter().any(|edit| edit.text == text), text);
            }
        }
    }
}

/// None is no limit.
fn is_lower_limit(before: &Option<f64>, after: &Option<f64>) -> bool {
    after.is_some() && (before.is_none() || after < before)
}

pub fn of_settings(change: &Change, head: &Evaluation) -> Vec<Edit> {
    let Policy {
        results,
        measures,
        strata,
        channel,
        confidence,
        bounds,
        fix_cuts,
        rollout,
        max_drop,
        eval_set,
        min_cases,
        // These take effect through each cell's gates, which `gate_edits` compares.
        rules: _,
        absent: _,
        outcomes: _,
        expired: _,
        // These change no gate. A new acceptance is shown on the finding that it accepts.
        document: _,
        name: _,
        references: _,
        accepted: _,
    } = &change.base.policy;
    let (after, mut edits) = (&head.policy, Edits::default());
    edits.results(results, change, head);
    for (measure, successor) in measures.iter().zip(&change.matching.measures) {
        let Some(question) = successor.map(|index| &after.measures[index].question) else { continue };
        let text = format!("{} is read differently: {} → {question}", quoted(&measure.outcome), measure.question);
        edits.rows_moved_if(*question != measure.question && !edits.0.iter().any(|edit| edit.text == text), text);
    }
    edits.look_alikes(&change.base.policy, head);
    edits.strata(strata, after);
    // A first channel stratum only splits what was one channel.
    edits.looser_if(
        channel.is_some_and(|index| same_stratum(&strata[index], after) != after.channel),
        "the channels are the values of another stratum",
    );
    edits.moved(
        "confidence",
        [confidence.level(), after.confidence.level()],
        |a, b| b > a,
        |level| exact_percent(*level),
    );
    edits.moved(
        "bounds",
        [*bounds, after.bounds],
        |_, b| *b == Bounds::Sequential,
        |bounds| format!("{bounds:?}").to_lowercase(),
    );
    let show_drop =
        |most: &Option<f64>| most.map_or("off".to_owned(), |most| format!("allows a drop of {}", exact_percent(most)));
    edits.moved("the regression test:", [*max_drop, after.max_drop], is_lower_limit, show_drop);
    let has_since = rollout.iter().flat_map(|rollout| &rollout.current).any(|standing| standing.since.is_some());
    edits.looser_if(
        has_since && after.min_cases < *min_cases,
        format!("fresh cases needed for a step {min_cases} → {}", after.min_cases),
    );
    let reads_other_traffic =
        eval_set.traffic.as_ref().zip(after.eval_set.traffic.as_ref()).is_some_and(|(was, is)| was != is);
    edits.looser_if(reads_other_traffic && change.base.traffic != head.traffic, "another traffic file is read");
    edits.removed_cuts(fix_cuts, change, after);
    edits.rollout(rollout.as_ref(), after);
    edits.eval_set(
        eval_set,
        &after.eval_set,
        change.has_same_evidence(head) || change.results == super::BaseResults::Unchanged,
    );
    edits.0
}

impl Edits {
    fn results(&mut self, before: &Results, change: &Change, head: &Evaluation) {
        let Results {
            files,
            covers,
            id,
            time,
            timezone,
            only,
            may_blend,
            repeats,
            runs,
            crashed,
            layout,
            join,
            cases_per_row,
        } = before;
        let after = &head.policy.results;
        // Moving or converting the files is harmless when the evidence comes out the same.
        if !change.has_same_evidence(head) {
            let sorted = |globs: &[String]| {
                globs.iter().map(|glob| crate::input::tidy(glob)).collect::<std::collections::BTreeSet<_>>()
            };
            let is_same = sorted(files) == sorted(&after.files) || change.only_adds_files;
            let [was, is] = [files, &after.files].map(|globs| list(globs.iter().map(quoted), 4));
            self.rows_moved_if(!is_same, format!("other results are read: {was} → {is}"));
            self.layout([layout, &after.layout]);
            let joins = [join, &after.join];
            self.reread(
                "join",
                joins.map(|join| join.as_ref().map(|join| crate::input::tidy(&join.file))),
                str::to_owned,
            );
            if joins.iter().all(|join| join.is_some()) {
                self.reread("the join's key", joins.map(|join| join.as_ref().map(|join| join.key.clone())), loose);
            }
        }
        self.reread("id", [id, &after.id].map(|id| (!id.is_empty()).then(|| id.join(", "))), loose);
        self.reread("time", [time, &after.time].map(|time| Some(time.clone())), loose);
        self.reread(
            "timezone",
            [timezone, &after.timezone].map(|zone| Some(crate::moment::zone_name(zone))),
            str::to_owned,
        );
        self.reread("cases_per_row", [cases_per_row.clone(), after.cases_per_row.clone()], loose);
        self.rows_moved_if(*only != after.only, format!("other rows are read: {only} → {}", after.only));
        self.moved("runs", [*runs, after.runs], |_, _| false, |runs| format!("{runs:?}").to_lowercase());
        let show_crashed = |crashed: &CrashField| match crashed {
            CrashField::Usual => "not set".to_owned(),
            CrashField::Named(name) => quoted(name),
            CrashField::None => "none".to_owned(),
        };
        let is_respelt = crashed.name().zip(after.crashed.name()).is_some_and(|(was, is)| loose(was) == loose(is));
        if !is_respelt {
            // Naming one of the usual fields, or any where there was none, can only turn more rows into crashes.
            let is_stricter = |was: &CrashField, is: &CrashField| {
                *was == CrashField::None
                    || (*was == CrashField::Usual
                        && (!is.replaces_usual() || (is.name().is_some() && !head.has_usual_crash_field())))
            };
            self.moved("crashed", [crashed.clone(), after.crashed.clone()], is_stricter, show_crashed);
        }
        for field in after.may_blend.iter().filter(|field| !may_blend.iter().any(|own| loose(own) == loose(field))) {
            self.note(Direction::Looser, format!("rows with different values of {} may now be blended", quoted(field)));
        }
        self.moved(
            "repeats",
            [*repeats, after.repeats],
            |_, b| *b == Repeats::All,
            |repeats| format!("{repeats:?}").to_lowercase(),
        );
        let dropped = &change.covered.dropped;
        self.looser_if(
            !dropped.is_empty(),
            format!("`covers` no longer takes in {}", list(dropped.iter().map(quoted), 6)),
        );
        self.looser_if(
            covers.is_none() && after.covers.is_some(),
            "`covers` is new: a change outside it can merge while a gate fails",
        );
    }

    fn layout(&mut self, layouts: [&Layout; 2]) {
        let settings = layouts.map(|Layout { format, rows, sheets, encoding }| {
            let listed = |names: &[String]| (!names.is_empty()).then(|| names.join(", "));
            let format = format.map(|format| format.name().to_owned());
            [format, listed(rows), listed(sheets), encoding.map(|encoding| encoding.name().to_owned())]
        });
        let [before, after] = settings;
        for (key, (was, is)) in ["format", "rows", "sheet", "encoding"].into_iter().zip(before.into_iter().zip(after)) {
            self.reread(key, [was, is], str::to_owned);
        }
    }

    fn strata(&mut self, before: &[Stratum], after: &Policy) {
        // The values make the cells, which `gate_edits` compares.
        for stratum @ Stratum { name, field, derive, default, values: _, reason: _ } in before {
            let Some(now) = same_stratum(stratum, after).map(|index| &after.strata[index]) else {
                self.rows_moved_if(true, format!("results are no longer split by {}", quoted(name)));
                continue;
            };
            self.reread(
                &format!("the field of {}", quoted(name)),
                [Some(field.clone()), Some(now.field.clone())],
                loose,
            );
            self.reread(
                &format!("the default of {}", quoted(name)),
                [default, &now.default].map(|value| value.as_deref().map(str::to_owned)),
                crate::text::fold,
            );
            self.rows_moved_if(
                *derive != now.derive,
                format!("the pattern or the buckets of {} changed", quoted(name)),
            );
        }
        for (_, added) in after
            .strata
            .iter()
            .enumerate()
            .filter(|(index, _)| before.iter().all(|old| same_stratum(old, after) != Some(*index)))
        {
            self.note(Direction::Stricter, format!("results are now split by {} too", quoted(&added.name)));
        }
    }

    fn removed_cuts(&mut self, before: &[FixCut], change: &Change, after: &Policy) {
        for (index, FixCut { selects, at, reason: _, span: _ }) in
            before.iter().enumerate().filter(|(_, cut)| !cut.is_among(&after.fix_cuts))
        {
            let is_replaced = after.fix_cuts.iter().any(|cut| cut.selects == *selects && cut.at >= *at);
            let was_idle = change.has_results()
                && change.base.tally.cells.iter().flat_map(|cell| &cell.cuts).all(|cut| cut.cut != index);
            if !is_replaced {
                let (direction, effect) = if was_idle {
                    (Direction::Neutral, "it dropped no rows")
                } else {
                    (Direction::Looser, "rows from before the fix count again")
                };
                self.note(direction, format!("the fix cut for {selects} is removed: {effect}"));
            }
        }
    }

    fn rollout(&mut self, before: Option<&Rollout>, after: &Policy) {
        let (Some(Rollout { steps, current, span: _ }), Some(rollout)) = (before, &after.rollout) else {
            self.looser_if(before.is_some(), "the rollout is removed: no one has to earn a step");
            return self.looser_if(
                after.rollout.is_some(),
                "a rollout is added: changes can merge while a channel holds or is off",
            );
        };
        let show = |steps: &&Vec<f64>| steps.iter().copied().map(exact_percent).collect::<Vec<_>>().join(", ");
        self.moved("rollout steps", [steps, &rollout.steps], |a, b| a.iter().all(|step| b.contains(step)), show);
        for Standing { channel, step, since } in current {
            let Some(now) = rollout.standing(channel) else { continue };
            let mut note = |direction, text| {
                self.0.push(Edit {
                    direction,
                    cell: Some(after.channel_cell(&now.channel)),
                    text,
                    line: Some(now.channel.span.line),
                    moves_rows: false,
                });
            };
            if now.step != *step {
                note(Direction::Neutral, format!("rollout {} → {}", exact_percent(*step), exact_percent(now.step)));
            }
            // A channel that is switched off gathers no evidence to be fresh.
            if now.since < *since && now.step > 0.0 {
                note(
                    Direction::Looser,
                    format!(
                        "`since` is {}, so older evidence can earn the next step",
                        if now.since.is_none() { "removed" } else { "earlier" }
                    ),
                );
            }
        }
    }

    fn eval_set(&mut self, before: &EvalSet, after: &EvalSet, has_same_results: bool) {
        let EvalSet {
            sampled,
            refresh_every,
            provisional,
            traffic,
            max_drift,
            min_risk_share,
            owner: _,
            method: _,
            hide_case_ids: _,
            span: _,
        } = before;
        if let Some((was, is)) = sampled.zip(after.sampled).filter(|(was, is)| is > was) {
            let direction = if has_same_results { Direction::Looser } else { Direction::Neutral };
            self.note(
                direction,
                format!("sampled {was} → {is}{}", if has_same_results { ", over the same results" } else { "" }),
            );
        }
        self.looser_if(
            before.due().is_some() && after.due().is_none(),
            "the set no longer goes stale: `sampled` or `refresh_every` is removed",
        );
        if let (Some(was), Some(is)) = (refresh_every, after.refresh_every) {
            let end = |period: &jiff::Span| sampled.unwrap_or(jiff::civil::date(2000, 1, 1)).saturating_add(*period);
            self.looser_if(end(&is) > end(was), format!("refresh_every {was:#} → {is:#}"));
        }
        self.moved("provisional", [*provisional, after.provisional], |_, is| *is, bool::to_string);
        self.looser_if(traffic.is_some() && after.traffic.is_none(), "the traffic file is removed");
        self.moved("max_drift", [*max_drift, after.max_drift], is_lower_limit, |rate| {
            rate.map_or("none".to_owned(), exact_percent)
        });
        self.moved(
            "min_risk_share",
            [*min_risk_share, after.min_risk_share],
            |a, b| b > a,
            |rate| exact_percent(*rate),
        );
    }
}
