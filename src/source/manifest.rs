//! What a port says about itself in `// portproof:` comments, which `migrate` writes.
//!
//! ```text
//! // portproof: kernel step is step_
//! // portproof: variable weights has 12 bytes
//! // portproof: pointer step_ grid_u is at byte 8 of grid
//! // portproof: registers step_ 64
//! // portproof: block of step_ has one thread along yz
//! // portproof: parameter weights of step_ may come in a buffer
//! // portproof: may run in its CPU form
//! ```

use std::collections::HashMap;
use std::fmt;

use super::frontend::plain_name;
use super::kernel_names;

const PREFIX: &str = "// portproof: ";
/// If a port has this kernel, it runs once to give the variables their first values.
pub(crate) const INITIALISER: &str = "portproof_initialise";
/// The line that opens the form of a support function for NVIDIA's compiler. `#else` opens the portable one.
pub(crate) const PTX_BRANCH: &str = "#if PORTPROOF_PTX";

/// A launcher that defines this macro passes each parameter that a [`Note::Large`] names in a buffer.
pub(crate) const LARGE_IN_BUFFERS: &str = "PORTPROOF_LARGE_IN_BUFFERS";
/// What the name of such a parameter then ends in.
pub(crate) const IN_BUFFER: &str = "_in_buffer";

/// A launcher may define this macro for launches whose blocks are a multiple of 32 threads along x.
pub(crate) const WHOLE_WARPS: &str = "PORTPROOF_WHOLE_WARPS";

/// One line.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Note {
    /// The port's own name for a kernel, where that is not the plain form of CUDA's.
    Kernel { cuda: String, own: String },
    /// Likewise for a variable.
    Variable { cuda: String, own: String },
    /// A buffer that stands for a variable at program scope. It goes to every kernel parameter of its name,
    /// so a launch looks the same as the original's.
    Size { variable: String, bytes: usize },
    /// A parameter that stands for a pointer inside another parameter, or inside a variable.
    Pointer { kernel: String, parameter: String, offset_bytes: usize, container: String },
    /// The most that a work-item of the kernel may use.
    Registers { kernel: String, most: u8 },
    /// The kernel ignores these axes. More threads along them would repeat an update that a warp makes once.
    Flat { kernel: String, axes: String },
    /// A struct that makes a kernel's parameters larger than every device allows.
    Large { kernel: String, parameter: String },
    /// The port is written for a GPU, so a CPU may run its kernels as loops.
    CpuForm,
}

impl Note {
    pub fn parse(line: &str) -> Option<Self> {
        let (keyword, rest) = line.trim().strip_prefix(PREFIX)?.split_once(' ')?;
        let renaming = rest.split_once(" is ").map(|(cuda, own)| (cuda.to_owned(), own.to_owned()));
        Some(match (keyword, renaming, &rest.split(' ').collect::<Vec<_>>()[..]) {
            ("kernel", Some((cuda, own)), _) => Self::Kernel { cuda, own },
            ("variable", Some((cuda, own)), _) => Self::Variable { cuda, own },
            ("variable", None, &[variable, "has", bytes, ..]) => {
                Self::Size { variable: variable.into(), bytes: bytes.parse().ok()? }
            }
            ("pointer", _, &[kernel, parameter, "is", "at", "byte", offset, "of", container]) => {
                Self::Pointer {
                    kernel: kernel.into(),
                    parameter: parameter.into(),
                    offset_bytes: offset.parse().ok()?,
                    container: container.into(),
                }
            }
            ("registers", _, &[kernel, most]) => {
                Self::Registers { kernel: kernel.into(), most: most.parse().ok()? }
            }
            ("block", _, &["of", kernel, "has", "one", "thread", "along", axes]) => {
                Self::Flat { kernel: kernel.into(), axes: axes.into() }
            }
            ("parameter", _, &[parameter, "of", kernel, "may", "come", "in", "a", "buffer"]) => {
                Self::Large { kernel: kernel.into(), parameter: parameter.into() }
            }
            ("may", _, &["run", "in", "its", "CPU", "form"]) => Self::CpuForm,
            _ => return None,
        })
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(PREFIX)?;
        match self {
            Self::Kernel { cuda, own } => write!(f, "kernel {cuda} is {own}"),
            Self::Variable { cuda, own } => write!(f, "variable {cuda} is {own}"),
            Self::Size { variable, bytes } => write!(f, "variable {variable} has {bytes} bytes"),
            Self::Pointer { kernel, parameter, offset_bytes, container } => {
                write!(f, "pointer {kernel} {parameter} is at byte {offset_bytes} of {container}")
            }
            Self::Flat { kernel, axes } => write!(f, "block of {kernel} has one thread along {axes}"),
            Self::Large { kernel, parameter } => {
                write!(f, "parameter {parameter} of {kernel} may come in a buffer")
            }
            Self::CpuForm => f.write_str("may run in its CPU form"),
            Self::Registers { kernel, most } => write!(f, "registers {kernel} {most}"),
        }
    }
}

pub(crate) struct Manifest {
    pub notes: Vec<Note>,
    /// The port's own names, by the plain forms of CUDA's.
    renamed: HashMap<String, String>,
}

impl Manifest {
    pub fn read(port: &str) -> Self {
        let notes: Vec<Note> = port.lines().filter_map(Note::parse).collect();
        let renamed = notes.iter().filter_map(|note| match note {
            Note::Kernel { cuda, own } | Note::Variable { cuda, own } => {
                Some((kernel_names::key(cuda), own.clone()))
            }
            _ => None,
        });
        Self { renamed: renamed.collect(), notes }
    }

    /// What the port calls a kernel or variable of the CUDA source.
    pub fn name_of(&self, cuda_name: &str) -> String {
        self.renamed.get(&kernel_names::key(cuda_name)).cloned().unwrap_or_else(|| plain_name(cuda_name))
    }

    /// Each variable's name in the port, and its size.
    pub fn variables(&self) -> Vec<(String, usize)> {
        let sizes = self.notes.iter().filter_map(|note| match note {
            Note::Size { variable, bytes } => Some((self.name_of(variable), (*bytes).max(1))),
            _ => None,
        });
        sizes.collect()
    }

    /// The axes along which a block may have only one thread, by the port's name of the kernel.
    pub fn flat_axes(&self, name: &str) -> String {
        let axes = self.notes.iter().filter_map(|note| match note {
            Note::Flat { kernel, axes } if kernel == name => Some(axes.as_str()),
            _ => None,
        });
        axes.collect()
    }

    /// The parameters that may come in buffers, by the port's name of the kernel.
    pub fn large_parameters(&self, name: &str) -> impl Iterator<Item = &str> {
        self.notes.iter().filter_map(move |note| match note {
            Note::Large { kernel, parameter } if kernel == name => Some(parameter.as_str()),
            _ => None,
        })
    }

    /// By the port's name of the kernel.
    pub fn registers(&self, name: &str) -> Option<u8> {
        self.notes.iter().rev().find_map(|note| match note {
            Note::Registers { kernel, most } if kernel == name => Some(*most),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_reads_back_as_it_was_written() {
        let port = "// portproof: kernel ns::sum<float, 2> is sum_\n// portproof: variable a::w is w_\n\
            // portproof: variable a_w has 12 bytes\n// portproof: pointer sum_ g_u is at byte 8 of g\n\
            // portproof: registers sum_ 64\n// portproof: parameter g of sum_ may come in a buffer\n\
            // portproof: may run in its CPU form\n";
        let manifest = Manifest::read(&format!("{port}// portproof: registers k many\nint x;"));
        assert_eq!(manifest.notes.iter().map(|note| format!("{note}\n")).collect::<String>(), port);
        assert_eq!(manifest.name_of("ns::sum<float,2>"), "sum_");
        assert_eq!((manifest.variables(), manifest.registers("sum_")), (vec![("w_".into(), 12)], Some(64)));
    }
}
