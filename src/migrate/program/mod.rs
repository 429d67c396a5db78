//! Whole programs. Each .cu file becomes plain C++, a port, and tables that tie the two together for the runtime.
//!
//! [`driver`] builds that in a scratch folder, as nvcc would build the original. [`kept`] writes it as a CMake project.

mod adapters;
pub(crate) mod command;
pub(crate) mod driver;
pub(crate) mod kept;
mod kept_loops;
mod linking;
mod loops;
pub(crate) mod missing;
mod tables;
pub(crate) mod toolkit;
mod tools;

use serde::{Deserialize, Serialize};

use super::remark::Reason;
use super::{Launcher, MigratedKernel, Remark, Translation, WantedKernels};
use super::{on_large_stack, shallow_tokens, translate_tokens};
use crate::base::error::{Error, ErrorKind};
use crate::source::frontend::host::{self, HostCode};
use crate::source::kernel_names;
use crate::source::sources::Sources;

/// Writes a folder that stands for CUDA's toolkit, with all the libraries that a build may link.
pub(crate) fn write_toolkit(top: &std::path::Path) -> Result<toolkit::Toolkit, Error> {
    let toolkit = toolkit::Toolkit::write(top)?;
    adapters::provide(&toolkit, |_| true)?;
    Ok(toolkit)
}

/// How floats are computed. The default is nvcc's.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Arithmetic {
    pub never_contracts: bool,
    pub flushes_denormals: bool,
    pub divides_approximately: bool,
}

/// A .cu file with its options. That is all that is needed to translate it again, when it is linked.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Recipe {
    /// An identifier that no other unit of the program has.
    pub id: String,
    pub sources: Sources,
    pub arithmetic: Arithmetic,
}

pub(crate) struct Unit {
    pub recipe: Recipe,
    pub host: HostCode,
    pub translation: Translation,
    /// The other units that define its port's variables, each with the names of those.
    lenders: Vec<(String, Vec<String>)>,
}

impl Recipe {
    fn is_relocatable(&self) -> bool {
        self.sources.predefined("__CUDACC_RDC__").is_some()
    }
}

impl Unit {
    /// Translates one file, with no device code of any other.
    pub fn translate(mut recipe: Recipe) -> Result<Self, Error> {
        on_large_stack(|| {
            recipe.sources = host::with_named_lambdas(&recipe.sources)?;
            let host = host::host_code(&recipe.sources)?;
            let translation = translate_kernels(&recipe.sources, &host)?;
            Ok(Self { translation, ..Self::untranslated(recipe, host) })
        })?
    }

    fn untranslated(recipe: Recipe, host: HostCode) -> Self {
        Self { recipe, host, translation: Translation::default(), lenders: Vec::new() }
    }

    /// Whether its port has to wait for the other files.
    fn needs_linking(&self) -> bool {
        self.recipe.is_relocatable() && !self.host.imports.is_empty() && !self.host.kernels.is_empty()
    }

    /// The number of the host's kernel that this is, or is an instance of.
    fn on_host(&self, kernel: &MigratedKernel) -> Option<usize> {
        let name = kernel_names::base(&kernel.cuda_name);
        let mut namesakes =
            (0..self.host.kernels.len()).filter(|&number| self.host.kernels[number].name == name);
        let is_there = |&number: &usize| {
            let place = &self.host.kernels[number].place;
            (&place.file, place.line) == (&kernel.file, kernel.line)
        };
        namesakes.clone().find(is_there).or(namesakes.next())
    }

    /// Fails if the program uses a kernel that was refused. The others lose their bodies, so that no file can.
    /// Returns what the user should know besides.
    pub fn require_ports(&mut self) -> Result<String, Error> {
        let (mut errors, mut warnings, mut withdrawn) = (String::new(), String::new(), Vec::new());
        for kernel in self.translation.kernels.iter().filter(|kernel| !kernel.is_unused_template()) {
            let Some(number) = self.on_host(kernel) else { continue };
            let (host, name) = (&self.host.kernels[number], &kernel.cuda_name);
            // The runtime provides for pointers in memory.
            for warning in kernel.warnings.iter().filter(|remark| !remark.is(Reason::StoredPointer)) {
                warnings += &diagnostic("warning", &format!("in {name}"), warning);
            }
            for refusal in &kernel.refusals {
                if host.is_mentioned || host.is_template {
                    errors += &diagnostic("error", &format!("refused {name}"), refusal);
                } else {
                    warnings += &diagnostic(
                        "warning",
                        &format!("left out {name}, which this file does not launch"),
                        refusal,
                    );
                    withdrawn.push(number);
                }
            }
        }
        withdrawn.into_iter().for_each(|number| self.host.withdraw(number));
        if errors.is_empty() {
            return Ok(warnings);
        }
        let file = self.recipe.sources.main_file().display();
        Err(Error::new(
            ErrorKind::Build,
            format!("{file} has kernels that cannot be migrated:\n{}", errors.trim_end()),
        ))
    }
}

impl MigratedKernel {
    /// nvcc makes no code for one either.
    fn is_unused_template(&self) -> bool {
        !self.cuda_name.contains('<') && self.refusals.iter().any(|remark| remark.is(Reason::NoInstance))
    }
}

/// The kernels of `sources` that `host` has, and the instances that it uses.
fn translate_kernels(sources: &Sources, host: &HostCode) -> Result<Translation, Error> {
    if host.kernels.is_empty() {
        return Ok(Translation::default());
    }
    let mut device = shallow_tokens(sources)?;
    device.kernels.retain(|kernel| host.kernels.iter().any(|own| own.name == kernel.name));
    // A launch may stand where `__CUDA_ARCH__` is not defined.
    device.whole.clone_from(&host.whole);
    device.host_headers.clone_from(&host.headers);
    translate_tokens(device, sources, &[], WantedKernels::All, Launcher::Runtime)
}

/// In the form that editors follow.
fn diagnostic(level: &str, subject: &str, remark: &Remark) -> String {
    let Remark { code, file, line, column, message, help, .. } = remark;
    format!("{}:{line}:{column}: {level}: {subject} [{code}]: {message}\n  help: {help}\n", file.display())
}
