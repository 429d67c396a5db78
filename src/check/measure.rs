//! Runs the CUDA source several ways, and condenses the runs into a [`Reference`] with its noise.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::time::SystemTime;

use super::Runner;
use super::job::spooled;
use crate::array::Array;
use crate::backend::{Api, Device, Math};
use crate::case::Case;
use crate::error::Error;
use crate::frontend::DeviceCode;
use crate::golden::{Arrays, Contents, MadeFrom, Origin, Record, Recorded, RecordedRun, Reference};
use crate::run::{Observation, Outcome, Progress};
use crate::verdict::{Fingerprint, Noise};
use crate::{digest, files, frontend};

const REPEAT: &str = "repeat";

/// Which arrays a reference keeps whole.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keep {
    All,
    /// Those that the workload marks for a golden.
    Marked,
}

/// Strict and default mode always run, since their difference is the noise. So does a repeat of
/// strict mode wherever runs can vary.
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
    let run = |math: Math, folder: &str| {
        let outcome = runner.run(case, None, device, math, &root.join(folder));
        outcome.map_err(|error| error.within(format!("the reference on {}", device.id)))
    };
    let mut outcomes = BTreeMap::new();
    for math in [Math::Strict, Math::Default].into_iter().chain(fast.then_some(Math::Fast)) {
        outcomes.insert(math, run(math, &math.to_string())?);
    }
    let mut made: HashMap<String, HashSet<String>> =
        outcomes.iter().map(|(math, o)| (math.to_string(), keys(o))).collect();
    // The emulator is slow, and only atomics let the order of its blocks show.
    if device.api == Api::Cuda
        || case.reference.sources.closure()?.iter().any(|(_, text)| text.contains("atomic"))
    {
        made.insert(REPEAT.into(), keys(&run(Math::Strict, REPEAT)?));
    }

    let mut condenser = Condenser { root, made, keep, stored: HashMap::new(), noises: HashMap::new() };
    let mut runs = BTreeMap::new();
    for (math, Outcome { compiler, observations, timing, .. }) in outcomes {
        (runner.watcher)(&case.title(), Progress { doing: "measuring noise".into(), fraction: None });
        let observations =
            observations.into_iter().map(|o| condenser.condense(math, o)).collect::<Result<_, _>>()?;
        runs.insert(math, RecordedRun { compiler, timing, observations });
    }
    let code = frontend::device_code(&case.reference.sources)?;
    let (notes, library_calls) = (notes(case, device, &code), library_calls(&code));
    let origin = Origin {
        api: device.api,
        emulated: device.api != Api::Cuda,
        device: device.name.clone(),
        driver: device.driver.clone(),
        recorded: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        portproof: env!("CARGO_PKG_VERSION").into(),
    };
    Ok(Reference {
        record: Record { origin, made_from, notes, library_calls, runs },
        arrays: Arrays::Scratch(scratch),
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

/// The functions in the code whose results CUDA and OpenCL do not round correctly.
fn library_calls(code: &DeviceCode) -> Vec<String> {
    const INEXACT: &str = "sin cos tan sincos sinpi cospi asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp exp2 \
        exp10 expm1 log log2 log10 log1p pow cbrt rsqrt hypot erf erfc erfinv normcdf tgamma lgamma fdivide";
    let called = code
        .text
        .split('(')
        .filter_map(|before| before.trim_end().rsplit(|c: char| !c.is_alphanumeric() && c != '_').next());
    let is_inexact = |word: &&str| {
        let word = word.trim_start_matches('_');
        INEXACT
            .split(' ')
            .any(|name| word.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest == "f"))
    };
    called.filter(is_inexact).map(str::to_owned).collect::<BTreeSet<_>>().into_iter().collect()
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
            noise.include(&array, &spooled(&self.root.join(folder), &observation)?);
        }
        if math == Math::Strict {
            self.noises.insert(observation.key(), noise.clone());
        }
        let sha256 = digest::of_values(&array);
        let contents = if observation.keep || self.keep == Keep::All {
            let name = format!("{math}/{}", observation.key());
            Contents::Array(self.stored.entry(format!("{} {sha256}", array.layout)).or_insert(name).clone())
        } else {
            noise.by_exponent.clear();
            Contents::Fingerprint(Fingerprint::of(&array, math == Math::Strict))
        };
        let (has_signal, non_finite) = survey(&array);
        Ok(Recorded { observation, layout: array.layout, sha256, has_signal, non_finite, noise, contents })
    }
}

/// Whether any value is finite and not zero, and how many are not finite.
fn survey(array: &Array) -> (bool, u64) {
    array.numbers().map(|number| number.as_f64()).fold((false, 0), |(signal, non_finite), value| {
        (signal || value.is_finite() && value != 0.0, non_finite + u64::from(!value.is_finite()))
    })
}
