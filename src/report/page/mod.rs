//! A report laid out for a reader: sections of paragraphs, tables and charts, which HTML and Markdown both print.
//!
//! Every string here is plain text. Only the templates and `markdown` make markup, and they escape it all.

mod block;
mod chart;
mod curves;
mod devices;
mod evidence;
mod matrix;
mod migration;
mod mutation;
mod panels;
mod provenance;
mod roofline;
mod speed;
mod summary;

use askama::Template;

pub(super) use self::block::{Badge, Block, Cell, HtmlTable, Style, pieces};
use self::block::{Group, Section, Tone};
use self::chart::Mark;
use self::evidence::EvidenceSections;
use super::changes::{BaselineComparison, ChangeKind};
use super::document::Document;
use super::outcome::ReportOutcome;
use crate::base::text::words::counted;
use crate::prove::check::result::figure::{Drawing, Drawings, Scale};

#[derive(Template)]
#[template(path = "page.html")]
pub(super) struct Page<'a> {
    pub outcome: &'a ReportOutcome,
    /// The summary comes first, and is never empty.
    pub sections: Vec<Section>,
    /// The cases, and when they ran.
    scope: String,
    drawings: &'a Drawings,
}

impl<'a> Page<'a> {
    pub fn new(document: &'a Document, outcome: &'a ReportOutcome) -> Self {
        let evidence = EvidenceSections::new(document);
        let mut sections = vec![
            Section::new("summary", "Summary", summary::groups(document, outcome)),
            Section::new("results", "Results", matrix::groups(document, &evidence)),
            Section::new(
                "changes",
                "Changes since the baseline",
                document.comparisons.iter().map(changes).collect(),
            ),
            Section::new("failures", "What did not pass", evidence.failures()),
            Section::new("cases", "Accuracy by case", evidence.cases(document)),
            Section::new("mutation", "Would a fault be caught?", mutation::groups(document)),
            Section::new("speed", "Speed", speed::groups(document)),
            Section::new("migration", "Migration", migration::groups(document)),
            Section::new("provenance", "Provenance", provenance::groups(document)),
        ];
        sections.retain(|section| !section.groups.is_empty());
        Self { outcome, sections, scope: provenance::scope(document), drawings: &document.drawings }
    }

    fn tone(&self) -> Tone {
        self.outcome.state.into()
    }

    /// The name of each colour bar, and its stops: a percentage and a colour.
    fn gradients() -> [(&'static str, Vec<(u8, String)>); 2] {
        [("diverging", true), ("rising", false)].map(|(name, is_diverging)| {
            let scale = Scale { low: 0.0, high: 1.0, is_diverging };
            (
                name,
                (0..=100)
                    .step_by(5)
                    .map(|at| (at, hex::encode(scale.colour(f64::from(at) / 100.0))))
                    .collect(),
            )
        })
    }
}

fn changes(comparison: &BaselineComparison) -> Group {
    let rows = comparison.changes.iter().map(|change| {
        let tone = match change.kind {
            ChangeKind::Regression => Tone::Bad,
            ChangeKind::Lost | ChangeKind::Worse => Tone::Doubt,
            ChangeKind::Better => Tone::Good,
            ChangeKind::New | ChangeKind::Edited => Tone::Quiet,
        };
        vec![
            Cell::text(&change.subject),
            Badge::new(tone, change.kind.word()).into(),
            Cell::text(&change.before),
            Cell::text(&change.now),
        ]
    });
    let summary = format!(
        "Compared {} with {}, and found {}.",
        counted(comparison.compared, "result"),
        comparison.baseline,
        counted(comparison.changes.len(), "change")
    );
    Group::untitled(
        [Block::Paragraph(summary)]
            .into_iter()
            .chain(HtmlTable::of(&["What", "Change", "Before", "Now"], rows))
            .collect(),
    )
}
