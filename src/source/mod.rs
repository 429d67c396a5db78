//! CUDA and OpenCL as text: files and headers, tokens, preprocessing, and the device code within a program.

pub(crate) mod cursor;
pub(crate) mod editor;
pub(crate) mod frontend;
pub(crate) mod kernel_names;
pub(crate) mod leniency;
pub(crate) mod lexer;
pub(crate) mod library;
pub(crate) mod manifest;
pub(crate) mod options;
pub(crate) mod ptx;
pub(crate) mod sources;
pub(crate) mod syntax;
