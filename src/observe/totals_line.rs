//! Telling a sheet's `Total` line from a result that happens to hold the word, such as a difficulty of `average`.

use super::Classifier;
use super::crash::Alarm;
use crate::input::{Answer, Appearance, Row, TotalsWord, answer, number, totals_word};

/// What a row has where its outcomes belong.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
enum OutcomeShape {
    Blank,
    /// 0 or 1, which may be a verdict or a sum.
    Digit,
    /// A count or a rate.
    Figure,
    /// A word such as `fail`, which no sum is.
    Verdict,
}

impl Classifier<'_> {
    #[cold]
    pub(super) fn is_totals_line(&self, row: &Row) -> bool {
        let ids = || self.ids.fields.iter().map(|&field| row.text(field));
        let in_id = ids().filter_map(totals_word).max();
        let in_stratum = self.placer.texts(row).filter_map(totals_word).max();
        if in_id.is_none() && in_stratum.is_none() && row.clues.appearance != Appearance::Totals {
            return false;
        }
        let outcomes =
            self.grader.answer_fields().map(|field| outcome_of(row.text(field))).max().unwrap_or(OutcomeShape::Blank);
        if row.clues.from_tool || outcomes == OutcomeShape::Verdict || self.crash_marks.read(row) != Alarm::None {
            return false;
        }
        let has_gap = self.placer.has_gap(row) || ids().any(<[u8]>::is_empty);
        let has_own_id = !self.ids.fields.is_empty() && in_id.is_none() && !ids().any(<[u8]>::is_empty);
        let is_unreadable = || self.grader.is_unreadable(row);
        match in_id.max(in_stratum) {
            Some(TotalsWord::Possible) if in_id.is_none() => {
                !has_own_id && outcomes != OutcomeShape::Digit && (has_gap || is_unreadable())
            }
            Some(_) => has_gap || is_unreadable() || (outcomes == OutcomeShape::Blank && !has_own_id),
            // The word is in a column that the policy does not read.
            None => !has_own_id && (has_gap || is_unreadable()),
        }
    }
}

fn outcome_of(text: &[u8]) -> OutcomeShape {
    match answer(text) {
        Some(Answer::Blank) => OutcomeShape::Blank,
        Some(_) if number(text, true).is_some() => OutcomeShape::Digit,
        // A formula that sums the column may never have been calculated.
        None if text.starts_with(b"#") || text.starts_with(b"=") || text.iter().any(u8::is_ascii_digit) => {
            OutcomeShape::Figure
        }
        _ => OutcomeShape::Verdict,
    }
}
