//! The evidence behind each verdict: figures, pictures and curves, and for a failure its explanation.

use std::collections::HashMap;

use super::block::{Badge, Block, Cell, Group, HtmlTable, Style, clipped};
use super::devices::{device_names, place_cell};
use super::{curves, panels};
use crate::base::text::words::{counted, distinct, grouped, listed};
use crate::base::text::{scientific, times};
use crate::base::verdict::Verdict;
use crate::prove::check::ReferenceKind;
use crate::prove::check::result::{ReferenceReport, Row};
use crate::prove::explain::Explanation;
use crate::report::document::{Document, PlacedRow};

/// Curves take room that pictures' budget does not count, so only this many sections have them.
const MOST_WITH_CURVES: usize = 200;

/// Runs of one case that gave the same results, and so are shown once.
struct Section<'a> {
    runs: Vec<PlacedRow<'a>>,
    /// Its place among all, worst first.
    rank: usize,
}

pub(super) struct EvidenceSections<'a> {
    sections: Vec<Section<'a>>,
    ranks: HashMap<*const Row, usize>,
}

impl<'a> EvidenceSections<'a> {
    pub fn new(document: &'a Document) -> Self {
        let ran = document.rows().filter(|placed| placed.row.judgement.verdict != Verdict::Skipped);
        let mut alike = grouped(ran, |PlacedRow { case, row, .. }| {
            let judgement = &row.judgement;
            let figures =
                row.figures.iter().flat_map(|figures| &figures.arrays).flat_map(|figure| figure.drawings());
            let findings =
                judgement.observations.iter().flat_map(|c| [c.finding.relative_l2, c.finding.limit]);
            let findings = findings.map(|figure| figure.map(f64::to_bits));
            let words = (case.title(), judgement.verdict.to_string(), &judgement.reason, &judgement.notes);
            (words, row.math.to_string(), figures.collect::<Vec<_>>(), findings.collect::<Vec<_>>())
        });
        alike.sort_by(|(_, a), (_, b)| {
            let [a, b] = [a, b].map(|runs| {
                (
                    runs[0].row.judgement.verdict,
                    runs[0].explanation().is_some(),
                    runs[0].row.judgement.margin.unwrap_or(f64::INFINITY),
                )
            });
            (b.0, b.1).cmp(&(a.0, a.1)).then(a.2.total_cmp(&b.2))
        });
        let sections: Vec<_> =
            alike.into_iter().enumerate().map(|(rank, (_, runs))| Section { runs, rank }).collect();
        let ranks = sections.iter().flat_map(|section| {
            section.runs.iter().map(|placed| (std::ptr::from_ref(placed.row), section.rank))
        });
        Self { ranks: ranks.collect(), sections }
    }

    pub fn anchor(&self, row: &Row) -> Option<String> {
        self.ranks.get(&std::ptr::from_ref(row)).map(|rank| format!("run-{rank}"))
    }

    /// The first failure of each port has its pictures in sight, and the like of it in other modes and sets are folded.
    pub fn failures(&self) -> Vec<Group> {
        let failures = self.sections.iter().filter(|section| !section.verdict().passes());
        let ports = grouped(failures, |section| (&section.runs[0].case.name, &section.runs[0].row.port));
        let each = ports.iter().flat_map(|(_, sections)| sections.iter().enumerate());
        each.map(|(at, section)| Group {
            title: format!("{}: {}", section.runs[0].case.title(), section.title()),
            ..section.group(if at == 0 { Style::Framed } else { Style::Brief })
        })
        .collect()
    }

    pub fn cases(&self, document: &Document) -> Vec<Group> {
        let (mut groups, mut opened) = (Vec::new(), Vec::new());
        for (title, cases) in grouped(document.cases(), |(_, case)| case.title()) {
            let rows: Vec<PlacedRow<'_>> = cases
                .iter()
                .flat_map(|&(run, case)| case.results.iter().map(move |row| PlacedRow { run, case, row }))
                .collect();
            let references =
                distinct(cases.iter().filter_map(|(_, case)| case.reference.as_ref()).map(reference));
            let parameters = cases.iter().map(|(_, case)| {
                Vec::from_iter(case.parameters.iter().map(|(name, value)| format!("{name} = {value}")))
                    .join(", ")
            });
            let parameters = distinct(parameters.filter(|line| !line.is_empty()));
            let problems = distinct(cases.iter().filter_map(|(_, case)| case.problem.clone()));
            let facts = [("Reference", references), ("Parameters", parameters), ("No verdict", problems)];
            let facts =
                facts.into_iter().flat_map(|(name, lines)| lines.into_iter().map(move |line| (name, line)));
            // A row's file is named only where port, device and mode do not tell it from another.
            let names_files = grouped(&rows, |placed| placed.subject()).len() < rows.len();
            groups.push(Group::new(
                &title,
                [Block::Facts(facts.collect())].into_iter().chain(self.figures(&rows, names_files)).collect(),
            ));

            // Of each case, the pass that is nearest its limit is in sight.
            let name = &cases[0].1.name;
            for section in
                self.sections.iter().filter(|e| e.verdict().passes() && e.runs[0].case.title() == title)
            {
                let is_open = !opened.contains(&name);
                opened.extend(is_open.then_some(name));
                groups.push(section.group(Style::Folded { is_open }));
            }
        }
        groups
    }

    fn figures(&self, rows: &[PlacedRow<'_>], names_files: bool) -> Option<Block> {
        let rows = rows.iter().map(|PlacedRow { run, row, .. }| {
            let judgement = &row.judgement;
            let estimate = if judgement.estimated { "~" } else { "" };
            let has_nans = judgement.observations.iter().any(|compared| compared.finding.unlike > Some(0));
            let largest = judgement.largest.as_ref();
            let place = largest.map(|largest| format!("{}{:?}", largest.observation, largest.mismatch.index));
            vec![
                Cell::text(&row.port).noted(if names_files { run.title() } else { "" }),
                place_cell(row.device.as_ref(), row.ran_on.as_ref()),
                Cell::text(row.math),
                Badge { link: self.anchor(row), ..judgement.verdict.into() }.into(),
                Cell::number(judgement.relative_l2.map(|error| format!("{estimate}{}", scientific(error))))
                    .noted(if has_nans {
                        "NaNs apart"
                    } else if judgement.estimated {
                        "estimated"
                    } else {
                        ""
                    }),
                Cell::number(judgement.noise.map(scientific)),
                Cell::number(judgement.limit.map(scientific)),
                Cell::number(judgement.margin.map(times)),
                Cell::number(largest.map(|largest| scientific(largest.mismatch.error.as_f64())))
                    .noted(place.unwrap_or_default()),
                Cell::number(judgement.psnr_db.map(|db| format!("{db:.1} dB"))),
            ]
        });
        HtmlTable::of(
            &[
                "Port",
                "Device",
                "Mode",
                "Verdict",
                "Rel. L2",
                "Noise",
                "Limit",
                "Margin",
                "Largest error",
                "PSNR",
            ],
            rows,
        )
    }
}

pub(super) fn reference(reference: &ReferenceReport) -> String {
    let origin = &reference.origin;
    let place = match origin.emulated {
        _ if origin.api.is_none() => format!("The application, on {}", origin.device),
        true => "CUDA emulated on a CPU, not run on a GPU".into(),
        false => format!("CUDA on {}, driver {}", origin.device, origin.driver),
    };
    let compiler = reference
        .runs
        .values()
        .next()
        .map(|run| match origin.api {
            Some(_) => format!(", built by {}", run.compiler.name),
            None => format!(" ({})", run.compiler.name),
        })
        .unwrap_or_default();
    match reference.kind {
        ReferenceKind::Golden => format!(
            "{place}{compiler}; a golden of {}",
            origin.recorded.split('T').next().unwrap_or_default()
        ),
        _ => format!("{place}{compiler}; run for this check"),
    }
}

impl Section<'_> {
    fn verdict(&self) -> Verdict {
        self.runs[0].row.judgement.verdict
    }

    fn title(&self) -> String {
        let devices = grouped(&self.runs, |placed| {
            placed.row.device.as_ref().map(|device| device_names(Some(device)).0)
        });
        let ports = devices
            .into_iter()
            .map(|(device, runs)| (listed(runs.iter().map(|placed| &placed.row.port)), device));
        let places = grouped(ports, |(ports, _)| ports.clone()).into_iter().map(|(ports, devices)| {
            match listed(devices.iter().filter_map(|(_, device)| device.as_ref())) {
                devices if devices.is_empty() => ports,
                devices => format!("{ports} on {devices}"),
            }
        });
        format!("{}, {} mode", places.collect::<Vec<_>>().join("; "), self.runs[0].row.math)
    }

    fn group(&self, style: Style) -> Group {
        let (row, mut blocks) = (self.runs[0].row, Vec::new());
        let (judgement, figures) = (&row.judgement, row.figures.as_ref());
        let observations = counted(judgement.observations.len(), "observation");
        match (&judgement.reason, judgement.verdict) {
            (Some(log), Verdict::Failed) => blocks.push(Block::Log(clipped(log))),
            (Some(reason), _) => {
                blocks.push(Block::List(clipped(reason).lines().map(str::to_owned).collect()))
            }
            (None, Verdict::Identical) => {
                blocks.push(Block::Paragraph(format!("Every bit is the reference's, in {observations}.")))
            }
            (None, _) => {
                let margin = judgement
                    .margin
                    .map(|margin| format!(" The error nearest its limit has a margin of {}.", times(margin)));
                blocks.push(Block::Paragraph(format!(
                    "It is inside its limits, in {observations}.{}",
                    margin.unwrap_or_default()
                )));
            }
        }
        blocks.extend(judgement.notes.iter().map(|note| Block::Note(clipped(note))));
        let explanation = if judgement.verdict != Verdict::Identical {
            self.runs.iter().find_map(PlacedRow::explanation)
        } else {
            None
        };
        blocks.extend(explanation.map(explained));

        let mut shown: Vec<Block> =
            figures.iter().flat_map(|figures| &figures.arrays).flat_map(panels::blocks).collect();
        if self.rank < MOST_WITH_CURVES {
            let ulps = figures.and_then(|figures| figures.ulps.as_ref());
            let mut charts = curves::drift(judgement);
            let of_drift = (!charts.is_empty()).then(|| {
                "Noise is how far the reference moves from itself when only its rounding changes. \
                 Elements have limits too, which are not drawn."
                    .to_owned()
            });
            let of_ulps = ulps.map(|ulps| {
                let scope = counted(ulps.observations, "observation");
                format!("ULPs are counted in {scope}; tiny values can be many ULPs apart and still agree.")
            });
            charts.extend(explanation.and_then(|explanation| curves::drift_by_launch(&explanation.drift)));
            charts.extend(ulps.and_then(curves::ulps));
            let caption = Vec::from_iter(of_drift.into_iter().chain(of_ulps)).join(" ");
            shown.extend((!charts.is_empty()).then_some(Block::Charts {
                title: String::new(),
                charts,
                caption,
            }));
        }
        blocks.append(&mut shown);

        let mut notes = figures.map(|figures| figures.notes.clone()).unwrap_or_default();
        if figures.is_some_and(|figures| figures.left_out > 0) || self.rank >= MOST_WITH_CURVES {
            notes.push(
                "Some pictures are left out to keep the report small; a report of fewer results has them."
                    .into(),
            );
        } else if figures.is_none() && !judgement.observations.is_empty() {
            notes.push(
                "This result was stored without pictures; `portproof report -o result.json` stores them."
                    .into(),
            );
        }
        blocks.extend(notes.into_iter().map(Block::Note));
        Group {
            title: self.title(),
            badge: Some(judgement.verdict.into()),
            anchor: Some(format!("run-{}", self.rank)),
            style,
            blocks,
        }
    }
}

fn explained(explanation: &Explanation) -> Block {
    let mut facts = Vec::new();
    let passes = explanation.result.judgement.verdict.passes();
    if let Some(launch) = &explanation.first_launch {
        let name = if passes { "First other rounding" } else { "First bad launch" };
        facts.push((
            name,
            clipped(launch.to_string().lines().map(str::trim).collect::<Vec<_>>().join("\n").as_str()),
        ));
    } else if let Some(first) = &explanation.first_observation {
        let at = first.at.as_ref().map(|at| format!(", {at}")).unwrap_or_default();
        facts.push((
            if passes { "First difference" } else { "First bad observation" },
            format!("`{}`{at}", first.name),
        ));
    }
    if !explanation.patterns.is_empty() {
        facts.push((
            "Pattern",
            Vec::from_iter(explanation.patterns.iter().map(|pattern| pattern.text.as_str())).join("\n"),
        ));
    }
    let cause = explanation.cause.as_ref().map(|cause| format!("{}: {}", cause.kind, cause.evidence));
    facts.push(("Cause", cause.unwrap_or("not confirmed by any experiment".into())));
    facts.extend(explanation.notes.iter().map(|note| ("Note", note.clone())));
    Block::Facts(facts)
}
