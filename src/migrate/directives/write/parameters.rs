//! What a kernel is given. All kernels of a statement take the same, but for the shape of their threads' work.

use std::rc::Rc;

use super::names::{Names, identity};
use crate::migrate::directives::analysis::accesses::Effects;
use crate::migrate::directives::analysis::counted::Counted;
use crate::migrate::directives::directive::{Construct, Operator};
use crate::migrate::directives::plan::kernel::Kernel;
use crate::migrate::directives::plan::region::{Owner, Region};
use crate::migrate::directives::plan::steps::Steps;
use crate::migrate::directives::text::{Refusable, refuse};
use crate::migrate::directives::tree::Id;
use crate::migrate::directives::types::Type;

/// From the innermost loop outward.
pub(super) const AXES: [&str; 3] = ["x", "y", "z"];
const MINT_TILE: [u32; 3] = [128, 16, 32];

/// As the runtime's `Variant`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Variant {
    Plain,
    Direct,
    Columns,
    Registers,
    Shared,
    Strided,
    Watched,
}

/// A kernel as it is written out.
pub(super) struct Written<'a> {
    pub kernel: &'a Kernel<'a>,
    pub steps: &'a Steps<'a>,
    pub names: &'a Names<'a>,
    pub name: String,
    /// A prefix that no other file's functions have.
    pub prefix: &'a str,
    pub threads: [u32; 3],
    pub chunk: [u32; 3],
}

pub(super) struct Parameter {
    pub declaration: String,
    /// What the launcher passes.
    pub argument: String,
}

/// The type of the pointer by which the device reaches an array.
pub(super) fn device_type(id: Id, region: &Region, names: &Names<'_>) -> Type {
    let ty = names.ty(id);
    if region.flattened.contains(&id) { Type::Pointer(Rc::new(ty.innermost().clone())) } else { ty.decayed() }
}

/// The threads of a block, and the points of a thread, that the directives ask for.
pub(super) fn shape(kernel: &Kernel<'_>, region: &Region) -> Refusable<([u32; 3], [u32; 3])> {
    let clauses = &region.directive.clauses;
    if region.construct != Construct::MintFor {
        let asked =
            kernel.nest.last().and_then(|it| it.node.marks()?.vector_length).or(clauses.vector_length);
        let width = asked.unwrap_or(if kernel.nest.len() > 1 { 64 } else { 128 });
        return Ok(([width, (256 / width).max(1), 1], [1; 3]));
    }
    let (mut threads, mut chunk) = ([1; 3], [1; 3]);
    for axis in 0..kernel.nest.len() {
        chunk[axis] = clauses.chunk.get(axis).copied().unwrap_or(1);
        let tile = clauses.tile.get(axis).copied().unwrap_or(MINT_TILE[axis]);
        if tile % chunk[axis] != 0 {
            let message = format!(
                "the chunk size {} does not divide the tile size {tile} along {}",
                chunk[axis], AXES[axis]
            );
            return refuse(region.directive.span.start, message);
        }
        threads[axis] = tile / chunk[axis];
    }
    Ok((threads, chunk))
}

impl<'a> Written<'a> {
    /// Each parallel loop with its axis, from the innermost outward.
    pub fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, &'a Counted<'a>)> + use<'a> {
        self.kernel.nest.iter().rev().enumerate()
    }

    pub fn variants(&self) -> Vec<Variant> {
        let stencils = &self.kernel.stencils;
        let has_points = self.kernel.has_thread_for_each_point();
        let all = [
            (Variant::Plain, has_points),
            (Variant::Direct, !stencils.is_empty()),
            (Variant::Columns, !stencils.is_empty()),
            (Variant::Registers, stencils.iter().any(|stencil| stencil.rotates())),
            (Variant::Shared, stencils.iter().any(|stencil| stencil.staged_plane.is_some())),
            (Variant::Strided, !has_points || self.kernel.may_run_in_order()),
        ];
        all.into_iter().filter_map(|(variant, exists)| exists.then_some(variant)).collect()
    }

    /// The one that runs until `tune` has chosen.
    pub fn default_variant(&self) -> Variant {
        let (variants, marching) = (self.variants(), self.kernel.nest.len().saturating_sub(1));
        let wanted = match self.chunk {
            [1, 1, 1] => Variant::Direct,
            chunk if chunk[..marching].iter().all(|&points| points == 1) => Variant::Registers,
            _ => Variant::Plain,
        };
        if variants.contains(&wanted) { wanted } else { variants[0] }
    }

    pub fn function_name(&self, variant: Variant) -> String {
        match variant {
            Variant::Watched => format!("{}_{}_watched", self.prefix, self.name),
            _ if variant == self.variants()[0] => self.name.clone(),
            _ => format!("{}_{}", self.name, format!("{variant:?}").to_lowercase()),
        }
    }

    /// Whether a thread has a run of points along an axis.
    pub fn is_chunked(&self, variant: Variant, axis: usize) -> bool {
        match variant {
            Variant::Plain => self.chunk[axis] > 1,
            Variant::Columns | Variant::Registers | Variant::Shared => axis + 1 == self.kernel.nest.len(),
            _ => false,
        }
    }

    /// The watch adds to the value so far, as the serial program does, so that its outputs have the serial bits.
    pub fn continues_reduction(&self, variant: Variant, operator: Operator, id: Id) -> bool {
        variant == Variant::Watched && operator.rounds(self.names.ty(id))
    }

    pub fn parameters(&self, variant: Variant) -> Vec<Parameter> {
        let (names, region, variables) = (self.names, self.steps.region, &self.kernel.variables);
        let mut all = Vec::new();
        let mut add = |declaration: String, argument: String| all.push(Parameter { declaration, argument });
        let is_strided = matches!(variant, Variant::Strided | Variant::Watched);
        for (axis, counted) in self.axes().rev() {
            let (id, ty, letter) = (counted.counter, names.ty(counted.counter), AXES[axis]);
            add(names.declare(ty, &names.beside(id, "first")), format!("launch.{letter}.first"));
            add(
                format!("{} {}", if is_strided { "long" } else { "int" }, names.beside(id, "count")),
                format!("launch.{letter}.count"),
            );
            if !counted.has_unit_step() {
                add(format!("long {}", names.beside(id, "step")), format!("launch.{letter}.step"));
            }
            if is_strided {
                add(format!("int {}", names.beside(id, "threads")), format!("launch.threads[{axis}]"));
            } else if self.is_chunked(variant, axis) {
                add(format!("int {}", names.beside(id, "chunk")), format!("launch.chunk[{axis}]"));
            }
        }

        let is_restricted =
            matches!(variant, Variant::Direct | Variant::Columns | Variant::Registers | Variant::Shared);
        let effects = Effects::of(self.kernel.node, names.program);
        for &id in &variables.arrays {
            let (name, ty) = (names.of(id), device_type(id, region, names));
            let is_const = is_restricted
                && !ty.is_table()
                && effects.of_memory(id).all(|it| !it.is_by_address() && !effects.may_write(it));
            let declared = names
                .declare(&ty, &if is_restricted { format!("__restrict__ {name}") } else { name.clone() });
            add(format!("{}{declared}", if is_const { "const " } else { "" }), name);
            for axis in (1..names.ty(id).rank()).filter(|_| region.flattened.contains(&id)) {
                add(
                    format!("{} {}", if is_restricted { "int" } else { "long" }, names.stride(id, axis - 1)),
                    names.stride(id, axis - 1),
                );
            }
        }
        for &id in &variables.values {
            add(names.declare(names.ty(id), &names.of(id)), names.of(id));
        }
        for &(operator, id) in &variables.reductions {
            if self.continues_reduction(variant, operator, id) {
                let (name, ty) = (names.of(id), names.ty(id));
                add(names.declare(ty, &name), format!("std::exchange({name}, {})", identity(operator, ty)));
            }
        }
        let reduced = variables.reductions.iter().map(|(_, id)| (id, "parts"));
        for (&id, role) in
            variables.lasts.iter().chain(&variables.cells).map(|id| (id, "cell")).chain(reduced)
        {
            let name = names.beside(id, role);
            add(names.declare(names.ty(id), &format!("*{name}")), format!("{name}.data()"));
        }
        for &id in &variables.scratch {
            let (ty, all, end) =
                (names.ty(id).decayed(), names.beside(id, "copies"), names.beside(id, "end"));
            add(names.declare(&ty, &all), format!("{all}.data()"));
            add(format!("long {end}"), end);
            if region.section(id).is_some_and(|section| section.owner != Owner::Loop) {
                add(names.declare(&ty, &names.beside(id, "original")), names.of(id));
            }
        }
        all
    }
}
