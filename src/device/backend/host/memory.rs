//! Device memory: zeroed pages between guard pages, and the record of who has touched them.

use std::ops::Range;
use std::sync::OnceLock;

use super::races::Shadow;

/// One buffer or program variable.
pub(super) struct HostAllocation {
    pub span: Range<usize>,
    shadow: OnceLock<Option<Shadow>>,
}

impl HostAllocation {
    pub fn new(span: Range<usize>) -> Self {
        Self { span, shadow: OnceLock::new() }
    }

    /// `None` if there is no memory for it.
    pub fn shadow(&self) -> Option<&Shadow> {
        self.shadow.get_or_init(|| Shadow::new(self.span.len() + self.span.start % 4)).as_ref()
    }
}
