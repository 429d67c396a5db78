//! NumPy's .npz archives. No member is read to its end without passing its checksum, and the same
//! arrays always make the same archive.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipArchive, ZipWriter};

use super::fortran::Stored;
use super::reader::Contents;
use super::{Fault, FormatError, npy, with_file};
use crate::array::Array;

/// How a zip archive starts: with a member, or empty.
pub(super) const MAGICS: [&[u8]; 2] = [b"PK\x03\x04", b"PK\x05\x06"];
/// Deflate spends at least two bits on a run of at most 258 bytes.
const MAX_DEFLATE_RATIO: u64 = 1032;
/// Well short of 4 GiB, because noise grows a little when deflated.
const ZIP64_FROM_BYTES: usize = 1 << 31;

type Archive = ZipArchive<BufReader<File>>;

/// The names of the arrays in the archive, in its order.
pub(crate) fn members(path: &Path) -> Result<Vec<String>, FormatError> {
    with_file(path, |file, _| Ok(directory(file)?.1))
}

fn directory(file: File) -> Result<(Archive, Vec<String>), Fault> {
    let archive = ZipArchive::new(BufReader::new(file))?;
    if archive.has_duplicate_names() {
        return Err(Fault::DuplicateMembers);
    }
    let mut members = Vec::new();
    for name in archive.file_names() {
        members.extend(name?.strip_suffix(".npy").map(str::to_owned));
    }
    Ok((archive, members))
}

pub(super) fn open(file: File, size: u64, wanted: Option<&str>) -> Result<Contents, Fault> {
    let (archive, members) = directory(file)?;
    let name = match (wanted, &members[..]) {
        (_, []) => return Err(Fault::NoMembers),
        (None, [only]) => only.clone(),
        (None, _) => return Err(Fault::MemberNeeded { members }),
        (Some(name), _) if members.iter().any(|member| member == name) => name.to_owned(),
        (Some(name), _) => return Err(Fault::NoSuchMember { name: name.to_owned(), members }),
    };
    open_member(archive, size, &name).map_err(|fault| Fault::InMember { name, fault: Box::new(fault) })
}

/// The zip crate's own member readers borrow the archive, so they cannot be handed to a caller.
fn open_member(mut archive: Archive, archive_size: u64, name: &str) -> Result<Contents, Fault> {
    let entry = archive.get_raw_by_raw_name(format!("{name}.npy").as_bytes())?;
    let deflated = match entry.compression() {
        CompressionMethod::Stored if !entry.encrypted() => false,
        CompressionMethod::Deflated if !entry.encrypted() => true,
        _ => return Err(Fault::MemberPacking),
    };
    let start = entry.data_start().expect("opening an entry locates its data");
    let (size, checksum) = (entry.size(), entry.crc32());
    let packed = entry.compressed_size().min(archive_size.saturating_sub(start));
    if size > packed.saturating_mul(if deflated { MAX_DEFLATE_RATIO } else { 1 }) {
        return Err(Fault::MemberSize { size, packed });
    }
    drop(entry);

    let mut file = archive.into_inner().into_inner();
    file.seek(SeekFrom::Start(start))?;
    let data = file.take(packed);
    let data: Box<dyn Read + Send> =
        if deflated { Box::new(DeflateDecoder::new(data)) } else { Box::new(data) };
    let mut member = Verified { name: name.to_owned(), data: CrcReader::new(data), left: size, checksum };
    Ok(npy::Header::read(&mut member, size)?.contents(Stored::Stream(Box::new(member))))
}

/// Checks a member as its last byte is read: callers know the size, and never ask for more.
struct Verified {
    name: String,
    data: CrcReader<Box<dyn Read + Send>>,
    left: u64,
    checksum: u32,
}

impl Verified {
    fn read_checked(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = buffer.len().min(self.left as usize);
        self.data.read_exact(&mut buffer[..count])?;
        self.left -= count as u64;
        if self.left == 0 && (self.data.crc().sum() != self.checksum || self.data.read(&mut [0])? != 0) {
            return Err(io::Error::other("it does not match its checksum"));
        }
        Ok(count)
    }
}

impl Read for Verified {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_checked(buffer)
            .map_err(|cause| io::Error::other(format!("{}.npy is damaged: {cause}", self.name)))
    }
}

/// Builds a deflated archive, one array at a time.
pub(crate) struct Writer<W: Write + Seek> {
    zip: ZipWriter<W>,
}

impl<W: Write + Seek> Writer<W> {
    pub fn new(out: W) -> Self {
        Self { zip: ZipWriter::new(out) }
    }

    /// Adds `array` as `name`, which must be new to the archive.
    pub fn add(&mut self, name: &str, array: &Array) -> io::Result<()> {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .last_modified_time(DateTime::default())
            .large_file(array.bytes.len() >= ZIP64_FROM_BYTES);
        self.zip.start_file(format!("{name}.npy"), options)?;
        npy::write_to(&mut self.zip, array)
    }

    /// Writes the archive's directory, and gives the output back.
    pub fn finish(self) -> io::Result<W> {
        Ok(self.zip.finish()?)
    }
}
