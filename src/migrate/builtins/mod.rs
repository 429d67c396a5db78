//! CUDA's device library: its declarations for libclang, and what each function is in OpenCL C 1.2.
//!
//! A translation gives the GPU's bits wherever CUDA defines them. A function for which that, or a
//! few ULP for the maths library, cannot be had is refused.

mod prelude;
mod reserved;
mod support;
mod table;
#[cfg(test)]
mod tests;

pub(crate) use prelude::{HOST_PRELUDE, ON_DEMAND, PRELUDE, STUB_HEADERS, THRUST_OUTLINE};
pub(crate) use reserved::is_reserved;
pub(crate) use support::support;
pub(crate) use table::{TEXTURE_FEATURES, conversion, lookup, shift, type_name};

use crate::base::array::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Space {
    Private,
    Global,
    Local,
    Constant,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum CType {
    Void,
    Bool,
    Number(Scalar),
    Vector(Scalar, usize),
    Pointer(Box<CType>, Space),
    Record(String),
}

/// A call of a prelude function that has no body.
#[derive(Clone, Debug)]
pub(crate) struct Call<'a> {
    /// Qualified, without template arguments.
    pub name: &'a str,
    /// Those of the overload that was chosen, with the address spaces of the arguments.
    pub parameters: &'a [CType],
    pub result: CType,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Builtin {
    /// A plain call, with the same arguments in the same order.
    Function {
        name: String,
        /// What [`support`] has to supply.
        support: Vec<String>,
        /// The OpenCL function's result has another type than CUDA's.
        cast_result: bool,
        /// The function is overloaded, so each argument must already have its parameter's type.
        exact_arguments: bool,
        warning: Option<&'static str>,
    },
    Refused {
        feature: &'static str,
    },
}
