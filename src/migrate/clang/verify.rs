//! Checks output as OpenCL C 1.2, with the libclang that read the CUDA.

use super::Clang;

/// Beyond errors: what C lets pass but would give another meaning, or what other compilers reject.
const FLAGS: [&str; 17] = [
    "-x",
    "cl",
    "-cl-std=CL1.2",
    "-target",
    "spir64",
    "-Xclang",
    "-finclude-default-header",
    "-Xclang",
    "-fdeclare-opencl-builtins",
    "-Wno-everything",
    "-Werror=incompatible-pointer-types",
    "-Werror=int-conversion",
    "-Werror=unsequenced",
    "-Werror=implicit-function-declaration",
    "-Werror=excess-initializers",
    "-Werror=long-long",
    "-fno-spell-checking",
];

/// The first error, with the line that it is on.
pub(in crate::migrate) fn faults(clang: &Clang, text: &str) -> Option<String> {
    let flags: Vec<&str> = FLAGS.into_iter().chain(clang.resources.iter().map(String::as_str)).collect();
    let Some(unit) = clang.parse(text, &flags) else { return Some("libclang could not read it".into()) };
    let fault = unit.faults().into_iter().next()?;
    let line =
        |&offset: &usize| text[text.get(..offset)?.rfind('\n').map_or(0, |end| end + 1)..].lines().next();
    Some(format!(
        "{} in `{:.200}`",
        fault.message,
        fault.offsets.first().and_then(line).unwrap_or_default().trim()
    ))
}
