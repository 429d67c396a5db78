//! Experiments that tell why a mutant changes no result.
//!
//! A probe is the port with a store to address 0 at the place in question. If it runs to its end, that
//! place was not reached. This is believed only where such a store is seen to stop the port.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use super::faults::Fault;
use super::plan::Planned;
use super::report::{Catch, Cause, Mutant, Outcome};
use super::trial::{Bench, Candidate, Ran};
use crate::error::Error;
use crate::files;
use crate::sanitize::{self, Recording};

const TRAP: &str = "(*(volatile __global int*)0 = 0)";

/// The faults whose mutants may race or stray, and yet give the right results.
const UNSAFE_FAULTS: [Fault; 8] = [
    Fault::Barrier,
    Fault::Atomic,
    Fault::Bound,
    Fault::Guard,
    Fault::Index,
    Fault::Axis,
    Fault::WorkItem,
    Fault::Statement,
];

/// What is known of the unmutated port. Each experiment on it is done once, when it is first needed.
pub(super) struct Evidence {
    /// By stage and first byte, whether an expression is evaluated.
    reached: Mutex<BTreeMap<(usize, usize), Option<bool>>>,
    /// By stage, expressions in which a fault was seen.
    controls: BTreeMap<usize, Vec<Range<usize>>>,
    /// By device.
    traps_work: Mutex<BTreeMap<String, bool>>,
    /// By stage, the launches that Oclgrind finds clean, or why there are none.
    recordings: Mutex<BTreeMap<usize, Result<std::sync::Arc<Recording>, String>>>,
    no_sanitizer: OnceLock<String>,
}

impl Evidence {
    pub fn new(candidates: &[&Candidate<'_>], mutants: &[Mutant]) -> Self {
        let (mut reached, mut controls) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for (candidate, mutant) in candidates.iter().zip(mutants) {
            if matches!(mutant.outcome, Outcome::Caught { by: Catch::Difference, .. }) {
                for (number, Planned { mutation, .. }) in candidate.launched_sites() {
                    // A macro's text can act without being evaluated, as the size of an array does.
                    if mutant.before.starts_with('#') {
                        continue;
                    }
                    // It is reached in some stage, and no more than that is ever asked.
                    reached.insert((number, mutation.evaluated.start), Some(true));
                    controls.entry(number).or_default().push(mutation.evaluated.clone());
                }
            }
        }
        let (traps_work, recordings, no_sanitizer) = Default::default();
        Self { reached: Mutex::new(reached), controls, traps_work, recordings, no_sanitizer }
    }

    pub fn notes(self) -> Option<String> {
        self.no_sanitizer.into_inner().map(|why| format!("the sanitizer was not tried on every survivor: {why}"))
    }

    pub fn cause(&self, bench: &Bench<'_>, candidate: &Candidate<'_>) -> Result<Option<Cause>, Error> {
        let never = |probe: &dyn Fn(usize, &Planned) -> Result<Option<bool>, Error>| {
            for (number, planned) in candidate.launched_sites() {
                if probe(number, planned)? != Some(false) || !self.traps_work(bench, number)? {
                    return Ok(false);
                }
            }
            Ok::<_, Error>(true)
        };
        let reaches = |number: usize, planned: &Planned| {
            let evaluated = &planned.mutation.evaluated;
            once(&self.reached, (number, evaluated.start), || reaches(bench, number, evaluated))
        };
        if never(&reaches)? {
            return Ok(Some(Cause::NeverReached));
        }
        if never(&|number, planned| condition_differs(bench, number, planned))? {
            return Ok(Some(Cause::SameCondition));
        }
        let fault = candidate.first().mutation.fault;
        if UNSAFE_FAULTS.contains(&fault) {
            return self.sanitize(bench, candidate);
        }
        Ok(None)
    }

    fn traps_work(&self, bench: &Bench<'_>, number: usize) -> Result<bool, Error> {
        once(&self.traps_work, bench.stages[number].device.id.clone(), || {
            let on_device = |other: &usize| bench.stages[*other].device == bench.stages[number].device;
            for (&other, controls) in self.controls.iter().filter(|(other, _)| on_device(other)) {
                for control in controls.iter().take(3) {
                    if reaches(bench, other, control)? == Some(true) {
                        return Ok(true);
                    }
                }
            }
            Ok(false)
        })
    }

    /// The mutant gives the port's results, so it is replayed from the port's own launches.
    fn sanitize(&self, bench: &Bench<'_>, candidate: &Candidate<'_>) -> Result<Option<Cause>, Error> {
        let (mut is_whole, mut sets) = (true, BTreeSet::new());
        for (number, planned) in candidate.launched_sites() {
            let (stage, case) = (&bench.stages[number], &bench.cases[number]);
            if !sets.insert(&stage.variant) {
                continue;
            }
            let recording = once(&self.recordings, number, || {
                let made = sanitize::require_oclgrind().and_then(|()| {
                    Recording::new(case, bench.port, &stage.device, &stage.program, &bench.runner)
                });
                Ok(made.map(Into::into).map_err(|error| error.message))
            })?;
            let recording = match recording {
                Ok(recording) => recording,
                Err(why) => {
                    self.no_sanitizer.get_or_init(|| why);
                    is_whole = false;
                    continue;
                }
            };
            let folder = files::scratch_folder()?;
            let mut mutant = stage.program.clone();
            mutant.sources.files = vec![folder.path().join("mutant.cl")];
            let text = planned.mutation.applied(&stage.source.text, 0..stage.source.text.len());
            files::write(&mutant.sources.files[0], text.as_bytes())?;
            let replay = |program| recording.replay(case, program, &planned.kernels, true, &bench.runner);
            let found = replay(&mutant)?;
            let Some(first) = found.findings.first() else {
                is_whole &= found.verdict().is_none();
                continue;
            };
            if replay(&stage.program)?.findings.is_empty() {
                return Ok(Some(Cause::Unsafe { finding: first.title() }));
            }
            self.no_sanitizer.get_or_init(|| "it faults the unmutated port too; run `check --sanitize`".into());
            is_whole = false;
        }
        let needs_it = [Fault::Barrier, Fault::Atomic].contains(&candidate.first().mutation.fault);
        Ok((is_whole && needs_it).then_some(Cause::NoRace))
    }
}

/// The table's entry, which is worked out if it is not there. Other threads wait for it.
fn once<K: Ord, V: Clone>(
    table: &Mutex<BTreeMap<K, V>>,
    key: K,
    work: impl FnOnce() -> Result<V, Error>,
) -> Result<V, Error> {
    let mut table = table.lock().expect("no thread panics");
    if let Some(known) = table.get(&key) {
        return Ok(known.clone());
    }
    Ok(table.entry(key).or_insert(work()?).clone())
}

/// Whether the port stops with `probe` in place of `bytes`. `None` if the run does not tell.
fn traps(bench: &Bench<'_>, number: usize, bytes: &Range<usize>, probe: &str) -> Result<Option<bool>, Error> {
    let stage = &bench.stages[number];
    let text = [&stage.source.text[..bytes.start], probe, &stage.source.text[bytes.end..]].concat();
    let Some(&math) = stage.steady.keys().next() else { return Ok(None) };
    Ok(match bench.run(number, math, &text)? {
        Ran::Passed(..) => Some(false),
        Ran::Ended(Outcome::Caught { by: Catch::Failure, .. }) => Some(true),
        Ran::Ended(_) => None,
    })
}

fn reaches(bench: &Bench<'_>, number: usize, expression: &Range<usize>) -> Result<Option<bool>, Error> {
    let text = &bench.stages[number].source.text[expression.clone()];
    traps(bench, number, expression, &format!("({TRAP}, {text})"))
}

fn condition_differs(bench: &Bench<'_>, number: usize, planned: &Planned) -> Result<Option<bool>, Error> {
    let (text, mutation) = (&bench.stages[number].source.text, &planned.mutation);
    let Some(condition) = &mutation.condition else { return Ok(None) };
    let (old, new) = (&text[condition.clone()], mutation.applied(text, condition.clone()));
    traps(bench, number, condition, &format!("(!({old}) != !({new}) ? {TRAP} : 0, {old})"))
}
