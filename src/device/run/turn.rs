//! Keeps portproof's own runs off the GPUs while one of them is being timed, so that they do not spoil its times.

use std::fs::{File, TryLockError};
use std::time::{Duration, Instant};

use super::Progress;
use crate::device::backend::{Device, DeviceKind};

/// It lasts until it is dropped.
pub(crate) struct Turn {
    _lock: Option<File>,
    pub waited: Duration,
}

impl Turn {
    /// For one batch of launches, beside any others that are not timed.
    pub fn shared(device: &Device, on_progress: &mut dyn FnMut(Progress)) -> Self {
        Self::take(device, File::try_lock_shared, on_progress)
    }

    pub fn alone(device: &Device, on_progress: &mut dyn FnMut(Progress)) -> Self {
        Self::take(device, File::try_lock, on_progress)
    }

    /// Where there can be no lock, a run goes ahead without one.
    fn take(
        device: &Device,
        lock: fn(&File) -> Result<(), TryLockError>,
        on_progress: &mut dyn FnMut(Progress),
    ) -> Self {
        let path = crate::base::scratch::shared_temp_dir().join("portproof-gpu.lock");
        let open = || File::create_new(&path).or_else(|_| File::open(&path)).ok();
        let file = (device.kind == DeviceKind::Gpu).then(open).flatten();
        let start = Instant::now();
        while file.as_ref().is_some_and(|file| matches!(lock(file), Err(TryLockError::WouldBlock))) {
            on_progress(Progress {
                doing: "waiting for another run to leave the GPU".into(),
                fraction: None,
            });
            std::thread::sleep(Duration::from_millis(50));
        }
        Self { _lock: file, waited: start.elapsed() }
    }
}
