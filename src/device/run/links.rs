//! Pointers and textures inside structs, variables and buffers.
//!
//! A link names a buffer, not its memory, so it is resolved at each launch and follows a `swap`.
//! A port takes those of structs and variables as parameters. Those in a buffer are real addresses on every device.

use std::collections::HashMap;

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

/// A link in a buffer, or in a `__device__` or `__constant__` variable.
pub(super) struct HeldLink {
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
    /// Writes whole elements. Their links are filled in when a kernel is launched.
    pub(crate) fn write_linked(&mut self, to: Buffer, value: &Linked) -> Result<(), Error> {
        self.slot(to)?;
        self.check_pointers(to.slot)?;
        self.write_bytes(to, &value.bytes)?;
        let start = to.offset * self.slot(to)?.kind.element.bytes();
        let replaced = start..start + value.bytes.len();
        self.held_links.retain(|held| held.slot != to.slot || !replaced.contains(&held.link.offset_bytes));
        for link in &value.links {
            link.target(&self.slots)?;
            let link = Link { offset_bytes: start + link.offset_bytes, ..*link };
            self.held_links.push(HeldLink { slot: to.slot, link, written: None });
        }
        Ok(())
    }

    /// Fails if a kernel has changed a pointer in a buffer. Addresses cannot be compared, so a wrong one would go unseen.
    pub(super) fn check_pointers(&mut self, slot: usize) -> Result<(), Error> {
        let Slot { kind, is_symbol, start, .. } = &self.slots[slot];
        if *is_symbol || !kind.element.holds_links() {
            return Ok(());
        }
        let (mut now, start) = (vec![0; kind.layout.bytes()], *start);
        self.wait()?;
        self.backend.read(start, &mut now)?;
        let mut given = vec![0; now.len()];
        for held in self.held_links.iter().filter(|held| held.slot == slot) {
            let written = held.written.as_deref().unwrap_or_default();
            given[held.link.offset_bytes..][..written.len()].copy_from_slice(written);
        }
        let Slot { name, kind, .. } = &self.slots[slot];
        let places = kind.element.links(name, now.len() / kind.element.bytes());
        let Some(changed) = places.iter().find(|place| now[place.bytes()] != given[place.bytes()]) else {
            return Ok(());
        };
        let what = format!(
            "a kernel has changed a pointer in element {} of `{name}`",
            changed.at / kind.element.bytes()
        );
        Err(if self.device().api == Api::Opencl {
            Error::new(ErrorKind::Fault, what)
        } else {
            Error::new(ErrorKind::Unsupported, format!("{what}, and pointers cannot be compared"))
        })
    }

    /// Points every link at its buffer as that is now.
    pub(super) fn refresh_links(&mut self) -> Result<(), Error> {
        (0..self.held_links.len()).try_for_each(|index| self.refresh(index))
    }

    fn refresh(&mut self, index: usize) -> Result<(), Error> {
        let HeldLink { slot, link, .. } = self.held_links[index];
        let encoded = if self.slots[slot].is_symbol {
            link.encode(&self.slots, self.backend.as_mut())?
        } else {
            self.backend.handle(link.target(&self.slots)?)?.to_le_bytes().into()
        };
        if self.held_links[index].written.as_ref() == Some(&encoded) {
            return Ok(());
        }
        self.wait()?;
        let start = self.slots[slot].start;
        let at = Address { offset_bytes: start.offset_bytes + link.offset_bytes, ..start };
        if let Some(before) = &self.held_links[index].written {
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
        self.held_links[index].written = Some(encoded);
        Ok(())
    }
}

/// Adds the links in the buffers that `reached` leads to, and so on from those.
pub(super) fn follow_links(reached: &mut Vec<Link>, held_links: &[HeldLink], slots: &[Slot]) {
    let mut by_slot = HashMap::<usize, Vec<Link>>::new();
    for held in held_links.iter().filter(|held| !slots[held.slot].is_symbol) {
        by_slot.entry(held.slot).or_default().push(held.link);
    }
    let mut next = 0;
    while let Some(link) = reached.get(next) {
        reached.extend(by_slot.remove(&link.buffer.slot).unwrap_or_default());
        next += 1;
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
