//! Why a file was refused.

use std::io;
use std::path::{Path, PathBuf};

use super::segy::SeismicFault;
use crate::base::array::{Layout, Scalar};

/// A file that cannot be read as an array.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {fault}", path.display())]
pub(crate) struct FormatError {
    path: PathBuf,
    pub fault: FormatFault,
}

impl FormatError {
    pub(super) fn at(path: &Path) -> impl Fn(FormatFault) -> Self {
        move |fault| Self { path: path.to_owned(), fault }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum FormatFault {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is a folder, pipe or device, not a plain file")]
    NotAFile,
    #[error("{layout} does not fit in memory")]
    OutOfMemory { layout: Layout },
    #[error("its shape has more elements than can be addressed")]
    ShapeOverflows,
    #[error("{layout} takes {expected} bytes, but it holds {found} bytes of data")]
    WrongSize { layout: Layout, expected: u64, found: u64 },
    #[error(
        "reordering it from Fortran order needs a temporary file: {cause}; set TMPDIR to a folder with room"
    )]
    Spool { cause: io::Error },

    #[error("it is taken as raw numbers, which do not say their type; give the type, or name its format")]
    RawWithoutType,
    #[error("its {size} bytes are not a whole number of {scalar} values of {} bytes each", scalar.bytes())]
    RawPartialElement { size: u64, scalar: Scalar },
    #[error(
        "it is taken as raw numbers, but it starts like {kind}; name its format, or rename it to .{extension}"
    )]
    RawWithMagic { kind: &'static str, extension: &'static str },

    #[error("it does not start like a NumPy .npy file; if it holds something else, name its format")]
    NotNpy,
    #[error("its NumPy header is not valid: {reason}")]
    NpyHeader { reason: String },
    #[error("it holds {kind}; save it as integers, or as floats of at most 64 bits")]
    NpyType { kind: &'static str },

    #[error("it is not a sound .npz archive: {0}")]
    Zip(#[from] zip::result::ZipError),
    #[error("it holds no arrays")]
    NoMembers,
    #[error("it holds several arrays; name one of them: {}", members.join(", "))]
    MemberNeeded { members: Vec<String> },
    #[error("it has no array `{name}`; it holds: {}", members.join(", "))]
    NoSuchMember { name: String, members: Vec<String> },
    #[error("it holds more than one array of the same name; save it again")]
    DuplicateMembers,
    #[error("it is encrypted, or neither stored nor deflated; save it with numpy.savez or savez_compressed")]
    MemberPacking,
    #[error("it claims {size} bytes, which its {packed} bytes in the archive cannot hold")]
    MemberSize { size: u64, packed: u64 },
    #[error("array `{name}`: {fault}")]
    InMember { name: String, fault: Box<FormatFault> },

    #[error(transparent)]
    Seismic(#[from] SeismicFault),
}
