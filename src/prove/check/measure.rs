//! Runs the CUDA source several ways, and condenses the runs into a [`Reference`] with its noise.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use super::probing::Prober;
use super::races::{self, Search};
use super::{dirty, probing, rows};
use crate::base::array::Array;
use crate::base::error::Error;
use crate::base::error::ErrorKind;
use crate::base::verdict::Slicing;
use crate::base::verdict::{Fingerprint, Noise};
use crate::base::{digest, files};
use crate::case::Case;
use crate::case::golden::{
    Arrays, Contents, MadeFrom, Order, Origin, Record, Recorded, RecordedRun, Reference,
};
use crate::device::backend::{Api, Device, Math, Selector};
use crate::device::probe::{self, Probe, Schedule};
use crate::device::run::{
    Inputs, Instruments, Observation, Outcome, Progress, Purpose, Timing, Unobserved, UnobservedArray,
};
use crate::job::spooled;
use crate::job::{Runner, trace};
use crate::source::frontend::{self, DeviceCode};

const REPEAT: &str = "repeat";
/// The emulator adds to a GPU's runs only if they have no more threads than this.
const MOST_EMULATED_THREADS: f64 = 2e7;
/// Or until one of its runs takes this long. A GPU that has so much work shows other orders by itself.
const MOST_EMULATED_TIME: Duration = Duration::from_secs(20);

/// Which arrays a reference keeps whole.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keep {
    All,
    /// Those that the workload marks for a golden.
    Marked,
}

/// Strict and default mode always run, since their difference is the noise. So do a repeat on a GPU,
/// other orders for a source with atomics, and the dirty runs. The other probes run now for a golden, and else when they are needed.
///
/// A golden lists the source's races if its runs vary. The emulator records none of a source that races, and its error lists them.
pub(crate) fn measure(
    case: &Case,
    device: &Device,
    modes: &[Math],
    keep: Keep,
    runner: &Runner,
) -> Result<Reference, Error> {
    let measured = measure_runs(case, device, modes, keep, runner);
    if keep == Keep::All {
        return measured;
    }
    let mut reference = measured.map_err(|error| races::with_every_race(error, case, runner))?;
    if !reference.varying.is_empty() && !races::is_known_to_be_free(case) {
        // `check` looks again, so a search that fails costs the golden nothing.
        reference.record.races =
            Search::on(case, device, runner).map(|search| search.survey.races).unwrap_or_default();
    }
    Ok(reference)
}

fn measure_runs(
    case: &Case,
    device: &Device,
    modes: &[Math],
    keep: Keep,
    runner: &Runner,
) -> Result<Reference, Error> {
    let made_from = MadeFrom::of(case)?;
    let scratch = files::scratch_folder()?;
    let root = scratch.path();
    let run_with = |math: Math, folder: &str, base: Instruments| {
        let instruments = Instruments {
            inputs: Inputs::Find,
            unobserved: Unobserved::Written,
            watches_kernels: folder == Math::Strict.to_string(),
            budget: runner.instruments.budget,
            ..base
        };
        let outcome = runner.aside(case, None, instruments).run(case, None, device, math, &root.join(folder));
        outcome.map_err(|error| error.within(format!("the reference on {}", device.id)))
    };
    let run = |math: Math, folder: &str| run_with(math, folder, Instruments::default());
    let (mut outcomes, mut no_default_mode) = (BTreeMap::new(), None);
    let has_loosening_flags = case.reference.flags.iter().any(|flag| crate::case::loosens(flag));
    for math in
        [Math::Strict, Math::Default].into_iter().chain(modes.contains(&Math::Fast).then_some(Math::Fast))
    {
        let outcome = match run(math, &math.to_string()) {
            // The emulator has none of a GPU's approximations. A run without them still gives strict mode its noise.
            Err(error)
                if error.kind == ErrorKind::Unsupported
                    && (math, keep) == (Math::Default, Keep::All)
                    && has_loosening_flags =>
            {
                no_default_mode = Some(error);
                run_with(
                    math,
                    &math.to_string(),
                    Instruments { drops_loosening_flags: true, ..Instruments::default() },
                )
            }
            outcome => outcome,
        };
        outcomes.insert(math, outcome?);
    }
    let mut made: HashMap<String, HashSet<String>> =
        outcomes.iter().map(|(math, outcome)| (math.to_string(), outcome.keys())).collect();
    let code = frontend::device_code(&case.reference.sources)?;
    let has_atomics = probe::has_atomics(&code.text);
    if device.api == Api::Cuda {
        made.insert(REPEAT.into(), run(Math::Strict, REPEAT)?.keys());
    }
    let strict = outcomes[&Math::Strict].clone();
    let mut orders = vec![[Math::Strict.to_string(), REPEAT.into()]];
    if has_atomics {
        orders.extend(run_in_other_orders(case, device, strict.timing, root, runner, &mut made)?);
    }

    let mut inputs = strict.inputs.clone();
    inputs.retain(|name| outcomes.values().all(|outcome| outcome.inputs.contains(name)));
    let mut condenser = Condenser {
        root,
        made,
        orders,
        keep,
        stored: HashMap::new(),
        noises: HashMap::new(),
        varies: false,
        varying: BTreeSet::new(),
    };
    let mut runs = BTreeMap::new();
    for (math, outcome) in outcomes {
        (runner.watcher)(&case.title(), Progress { doing: "measuring noise".into(), fraction: None });
        runs.insert(math, condenser.condense_run(math, outcome)?);
    }
    let mut kernels = strict.kernels;
    let recorded = runs.get_mut(&Math::Strict).expect("strict mode has run");
    let side = dirty::DirtySide {
        case,
        port: None,
        device: Some(device),
        math: Math::Strict,
        runner,
        unobserved: Unobserved::Named(
            recorded.unobserved.iter().map(|r| r.observation.buffer().into()).collect(),
        ),
        spool: &root.join(Math::Strict.to_string()),
        timing: strict.timing,
    };
    let arrays = recorded.observations.iter_mut().chain(&mut recorded.unobserved).collect();
    let dirty_runs =
        side.record(&strict.blank_outputs, &mut dirty::Known { arrays, kernels: &mut kernels }, root)?;
    let (notes, library_calls) = (notes(case, device, &code), probe::library_calls(&code.text));
    let origin = Origin {
        api: Some(device.api),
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
        kernels: Some(kernels),
        dirty_runs,
        blank_buffers: [strict.blank_outputs, strict.blank_inputs].concat(),
        races: Vec::new(),
        runs,
        application: None,
    };
    if keep == Keep::Marked {
        let prober = Prober { case, device, record: &record, root, runner };
        record.probes = Some(prober.with_wide(prober.quick()?)?);
        if !condenser.varies {
            let budget = probing::budget(case, runner, record.runs[&Math::Strict].timing.seconds);
            record.launches = Some(trace::record(case, device, 3 * budget, runner, root)?);
        }
    }
    let live = Some((device.clone(), OnceLock::new()));
    Ok(Reference {
        live,
        no_default_mode,
        varying: condenser.varying,
        ..Reference::new(record, Arrays::Scratch(scratch))
    })
}

/// Runs the emulator with its threads in other orders, since a GPU shows another order only now and then.
/// Gives the pairs of folders that differ in nothing but the order, and adds each folder to `made`.
fn run_in_other_orders(
    case: &Case,
    device: &Device,
    timing: Timing,
    root: &Path,
    runner: &Runner,
    made: &mut HashMap<String, HashSet<String>>,
) -> Result<Vec<[String; 2]>, Error> {
    let (host, first, schedules) = match Selector::any(Api::Host).first() {
        _ if device.api == Api::Host => {
            (device.clone(), Math::Strict.to_string(), &[Schedule::Reverse, Schedule::Shuffled][..])
        }
        Ok(host) if timing.threads <= MOST_EMULATED_THREADS => (
            host,
            format!("{:?}", Schedule::Forward),
            &[Schedule::Forward, Schedule::Reverse, Schedule::Shuffled][..],
        ),
        _ => return Ok(Vec::new()),
    };
    let is_beside_a_gpu = device.api != Api::Host;
    let hurried = Runner { timeout: Some(MOST_EMULATED_TIME), watchdog: None, ..runner.clone() };
    let runner = if is_beside_a_gpu { &hurried } else { runner };
    let mut pairs = Vec::new();
    for &schedule in schedules {
        let folder = format!("{schedule:?}");
        let ordered = probing::instruments(case, runner, Probe::Order(schedule), timing.seconds);
        let Ok(outcome) = probing::try_run(case, None, &host, ordered, runner, &root.join(&folder))? else {
            break;
        };
        made.insert(folder.clone(), outcome.keys());
        pairs.push([first.clone(), folder]);
    }
    Ok(pairs)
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

struct Condenser<'a> {
    root: &'a Path,
    /// For each run's folder, the observations in it. A steered run may make more in one mode than in another.
    made: HashMap<String, HashSet<String>>,
    /// The pairs of folders whose runs differ only in the order of their threads.
    orders: Vec<[String; 2]>,
    keep: Keep,
    /// The name of each array kept so far, by layout and hash, so that equal ones are stored once.
    stored: HashMap<String, String>,
    /// What strict mode measured, which holds for the other modes too.
    noises: HashMap<String, (Noise, Order)>,
    /// Whether another order gave other bits.
    varies: bool,
    /// The keys of the observations in which the repeat on a GPU did.
    varying: BTreeSet<String>,
}

impl Condenser<'_> {
    fn condense_run(&mut self, math: Math, outcome: Outcome) -> Result<RecordedRun, Error> {
        let Outcome { compiler, timing, .. } = outcome;
        let mut run = RecordedRun { compiler, timing, observations: Vec::new(), unobserved: Vec::new() };
        for observation in outcome.observations {
            run.observations.push(self.condense(math, observation)?);
        }
        for UnobservedArray { observation, purpose } in outcome.unobserved {
            run.unobserved.push(Recorded { purpose, ..self.condense(math, observation)? });
        }
        self.find_unrelated_orders(&mut run.observations)?;
        Ok(run)
    }

    /// An observation in one run's folder, if that run made it.
    fn array(&self, folder: &str, observation: &Observation) -> Result<Option<Array>, Error> {
        let is_made = self.made.get(folder).is_some_and(|keys| keys.contains(&observation.key()));
        is_made.then(|| spooled(&self.root.join(folder), observation)).transpose()
    }

    /// An observation from each pair of runs that differ only in the order of their threads.
    fn in_each_order(&self, observation: &Observation) -> Result<Vec<Option<[Array; 2]>>, Error> {
        let both = |[one, other]: &[String; 2]| {
            let Some(other) = self.array(other, observation)? else { return Ok(None) };
            Ok(self.array(one, observation)?.filter(|one| one.layout == other.layout).map(|one| [one, other]))
        };
        self.orders.iter().map(both).collect()
    }

    /// Notes which permuted arrays of one moment do not move together, and so are not columns of one table.
    fn find_unrelated_orders(&self, observations: &mut [Recorded]) -> Result<(), Error> {
        let is_one_moment = |a: &Recorded, b: &Recorded| a.observation.launches == b.observation.launches;
        for moment in observations.chunk_by_mut(is_one_moment) {
            let mut earlier: Vec<(String, Vec<Option<[Array; 2]>>)> = Vec::new();
            for Recorded { observation, order, .. } in moment {
                let Order::Permuted { apart_from } = order else { continue };
                let own = self.in_each_order(observation)?;
                let are_torn = |(one, other): (&Option<[Array; 2]>, &Option<[Array; 2]>)| {
                    one.as_ref().zip(other.as_ref()).is_some_and(|([a, a_again], [b, b_again])| {
                        rows::row_count(a) == rows::row_count(b)
                            && !rows::have_the_same_rows(&[a, b], &[a_again, b_again])
                    })
                };
                let unrelated = earlier.iter().filter(|(_, theirs)| own.iter().zip(theirs).any(are_torn));
                apart_from.extend(unrelated.map(|(name, _)| name.clone()));
                earlier.push((observation.buffer().to_owned(), own));
            }
        }
        Ok(())
    }

    fn condense(&mut self, math: Math, observation: Observation) -> Result<Recorded, Error> {
        let array = spooled(&self.root.join(math.to_string()), &observation)?;
        let (mut noise, mut order) = self.noises.get(&observation.key()).cloned().unwrap_or_default();
        let other_mode = match math {
            Math::Strict => self.array("default", &observation)?,
            Math::Default => None,
            Math::Fast => self.array("strict", &observation)?,
        };
        other_mode.iter().for_each(|other| noise.include(&array, other));
        if math == Math::Strict {
            if self.array(REPEAT, &observation)?.is_some_and(|repeated| repeated != array) {
                self.varying.insert(observation.key());
            }
            for [one, other] in self.in_each_order(&observation)?.iter().flatten() {
                self.varies |= one != other;
                noise.include(one, other);
                order = order.max(rows::order_between(one, other));
            }
            self.noises.insert(observation.key(), (noise.clone(), order.clone()));
        }
        let sha256 = digest::of_values(&array);
        let contents = if observation.keep || self.keep == Keep::All {
            let name = format!("{math}/{}", observation.key());
            Contents::Array(self.stored.entry(format!("{} {sha256}", array.layout)).or_insert(name).clone())
        } else {
            noise.keep_only_norm();
            let slicing = if math == Math::Strict { Slicing::Banded } else { Slicing::Whole };
            Contents::Fingerprint(Fingerprint::of(&array, slicing))
        };
        let count = |is: fn(f64) -> bool| array.numbers().filter(|number| is(number.as_f64())).count() as u64;
        let (zeros, non_finite) = (count(|value| value == 0.0), count(|value| !value.is_finite()));
        Ok(Recorded {
            observation,
            sha256,
            has_signal: zeros + non_finite < array.layout.elements() as u64,
            layout: array.layout,
            zeros,
            non_finite,
            untouched: 0,
            noise,
            order,
            purpose: Purpose::default(),
            contents,
            written_zeros: None,
        })
    }
}
