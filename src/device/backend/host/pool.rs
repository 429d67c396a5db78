//! Workers that outlive a launch, so that starting one costs about a microsecond.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// How long a thread looks for news before it sleeps. The next launch usually comes sooner.
const TIMEOUT: Duration = Duration::from_micros(100);
const CLOSED: u64 = u64::MAX;

/// Work that any number of threads can join, at any time.
pub(super) trait PoolWork: Send + Sync {
    /// `worker` counts from 1; the thread that offered the work is 0.
    fn join(&self, worker: usize);
}

#[derive(Default)]
struct Board {
    offers: AtomicU64,
    work: Mutex<Option<Weak<dyn PoolWork>>>,
}

pub(super) struct Pool {
    board: Arc<Board>,
    helpers: Vec<JoinHandle<()>>,
}

impl Pool {
    pub fn start() -> Self {
        let board = Arc::new(Board::default());
        let helpers = (1..thread::available_parallelism().map_or(1, usize::from)).map_while(|worker| {
            let board = board.clone();
            thread::Builder::new().name("host".into()).spawn(move || serve(&board, worker)).ok()
        });
        Self { helpers: helpers.collect(), board }
    }

    pub fn workers(&self) -> usize {
        self.helpers.len() + 1
    }

    /// Invites helpers up to `workers` in all. None is waited for: one that is busy elsewhere delays nothing.
    pub fn offer(&self, work: Weak<dyn PoolWork>, workers: usize) {
        *self.board.work.lock().expect("no holder panics") = Some(work);
        self.board.offers.fetch_add(1, Ordering::Release);
        self.helpers.iter().take(workers - 1).for_each(|helper| helper.thread().unpark());
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.board.offers.store(CLOSED, Ordering::Release);
        for helper in self.helpers.drain(..) {
            helper.thread().unpark();
            let _ = helper.join();
        }
    }
}

fn serve(board: &Board, worker: usize) {
    let mut seen = 0;
    loop {
        wait_until(|| board.offers.load(Ordering::Acquire) != seen);
        seen = board.offers.load(Ordering::Acquire);
        if seen == CLOSED {
            return;
        }
        let work = board.work.lock().expect("no holder panics").as_ref().and_then(Weak::upgrade);
        work.inspect(|work| work.join(worker));
    }
}

/// Whoever makes `is_ready` true must unpark this thread.
pub(super) fn wait_until(is_ready: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_ready() {
        if start.elapsed() < TIMEOUT { std::hint::spin_loop() } else { thread::park() }
    }
}
