//! From CUDA source as people have it to the device code that both references compile.
//!
//! The sources are preprocessed as nvcc would, split into declarations, and cut down to what the
//! kernels and device variables can reach. That takes no compiler, toolkit or system header. Where
//! something that is dropped or missing could change device code silently, the sources are refused.

mod declarations;
mod error;
pub(crate) mod expansion;
mod expression;
mod hazards;
mod headers;
pub(crate) mod host;
mod limits;
mod macros;
mod members;
pub(crate) mod outline;
mod preprocess;
mod render;
mod select;
mod system;
#[cfg(test)]
mod tests;
pub(crate) mod tokens;

use std::fmt::Write;

use declarations::{Declaration, Syntax};
use error::Refusal;
pub(crate) use error::{FrontendError, Place};
pub(crate) use headers::is_known as is_known_header;
pub(crate) use limits::MOST_MEMBERS;
pub(crate) use outline::{KernelOutline, Outline, TemplateKind, outline};
use preprocess::Unit;

use crate::source::library;
use crate::source::sources::Sources;
use std::sync::LazyLock;

/// Gives NVRTC what standard headers give device code under nvcc. It goes before [`DeviceCode::text`].
pub(crate) static NVRTC_PRELUDE: LazyLock<String> = LazyLock::new(|| {
    let device = "#define PORTPROOF_DEVICE __device__\n";
    [
        library::C_LIMITS,
        include_str!("nvrtc_constants.cuh"),
        device,
        library::TYPE_TRAITS,
        include_str!("nvrtc_prelude.cuh"),
    ]
    .concat()
});

/// The `__CUDA_ARCH__` that the host reference plays. Sources that fail for it are refused.
pub(crate) const MAIN_ARCHITECTURE: i64 = 900;
/// Every `__CUDA_ARCH__` of CUDA 12 and 13, oldest first. A newer card is taken for the last.
const ARCHITECTURES: [i64; 20] = [
    500, 520, 530, 600, 610, 620, 700, 720, 750, 800, 860, 870, 890, 900, 1000, 1010, 1030, 1100, 1200, 1210,
];

/// The device side of a set of sources.
#[derive(Clone, Debug)]
pub(crate) struct DeviceCode {
    /// One translation unit, with `#line` directives that point into the user's files.
    /// It is compiled with the defines and include folders of its [`Sources`].
    pub text: String,
    /// The qualified names of its `__global__` functions; a template has no arguments here.
    pub kernels: Vec<String>,
    /// The qualified names of its `__constant__` and `__device__` variables.
    pub symbols: Vec<String>,
    /// Whether the lists are certainly those of `text`. They are not if they depend on the
    /// architecture, or if a declaration could not be read and was kept whole.
    pub lists_are_complete: bool,
    /// Headers that were not found, and of which nothing is known. They were taken to be host code.
    pub missing_headers: Vec<String>,
}

pub(crate) fn device_code(sources: &Sources) -> Result<DeviceCode, FrontendError> {
    let (unit, code) = extract(sources, MAIN_ARCHITECTURE);
    let mut code = code?;
    if ARCHITECTURES.iter().all(|&architecture| unit.holds_for(architecture)) {
        return Ok(code);
    }
    // The text for each run of architectures, under the first of the run.
    let mut variants: Vec<(i64, String)> = Vec::new();
    let mut previous: Option<Unit> = None;
    for architecture in ARCHITECTURES {
        if previous.as_ref().is_some_and(|unit| unit.holds_for(architecture)) {
            continue;
        }
        let (unit, variant) = extract(sources, architecture);
        previous = Some(unit);
        let text = match variant {
            Ok(variant) => {
                code.lists_are_complete &= variant.kernels == code.kernels && variant.symbols == code.symbols;
                variant.text
            }
            Err(error) => format!("#error {:?}\n", error.to_string()),
        };
        if variants.last().is_none_or(|last| last.1 != text) {
            variants.push((architecture, text));
        }
    }
    if let [(_, oldest), newer @ ..] = &variants[..]
        && !newer.is_empty()
    {
        code.text.clear();
        for (number, (architecture, text)) in newer.iter().rev().enumerate() {
            let keyword = if number == 0 { "if" } else { "elif" };
            let _ = write!(code.text, "#{keyword} __CUDA_ARCH__ >= {architecture}\n{text}");
        }
        let _ = writeln!(code.text, "#else\n{oldest}#endif");
    }
    Ok(code)
}

/// Every file of the user's that the preprocessor reads, also one whose name comes from a macro.
pub(crate) fn files_read(sources: &Sources) -> Vec<std::path::PathBuf> {
    let mut unit = Unit::default();
    // Whoever compiles the sources reports what is wrong with them.
    let _ = unit.read(sources, MAIN_ARCHITECTURE);
    unit.files.into_iter().filter(|path| path.is_file()).collect()
}

/// Refuses an OpenCL port whose macros, headers or structs double, on which a driver would work for hours.
/// Whatever else is wrong with it is for the driver to say.
pub(crate) fn refuse_oversized_port(sources: &Sources) -> Result<(), FrontendError> {
    let mut unit = Unit::default();
    let checked = unit.read_port(sources).and_then(|()| {
        let syntax = Syntax::new(&unit.tokens)?;
        members::check(&syntax, &Vec::from_iter(&syntax.declarations()?.all))
    });
    match checked {
        Err(refusal) if refusal.is_for_size() => Err(refusal.located(&unit.files)),
        _ => Ok(()),
    }
}

/// The device code for one architecture, and the unit that it was taken from.
fn extract(sources: &Sources, architecture: i64) -> (Unit, Result<DeviceCode, FrontendError>) {
    let mut unit = Unit::default();
    let read = unit.read(sources, architecture);
    let code = read.and_then(|()| cut_down(&unit).map_err(|refusal| refusal.located(&unit.files)));
    (unit, code)
}

fn cut_down(unit: &Unit) -> Result<DeviceCode, Refusal> {
    let syntax = &Syntax::new(&unit.tokens)?;
    let declarations = &syntax.declarations()?;
    let mut selection = select::select(syntax, declarations, &unit.unread_headers);
    hazards::Review { unit, syntax, declarations, selection: &selection }.check()?;
    hazards::merge_files(unit, syntax, &mut selection)?;
    let names = |wanted: fn(&Syntax, &Declaration) -> bool| {
        let found = selection.kept.iter().filter(|declaration| wanted(syntax, declaration));
        let mut seen = std::collections::HashSet::new();
        found
            .flat_map(|d| d.declarators.iter().map(|&name| syntax.qualified(d, name)))
            .filter(|name| seen.insert(name.clone()))
            .collect()
    };
    Ok(DeviceCode {
        text: render::render(unit, syntax, &selection)?,
        kernels: names(select::is_kernel),
        symbols: names(select::is_symbol),
        lists_are_complete: !selection.kept.iter().any(|declaration| declaration.is_garbled),
        missing_headers: unit
            .unread_headers
            .iter()
            .filter(|name| !headers::is_known(name))
            .cloned()
            .collect(),
    })
}

/// OpenCL has no namespaces or templates: `ns::reduce<float, 256>` is looked up as `ns_reduce_float_256`.
pub(crate) fn plain_name(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_")
}
