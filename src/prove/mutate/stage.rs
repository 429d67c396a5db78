//! A port with one parameter set on one device: that it passes as it is, and what could be planted in it.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::faults::Mutation;
use super::plan::{self, Planned, Scope};
use crate::base::error::{Error, ErrorKind};
use crate::base::verdict::Verdict;
use crate::base::{digest, files};
use crate::case::golden::Reference;
use crate::case::{Case, Port, PortKind, Request};
use crate::device::backend::{self, Device, Math, Program};
use crate::device::run::Observation;
use crate::device::run::Progress;
use crate::job::worker::Task;
use crate::job::{self, Runner};
use crate::prove::check;
use crate::prove::check::result::Row;
use crate::prove::sanitize::shown_path;
use crate::source::manifest::Manifest;
use crate::source::syntax::text::{PortPlace, PortText};

/// The hash of each observation, by its name and index.
pub(super) type Hashes = BTreeMap<(String, usize), String>;

pub(super) struct Stage {
    pub request: Request,
    pub variant: String,
    pub device: Device,
    pub reference: Arc<Reference>,
    pub program: Program,
    pub source: PortText,
    pub planned: Vec<Planned>,
    /// What the unmutated port gives in each mode. What varies from run to run is left out.
    pub steady: BTreeMap<Math, Hashes>,
    /// The longest that the unmutated port went without a sign of life.
    pub longest_silence: Duration,
    /// Launches times observed bytes. Unlike a time, it orders the stages alike in every run.
    pub work: u128,
    /// It holds the source of a port that is migrated on the fly.
    _folder: TempDir,
}

/// Why a port was not mutated.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Unfit {
    pub verdict: Verdict,
    pub reason: String,
}

/// Keeps builds out of the user's caches, which also makes the unmutated port as slow to start as a mutant.
pub(super) fn uncached(runner: &Runner, folder: &Path) -> Runner {
    let environment =
        vec![("POCL_CACHE_DIR", folder.join("cache").into()), ("CUDA_CACHE_DISABLE", "1".into())];
    Runner { environment, ..runner.clone() }
}

pub(super) fn hashes(row: &Row, spool: &Path) -> Result<Hashes, Error> {
    let each = row.judgement.observations.iter().map(|compared| {
        let observation = Observation { index: compared.index, ..Observation::of(&compared.name) };
        Ok((
            (observation.name.clone(), observation.index),
            digest::of_values(&job::spooled(spool, &observation)?),
        ))
    });
    each.collect()
}

impl Stage {
    pub fn set_up(
        case: &Case,
        port: &Port,
        device: &Device,
        modes: &[Math],
        reference: &Arc<Reference>,
        runner: &Runner,
    ) -> Result<Result<Self, Unfit>, Error> {
        let unfit = |math: Math, verdict, reason: &str| {
            Ok(Err(Unfit { verdict, reason: format!("{} on {}, {math}: {reason}", case.title(), device.id) }))
        };
        let failed = |math, error: Error| match error.kind {
            ErrorKind::NoVerdict => Err(error),
            ErrorKind::BadInput if port.has_own_script => Err(error),
            ErrorKind::Unsupported | ErrorKind::Unavailable => unfit(math, Verdict::Skipped, &error.message),
            _ => unfit(math, Verdict::Failed, &error.message),
        };
        let folder = files::scratch_folder()?;
        let program = match job::port_program(case, port, device, modes[0], folder.path()) {
            Ok(program) => program,
            Err(error) => return failed(modes[0], error),
        };
        let source = match program.sources.with_headers() {
            Ok(text) => PortText::new(text),
            Err(error) => return unfit(modes[0], Verdict::Failed, &error.to_string()),
        };

        // The copy is run, and not the port's files, so that a mutant differs from it by its fault alone.
        let copy = folder.path().join("unmutated.cl");
        files::write(&copy, source.text.as_bytes())?;
        let (mut steady, mut longest_silence, mut work) =
            (BTreeMap::<Math, Hashes>::new(), Duration::ZERO, 0);
        for &math in modes {
            let mut hashed = Vec::new();
            while hashed.len() < 2 {
                let spool = files::scratch_folder()?;
                let runner = Runner { substitute: Some(copy.clone()), ..uncached(runner, spool.path()) };
                let (runner, silence) = timing_silence(runner);
                let row = match check::judge_port(case, port, device, math, reference, &runner, spool.path())
                {
                    Ok(row) => row,
                    Err(error) => return failed(math, error),
                };
                if !row.judgement.verdict.passes() {
                    return unfit(
                        math,
                        row.judgement.verdict,
                        row.judgement.reason.as_deref().unwrap_or_default(),
                    );
                }
                longest_silence = longest_silence.max(silence.get());
                let observed: usize =
                    reference.record.runs[&math].observations.iter().map(|r| r.layout.bytes()).sum();
                work = u128::from(row.speed.launches.unwrap_or(1)) * observed as u128;
                hashed.push(hashes(&row, spool.path())?);
                if row.judgement.verdict == Verdict::Identical {
                    break;
                }
            }
            let mut first = hashed.remove(0);
            first.retain(|key, hash| hashed.iter().all(|again| again.get(key) == Some(hash)));
            steady.insert(math, first);
        }

        let mut kernels = Vec::new();
        if let Some(marked) = source.with_branch_markers() {
            files::write(&copy, marked.as_bytes())?;
            let mut program = program.clone();
            program.sources.files = vec![copy];
            let task = PortBuild { device: device.clone(), program };
            let built = uncached(runner, folder.path()).perform(case, &case.title(), &task);
            let undecided =
                |error| format!("cannot tell which `#if` branches of `{}` are taken: {error}", port.name);
            kernels = built.map_err(|error| Error::new(ErrorKind::NoVerdict, undecided(error)))?;
        }
        let planned = plan_for(case, port, &program, &source, &kernels)?;
        Ok(Ok(Self {
            request: case.request.clone(),
            variant: case.variant.clone(),
            device: device.clone(),
            reference: Arc::clone(reference),
            program,
            source,
            planned,
            steady,
            longest_silence,
            work,
            _folder: folder,
        }))
    }

    pub fn place(&self, mutation: &Mutation) -> PortPlace {
        let place = self.source.place(mutation.bytes.start);
        PortPlace { file: shown_path(&place.file), ..place }
    }
}

/// The runner, and the longest time between two of its signs of life from now on.
fn timing_silence(runner: Runner) -> (Runner, Rc<Cell<Duration>>) {
    let (last, longest) = (Cell::new(Instant::now()), Rc::new(Cell::new(Duration::ZERO)));
    let kept = Rc::clone(&longest);
    let watchdog = Rc::new(move || {
        kept.set(kept.get().max(last.replace(Instant::now()).elapsed()));
        Ok(())
    });
    (Runner { watchdog: Some(watchdog), ..runner }, longest)
}

fn plan_for(
    case: &Case,
    port: &Port,
    program: &Program,
    source: &PortText,
    marked_kernels: &[String],
) -> Result<Vec<Planned>, Error> {
    let manifest = Manifest::read(&source.text);
    let launched: Vec<_> =
        program.kernels.iter().map(|name| (name.clone(), manifest.name_of(name))).collect();

    let is_migrated =
        matches!(port.kind, PortKind::Migrated) || source.text.contains("// Written by `portproof migrate`");
    let cuda = case.reference.sources.closure()?;
    let words = cuda.iter().flat_map(|(_, text)| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let authors: BTreeSet<&str> = words.filter(|word| word.starts_with("cuda_")).collect();
    let is_support = |name: &str| {
        let is_coordinate = ["threadIdx", "blockIdx", "blockDim", "gridDim"].contains(&name);
        is_migrated && (is_coordinate || name.starts_with("cuda_") && !authors.contains(name))
    };
    let scope = Scope { launched: &launched, defines: &program.sources.defines, is_support: &is_support };
    Ok(plan::mutations(&source.active(marked_kernels), &scope))
}

/// A worker's task: builds a program, and gives the names of its kernels.
#[derive(Serialize, Deserialize)]
pub(crate) struct PortBuild {
    device: Device,
    program: Program,
}

impl Task for PortBuild {
    const NAME: &'static str = "build";
    type Answer = Vec<String>;

    fn perform(self, _: Box<dyn FnMut(Progress)>) -> Result<Vec<String>, Error> {
        Ok(backend::open(self.device)?.build(&self.program)?.known_kernels)
    }
}
