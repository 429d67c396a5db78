//! Puts a file's CUDA together, and the C++ in which the host runs the same loops under the watch.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::atomics::replace_function;
use super::code::{Code, Side, Tables};
use super::kernels::fold_definition;
use super::launchers::launcher;
use super::names::Names;
use super::parameters::{Variant, Written, shape};
use super::{braced, call, comment, function};
use crate::migrate::directives::plan::steps::Steps;
use crate::migrate::directives::plan::supported::DeviceCode;
use crate::migrate::directives::text::Refusable;
use crate::migrate::directives::tree::{Kind, Node, Program};
use crate::source::lexer::string_literal;

const SIGNED_INFINITY: &str = "int signed_infinity(double x) { return isinf(x) ? (x < 0 ? -1 : 1) : 0; }\n\n";

pub(crate) struct Sources {
    pub cuda: String,
    pub watch: String,
    /// The name of each region's launcher.
    pub launchers: Vec<String>,
}

/// `file` is the name of the C file, and `prefix` starts each name that other files can see.
pub(crate) fn write(
    all: &[Steps<'_>],
    device: &DeviceCode,
    program: &Program,
    file: &str,
    prefix: &str,
) -> Refusable<Sources> {
    let (names, tables) = (Names::new(program), RefCell::new(Tables::default()));
    let (mut regions, mut watched, mut launchers) = (String::new(), String::new(), Vec::new());
    let (mut kernel_names, mut launcher_names) = (BTreeSet::new(), BTreeSet::new());
    let (mut folds, mut tunable) = (BTreeSet::new(), 0);
    for steps in all {
        let region = steps.region;
        let name_at = |at: usize, taken: &mut BTreeSet<String>| {
            let mut name = format!("{}_{}", region.function, program.text.line(at).number);
            while !taken.insert(name.clone()) {
                name.push('b');
            }
            name
        };
        regions += &format!(
            "{}\n\n",
            comment(&format!(
                "{}: {}",
                program.text.place(region.directive.span.start),
                region.directive.title
            ))
        );
        let mut kernels = Vec::new();
        for kernel in &steps.kernels {
            let ((threads, chunk), name) =
                (shape(kernel, region)?, name_at(kernel.node.span.start, &mut kernel_names));
            let written = Written { kernel, steps, names: &names, name, prefix, threads, chunk };
            regions.extend(written.variants().into_iter().map(|variant| written.definition(variant)));
            regions += &format!(
                "{};\n\n",
                call(
                    &format!("void {}", written.function_name(Variant::Watched)),
                    &written.declarations(Variant::Watched)
                )
            );
            watched += &written.watched_definition(&tables);
            folds.extend(
                kernel
                    .variables
                    .reductions
                    .iter()
                    .map(|&(operator, id)| (operator, names.spell(names.ty(id)))),
            );
            tunable += usize::from(kernel.is_tunable(program));
            kernels.push(written);
        }
        let name = format!("{prefix}_{}", name_at(region.directive.span.start, &mut launcher_names));
        regions += &launcher(&name, steps, &kernels, &names);
        launchers.push(name);
    }

    let bodies = all
        .iter()
        .map(|steps| &steps.region.body)
        .chain(device.routines.iter().map(|name| &program.functions[name].body));
    let atomic_type =
        |node: &Node| if let Kind::Atomic(_) = node.kind { node.parts.first()?.ty.number() } else { None };
    let atomic_types: BTreeMap<_, _> =
        bodies.flat_map(Node::all).filter_map(atomic_type).map(|number| (number.name, number)).collect();
    let mut code = routines(device, &names, Side::Device);
    code.extend(folds.iter().map(|(operator, ty)| fold_definition(*operator, ty)));
    code += &regions;
    let watched = routines(device, &names, Side::Watch(&tables)) + watched.as_str();

    let (records, mut helpers, mut host_helpers) = (records(device, &names), String::new(), String::new());
    if code.contains("atomic_replace(") {
        helpers.extend(atomic_types.into_values().map(replace_function));
    }
    if code.contains("signed_infinity(") {
        helpers += &format!("static __host__ __device__ {SIGNED_INFINITY}");
        host_helpers += &format!("static {SIGNED_INFINITY}");
    }
    let Tables { sites, loops } = tables.take();
    let loops = Vec::from_iter(
        loops
            .iter()
            .enumerate()
            .map(|(number, place)| format!("{{\"{prefix}_{number}\", {}}}", string_literal(place))),
    );
    for (declaration, rows) in [("Site sites", sites), ("ParallelLoop parallel_loops", loops)] {
        if !rows.is_empty() {
            let table = braced(&format!("static loops::{declaration}[] ="), &rows.join(",\n"));
            host_helpers += &format!("{};\n\n", table.trim_end());
        }
    }
    Ok(Sources {
        cuda: format!(
            "// The directive loops of {file}, as portproof wrote them.\n{}static const loops::Tunable tunable_nests({tunable});\n\n{records}{helpers}{}\n",
            includes("regions.h"),
            code.trim_end()
        ),
        watch: format!(
            "// The directive loops of {file}, as the host runs them when PORTPROOF_WATCH is set.\n{}{records}{host_helpers}{}\n",
            includes("watch.h"),
            watched.trim_end()
        ),
        launchers,
    })
}

fn includes(header: &str) -> String {
    format!(
        "#include <math.h>\n#include <stdlib.h>\n\n#include <portproof/{header}>\n\nnamespace loops = portproof::loops;\n\n"
    )
}

fn records(device: &DeviceCode, names: &Names<'_>) -> String {
    let definition = |&number: &usize| {
        let fields = names.program.records[number]
            .fields
            .iter()
            .map(|(name, ty)| names.declare(ty, &Names::member(name)) + ";\n");
        format!(
            "{};\n\n",
            braced(&format!("struct {}", names.record(number)), &fields.collect::<String>()).trim_end()
        )
    };
    device.records.iter().map(definition).collect()
}

fn routines(device: &DeviceCode, names: &Names<'_>, side: Side<'_>) -> String {
    let (program, mut text) = (names.program, String::new());
    let qualifier = if matches!(side, Side::Device) { "static __device__" } else { "static" };
    let values = |id: &usize| program.variables[*id].initialiser.as_ref();
    text += &names.constants(device.tables.iter().filter_map(values).flat_map(Node::names));
    for (&id, values) in device.tables.iter().filter_map(|id| Some((id, values(id)?))) {
        let values = Code::new(values, names, Side::Device, None).expression(values);
        text += &format!("{qualifier} {} = {values};\n\n", names.declare(names.ty(id), &names.of(id)));
    }
    for name in &device.routines {
        let routine = &program.functions[name];
        let constants =
            names.constants(routine.body.names().filter(|&id| program.variables[id].scope.end == usize::MAX));
        let code = Code::new(&routine.body, names, side, None);
        // A local may have the name of a constant.
        let body = if constants.is_empty() {
            code.contents(&routine.body)
        } else {
            constants + code.statement(&routine.body).as_str()
        };
        let parameters =
            Vec::from_iter(routine.parameters.iter().map(|&id| names.declare(names.ty(id), &names.of(id))));
        text += &function(
            &format!("{qualifier} {}", names.declare(&routine.result, &format!("routine_{name}"))),
            &parameters,
            &body,
        );
    }
    text
}
