//! An NVIDIA card's own count of the energy that it has drawn, through NVML. Cards since Volta have one.

use std::ffi::{CString, c_char, c_void};
use std::time::{Duration, Instant};

use libloading::Library;

/// The counter moves about ten times a second.
const LONGEST_TICK: Duration = Duration::from_millis(300);

type Card = *mut c_void;

pub(super) struct Meter {
    card: Card,
    millijoules: unsafe extern "C" fn(Card, *mut u64) -> u32,
    _library: Library,
}

impl Meter {
    /// `None` if there is no NVML, or it does not know the card.
    pub fn of(uuid: [u8; 16]) -> Option<Self> {
        fn function<F: Copy>(library: &Library, name: &str) -> Option<F> {
            // SAFETY: each caller gives the type that nvml.h has, and the library outlives the result.
            unsafe { library.get::<F>(name.as_bytes()) }.ok().map(|symbol| *symbol)
        }
        // SAFETY: loading NVML runs nothing that could harm the process.
        let library = unsafe { Library::new("libnvidia-ml.so.1") }.ok()?;
        let start: extern "C" fn() -> u32 = function(&library, "nvmlInit_v2")?;
        let find: unsafe extern "C" fn(*const c_char, *mut Card) -> u32 =
            function(&library, "nvmlDeviceGetHandleByUUID")?;
        let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|bytes| hex::encode(&uuid[bytes]));
        let (name, mut card) =
            (CString::new(format!("GPU-{}", groups.join("-"))).ok()?, std::ptr::null_mut());
        // SAFETY: NVML reads the string, and writes one handle.
        (start() == 0 && unsafe { find(name.as_ptr(), &raw mut card) } == 0).then_some(())?;
        let millijoules = function(&library, "nvmlDeviceGetTotalEnergyConsumption")?;
        Some(Self { card, millijoules, _library: library })
    }

    fn joules(&self) -> Option<f64> {
        let mut millijoules = 0;
        // SAFETY: the handle is NVML's, and it writes one number.
        (unsafe { (self.millijoules)(self.card, &raw mut millijoules) } == 0)
            .then_some(millijoules as f64 / 1e3)
    }

    /// Waits for the counter to move, so that all work done so far is in it.
    pub fn next_joules(&self) -> Option<f64> {
        let (before, start) = (self.joules()?, Instant::now());
        let readings = std::iter::from_fn(|| self.joules().filter(|_| start.elapsed() < LONGEST_TICK));
        readings.into_iter().find(|&now| now != before)
    }
}
