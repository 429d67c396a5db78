//! What each kernel of a run did: how often it was launched, and whether it ever changed memory.

use serde::{Deserialize, Serialize};

use super::{Buffer, Run};
use crate::base::array::Array;
use crate::base::error::Error;

/// Every launch of a kernel is watched until one changes memory, or this much has been read for it.
/// After that the gaps between watched launches grow, so the cost is logarithmic in their number.
const FREELY_READ_BYTES: usize = 256 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Activity {
    pub kernel: String,
    pub launches: u64,
    /// Always false in a run that does not watch for it.
    pub changed_memory: bool,
}

#[derive(Clone, Default)]
pub(super) struct Watch {
    launches: u64,
    changed_memory: bool,
    bytes_read: usize,
    next_watched: u64,
}

impl Run {
    /// Counts a launch. If it is to be watched, gives what the `writable` buffers hold before it.
    pub(super) fn before_launch(
        &mut self,
        kernel: usize,
        writable: &[Buffer],
    ) -> Result<Option<Vec<Array>>, Error> {
        let watch = &mut self.watches[kernel];
        watch.launches += 1;
        if !self.instruments.watches_kernels || watch.changed_memory || watch.launches < watch.next_watched {
            return Ok(None);
        }
        let before = self.peek_all(writable)?;
        let watch = &mut self.watches[kernel];
        watch.bytes_read += before.iter().map(|array| array.bytes.len()).sum::<usize>();
        if watch.bytes_read > FREELY_READ_BYTES {
            watch.next_watched = watch.launches + 1 + watch.launches / 16;
        }
        Ok(Some(before))
    }

    pub(super) fn after_watched_launch(
        &mut self,
        kernel: usize,
        writable: &[Buffer],
        before: Vec<Array>,
    ) -> Result<(), Error> {
        for (&buffer, before) in writable.iter().zip(before) {
            let after = self.peek_all(&[buffer])?;
            if after[0] != before {
                self.watches[kernel].changed_memory = true;
                break;
            }
        }
        Ok(())
    }

    fn peek_all(&mut self, buffers: &[Buffer]) -> Result<Vec<Array>, Error> {
        let mut arrays = vec![Array::empty(); buffers.len()];
        for (&buffer, array) in buffers.iter().zip(&mut arrays) {
            self.peek(buffer, array)?;
        }
        Ok(arrays)
    }

    /// Of each kernel that was launched.
    pub(super) fn activity(&self) -> Vec<Activity> {
        let launched = self.built.kernels.iter().zip(&self.watches).filter(|(_, watch)| watch.launches > 0);
        launched
            .map(|(kernel, watch)| Activity {
                kernel: kernel.name.clone(),
                launches: watch.launches,
                changed_memory: watch.changed_memory,
            })
            .collect()
    }
}
