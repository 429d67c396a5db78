//! Counts a kernel's floating-point operations and its traffic, by running a few work-groups on Oclgrind.

use std::collections::BTreeMap;

use super::oclgrind;
use super::replayer::{GroupEnding, ReplayPurpose, Replayer};
use super::trace::{RecordedRun, RecordingPlan, WantedLaunches};
use crate::base::error::{Error, ErrorKind};
use crate::base::files;
use crate::case::{Case, Port};
use crate::device::backend::{Device, Math, Program};
use crate::job::{self, Runner};

const WORK_ITEMS: u32 = 1024;
/// For each kernel, in instructions.
const MOST_WORK: u64 = 60_000_000;
const CPU_SECONDS: u32 = 60;
/// Functions that do no arithmetic on their floats.
const NOT_ARITHMETIC: [&str; 9] =
    ["fabs", "fmin", "fmax", "convert", "vload", "vstore", "copysign", "select", "isnan"];

/// For an average thread, as the source is written. A maths function is one operation, and a multiply-add two.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct PerThread {
    pub flops: f64,
    pub loaded_bytes: f64,
    pub stored_bytes: f64,
}

/// `launches` gives the launch to count for each kernel, from 1. An inner error says why a kernel was not counted.
pub(crate) fn count(
    case: &Case,
    port: &Port,
    device: &Device,
    launches: &BTreeMap<String, u64>,
    runner: &Runner,
) -> Result<BTreeMap<String, Result<PerThread, Error>>, Error> {
    oclgrind::require_oclgrind()?;
    let folder = files::scratch_folder()?;
    let program = job::port_program(case, port, device, Math::Default, folder.path())?;
    let wanted = launches.iter().map(|(kernel, &number)| (kernel.clone(), number)).collect();
    let trace = RecordingPlan::new(case, &port.name, device).saving(WantedLaunches::These(wanted));
    let recorded = trace.record(case, &program, runner)?;
    if let Some(why) = &recorded.cut_short {
        return Err(Error::new(ErrorKind::Fault, why));
    }
    let count_one =
        |kernel: &String, number| (kernel.clone(), count_launch(&recorded, kernel, number, &program));
    Ok(launches.iter().map(|(kernel, &number)| count_one(kernel, number)).collect())
}

fn count_launch(
    recorded: &RecordedRun,
    kernel: &str,
    number: u64,
    program: &Program,
) -> Result<PerThread, Error> {
    let missed = || Error::new(ErrorKind::NoVerdict, "a second run of the port did not come to it");
    let launch = recorded.launches.iter().find(|launch| launch.kernel == kernel && launch.number == number);
    let launch = launch.ok_or_else(missed)?;
    let mut threads: u32 = launch.block.iter().product();
    // Up to four groups along each axis, spread evenly.
    let [xs, ys, zs] = launch.grid.map(|all| {
        let taken = all.min(4).min((WORK_ITEMS / threads).max(1));
        threads *= taken;
        let place = |index| (u64::from(2 * index + 1) * u64::from(all) / u64::from(2 * taken)) as u32;
        Vec::from_iter((0..taken).map(place))
    });
    let mut replayer = Replayer::start(recorded, program, ReplayPurpose::Count, CPU_SECONDS)?;
    replayer.begin(launch)?;
    let mut work_left = MOST_WORK;
    for &z in &zs {
        for &y in &ys {
            for &x in &xs {
                let ran = replayer.run_group([x, y, z], work_left)?;
                if ran.ending != GroupEnding::Finished {
                    return Err(Error::new(ErrorKind::Timeout, "one work-group takes Oclgrind too long"));
                }
                work_left = work_left.saturating_sub(ran.work);
            }
        }
    }
    let each = per_thread(&replayer.printed()?, threads.into());
    if each.loaded_bytes + each.stored_bytes == 0.0 {
        return Err(Error::new(ErrorKind::NoVerdict, "the work-groups that were tried do nothing"));
    }
    Ok(each)
}

/// Reads lines such as `512 - fmul` and `1,024 - load global (4,096 bytes)`.
fn per_thread(listing: &str, threads: f64) -> PerThread {
    let number = |text: &str| {
        text.replace(|c: char| !c.is_ascii_digit(), "").parse::<f64>().unwrap_or_default() / threads
    };
    let mut total = PerThread::default();
    for (times, what) in listing.lines().filter_map(|line| line.split_once(" - ")) {
        match what.split_once(" (") {
            Some(("load global" | "load constant", bytes)) => total.loaded_bytes += number(bytes),
            Some(("store global", bytes)) => total.stored_bytes += number(bytes),
            _ => total.flops += number(times) * flops_of(what),
        }
    }
    total
}

fn flops_of(instruction: &str) -> f64 {
    let callee = instruction.strip_prefix("call ").unwrap_or_default().trim_end_matches("()");
    if let Some(types) = callee.strip_prefix("llvm.fmuladd.") {
        let lanes = types.strip_prefix('v').and_then(|rest| rest.split('f').next()?.parse().ok());
        return 2.0 * lanes.unwrap_or(1.0);
    }
    // Built-in functions are mangled: `_Z4sqrtf`.
    let built_in = callee.strip_prefix("_Z").and_then(|rest| {
        let name = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        name.split_at_checked(rest[..rest.len() - name.len()].parse().ok()?)
    });
    match built_in.filter(|(_, parameters)| parameters.starts_with(['f', 'd'])) {
        Some(("fma" | "mad", _)) => 2.0,
        Some((name, _)) => f64::from(!NOT_ARITHMETIC.iter().any(|other| name.starts_with(other))),
        None => f64::from(["fadd", "fsub", "fmul", "fdiv", "frem"].contains(&instruction)),
    }
}
