//! Saves chosen launches, with the names and types that the case has for their buffers and arguments.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{SharedLog, stop};
use crate::base::array::{Array, Number, Scalar};
use crate::base::element::ElementType;
use crate::base::error::Error;
use crate::base::files::FileError;
use crate::device::run::{Run, Step, Tracer, Value};
use crate::job::saved::{MemoryFile, SavedAllocation, SavedArgument, SavedBuffer, SavedLaunch};

pub(super) struct Saver {
    log: SharedLog,
    launches: Vec<u64>,
    memory: MemoryFile,
    folder: PathBuf,
}

impl Saver {
    pub fn new(log: &SharedLog, launches: &[u64], folder: &Path) -> Result<Self, FileError> {
        let memory = MemoryFile::create(folder).map_err(FileError::writing(folder))?;
        Ok(Self { log: log.clone(), launches: launches.to_vec(), memory, folder: folder.to_owned() })
    }
}

/// A script's numbers have no type yet, so they get one that holds them all.
fn numbers(lanes: &[Number]) -> SavedArgument {
    let encode = |scalar: Scalar| {
        let mut bytes = Vec::new();
        lanes.iter().try_for_each(|&lane| scalar.encode(lane, &mut bytes)).ok()?;
        Some(SavedArgument::Value { bytes, element: Some(ElementType::Numbers(scalar, lanes.len())) })
    };
    let are_whole = lanes.iter().all(|lane| matches!(lane, Number::Integer(_)));
    let scalars = if are_whole { &[Scalar::I64, Scalar::U64, Scalar::F64][..] } else { &[Scalar::F64] };
    scalars.iter().copied().find_map(encode).expect("an f64 takes any number")
}

fn argument(value: &Value, run: &Run) -> SavedArgument {
    match value {
        &Value::Buffer(buffer) => SavedArgument::Pointer {
            allocation: buffer.slot,
            offset_bytes: buffer.offset * run.describe(buffer).1.element.bytes(),
        },
        Value::Null => SavedArgument::Null,
        Value::Bool(truth) => {
            SavedArgument::Value { bytes: vec![u8::from(*truth)], element: Some(ElementType::Bool) }
        }
        Value::Number(number) => numbers(&[*number]),
        Value::Lanes(lanes) => numbers(lanes),
        Value::Local(bytes) => SavedArgument::Local(*bytes),
        Value::Struct(packed, element) if packed.links.is_empty() => {
            SavedArgument::Value { bytes: packed.bytes.clone(), element: element.as_deref().cloned() }
        }
        Value::Struct(..) | Value::Texture(_) => SavedArgument::Linked,
    }
}

impl Tracer for Saver {
    fn before(&mut self, run: &mut Run, step: &Step<'_>) -> Result<(), Error> {
        let number = step.moment.launch;
        if !self.launches.contains(&number) {
            return Ok(());
        }
        let (mut allocations, mut array) = (BTreeMap::new(), Array::empty());
        for &buffer in &step.reached {
            run.peek(buffer, &mut array)?;
            let saved_at =
                self.memory.save(buffer.slot, &array.bytes).map_err(FileError::writing(&self.folder))?;
            let (name, kind, is_symbol) = run.describe(buffer);
            let saved = SavedBuffer {
                name: name.into(),
                element: kind.element.clone(),
                layout: kind.layout.clone(),
                is_symbol,
                is_writable: step.writable.contains(&buffer),
            };
            allocations.insert(
                buffer.slot,
                SavedAllocation { bytes: array.bytes.len(), saved_at: Some(saved_at), buffer: Some(saved) },
            );
        }
        let mut arguments: Vec<_> = step.arguments.iter().map(|given| argument(&given.0, run)).collect();
        if step.reached.iter().any(|&buffer| run.holds_links(buffer)) {
            arguments.push(SavedArgument::Linked);
        }
        let (kernel, geometry) = (step.moment.kernel.clone(), step.geometry);
        let (grid, block, shared_bytes) = (geometry.grid, geometry.block, geometry.shared_bytes);
        self.log.borrow_mut().saved.push(SavedLaunch {
            kernel,
            number,
            grid,
            block,
            shared_bytes,
            arguments,
            allocations,
        });
        if self.launches.iter().any(|&later| later > number) { Ok(()) } else { stop(&self.log) }
    }
}
