//! An NVIDIA card's own count of the energy that it has drawn, through NVML. Cards since Volta have one.

use std::time::{Duration, Instant};

use nvml_wrapper::Nvml;

/// The counter moves about ten times a second.
const LONGEST_TICK: Duration = Duration::from_millis(300);

pub(super) struct EnergyMeter {
    nvml: Nvml,
    card: String,
}

impl EnergyMeter {
    /// `None` if there is no NVML, or it does not know the card.
    pub fn of(uuid: [u8; 16]) -> Option<Self> {
        let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|bytes| hex::encode(&uuid[bytes]));
        let (nvml, card) = (Nvml::init().ok()?, format!("GPU-{}", groups.join("-")));
        nvml.device_by_uuid(card.as_str()).is_ok().then_some(Self { nvml, card })
    }

    /// Waits for the counter to move, so that all work done so far is in it.
    pub fn next_joules(&self) -> Option<f64> {
        let card = self.nvml.device_by_uuid(self.card.as_str()).ok()?;
        let (before, start) = (card.total_energy_consumption().ok()?, Instant::now());
        while start.elapsed() < LONGEST_TICK {
            let millijoules = card.total_energy_consumption().ok()?;
            if millijoules != before {
                return Some(millijoules as f64 / 1e3);
            }
        }
        None
    }
}
