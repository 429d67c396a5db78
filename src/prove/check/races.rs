//! Looks for the races of a CUDA source, and takes the sample of launches by which its other kernels are judged.
//!
//! The reference runs once, on its own device, and leaves the sample. The emulator then replays that sample, and watches
//! it. So a GPU's long run costs the emulator only a few launches. Where the emulator is the reference, it watches both.

use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;

use crate::base::error::{Error, ErrorKind};
use crate::base::files;
use crate::case::golden::Reference;
use crate::case::{Case, builtin};
use crate::device::backend::{Api, Device, Math, Race, Selector};
use crate::device::probe;
use crate::device::run::{Replay, TraceMode};
use crate::job::Runner;
use crate::job::trace::{Side, Survey};
use crate::source::frontend;

/// After this long, the emulator runs only the launches of the sample.
const SHORTEN_AFTER: Duration = Duration::from_secs(20);
/// For each of the two runs.
const BUDGET: Duration = Duration::from_secs(120);

/// How the runs of a reference on a GPU differ from one another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Repeats {
    Alike,
    /// They differ, and the order of atomics may be why.
    VaryWithAtomics,
    /// They differ, and the source has no atomics.
    Vary,
}

impl Repeats {
    pub fn of(case: &Case, reference: &Reference) -> Result<Self, Error> {
        let record = &reference.record;
        // A golden that does not list its kernels is too old to say whether it is repeatable.
        if record.origin.emulated || record.is_repeatable || record.kernels.is_none() {
            return Ok(Self::Alike);
        }
        let has_varied = !reference.varying.is_empty() || !record.races.is_empty();
        Ok(match (probe::has_atomics(&frontend::device_code(&case.reference.sources)?.text), has_varied) {
            (false, _) => Self::Vary,
            (true, true) => Self::VaryWithAtomics,
            (true, false) => Self::Alike,
        })
    }

    /// Whether these races are taken to move the GPU's results. Beside atomics, code that counts on lockstep is not.
    pub fn are_explained_by(self, races: &[Race]) -> bool {
        match self {
            Self::Alike => false,
            Self::VaryWithAtomics => races.iter().any(|race| !race.counts_on_lockstep()),
            Self::Vary => !races.is_empty(),
        }
    }
}

/// The project's own tests cover the built-in sources.
pub(super) fn is_known_to_be_free(case: &Case) -> bool {
    case.reference.sources.closure().is_ok_and(|files| files.iter().all(|(_, text)| builtin::holds(text)))
}

pub(super) struct Search {
    /// Where the sample was taken.
    pub device: Device,
    pub survey: Survey,
    /// Why the sample ends before the run does.
    pub cut_short: Option<String>,
    /// Why not all of the sample was watched.
    pub unwatched: Option<String>,
    /// Holds the sample.
    pub folder: TempDir,
}

fn first_line(error: &Error) -> String {
    error.message.lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned()
}

impl Search {
    pub fn on(case: &Case, device: &Device, runner: &Runner) -> Result<Self, Error> {
        let folder = files::scratch_folder()?;
        let side = Side { case, port: None, device, math: Math::Strict, runner };
        let sample = TraceMode::Sample { shorten_after: (device.api == Api::Host).then_some(SHORTEN_AFTER) };
        let (survey, ending) = side.survey(sample, BUDGET, folder.path())?;
        let cut_short = ending.as_ref().map(first_line);
        let mut search = Self { device: device.clone(), survey, cut_short, unwatched: None, folder };
        search.unwatched = match search.watch_sample(case, runner) {
            Err(error) if error.kind == ErrorKind::NoVerdict => return Err(error),
            watched => watched.err().as_ref().map(first_line),
        };
        for access in search.survey.races.iter_mut().flat_map(|race| &mut race.accesses) {
            access.place =
                access.place.take().map(|place| from_folder(&place, &case.folder).unwrap_or(place));
        }
        Ok(search)
    }

    /// On the device of a live reference. A golden has none, so it takes a GPU if one works, and else the emulator.
    pub fn beside(case: &Case, reference: &Reference, runner: &Runner) -> Result<Self, Error> {
        let on = |api: Api| Self::on(case, &Selector::any(api).first()?, runner);
        match &reference.live {
            Some((device, _)) => Self::on(case, device, runner),
            None => match on(Api::Cuda) {
                Err(error) if error.kind == ErrorKind::Unavailable => on(Api::Host),
                on_gpu => on_gpu,
            },
        }
    }

    /// The sample without the launches of some kernels.
    pub fn replay(&self, is_left_out: impl Fn(&str) -> bool) -> Replay {
        let launches =
            self.survey.launches.iter().filter(|launch| !is_left_out(&launch.kernel)).cloned().collect();
        Replay { folder: self.folder.path().to_owned(), launches }
    }

    /// Adds the races that are not listed yet.
    pub fn include(&mut self, races: impl IntoIterator<Item = Race>) {
        for race in races {
            if !self.survey.races.iter().any(|known| known.is_same(&race)) {
                self.survey.races.push(race);
            }
        }
    }

    fn watch_sample(&mut self, case: &Case, runner: &Runner) -> Result<(), Error> {
        let replay = self.replay(|kernel| self.survey.declined.contains_key(kernel));
        if replay.launches.is_empty() {
            return Ok(());
        }
        let (host, spool) = (Selector::any(Api::Host).first()?, files::scratch_folder()?);
        let runner = Runner { replay: Some(replay.clone()), ..runner.clone() };
        let side = Side { case, port: None, device: &host, math: Math::Strict, runner: &runner };
        let (watched, ending) = side.survey(TraceMode::Races, BUDGET, spool.path())?;
        let in_whole_run =
            |race: Race| Race { launch: replay.launches[race.launch as usize - 1].number, ..race };
        self.include(watched.races.into_iter().map(in_whole_run));
        self.survey.declined.extend(watched.declined);
        ending.map_or(Ok(()), Err)
    }
}

/// A `file:line` with its file named from `folder`, so that it means the same on another machine.
fn from_folder(place: &str, folder: &Path) -> Option<String> {
    let (file, line) = place.rsplit_once(':')?;
    let folder = folder.join(".").canonicalize().ok()?;
    Some(format!("{}:{line}", files::relative(Path::new(file), &folder).ok()?.display()))
}

/// The error of a command that needs the results of a whole run.
pub(crate) fn refusal(races: &[Race]) -> Error {
    let listed: String = races.iter().map(|race| format!("\n\n{race}")).collect();
    let message = format!(
        "the CUDA source races, so its run has no one result{listed}\n\n\
         `portproof check` judges the kernels that do not race, and needs no golden for that"
    );
    Error::new(ErrorKind::Race, message)
}

/// For a race that stopped the emulator, an error that lists every one. Only such an error is then of that kind.
pub(super) fn with_every_race(error: Error, case: &Case, runner: &Runner) -> Error {
    if error.kind != ErrorKind::Race {
        return error;
    }
    let search = Selector::any(Api::Host).first().ok().and_then(|host| Search::on(case, &host, runner).ok());
    match search {
        Some(search) if !search.survey.races.is_empty() => refusal(&search.survey.races),
        _ => Error { kind: ErrorKind::Unsupported, ..error },
    }
}

/// Call before a port is blamed for a whole run. The error lists the races that may be why it differs from a GPU.
pub(crate) fn require_no_races(case: &Case, reference: &Reference, runner: &Runner) -> Result<(), Error> {
    if reference.record.origin.emulated || is_known_to_be_free(case) {
        return Ok(());
    }
    let found = Search::beside(case, reference, runner).map(|search| search.survey.races).unwrap_or_default();
    let races = if found.is_empty() { &reference.record.races } else { &found };
    if races.is_empty() { Ok(()) } else { Err(refusal(races)) }
}
