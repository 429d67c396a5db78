//! Experiments that tell why a mutant changes no result.
//!
//! A probe is the port with a store to address 0 at the place in question. If it runs to its end, that
//! place was not reached. This is believed only where such a store is seen to stop the port.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use super::names::FaultKind;
use super::plan::Planned;
use super::report::{Catch, Mutant, MutantOutcome, SurvivalCause};
use super::trial::{MutantCandidate, MutantRun, MutantRunner};
use crate::base::error::Error;
use crate::base::files;
use crate::prove::sanitize::Until;
use crate::prove::sanitize::{self, Recording};

const TRAP: &str = "(*(volatile __global int*)0 = 0)";
const MOST_CONTROLS: usize = 4;

/// The faults whose mutants may race or stray, and yet give the right results.
const UNSAFE_FAULTS: [FaultKind; 8] = [
    FaultKind::Barrier,
    FaultKind::Atomic,
    FaultKind::Bound,
    FaultKind::Guard,
    FaultKind::Index,
    FaultKind::Axis,
    FaultKind::WorkItem,
    FaultKind::Statement,
];

/// Whether something happens at a mutation's place in a stage, if a run can tell.
type SurvivorProbe<'a> = dyn Fn(usize, &Planned) -> Result<Option<bool>, Error> + 'a;

/// What is known of the unmutated port. Each experiment on it is done once, when it is first needed.
#[derive(Default)]
pub(super) struct SurvivorEvidence {
    /// By stage and first byte, the expressions in which a fault has changed a result in some stage.
    effective: BTreeSet<(usize, usize)>,
    /// By stage and bytes, whether an expression is evaluated.
    reached: Memo<(usize, usize, usize), Option<bool>>,
    /// By device.
    traps_work: Memo<String, bool>,
    /// By stage, its launches, or why there are none.
    recordings: Memo<usize, Result<Arc<Recording>, String>>,
    /// By stage and kernels, whether the sanitizer finds nothing.
    is_clean: Memo<(usize, Vec<String>), bool>,
    no_sanitizer: OnceLock<String>,
}

impl SurvivorEvidence {
    pub fn new(candidates: &[&MutantCandidate<'_>], mutants: &[Mutant]) -> Self {
        let differs =
            |mutant: &Mutant| matches!(mutant.outcome, MutantOutcome::Caught { by: Catch::Difference, .. });
        let caught = candidates.iter().zip(mutants).filter(|(_, mutant)| differs(mutant));
        let sites = caught.flat_map(|(candidate, _)| candidate.launched_sites());
        let effective = sites.map(|(number, planned)| (number, planned.mutation.evaluated.start)).collect();
        Self { effective, ..Self::default() }
    }

    pub fn notes(self) -> Option<String> {
        self.no_sanitizer
            .into_inner()
            .map(|why| format!("the sanitizer was not tried on every survivor: {why}"))
    }

    pub fn cause(
        &self,
        bench: &MutantRunner<'_>,
        candidate: &MutantCandidate<'_>,
    ) -> Result<Option<SurvivalCause>, Error> {
        let never = |probe: &SurvivorProbe<'_>| {
            for (number, planned) in candidate.launched_sites() {
                if probe(number, planned)? != Some(false) || !self.traps_work(bench, number)? {
                    return Ok(false);
                }
            }
            Ok::<_, Error>(true)
        };
        if never(&|number, planned| {
            let is_effective = self.effective.contains(&(number, planned.mutation.evaluated.start));
            if is_effective { Ok(Some(true)) } else { self.reaches(bench, number, planned) }
        })? {
            return Ok(Some(SurvivalCause::NeverReached));
        }
        if never(&|number, planned| condition_differs(bench, number, planned))? {
            return Ok(Some(SurvivalCause::SameCondition));
        }
        let fault = candidate.first().mutation.fault;
        if UNSAFE_FAULTS.contains(&fault) {
            return self.sanitize(bench, candidate);
        }
        Ok((fault == FaultKind::Native).then_some(SurvivalCause::NativeIsExact))
    }

    fn reaches(
        &self,
        bench: &MutantRunner<'_>,
        number: usize,
        planned: &Planned,
    ) -> Result<Option<bool>, Error> {
        let bytes = &planned.mutation.evaluated;
        let text = &bench.stages[number].source.text[bytes.clone()];
        self.reached.get((number, bytes.start, bytes.end), || {
            traps(bench, number, bytes, &format!("({TRAP}, {text})"))
        })
    }

    /// The first expression of a launched kernel is nearly always reached.
    fn traps_work(&self, bench: &MutantRunner<'_>, number: usize) -> Result<bool, Error> {
        let stage = &bench.stages[number];
        self.traps_work.get(stage.device.id.clone(), || {
            let launched = stage.planned.iter().filter(|planned| !planned.kernels.is_empty());
            let mut controls = Vec::from_iter(launched);
            controls.dedup_by_key(|planned| &planned.owner);
            controls.sort_by_key(|planned| !planned.is_in_kernel);
            for control in controls.into_iter().take(MOST_CONTROLS) {
                if self.reaches(bench, number, control)? == Some(true) {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }

    /// The mutant gives the port's results, so it is replayed from the port's own launches.
    fn sanitize(
        &self,
        bench: &MutantRunner<'_>,
        candidate: &MutantCandidate<'_>,
    ) -> Result<Option<SurvivalCause>, Error> {
        let (mut is_whole, mut sets) = (true, BTreeSet::new());
        let has_own_set = bench.cases.iter().any(|case| sanitize::is_own_set(case));
        for (number, planned) in candidate.launched_sites() {
            let (stage, case) = (&bench.stages[number], &bench.cases[number]);
            // As in `check --sanitize`, each set is looked at once, and none but its own if it has one.
            if !sets.insert(&stage.variant) || has_own_set && !sanitize::is_own_set(case) {
                continue;
            }
            let recording = self.recordings.get(number, || {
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
            let replay = |program| {
                recording.replay(case, program, &planned.kernels, Until::FirstFinding, &bench.runner)
            };
            let found = replay(&mutant)?;
            let Some(first) = found.findings.first() else {
                is_whole &= found.verdict().is_none();
                continue;
            };
            let is_clean = || Ok(replay(&stage.program)?.findings.is_empty());
            if self.is_clean.get((number, planned.kernels.clone()), is_clean)? {
                return Ok(Some(SurvivalCause::Unsafe { finding: first.title() }));
            }
            self.no_sanitizer
                .get_or_init(|| "it faults the unmutated port too; run `check --sanitize`".into());
            is_whole = false;
        }
        let needs_it = [FaultKind::Barrier, FaultKind::Atomic].contains(&candidate.first().mutation.fault);
        Ok((is_whole && needs_it).then_some(SurvivalCause::NoRace))
    }
}

/// Values that are each worked out once, while other threads that need the same one wait.
struct Memo<K, V>(Mutex<BTreeMap<K, ProbeSlot<V>>>);
type ProbeSlot<V> = Arc<OnceLock<Result<V, Error>>>;

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Ord, V: Clone> Memo<K, V> {
    fn get(&self, key: K, work: impl FnOnce() -> Result<V, Error>) -> Result<V, Error> {
        let slot = Arc::clone(self.0.lock().expect("nothing panics under the lock").entry(key).or_default());
        slot.get_or_init(work).clone()
    }
}

/// Whether the port stops with `probe` in place of `bytes`. `None` if the run does not tell.
fn traps(
    bench: &MutantRunner<'_>,
    number: usize,
    bytes: &Range<usize>,
    probe: &str,
) -> Result<Option<bool>, Error> {
    let stage = &bench.stages[number];
    let text = [&stage.source.text[..bytes.start], probe, &stage.source.text[bytes.end..]].concat();
    let Some(&math) = stage.steady.keys().next() else { return Ok(None) };
    Ok(match bench.run(number, math, &text)? {
        MutantRun::Passed(..) => Some(false),
        MutantRun::Ended(MutantOutcome::Caught { by: Catch::Failure, .. }) => Some(true),
        MutantRun::Ended(_) => None,
    })
}

fn condition_differs(
    bench: &MutantRunner<'_>,
    number: usize,
    planned: &Planned,
) -> Result<Option<bool>, Error> {
    let (text, mutation) = (&bench.stages[number].source.text, &planned.mutation);
    let Some(condition) = &mutation.condition else { return Ok(None) };
    let (old, new) = (&text[condition.clone()], mutation.applied(text, condition.clone()));
    traps(bench, number, condition, &format!("(!({old}) != !({new}) ? {TRAP} : 0, {old})"))
}
