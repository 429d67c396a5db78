//! How far the verdicts on a case reach, over all its parameter sets: what ran, and what did not.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::CheckOptions;
use super::races::Search;
use super::replayed::can_replay;
use crate::base::verdict::Verdict;
use crate::case::golden::Reference;
use crate::case::{Case, Port, PortKind, Request, Unchecked};
use crate::device::backend::{self, Api, Device, Selector};
use crate::device::run::{Replay, Timing};
use crate::job::Runner;
use crate::job::lines::Lines;
use crate::prove::check::result::{CaseReport, Row};
use crate::source::manifest::{INITIALISER, Manifest};
use crate::source::{frontend, kernel_names};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Reach {
    /// The ports that ran.
    pub ports: Vec<PortReach>,
    /// The kernels of the CUDA source that the case never launches.
    pub unlaunched_in_source: Vec<String>,
    /// The kernels that the reference launches, and that change no memory in any set.
    pub idle_kernels: Vec<String>,
    /// The observed outputs that are nearly all zero in every set.
    pub silent_outputs: Vec<String>,
    /// The ports and devices that no run was tried for.
    pub left_out: Vec<String>,
    /// The ports and devices that were tried, and of which every run was skipped.
    pub never_ran: Vec<String>,
    /// Why PoCL could run nothing, while another platform did.
    pub pocl_problem: Option<String>,
    /// What the case says that it does not cover.
    pub gaps: Vec<String>,
    /// The kernels that the captured program launched and the case cannot vouch for, each with the cause.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub uncaptured: BTreeMap<String, String>,
    pub unchecked: Unchecked,
    /// Whether the golden lacks unobserved buffers and dirty runs, and the emulator could not supply them.
    pub lacks_survey: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct PortReach {
    pub port: String,
    /// How many kernels its source has. A program has none that are known.
    pub kernels: usize,
    pub unlaunched: Vec<String>,
    /// Those of `unlaunched` that the case does not list under `[unchecked]`, and launches in no other set or port either.
    pub never_launched: Vec<String>,
    /// Buffers that the reference writes, the script does not observe, and the port does not share.
    pub uncompared: Vec<String>,
    pub lines: Option<Lines>,
    /// The parameter sets that were too long to be run again for that.
    pub sets_without_lines: Vec<String>,
    /// Why the lines that ran are not known.
    pub lines_problem: Option<String>,
    pub sanitizing: Option<Sanitizing>,
}

/// Whether races and stray accesses were looked for in an OpenCL port that is not wrong otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Sanitizing {
    Whole,
    /// In some launches or work-groups.
    Sampled,
    /// It is the migrator's untouched output, or built in.
    Exempt,
    /// By `--no-sanitize`.
    Declined,
}

/// What one parameter set adds to the reach, beside its rows.
#[derive(Default)]
pub(super) struct SetFacts {
    /// Each kernel that the reference launched, and whether it changed memory.
    pub kernels: Vec<(String, bool)>,
    /// Each observed output, and whether it has enough values other than zero.
    pub outputs: Vec<(String, bool)>,
    /// A port, and a buffer that was not compared for it.
    pub uncompared: Vec<(String, String)>,
    pub lacks_survey: bool,
    /// Of the reference's run.
    pub timing: Timing,
    /// A reference from a GPU that the rows were judged by, until its source has been searched for races.
    pub unsearched: Option<Reference>,
    /// If the rows are of replayed launches, those launches, and what holds their inputs.
    pub replay: Option<(Replay, Search)>,
}

impl Checked<'_> {
    /// For one more run of a port, which makes the launches that it was judged on. `None` if there are none.
    pub fn runner_for(&self, port: &Port, runner: &Runner) -> Option<Runner> {
        if self.report.replay.is_none() {
            return Some(runner.clone());
        }
        let (replay, _) = self.facts.replay.as_ref()?;
        can_replay(Some(port)).then(|| Runner { replay: Some(replay.clone()), ..runner.clone() })
    }
}

/// A parameter set that was checked.
pub(super) struct Checked<'a> {
    pub case: &'a Case,
    pub report: CaseReport,
    pub facts: SetFacts,
}

/// The names that are false wherever they stand.
pub(crate) fn never<'a>(pairs: impl Iterator<Item = &'a (String, bool)> + Clone) -> Vec<String> {
    let once: BTreeSet<&String> = pairs.clone().filter(|(_, is)| *is).map(|(name, _)| name).collect();
    let all: BTreeSet<&String> = pairs.map(|(name, _)| name).collect();
    all.difference(&once).map(|&name| name.clone()).collect()
}

impl Reach {
    /// `checked` is not empty. `sets` has every set that was loaded, also those that went to another part.
    pub(super) fn of(sets: &[Case], checked: &[Checked<'_>], options: &CheckOptions) -> Self {
        let case = checked[0].case;
        let rows: Vec<&Row> = checked.iter().flat_map(|set| &set.report.results).collect();
        let has_run = |row: &&&Row| row.judgement.verdict != Verdict::Skipped;
        let ran = |port: &&Port| rows.iter().filter(has_run).any(|row| row.port == port.name);
        let tried_devices = rows.iter().filter_map(|row| row.device.as_ref());
        let device = tried_devices.clone().next().cloned().or_else(|| Selector::any(Api::Host).first().ok());

        let mut left_out: Vec<String> = (case.ports.iter())
            .filter(|port| rows.iter().all(|row| row.port != port.name))
            .map(|port| port.name.clone())
            .collect();
        let present = if tried_devices.clone().any(|device| device.api == Api::Opencl) {
            Selector::any(Api::Opencl).devices().unwrap_or_default()
        } else {
            Vec::new()
        };
        let pocl_problem =
            if options.on.is_empty() && !present.is_empty() { backend::pocl_problem() } else { None };
        let is_tried = |device: &Device| tried_devices.clone().any(|tried| tried == device);
        left_out.extend(present.into_iter().filter(|device| !is_tried(device)).map(|device| device.id));

        let names =
            |row: &&Row| [Some(row.port.clone()), row.device.as_ref().map(|device| device.id.clone())];
        let tries: Vec<(String, bool)> = (rows.iter())
            .flat_map(|row| names(row).into_iter().flatten().map(move |name| (name, has_run(&row))))
            .collect();
        Self {
            ports: case.ports.iter().filter(ran).map(|port| PortReach::of(port, sets, checked)).collect(),
            unlaunched_in_source: device
                .map(|device| unlaunched_in_source(sets, &device))
                .unwrap_or_default(),
            idle_kernels: never(checked.iter().flat_map(|set| &set.facts.kernels)),
            silent_outputs: never(checked.iter().flat_map(|set| &set.facts.outputs)),
            left_out,
            never_ran: if tries.iter().any(|(_, has_run)| *has_run) {
                never(tries.iter())
            } else {
                Vec::new()
            },
            pocl_problem,
            gaps: case.gaps.clone(),
            uncaptured: case.uncaptured.clone(),
            unchecked: case.unchecked.clone(),
            lacks_survey: checked.iter().any(|set| set.facts.lacks_survey),
        }
    }
}

impl PortReach {
    fn of(port: &Port, sets: &[Case], checked: &[Checked<'_>]) -> Self {
        let rows = || checked.iter().flat_map(|set| &set.report.results);
        let own = || rows().filter(|row| row.port == port.name && row.device.as_ref().is_some_and(is_opencl));
        let uncompared = checked.iter().flat_map(|set| &set.facts.uncompared);
        let uncompared: BTreeSet<&String> =
            uncompared.filter(|(of, _)| *of == port.name).map(|(_, buffer)| buffer).collect();
        let known: BTreeSet<&String> = own().flat_map(|row| &row.known_kernels).collect();
        let mut reach = Self {
            port: port.name.clone(),
            kernels: known.into_iter().filter(|name| *name != INITIALISER).count(),
            uncompared: uncompared.into_iter().cloned().collect(),
            ..Self::default()
        };
        // A port that is migrated for the run has only the kernels that the script names.
        let text = match &port.kind {
            PortKind::OpenCl(code) => code.sources.with_headers().unwrap_or_default(),
            PortKind::Migrated => {
                checked[0].case.migration.get().cloned().and_then(Result::ok).unwrap_or_default().0
            }
            PortKind::Program { .. } => return reach,
        };
        let manifest = Manifest::read(&text);
        let launched: BTreeSet<String> =
            own().flat_map(|row| &row.launched).map(|name| manifest.name_of(name)).collect();
        let known = own().flat_map(|row| &row.known_kernels).filter(|name| *name != INITIALISER);
        reach.unlaunched =
            Vec::from_iter(BTreeSet::from_iter(known.filter(|name| !launched.contains(*name)).cloned()));
        if let (PortKind::OpenCl(_), Some(device)) = (&port.kind, own().find_map(|row| row.device.as_ref()))
            && !reach.unlaunched.is_empty()
        {
            let elsewhere: BTreeSet<String> = launched_elsewhere(port, device, sets, checked)
                .iter()
                .chain(&checked[0].case.unchecked.kernels)
                .chain(
                    checked
                        .iter()
                        .flat_map(|set| &set.report.replay)
                        .flat_map(|replay| &replay.kernels)
                        .map(|it| &it.kernel),
                )
                .map(|name| manifest.name_of(name))
                .collect();
            reach.never_launched =
                reach.unlaunched.iter().filter(|name| !elsewhere.contains(*name)).cloned().collect();
        }
        reach
    }
}

fn is_opencl(device: &Device) -> bool {
    device.api == Api::Opencl
}

/// The kernels of a port's source that the case launches in runs other than those of this port that were made:
/// with another port whose source it includes, in another part, or without `--set` and `--param-set`.
fn launched_elsewhere(port: &Port, device: &Device, sets: &[Case], checked: &[Checked<'_>]) -> Vec<String> {
    let request = &checked[0].case.request;
    let as_written = if request.set.is_some() || !request.overrides.is_empty() {
        Case::load_sets(Request { set: None, overrides: Vec::new(), ..request.clone() }).unwrap_or_default()
    } else {
        Vec::new()
    };
    let files = |port: &Port| -> BTreeSet<PathBuf> {
        let PortKind::OpenCl(code) = &port.kind else { return BTreeSet::new() };
        let closure = code.sources.closure().unwrap_or_default();
        closure.into_iter().filter_map(|(path, _)| path.canonicalize().ok()).collect()
    };
    let own = files(port);
    let is_included =
        |other: &&Port| matches!(other.kind, PortKind::OpenCl(_)) && files(other).is_subset(&own);
    let mut kernels = Vec::new();
    for case in sets.iter().chain(&as_written) {
        let is_checked = checked.iter().any(|set| std::ptr::eq(set.case, case));
        for other in case.ports.iter().filter(is_included) {
            if !is_checked || other.name != port.name {
                kernels.extend(case.workload.needs(other.sequence.as_deref(), device).kernels);
            }
        }
    }
    kernels
}

/// Nothing is said of a source whose kernels the front end cannot list.
fn unlaunched_in_source(sets: &[Case], device: &Device) -> Vec<String> {
    let launched: Vec<String> =
        sets.iter().flat_map(|case| case.workload.needs(None, device).kernels).collect();
    let mut sources = Vec::new();
    for case in sets {
        if !sources.contains(&&case.reference.sources) {
            sources.push(&case.reference.sources);
        }
    }
    let codes = sources.into_iter().filter_map(|sources| frontend::device_code(sources).ok());
    let kernels = codes.filter(|code| code.lists_are_complete).flat_map(|code| code.kernels).collect();
    if launched.is_empty() { Vec::new() } else { unlaunched(&kernels, &launched).cloned().collect() }
}

fn unlaunched<'a>(kernels: &'a BTreeSet<String>, launched: &[String]) -> impl Iterator<Item = &'a String> {
    let last = |name: &str| name.rsplit("::").next().unwrap_or(name).to_owned();
    let plain = launched.iter().map(|name| kernel_names::base(name).replace(' ', ""));
    let (exact, others): (BTreeSet<String>, BTreeSet<String>) =
        plain.map(|name| name.trim_start_matches("::").to_owned()).partition(|name| kernels.contains(name));
    // `using`, and inline or unnamed namespaces, let a launch name a kernel otherwise than its definition does.
    let others: BTreeSet<String> = others.iter().map(|name| last(name)).collect();
    kernels.iter().filter(move |name| !exact.contains(*name) && !others.contains(&last(name)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_instance_covers_its_template_but_not_a_namesake_in_another_namespace() {
        let kernels = ["a::sum", "b::sum", "v1::step", "idle"].map(String::from).into();
        let launched = ["::a::sum <ns::T, 4>", "step"].map(String::from);
        assert_eq!(Vec::from_iter(super::unlaunched(&kernels, &launched)), ["b::sum", "idle"]);
    }
}
