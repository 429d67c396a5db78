//! A C header with one typed launch function for each kernel of a port.
//!
//! A launch takes the CUDA kernel's own parameters, in their order. The header supplies those that
//! migration added, so the application's call reads as its `<<<grid, block, shared>>>` did.

use std::collections::{BTreeMap, BTreeSet};

use super::builtins::type_name;
use super::clang::{Clang, ClangType};
use super::{Added, HostVariable, Translation};
use crate::base::array::Scalar;
use crate::base::error::{Error, ErrorKind};
use crate::source::frontend::plain_name;
use crate::source::manifest::INITIALISER;

const TEMPLATE: &str = include_str!("host_header.h");

/// What a launch function names itself.
const OWN_NAMES: [&str; 7] = ["module", "queue", "grid", "block", "shared_bytes", "kernel", "error"];

/// The guard of each part of the template that a port may not need, and a word that shows that it does.
const OPTIONAL_PARTS: [(&str, &str); 3] = [
    ("PORTPROOF_VARIABLES", "portproof_zeros"),
    ("PORTPROOF_POINTERS", "portproof_set_address"),
    ("PORTPROOF_TEXTURES", "texture"),
];

/// What a launch function takes for CUDA's pointers.
#[derive(Clone, Copy, PartialEq)]
enum Pointers {
    Buffers,
    /// In shared virtual memory.
    Addresses,
}

struct Launcher {
    /// As CUDA has it, made an identifier.
    name: String,
    name_in_port: String,
    parameters: Vec<(String, LaunchParameter)>,
    /// The axes along which a block may have only one thread.
    flat_axes: String,
}

enum LaunchParameter {
    Buffer,
    /// A number, or a vector with this many lanes.
    Numbers(Scalar, usize),
    /// A struct, with its name and size. The application has its own definition.
    Record {
        name: String,
        bytes: u64,
        has_textures: bool,
    },
    /// A texture or surface object.
    Texture,
    /// The texels of the texture that is the parameter with this number.
    Texels(usize),
    /// The buffer of a variable, with the name of its field in the module.
    Variable(String),
    /// A pointer in a variable, with the name of its field in the module.
    HeldPointer(String),
    DynamicShared,
}

/// The header for a translation that is written to a file called `port_file`.
pub(crate) fn host_header(translation: &Translation, port_file: &str) -> Result<String, Error> {
    // The port keeps the author's typedefs, so libclang is asked what its parameters really are.
    let clang = Clang::load()?;
    let flags = "-x cl -cl-std=CL1.2 -target spir64 -Xclang -finclude-default-header -Xclang -fdeclare-opencl-builtins";
    let resources = clang.resources.iter().map(String::as_str);
    let unit = clang.parse(&translation.text, &flags.split(' ').chain(resources).collect::<Vec<_>>());
    let unit =
        unit.ok_or_else(|| Error::new(ErrorKind::NoVerdict, format!("libclang could not read {port_file}")))?;
    let functions: BTreeMap<_, _> =
        unit.root().children().into_iter().map(|child| (child.name(), child.arguments())).collect();

    let (mut kernels, mut pointers) = (Vec::new(), BTreeSet::new());
    let variable = |name: &str| translation.variables.iter().find(|variable| variable.name == name);
    let buffer_of = |name: &str| {
        LaunchParameter::Variable(variable(name).map_or(name, |found| &found.name_in_code).into())
    };
    for kernel in &translation.kernels {
        let Some((name_in_port, declared)) =
            kernel.opencl_name.as_ref().and_then(|name| functions.get_key_value(name))
        else {
            continue;
        };
        let texture =
            |name: &str| kernel.parameters.iter().position(|found| found.is_texture && found.name == name);
        let parameters = kernel.parameters.iter().zip(declared).map(|(parameter, declared)| {
            let kind = match (&parameter.added, numbers(declared.ty())) {
                (Some(Added::Variable { .. }), _) => buffer_of(&parameter.name),
                (Some(Added::Pointer { container, .. }), _) if texture(container).is_some() => texture(container).map_or(LaunchParameter::Buffer, LaunchParameter::Texels),
                (Some(Added::Pointer { container, member, .. }), _) => {
                    variable(container).map_or(LaunchParameter::Buffer, |container| {
                        let field = plain_name(&format!("{}{member}", container.name_in_code));
                        pointers.insert(field.clone());
                        LaunchParameter::HeldPointer(field)
                    })
                }
                (Some(Added::DynamicShared), _) => LaunchParameter::DynamicShared,
                _ if parameter.is_pointer => LaunchParameter::Buffer,
                _ if parameter.is_texture => LaunchParameter::Texture,
                (_, Some((scalar, lanes))) => LaunchParameter::Numbers(scalar, lanes),
                _ => LaunchParameter::Record {
                    name: parameter.opencl_type.trim_end_matches("_plain").into(),
                    bytes: parameter.bytes,
                    has_textures: kernel.parameters.iter().any(|other| {
                        matches!(&other.added, Some(Added::Pointer { container, member, .. }) if *container == parameter.name && member.ends_with(".texels"))
                    }),
                },
            };
            let is_container = |other: &super::PortParameter| matches!(&other.added, Some(Added::Pointer { container, .. }) if *container == parameter.name);
            let name = if kernel.parameters.iter().any(is_container) { parameter.name.strip_suffix("_plain") } else { None };
            (name.unwrap_or(&parameter.name).to_owned(), kind)
        });
        // Two CUDA names can have one plain form, but their names in the port differ.
        let name = plain_name(&kernel.cuda_name);
        let is_shared =
            translation.kernels.iter().filter(|other| plain_name(&other.cuda_name) == name).count() > 1;
        let name = if is_shared { name_in_port.clone() } else { name };
        let flat_axes = kernel.needs.as_ref().map_or(String::new(), |needs| needs.flat_axes.clone());
        kernels.push(Launcher {
            name,
            flat_axes,
            name_in_port: name_in_port.clone(),
            parameters: parameters.collect(),
        });
    }
    if let Some(declared) = functions.get(INITIALISER) {
        let parameters =
            declared.iter().map(|parameter| (parameter.name(), buffer_of(&parameter.name()))).collect();
        kernels.push(Launcher {
            name: INITIALISER.into(),
            name_in_port: INITIALISER.into(),
            parameters,
            flat_axes: String::new(),
        });
    }
    Ok(render(port_file, &kernels, &translation.variables, &pointers))
}

/// The element and the lanes of a number or a vector.
fn numbers(ty: ClangType) -> Option<(Scalar, usize)> {
    let ty = ty.canonical();
    let ty = match ty.declaration() {
        Some(declaration) if ty.kind() == clang_sys::CXType_Enum => declaration.enum_integer().canonical(),
        _ => ty,
    };
    // As in `const __private unsigned int __attribute__((ext_vector_type(2)))`.
    let spelling = ty.spelling();
    let is_name = |word: &&str| !word.starts_with("__") && !["const", "volatile", "signed"].contains(word);
    let name = spelling.split(' ').filter(is_name).collect::<String>().replace("unsigned", "u");
    let scalar = Scalar::ALL.into_iter().find(|&scalar| type_name(scalar) == name)?;
    (ty.kind() != clang_sys::CXType_Record).then_some((scalar, ty.bytes()? as usize / scalar.bytes()))
}

fn render(
    port_file: &str,
    kernels: &[Launcher],
    variables: &[HostVariable],
    pointers: &BTreeSet<String>,
) -> String {
    let stem = plain_name(port_file.strip_suffix(".cl").unwrap_or(port_file));
    let prefix =
        if stem.starts_with(|c: char| c.is_ascii_alphabetic()) { stem } else { format!("port_{stem}") };
    let (mut fields, mut releases, mut creations, mut launchers) = (vec![], vec![], vec![], vec![]);
    for HostVariable { name_in_code: name, bytes, is_texture, .. } in variables {
        if *is_texture {
            let pointer = pointers
                .iter()
                .find(|field| [format!("{name}_texels"), format!("{name}_object_texels")].contains(field));
            launchers.extend(pointer.map(|pointer| binder(&prefix, name, pointer)));
        }
        let field = format!("module->variable_{name}");
        fields.push(format!("    cl_mem variable_{name}; /* {bytes} bytes */\n"));
        releases.push(format!("    if ({field}) clReleaseMemObject({field});\n"));
        creations.push(step(&format!("portproof_zeros(queue, {bytes}, &{field})")));
    }
    fields.extend(pointers.iter().map(|name| format!("    cl_mem pointer_{name};\n")));
    for kernel in kernels {
        let Launcher { name, name_in_port, parameters, .. } = kernel;
        let field = format!("module->kernel_{name}");
        fields.push(format!("    cl_kernel kernel_{name};\n"));
        releases.push(format!("    if ({field}) clReleaseKernel({field});\n"));
        creations.push(format!(
            "    if (!error) {field} = clCreateKernel(program, \"{name_in_port}\", &error);\n"
        ));
        for (index, (_, parameter)) in parameters.iter().enumerate() {
            if let LaunchParameter::Variable(name) = parameter {
                creations.push(step(&format!(
                    "clSetKernelArg({field}, {index}, sizeof(cl_mem), &module->variable_{name})"
                )));
            }
        }
        if name == INITIALISER {
            creations.push(step(&format!(
                "portproof_enqueue(queue, {field}, portproof_dim(1, 1, 1), portproof_dim(1, 1, 1))"
            )));
        } else {
            launchers.push(launcher(&prefix, kernel, Pointers::Buffers));
            if parameters.iter().any(|(_, parameter)| matches!(parameter, LaunchParameter::Buffer)) {
                let at = launcher(&prefix, kernel, Pointers::Addresses);
                launchers.push(format!("\n#if CL_TARGET_OPENCL_VERSION >= 200{at}#endif\n"));
            }
        }
    }
    let lists =
        [("fields", fields), ("releases", releases), ("creations", creations), ("launchers", launchers)];
    let own: String = lists.iter().flat_map(|(_, lines)| lines).map(String::as_str).collect();
    let mut template = TEMPLATE.to_owned();
    for (guard, sign) in OPTIONAL_PARTS {
        let start = template.find(&format!("#ifndef {guard}\n")).unwrap_or_default();
        if !own.contains(sign)
            && let Some((part, _)) = template[start..].split_once("#endif\n\n")
        {
            template.replace_range(start..start + part.len() + "#endif\n\n".len(), "");
        }
    }
    let text = template.replace("${prefix}", &prefix).replace("${file}", port_file);
    lists.iter().fold(text, |text, (name, lines)| text.replace(&format!("${{{name}}}"), &lines.concat()))
}

/// A statement that makes the call unless an earlier one has failed.
fn step(call: &str) -> String {
    format!("    if (!error) error = {call};\n")
}

fn binder(prefix: &str, name: &str, pointer: &str) -> String {
    format!(
        "
/* Stands for cudaBindTexture and its kin. */
static inline cl_int {prefix}_bind_{name}({prefix}_module* module, cl_command_queue queue, portproof_texture texture)
{{
    cl_uchar bytes[40];
    portproof_describe(texture, bytes);
    module->pointer_{pointer} = texture.texels;
    return clEnqueueWriteBuffer(queue, module->variable_{name}, CL_TRUE, 0, sizeof bytes, bytes, 0, NULL, NULL);
}}
"
    )
}

fn launcher(
    prefix: &str,
    Launcher { name: kernel, parameters, flat_axes, .. }: &Launcher,
    pointers: Pointers,
) -> String {
    let (mut notes, mut declared) = (vec![], vec![]);
    let refusal = |axis| {
        format!(
            "    if (block.{axis} > 1) return CL_INVALID_WORK_GROUP_SIZE; /* They would repeat an update. */\n"
        )
    };
    let mut steps: Vec<String> = flat_axes.chars().map(refusal).collect();
    let mut taken: Vec<String> = OWN_NAMES.map(String::from).into();
    for (index, (name, parameter)) in parameters.iter().enumerate() {
        let mut name = if name.is_empty() { "unnamed".into() } else { name.clone() };
        let is_from_headers =
            ["cl_", "CL_", "clSetKernelArg", "portproof_"].iter().any(|start| name.starts_with(start));
        name.extend(is_from_headers.then_some('_'));
        while taken.contains(&name) {
            name.push('_');
        }
        taken.push(name.clone());
        let by_value = format!("sizeof {name}, &{name}");
        let (declaration, size_and_value) = match parameter {
            LaunchParameter::Variable(_) => continue,
            LaunchParameter::Texture => {
                declared.push(format!(",\n    portproof_texture {name}"));
                steps.push(step(&format!("portproof_set_texture(kernel, {index}, {name})")));
                continue;
            }
            LaunchParameter::Texels(texture) => {
                (None, format!("sizeof(cl_mem), &{}.texels", taken[OWN_NAMES.len() + texture]))
            }
            LaunchParameter::HeldPointer(field) => {
                (None, format!("sizeof(cl_mem), &module->pointer_{field}"))
            }
            // OpenCL refuses a size of zero, which CUDA allows.
            LaunchParameter::DynamicShared => (None, "shared_bytes < 16 ? 16 : shared_bytes, NULL".into()),
            LaunchParameter::Buffer if pointers == Pointers::Addresses => {
                declared.push(format!(",\n    const void* {name}"));
                steps.push(step(&format!("portproof_set_address(kernel, {index}, {name})")));
                continue;
            }
            LaunchParameter::Buffer => (Some("cl_mem".into()), by_value),
            LaunchParameter::Numbers(scalar, 1) => (Some(format!("cl_{}", type_name(*scalar))), by_value),
            LaunchParameter::Numbers(scalar, lanes) => {
                (Some(format!("cl_{}{lanes}", type_name(*scalar))), by_value)
            }
            LaunchParameter::Record { name: record, bytes, has_textures } => {
                let but = if *has_textures {
                    ",\n * but for 40 bytes from portproof_describe in the place of each texture"
                } else {
                    ""
                };
                notes.push(format!(
                    "/* `{name}` points to a {record} of {bytes} bytes, laid out as in CUDA{but}. */\n"
                ));
                (Some("const void*".into()), format!("{bytes}, {name}"))
            }
        };
        declared.extend(declaration.map(|of: String| format!(",\n    {of} {name}")));
        steps.push(step(&format!("clSetKernelArg(kernel, {index}, {size_and_value})")));
    }
    if !parameters.iter().any(|(_, parameter)| matches!(parameter, LaunchParameter::DynamicShared)) {
        steps.insert(0, "    (void)shared_bytes;\n".into());
    }
    let verb = if pointers == Pointers::Addresses { "launch_at" } else { "launch" };
    let [notes, declared, steps] = [notes, declared, steps].map(|lines| lines.concat());
    format!(
        "
{notes}static inline cl_int {prefix}_{verb}_{kernel}(
    const {prefix}_module* module, cl_command_queue queue, portproof_dim3 grid, portproof_dim3 block, size_t shared_bytes{declared})
{{
    cl_kernel kernel = module->kernel_{kernel};
    cl_int error = CL_SUCCESS;
{steps}    return error ? error : portproof_enqueue(queue, kernel, grid, block);
}}
"
    )
}
