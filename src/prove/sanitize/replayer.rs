//! Talks to the replayer, a small program that runs work-groups on Oclgrind and watches their accesses.
//!
//! Its source is in `replayer/`, where `main.cpp` lists the requests.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::Child;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use super::result::{FindingKind, SanitizerFinding, Site};
use super::trace::RecordedRun;
use super::{log, oclgrind};
use crate::base::error::{Error, ErrorKind};
use crate::base::files;
use crate::device::backend::{OpenClSource, Program};
use crate::job::saved::{SavedAllocation, SavedArgument, SavedLaunch};
use crate::source::manifest::Manifest;

const EXECUTABLE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/replayer"));
const SOURCE: &str = "program.cl";
const OUTPUT: &str = "output.txt";
const ERRORS: &str = "errors.txt";
/// The build options that bear on what is accessed. Oclgrind refuses many of the others.
const KEPT_FLAGS: [&str; 4] = ["-D", "-U", "-I", "-cl-std="];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ReplayPurpose {
    Check,
    /// Oclgrind prints the instructions of each work-group.
    Count,
}

#[derive(Deserialize)]
pub(super) struct GroupRun {
    /// In instructions.
    pub work: u64,
    pub ending: GroupEnding,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum GroupEnding {
    Finished,
    TooLong,
    TooManyReports,
}

#[derive(Deserialize)]
struct LaunchEnd {
    findings: Vec<RawFinding>,
    messages: Vec<OclgrindMessage>,
}

#[derive(Deserialize)]
struct RawFinding {
    kind: FindingKind,
    memory: String,
    sites: Vec<Site>,
    count: u64,
}

/// One of Oclgrind's own reports.
#[derive(Deserialize)]
struct OclgrindMessage {
    text: String,
    count: u64,
}

pub(super) struct Replayer<'a> {
    recorded: &'a RecordedRun,
    manifest: Manifest,
    child: Child,
    socket: BufReader<UnixStream>,
    folder: TempDir,
}

/// The replayer as a file in memory, which may be run wherever TMPDIR is. Children inherit it.
fn executable() -> io::Result<File> {
    let mut file =
        File::from(rustix::fs::memfd_create("portproof-replayer", rustix::fs::MemfdFlags::empty())?);
    file.write_all(EXECUTABLE)?;
    Ok(file)
}

/// The port's build options as Oclgrind takes them.
fn options(flags: &[String]) -> String {
    let is_kept =
        |word: &&str| !word.starts_with('-') || KEPT_FLAGS.iter().any(|flag| word.starts_with(flag));
    // What OpenCL C 3.0 requires of a device is 1.2.
    let all = flags.join(" ").replace("-cl-std=CL3.0", "-cl-std=CL1.2");
    Vec::from_iter(all.split(' ').filter(is_kept)).join(" ")
}

impl<'a> Replayer<'a> {
    /// Starts to build `program`, which need not be the one that was recorded.
    pub fn start(
        recorded: &'a RecordedRun,
        program: &Program,
        purpose: ReplayPurpose,
        cpu_seconds: u32,
    ) -> Result<Self, Error> {
        let mut program = program.clone();
        // Where such a parameter is inlined, the compiler makes an instruction that Oclgrind 21.10 lacks.
        let promises = ["restrict", "__restrict", "__restrict__"];
        program.sources.defines.extend(promises.map(|word| (word.to_owned(), String::new())));
        let source = OpenClSource::assemble(&program, &recorded.device)?;
        let folder = files::scratch_folder()?;
        let path = |name| folder.path().join(name);
        files::write(&path(SOURCE), source.text.as_bytes())?;
        let spawn = || {
            let (executable, (ours, theirs)) = (executable()?, UnixStream::pair()?);
            let mut command = oclgrind::command();
            if purpose == ReplayPurpose::Count {
                command.arg("--inst-counts");
            }
            command.arg(format!("/proc/self/fd/{}", executable.as_raw_fd()));
            command.arg(if purpose == ReplayPurpose::Count { "count" } else { "check" });
            command.arg(cpu_seconds.to_string()).arg(path(SOURCE)).arg(options(&source.flags));
            command.arg(recorded.memory_path()).stdin(OwnedFd::from(theirs));
            command.stdout(File::create(path(OUTPUT))?).stderr(File::create(path(ERRORS))?);
            io::Result::Ok((command.spawn()?, BufReader::new(ours)))
        };
        let (child, socket) = spawn()
            .map_err(|error| Error::new(ErrorKind::NoVerdict, format!("cannot start Oclgrind: {error}")))?;
        Ok(Self { recorded, manifest: Manifest::read(&source.text), child, socket, folder })
    }

    /// `launch` must have been saved.
    pub fn begin(&mut self, launch: &SavedLaunch) -> Result<(), Error> {
        let mut lines = Vec::new();
        for (id, SavedAllocation { bytes, saved_at, .. }) in &launch.allocations {
            let kind = if self.recorded.compared.contains(id) { "output" } else { "scratch" };
            lines.extend(saved_at.map(|start| format!("buffer {id} {start} {bytes} {kind}")));
        }
        // The variables are the first allocations, in order.
        for (id, (name, _)) in self.manifest.variables().iter().enumerate() {
            lines.push(format!("variable {name} {id}"));
        }
        lines.extend(launch.arguments.iter().map(|argument| match argument {
            SavedArgument::Pointer { allocation, offset_bytes } => {
                format!("pointer {allocation} {offset_bytes}")
            }
            SavedArgument::Null | SavedArgument::Linked => "null".into(),
            SavedArgument::Value { bytes, .. } => format!("value {}", hex::encode(bytes)),
            SavedArgument::Local(bytes) => format!("local {bytes}"),
        }));
        let kernel = self.manifest.name_of(&launch.kernel);
        lines.push(format!("launch {kernel} {} {}", words(launch.grid), words(launch.block)));
        self.send(&lines.join("\n"))
    }

    /// Runs one work-group of the launch, for at most `limit` instructions.
    pub fn run_group(&mut self, group: [u32; 3], limit: u64) -> Result<GroupRun, Error> {
        self.ask(&format!("group {} {limit}", words(group)))
    }

    /// What was found in the work-groups that ran.
    pub fn end(&mut self, launch: &SavedLaunch) -> Result<Vec<SanitizerFinding>, Error> {
        let LaunchEnd { findings, messages } = self.ask("end")?;
        let own = findings.into_iter().map(|RawFinding { kind, memory, sites, count }| SanitizerFinding {
            kind,
            kernel: launch.kernel.clone(),
            memory: Some(memory),
            detail: None,
            sites,
            count,
        });
        let reported =
            messages.iter().map(|message| log::finding(&message.text, &launch.kernel, message.count));
        Ok(reported.chain(own).collect())
    }

    /// What Oclgrind and the kernels have printed.
    pub fn printed(&self) -> Result<String, Error> {
        Ok(files::read_text(&self.folder.path().join(OUTPUT))?)
    }

    fn send(&mut self, lines: &str) -> Result<(), Error> {
        self.socket.get_mut().write_all(format!("{lines}\n").as_bytes()).map_err(|_| self.why_it_ended())
    }

    fn ask<T: DeserializeOwned>(&mut self, request: &str) -> Result<T, Error> {
        self.send(request)?;
        let mut line = Vec::new();
        if !matches!(self.socket.read_until(b'\n', &mut line), Ok(1..)) {
            return Err(self.why_it_ended());
        }
        serde_json::from_str(&String::from_utf8_lossy(&line)).map_err(|error| {
            Error::new(ErrorKind::Fault, format!("the replayer's answer is garbled: {error}"))
        })
    }

    fn why_it_ended(&mut self) -> Error {
        let cause = match self.child.wait() {
            Ok(status) if status.signal() == Some(libc::SIGXCPU) => {
                return Error::new(ErrorKind::Timeout, "a work-group takes Oclgrind too long");
            }
            Ok(status) if status.signal().is_some() => format!("it crashed ({status})"),
            Ok(status) => {
                let errors = files::read_text(&self.folder.path().join(ERRORS)).unwrap_or_default();
                errors.lines().last().map_or(format!("it ended with {status}"), str::to_owned)
            }
            Err(error) => error.to_string(),
        };
        Error::new(ErrorKind::Fault, format!("Oclgrind cannot run it: {cause}"))
    }
}

impl Drop for Replayer<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn words([x, y, z]: [u32; 3]) -> String {
    format!("{x} {y} {z}")
}
