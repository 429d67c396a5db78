//! CUDA and OpenCL as text: files and headers, tokens, preprocessing, and the device code within a program.

pub(crate) mod cursor;
pub(crate) mod editor;
pub(crate) mod frontend;
pub(crate) mod lexer;
pub(crate) mod manifest;
pub(crate) mod sources;
pub(crate) mod syntax;
