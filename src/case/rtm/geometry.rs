//! Whether the coordinates in SEG-Y and SU trace headers are those that the parameters describe.
//!
//! The parameters put receiver i at i * dx along a line, and a source at its column times dx. The headers'
//! line may start anywhere and run in any direction, so each point is projected on the line from the first
//! receiver to the last. Receivers at (1000, 500), (1006, 508) and (1012, 516) are at 0, 10 and 20 m, which
//! fits dx = 10. A point may be half a cell from its column, or as far as the headers' rounding explains.

use std::fmt;

use super::Settings;
use crate::base::formats::LengthUnit;
use crate::base::formats::segy::TraceHeader;

type Point = [f64; 2];

/// Distances are in metres, as the headers give them.
#[derive(Debug, PartialEq)]
pub(super) enum Contradiction {
    ModelSpacing { found: f64, dx: f64 },
    ModelTrace { trace: usize, found: f64, expected: f64 },
    ReceiverSpacing { found: f64, dx: f64 },
    Receiver { shot: usize, receiver: usize, found: f64, expected: f64 },
    Source { shot: usize, found: f64, expected: f64 },
    ShotSpacing { shot: usize, found: f64, expected: f64 },
    Unsorted { shot: usize, nx: usize },
}

impl fmt::Display for Contradiction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let m = |metres: f64| format!("{} m", (metres * 1e4).round() / 1e4);
        match *self {
            Self::ModelSpacing { found, dx } => {
                write!(f, "its traces are {} apart, but dx is {dx}", m(found))
            }
            Self::ModelTrace { trace, found, expected } => {
                write!(f, "trace {trace} is {} from the first, but dx puts it at {}", m(found), m(expected))
            }
            Self::ReceiverSpacing { found, dx } => {
                write!(f, "its receivers are {} apart, but dx is {dx}", m(found))
            }
            Self::Receiver { shot, receiver, found, expected } => write!(
                f,
                "receiver {receiver} of shot {shot} is {} along the line, but its column is at {}",
                m(found),
                m(expected)
            ),
            Self::Source { shot, found, expected } => write!(
                f,
                "shot {shot} is {} from the first receiver, but (fsx + {shot} * ds) * dx is {}",
                m(found),
                m(expected)
            ),
            Self::ShotSpacing { shot, found, expected } => {
                write!(
                    f,
                    "shot {shot} is {} from the first, but ds and dx put it at {}",
                    m(found),
                    m(expected)
                )
            }
            Self::Unsorted { shot, nx } => {
                write!(f, "shot {shot} has two sources; the traces must be sorted by shot, nx = {nx} to each")
            }
        }
    }
}

/// How a file's coordinates are held against the grid.
struct CoordinateScale {
    metres_per_unit: f64,
    /// The most by which rounding can have changed a distance, in metres.
    rounding: f64,
    dx: f64,
}

impl CoordinateScale {
    /// `None` if the coordinates are angles.
    fn of(headers: &[TraceHeader], points: &[Point], unit: LengthUnit, dx: f64) -> Option<Self> {
        if headers.iter().all(|header| header.has_angles) {
            return None;
        }
        let mut step = headers.iter().map(|header| header.coordinate_step).fold(f64::INFINITY, f64::min);
        if points.as_flattened().iter().all(|value| value.fract() == 0.0) {
            step = step.max(1.0);
        }
        // Two points are each up to half a step off, along every axis on which the line moves.
        let moves = |&axis: &usize| points.iter().any(|point| point[axis] != points[0][axis]);
        let axes = (0..2).filter(moves).count() as f64;
        Some(Self { metres_per_unit: unit.metres(), rounding: step * axes.sqrt() * unit.metres(), dx })
    }

    fn distance(&self, from: Point, to: Point) -> f64 {
        (to[0] - from[0]).hypot(to[1] - from[1]) * self.metres_per_unit
    }

    /// How far `point` lies along the line that runs from one end to the other.
    fn along(&self, [from, to]: [Point; 2], point: Point) -> f64 {
        let product: f64 = (0..2).map(|axis| (point[axis] - from[axis]) * (to[axis] - from[axis])).sum();
        product * self.metres_per_unit.powi(2) / self.distance(from, to)
    }

    fn fits(&self, found: f64, expected: f64) -> bool {
        let error = (found - expected).abs();
        error <= 0.501 * self.dx || error < self.rounding
    }

    /// The points' mean spacing, if it is not dx.
    fn other_spacing(&self, points: &[Point]) -> Option<f64> {
        let ([first, last], gaps) = (ends(points)?, (points.len() - 1) as f64);
        let length = self.distance(first, last);
        (!self.fits(length, gaps * self.dx)).then(|| length / gaps)
    }

    /// The first point that is not at its column: its index, where it is, and where it should be.
    fn stray(&self, line: [Point; 2], points: &[Point]) -> Option<(usize, f64, f64)> {
        let placed = |(column, &point)| (column, self.along(line, point), column as f64 * self.dx);
        points.iter().enumerate().map(placed).find(|&(_, found, expected)| !self.fits(found, expected))
    }
}

/// The first point, and the one that is farthest from it. Points that are all the same make no line.
fn ends(points: &[Point]) -> Option<[Point; 2]> {
    let first = *points.first()?;
    let reach = |point: &Point| (point[0] - first[0]).hypot(point[1] - first[1]);
    let last = points.iter().copied().max_by(|a, b| reach(a).total_cmp(&reach(b)))?;
    (last != first).then_some([first, last])
}

/// A velocity model has one trace for each column.
pub(super) fn check_model(headers: &[TraceHeader], unit: LengthUnit, dx: f64) -> Result<(), Contradiction> {
    let points: Vec<Point> = headers.iter().map(|header| [header.cdp_x, header.cdp_y]).collect();
    let (Some(scale), Some(line)) = (CoordinateScale::of(headers, &points, unit, dx), ends(&points)) else {
        return Ok(());
    };
    if let Some(found) = scale.other_spacing(&points) {
        return Err(Contradiction::ModelSpacing { found, dx });
    }
    match scale.stray(line, &points) {
        Some((trace, found, expected)) => Err(Contradiction::ModelTrace { trace, found, expected }),
        None => Ok(()),
    }
}

/// `headers` has `nx` traces for each of the `ns` shots.
pub(super) fn check_gathers(
    headers: &[TraceHeader],
    unit: LengthUnit,
    s: &Settings,
) -> Result<(), Contradiction> {
    let receivers: Vec<Point> = headers.iter().map(|header| [header.group_x, header.group_y]).collect();
    let mut sources: Vec<Point> = Vec::new();
    for (shot, gather) in headers.chunks_exact(s.nx).enumerate() {
        let source = [gather[0].source_x, gather[0].source_y];
        if gather.iter().any(|header| [header.source_x, header.source_y] != source) {
            return Err(Contradiction::Unsorted { shot, nx: s.nx });
        }
        sources.push(source);
    }
    let Some(scale) = CoordinateScale::of(headers, &[&receivers[..], &sources].concat(), unit, s.dx) else {
        return Ok(());
    };
    let Some(first_line) = receivers.chunks_exact(s.nx).find_map(ends) else {
        return check_shot_spacing(&sources, &scale, s);
    };
    // Sources that are all zero are unset, unless the offsets show that each is the origin of its gather.
    let are_at_origin = sources.iter().all(|&source| source == [0.0; 2]);
    let is_offset_from_origin =
        |header: &TraceHeader| (header.offset.abs() - header.group_x.hypot(header.group_y)).abs() <= 1.0;
    let has_sources = !are_at_origin || headers.iter().all(is_offset_from_origin);

    for (shot, (spread, &source)) in receivers.chunks_exact(s.nx).zip(&sources).enumerate() {
        let line = if are_at_origin { ends(spread).unwrap_or(first_line) } else { first_line };
        if let Some((receiver, found, expected)) = scale.stray(line, spread) {
            return Err(match scale.other_spacing(spread) {
                Some(found) => Contradiction::ReceiverSpacing { found, dx: s.dx },
                None => Contradiction::Receiver { shot, receiver, found, expected },
            });
        }
        let (found, expected) = (scale.along(line, source), s.column(shot) as f64 * s.dx);
        if has_sources && !scale.fits(found, expected) {
            return Err(Contradiction::Source { shot, found, expected });
        }
    }
    Ok(())
}

/// For a file that places its sources, and not its receivers.
fn check_shot_spacing(sources: &[Point], scale: &CoordinateScale, s: &Settings) -> Result<(), Contradiction> {
    let Some(line) = ends(sources) else { return Ok(()) };
    for (shot, &source) in sources.iter().enumerate() {
        let (found, expected) =
            (scale.along(line, source), s.column(shot).abs_diff(s.column(0)) as f64 * s.dx);
        if !scale.fits(found, expected) {
            return Err(Contradiction::ShotSpacing { shot, found, expected });
        }
    }
    Ok(())
}
