//! Asks a compiler for the types of kernels' parameters and of the variables that they name.
//!
//! A kernel made for the purpose writes them out, so typedefs, templates and base classes resolve as they
//! do for the application, and no libclang is needed.

use std::collections::HashMap;
use std::fmt::Write;

use super::type_reader::{TypeReader, as_spelt};
use crate::base::element::{ElementType, LinkPlace};
use crate::base::error::{Error, ErrorKind};
use crate::base::files;
use crate::capture::trace::CapturedKernel;
use crate::device::backend::{self, Address, Api, Argument, Device, Launch, Math, Program, Selector};
use crate::source::frontend::outline::SymbolOutline;
use crate::source::frontend::{self, KernelOutline, Outline};
use crate::source::kernel_names;
use crate::source::sources::Sources;

const KERNEL: &str = "portproof_describe_types";
const MOST_WORDS: usize = 1 << 20;
/// Members of the toolkit's classes, such as `dim3`, `cudaPitchedPtr` and `cudaExtent`.
const COMMON_MEMBERS: [&str; 11] =
    ["x", "y", "z", "w", "ptr", "pitch", "xsize", "ysize", "width", "height", "depth"];
const PITCHED_POINTER: [&str; 2] = ["cudaPitchedPtr", "ptr"];

#[derive(Clone, Debug)]
pub(in crate::capture) struct Signature {
    pub kernel: CapturedKernel,
    /// The offset and size of each argument, when they are packed.
    pub places: Vec<[u64; 2]>,
    pub symbols: Vec<SymbolSignature>,
    /// What the fields lead to that a case declares as `void*`, by their struct and their name.
    pointees: HashMap<[String; 2], ElementType>,
}

impl Signature {
    /// What a pointer leads to. `None` is `void`.
    pub fn pointee(&self, link: &LinkPlace<'_>) -> Option<ElementType> {
        match link.element {
            ElementType::Pointer { to: Some(to), .. } => Some((**to).clone()),
            _ => self.pointees.get(&[link.owner, link.name].map(String::from)).cloned(),
        }
    }
}

#[derive(Clone, Debug)]
pub(in crate::capture) struct SymbolSignature {
    pub name: String,
    pub element: ElementType,
    pub count: usize,
    pub is_initialised: bool,
}

/// `kernels` are instances by name, each with its kernel in `outline`.
pub(super) fn describe(
    sources: &Sources,
    outline: &Outline,
    kernels: &[(String, &KernelOutline)],
    device: &Device,
) -> Result<Vec<Signature>, Error> {
    let mut members: Vec<&str> = outline.members.keys().map(String::as_str).chain(COMMON_MEMBERS).collect();
    members.sort_unstable();
    members.dedup();
    let symbols = |kernel: &KernelOutline| {
        let reached = outline.symbols.iter().filter(|symbol| kernel.symbols.contains(&symbol.name));
        reached.filter(|symbol| !is_fixed(symbol)).collect::<Vec<_>>()
    };
    let mut text = format!("{}\nnamespace portproof_capture {{\n", include_str!("describe.cuh"));
    let mut calls = String::new();
    for (id, name) in (1..).zip(&members) {
        let _ = writeln!(
            text,
            "#undef {name}
            template <class Path_, class T_> __device__ auto try_{id}_(Out_& out_, T_* object_, int)
                -> decltype(is_member_(&T_::{name}), void(&object_->{name}))
            {{ member_<Path_>(out_, {id}, object_, &object_->{name}); }}
            template <class Path_, class T_> __device__ void try_{id}_(Out_&, T_*, long) {{}}"
        );
        let _ = writeln!(calls, "try_{id}_<Path_>(out_, object_, 0);");
    }
    text += &format!(
        "template <class Path_, class T_> __device__ void members_(Out_& out_, T_* object_) {{ {calls} }}\n}}\n"
    );
    calls.clear();
    for (at, (instance, kernel)) in kernels.iter().enumerate() {
        let _ =
            writeln!(text, "typedef decltype({}) portproof_kernel_{at}_;", kernel_names::address(instance));
        let _ = writeln!(calls, "portproof_capture::kernel_(out_, portproof_kernel_{at}_());");
        for symbol in symbols(kernel) {
            let _ = writeln!(
                calls,
                "portproof_capture::array_<portproof_capture::Classes_<>, decltype({})>(out_);",
                symbol.name
            );
        }
    }
    text += &format!(
        "__global__ void {KERNEL}(unsigned* words_) {{ portproof_capture::Out_ out_{{words_, 0, {MOST_WORDS}}}; {calls} }}\n"
    );

    let words = run(sources, &text, device)?;
    let mut reader = TypeReader::new(&words, &members, outline);
    let each = kernels.iter().map(|(instance, kernel)| {
        let (mut parameters, mut places, mut end) = (Vec::new(), Vec::new(), 0u64);
        for position in 0..reader.word()? {
            // A pack has one name for many parameters.
            let written = kernel.parameters.get(position).or(kernel.parameters.last());
            let name = written.and_then(|written| written.name.clone());
            let (alignment, element) = (reader.word()?, reader.element()??);
            let offset = end.next_multiple_of(alignment.max(1) as u64);
            places.push([offset, element.bytes() as u64]);
            end = offset + element.bytes() as u64;
            let element = as_spelt(element, written.map(|written| written.spelling.as_str()));
            parameters.push((name.unwrap_or_else(|| format!("argument{}", position + 1)), element));
        }
        let symbols = symbols(kernel).into_iter().map(|symbol| {
            let (count, element) = (reader.word()?, as_spelt(reader.element()??, [symbol.spelling.as_str()]));
            Some(SymbolSignature {
                name: symbol.name.clone(),
                element,
                count,
                is_initialised: symbol.initialised,
            })
        });
        let symbols = symbols.collect::<Option<_>>()?;
        let mut pointees = reader.take_pointees();
        pointees.extend(pitched_element(kernel).map(|element| (PITCHED_POINTER.map(String::from), element)));
        Some(Signature {
            kernel: CapturedKernel { name: instance.clone(), parameters },
            places,
            symbols,
            pointees,
        })
    });
    let unreadable =
        || Error::new(ErrorKind::Unsupported, "a case has no words for the types of its parameters");
    each.collect::<Option<_>>().ok_or_else(unreadable)
}

/// What 3D pitched memory holds, if a kernel casts pointers to `char`, to find a row, and to only one other type.
fn pitched_element(kernel: &KernelOutline) -> Option<ElementType> {
    match Vec::from_iter(kernel.pointer_casts.iter().filter(|name| *name != "char"))[..] {
        [only] => crate::case::from_c(only).filter(|element| element.lanes().is_some()),
        _ => None,
    }
}

/// Whether a variable always holds what the source gives it.
fn is_fixed(symbol: &SymbolOutline) -> bool {
    let is_const = symbol.spelling.split(' ').any(|word| matches!(word, "const" | "constexpr"));
    symbol.initialised && is_const && !symbol.spelling.contains('*')
}

fn run(sources: &Sources, text: &str, device: &Device) -> Result<Vec<u32>, Error> {
    let scratch = files::scratch_folder()?;
    let [path, opened] = ["describe.cu", "opened.cu"].map(|name| scratch.path().join(name));
    files::write(&path, text.as_bytes())?;
    files::write(&opened, with_classes_open(&frontend::device_code(sources)?.text).as_bytes())?;
    let mut opened = Sources { files: vec![opened, path.clone()], ..sources.clone() };
    let sources = Sources { files: [&sources.files[..], &[path]].concat(), ..sources.clone() };
    // A GPU in exclusive mode is the application's alone.
    let open = || {
        let on_host = |_| backend::open(Selector::any(Api::Host).first()?);
        backend::open(device.clone()).or_else(on_host)
    };
    let build = |sources: Sources| {
        let (mut backend, kernels) = (open()?, vec![KERNEL.into()]);
        let program =
            Program { sources, flags: vec![], math: Math::Strict, kernels, symbols: vec![], probe: None };
        backend.build(&program).map(|_| backend)
    };
    // With every member public nothing is laid out differently, but not every source puts up with it.
    opened.defines.extend(["private", "protected"].map(|word| (word.to_owned(), "public".to_owned())));
    let mut backend = build(opened).or_else(|_| build(sources))?;
    let out = Address { memory: backend.allocate(4 * MOST_WORDS)?, offset_bytes: 0 };
    let arguments = vec![Argument::Pointer(out)];
    backend.launch(&Launch {
        kernel: 0,
        grid: [1; 3],
        block: [1; 3],
        shared_bytes: 0,
        arguments,
        textures: vec![],
    })?;
    backend.finish()?;
    let mut words = vec![0; MOST_WORDS];
    backend.read(out, bytemuck::cast_slice_mut(&mut words))?;
    Ok(words)
}

/// The source with `struct` in place of each `class` that starts a definition.
fn with_classes_open(text: &str) -> String {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut opened = String::new();
    for (at, part) in text.split("class ").enumerate() {
        let after_name = part.trim_start().trim_start_matches(is_word).trim_start();
        let is_definition =
            !opened.ends_with(is_word) && ["{", ":", "final"].iter().any(|next| after_name.starts_with(next));
        opened += if at == 0 {
            ""
        } else if is_definition {
            "struct "
        } else {
            "class "
        };
        opened += part;
    }
    opened
}
