//! Small pictures of a run's arrays, taken while they are still on disk, and stored with the result.
//!
//! Reference and port share a scale, which the reference sets. The difference has its own, and is never clipped.

mod choice;
mod drawing;
mod scale;
#[cfg(test)]
mod tests;
mod ulps;

use std::collections::BTreeMap;

pub(crate) use choice::draw;
pub(crate) use drawing::{CURVE_UNITS, Drawing, LEAST_HEIGHT};
pub(crate) use scale::{Scale, ValueRange};
use serde::{Deserialize, Serialize};
pub(crate) use ulps::Ulps;

use self::drawing::MOST_PIXELS;
use crate::base::array::{Array, Layout, Number};

/// An array with no more elements is listed, not drawn.
const MOST_LISTED: usize = 8;

/// Drawings by their hash, so that runs with the same bits share them.
pub(crate) type Drawings = BTreeMap<String, Drawing>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Figures {
    /// The most telling first.
    pub arrays: Vec<Figure>,
    pub ulps: Option<Ulps>,
    /// How many arrays were dropped to keep the report small.
    pub left_out: usize,
    pub notes: Vec<String>,
}

/// One observation on both sides.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Figure {
    pub name: String,
    pub at: Option<String>,
    pub layout: Layout,
    /// Of the reference and the port.
    pub scale: Scale,
    /// `None`, like `difference`, where a golden does not store the array.
    pub reference: Option<ValueRange>,
    pub port: ValueRange,
    pub difference: Option<ValueRange>,
    /// The first element that differs in being NaN or infinite, or else the largest error.
    pub marked: Option<Vec<usize>>,
    pub views: Vec<View>,
    /// In place of views, for an array of a few elements.
    pub elements: Vec<MarkedElement>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MarkedElement {
    pub index: Vec<usize>,
    pub expected: Option<Number>,
    pub actual: Number,
}

/// A line or a plane through an array.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct View {
    /// As NumPy would index it: `[12, :, :]`. `None` if it is the whole array.
    pub slice: Option<String>,
    pub across: Axis,
    /// `None` for a line.
    pub down: Option<Axis>,
    /// Keys of [`Drawings`].
    pub reference: Option<String>,
    pub port: String,
    /// `None` also where the values are equal.
    pub difference: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Axis {
    pub name: String,
    /// Its place in the array's shape.
    pub number: usize,
    pub extent: usize,
    pub pixels: usize,
}

/// What [`Figure::new`] draws.
struct DrawnArray<'a> {
    name: &'a str,
    at: Option<&'a str>,
    expected: Option<&'a Array>,
    actual: &'a Array,
    /// As [`crate::case::Workload::section_axes`] gives them.
    section_axes: Option<[&'static str; 2]>,
    /// Whether a volume is cut three ways, or only along its two longest axes.
    has_all_slices: bool,
}

fn number(array: &Array, offset: usize) -> Number {
    let scalar = array.layout.scalar;
    scalar.decode(&array.bytes[offset * scalar.bytes()..][..scalar.bytes()])
}

/// Port minus reference: NaN where they differ and one is not finite, and otherwise finite.
fn difference(expected: Number, actual: Number) -> f64 {
    match (expected, actual) {
        (Number::Integer(expected), Number::Integer(actual)) => (actual - expected) as f64,
        _ => match (expected.as_f64(), actual.as_f64()) {
            (e, a) if e.is_finite() && a.is_finite() => (a - e).clamp(f64::MIN, f64::MAX),
            (e, a) if e == a || e.is_nan() && a.is_nan() => 0.0,
            _ => f64::NAN,
        },
    }
}

impl Figure {
    fn new(subject: &DrawnArray<'_>, drawings: &mut Drawings) -> Self {
        let DrawnArray { expected, actual, .. } = *subject;
        let (layout, count) = (&actual.layout, actual.layout.elements());
        let of_port = |offset| number(actual, offset).as_f64();
        let of_reference = |offset| number(expected.unwrap_or(actual), offset).as_f64();
        let of_difference =
            |offset| difference(number(expected.unwrap_or(actual), offset), number(actual, offset));
        let (reference, peak) = ValueRange::of(count, of_reference);
        let (port, _) = ValueRange::of(count, of_port);
        let (error, worst) = ValueRange::of(count, of_difference);
        let marked = (!error.is_zero()).then(|| layout.index_of(worst));

        let planes = planes(layout, subject.has_all_slices);
        let scale = match planes.first() {
            Some((_, Some(_))) => Scale::of_picture(&reference, count, of_reference),
            _ => Scale::of_lines(&reference, &port),
        };
        let middle = || layout.shape.iter().map(|extent| extent / 2).collect();
        let through = marked
            .clone()
            .unwrap_or_else(|| if scale.is_diverging { layout.index_of(peak) } else { middle() });
        let views = planes.into_iter().map(|plane| {
            let (across, down) = axes(layout, plane, subject.section_axes);
            let mut keep = |value: &dyn Fn(usize) -> f64, scale: &Scale| {
                Drawing::new(layout, &through, &across, down.as_ref(), value, scale).keep_in(drawings)
            };
            let port = keep(&of_port, &scale);
            let reference =
                expected.map(|_| if marked.is_some() { keep(&of_reference, &scale) } else { port.clone() });
            let difference = marked.as_ref().map(|_| keep(&of_difference, &Scale::of_difference(&error)));
            View { slice: slice(layout, &through, plane), across, down, reference, port, difference }
        });
        let views = views.collect();
        let shown = |array: &Array, offset| layout.scalar.shortened(number(array, offset));
        let elements = (0..if count <= MOST_LISTED { count } else { 0 }).map(|offset| MarkedElement {
            index: layout.index_of(offset),
            expected: expected.map(|array| shown(array, offset)),
            actual: shown(actual, offset),
        });
        Self {
            name: subject.name.to_owned(),
            at: subject.at.map(str::to_owned),
            layout: layout.clone(),
            scale,
            reference: expected.map(|_| reference),
            port,
            difference: expected.map(|_| error),
            marked,
            views,
            elements: elements.collect(),
        }
    }

    pub fn drawings(&self) -> impl Iterator<Item = &String> {
        self.views.iter().flat_map(|view| view.reference.iter().chain([&view.port]).chain(&view.difference))
    }
}

/// The axis that varies faster in memory, and the slower one unless it is a line.
type Plane = (usize, Option<usize>);

fn planes(layout: &Layout, has_all_slices: bool) -> Vec<Plane> {
    let mut long: Vec<usize> = (0..layout.shape.len()).rev().filter(|&axis| layout.shape[axis] > 1).collect();
    long.sort_by_key(|&axis| std::cmp::Reverse(layout.shape[axis]));
    let plane = |a: usize, b: usize| (a.max(b), Some(a.min(b)));
    match long[..] {
        _ if layout.elements() <= MOST_LISTED => Vec::new(),
        [] => Vec::new(),
        [only] => vec![(only, None)],
        [a, b, c, ..] if has_all_slices => vec![plane(a, b), plane(a, c), plane(b, c)],
        [a, b, ..] => vec![plane(a, b)],
    }
}

/// A matrix has its rows across, but a seismic section has its traces down.
fn axes(layout: &Layout, (fast, slow): Plane, section: Option<[&str; 2]>) -> (Axis, Option<Axis>) {
    let axis = |number: usize, name: Option<&str>| Axis {
        name: name.map_or_else(|| format!("index on axis {number}"), str::to_owned),
        number,
        extent: layout.shape[number],
        pixels: layout.shape[number].min(MOST_PIXELS),
    };
    let (across, mut down) = match (slow, if layout.shape.len() == 2 { section } else { None }) {
        (Some(slow), Some([across, down])) => (axis(slow, Some(across)), Some(axis(fast, Some(down)))),
        _ => (axis(fast, None), slow.map(|slow| axis(slow, None))),
    };
    // A wide picture keeps its shape on the page, so it has room for fewer rows.
    if let Some(down) = &mut down {
        down.pixels = down.pixels.min((MOST_PIXELS * down.extent / across.extent).max(LEAST_HEIGHT));
    }
    (across, down)
}

fn slice(layout: &Layout, through: &[usize], (fast, slow): Plane) -> Option<String> {
    let is_free = |axis: usize| axis == fast || Some(axis) == slow;
    let is_whole = layout.shape.iter().enumerate().all(|(axis, &extent)| is_free(axis) || extent == 1);
    let places =
        through.iter().enumerate().map(|(axis, at)| if is_free(axis) { ":".into() } else { at.to_string() });
    (!is_whole).then(|| format!("[{}]", places.collect::<Vec<_>>().join(", ")))
}
