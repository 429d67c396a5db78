//! The range of an array's values, and how values become colours or heights.

use serde::{Deserialize, Serialize};

/// A wavefield's source is far stronger than its reflections, so colours saturate at this quantile.
const SATURATION: f64 = 0.995;
const MOST_SAMPLES: usize = 1 << 16;

/// The least and greatest finite values, which are zero if there are none.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ValueRange {
    pub least: f64,
    pub most: f64,
    pub non_finite: u64,
}

impl ValueRange {
    /// Also gives the offset of the first value that is not finite, or else of the largest magnitude.
    pub(super) fn of(count: usize, value: impl Fn(usize) -> f64) -> (Self, usize) {
        let (mut least, mut most, mut non_finite) = (f64::INFINITY, f64::NEG_INFINITY, 0);
        let mut peak = (0.0, 0);
        for (offset, value) in (0..count).map(value).enumerate() {
            let size = if value.is_finite() {
                (least, most) = (least.min(value), most.max(value));
                value.abs()
            } else {
                non_finite += 1;
                f64::INFINITY
            };
            if size > peak.0 {
                peak = (size, offset);
            }
        }
        let (least, most) = if least <= most { (least, most) } else { (0.0, 0.0) };
        (Self { least, most, non_finite }, peak.1)
    }

    pub fn peak(&self) -> f64 {
        self.least.abs().max(self.most.abs())
    }

    pub fn is_zero(&self) -> bool {
        self.peak() == 0.0 && self.non_finite == 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scale {
    pub low: f64,
    pub high: f64,
    /// Whether zero is in its middle, and white.
    pub is_diverging: bool,
}

impl Scale {
    fn about_zero(peak: f64) -> Self {
        let high = if peak > 0.0 { peak } else { 1.0 };
        Self { low: -high, high, is_diverging: true }
    }

    fn between(low: f64, high: f64) -> Self {
        if low < high { Self { low, high, is_diverging: false } } else { Self::about_zero(high.abs()) }
    }

    pub(super) fn of_picture(extent: &ValueRange, count: usize, value: impl Fn(usize) -> f64) -> Self {
        if extent.least >= 0.0 || extent.most <= 0.0 {
            return Self::between(extent.least, extent.most);
        }
        // An odd stride does not keep to the same columns of a grid whose sides are powers of two.
        let samples = (0..count).step_by((count / MOST_SAMPLES) | 1).map(|offset| value(offset).abs());
        let mut samples: Vec<f64> = samples.filter(|value| value.is_finite()).collect();
        samples.sort_by(f64::total_cmp);
        let common = samples.get((samples.len() as f64 * SATURATION) as usize).copied();
        // Below a hundredth of the peak, the field is still little but its source.
        let peak = extent.peak();
        Self::about_zero(common.filter(|common| (peak / 100.0..peak / 1.5).contains(common)).unwrap_or(peak))
    }

    pub(super) fn of_lines(reference: &ValueRange, port: &ValueRange) -> Self {
        Self::between(reference.least.min(port.least), reference.most.max(port.most))
    }

    pub fn of_difference(extent: &ValueRange) -> Self {
        Self::about_zero(extent.peak())
    }

    /// From 0 at `low` to 1 at `high`, and beyond. Dividing first keeps the widest ranges finite.
    pub fn share(&self, value: f64) -> f64 {
        let unit = self.low.abs().max(self.high.abs());
        (value / unit - self.low / unit) / (self.high / unit - self.low / unit)
    }

    pub fn colour(&self, share: f64) -> [u8; 3] {
        match self.is_diverging {
            true => colorous::RED_BLUE.eval_continuous(1.0 - share).into_array(),
            false => colorous::VIRIDIS.eval_continuous(share).into_array(),
        }
    }
}
