//! The CPU form of a port: for each kernel, a twin in which one work-item does whole blocks, in loops that vectorise.
//!
//! It is made from the port's OpenCL, so it follows every edit, and needs no libclang. The twins go after the
//! port's own text, and share its types and constants. A kernel that is not understood gets none, and runs as written.
//!
//! ```text
//! int x = blockIdx.x * blockDim.x + threadIdx.x;        box = the threads with x < n
//! if (x >= n) return;                                   for (int k = 0; k < m; k++)
//! for (int k = 0; k < m; k++) a[k * n + x] += 1;            for (x in box) a[k * n + x] += 1;
//! ```
//!
//! The loops run the threads in an order that CUDA allows, and promise the compiler nothing about memory.
//!
//! 1. [`outline`] finds the port's functions, and [`parse`] reads one into a [`tree`].
//! 2. [`inline`] brings every barrier into the kernel's own body, where [`jumps`] leaves no `return`.
//! 3. [`facts`] finds what is the same for all threads, and [`split`] which statements the block runs as one.
//! 4. [`homes`] says where each variable lives between loops, and [`write`] writes the loops.

mod expressions;
mod facts;
mod functions;
mod homes;
mod inline;
mod jumps;
mod loops;
mod outline;
mod parse;
mod rows;
mod split;
mod subscripts;
#[cfg(test)]
mod tests;
mod text;
mod traits;
mod tree;
mod write;

use self::inline::Inliner;
use self::outline::Outline;
use crate::base::digest;
use crate::source::manifest::{INITIALISER, LARGE_IN_BUFFERS, Manifest, Note};

/// Starts each name that the form adds.
const PREFIX: &str = "cpu__";
/// Starts the name of each twin, before its kernel's.
pub(crate) const TWIN: &str = "cpu__twin_";
/// Of the file that a kept program has beside each port.
pub(crate) const EXTENSION: &str = "cpu.cl";
/// The most threads in a block of a twin.
pub(crate) const MOST_THREADS: u64 = 1024;

/// Why a kernel has no twin.
type Declined<T> = Result<T, String>;

#[derive(Default)]
pub(crate) struct CpuForm {
    /// OpenCL C to follow the port's text. It is empty if no kernel has a twin.
    pub text: String,
    /// The kernels that have none, each with the cause.
    pub declined: Vec<(String, String)>,
}

impl CpuForm {
    /// With the checksum by which a build sees that the port has changed since.
    pub fn as_file(&self, port: &[u8]) -> String {
        let sum = digest::of_bytes(port);
        format!(
            "// Do not edit. `portproof cpu-form` made this from the port with the SHA-256 {sum}\n{}",
            self.text
        )
    }
}

/// The twins of all kernels of a port that the runtime of whole programs builds.
pub(crate) fn of_program(port: &str) -> Result<CpuForm, String> {
    derive(&format!("#define {LARGE_IN_BUFFERS}\n{port}"), &|_| true)
}

/// The twins of the kernels that are `wanted`, by the port's names. The error is why the port can have none.
pub(crate) fn derive(port: &str, wanted: &(dyn Fn(&str) -> bool + Sync)) -> Result<CpuForm, String> {
    let asked = Note::CpuForm;
    if !Manifest::read(port).notes.contains(&asked) {
        return Err(format!("it lacks the line `{asked}`"));
    }
    super::on_large_stack(|| twins(port, wanted)).map_err(|error| error.to_string())?
}

fn twins(port: &str, wanted: &dyn Fn(&str) -> bool) -> Declined<CpuForm> {
    let outline = Outline::read(port)?;
    let (mut inliner, mut form, mut twins) = (Inliner::new(&outline), CpuForm::default(), String::new());
    for name in outline.kernels.iter().filter(|name| *name != INITIALISER && wanted(name)) {
        match twin(name, &mut inliner) {
            Ok(text) => twins += &text,
            Err(cause) => form.declined.push((name.clone(), cause)),
        }
    }
    if !twins.is_empty() {
        let functions = &inliner.functions;
        // The twins' text has been through the preprocessor already.
        let forgotten: String = outline.macros.iter().map(|name| format!("#undef {name}\n")).collect();
        let helpers: String =
            functions.helpers.iter().map(|helper| text::helper(helper, functions)).collect();
        form.text = ["\n", &forgotten, include_str!("support.cl"), &helpers, &twins].concat();
    }
    Ok(form)
}

fn twin<'a>(name: &'a str, inliner: &mut Inliner<'a>) -> Declined<String> {
    let mut kernel = inliner.kernel(name)?;
    let functions = &mut inliner.functions;
    let has_whole_rows = rows::are_whole(&kernel, functions);
    let plan = split::split(&mut kernel.body, functions);
    Ok(write::twin(&kernel, &plan, has_whole_rows, functions))
}
