//! Counts a kernel's floating-point operations and its traffic, by running a few work-groups on Oclgrind.

use std::collections::BTreeMap;
use std::time::Duration;

use super::trace::{self, Saved};
use super::{Replay, Trace, oclgrind};
use crate::backend::{Device, Math};
use crate::case::{Case, Port};
use crate::check::worker::Task;
use crate::check::{self, Runner};
use crate::error::{Error, ErrorKind};
use crate::files;

const WORK_ITEMS: u32 = 1024;
const PATIENCE: Duration = Duration::from_secs(10);
const MOST_BYTES: usize = 1 << 30;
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
    let scratch = files::scratch_folder()?;
    let (folder, title) = (scratch.path(), format!("{} {}, counting operations", case.title(), port.name));
    let program = check::port_program(case, port, device, Math::Default, folder)?;
    let trace = Trace {
        request: case.request.clone(),
        port: port.name.clone(),
        device: device.clone(),
        folder: folder.to_owned(),
        wanted: Some(launches.iter().map(|(kernel, &number)| (kernel.clone(), [number].into())).collect()),
        most_bytes: MOST_BYTES,
    };
    runner.perform::<()>(case, &title, &Task::Trace(trace, program.clone()))?;
    let count_one = |position: usize, number: u64| {
        let (launch, listing) = (trace::saved_path(folder, position, number), folder.join("counts.txt"));
        let saved = Saved::read(&launch)?;
        let mut threads: u32 = saved.block.iter().product();
        let groups = saved.grid.map(|all| {
            let groups = all.min(4).min((WORK_ITEMS / threads).max(1));
            threads *= groups;
            groups
        });
        let replay = Replay { launch, groups, is_spread: true, folder: folder.to_owned() };
        let runner = Runner { patience: Some(PATIENCE), ..oclgrind::counting_runner(runner, &listing) };
        runner.perform::<()>(case, &title, &Task::Replay(replay, program.clone())).map_err(|error| {
            match error.kind {
                ErrorKind::Timeout => Error::new(error.kind, "one work-group takes Oclgrind too long"),
                _ => Error::new(error.kind, "Oclgrind cannot run it"),
            }
        })?;
        let each = per_thread(&files::read_text(&listing)?, threads.into());
        let is_idle = each.loaded_bytes + each.stored_bytes == 0.0;
        if is_idle {
            Err(Error::new(ErrorKind::NoVerdict, "the work-groups that were tried do nothing"))
        } else {
            Ok(each)
        }
    };
    Ok(launches
        .iter()
        .enumerate()
        .map(|(at, (kernel, &number))| (kernel.clone(), count_one(at, number)))
        .collect())
}

/// Reads lines such as `512 - fmul` and `1,024 - load global (4,096 bytes)`.
fn per_thread(listing: &str, threads: f64) -> PerThread {
    let number = |text: &str| {
        text.replace(|c: char| !c.is_ascii_digit(), "").parse::<f64>().unwrap_or_default() / threads
    };
    let mut total = PerThread::default();
    // The kernel that is asked about runs last.
    let last = listing.rsplit("Instructions executed").next().unwrap_or_default();
    for (times, what) in last.lines().filter_map(|line| line.split_once(" - ")) {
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
