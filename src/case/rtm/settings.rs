//! The numbers that describe a survey and its migration, and the checks that they make sense.

use std::num::FpCategory;

use crate::base::error::Error;
use crate::base::memory::refuse_oversized;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Settings {
    pub nx: usize,
    pub nz: usize,
    pub nt: usize,
    /// In metres.
    pub dx: f64,
    pub dz: f64,
    /// In seconds.
    pub dt: f64,
    /// The Ricker wavelet's peak frequency, in Hz.
    pub fpeak: f64,
    /// The number of shots, the model column of the first, and the columns between them.
    pub ns: usize,
    pub fsx: i64,
    pub ds: i64,
    /// The model rows of the sources and of the receivers.
    pub sz: usize,
    pub gz: usize,
    pub order: usize,
    /// The widths of the border.
    pub nxb: usize,
    pub nzb: usize,
    /// The taper's value at the outer edge.
    pub fac: f64,
}

/// Every key of [`Settings`], with its default if it has one.
pub(super) const KEYS: [(&str, Option<f64>); 16] = [
    ("nx", None),
    ("nz", None),
    ("nt", None),
    ("dx", None),
    ("dz", None),
    ("dt", None),
    ("fpeak", None),
    ("ns", Some(1.0)),
    ("fsx", Some(0.0)),
    ("ds", Some(1.0)),
    ("sz", Some(0.0)),
    ("gz", Some(0.0)),
    ("order", Some(8.0)),
    ("nxb", Some(40.0)),
    ("nzb", Some(40.0)),
    ("fac", Some(0.7)),
];

/// How much faster than the model's edge the random border can be, in m/s.
pub(super) const BORDER_SPREAD: f64 = 200.0;

impl Settings {
    /// `given` looks up a key's value.
    pub fn new(given: &dyn Fn(&str) -> Option<f64>) -> Result<Self, Error> {
        let missing: Vec<&str> = KEYS
            .iter()
            .filter(|(key, default)| given(key).or(*default).is_none())
            .map(|(key, _)| *key)
            .collect();
        if !missing.is_empty() {
            return Err(Error::bad_input(format!("these must be given: {}", missing.join(", "))));
        }
        let number = |key: &str| {
            given(key)
                .or(KEYS.iter().find(|(known, _)| *known == key).and_then(|(_, d)| *d))
                .unwrap_or_default()
        };
        let refuse = |key: &str, rule: String| {
            Error::bad_input(format!("{key} is {}, but it must be {rule}", number(key)))
        };
        let whole = |key: &str, least: i32| match number(key) {
            value if value.fract() == 0.0 && (f64::from(least)..=i32::MAX.into()).contains(&value) => {
                Ok(value as i64)
            }
            _ => Err(refuse(key, format!("a whole number from {least} to {}", i32::MAX))),
        };
        let count = |key: &str, least: i32| whole(key, least).map(|value| value as usize);
        let positive = |key: &str| match number(key) {
            value if value > 0.0 && ((value * value) as f32).classify() == FpCategory::Normal => Ok(value),
            _ => Err(refuse(key, "a positive number from about 1e-19 to 1e19".into())),
        };
        let order = count("order", 2).ok().filter(|order| [2, 4, 6, 8].contains(order));
        let order = order.ok_or_else(|| refuse("order", "2, 4, 6 or 8".into()))?;
        let border = |key: &str| {
            count(key, order as i32 / 2)
                .map_err(|_| refuse(key, format!("a whole number, and at least order / 2 = {}", order / 2)))
        };
        let settings = Self {
            nx: count("nx", 1)?,
            nz: count("nz", 1)?,
            nt: count("nt", 2)?,
            dx: positive("dx")?,
            dz: positive("dz")?,
            dt: positive("dt")?,
            fpeak: positive("fpeak")?,
            ns: count("ns", 1)?,
            fsx: whole("fsx", -i32::MAX)?,
            ds: whole("ds", -i32::MAX)?,
            sz: count("sz", 0)?,
            gz: count("gz", 0)?,
            order,
            nxb: border("nxb")?,
            nzb: border("nzb")?,
            fac: positive("fac")
                .ok()
                .filter(|&fac| fac <= 1.0)
                .ok_or_else(|| refuse("fac", "above 0 and at most 1".into()))?,
        };
        settings.check_geometry()?;
        Ok(settings)
    }

    fn check_geometry(&self) -> Result<(), Error> {
        let Self { nx, nz, nt, ns, fsx, ds, .. } = *self;
        // The columns run one way, so the first outside is the first shot or follows from the step.
        let room = if ds > 0 { nx as i64 - 1 - fsx } else { fsx };
        let first_outside = if !(0..nx as i64).contains(&fsx) {
            Some(0)
        } else {
            room.checked_div(ds.abs()).map(|last| last + 1)
        };
        if let Some(shot) = first_outside.filter(|&shot| shot < ns as i64) {
            return Err(Error::bad_input(format!(
                "shot {shot} (counting from 0) is at column fsx + {shot} * ds = {}, outside the model's columns 0 to {}",
                fsx + shot * ds,
                nx - 1
            )));
        }
        if let Some((key, row)) = [("sz", self.sz), ("gz", self.gz)].into_iter().find(|&(_, row)| row >= nz) {
            return Err(Error::bad_input(format!(
                "{key} is {row}, outside the model's rows 0 to {}",
                nz - 1
            )));
        }
        // The kernels index with 32 bits, and a port may pad each axis.
        let padded = (self.nxe() as u128 + 64) * (self.nze() as u128 + 64);
        for (what, cells) in
            [("the padded grid", padded), ("a shot's traces, nx * nt,", nx as u128 * nt as u128)]
        {
            if cells > i32::MAX as u128 {
                return Err(Error::bad_input(format!(
                    "{what} would have {cells} values; the most is {}",
                    i32::MAX
                )));
            }
            refuse_oversized(what, Some(4 * cells as usize))?;
        }
        Ok(())
    }

    /// Refuses a time step at which leapfrog would blow up. `spread` is what a random border may add.
    pub fn check_stability(&self, fastest: f32, spread: f64) -> Result<(), Error> {
        let weights = super::stencil::second_derivative(self.order);
        let sum = weights[0].abs() + 2.0 * weights[1..].iter().map(|weight| weight.abs()).sum::<f64>();
        let speed = f64::from(fastest) + spread;
        let limit = 2.0 / (speed * (sum * (self.dx.powi(-2) + self.dz.powi(-2))).sqrt());
        if self.dt < limit {
            return Ok(());
        }
        let border = if spread > 0.0 {
            format!(" ({fastest} in the model, and {spread} more in the random border)")
        } else {
            String::new()
        };
        Err(Error::bad_input(format!(
            "the time step is unstable: dt is {} s, but it must be below {limit:.4e} s for a speed of {speed:.0} m/s{border}, dx {}, dz {} and order {}",
            self.dt, self.dx, self.dz, self.order
        )))
    }

    pub fn nxe(&self) -> usize {
        self.nx + 2 * self.nxb
    }

    pub fn nze(&self) -> usize {
        self.nz + 2 * self.nzb
    }

    /// The model column of a shot.
    pub fn column(&self, shot: usize) -> usize {
        (self.fsx + shot as i64 * self.ds) as usize
    }
}
