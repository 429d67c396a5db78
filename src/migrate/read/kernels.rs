//! Finds the kernels of a unit, and the instances of those that are templates.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use clang_sys::*;

use super::launches::{Nameless, launched_instances};
use super::{FLAGS, Reader, full_name, guesses, template_arguments};
use crate::migrate::clang::{Clang, Cursor};
use crate::migrate::remark::{Problem, Reason};
use crate::migrate::source::Source;
use crate::migrate::tree::{DeviceProgram, FunctionId};
use crate::source::kernel_names;
use crate::source::lexer::listed;

/// Each shows one more level of base classes.
const MOST_READINGS: usize = 8;

/// A program uses few of these, so none is guessed.
const LIBRARY_KERNELS: &str = "thrust::* cub::* curand*";

/// A kernel, or an instance of one.
pub(in crate::migrate) struct KernelEntry {
    pub name: String,
    /// The token of its name.
    pub at: usize,
    pub cuda_type: String,
    pub function: Result<FunctionId, Problem>,
}

/// Which instances of kernel templates are read.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::migrate) enum Instances {
    OnlyGiven,
    /// Also those that the host code uses.
    AlsoLaunched,
}

/// Reads all the kernels.
pub(in crate::migrate) fn read(
    clang: &Clang,
    source: &mut Source,
    instances: &[String],
    search: Instances,
) -> (DeviceProgram, Vec<KernelEntry>) {
    let mut instances = instances.to_vec();
    let named = instances.len();
    let templates = || {
        source.device.kernels.iter().filter(|kernel| search == Instances::AlsoLaunched && kernel.is_template)
    };
    let (launched, mut nameless) =
        if templates().next().is_some() { launched_instances(clang, source) } else { Default::default() };
    // Where no launch could be spelt, there are guesses or a refusal. The user may also have named the rest.
    let has_instance =
        |names: &[String], kernel: &str| names.iter().any(|name| kernel_names::base(name) == kernel);
    nameless.retain(|(kernel, takes_lambda)| {
        *takes_lambda || has_instance(&launched, kernel) && !has_instance(&instances, kernel)
    });
    instances.extend(launched);
    let certain = instances.len();
    let lacking: Vec<_> = templates()
        .filter(|kernel| !has_instance(&instances, &kernel.name) && !listed(LIBRARY_KERNELS, &kernel.name))
        .collect();
    for (name, arguments) in
        if lacking.is_empty() { Vec::new() } else { guesses::instances(&source.device.whole) }
    {
        let kernel = lacking.iter().find(|kernel| source.word(kernel.name_token) == name);
        instances.extend(kernel.map(|kernel| format!("{}<{}>", kernel.name, arguments.join(", "))));
    }
    let mut questions = Vec::new();
    for reading in 1.. {
        let asked = questions.len();
        let (program, mut entries) = read_once(clang, source, &instances, [named, certain], &mut questions);
        if questions.len() == asked || reading == MOST_READINGS {
            nameless.iter().for_each(|launch| refuse_nameless(source, launch, &mut entries));
            return (program, entries);
        }
    }
    Default::default()
}

fn refuse_nameless(source: &Source, (name, takes_lambda): &Nameless, entries: &mut Vec<KernelEntry>) {
    let Some(kernel) = source.device.kernels.iter().find(|kernel| kernel.name == *name) else { return };
    let at = kernel.name_token;
    let problem = if *takes_lambda {
        Reason::Construct
            .at(at, format!("host code gives `{name}` a lambda; give it a struct with `operator()`"))
    } else {
        Reason::NoInstance.at(at, format!("the template arguments of a launch of `{name}` could not be read"))
    };
    entries.retain(|entry| entry.name != *name);
    let position = entries.partition_point(|entry| entry.at <= at);
    entries.insert(
        position,
        KernelEntry { name: format!("{name}<...>"), at, cuda_type: String::new(), function: Err(problem) },
    );
}

/// The first `named` instances are the user's, and those after `certain` are guesses.
fn read_once(
    clang: &Clang,
    source: &mut Source,
    instances: &[String],
    [named, certain]: [usize; 2],
    questions: &mut Vec<String>,
) -> (DeviceProgram, Vec<KernelEntry>) {
    let mut text = source.text.clone();
    let mut lines = Vec::new();
    for (number, instance) in instances.iter().enumerate() {
        let start = text.len();
        let _ = write!(text, "\nauto* portproof_instance_{number} = {};", kernel_names::address(instance));
        lines.push(start..text.len());
    }
    for (number, question) in questions.iter().enumerate() {
        let _ = write!(text, "\n__device__ void portproof_answer_{number}() {{ {question} }}");
    }
    // A question may name a private class.
    let access = if questions.is_empty() { &[][..] } else { &["-fno-access-control"] };
    let unit = clang
        .parse(&text, &[&FLAGS[..], &["--cuda-device-only", "-nostdinc", source.standard], access].concat());
    let faults = unit.as_ref().map_or(Vec::new(), |unit| unit.faults());
    if source.leave_shared_unconstructed(&faults) {
        return read_once(clang, source, instances, [named, certain], questions);
    }
    source.note_faults(&faults);
    let source = &*source;
    let mut declarations = Vec::new();
    unit.iter().for_each(|unit| add_declarations(unit.root(), source.prelude.len(), &mut declarations));
    let answer = |number: usize| {
        let function =
            declarations.iter().rfind(|found| found.name() == format!("portproof_answer_{number}"))?;
        let variable = *function.children().last()?.children().first()?.children().first()?;
        (variable.kind() == CXCursor_VarDecl && !variable.is_invalid()).then_some(variable)
    };
    let answers: HashMap<_, _> = questions.iter().cloned().zip((0..).map(answer)).collect();
    let mut reader = Reader::new(source, answers);

    let (mut entries, mut made): (Vec<KernelEntry>, _) = (Vec::new(), HashSet::new());
    let by_name: HashMap<String, Cursor> = declarations.iter().map(|&found| (found.name(), found)).collect();
    for (number, (name, line)) in instances.iter().zip(lines).enumerate() {
        let variable = by_name.get(&format!("portproof_instance_{number}"));
        let kernel = variable.and_then(|&variable| named_kernel(variable));
        let mut namesakes =
            source.device.kernels.iter().filter(|kernel| kernel_names::base(name) == kernel.name);
        let Some(mut at) = namesakes.next().map(|first| first.name_token) else { continue };
        if kernel_names::split_overload(name).is_some()
            && let Some(overload) = kernel
        {
            at = reader.name_token(overload);
        }
        let fault =
            faults.iter().find(|fault| fault.offsets.first().is_some_and(|offset| line.contains(offset)));
        let function = match (kernel, fault) {
            (Some(kernel), None) => Ok(reader.function(kernel)),
            _ if number >= certain => continue,
            (_, fault) => {
                let why = fault.map_or("it is no kernel", |fault| &fault.message);
                Err(source
                    .fault_in(at..at + 1)
                    .unwrap_or(Reason::Invalid.at(at, format!("cannot make `{name}`: {why}"))))
            }
        };
        let is_new = function.as_ref().map_or(true, |&function| made.insert(function));
        // The user's own spelling stays. Clang's warnings write `256U` where people write `256`.
        let arguments = kernel.and_then(template_arguments);
        let name = match arguments {
            Some(arguments) if number >= named => {
                format!("{}<{}>", kernel_names::base(name), arguments.join(", "))
            }
            _ => name.clone(),
        };
        if number < named || is_new {
            entries.push(KernelEntry {
                name: name.replace("(anonymous namespace)::", ""),
                at,
                cuda_type: type_of(kernel),
                function,
            });
        }
    }
    // An explicit specialisation is compiled whether it is launched or not.
    let is_specialisation =
        |found: &&Cursor| is_kernel(**found) && found.is_definition() && found.pattern().is_some();
    for &kernel in declarations.iter().filter(is_specialisation) {
        let (name, arguments) = (full_name(kernel), template_arguments(kernel).unwrap_or_default());
        let template = source.device.kernels.iter().find(|known| known.name == name);
        if let Some(at) = template.map(|template| template.name_token) {
            let (name, function) = (format!("{name}<{}>", arguments.join(", ")), reader.function(kernel));
            entries.extend(made.insert(function).then_some(KernelEntry {
                name,
                at,
                cuda_type: type_of(Some(kernel)),
                function: Ok(function),
            }));
        }
    }
    let defined = declarations.iter().rev().filter(|found| is_kernel(**found));
    let defined: HashMap<usize, Cursor> = defined.map(|&found| (reader.name_token(found), found)).collect();
    for kernel in &source.device.kernels {
        let (name, at) = (kernel.name.clone(), kernel.name_token);
        let function = if !kernel.is_template {
            let fault = source.extent_of(at).and_then(|extent| source.fault_in(extent.range.clone()));
            let cursor = defined.get(&at).copied();
            cursor
                .map(|cursor| reader.function(cursor))
                .ok_or(fault.unwrap_or(Reason::Invalid.at(at, "libclang could not read this kernel")))
        } else if entries.iter().any(|entry| kernel_names::base(&entry.name) == name) {
            continue;
        } else {
            Err(Reason::NoInstance.at(at, format!("no launch says which instances of `{name}` are needed")))
        };
        entries.push(KernelEntry { name, at, cuda_type: type_of(defined.get(&at).copied()), function });
    }
    entries.sort_by_key(|entry| entry.at);
    questions.append(&mut reader.questions);
    (reader.program, entries)
}

fn type_of(kernel: Option<Cursor>) -> String {
    kernel.map(|kernel| kernel.ty().canonical().spelling()).unwrap_or_default()
}

fn is_kernel(cursor: Cursor) -> bool {
    cursor.kind() == CXCursor_FunctionDecl && cursor.has_child(CXCursor_CUDAGlobalAttr)
}

/// The declarations from `offset` on, with those in namespaces.
fn add_declarations<'a>(scope: Cursor<'a>, offset: usize, found: &mut Vec<Cursor<'a>>) {
    for child in scope.children().into_iter().filter(|child| child.offset() >= Some(offset)) {
        match child.kind() {
            CXCursor_Namespace | CXCursor_LinkageSpec => add_declarations(child, offset, found),
            _ => found.push(child),
        }
    }
}

fn named_kernel(cursor: Cursor) -> Option<Cursor> {
    match cursor.kind() {
        CXCursor_DeclRefExpr => cursor.referenced().filter(|&function| is_kernel(function)),
        _ => cursor.children().into_iter().find_map(named_kernel),
    }
}
