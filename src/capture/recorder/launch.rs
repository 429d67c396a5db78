//! Turns a launch's arguments, and the variables that its kernel names, into buffers that are up to date.

use std::collections::BTreeSet;

use super::Halt;
use super::memory::{AppRegion, WriteOrigin};
use super::regions::{AppRegions, RegionNeed, Strictness};
use super::textures::{self, Texels};
use crate::base::element::ElementType;
use crate::capture::channel::Channel;
use crate::capture::project::{Signature, SymbolSignature};
use crate::capture::trace::{CapturedLink, CapturedValue, Event};

/// A variable, where it lies in the launch's context.
pub(super) struct LocatedPointer {
    pub symbol: SymbolSignature,
    pub address: u64,
    pub is_managed: bool,
}

pub(super) struct Prepared {
    pub arguments: CapturedValue,
    /// Regions, by their first address.
    pub writable: BTreeSet<u64>,
    /// The pointers and textures that the driver knows nothing of, and that are passed as null.
    pub unknown: Vec<String>,
}

/// A pointer or texture that is not null.
struct ReachedMemory<'a> {
    /// An index into the launch's values, and a byte of that value.
    container: usize,
    at: usize,
    need: RegionNeed<'a>,
    is_writable: bool,
    /// The pointer is one element further on, at the end of its memory.
    is_past_end: bool,
    texture: Option<(String, String)>,
}

pub(super) fn prepare(
    regions: &mut AppRegions,
    app: &mut Channel,
    context: u64,
    signature: &Signature,
    symbols: &[LocatedPointer],
) -> Result<Prepared, Halt> {
    // The arguments, and then each variable that holds links.
    let mut values =
        vec![(None, CapturedValue { bytes: app.arguments(&signature.places)?, links: Vec::new() })];
    let (mut links, mut offset) = (vec![Vec::new()], 0);
    for (name, element) in &signature.kernel.parameters {
        element.find_links(name, offset, 1, &mut links[0]);
        offset += element.bytes();
    }
    for LocatedPointer { symbol: SymbolSignature { name, element, count, .. }, address, is_managed } in
        symbols
    {
        let range = *address..address + (count * element.bytes()) as u64;
        let mut region = AppRegion::new(WriteOrigin::Symbol, context, range, name, element.clone());
        region.is_volatile = *is_managed;
        regions.adopt(app, region)?;
        let (ledger, region) = regions.at(*address);
        ledger.refresh(app, region)?;
        if element.holds_links() {
            values.push((Some(*address), CapturedValue { bytes: region.shadow.clone(), links: Vec::new() }));
            element.find_links(
                name.rsplit("::").next().unwrap_or(name),
                0,
                *count,
                links.push_mut(Vec::new()),
            );
        }
    }

    let (mut reaches, mut unknown) = (Vec::new(), Vec::new());
    for (container, found) in links.into_iter().enumerate() {
        for (at, name, element) in found {
            let bytes = &mut values[container].1.bytes[at..][..8];
            let address: u64 = bytemuck::pod_read_unaligned(bytes);
            bytes.fill(0);
            let is_parameter =
                container == 0 && signature.kernel.parameters.iter().any(|p| std::ptr::eq(&p.1, element));
            let strictness = if is_parameter { Strictness::Parameter } else { Strictness::Field };
            let need = RegionNeed { address, name, element: None, strictness };
            let reach =
                ReachedMemory { container, at, need, is_writable: false, is_past_end: false, texture: None };
            match if address == 0 { continue } else { follow(regions, app, context, reach, element)? } {
                Some(reach) => reaches.push(reach),
                None => unknown.push(name.to_owned()),
            }
        }
    }
    // From low to high, each pointer of a new type cuts its region off the end of the one before.
    reaches.sort_by_key(|reach| (reach.need.address, reach.need.element.is_none()));
    let mut placed = Vec::new();
    for mut reach in reaches {
        if !regions.place(app, context, &reach.need)? {
            let size = reach.need.element.as_ref().map_or(1, ElementType::bytes);
            (reach.need.address, reach.is_past_end) = (reach.need.address.saturating_sub(size as u64), true);
            if !regions.place(app, context, &reach.need)? {
                unknown.push(reach.need.name.to_owned());
                continue;
            }
        }
        placed.push(reach);
    }

    if let Some(lost) =
        symbols.iter().find(|s| regions.all.get(&s.address).is_none_or(|r| r.origin != WriteOrigin::Symbol))
    {
        return Err(Halt::Refused(format!(
            "it has `{}` both by name and through a pointer",
            lost.symbol.name
        )));
    }
    let mut writable: BTreeSet<u64> = symbols.iter().map(|located| located.address).collect();
    placed.sort_by_key(|reach| (reach.container, reach.at));
    let starts = placed.iter().map(|ReachedMemory { need, .. }| {
        let region = regions.containing(need.address).filter(|region| need.fits(region));
        region
            .map(|region| region.start)
            .ok_or_else(|| Halt::Refused(format!("it takes the memory of `{}` as two types", need.name)))
    });
    let starts = starts.collect::<Result<Vec<_>, _>>();
    regions.used_together(&starts.iter().flatten().copied().collect());
    for (start, reach) in starts?.into_iter().zip(placed) {
        let (ledger, region) = regions.at(start);
        if region.buffer.is_none() {
            reach.need.name.clone_into(&mut region.name);
        }
        let offset = (reach.need.address - start) as usize / region.element.bytes();
        let offset = if reach.is_past_end { region.bytes / region.element.bytes() } else { offset };
        let to = (ledger.refresh(app, region)?, offset);
        values[reach.container].1.links.push(CapturedLink { at: reach.at, to, texture: reach.texture });
        writable.extend(reach.is_writable.then_some(start));
    }
    for &start in &writable {
        let (ledger, region) = regions.at(start);
        ledger.reserve(region)?;
    }
    // Writes to other buffers could wait, but would then come in the middle of a loop.
    for region in
        regions.all.values_mut().filter(|region| region.has_only_writes() && !region.element.holds_links())
    {
        regions.ledger.refresh(app, region)?;
    }
    let arguments = values.remove(0).1;
    for (address, value) in values.into_iter().filter_map(|(address, value)| Some((address?, value))) {
        let (ledger, region) = regions.at(address);
        if region.set_to.as_ref() != Some(&value)
            && let Some(symbol) = region.buffer
        {
            region.set_to = Some(value.clone());
            ledger.push(Event::Set { symbol, value });
        }
    }
    Ok(Prepared { arguments, writable, unknown })
}

/// Fills in what a pointer or texture needs. Gives `None` for a texture that the driver does not know.
fn follow<'a>(
    regions: &mut AppRegions,
    app: &mut Channel,
    context: u64,
    mut reach: ReachedMemory<'a>,
    link: &ElementType,
) -> Result<Option<ReachedMemory<'a>>, Halt> {
    let (name, need) = (reach.need.name, &mut reach.need);
    if let ElementType::Pointer { to, is_const } = link {
        if to.as_ref().is_some_and(|to| to.holds_links()) {
            let why =
                "points to memory that holds pointers or textures, which OpenCL 1.2 does not keep valid";
            return Err(Halt::Refused(format!("`{name}` {why}")));
        }
        (need.element, reach.is_writable) = (to.as_deref().cloned(), !is_const);
        return Ok(Some(reach));
    }
    let is_surface = *link == ElementType::Texture { is_surface: true };
    let Some(found) = app.texture(need.address, is_surface)? else { return Ok(None) };
    let texture = textures::read(&found, is_surface)
        .map_err(|why| Halt::Refused(format!("its texture `{name}` {why}")))?;
    need.address = match texture.texels {
        Texels::At(address) => address,
        Texels::Array { handle, bytes, rows } => {
            let start = regions.address_of_array(handle);
            let (origin, element) = (WriteOrigin::Array(handle, rows), texture.element.clone());
            regions.adopt(app, AppRegion::new(origin, context, start..start + bytes, name, element))?;
            start
        }
    };
    (need.element, need.strictness) = (Some(texture.element), Strictness::Texture);
    Ok(Some(ReachedMemory { is_writable: is_surface, texture: Some(texture.call), ..reach }))
}
