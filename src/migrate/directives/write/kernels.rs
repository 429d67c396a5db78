//! The kernels that keep a statement's own accesses: one thread for each point or chunk, or a few that stride over all.

use std::cell::RefCell;

use super::code::{Code, Side, Tables};
use super::names::{combine, identity};
use super::parameters::{AXES, Variant, Written};
use super::watch::followed_privates;
use super::{braced, function};
use crate::migrate::directives::analysis::counted::Counted;
use crate::migrate::directives::directive::Operator;
use crate::migrate::directives::plan::region::Owner;
use crate::migrate::directives::tree::{Kind, Node};
use crate::migrate::directives::types::Type;

impl<'a> Written<'a> {
    pub fn definition(&self, variant: Variant) -> String {
        let mut code = self.code(Side::Device);
        let (purpose, body) = match variant {
            Variant::Plain => ("The loops as they are written.", self.points(variant, &code)),
            Variant::Direct => {
                ("One point for each thread, with arrays that do not overlap.", self.points(variant, &code))
            }
            Variant::Columns => (
                "Each thread marches along the outermost loop, and uses few registers.",
                self.columns(&mut code),
            ),
            Variant::Registers => {
                ("Each thread marches, and keeps its planes in registers.", self.marching(variant, &mut code))
            }
            Variant::Shared => (
                "The same, and each plane passes through a tile in shared memory.",
                self.marching(variant, &mut code),
            ),
            _ if self.kernel.nest.is_empty() => ("One thread runs this.", self.strided(&code)),
            _ => (
                "Any number of threads share the iterations, and one runs them in order.",
                self.strided(&code),
            ),
        };
        let heading = format!("static __global__ void {}", self.function_name(variant));
        format!(
            "// {purpose}\n{}",
            function(&heading, &self.declarations(variant), &(self.constants() + body.as_str()))
        )
    }

    pub fn watched_definition(&self, tables: &'a RefCell<Tables>) -> String {
        let mut code = self.code(Side::Watch(tables));
        code.followed = followed_privates(self.kernel, self.steps.region, self.names.program);
        let given: String =
            self.kernel.variables.values.iter().map(|&id| code.follow(id, "kFromLauncher")).collect();
        let body = self.constants() + given.as_str() + self.strided(&code).as_str();
        function(
            &format!("void {}", self.function_name(Variant::Watched)),
            &self.declarations(Variant::Watched),
            &body,
        )
    }

    pub fn declarations(&self, variant: Variant) -> Vec<String> {
        self.parameters(variant).into_iter().map(|parameter| parameter.declaration).collect()
    }

    pub fn code(&self, side: Side<'a>) -> Code<'a> {
        let mut code = Code::new(self.kernel.node, self.names, side, Some(self.steps));
        code.kernel = Some(self.kernel);
        code.cells = &self.kernel.variables.cells;
        code.own.extend(&self.kernel.variables.scratch);
        code
    }

    fn constants(&self) -> String {
        let body = self.kernel.body();
        let is_inner = |id| body.all().any(|node| node.kind == Kind::Declare(id));
        self.names.constants(body.names().filter(|&id| !is_inner(id)))
    }

    /// The declaration of a loop's counter in the iteration of that number.
    pub fn counter(&self, counted: &Counted<'_>, number: &str) -> String {
        let (names, id) = (self.names, counted.counter);
        let step =
            if counted.has_unit_step() { String::new() } else { format!(" * {}", names.beside(id, "step")) };
        format!(
            "{} = {} + {number}{step};\n",
            names.declare(names.ty(id), &names.of(id)),
            names.beside(id, "first")
        )
    }

    /// One iteration, with the variables that are its own, and then `after`.
    pub fn iteration(&self, code: &Code<'_>, after: &str) -> String {
        let (names, body) = (self.names, self.kernel.body());
        let is_wanted = |id| {
            !self.is_declared_at_its_loop(code, id) && self.kernel.nest.iter().all(|it| it.counter != id)
        };
        let mut text: String =
            self.kernel.nest.iter().map(|counted| code.privates(counted.node, is_wanted)).collect();
        let privates = self.kernel.nest.iter().flat_map(|counted| code.privates_of_iteration(counted.node));
        text.extend(privates.filter(|&id| is_wanted(id)).map(|id| code.follow(id, "kUnset")));
        text.extend(
            self.kernel
                .variables
                .locals
                .iter()
                .map(|&id| format!("{};\n", names.declare(names.ty(id), &names.of(id)))),
        );
        // Its own declarations may hide a parameter or a counter.
        let is_taken =
            |id| self.kernel.node.names().any(|other| other != id && names.of(other) == names.of(id));
        let hides =
            |node: &Node| node.parts.iter().any(|it| matches!(it.kind, Kind::Declare(id) if is_taken(id)));
        text += &match body.kind {
            _ if !body.jumps_out().is_empty() => {
                format!("{} while (0);\n", braced("do", &code.contents(body)).trim_end())
            }
            Kind::Block if body.parts.iter().any(hides) => code.statement(body),
            _ => code.contents(body),
        };
        text + after
    }

    /// The watch has the inner loops of a nest share the arrays of an outer one, to see them meet there.
    fn is_declared_at_its_loop(&self, code: &Code<'_>, id: usize) -> bool {
        matches!(code.side, Side::Watch(_)) && self.names.ty(id).is_array()
    }

    fn points(&self, variant: Variant, code: &Code<'_>) -> String {
        let (names, mut text, mut outside) = (self.names, String::new(), Vec::new());
        let mut inner = self.iteration(code, "");
        for (axis, counted) in self.axes() {
            let (letter, count) = (AXES[axis], names.beside(counted.counter, "count"));
            inner = self.counter(counted, &format!("i{letter}")) + inner.as_str();
            if self.is_chunked(variant, axis) {
                text += &self.chunk_of(axis, counted);
                inner = braced(
                    &format!("for (int i{letter} = i{letter}_begin; i{letter} < i{letter}_end; i{letter}++)"),
                    &inner,
                );
            } else {
                text += &format!("const int i{letter} = {};\n", thread_along(axis));
                outside.push(format!("i{letter} >= {count}"));
            }
        }
        if !outside.is_empty() {
            text += &format!("if ({}) return;\n", outside.join(" || "));
        }
        text + inner.as_str()
    }

    /// Declares the iterations from `ix_begin` to `ix_end`, for the axis x.
    pub fn chunk_of(&self, axis: usize, counted: &Counted<'_>) -> String {
        let [count, chunk] = ["count", "chunk"].map(|role| self.names.beside(counted.counter, role));
        let (letter, thread) = (AXES[axis], thread_along(axis));
        format!(
            "const int i{letter}_begin = ({thread}) * {chunk};\nconst int i{letter}_end = min(i{letter}_begin + {chunk}, {count});\n"
        )
    }

    fn strided(&self, code: &Code<'_>) -> String {
        let (names, variables) = (self.names, &self.kernel.variables);
        let variant = if matches!(code.side, Side::Watch(_)) { Variant::Watched } else { Variant::Strided };
        let stores: String = variables
            .lasts
            .iter()
            .map(|&id| format!("*{} = {};\n", names.beside(id, "cell"), names.of(id)))
            .collect();
        let is_last = Vec::from_iter(
            self.axes()
                .map(|(axis, it)| format!("i{} == {} - 1", AXES[axis], names.beside(it.counter, "count"))),
        );
        let after = if stores.is_empty() || is_last.is_empty() {
            stores
        } else {
            braced(&format!("if ({})", is_last.join(" && ")), &stores)
        };

        let (mut text, mut inner) = (String::new(), self.iteration(code, &after));
        let mut thread = String::from("0");
        for (axis, counted) in self.axes() {
            let (letter, [count, threads]) =
                (AXES[axis], ["count", "threads"].map(|role| names.beside(counted.counter, role)));
            text += &format!(
                "const int i{letter}_thread = {};\n",
                if variant == Variant::Watched { "0".into() } else { thread_along(axis) }
            );
            text += &format!("if (i{letter}_thread >= {threads}) return;\n");
            let (watch, next) = code.watch_of(counted.node);
            let heading = format!(
                "for (long i{letter} = i{letter}_thread; i{letter} < {count}; i{letter} += {threads})"
            );
            let is_here = |id| self.is_declared_at_its_loop(code, id);
            let mut start = format!(
                "{next}{}{}",
                self.counter(counted, &format!("i{letter}")),
                code.privates(counted.node, is_here)
            );
            let privates = code.privates_of_iteration(counted.node).into_iter();
            start.extend(privates.filter(|&id| is_here(id)).map(|id| code.follow(id, "kUnset")));
            inner = watch + braced(&heading, &(start + inner.as_str())).as_str();
        }
        for (number, (axis, counted)) in self.axes().rev().enumerate() {
            let own = format!("i{}_thread", AXES[axis]);
            thread = if number == 0 {
                own
            } else {
                format!("({thread}) * {} + {own}", names.beside(counted.counter, "threads"))
            };
        }
        if !variables.reductions.is_empty() || !variables.scratch.is_empty() {
            text += &format!("const int thread = {thread};\n");
        }
        text.extend(variables.scratch.iter().map(|&id| self.own_copy(id)));
        for &(operator, id) in &variables.reductions {
            if !self.continues_reduction(variant, operator, id) {
                let ty = names.ty(id);
                text += &format!("{} = {};\n", names.declare(ty, &names.of(id)), identity(operator, ty));
            }
            inner += &format!("{}[thread] = {};\n", names.beside(id, "parts"), names.of(id));
        }
        text + inner.as_str()
    }

    /// A thread's part of a private array.
    fn own_copy(&self, id: usize) -> String {
        let (names, [copies, end, original]) =
            (self.names, ["copies", "end", "original"].map(|role| self.names.beside(id, role)));
        let (name, ty) = (names.of(id), names.ty(id));
        let mut text = format!("{} = {copies} + thread * {end};\n", names.declare(&ty.decayed(), &name));
        if self.steps.region.section(id).is_some_and(|section| section.owner != Owner::Loop) {
            let rows: u64 = ty
                .levels()
                .map(|level| if let Type::Array(_, Some(length)) = level { *length } else { 1 })
                .product();
            let cast = if rows > 1 { format!("({} *)", names.spell(ty.innermost())) } else { String::new() };
            text += &format!(
                "for (long element = 0; element < {end} * {rows}; element++) ({cast}{name})[element] = ({cast}{original})[element];\n"
            );
        }
        text
    }
}

pub(super) fn thread_along(axis: usize) -> String {
    format!("blockIdx.{0} * blockDim.{0} + threadIdx.{0}", AXES[axis])
}

pub(super) fn fold_name(operator: Operator, ty: &str) -> String {
    format!("fold_{operator:?}_{ty}").to_lowercase().replace(' ', "_")
}

/// The kernel that takes a reduction's partial results into the first few.
pub(super) fn fold_definition(operator: Operator, ty: &str) -> String {
    let body = format!(
        "const int thread = {};\n{ty} total = parts[thread];\n{}parts[thread] = total;\n",
        thread_along(0),
        braced("for (int i = thread + kept; i < count; i += kept)", &combine(operator, "total", "parts[i]"))
    );
    let parameters = [format!("{ty} *parts"), "int count".into(), "int kept".into()];
    function(&format!("static __global__ void {}", fold_name(operator, ty)), &parameters, &body)
}
