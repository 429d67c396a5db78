//! The error that leaves a stage. Each stage's own error turns into one, keeping its kind.

use serde::{Deserialize, Serialize};

use crate::base::files::FileError;
use crate::base::formats::FormatError;

/// Why something could not be done. A port that gives wrong numbers is a result, not an error.
#[derive(Clone, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub(crate) kind: ErrorKind,
    pub(crate) message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ErrorKind {
    /// A file, option or script of the user's is wrong.
    BadInput,
    /// A launch does not fit the kernel that it names.
    Mismatch,
    Build,
    /// A kernel, driver or process failed while running.
    Fault,
    Timeout,
    /// The device lacks something, or the emulator declines.
    Unsupported,
    /// The CUDA source races, or may, so it has no one result.
    Race,
    /// A run that serves another was ended, as it took far more time or launches than it should.
    OverBudget,
    /// A tracer ended the run, having found what it looked for.
    Stopped,
    /// The run was not tried, since one like it hung.
    NotTried,
    /// A driver, library or device is missing.
    Unavailable,
    /// There is nothing to judge by: the golden is missing, stale or damaged, or the disk is full.
    NoVerdict,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub(crate) fn bad_input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::BadInput, message)
    }

    /// Whether the user's own input is at fault, when the error is not about a port.
    pub(crate) fn is_the_users(&self) -> bool {
        matches!(self.kind, ErrorKind::BadInput | ErrorKind::Mismatch | ErrorKind::Build)
    }

    /// The same error, with what was being done in front.
    pub(crate) fn within(self, doing: impl std::fmt::Display) -> Self {
        Self::new(self.kind, format!("{doing}: {}", self.message))
    }
}

/// As the message, since that is what `unwrap` and a failed test show.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<FileError> for Error {
    fn from(error: FileError) -> Self {
        let kind = if error.is_for_lack_of_room() { ErrorKind::NoVerdict } else { ErrorKind::BadInput };
        Self::new(kind, error.to_string())
    }
}

impl From<FormatError> for Error {
    fn from(error: FormatError) -> Self {
        Self::bad_input(error.to_string())
    }
}

/// "; did you mean `x`?" if one of `known` is close to `name`, else a short list of them.
pub(crate) fn suggest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: Vec<String> = known.into_iter().map(|known| known.as_ref().to_owned()).collect();
    match nearest(name, &known) {
        Some(near) => format!("; did you mean `{near}`?"),
        None if known.is_empty() => String::new(),
        None if known.len() > 24 => format!("; some that exist: {}", known[..24].join(", ")),
        None => format!("; those that exist: {}", known.join(", ")),
    }
}

/// The one of `known` that `name` is most likely a slip for.
pub(crate) fn nearest<'a, S: AsRef<str>>(name: &str, known: &'a [S]) -> Option<&'a str> {
    let name = name.to_lowercase();
    let distances =
        known.iter().map(|k| (strsim::osa_distance(&name, &k.as_ref().to_lowercase()), k.as_ref()));
    let (distance, near) = distances.min_by_key(|&(distance, _)| distance)?;
    (distance <= name.len().div_ceil(3) && distance < name.len()).then_some(near)
}
