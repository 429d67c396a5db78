//! Times launches by the GPU's own clock.

use std::ffi::c_void;
use std::time::Duration;

use cudarc::driver::sys::{self, CUevent, CUevent_flags, CUresult};
use cudarc::driver::{DriverError, result};

use crate::device::backend::BackendError;

/// More than the host takes to queue a launch and an event.
const QUEUEING: Duration = Duration::from_micros(8);

/// Events, which lie between launches.
pub(super) struct Marks(Vec<CUevent>);

impl Marks {
    /// Holds the stream back for as long as `launches` take to queue. An idle GPU would pass the first
    /// mark at once and then wait for the host, and that wait would count as the kernel's time.
    pub fn start(launches: usize) -> Result<Self, DriverError> {
        unsafe extern "C" fn pause(launches: *mut c_void) {
            std::thread::sleep(QUEUEING * launches.addr() as u32);
        }
        let mut marks = Self(Vec::new());
        for _ in 0..=launches {
            marks.0.push(result::event::create(CUevent_flags::CU_EVENT_DEFAULT)?);
        }
        let count = std::ptr::without_provenance_mut(launches);
        // SAFETY: the function takes its argument as a number, and calls nothing of CUDA's.
        unsafe { sys::cuLaunchHostFunc(result::stream::null(), Some(pause), count) }.result()?;
        marks.pass(0)?;
        Ok(marks)
    }

    /// Call once `launches` have been queued.
    pub fn pass(&self, launches: usize) -> Result<(), DriverError> {
        // SAFETY: the event lives as long as `self`.
        unsafe { result::event::record(self.0[launches], result::stream::null()) }
    }

    /// The time from each mark to the next. All must have been passed.
    pub fn seconds(&self) -> Result<Vec<f64>, BackendError> {
        type Elapsed = unsafe extern "C" fn(*mut f32, CUevent, CUevent) -> CUresult;
        // SAFETY: the driver is loaded.
        let driver = unsafe { sys::culib() };
        // cudarc binds a successor that drivers before 12.8 lack.
        // SAFETY: this is the function's type in cuda.h.
        let elapsed = unsafe { driver.get::<Elapsed>(b"cuEventElapsedTime") };
        let elapsed = elapsed.map_err(|error| BackendError::Unavailable(error.to_string()))?;
        let between = |pair: &[CUevent]| {
            let mut milliseconds = 0.0;
            // SAFETY: the driver writes one float.
            unsafe { elapsed(&raw mut milliseconds, pair[0], pair[1]) }.result()?;
            Ok(f64::from(milliseconds) / 1e3)
        };
        self.0.windows(2).map(between).collect()
    }
}

impl Drop for Marks {
    fn drop(&mut self) {
        for &event in &self.0 {
            // SAFETY: nothing uses the event again.
            let _ = unsafe { result::event::destroy(event) };
        }
    }
}
