//! NumPy's .npz archives. No member is read to its end without passing its checksum, and the same
//! arrays always make the same archive.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipArchive, ZipWriter};

use super::fortran::Stored;
use super::reader::FileContents;
use super::{ArrayReader, FormatError, FormatFault, npy, with_file};
use crate::base::array::Array;
use crate::base::digest;

/// How a zip archive starts: with a member, or empty.
pub(super) const MAGICS: [&[u8]; 2] = [b"PK\x03\x04", b"PK\x05\x06"];
/// Deflate spends at least two bits on a run of at most 258 bytes.
const MAX_DEFLATE_RATIO: u64 = 1032;
/// Well short of 4 GiB, because noise grows a little when deflated.
const ZIP64_FROM_BYTES: usize = 1 << 31;

/// An open archive. Its directory is read once, and it can still be read after its file is replaced.
pub(crate) struct Archive {
    path: PathBuf,
    file: Arc<File>,
    size: u64,
    directory: Mutex<ZipArchive<BufReader<File>>>,
    members: Vec<String>,
}

/// The names of the arrays in the archive, in its order.
pub(crate) fn members(path: &Path) -> Result<Vec<String>, FormatError> {
    Ok(Archive::open(path)?.members)
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self, FormatError> {
        with_file(path, |file, size| {
            let directory = ZipArchive::new(BufReader::new(file.try_clone()?))?;
            if directory.has_duplicate_names() {
                return Err(FormatFault::DuplicateMembers);
            }
            let mut members = Vec::new();
            for name in directory.file_names() {
                members.extend(name?.strip_suffix(".npy").map(str::to_owned));
            }
            Ok(Self { path: path.to_owned(), file: file.into(), size, directory: directory.into(), members })
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Of the whole file.
    pub fn sha256(&self) -> io::Result<String> {
        digest::of_reader(self.bytes_from(0))
    }

    /// The array of that name, or the only one.
    pub fn member(&self, wanted: Option<&str>) -> Result<ArrayReader, FormatError> {
        let contents = self.contents(wanted).map_err(FormatError::at(&self.path))?;
        Ok(ArrayReader::new(&self.path, contents))
    }

    fn bytes_from(&self, position: u64) -> MemberCursor {
        MemberCursor { file: Arc::clone(&self.file), position }
    }

    fn contents(&self, wanted: Option<&str>) -> Result<FileContents, FormatFault> {
        let mut directory = self.directory.lock().unwrap_or_else(PoisonError::into_inner);
        let name = match (wanted, &self.members[..]) {
            (_, []) => return Err(FormatFault::NoMembers),
            (None, [only]) => only.clone(),
            (None, all) => return Err(FormatFault::MemberNeeded { members: all.to_vec() }),
            (Some(name), _) if directory.index_for_name(&format!("{name}.npy")).is_some() => name.to_owned(),
            (Some(name), all) => {
                return Err(FormatFault::NoSuchMember { name: name.to_owned(), members: all.to_vec() });
            }
        };
        self.unpack(&mut directory, &name)
            .map_err(|fault| FormatFault::InMember { name, fault: Box::new(fault) })
    }

    /// The zip crate's own member readers borrow the archive, so they cannot be handed to a caller.
    fn unpack(
        &self,
        directory: &mut ZipArchive<BufReader<File>>,
        name: &str,
    ) -> Result<FileContents, FormatFault> {
        let entry = directory.get_raw_by_raw_name(format!("{name}.npy").as_bytes())?;
        let deflated = match entry.compression() {
            CompressionMethod::Stored if !entry.encrypted() => false,
            CompressionMethod::Deflated if !entry.encrypted() => true,
            _ => return Err(FormatFault::MemberPacking),
        };
        let start = entry.data_start().expect("opening an entry locates its data");
        let (size, checksum) = (entry.size(), entry.crc32());
        let packed = entry.compressed_size().min(self.size.saturating_sub(start));
        if size > packed.saturating_mul(if deflated { MAX_DEFLATE_RATIO } else { 1 }) {
            return Err(FormatFault::MemberSize { size, packed });
        }
        let data = self.bytes_from(start).take(packed);
        let data: Box<dyn Read + Send> =
            if deflated { Box::new(DeflateDecoder::new(data)) } else { Box::new(data) };
        let mut member = Verified { name: name.to_owned(), data: CrcReader::new(data), left: size, checksum };
        Ok(npy::Header::read(&mut member, size)?.contents(Stored::Stream(Box::new(member))))
    }
}

/// A place of its own in a file that others read too.
struct MemberCursor {
    file: Arc<File>,
    position: u64,
}

impl Read for MemberCursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.position)?;
        self.position += count as u64;
        Ok(count)
    }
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
