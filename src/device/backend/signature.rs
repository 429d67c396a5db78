//! A kernel's signature, as its own compiler sees it.

use std::fmt;

use crate::base::array::Scalar;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Kernel {
    /// The name as it was asked for.
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub embedded: Vec<EmbeddedPointer>,
    /// The largest block that this kernel can run with on this device.
    pub block_threads: u64,
    /// The only block shape allowed, from OpenCL's `reqd_work_group_size`.
    pub required_block: Option<[u32; 3]>,
    /// The axes along which a block may have only one thread, as in `yz`.
    pub flat_axes: String,
    pub static_shared_bytes: u64,
}

impl Kernel {
    pub fn embedded_pointer(&self, parameter: &Parameter) -> Option<&EmbeddedPointer> {
        self.embedded.iter().find(|pointer| parameter.name.as_ref() == Some(&pointer.parameter))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Parameter {
    /// OpenCL reports names; a C++ function type has none.
    pub name: Option<String>,
    pub kind: ParameterKind,
    /// Whether it is known to point to `const`.
    pub only_reads: bool,
}

/// Where CUDA has the pointer that a port takes as a parameter of its own.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct EmbeddedPointer {
    pub parameter: String,
    /// Another parameter, or a symbol by its plain name.
    pub container: String,
    pub is_in_symbol: bool,
    pub offset_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ParameterKind {
    Pointer {
        /// `None` for `void`.
        to: Option<ValueType>,
        /// In OpenCL's `__constant` address space.
        constant: bool,
    },
    /// An OpenCL `__local` pointer.
    Local,
    Value(ValueType),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ValueType {
    Bool,
    /// A number, an enum or a vector. OpenCL pads three lanes to four, so `bytes` is not implied.
    Number {
        scalar: Scalar,
        lanes: usize,
        bytes: usize,
    },
    /// A struct, union or class; `bytes` is 0 if its size is not known.
    Struct {
        bytes: usize,
    },
    /// A pointer that is itself pointed at.
    Pointer,
}

impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => write!(f, "bool"),
            Self::Number { scalar, lanes: 1, .. } => write!(f, "{scalar}"),
            Self::Number { scalar, lanes, .. } => write!(f, "{scalar}x{lanes}"),
            Self::Struct { bytes: 0 } => write!(f, "struct"),
            Self::Struct { bytes } => write!(f, "struct of {bytes} bytes"),
            Self::Pointer => write!(f, "pointer"),
        }
    }
}

impl fmt::Display for ParameterKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pointer { to: Some(to), .. } => write!(f, "pointer to {to}"),
            Self::Pointer { to: None, .. } => write!(f, "pointer"),
            Self::Local => write!(f, "__local pointer"),
            Self::Value(value) => write!(f, "{value}"),
        }
    }
}
