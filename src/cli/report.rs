//! `portproof report`.

use std::fmt::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use super::progress::Display;
use super::{Output, check};
use crate::base::error::Error;
use crate::base::files::{self, FileError};
use crate::base::share::Share;
use crate::case::builtin;
use crate::cli::gather::{self, Extras};
use crate::report::{BaselineComparison, Document, ReportFormat, ReportOutcome, StoredRun, stored};

const DEFAULT_FILE: &str = "report.html";

/// Write a report for whoever signs off a migration, from a new check or from stored results
#[derive(clap::Args)]
#[command(
    mut_arg("cases", |cases| cases.value_name("CASE|RESULT").help(
        "Cases to check, JSON results to merge, or folders of results [default: the cases in this folder, or else every built-in case]"
    )),
    after_help = "\
A result is what `report -o FILE.json` wrote, or what check, explain, mutate, migrate or bench printed with --json.
It exits as `check` does. A regression gives 1; a missing part, or results from different sources, 3.

Examples:
  portproof report rtm2d
  portproof report heat.toml --mutate --bench -o report.html -o junit.xml -o result.json
  portproof report gpu.json cpu.json -o report.html
  portproof report today.json --baseline yesterday.json --format markdown"
)]
pub(super) struct Arguments {
    /// Write this file: .html, .md, .json or .xml; give it again for more [default: report.html]
    #[arg(long, short, value_name = "FILE")]
    out: Vec<PathBuf>,
    /// Use this format whatever the extension; without --out, print it
    #[arg(long)]
    format: Option<ReportFormat>,
    /// Compare with this earlier result, and fail on a regression
    #[arg(long, value_name = "RESULT")]
    baseline: Vec<PathBuf>,
    /// The slowdown since the baseline that passes however steady the times are
    #[arg(long, value_name = "PERCENT", default_value = "5", requires = "baseline")]
    allow: u16,
    /// Also plant faults in each port, as `mutate` does
    #[arg(long)]
    mutate: bool,
    /// Run at most this many mutants of each port
    #[arg(long, value_name = "COUNT", default_value = "100", requires = "mutate")]
    mutants: NonZeroUsize,
    /// Also time the ports, as `bench` does
    #[arg(long)]
    bench: bool,
    /// Do not run failing ports again to explain them
    #[arg(long)]
    no_explain: bool,
    #[command(flatten)]
    check: check::Arguments,
}

/// The results that a name stands for, or `None` if it is a case.
fn results_at(name: &Path) -> Result<Option<Vec<PathBuf>>, Error> {
    let has_extension =
        |path: &Path, wanted: &str| path.extension().is_some_and(|extension| extension == wanted);
    if !name.is_dir() {
        let is_case = has_extension(name, "toml")
            || has_extension(name, "cu")
            || !name.exists() && !has_extension(name, "json");
        return Ok((!is_case).then(|| vec![name.to_owned()]));
    } else if builtin::locate(name).is_ok() {
        return Ok(None);
    }
    let entries =
        name.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>).map_err(FileError::reading(name))?;
    let mut results: Vec<PathBuf> =
        entries.iter().map(|entry| entry.path()).filter(|path| has_extension(path, "json")).collect();
    results.sort();
    if results.is_empty() {
        return Err(Error::bad_input(format!(
            "the folder {} has no case.toml and no .json results",
            name.display()
        )));
    }
    Ok(Some(results))
}

fn read_all(paths: &[PathBuf]) -> Result<Vec<Document>, Error> {
    paths.iter().map(|path| stored::read(path)).collect()
}

impl Arguments {
    fn outputs(&self, prints_json: bool) -> Result<Vec<(PathBuf, ReportFormat)>, Error> {
        if prints_json
            && self.out.is_empty()
            && self.format.is_some_and(|format| format != ReportFormat::Json)
        {
            return Err(Error::bad_input(
                "`--json` and `--format` would both print; give `--out` for one of them",
            ));
        } else if self.out.is_empty() && self.format.is_none() && !prints_json {
            return Ok(vec![(DEFAULT_FILE.into(), ReportFormat::Html)]);
        } else if self.out.len() > 1 && self.format.is_some() {
            return Err(Error::bad_input(
                "`--format` goes with one file; several take theirs from .html, .md, .json or .xml",
            ));
        }
        let output = |path: &PathBuf| match self.format.or(ReportFormat::of_file(path)) {
            _ if path.exists() && !path.is_file() => {
                Err(format!("{} is not a plain file; `--format` without `--out` prints", path.display()))
            }
            Some(format) => Ok((path.clone(), format)),
            None => {
                Err(format!("{} does not end in .html, .md, .json or .xml; give `--format`", path.display()))
            }
        };
        self.out.iter().map(|path| output(path).map_err(Error::bad_input)).collect()
    }

    fn run_cases(&self, names: &[PathBuf], outputs: &[PathBuf]) -> Result<StoredRun, Error> {
        let loaded = self.check.load(names)?;
        let inputs: Vec<PathBuf> = loaded.cases.iter().flatten().flat_map(gather::files_of).collect();
        files::protect(&inputs, outputs)?;
        // Found out now, a folder that cannot be written costs no hour of runs.
        for folder in outputs.iter().map(|path| files::folder_of(path)) {
            std::fs::create_dir_all(folder)
                .and_then(|()| tempfile::tempfile_in(folder))
                .map_err(FileError::writing(folder))?;
        }
        let options = crate::prove::check::CheckOptions { draws: true, ..self.check.options() };
        let display = Display::new();
        let runner = self.check.case.runner(&display)?;
        let report = self.check.check(&loaded, Share::WHOLE, &options, &runner)?;
        let extras = Extras {
            explains: !self.no_explain,
            mutants: self.mutate.then_some(self.mutants),
            benches: self.bench,
        };
        Ok(gather::gather(report, &loaded.cases, &options, &extras, &runner))
    }
}

pub(super) fn run(arguments: &Arguments, prints_json: bool) -> Result<Output, Error> {
    let outputs = arguments.outputs(prints_json)?;
    let (mut cases, mut results, mut baseline) = (Vec::new(), Vec::new(), Vec::new());
    for name in &arguments.check.cases {
        match results_at(name)? {
            Some(found) => results.extend(found),
            None => cases.push(name.clone()),
        }
    }
    for name in &arguments.baseline {
        baseline.extend(results_at(name)?.unwrap_or_else(|| vec![name.clone()]));
    }
    let checks = !cases.is_empty() || results.is_empty();
    if !checks && (arguments.mutate || arguments.bench || arguments.check.has_options()) {
        return Err(Error::bad_input(
            "the options that choose what to run need a case; stored results are shown whole",
        ));
    }
    let paths: Vec<PathBuf> = outputs.iter().map(|(path, _)| path.clone()).collect();
    files::protect(results.iter().chain(&baseline), &paths)?;

    // Every file is read before anything runs, so that a slip in one shows at once.
    let (mut documents, before) = (read_all(&results)?, read_all(&baseline)?);
    if checks {
        documents.push(Document { runs: vec![arguments.run_cases(&cases, &paths)?], ..Document::default() });
    }
    let mut document = Document::merged(documents);
    if !before.is_empty() {
        let allowance = f64::from(arguments.allow) / 100.0;
        let comparison = BaselineComparison::new(&document, &Document::merged(before), allowance);
        document.comparisons.retain(|earlier| *earlier != comparison);
        document.comparisons.push(comparison);
    }

    let outcome = ReportOutcome::of(&document);
    let mut text = String::new();
    for (path, format) in &outputs {
        files::write(path, format.render(&document, &outcome).as_bytes())?;
        let _ = writeln!(text, "wrote {}", path.display());
    }
    let printed = if outputs.is_empty() && !prints_json { arguments.format } else { None };
    text = match printed {
        Some(format) => format.render(&document, &outcome),
        None => format!("{text}{outcome}"),
    };
    let json = if prints_json { ReportFormat::Json.render(&document, &outcome) } else { String::new() };
    Ok(Output { status: outcome.status(), text, json })
}
