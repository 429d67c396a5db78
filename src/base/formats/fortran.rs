//! Streams a Fortran-order array in C order, in bounded memory and in time linear in its size.
//!
//! The array is cut into blocks that fit in memory. Where it can, a block is a slab: the next stretch
//! of the C order. Where slabs would lie in the file as slivers, as in a large cube, blocks that are long
//! at both ends are written to their places in a temporary file, and that file is streamed.

use std::fs::File;
use std::io::{self, Read, Write};
use std::mem;
use std::os::unix::fs::FileExt;

use super::FormatFault;

/// The size of a block. A reader holds two: one as stored and one transposed.
const BLOCK_BYTES: usize = 32 << 20;
/// Below this, the system call for each run of a slab costs more than a pass through a temporary file.
const SHORTEST_RUN_BYTES: usize = 512;
/// The side of the squares that are transposed: one of f32 takes half of a first-level cache.
const TILE: usize = 64;

/// The elements of an array, in the order of its file.
pub(super) enum Stored {
    /// The file's cursor is at `start`.
    File {
        file: File,
        start: u64,
    },
    Stream(Box<dyn Read + Send>),
}

impl Stored {
    pub fn into_stream(self) -> Box<dyn Read + Send> {
        match self {
            Self::File { file, .. } => Box::new(file),
            Self::Stream(stream) => stream,
        }
    }

    /// Reads at `offset`. A stream is first copied to a temporary file, unless all of it is wanted.
    fn read_at(&mut self, buffer: &mut [u8], offset: usize, total: usize) -> Result<(), FormatFault> {
        match self {
            Self::File { file, start } => Ok(file.read_exact_at(buffer, *start + offset as u64)?),
            Self::Stream(stream) if buffer.len() == total => Ok(stream.read_exact(buffer)?),
            Self::Stream(stream) => {
                let mut file = tempfile::tempfile().map_err(spool_fault)?;
                let mut chunk = vec![0; total.min(1 << 20)];
                while let count @ 1.. = stream.read(&mut chunk)? {
                    file.write_all(&chunk[..count]).map_err(spool_fault)?;
                }
                *self = Self::File { file, start: 0 };
                self.read_at(buffer, offset, total)
            }
        }
    }
}

fn spool_fault(cause: io::Error) -> FormatFault {
    FormatFault::Spool { cause }
}

pub(super) struct FortranReader {
    blocks: Box<Blocks>,
    output: Transposed,
}

enum Transposed {
    Slabs { served: usize },
    ToSpool,
    Spooled(File),
}

impl FortranReader {
    /// `shape` counts items of `item_bytes`, and has no empty axis. Nothing is read yet.
    pub fn new(stored: Stored, shape: Vec<usize>, item_bytes: usize) -> Self {
        Self::with_limits(
            stored,
            shape,
            item_bytes,
            BLOCK_BYTES / item_bytes,
            SHORTEST_RUN_BYTES / item_bytes,
        )
    }

    /// The limits count items.
    fn with_limits(
        stored: Stored,
        shape: Vec<usize>,
        item_bytes: usize,
        room: usize,
        shortest: usize,
    ) -> Self {
        let slab = block_shape(&shape, 1, room);
        let (run, _) = runs(axes(&slab, &fortran_strides(&shape)));
        let (block, output) = if slab == shape || run >= shortest {
            (slab, Transposed::Slabs { served: 0 })
        } else {
            (block_shape(&shape, room.isqrt(), room), Transposed::ToSpool)
        };
        let (gathered, transposed) = (Vec::new(), Vec::new());
        Self {
            blocks: Box::new(Blocks { stored, shape, item_bytes, block, next: 0, gathered, transposed }),
            output,
        }
    }

    pub fn item_bytes(&self) -> usize {
        self.blocks.item_bytes
    }

    pub fn into_stored(self) -> Box<dyn Read + Send> {
        self.blocks.stored.into_stream()
    }

    pub fn read_exact(&mut self, mut buffer: &mut [u8]) -> Result<(), FormatFault> {
        while !buffer.is_empty() {
            match &mut self.output {
                Transposed::ToSpool => self.output = Transposed::Spooled(self.blocks.spool()?),
                Transposed::Spooled(file) => return file.read_exact(buffer).map_err(spool_fault),
                Transposed::Slabs { served } => {
                    if *served == self.blocks.transposed.len() {
                        self.blocks.load_next()?;
                        *served = 0;
                    }
                    let count = buffer.write(&self.blocks.transposed[*served..])?;
                    *served += count;
                }
            }
        }
        Ok(())
    }
}

/// Loads the blocks of an array one by one, in C order.
struct Blocks {
    stored: Stored,
    shape: Vec<usize>,
    item_bytes: usize,
    block: Vec<usize>,
    next: usize,
    gathered: Vec<u8>,
    transposed: Vec<u8>,
}

impl Blocks {
    /// Leaves the next block in `transposed`, and gives its first index and its extents.
    fn load_next(&mut self) -> Result<(Vec<usize>, Vec<usize>), FormatFault> {
        let (mut corner, mut extents) = (vec![0; self.shape.len()], self.block.clone());
        let mut number = self.next;
        for axis in (0..self.shape.len()).rev() {
            let across = self.shape[axis].div_ceil(self.block[axis]);
            corner[axis] = number % across * self.block[axis];
            extents[axis] = extents[axis].min(self.shape[axis] - corner[axis]);
            number /= across;
        }
        self.next += 1;

        let item = self.item_bytes;
        let total = item * self.shape.iter().product::<usize>();
        self.gathered.resize(item * extents.iter().product::<usize>(), 0);
        self.transposed.resize(self.gathered.len(), 0);
        let strides = fortran_strides(&self.shape);
        let first = offset_of(&corner, &strides);
        let (run, starts) = runs(axes(&extents, &strides));
        for (piece, start) in self.gathered.chunks_mut(run * item).zip(starts) {
            self.stored.read_at(piece, (first + start) * item, total)?;
        }
        let transpose = match item {
            1 => transpose::<1>,
            2 => transpose::<2>,
            4 => transpose::<4>,
            8 => transpose::<8>,
            16 => transpose::<16>,
            _ => unreachable!("no element takes {item} bytes"),
        };
        transpose(&self.gathered, &mut self.transposed, &extents);
        Ok((corner, extents))
    }

    /// A temporary file that holds the whole array in C order.
    fn spool(&mut self) -> Result<File, FormatFault> {
        let file = tempfile::tempfile().map_err(spool_fault)?;
        let strides = c_strides(&self.shape);
        let count: usize =
            self.shape.iter().zip(&self.block).map(|(whole, part)| whole.div_ceil(*part)).product();
        for _ in 0..count {
            let (corner, extents) = self.load_next()?;
            let first = offset_of(&corner, &strides);
            let (run, starts) = runs(axes(&extents, &strides).rev());
            for (piece, start) in self.transposed.chunks(run * self.item_bytes).zip(starts) {
                file.write_all_at(piece, ((first + start) * self.item_bytes) as u64).map_err(spool_fault)?;
            }
        }
        (self.gathered, self.transposed) = Default::default();
        Ok(file)
    }
}

/// A block of at most `room` items: up to `lead` along the first axes, and the rest along the last.
fn block_shape(shape: &[usize], mut lead: usize, room: usize) -> Vec<usize> {
    let mut block = Vec::new();
    for &extent in shape {
        let taken = extent.min(lead);
        block.push(taken);
        lead /= taken;
    }
    for axis in (0..shape.len()).rev() {
        let others = block.iter().product::<usize>() / block[axis];
        block[axis] = shape[axis].min(room / others);
    }
    block
}

/// Copies a block of `N`-byte items from Fortran order to C order.
///
/// The axes are split into two groups of like size, which index the rows and the columns of a matrix.
fn transpose<const N: usize>(from: &[u8], to: &mut [u8], extents: &[usize]) {
    let (from, to) = (from.as_chunks::<N>().0, to.as_chunks_mut::<N>().0);
    let (from_strides, to_strides) = (fortran_strides(extents), c_strides(extents));
    let split = (0..extents.len())
        .max_by_key(|&axis| from_strides[axis].min(from.len() / from_strides[axis]))
        .unwrap_or(0);
    let (rows, columns) = (from_strides[split], from.len() / from_strides[split]);
    let mut row_starts = Offsets::new(axes(&extents[..split], &to_strides[..split]));
    let mut column_starts = Offsets::new(axes(&extents[split..], &from_strides[split..]).rev());

    // Strides are often powers of two, which map a tile's lines to the same few cache sets. Going through
    // a compact copy uses each line in full at once.
    let mut tile = [[[0; N]; TILE]; TILE];
    let mut strip = Vec::with_capacity(TILE);
    for first_column in (0..columns).step_by(TILE) {
        strip.clear();
        strip.extend(column_starts.by_ref().take(TILE.min(columns - first_column)));
        for first_row in (0..rows).step_by(TILE) {
            let height = TILE.min(rows - first_row);
            for (column, start) in tile.iter_mut().zip(&strip) {
                column[..height].copy_from_slice(&from[start + first_row..][..height]);
            }
            for (row, start) in (0..height).zip(&mut row_starts) {
                for (item, column) in to[start + first_column..][..strip.len()].iter_mut().zip(&tile) {
                    *item = column[row];
                }
            }
        }
    }
}

fn fortran_strides(shape: &[usize]) -> Vec<usize> {
    shape.iter().scan(1, |stride, extent| Some(mem::replace(stride, *stride * extent))).collect()
}

fn c_strides(shape: &[usize]) -> Vec<usize> {
    (1..=shape.len()).map(|next| shape[next..].iter().product()).collect()
}

fn offset_of(index: &[usize], strides: &[usize]) -> usize {
    index.iter().zip(strides).map(|(position, stride)| position * stride).sum()
}

struct TransposedAxis {
    extent: usize,
    stride: usize,
    position: usize,
}

fn axes(extents: &[usize], strides: &[usize]) -> impl DoubleEndedIterator<Item = TransposedAxis> {
    let all =
        extents.iter().zip(strides).map(|(&extent, &stride)| TransposedAxis { extent, stride, position: 0 });
    all.filter(|axis| axis.extent > 1)
}

/// The length of a block's contiguous runs, and where they start. The fastest axis comes first.
fn runs(axes: impl Iterator<Item = TransposedAxis>) -> (usize, Offsets) {
    let mut axes = axes.peekable();
    let mut run = 1;
    while let Some(axis) = axes.next_if(|axis| axis.stride == run) {
        run *= axis.extent;
    }
    (run, Offsets::new(axes))
}

/// The offset of each index over some axes, first axis fastest, starting again after the last.
struct Offsets {
    axes: Vec<TransposedAxis>,
    offset: usize,
}

impl Offsets {
    fn new(axes: impl Iterator<Item = TransposedAxis>) -> Self {
        Self { axes: axes.collect(), offset: 0 }
    }
}

impl Iterator for Offsets {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let current = self.offset;
        for axis in &mut self.axes {
            axis.position += 1;
            self.offset += axis.stride;
            if axis.position < axis.extent {
                break;
            }
            axis.position = 0;
            self.offset -= axis.extent * axis.stride;
        }
        Some(current)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::base::array::{Layout, Scalar};
    use crate::base::formats::tests::seeded;

    proptest! {
        #![proptest_config(seeded(300))]
        #[test]
        fn any_block_size_gives_c_order_within_its_room(
            shape in prop_oneof![vec(2..7_usize, 2..6), vec(2..150_usize, 2)],
            room in prop_oneof![1..600_usize, Just(20_000)],
            shortest in 0..8_usize,
            step in 1..200_usize,
        ) {
            let layout = Layout { scalar: Scalar::U16, shape: shape.clone() };
            let stored: Vec<u8> = (0..layout.elements() as u16).flat_map(u16::to_le_bytes).collect();
            let position = |offset| {
                let index = layout.index_of(offset);
                index.iter().zip(&shape).rfold(0, |position, (i, extent)| position * extent + i) as u16
            };
            let expected: Vec<u8> = (0..layout.elements()).map(position).flat_map(u16::to_le_bytes).collect();

            let stored = Stored::Stream(Box::new(io::Cursor::new(stored)));
            let mut reader = FortranReader::with_limits(stored, shape.clone(), 2, room, shortest);
            prop_assert!(reader.blocks.block.iter().product::<usize>() <= room);
            let mut found = vec![0; expected.len()];
            for piece in found.chunks_mut(2 * step) {
                reader.read_exact(piece).unwrap();
            }
            prop_assert_eq!(found, expected);
        }
    }
}
