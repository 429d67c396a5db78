//! The forms in which a report is written.

use std::path::Path;

use askama::Template;
use serde::Serialize;

use super::document::Document;
use super::kernels::{self, Kernel};
use super::outcome::ReportOutcome;
use super::page::Page;
use super::{junit, markdown, stored};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum ReportFormat {
    /// One page that needs no other file
    Html,
    /// The page without its pictures
    #[value(alias = "md")]
    Markdown,
    /// Everything, to be merged or shown later
    Json,
    /// XML for CI
    #[value(alias = "xml")]
    Junit,
}

impl ReportFormat {
    pub fn of_file(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "html" | "htm" => Some(Self::Html),
            "md" | "markdown" => Some(Self::Markdown),
            "json" => Some(Self::Json),
            "xml" | "junit" => Some(Self::Junit),
            _ => None,
        }
    }

    pub fn render(self, document: &Document, outcome: &ReportOutcome) -> String {
        match self {
            Self::Html => Page::new(document, outcome).render().expect("it is written to memory"),
            Self::Markdown => markdown::render(&Page::new(document, outcome)),
            Self::Json => json(document, outcome),
            Self::Junit => junit::render(outcome),
        }
    }
}

fn json(document: &Document, outcome: &ReportOutcome) -> String {
    #[derive(Serialize)]
    struct Json<'a> {
        format: u64,
        command: &'a str,
        exit_code: u8,
        conclusion: String,
        reservations: Vec<String>,
        kernels: Vec<Kernel<'a>>,
        #[serde(flatten)]
        document: &'a Document,
    }
    let json = Json {
        format: stored::FORMAT,
        command: "report",
        exit_code: outcome.status() as u8,
        conclusion: outcome.conclusion(),
        reservations: outcome.reservations(),
        kernels: kernels::of(document),
        document,
    };
    // Indented, it would be twice the size.
    serde_json::to_string(&json).expect("results are plain data with string keys") + "\n"
}
