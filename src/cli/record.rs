//! `portproof record`.

use std::fmt::Write;
use std::path::PathBuf;

use serde_json::json;

use super::Output;
use super::options::CaseOptions;
use super::progress::Display;
use crate::base::error::{Error, ErrorKind};
use crate::base::text::indented;
use crate::base::text::words::listed;
use crate::case::golden::{self, Record, RecordedRun, Reference};
use crate::case::{Case, builtin};
use crate::device::backend::{Api, Device, Math, Selector};
use crate::prove::application::{self, Judge};
use crate::prove::check::result::{ReferenceReport, Status};
use crate::prove::check::{self, Keep, ReferenceKind};

/// Run the CUDA source or the application, and store its results as the case's golden
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  portproof record heat.toml
  portproof record heat.toml --on host --force")]
pub(super) struct Arguments {
    /// A case file, or in a checkout of portproof a built-in name
    case: PathBuf,
    /// cuda[:NUMBER], or host for a golden that is labelled as emulated [default: cuda]
    #[arg(long, value_name = "DEVICE")]
    on: Option<Selector>,
    /// Record this mode too; strict and default are always recorded
    #[arg(long, value_name = "MODE", value_delimiter = ',')]
    math: Vec<Math>,
    /// Replace a golden that exists
    #[arg(long)]
    force: bool,
    /// Accept a reference that gives only zeros, or changes nothing
    #[arg(long)]
    allow_zero: bool,
    /// Accept a reference that gives NaNs or infinities
    #[arg(long)]
    allow_non_finite: bool,
    #[command(flatten)]
    options: CaseOptions,
}

/// Where the CUDA source is to run. An application finds its own device.
fn device_for(case: &Case, on: Option<&Selector>) -> Result<Option<Device>, Error> {
    if case.application.is_some() {
        return if on.is_some() { Err(application::refuse_device(case)) } else { Ok(None) };
    }
    let selector = on.cloned().unwrap_or(Selector::any(Api::Cuda));
    if selector.api == Api::Opencl {
        return Err(Error::bad_input(
            "a golden comes from the CUDA source, so record with `--on cuda` or `--on host`",
        ));
    }
    selector.first().map(Some).map_err(|error| match selector.api {
        Api::Cuda => Error::new(
            ErrorKind::Unavailable,
            format!("{error}. `--on host` records an emulated golden with no GPU"),
        ),
        _ => error.into(),
    })
}

pub(super) fn run(arguments: &Arguments) -> Result<Output, Error> {
    let located = builtin::locate(&arguments.case)?;
    let cases = Case::load_sets(arguments.options.request(&located, &[]))?;
    let device = device_for(&cases[0], arguments.on.as_ref())?;
    if located.unpacked.is_some() {
        return Err(Error::bad_input(
            "a built-in case's golden is compiled in; record it from a checkout of portproof",
        ));
    }
    let mut text = String::new();
    let mut wanted = Vec::new();
    let goldens: Vec<(&Case, &PathBuf)> =
        cases.iter().filter_map(|case| Some((case, case.golden.as_ref()?))).collect();
    let some_are_missing = goldens.iter().any(|(_, path)| !path.exists());
    for (case, path) in goldens {
        if arguments.force || !path.exists() {
            wanted.push((case, path));
        } else if some_are_missing && Reference::from_golden(path, case).is_ok() {
            let _ = writeln!(text, "kept {}, which is up to date", path.display());
        } else {
            return Err(Error::bad_input(format!(
                "the golden {} exists; `--force` replaces it",
                path.display()
            )));
        }
    }

    let display = Display::new();
    let runner = arguments.options.runner(&display)?;
    // Nothing is stored until every set has run and been accepted.
    let mut references = Vec::new();
    for (case, path) in wanted {
        let (reference, objection) = match &device {
            Some(device) => {
                let reference = check::measure(case, device, &arguments.math, Keep::Marked, &runner)?;
                let objection = objection(&reference.record, case, arguments);
                (reference, objection)
            }
            None => {
                let reference = application::measure(case, &arguments.math, &runner)?;
                let judge = Judge::new(case, &reference, &runner)?;
                let objection = objection_to_outputs(&judge, &reference.record, arguments);
                (reference, objection)
            }
        };
        if let Some(objection) = objection {
            return Err(Error::new(
                ErrorKind::NoVerdict,
                format!("{} was not recorded: {objection}", case.title()),
            ));
        }
        references.push((case, path, reference));
    }
    let mut recorded = Vec::new();
    for (case, path, reference) in references {
        let bytes = golden::save(&reference, path)?;
        let kind = device.as_ref().map_or(ReferenceKind::Application, |device| ReferenceKind::of(device.api));
        let report = ReferenceReport {
            file: Some(path.display().to_string()),
            ..ReferenceReport::new(kind, case, &reference.record)
        };
        let observations = &reference.record.runs[&Math::Default].observations;
        let probes = reference.record.probes.clone().unwrap_or_default();
        let noise =
            observations.iter().map(|recorded| probes.noise(recorded).relative_l2).fold(0.0, f64::max);
        let mut notes: Vec<String> = probes.notes().collect();
        if case.application.is_some() {
            notes.extend_from_slice(&reference.record.notes);
            notes.extend(Judge::new(case, &reference, &runner)?.variations());
            let sources = listed(reference.record.made_from.sources().map(|(name, _)| name));
            notes.push(match sources.is_empty() {
                true => {
                    "the application reads no file of its folder, so no edit there makes the golden stale"
                        .into()
                }
                false => format!("the golden is stale once one of these changes: {sources}"),
            });
        }
        let _ = writeln!(text, "recorded {} ({} kB)\n  {report}", path.display(), bytes.div_ceil(1000));
        let _ = writeln!(
            text,
            "  observations: {}; largest noise: {noise:.1e} in relative L2",
            report.runs[&Math::Default].observations
        );
        text.extend(notes.iter().map(|note| indented(&format!("note: {note}"))));
        let races = &reference.record.races;
        text.extend(races.iter().map(|race| format!("\n{race}\n")));
        recorded.push(json!({ "races": races, "name": case.name, "variant": case.variant, "bytes": bytes, "noise": noise, "reference": report, "notes": notes }));
    }
    Ok(Output::new("record", Status::Passed, text, json!({ "recorded": recorded })))
}

/// Says which array of a run has NaNs or infinities.
fn non_finite(math: Math, run: &RecordedRun) -> Option<String> {
    let recorded =
        run.observations.iter().find(|recorded| recorded.observation.written && recorded.non_finite > 0)?;
    let (name, count) = (&recorded.observation.name, recorded.non_finite);
    Some(format!(
        "in {math} mode `{name}` has {count} NaNs or infinities; if that is meant, add --allow-non-finite"
    ))
}

fn objection(record: &Record, case: &Case, arguments: &Arguments) -> Option<String> {
    record.runs.iter().find_map(|(&math, run)| {
        let non_finite = non_finite(math, run);
        if !arguments.allow_non_finite && non_finite.is_some() {
            return non_finite;
        }
        let doubt = if arguments.allow_zero && non_finite.is_none() {
            None
        } else {
            run.doubt(case.result.as_deref())
        };
        doubt.map(|doubt| format!("{doubt}; if that is meant, add --allow-zero"))
    })
}

fn objection_to_outputs(judge: &Judge<'_>, record: &Record, arguments: &Arguments) -> Option<String> {
    for (&math, run) in &record.runs {
        if !arguments.allow_non_finite
            && let Some(objection) = non_finite(math, run)
        {
            return Some(objection);
        }
        for silence in judge.silences(math) {
            let (is_allowed, flag) = match silence.is_non_finite {
                true => (arguments.allow_non_finite, "--allow-non-finite"),
                false => (arguments.allow_zero, "--allow-zero"),
            };
            if !is_allowed {
                return Some(format!("{silence}\n{flag} records it all the same"));
            }
        }
    }
    None
}
