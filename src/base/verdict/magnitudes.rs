//! Finds errors that fill values or a spike would hide, in one pass and with no measured noise.
//!
//! The default limit is a share of the largest magnitude. In `0.2, 9.97e36, 0.7, 9.97e36, 0.4` that is the
//! fill value, beside which every error vanishes. So errors are gathered by the exponent of their expected
//! value. Afterwards the exponents are walked from the top, and wherever those above stand apart from the
//! rest, the rest must meet the limit by themselves: here 0.2, 0.7 and 0.4, with 0.7 as their largest.
//!
//! A field that decays smoothly has nothing that stands apart, and is judged as one.

use rayon::prelude::*;

use super::noise::EXPONENTS;
use super::norm::Norm;
use super::samples::{Difference, Sample, samples};
use crate::base::array::Scalar;

/// Large, since each block fills a table of its own.
const BLOCK_ELEMENTS: usize = 1 << 16;
/// Each run of this many elements gives its peak, every element that is off, and a sample of the others.
const RUN_ELEMENTS: usize = 256;
const SAMPLE_STRIDE: usize = 29;
/// So many at the start are never sampled, so that the counts of a small array are exact.
const COUNTED_ELEMENTS: usize = 1 << 16;
/// A spike is at least this many times as large as all the rest.
const GAP: f64 = 8.0;
/// One magnitude that comes this often, and is alone in its exponent, is a fill value even with no gap.
const FILL_REPEATS: u64 = 32;

/// The finite elements whose expected values have one exponent.
#[derive(Clone, Copy, Debug)]
struct Bin {
    count: u64,
    least: f64,
    peak: f64,
    /// Of the elements that are beyond the limit at their own scale. No other can be beyond it at a larger one.
    errors: Norm,
    /// The offset of the element with the largest error, and both its values.
    worst: (usize, f64, f64),
}

const EMPTY: Bin =
    Bin { count: 0, least: f64::INFINITY, peak: 0.0, errors: Norm::ZERO, worst: (0, 0.0, 0.0) };

impl Bin {
    fn merge(&mut self, later: &Self) {
        self.count += later.count;
        (self.least, self.peak) = (self.least.min(later.least), self.peak.max(later.peak));
        if later.errors.peak() > self.errors.peak() {
            self.worst = later.worst;
        }
        self.errors.merge(later.errors);
    }
}

/// An error that is inside the default limit only because of values that stand apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hidden {
    /// The largest error among the other elements.
    pub difference: Difference,
    /// The least magnitude of those that stand apart.
    pub behind: f64,
}

pub(crate) struct Magnitudes {
    scalar: Scalar,
    /// The limit, as a share of the largest magnitude and of the norm.
    share: f64,
    elements: usize,
    bins: Vec<Bin>,
}

impl Magnitudes {
    pub fn new(scalar: Scalar, share: f64) -> Self {
        Self { scalar, share, elements: 0, bins: vec![EMPTY; EXPONENTS] }
    }

    /// Takes the next elements of both arrays. Integers are equal or not, so they are passed over.
    pub fn feed(&mut self, expected: &[u8], actual: &[u8]) {
        let gather = match self.scalar {
            Scalar::F16 => bins_of::<half::f16>,
            Scalar::F32 => bins_of::<f32>,
            Scalar::F64 => bins_of::<f64>,
            _ => return,
        };
        let (start, block_bytes) = (self.elements, BLOCK_ELEMENTS * self.scalar.bytes());
        let pairs = expected.par_chunks(block_bytes).zip(actual.par_chunks(block_bytes)).enumerate();
        let blocks: Vec<Vec<Bin>> = pairs
            .map(|(block, (expected, actual))| {
                gather(start + block * BLOCK_ELEMENTS, expected, actual, self.share)
            })
            .collect();
        for block in blocks {
            let filled = self.bins.iter_mut().zip(&block).filter(|(_, later)| later.count > 0);
            filled.for_each(|(bin, later)| bin.merge(later));
        }
        self.elements += expected.len() / self.scalar.bytes();
    }

    /// The error that is beyond the limit once outliers are left out.
    pub fn hidden_error(&self) -> Option<Hidden> {
        let share = self.share;
        let falling: Vec<Bin> = self.bins.iter().rev().filter(|bin| bin.count > 0).copied().collect();
        let mut start = 0;
        for end in 1..falling.len() {
            let (above, rest) = (&falling[start..end], &falling[end..]);
            if !self.stand_apart(above, rest) {
                continue;
            }
            start = end;
            let (mut all, mut norm) = (EMPTY, Norm::ZERO);
            for bin in rest {
                all.merge(bin);
                norm.merge(Norm::repeated(bin.least.midpoint(bin.peak), bin.count));
            }
            // Denormal numbers are spaced evenly, so their rounding is that of the smallest normal one.
            let least = self.scalar.smallest_normal();
            norm.merge(Norm::repeated(least, all.count));
            if all.errors.peak() > share * all.peak.max(least) || all.errors.over(&norm) > share {
                let (offset, expected, actual) = all.worst;
                let difference = Difference::of_floats(self.scalar, offset, expected, actual);
                return Some(Hidden { difference, behind: falling[end - 1].least });
            }
        }
        None
    }

    /// Whether the elements `above` are fill values or spikes, and so no measure of the `rest`.
    fn stand_apart(&self, above: &[Bin], rest: &[Bin]) -> bool {
        let count = |bins: &[Bin]| bins.iter().filter(|bin| bin.peak > 0.0).map(|bin| bin.count).sum::<u64>();
        let gap = above[above.len() - 1].least / rest[0].peak;
        // There may be a few fill values, such as -999.25 and -9999.
        let is_fill = above.len() <= 3 && above.iter().all(|bin| bin.least == bin.peak);
        let is_often = above.iter().all(|bin| bin.count >= FILL_REPEATS);
        let are_few = count(above) <= count(rest) / 16;
        // What rounding leaves of a zero is about ε of the values around it. These are far smaller still.
        let is_other_scale = rest[0].peak > 0.0 && gap > 1024.0 / self.scalar.epsilon();
        (is_fill && is_often) || (gap >= GAP && (is_fill || are_few)) || is_other_scale
    }
}

fn bins_of<T: Float>(start: usize, expected: &[u8], actual: &[u8], share: f64) -> Vec<Bin> {
    let (expected, actual) = (samples::<T>(expected), samples::<T>(actual));
    let mut bins = vec![EMPTY; T::BINS];
    let runs = expected.chunks(RUN_ELEMENTS).zip(actual.chunks(RUN_ELEMENTS));
    for ((expected, actual), first) in runs.zip((start..).step_by(RUN_ELEMENTS)) {
        let stride = if first < COUNTED_ELEMENTS { 1 } else { SAMPLE_STRIDE };
        for &value in expected.iter().skip(first % stride).step_by(stride) {
            count_in(&mut bins, value, stride as u64);
        }
        count_in(&mut bins, T::peak(expected), 0);

        let pairs = || expected.iter().copied().zip(actual.iter().copied());
        let is_off = |(e, a): (T, T)| (e.wide() - a.wide()).abs() > share * e.wide().abs();
        let are_equal = bytemuck::cast_slice::<T, u8>(expected) == bytemuck::cast_slice::<T, u8>(actual);
        // A fold, unlike `any`, becomes vector instructions.
        if are_equal || !pairs().fold(false, |any, pair| any | is_off(pair)) {
            continue;
        }
        for ((e, a), offset) in pairs().zip(first..).filter(|&((e, a), _)| is_off((e, a)) && a.is_finite()) {
            let Some(bin) = count_in(&mut bins, e, 0) else { continue };
            if e.distance(a) > bin.errors.peak() {
                bin.worst = (offset, e.wide(), a.wide());
            }
            bin.errors.add(e.distance(a));
        }
    }
    bins
}

/// The bin of a finite value, once it is counted there as `count` elements. A bin that is met holds at least one.
#[inline]
fn count_in<T: Float>(bins: &mut [Bin], value: T, count: u64) -> Option<&mut Bin> {
    let bin = bins.get_mut(value.bin())?;
    let magnitude = value.wide().abs();
    bin.count = (bin.count + count).max(1);
    if magnitude < bin.least {
        bin.least = magnitude;
    }
    if magnitude > bin.peak {
        bin.peak = magnitude;
    }
    Some(bin)
}

trait Float: Sample {
    const BINS: usize;

    /// Zero has the first bin, and each finite exponent one after it. NaNs and infinities lie past the end.
    fn bin(self) -> usize;

    /// The largest finite magnitude.
    fn peak(values: &[Self]) -> Self;
}

macro_rules! floats {
    ($($float:ty as $signed:ty),*) => {$(impl Float for $float {
        const BINS: usize = 2 * <$float>::MAX_EXP as usize;

        fn bin(self) -> usize {
            let magnitude = self.to_bits() as $signed & <$signed>::MAX;
            (magnitude >> (<$float>::MANTISSA_DIGITS - 1)) as usize + usize::from(magnitude != 0)
        }

        fn peak(values: &[Self]) -> Self {
            // Magnitudes have the order of their bits, which vector instructions can compare.
            let magnitudes = values.iter().map(|value| value.to_bits() as $signed & <$signed>::MAX);
            let finite = magnitudes.map(|bits| if bits < <$float>::INFINITY.to_bits() as $signed { bits } else { 0 });
            Self::from_bits(finite.fold(0, <$signed>::max).cast_unsigned())
        }
    })*};
}
floats!(half::f16 as i16, f32 as i32, f64 as i64);
