//! A launch with the memory that it starts from, kept so that it can be run again by itself.
//!
//! `explain` makes a case of one, and `sanitize` replays one under Oclgrind.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::array::{Array, Layout, Number};
use crate::base::element::ElementType;
use crate::base::files::FileError;

/// Each copy starts at a multiple of the largest page size, so that it can be mapped.
pub(crate) const PAGE_BYTES: u64 = 64 << 10;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedLaunch {
    pub kernel: String,
    /// Among the launches that its tracer counts.
    pub number: u64,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: usize,
    pub arguments: Vec<SavedArgument>,
    /// Each that it can reach, by its number.
    pub allocations: BTreeMap<usize, SavedAllocation>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum SavedArgument {
    Pointer {
        allocation: usize,
        offset_bytes: usize,
    },
    Null,
    Value {
        bytes: Vec<u8>,
        element: Option<ElementType>,
    },
    Local(usize),
    /// A texture, or a struct with pointers in it.
    Linked,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedAllocation {
    pub bytes: usize,
    /// Where its contents start in the [`MemoryFile`], if they were saved.
    pub saved_at: Option<u64>,
    /// Known only to a tracer that follows the case's script.
    pub buffer: Option<SavedBuffer>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedBuffer {
    pub name: String,
    pub element: ElementType,
    pub layout: Layout,
    pub is_symbol: bool,
    pub is_writable: bool,
}

impl SavedLaunch {
    pub fn bytes(&self) -> usize {
        self.allocations.values().map(|allocation| allocation.bytes).sum()
    }

    pub fn work_items(&self) -> f64 {
        self.grid.iter().chain(&self.block).map(|&extent| f64::from(extent)).product()
    }

    pub fn is_saved(&self) -> bool {
        self.allocations.values().all(|allocation| allocation.saved_at.is_some())
    }

    /// The values of its integer arguments of 32 and 64 bits.
    pub fn integers(&self) -> impl Iterator<Item = i128> {
        self.arguments.iter().filter_map(|argument| match argument {
            SavedArgument::Value { bytes, element: Some(ElementType::Numbers(scalar, 1)) }
                if bytes.len() >= 4 =>
            {
                if let Number::Integer(whole) = scalar.decode(bytes) {
                    Some(whole)
                } else {
                    None
                }
            }
            _ => None,
        })
    }

    pub fn buffers(&self) -> impl Iterator<Item = &SavedBuffer> {
        self.allocations.values().filter_map(|allocation| allocation.buffer.as_ref())
    }

    /// What a buffer held before the launch. `memory` is the path of the [`MemoryFile`].
    pub fn contents(&self, memory: &Path, name: &str) -> Result<Array, FileError> {
        let read = || {
            let found = self.allocations.values().find_map(|allocation| {
                Some((allocation.buffer.as_ref().filter(|buffer| buffer.name == name)?, allocation.saved_at?))
            });
            let (buffer, start) = found.ok_or(io::ErrorKind::NotFound)?;
            let mut bytes = vec![0; buffer.layout.bytes()];
            File::open(memory)?.read_exact_at(&mut bytes, start)?;
            Ok(Array::new(buffer.layout.clone(), bytes))
        };
        read().map_err(FileError::reading(memory))
    }
}

/// Copies of allocations, one after another.
pub(crate) struct MemoryFile {
    file: File,
    /// For each allocation, the digest and start of its latest copy, so that an input is written once.
    latest: BTreeMap<usize, (u32, u64)>,
}

impl MemoryFile {
    pub const NAME: &str = "memory";

    pub fn create(folder: &Path) -> io::Result<Self> {
        Ok(Self { file: File::create(folder.join(Self::NAME))?, latest: BTreeMap::new() })
    }

    /// Returns where the copy starts.
    pub fn save(&mut self, allocation: usize, contents: &[u8]) -> io::Result<u64> {
        let checksum = crc32fast::hash(contents);
        if self.latest.get(&allocation).is_none_or(|&(latest, _)| latest != checksum) {
            let start = self.file.metadata()?.len().next_multiple_of(PAGE_BYTES);
            self.file.write_all_at(contents, start)?;
            self.latest.insert(allocation, (checksum, start));
        }
        Ok(self.latest[&allocation].1)
    }
}
