//! What one command found, and reading that from the JSON that it printed, here or on another machine.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::document::Document;
use super::run::{Machine, Part, StoredRun};
use crate::base::error::Error;
use crate::base::files::FileError;
use crate::prove::check::result::{CaseReport, Report};
use crate::prove::explain::Explanation;

/// The version of what `--json` prints. Releases add keys without raising it.
pub(crate) const FORMAT: u64 = 1;
/// The commands whose results depend on the machine, and so name it.
pub(crate) const MEASURING: [&str; 4] = ["check", "explain", "mutate", "bench"];
const MOST_BYTES: u64 = 256 << 20;

#[derive(Debug, thiserror::Error)]
enum StoredError {
    #[error("{} is not a result of portproof: {cause}; write it again with `check --json` or `report --format json`", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error("{} has format {format}, and this portproof reads format {FORMAT}; update portproof", path.display())]
    Newer { path: PathBuf, format: u64 },
    #[error("{} is what `{command}` printed; a report reads the JSON of check, explain, mutate, migrate, bench and report", path.display())]
    Unread { path: PathBuf, command: String },
    #[error("{} is larger than {} MiB, which is the most that a result may be", path.display(), MOST_BYTES >> 20)]
    TooLarge { path: PathBuf },
}

impl From<StoredError> for Error {
    fn from(error: StoredError) -> Self {
        Self::bad_input(error.to_string())
    }
}

pub(crate) fn read(path: &Path) -> Result<Document, Error> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(FileError::reading(path))? as u64 > MOST_BYTES {
        return Err(StoredError::TooLarge { path: path.to_owned() }.into());
    }
    let mut document =
        Json { path, bytes: bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes) }.document()?;
    for run in &mut document.runs {
        super::upgrade::upgrade(run);
        run.file.get_or_insert_with(|| path.display().to_string());
        if let Some(cause) = run.contradiction() {
            return Err(StoredError::Damaged { path: path.to_owned(), cause }.into());
        }
    }
    Ok(document)
}

struct Json<'a> {
    path: &'a Path,
    bytes: &'a [u8],
}

impl Json<'_> {
    fn parse<T: DeserializeOwned>(&self) -> Result<T, StoredError> {
        serde_json::from_slice(self.bytes)
            .map_err(|error| StoredError::Damaged { path: self.path.to_owned(), cause: error.to_string() })
    }

    fn document(&self) -> Result<Document, StoredError> {
        #[derive(Deserialize)]
        struct Version {
            format: std::num::NonZeroU64,
        }
        #[derive(Deserialize)]
        struct Envelope {
            command: String,
            exit_code: u8,
            machine: Option<Machine>,
            part: Option<Part>,
            error: Option<Error>,
        }
        #[derive(Deserialize)]
        struct Explained {
            explanations: Vec<Explanation>,
        }

        // Nothing but the version can be counted on in a later format.
        let format = self.parse::<Version>()?.format.get();
        if format > FORMAT {
            return Err(StoredError::Newer { path: self.path.to_owned(), format });
        }
        let Envelope { command, exit_code, machine, part, error } = self.parse()?;
        let mut run = StoredRun { command, exit_code, machine, part, ..StoredRun::default() };
        match (run.command.as_str(), error) {
            (_, Some(error)) => run.problems.push(error.message),
            ("report", _) => return self.parse(),
            ("check", _) => run.cases = self.parse::<Report>()?.cases,
            ("mutate", _) => run.mutations.push(self.parse()?),
            ("bench", _) => run.benchmarks.push(self.parse()?),
            ("migrate", _) => run.migrations.push(self.parse()?),
            ("explain", _) => {
                run.explanations = self.parse::<Explained>()?.explanations;
                run.cases = run.explanations.iter().map(case_of).collect();
            }
            _ => return Err(StoredError::Unread { path: self.path.to_owned(), command: run.command }),
        }
        Ok(Document { runs: vec![run], ..Document::default() })
    }
}

/// `explain` checks a port before it explains it.
fn case_of(explanation: &Explanation) -> CaseReport {
    CaseReport {
        name: explanation.name.clone(),
        variant: explanation.variant.clone(),
        reference: Some(explanation.reference.clone()),
        results: vec![explanation.result.clone()],
        ..CaseReport::default()
    }
}
