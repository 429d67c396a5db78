//! What a running kernel calls: the Rust side of prelude/threads.h.
//!
//! A kernel runs on a stack of its own. To wait, or to stop for good, it switches back to [`super::block`].

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;
use std::sync::OnceLock;

use corosensei::Yielder;

use super::library::ThreadTask;
use super::problem::ThreadProblem;
use super::views::{self, ViewKind};
use super::watch::{self, Access};

#[derive(Clone, Copy)]
pub(super) enum Wait {
    Barrier {
        site: u32,
        vote: bool,
    },
    Warp {
        operation: u32,
        mask: u32,
        value: u64,
    },
    /// For memory to change. It can go on at any time.
    Spin,
}

pub(super) enum ThreadEvent {
    Wait {
        thread: usize,
        wait: Wait,
        caller: usize,
    },
    Stop(Box<ThreadProblem>),
    /// Holds no heap memory, because it comes from a signal handler.
    Crash {
        in_division: bool,
        caller: usize,
    },
}

#[repr(C)]
pub(super) struct Hooks {
    stop: unsafe extern "C" fn(bool, *const c_char, usize),
    barrier: extern "C" fn(u32, u32, bool, usize) -> u64,
    meet: extern "C" fn(u32, u32, u32, u64, usize) -> u64,
    spin: extern "C" fn(u32, usize),
    is_shared: extern "C" fn(usize) -> bool,
    begin_thread: extern "C" fn(u32),
    access: extern "C" fn(usize, usize, Access, usize),
    cast: extern "C" fn(usize, ViewKind, ViewKind) -> usize,
}

pub(super) static HOOKS: Hooks = Hooks { stop, barrier, meet, spin, is_shared, begin_thread, access, cast };

thread_local! {
    /// The way back from the running kernel; null when none runs.
    static YIELDER: Cell<*const Yielder<u64, ThreadEvent>> = const { Cell::new(ptr::null()) };
}

/// The body of a coroutine.
pub(super) fn run_threads(
    yielder: &Yielder<u64, ThreadEvent>,
    entry: unsafe extern "C" fn(&ThreadTask),
    task: &ThreadTask,
) {
    YIELDER.set(yielder);
    // SAFETY: the launch was validated against this kernel's signature, and its job keeps the library loaded.
    unsafe { entry(task) };
    YIELDER.set(ptr::null());
}

fn suspend(event: ThreadEvent) -> u64 {
    let yielder = YIELDER.replace(ptr::null());
    // SAFETY: only a kernel calls hooks, and the yielder of its coroutine lives as long as it does.
    let answer = unsafe { &*yielder }.suspend(event);
    YIELDER.set(yielder);
    answer
}

unsafe extern "C" fn stop(is_fault: bool, why: *const c_char, caller: usize) {
    // SAFETY: the prelude passes text that ends in NUL.
    let why = unsafe { CStr::from_ptr(why) }.to_string_lossy().into_owned();
    let problem =
        if is_fault { ThreadProblem::fault(why, caller) } else { ThreadProblem::declined(why, caller) };
    suspend(ThreadEvent::Stop(problem));
}

extern "C" fn barrier(thread: u32, site: u32, vote: bool, caller: usize) -> u64 {
    suspend(ThreadEvent::Wait { thread: thread as usize, wait: Wait::Barrier { site, vote }, caller })
}

extern "C" fn meet(thread: u32, operation: u32, mask: u32, value: u64, caller: usize) -> u64 {
    suspend(ThreadEvent::Wait {
        thread: thread as usize,
        wait: Wait::Warp { operation, mask, value },
        caller,
    })
}

extern "C" fn spin(thread: u32, caller: usize) {
    suspend(ThreadEvent::Wait { thread: thread as usize, wait: Wait::Spin, caller });
}

extern "C" fn is_shared(address: usize) -> bool {
    watch::locals().contains(&address) || views::holds(address)
}

extern "C" fn begin_thread(thread: u32) {
    stop_on(watch::with(|watcher| watcher.switch_to(Some(thread as usize))));
}

extern "C" fn access(address: usize, bytes: usize, kind: Access, caller: usize) {
    let watched = watch::with(|watcher| watcher.access(address, bytes, kind, caller));
    stop_on(watched.or_else(|| views::access(address, bytes, kind, caller)));
}

extern "C" fn cast(address: usize, from: ViewKind, to: ViewKind) -> usize {
    views::cast(address, from, to).unwrap_or(0)
}

fn stop_on(checked: Option<Result<(), Box<ThreadProblem>>>) {
    if let Some(Err(problem)) = checked {
        suspend(ThreadEvent::Stop(problem));
    }
}

const SIGNALS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];
static EARLIER_HANDLERS: OnceLock<[libc::sigaction; 4]> = OnceLock::new();

/// From now on, a crash inside a kernel ends the kernel and not the process.
pub(super) fn catch_crashes() {
    EARLIER_HANDLERS.get_or_init(|| {
        SIGNALS.map(|signal| {
            // SAFETY: all zeros is a valid `sigaction`.
            let [mut action, mut earlier]: [libc::sigaction; 2] = unsafe { std::mem::zeroed() };
            action.sa_sigaction = on_crash as *const () as usize;
            // The handler may never return, so it must not leave the signal blocked.
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER;
            // SAFETY: both pointers are valid, and the handler has the type that SA_SIGINFO asks for.
            unsafe { libc::sigaction(signal, &action, &mut earlier) };
            earlier
        })
    });
}

extern "C" fn on_crash(signal: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    if !YIELDER.get().is_null() {
        suspend(ThreadEvent::Crash { in_division: signal == libc::SIGFPE, caller: instruction(context) + 1 });
    }
    // The crash is not ours. Returning repeats it for the handler that was there before.
    let earlier = SIGNALS.iter().zip(EARLIER_HANDLERS.get().into_iter().flatten());
    if let Some((_, earlier)) = earlier.into_iter().find(|(other, _)| **other == signal) {
        // SAFETY: `earlier` is what the system gave for this signal.
        unsafe { libc::sigaction(signal, earlier, ptr::null_mut()) };
    }
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn instruction(context: *mut c_void) -> usize {
    // SAFETY: an SA_SIGINFO handler's third argument is a `ucontext_t`.
    unsafe { &*context.cast::<libc::ucontext_t>() }.uc_mcontext.gregs[libc::REG_RIP as usize] as usize
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
fn instruction(_: *mut c_void) -> usize {
    0
}
