//! Lists the races that the emulator sights in a run, and saves a sample of its launches for a [`Replay`].

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::choice::{Choice, Chooser};
use super::{LOG, SharedLog};
use crate::base::array::Array;
use crate::base::digest;
use crate::base::error::{Error, ErrorKind};
use crate::base::files::FileError;
use crate::device::backend::{Race, Sighting};
use crate::device::run::{Buffer, Replay, Run, SampledBuffer, SampledLaunch, Step, Tracer};

/// The sample ends once the workload has read this much.
const MOST_READ_BYTES: usize = 1 << 30;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Survey {
    pub races: Vec<Race>,
    /// Why the emulator cannot vouch for a kernel, apart from races.
    pub declined: BTreeMap<String, String>,
    pub launches: Vec<SampledLaunch>,
    /// How many launches each kernel had, in the order of their first.
    pub counts: Vec<(String, u64)>,
    /// The launch after which only those of the sample ran.
    pub shortened_after: Option<u64>,
}

/// Writes the log as it is now, so that it outlasts a run that hangs or crashes.
fn checkpoint(log: &SharedLog, folder: &Path) -> Result<(), Error> {
    let (path, text) = (folder.join(LOG), serde_json::to_vec(&*log.borrow()).expect("it is plain data"));
    Ok(fs::write(&path, text).map_err(FileError::writing(&path))?)
}

pub(super) struct RaceLister {
    log: SharedLog,
    folder: PathBuf,
}

impl RaceLister {
    pub fn new(log: &SharedLog, folder: &Path) -> Self {
        Self { log: log.clone(), folder: folder.to_owned() }
    }
}

impl Tracer for RaceLister {
    fn after(&mut self, run: &mut Run, step: &Step<'_>) -> Result<(), Error> {
        for sighting in run.take_sightings()? {
            let mut log = self.log.borrow_mut();
            match sighting {
                Sighting::Race { mut race, .. } => {
                    race.launch = step.moment.launch;
                    if let Some(known) = log.survey.races.iter_mut().find(|known| known.is_same(&race)) {
                        known.absorb(*race);
                        continue;
                    }
                    log.survey.races.push(*race);
                }
                Sighting::Declined(why) => _ = log.survey.declined.insert(step.moment.kernel.clone(), why),
            }
            drop(log);
            checkpoint(&self.log, &self.folder)?;
        }
        Ok(())
    }
}

/// A launch of the sample that is about to run.
struct Taken {
    /// With what they hold.
    buffers: Vec<(Buffer, Array)>,
    in_place_of: Option<u64>,
}

pub(super) struct Sampler {
    lister: RaceLister,
    log: SharedLog,
    folder: PathBuf,
    choosers: HashMap<String, Chooser>,
    taken: Option<Taken>,
    shorten_at: Option<Instant>,
    reads: File,
    read_bytes: usize,
}

impl Sampler {
    pub fn new(log: &SharedLog, folder: &Path, shorten_after: Option<Duration>) -> Result<Self, FileError> {
        Ok(Self {
            lister: RaceLister::new(log, folder),
            log: log.clone(),
            folder: folder.to_owned(),
            choosers: HashMap::new(),
            taken: None,
            shorten_at: shorten_after.map(|time| Instant::now() + time),
            reads: File::create(folder.join(Replay::READS)).map_err(FileError::writing(folder))?,
            read_bytes: 0,
        })
    }

    fn count(&mut self, step: &Step<'_>) {
        let survey = &mut self.log.borrow_mut().survey;
        match survey.counts.iter_mut().find(|(kernel, _)| *kernel == step.moment.kernel) {
            Some((_, count)) => *count += 1,
            None => survey.counts.push((step.moment.kernel.clone(), 1)),
        }
        if self.shorten_at.is_some_and(|time| Instant::now() > time) {
            survey.shortened_after.get_or_insert(step.moment.launch - 1);
        }
    }

    /// Files are named by their contents, so an input is stored once.
    fn save(
        &self,
        run: &mut Run,
        step: &Step<'_>,
        buffer: Buffer,
        before: &Array,
    ) -> Result<SampledBuffer, Error> {
        let mut after = Array::empty();
        run.peek(buffer, &mut after)?;
        let (name, _, is_symbol) = run.describe(buffer);
        // Every kernel could write every symbol.
        let is_observed = after.bytes != before.bytes || !is_symbol && step.writable.contains(&buffer);
        let is_blank = run.is_untouched(buffer, step) && before.bytes.iter().all(|&byte| byte == 0);
        let file = (!is_blank).then(|| digest::of_bytes(&before.bytes));
        if let Some(path) = file.as_ref().map(|file| self.folder.join(file)).filter(|path| !path.exists()) {
            fs::write(&path, &before.bytes).map_err(FileError::writing(&path))?;
        }
        Ok(SampledBuffer { name: name.into(), file, is_observed })
    }

    fn drop_launch(&self, number: u64) {
        let launches = &mut self.log.borrow_mut().survey.launches;
        let Some(at) = launches.iter().position(|launch| launch.number == number) else { return };
        for file in launches.remove(at).buffers.into_iter().filter_map(|buffer| buffer.file) {
            let mut others = launches.iter().flat_map(|launch| &launch.buffers);
            if others.all(|other| other.file.as_ref() != Some(&file)) {
                let _ = fs::remove_file(self.folder.join(file));
            }
        }
    }
}

impl Tracer for Sampler {
    fn before(&mut self, run: &mut Run, step: &Step<'_>) -> Result<(), Error> {
        self.count(step);
        let is_plain = |buffer: &Buffer| !run.describe(*buffer).1.element.holds_links();
        let plain: Vec<Buffer> = step.reached.iter().copied().filter(is_plain).collect();
        let bytes = plain.iter().map(|&buffer| run.describe(buffer).1.layout.bytes()).sum();
        let chooser = self.choosers.entry(step.moment.kernel.clone()).or_default();
        if let Choice::Take { in_place_of } = chooser.choose(step, bytes) {
            let mut buffers: Vec<_> = plain.into_iter().map(|buffer| (buffer, Array::empty())).collect();
            buffers.iter_mut().try_for_each(|(buffer, array)| run.peek(*buffer, array))?;
            self.taken = Some(Taken { buffers, in_place_of });
        }
        Ok(())
    }

    fn skips(&self) -> bool {
        self.taken.is_none() && self.log.borrow().survey.shortened_after.is_some()
    }

    fn after(&mut self, run: &mut Run, step: &Step<'_>) -> Result<(), Error> {
        self.lister.after(run, step)?;
        let Some(Taken { buffers, in_place_of }) = self.taken.take() else { return Ok(()) };
        let saved = buffers.iter().map(|(buffer, before)| self.save(run, step, *buffer, before));
        let buffers = saved.collect::<Result<_, _>>()?;
        let launch =
            SampledLaunch { number: step.moment.launch, kernel: step.moment.kernel.clone(), buffers };
        self.log.borrow_mut().survey.launches.push(launch);
        if let Some(number) = in_place_of {
            self.drop_launch(number);
        }
        checkpoint(&self.log, &self.folder)
    }

    fn read(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.read_bytes += bytes.len();
        if self.read_bytes > MOST_READ_BYTES {
            return Err(Error::new(ErrorKind::OverBudget, "the script reads more than 1 GiB"));
        }
        Ok(self.reads.write_all(bytes).map_err(FileError::writing(&self.folder))?)
    }
}
