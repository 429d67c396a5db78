//! Finds the shape of a stencil in its subscripts.
//!
//! The outermost loop of a nest is the marching axis, and the others span a plane. The reads of an array that differ only
//! along the marching axis form a column. In `u[z - 1][y][x] + u[z + 1][y][x] + u[z][y][x + 1]`, the column (0, 0) has the
//! planes -1 to 1, and the column (1, 0) has plane 0. Flat subscripts such as `u[(z * ny + y) * nx + x + 1]` give the same.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use super::accesses::{Effects, Mode};
use super::counted::Counted;
use super::polynomial::{Polynomial, Symbol};
use super::subscripts::Subscripts;
use crate::migrate::directives::tree::{Id, Program};

/// The greatest distance between two reads along an axis.
const WIDEST: i64 = 16;
const MOST_REGISTERS: usize = 64;
const MOST_TILES: usize = 8;

/// A place in the plane: along x, and along y if the nest has three loops.
pub(crate) type Column = [i64; 2];

/// The reads of one array that the nest does not write.
pub(crate) struct Stencil {
    pub array: Id,
    /// The subscripts of the point from which the reads are measured.
    pub centre: Vec<Polynomial>,
    /// For each counter, from the innermost outward, what a step of it adds to each subscript.
    pub strides: Vec<Vec<Polynomial>>,
    /// Each read by its place in the text, with its column and plane.
    pub reads: Vec<(Range<usize>, Column, i64)>,
    pub columns: BTreeMap<Column, RangeInclusive<i64>>,
    /// The plane that is worth a tile in shared memory.
    pub staged_plane: Option<i64>,
}

impl Stencil {
    /// Along x, y and the marching axis.
    pub fn reach(&self, axis: usize) -> RangeInclusive<i64> {
        let offsets =
            || self.reads.iter().map(|(_, column, plane)| column.get(axis).copied().unwrap_or(*plane));
        offsets().min().unwrap_or(0)..=offsets().max().unwrap_or(0)
    }

    pub fn rotates(&self) -> bool {
        self.columns.values().any(|planes| planes.start() < planes.end())
    }
}

/// `nest` has two or three loops, outermost first, each with a step of 1. The most read arrays come first.
pub(crate) fn stencils(nest: &[Counted<'_>], arrays: &[Id], program: &Program) -> Vec<Stencil> {
    let effects = Effects::of(nest[0].node, program);
    let subscripts = Subscripts::new(nest[0].node, &effects, program);
    let counters: Vec<Id> = nest.iter().rev().map(|it| it.counter).collect();
    let mut found: Vec<Stencil> =
        arrays.iter().filter_map(|&array| stencil(array, &counters, &subscripts, program)).collect();
    found.sort_by_key(|stencil| std::cmp::Reverse(stencil.reads.len()));

    let (mut registers, mut tiles) = (0, 0);
    let element = found
        .iter()
        .find(|it| it.staged_plane.is_some())
        .map(|it| program.variables[it.array].ty.innermost());
    found.retain_mut(|stencil| {
        // The tiles share one declaration, and so one type.
        let has_room = tiles < MOST_TILES && Some(program.variables[stencil.array].ty.innermost()) == element;
        stencil.staged_plane.take_if(|_| !has_room);
        tiles += usize::from(stencil.staged_plane.is_some());
        registers += stencil
            .columns
            .values()
            .map(|planes| planes.clone().count())
            .filter(|&count| count > 1)
            .sum::<usize>();
        registers <= MOST_REGISTERS && (stencil.rotates() || stencil.staged_plane.is_some())
    });
    found
}

/// `counters` has the innermost first.
fn stencil(array: Id, counters: &[Id], subscripts: &Subscripts<'_>, program: &Program) -> Option<Stencil> {
    let (effects, ty) = (subscripts.effects, &program.variables[array].ty);
    ty.innermost().number()?;
    if effects.writes_memory(array) {
        return None;
    }
    let reads = effects.of_memory(array).filter(|it| {
        it.mode == Mode::Read && it.is_certain && !it.is_atomic && it.loops.len() == counters.len()
    });
    let reads = reads.filter_map(|it| {
        Some((it.node.span.clone(), subscripts.of(it).into_iter().collect::<Option<Vec<_>>>()?))
    });
    let is_plain =
        |subscript: &Polynomial| subscript.symbols().all(|symbol| matches!(symbol, Symbol::Variable(_)));
    let reads: Vec<_> = reads.filter(|(_, all)| all.len() == ty.rank() && all.iter().all(is_plain)).collect();
    let (anchor, strides) = reads.iter().find_map(|(_, all)| Some((all, strides_of(all, counters)?)))?;

    let mut offsets: Vec<_> =
        reads.iter().filter_map(|(span, all)| Some((span, offset_between(anchor, all, &strides)?))).collect();
    let along = |axis: usize| offsets.iter().map(move |(_, offset)| offset[axis]);
    let middle: Vec<i64> = (0..counters.len())
        .map(|axis| (along(axis).min().unwrap_or(0) + along(axis).max().unwrap_or(0)) / 2)
        .collect();
    offsets
        .iter_mut()
        .for_each(|(_, offset)| offset.iter_mut().zip(&middle).for_each(|(own, middle)| *own -= middle));
    let mut stencil = Stencil {
        array,
        centre: shifted(anchor, &strides, &middle),
        strides,
        reads: Vec::new(),
        columns: BTreeMap::new(),
        staged_plane: None,
    };
    for (span, offset) in offsets {
        let (plane, column) =
            (offset[counters.len() - 1], [offset[0], if counters.len() == 3 { offset[1] } else { 0 }]);
        stencil.reads.push((span.clone(), column, plane));
        let planes = stencil.columns.entry(column).or_insert(plane..=plane);
        *planes = plane.min(*planes.start())..=plane.max(*planes.end());
    }
    let beside = stencil.columns.iter().filter(|(column, _)| **column != [0, 0]);
    stencil.staged_plane = beside.map(|(_, planes)| *planes.end()).max();
    Some(stencil)
}

/// For each counter, what a step of it adds to each subscript. Each counter must move the element.
fn strides_of(subscripts: &[Polynomial], counters: &[Id]) -> Option<Vec<Vec<Polynomial>>> {
    let of = |&counter: &Id| {
        let strides: Vec<Polynomial> =
            subscripts.iter().map(|it| Some(it.linear_in(counter)?.0)).collect::<Option<_>>()?;
        let is_fixed = strides.iter().all(|stride| counters.iter().all(|&id| !stride.has(id)));
        (is_fixed && strides.iter().any(|stride| stride.value() != Some(0))).then_some(strides)
    };
    counters.iter().map(of).collect()
}

fn shifted(subscripts: &[Polynomial], strides: &[Vec<Polynomial>], offset: &[i64]) -> Vec<Polynomial> {
    let moved = |(dimension, subscript): (usize, &Polynomial)| {
        strides.iter().zip(offset).fold(subscript.clone(), |sum, (stride, &steps)| {
            sum.plus(&stride[dimension].scaled(steps.into()))
        })
    };
    subscripts.iter().enumerate().map(moved).collect()
}

/// The shortest steps of the counters that lead from one element to the other.
fn offset_between(from: &[Polynomial], to: &[Polynomial], strides: &[Vec<Polynomial>]) -> Option<Vec<i64>> {
    let along_y = if strides.len() == 3 { -WIDEST..=WIDEST } else { 0..=0 };
    let mut outer: Vec<(i64, i64)> = along_y.flat_map(|y| (-WIDEST..=WIDEST).map(move |z| (y, z))).collect();
    outer.sort_by_key(|(y, z)| y.abs() + z.abs());
    let (dimension, unit) = strides[0].iter().enumerate().find(|(_, stride)| stride.value() != Some(0))?;
    outer.into_iter().find_map(|(y, z)| {
        let mut offset = if strides.len() == 3 { vec![0, y, z] } else { vec![0, z] };
        let rest = to[dimension].minus(&shifted(from, strides, &offset)[dimension]);
        offset[0] = i64::try_from(rest.quotient(unit)?).ok().filter(|x| x.abs() <= WIDEST)?;
        (shifted(from, strides, &offset) == to).then_some(offset)
    })
}
