//! What has changed since a baseline.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct BaselineComparison {
    /// The baseline's files.
    pub baseline: String,
    /// How many of its results have a counterpart.
    pub compared: usize,
    /// The worst first.
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub kind: ChangeKind,
    pub subject: String,
    pub before: String,
    pub now: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ChangeKind {
    Regression,
    /// The baseline has a verdict or a time, and there is none now.
    Lost,
    /// Worse, but no more than a right port may be.
    Worse,
    Better,
    New,
    /// What it was made from.
    Edited,
}

impl ChangeKind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Regression => "regression",
            Self::Lost => "lost",
            Self::Worse => "worse",
            Self::Better => "better",
            Self::New => "new",
            Self::Edited => "edited",
        }
    }
}
