//! A report as a terminal shows it.

use std::collections::BTreeMap;
use std::fmt;

use super::{CaseReport, Judgement, ReferenceReport, Report, Row, Speed, Status, reach, replay};
use crate::base::text::wrap::folded;
use crate::base::text::{header, indented, scientific, seconds, shown, table, times};
use crate::base::verdict::Verdict;
use crate::device::backend::{Api, Math};
use crate::prove::check::{PortReach, Reach, ReferenceKind};

pub(crate) const DRIFT_COLUMNS: [&str; 7] =
    ["verdict", "rel. L2", "limit", "largest error", "at", "ULPs there", "PSNR"];

/// Up to the margin.
const BRIEF_COLUMNS: usize = 8;

/// Puts the noise before the limit, and the margin after it.
fn with_noise<T>(mut cells: Vec<T>, [noise, margin]: [T; 2]) -> Vec<T> {
    cells.insert(3, margin);
    cells.insert(2, noise);
    cells
}

/// The cells under [`DRIFT_COLUMNS`].
pub(crate) fn drift_cells(judgement: &Judgement) -> Vec<String> {
    let largest = judgement.largest.as_ref();
    let if_identical = |cell: &str, other: String| {
        if judgement.verdict == Verdict::Identical { cell.to_owned() } else { other }
    };
    vec![
        judgement.verdict.to_string(),
        shown(judgement.relative_l2, |l2| {
            format!("{}{}", if judgement.estimated { "~" } else { "" }, scientific(l2))
        }),
        shown(judgement.limit, scientific),
        if_identical("0", shown(largest, |largest| scientific(largest.mismatch.error.as_f64()))),
        shown(largest, |largest| format!("{}{:?}", largest.observation, largest.mismatch.index)),
        if_identical("0", shown(largest, |largest| largest.mismatch.ulps.to_string())),
        if_identical("inf", shown(judgement.psnr_db, |db| format!("{db:.1} dB"))),
    ]
}

pub(crate) fn speed_in_words(speed: &Speed) -> String {
    let rate = speed.gpoints_per_second.map(|rate| format!(", {rate:.2} Gpoints/s")).unwrap_or_default();
    format!("{}{rate}", shown(speed.seconds, seconds))
}

/// `label: text`, with further lines indented.
fn labelled(label: &str, text: &str) -> String {
    format!("{label}: {}", indented(&folded(text)).trim_start())
}

fn device_label(row: &Row) -> String {
    shown(row.device.as_ref(), |device| match device.api {
        Api::Opencl => {
            format!("{} {}", device.id, device.platform.split(['(', ' ']).next().unwrap_or_default())
        }
        Api::Host => "host (emulated)".into(),
        Api::Cuda => device.id.clone(),
    })
}

impl fmt::Display for ReferenceReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = &self.origin;
        if self.kind == ReferenceKind::Golden {
            let day = origin.recorded.split('T').next().unwrap_or_default();
            write!(
                f,
                "golden ({}), recorded {day}\n           ",
                self.file.as_deref().unwrap_or("built in")
            )?;
        }
        match origin.emulated {
            _ if origin.api.is_none() => write!(f, "the application, on {}", origin.device)?,
            true => write!(f, "host: CUDA EMULATED on the CPU, not run on a GPU")?,
            false => write!(f, "cuda: {}, driver {}", origin.device, origin.driver)?,
        }
        let run = self.runs.get(&Math::Default);
        run.iter().try_for_each(|run| write!(f, "; {}; {}", run.compiler.name, speed_in_words(&run.speed)))
    }
}

/// With `{:#}`, the table has every column.
impl fmt::Display for CaseReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "case       {}", self.title())?;
        if let Some(reference) = &self.reference {
            writeln!(f, "reference  {reference}")?;
        }
        let devices: BTreeMap<_, _> =
            self.results.iter().filter_map(|row| row.device.as_ref()).map(|d| (&d.id, d)).collect();
        for (id, device) in devices {
            writeln!(f, "{id:<10} {device} {}", device.driver)?;
        }
        for rows in self.results.chunk_by(|a, b| a.port == b.port) {
            if let Some(Row { port, ran_on: Some(place), compiler: Some(compiler), speed, .. }) =
                rows.iter().rfind(|row| row.ran_on.is_some())
            {
                writeln!(f, "{port:<10} on {place}; {}; {}", compiler.name, speed_in_words(speed))?;
            }
        }
        if !self.results.is_empty() {
            let rows = self.results.iter().map(|row| {
                let speed = [
                    shown(row.speed.seconds, seconds),
                    shown(row.speed.gpoints_per_second, |rate| format!("{rate:.2}")),
                ];
                let subject = vec![row.port.clone(), device_label(row), row.math.to_string()];
                let noise = [shown(row.judgement.noise, scientific), shown(row.judgement.margin, times)];
                [subject, with_noise(drift_cells(&row.judgement), noise), speed.to_vec()].concat()
            });
            let drift = with_noise(DRIFT_COLUMNS.to_vec(), ["noise", "margin"]);
            let header = header(&[&["port", "device", "mode"], &drift, &["time", "Gpoints/s"]]);
            let columns = if f.alternate() { header.len() } else { BRIEF_COLUMNS };
            let rows = [header].into_iter().chain(rows).map(|cells| cells[..columns].to_vec());
            write!(f, "\n{}", table(rows))?;
        }
        if self.results.iter().any(|row| row.judgement.estimated) {
            writeln!(f, "~ estimated from the golden's fingerprint of an array that it does not store")?;
        }
        self.write_explanations(f)?;
        self.races.iter().try_for_each(|race| writeln!(f, "\n{race}"))?;
        if self.replay.is_some() {
            write!(f, "\n{}", self.kernel_table())?;
        }
        self.notes.iter().try_for_each(|note| f.write_str(&labelled("note", note)))?;
        for sampled in
            self.sanitized.iter().filter(|result| result.verdict().is_none() && !result.is_complete())
        {
            f.write_str(&labelled(
                "note",
                &format!("of `{}`, the sanitizer {}", sampled.port, sampled.summary()),
            ))?;
        }
        let ports = self.reach.iter().flat_map(|reach| &reach.ports);
        let summaries = ports.filter_map(PortReach::summary).map(|line| labelled("reach", &line));
        let limits = self.replay_limits().into_iter().chain(self.reach.iter().flat_map(Reach::limits));
        let lines: String = summaries.chain(limits.map(|limit| labelled("not covered", &limit))).collect();
        if !lines.is_empty() {
            write!(f, "\n{lines}")?;
        }
        let doubts = self.doubts.iter().map(ToString::to_string);
        self.problem
            .clone()
            .into_iter()
            .chain(doubts)
            .try_for_each(|why| write!(f, "\n{}", labelled("no verdict", &why)))
    }
}

impl CaseReport {
    /// Modes of one port and device that have the same to say share a paragraph.
    fn write_explanations(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |row: &Row| {
            row.judgement
                .reason
                .iter()
                .chain(&row.judgement.notes)
                .map(|line| indented(&folded(line)))
                .collect::<String>()
        };
        let says_the_same = |a: &Row, b: &Row| {
            (&a.port, &a.device, a.judgement.verdict, text(a))
                == (&b.port, &b.device, b.judgement.verdict, text(b))
        };
        for rows in self.results.chunk_by(says_the_same).filter(|rows| !text(&rows[0]).is_empty()) {
            let (row, modes) =
                (&rows[0], rows.iter().map(|row| row.math.to_string()).collect::<Vec<_>>().join(" and "));
            let on = row.device.as_ref().map(|device| format!(" on {}", device.id)).unwrap_or_default();
            write!(f, "\n{}{on}, {modes}: {}\n{}", row.port, row.judgement.verdict, text(row))?;
        }
        Ok(())
    }
}

/// The outcome in one sentence.
pub(crate) fn conclusion(status: Status, verdicts: impl Iterator<Item = Verdict>) -> String {
    let mut counts = BTreeMap::new();
    verdicts.for_each(|verdict| *counts.entry(verdict).or_insert(0) += 1);
    let counts: Vec<String> = counts.iter().map(|(verdict, count)| format!("{count} {verdict}")).collect();
    let outcome = status.headline();
    format!(
        "{outcome}: {}",
        if counts.is_empty() { "nothing was compared".into() } else { counts.join(", ") }
    )
}

impl Report {
    pub(crate) fn conclusion(&self) -> String {
        let verdicts = self.cases.iter().flat_map(|case| &case.results).map(|row| row.judgement.verdict);
        let is_emulated = self
            .cases
            .iter()
            .filter_map(|case| case.reference.as_ref())
            .any(|reference| reference.origin.emulated);
        let mut text = conclusion(self.status(), verdicts);
        if is_emulated {
            text += ", against an emulated reference";
        }
        let reaches: Vec<_> = self.cases.iter().filter_map(|case| case.reach.as_ref()).collect();
        if self.passed() {
            text.extend(reach::clauses(&reaches).iter().map(|clause| format!("; {clause}")));
        }
        text.extend(replay::clauses(&self.cases).iter().map(|clause| format!("; {clause}")));
        text
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cases.iter().try_for_each(|case| writeln!(f, "{case}"))?;
        writeln!(f, "{}", self.conclusion())
    }
}
