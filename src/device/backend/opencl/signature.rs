//! Reads kernel signatures from the OpenCL runtime.
//!
//! The runtime gives a type only by the name it was written with. For a typedef or a struct,
//! the device's own compiler is asked what it is.

use std::collections::HashMap;
use std::fmt::Write;

use opencl3::kernel::{
    CL_KERNEL_ARG_ADDRESS_CONSTANT, CL_KERNEL_ARG_ADDRESS_LOCAL, CL_KERNEL_ARG_ADDRESS_PRIVATE,
    Kernel as ClKernel,
};
use opencl3::types::cl_device_id;

use crate::base::array::Scalar;
use crate::device::backend::EmbeddedPointer;
use crate::device::backend::{BackendError, Kernel, Parameter, ParameterKind, ValueType};
use crate::source::frontend::plain_name;
use crate::source::manifest::{IN_BUFFER, Manifest, Note};

pub(super) const PROBE_KERNEL: &str = "portproof_probe";

/// The built-in number and vector types, by name.
fn number_types() -> impl Iterator<Item = (String, ValueType)> {
    use Scalar::*;
    let scalars = [
        ("char", I8),
        ("uchar", U8),
        ("short", I16),
        ("ushort", U16),
        ("int", I32),
        ("uint", U32),
        ("long", I64),
        ("ulong", U64),
        ("half", F16),
        ("float", F32),
        ("double", F64),
    ];
    scalars.into_iter().flat_map(|(name, scalar)| {
        [1, 2, 3, 4, 8, 16].map(|lanes: usize| {
            let name = if lanes == 1 { name.to_owned() } else { format!("{name}{lanes}") };
            (name, ValueType::Number { scalar, lanes, bytes: lanes.next_power_of_two() * scalar.bytes() })
        })
    })
}

/// What the type names in a program stand for.
pub(super) struct TypeNames(HashMap<String, ValueType>);

impl TypeNames {
    pub fn built_in() -> Self {
        Self(number_types().chain([("bool".to_owned(), ValueType::Bool)]).collect())
    }

    /// The names in the kernels' signatures that are not known yet.
    pub fn unknown_in(&self, kernels: &[ClKernel]) -> Result<Vec<String>, BackendError> {
        let mut names = Vec::new();
        for kernel in kernels {
            for index in 0..kernel.num_args()? {
                let name = type_name(kernel, index)?.0;
                if name != "void" && !self.0.contains_key(&name) && !names.contains(&name) {
                    names.push(name);
                }
            }
        }
        Ok(names)
    }

    /// A kernel that writes two numbers for each name: its size, and its place in `number_types` from 1.
    pub fn probe(names: &[String]) -> String {
        let mut text = format!("__kernel void {PROBE_KERNEL}(__global ulong* portproof_out) {{\n");
        for (index, name) in names.iter().enumerate() {
            let _ = writeln!(text, "portproof_out[{}] = sizeof({name});", 2 * index);
            // To the compiler `signed char` is not `char`, which is the first of the list.
            let numbers = number_types().map(|(number, _)| number).enumerate();
            for (place, number) in numbers.chain([(0, "signed char".to_owned())]) {
                let test = format!(
                    "if (__builtin_types_compatible_p({name}, {number})) portproof_out[{}] = {};",
                    2 * index + 1,
                    place + 1
                );
                let _ = match number.as_str() {
                    "half" => writeln!(text, "{test}"),
                    _ if number.starts_with("half") => continue,
                    _ if number.starts_with("double") => writeln!(text, "#ifdef cl_khr_fp64\n{test}\n#endif"),
                    _ => writeln!(text, "{test}"),
                };
            }
        }
        text + "}\n"
    }

    pub fn learn(&mut self, names: Vec<String>, answers: &[u64]) {
        for (name, answer) in names.into_iter().zip(answers.chunks_exact(2)) {
            let number = (answer[1] as usize).checked_sub(1).and_then(|place| number_types().nth(place));
            let bytes = answer[0] as usize;
            // Where OpenCL lays out a CUDA type differently or lacks it, a port has a struct such as `cuda_float3`.
            let stands_for = || {
                number_types().find_map(|(number, value)| match value {
                    ValueType::Number { scalar, lanes, .. }
                        if name.ends_with(&format!("_{number}")) && bytes == lanes * scalar.bytes() =>
                    {
                        Some(ValueType::Number { scalar, lanes, bytes })
                    }
                    _ => None,
                })
            };
            let value =
                number.map(|(_, value)| value).or_else(stands_for).unwrap_or(ValueType::Struct { bytes });
            self.0.insert(name, value);
        }
    }

    pub fn describe(
        &self,
        name: &str,
        kernel: &ClKernel,
        device: cl_device_id,
    ) -> Result<Kernel, BackendError> {
        let parameters = (0..kernel.num_args()?).map(|index| self.parameter(kernel, index));
        let required = kernel.get_compile_work_group_size(device)?;
        Ok(Kernel {
            name: name.to_owned(),
            parameters: parameters.collect::<Result<_, _>>()?,
            embedded: Vec::new(),
            flat_axes: String::new(),
            block_threads: kernel.get_work_group_size(device)? as u64,
            required_block: match required[..] {
                [x, y, z] if x != 0 => Some([x as u32, y as u32, z as u32]),
                _ => None,
            },
            static_shared_bytes: kernel.get_local_mem_size(device)?,
        })
    }

    fn parameter(&self, kernel: &ClKernel, index: u32) -> Result<Parameter, BackendError> {
        let (name, is_pointer) = type_name(kernel, index)?;
        if !is_pointer && (name == "sampler_t" || name.starts_with("image") && name.ends_with("_t")) {
            return Err(BackendError::Unsupported(format!(
                "a case cannot supply a parameter of type {name}"
            )));
        }
        let value = self.0.get(&name).copied().unwrap_or(ValueType::Struct { bytes: 0 });
        let space = kernel.get_arg_address_qualifier(index)?;
        let kind = if space == CL_KERNEL_ARG_ADDRESS_LOCAL {
            ParameterKind::Local
        } else if space == CL_KERNEL_ARG_ADDRESS_PRIVATE {
            ParameterKind::Value(value)
        } else {
            ParameterKind::Pointer {
                // A typedef of a pointer hides what it points at.
                to: (is_pointer && name != "void").then_some(value),
                constant: space == CL_KERNEL_ARG_ADDRESS_CONSTANT,
            }
        };
        Ok(Parameter { name: Some(kernel.get_arg_name(index)?), kind, only_reads: false })
    }
}

/// Makes a parameter that takes a large struct in a buffer look like the struct. Says whether it was one.
pub(super) fn unwrap_large(parameter: &mut Parameter, manifest: &Manifest, kernel: &str) -> bool {
    let name = parameter.name.as_deref().and_then(|name| name.strip_suffix(IN_BUFFER));
    let name = manifest.large_parameters(kernel).find(|&large| Some(large) == name);
    let (Some(name), ParameterKind::Pointer { to: Some(value), .. }) = (name, parameter.kind) else {
        return false;
    };
    (parameter.name, parameter.kind) = (Some(name.to_owned()), ParameterKind::Value(value));
    true
}

/// A parameter's type without its star, and whether it had one.
fn type_name(kernel: &ClKernel, index: u32) -> Result<(String, bool), BackendError> {
    let name = kernel.get_arg_type_name(index)?;
    Ok((name.trim_end_matches(['*', ' ']).to_owned(), name.contains('*')))
}

/// A kernel's parameters that stand for pointers in structs and variables. Both names and `symbols` are CUDA's.
pub(super) fn inner_pointers(manifest: &Manifest, name: &str, symbols: &[String]) -> Vec<EmbeddedPointer> {
    let (own_name, variables) = (manifest.name_of(name), manifest.variables());
    let pointers = manifest.notes.iter().filter_map(|note| match note {
        Note::Pointer { kernel, parameter, offset_bytes, container } if *kernel == own_name => {
            let is_variable = variables.iter().any(|(variable, _)| variable == container);
            let symbol = symbols.iter().find(|symbol| is_variable && manifest.name_of(symbol) == *container);
            Some(EmbeddedPointer {
                parameter: parameter.clone(),
                container: symbol.map_or(container.clone(), |symbol| plain_name(symbol)),
                is_in_symbol: symbol.is_some(),
                offset_bytes: *offset_bytes,
            })
        }
        _ => None,
    });
    pointers.collect()
}
