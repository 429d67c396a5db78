//! Asks a C++ compiler for the signatures of CUDA kernels. Both CUDA back ends use it.
//!
//! The compiler that builds a kernel fills in its table, so typedefs, macros and templates
//! cannot make the description differ from the code that runs.

use std::fmt::Write;

use super::{Parameter, ParameterKind, ValueType};
use crate::base::array::Scalar;
use crate::source::kernel_names;

/// The size of `portproof_describe::Type_`.
pub(super) const ENTRY_BYTES: usize = size_of::<TableEntry>();

type TableEntry = [u64; 5];

/// The C name of the table that describes the kernel at `index`.
pub(super) fn kernel_table(index: usize) -> String {
    format!("portproof_kernel_table_{index}")
}

/// The C name of the table that describes the variable at `index`.
pub(super) fn symbol_table(index: usize) -> String {
    format!("portproof_symbol_table_{index}")
}

/// Source to put after the user's code. It defines one `__device__` table for each name.
pub(super) fn tables(kernels: &[String], symbols: &[String]) -> String {
    let mut text = format!("\n#line 1 \"<signatures>\"\n{}", include_str!("describe.cuh"));
    let kernels = kernels
        .iter()
        .enumerate()
        .map(|(i, name)| (kernel_table(i), format!("Signature_<decltype({})>", kernel_names::address(name))));
    let symbols =
        symbols.iter().enumerate().map(|(i, name)| (symbol_table(i), format!("Variable_<decltype({name})>")));
    for (table, of) in kernels.chain(symbols) {
        let of = format!("portproof_describe::{of}");
        let _ = writeln!(text, "extern \"C\" {{ __device__ {of}::Table_ {table} = {of}::table_; }}");
    }
    text
}

/// The parameters that a table lists. Its first entry holds their number, and is passed over.
pub(super) fn parameters(table: &[u8]) -> Vec<Parameter> {
    let entries = table.chunks_exact(ENTRY_BYTES).skip(1).map(bytemuck::pod_read_unaligned::<TableEntry>);
    entries
        .map(|entry| Parameter { name: None, kind: parameter_kind(entry), only_reads: entry[4] == 2 })
        .collect()
}

/// The element type of the variable that a table describes.
pub(super) fn symbol_scalar(table: &[u8]) -> Option<Scalar> {
    match parameters(table).first()?.kind {
        ParameterKind::Pointer { to: Some(ValueType::Number { scalar, .. }), .. } => Some(scalar),
        _ => None,
    }
}

fn parameter_kind([class, lane_bytes, lanes, bytes, is_pointer]: TableEntry) -> ParameterKind {
    let bytes = bytes as usize;
    let number = |is_of_class: fn(Scalar) -> bool| {
        let scalar = Scalar::ALL.into_iter().find(|&s| is_of_class(s) && s.bytes() as u64 == lane_bytes);
        scalar.map_or(ValueType::Struct { bytes }, |scalar| ValueType::Number {
            scalar,
            lanes: lanes as usize,
            bytes,
        })
    };
    // The numbers are those of `portproof_describe::Class_`.
    let value = match class {
        0 => None,
        1 => Some(ValueType::Bool),
        2 => Some(number(Scalar::is_signed_integer)),
        3 => Some(number(|s| !s.is_float() && !s.is_signed_integer())),
        4 => Some(number(Scalar::is_float)),
        5 => Some(ValueType::Struct { bytes }),
        _ => Some(ValueType::Pointer),
    };
    match value {
        Some(value) if is_pointer == 0 => ParameterKind::Value(value),
        to => ParameterKind::Pointer { to, constant: false },
    }
}
