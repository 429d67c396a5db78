//! Runs the CUDA source several ways, and condenses the runs into a [`Reference`] with its noise.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::OnceLock;
use std::time::SystemTime;

use super::job::spooled;
use super::probing::Prober;
use super::{Runner, guards, probing};
use crate::array::Array;
use crate::backend::{Api, Device, Math};
use crate::case::Case;
use crate::error::Error;
use crate::frontend::DeviceCode;
use crate::golden::{Arrays, Contents, MadeFrom, Origin, Record, Recorded, RecordedRun, Reference};
use crate::run::{Inputs, Instruments, Observation, Outcome, Progress};
use crate::verdict::{Fingerprint, Noise};
use crate::{digest, files, frontend, probe, trace};

const REPEAT: &str = "repeat";

/// Which arrays a reference keeps whole.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keep {
    All,
    /// Those that the workload marks for a golden.
    Marked,
}

/// Strict and default mode always run, since their difference is the noise. So does a repeat of
/// strict mode wherever runs can vary. The other probes run now for a golden, and else when they are needed.
pub(crate) fn measure(
    case: &Case,
    device: &Device,
    fast: bool,
    keep: Keep,
    runner: &Runner,
) -> Result<Reference, Error> {
    let made_from = MadeFrom::of(case)?;
    let scratch = files::scratch_folder()?;
    let root = scratch.path();
    let finding_inputs = runner.aside(
        case,
        None,
        Instruments { inputs: Inputs::Find, budget: runner.instruments.budget, ..Instruments::default() },
    );
    let run = |math: Math, folder: &str| {
        let outcome = finding_inputs.run(case, None, device, math, &root.join(folder));
        outcome.map_err(|error| error.within(format!("the reference on {}", device.id)))
    };
    let mut outcomes = BTreeMap::new();
    for math in [Math::Strict, Math::Default].into_iter().chain(fast.then_some(Math::Fast)) {
        outcomes.insert(math, run(math, &math.to_string())?);
    }
    let mut made: HashMap<String, HashSet<String>> =
        outcomes.iter().map(|(math, o)| (math.to_string(), keys(o))).collect();
    let code = frontend::device_code(&case.reference.sources)?;
    let has_atomics = code.text.contains("atomic");
    // The emulator is slow, and only atomics let the order of its blocks show.
    if device.api == Api::Cuda || has_atomics {
        made.insert(REPEAT.into(), keys(&run(Math::Strict, REPEAT)?));
    }

    let mut inputs = outcomes[&Math::Strict].inputs.clone();
    inputs.retain(|name| outcomes.values().all(|outcome| outcome.inputs.contains(name)));
    let mut condenser =
        Condenser { root, made, keep, stored: HashMap::new(), noises: HashMap::new(), varies: false };
    let mut runs = BTreeMap::new();
    for (math, Outcome { compiler, observations, timing, .. }) in outcomes {
        (runner.watcher)(&case.title(), Progress { doing: "measuring noise".into(), fraction: None });
        let mut observations: Vec<Recorded> =
            observations.into_iter().map(|o| condenser.condense(math, o)).collect::<Result<_, _>>()?;
        if math == Math::Strict {
            guards::find_written_zeros(case, device, &mut observations, root, runner)?;
        }
        runs.insert(math, RecordedRun { compiler, timing, observations });
    }
    let (notes, library_calls) = (notes(case, device, &code), probe::library_calls(&code.text));
    let origin = Origin {
        api: device.api,
        emulated: device.api != Api::Cuda,
        device: device.name.clone(),
        driver: device.driver.clone(),
        recorded: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        portproof: env!("CARGO_PKG_VERSION").into(),
    };
    let is_repeatable = !has_atomics && !condenser.varies;
    let mut record = Record {
        origin,
        made_from,
        notes,
        library_calls,
        inputs,
        is_repeatable,
        probes: None,
        launches: None,
        runs,
    };
    if keep == Keep::Marked {
        let prober = Prober { case, device, record: &record, root, runner };
        record.probes = Some(prober.with_wide(prober.quick()?)?);
        if !condenser.varies {
            let budget = probing::budget(case, runner, record.runs[&Math::Strict].timing.seconds);
            record.launches = Some(trace::record(case, device, 3 * budget, runner, root)?);
        }
    }
    Ok(Reference {
        record,
        arrays: Arrays::Scratch(scratch),
        live: Some((device.clone(), OnceLock::new())),
        quick_probes: OnceLock::new(),
    })
}

/// What the runs leave out.
fn notes(case: &Case, device: &Device, code: &DeviceCode) -> Vec<String> {
    let declared = case.workload.needs(None, device).symbols;
    let undeclared: Vec<String> =
        code.symbols.iter().filter(|name| !declared.contains(name)).cloned().collect();
    let lists = [
        ("headers were not found, and were taken for host code", &code.missing_headers),
        ("variables are not under [symbols], so they are neither set nor compared", &undeclared),
    ];
    lists
        .iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(what, names)| format!("these {what}: {}", names.join(", ")))
        .collect()
}

fn keys(outcome: &Outcome) -> HashSet<String> {
    outcome.observations.iter().map(Observation::key).collect()
}

struct Condenser<'a> {
    root: &'a Path,
    /// For each run's folder, the observations in it. A steered run may make more in one mode than in another.
    made: HashMap<String, HashSet<String>>,
    keep: Keep,
    /// The name of each array kept so far, by layout and hash, so that equal ones are stored once.
    stored: HashMap<String, String>,
    /// What strict mode measured, which holds for the other modes too.
    noises: HashMap<String, Noise>,
    /// Whether the repeat gave other bits.
    varies: bool,
}

impl Condenser<'_> {
    fn condense(&mut self, math: Math, observation: Observation) -> Result<Recorded, Error> {
        let array = spooled(&self.root.join(math.to_string()), &observation)?;
        let mut noise = self.noises.get(&observation.key()).cloned().unwrap_or_default();
        let others: &[&str] = match math {
            Math::Strict => &["default", REPEAT],
            Math::Default => &[],
            Math::Fast => &["strict"],
        };
        for folder in others
            .iter()
            .filter(|&&folder| self.made.get(folder).is_some_and(|m| m.contains(&observation.key())))
        {
            let other = spooled(&self.root.join(folder), &observation)?;
            self.varies |= *folder == REPEAT && other != array;
            noise.include(&array, &other);
        }
        if math == Math::Strict {
            self.noises.insert(observation.key(), noise.clone());
        }
        let sha256 = digest::of_values(&array);
        let contents = if observation.keep || self.keep == Keep::All {
            let name = format!("{math}/{}", observation.key());
            Contents::Array(self.stored.entry(format!("{} {sha256}", array.layout)).or_insert(name).clone())
        } else {
            noise.keep_only_norm();
            Contents::Fingerprint(Fingerprint::of(&array, math == Math::Strict))
        };
        let (has_signal, non_finite) = survey(&array);
        Ok(Recorded {
            observation,
            layout: array.layout,
            sha256,
            has_signal,
            non_finite,
            noise,
            contents,
            written_zeros: None,
        })
    }
}

/// Whether any value is finite and not zero, and how many are not finite.
fn survey(array: &Array) -> (bool, u64) {
    array.numbers().map(|number| number.as_f64()).fold((false, 0), |(signal, non_finite), value| {
        (signal || value.is_finite() && value != 0.0, non_finite + u64::from(!value.is_finite()))
    })
}
