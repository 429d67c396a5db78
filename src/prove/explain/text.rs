//! An explanation as a terminal shows it.

use std::fmt;

use super::{DriftPoint, Explanation, FirstLaunch};
use crate::base::text::{header, indented, scientific, table};
use crate::base::verdict::Verdict;
use crate::case::title;

/// A longer series is thinned to about this many rows.
const MOST_ROWS: usize = 16;
/// A bar has this many marks for each factor of ten above 1e-8, or above the least error if that is less.
const MARKS_A_DECADE: f64 = 3.0;

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (row, verdict) = (&self.result, self.result.judgement.verdict);
        writeln!(f, "case       {}\nreference  {}", title(&self.name, &self.variant), self.reference)?;
        let on =
            row.device.as_ref().map(|device| format!(" on {} ({device})", device.id)).unwrap_or_default();
        writeln!(f, "port       {}{on}\n", row.port)?;
        if verdict == Verdict::Identical {
            writeln!(f, "identical: there is nothing to explain")?;
        } else {
            writeln!(f, "{verdict} in {} mode", row.math)?;
        }
        row.judgement
            .reason
            .iter()
            .chain(&row.judgement.notes)
            .try_for_each(|line| f.write_str(&indented(line)))?;

        if let Some(launch) = &self.first_launch {
            let which =
                if verdict.passes() { "first launch that rounds otherwise" } else { "first bad launch" };
            write!(f, "\n{which}\n{}", indented(&launch.to_string()))?;
        } else if let Some(first) = &self.first_observation {
            let which =
                if verdict.passes() { "first observation that differs" } else { "first bad observation" };
            let at = first.at.as_ref().map(|at| format!(", {at}")).unwrap_or_default();
            writeln!(f, "\n{which}\n  `{}`{at}", first.name)?;
            let element = first.finding.first.as_ref().or(first.finding.largest.as_ref());
            element.iter().try_for_each(|element| writeln!(f, "  `{}`{element}", first.name))?;
        }
        if !self.patterns.is_empty() {
            writeln!(f, "\npattern")?;
            self.patterns.iter().try_for_each(|pattern| writeln!(f, "  {}", pattern.text))?;
        }
        match &self.cause {
            Some(cause) => write!(f, "\ncause: {}\n{}", cause.kind, indented(&cause.evidence))?,
            None if self.first_observation.is_some() => {
                writeln!(f, "\ncause: not confirmed by any experiment")?
            }
            None => {}
        }
        if self.drift.len() > 1 {
            write!(f, "\ndrift against time\n{}", indented(&drift_table(&self.drift)))?;
        }
        if self.saved.is_some() || !self.notes.is_empty() {
            writeln!(f)?;
        }
        self.saved.iter().try_for_each(|path| writeln!(f, "saved the launch as {}", path.display()))?;
        self.notes.iter().try_for_each(|note| writeln!(f, "note: {note}"))
    }
}

impl fmt::Display for FirstLaunch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.moment)?;
        match (&self.element, &self.buffers[..]) {
            (_, []) => {}
            (Some(element), [first, ..]) => writeln!(f, "`{first}`{element}")?,
            (None, buffers) => writeln!(f, "it writes `{}`", buffers.join("`, `"))?,
        }
        if let Some(replay) = &self.replay {
            let meaning = match replay.verdict {
                Verdict::Diverged | Verdict::Failed => {
                    ", so the fault is in this kernel and is not inherited"
                }
                Verdict::Identical => {
                    ", so it depends on timing, or on a variable that the case does not declare"
                }
                _ => "",
            };
            writeln!(f, "replayed alone from the reference's inputs: {}{meaning}", replay.verdict)?;
            replay.reason.iter().try_for_each(|reason| f.write_str(&indented(reason)))?;
        }
        match self.passed_over {
            0 => Ok(()),
            count => {
                writeln!(f, "earlier launches that were replayed too, and differ only by rounding: {count}")
            }
        }
    }
}

fn drift_table(points: &[DriftPoint]) -> String {
    let every = points.len().div_ceil(MOST_ROWS);
    let is_turn = |at: usize| at > 0 && points[at].verdict != points[at - 1].verdict;
    let first_turn = (0..points.len()).find(|&at| is_turn(at));
    let shown =
        (0..points.len()).filter(|&at| at % every == 0 || Some(at) == first_turn || at + 1 == points.len());
    let errors = points.iter().filter_map(|point| point.relative_l2).filter(|&error| error > 0.0);
    let least = errors.fold(1e-8, f64::min);
    let has_verdicts = points[0].verdict.is_some();
    let rows = shown.map(|at| {
        let DriftPoint { at, buffer, relative_l2, is_estimate, limit, verdict } = &points[at];
        let error = relative_l2.map_or("-".into(), |error| {
            format!("{}{}", if *is_estimate { "~" } else { "" }, scientific(error))
        });
        let marks = relative_l2
            .filter(|&error| error > 0.0)
            .map(|error| 1.0 + MARKS_A_DECADE * (error / least).log10());
        let judged = verdict.map(|verdict| [limit.map_or("-".into(), scientific), verdict.to_string()]);
        let bar = "#".repeat(marks.map_or(0, |marks| marks.round().min(40.0) as usize));
        [at.clone(), buffer.clone(), error]
            .into_iter()
            .chain(judged.into_iter().flatten())
            .chain([bar])
            .collect()
    });
    let judged: &[&str] = if has_verdicts { &["limit", "verdict"] } else { &[] };
    table([header(&[&["when", "buffer", "rel. L2"], judged, &["log scale"]])].into_iter().chain(rows))
}
