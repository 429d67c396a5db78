//! Divides the application's allocations into regions, each of the one type that kernels take it as.
//!
//! A pointer of another type into the middle of a region starts a new one there, as it does in an arena.
//! One to its start replaces it, as it does in a scratch area. Regions never overlap, and a new one runs to
//! the end of its allocation, or to a region that is known to lie apart.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::Halt;
use super::memory::{AppRegion, Ledger, WriteOrigin};
use crate::base::element::ElementType;
use crate::capture::channel::Channel;
use crate::capture::trace::Event;

/// Arrays have no addresses, so they are given ones from here, above all real ones.
const ARRAYS: u64 = 1 << 63;

/// What a pointer or a texture asks of the memory at an address.
#[derive(Clone)]
pub(super) struct RegionNeed {
    pub address: u64,
    pub name: String,
    /// `None` for `void`.
    pub element: Option<ElementType>,
    /// A parameter takes either sign and any vector of its numbers, a field any vector, and a texture neither.
    pub strictness: Strictness,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Strictness {
    Parameter,
    Field,
    Texture,
}

impl RegionNeed {
    /// Whether it takes the region's numbers for what they are, wherever it points among them.
    fn agrees_with(&self, region: &AppRegion) -> bool {
        match (&self.element, &region.element) {
            (Some(ElementType::Numbers(own, _)), ElementType::Numbers(held, _)) => {
                (own.bytes(), own.is_float()) == (held.bytes(), held.is_float())
            }
            (own, held) => own.as_ref().is_none_or(|own| own == held),
        }
    }

    pub fn fits(&self, region: &AppRegion) -> bool {
        let is_exact = match (self.strictness, &self.element, &region.element) {
            (Strictness::Field, Some(ElementType::Numbers(own, _)), ElementType::Numbers(held, _)) => {
                own == held
            }
            (Strictness::Texture, Some(own), held) => own == held,
            _ => true,
        };
        is_exact
            && self.agrees_with(region)
            && region.origin != WriteOrigin::Symbol
            && (self.address - region.start).is_multiple_of(region.element.bytes() as u64)
    }

    /// The element for a region over `range`: single numbers, unless it is whole vectors.
    fn element_over(&self, range: &Range<u64>) -> ElementType {
        let element = self.element.clone().unwrap_or(ElementType::BYTE);
        let is_whole = [self.address, range.end]
            .iter()
            .all(|at| (at - range.start).is_multiple_of(element.bytes() as u64));
        match element {
            ElementType::Numbers(scalar, _) if !is_whole && self.strictness != Strictness::Texture => {
                ElementType::Numbers(scalar, 1)
            }
            element => element,
        }
    }
}

pub(super) struct AppRegions {
    /// By their first address.
    pub all: BTreeMap<u64, AppRegion>,
    pub ledger: Ledger,
    /// Whether any memory may change with no call to the driver.
    pub trusts_nothing: bool,
}

impl AppRegions {
    pub fn containing(&self, address: u64) -> Option<&AppRegion> {
        self.all
            .range(..=address)
            .next_back()
            .map(|(_, region)| region)
            .filter(|region| address < region.end())
    }

    fn overlapping(&self, range: Range<u64>) -> Vec<u64> {
        let before = self.all.range(..range.end).rev();
        before.take_while(|(_, region)| region.end() > range.start).map(|(&start, _)| start).collect()
    }

    /// A region by its first address, with the ledger that acts on it.
    pub fn at(&mut self, start: u64) -> (&mut Ledger, &mut AppRegion) {
        (&mut self.ledger, self.all.get_mut(&start).expect("the caller has just found it"))
    }

    fn retire(&mut self, app: &mut Channel, starts: impl IntoIterator<Item = u64>) -> Result<(), Halt> {
        let mut starts = starts.into_iter();
        starts.try_for_each(|start| {
            self.all.remove(&start).map_or(Ok(()), |region| self.ledger.retire(app, region))
        })
    }

    fn insert(&mut self, mut region: AppRegion) {
        region.is_volatile |= self.trusts_nothing || region.element.holds_links();
        self.all.extend((region.bytes > 0).then_some((region.start, region)));
    }

    /// Retires the region at an address if its allocation may have gone unreported, and has.
    fn verify(&mut self, app: &mut Channel, address: u64) -> Result<(), Halt> {
        match self.containing(address) {
            Some(&AppRegion { origin: WriteOrigin::Allocation(id), is_suspect: true, start, .. })
                if app.locate(address)?.is_none_or(|found| found.id != id) =>
            {
                self.retire(app, [start])
            }
            _ => Ok(()),
        }
    }

    /// Makes the region at the address fit the need. Gives false if the driver knows no memory there.
    pub fn place(&mut self, app: &mut Channel, context: u64, need: &RegionNeed) -> Result<bool, Halt> {
        self.verify(app, need.address)?;
        if self.containing(need.address).is_some_and(|region| need.fits(region)) {
            return Ok(true);
        }
        let Some(allocation) = app.locate(need.address)? else { return Ok(false) };
        let (origin, mut range) =
            (WriteOrigin::Allocation(allocation.id), allocation.start..allocation.start + allocation.bytes);
        let mut gone = self.overlapping(range.clone());
        gone.retain(|start| self.all[start].origin != origin);
        self.retire(app, gone)?;
        let new = |range, name: &str, element| {
            let mut region = AppRegion::new(origin.clone(), context, range, name, element);
            region.is_volatile = allocation.is_shared_with_host;
            region
        };
        if let Some(old) = self.containing(need.address) {
            let (start, is_split) =
                (old.start, !need.agrees_with(old) || matches!(old.element, ElementType::Struct(_)));
            let before = new(start..need.address, &old.name, old.element.clone());
            self.retire(app, [start])?;
            if is_split && need.address > start {
                self.insert(before);
                range.start = need.address;
            }
        }
        let later = self.all.range(need.address..range.end).take_while(|(_, region)| !region.is_apart);
        self.retire(app, later.map(|(&start, _)| start).collect::<Vec<_>>())?;
        let earlier = self.all.range(range.start..need.address).next_back();
        range.start = earlier.map_or(range.start, |(_, region)| region.end());
        range.end = self.all.range(need.address..range.end).next().map_or(range.end, |(&start, _)| start);
        let element = need.element_over(&range);
        range.start += (need.address - range.start) % element.bytes() as u64;
        self.insert(new(range, &need.name, element));
        Ok(self.containing(need.address).is_some())
    }

    /// Learns from the regions that one launch has. What is left of a region that it cut short is forgotten.
    pub fn used_together(&mut self, starts: &BTreeSet<u64>) {
        self.all.retain(|start, region| region.buffer.is_some() || starts.contains(start));
        for (earlier, later) in starts.iter().zip(starts.iter().skip(1)) {
            let shares_allocation = self.all[earlier].origin == self.all[later].origin;
            self.at(*later).1.is_apart |= shares_allocation;
        }
    }

    /// Takes in a variable or an array, in place of whatever else lies there. A variable lies in one place at a time.
    pub fn adopt(&mut self, app: &mut Channel, region: AppRegion) -> Result<(), Halt> {
        let is_symbol = region.origin == WriteOrigin::Symbol;
        let is_same = |old: &AppRegion| {
            (&old.origin, old.context, old.bytes, &old.element)
                == (&region.origin, region.context, region.bytes, &region.element)
                && (!is_symbol || old.name == region.name)
        };
        if !self.all.get(&region.start).is_some_and(is_same) {
            let elsewhere = self
                .all
                .values()
                .filter(|old| is_symbol && old.origin == WriteOrigin::Symbol && old.name == region.name);
            let gone: Vec<u64> =
                elsewhere.map(|old| old.start).chain(self.overlapping(region.start..region.end())).collect();
            self.retire(app, gone)?;
            self.insert(region);
        }
        Ok(())
    }

    /// The address that stands for a CUDA array.
    pub fn address_of_array(&self, handle: u64) -> u64 {
        let mut arrays = self.all.range(ARRAYS..).map(|(_, region)| region);
        let known = arrays
            .clone()
            .find(|region| matches!(region.origin, WriteOrigin::Array(own, _) if own == handle));
        known.map_or_else(
            || arrays.next_back().map_or(ARRAYS, |last| last.start + (1 << 40)),
            |region| region.start,
        )
    }

    /// Call before work that is not recorded, and that may change any memory.
    pub fn suspect_all(&mut self, app: &mut Channel) -> Result<(), Halt> {
        for region in self.all.values_mut() {
            // It may read any result, too.
            self.ledger.offer(app, region)?;
            self.ledger.settle(app, region)?;
            region.is_suspect = true;
        }
        Ok(())
    }

    /// Call before a launch that the sample leaves out, which would bury the results of those that it took.
    pub fn keep_results(&mut self, app: &mut Channel) -> Result<(), Halt> {
        self.all.values_mut().try_for_each(|region| self.ledger.keep(app, region))
    }

    pub fn freeing(&mut self, app: &mut Channel, address: u64) -> Result<(), Halt> {
        match app.locate(address)? {
            Some(found) => self.retire(app, self.overlapping(found.start..found.start + found.bytes)),
            None => Ok(()),
        }
    }

    pub fn copying(&mut self, app: &mut Channel, to: u64, from: u64, bytes: u64) -> Result<(), Halt> {
        let span = |start: u64| start..start.saturating_add(bytes).min(ARRAYS);
        if bytes == 0 || self.copy_between_buffers(app, span(to), span(from))? {
            return Ok(());
        }
        for start in if from == 0 { Vec::new() } else { self.overlapping(span(from)) } {
            let (ledger, region) = self.at(start);
            ledger.offer(app, region)?;
        }
        for start in self.overlapping(span(to)) {
            let (ledger, region) = self.at(start);
            let inside = |address: u64| (address.clamp(start, region.end()) - start) as usize;
            if region.buffer.is_some() {
                let written = inside(to)..inside(span(to).end);
                ledger.expect_write(app, region, written)?;
            }
        }
        Ok(())
    }

    /// Records a copy as a copy, if a script could make it.
    fn copy_between_buffers(
        &mut self,
        app: &mut Channel,
        to: Range<u64>,
        from: Range<u64>,
    ) -> Result<bool, Halt> {
        let ends = |regions: &Self| {
            let container = |span: &Range<u64>| {
                let region =
                    regions.containing(span.start).filter(|r| r.buffer.is_some() && !r.is_volatile)?;
                let is_edge = |at: u64| {
                    at <= region.end() && (at - region.start).is_multiple_of(region.element.bytes() as u64)
                };
                (is_edge(span.start) && is_edge(span.end)).then_some(region)
            };
            let (target, source) =
                container(&to).zip(container(&from)).filter(|(a, b)| a.element == b.element)?;
            Some((target.start, source.start, target.element.bytes()))
        };
        if ends(self).is_some() {
            self.verify(app, to.start)?;
            self.verify(app, from.start)?;
        }
        let Some((target, source, size)) = ends(self) else { return Ok(false) };
        let elements = |bytes: u64| bytes as usize / size;
        let (ledger, region) = self.at(source);
        let from = (ledger.refresh(app, region)?, elements(from.start - source));
        let (ledger, region) = self.at(target);
        let (count, to) =
            (elements(to.end - to.start), (ledger.refresh(app, region)?, elements(to.start - target)));
        ledger.offer(app, region)?;
        ledger.reserve(region)?;
        ledger.push(Event::Copy { to, from, count });
        ledger.touch(region, None);
        Ok(true)
    }
}
