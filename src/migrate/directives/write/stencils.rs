//! The kernels that march through a stencil. Only loads move, so the operations and their order stay.
//!
//! A column's window is a run of registers, one for each of its planes. A step loads the window's leading plane, runs the
//! loop's body on the registers, and shifts them. With tiles, the block first stages one plane and its halo in shared
//! memory, and each window that does not reach past that plane is stretched to it, and takes its leading value from there.
//! The launcher has seen to it that the box around the stencil lies in the array.

use std::ops::RangeInclusive;

use super::braced;
use super::code::{Code, operand};
use super::kernels::thread_along;
use super::parameters::{AXES, Variant, Written};
use crate::migrate::directives::analysis::polynomial::{Polynomial, Symbol};
use crate::migrate::directives::analysis::stencil::{Column, Stencil};
use crate::migrate::directives::types::Type;

struct Window<'a> {
    stencil: &'a Stencil,
    column: Column,
    planes: RangeInclusive<i64>,
    /// The number of the tile that has its leading plane.
    tile: Option<usize>,
}

/// As in ` + 1`, or nothing.
fn plus(offset: i64) -> String {
    match offset {
        0 => String::new(),
        ..0 => format!(" - {}", -offset),
        _ => format!(" + {offset}"),
    }
}

impl<'a> Written<'a> {
    pub fn staged(&self) -> impl Iterator<Item = &'a Stencil> + use<'a> {
        self.kernel.stencils.iter().filter(|stencil| stencil.staged_plane.is_some())
    }

    /// What the tiles reach along x and y, from a thread's own point.
    pub fn halo(&self) -> [RangeInclusive<i64>; 2] {
        [0, 1].map(|axis| {
            self.staged()
                .map(|it| it.reach(axis))
                .fold(0..=0, |a, b| *a.start().min(b.start())..=*a.end().max(b.end()))
        })
    }

    /// The element of a stencil's array at given values of the counters, from the innermost outward.
    pub fn stencil_element(&self, code: &Code<'_>, stencil: &Stencil, counters: &[String]) -> String {
        let subscripts: Vec<String> =
            stencil.centre.iter().map(|subscript| self.polynomial(subscript, counters)).collect();
        code.element(stencil.array, &subscripts)
    }

    fn polynomial(&self, polynomial: &Polynomial, counters: &[String]) -> String {
        let factor = |symbol: &Symbol| {
            let Symbol::Variable(id) = symbol else { return String::new() };
            match self.axes().find(|(_, counted)| counted.counter == *id) {
                Some((axis, _)) => operand(&counters[axis]),
                None => self.names.of(*id),
            }
        };
        let is_int = |symbol: &Symbol| matches!(symbol, Symbol::Variable(id) if self.names.spell(self.names.ty(*id)) == "int");
        // The terms may be larger than their sum, and unsigned ones must not wrap.
        let is_small = polynomial.symbols().count() == 1
            && polynomial.terms().all(|(symbols, factor)| symbols.is_empty() || factor == 1);
        polynomial.spell(&|symbol| {
            format!("{}{}", if is_small && is_int(symbol) { "" } else { "(long)" }, factor(symbol))
        })
    }

    fn windows(&self, variant: Variant) -> Vec<Window<'a>> {
        let mut windows = Vec::new();
        for stencil in &self.kernel.stencils {
            let tile =
                self.staged().position(|it| it.array == stencil.array).filter(|_| variant == Variant::Shared);
            for (&column, planes) in &stencil.columns {
                match tile.zip(stencil.staged_plane).filter(|(_, staged)| planes.end() <= staged) {
                    Some((_, staged)) => {
                        windows.push(Window { stencil, column, planes: *planes.start()..=staged, tile })
                    }
                    None if planes.start() < planes.end() => {
                        windows.push(Window { stencil, column, planes: planes.clone(), tile: None })
                    }
                    None => {}
                }
            }
        }
        windows
    }

    /// As in `u_xp1_zm1`.
    fn register(&self, window: &Window<'_>, plane: i64) -> String {
        let marching = self.kernel.nest.len() - 1;
        let offsets = window
            .column
            .into_iter()
            .take(marching)
            .chain([plane])
            .zip(AXES)
            .filter(|(offset, _)| *offset != 0);
        let parts: Vec<String> = offsets
            .map(|(offset, letter)| format!("{letter}{}{}", if offset < 0 { 'm' } else { 'p' }, offset.abs()))
            .collect();
        self.names
            .beside(window.stencil.array, &if parts.is_empty() { "here".into() } else { parts.join("_") })
    }

    /// The counters at a place beside the thread's own. `along` is the marching counter's value.
    fn counters_at(&self, column: Column, along: &str, plane: i64) -> Vec<String> {
        let marching = self.kernel.nest.len() - 1;
        let beside = self.axes().take(marching).map(|(axis, counted)| {
            self.signed(counted.counter, &self.names.of(counted.counter)) + plus(column[axis]).as_str()
        });
        beside.chain([self.signed(self.kernel.nest[0].counter, along) + plus(plane).as_str()]).collect()
    }

    /// A value of a counter, in a type in which it may be moved below zero.
    fn signed(&self, counter: usize, value: &str) -> String {
        if self.names.spell(self.names.ty(counter)) == "int" {
            value.into()
        } else {
            format!("(long){}", operand(value))
        }
    }

    /// Declares a thread's place in the plane, its run of planes, and whether it `is_inside` the nest.
    fn column_of_thread(&self) -> String {
        let (names, outer, marching) = (self.names, &self.kernel.nest[0], self.kernel.nest.len() - 1);
        let letter = AXES[marching];
        let (mut text, mut inside) =
            (self.chunk_of(marching, outer), vec![format!("i{letter}_begin < i{letter}_end")]);
        for (axis, counted) in self.axes().take(marching) {
            text += &format!(
                "const int i{} = {};\n{}",
                AXES[axis],
                thread_along(axis),
                self.counter(counted, &format!("i{}", AXES[axis]))
            );
            inside.push(format!("i{} < {}", AXES[axis], names.beside(counted.counter, "count")));
        }
        format!("{text}const bool is_inside = {};\n", inside.join(" && "))
    }

    /// The distance in elements that a step along an axis moves a stencil.
    fn distance(&self, code: &Code<'_>, stencil: &Stencil, axis: usize) -> String {
        let (array, rank) = (stencil.array, stencil.centre.len());
        let term = |(dimension, stride): (usize, &Polynomial)| {
            let lengths = self
                .names
                .ty(array)
                .levels()
                .skip(dimension)
                .filter_map(|level| if let Type::Array(_, length) = level { *length } else { None });
            let unit = if code.is_flattened(array) && dimension + 1 < rank {
                self.names.stride(array, dimension)
            } else {
                lengths.product::<u64>().to_string()
            };
            match (stride.value(), unit.as_str()) {
                (Some(0), _) => None,
                (Some(1), _) => Some(unit),
                (_, "1") => Some(self.polynomial(stride, &[])),
                _ => Some(format!("({}) * {unit}", self.polynomial(stride, &[]))),
            }
        };
        stencil.strides[axis].iter().enumerate().filter_map(term).collect::<Vec<_>>().join(" + ")
    }

    /// The kernel with no windows. It reaches each array from one pointer, so that a GPU has room for more threads.
    pub fn columns(&self, code: &mut Code<'_>) -> String {
        let (names, outer, marching) = (self.names, &self.kernel.nest[0], self.kernel.nest.len() - 1);
        let (letter, mut distances, mut pointers) = (AXES[marching], String::new(), String::new());
        let counters = self.counters_at([0, 0], &names.of(outer.counter), 0);
        for stencil in &self.kernel.stencils {
            let (centre, name_of) = (names.beside(stencil.array, "centre"), |axis: usize| {
                names.beside(stencil.array, &format!("d{}", AXES[axis]))
            });
            let all = Vec::from_iter(
                (0..=marching)
                    .map(|axis| format!("{} = {}", name_of(axis), self.distance(code, stencil, axis))),
            );
            distances += &format!("const int {};\n", all.join(", "));
            let ty = names.spell(names.ty(stencil.array).innermost());
            pointers += &format!(
                "const {ty} *const {centre} = &{};\n",
                self.stencil_element(code, stencil, &counters)
            );
            for (span, column, plane) in &stencil.reads {
                let term = |(axis, steps): (usize, &i64)| match steps {
                    0 => String::new(),
                    -1 | 1 => format!(" {} {}", if *steps < 0 { '-' } else { '+' }, name_of(axis)),
                    _ => format!("{} * {}", plus(*steps), name_of(axis)),
                };
                // The neighbours in a row then share its pointer.
                let terms = Vec::from_iter(column.iter().take(marching).chain([plane]).enumerate().map(term));
                let (row, along) = (
                    operand(&format!("{centre}{}", terms[1..].concat())),
                    terms[0].trim_start_matches([' ', '+']).replace("- ", "-"),
                );
                code.replaced
                    .insert(span.clone(), format!("{row}[{}]", if along.is_empty() { "0" } else { &along }));
            }
        }
        let step =
            [self.counter(outer, &format!("i{letter}")), pointers, braced("", &self.iteration(code, ""))]
                .concat();
        let heading = format!(
            "#pragma unroll 1\nfor (int i{letter} = i{letter}_begin; i{letter} < i{letter}_end; i{letter}++)"
        );
        format!("{}if (!is_inside) return;\n{distances}{}", self.column_of_thread(), braced(&heading, &step))
    }

    pub fn marching(&self, variant: Variant, code: &mut Code<'_>) -> String {
        let (names, outer, marching) = (self.names, &self.kernel.nest[0], self.kernel.nest.len() - 1);
        let (letter, windows) = (AXES[marching], self.windows(variant));
        let text = self.column_of_thread();
        let (mut declarations, mut first_loads, mut loads, mut shifts) =
            (String::new(), String::new(), String::new(), String::new());
        let first = format!("{} + i{letter}_begin", names.beside(outer.counter, "first"));
        for window in &windows {
            let (stencil, leading) = (window.stencil, *window.planes.end());
            let load = |along: &str, plane| {
                self.stencil_element(code, stencil, &self.counters_at(window.column, along, plane))
            };
            let registers =
                Vec::from_iter(window.planes.clone().map(|plane| self.register(window, plane) + " = 0"));
            declarations +=
                &format!("{} {};\n", names.spell(names.ty(stencil.array).innermost()), registers.join(", "));
            for plane in *window.planes.start()..leading {
                first_loads += &format!("{} = {};\n", self.register(window, plane), load(&first, plane));
                shifts +=
                    &format!("{} = {};\n", self.register(window, plane), self.register(window, plane + 1));
            }
            let source = window.tile.map_or_else(
                || load(&names.of(outer.counter), leading),
                |tile| self.tile_element(tile, window.column),
            );
            loads += &format!("{} = {source};\n", self.register(window, leading));
        }
        for window in &windows {
            for (span, _, plane) in
                window.stencil.reads.iter().filter(|(_, column, _)| *column == window.column)
            {
                code.replaced.insert(span.clone(), self.register(window, *plane));
            }
        }

        let (counter, step) = (
            self.counter(outer, &format!("i{letter}")),
            loads + braced("", &self.iteration(code, "")).as_str() + shifts.as_str(),
        );
        let heading =
            format!("for (int i{letter} = i{letter}_begin; i{letter} < i{letter}_end; i{letter}++)");
        if variant == Variant::Registers {
            let heading = format!("#pragma unroll 4\n{heading}");
            return format!(
                "{text}if (!is_inside) return;\n{declarations}{first_loads}{}",
                braced(&heading, &(counter + step.as_str()))
            );
        }
        let ty = self
            .staged()
            .next()
            .map(|stencil| names.spell(names.ty(stencil.array).innermost()))
            .unwrap_or_default();
        let stages: String =
            self.staged().enumerate().map(|(tile, stencil)| self.stage(code, tile, stencil)).collect();
        // The threads of a partial tile that have no point still help to stage, and reach every barrier.
        let pass = format!(
            "{counter}{stages}__syncthreads();\n{}__syncthreads();\n",
            braced("if (is_inside)", &step)
        );
        let first_loads =
            if first_loads.is_empty() { first_loads } else { braced("if (is_inside)", &first_loads) };
        format!(
            "extern __shared__ {ty} {}[];\n{text}{declarations}{first_loads}{}",
            self.tiles(),
            braced(&heading, &pass)
        )
    }

    /// Two declarations of one name could differ in their types.
    fn tiles(&self) -> String {
        format!("{}_tiles", self.name)
    }

    fn tile_index(&self, tile: usize, row: &str, column: &str) -> String {
        let [width, height] = self.halo().map(|reach| reach.end() - reach.start());
        let row =
            if tile == 0 { row.into() } else { format!("{tile} * (blockDim.y{}) + {row}", plus(height)) };
        format!("{}[({row}) * (blockDim.x{}) + {column}]", self.tiles(), plus(width))
    }

    fn tile_element(&self, tile: usize, column: Column) -> String {
        let [x, y] = self.halo();
        self.tile_index(
            tile,
            &format!("threadIdx.y{}", plus(column[1] - y.start())),
            &format!("threadIdx.x{}", plus(column[0] - x.start())),
        )
    }

    /// The block copies the part of a plane that its points read.
    fn stage(&self, code: &Code<'_>, tile: usize, stencil: &Stencil) -> String {
        let (names, outer, marching, halo) =
            (self.names, &self.kernel.nest[0], self.kernel.nest.len() - 1, self.halo());
        let (mut counters, mut headings, mut places) =
            (Vec::new(), Vec::new(), [String::new(), String::from("0")]);
        for (axis, counted) in self.axes().take(marching) {
            let (letter, name, reach) = (AXES[axis], ["tile_column", "tile_row"][axis], stencil.reach(axis));
            let ([first, count], origin) = (
                ["first", "count"].map(|role| names.beside(counted.counter, role)),
                format!("(i{letter} - (int)threadIdx.{letter})"),
            );
            let end = format!("min((int)blockDim.{letter}, {count} - {origin}){}", plus(*reach.end()));
            headings.push(format!(
                "for (int {name} = (int)threadIdx.{letter}{}; {name} < {end}; {name} += blockDim.{letter})",
                plus(*reach.start())
            ));
            counters.push(format!("{} + {origin} + {name}", self.signed(counted.counter, &first)));
            places[axis] = format!("{name}{}", plus(-halo[axis].start()));
        }
        counters.push(
            self.signed(outer.counter, &names.of(outer.counter))
                + plus(stencil.staged_plane.unwrap_or_default()).as_str(),
        );
        let store = format!(
            "{} = {};\n",
            self.tile_index(tile, &places[1], &places[0]),
            self.stencil_element(code, stencil, &counters)
        );
        headings.iter().fold(store, |inner, heading| braced(heading, &inner))
    }

    /// For the launcher: the statements that find whether the arrays suit these kernels.
    pub fn room_test(&self, code: &Code<'_>) -> String {
        let marching = self.kernel.nest.len() - 1;
        let test = |stencil: &Stencil| {
            let counters = Vec::from_iter(self.axes().map(|(axis, _)| format!("i{}", AXES[axis])));
            let holds = format!(
                "work.has_room &= region.holds({}, &{});\n",
                self.names.of(stencil.array),
                self.stencil_element(code, stencil, &counters)
            );
            self.axes().fold(holds, |inner, (axis, _)| {
                let (letter, reach) = (AXES[axis], stencil.reach(if axis == marching { 2 } else { axis }));
                format!(
                    "for (long i{letter} : {{work.{letter}.first{}, work.{letter}.last(){}}})\n{}",
                    plus(*reach.start()),
                    plus(*reach.end()),
                    super::indented(&inner)
                )
            })
        };
        let has_int_strides = |&&id: &&usize| {
            code.is_flattened(id) || self.kernel.stencils.iter().any(|stencil| stencil.array == id)
        };
        let sizes = self.kernel.variables.arrays.iter().filter(has_int_strides).map(|&id| {
            format!(
                "work.is_small &= region.is_small({}, sizeof({}));\n",
                self.names.of(id),
                self.names.spell(self.names.ty(id).innermost())
            )
        });
        self.kernel.stencils.iter().map(test).chain(sizes).collect()
    }
}
