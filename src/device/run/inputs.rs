//! Tells which buffers the kernels only read, by keeping a copy of what the workload put there.

use super::instruments::Inputs;
use super::{BufferType, Run};
use crate::base::error::{Error, ErrorKind};
use crate::device::backend::Address;

/// An allocation that no kernel is known to have changed. It has the name under which it was made.
pub(super) struct Input {
    name: String,
    kind: BufferType,
    start: Address,
    /// Empty until the workload first writes it.
    copy: Vec<u8>,
    is_launched: bool,
    /// Zeros may be an output that happens to stay zero, so they do not make an input.
    has_values: bool,
}

impl Run {
    pub(super) fn watch_input(&mut self, name: &str, kind: &BufferType, start: Address) {
        let is_watched = match &self.instruments.inputs {
            Inputs::Ignore => false,
            Inputs::Find => true,
            Inputs::Guard(names) => names.iter().any(|guarded| guarded == name),
        };
        if is_watched {
            let (name, kind) = (name.to_owned(), kind.clone());
            self.inputs.push(Input {
                name,
                kind,
                start,
                copy: Vec::new(),
                is_launched: false,
                has_values: false,
            });
        }
    }

    fn input_at(&self, address: Address) -> Option<usize> {
        self.inputs.iter().position(|input| input.start.memory == address.memory)
    }

    pub(super) fn note_input_launched(&mut self, address: Address) {
        if let Some(index) = self.input_at(address) {
            self.inputs[index].is_launched = true;
        }
    }

    /// Call after all launches have finished, and before the workload writes `bytes`.
    pub(super) fn note_input_written(&mut self, to: Address, bytes: &[u8]) -> Result<(), Error> {
        let Some(index) = self.input_at(to) else { return Ok(()) };
        let offset = to.offset_bytes - self.inputs[index].start.offset_bytes;
        if self.is_unchanged(index, offset, bytes.len())? {
            let input = &mut self.inputs[index];
            input.copy.resize(input.kind.layout.bytes(), 0);
            input.copy[offset..][..bytes.len()].copy_from_slice(bytes);
            input.has_values |= !crate::base::array::is_zero(bytes);
        }
        Ok(())
    }

    pub(super) fn check_input(&mut self, start: Address) -> Result<(), Error> {
        let Some(index) = self.input_at(start) else { return Ok(()) };
        self.is_unchanged(index, 0, self.inputs[index].kind.layout.bytes()).map(drop)
    }

    /// The names of the inputs that are as the workload left them.
    pub(super) fn unchanged_inputs(&mut self) -> Result<Vec<String>, Error> {
        self.inputs.retain(|input| input.has_values && input.is_launched);
        for index in (0..self.inputs.len()).rev() {
            self.is_unchanged(index, 0, self.inputs[index].copy.len())?;
        }
        Ok(self.inputs.iter().map(|input| input.name.clone()).collect())
    }

    /// An input that has changed is forgotten, or is an error if it is guarded.
    fn is_unchanged(&mut self, index: usize, offset: usize, bytes: usize) -> Result<bool, Error> {
        let input = &mut self.inputs[index];
        if !input.is_launched {
            return Ok(true);
        }
        input.copy.resize(input.kind.layout.bytes(), 0);
        let mut now = vec![0; bytes];
        self.backend
            .read(Address { offset_bytes: input.start.offset_bytes + offset, ..input.start }, &mut now)?;
        let before = &input.copy[offset..][..bytes];
        let Some(at) = now.iter().zip(before).position(|(now, before)| now != before) else {
            return Ok(true);
        };
        if !matches!(self.instruments.inputs, Inputs::Guard(_)) {
            self.inputs.remove(index);
            return Ok(false);
        }
        let layout = &input.kind.layout;
        let size = layout.scalar.bytes();
        let [was, is] = [before, &now].map(|bytes| layout.scalar.shown(&bytes[at / size * size..][..size]));
        let (name, place) = (&input.name, layout.index_of((offset + at) / size));
        let message = format!(
            "a kernel changed `{name}`, which the reference only reads: {place:?} was {was}, and is {is}"
        );
        Err(Error::new(ErrorKind::Fault, message))
    }
}
