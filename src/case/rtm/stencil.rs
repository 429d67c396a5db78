//! The coefficients of the scheme. They are computed on the host, with libm, so that every device
//! starts from the same bits and no kernel calls a maths library.

use super::Settings;
use crate::base::array::Scalar;
use crate::base::element::{ElementType, Struct};

/// The weights of the second derivative at offsets 0, 1, ...
pub(super) fn second_derivative(order: usize) -> &'static [f64] {
    match order {
        2 => &[-2.0, 1.0],
        4 => &[-5.0 / 2.0, 4.0 / 3.0, -1.0 / 12.0],
        6 => &[-49.0 / 18.0, 3.0 / 2.0, -3.0 / 20.0, 1.0 / 90.0],
        _ => &[-205.0 / 72.0, 8.0 / 5.0, -1.0 / 5.0, 8.0 / 315.0, -1.0 / 560.0],
    }
}

pub(super) struct Coefficients {
    /// Nine weights along z and then nine along x, each from offset -order/2 upward, over the squared spacing.
    pub weights: Vec<f32>,
    pub dt2: f32,
    /// The taper along each padded axis: 1 inside the model.
    pub gain_z: Vec<f32>,
    pub gain_x: Vec<f32>,
    /// The source's value at each step.
    pub wavelet: Vec<f32>,
}

impl Coefficients {
    /// The struct in which a kernel takes the weights, and then this many `int`s.
    pub fn weights_type(&self, integers: usize) -> ElementType {
        let fields = [("weights", Scalar::F32, self.weights.len()), ("numbers", Scalar::I32, integers)];
        let fields = fields.into_iter().filter(|field| field.2 > 0);
        let fields =
            fields.map(|(name, scalar, count)| (name.into(), ElementType::Numbers(scalar, 1), count));
        ElementType::Struct(Struct::new(&format!("Weights{integers}"), fields))
    }
    pub fn new(s: &Settings) -> Self {
        let along = |spacing: f64| {
            let weight =
                move |k: usize| second_derivative(s.order)[k.abs_diff(s.order / 2)] / (spacing * spacing);
            (0..9).map(move |k| if k <= s.order { weight(k) as f32 } else { 0.0 })
        };
        let gains = |length: usize, border: usize| {
            (0..length).map(|i| taper(s.fac, border, i.min(length - 1 - i)) as f32).collect()
        };
        Self {
            weights: along(s.dz).chain(along(s.dx)).collect(),
            dt2: (s.dt * s.dt) as f32,
            gain_z: gains(s.nze(), s.nzb),
            gain_x: gains(s.nxe(), s.nxb),
            wavelet: (0..s.nt).map(|it| ricker(it as f64 * s.dt - 1.0 / s.fpeak, s.fpeak) as f32).collect(),
        }
    }
}

/// The gain `depth` cells in from the outer edge of a border of `width`.
pub(super) fn taper(fac: f64, width: usize, depth: usize) -> f64 {
    let share = width.saturating_sub(depth) as f64 / width as f64;
    libm::pow(fac, share * share)
}

pub(super) fn ricker(time: f64, frequency: f64) -> f64 {
    let phase = std::f64::consts::PI * frequency * time;
    (1.0 - 2.0 * phase * phase) * libm::exp(-phase * phase)
}
