//! Keeps the trace's buffers in step with the application's memory, reading as little of it as it can.
//!
//! Each region has a shadow of what its buffer holds in the trace. Recorded launches leave the shadow
//! stale. It is read again before any work that is not recorded, and after such work the region is suspect:
//! when a launch next needs it, whatever differs from the shadow becomes recorded data.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::Halt;
use crate::base::element::ElementType;
use crate::capture::channel::Channel;
use crate::capture::trace::{
    CapturedBuffer, CapturedLink, Content, ContentStore, Event, Trace, compressed_bytes,
};

/// A buffer keeps its first results up to such a number, while those of all buffers take less than such a size,
/// or an eighth of the limit. From then on it keeps those whose number is a power of two.
const FIRST_RESULTS: [(u64, u64); 2] = [(32, 64 << 20), (1024, 16 << 20)];
/// What an event may take in a script, and a result in a golden's record.
const EVENT_BYTES: u64 = 32;
const RECORD_BYTES: u64 = 8 << 10;
/// Changes that lie further apart than this are recorded apart, if there are few of them.
const GAP_BYTES: usize = 1024;
const MOST_PIECES: usize = 8;
/// The shadows together may be this many times the limit, since a case stores little of what is regular.
const SHADOWS_OVER_LIMIT: u64 = 4;
/// Fewer bytes than this may be the same as before by chance.
const LEAST_ECHO_BYTES: usize = 64;

#[derive(Clone, PartialEq)]
pub(super) enum WriteOrigin {
    /// By the allocation's id.
    Allocation(u64),
    Symbol,
    /// By its handle, with the bytes in a row and the rows in a slice.
    Array(u64, [u64; 2]),
}

/// Memory that has one type.
pub(super) struct AppRegion {
    pub origin: WriteOrigin,
    pub context: u64,
    pub start: u64,
    pub bytes: usize,
    pub name: String,
    pub element: ElementType,
    /// Whether it can change with no call to the driver.
    pub is_volatile: bool,
    /// Whether one launch had both it and a region before it in its allocation, which so cannot reach into it.
    pub is_apart: bool,
    /// `None` until a launch needs it.
    pub buffer: Option<usize>,
    pub shadow: Vec<u8>,
    pub is_suspect: bool,
    /// The links that it was last given, unless the host has written it since.
    pub set_to: Option<Vec<CapturedLink>>,
    /// While the shadow is stale, the number of events up to which it holds.
    stale_since: Option<usize>,
    /// The number of events after which the shadow holds, and after which the buffer last changed.
    holds_from: usize,
    touched_at: usize,
    /// Bytes that the host has written, and the trace not yet.
    pending: Vec<Range<usize>>,
    results: KeptResults,
}

#[derive(Default)]
struct KeptResults {
    /// The room that is kept for its last result.
    reserved_bytes: u64,
    /// The kernel that could have written it since it was last offered.
    writer: Option<usize>,
    /// The kernel that has had it through a pointer to `const` since it was last read. A cast gets round that.
    reader: Option<usize>,
    /// Since it was last kept: whether anything recorded could have written it, and whether that did.
    was_reached: bool,
    has_news: bool,
    ever_changed: bool,
    offers: u64,
    passed_over: u64,
    kept_from: BTreeSet<usize>,
    /// The kernel whose first result in it there was no room to keep. That is lost once the host writes it.
    lost_from: Option<usize>,
}

impl AppRegion {
    pub fn new(
        origin: WriteOrigin,
        context: u64,
        range: Range<u64>,
        name: &str,
        element: ElementType,
    ) -> Self {
        Self {
            origin,
            context,
            start: range.start,
            bytes: (range.end - range.start) as usize / element.bytes() * element.bytes(),
            name: name.to_owned(),
            element,
            is_volatile: false,
            is_apart: false,
            buffer: None,
            shadow: Vec::new(),
            is_suspect: true,
            set_to: None,
            stale_since: None,
            holds_from: 0,
            touched_at: 0,
            pending: Vec::new(),
            results: KeptResults::default(),
        }
    }

    pub fn end(&self) -> u64 {
        self.start + self.bytes as u64
    }

    pub fn read(&self, app: &mut Channel, range: Range<usize>) -> Result<Vec<u8>, Halt> {
        Ok(match self.origin {
            WriteOrigin::Array(handle, rows) => {
                app.read_array(self.context, handle, self.bytes, rows)?[range].to_vec()
            }
            _ => app.read(self.context, self.start + range.start as u64, range.len())?,
        })
    }

    /// Whether reading it now would change nothing but its shadow.
    pub fn awaits_checkpoint(&self) -> bool {
        self.stale_since.is_some() && self.pending.is_empty()
    }

    /// Whether the host has written it, and nothing unknown has.
    pub fn has_only_writes(&self) -> bool {
        !self.pending.is_empty() && !self.is_suspect
    }

    /// The most that one launch which has it can add to a case.
    pub fn most_bytes(&self) -> u64 {
        self.bytes as u64 + 2 * self.result_bytes()
    }

    /// In a golden, a result is stored for two modes.
    fn result_bytes(&self) -> u64 {
        2 * self.bytes as u64 + RECORD_BYTES
    }

    /// As [`Self::result_bytes`], for the result that its shadow holds.
    fn stored_result_bytes(&self) -> u64 {
        compressed_bytes(&self.shadow).map_or(self.result_bytes(), |bytes| 2 * bytes + RECORD_BYTES)
    }
}

/// The trace so far, and what it has cost.
pub(super) struct Ledger {
    pub trace: Trace,
    contents: ContentStore,
    limit: u64,
    /// Of the case's folder, counting the room that is kept for last results.
    spent: u64,
    shadow_bytes: u64,
    first_result_bytes: u64,
    /// The kernels that wrote a buffer, and of which no result in it was kept for lack of room.
    unobserved_kernels: BTreeSet<usize>,
    /// Regions whose memory is gone. Their buffers serve again for memory of the same name, type and size.
    retired: Vec<AppRegion>,
}

impl Ledger {
    pub fn new(trace: Trace, contents: ContentStore, limit: u64) -> Self {
        let (unobserved_kernels, retired) = Default::default();
        Self {
            trace,
            contents,
            limit,
            spent: 0,
            shadow_bytes: 0,
            first_result_bytes: 0,
            unobserved_kernels,
            retired,
        }
    }

    /// Whether so much is left that it can go to launches which show nothing new.
    pub fn has_spare_room(&self) -> bool {
        self.spent < self.limit / 4
    }

    /// A limit that has room for `bytes` more.
    pub fn limit_for(&self, bytes: u64) -> u64 {
        (self.spent + bytes).max((self.shadow_bytes + bytes) / SHADOWS_OVER_LIMIT)
    }

    pub fn spend(&mut self, bytes: u64) -> Result<(), Halt> {
        self.spent = self.spent.checked_add(bytes).filter(|&spent| spent <= self.limit).ok_or(Halt::Size)?;
        Ok(())
    }

    pub fn push(&mut self, event: Event) {
        self.spent += EVENT_BYTES;
        self.trace.events.push(event);
    }

    fn store(&mut self, bytes: &[u8], element: &ElementType) -> Result<Content, Halt> {
        let room = self.limit.saturating_sub(self.spent);
        let (content, taken) = self.contents.add(bytes, element.bytes(), room)?.ok_or(Halt::Size)?;
        self.spent += taken;
        Ok(content)
    }

    /// Keeps room for the last result of a region that is about to be written.
    pub fn reserve(&mut self, region: &mut AppRegion) -> Result<(), Halt> {
        self.spend(region.result_bytes() - region.results.reserved_bytes)?;
        region.results.reserved_bytes = region.result_bytes();
        Ok(())
    }

    /// Call after pushing an event that may write the region. A copy has no `kernel`.
    pub fn touch(&self, region: &mut AppRegion, kernel: Option<usize>) {
        region.touched_at = self.trace.events.len();
        region.stale_since.get_or_insert(region.touched_at - 1);
        (region.results.writer, region.results.was_reached) = (kernel, true);
    }

    /// Call after pushing a launch that should leave the region as it is.
    pub fn touch_lightly(&self, region: &mut AppRegion, kernel: usize) {
        region.touched_at = self.trace.events.len();
        region.stale_since.get_or_insert(region.touched_at - 1);
        region.results.reader = Some(kernel);
    }

    /// Brings the shadow up to date. Nothing but recorded events and known writes has changed a stale region.
    pub fn settle(&mut self, app: &mut Channel, region: &mut AppRegion) -> Result<(), Halt> {
        if region.stale_since.is_none() {
            return Ok(());
        }
        let now = region.read(app, 0..region.bytes)?;
        let pending = merged(region.pending.clone());
        let edges = || pending.iter().flat_map(|range| [range.start, range.end]);
        let edges: Vec<usize> = [0].into_iter().chain(edges()).chain([region.bytes]).collect();
        let has_changed =
            edges.chunks(2).any(|pair| now[pair[0]..pair[1]] != region.shadow[pair[0]..pair[1]]);
        pending.iter().try_for_each(|range| self.write(region, range.start, &now[range.clone()]))?;
        region.pending.clear();
        if let (Some(reader), true) = (region.results.reader.take(), has_changed) {
            region.results.writer.get_or_insert(reader);
        }
        region.results.has_news |= has_changed;
        region.results.ever_changed |= has_changed;
        (region.shadow, region.stale_since, region.holds_from) = (now, None, region.touched_at);
        Ok(())
    }

    fn write(&mut self, region: &mut AppRegion, at: usize, bytes: &[u8]) -> Result<(), Halt> {
        // What the host read and wrote back as it was stays the kernels' own result.
        let is_varied = || {
            bytes.len() >= LEAST_ECHO_BYTES
                && bytes[region.element.bytes()..] != bytes[..bytes.len() - region.element.bytes()]
        };
        if region.stale_since.is_none() && region.shadow[at..][..bytes.len()] == *bytes && is_varied() {
            return Ok(());
        }
        match region.buffer {
            Some(buffer) if !region.element.holds_links() => {
                let content = self.store(bytes, &region.element)?;
                self.push(Event::Write { to: (buffer, at / region.element.bytes()), content });
            }
            _ => region.set_to = None,
        }
        region.touched_at = self.trace.events.len();
        self.unobserved_kernels.extend(region.results.lost_from.take());
        if region.stale_since.is_none() {
            region.shadow[at..][..bytes.len()].copy_from_slice(bytes);
            region.holds_from = region.touched_at;
            region.results.has_news &= bytes.len() < region.bytes && !region.element.holds_links();
            region.results.was_reached &= region.results.has_news;
        }
        Ok(())
    }

    /// Notes that the host is about to write some bytes of a region.
    pub fn expect_write(
        &mut self,
        app: &mut Channel,
        region: &mut AppRegion,
        bytes: Range<usize>,
    ) -> Result<(), Halt> {
        // A small write, such as a source term, leaves the result for a later look.
        if 2 * bytes.len() >= region.bytes {
            self.settle(app, region)?;
        }
        let size = region.element.bytes();
        region.pending.push(bytes.start / size * size..bytes.end.next_multiple_of(size));
        Ok(())
    }

    /// Makes the region's buffer hold what its memory does, and gives the buffer.
    pub fn refresh(&mut self, app: &mut Channel, region: &mut AppRegion) -> Result<usize, Halt> {
        let Some(buffer) = region.buffer else { return self.introduce(app, region) };
        let mut ranges = merged(region.pending.clone());
        let mut now = None;
        if region.is_suspect {
            let now = now.insert(region.read(app, 0..region.bytes)?);
            ranges.extend(changes(&region.shadow, now, region.element.bytes()));
            ranges = merged(ranges);
        }
        if !ranges.is_empty() && region.stale_since.is_none() {
            self.offer(app, region)?;
        }
        for range in ranges {
            match &now {
                Some(now) => self.write(region, range.start, &now[range])?,
                None => self.write(region, range.start, &region.read(app, range)?)?,
            }
        }
        region.pending.clear();
        region.is_suspect = false;
        Ok(buffer)
    }

    fn introduce(&mut self, app: &mut Channel, region: &mut AppRegion) -> Result<usize, Halt> {
        let is_symbol = region.origin == WriteOrigin::Symbol;
        let is_alike = |old: &AppRegion| {
            (&old.name, &old.element, old.bytes, old.origin == WriteOrigin::Symbol)
                == (&region.name, &region.element, region.bytes, is_symbol)
        };
        if let Some(at) = self.retired.iter().position(is_alike) {
            let AppRegion { buffer, shadow, holds_from, touched_at, results, .. } = self.retired.remove(at);
            (region.buffer, region.shadow, region.results) = (buffer, shadow, results);
            (region.holds_from, region.touched_at) = (holds_from, touched_at);
            region.pending.push(0..region.bytes);
            return self.refresh(app, region);
        }
        if self.shadow_bytes + region.bytes as u64 > self.limit.saturating_mul(SHADOWS_OVER_LIMIT) {
            return Err(Halt::Size);
        }
        let (contents, element) = (region.read(app, 0..region.bytes)?, region.element.clone());
        let start = if element.holds_links() { None } else { Some(self.store(&contents, &element)?) };
        self.shadow_bytes += region.bytes as u64;
        let (buffer, count) = (self.trace.buffers.len(), region.bytes / element.bytes());
        self.trace.buffers.push(CapturedBuffer {
            name: region.name.clone(),
            is_symbol,
            element,
            count,
            start,
        });
        (region.buffer, region.shadow, region.is_suspect) = (Some(buffer), contents, false);
        Ok(buffer)
    }

    /// The region's memory must still be there if it is stale.
    pub fn retire(&mut self, app: &mut Channel, mut region: AppRegion) -> Result<(), Halt> {
        let settled = self.settle(app, &mut region);
        if region.results.reserved_bytes == region.result_bytes() && settled.is_ok() {
            // Its last result is known now, and may need less room than was kept.
            region.results.reserved_bytes = region.stored_result_bytes();
            self.spent -= region.result_bytes() - region.results.reserved_bytes;
        }
        self.retired.extend(region.buffer.is_some().then_some(region));
        settled
    }

    /// Keeps a kernel's result that is about to be read or replaced, unless many like it are kept already.
    pub fn offer(&mut self, app: &mut Channel, region: &mut AppRegion) -> Result<(), Halt> {
        if region.results.writer.is_none() && region.results.reader.is_some() && region.pending.is_empty() {
            self.settle(app, region)?;
        }
        let Some(writer) = region.results.writer else { return Ok(()) };
        let (cost, results) = (region.result_bytes(), &mut region.results);
        results.offers += 1;
        let is_early = FIRST_RESULTS.iter().any(|&(number, bytes)| {
            results.offers <= number && self.first_result_bytes + cost <= bytes.min(self.limit / 8)
        });
        if is_early || results.offers.is_power_of_two() || !results.kept_from.contains(&writer) {
            return self.keep(app, region);
        }
        (results.writer, results.passed_over) = (None, results.passed_over + 1);
        Ok(())
    }

    /// Keeps a kernel's result, if there is one and room for it.
    pub fn keep(&mut self, app: &mut Channel, region: &mut AppRegion) -> Result<(), Halt> {
        let Some(writer) = region.results.writer.take() else { return Ok(()) };
        let cost = region.result_bytes();
        if self.spent + cost > self.limit {
            region.results.passed_over += 1;
            region.results.lost_from =
                Some(writer).filter(|writer| !region.results.kept_from.contains(writer));
            return Ok(());
        }
        self.settle(app, region)?;
        if region.results.has_news {
            self.spent += region.stored_result_bytes();
            self.first_result_bytes += cost;
            region.results.kept_from.insert(writer);
            let event = self.result(region)?;
            self.trace.events.extend(event);
        }
        Ok(())
    }

    fn result(&mut self, region: &mut AppRegion) -> Result<Option<Event>, Halt> {
        (region.results.has_news, region.results.was_reached) = (false, false);
        let stored = self.contents.add(&region.shadow, region.element.bytes(), u64::MAX)?;
        let both = if region.element.leaves().is_empty() { None } else { region.buffer.zip(stored) };
        Ok(both.map(|(buffer, (content, _))| Event::Result { buffer, content }))
    }

    /// Adds each buffer's last result. If some could not be read, the trace ends with the last that could.
    /// Also gives the names of the buffers of which results were passed over.
    pub fn close(
        mut self,
        live: BTreeMap<u64, AppRegion>,
    ) -> Result<(Trace, ContentStore, BTreeSet<String>), Halt> {
        let mut regions: Vec<AppRegion> =
            std::mem::take(&mut self.retired).into_iter().chain(live.into_values()).collect();
        regions.sort_by_key(|region| region.buffer);
        let thinned = regions.iter().filter(|r| r.results.ever_changed && r.results.passed_over > 0);
        let thinned = thinned.map(|region| region.name.clone()).collect();
        let mut end = self.trace.events.len();
        if regions.iter().any(|region| region.stale_since.is_some()) {
            let kept = self.trace.events.iter().rposition(|event| matches!(event, Event::Result { .. }));
            let known =
                regions.iter().filter(|region| region.results.has_news).map(|region| region.holds_from);
            end = known.chain(kept.map(|at| at + 1)).max().unwrap_or(0);
        }
        self.trace.events.truncate(end);
        let mut last = Vec::new();
        for region in &mut regions {
            let KeptResults { has_news, was_reached, ever_changed, .. } = region.results;
            // An unchanged input is guarded anyway, but zeros that a kernel leaves alone are not.
            let is_telling = was_reached
                && region.stale_since.is_none()
                && (ever_changed || region.shadow.iter().all(|&byte| byte == 0));
            if (has_news || is_telling) && region.holds_from <= end {
                let at = region.stale_since.unwrap_or(end).min(end);
                last.extend(self.result(region)?.map(|event| (at, event)));
            }
        }
        last.sort_by_key(|(at, _)| *at);
        let events = &mut self.trace.events;
        last.into_iter().rev().for_each(|(at, event)| events.insert(at, event));
        for &kernel in &self.unobserved_kernels {
            let cause = "there was no room for its results; `--max-size` raises the limit";
            self.trace.uncaptured.insert(self.trace.kernels[kernel].name.clone(), cause.into());
        }
        Ok((self.trace, self.contents, thinned))
    }
}

/// In order, and with those that touch made one.
fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, earlier| {
        let touches = next.start <= earlier.end;
        if touches {
            earlier.end = earlier.end.max(next.end);
        }
        touches
    });
    ranges
}

/// Ranges of whole elements that hold every difference.
fn changes(old: &[u8], new: &[u8], size: usize) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    for (at, (old, new)) in old.chunks(GAP_BYTES).zip(new.chunks(GAP_BYTES)).enumerate() {
        ranges.extend((old != new).then_some(at * GAP_BYTES..at * GAP_BYTES + old.len()));
    }
    let mut ranges = merged(ranges);
    if ranges.len() > MOST_PIECES {
        ranges[0].end = ranges[ranges.len() - 1].end;
        ranges.truncate(1);
    }
    let trimmed = ranges.into_iter().map(|range| {
        let mut differing = range.clone().filter(|&at| old[at] != new[at]);
        let first = differing.next().unwrap_or(range.start);
        first / size * size..(differing.next_back().unwrap_or(first) + 1).next_multiple_of(size)
    });
    merged(trimmed.collect())
}
