//! Runs a job in a child process, because a wrong kernel can crash or hang the process that it runs in.
//!
//! The two talk in lines of JSON over a socket that is the child's standard input. That leaves standard
//! output to the kernels' `printf`, and lets each side see when the other is gone.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::job::Job;
use crate::backend::{self, Device, Math, Program, loader_environment};
use crate::case::Case;
use crate::error::{Error, ErrorKind};
use crate::memory::{self, Limit};
use crate::probe::Probe;
use crate::processes::kill_tree;
use crate::run::{Progress, Turn};
use crate::sanitize::Trace;
use crate::sources::Sources;
use crate::speed::{self, Stopwatch};

/// The hidden command that makes the binary a worker.
pub(crate) const COMMAND: &str = "worker";

/// What a worker is asked to do, and what it answers with.
#[derive(Serialize, Deserialize)]
pub(crate) enum Task {
    /// The [`crate::run::Outcome`].
    Run(Job),
    /// The names of the program's kernels.
    Build(Device, #[serde(with = "ProgramFields")] Program),
    /// Nothing: it leaves its launches in a folder.
    Trace(Trace, #[serde(with = "ProgramFields")] Program),
    /// Its reading.
    Time(Stopwatch),
    /// The device's [`speed::result::Ceilings`].
    Ceilings(Device),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Program")]
struct ProgramFields {
    sources: Sources,
    flags: Vec<String>,
    math: Math,
    kernels: Vec<String>,
    symbols: Vec<String>,
    probe: Option<Probe>,
}

#[derive(Serialize, Deserialize)]
enum Message<T> {
    Progress(Progress),
    Done(Result<T, Error>),
}

/// Where a child's standard output and error go.
pub(super) struct Log(Option<std::fs::File>);

impl Log {
    /// With `shown`, to our standard error; else to a file, whose end is shown if the child fails.
    pub fn new(shown: bool) -> io::Result<Self> {
        Ok(Self(if shown { None } else { Some(tempfile::tempfile()?) }))
    }

    pub fn attach(&self, command: &mut Command) -> io::Result<()> {
        let end = || {
            self.0
                .as_ref()
                .map_or_else(|| Ok(Stdio::from(io::stderr())), |file| file.try_clone().map(Stdio::from))
        };
        command.stdout(end()?).stderr(end()?);
        Ok(())
    }

    /// Its last `count` bytes.
    fn end(&self, count: u16) -> String {
        let mut bytes = Vec::new();
        if let Some(mut file) = self.0.as_ref() {
            let _ = file.seek(SeekFrom::End(-i64::from(count))).or_else(|_| file.seek(SeekFrom::Start(0)));
            let _ = file.take(count.into()).read_to_end(&mut bytes);
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Whether a child that failed did so for lack of memory.
    pub fn shows_lack_of_memory(&self, status: ExitStatus) -> bool {
        memory::was_killed(status) || memory::is_lacking_in(&self.end(u16::MAX))
    }

    /// The last lines, to follow a message.
    pub fn tail(&self) -> String {
        let text = self.end(4000);
        let lines: Vec<&str> = text.trim().lines().collect();
        if lines.is_empty() {
            String::new()
        } else {
            format!("; its last output:\n{}", lines[lines.len().saturating_sub(12)..].join("\n"))
        }
    }
}

pub(super) fn how_it_ended(status: ExitStatus) -> String {
    match status.signal() {
        Some(libc::SIGSEGV | libc::SIGBUS) => format!("crashed with a bad memory access ({status})"),
        Some(_) => format!("crashed ({status})"),
        None => format!("ended with {status}"),
    }
}

fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    socket.write_all(&[serde_json::to_vec(message)?, b"\n".to_vec()].concat())
}

/// The parent's side. `patience` is how long the child may go without a word.
/// An error from `on_progress` stops the child.
pub(crate) fn supervise<T: DeserializeOwned>(
    command: Command,
    task: &Task,
    patience: Duration,
    show_output: bool,
    on_progress: &dyn Fn(Progress) -> Result<(), Error>,
) -> Result<T, Error> {
    let task_line = serde_json::to_value(task).map_err(|error| {
        Error::bad_input(format!("{error}; rename the case's or the port's file or folder, or change TMPDIR"))
    })?;
    // The command holds the child's end of the socket, so it must be dropped for a crash to show.
    let start = |mut command: Command| {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(patience))?;
        let log = Log::new(show_output)?;
        log.attach(command.arg(COMMAND).envs(loader_environment()).stdin(OwnedFd::from(theirs)))?;
        let child = command.spawn()?;
        send(&ours, &task_line)?;
        io::Result::Ok((child, ours, log))
    };
    let cannot =
        |error: io::Error| Error::new(ErrorKind::NoVerdict, format!("cannot run a worker process: {error}"));
    let (mut child, socket, log) = start(command).map_err(cannot)?;
    let mut doing = "starting".to_owned();
    let mut done = None;
    // Drivers that are refused memory crash or hang in any way, also as a wrong kernel does.
    let mut neared = None;
    let mut lines = BufReader::new(&socket).lines();
    let timed_out = loop {
        match lines.next().map(|line| line.map(|line| serde_json::from_str(&line))) {
            Some(Ok(Ok(Message::Progress(progress)))) => {
                doing.clone_from(&progress.doing);
                neared = neared.or_else(|| Limit::neared_by(child.id()));
                if let Err(error) = on_progress(progress) {
                    kill_tree(&mut child);
                    return Err(error);
                }
            }
            Some(Ok(Ok(Message::Done(Err(error))))) => {
                neared = neared.or_else(|| Limit::neared_by(child.id()));
                kill_tree(&mut child);
                return Err(unless_memory_is_short(error, neared));
            }
            // It has yet to exit well: a kernel that wrote out of bounds may show only in the clean-up.
            Some(Ok(Ok(Message::Done(Ok(outcome))))) => (done, doing) = (Some(outcome), "ending".into()),
            Some(Err(error)) => break error.kind() == io::ErrorKind::WouldBlock,
            Some(Ok(Err(_))) | None => break false,
        }
    };
    if timed_out {
        neared = neared.or_else(|| Limit::neared_by(child.id()));
        kill_tree(&mut child);
        let seconds = patience.as_secs();
        let message =
            format!("it made no progress for {seconds} s while {doing}; if it is only slow, raise --timeout");
        return Err(unless_memory_is_short(Error::new(ErrorKind::Timeout, message), neared));
    }
    let _ = socket.shutdown(std::net::Shutdown::Both);
    let status = child.wait().map_err(cannot)?;
    match done {
        Some(outcome) if status.success() => Ok(outcome),
        _ if log.shows_lack_of_memory(status) => {
            Err(memory::ran_out(&format!("while {doing}, a worker"), status))
        }
        _ => {
            let message = format!("it {} while {doing}{}", how_it_ended(status), log.tail());
            Err(unless_memory_is_short(Error::new(ErrorKind::Fault, message), neared))
        }
    }
}

/// A failure for which memory may be to blame says nothing about the code. `neared` is a limit that the worker came near.
fn unless_memory_is_short(error: Error, neared: Option<Limit>) -> Error {
    match (error.kind, neared) {
        (ErrorKind::Fault | ErrorKind::Timeout, Some(limit)) => {
            limit.exceeded(&format!("a worker failed near its limit on memory: {error}"))
        }
        (ErrorKind::Build, _) if memory::is_lacking_in(&error.message) => {
            Limit::lowest().exceeded("the compiler ran out of memory")
        }
        _ => error,
    }
}

/// The child's side.
pub(crate) fn serve() -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut line = String::new();
    BufReader::new(&socket).read_line(&mut line)?;
    let task: Task = serde_json::from_str(&line)?;

    // A hung kernel must not outlive a parent that was killed.
    let mut watched = socket.try_clone()?;
    std::thread::spawn(move || {
        let _ = watched.read(&mut [0]);
        // SAFETY: `_exit` is always safe to call. `exit` would wait for the driver's threads.
        unsafe { libc::_exit(1) }
    });
    let reporter = socket.try_clone()?;
    let mut on_progress = Box::new(move |progress| drop(send(&reporter, &Message::<()>::Progress(progress))));
    match task {
        Task::Run(job) => {
            let outcome = Case::load(job.request.clone()).and_then(|case| job.execute(&case, on_progress));
            send(&socket, &Message::Done(outcome))
        }
        Task::Build(device, program) => {
            let built = backend::open(device).and_then(|mut backend| backend.build(&program));
            send(&socket, &Message::Done(built.map(|built| built.known_kernels).map_err(Error::from)))
        }
        Task::Trace(trace, program) => send(&socket, &Message::Done(trace.execute(program, on_progress))),
        Task::Time(stopwatch) => send(&socket, &Message::Done(stopwatch.execute(on_progress))),
        Task::Ceilings(device) => {
            let _turn = Turn::alone(&device, &mut on_progress);
            send(&socket, &Message::Done(speed::ceilings::measure(device)))
        }
    }
}
