//! Finds the memory that a launch can reach: through its arguments and variables, and then through the pointers in that.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Halt;
use super::memory::{AppRegion, WriteOrigin};
use super::regions::{AppRegions, RegionNeed, Strictness};
use super::textures::{self, Texels};
use crate::base::element::{ElementType, LinkPlace};
use crate::capture::channel::Channel;
use crate::capture::project::Signature;
use crate::capture::trace::CapturedValue;

/// A script spells out memory that holds pointers, and each piece that they lead to is a buffer.
const MOST_HOLDER_BYTES: usize = 256 << 10;
const MOST_POINTERS: usize = 4096;

/// The arguments, or memory that holds links.
pub(super) struct Holder {
    /// `None` for the arguments.
    pub range: Option<Range<u64>>,
    /// With zeros in the place of its links.
    pub value: CapturedValue,
}

/// A pointer or texture that is not null.
pub(super) struct ReachedMemory {
    /// An index into the holders, and a byte of that one.
    pub holder: usize,
    pub at: usize,
    pub need: RegionNeed,
    pub is_writable: bool,
    /// The pointer is one element further on, at the end of its memory.
    pub is_past_end: bool,
    pub texture: Option<(String, String)>,
}

pub(super) struct Search<'a> {
    pub regions: &'a mut AppRegions,
    pub app: &'a mut Channel,
    pub context: u64,
    pub signature: &'a Signature,
    pub found: Found,
}

#[derive(Default)]
pub(super) struct Found {
    pub holders: Vec<Holder>,
    pub placed: Vec<ReachedMemory>,
    /// The pointers and textures that the driver knows nothing of, and that are passed as null.
    pub unknown: BTreeSet<String>,
    unplaced: Vec<ReachedMemory>,
}

impl Search<'_> {
    /// Takes in a holder, and notes where its links lead.
    pub fn add(
        &mut self,
        range: Option<Range<u64>>,
        mut bytes: Vec<u8>,
        links: &[LinkPlace<'_>],
    ) -> Result<(), Halt> {
        for link in links {
            let address: u64 = bytemuck::pod_read_unaligned(&bytes[link.bytes()]);
            bytes[link.bytes()].fill(0);
            if address == 0 {
                continue;
            } else if self.found.placed.len() + self.found.unplaced.len() >= MOST_POINTERS {
                return Err(Halt::Refused(format!("it reaches more than {MOST_POINTERS} pointers")));
            }
            let is_parameter = range.is_none() && link.owner.is_empty();
            let strictness = if is_parameter { Strictness::Parameter } else { Strictness::Field };
            let need = RegionNeed { address, name: link.name.into(), element: None, strictness };
            let (holder, at) = (self.found.holders.len(), link.at);
            let reach =
                ReachedMemory { holder, at, need, is_writable: false, is_past_end: false, texture: None };
            match self.follow(reach, link)? {
                Some(reach) => self.found.unplaced.push(reach),
                None => _ = self.found.unknown.insert(link.name.into()),
            }
        }
        self.found.holders.push(Holder { range, value: CapturedValue { bytes, links: Vec::new() } });
        Ok(())
    }

    /// Gives each link a region, and goes on into the regions that hold more.
    pub fn finish(mut self) -> Result<Found, Halt> {
        let (mut searched, mut levels) = (BTreeSet::new(), 0);
        while !self.found.unplaced.is_empty() {
            let first = self.found.placed.len();
            self.place_all()?;
            levels += 1;
            for index in first..self.found.placed.len() {
                let Some(region) = self.regions.containing(self.found.placed[index].need.address) else {
                    continue;
                };
                if !region.element.holds_links() || !searched.insert(region.start) {
                    continue;
                }
                let (name, element) = (self.found.placed[index].need.name.clone(), region.element.clone());
                if element.holds_textures() {
                    return Err(Halt::Refused(format!("`{name}` points to memory that holds textures")));
                } else if region.bytes > MOST_HOLDER_BYTES {
                    let most = MOST_HOLDER_BYTES >> 10;
                    return Err(Halt::Refused(format!(
                        "`{name}` points to over {most} KiB that hold pointers"
                    )));
                }
                let (range, bytes) = (region.start..region.end(), region.read(self.app, 0..region.bytes)?);
                let links = element.links(&name, bytes.len() / element.bytes());
                self.add(Some(range), bytes, &links)?;
            }
        }
        if levels > 1 {
            // Pointers of a later level may have divided an allocation anew.
            self.found.unplaced = std::mem::take(&mut self.found.placed);
            self.place_all()?;
        }
        Ok(self.found)
    }

    fn place_all(&mut self) -> Result<(), Halt> {
        let mut reaches = std::mem::take(&mut self.found.unplaced);
        // From low to high, each pointer of a new type cuts its region off the end of the one before.
        reaches.sort_by_key(|reach| (reach.need.address, reach.need.element.is_none()));
        for mut reach in reaches {
            if !self.regions.place(self.app, self.context, &reach.need)? {
                let size = reach.need.element.as_ref().map_or(1, ElementType::bytes);
                (reach.need.address, reach.is_past_end) =
                    (reach.need.address.saturating_sub(size as u64), true);
                if !self.regions.place(self.app, self.context, &reach.need)? {
                    self.found.unknown.insert(reach.need.name);
                    continue;
                }
            }
            self.found.placed.push(reach);
        }
        Ok(())
    }

    /// Fills in what a pointer or texture needs. Gives `None` for a texture that the driver does not know.
    fn follow(
        &mut self,
        mut reach: ReachedMemory,
        link: &LinkPlace<'_>,
    ) -> Result<Option<ReachedMemory>, Halt> {
        let (name, need) = (link.name, &mut reach.need);
        if let ElementType::Pointer { is_const, .. } = link.element {
            (need.element, reach.is_writable) = (self.signature.pointee(link), !is_const);
            return Ok(Some(reach));
        }
        let is_surface = *link.element == ElementType::Texture { is_surface: true };
        let Some(found) = self.app.texture(need.address, is_surface)? else { return Ok(None) };
        let texture = textures::read(&found, is_surface)
            .map_err(|why| Halt::Refused(format!("its texture `{name}` {why}")))?;
        need.address = match texture.texels {
            Texels::At(address) => address,
            Texels::Array { handle, bytes, rows } => {
                let start = self.regions.address_of_array(handle);
                let (origin, element) = (WriteOrigin::Array(handle, rows), texture.element.clone());
                let region = AppRegion::new(origin, self.context, start..start + bytes, name, element);
                self.regions.adopt(self.app, region)?;
                start
            }
        };
        (need.element, need.strictness) = (Some(texture.element), Strictness::Texture);
        Ok(Some(ReachedMemory { is_writable: is_surface, texture: Some(texture.call), ..reach }))
    }
}
