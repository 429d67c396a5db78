//! From CUDA source as people have it to the device code that both references compile.

use crate::files::FileError;
use crate::sources::{Sources, line_directive};

/// The device side of a set of sources.
#[derive(Clone, Debug)]
pub(crate) struct DeviceCode {
    /// One translation unit, with `#line` directives that point into the user's files.
    /// It is compiled with the defines and include folders of its [`Sources`].
    pub text: String,
    /// The qualified names of its `__global__` functions; a template has no arguments here.
    pub kernels: Vec<String>,
    /// The qualified names of its `__constant__` and `__device__` variables.
    pub symbols: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum FrontendError {
    #[error(transparent)]
    File(#[from] FileError),
}

pub(crate) fn device_code(sources: &Sources) -> Result<DeviceCode, FrontendError> {
    let mut text = String::new();
    for path in &sources.files {
        text += &line_directive(1, path);
        text += &crate::files::read_text(path)?;
        text.push('\n');
    }
    let after_keyword = text.split("__global__ void ").skip(1);
    let kernels = after_keyword.filter_map(|rest| Some(rest.split_once('(')?.0.trim().to_owned())).collect();
    Ok(DeviceCode { text, kernels, symbols: Vec::new() })
}
