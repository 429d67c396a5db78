//! Runs a command in a child process, so that a process is left to clear up however the command ends.
//!
//! The supervisor passes signals on to the command and waits for it. If the command was cut short, it then
//! ends every process that the command started. Last, it removes the [`scratch::Root`]. Nothing else
//! runs by then, so no file can appear behind it, and no other code has to expect a signal.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, Signal, WaitOptions};
use signal_hook::iterator::Signals;

use crate::base::error::{Error, ErrorKind};
use crate::base::memory::{self, MemoryLimit};
use crate::base::signals::{self, Postponed};
use crate::base::{processes, scratch};

/// How long processes have to end after SIGTERM, and again after SIGKILL.
const GRACE: Duration = Duration::from_secs(1);
/// The exit code of a Rust program that panics, as it does when it cannot start a thread.
const PANICKED: i32 = 101;

/// Which of the two processes this is.
pub(super) enum ProcessRole {
    Command,
    /// The command has ended, and all is cleared up.
    Supervisor(ExitCode),
}

/// Returns at once in the command's process, and after the command in the supervisor's.
///
/// # Safety
/// No other thread may be running.
pub(super) unsafe fn start() -> Result<ProcessRole, Error> {
    // A port that is a program may call portproof. The outer command clears up after it.
    if scratch::root().is_some() {
        return Ok(ProcessRole::Command);
    }
    let cannot = |error| Error::new(ErrorKind::NoVerdict, format!("cannot start the command: {error}"));
    let postponed = signals::postpone();
    let handled = signals::install().map_err(cannot)?;
    // SAFETY: this installs no handler. If the caller ignored the signal, no child could be waited for.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    let (supervisor, root) = (process::getpid(), scratch::Root::new());
    // Such as the `tee` of `portproof check > >(tee log)`.
    let inherited = processes::descendants(supervisor, &[]);
    // Processes whose parent has ended become our children, and so can still be found.
    let _ = process::set_child_subreaper(Some(supervisor));

    // SAFETY: the caller has the only thread.
    let forked = unsafe { libc::fork() };
    if forked < 0 {
        return Err(cannot(io::Error::last_os_error()));
    }
    let Some(command) = Pid::from_raw(forked) else {
        let _ = process::set_parent_process_death_signal(Some(Signal::KILL));
        if process::getppid() != Some(supervisor) {
            return Ok(ProcessRole::Supervisor(ExitCode::FAILURE));
        }
        if let Some(root) = root {
            // SAFETY: the caller has the only thread.
            unsafe { root.enter() };
        }
        return Ok(ProcessRole::Command);
    };

    let waited = wait_for(command, handled, &postponed);
    if !waited.as_ref().is_ok_and(|ending| ending.status.code().is_some() && !ending.was_signalled) {
        end_descendants(&inherited);
    }
    drop(root);
    exit_code(waited.map_err(cannot)?.status).map(ProcessRole::Supervisor)
}

struct Ending {
    status: ExitStatus,
    /// `capture` goes on after a signal, and then ends with an exit code.
    was_signalled: bool,
}

fn wait_for(command: Pid, handled: Vec<i32>, postponed: &Postponed) -> io::Result<Ending> {
    let mut events = Signals::new(handled.into_iter().chain([libc::SIGCHLD]))?;
    let mut was_signalled = false;
    loop {
        if let Some(received) = postponed.take() {
            was_signalled = true;
            if !received.was_typed {
                let _ = process::kill_process(command, received.signal);
            }
        }
        match process::wait(WaitOptions::NOHANG)? {
            Some((child, status)) if child == command => {
                return Ok(Ending { status: ExitStatus::from_raw(status.as_raw()), was_signalled });
            }
            Some(_) => {}
            None => events.wait().for_each(drop),
        }
    }
}

/// SIGTERM comes first, so that a tool such as `make` can remove the file that it was writing.
fn end_descendants(spared: &[Pid]) {
    for signal in [Signal::TERM, Signal::KILL] {
        let (start, mut told) = (Instant::now(), Vec::new());
        while start.elapsed() < GRACE || told.is_empty() {
            while let Ok(Some(_)) = process::wait(WaitOptions::NOHANG) {}
            let left = processes::descendants(process::getpid(), spared);
            if left.is_empty() {
                return;
            }
            for id in left {
                if !told.contains(&id) {
                    let _ = process::kill_process(id, signal);
                    told.push(id);
                }
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

/// Ends by the signal that ended the command, so that a shell's loop stops too.
fn exit_code(status: ExitStatus) -> Result<ExitCode, Error> {
    let gave_up = status.signal() == Some(libc::SIGABRT) || status.code() == Some(PANICKED);
    if status.signal() == Some(libc::SIGKILL) || gave_up && MemoryLimit::lowest().fails_allocations() {
        return Err(memory::ran_out("the command", status));
    }
    let Some(signal) = status.signal() else { return Ok(ExitCode::from(status.code().unwrap_or(1) as u8)) };
    // The first process of a container cannot signal itself.
    if signals::ENDING.contains(&signal) && !process::getpid().is_init() {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    Ok(ExitCode::from(128 + signal as u8))
}
