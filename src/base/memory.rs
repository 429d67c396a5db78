//! How much memory this process may use: what is refused for it, and how running out of it shows.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::LazyLock;

use rustix::process::{Resource, getrlimit};

use crate::base::error::{Error, ErrorKind};

/// Beside the buffers themselves, a run holds this many copies of one while it fills, reads back or compares it.
const WORKING_COPIES: usize = 2;

/// What Rust, C, C++, Python, PoCL, compilers and the loader print when they get no memory.
const COMPLAINTS: [&str; 9] = [
    "Not enough memory",
    "memory allocation of",
    "Cannot allocate memory",
    "std::bad_alloc",
    "MemoryError",
    ": out of memory",
    "memory exhausted",
    "Killed signal terminated program",
    "failed to map segment",
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum LimitOrigin {
    Machine,
    /// As Slurm and containers set it. A process that passes it is killed.
    ControlGroup,
    AddressSpace,
    Data,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct MemoryLimit {
    bytes: u64,
    origin: LimitOrigin,
}

pub(crate) fn physical_bytes() -> u64 {
    let system = rustix::system::sysinfo();
    system.totalram.saturating_mul(system.mem_unit.into())
}

static LIMITS: LazyLock<Vec<MemoryLimit>> = LazyLock::new(|| {
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = [
        (LimitOrigin::Machine, Some(physical_bytes())),
        (LimitOrigin::ControlGroup, of_control_groups(&groups, Path::new("/sys/fs/cgroup"))),
        (LimitOrigin::AddressSpace, getrlimit(Resource::As).current),
        (LimitOrigin::Data, getrlimit(Resource::Data).current),
    ];
    limits.into_iter().filter_map(|(origin, bytes)| Some(MemoryLimit { bytes: bytes?, origin })).collect()
});

/// The lowest limit of the groups in `/proc/self/cgroup` and those above them: Slurm limits a job, not its tasks.
fn of_control_groups(groups: &str, mount: &Path) -> Option<u64> {
    let mut limits = Vec::new();
    for line in groups.lines() {
        let [_, controllers, group] = line.splitn(3, ':').collect::<Vec<_>>()[..] else { continue };
        let (top, file) = if controllers.is_empty() {
            (mount.to_owned(), "memory.max")
        } else if controllers.split(',').any(|controller| controller == "memory") {
            (mount.join(controllers), "memory.limit_in_bytes")
        } else {
            continue;
        };
        for folder in Path::new(group.trim_start_matches('/')).ancestors() {
            let text = std::fs::read_to_string(top.join(folder).join(file)).unwrap_or_default();
            limits.extend(text.trim().parse::<u64>());
        }
    }
    limits.into_iter().min()
}

impl MemoryLimit {
    pub fn lowest() -> Self {
        *LIMITS.iter().min_by_key(|limit| limit.bytes).expect("the machine has a limit")
    }

    /// Whether a process that passes it is refused memory, and not killed.
    pub fn fails_allocations(self) -> bool {
        matches!(self.origin, LimitOrigin::AddressSpace | LimitOrigin::Data)
    }

    /// A limit of `ulimit`'s of which a child of ours has used more than half.
    pub fn neared_by(process: u32) -> Option<Self> {
        LIMITS.iter().copied().find(|limit| limit.used_by(process).is_some_and(|used| used > limit.bytes / 2))
    }

    fn used_by(self, process: u32) -> Option<u64> {
        let key = match self.origin {
            LimitOrigin::AddressSpace => "VmPeak:",
            LimitOrigin::Data => "VmData:",
            LimitOrigin::Machine | LimitOrigin::ControlGroup => return None,
        };
        let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        let kibibytes = status.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?;
        Some(kibibytes.parse::<u64>().ok()? << 10)
    }

    pub fn exceeded(self, cause: &str) -> Error {
        Error::new(
            ErrorKind::NoVerdict,
            format!("{cause}\nthe limit is {self}; allow more, or use smaller sizes"),
        )
    }
}

impl fmt::Display for MemoryLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = match self.origin {
            LimitOrigin::Machine => "this machine's memory",
            LimitOrigin::ControlGroup => "the memory of this job or container (its cgroup)",
            LimitOrigin::AddressSpace => "the memory that `ulimit -v` allows",
            LimitOrigin::Data => "the memory that `ulimit -d` allows",
        };
        write!(f, "{origin}, {} MiB", self.bytes >> 20)
    }
}

/// Whether a process got SIGKILL, as the kernel and Slurm send it for lack of memory.
/// A shell in between turns that into an exit code.
pub(crate) fn was_killed(status: ExitStatus) -> bool {
    status.signal() == Some(libc::SIGKILL) || status.code() == Some(128 + libc::SIGKILL)
}

/// For a process that ended as it would for lack of memory. That says nothing about a port.
pub(crate) fn ran_out(who: &str, status: ExitStatus) -> Error {
    if !was_killed(status) {
        return MemoryLimit::lowest().exceeded(&format!("{who} ran out of memory"));
    }
    let that_kill = LIMITS.iter().filter(|limit| !limit.fails_allocations());
    let limit = that_kill.min_by_key(|limit| limit.bytes).expect("the machine has a limit");
    limit.exceeded(&format!("{who} was killed, perhaps for lack of memory"))
}

/// Whether the output of another program says that it got no memory.
pub(crate) fn is_lacking_in(output: &str) -> bool {
    COMPLAINTS.iter().any(|complaint| output.contains(complaint))
}

/// Refuses an array that this process could not hold twice, before anything is allocated.
pub(crate) fn refuse_oversized(what: &str, bytes: Option<usize>) -> Result<(), Error> {
    let limit = MemoryLimit::lowest();
    match bytes {
        Some(bytes) if bytes as u64 <= limit.bytes / 2 => Ok(()),
        _ => Err(Error::bad_input(format!(
            "{what} would take {} bytes; the limit is half of {limit}",
            bytes.map_or("more than 2^64".into(), |bytes| bytes.to_string())
        ))),
    }
}

/// Why buffers of these sizes in bytes do not fit together, if they do not.
pub(crate) fn excess(sizes: &[usize]) -> Option<Error> {
    let copies = sizes.iter().max()?.saturating_mul(WORKING_COPIES);
    let (needed, limit) =
        (sizes.iter().copied().fold(copies, usize::saturating_add) as u64, MemoryLimit::lowest());
    (needed > limit.bytes)
        .then(|| limit.exceeded(&format!("the buffers and their working copies need {} MiB", needed >> 20)))
}

#[cfg(test)]
mod tests {
    use super::of_control_groups;

    #[test]
    fn the_limit_of_a_job_holds_for_its_tasks_in_both_kinds_of_control_group() {
        let mount = tempfile::tempdir().unwrap();
        for (path, text) in [
            ("slurm/job_7/memory.max", "4000\n"),
            ("slurm/job_7/step_0/memory.max", "max\n"),
            ("memory/memory.limit_in_bytes", "9223372036854771712\n"),
            ("memory/slurm/job_7/memory.limit_in_bytes", "3000\n"),
        ] {
            crate::base::files::write(&mount.path().join(path), text.as_bytes()).unwrap();
        }
        let limit = |groups| of_control_groups(groups, mount.path());
        assert_eq!(limit("0::/slurm/job_7/step_0/task_0\n"), Some(4000));
        assert_eq!(limit("5:cpu,cpuacct:/\n4:memory:/slurm/job_7/step_0\n0::/\n"), Some(3000));
        assert_eq!(limit("0::/user.slice\n"), None);
    }
}
