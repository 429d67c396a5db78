//! Shrinks a plane to a PNG, or a line to a path, so that no peak and no NaN is lost.

use std::fmt::Write;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use super::{Axis, Drawings, Scale};
use crate::base::array::Layout;
use crate::base::digest;

/// No more than a page shows along a side, so that the browser drops no pixel.
pub(super) const MOST_PIXELS: usize = 280;
/// A flatter picture is stretched to this height.
pub(crate) const LEAST_HEIGHT: usize = 70;
/// A curve lies in a square of this side, with the top of its scale at 0.
pub(crate) const CURVE_UNITS: f64 = 1000.0;
/// The last colour of the palette. It is even, so that zero has a colour of its own.
const TOP_COLOUR: u8 = 126;
const MAGENTA: [u8; 3] = [255, 0, 255];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Drawing {
    /// In base 64.
    Png(String),
    /// SVG paths: the values, and an upright line wherever one is not finite.
    Curve { values: String, non_finite: String },
}

impl Axis {
    /// The indices that a pixel stands for.
    fn indices(&self, pixel: usize) -> Range<usize> {
        pixel * self.extent / self.pixels..(pixel + 1) * self.extent / self.pixels
    }
}

impl Drawing {
    /// `value` takes an offset into the array, and the plane or line goes `through` that index.
    pub(super) fn new(
        layout: &Layout,
        through: &[usize],
        across: &Axis,
        down: Option<&Axis>,
        value: &dyn Fn(usize) -> f64,
        scale: &Scale,
    ) -> Self {
        let stride = |axis: usize| layout.shape[axis + 1..].iter().product::<usize>();
        let is_fixed = |axis: &usize| *axis != across.number && down.is_none_or(|down| down.number != *axis);
        let start: usize = (0..through.len()).filter(is_fixed).map(|axis| through[axis] * stride(axis)).sum();
        let (x_stride, y_stride) = (stride(across.number), down.map_or(0, |down| stride(down.number)));
        let at = |x: usize, y: usize| value(start + x * x_stride + y * y_stride);
        match down {
            Some(down) => picture(across, down, at, scale),
            None => curve(across, |x| at(x, 0), scale),
        }
    }

    /// Gives its key.
    pub(super) fn keep_in(self, drawings: &mut Drawings) -> String {
        let key = digest::of_bytes(self.texts().join("\n").as_bytes())[..16].to_owned();
        drawings.insert(key.clone(), self);
        key
    }

    pub fn texts(&self) -> [&str; 2] {
        match self {
            Self::Png(data) => [data, ""],
            Self::Curve { values, non_finite } => [values, non_finite],
        }
    }
}

/// Each pixel shows the value that is farthest from the middle of the scale.
fn picture(across: &Axis, down: &Axis, value: impl Fn(usize, usize) -> f64, scale: &Scale) -> Drawing {
    let colour = |column: usize, row: usize| {
        let mut farthest = 0.5_f64;
        for y in down.indices(row) {
            for value in across.indices(column).map(|x| value(x, y)) {
                let share = scale.share(value);
                if !value.is_finite() {
                    return TOP_COLOUR + 1;
                } else if (share - 0.5).abs() > (farthest - 0.5).abs() {
                    farthest = share;
                }
            }
        }
        (farthest.clamp(0.0, 1.0) * f64::from(TOP_COLOUR)).round() as u8
    };
    let pixels: Vec<u8> =
        (0..down.pixels * across.pixels).map(|at| colour(at % across.pixels, at / across.pixels)).collect();
    let colours = (0..=TOP_COLOUR).map(|level| scale.colour(f64::from(level) / f64::from(TOP_COLOUR)));

    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, across.pixels as u32, down.pixels as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(colours.chain([MAGENTA]).flatten().collect::<Vec<_>>());
    let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(&pixels));
    written.expect("the pixels fit the size, and go to memory");
    Drawing::Png(BASE64_STANDARD.encode(file))
}

/// Each step across goes through both the least and the greatest of its values.
fn curve(across: &Axis, value: impl Fn(usize) -> f64, scale: &Scale) -> Drawing {
    let (mut values, mut non_finite, mut is_drawing) = (String::new(), String::new(), false);
    for pixel in 0..across.pixels {
        let x = ((pixel as f64 + 0.5) / across.pixels as f64 * CURVE_UNITS).round();
        let heights = across.indices(pixel).map(&value).filter(|value| value.is_finite());
        let heights: Vec<i64> =
            heights.map(|value| ((1.0 - scale.share(value)) * CURVE_UNITS).round() as i64).collect();
        if heights.len() < across.indices(pixel).len() {
            let _ = write!(non_finite, "M{x} 0V{CURVE_UNITS}");
        }
        if let Some((top, bottom)) = heights.iter().min().zip(heights.iter().max()) {
            let (from, to) = if heights.first() <= heights.last() { (top, bottom) } else { (bottom, top) };
            let _ = write!(values, "{}{x} {from}V{to}", if is_drawing { 'L' } else { 'M' });
        }
        is_drawing = !heights.is_empty();
    }
    Drawing::Curve { values, non_finite }
}
