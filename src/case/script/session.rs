//! What a script's verbs do. With no [`Run`] it is a rehearsal, which only checks and counts.

use std::collections::BTreeSet;
use std::rc::Rc;

use rhai::{Array, Dynamic};

use super::values::{self};
use crate::base::array::Number;
use crate::base::error::Error;
use crate::case::buffers::Declared;
use crate::case::file::Limits;
use crate::case::interpreter::{Fallible, MOST_ELEMENTS, Meter, check_identifier, fail, never_ends};
use crate::device::run::BufferType;
use crate::device::run::{Buffer, Geometry, Linked, Observation, Run};

pub(super) struct Session {
    pub run: Option<Run>,
    /// In the order of the run's slots.
    pub buffers: Vec<Declared>,
    pub limits: Limits,
    /// Whether launches must be ones that CUDA accepts.
    pub is_reference: bool,
    pub expected_launches: Option<u64>,
    /// What every read gives in a rehearsal.
    pub made_up: u8,
    pub tally: ScriptCounts,
}

#[derive(Clone, Default)]
pub(super) struct ScriptCounts {
    /// In threads. Only a rehearsal finds it.
    pub largest_block: u64,
    pub kernels: BTreeSet<String>,
    pub observed: BTreeSet<String>,
    pub launches: u64,
    pub reads: u64,
    transfers: u64,
    observations: u64,
    pub meter: Rc<Meter>,
}

fn count(counter: &mut u64, most: u64, what: &str, meter: &Meter) -> Fallible<()> {
    *counter += 1;
    meter.ran_out.set(*counter > most);
    if *counter > most { fail(never_ends(what, most)) } else { Ok(()) }
}

impl Session {
    fn with_run(&mut self, act: impl FnOnce(&mut Run) -> Result<(), Error>) -> Fallible<()> {
        Ok(self.run.as_mut().map_or(Ok(()), act)?)
    }

    pub fn launch(
        &mut self,
        kernel: &str,
        grid: &Dynamic,
        block: &Dynamic,
        arguments: &Array,
        shared: usize,
    ) -> Fallible<()> {
        count(&mut self.tally.launches, self.limits.launches, "launches", &self.tally.meter)?;
        let (grid, block) = (values::extents("the grid", grid)?, values::extents("the block", block)?);
        let arguments = arguments.iter().map(values::argument).collect::<Fallible<Vec<_>>>()?;
        let Some(run) = &mut self.run else {
            if !self.tally.kernels.contains(kernel) {
                super::check_kernel_name(kernel)?;
                self.tally.kernels.insert(kernel.to_owned());
            }
            let geometry = Geometry::new(&grid, &block, shared)?;
            let threads = geometry.block.map(u64::from).iter().product();
            self.tally.largest_block = self.tally.largest_block.max(threads);
            if self.is_reference {
                geometry.check_cuda()?;
            }
            return Ok(());
        };
        if let Some(expected) = self.expected_launches {
            run.set_fraction_done(self.tally.launches as f64 / expected as f64);
        }
        Ok(run.launch_with_shared(kernel, &grid, &block, &arguments, shared)?)
    }

    pub fn swap(&mut self, a: Buffer, b: Buffer) -> Fallible<()> {
        self.with_run(|run| run.swap(a, b))
    }

    pub fn count_points(&mut self, points: usize) {
        self.run.iter_mut().for_each(|run| run.count_points(points as u64));
    }

    pub fn observe(&mut self, buffer: Buffer, name: Option<&str>) -> Fallible<()> {
        count(&mut self.tally.observations, self.limits.observations, "observations", &self.tally.meter)?;
        let declared = &self.buffers[buffer.slot];
        let name = name.map_or_else(|| crate::source::frontend::plain_name(&declared.name), str::to_owned);
        check_identifier(&name).or_else(fail)?;
        if let Some(run) = &mut self.run {
            let (whole, seen) = run.snapshot(buffer)?;
            let at = Some(format!("after launch {}", self.tally.launches));
            for (observation, array) in declared.split(whole, Observation { name: name.clone(), at, ..seen })
            {
                run.record(observation, &array)?;
            }
        }
        self.tally.observed.insert(name);
        Ok(())
    }

    /// The elements from the buffer's offset to its end.
    pub fn remaining(&self, buffer: Buffer) -> usize {
        self.buffers[buffer.slot].elements().saturating_sub(buffer.offset)
    }

    /// Counts a transfer of `elements`, or of all that remain, and gives its size in bytes.
    fn transfer(&mut self, buffer: Buffer, elements: Option<usize>) -> Fallible<usize> {
        count(&mut self.tally.transfers, self.limits.transfers, "transfers", &self.tally.meter)?;
        let (declared, remaining) = (&self.buffers[buffer.slot], self.remaining(buffer));
        let elements = elements.unwrap_or(remaining.max(1));
        if elements > remaining {
            let (name, all, offset) = (&declared.name, declared.elements(), buffer.offset);
            return fail(format!(
                "`{name}` has {all} elements, so {elements} from offset {offset} would pass its end"
            ));
        }
        Ok(elements * declared.kind.element.bytes())
    }

    fn encode(&self, buffer: Buffer, value: &Dynamic) -> Fallible<Linked> {
        let (element, mut encoded) = (&self.buffers[buffer.slot].kind.element, Linked::default());
        values::encode(element, value, &self.buffers, &mut encoded)?;
        if !encoded.bytes.len().is_multiple_of(element.bytes()) {
            return fail(format!("the values do not make whole elements of {}", element));
        }
        Ok(encoded)
    }

    fn refuse_links(&self, buffer: Buffer) -> Fallible<()> {
        let Declared { name, kind: BufferType { element, .. }, .. } = &self.buffers[buffer.slot];
        if element.holds_links() {
            fail(format!("`{name}` holds pointers or textures, which only `write` sets"))
        } else {
            Ok(())
        }
    }

    pub fn write(&mut self, to: Buffer, values: &Dynamic) -> Fallible<()> {
        let encoded = self.encode(to, values)?;
        self.transfer(to, Some(encoded.bytes.len() / self.buffers[to.slot].kind.element.bytes()))?;
        self.with_run(|run| run.write_linked(to, &encoded))
    }

    pub fn fill(&mut self, to: Buffer, value: &Dynamic, elements: Option<usize>) -> Fallible<()> {
        self.refuse_links(to)?;
        let declared = &self.buffers[to.slot];
        let one = match values::number(value) {
            Ok(number) => declared.generate(1, |_| number).or_else(|misfit| fail(misfit.to_string()))?,
            Err(_) => self.encode(to, value)?.bytes,
        };
        if one.len() != declared.kind.element.bytes() {
            return fail("`fill` takes one element; `write` takes an array of them");
        }
        let bytes = self.transfer(to, elements)?;
        self.with_run(|run| run.write_bytes(to, &one.repeat(bytes / one.len())))
    }

    pub fn copy(&mut self, to: Buffer, from: Buffer, elements: Option<usize>) -> Fallible<()> {
        self.refuse_links(to)?;
        let (source, target) = (&self.buffers[from.slot], &self.buffers[to.slot]);
        if source.kind.element != target.kind.element {
            let (from, to) = (&source.kind.element, &target.kind.element);
            return fail(format!(
                "`{}` holds {from} and `{}` holds {to}, so one cannot be copied to the other",
                source.name, target.name
            ));
        }
        let elements = elements.unwrap_or(self.remaining(from));
        let bytes = self.transfer(to, Some(elements))?;
        self.with_run(|run| run.copy(to, from, bytes))
    }

    /// The numbers in `elements`, with the lanes of vectors one after another. A rehearsal makes them up.
    pub fn read(&mut self, from: Buffer, elements: Option<usize>) -> Fallible<Array> {
        let size = self.transfer(from, elements)?;
        let kind = &self.buffers[from.slot].kind;
        let scalar = kind.layout.scalar;
        if kind.holds_structs() || size / scalar.bytes() > MOST_ELEMENTS {
            return fail(format!("a script can read only numbers, and at most {MOST_ELEMENTS} at once"));
        }
        self.tally.meter.elements_read.update(|so_far| so_far + 1 + (size / scalar.bytes()) as u64);
        let mut bytes = Vec::new();
        scalar
            .encode(Number::Integer(self.made_up.into()), &mut bytes)
            .or_else(|misfit| fail(misfit.to_string()))?;
        bytes = bytes.repeat(size / scalar.bytes());
        self.tally.reads += 1;
        self.with_run(|run| run.read_bytes(from, &mut bytes))?;
        let is_bfloat = self.buffers[from.slot].kind.element.is_bfloat();
        let decode = |bytes: &[u8]| match *bytes {
            [low, high] if is_bfloat => Number::Float(half::bf16::from_le_bytes([low, high]).into()),
            _ => scalar.decode(bytes),
        };
        Ok(bytes.chunks_exact(scalar.bytes()).map(|bytes| values::from_number(decode(bytes))).collect())
    }
}
