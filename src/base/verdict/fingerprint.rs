//! What a golden keeps of an array that it does not store: enough to size a difference and to place it.

use serde::{Deserialize, Serialize};

use super::norm::Norm;
use crate::base::array::{Array, Layout, Number};

/// With 32 sums, the estimate of a norm has a standard deviation of 12.5%.
const SUMS: usize = 32;
/// An axis longer than this is hashed in bands of several slices.
const MOST_BANDS: usize = 512;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    pub l2: f64,
    /// A count sketch, as little-endian f64: each finite element is added to one sum, with a random
    /// sign. The distance between two sketches estimates the distance between their arrays.
    #[serde(with = "hex")]
    sketch: Vec<u8>,
    /// A hash of the places and kinds of the NaNs and infinities.
    non_finite: u32,
    /// For each axis, a 16-bit hash of each slice across it. Only strict mode has them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    slices: Vec<String>,
}

/// The finaliser of SplitMix64.
fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

fn band_width(extent: usize) -> usize {
    extent.div_ceil(MOST_BANDS).max(1)
}

/// Whether a fingerprint also has hashes of bands along each axis, which tell where two arrays differ.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Slicing {
    Whole,
    Banded,
}

impl Fingerprint {
    pub fn of(array: &Array, slicing: Slicing) -> Self {
        let shape = &array.layout.shape;
        // Each sum carries its rounding error, so that the sketch of an f64 array is as exact as the array.
        let mut sums = [(0.0f64, 0.0f64); SUMS];
        let mut non_finite = 0u64;
        let mut bands: Vec<Vec<u64>> = shape.iter().map(|&extent| vec![0; extent]).collect();
        let mut index = vec![0; shape.len()];
        let (mut norm, mut block) = (Norm::default(), Vec::new());
        for (offset, number) in (1u64..).zip(array.numbers()) {
            let place = mix(offset.wrapping_mul(0x9e37_79b9_7f4a_7c15));
            let value = number.as_f64();
            let hash = mix(place
                ^ match number {
                    Number::Integer(whole) => whole as u64,
                    Number::Float(_) if value.is_nan() => u64::MAX,
                    Number::Float(_) => value.to_bits(),
                });
            if value.is_finite() {
                let (sum, lost) = &mut sums[place as usize % SUMS];
                let term = if place >> 63 == 0 { value } else { -value };
                let next = *sum + term;
                *lost += if sum.abs() >= term.abs() { (*sum - next) + term } else { (term - next) + *sum };
                *sum = next;
                block.push(value);
            } else {
                non_finite = non_finite.wrapping_add(hash);
            }
            if block.len() == 4096 {
                norm.merge(Norm::of(&block));
                block.clear();
            }
            for (slices, &at) in bands.iter_mut().zip(&index) {
                slices[at] = slices[at].wrapping_add(hash);
            }
            for (at, &extent) in index.iter_mut().zip(shape).rev() {
                *at = if *at + 1 < extent { *at + 1 } else { 0 };
                if *at != 0 {
                    break;
                }
            }
        }
        norm.merge(Norm::of(&block));
        let hash_band =
            |band: &[u64]| format!("{:04x}", band.iter().fold(0, |a: u64, b| a.wrapping_add(*b)) >> 48);
        let slices =
            bands.iter().map(|slices| slices.chunks(band_width(slices.len())).map(hash_band).collect());
        Self {
            l2: norm.l2(),
            sketch: sums.iter().flat_map(|(sum, lost)| (sum + lost).to_le_bytes()).collect(),
            non_finite: (non_finite >> 32) as u32,
            slices: if slicing == Slicing::Banded { slices.collect() } else { Vec::new() },
        }
    }

    pub(super) fn slicing(&self) -> Slicing {
        if self.slices.is_empty() { Slicing::Whole } else { Slicing::Banded }
    }

    pub(super) fn same_non_finite(&self, other: &Self) -> bool {
        self.non_finite == other.non_finite
    }

    /// An estimate of the other array's relative L2 error.
    pub(super) fn relative_l2_of(&self, other: &Self) -> f64 {
        let errors: Vec<f64> = self.sums().iter().zip(other.sums()).map(|(a, b)| a - b).collect();
        if errors.len() != SUMS || errors.iter().any(|error| !error.is_finite()) {
            return f64::INFINITY;
        }
        Norm::of(&errors).over(&Norm::of(&[self.l2]))
    }

    /// An estimate of the share by which the other array's elements are all larger in magnitude.
    pub(super) fn growth_to(&self, other: &Self) -> f64 {
        let norm = Norm::of(&self.sums()).l2();
        let pairs = self.sums().into_iter().zip(other.sums());
        pairs.map(|(own, theirs)| (theirs - own) / norm * (own / norm)).sum()
    }

    fn sums(&self) -> Vec<f64> {
        bytemuck::pod_collect_to_vec(&self.sketch)
    }

    /// The first and last index along each axis at which the arrays differ.
    pub(super) fn region(&self, other: &Self, layout: &Layout) -> Option<Vec<[usize; 2]>> {
        let along = |((mine, theirs), &extent): ((&String, &String), &usize)| {
            let pairs = mine.as_bytes().chunks(4).zip(theirs.as_bytes().chunks(4)).enumerate();
            let mut differing = pairs.filter(|(_, (mine, theirs))| mine != theirs).map(|(band, _)| band);
            let first = differing.next()?;
            let width = band_width(extent);
            Some([first * width, ((differing.next_back().unwrap_or(first) + 1) * width).min(extent) - 1])
        };
        self.slices
            .iter()
            .zip(&other.slices)
            .zip(&layout.shape)
            .map(along)
            .collect::<Option<Vec<_>>>()
            .filter(|r| !r.is_empty())
    }
}
