//! Whether the eval set can still be trusted: its age, its mix and its papers. None of these blocks.

use super::{Facts, Finding};
use crate::code::Code;
use crate::gates::Evaluation;
use crate::text::{exact_percent, list, percent, percent_beside, quoted};

const DAYS_OF_WARNING: i32 = 14;

pub fn find(facts: &Facts) -> Vec<Finding> {
    let head = facts.head;
    let mut findings: Vec<_> = [age(facts), provisional(facts), undocumented(head)].into_iter().flatten().collect();
    for (channel, cells) in head.channels.iter().zip(head.cells_by_channel()) {
        let about = |finding: Finding| finding.about(&head.policy.channel_cell(channel), channel);
        findings
            .extend(drift(head, &cells).map(|finding| Finding { holds: vec![channel.to_string()], ..about(finding) }));
        findings.extend(risk_share(head, &cells).map(about));
    }
    findings.into_iter().map(|finding| finding.at_line(head.policy.eval_set.span.line)).collect()
}

fn owner(head: &Evaluation) -> &str {
    head.policy.eval_set.owner.as_deref().unwrap_or("the set's owner")
}

fn age(facts: &Facts) -> Option<Finding> {
    let (head, due) = (facts.head, facts.head.policy.eval_set.due()?);
    if facts.today > due {
        let message = format!(
            "the eval set went stale after {due}; no channel ramps until {} draws a new sample and updates `sampled`",
            owner(head)
        );
        return Some(Finding {
            holds: head.channels.iter().map(|name| name.to_string()).collect(),
            ..Finding::warning(Code::SetStale, message)
        });
    }
    let message =
        format!("the eval set goes stale after {due}; ask {} to draw a new sample with `evalgate sample`", owner(head));
    ((due - facts.today).get_days() <= DAYS_OF_WARNING).then(|| Finding::warning(Code::SetExpiring, message))
}

fn provisional(facts: &Facts) -> Option<Finding> {
    let head = Some(facts.head).filter(|head| head.policy.eval_set.provisional)?;
    let first = head.policy.rollout.as_ref().map(|rollout| rollout.first());
    let effect = first.map_or("treat the verdict with care".to_owned(), |first| {
        format!("no channel ramps past {}", exact_percent(first))
    });
    let finding = Finding::warning(
        Code::SetProvisional,
        format!(
            "the eval set is provisional; {effect} until {} replaces it with a sample of real traffic",
            owner(head)
        ),
    );
    // A channel whose only step is the first has nowhere further to go.
    let is_capped = |channel: &str| {
        facts
            .step(channel)
            .zip(head.policy.rollout.as_ref())
            .is_some_and(|(step, rollout)| rollout.next(step) > rollout.first())
    };
    Some(Finding {
        holds: head.channels.iter().filter(|name| is_capped(name)).map(|name| name.to_string()).collect(),
        ..finding
    })
}

/// Red-line cells are left out: they are over-sampled on purpose.
fn drift(head: &Evaluation, cells: &[usize]) -> Option<Finding> {
    let (traffic, most) = (head.traffic.as_ref()?, head.policy.eval_set.max_drift?);
    let plain: Vec<_> = cells
        .iter()
        .filter(|&&cell| !head.has_red_line(cell))
        .map(|&cell| (cell, head.scored_cases(cell) as f64, traffic[cell]))
        .collect();
    let (cases, conversations) =
        plain.iter().fold((0.0, 0.0), |sums, (_, cases, traffic)| (sums.0 + cases, sums.1 + traffic));
    let shares = plain
        .iter()
        .filter(|_| cases > 0.0 && conversations > 0.0)
        .map(|(cell, own, traffic)| (*cell, own / cases, traffic / conversations));
    let distance: f64 = shares.clone().map(|(_, own, traffic)| (own - traffic).abs() / 2.0).sum();
    let (cell, own, real) = shares.max_by(|a, b| (a.2 - a.1).total_cmp(&(b.2 - b.1)))?;
    let message = format!(
        "the set's mix is {} away from the traffic's, and the limit is {}; {} is {} of the traffic and {} of the cases",
        percent_beside(distance, most),
        exact_percent(most),
        head.grid.cells[cell].cell,
        percent(real),
        percent(own)
    );
    (distance > most + 1e-12).then(|| {
        Finding::warning(Code::SetDrifted, message)
            .next(format!("Ask {} to top it up with `evalgate sample --proportional`.", owner(head)))
    })
}

fn risk_share(head: &Evaluation, cells: &[usize]) -> Option<Finding> {
    let risky: Vec<usize> = cells.iter().copied().filter(|&cell| head.has_red_line(cell)).collect();
    let [risky_cases, cases] =
        [&risky[..], cells].map(|cells| cells.iter().map(|&cell| head.scored_cases(cell) as f64).sum::<f64>());
    let least = head.policy.eval_set.min_risk_share;
    let message = format!(
        "red-line cells hold {} of the cases, and should hold {}",
        percent_beside(risky_cases / cases.max(1.0), least),
        exact_percent(least)
    );
    let finding = Finding::warning(Code::RiskShareLow, message)
        .next(format!("Ask {} for more of them; `evalgate sample` takes them first.", owner(head)));
    (!risky.is_empty() && cases > 0.0 && risky_cases / cases < least - 1e-12).then_some(finding)
}

fn undocumented(head: &Evaluation) -> Option<Finding> {
    let (policy, set) = (&head.policy, &head.policy.eval_set);
    let keys = [
        ("covers", policy.results.covers.is_none()),
        ("owner", set.owner.is_none()),
        ("method", set.method.is_none()),
        ("sampled", set.sampled.is_none()),
        ("refresh_every", set.refresh_every.is_none()),
    ];
    let unexplained: Vec<_> =
        policy.strata.iter().filter(|stratum| stratum.reason.is_none()).map(|stratum| quoted(&stratum.name)).collect();
    let reasons = (!unexplained.is_empty()).then(|| format!("a `reason` for {}", unexplained.join(", ")));
    let missing: Vec<_> =
        keys.iter().filter(|(_, is_missing)| *is_missing).map(|(key, _)| quoted(key)).chain(reasons).collect();
    let unchecked = [(policy.results.covers.is_none(), "outdated results"), (set.due().is_none(), "a stale set")];
    let unchecked: Vec<_> = unchecked.iter().filter(|(is_so, _)| *is_so).map(|(_, what)| *what).collect();
    let effect = if unchecked.is_empty() {
        String::new()
    } else {
        format!(", so {} would go unnoticed", unchecked.join(" or "))
    };
    (!missing.is_empty())
        .then(|| Finding::warning(Code::SetUndocumented, format!("the policy lacks {}{effect}", list(missing, 6))))
}
