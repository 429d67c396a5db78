//! Finds the instances of kernel templates that host code uses, by having libclang compile the whole file.
//!
//! It is read with the system's C++ headers, and with every kernel marked as deprecated. Clang then names each instance
//! that is used, also in the instances of host templates, which libclang does not show. Where a header is missing,
//! the names that it would declare are given declarations that take anything, and the file is read again.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;

use clang_sys::CXDiagnostic_Warning;

use super::FLAGS;
use crate::migrate::builtins::{HOST_PRELUDE, THRUST_OUTLINE};
use crate::migrate::clang::{Clang, Diagnostic};
use crate::migrate::source::Source;
use crate::source::cursor;
use crate::source::frontend::is_known_header;
use crate::source::frontend::tokens::KernelDeclaration;
use crate::source::lexer::{is_name, listed};
use crate::source::library::bundled::Libraries;

/// Each may show the names that one more level of templates lacks.
const MOST_READINGS: usize = 4;

/// What stands between the name and the namespace in the warning for a use of a kernel.
const MARK: &str = "' is deprecated: kernel in ";

/// What nvcc includes by itself.
const IMPLIED_HEADERS: &str = "#if __has_include(<cmath>)
#define PORTPROOF_SYSTEM_HEADERS
#include <assert.h>
#include <limits>
#include <math.h>
#include <new>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <utility>
template <class A, class B> constexpr std::common_type_t<A, B> min(A a, B b) { return b < a ? b : a; }
template <class A, class B> constexpr std::common_type_t<A, B> max(A a, B b) { return a < b ? b : a; }
#endif
";

/// A kernel template that is launched with arguments that have no spelling, and whether one is a lambda.
pub(super) type Nameless = (String, bool);

pub(super) fn launched_instances(clang: &Clang, source: &Source) -> (Vec<String>, BTreeSet<Nameless>) {
    let installed = |header: &String| format!("#if __has_include(<{header}>)\n#include <{header}>\n#endif\n");
    // The toolkit's own headers would declare all that the prelude does once more.
    let is_standard = |header: &&String| {
        !header.contains(['.', '/']) || listed("std* math.h string.h time.h sys/* unistd.h", header)
    };
    let of_others = source.device.host_headers.iter().filter(|header| {
        is_standard(header) || !listed("cu* nv* thrust/*", header) && !is_known_header(header)
    });
    let headers: String =
        source.device.headers.iter().filter(is_standard).chain(of_others).map(installed).collect();
    let mut prelude = [IMPLIED_HEADERS, &headers, &source.unexpanded_prelude, HOST_PRELUDE].concat();
    if source.libraries != Libraries::Program {
        prelude += THRUST_OUTLINE;
    }
    let resources = clang.resources.iter().map(String::as_str);
    let own = ["--cuda-host-only", "-Wdeprecated-declarations", source.standard];
    let flags: Vec<&str> = FLAGS.into_iter().chain(own).chain(resources).collect();
    let (whole, mut supplied) =
        (with_marked_kernels(&with_explicit_instances(&source.device.whole)), HashSet::new());
    for reading in 1..=MOST_READINGS {
        let (text, start) = (format!("{prelude}{whole}"), prelude.len());
        let Some(unit) = clang.parse(&text, &flags) else { break };
        let faults = unit.faults();
        let missing = faults.iter().filter_map(|fault| stand_in(fault, &text, start));
        prelude.extend(missing.filter(|(name, _)| supplied.insert(name.clone())).map(|(_, text)| text));
        if prelude.len() == start || reading == MOST_READINGS {
            return instances_in(&unit.diagnostics(CXDiagnostic_Warning), source);
        }
    }
    Default::default()
}

/// A name that the user's code, from `start` on, lacks, and a declaration for it.
fn stand_in(fault: &Diagnostic, text: &str, start: usize) -> Option<(String, String)> {
    let mut words = text.get(*fault.offsets.first().filter(|&&offset| offset >= start)?..)?.lines();
    let (scope, name) = match fault.message.split('\'').collect::<Vec<_>>()[..] {
        ["use of undeclared identifier " | "unknown type name ", name, ..] => ("", name),
        ["no member named ", name, " in namespace ", scope, ..] if scope != "std" => (scope, name),
        _ => return None,
    };
    let declaration = match words.nth(1)? {
        _ if fault.message.starts_with("unknown type") => format!("typedef portproof_any {name};"),
        "::" => format!("namespace {name} {{}}"),
        "(" => {
            let result = match scope {
                "" if name.starts_with("cuda") => "cudaError_t",
                "" => "int",
                _ => "portproof_any",
            };
            format!("template <class... A> __host__ __device__ {result} {name}(A&&...);")
        }
        "<" | "*" | "&" => return None,
        _ => format!("extern const int {name};"),
    };
    let text = if scope.is_empty() { declaration } else { format!("namespace {scope} {{ {declaration} }}") };
    Some((format!("{scope}::{name}"), text + "\n"))
}

/// Clang's warning names no namespace, so each kernel's mark does.
fn with_marked_kernels(whole: &str) -> String {
    let words: Vec<&str> = whole.lines().collect();
    // For each open brace, the namespace that it opens.
    let (mut text, mut scopes) = (String::new(), Vec::<String>::new());
    for (number, word) in words.iter().enumerate() {
        match *word {
            "{" => {
                let is_name = |word: &&&str| **word != "namespace" && (is_name(word) || **word == "::");
                let start = number - words[..number].iter().rev().take_while(is_name).count();
                let is_namespace = start > 0 && start < number && words[start - 1] == "namespace";
                scopes.push(if is_namespace { words[start..number].concat() + "::" } else { String::new() });
            }
            "}" => _ = scopes.pop(),
            "__global__" => {
                _ = writeln!(text, "__attribute__((deprecated(\"kernel in ::{}\")))", scopes.concat())
            }
            _ => {}
        }
        let _ = writeln!(text, "{word}");
    }
    text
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

/// The instances that Clang has warned of.
fn instances_in(warnings: &[Diagnostic], source: &Source) -> (Vec<String>, BTreeSet<Nameless>) {
    let (mut found, mut nameless) = (Vec::new(), BTreeSet::new());
    for warning in warnings {
        let Some((used, scope)) = warning.message.strip_prefix('\'').and_then(|rest| rest.rsplit_once(MARK))
        else {
            continue;
        };
        let Some((name, arguments)) = used.split_once('<') else { continue };
        let arguments = arguments.replace("(anonymous namespace)::", "");
        let is_meant =
            |kernel: &&KernelDeclaration| kernel.is_template && source.word(kernel.name_token) == name;
        let mut meant = Vec::from_iter(source.device.kernels.iter().filter(is_meant));
        let is_in_scope =
            |kernel: &&KernelDeclaration| format!("::{}", kernel.name) == format!("{scope}{name}");
        if meant.iter().any(is_in_scope) {
            meant.retain(is_in_scope);
        }
        for kernel in meant {
            if arguments.contains("(lambda") || arguments.contains("portproof_any") {
                nameless.insert((kernel.name.clone(), arguments.contains("(lambda")));
            } else {
                found.push(format!("{}<{arguments}", kernel.name));
            }
        }
    }
    let mut seen = HashSet::new();
    found.retain(|name| seen.insert(name.clone()));
    (found, nameless)
}
