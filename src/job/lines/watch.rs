//! The worker's side: builds the port with flags, runs it, and reads them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use super::code::{ExpandedPort, branch_query};
use super::instrument::{FLAGS, WatchPlan};
use super::places::{self, Files};
use super::{RESULT, unmeasurable};
use crate::base::array::Array;
use crate::base::error::Error;
use crate::base::files;
use crate::case::Case;
use crate::device::backend::{
    self, Address, Backend, BackendError, Built, Device, Launch, Memory, Program, ValueType,
};
use crate::device::run::{Listener, Observation, Outcome, Progress, Run};
use crate::job::{Job, trace};
use crate::source::sources::Sources;
use crate::source::syntax::text::PortText;

/// A back end with its program.
type LoadedPort = (Box<dyn Backend>, Built);

/// After so many builds that fail, the port is given up.
const MOST_BUILDS: usize = 8;

/// Does a job with its port's regions watched. It leaves [`super::Lines`] in the spool, and no observations.
pub(crate) fn watch(job: &Job, case: &Case, on_progress: Box<dyn FnMut(Progress)>) -> Result<Outcome, Error> {
    let (program, sequence) = job.program(case)?;
    if program.flags.iter().any(|flag| flag.to_lowercase().starts_with("-cl-std=clc++")) {
        return Err(unmeasurable("it is written in C++ for OpenCL"));
    }
    let mut listener = OnlyProgress(on_progress);
    let mut build = |text: &str| {
        listener.progress(Progress { doing: "building".into(), fraction: None });
        build(job, &program, text)
    };
    let source = PortText::new([program.sources.define_lines(), program.sources.with_headers()?].concat());
    let mut taken = Vec::new();
    if let Some(query) = branch_query(&source) {
        let undecided =
            |log: String| unmeasurable(format!("its `#if` lines do not build: {}", first_error(&log)));
        taken = build(&query)?.map_err(undecided)?.1.known_kernels;
    }
    let code = ExpandedPort::new(source, &taken)?;
    let mut plan = WatchPlan::new(&code, &support_test(job, case, &code.source.text));
    let mut builds = 1;
    let (backend, built) = loop {
        match build(&plan.text())? {
            Ok(built) => break built,
            Err(log) if builds < MOST_BUILDS && plan.watch_less(&log) => builds += 1,
            Err(log) => {
                return Err(unmeasurable(format!("it does not build with flags: {}", first_error(&log))));
            }
        }
    };
    let symbol = built.symbols.iter().find(|symbol| symbol.name == FLAGS);
    let memory = symbol.ok_or_else(|| unmeasurable("the device has no place for its flags"))?.memory;

    let backend = Rc::new(RefCell::new(backend));
    let lent = Lent { backend: Rc::clone(&backend), device: job.device.clone(), built };
    let run = Run::start(Box::new(lent), &program, Box::new(listener))?;
    let outcome = run.with(&job.instruments, None).driven_by(|run| case.workload.drive(sequence, run))?;
    let mut flags = vec![0u32; plan.flags()];
    if !flags.is_empty() {
        backend
            .borrow_mut()
            .read(Address { memory, offset_bytes: 0 }, bytemuck::cast_slice_mut(&mut flags))?;
    }
    let shown = |path: &str| shown(job, case, Path::new(path));
    let lines = places::lines(&plan, &flags, &Files { shown: &shown, are_generated: job.migrated.is_some() });
    trace::write_json(&job.spool.join(RESULT), &lines)?;
    Ok(outcome)
}

/// Builds `text` in place of the program's sources. The inner error is the compiler's log.
fn build(job: &Job, program: &Program, text: &str) -> Result<Result<LoadedPort, String>, Error> {
    let path = job.spool.join("watched.cl");
    files::write(&path, text.as_bytes())?;
    let mut program =
        Program { sources: Sources { files: vec![path], ..Sources::default() }, ..program.clone() };
    program.symbols.push(FLAGS.into());
    // The marks may draw warnings, which a port may have made errors.
    program.flags.retain(|flag| flag != "-Werror");
    program.flags.push("-w".into());
    let mut backend = backend::open(job.device.clone())?;
    match backend.build(&program) {
        Ok(built) => Ok(Ok((backend, built))),
        Err(BackendError::Build { log }) => Ok(Err(log)),
        Err(error) => Err(error.into()),
    }
}

/// Without its place, which is in a text that the user never sees.
fn first_error(log: &str) -> &str {
    let line = log.lines().find(|line| line.contains("error")).unwrap_or(log);
    line.rsplit(": ").next().unwrap_or(line)
}

/// Whether a function is one of those that the migrator adds.
fn support_test(job: &Job, case: &Case, text: &str) -> impl Fn(&str) -> bool + use<> {
    let looks_added =
        |name: &str| ["cuda_", "cu_tex", "cu_surf"].iter().any(|prefix| name.starts_with(prefix));
    let is_migrated = job.migrated.is_some() || text.contains("// Written by `portproof migrate`");
    let cuda = if is_migrated { case.reference.sources.closure().unwrap_or_default() } else { Vec::new() };
    let words = cuda.iter().flat_map(|(_, text)| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let authors: BTreeSet<String> = words.filter(|word| looks_added(word)).map(str::to_owned).collect();
    move |name| is_migrated && looks_added(name) && !authors.contains(name)
}

fn shown(job: &Job, case: &Case, path: &Path) -> String {
    let folder = if job.migrated.as_deref() == Some(path) {
        files::folder_of(path).to_owned()
    } else {
        Path::new(".").join(&case.folder)
    };
    let relative = folder.canonicalize().ok().and_then(|folder| files::relative(path, &folder).ok());
    relative.as_deref().unwrap_or(path).display().to_string()
}

struct OnlyProgress(Box<dyn FnMut(Progress)>);

impl Listener for OnlyProgress {
    fn observe(&mut self, observation: &Observation, _: &Array) -> Result<(), Error> {
        self.progress(Progress { doing: format!("observing {}", observation.name), fraction: None });
        Ok(())
    }

    fn progress(&mut self, progress: Progress) {
        (self.0)(progress);
    }
}

/// An OpenCL back end that has built its program, and that outlives the run so that the flags can be read.
struct Lent {
    backend: Rc<RefCell<Box<dyn Backend>>>,
    device: Device,
    built: Built,
}

impl Backend for Lent {
    fn device(&self) -> &Device {
        &self.device
    }

    fn build(&mut self, _: &Program) -> Result<Built, BackendError> {
        Ok(self.built.clone())
    }

    fn allocate(&mut self, bytes: usize) -> Result<Memory, BackendError> {
        self.backend.borrow_mut().allocate(bytes)
    }

    fn declare(&mut self, start: Address, element: ValueType) -> Result<(), BackendError> {
        self.backend.borrow_mut().declare(start, element)
    }

    fn write(&mut self, to: Address, bytes: &[u8]) -> Result<(), BackendError> {
        self.backend.borrow_mut().write(to, bytes)
    }

    fn read(&mut self, from: Address, bytes: &mut [u8]) -> Result<(), BackendError> {
        self.backend.borrow_mut().read(from, bytes)
    }

    fn handle(&mut self, target: crate::device::backend::Target) -> Result<u64, BackendError> {
        self.backend.borrow_mut().handle(target)
    }

    fn launch(&mut self, launch: &Launch) -> Result<(), BackendError> {
        self.backend.borrow_mut().launch(launch)
    }

    fn finish(&mut self) -> Result<(), BackendError> {
        self.backend.borrow_mut().finish()
    }

    fn clear(&mut self, at: Address, bytes: usize) -> Result<(), BackendError> {
        self.backend.borrow_mut().clear(at, bytes)
    }
}
