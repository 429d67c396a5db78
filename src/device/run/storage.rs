//! Named buffers and symbols, and the verbs that move their bytes.

use super::outputs::{Usage, marks};
use super::{Observation, Run, guard};
use crate::base::array::{Array, Layout, Scalar};
use crate::base::digest;
use crate::base::element::ElementType;
use crate::base::error::{Error, ErrorKind};
use crate::base::memory::refuse_oversized;
use crate::device::backend::{Address, Api, ValueType};
use crate::device::run::refuse_buffers;
use crate::source::frontend::plain_name;

/// A buffer of a [`Run`], or a place inside one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub(crate) slot: usize,
    /// In elements.
    pub(crate) offset: usize,
}

impl Buffer {
    /// The same buffer from `elements` further on, as `pointer + elements` in C.
    pub fn offset(self, elements: usize) -> Self {
        Self { offset: self.offset.saturating_add(elements), ..self }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BufferType {
    /// The lanes of a vector, or the bytes of a struct, are its last axis.
    pub layout: Layout,
    pub element: ElementType,
}

impl BufferType {
    pub fn numbers(scalar: Scalar, shape: Vec<usize>) -> Self {
        Self { layout: Layout { scalar, shape }, element: ElementType::Numbers(scalar, 1) }
    }

    /// Whether its elements are anything but numbers and vectors.
    pub fn holds_structs(&self) -> bool {
        self.element.lanes().is_none()
    }

    /// The arrays that stand for a buffer in a comparison, each with an observation like `of_whole`.
    /// Structs give one array a field, so that floats are judged as floats and padding not at all.
    pub fn split(&self, whole: Array, of_whole: Observation) -> Vec<(Observation, Array)> {
        if !self.holds_structs() && !self.element.is_bfloat() {
            return vec![(of_whole, whole)];
        }
        let has_lanes = self.holds_structs() || self.element.bytes() > whole.layout.scalar.bytes();
        let extents = &whole.layout.shape[..whole.layout.shape.len() - usize::from(has_lanes)];
        let fields = self.element.leaves().into_iter().map(|leaf| {
            let bytes = leaf.gather(&whole.bytes, self.element.bytes());
            let shape =
                extents.iter().copied().chain(Some(leaf.offsets.len()).filter(|&count| count > 1)).collect();
            let layout = Layout { scalar: leaf.value_type(), shape };
            let name = format!("{}{}", of_whole.name, leaf.path);
            (Observation { name, is_bfloat: leaf.is_bfloat, ..of_whole.clone() }, Array::new(layout, bytes))
        });
        fields.collect()
    }
}

pub(super) struct Slot {
    pub name: String,
    pub kind: BufferType,
    /// Whether it stands for a `__constant__` or `__device__` variable.
    pub is_symbol: bool,
    /// Where it lies in its allocation, after any guard band.
    pub start: Address,
    history: History,
    /// Whether some of it may still hold the zeros that the workload never asked for.
    pub is_blank: bool,
    pub usage: Usage,
}

/// Enough of an allocation's past to tell whether a kernel has changed it.
#[derive(Clone)]
enum History {
    Zeros,
    FromHost,
    /// A kernel has been given it, or the workload has written it after reading a result.
    /// It held this before, if that is known.
    Launched(Option<String>),
}

impl Slot {
    pub fn expect_scalar(&self, scalar: Scalar) -> Result<(), Error> {
        let held = self.kind.layout.scalar;
        if held == scalar {
            Ok(())
        } else {
            Err(Error::bad_input(format!("`{}` holds {held}, not {scalar}", self.name)))
        }
    }

    /// The bytes from the buffer's offset to its end.
    pub fn bytes_from(&self, buffer: Buffer) -> Result<usize, Error> {
        Ok(self.kind.layout.bytes() + self.start.offset_bytes - self.address(buffer, 0)?.offset_bytes)
    }

    /// Where `buffer` starts, if `bytes` from there lie inside.
    pub fn address(&self, buffer: Buffer, bytes: usize) -> Result<Address, Error> {
        let (size, element) = (self.kind.layout.bytes(), self.kind.element.bytes());
        let offset_bytes = buffer.offset.saturating_mul(element);
        if offset_bytes.saturating_add(bytes) > size {
            return Err(Error::bad_input(format!(
                "`{}` has {} elements, so {} from offset {} would pass its end",
                self.name,
                size / element,
                bytes.div_ceil(element),
                buffer.offset
            )));
        }
        Ok(Address { offset_bytes: self.start.offset_bytes + offset_bytes, ..self.start })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SlotRole {
    /// The host allocates it.
    Buffer,
    /// A `__constant__` or `__device__` variable.
    Symbol,
}

impl Run {
    pub(super) fn slot(&self, buffer: Buffer) -> Result<&Slot, Error> {
        self.slots.get(buffer.slot).ok_or_else(|| Error::bad_input("the buffer belongs to another run"))
    }

    pub(crate) fn allocate(&mut self, name: &str, kind: BufferType) -> Result<Buffer, Error> {
        self.make(name, kind, SlotRole::Buffer)
    }

    fn make(&mut self, name: &str, kind: BufferType, role: SlotRole) -> Result<Buffer, Error> {
        if name.is_empty() || name != plain_name(name) || self.slots.iter().any(|slot| slot.name == name) {
            return Err(Error::bad_input(format!(
                "`{name}` must be a new name of letters, digits and underscores"
            )));
        }
        refuse_oversized(&format!("`{name}`"), kind.layout.checked_bytes())?;
        let bytes = kind.layout.bytes();
        if bytes == 0 {
            return Err(Error::bad_input(format!("`{name}` has no elements")));
        }
        let sizes: Vec<usize> =
            self.slots.iter().map(|slot| slot.kind.layout.bytes()).chain([bytes]).collect();
        refuse_buffers(self.device(), &sizes)?;
        let limits = &self.device().limits;
        let in_use: usize = self.slots.iter().map(|slot| slot.kind.layout.bytes()).sum();
        let room = limits.allocation_bytes.min(limits.memory_bytes.saturating_sub(in_use as u64));
        if bytes as u64 > room {
            let message = format!("`{name}` needs {bytes} bytes, and the device has room for {room}");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let [before, after] =
            if self.instruments.unguarded { [0, 0] } else { guard::bands(bytes, room, self.device()) };
        let memory = self.backend.allocate(before + bytes + after)?;
        let at = |offset_bytes: usize| Address { memory, offset_bytes };
        let buffer = self.add_slot(name.to_owned(), kind, role, at(before))?;
        self.guard(at(0), before)?;
        self.guard(at(before + bytes), after)?;
        if self.is_dirtied(name) && role == SlotRole::Buffer {
            self.poke(buffer, &marks(&self.slots[buffer.slot].kind.layout))?;
        }
        Ok(buffer)
    }

    fn add_slot(
        &mut self,
        name: String,
        kind: BufferType,
        role: SlotRole,
        start: Address,
    ) -> Result<Buffer, Error> {
        let is_symbol = role == SlotRole::Symbol;
        let scalar = kind.layout.scalar;
        let element = match kind.holds_structs() {
            true if matches!(kind.element, ElementType::Pointer { .. }) => ValueType::Pointer,
            true => ValueType::Struct { bytes: kind.element.bytes() },
            false => ValueType::Number { scalar, lanes: 1, bytes: scalar.bytes() },
        };
        self.backend.declare(start, element)?;
        self.watch_input(&name, &kind, start);
        // The language gives a variable its zeros, and nothing gives them to a buffer. A pointer starts as null.
        let is_blank = !is_symbol && !kind.element.holds_links();
        let usage = Usage { made_as: name.clone(), ..Usage::default() };
        self.slots.push(Slot { name, kind, is_symbol, start, history: History::Zeros, is_blank, usage });
        Ok(Buffer { slot: self.slots.len() - 1, offset: 0 })
    }

    /// A `__constant__` or `__device__` variable, as a buffer of zeros. In a port that does not
    /// describe it, it is a buffer that goes to any kernel parameter of its name.
    pub(crate) fn symbol(&mut self, name: &str, kind: BufferType) -> Result<Buffer, Error> {
        let Some(symbol) = self.built.symbols.iter().find(|symbol| symbol.name == name) else {
            if self.device().api != Api::Opencl {
                let message = format!("the source has no `__constant__` or `__device__` variable `{name}`");
                return Err(Error::bad_input(message));
            }
            return self.make(&plain_name(name), kind, SlotRole::Symbol);
        };
        let (bytes, declared) = (kind.layout.bytes(), &kind.layout);
        if symbol.bytes != bytes || symbol.scalar.is_some_and(|s| !same_bits(s, declared.scalar)) {
            let of = symbol.scalar.map(|scalar| format!(" of {scalar}")).unwrap_or_default();
            return Err(Error::bad_input(format!(
                "`{name}` is declared as {declared}, {bytes} bytes, but in the source it is {} bytes{of}",
                symbol.bytes
            )));
        }
        let start = Address { memory: symbol.memory, offset_bytes: 0 };
        let buffer = self.add_slot(plain_name(name), kind, SlotRole::Symbol, start)?;
        self.backend.write(start, &vec![0; bytes])?;
        Ok(buffer)
    }

    pub(crate) fn write_bytes(&mut self, to: Buffer, bytes: &[u8]) -> Result<(), Error> {
        let address = self.slot(to)?.address(to, bytes.len())?;
        if bytes.is_empty() {
            return Ok(());
        }
        self.wait()?;
        self.note_input_written(address, bytes)?;
        let slot = &mut self.slots[to.slot];
        let is_zero = crate::base::array::is_zero(bytes);
        slot.usage.has_values |= !is_zero;
        slot.usage.is_rewritten |= matches!(slot.history, History::Launched(_));
        slot.is_blank &= bytes.len() < slot.kind.layout.bytes();
        if self.has_read {
            slot.history = History::Launched(None);
        } else if matches!(slot.history, History::Zeros) || bytes.len() == slot.kind.layout.bytes() {
            slot.history = History::FromHost;
        }
        Ok(if is_zero {
            self.backend.clear(address, bytes.len())
        } else {
            self.backend.write(address, bytes)
        }?)
    }

    pub(crate) fn clear(&mut self, buffer: Buffer) -> Result<(), Error> {
        self.write_bytes(buffer, &vec![0; self.slot(buffer)?.bytes_from(buffer)?])
    }

    /// The size of all buffers together.
    #[cfg(test)]
    pub(crate) fn allocated_bytes(&self) -> usize {
        self.slots.iter().map(|slot| slot.kind.layout.bytes()).sum()
    }

    /// A read by the workload, on which whatever it writes from now on may depend.
    pub(crate) fn read_bytes(&mut self, from: Buffer, bytes: &mut [u8]) -> Result<(), Error> {
        if let Some(replayer) = &mut self.replayer {
            return replayer.read(bytes);
        }
        self.has_read = true;
        self.queue.timing.reads += 1;
        self.slot(from)?;
        self.note_read(from.slot)?;
        self.fetch(from, bytes)?;
        self.tracer.as_mut().map_or(Ok(()), |tracer| tracer.read(bytes))
    }

    fn fetch(&mut self, from: Buffer, bytes: &mut [u8]) -> Result<(), Error> {
        let address = self.slot(from)?.address(from, bytes.len())?;
        self.wait()?;
        if !bytes.is_empty() {
            self.backend.read(address, bytes)?;
        }
        Ok(())
    }

    pub(crate) fn copy(&mut self, to: Buffer, from: Buffer, bytes: usize) -> Result<(), Error> {
        self.slot(to)?.expect_scalar(self.slot(from)?.kind.layout.scalar)?;
        self.slot(from)?.address(from, bytes)?;
        let mut contents = vec![0; bytes];
        self.fetch(from, &mut contents)?;
        self.write_bytes(to, &contents)?;
        self.slots[from.slot].usage.is_intermediate = true;
        if let History::Launched(before) = &self.slots[from.slot].history {
            // What a kernel computed stays a result wherever it is copied to.
            self.slots[to.slot].history = History::Launched(before.clone());
            self.slots[to.slot].usage.is_rewritten = true;
        }
        Ok(())
    }

    /// Exchanges the contents of two buffers of one type and shape. Each keeps its name.
    pub fn swap(&mut self, a: Buffer, b: Buffer) -> Result<(), Error> {
        let (first, second) = (self.slot(a)?, self.slot(b)?);
        if first.kind != second.kind || first.is_symbol || second.is_symbol || a.offset != 0 || b.offset != 0
        {
            return Err(Error::bad_input(format!(
                "only whole buffers of one type and shape can be swapped; `{}` is {} and `{}` is {}",
                first.name, first.kind.layout, second.name, second.kind.layout
            )));
        }
        if first.kind.element.holds_links() {
            return Err(Error::bad_input(format!(
                "`{}` holds pointers, which only `write` sets",
                first.name
            )));
        }
        if let Ok([first, second]) = self.slots.get_disjoint_mut([a.slot, b.slot]) {
            std::mem::swap(&mut first.start, &mut second.start);
            std::mem::swap(&mut first.history, &mut second.history);
            std::mem::swap(&mut first.is_blank, &mut second.is_blank);
            std::mem::swap(&mut first.usage, &mut second.usage);
            for usage in [&mut first.usage, &mut second.usage] {
                (usage.is_intermediate, usage.is_swapped) = (true, true);
            }
        }
        Ok(())
    }

    /// Call before a launch that can reach the slot.
    pub(super) fn note_first_use(&mut self, slot: usize) -> Result<(), Error> {
        self.note_input_launched(self.slots[slot].start);
        let before = match self.slots[slot].history {
            History::Launched(_) => return Ok(()),
            // Only a reference's history is ever asked about.
            History::FromHost if self.device().api != Api::Opencl && !self.instruments.unguarded => {
                Some(digest::of_bytes(&self.contents(slot)?.bytes))
            }
            _ => None,
        };
        self.slots[slot].history = History::Launched(before);
        Ok(())
    }

    /// Whether a buffer has changed that kernels had only through pointers to `const`, as a cast allows.
    pub(super) fn is_written_despite_const(&mut self, slot: usize) -> Result<bool, Error> {
        let Slot { history, usage, kind, .. } = &self.slots[slot];
        if usage.is_writable || usage.is_rewritten || kind.element.holds_links() {
            return Ok(false);
        }
        Ok(match history.clone() {
            History::Launched(Some(before)) => before != digest::of_bytes(&self.contents(slot)?.bytes),
            History::Launched(None) if !usage.has_values => {
                self.contents(slot)?.bytes.iter().any(|&byte| byte != 0)
            }
            _ => false,
        })
    }

    fn contents(&mut self, slot: usize) -> Result<Array, Error> {
        let layout = self.slots[slot].kind.layout.clone();
        let mut bytes = vec![0; layout.bytes()];
        self.fetch(Buffer { slot, offset: 0 }, &mut bytes)?;
        Ok(Array::new(layout, bytes))
    }

    /// The whole buffer, and an observation of it under its name.
    pub(crate) fn snapshot(&mut self, buffer: Buffer) -> Result<(Array, Observation), Error> {
        if buffer.offset != 0 {
            return Err(Error::bad_input(format!(
                "`{}` is observed whole, with no offset",
                self.slot(buffer)?.name
            )));
        }
        self.slot(buffer)?;
        let array = self.contents(buffer.slot)?;
        let written = match &self.slots[buffer.slot].history {
            History::Launched(Some(before)) => *before != digest::of_bytes(&array.bytes),
            History::Launched(None) => true,
            History::Zeros | History::FromHost => false,
        };
        let Slot { name, is_blank, is_symbol, usage, .. } = &mut self.slots[buffer.slot];
        usage.is_unobserved = false;
        let (began_blank, writable) = (*is_blank, usage.is_writable && !*is_symbol);
        Ok((array, Observation { written, began_blank, writable, ..Observation::of(name) }))
    }
}

/// Whether a pointer to one may stand for a pointer to the other: they differ at most in sign.
pub(super) fn same_bits(a: Scalar, b: Scalar) -> bool {
    a.is_float() == b.is_float() && a.bytes() == b.bytes()
}
