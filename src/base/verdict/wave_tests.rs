//! How often a right port of a wave equation is blamed, and how small a fault in one cell is caught.
//!
//! `PORTPROOF_WAVE_SEEDS=1000 cargo test --lib wave_tests -- --nocapture` prints the full figures.

use std::ops::{Add, Mul, Sub};

use rayon::prelude::*;

use super::*;
use crate::base::array::{Array, Layout, Scalar};
use crate::base::random::Random;

#[derive(Clone, Copy, Debug)]
enum Start {
    /// Every cell is random.
    Noise,
    /// A wavelet is fed into one cell of a quiet field.
    PointSource,
    /// It is fed into two cells with opposite signs, in a uniform medium. Between them the field cancels.
    Dipole,
    /// A smooth bump at rest, in a uniform medium.
    Bump,
}

#[derive(Clone, Copy, Debug)]
struct Wave {
    shape: &'static [usize],
    steps: usize,
    start: Start,
}

const fn wave(shape: &'static [usize], steps: usize, start: Start) -> Wave {
    Wave { shape, steps, start }
}

const WAVES: [Wave; 18] = [
    wave(&[512], 4, Start::Noise),
    wave(&[512], 400, Start::Noise),
    wave(&[70, 90], 4, Start::Noise),
    wave(&[70, 90], 100, Start::Noise),
    wave(&[16, 18, 20], 4, Start::Noise),
    wave(&[16, 18, 20], 60, Start::Noise),
    wave(&[512], 12, Start::PointSource),
    wave(&[512], 400, Start::PointSource),
    wave(&[70, 90], 12, Start::PointSource),
    wave(&[70, 90], 100, Start::PointSource),
    wave(&[16, 18, 20], 12, Start::PointSource),
    wave(&[16, 18, 20], 60, Start::PointSource),
    wave(&[511], 200, Start::Dipole),
    wave(&[71, 91], 100, Start::Dipole),
    wave(&[17, 19, 21], 60, Start::Dipole),
    wave(&[512], 200, Start::Bump),
    wave(&[70, 90], 100, Start::Bump),
    wave(&[16, 18, 20], 60, Start::Bump),
];

/// The order of the operations in one cell.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    /// `2u - old + c * Σ (right - 2u + left)`
    Reference,
    /// The same, with the last product fused.
    Fused,
    /// `2u - old + c * (Σ (right + left) - 2 * axes * u)`
    NeighboursFirst,
    /// `u + (u - old) + c * Σ ((right - u) + (left - u))`
    ByDifferences,
}

const PORTS: [Form; 2] = [Form::NeighboursFirst, Form::ByDifferences];

trait Real: Copy + From<f32> + Into<f64> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    fn fused(self, factor: Self, term: Self) -> Self;
}

impl Real for f32 {
    fn fused(self, factor: Self, term: Self) -> Self {
        self.mul_add(factor, term)
    }
}

impl Real for f64 {
    fn fused(self, factor: Self, term: Self) -> Self {
        self.mul_add(factor, term)
    }
}

fn field<T: Real>(cells: usize, value: impl FnMut(usize) -> f64) -> Vec<T> {
    (0..cells).map(value).map(|value| T::from(value as f32)).collect()
}

impl Wave {
    /// The offsets of the cells that are not on the boundary.
    fn inner_cells(&self) -> Vec<usize> {
        let along = |cells: Vec<usize>, &extent: &usize| {
            cells.into_iter().flat_map(|cell| (1..extent - 1).map(move |at| cell * extent + at)).collect()
        };
        self.shape.iter().fold(vec![0], along)
    }

    fn run<T: Real>(&self, seed: u64, form: Form) -> Vec<f32> {
        let (cells, inner) = (self.shape.iter().product(), self.inner_cells());
        let strides: Vec<usize> =
            (1..=self.shape.len()).map(|axis| self.shape[axis..].iter().product()).collect();
        let mut random = Random::new(seed, 0);
        let (strength, speed) = (random.uniform(1.0, 2.0), random.uniform(0.25, 2.0));
        let speeds: Vec<T> = match self.start {
            Start::Noise | Start::PointSource => field(cells, |_| random.uniform(0.25, 2.0)),
            Start::Dipole | Start::Bump => field(cells, |_| speed),
        };
        let layout = Layout { scalar: Scalar::F32, shape: self.shape.to_vec() };
        let bump = |cell| {
            let index = layout.index_of(cell);
            let offsets = index.iter().zip(self.shape).map(|(&at, extent)| at as f64 - (extent / 2) as f64);
            strength * libm::exp(-offsets.map(|offset| offset * offset).sum::<f64>() / 12.0)
        };
        let (mut old, mut u): (Vec<T>, Vec<T>) = match self.start {
            Start::Noise => (field(cells, |_| 0.0), field(cells, |_| random.uniform(-1.0, 1.0))),
            Start::PointSource | Start::Dipole => (field(cells, |_| 0.0), field(cells, |_| 0.0)),
            Start::Bump => (field(cells, bump), field(cells, bump)),
        };
        let centre: usize = self.shape.iter().zip(&strides).map(|(extent, stride)| extent / 2 * stride).sum();
        let sources = match self.start {
            Start::Noise | Start::Bump => vec![],
            Start::PointSource => vec![(centre, strength)],
            Start::Dipole => vec![(centre - strides[0], strength), (centre + strides[0], -strength)],
        };
        let (zero, two, both_ways) = (T::from(0.0), T::from(2.0), T::from(2.0 * strides.len() as f32));
        for step in 0..self.steps {
            for &at in &inner {
                let (here, factor) = (u[at], T::from(0.1) * speeds[at]);
                let mut curve = zero;
                for stride in &strides {
                    let (left, right) = (u[at - stride], u[at + stride]);
                    curve = match form {
                        Form::Reference | Form::Fused => curve + (right - two * here + left),
                        Form::NeighboursFirst => curve + right + left,
                        Form::ByDifferences => curve + ((right - here) + (left - here)),
                    };
                }
                old[at] = match form {
                    Form::Reference => two * here - old[at] + curve * factor,
                    Form::Fused => curve.fused(factor, two * here - old[at]),
                    Form::NeighboursFirst => two * here - old[at] + (curve - both_ways * here) * factor,
                    Form::ByDifferences => here + ((here - old[at]) + curve * factor),
                };
            }
            let phase = (step as f64 / 8.0 - 3.0).powi(2);
            let ricker = (1.0 - 2.0 * phase) * libm::exp(-phase);
            for &(at, strength) in &sources {
                old[at] = old[at] + T::from((strength * ricker) as f32);
            }
            std::mem::swap(&mut old, &mut u);
        }
        u.into_iter().map(|value| value.into() as f32).collect()
    }
}

/// The reference's runs for one seed, and the limits that `check` tries in turn.
struct Measured {
    strict: Array,
    default: Array,
    limits: [Limit; 2],
}

impl Measured {
    fn new(wave: &Wave, seed: u64) -> Self {
        // Every other seed has its field in a flat buffer, which shows the neighbours along one axis only.
        let shape =
            if seed.is_multiple_of(2) { wave.shape.to_vec() } else { vec![wave.shape.iter().product()] };
        let strict = Array::from_slice(&shape, &wave.run::<f32>(seed, Form::Reference));
        let default = Array::from_slice(&shape, &wave.run::<f32>(seed, Form::Fused));
        let widened = Array::from_slice(&shape, &wave.run::<f64>(seed, Form::Reference));
        let (mut contraction, mut wide) = (Noise::default(), Noise::default());
        contraction.include(&strict, &default);
        wide.include(&strict, &widened);
        let both = contraction.or(&wide, 1.0);
        Self {
            strict,
            default,
            limits: [contraction, both].map(|noise| Limit::measured(Scalar::F32, &noise)),
        }
    }

    fn judge(&self, expected: &Array, port: &[f32]) -> Finding {
        let port = Array::from_slice(&expected.layout.shape, port);
        let finding = Finding::of_arrays(expected, &port, &self.limits[0]);
        if finding.verdict.passes() { finding } else { Finding::of_arrays(expected, &port, &self.limits[1]) }
    }
}

fn seeds() -> u64 {
    std::env::var("PORTPROOF_WAVE_SEEDS").map_or(10, |seeds| seeds.parse().expect("a number of seeds"))
}

/// Why a right port does not pass with this seed, in either mode.
fn false_alarm(wave: &Wave, seed: u64) -> Option<String> {
    let measured = Measured::new(wave, seed);
    PORTS.into_iter().find_map(|form| {
        let port = wave.run::<f32>(seed, form);
        let reason = [&measured.strict, &measured.default]
            .into_iter()
            .find_map(|mode| measured.judge(mode, &port).reason)?;
        Some(format!("seed {seed}, {form:?}: {reason}"))
    })
}

#[test]
fn right_ports_are_blamed_for_at_most_one_seed_in_a_thousand() {
    let mut is_met = true;
    for wave in &WAVES {
        let alarms: Vec<String> =
            (0..seeds()).into_par_iter().filter_map(|seed| false_alarm(wave, seed)).collect();
        println!("{wave:?}: {} false alarms in {} seeds", alarms.len(), seeds());
        alarms.iter().take(4).for_each(|alarm| println!("    {alarm}"));
        is_met &= alarms.len() as u64 <= seeds() / 1000;
    }
    assert!(is_met);
}

/// The least power of two, as a share of the peak, that fails when it is added to this cell of a right port.
fn least_caught(measured: &Measured, port: &[f32], cell: usize) -> f32 {
    let peak = port.iter().fold(0.0, |peak: f32, value| peak.max(value.abs()));
    let shares: Vec<f32> = (-60..=0).map(|exponent| 2f32.powi(exponent)).collect();
    shares[shares.partition_point(|share| {
        let mut faulty = port.to_vec();
        faulty[cell] += share * peak;
        measured.judge(&measured.default, &faulty).verdict.passes()
    })]
}

#[test]
fn a_small_fault_in_one_cell_is_caught() {
    for wave in &WAVES {
        let caught = |seed| {
            let (measured, port) = (Measured::new(wave, seed), wave.run::<f32>(seed, PORTS[0]));
            let mut moving: Vec<usize> = (0..port.len()).filter(|&cell| port[cell] != 0.0).collect();
            moving.sort_by(|&a, &b| port[a].abs().total_cmp(&port[b].abs()));
            let any = moving[Random::new(seed, 1).integer(0, moving.len() as i128 - 1) as usize];
            [any, moving[0]].map(|cell| least_caught(&measured, &port, cell))
        };
        let shares: Vec<[f32; 2]> = (0..seeds().div_ceil(10)).into_par_iter().map(caught).collect();
        for (which, cell) in ["any cell", "the smallest cell"].into_iter().enumerate() {
            let mut shares: Vec<f32> = shares.iter().map(|both| both[which]).collect();
            shares.sort_by(f32::total_cmp);
            let (median, worst) = (shares[shares.len() / 2], shares[shares.len() - 1]);
            println!("{wave:?}, {cell}: caught from {median:.0e} of the peak, at worst from {worst:.0e}");
            assert!(worst < 1e-3);
        }
    }
}
