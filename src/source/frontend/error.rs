//! Why device code cannot be taken from a set of sources.

use std::fmt;
use std::path::PathBuf;

use super::limits::MOST_MEMBERS;
use super::limits::{MAX_NESTING, MAX_TOKENS};
use crate::base::error::{Error, ErrorKind};
use crate::base::files::FileError;
use crate::source::lexer::{Position, Token};

#[derive(Debug, thiserror::Error)]
pub(crate) enum FrontendError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{place}: {cause}")]
    Refused { place: Place, cause: Box<RefusalCause> },
}

/// A place in one of the user's files. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Place {
    pub file: PathBuf,
    pub line: u32,
    pub column: u32,
}

impl Place {
    pub(super) fn of(at: Position, files: &[PathBuf]) -> Self {
        Self { file: files[at.file as usize].clone(), line: at.line, column: at.column }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file.display(), self.line, self.column)
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum RefusalCause {
    #[error(transparent)]
    Unreadable(FileError),
    #[error("this {0} is never closed")]
    Unclosed(String),
    #[error("this {0} matches nothing before it")]
    Unopened(String),
    #[error("cannot make sense of `{0:.200}`")]
    BadDirective(String),
    #[error("{0}")]
    ErrorDirective(String),
    #[error("the macro {name} takes {takes} arguments, but is given {given}")]
    MacroArguments { name: String, takes: usize, given: usize },
    #[error("{0} are nested more than {MAX_NESTING} deep")]
    TooDeep(&'static str),
    #[error("with headers and macros expanded, the sources are longer than {MAX_TOKENS} tokens")]
    TooLarge,
    #[error("`{0:.40}` has more than {MOST_MEMBERS} members and bases at all its levels; use arrays")]
    TooManyMembers(String),
    #[error(
        "cannot find {0}, whose name says that it holds device code; add its folder to the include folders"
    )]
    MissingDeviceHeader(String),
    #[error(
        "device code depends on whether {name} is defined, and {origin} might define it; \
         add the header's folder to the include folders, define {name}, or `#undef {name}` before this line"
    )]
    UncertainMacro { name: String, origin: String },
    #[error(
        "{word} is not defined, so it is unknown whether device code can call this `{function}`; \
         define it, or add the folder of the header that does to the include folders"
    )]
    UncertainFunction { function: String, word: String },
    #[error(
        "the macro {0} is not defined, and could make device code; add the folder of its header to the include folders, or define it as nothing"
    )]
    UnknownMacro(String),
    #[error(
        "`{name}` is also defined at {first}; the files are compiled as one, \
         so rename one of the two or put the files in separate cases"
    )]
    Clash { name: String, first: Place },
    #[error(
        "device code asks for the type or size of `{0}`, which is host code; mark it `__host__ __device__`"
    )]
    InspectsHostCode(String),
    #[error(
        "`{class}` would be laid out differently without this host function; mark it `__host__ __device__`"
    )]
    LayoutNeedsHostCode { class: String },
    #[error("the macro {0} cannot be kept as it is once host code is removed; write this use of it out")]
    InseparableMacro(String),
    #[error("{0}")]
    HostCode(&'static str),
}

impl RefusalCause {
    pub(super) fn at(self, token: &Token) -> Refusal {
        Refusal { at: token.at, cause: Box::new(self) }
    }
}

/// A [`FrontendError::Refused`] whose file is still a number.
pub(super) struct Refusal {
    at: Position,
    cause: Box<RefusalCause>,
}

impl Refusal {
    pub fn is_for_size(&self) -> bool {
        matches!(*self.cause, RefusalCause::TooLarge | RefusalCause::TooManyMembers(_))
    }

    pub fn located(self, files: &[PathBuf]) -> FrontendError {
        FrontendError::Refused { place: Place::of(self.at, files), cause: self.cause }
    }
}

impl From<FrontendError> for Error {
    fn from(error: FrontendError) -> Self {
        let message = format!("the source does not build:\n{}", error.to_string().trim_end());
        Self::new(ErrorKind::Build, message)
    }
}
