//! Runs one command of a side to its end, and says whose doing a failure is.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use crate::base::error::{Error, ErrorKind};
use crate::base::processes::kill_tree;
use crate::base::{files, memory};
use crate::job::worker::how_it_ended;

/// A program that prints more is taken to print for ever, and is ended before the disk is full.
const MOST_PRINTED_BYTES: u64 = 1 << 30;
const SHOWN_LINES: usize = 12;
/// How a shell ends when it finds no such program.
const NOT_FOUND: i32 = 127;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    Build,
    Run,
}

/// The files that take what a command prints.
pub(super) struct Streams {
    pub stdout: PathBuf,
    pub stderr: PathBuf,
}

impl Streams {
    pub fn in_folder(folder: &Path) -> Self {
        Self { stdout: folder.join("stdout"), stderr: folder.join("stderr") }
    }

    /// The last lines of standard output, and then those of standard error.
    fn tail(&self) -> String {
        let end = |path: &Path| {
            let (mut file, mut bytes) = (File::open(path)?, Vec::new());
            file.seek(SeekFrom::End(-4000)).or_else(|_| file.seek(SeekFrom::Start(0)))?;
            file.take(4000).read_to_end(&mut bytes)?;
            io::Result::Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        let ends = [&self.stdout, &self.stderr].map(|path| end(path).unwrap_or_default());
        let lines: Vec<&str> = ends.iter().flat_map(|text| text.trim().lines()).collect();
        let shown = lines[lines.len().saturating_sub(SHOWN_LINES)..].iter();
        shown.map(|line| line.replace(char::is_control, " ")).collect::<Vec<_>>().join("\n")
    }

    fn bytes(&self) -> u64 {
        [&self.stdout, &self.stderr].iter().filter_map(|path| Some(path.metadata().ok()?.len())).sum()
    }
}

pub(super) struct Execution<'a> {
    pub step: Step,
    /// The command as the case has it.
    pub shown: String,
    pub streams: &'a Streams,
    pub timeout: Duration,
}

impl Execution<'_> {
    /// Gives its wall time. What the machine lacks is [`ErrorKind::Unavailable`], and so is not held against a port.
    pub fn run(&self, mut command: Command) -> Result<Duration, Error> {
        let Self { shown, streams, .. } = self;
        let ours =
            |error: io::Error| Error::new(ErrorKind::NoVerdict, format!("cannot run `{shown}`: {error}"));
        command.stdout(File::create(&streams.stdout).map_err(ours)?);
        command.stderr(File::create(&streams.stderr).map_err(ours)?);
        let start = Instant::now();
        let mut child = command.spawn().map_err(|error| {
            let is_on_path = Path::new(command.get_program()).is_relative();
            let is_missing = is_on_path && error.kind() == io::ErrorKind::NotFound;
            Error::new(
                if is_missing { ErrorKind::Unavailable } else { ErrorKind::Fault },
                ours(error).message,
            )
        })?;
        loop {
            match child.try_wait().map_err(ours)? {
                Some(status) if status.success() => return Ok(start.elapsed()),
                Some(status) => return Err(self.failure(status)),
                None if start.elapsed() > self.timeout => {
                    kill_tree(&mut child);
                    return Err(self.out_of_time());
                }
                None if streams.bytes() > MOST_PRINTED_BYTES => {
                    kill_tree(&mut child);
                    let message = format!("`{shown}` printed over {} MiB", MOST_PRINTED_BYTES >> 20);
                    return Err(Error::new(ErrorKind::Fault, message));
                }
                // The time is then right to a hundredth.
                None => std::thread::sleep(
                    (start.elapsed() / 100).clamp(Duration::from_micros(100), Duration::from_millis(20)),
                ),
            }
        }
    }

    fn out_of_time(&self) -> Error {
        let message = format!(
            "`{}` did not end within {} s; if it is only slow, raise --timeout, or `seconds` under [limits]",
            self.shown,
            self.timeout.as_secs()
        );
        // A slow compiler says nothing about a port.
        Error::new(if self.step == Step::Build { ErrorKind::OverBudget } else { ErrorKind::Timeout }, message)
    }

    fn failure(&self, status: ExitStatus) -> Error {
        let tail = self.streams.tail();
        if memory::was_killed(status) || memory::is_lacking_in(&tail) {
            return memory::ran_out(&format!("`{}`", self.shown), status);
        }
        if let Some(full) = files::lack_of_room(files::folder_of(&self.streams.stdout)) {
            return Error::new(ErrorKind::NoVerdict, format!("{full}; name a folder with room in TMPDIR"));
        }
        let is_machine_lacking = match self.step {
            // The second is how `make` passes that on.
            Step::Build => status.code() == Some(NOT_FOUND) || tail.contains("] Error 127"),
            Step::Run => {
                status.code() == Some(NOT_FOUND) && tail.contains("error while loading shared libraries")
            }
        };
        let kind = match self.step {
            _ if is_machine_lacking => ErrorKind::Unavailable,
            Step::Build => ErrorKind::Build,
            Step::Run => ErrorKind::Fault,
        };
        let output = if tail.is_empty() { tail } else { format!("; its last output:\n{tail}") };
        Error::new(kind, format!("`{}` {}{output}", self.shown, how_it_ended(status)))
    }
}
