//! Runs the application with the injected library, and serves its processes until it ends.

use std::ffi::OsString;
use std::os::unix::net::UnixListener;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use object::Object;
use rustix::process::{Pid, kill_process};

use super::channel::{AppReport, Channel, Interest, Reporter};
use super::recorder::{AppProcess, Recorder};
use crate::base::error::{Error, ErrorKind};
use crate::base::files::{self, FileError};
use crate::base::signals::{self, Postponed};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

const INJECTED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/inject.so"));
const POLL_TIME: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
/// How long the application has to end after a signal that was sent to portproof.
const GRACE: Duration = Duration::from_secs(5);
/// `timeout` and Slurm signal several of our processes, so one request can arrive more than once within this time.
const REPEATS_WITHIN: Duration = Duration::from_millis(200);

pub(crate) struct Application {
    pub command: Vec<OsString>,
    /// Without it, only a program that `portproof cc` has built reports anything.
    pub cupti: Option<PathBuf>,
    /// Whether its standard output goes to standard error, to leave the former to JSON.
    pub is_diverted: bool,
}

/// How the application ended.
#[derive(Clone, Copy)]
pub(crate) struct AppEnding(ExitStatus);

impl AppEnding {
    /// As a shell gives it.
    pub fn code(self) -> u8 {
        self.0.code().or(self.0.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
    }

    pub fn note(self) -> Option<String> {
        (!self.0.success()).then(|| format!("the application ended with {}", self.0))
    }
}

/// The first CUPTI that loads, and that is no newer than a driver for CUDA `major`.
pub(crate) fn find_cupti(given: Option<&Path>, major: u32) -> Result<PathBuf, Error> {
    let search = std::env::var_os("PATH").unwrap_or_default();
    let compilers =
        std::env::split_paths(&search).filter_map(|folder| folder.join("nvcc").canonicalize().ok());
    let homes = (["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(std::env::var_os).map(PathBuf::from))
        .chain(compilers.filter_map(|nvcc| Some(nvcc.parent()?.parent()?.to_owned())))
        .chain([PathBuf::from("/usr/local/cuda")]);
    let inside =
        homes.flat_map(|home| ["extras/CUPTI/lib64", "lib64", "lib"].map(|folder| home.join(folder)));
    // An empty folder leaves the search to the loader.
    let folders: Vec<PathBuf> = [PathBuf::new()].into_iter().chain(inside).collect();
    let names =
        (12..=major).rev().map(|version| format!("libcupti.so.{version}")).chain(["libcupti.so".into()]);
    let mut candidates: Vec<PathBuf> = match given {
        Some(path) => vec![std::path::absolute(path).map_err(FileError::reading(path))?],
        None => names.flat_map(|name| folders.iter().map(move |folder| folder.join(&name))).collect(),
    };
    // SAFETY: CUPTI does nothing until it is called, and any other library was named by the user.
    let loads = |path: &PathBuf| unsafe { libloading::Library::new(path) }.is_ok();
    let found = candidates.iter().position(loads).map(|at| candidates.swap_remove(at));
    found.ok_or_else(|| {
        let what = given.map_or("CUPTI (libcupti.so, version 12 or 13) was not found".into(), |path| {
            format!("{} does not load as CUPTI", path.display())
        });
        let fix = "install the CUDA toolkit or pip's nvidia-cuda-cupti, and name the library with `--cupti`";
        Error::new(ErrorKind::Unavailable, format!("{what}; {fix}"))
    })
}

/// Whether a program has code for NVIDIA's GPUs in it. That of a script cannot be seen.
pub(crate) fn is_built_by_nvcc(program: &Path) -> bool {
    let Ok(file) = std::fs::File::open(program) else { return false };
    let cache = object::ReadCache::new(file);
    object::File::parse(&cache).is_ok_and(|parsed| parsed.section_by_name(".nv_fatbin").is_some())
}

/// One process that has started CUDA.
struct Peer {
    channel: Channel,
    process: AppProcess,
}

/// Records the first process that launches a selected kernel. `scratch` is a folder of the user's alone.
/// Also gives why processes may be missing from the trace.
pub(super) fn run(
    application: &Application,
    recorder: &mut Recorder,
    scratch: &Path,
) -> Result<(AppEnding, Vec<String>), Error> {
    let (library, socket) = (scratch.join("inject.so"), scratch.join("channel"));
    files::write(&library, INJECTED)?;
    let unusable = |why: String| {
        let fix = "set TMPDIR to a folder with a short path, from which programs may run";
        Error::new(
            ErrorKind::Unavailable,
            format!("cannot capture through {}: {why}; {fix}", scratch.display()),
        )
    };
    let listener = UnixListener::bind(&socket).map_err(|error| unusable(error.to_string()))?;
    // SAFETY: it is our own library, which does nothing until the driver calls it.
    drop(unsafe { libloading::Library::new(&library) }.map_err(|error| unusable(error.to_string()))?);

    let mut command = Command::new(&application.command[0]);
    command.args(&application.command[1..]).env("PORTPROOF_CHANNEL", &socket);
    if let Some(cupti) = &application.cupti {
        command.env("CUDA_INJECTION64_PATH", &library).env("PORTPROOF_CUPTI", cupti);
    }
    if application.is_diverted {
        command.stdout(std::io::stderr());
    }
    crate::base::scratch::leave_out(&mut command);
    let mut relay = Relay { postponed: signals::postpone(), passed_on: None };
    let program = Path::new(&application.command[0]).display();
    let mut child =
        command.spawn().map_err(|error| Error::bad_input(format!("cannot run {program}: {error}")))?;

    let (mut peers, mut recorded) = (Vec::<Peer>::new(), None);
    let mut obstacles = None;
    loop {
        relay.pass_to(&mut child);
        let channels = peers.iter().map(|peer| PollFd::new(&peer.channel.0, PollFlags::IN));
        let mut waiting: Vec<_> = channels.chain([PollFd::new(&listener, PollFlags::IN)]).collect();
        let ready = poll(&mut waiting, Some(&POLL_TIME)).unwrap_or(0);
        let mut is_ready =
            Vec::from_iter(waiting.iter().map(|entry| !entry.revents().is_empty())).into_iter();
        peers.retain_mut(|peer| {
            is_ready.next() != Some(true) || serve(peer, recorder, &mut recorded, &mut obstacles).is_ok()
        });
        if is_ready.next() == Some(true) {
            let process = AppProcess { id: 0, reporter: Reporter::Driver };
            peers.extend(listener.accept().map(|(stream, _)| Peer { channel: Channel(stream), process }));
        } else if (ready == 0 || peers.is_empty())
            && let Some(status) =
                child.try_wait().map_err(FileError::reading(Path::new(&application.command[0])))?
        {
            relay.end();
            let silence = match application.cupti {
                Some(_) => format!("{program} never started CUDA, or CUDA_INJECTION64_PATH did not reach it"),
                None => format!(
                    "{program} never called the runtime of `portproof cc`, and a build by nvcc needs an NVIDIA GPU and CUPTI"
                ),
            };
            return Ok((AppEnding(status), obstacles.unwrap_or(vec![silence])));
        }
    }
}

/// Hears one report. `recorded` is the process that is being recorded, once there is one.
/// `obstacles` is `None` until a process has started CUDA.
fn serve(
    Peer { channel, process }: &mut Peer,
    recorder: &mut Recorder,
    recorded: &mut Option<u64>,
    obstacles: &mut Option<Vec<String>>,
) -> std::io::Result<()> {
    let report = channel.next()?;
    match &report {
        AppReport::Launching(_) => drop(recorded.get_or_insert(process.id)),
        AppReport::OtherWork(call) => recorder.note_call(call),
        _ => {}
    }
    let is_recorded = *recorded == Some(process.id);
    let reply = match report {
        AppReport::Hello { process: id, reporter, problem } => {
            *process = AppProcess { id, reporter };
            let (all, obstacle) = (
                obstacles.get_or_insert_default(),
                format!("CUPTI cannot be used in the application: {problem}"),
            );
            all.extend((!problem.is_empty() && !all.contains(&obstacle)).then_some(obstacle));
            recorder.launches_to_skip()
        }
        AppReport::NewKernel(mangled) => recorder.number(&mangled),
        report if is_recorded => recorder.hear(channel, *process, report),
        AppReport::Launching(launching) => {
            let what = "not captured, since a case holds the first process that launches a selected kernel";
            recorder.remarks.add(what, "the launches of other processes");
            recorder.note_launch(&launching);
            0
        }
        _ => 0,
    };
    channel.go_on(reply, if is_recorded { recorder.interest() } else { Interest::OnlyLaunches })
}

/// While it lives, signals that would end portproof end the application, so that the case is still written.
struct Relay {
    postponed: Postponed,
    passed_on: Option<Instant>,
}

impl Relay {
    fn pass_to(&mut self, application: &mut Child) {
        let received = self.postponed.take().filter(|received| !received.was_typed);
        match (self.passed_on, received) {
            (None, Some(received)) => {
                let _ = kill_process(Pid::from_child(application), received.signal);
                self.passed_on = Some(Instant::now());
            }
            (Some(since), _) if since.elapsed() > GRACE => drop(application.kill()),
            _ => {}
        }
    }

    /// Forgets the signal that has ended the application. The next one ends portproof.
    fn end(self) {
        if self.passed_on.is_some() || self.postponed.take().is_some() {
            std::thread::sleep(REPEATS_WITHIN);
            self.postponed.take();
        }
    }
}
