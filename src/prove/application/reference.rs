//! Builds and runs the application in each mode, and condenses the runs into a [`Reference`] with its noise.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::{Instant, SystemTime};

use super::facts::Facts;
use super::outputs::Written;
use super::program::{CHEAP_SECONDS, Program, application, let_the_clock_tick};
use super::provenance::MIGRATED;
use crate::base::array::Array;
use crate::base::error::{Error, ErrorKind};
use crate::base::formats::npy;
use crate::base::text::scientific;
use crate::base::verdict::Noise;
use crate::base::{digest, files};
use crate::case::Case;
use crate::case::golden::{
    ApplicationRecord, Arrays, Contents, MadeFrom, Order, Origin, Probes, Record, Recorded, RecordedRun,
    Reference,
};
use crate::device::backend::Math;
use crate::device::run::{Observation, Purpose, Timing};
use crate::job::Runner;
use crate::prove::check::{ReferenceKind, order_between};

/// Runs in each mode, and in one whose runs are cheap and differ.
const LEAST_RUNS: usize = 2;
const MOST_RUNS: usize = 5;

/// The golden if there is one, else the application itself. A stale or damaged golden has no fallback.
pub(crate) fn reference(
    case: &Case,
    wanted: Option<ReferenceKind>,
    modes: &[Math],
    runner: &Runner,
) -> Result<(ReferenceKind, Reference), Error> {
    let no_verdict = |message: String| Err(Error::new(ErrorKind::NoVerdict, message));
    let path = case.golden.as_deref().unwrap_or(Path::new("golden"));
    match (wanted, path.symlink_metadata().is_ok()) {
        (Some(ReferenceKind::Cuda | ReferenceKind::Host), _) => Err(Error::bad_input(format!(
            "`{}` is an application case, so its reference is `golden` or `application`",
            case.name
        ))),
        (None | Some(ReferenceKind::Golden), true) => {
            let golden = Reference::from_golden(path, case)?;
            if modes.iter().any(|math| !golden.record.runs.contains_key(math)) {
                return no_verdict(
                    "the golden has no fast mode; record it again with `record --force --math fast`".into(),
                );
            }
            Ok((ReferenceKind::Golden, golden))
        }
        (Some(ReferenceKind::Golden), false) => {
            no_verdict(format!("there is no golden at {}; `portproof record` makes it", path.display()))
        }
        (Some(ReferenceKind::Application), _) => {
            Ok((ReferenceKind::Application, measure(case, modes, runner)?))
        }
        (None, false) => match measure(case, modes, runner) {
            Ok(live) => Ok((ReferenceKind::Application, live)),
            Err(error) => no_verdict(format!(
                "{error}\nif it cannot run here, `portproof record` stores its outputs on a machine where it can"
            )),
        },
    }
}

/// The runs of one build.
struct Runs {
    all: Vec<Written>,
    facts: Facts,
}

/// Strict and default mode always run, since their difference is the noise. No error here is a port's.
pub(crate) fn measure(case: &Case, modes: &[Math], runner: &Runner) -> Result<Reference, Error> {
    let (mut builds, mut recorded) = (BTreeMap::new(), ApplicationRecord::default());
    let mut first_run = None;
    for math in
        [Math::Strict, Math::Default].into_iter().chain(modes.contains(&Math::Fast).then_some(Math::Fast))
    {
        let runs = run_build(case, math, runner, &mut first_run, &mut recorded).map_err(|error| {
            Error::new(ErrorKind::NoVerdict, format!("the reference, in {math} mode: {error}"))
        })?;
        builds.insert(math, runs);
    }

    let scratch = files::scratch_folder()?;
    let mut store = Store { folder: scratch.path(), names: HashMap::new() };
    let (mut runs, mut sources) = (BTreeMap::new(), BTreeMap::new());
    for (&math, Runs { all, facts }) in &builds {
        let condense = |observation| condense(observation, math, &builds, &mut store);
        let observations = all[0].observations.iter().map(condense).collect::<Result<_, _>>()?;
        let timing = Timing {
            seconds: all.iter().map(|run| run.seconds).fold(f64::INFINITY, f64::min),
            ..Timing::default()
        };
        runs.insert(
            math,
            RecordedRun { compiler: facts.compiler.clone(), timing, observations, unobserved: Vec::new() },
        );
        for (number, run) in all.iter().enumerate() {
            for (name, text) in &run.texts {
                let stored = store.keep(
                    format!("{math}/{name}.{number}"),
                    &Array::from_slice(&[text.len()], text.as_bytes()),
                )?;
                let known = recorded.texts.entry(name.clone()).or_default().entry(math).or_default();
                if !known.contains(&stored) {
                    known.push(stored);
                }
            }
            recorded.output_files.extend(run.hashes.values().cloned());
        }
        sources.extend(facts.sources.clone());
        recorded.compiled_sources.extend(facts.compiled_sources.iter().cloned());
        recorded.identities.extend(facts.identities.clone());
    }
    // What it reads before it changes it is an input.
    recorded.other_files.retain(|name| !sources.contains_key(name));

    let facts = &builds[&Math::Default].facts;
    recorded.variations = variations(&builds)?;
    let sentence = |(name, &distance): (&String, &f64)| {
        let distance = scientific(distance);
        format!(
            "`{name}` moves by {distance} between runs of the reference, as with atomics, a race or a random seed"
        )
    };
    let mut notes: Vec<String> = recorded.variations.iter().map(sentence).collect();
    if facts.compiler.name.contains(MIGRATED) {
        notes.push("the reference is itself a migration by portproof, and not a build by nvcc".into());
    }
    let record = Record {
        races: Vec::new(),
        origin: Origin {
            api: None,
            emulated: false,
            device: facts.ran_on.clone(),
            driver: String::new(),
            recorded: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            portproof: env!("CARGO_PKG_VERSION").into(),
        },
        made_from: MadeFrom::of(case)?.with_sources(sources),
        notes,
        library_calls: Vec::new(),
        inputs: Vec::new(),
        is_repeatable: recorded.variations.is_empty(),
        // No probe can edit a program.
        probes: Some(Probes::default()),
        launches: None,
        kernels: None,
        dirty_runs: Vec::new(),
        blank_buffers: Vec::new(),
        runs,
        application: Some(recorded),
    };
    Ok(Reference::new(record, Arrays::Scratch(scratch)))
}

/// `first_run` is when the first run of any build ended.
fn run_build(
    case: &Case,
    math: Math,
    runner: &Runner,
    first_run: &mut Option<Instant>,
    recorded: &mut ApplicationRecord,
) -> Result<Runs, Error> {
    let mut program = Program::build(case, &application(case).reference, math, None, runner)?;
    let mut all = vec![program.run()?];
    recorded.other_files.extend(program.other_files().iter().map(|path| path.display().to_string()));
    let start = *first_run.get_or_insert_with(Instant::now);
    let_the_clock_tick(start);
    let differ = |all: &[Written]| all.iter().any(|run| run.hashes != all[0].hashes);
    while all.len() < LEAST_RUNS || all.len() < MOST_RUNS && all[0].seconds <= CHEAP_SECONDS && differ(&all) {
        all.push(program.run()?);
    }
    Ok(Runs { all, facts: program.facts().expect("it has run").clone() })
}

/// Keeps arrays for a [`Reference`], and equal ones once.
struct Store<'a> {
    folder: &'a Path,
    names: HashMap<String, String>,
}

impl Store<'_> {
    /// Gives the name that the array has there.
    fn keep(&mut self, name: String, array: &Array) -> Result<String, Error> {
        let key = format!("{} {}", array.layout, digest::of_values(array));
        if !self.names.contains_key(&key) {
            npy::write(&self.folder.join(format!("{name}.npy")), array)?;
        }
        Ok(self.names.entry(key).or_insert(name).clone())
    }
}

/// The array in a run, if that has it with the layout of `like`.
fn counterpart(run: &Written, observation: &Observation, like: &Array) -> Result<Option<Array>, Error> {
    if !run.observations.contains(observation) {
        return Ok(None);
    }
    Ok(Some(run.array(observation)?).filter(|array| array.layout == like.layout))
}

/// The noise is the largest difference from any other run. Fast mode's runs count only for fast mode.
fn condense(
    observation: &Observation,
    math: Math,
    builds: &BTreeMap<Math, Runs>,
    store: &mut Store<'_>,
) -> Result<Recorded, Error> {
    let array = builds[&math].all[0].array(observation)?;
    let (mut noise, mut order) = (Noise::default(), Order::Fixed);
    for (&mode, runs) in builds.iter().filter(|&(&mode, _)| mode != Math::Fast || math == Math::Fast) {
        for (number, run) in runs.all.iter().enumerate() {
            if number > 0 && run.hashes == runs.all[0].hashes {
                continue;
            }
            let other = counterpart(run, observation, &array)?;
            if let Some(other) = &other {
                noise.include(&array, other);
            }
            if mode == math {
                order = order.max(other.map_or(Order::Varies, |other| order_between(&array, &other)));
            }
        }
    }
    let count = |is: fn(f64) -> bool| array.numbers().filter(|number| is(number.as_f64())).count() as u64;
    let (zeros, non_finite) = (count(|value| value == 0.0), count(|value| !value.is_finite()));
    Ok(Recorded {
        observation: observation.clone(),
        sha256: digest::of_values(&array),
        has_signal: zeros + non_finite < array.layout.elements() as u64,
        contents: Contents::Array(store.keep(format!("{math}/{}", observation.key()), &array)?),
        layout: array.layout,
        zeros,
        non_finite,
        untouched: 0,
        noise,
        order,
        purpose: Purpose::default(),
        written_zeros: None,
    })
}

/// The relative L2 distance of each array that differs between runs of one build.
fn variations(builds: &BTreeMap<Math, Runs>) -> Result<BTreeMap<String, f64>, Error> {
    let mut largest: BTreeMap<String, f64> = BTreeMap::new();
    for Runs { all, .. } in builds.values() {
        for run in all.iter().filter(|run| run.hashes != all[0].hashes) {
            for observation in &all[0].observations {
                let first = all[0].array(observation)?;
                let distance = match counterpart(run, observation, &first)? {
                    Some(other) if digest::of_values(&other) == digest::of_values(&first) => continue,
                    Some(other) => Noise::of_norm(&first, &other).relative_l2,
                    None => 1.0,
                };
                let known = largest.entry(observation.name.clone()).or_default();
                *known = known.max(distance);
            }
        }
    }
    Ok(largest)
}
