//! Finds the kernels of a unit, and the instances of those that are templates.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Write;

use clang_sys::*;

use super::{Reader, full_name, guesses, template_arguments};
use crate::migrate::clang::{Clang, Cursor};
use crate::migrate::remark::{Problem, Reason};
use crate::migrate::source::Source;
use crate::migrate::template_of;
use crate::migrate::tree::{DeviceProgram, FunctionId};
use crate::source::cursor;

const FLAGS: [&str; 13] = [
    "-x",
    "cuda",
    "--cuda-device-only",
    "-nocudainc",
    "-nocudalib",
    "-nostdinc",
    "--cuda-gpu-arch=sm_70",
    "-std=c++17",
    "-w",
    "-ferror-limit=0",
    "-Wno-c++11-narrowing",
    "-Wno-register",
    "-fno-spell-checking",
];

/// Each shows one more level of base classes.
const MOST_READINGS: usize = 8;

/// A kernel, or an instance of one.
pub(in crate::migrate) struct KernelEntry {
    pub name: String,
    /// The token of its name.
    pub at: usize,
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
    let has_instance = |names: &[String], kernel: &str| names.iter().any(|name| template_of(name) == kernel);
    nameless.retain(|(kernel, takes_lambda)| {
        *takes_lambda || has_instance(&launched, kernel) && !has_instance(&instances, kernel)
    });
    instances.extend(launched);
    let certain = instances.len();
    let lacking: Vec<_> =
        templates().filter(|kernel| instances.iter().all(|name| template_of(name) != kernel.name)).collect();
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

/// A kernel template that is launched with arguments that have no spelling, and whether one is a lambda.
type Nameless = (String, bool);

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
    entries.insert(position, KernelEntry { name: format!("{name}<...>"), at, function: Err(problem) });
}

/// libclang does not show `template __global__ void k<int>(int*);`, so each is followed by a use of that instance.
fn with_explicit_instances(whole: &str) -> String {
    let mut text = String::new();
    for (number, statement) in whole.split_inclusive("\n;\n").enumerate() {
        text += statement;
        let words: Vec<&str> = statement.lines().collect();
        let declaration = words.rsplit(|word| matches!(*word, "{" | "}")).next().unwrap_or_default();
        let ["template", first, .., ")", ";"] = declaration else { continue };
        let open = cursor::TokenCursor::from_iter(declaration.iter().copied()).partner(declaration.len() - 2);
        let (head, parameters) = declaration[..declaration.len() - 1].split_at(open.unwrap_or(0));
        let name = match head.iter().position(|word| *word == "void").map(|void| &head[void + 1..]) {
            Some(["__global__", name @ ..]) => name,
            Some(["__launch_bounds__", rest @ ..]) => {
                rest.splitn(2, |word| *word == ")").last().unwrap_or_default()
            }
            name => name.unwrap_or_default(),
        };
        if *first != "<" && head.contains(&"__global__") && !name.is_empty() {
            let _ = writeln!(
                text,
                "void (*portproof_explicit_{number}){} = {};",
                parameters.join(" "),
                name.join(" ")
            );
        }
    }
    text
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
        let _ = write!(text, "\nauto* portproof_instance_{number} = &{instance};");
        lines.push(start..text.len());
    }
    for (number, question) in questions.iter().enumerate() {
        let _ = write!(text, "\n__device__ void portproof_answer_{number}() {{ {question} }}");
    }
    // A question may name a private class.
    let access = if questions.is_empty() { &[][..] } else { &["-fno-access-control"] };
    let unit = clang.parse(&text, &[&FLAGS[..], access].concat());
    let faults = unit.as_ref().map_or(Vec::new(), |unit| unit.faults());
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

    let mut entries: Vec<KernelEntry> = Vec::new();
    for (number, (name, line)) in instances.iter().zip(lines).enumerate() {
        let variable =
            declarations.iter().rfind(|found| found.name() == format!("portproof_instance_{number}"));
        let kernel = variable.and_then(|&variable| named_kernel(variable));
        let template = source.device.kernels.iter().find(|kernel| template_of(name) == kernel.name);
        let Some(at) = template.map(|template| template.name_token) else { continue };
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
        if number < named || function.is_err() || entries.iter().all(|entry| entry.function != function) {
            entries.push(KernelEntry { name: name.clone(), at, function });
        }
    }
    for kernel in &source.device.kernels {
        let (name, at) = (kernel.name.clone(), kernel.name_token);
        let is_it = |found: &&Cursor| is_kernel(**found) && reader.name_token(**found) == at;
        let function = if !kernel.is_template {
            let extent = source.device.extents.iter().find(|extent| extent.range.contains(&at));
            let fault = extent.and_then(|extent| source.fault_in(extent.range.clone()));
            let cursor = declarations.iter().find(is_it).copied();
            cursor
                .map(|cursor| reader.function(cursor))
                .ok_or(fault.unwrap_or(Reason::Invalid.at(at, "libclang could not read this kernel")))
        } else if entries.iter().any(|entry| template_of(&entry.name) == name) {
            continue;
        } else {
            Err(Reason::NoInstance.at(at, format!("no launch says which instances of `{name}` are needed")))
        };
        entries.push(KernelEntry { name, at, function });
    }
    entries.sort_by_key(|entry| entry.at);
    questions.append(&mut reader.questions);
    (reader.program, entries)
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

/// The instances that host code mentions, also inside templates of its own. Its errors are ignored:
/// only names are taken from here.
fn launched_instances(clang: &Clang, source: &Source) -> (Vec<String>, BTreeSet<Nameless>) {
    let mut flags = FLAGS;
    flags[2] = "--cuda-host-only";
    let Some(unit) =
        clang.parse(&format!("{}{}", source.prelude, with_explicit_instances(&source.device.whole)), &flags)
    else {
        return Default::default();
    };
    let mut nameless = BTreeSet::new();
    let (mut pending, mut seen, mut found) = (Vec::new(), HashSet::new(), Vec::new());
    add_declarations(unit.root(), source.prelude.len(), &mut pending);
    pending.reverse();
    while let Some(cursor) = pending.pop() {
        if cursor.kind() == CXCursor_FunctionDecl && is_kernel(cursor) {
            match template_arguments(cursor).map(|arguments| arguments.join(", ")) {
                Some(arguments) if arguments.is_empty() => {}
                Some(arguments) if !arguments.contains("(lambda") => {
                    found.push(format!("{}<{arguments}>", full_name(cursor)))
                }
                arguments => _ = nameless.insert((full_name(cursor), arguments.is_some())),
            }
            continue;
        }
        let is_use = matches!(cursor.kind(), CXCursor_DeclRefExpr | CXCursor_CallExpr);
        let instance = cursor.referenced().filter(|used| is_use && used.pattern().is_some());
        pending.extend(cursor.children().into_iter().rev());
        pending.extend(
            instance
                .map(|used| used.definition().unwrap_or(used))
                .filter(|used| seen.insert(used.identity())),
        );
    }
    let mut seen = HashSet::new();
    found.retain(|name| seen.insert(name.clone()));
    (found, nameless)
}
