//! CUDA and OpenCL as text: files and headers, tokens, preprocessing, and the device code within a program.

pub(crate) mod frontend;
pub(crate) mod sources;
pub(crate) mod syntax;
