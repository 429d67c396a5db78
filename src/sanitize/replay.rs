//! A worker's task: runs one saved launch, or the work-groups at its edges, on Oclgrind.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::choice;
use super::trace::{Saved, SavedArgument, contents_path};
use crate::backend::{self, Address, Api, Argument, Launch, Program, Selector};
use crate::error::{Error, ErrorKind};
use crate::files::{self, FileError};

/// What Oclgrind asks of a pointer into a buffer.
const ALIGNMENT_BYTES: usize = 128;

#[derive(Serialize, Deserialize)]
pub(crate) struct Replay {
    pub(super) launch: PathBuf,
    /// How many to run along each axis.
    pub(super) groups: [u32; 3],
    /// Whether they are spread evenly over the launch, and not taken from its edges.
    pub(super) is_spread: bool,
    pub(super) folder: PathBuf,
}

/// The bytes that go before an allocation, so that a pointer into it is aligned.
pub(super) fn lead_bytes(saved: &Saved, allocation: usize) -> usize {
    let offset = saved.offsets().find(|pointer| pointer.0 == allocation).map_or(0, |pointer| pointer.1);
    offset.next_multiple_of(ALIGNMENT_BYTES) - offset
}

impl Replay {
    pub fn execute(&self, mut program: Program) -> Result<(), Error> {
        let saved = Saved::read(&self.launch)?;
        if self.groups != saved.grid {
            program.sources.files.insert(0, self.folder.join("work-groups.cl"));
            files::write(&program.sources.files[0], choice::disguise(saved.grid, self.is_spread).as_bytes())?;
        }
        // Where such a parameter is inlined, the compiler makes an instruction that Oclgrind 21.10 lacks.
        let promises = ["restrict", "__restrict", "__restrict__"];
        program.sources.defines.extend(promises.map(|word| (word.to_owned(), String::new())));
        program.kernels = vec![saved.kernel.clone()];
        program.symbols = saved.variables.keys().cloned().collect();
        let mut backend =
            backend::open(Selector { api: Api::Opencl, name: Some("oclgrind".into()) }.first()?)?;
        let built = backend.build(&program)?;
        if built.kernels.first().is_none_or(|kernel| kernel.parameters.len() != saved.arguments.len()) {
            return Err(Error::new(
                ErrorKind::Mismatch,
                "the kernel has other parameters there, or is missing",
            ));
        }

        let mut starts = BTreeMap::new();
        for (&allocation, &bytes) in &saved.allocations {
            let variable = built.symbols.iter().find(|symbol| saved.variables[&symbol.name] == allocation);
            let start = match variable {
                Some(symbol) => Address { memory: symbol.memory, offset_bytes: 0 },
                None => {
                    let offset_bytes = lead_bytes(&saved, allocation);
                    Address { memory: backend.allocate(offset_bytes + bytes)?, offset_bytes }
                }
            };
            let path = contents_path(&self.launch, allocation);
            backend.write(start, &std::fs::read(&path).map_err(FileError::reading(&path))?)?;
            starts.insert(allocation, start);
        }
        let arguments = saved.arguments.into_iter().map(|argument| match argument {
            SavedArgument::Pointer { allocation, offset_bytes } => {
                let start = starts[&allocation];
                Argument::Pointer(Address { offset_bytes: start.offset_bytes + offset_bytes, ..start })
            }
            SavedArgument::Null => Argument::Null,
            SavedArgument::Value(bytes) => Argument::Value(bytes),
            SavedArgument::Local(bytes) => Argument::Local(bytes),
        });
        backend.launch(&Launch {
            kernel: 0,
            grid: self.groups,
            block: saved.block,
            shared_bytes: 0,
            arguments: arguments.collect(),
            textures: Vec::new(),
        })?;
        Ok(backend.finish()?)
    }
}
