//! What a run does besides running its program.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Instruments {
    /// Whether a port's buffers get no guard bands, for a tool that checks every access itself.
    pub unguarded: bool,
}
