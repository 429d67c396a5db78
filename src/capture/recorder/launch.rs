//! Turns a launch's arguments, and the variables that its kernel names, into buffers that are up to date.

use std::collections::BTreeSet;

use super::Halt;
use super::memory::{AppRegion, WriteOrigin};
use super::reach::{Found, Holder, ReachedMemory, Search};
use super::regions::AppRegions;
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
    /// Those that it has only through pointers to `const`.
    pub constant: BTreeSet<u64>,
    /// The pointers and textures that the driver knows nothing of, and that are passed as null.
    pub unknown: BTreeSet<String>,
}

impl Prepared {
    /// The name of memory in which the launch has changed a pointer, now that it has run.
    pub fn changed_pointers(&self, regions: &AppRegions, app: &mut Channel) -> Result<Option<String>, Halt> {
        let writable = self.writable.iter().filter_map(|start| regions.all.get(start));
        for region in writable.filter(|region| region.element.holds_links()) {
            let now = region.read(app, 0..region.bytes)?;
            let links = region.element.links("", region.bytes / region.element.bytes());
            if links.iter().any(|link| now[link.bytes()] != region.shadow[link.bytes()]) {
                return Ok(Some(region.name.clone()));
            }
        }
        Ok(None)
    }
}

pub(super) fn prepare(
    regions: &mut AppRegions,
    app: &mut Channel,
    context: u64,
    signature: &Signature,
    symbols: &[LocatedPointer],
) -> Result<Prepared, Halt> {
    let mut found = search(regions, app, context, signature, symbols)?;
    // A table of pointers is taken to fill its allocation, until they show that other things lie behind it.
    if !found.holders.iter().all(|holder| is_intact(holder, regions)) {
        found = search(regions, app, context, signature, symbols)?;
    }
    let Found { mut holders, mut placed, unknown, .. } = found;
    let is_lost = |located: &&LocatedPointer| {
        regions.all.get(&located.address).is_none_or(|region| region.origin != WriteOrigin::Symbol)
    };
    if let Some(lost) = symbols.iter().find(is_lost) {
        return Err(Halt::Refused(format!(
            "it has `{}` both by name and through a pointer",
            lost.symbol.name
        )));
    } else if !holders.iter().all(|holder| is_intact(holder, regions)) {
        return Err(Halt::Refused("it takes memory that holds pointers as two types".into()));
    }

    let mut writable: BTreeSet<u64> = symbols.iter().map(|located| located.address).collect();
    placed.sort_by_key(|reach| (reach.holder, reach.at));
    let starts = placed.iter().map(|ReachedMemory { need, .. }| {
        let region = regions.containing(need.address).filter(|region| need.fits(region));
        region
            .map(|region| region.start)
            .ok_or_else(|| Halt::Refused(format!("it takes the memory of `{}` as two types", need.name)))
    });
    let starts = starts.collect::<Result<Vec<_>, _>>();
    let reached: BTreeSet<u64> = starts.iter().flatten().copied().collect();
    regions.used_together(&reached);
    for (start, reach) in starts?.into_iter().zip(placed) {
        let (ledger, region) = regions.at(start);
        if region.buffer.is_none() {
            region.name = reach.need.name;
        }
        let offset = (reach.need.address - start) as usize / region.element.bytes();
        let offset = if reach.is_past_end { region.bytes / region.element.bytes() } else { offset };
        let to = (ledger.refresh(app, region)?, offset);
        holders[reach.holder].value.links.push(CapturedLink { at: reach.at, to, texture: reach.texture });
        writable.extend(reach.is_writable.then_some(start));
    }
    for &start in &writable {
        let (ledger, region) = regions.at(start);
        ledger.reserve(region)?;
    }
    // A launch that turns out to write pointers is not recorded, so all results before it must be known.
    let may_write_pointers = writable.iter().any(|start| regions.all[start].element.holds_links());
    for region in regions.all.values_mut() {
        // Writes to other buffers could wait, but would then come in the middle of a loop.
        if region.has_only_writes() && !region.element.holds_links() {
            regions.ledger.refresh(app, region)?;
        }
        if may_write_pointers {
            regions.ledger.settle(app, region)?;
        }
    }
    let arguments = holders.remove(0).value;
    for Holder { range, value } in holders {
        let Some(region) = range.and_then(|range| regions.all.get_mut(&range.start)) else { continue };
        if region.set_to.as_ref() != Some(&value.links)
            && let Some(symbol) = region.buffer
        {
            regions.ledger.offer(app, region)?;
            region.set_to = Some(value.links.clone());
            regions.ledger.push(Event::Set { symbol, value });
        }
    }
    Ok(Prepared { arguments, constant: &reached - &writable, writable, unknown })
}

fn is_intact(holder: &Holder, regions: &AppRegions) -> bool {
    let is_it = |region: &AppRegion| region.element.holds_links() && region.bytes == holder.value.bytes.len();
    holder.range.as_ref().is_none_or(|range| regions.all.get(&range.start).is_some_and(is_it))
}

/// The first holder is the arguments.
fn search(
    regions: &mut AppRegions,
    app: &mut Channel,
    context: u64,
    signature: &Signature,
    symbols: &[LocatedPointer],
) -> Result<Found, Halt> {
    let (mut links, mut offset) = (Vec::new(), 0);
    for (name, element) in &signature.kernel.parameters {
        links.extend(element.links(name, 1).into_iter().map(|link| link.moved_by(offset)));
        offset += element.bytes();
    }
    let arguments = app.arguments(&signature.places)?;
    let mut search = Search { regions, app, context, signature, found: Found::default() };
    search.add(None, arguments, &links)?;
    for LocatedPointer { symbol: SymbolSignature { name, element, count, .. }, address, is_managed } in
        symbols
    {
        let range = *address..address + (count * element.bytes()) as u64;
        let mut region = AppRegion::new(WriteOrigin::Symbol, context, range.clone(), name, element.clone());
        region.is_volatile = *is_managed;
        search.regions.adopt(search.app, region)?;
        let (ledger, region) = search.regions.at(*address);
        ledger.refresh(search.app, region)?;
        if element.holds_links() {
            let bytes = region.shadow.clone();
            search.add(
                Some(range),
                bytes,
                &element.links(name.rsplit("::").next().unwrap_or(name), *count),
            )?;
        }
    }
    search.finish()
}
