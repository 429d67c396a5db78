//! Finds the first launch that is at fault, by a golden's digests or beside a live reference.

use std::path::{Path, PathBuf};

use super::cause::Cause;
use super::replay::Saved;
use super::replay::{CASE_FILE, Replay};
use super::{CheckedPort, DriftPoint, Explanation, FirstLaunch, pattern};
use crate::base::error::{Error, ErrorKind};
use crate::base::files;
use crate::base::verdict::{Finding, Limit, Verdict};
use crate::case::Expect;
use crate::device::backend::{Device, Math};
use crate::device::run::{Moment, Pairing, TraceMode};
use crate::job::saved::MemoryFile;
use crate::job::trace::{self, Side, Suspect};
use crate::prove::check;
use crate::prove::check::result::Judgement;

/// How many runs beside the reference may look for suspects.
const MOST_ROUNDS: usize = 3;
/// A run stops once it has this many, since each keeps arrays on disk.
const MOST_SUSPECTS: usize = 12;
/// A launch that differs this many times more in the run than in its replay has not been reproduced.
const REPLAY_ROOM: f64 = 8.0;
/// Into how many spans the launches are split, to show the drift.
const DRIFT_POINTS: u64 = 12;
const TRY_LIVE: &str = "`--reference cuda` or `--reference host` finds the launch";

/// A launch, with what its replay showed.
struct FoundLaunch {
    launch: FirstLaunch,
    patterns: Vec<pattern::Pattern>,
    cause: Option<Cause>,
}

pub(super) fn fill(
    explanation: &mut Explanation,
    checked: &CheckedPort<'_>,
    save_to: Option<&Path>,
) -> Result<(), Error> {
    let recorded = checked.reference.record.runs[&checked.side.math].timing.launches;
    let found = if checked.port.sequence.is_some() && checked.row.speed.launches != Some(recorded) {
        Err("the port has a launch sequence of its own, so only observations can be compared".to_owned())
    } else if let Some((device, _)) = &checked.reference.live {
        let found = beside_reference(checked, device)?;
        if recorded > 1 && checked.row.speed.is_cheap {
            explanation.drift = drift(checked, device, recorded)?;
        }
        found
    } else {
        by_digests(checked, &mut explanation.notes)?
    };
    match found {
        Ok(FoundLaunch { launch, patterns, cause }) => {
            if let Some(folder) = save_to {
                explanation.saved = save(checked, launch.moment.launch, folder)?;
            }
            (explanation.first_launch, explanation.patterns, explanation.cause) =
                (Some(launch), patterns, cause);
        }
        Err(why) => explanation.notes.push(why),
    }
    Ok(())
}

/// The inner error says why there is no launch to name.
fn by_digests(
    checked: &CheckedPort<'_>,
    notes: &mut Vec<String>,
) -> Result<Result<FoundLaunch, String>, Error> {
    let Some(launches) = checked.reference.record.launches.as_ref() else {
        return Ok(Err(format!(
            "the golden has no digests, as its runs vary or it predates them; {TRY_LIVE}"
        )));
    };
    if checked.side.math != Math::Strict {
        return Ok(Err(format!("a golden has digests of strict mode only; {TRY_LIVE}")));
    }
    let Some((moment, kind)) = trace::follow(checked.side, checked.reference, launches)? else {
        return Ok(Err(format!(
            "no launch leaves the golden's digests as far as they can be followed; {TRY_LIVE}"
        )));
    };
    let mut observed = checked.reference.record.runs[&Math::Strict]
        .observations
        .iter()
        .zip(&checked.row.judgement.observations);
    if checked.port.sequence.is_some()
        && observed.any(|(recorded, compared)| {
            let observation = &recorded.observation;
            compared.finding.verdict == Verdict::Identical
                && observation.written
                && observation.launches >= moment.launch
        })
    {
        return Ok(Err("the port's own launches do not match the reference's one for one".into()));
    }
    if checked.port.sequence.is_none() && kind.kernel != moment.kernel {
        return Ok(Err(format!(
            "the script takes another course at {moment}: the reference launches `{}` there",
            kind.kernel
        )));
    }
    let folder = files::scratch_folder()?;
    let replay = replays(checked, &[moment.launch], folder.path())?.pop();
    let replayed = replay.map(|replay| self::replay(checked, &replay, &moment, true)).transpose();
    Ok(match replayed.map(Option::flatten) {
        Ok(Some(found))
            if passes(&found) && !checked.row.judgement.verdict.passes() && is_rounding(&found) =>
        {
            Err(format!(
                "the bits first differ at {moment}, but only by rounding; {TRY_LIVE} that is at fault"
            ))
        }
        Ok(Some(found)) => Ok(found),
        outcome => {
            let why = outcome
                .err()
                .map_or("this launch cannot be replayed from a golden".into(), |error| error.message);
            notes.push(format!("the element is not known: {why}"));
            if checked.port.expect != Expect::Identical {
                notes.push("that is the first launch with other bits, which may be mere rounding".into());
            }
            let launch =
                FirstLaunch { moment, buffers: kind.buffers, element: None, replay: None, passed_over: 0 };
            Ok(FoundLaunch { launch, patterns: Vec::new(), cause: None })
        }
    })
}

fn passes(found: &FoundLaunch) -> bool {
    found.launch.replay.as_ref().is_some_and(|replay| replay.verdict.passes())
}

/// Whether the replay differs too. One that does not has lost whatever caused the difference.
fn is_rounding(found: &FoundLaunch) -> bool {
    found.launch.element.is_some()
}

fn beside_reference(
    checked: &CheckedPort<'_>,
    device: &Device,
) -> Result<Result<FoundLaunch, String>, Error> {
    let wants_fault = !checked.row.judgement.verdict.passes();
    let first = checked.first_observation().and_then(|first| checked.recorded(first));
    let until = first.map_or(u64::MAX, |recorded| recorded.observation.launches);
    let is_exact = checked.side.math == Math::Strict && checked.port.expect == Expect::Identical;
    let most = if wants_fault && !is_exact { MOST_SUSPECTS } else { 1 };
    let (mut from, mut passed_over) = (1, 0);
    for _ in 0..MOST_ROUNDS {
        let folder = files::scratch_folder()?;
        let pairing = Pairing::InStep { from, until, most };
        let log = checked.side.trace(pair(checked, device, pairing), None, folder.path())?;
        let launches: Vec<u64> = log.suspects.iter().map(|suspect| suspect.moment.launch).collect();
        let replays = replays(checked, &launches, folder.path())?;
        for suspect in &log.suspects {
            let replay =
                replays.iter().find(|replay| replay.reference.launch.number == suspect.moment.launch);
            let replayed = replay.map(|replay| self::replay(checked, replay, &suspect.moment, !wants_fault));
            let mut found = match replayed.transpose()?.flatten() {
                Some(found) if !passes(&found) || !wants_fault => found,
                replayed => match seen_in_run(suspect, replayed, folder.path())? {
                    (_, true) if wants_fault => {
                        passed_over += 1;
                        continue;
                    }
                    (found, _) => found,
                },
            };
            found.launch.passed_over = passed_over;
            return Ok(Ok(found));
        }
        match launches.get(most - 1) {
            Some(last) => from = last + 1,
            None if passed_over == 0 => {
                return Ok(Err("no launch differs when it starts from the reference's inputs".into()));
            }
            None => {
                return Ok(Err(format!(
                    "no launch is at fault: from the reference's inputs, each of the {passed_over} that differ most is \
                     within its rounding, so the difference is drift that builds up"
                )));
            }
        }
    }
    Ok(Err(format!("the search ended at launch {from}; up to there, every difference is rounding")))
}

/// A suspect as the run showed it, and whether that was rounding: only last bits, or about as much as a
/// replay that passed.
fn seen_in_run(
    suspect: &Suspect,
    replayed: Option<FoundLaunch>,
    folder: &Path,
) -> Result<(FoundLaunch, bool), Error> {
    let [expected, actual] = suspect.arrays(folder)?;
    let patterns = pattern::describe(&expected, &actual, None, Some(suspect.moment.block));
    let finding = Finding::of_arrays(&expected, &actual, &Limit::bits());
    let replay = replayed.and_then(|found| found.launch.replay);
    let is_as_large = |replay: &Judgement| {
        finding.unlike == Some(0)
            && finding.relative_l2 <= replay.relative_l2.map(|error| REPLAY_ROOM * error)
    };
    let is_rounding = patterns.last().is_none_or(|pattern| pattern.kind == pattern::PatternKind::LastBits)
        || replay.as_ref().is_some_and(is_as_large);
    let (moment, buffers) = (suspect.moment.clone(), vec![suspect.buffer.clone()]);
    let launch =
        FirstLaunch { moment, buffers, element: finding.largest.or(finding.first), replay, passed_over: 0 };
    Ok((FoundLaunch { launch, patterns, cause: None }, is_rounding))
}

fn pair(checked: &CheckedPort<'_>, reference: &Device, pairing: Pairing) -> TraceMode {
    TraceMode::Pair {
        reference: Box::new(reference.clone()),
        pairing,
        timeout: checked.side.runner.timeout(checked.side.case),
    }
}

fn drift(checked: &CheckedPort<'_>, device: &Device, launches: u64) -> Result<Vec<DriftPoint>, Error> {
    let pairing = Pairing::Free { every: launches.div_ceil(DRIFT_POINTS) };
    let log = checked.side.trace(pair(checked, device, pairing), None, files::scratch_folder()?.path())?;
    let points = log.drift.into_iter().map(|sample| DriftPoint {
        at: format!("to launch {}", sample.launch.min(launches)),
        buffer: sample.buffer,
        relative_l2: Some(sample.relative_l2),
        is_estimate: false,
        limit: None,
        verdict: None,
    });
    Ok(points.collect())
}

/// The launches with the reference's inputs. With a golden those are the port's, which has had the same bits so far.
fn replays<'a>(checked: &CheckedPort<'a>, launches: &[u64], folder: &Path) -> Result<Vec<Replay<'a>>, Error> {
    let CheckedPort { port, side, reference, .. } = *checked;
    let has_own = port.sequence.is_some();
    let save = |side: Side<'_>, name: &str| -> Result<Vec<Saved>, Error> {
        let saved = side.trace(TraceMode::Save(launches.to_vec()), None, &folder.join(name))?.saved;
        let memory = folder.join(name).join(MemoryFile::NAME);
        Ok(saved.into_iter().map(|launch| Saved { launch, memory: memory.clone() }).collect())
    };
    let of_reference = match &reference.live {
        _ if launches.is_empty() => Vec::new(),
        Some((device, _)) => save(Side { port: None, device, ..side }, "reference-launches")?,
        None if has_own => Vec::new(),
        None => save(side, "port-launches")?,
    };
    let mut own = if has_own && !of_reference.is_empty() { save(side, "port-launches")? } else { Vec::new() }
        .into_iter();
    let replay =
        |reference: Saved| Replay { case: side.case, port, device: side.device, reference, own: own.next() };
    Ok(of_reference.into_iter().map(replay).filter(|replay| replay.own.is_some() == has_own).collect())
}

/// Checks a launch by itself. Its pattern and cause are looked for if it does not pass, or if `is_final`.
fn replay(
    checked: &CheckedPort<'_>,
    replay: &Replay<'_>,
    moment: &Moment,
    is_final: bool,
) -> Result<Option<FoundLaunch>, Error> {
    let folder = files::scratch_folder()?;
    let Some(case) = replay.write(folder.path())? else { return Ok(None) };
    let Side { math, runner, .. } = checked.side;
    let live = checked.reference.live.as_ref().map(|(device, _)| check::ReferenceKind::of(device.api));
    let reference = check::reference(&case, live, &[math], runner);
    let (_, reference) = reference.map_err(|error| Error::new(ErrorKind::NoVerdict, error.message))?;
    let (alone, _) = CheckedPort::new(&case.ports[0], Side { case: &case, ..checked.side }, &reference)?;

    let (first, mut judgement) = (alone.first_observation(), alone.row.judgement.clone());
    // One launch may well leave only zeros, which is no doubt about the case.
    if judgement.verdict == Verdict::Inconclusive
        && judgement.observations.iter().all(|c| c.finding.verdict.passes())
    {
        (judgement.verdict, judgement.reason) =
            (first.map_or(Verdict::Identical, |first| first.finding.verdict), None);
    }
    let (patterns, cause) = match first {
        Some(first) if is_final || !judgement.verdict.passes() => {
            let before = replay.reference.contents(&first.name).ok();
            alone.diagnose(first, before.as_ref().map(|before| (before, moment.block)))?
        }
        _ => (Vec::new(), None),
    };
    let others = judgement
        .observations
        .iter()
        .filter(|c| first.is_some_and(|first| c.finding.verdict == first.finding.verdict));
    let launch = FirstLaunch {
        moment: moment.clone(),
        buffers: others.map(|compared| compared.name.clone()).collect(),
        element: first.and_then(|first| first.finding.first.clone().or(first.finding.largest.clone())),
        replay: Some(judgement.clone()),
        passed_over: 0,
    };
    Ok(Some(FoundLaunch { launch, patterns, cause }))
}

/// Writes a launch as a case, and gives its file.
pub(super) fn save(checked: &CheckedPort<'_>, launch: u64, to: &Path) -> Result<Option<PathBuf>, Error> {
    let folder = files::scratch_folder()?;
    let written =
        replays(checked, &[launch], folder.path())?.pop().map(|replay| replay.write(to)).transpose()?;
    Ok(written.flatten().map(|_| to.join(CASE_FILE)))
}
