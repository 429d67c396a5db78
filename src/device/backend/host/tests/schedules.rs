//! Launches in a chosen order.

use super::{Rig, fixture, program};
use crate::device::backend::{BackendError, Program};
use crate::device::probe::{Probe, Schedule};

const KERNELS: [&str; 5] = ["arrivals", "arrivals_after_waits", "ticket", "look_back", "no_atomics"];

fn rig(schedule: Option<Schedule>) -> Rig {
    let probe = schedule.map(Probe::Order);
    Rig::new(&Program { probe, ..program(&fixture("host/schedules.cu"), &KERNELS) }).unwrap()
}

fn run(rig: &mut Rig, kernel: &str, blocks: u32, [x, y]: [u32; 2]) -> Result<Vec<i32>, BackendError> {
    let count = (blocks * x * y) as usize;
    let buffers = [rig.upload(&vec![0; 4 * count]), rig.upload(&[0; 4])];
    rig.launch(kernel, [blocks, 1, 1], [x, y, 1], &buffers)?;
    Ok(rig.download(buffers[0], count))
}

#[test]
fn threads_arrive_in_the_order_of_the_schedule() {
    let forward: Vec<i32> = (0..7 * 75).collect();
    for kernel in ["arrivals", "arrivals_after_waits"] {
        let arrivals = |schedule| run(&mut rig(schedule), kernel, 7, [25, 3]).unwrap();
        assert_eq!(arrivals(None), forward);
        assert_eq!(arrivals(Some(Schedule::Forward)), forward);
        assert!(arrivals(Some(Schedule::Reverse)).iter().eq(forward.iter().rev()));
        let mut shuffled = arrivals(Some(Schedule::Shuffled));
        assert_eq!(shuffled, arrivals(Some(Schedule::Shuffled)));
        assert_ne!(shuffled, forward);
        shuffled.sort_unstable();
        assert_eq!(shuffled, forward);
    }
}

#[test]
fn shuffles_barriers_and_tickets_hold_in_any_order() {
    for schedule in [Schedule::Forward, Schedule::Reverse, Schedule::Shuffled] {
        assert_eq!(run(&mut rig(Some(schedule)), "ticket", 5, [96, 1]).unwrap()[0], (0..480).sum::<i32>());
    }
}

#[test]
fn a_wait_for_a_block_that_comes_later_is_declined() {
    assert_eq!(run(&mut rig(None), "look_back", 3, [32, 1]).unwrap()[..3], [0, 1, 2]);
    let reversed = run(&mut rig(Some(Schedule::Reverse)), "look_back", 3, [32, 1]);
    assert!(matches!(reversed, Err(BackendError::Unsupported(why)) if why.contains("keeps waiting")));
}

#[test]
fn only_kernels_with_atomics_give_up_running_in_parallel() {
    let rig = rig(None);
    let is_ordered = [0, 1, 2, 3, 4].map(|kernel| rig.backend.module().schedule(kernel).is_some());
    assert_eq!(is_ordered, [true, true, true, true, false]);
}
