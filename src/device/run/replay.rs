//! Runs only a sample of a workload's launches, each from the memory that the reference had before it.
//!
//! The workload runs as written, so that arguments, textures and structs are made for the device as in any run.
//! Its other launches are left out, its reads are answered with what the reference read, and its observations are
//! dropped. In their place, what each replayed launch can write is observed. So no launch inherits from another.

use std::cell::Cell;
use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::PathBuf;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Buffer, Observation, Outcome, Run};
use crate::base::array::Array;
use crate::base::error::{Error, ErrorKind};
use crate::base::files::FileError;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Replay {
    /// Holds the files of the buffers, and [`Replay::READS`].
    pub folder: PathBuf,
    /// In the order of the run. The nth is the nth launch of a run that replays them.
    pub launches: Vec<SampledLaunch>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SampledLaunch {
    /// In the whole run, from 1.
    pub number: u64,
    pub kernel: String,
    /// Each that it can reach, but for those that hold pointers or textures.
    pub buffers: Vec<SampledBuffer>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SampledBuffer {
    pub name: String,
    /// What it holds before the launch. A buffer that is still blank has none, so that a dirty run can mark it.
    pub file: Option<String>,
    /// Any other must stay as it is.
    pub is_observed: bool,
}

impl Replay {
    /// The bytes of all that the workload read, one read after another.
    pub const READS: &str = "reads";

    /// The launch that an observation follows.
    pub fn launch_of(&self, observation: &Observation) -> Option<&SampledLaunch> {
        self.launches.get((observation.launches as usize).checked_sub(1)?)
    }
}

pub(super) struct Replayer {
    folder: PathBuf,
    due: VecDeque<SampledLaunch>,
    /// How many launches the workload has asked for.
    asked: u64,
    reads: Option<BufReader<File>>,
    /// The run ends with its last replayed launch, since the sample may not know the reads after it.
    pub outcome: Rc<Cell<Option<Outcome>>>,
}

fn lost(error: FileError) -> Error {
    Error::new(ErrorKind::NoVerdict, format!("the sample of launches is damaged: {error}"))
}

fn ended() -> Error {
    Error::new(ErrorKind::Stopped, "the replay is complete")
}

impl Replayer {
    pub fn new(replay: &Replay) -> Self {
        let (folder, due) = (replay.folder.clone(), replay.launches.iter().cloned().collect());
        Self { folder, due, asked: 0, reads: None, outcome: Rc::default() }
    }

    /// Answers a read of the workload.
    pub fn read(&mut self, bytes: &mut [u8]) -> Result<(), Error> {
        let path = self.folder.join(Replay::READS);
        let lost = |error| lost(FileError::reading(&path)(error));
        let reads = match &mut self.reads {
            Some(reads) => reads,
            None => self.reads.insert(BufReader::new(File::open(&path).map_err(lost)?)),
        };
        reads.read_exact(bytes).map_err(lost)
    }

    /// Counts a launch of the workload, and has `launch` make it if it is in the sample.
    pub fn launch(
        &mut self,
        run: &mut Run,
        kernel: &str,
        launch: impl FnOnce(&mut Run) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.asked += 1;
        if self.due.front().ok_or_else(ended)?.number != self.asked {
            return run.pass_time();
        }
        let sampled = self.due.pop_front().ok_or_else(ended)?;
        let another_course = || {
            let message =
                format!("the script takes another course at launch {} than it did before", sampled.number);
            Error::new(ErrorKind::NoVerdict, message)
        };
        if sampled.kernel != kernel {
            return Err(another_course());
        }
        let mut before = Vec::new();
        for SampledBuffer { name, file, .. } in &sampled.buffers {
            let (buffer, mut array) = (run.named(name).ok_or_else(another_course)?, Array::empty());
            if let Some(path) = file.as_ref().map(|file| self.folder.join(file)) {
                run.write_bytes(
                    buffer,
                    &std::fs::read(&path).map_err(FileError::reading(&path)).map_err(lost)?,
                )?;
            }
            run.peek(buffer, &mut array)?;
            before.push((buffer, array));
        }
        let at = format!("launch {}: kernel `{kernel}`", sampled.number);
        let finished = launch(run).and_then(|()| run.wait());
        finished.map_err(|error| error.within(format!("launch {}", sampled.number)))?;
        for (sampled, (buffer, before)) in sampled.buffers.iter().zip(&before) {
            run.look_after_replay(sampled, *buffer, before, &at)?;
        }
        if self.due.is_empty() {
            self.outcome.set(Some(run.conclude()?));
            return Err(ended());
        }
        Ok(())
    }
}

impl Run {
    fn look_after_replay(
        &mut self,
        sampled: &SampledBuffer,
        buffer: Buffer,
        before: &Array,
        at: &str,
    ) -> Result<(), Error> {
        let (name, mut after) = (&sampled.name, Array::empty());
        self.check_now(buffer).map_err(|error| error.within(at))?;
        self.peek(buffer, &mut after)?;
        let written = after.bytes != before.bytes;
        if written && !sampled.is_observed {
            return Err(Error::new(
                ErrorKind::Fault,
                format!("{at} changed `{name}`, which it only reads in the reference"),
            ));
        } else if !sampled.is_observed {
            return Ok(());
        }
        let slot = &self.slots[buffer.slot];
        let (began_blank, writable) = (slot.is_blank, !slot.is_symbol);
        let of_whole =
            Observation { written, began_blank, writable, at: Some(at.into()), ..Observation::of(name) };
        let fields = slot.kind.split(after, of_whole);
        fields.into_iter().try_for_each(|(observation, array)| self.record(observation, &array))
    }
}
