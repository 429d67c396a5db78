//! Runs both sides with other contents in the outputs that the case leaves blank.
//!
//! A buffer of zeros hides `+=` in place of `=`, and zeros that are never written. So it is filled with huge marks,
//! and each side's results are compared with its own plain run. If the reference has `y = x` and the port `y += x`,
//! only the port's `y` changes. The reference's part is done once and stored, as a [`DirtyRun`] with a mask for each array.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::time::Duration;

use super::evidence::{Dependence, OldContents};
use super::probing;
use crate::base::array::{Array, Number};
use crate::base::error::Error;
use crate::base::files;
use crate::case::golden::{CHANGED, DirtyRun, Mask, Order, Recorded, RecordedRun, Reference, SAME, UNCLEAR};
use crate::case::{Case, Port, PortKind};
use crate::device::backend::{Device, Math};
use crate::device::run::{Activity, Instruments, Observation, Outcome, Timing, Unobserved, mark};
use crate::job::Runner;
use crate::job::{ProgramPort, spool, spooled};

/// How many runs may go into finding the buffers that the reference does not read.
const MOST_SINGLE_RUNS: usize = 6;
/// A kernel may spin on a lock that starts with a mark.
const LEAST_TIMEOUT: Duration = Duration::from_secs(20);

/// One side, and its plain run.
pub(super) struct DirtySide<'a> {
    pub case: &'a Case,
    pub port: Option<&'a Port>,
    /// `None` for a port that is a program.
    pub device: Option<&'a Device>,
    pub math: Math,
    pub runner: &'a Runner,
    pub unobserved: Unobserved,
    pub spool: &'a Path,
    pub timing: Timing,
}

/// What is known of the reference. A dirty run shows which elements it leaves alone, and that a kernel which clears memory does something.
pub(super) struct Known<'a> {
    pub arrays: Vec<&'a mut Recorded>,
    pub kernels: &'a mut [Activity],
}

/// What the marks did to an array.
struct DirtyEffect {
    /// [`SAME`], [`CHANGED`] or [`UNCLEAR`] for each element.
    classes: Vec<u8>,
    /// For each element, whether it still is a mark.
    is_mark: Vec<bool>,
}

impl DirtyEffect {
    /// There is a wide gap between the same and changed, so that rounding cannot put the two sides in different classes.
    fn between(plain: &Array, dirty: &Array) -> Self {
        let size = mark(plain.layout.scalar, 0).as_f64();
        let finite = plain.numbers().map(|number| number.as_f64().abs()).filter(|value| value.is_finite());
        let peak = finite.fold(0.0, f64::max);
        let classify = |pair: (Number, Number)| match pair {
            (Number::Float(plain), Number::Float(dirty)) => {
                let distance = (plain - dirty).abs();
                if plain == dirty || distance <= 1e-3 * peak || plain.is_nan() && dirty.is_nan() {
                    SAME
                } else if distance > (100.0 * peak).min(size / 4.0) || !distance.is_finite() {
                    CHANGED
                } else {
                    UNCLEAR
                }
            }
            (plain, dirty) if plain == dirty => SAME,
            _ => CHANGED,
        };
        let is_mark =
            |(plain, dirty): (Number, Number)| plain.as_f64() == 0.0 && dirty.as_f64().abs() == size;
        let pairs = || plain.numbers().zip(dirty.numbers());
        Self { classes: pairs().map(classify).collect(), is_mark: pairs().map(is_mark).collect() }
    }

    /// Whether each element is either left alone, or computed without the marks.
    fn is_clean(&self) -> bool {
        self.classes.iter().zip(&self.is_mark).all(|(&class, &is_mark)| class == SAME || is_mark)
    }
}

impl DirtySide<'_> {
    /// The run with marks in `buffers`, or why it failed, as it may if it counts on their zeros.
    fn run(&self, device: &Device, buffers: &[String], to: &Path) -> Result<Result<Outcome, String>, Error> {
        let timeout = LEAST_TIMEOUT.max(Duration::from_secs_f64(20.0 * self.timing.seconds));
        let port = self.port.map(|port| port.name.as_str());
        let instruments = Instruments {
            dirtied: buffers.to_vec(),
            unobserved: self.unobserved.clone(),
            watches_kernels: self.port.is_none(),
            most_launches: Some(4 * self.timing.launches + 16),
            ..Instruments::default()
        };
        let runner = Runner { timeout: Some(timeout), ..self.runner.aside(self.case, port, instruments) };
        probing::attempt(runner.run(self.case, port, device, self.math, to))
    }

    fn effect(&self, recorded: &Recorded, dirty: &Path) -> Result<Option<DirtyEffect>, Error> {
        let [plain, dirty] = [self.spool, dirty].map(|folder| spooled(folder, &recorded.observation));
        let (plain, dirty) = (plain?, dirty?);
        Ok((plain.layout == dirty.layout).then(|| DirtyEffect::between(&plain, &dirty)))
    }

    /// The reference's dirty runs: one with all its blank outputs, and if it reads some of them, one with the others.
    /// Masks go into `root`. It adds to `known` what these runs show.
    pub fn record(
        &self,
        blank: &[String],
        known: &mut Known<'_>,
        root: &Path,
    ) -> Result<Vec<DirtyRun>, Error> {
        if blank.is_empty() {
            return Ok(Vec::new());
        }
        let all = self.record_one(blank, known, root, "dirty")?;
        if all.as_ref().is_some_and(|all| all.is_clean) {
            return Ok(Vec::from_iter(all));
        }
        let mut runs = Vec::from_iter(all);
        if blank.len() > 1 {
            let mut ignored = Vec::new();
            for group in blank.chunks(blank.len().div_ceil(MOST_SINGLE_RUNS)) {
                if self.record_one(group, known, root, "trial")?.is_some_and(|run| run.is_clean) {
                    ignored.extend_from_slice(group);
                }
            }
            if !ignored.is_empty() {
                runs.extend(self.record_one(&ignored, known, root, "clean")?);
            }
        }
        Ok(runs)
    }

    fn record_one(
        &self,
        buffers: &[String],
        known: &mut Known<'_>,
        root: &Path,
        name: &str,
    ) -> Result<Option<DirtyRun>, Error> {
        let folder = files::scratch_folder()?;
        let Some(device) = self.device else { return Ok(None) };
        let Ok(outcome) = self.run(device, buffers, folder.path())? else { return Ok(None) };
        let (made, mut masks) = (outcome.keys(), BTreeMap::new());
        for activity in known.kernels.iter_mut() {
            activity.changed_memory |=
                outcome.kernels.iter().any(|it| it.kernel == activity.kernel && it.changed_memory);
        }
        let mut is_clean = outcome.timing.launches == self.timing.launches;
        for recorded in known.arrays.iter_mut().filter(|recorded| recorded.order == Order::Fixed) {
            let key = recorded.observation.key();
            let effect = if made.contains(&key) { self.effect(recorded, folder.path())? } else { None };
            let Some(effect) = effect else { continue };
            is_clean &= effect.is_clean();
            let untouched = effect.is_mark.iter().filter(|&&is_mark| is_mark).count();
            recorded.untouched = recorded.untouched.max(untouched as u64);
            let mask = if effect.classes.iter().all(|&class| class == effect.classes[0]) {
                Mask::All(effect.classes[0])
            } else {
                let classes = Array::from_slice(&recorded.layout.shape, &effect.classes);
                spool(&root.join(name), &recorded.observation, &classes)?;
                Mask::Array(format!("{name}/{key}"))
            };
            masks.insert(key, mask);
        }
        Ok(Some(DirtyRun { buffers: buffers.to_vec(), is_clean, masks }))
    }

    /// Where a port depends on old contents and the reference does not, or the reverse.
    /// `plain` is the port's plain run unless it is a program, and `arrays` are those that both sides made.
    pub fn compare(
        &self,
        plain: Option<&Outcome>,
        arrays: &[&Recorded],
        reference: &Reference,
    ) -> Result<Vec<OldContents>, Error> {
        let (record, mut found) = (&reference.record, Vec::new());
        let Some(plain) = plain else {
            for run in record.dirty_runs.iter().filter(|run| run.is_clean) {
                found.extend(self.compare_run(run, &run.buffers, arrays, reference)?);
            }
            found.retain(|old| old.dependence != Dependence::Overwritten);
            return Ok(found);
        };
        // Other kernels may well store a total where the reference's add to zeros.
        let launches = |kernels: &[Activity]| {
            BTreeMap::from_iter(kernels.iter().map(|it| (it.kernel.clone(), it.launches)))
        };
        let has_own_script = self.port.is_some_and(|port| port.has_own_script);
        let has_other_kernels = self.port.is_some_and(|port| port.sequence.is_some())
            && record.kernels.as_deref().map(launches) != Some(launches(&plain.kernels));
        for run in &record.dirty_runs {
            // A buffer may have been given `fill = 0` since the golden was recorded, or be cleared by the port's script.
            let mut dirtied = run.buffers.clone();
            dirtied.retain(|name| plain.blank_outputs.contains(name));
            let mut differences = self.compare_run(run, &dirtied, arrays, reference)?;
            if has_other_kernels || dirtied != run.buffers {
                differences.retain(|old| old.dependence != Dependence::Overwritten);
            }
            found.extend(differences);
        }
        if has_own_script && record.kernels.is_some() {
            // The reference clears these, or does without them.
            let mut buffers = plain.blank_outputs.clone();
            buffers.retain(|name| !record.blank_buffers.contains(name));
            let fixed = arrays.iter().filter(|recorded| recorded.order == Order::Fixed);
            let masks = fixed.map(|recorded| (recorded.observation.key(), Mask::All(SAME))).collect();
            let run = DirtyRun { buffers, is_clean: false, masks };
            found.extend(self.compare_run(&run, &run.buffers, arrays, reference)?);
        }
        Ok(found)
    }

    /// The keys of what the port makes with marks in `dirtied`, unless it fails.
    fn run_port(
        &self,
        dirtied: &[String],
        arrays: &[&Recorded],
        reference: &Reference,
        to: &Path,
    ) -> Result<Option<HashSet<String>>, Error> {
        match (self.device, self.port) {
            (Some(device), _) => Ok(self.run(device, dirtied, to)?.ok().map(|outcome| outcome.keys())),
            (None, Some(Port { name, kind: PortKind::Program { build, command, params }, .. })) => {
                let observations = arrays.iter().map(|&recorded| recorded.clone()).collect();
                let mut expected =
                    RecordedRun { observations, ..reference.record.runs[&Math::Strict].clone() };
                let program = ProgramPort { name, build: build.as_ref(), command, params, dirtied };
                let made = program.run(self.case, self.math, &mut expected, to, self.runner).ok();
                Ok(made.map(|(made, _)| made.iter().map(Observation::key).collect()))
            }
            (None, _) => unreachable!("only a program has no device"),
        }
    }

    fn compare_run(
        &self,
        run: &DirtyRun,
        dirtied: &[String],
        arrays: &[&Recorded],
        reference: &Reference,
    ) -> Result<Vec<OldContents>, Error> {
        if dirtied.is_empty() {
            return Ok(Vec::new());
        }
        let found = |recorded: &Recorded, dependence, count, first: usize| OldContents {
            observation: recorded.observation.clone(),
            dependence,
            count,
            first: recorded.layout.index_of(first),
            dirtied: dirtied.to_vec(),
            reference_ignores_them: run.is_clean,
        };
        let folder = files::scratch_folder()?;
        let Some(made) = self.run_port(dirtied, arrays, reference, folder.path())? else {
            // The marks alone made it crash or spin, so it reads them.
            let blamed = arrays.iter().find(|recorded| recorded.observation.began_blank).or(arrays.first());
            let all =
                |recorded: &&Recorded| found(recorded, Dependence::ReadByPort, recorded.layout.elements(), 0);
            return Ok(Vec::from_iter(blamed.map(all)));
        };
        let mut all = Vec::new();
        for recorded in arrays {
            let key = recorded.observation.key();
            if !made.contains(&key) {
                continue;
            }
            let Some(mask) = run.masks.get(&key) else { continue };
            let Some(effect) = self.effect(recorded, folder.path())? else { continue };
            let theirs = match mask {
                Mask::All(class) => vec![*class; effect.classes.len()],
                Mask::Array(name) => reference.array(name)?.bytes,
            };
            // Marks may cancel in a sum, and only swallow its other terms.
            let is_steady =
                (run.is_clean || matches!(mask, Mask::All(SAME))) && recorded.noise.relative_l2 < 1e-5;
            // The first element of each kind, and how many there are.
            let mut kinds: BTreeMap<Dependence, (usize, usize)> = BTreeMap::new();
            for (at, (&theirs, &own)) in theirs.iter().zip(&effect.classes).enumerate() {
                let dependence = match (theirs, own) {
                    (SAME, CHANGED) if effect.is_mark[at] => Dependence::Left,
                    (SAME, CHANGED) => Dependence::ReadByPort,
                    (SAME, UNCLEAR) if is_steady => Dependence::ReadByPort,
                    (CHANGED, SAME) => Dependence::Overwritten,
                    _ => continue,
                };
                kinds.entry(dependence).or_insert((at, 0)).1 += 1;
            }
            all.extend(kinds.into_iter().map(|(kind, (first, count))| found(recorded, kind, count, first)));
        }
        Ok(all)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::array::Scalar;

    #[test]
    fn an_element_is_overwritten_added_to_or_left() {
        let huge = mark(Scalar::F32, 0).as_f64() as f32;
        let plain = Array::from_slice(&[5], &[2f32, 2.0, 0.0, 0.0, 1.0]);
        let dirty = Array::from_slice(&[5], &[2.000_001, huge + 2.0, huge, 0.0, 3.0]);
        let effect = DirtyEffect::between(&plain, &dirty);
        assert_eq!(effect.classes, [SAME, CHANGED, CHANGED, SAME, UNCLEAR]);
        assert_eq!(effect.is_mark, [false, false, true, false, false]);
        assert!(!effect.is_clean());
    }
}
