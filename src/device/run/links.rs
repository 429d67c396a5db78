//! Pointers and textures inside structs and variables.
//!
//! A link names a buffer, not its memory, so it is resolved at each launch and follows a `swap`.

use crate::base::element::PORT_TEXTURE_BYTES;

use super::storage::Slot;
use super::{Buffer, Run};
use crate::base::error::{Error, ErrorKind};
use crate::device::backend::{Address, Api, Backend, Target, Texture};

/// A pointer to a buffer, or a texture over one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Link {
    /// Where it lies in what holds it.
    pub offset_bytes: usize,
    pub buffer: Buffer,
    pub texture: Option<Texture>,
}

/// Bytes with links among them. A null pointer is zeros with no link.
#[derive(Clone, Debug, Default)]
pub(crate) struct Linked {
    pub bytes: Vec<u8>,
    pub links: Vec<Link>,
}

/// A link in a `__device__` or `__constant__` variable.
pub(super) struct SymbolLink {
    pub slot: usize,
    pub link: Link,
    /// What was last written for it.
    written: Option<Vec<u8>>,
}

impl Link {
    /// How many bytes stand for it.
    pub fn bytes(&self, api: Api) -> usize {
        if self.texture.is_some() && api == Api::Opencl { PORT_TEXTURE_BYTES } else { 8 }
    }

    pub(super) fn target(&self, slots: &[Slot]) -> Result<Target, Error> {
        let slot = &slots[self.buffer.slot];
        if slot.is_symbol {
            let name = &slot.name;
            return Err(Error::bad_input(format!(
                "`{name}` is a symbol, and only a buffer can be pointed to"
            )));
        }
        let start = slot.address(self.buffer, self.texture.map_or(0, |texture| texture.bytes()))?;
        Ok(Target { start, texture: self.texture })
    }

    /// What the device takes for it. A port has a hole, and gets the pointer as a parameter.
    pub(super) fn encode(&self, slots: &[Slot], backend: &mut dyn Backend) -> Result<Vec<u8>, Error> {
        let target = self.target(slots)?;
        if backend.device().api != Api::Opencl {
            return Ok(backend.handle(target)?.to_le_bytes().into());
        }
        Ok([0; 8].into_iter().chain(self.texture.iter().flat_map(Texture::description)).collect())
    }
}

impl Linked {
    pub(super) fn encode(&self, slots: &[Slot], backend: &mut dyn Backend) -> Result<Vec<u8>, Error> {
        let mut bytes = self.bytes.clone();
        for link in &self.links {
            let encoded = link.encode(slots, backend)?;
            bytes[link.offset_bytes..][..encoded.len()].copy_from_slice(&encoded);
        }
        Ok(bytes)
    }
}

impl Run {
    /// Writes elements of a symbol. Its links are filled in when a kernel is launched.
    pub(crate) fn write_linked(&mut self, to: Buffer, value: &Linked) -> Result<(), Error> {
        self.write_bytes(to, &value.bytes)?;
        let start = to.offset * self.slot(to)?.kind.element.bytes();
        let replaced = start..start + value.bytes.len();
        self.symbol_links.retain(|held| held.slot != to.slot || !replaced.contains(&held.link.offset_bytes));
        for link in &value.links {
            link.target(&self.slots)?;
            let link = Link { offset_bytes: start + link.offset_bytes, ..*link };
            self.symbol_links.push(SymbolLink { slot: to.slot, link, written: None });
        }
        Ok(())
    }

    /// Points the symbols at their buffers as they are now.
    pub(super) fn refresh_links(&mut self) -> Result<(), Error> {
        (0..self.symbol_links.len()).try_for_each(|index| self.refresh(index))
    }

    fn refresh(&mut self, index: usize) -> Result<(), Error> {
        let SymbolLink { slot, link, .. } = self.symbol_links[index];
        let encoded = link.encode(&self.slots, self.backend.as_mut())?;
        if self.symbol_links[index].written.as_ref() == Some(&encoded) {
            return Ok(());
        }
        self.wait()?;
        let start = self.slots[slot].start;
        let at = Address { offset_bytes: start.offset_bytes + link.offset_bytes, ..start };
        if let Some(before) = &self.symbol_links[index].written {
            let mut now = vec![0; before.len()];
            self.backend.read(at, &mut now)?;
            if now != *before {
                let (container, buffer) = (&self.slots[slot].name, &self.slots[link.buffer.slot].name);
                let message = format!(
                    "a kernel has changed the pointer in `{container}`, so it cannot follow the swap of `{buffer}`; write `{container}` again"
                );
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        }
        self.note_input_written(at, &encoded)?;
        self.backend.write(at, &encoded)?;
        self.symbol_links[index].written = Some(encoded);
        Ok(())
    }
}

/// A GPU's surface is a copy of its buffer, which would overwrite what a kernel wrote there by other means.
pub(super) fn check_surfaces(reached: &[Link], slots: &[Slot]) -> Result<(), Error> {
    let is_surface = |link: &&Link| link.texture.is_some_and(|texture| texture.is_surface);
    for surface in reached.iter().filter(is_surface) {
        let clashes = |other: &Link| {
            other.buffer.slot == surface.buffer.slot
                && (other.texture.is_none() || is_surface(&other))
                && (other.buffer, other.texture) != (surface.buffer, surface.texture)
        };
        if reached.iter().any(clashes) {
            return Err(Error::bad_input(format!(
                "a launch that has a surface over `{}` cannot also have a pointer to it, or another surface over it",
                slots[surface.buffer.slot].name
            )));
        }
    }
    Ok(())
}
