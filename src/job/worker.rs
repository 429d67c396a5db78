//! Runs a job in a child process, because a wrong kernel can crash or hang the process that it runs in.
//!
//! The two talk in lines of JSON over a socket that is the child's standard input. That leaves standard
//! output to the kernels' `printf`, and lets each side see when the other is gone.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, ErrorKind};
use crate::base::memory::{self, MemoryLimit};
use crate::base::processes::kill_tree;
use crate::device::backend::loader_environment;
use crate::device::run::Progress;

/// The hidden command that makes the binary a worker.
pub(crate) const COMMAND: &str = "worker";

/// Something that a worker can be asked to do.
pub(crate) trait Task: Serialize + DeserializeOwned {
    /// Tells it from the others that the binary hands to [`serve`].
    const NAME: &'static str;
    type Answer: Serialize + DeserializeOwned;

    fn perform(self, on_progress: Box<dyn FnMut(Progress)>) -> Result<Self::Answer, Error>;
}

/// The worker's side of one kind of task.
pub(crate) struct Handler {
    name: &'static str,
    answer: fn(serde_json::Value, &UnixStream) -> io::Result<()>,
}

impl Handler {
    pub fn of<T: Task>() -> Self {
        let answer = |task, socket: &UnixStream| {
            let reporter = socket.try_clone()?;
            let on_progress =
                Box::new(move |progress| drop(send(&reporter, &Message::<()>::Progress(progress))));
            send(socket, &Message::Done(serde_json::from_value::<T>(task)?.perform(on_progress)))
        };
        Self { name: T::NAME, answer }
    }
}

#[derive(Serialize, Deserialize)]
enum Message<T> {
    Progress(Progress),
    Done(Result<T, Error>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ChildOutput {
    /// On our standard error.
    Shown,
    /// In a file, whose end is shown if the child fails.
    Logged,
}

/// Where a child's standard output and error go.
pub(super) struct WorkerLog(Option<std::fs::File>);

impl WorkerLog {
    pub fn new(output: ChildOutput) -> io::Result<Self> {
        Ok(Self(if output == ChildOutput::Shown { None } else { Some(tempfile::tempfile()?) }))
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

pub(crate) fn how_it_ended(status: ExitStatus) -> String {
    match status.signal() {
        Some(libc::SIGSEGV | libc::SIGBUS) => format!("crashed with a bad memory access ({status})"),
        Some(_) => format!("crashed ({status})"),
        None => format!("ended with {status}"),
    }
}

fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    socket.write_all(&[serde_json::to_vec(message)?, b"\n".to_vec()].concat())
}

#[derive(Clone, Copy)]
pub(crate) struct TimeLimits {
    /// How long the child may go without a word.
    pub silence: Duration,
    pub deadline: Option<Instant>,
}

impl TimeLimits {
    /// How long to wait for the next word. A socket takes no timeout of zero.
    fn next_wait(self) -> Duration {
        let left = self
            .deadline
            .map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
        self.silence.min(left).max(Duration::from_millis(1))
    }
}

/// The parent's side. An error from `on_progress` stops the child.
pub(crate) fn supervise<T: Task>(
    command: Command,
    task: &T,
    limits: TimeLimits,
    output: ChildOutput,
    on_progress: &dyn Fn(Progress) -> Result<(), Error>,
) -> Result<T::Answer, Error> {
    let task_line = serde_json::to_value((T::NAME, task)).map_err(|error| {
        Error::bad_input(format!("{error}; rename the case's or the port's file or folder, or change TMPDIR"))
    })?;
    // The command holds the child's end of the socket, so it must be dropped for a crash to show.
    let start = |mut command: Command| {
        let (ours, theirs) = UnixStream::pair()?;

        let log = WorkerLog::new(output)?;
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
        socket.set_read_timeout(Some(limits.next_wait())).map_err(cannot)?;
        match lines.next().map(|line| line.map(|line| serde_json::from_str(&line))) {
            Some(Ok(Ok(Message::Progress(progress)))) => {
                doing.clone_from(&progress.doing);
                neared = neared.or_else(|| MemoryLimit::neared_by(child.id()));
                if let Err(error) = on_progress(progress) {
                    kill_tree(&mut child);
                    return Err(error);
                }
            }
            Some(Ok(Ok(Message::Done(Err(error))))) => {
                neared = neared.or_else(|| MemoryLimit::neared_by(child.id()));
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
        neared = neared.or_else(|| MemoryLimit::neared_by(child.id()));
        kill_tree(&mut child);
        let seconds = limits.silence.as_secs();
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
fn unless_memory_is_short(error: Error, neared: Option<MemoryLimit>) -> Error {
    match (error.kind, neared) {
        (ErrorKind::Fault | ErrorKind::Timeout, Some(limit)) => {
            limit.exceeded(&format!("a worker failed near its limit on memory: {error}"))
        }
        (ErrorKind::Build, _) if memory::is_lacking_in(&error.message) => {
            MemoryLimit::lowest().exceeded("the compiler ran out of memory")
        }
        _ => error,
    }
}

/// The child's side.
pub(crate) fn serve(handlers: &[Handler]) -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut line = String::new();
    BufReader::new(&socket).read_line(&mut line)?;
    let (name, task): (String, serde_json::Value) = serde_json::from_str(&line)?;

    // A hung kernel must not outlive a parent that was killed.
    let mut watched = socket.try_clone()?;
    std::thread::spawn(move || {
        let _ = watched.read(&mut [0]);
        // SAFETY: `_exit` is always safe to call. `exit` would wait for the driver's threads.
        unsafe { libc::_exit(1) }
    });
    let handler = handlers.iter().find(|handler| handler.name == name);
    (handler.ok_or_else(|| io::Error::other(format!("there is no task `{name}`")))?.answer)(task, &socket)
}
