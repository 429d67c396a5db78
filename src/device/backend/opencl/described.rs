//! What a port says about itself in `// portproof:` comments, which `migrate` writes.
//!
//! ```text
//! // portproof: kernel step is step_
//! // portproof: variable weights has 12 bytes
//! // portproof: pointer step_ grid_u is at byte 8 of grid
//! // portproof: registers step_ 64
//! ```
//!
//! A variable stands for one at program scope in CUDA. It is allocated here, and goes to every kernel
//! parameter of its name, so a launch looks the same as the original's. A pointer is a parameter that
//! stands for one inside a struct or variable. Registers are the most that a work-item of the kernel may use.

use std::collections::HashMap;

use crate::device::backend::Held;
use crate::source::frontend::plain_name;

/// If a port has this kernel, it runs once to give the variables their first values.
pub(crate) const INITIALISER: &str = "portproof_initialise";

#[derive(Default)]
pub(crate) struct Described {
    /// The port's own name for a CUDA name, where it is not the plain one.
    renamed: HashMap<String, String>,
    /// Each variable's name in the port, and its size.
    pub variables: Vec<(String, usize)>,
    /// By the port's name of the kernel.
    pointers: HashMap<String, Vec<Held>>,
    /// By the port's name of the kernel.
    pub registers: HashMap<String, u8>,
}

impl Described {
    pub fn read(text: &str) -> Self {
        let mut described = Self::default();
        let mut sizes = Vec::new();
        for line in text.lines().filter_map(|line| line.trim().strip_prefix("// portproof: ")) {
            if let ["pointer", kernel, parameter, "is", "at", "byte", offset, "of", holder] =
                line.split(' ').collect::<Vec<_>>()[..]
                && let Ok(offset_bytes) = offset.parse()
            {
                let held = Held {
                    parameter: parameter.into(),
                    holder: holder.into(),
                    is_in_symbol: false,
                    offset_bytes,
                };
                described.pointers.entry(kernel.into()).or_default().push(held);
            }
            if let Some((kernel, most)) =
                line.strip_prefix("registers ").and_then(|rest| rest.split_once(' '))
            {
                described.registers.extend(most.parse().map(|most| (kernel.to_owned(), most)));
            }
            let Some(rest) = line.strip_prefix("kernel ").or(line.strip_prefix("variable ")) else {
                continue;
            };
            if let Some((cuda, own)) = rest.split_once(" is ") {
                described.renamed.insert(plain_name(cuda), own.to_owned());
            } else if let Some((name, size)) = rest.split_once(" has ") {
                sizes.extend(
                    size.split(' ')
                        .next()
                        .and_then(|bytes| bytes.parse().ok())
                        .map(|bytes: usize| (name, bytes)),
                );
            }
        }
        described.variables =
            sizes.into_iter().map(|(name, bytes)| (described.name_of(name), bytes.max(1))).collect();
        described
    }

    /// The kernel's parameters that stand for pointers in structs and variables. Both arguments have CUDA's names.
    pub fn held(&self, kernel: &str, symbols: &[String]) -> Vec<Held> {
        let mut all = self.pointers.get(&self.name_of(kernel)).cloned().unwrap_or_default();
        for held in &mut all {
            if let Some(symbol) = symbols.iter().find(|symbol| self.name_of(symbol) == held.holder)
                && self.variables.iter().any(|(name, _)| *name == held.holder)
            {
                (held.holder, held.is_in_symbol) = (plain_name(symbol), true);
            }
        }
        all
    }

    /// What the port calls a kernel or variable of the CUDA source.
    pub fn name_of(&self, cuda_name: &str) -> String {
        let plain = plain_name(cuda_name);
        self.renamed.get(&plain).cloned().unwrap_or(plain)
    }
}
