//! Bare numbers. The type and shape come from the user, and must account for every byte.

use std::fs::File;
use std::io::{Read, Seek};

use super::encoding::{ByteOrder, Encoding};
use super::reader::{ByteSource, FileContents, check_size};
use super::{FormatFault, OpenOptions, npy, npz};
use crate::base::array::Layout;

pub(super) fn open(mut file: File, size: u64, options: &OpenOptions) -> Result<FileContents, FormatFault> {
    let mut start = Vec::new();
    (&file).take(npy::MAGIC.len() as u64).read_to_end(&mut start)?;
    file.rewind()?;
    if start == npy::MAGIC {
        return Err(FormatFault::RawWithMagic { kind: "a NumPy file", extension: "npy" });
    }
    if npz::MAGICS.iter().any(|magic| start.starts_with(magic)) {
        return Err(FormatFault::RawWithMagic { kind: "a zip archive", extension: "npz" });
    }

    let scalar = options.raw_scalar.ok_or(FormatFault::RawWithoutType)?;
    let shape = match &options.raw_shape {
        Some(shape) => shape.clone(),
        None if size.is_multiple_of(scalar.bytes() as u64) => vec![size as usize / scalar.bytes()],
        None => return Err(FormatFault::RawPartialElement { size, scalar }),
    };
    let layout = Layout { scalar, shape };
    check_size(&layout, size)?;
    let order = if options.raw_big_endian { ByteOrder::Big } else { ByteOrder::Little };
    Ok(FileContents { layout, encoding: Encoding::Plain, order, source: ByteSource::Stream(Box::new(file)) })
}
