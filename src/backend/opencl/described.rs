//! What a port says about itself in `// portproof:` comments, which `migrate` writes.
//!
//! ```text
//! // portproof: kernel step is step_
//! // portproof: variable weights has 12 bytes
//! // portproof: pointer step_ grid_u is at byte 8 of grid
//! ```
//!
//! A variable stands for one at program scope in CUDA. It is allocated here, and goes to every kernel
//! parameter of its name, so a launch looks the same as the original's. A pointer is a parameter that
//! stands for one inside a struct or variable.

use std::collections::HashMap;

use crate::backend::Held;

/// If a port has this kernel, it runs once to give the variables their first values.
pub(super) const INITIALISER: &str = "portproof_initialise";

#[derive(Default)]
pub(super) struct Described {
    /// The port's own name for a CUDA name, where it is not the plain one.
    renamed: HashMap<String, String>,
    /// Each variable's name in the port, and its size.
    pub variables: Vec<(String, usize)>,
    /// By the port's names of the kernel and the parameter.
    pointers: HashMap<(String, String), Held>,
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
                let held = Held { holder: holder.into(), offset_bytes };
                described.pointers.insert((kernel.into(), parameter.into()), held);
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

    /// What holds the pointer that a parameter stands for. `kernel` and `symbols` have CUDA's names.
    pub fn held(&self, kernel: &str, parameter: &str, symbols: &[String]) -> Option<Held> {
        let held = self.pointers.get(&(self.name_of(kernel), parameter.to_owned()))?;
        let is_variable = self.variables.iter().any(|(name, _)| *name == held.holder);
        let symbol = symbols.iter().find(|symbol| is_variable && self.name_of(symbol) == held.holder);
        Some(Held { holder: symbol.map_or(held.holder.clone(), |symbol| plain_name(symbol)), ..*held })
    }

    /// What the port calls a kernel or variable of the CUDA source.
    pub fn name_of(&self, cuda_name: &str) -> String {
        let plain = plain_name(cuda_name);
        self.renamed.get(&plain).cloned().unwrap_or(plain)
    }
}

/// OpenCL has no namespaces or templates: `ns::reduce<float, 256>` is looked up as `ns_reduce_float_256`.
pub(crate) fn plain_name(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_")
}
