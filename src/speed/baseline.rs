//! An earlier benchmark, and whether a time is slower than it by more than the noise.

use std::path::Path;

use serde::Deserialize;

use super::result::{Benchmark, Entry, Samples, SpeedChange};
use crate::base::error::Error;
use crate::base::files;
use crate::case::Case;
use crate::device::backend::Math;

const FORMAT: u64 = 1;

pub(crate) struct Baseline {
    earlier: Benchmark,
    /// The slowdown that passes however steady the times are, as a fraction.
    allowance: f64,
}

impl Baseline {
    pub fn read(path: &Path, allowance: f64) -> Result<Self, Error> {
        let refuse =
            |why: String| Error::bad_input(format!("{} cannot be a baseline: {why}", path.display()));
        let value: serde_json::Value = serde_json::from_str(&files::read_text(path)?)
            .map_err(|error| refuse(format!("it is not what `bench --json` prints ({error})")))?;
        match (value["command"].as_str(), value["format"].as_u64()) {
            (Some("bench"), Some(1..=FORMAT)) => {}
            (Some("bench"), Some(format)) => {
                return Err(refuse(format!("it has format {format}, from a newer portproof")));
            }
            _ => return Err(refuse("it is not what `bench --json` prints".into())),
        }
        let earlier = Benchmark::deserialize(value).map_err(|error| refuse(error.to_string()))?;
        // A damaged median or sample would excuse any slowdown.
        let is_sound = |wall: &Samples| {
            let again = (!wall.seconds.is_empty()).then(|| Samples::of(wall.seconds.clone()));
            // Other programs may have rounded the numbers on the way.
            let is_near = |stated: f64, due: f64, unit: f64| (stated - due).abs() <= 0.02 * unit;
            again.is_some_and(|due| {
                is_near(wall.median, due.median, due.median) && is_near(wall.spread, due.spread, 1.0)
            })
        };
        let mut entries = earlier.cases.iter().flat_map(|case| &case.sizes).flat_map(|size| &size.entries);
        if entries.any(|entry| entry.timed.as_ref().is_some_and(|timed| !is_sound(&timed.wall))) {
            return Err(refuse("a median or spread in it does not follow from its samples".into()));
        }
        Ok(Self { earlier, allowance })
    }

    /// Only the same port, parameters, mode and model of device are compared.
    pub(super) fn compare(
        &self,
        case: &Case,
        math: Math,
        entry: &Entry,
        now: &Samples,
    ) -> Option<SpeedChange> {
        let cases =
            self.earlier.cases.iter().filter(|earlier| earlier.name == case.name && earlier.math == math);
        let sizes = cases.flat_map(|earlier| &earlier.sizes).filter(|size| size.parameters == case.params);
        let identity = |entry: &Entry| {
            (entry.port.clone(), entry.device.as_ref().map(ToString::to_string).or(entry.ran_on.clone()))
        };
        let mut same =
            sizes.flat_map(|size| &size.entries).filter(|earlier| identity(earlier) == identity(entry));
        let before =
            &same.find_map(|earlier| earlier.timed.as_ref().filter(|timed| timed.wall.median > 0.0))?.wall;
        Some(change(before, now, self.allowance))
    }
}

/// When every new sample is far slower than every old one, no spread excuses it.
pub(crate) fn change(before: &Samples, now: &Samples, allowance: f64) -> SpeedChange {
    let slowest_before = before.seconds.iter().copied().fold(before.median, f64::max);
    let fastest_now = now.seconds.iter().copied().fold(now.median, f64::min);
    let apart = (1.0 + allowance) * (slowest_before / before.median) * (now.median / fastest_now);
    let limit = before.noise_limit(now, allowance).min(apart);
    SpeedChange { before_seconds: before.median, ratio: now.median / before.median, limit }
}
