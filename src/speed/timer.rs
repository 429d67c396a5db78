//! Checks and times the reference and the ports of a case at one size.

use std::cell::OnceCell;
use std::rc::Rc;
use std::time::Duration;

use super::BenchOptions;
use super::digests::Digests;
use super::stopwatch::{Reading, Stopwatch, TimingPlan};
use crate::base::error::{Error, ErrorKind};
use crate::base::files;
use crate::base::verdict::Verdict;
use crate::case::golden::Reference;
use crate::case::{Case, Params, Port, Request};
use crate::device::backend::{Api, Device, DeviceKind, Math, Selector};
use crate::device::run::{Instruments, Purpose, Unobserved};
use crate::job::Runner;
use crate::prove::check::result::Row;
use crate::prove::check::{self, ReferenceKind};

/// How long the emulated reference may run, unless the case or the user gives it another time.
const EMULATION: Duration = Duration::from_secs(10);
const BUILT_IN_EMULATION: Duration = Duration::from_secs(600);

/// Strict mode's verdict if every check passed, and else the first that did not, with its reason.
#[derive(Clone, Debug)]
pub(super) struct Ruling {
    pub verdict: Verdict,
    pub reason: Option<String>,
}

impl Ruling {
    /// An error that is not the port's doing stays one.
    pub fn of_error(error: Error, port: Option<&Port>) -> Result<Self, Error> {
        let verdict = check::blame(&error, port).ok_or_else(|| error.clone())?;
        Ok(Self { verdict, reason: Some(error.message) })
    }
}

type FoundReference = OnceCell<Result<(ReferenceKind, Reference), Error>>;

pub(super) struct Timer {
    pub case: Case,
    wanted: Option<ReferenceKind>,
    /// The mode that is timed. Checks cover it and strict mode.
    pub math: Math,
    reference: Rc<FoundReference>,
    /// That of the case at its own size, which tells the outputs that the script does not observe.
    own_reference: Rc<FoundReference>,
    emulation: Duration,
    emulated: OnceCell<Result<(Device, Digests), Error>>,
}

impl Timer {
    fn new(case: Case, wanted: Option<ReferenceKind>, math: Math) -> Self {
        // It is not in their files, since a change to one makes users' stored tunings stale.
        let is_built_in =
            files::read_text(&case.request.path).is_ok_and(|text| crate::case::builtin::holds(&text));
        let emulation =
            case.bench.emulation.unwrap_or(if is_built_in { BUILT_IN_EMULATION } else { EMULATION });
        let (reference, own_reference) = Default::default();
        Self { case, wanted, math, reference, own_reference, emulation, emulated: OnceCell::new() }
    }

    /// Each parameter set at its own size, which is where its golden is: only overrides of ports' parameters hold.
    pub fn of_sets(
        case: &Case,
        set: Option<String>,
        wanted: Option<ReferenceKind>,
        math: Math,
    ) -> Result<Vec<Self>, Error> {
        case.require_proven()?;
        let mut request = Request { set, ..case.request.clone() };
        request.overrides.retain(|(name, _)| !case.params.contains_key(name));
        Ok(Case::load_sets(request)?.into_iter().map(|case| Self::new(case, wanted, math)).collect())
    }

    /// As [`Self::check`], with each of them.
    pub fn check_all(
        sets: &[Self],
        port: &str,
        device: Option<&Device>,
        runner: &Runner,
    ) -> Result<Ruling, Error> {
        let mut verdict = Verdict::Identical;
        for set in sets {
            let ruling = set.check(set.case.port(port)?, device, runner)?;
            if !ruling.verdict.passes() {
                return Ok(ruling);
            }
            verdict = verdict.max(ruling.verdict);
        }
        Ok(Ruling { verdict, reason: None })
    }

    /// The case at `size`, which the user's overrides outrank.
    pub fn resized(case: &Case, size: &Params, options: &BenchOptions) -> Result<Self, Error> {
        let size = size.iter().map(|(name, value)| (name.clone(), value.to_string()));
        let overrides = size.chain(case.request.overrides.iter().cloned()).collect();
        let resized =
            Self::new(Case::load(Request { overrides, ..case.request.clone() })?, None, options.math);
        Ok(Self { emulation: options.emulation.unwrap_or(resized.emulation), ..resized })
    }

    /// Its runs then also give the unobserved outputs that the check of `own` has compared.
    pub fn beside(self, own: &Self) -> Self {
        Self { own_reference: Rc::clone(&own.reference), ..self }
    }

    fn unobserved_outputs(&self, port: Option<&Port>) -> Unobserved {
        let Some(Ok((_, reference))) = self.own_reference.get() else { return Unobserved::Ignore };
        let mut shared = check::shared_unobserved(&self.case, port, reference, Math::Strict);
        shared.retain(|recorded| matches!(recorded.purpose, Purpose::Output | Purpose::State));
        check::named(&shared)
    }

    pub fn has_golden(&self) -> bool {
        self.case.golden.as_deref().is_some_and(|path| path.symlink_metadata().is_ok())
    }

    /// One emulated launch may take all the time that the reference has, and is silent meanwhile.
    pub fn for_reference(&self, runner: &Runner) -> Runner {
        Runner { timeout: Some(runner.timeout(&self.case).max(self.emulation)), ..runner.clone() }
    }

    /// The emulator, and what the reference gives on it in strict mode, if it ends in the time that it has.
    pub fn emulated(&self, runner: &Runner) -> Result<&(Device, Digests), Error> {
        let emulate = || {
            let (host, mut runner) = (Selector::any(Api::Host).first()?, self.for_reference(runner));
            runner.instruments.budget = Some(self.emulation);
            let digests = self.digests(None, &host, Math::Strict, &runner)?;
            Ok((host, digests))
        };
        self.emulated.get_or_init(emulate).as_ref().map_err(Error::clone)
    }

    pub fn reference(&self, runner: &Runner) -> Result<&(ReferenceKind, Reference), Error> {
        let find = || check::reference(&self.case, self.wanted, &[self.math], runner);
        self.reference.get_or_init(find).as_ref().map_err(Error::clone)
    }

    /// The reference, if a check has needed it.
    pub fn used_reference(&self) -> Option<&(ReferenceKind, Reference)> {
        self.reference.get()?.as_ref().ok()
    }

    pub fn judge(
        &self,
        port: &Port,
        device: Option<&Device>,
        math: Math,
        runner: &Runner,
    ) -> Result<Row, Error> {
        let (_, reference) = self.reference(runner)?;
        check::judge_port(&self.case, port, device, math, reference, runner, files::scratch_folder()?.path())
    }

    /// As `check` would. An error means that no port can be judged.
    pub fn check(&self, port: &Port, device: Option<&Device>, runner: &Runner) -> Result<Ruling, Error> {
        self.reference(runner)?;
        let mut strict = None;
        for math in [Math::Strict].into_iter().chain(Some(self.math).filter(|&math| math != Math::Strict)) {
            let judgement = match self.judge(port, device, math, runner) {
                Ok(row) => row.judgement,
                Err(error) => return Ruling::of_error(error, Some(port)),
            };
            if !judgement.verdict.passes() {
                let reason =
                    format!("{}, {math} mode: {}", self.case.title(), judgement.reason.unwrap_or_default());
                return Ok(Ruling { verdict: judgement.verdict, reason: Some(reason) });
            }
            strict.get_or_insert(judgement.verdict);
        }
        Ok(Ruling { verdict: strict.unwrap_or(Verdict::Inconclusive), reason: None })
    }

    pub fn time(
        &self,
        port: Option<&Port>,
        device: &Device,
        plan: TimingPlan,
        runner: &Runner,
    ) -> Result<Reading, Error> {
        self.read(port, device, self.math, plan, runner)
    }

    /// What one run gives.
    pub fn digests(
        &self,
        port: Option<&Port>,
        device: &Device,
        math: Math,
        runner: &Runner,
    ) -> Result<Digests, Error> {
        let plan = TimingPlan { repeats: 0, fill: Duration::ZERO, is_thorough: false };
        Ok(self.read(port, device, math, plan, runner)?.digests)
    }

    fn read(
        &self,
        port: Option<&Port>,
        device: &Device,
        math: Math,
        plan: TimingPlan,
        runner: &Runner,
    ) -> Result<Reading, Error> {
        let unobserved = self.unobserved_outputs(port);
        let (port, folder) = (port.map(|port| port.name.as_str()), files::scratch_folder()?);
        let mut runner = Runner {
            instruments: Instruments {
                unguarded: port.is_some() || plan.repeats > 0,
                budget: runner.instruments.budget,
                unobserved,
                ..Instruments::default()
            },
            ..runner.clone()
        };
        // NVIDIA's OpenCL tells a kernel's registers only when it really compiles it.
        runner.environment.extend(plan.is_thorough.then(|| ("CUDA_CACHE_DISABLE", "1".into())));
        if device.kind == DeviceKind::Gpu {
            // Large inputs and observations then reuse their pages, where glibc would fault in new ones for each.
            runner.environment.extend([
                ("MALLOC_MMAP_MAX_", "0".into()),
                ("MALLOC_TRIM_THRESHOLD_", u64::MAX.to_string().into()),
            ]);
        }
        let (job, _) = runner.job(&self.case, port, device, math, folder.path())?;
        let title = format!("{} {} on {}", self.case.title(), port.unwrap_or("reference"), device.id);
        let reading: Reading = runner.perform(&self.case, &title, &Stopwatch { job, plan })?;
        match reading.timed.launches {
            0 => Err(Error::new(
                ErrorKind::NoVerdict,
                "the run launches no kernel, so there is nothing to time",
            )),
            _ => Ok(reading),
        }
    }
}
