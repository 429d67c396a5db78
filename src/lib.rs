//! Move CUDA kernels to OpenCL, and prove that the port computes the same thing.

mod array;
mod backend;
mod files;
mod formats;
mod frontend;
mod sources;
