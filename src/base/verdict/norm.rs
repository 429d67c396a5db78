//! The L2 norm, scaled so that squares of tiny or huge values neither vanish nor overflow.

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Norm {
    peak: f64,
    /// The sum of squares, in units of the peak.
    squares: f64,
}

/// Separate accumulators let the compiler use vector instructions.
const LANES: usize = 8;

impl Norm {
    pub const ZERO: Self = Self { peak: 0.0, squares: 0.0 };

    /// Of `count` values of one magnitude.
    pub fn repeated(magnitude: f64, count: u64) -> Self {
        Self { peak: magnitude, squares: count as f64 }
    }

    /// `values` must be finite.
    pub fn of(values: &[f64]) -> Self {
        let peak = lanes(values, |peak, value| if value.abs() > peak { value.abs() } else { peak })
            .into_iter()
            .fold(0.0, f64::max);
        if peak == 0.0 {
            return Self::default();
        }
        let inverse = peak.recip();
        let squares = if inverse.is_normal() {
            lanes(values, |sum, value| sum + (value * inverse) * (value * inverse))
        } else {
            lanes(values, |sum, value| sum + (value / peak) * (value / peak))
        };
        Self { peak, squares: squares.iter().sum() }
    }

    #[inline]
    pub fn add(&mut self, magnitude: f64) {
        if magnitude > self.peak {
            self.merge(Self::repeated(magnitude, 1));
        } else if self.peak > 0.0 {
            let share = magnitude / self.peak;
            self.squares += share * share;
        }
    }

    pub fn merge(&mut self, other: Self) {
        let peak = self.peak.max(other.peak);
        if peak > 0.0 {
            let rescaled = |norm: Self| norm.squares * (norm.peak / peak).powi(2);
            *self = Self { peak, squares: rescaled(*self) + rescaled(other) };
        }
    }

    pub fn peak(&self) -> f64 {
        self.peak
    }

    pub fn l2(&self) -> f64 {
        (self.peak * self.squares.sqrt()).min(f64::MAX)
    }

    /// This norm over another: 0 if this one is zero, and infinite if only the other is.
    pub fn over(&self, other: &Self) -> f64 {
        match (self.peak, other.peak) {
            (0.0, _) => 0.0,
            (_, 0.0) => f64::INFINITY,
            _ => self.peak / other.peak * (self.squares / other.squares).sqrt(),
        }
    }
}

fn lanes(values: &[f64], step: impl Fn(f64, f64) -> f64) -> [f64; LANES] {
    let mut totals = [0.0; LANES];
    let (whole, rest) = values.as_chunks::<LANES>();
    for chunk in whole {
        totals = std::array::from_fn(|lane| step(totals[lane], chunk[lane]));
    }
    totals.iter_mut().zip(rest).for_each(|(total, &value)| *total = step(*total, value));
    totals
}
