//! Between the names in the source and those that nvcc gives kernels and variables.

use std::collections::BTreeSet;
use std::path::Path;

use cpp_demangle::{DemangleOptions, Symbol};

use crate::source::kernel_names;

/// Larger files are taken to be NVIDIA's libraries.
const MOST_PROGRAM_BYTES: u64 = 256 << 20;

/// A kernel with its parameters, such as `ns::sum<float, 256>(float*)`. A name that is not mangled stays as it is.
pub(in crate::capture) fn demangled(mangled: &str) -> String {
    // With relocatable device code, a static kernel has its file's name in front.
    let plain = mangled.strip_prefix("__nv_static_").and_then(|rest| Some(&rest[rest.find("_Z")?..]));
    let options = DemangleOptions::new().no_return_type();
    let symbol = Some(plain.unwrap_or(mangled)).filter(|name| name.starts_with("_Z"));
    let name = symbol.and_then(|name| Symbol::new(name).ok()?.demangle_with_options(&options).ok());
    let mut name = name.unwrap_or_else(|| mangled.to_owned()).replace("(anonymous namespace)::", "");
    // Only a template's arguments have casts, and the one parameter of `k(int)` is none.
    let parameters = kernel_names::split_overload(&name).map(|(function, _)| function.len());
    let parameters = name.split_off(parameters.unwrap_or(name.len()));
    for integer in ["char", "short", "int", "long", "long long"] {
        name = name.replace(&format!("(unsigned {integer})"), "").replace(&format!("({integer})"), "");
    }
    name + parameters.as_str()
}

/// Whether `pattern`, in which `*` stands for any text, names an instance or its template.
pub(in crate::capture) fn matches(pattern: &str, instance: &str) -> bool {
    let pattern = pattern.replace(' ', "");
    let fits = |name: &str| {
        let (name, mut parts) = (name.replace(' ', ""), pattern.split('*'));
        let (first, last) = (parts.next().unwrap_or_default(), parts.next_back());
        let rest = parts.fold(name.strip_prefix(first), |rest, part| Some(rest?.split_once(part)?.1));
        rest.is_some_and(|rest| last.map_or(rest.is_empty(), |last| rest.ends_with(last)))
    };
    let template = kernel_names::base(instance);
    [instance, template, template.rsplit("::").next().unwrap_or(template)].into_iter().any(fits)
}

/// The name of a variable that has external linkage, or lies in no namespace.
pub(in crate::capture) fn mangled_variable(name: &str) -> String {
    if name.contains("::") { format!("_ZN{}E", nested(name)) } else { name.to_owned() }
}

fn nested(name: &str) -> String {
    name.split("::").map(|part| format!("{}{part}", part.len())).collect()
}

/// What else a variable may be called. nvcc puts a hash in the name of one that is private to its file, but
/// the host code registers it by that name, so the name is among the strings of the process's programs.
pub(in crate::capture) fn private_variables(name: &str, process: u64) -> BTreeSet<String> {
    let last = name.rsplit("::").next().unwrap_or(name);
    let endings = [format!("{}E", nested(last)), format!("_{name}")];
    let maps = std::fs::read_to_string(format!("/proc/{process}/maps")).unwrap_or_default();
    let code = maps.lines().filter(|line| line.contains(" r-xp "));
    let programs: BTreeSet<&Path> =
        code.filter_map(|line| Some(Path::new(&line[line.find('/')?..]))).collect();
    let is_users = |path: &&Path| {
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        !["libcu", "libnv"].iter().any(|start| file.starts_with(start))
            && path.metadata().is_ok_and(|found| found.len() <= MOST_PROGRAM_BYTES)
    };
    let mut found = BTreeSet::new();
    for bytes in programs.into_iter().filter(is_users).filter_map(|path| std::fs::read(path).ok()) {
        let strings = bytes
            .split(|&byte| byte == 0)
            .filter(|s| s.starts_with(b"_ZN") || s.starts_with(b"__nv_static_"));
        let is_private =
            |s: &&str| ["_INTERNAL_", "_GLOBAL__N", "__nv_static_"].iter().any(|mark| s.contains(mark));
        let names = strings.filter_map(|s| str::from_utf8(s).ok()).filter(is_private);
        found.extend(names.filter(|s| endings.iter().any(|ending| s.ends_with(ending))).map(str::to_owned));
    }
    found
}
