//! Checks the ports of a case against its reference: every port, on every device, in every mode.

mod appeal;
mod coverage;
mod early;
mod guards;
mod job;
mod judge;
mod measure;
mod port_probes;
mod probing;
mod program;
mod runner;
mod trial;
pub(crate) mod worker;

use std::path::Path;

pub(crate) use coverage::note_unlaunched;
pub(crate) use early::EarlyJudge;
pub(crate) use guards::variation;
pub(crate) use job::{Job, spool, spooled};
pub(crate) use measure::{Keep, measure};
pub(crate) use probing::budget;
pub(crate) use program::PLACEHOLDERS;
pub(crate) use runner::{Runner, Watcher, port_program};

use self::probing::Prober;
use self::trial::Trial;
use crate::backend::{Api, Device, Math, Selector};
use crate::case::{Case, Port};
use crate::error::{Error, ErrorKind};
use crate::files;
use crate::golden::{Probes, Reference};
use crate::report::{CaseReport, Judgement, ReferenceReport, Row, figure};
use crate::verdict::Verdict;

/// Where the expected results come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ReferenceKind {
    /// The results that `record` stored.
    Golden,
    /// The CUDA source, run now on an NVIDIA GPU.
    Cuda,
    /// The CUDA source, emulated now on the CPU.
    Host,
}

impl ReferenceKind {
    /// The live reference that runs on an API.
    pub(crate) fn of(api: Api) -> Self {
        if api == Api::Cuda { Self::Cuda } else { Self::Host }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    /// Every port if empty.
    pub ports: Vec<String>,
    /// Every OpenCL device if empty. On `cuda` or `host` it is the CUDA source itself that is checked.
    pub on: Vec<Selector>,
    /// Strict and default if empty.
    pub modes: Vec<Math>,
    /// The best that there is if `None`.
    pub reference: Option<ReferenceKind>,
    /// Whether each row gets figures for a report.
    pub draws: bool,
}

/// A port, or the CUDA source, and where it is to run.
struct Subject<'a> {
    port: Option<&'a Port>,
    /// A program has no device. The error is why there is none for an OpenCL port.
    device: Result<Option<Device>, Error>,
    /// Whether the user asked for it by name, so that skipping it leaves no verdict.
    is_named: bool,
}

/// An error is bad input. Whatever else prevents a verdict is in the report.
pub(crate) fn check(case: &Case, options: &Options, runner: &Runner) -> Result<CaseReport, Error> {
    let mut report = CaseReport::new(case);
    report.notes.extend(case.gaps.iter().map(|gap| format!("{}{gap}", crate::report::NOT_COVERED)));
    match fill(&mut report, case, options, runner) {
        Err(error) if error.is_the_users() => return Err(error),
        Err(error) => report.problem = Some(error.message),
        Ok(()) => {}
    }
    if let Some(why) = &case.unproven {
        let also = report.problem.take().map(|problem| format!("; also, {problem}")).unwrap_or_default();
        report.problem = Some(format!(
            "the case is not proven: {why}. Capture it again, or remove `unproven` from {} once you know that \
             the case does what the application does{also}",
            case.request.path.display()
        ));
    }
    // A probe that runs twice can fail twice for one reason.
    let mut said = std::collections::HashSet::new();
    report.notes.retain(|note| said.insert(note.clone()));
    Ok(report)
}

fn fill(report: &mut CaseReport, case: &Case, options: &Options, runner: &Runner) -> Result<(), Error> {
    let mut subjects = subjects(case, options)?;
    subjects.retain(|subject| match (subject.port, &subject.device) {
        (Some(port), Ok(Some(device))) if options.ports.is_empty() && !port.is_meant_for(device) => {
            let (name, id) = (&port.name, &device.id);
            let kind = port.only_on.unwrap_or(device.kind).name().to_uppercase();
            report.notes.push(format!(
                "`{name}` is for {kind}s, and was not checked on {id}; `--port {name}` checks it"
            ));
            false
        }
        _ => true,
    });
    if subjects.iter().all(|subject| subject.device.is_err()) {
        let first = subjects.into_iter().find_map(|subject| subject.device.err());
        return Err(first
            .unwrap_or_else(|| Error::new(ErrorKind::NoVerdict, "no port of the case runs on that device")));
    }
    report.left_out = left_out(case, &subjects);
    let mut modes =
        if options.modes.is_empty() { vec![Math::Strict, Math::Default] } else { options.modes.clone() };
    modes.sort();
    modes.dedup();
    let (kind, reference) = reference(case, options.reference, modes.contains(&Math::Fast), runner)?;
    report.reference = Some(ReferenceReport::new(kind, case, &reference.record));
    report.notes.extend_from_slice(&reference.record.notes);
    let all_zero = reference.record.runs[&modes[0]].all_zero();
    if !all_zero.is_empty() {
        report.notes.push(format!("the reference leaves these all zero: {}", all_zero.join(", ")));
    }
    for subject in &subjects {
        let mut hung = false;
        for &math in &modes {
            let mut row =
                Row::new(subject.port, subject.device.clone().ok().flatten(), math, subject.is_named);
            let result = match hung {
                true => Err(Error::new(ErrorKind::Unsupported, "it hung in the mode before")),
                false => subject.device.clone().and_then(|device| {
                    let (port, device, is_first_mode) = (subject.port, device.as_ref(), math == modes[0]);
                    let trial = Trial { case, port, device, reference: &reference, runner, is_first_mode };
                    let spool = files::scratch_folder()?;
                    trial.hold(&mut row, spool.path())?;
                    if options.draws {
                        row.figures =
                            Some(figure::draw(case, &reference, &row, spool.path(), &mut report.drawings));
                    }
                    Ok(())
                }),
            };
            if let Err(error) = result {
                row.failure = Some(error.kind);
                hung |= error.kind == ErrorKind::Timeout;
                row.judgement = Judgement::without_run(
                    blame(&error, subject.port).ok_or_else(|| error.clone())?,
                    error.message,
                );
            }
            report.results.push(row);
        }
    }
    report.notes.extend(reference.probes().iter().flat_map(|probes| probes.notes()));
    Ok(())
}

/// The ports that are not among the subjects, but for those that are meant for another kind of device.
fn left_out(case: &Case, subjects: &[Subject<'_>]) -> Vec<String> {
    let devices = || subjects.iter().filter_map(|subject| subject.device.as_ref().ok()?.as_ref());
    let is_due = |port: &&Port| port.only_on.is_none() || devices().any(|device| port.is_meant_for(device));
    let is_checked = |port: &Port| subjects.iter().any(|s| s.port.is_some_and(|p| p.name == port.name));
    case.ports.iter().filter(is_due).filter(|port| !is_checked(port)).map(|port| port.name.clone()).collect()
}

/// One port on one device in one mode, exactly as `check` judges it. Its observations stay in `spool`.
/// A port that crashes, hangs or does not build gives that error.
pub(crate) fn judge_port<'a>(
    case: &Case,
    port: &Port,
    device: impl Into<Option<&'a Device>>,
    math: Math,
    reference: &Reference,
    runner: &Runner,
    spool: &Path,
) -> Result<Row, Error> {
    let device = device.into();
    let mut row = Row::new(Some(port), device.cloned(), math, true);
    let is_first_mode = math == Math::Strict;
    Trial { case, port: Some(port), device, reference, runner, is_first_mode }.hold(&mut row, spool)?;
    Ok(row)
}

/// The verdict that an error earns a port, or `None` if it is not the port's doing.
pub(crate) fn blame(error: &Error, port: Option<&Port>) -> Option<Verdict> {
    match error.kind {
        ErrorKind::Unsupported | ErrorKind::Unavailable => Some(Verdict::Skipped),
        ErrorKind::NoVerdict => None,
        // The reference ran the shared script to its end, so there the port's values must have led it astray.
        ErrorKind::BadInput if port.is_none_or(|port| port.has_own_script) => None,
        _ => Some(Verdict::Failed),
    }
}

fn subjects<'a>(case: &'a Case, options: &Options) -> Result<Vec<Subject<'a>>, Error> {
    let named: Vec<&Port> = options.ports.iter().map(|name| case.port(name)).collect::<Result<_, _>>()?;
    let has_named_ports = !named.is_empty();
    let ports = if has_named_ports { named } else { case.ports.iter().collect() };
    let any_opencl = [Selector::any(Api::Opencl)];
    let selectors = if options.on.is_empty() { &any_opencl } else { &options.on[..] };

    let mut subjects: Vec<Subject<'_>> = Vec::new();
    let mut add = |port: Option<&'a Port>, selector: &Selector| {
        let devices: Vec<Result<Option<Device>, Error>> = match selector.devices() {
            Ok(devices) => devices.into_iter().map(|device| Ok(Some(device))).collect(),
            Err(error) => vec![Err(Error::from(error))],
        };
        for device in devices {
            let is_named = has_named_ports
                || !options.on.is_empty() && (selector.name.is_some() || port.is_none() || device.is_err());
            let is_same = |s: &Subject<'_>| {
                s.port.map(|p| &p.name) == port.map(|p| &p.name)
                    && s.device.as_ref().ok() == device.as_ref().ok()
            };
            if device.is_err() || !subjects.iter().any(is_same) {
                subjects.push(Subject { port, device, is_named });
            }
        }
    };
    let for_cuda = || selectors.iter().filter(|selector| selector.api != Api::Opencl);
    let in_cuda = || ports.iter().filter(|port| has_named_ports && port.in_cuda.is_some());
    for selector in for_cuda() {
        add(None, selector);
        in_cuda().for_each(|port| add(Some(port), selector));
    }
    for port in ports.iter().filter(|port| port.runs_on_opencl()) {
        let mut on_opencl = selectors.iter().filter(|selector| selector.api == Api::Opencl).peekable();
        if has_named_ports && on_opencl.peek().is_none() && port.in_cuda.is_none() {
            return Err(Error::bad_input(format!(
                "the port `{}` needs an OpenCL device; add `--on opencl`",
                port.name
            )));
        }
        on_opencl.for_each(|selector| add(Some(port), selector));
    }
    let programs = ports.iter().filter(|port| !port.runs_on_opencl());
    let programs = programs.filter(|_| has_named_ports || options.on.is_empty());
    subjects.extend(programs.map(|&port| Subject {
        port: Some(port),
        device: Ok(None),
        is_named: has_named_ports,
    }));
    Ok(subjects)
}

/// The golden if there is one, else `cuda`, else `host`. A stale or damaged golden has no fallback.
pub(crate) fn reference(
    case: &Case,
    wanted: Option<ReferenceKind>,
    fast: bool,
    runner: &Runner,
) -> Result<(ReferenceKind, Reference), Error> {
    let live = |api: Api| {
        let device = Selector::any(api).first()?;
        Ok((ReferenceKind::of(api), measure(case, &device, fast, Keep::All, runner)?))
    };
    let golden = case.golden.as_deref().filter(|path| path.symlink_metadata().is_ok());
    match (wanted, golden) {
        (None | Some(ReferenceKind::Golden), Some(path)) => {
            let golden = Reference::from_golden(path, case)?;
            if fast && !golden.record.runs.contains_key(&Math::Fast) {
                let message =
                    "the golden has no fast mode; record it again with `record --force --math fast`";
                return Err(Error::new(ErrorKind::NoVerdict, message));
            }
            Ok((ReferenceKind::Golden, golden))
        }
        (Some(ReferenceKind::Golden), None) => {
            let place = case.golden.as_deref().unwrap_or(Path::new("golden")).display();
            Err(Error::new(
                ErrorKind::NoVerdict,
                format!("there is no golden at {place}; `portproof record` makes it"),
            ))
        }
        (Some(ReferenceKind::Cuda), _) => live(Api::Cuda),
        (Some(ReferenceKind::Host), _) => live(Api::Host),
        (None, None) => live(Api::Cuda).or_else(|error: Error| match error.kind {
            ErrorKind::Unavailable => live(Api::Host),
            _ => Err(error),
        }),
    }
}

/// The probes of a reference, which a live one runs when they are first asked for.
pub(crate) fn probes<'a>(
    case: &Case,
    reference: &'a Reference,
    runner: &Runner,
) -> Result<Option<&'a Probes>, Error> {
    if let (Some(prober), Some((_, probes))) = (Prober::of(case, reference, runner), &reference.live) {
        let _ = probes.set(prober.with_wide(prober.quick_once(reference)?.clone())?);
    }
    Ok(reference.probes())
}
