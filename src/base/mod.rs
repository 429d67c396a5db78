//! What every other layer uses, and what knows nothing of kernels: arrays and how far apart they are, files, errors and text.

pub(crate) mod array;
pub(crate) mod digest;
pub(crate) mod element;
pub(crate) mod error;
pub(crate) mod files;
pub(crate) mod formats;
pub(crate) mod memory;
pub(crate) mod processes;
pub(crate) mod random;
pub(crate) mod scratch;
pub(crate) mod share;
pub(crate) mod signals;
pub(crate) mod text;
pub(crate) mod verdict;
