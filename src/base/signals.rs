//! The signals that ask a command to end, and the moments at which it puts that off.
//!
//! Only the command line calls [`install`]. In the library, [`postpone`] does nothing.

use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize};

use rustix::process::Signal;
use signal_hook::low_level::emulate_default_handler;

pub(crate) const ENDING: [i32; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];

/// How many [`Postponed`] there are.
static POSTPONEMENTS: AtomicUsize = AtomicUsize::new(0);
/// The last signal that has not been acted on, or 0.
static PENDING: AtomicI32 = AtomicI32::new(0);
static PENDING_WAS_TYPED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
pub(crate) struct Received {
    pub signal: Signal,
    /// It came from a key such as Ctrl-C, so the terminal has sent it to our children too.
    pub was_typed: bool,
}

/// Lets these signals be postponed, and gives those that now can be. At other times they end the process at once.
pub(crate) fn install() -> io::Result<Vec<i32>> {
    // `nohup` ignores SIGHUP for us.
    let handled: Vec<i32> =
        ENDING.into_iter().filter(|&signal| signal != libc::SIGHUP || !is_ignored(signal)).collect();
    for &signal in &handled {
        let action = move |details: &libc::siginfo_t| {
            PENDING_WAS_TYPED.store(details.si_code == libc::SI_KERNEL && signal != libc::SIGHUP, SeqCst);
            PENDING.store(signal, SeqCst);
            if POSTPONEMENTS.load(SeqCst) == 0 {
                let _ = emulate_default_handler(signal);
            }
        };
        // SAFETY: the action uses only atomics and a function that is made for signal handlers.
        unsafe { signal_hook_registry::register_sigaction(signal, action) }?;
    }
    Ok(handled)
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: zeros are a valid `sigaction`.
    let mut current: libc::sigaction = unsafe { std::mem::zeroed() };
    // SAFETY: with no new action, this only fills in `current`.
    unsafe { libc::sigaction(signal, std::ptr::null(), &mut current) };
    current.sa_sigaction == libc::SIG_IGN
}

/// While it lives, a signal waits. The process ends by that signal when it is dropped.
#[must_use]
pub(crate) struct Postponed(());

/// For steps that must all be taken or none, such as renaming the files of one result.
pub(crate) fn postpone() -> Postponed {
    POSTPONEMENTS.fetch_add(1, SeqCst);
    Postponed(())
}

impl Postponed {
    /// The signal that waits, if any. It is then the caller's to act on.
    pub fn take(&self) -> Option<Received> {
        let signal = Signal::from_named_raw(PENDING.swap(0, SeqCst))?;
        Some(Received { signal, was_typed: PENDING_WAS_TYPED.load(SeqCst) })
    }
}

impl Drop for Postponed {
    fn drop(&mut self) {
        if POSTPONEMENTS.fetch_sub(1, SeqCst) == 1
            && let Some(received) = self.take()
        {
            let _ = emulate_default_handler(received.signal.as_raw());
        }
    }
}
