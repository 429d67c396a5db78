//! The user's velocity models and shot gathers: read with their sizes checked, and written.

use std::path::{Path, PathBuf};

use super::geometry::{self, Contradiction};
use super::{Coordinates, Parameters, Settings};
use crate::base::array::{Array, Layout, Scalar};
use crate::base::error::Error;
use crate::base::files;
use crate::base::formats::segy::{self, TraceHeader};
use crate::base::formats::{self, ArrayReader, Format, LengthUnit, OpenOptions, npy};

/// A file of f32 values that is read one part at a time, such as one shot.
pub(super) struct Parts {
    path: PathBuf,
    reader: ArrayReader,
    /// The shape of a part.
    part: [usize; 2],
    parts_read: usize,
}

impl Parts {
    /// `axes` names and sizes the file's axes, slowest first; the last two make a part.
    pub fn open(path: &Path, axes: &[(&str, usize)]) -> Result<Self, Error> {
        let shape: Vec<usize> = axes.iter().map(|(_, extent)| *extent).collect();
        let wanted =
            axes.iter().map(|(name, extent)| format!("{name} {extent}")).collect::<Vec<_>>().join(" x ");
        let values = shape.iter().map(|&extent| extent as u128).product::<u128>();
        let size = std::fs::metadata(path).map_err(files::FileError::reading(path))?.len();
        if Format::of(path) == Format::Raw && u128::from(size) != 4 * values && path.is_file() {
            let message =
                format!("{} has {size} bytes, but {wanted} f32 values take {}", path.display(), 4 * values);
            return Err(Error::bad_input(message));
        }
        let reader =
            formats::open(path, &OpenOptions { raw_scalar: Some(Scalar::F32), ..OpenOptions::default() })?;
        let found = &reader.layout().shape;
        if !reader.layout().can_be_shaped(&shape) {
            let is_reversed = found.iter().rev().eq(&shape);
            let hint = if is_reversed { "; its axes are in the opposite order, so transpose it" } else { "" };
            let what = if reader.survey().is_some() { "traces by samples" } else { "shape" };
            return Err(Error::bad_input(format!(
                "{} has {what} {found:?}, but it must be {wanted}{hint}",
                path.display()
            )));
        }
        Ok(Self {
            path: path.to_owned(),
            reader,
            part: [shape[shape.len() - 2], shape[shape.len() - 1]],
            parts_read: 0,
        })
    }

    /// The next part. Each of its values must pass `is_sound`; `rule` says what that means.
    fn next(&mut self, is_sound: fn(f32) -> bool, rule: &str) -> Result<Vec<f32>, Error> {
        let layout = Layout { scalar: self.reader.layout().scalar, shape: self.part.to_vec() };
        let mut bytes = vec![0; layout.bytes()];
        self.reader.fill(&mut bytes)?;
        let refuse = |problem: String| Error::bad_input(format!("{}: {problem}", self.path.display()));
        let array =
            Array::new(layout, bytes).convert(Scalar::F32).map_err(|misfit| refuse(misfit.to_string()))?;
        let values: Vec<f32> = array.to_vec();
        if let Some(at) = values.iter().position(|&value| !is_sound(value)) {
            let shot = if self.reader.layout().elements() > values.len() {
                format!(" of shot {}", self.parts_read)
            } else {
                String::new()
            };
            return Err(refuse(format!(
                "the value at {:?}{shot} is {:?}, but {rule}",
                array.layout.index_of(at),
                values[at]
            )));
        }
        self.parts_read += 1;
        Ok(values)
    }

    pub fn next_velocity(&mut self) -> Result<Vec<f32>, Error> {
        // Outside this range the file has another unit, byte order or type.
        let rule =
            "a speed must be from 20 to 100000; it is read in m/s, and from a raw file as little-endian f32";
        self.next(|speed| (20.0..=1e5).contains(&speed), rule)
    }

    pub fn next_traces(&mut self) -> Result<Vec<f32>, Error> {
        self.next(f32::is_finite, "a sample must be finite")
    }
}

fn contradicted(path: &Path, unit: LengthUnit, contradiction: Contradiction) -> Error {
    let feet = if unit == LengthUnit::Feet { ", which are in feet" } else { "" };
    Error::bad_input(format!(
        "{}: {contradiction}\n  that is by the coordinates in its trace headers{feet}\n  \
         correct the parameters or regrid the file; if the headers are wrong, give --ignore-coordinates",
        path.display()
    ))
}

/// Reads the velocity model. Where SEG-Y headers place its traces, they must be `dx` apart.
pub(super) fn read_model(parameters: &Parameters) -> Result<Vec<f32>, Error> {
    let Parameters { velocity: path, settings: s, coordinates, .. } = parameters;
    let mut parts = Parts::open(path, &[("nx", s.nx), ("nz", s.nz)])?;
    if let (Some(survey), Coordinates::Check) = (parts.reader.survey(), coordinates) {
        geometry::check_model(&segy::trace_headers(path, Format::of(path))?, survey.unit, s.dx)
            .map_err(|contradiction| contradicted(path, survey.unit, contradiction))?;
    }
    parts.next_velocity()
}

/// Opens recorded data. Where SEG-Y or SU headers say anything, they must agree with the settings.
pub(super) fn open_gathers(path: &Path, s: &Settings, coordinates: Coordinates) -> Result<Parts, Error> {
    let parts = Parts::open(path, &[("ns", s.ns), ("nx", s.nx), ("nt", s.nt)])?;
    let Some(survey) = parts.reader.survey() else { return Ok(parts) };
    let refuse = |problem: String| Err(Error::bad_input(format!("{}: {problem}", path.display())));
    // The header holds whole microseconds.
    if let Some(interval) = survey.interval_us.filter(|interval| (interval - s.dt * 1e6).abs() >= 1.0) {
        return refuse(format!(
            "its samples are {} s apart, but dt is {}; resample it, or change dt",
            interval / 1e6,
            s.dt
        ));
    }
    let headers = segy::trace_headers(path, Format::of(path))?;
    if let Some(trace) = headers.iter().position(|header| header.delay_ms != 0.0) {
        return refuse(format!(
            "trace {trace} starts at {} ms, but every trace must start at 0",
            headers[trace].delay_ms
        ));
    }
    if coordinates == Coordinates::Check {
        geometry::check_gathers(&headers, survey.unit, s)
            .map_err(|contradiction| contradicted(path, survey.unit, contradiction))?;
    }
    Ok(parts)
}

/// Writes [ns][nx][nt] samples in the format that the extension names.
pub(super) fn write_gathers(path: &Path, s: &Settings, samples: &[f32]) -> Result<(), Error> {
    let header_of = |trace: usize| {
        let (shot, receiver) = (trace / s.nx, trace % s.nx);
        let (source_x, group_x) = (s.column(shot) as f64 * s.dx, receiver as f64 * s.dx);
        let (field_record, trace_number) = (shot as i32 + 1, receiver as i32 + 1);
        TraceHeader {
            field_record,
            trace_number,
            source_x,
            group_x,
            offset: (group_x - source_x).round(),
            ..TraceHeader::default()
        }
    };
    match Format::of(path) {
        Format::Npy => npy::write(path, &Array::from_slice(&[s.ns, s.nx, s.nt], samples))?,
        Format::Segy => {
            let traces = Array::from_slice(&[s.ns * s.nx, s.nt], samples);
            segy::write(
                path,
                &traces,
                (s.dt * 1e6).round() as u16,
                "Synthetic shot gathers from portproof rtm",
                header_of,
            )?;
        }
        _ => files::write(path, bytemuck::cast_slice(samples))?,
    }
    Ok(())
}

/// Refuses a file that [`write_gathers`] could not write, before the work is done.
pub(super) fn check_writable(path: &Path, s: &Settings) -> Result<(), Error> {
    let problem = match Format::of(path) {
        Format::Npz | Format::Su => "data is written as raw f32, .npy or SEG-Y",
        Format::Segy if s.nt > u16::MAX.into() || !(0.5..65535.0).contains(&(s.dt * 1e6)) => {
            "SEG-Y holds at most 65535 samples a trace, 1 to 65535 microseconds apart; use .npy"
        }
        _ => return crate::base::memory::refuse_oversized("the data", (s.nx * s.nt).checked_mul(4 * s.ns)),
    };
    Err(Error::bad_input(format!("{}: {problem}", path.display())))
}
