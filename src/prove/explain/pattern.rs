//! Describes where and how two arrays differ. A pattern is named only if nearly every difference fits it.

use serde::{Deserialize, Serialize};

use crate::base::array::{Array, Layout};

/// Errors up to this many ε are last bits.
const LAST_BITS: f64 = 16.0;
/// The share of the differences that must fit a pattern of values.
const MOST: f64 = 0.9;
/// How far an edge, a seam or a shift may reach.
const REACH: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pattern {
    pub kind: PatternKind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PatternKind {
    SingleElement,
    LastBits,
    NotFinite,
    Unwritten,
    Zeros,
    Factor,
    Offset,
    Shift,
    Transposed,
    Edges,
    BlockSeams,
    Region,
}

struct Differences<'a> {
    layout: &'a Layout,
    expected: Vec<f64>,
    actual: Vec<f64>,
    /// The elements that differ by more than their last bits, and by more than a thousandth of the largest error.
    offsets: Vec<usize>,
}

fn same(a: f64, b: f64) -> bool {
    a == b || a.is_nan() && b.is_nan()
}

/// `before` is what the buffer held before the launch, and `block` the launch's, where they are known.
pub(super) fn describe(
    expected: &Array,
    actual: &Array,
    before: Option<&Array>,
    block: Option<[u32; 3]>,
) -> Vec<Pattern> {
    let values = |array: &Array| array.numbers().map(|number| number.as_f64()).collect::<Vec<f64>>();
    let layout = &expected.layout;
    let mut found =
        Differences { layout, expected: values(expected), actual: values(actual), offsets: Vec::new() };
    let error = |at: usize| (found.expected[at] - found.actual[at]).abs();
    let differing: Vec<usize> =
        (0..layout.elements()).filter(|&at| !same(found.expected[at], found.actual[at])).collect();
    let finite_peak =
        |values: &mut dyn Iterator<Item = f64>| values.filter(|value| value.is_finite()).fold(0.0, f64::max);
    let largest = finite_peak(&mut differing.iter().map(|&at| error(at)));
    let is_notable = |&at: &usize| {
        !found.is_close(found.expected[at], found.actual[at])
            && (error(at) >= largest / 1e3 || error(at).is_nan())
    };
    let offsets: Vec<usize> = differing.iter().copied().filter(is_notable).collect();

    // Cancellation makes a few last bits the leading ones of small results.
    let is_rounding = 10 * offsets.len() < differing.len()
        && offsets.iter().all(|&at| error(at).is_finite())
        && largest
            <= LAST_BITS
                * layout.scalar.epsilon()
                * finite_peak(&mut found.expected.iter().map(|value| value.abs()));
    let pattern = |kind: PatternKind, text: String| Pattern { kind, text };
    found.offsets = if is_rounding { differing } else { offsets };
    let (count, all) = (found.offsets.len(), layout.elements());
    if count == 0 || all == 1 {
        return Vec::new();
    }
    let place = match count {
        1 => Some(pattern(
            PatternKind::SingleElement,
            format!("a single element, {:?}", layout.index_of(found.offsets[0])),
        )),
        _ => found.edges().or_else(|| found.seams(block)),
    };
    if is_rounding {
        let scattered = if place.is_some() { "only" } else { "scattered" };
        return place
            .into_iter()
            .chain([pattern(
                PatternKind::LastBits,
                format!("{scattered} last bits, in {count} of {all} elements"),
            )])
            .collect();
    }
    let before = before.filter(|before| before.layout == *layout).map(values);
    let how = (found.all_fit(PatternKind::NotFinite, "the port has NaNs or infinities there", |at| {
        !found.actual[at].is_finite()
    }))
    .or_else(|| {
        let before = before?;
        found.all_fit(PatternKind::Unwritten, "the port leaves there what was there before", |at| {
            same(found.actual[at], before[at])
        })
    })
    .or_else(|| found.all_fit(PatternKind::Zeros, "the port has zeros there", |at| found.actual[at] == 0.0))
    .or_else(|| found.transposition())
    .or_else(|| found.shift())
    .or_else(|| found.constant());
    [place, (count > 1).then(|| found.region()), how].into_iter().flatten().collect()
}

impl Differences<'_> {
    fn is_close(&self, a: f64, b: f64) -> bool {
        same(a, b)
            || (a - b).is_finite()
                && (a - b).abs() <= LAST_BITS * self.layout.scalar.epsilon() * a.abs().max(b.abs())
    }

    fn most_fit(&self, fits: impl Fn(usize) -> bool) -> bool {
        let allowed = ((1.0 - MOST) * self.offsets.len() as f64) as usize;
        self.offsets.len() >= 4 && self.offsets.iter().filter(|&&at| !fits(at)).nth(allowed).is_none()
    }

    fn all_fit(&self, kind: PatternKind, text: &str, fits: impl Fn(usize) -> bool) -> Option<Pattern> {
        self.offsets.iter().all(|&at| fits(at)).then(|| Pattern { kind, text: text.into() })
    }

    /// Each axis that has more than one index, with its extent and stride.
    fn axes(&self) -> impl DoubleEndedIterator<Item = PatternAxis> + '_ {
        let shape = &self.layout.shape;
        let axis = |number: usize| PatternAxis {
            number,
            extent: shape[number],
            stride: shape[number + 1..].iter().product(),
            of: shape.len(),
        };
        (0..shape.len()).map(axis).filter(|axis| axis.extent > 1)
    }

    fn is_moved_from(&self, at: usize, from: Option<usize>) -> bool {
        from.and_then(|from| self.expected.get(from))
            .is_some_and(|&value| self.is_close(value, self.actual[at]))
    }

    fn transposition(&self) -> Option<Pattern> {
        let [rows, columns] = self.layout.shape[..] else { return None };
        self.most_fit(|at| self.is_moved_from(at, Some(at % rows * columns + at / rows))).then(|| Pattern {
            kind: PatternKind::Transposed,
            text: "the port's array is the reference's, transposed".into(),
        })
    }

    fn shift(&self) -> Option<Pattern> {
        let steps = (1..=REACH as isize).flat_map(|by| [by, -by]);
        let mut candidates = steps.flat_map(|by| self.axes().map(move |axis| (axis, by)));
        let (axis, by) = candidates.find(|(axis, by)| {
            let from = |at: usize| at.checked_add_signed(by * axis.stride as isize);
            let is_inside =
                |at: usize| axis.index(at).checked_add_signed(*by).is_some_and(|index| index < axis.extent);
            self.offsets.iter().filter(|&&at| is_inside(at)).count() >= 4.max(self.offsets.len() / 2)
                && self.most_fit(|at| !is_inside(at) || self.is_moved_from(at, from(at)))
        })?;
        let side = if by > 0 { "further on" } else { "further back" };
        let text = format!(
            "a shift: the port has the value that the reference has {} {side}",
            axis.counted(by.unsigned_abs())
        );
        Some(Pattern { kind: PatternKind::Shift, text })
    }

    /// A constant factor, or a constant offset.
    fn constant(&self) -> Option<Pattern> {
        let fit = |of: &dyn Fn(f64, f64) -> f64, neutral: f64| {
            let mut each: Vec<f64> =
                self.offsets.iter().map(|&at| of(self.actual[at], self.expected[at])).collect();
            each.sort_by(f64::total_cmp);
            let median = each[each.len() / 2];
            let room = 0.05 * (median - neutral).abs().min(1e-2 * median.abs());
            self.most_fit(|at| (of(self.actual[at], self.expected[at]) - median).abs() <= room)
                .then_some(median as f32)
        };
        let factor = fit(&|actual, expected| actual / expected, 1.0).map(|factor| Pattern {
            kind: PatternKind::Factor,
            text: format!("a constant factor: the port's values are {factor} times the reference's"),
        });
        factor.or_else(|| {
            let offset = fit(&|actual, expected| actual - expected, 0.0)?;
            Some(Pattern {
                kind: PatternKind::Offset,
                text: format!("a constant offset: the port's values are the reference's {offset:+}"),
            })
        })
    }

    /// The fewest slices at the ends of the axes that hold every difference.
    fn edges(&self) -> Option<Pattern> {
        let sides: Vec<(PatternAxis, bool)> =
            self.axes().flat_map(|axis| [(axis, false), (axis, true)]).collect();
        let depth = |at: usize, (axis, is_end): (PatternAxis, bool)| {
            if is_end { axis.extent - axis.index(at) } else { axis.index(at) + 1 }
        };
        let mut widths: Vec<usize> = sides.iter().map(|(axis, _)| (axis.extent / 5).min(REACH)).collect();
        let covers = |widths: &[usize]| {
            self.offsets
                .iter()
                .all(|&at| sides.iter().zip(widths).any(|(&side, &width)| depth(at, side) <= width))
        };
        if !covers(&widths) {
            return None;
        }
        for side in (0..sides.len()).rev() {
            while widths[side] > 0 {
                widths[side] -= 1;
                if !covers(&widths) {
                    widths[side] += 1;
                    break;
                }
            }
        }
        let named =
            sides.iter().zip(widths).filter(|&(_, width)| width > 0).map(|((axis, is_end), width)| {
                format!(
                    "the {} {}",
                    if *is_end { "last" } else { "first" },
                    axis.counted(width).trim_start_matches("1 ")
                )
            });
        Some(Pattern {
            kind: PatternKind::Edges,
            text: format!("only at the edge: {}", named.collect::<Vec<_>>().join(", ")),
        })
    }

    /// Differences that all lie beside multiples of the block's extents, or of one power of two.
    fn seams(&self, block: Option<[u32; 3]>) -> Option<Pattern> {
        let of_block = block
            .map(|block| self.axes().rev().zip(block.map(|threads| threads as usize)).collect::<Vec<_>>());
        let single = (2..=10).rev().flat_map(|power| self.axes().map(move |axis| vec![(axis, 1 << power)]));
        let alone: Vec<Vec<(PatternAxis, usize)>> =
            of_block.iter().flatten().map(|&period| vec![period]).collect();
        let candidates = alone.into_iter().chain(of_block).chain(single);
        let periods = candidates
            .map(|periods| {
                periods
                    .into_iter()
                    .filter(|&(axis, period)| (4..axis.extent).contains(&period))
                    .collect::<Vec<_>>()
            })
            .find(|periods| {
                let is_beside = |at: usize, &(axis, period): &(PatternAxis, usize)| {
                    let within = axis.index(at) % period;
                    within.min(period - 1 - within) < (period / 8).clamp(1, REACH / 2)
                };
                // Three places are too unlikely to lie there by chance.
                let is_spread = |&(axis, period): &(PatternAxis, usize)| {
                    let blocks = self.offsets.iter().map(|&at| axis.index(at) / period);
                    blocks.clone().min() < blocks.max()
                };
                self.offsets.len() >= 3
                    && periods.iter().any(is_spread)
                    && self.offsets.iter().all(|&at| periods.iter().any(|period| is_beside(at, period)))
            })?;
        let every: Vec<String> = periods.iter().map(|(axis, period)| axis.counted(*period)).collect();
        Some(Pattern {
            kind: PatternKind::BlockSeams,
            text: format!("only at block seams: every {}", every.join(" and every ")),
        })
    }

    fn region(&self) -> Pattern {
        let indices = || self.offsets.iter().map(|&at| self.layout.index_of(at));
        let range = |axis: usize| {
            let along = || indices().map(move |index| index[axis]);
            format!("{}..={}", along().min().unwrap_or(0), along().max().unwrap_or(0))
        };
        let ranges: Vec<String> = (0..self.layout.shape.len()).map(range).collect();
        let is_everywhere = 4 * self.offsets.len() > 3 * self.layout.elements();
        let text = if is_everywhere {
            "throughout the array".into()
        } else {
            format!("within [{}]", ranges.join(", "))
        };
        Pattern { kind: PatternKind::Region, text }
    }
}

#[derive(Clone, Copy)]
struct PatternAxis {
    number: usize,
    extent: usize,
    stride: usize,
    /// How many axes the array has.
    of: usize,
}

impl PatternAxis {
    fn index(self, offset: usize) -> usize {
        offset / self.stride % self.extent
    }

    /// "2 rows".
    fn counted(self, count: usize) -> String {
        let plural = if count == 1 { "" } else { "s" };
        match (self.of, self.number) {
            (1, _) => format!("{count} element{plural}"),
            (2, 0) => format!("{count} row{plural}"),
            (2, _) => format!("{count} column{plural}"),
            (_, number) => format!("{count} slice{plural} of axis {number}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::random::Random;

    const SHAPE: [usize; 2] = [40, 96];

    /// The patterns when the port's element is `fault(row, column, reference)`.
    fn patterns(fault: impl Fn(usize, usize, &dyn Fn(usize, usize) -> f32) -> f32) -> Vec<String> {
        let mut random = Random::new(1, 0);
        let expected: Vec<f32> = (0..40 * 96).map(|_| random.uniform(1.0, 2.0) as f32).collect();
        let reference = |row: usize, column: usize| expected[row % 40 * 96 + column % 96];
        let actual: Vec<f32> = (0..40 * 96).map(|at| fault(at / 96, at % 96, &reference)).collect();
        let [expected, actual] = [&expected, &actual].map(|values| Array::from_slice(&SHAPE, values));
        describe(&expected, &actual, None, Some([32, 8, 1])).into_iter().map(|pattern| pattern.text).collect()
    }

    #[test]
    fn each_kind_of_fault_gets_its_own_description() {
        let only = |is_hit: bool, value: f32| if is_hit { value * value + 1.0 } else { value };
        let described = [
            patterns(|r, c, at| only((r, c) == (7, 9), at(r, c))),
            patterns(|r, c, at| only(r == 39, at(r, c))),
            patterns(|r, c, at| if r < 2 || c == 95 { 0.0 } else { at(r, c) }),
            patterns(|r, c, at| only(c % 32 == 31, at(r, c))),
            patterns(|r, c, at| only(c % 32 == 0 || r % 8 == 0, at(r, c))),
            patterns(|r, c, at| at(r + 1, c)),
            patterns(|r, c, at| at(r, c + 94)),
            patterns(|r, c, at| at(r, c) * 1.0001),
            patterns(|r, c, at| at(r, c) + 0.5),
            patterns(|r, c, at| at((r * 96 + c) % 40, (r * 96 + c) / 40)),
            patterns(|r, c, at| f32::from_bits(at(r, c).to_bits() + (r * c % 3) as u32)),
            patterns(|r, c, at| only((10..20).contains(&r) && (20..50).contains(&c), at(r, c))),
        ];
        insta::assert_snapshot!(described.map(|patterns| patterns.join("; ")).join("\n"));
    }
}
