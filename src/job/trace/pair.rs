//! Runs a port beside a live reference, which sends what each launch wrote through a pipe.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::JoinHandle;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{SharedLog, stop};
use crate::base::array::{Array, Layout};
use crate::base::error::{Error, ErrorKind};
use crate::base::verdict::{Finding, Limit, Noise, Verdict};
use crate::device::backend::Device;
use crate::device::run::{Instruments, Moment, Observation, Outcome, Pairing, Run, Step, TraceMode, Tracer};
use crate::job::{self, Job, worker};

/// Integers and structs have no noise, so a launch is unusual if this many times more of them differ than before.
const COUNT_ROOM: u64 = 8;

/// A launch that differs from the reference's more than any of its kernel before, from the same inputs.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Suspect {
    pub moment: Moment,
    pub buffer: String,
}

impl Suspect {
    fn names(&self) -> [Observation; 2] {
        ["expected", "actual"]
            .map(|side| Observation { index: self.moment.launch as usize, ..Observation::of(side) })
    }

    /// What the reference wrote, and what the port did.
    pub fn arrays(&self, spool: &Path) -> Result<[Array; 2], Error> {
        let [expected, actual] = self.names().map(|name| job::spooled(&spool.join("suspects"), &name));
        Ok([expected?, actual?])
    }
}

/// The largest drift in the launches up to one.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct DriftSample {
    pub launch: u64,
    pub buffer: String,
    pub relative_l2: f64,
}

fn broken(error: io::Error) -> Error {
    Error::new(ErrorKind::NoVerdict, format!("cannot run the reference beside the port: {error}"))
}

pub(super) struct Sender {
    pipe: File,
    array: Array,
}

impl Sender {
    pub fn new(pipe: &Path) -> Result<Self, Error> {
        Ok(Self { pipe: File::options().write(true).open(pipe).map_err(broken)?, array: Array::empty() })
    }
}

impl Tracer for Sender {
    /// Sends a line of JSON with each buffer's name and layout, and then their bytes.
    fn after(&mut self, run: &mut Run, step: &Step<'_>) -> Result<(), Error> {
        let buffers: Vec<_> =
            step.writable.iter().copied().filter(|&buffer| !run.holds_links(buffer)).collect();
        let header: Vec<(&str, &Layout)> = buffers
            .iter()
            .map(|&buffer| run.describe(buffer))
            .map(|(name, kind, _)| (name, &kind.layout))
            .collect();
        let line = format!("{}\n", serde_json::json!(header));
        self.pipe.write_all(line.as_bytes()).map_err(broken)?;
        buffers.into_iter().try_for_each(|buffer| {
            run.peek(buffer, &mut self.array)?;
            self.pipe.write_all(&self.array.bytes).map_err(broken)
        })
    }
}

pub(super) struct Receiver {
    log: SharedLog,
    pairing: Pairing,
    pipe: BufReader<File>,
    reference: Option<JoinHandle<Result<Outcome, Error>>>,
    folder: PathBuf,
    /// The differences that each kernel has made so far in each of its outputs.
    usual: HashMap<(String, usize), Noise>,
    actual: Array,
}

impl Receiver {
    pub fn new(
        log: &SharedLog,
        job: &Job,
        device: &Device,
        pairing: Pairing,
        timeout: Duration,
    ) -> Result<Self, Error> {
        let path = job.spool.join("pipe");
        rustix::fs::mkfifoat(rustix::fs::CWD, &path, 0o600.into()).map_err(|error| broken(error.into()))?;
        // With this end open, reading waits for the reference to start, and ends once it has gone.
        let held = File::options().read(true).write(true).open(&path).map_err(broken)?;
        let pipe = BufReader::new(File::open(&path).map_err(broken)?);
        // If the pipe cannot grow, it is only slower.
        let _ = rustix::pipe::fcntl_setpipe_size(&held, 1 << 20);
        let task = Job {
            port: None,
            device: device.clone(),
            spool: job.spool.join("reference"),
            migrated: None,
            instruments: Instruments { trace: Some(TraceMode::Send(path)), ..Instruments::default() },
            ..job.clone()
        };
        let command = Command::new(std::env::current_exe().map_err(broken)?);
        let reference = std::thread::spawn(move || {
            let _held = held;
            let limits = worker::TimeLimits { silence: timeout, deadline: None };
            worker::supervise(command, &task, limits, worker::ChildOutput::Logged, &|_| Ok(()))
        });
        let (log, folder) = (log.clone(), job.spool.join("suspects"));
        Ok(Self {
            log,
            pairing,
            pipe,
            reference: Some(reference),
            folder,
            usual: HashMap::new(),
            actual: Array::empty(),
        })
    }

    /// What the reference's next launch wrote, or `None` if it has made its last.
    fn receive(&mut self) -> Result<Option<Vec<(String, Array)>>, Error> {
        let mut line = String::new();
        if self.pipe.read_line(&mut line).map_err(broken)? == 0 {
            let ending = self.reference.take().and_then(|thread| thread.join().ok()).transpose();
            return ending.map(|_| None).map_err(|error| error.within("the reference"));
        }
        let header: Vec<(String, Layout)> =
            serde_json::from_str(&line).map_err(|error| broken(error.into()))?;
        let arrays = header.into_iter().map(|(name, layout)| {
            let mut bytes = vec![0; layout.bytes()];
            self.pipe.read_exact(&mut bytes).map_err(broken)?;
            Ok(Some((name, Array::new(layout, bytes))))
        });
        arrays.collect()
    }

    /// Whether the output differs more than this kernel's have before. If so, that is usual from now on.
    fn is_unusual(&mut self, kernel: &str, output: usize, expected: &Array) -> bool {
        let (key, scalar) = ((kernel.to_owned(), output), expected.layout.scalar);
        let usual = self.usual.get(&key);
        let limit = usual.map_or_else(Limit::bits, |noise| Limit::measured(scalar, noise));
        let finding = Finding::of_arrays(expected, &self.actual, &limit);
        let is_unusual = match if scalar.is_float() { None } else { usual } {
            Some(noise) => finding.differing > Some(COUNT_ROOM * noise.unlike),
            None => finding.verdict == Verdict::Diverged,
        };
        if is_unusual {
            self.usual.entry(key).or_default().include(expected, &self.actual);
        }
        is_unusual
    }

    fn suspect(&mut self, moment: &Moment, buffer: &str, expected: &Array) -> Result<(), Error> {
        let suspect = Suspect { moment: moment.clone(), buffer: buffer.to_owned() };
        let arrays = suspect.names().into_iter().zip([expected, &self.actual]);
        arrays.into_iter().try_for_each(|(name, array)| job::spool(&self.folder, &name, array))?;
        self.log.borrow_mut().suspects.push(suspect);
        Ok(())
    }

    fn sample(&mut self, launch: u64, buffer: &str, expected: &Array) {
        let noise = Noise::of_norm(expected, &self.actual);
        let sample = DriftSample { launch, buffer: buffer.to_owned(), relative_l2: noise.relative_l2 };
        let drift = &mut self.log.borrow_mut().drift;
        match drift.last_mut().filter(|last| last.launch == launch) {
            Some(last) if last.relative_l2 < sample.relative_l2 => *last = sample,
            Some(_) => {}
            None => drift.push(sample),
        }
    }
}

impl Tracer for Receiver {
    fn after(&mut self, run: &mut Run, step: &Step<'_>) -> Result<(), Error> {
        let Some(written) = self.receive()? else { return stop(&self.log) };
        let (moment, mut is_listed) = (&step.moment, false);
        for (output, (name, expected)) in written.iter().enumerate() {
            let buffer = run.named(name).filter(|&buffer| run.describe(buffer).1.layout == expected.layout);
            let Some(buffer) = buffer else { continue };
            run.peek(buffer, &mut self.actual)?;
            match self.pairing {
                Pairing::Free { every } => self.sample(moment.launch.next_multiple_of(every), name, expected),
                Pairing::InStep { .. } if self.actual == *expected => {}
                Pairing::InStep { from, .. } => {
                    if self.is_unusual(&moment.kernel, output, expected)
                        && moment.launch >= from
                        && !is_listed
                    {
                        self.suspect(moment, name, expected)?;
                        is_listed = true;
                    }
                    run.poke(buffer, &expected.bytes)?;
                }
            }
        }
        let suspects = self.log.borrow().suspects.len();
        match self.pairing {
            Pairing::InStep { until, most, .. } if moment.launch >= until || suspects >= most => {
                stop(&self.log)
            }
            _ => Ok(()),
        }
    }
}
