//! Whether a source uses atomic operations, whose order may change its results.

use crate::source::editor::Editor;
use crate::source::lexer::is_name;

/// After `atomic`, and before a scope such as `_block`.
const CUDA: [&str; 11] = ["Add", "Sub", "Exch", "Min", "Max", "Inc", "Dec", "CAS", "And", "Or", "Xor"];
/// After `atomic_` or `atom_`, and before `_explicit`.
const OPENCL: &str = "add sub xchg inc dec cmpxchg min max and or xor load store exchange \
    compare_exchange_strong compare_exchange_weak fetch_add fetch_sub fetch_or fetch_xor fetch_and \
    fetch_min fetch_max flag_test_and_set flag_clear";

/// Whether CUDA device code or OpenCL text calls an atomic function, or has an atomic in inline PTX.
pub(crate) fn has_atomics(source: &str) -> bool {
    let text = Editor::new(source);
    (0..text.len()).any(|at| match text.at(at) {
        "asm" | "__asm" | "__asm__" => has_atomic_instruction(&text, at),
        "atomic" | "atomic_" | "atom_" if text.at(at + 1) == "##" => true,
        "atomic" | "atomic_ref" => text.at(at + 1) == "<" && is_of_libcudacxx(&text, at),
        name if is_cuda_function(name) => is_called(&text, at),
        name if is_opencl_function(name) => is_called(&text, at) && !is_users_own(&text, name),
        _ => false,
    })
}

fn is_cuda_function(name: &str) -> bool {
    let unscoped = name.strip_suffix("_block").or(name.strip_suffix("_system")).unwrap_or(name);
    unscoped.strip_prefix("atomic").is_some_and(|operation| CUDA.contains(&operation))
        || name.starts_with("__nv_atomic_")
}

fn is_opencl_function(name: &str) -> bool {
    let name = name.strip_suffix("_explicit").unwrap_or(name);
    let operation = name.strip_prefix("atomic_").or(name.strip_prefix("atom_"));
    operation.is_some_and(|operation| OPENCL.split_whitespace().any(|known| known == operation))
}

fn is_of_libcudacxx(text: &Editor<'_>, at: usize) -> bool {
    let is_opened = |at: usize| text.at(at) == "namespace" && text.at(at + 1) == "cuda";
    text.before(at) == "::" && matches!(text.before(at - 1), "cuda" | "std") || (0..at).any(is_opened)
}

/// Whether the name is called here, or is handed to a macro that may call it.
fn is_called(text: &Editor<'_>, at: usize) -> bool {
    if matches!(text.before(at), "." | "->") {
        return false;
    }
    let is_argument = matches!(text.before(at), "(" | ",") && matches!(text.at(at + 1), ")" | ",");
    let is_declared = |other: usize| {
        text.at(other) == text.at(at) && (is_name(text.before(other)) || text.before(other) == "*")
    };
    text.at(at + 1) == "("
        || text.at(at.wrapping_sub(2)) == "define"
        || is_argument && !(0..at).any(is_declared)
}

/// Whether the source defines the function itself. Any atomic in its body is found there.
fn is_users_own(text: &Editor<'_>, name: &str) -> bool {
    let is_definition = |at: usize| {
        text.at(at) == name
            && text.at(at + 1) == "("
            && text.closer(at + 1).is_some_and(|close| text.at(close + 1) == "{")
    };
    (0..text.len()).any(is_definition) && !text.texts(text.all()).any(|token| token == "overloadable")
}

fn has_atomic_instruction(text: &Editor<'_>, asm: usize) -> bool {
    let Some(open) = (asm + 1..asm + 3).find(|&at| text.at(at) == "(") else { return false };
    let strings =
        (open..text.closer(open).unwrap_or(open)).map(|at| text.at(at)).filter(|token| token.ends_with('"'));
    let code: String = strings.map(|string| string.trim_matches('"')).collect();
    code.replace("\\n", " ")
        .replace("\\t", " ")
        .split(|c: char| !c.is_alphanumeric() && !matches!(c, '.' | '_'))
        .any(|word| word.starts_with("atom.") || word.starts_with("red."))
}

#[cfg(test)]
mod tests {
    use super::has_atomics;

    #[test]
    fn real_atomics_are_found() {
        for source in [
            "atomicAdd(p, 1);",
            "::atomicCAS_system (p, 0, 1);",
            "atom_inc(p);",
            "atomic_fetch_add_explicit(p, 1, memory_order_relaxed);",
            "cuda::atomic_ref<int, cuda::thread_scope_device> a(*p);",
            "__nv_atomic_fetch_add(p, 1, 0, 0);",
            "#define ADD atomicAdd\nADD(p, 1);",
            "#define DO(op) atomic##op(p, 1)",
            "APPLY(atomicMax, p);",
            r#"asm volatile("{\n\tred.global.add.f32 [%0], %1;}" :: "l"(p), "f"(x));"#,
            r#"asm("@p atom" ".global.inc.u32 %0, [%1], 9;");"#,
        ] {
            assert!(has_atomics(source), "{source}");
        }
    }

    #[test]
    fn names_that_only_look_atomic_are_not() {
        for source in [
            "float atomic_mass = atomicNumber(z); // atomicAdd(p, 1)",
            "int atomic_max = 3, atomic = 1; f(atomic_max, atomic < 2);",
            "float atom_add(float a, float b) { return a + b; } float c = atom_add(1, 2);",
            "atomicAddress(p); cell.atom_inc(1);",
            r#"printf("red. atom.x"); asm("bar.red.popc.u32 %0, 0, p; redux.sync.add.s32 %0, %1, 1;");"#,
        ] {
            assert!(!has_atomics(source), "{source}");
        }
    }
}
