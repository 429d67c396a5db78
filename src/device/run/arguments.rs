//! Matches a launch's arguments with the kernel's signature, and converts them without loss.

use super::Buffer;
use super::links::{HeldLink, Link, Linked, check_surfaces, follow_links};
use super::storage::{Slot, same_bits};
use crate::base::array::{Element, Number, Scalar};
use crate::base::element::{ElementType, PORT_TEXTURE_BYTES};
use crate::base::error::{Error, ErrorKind};
use crate::device::backend::{
    Api, Argument, Backend, Device, EmbeddedPointer, Kernel, Parameter, ParameterKind, Target, ValueType,
};

/// A kernel argument. Buffers, numbers, `bool` and arrays (for vectors such as `float4`) convert with `into`.
#[derive(Clone, Debug)]
pub struct Arg(pub(crate) Value);

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Buffer(Buffer),
    Null,
    Bool(bool),
    Number(Number),
    Lanes(Vec<Number>),
    /// With its type, unless it was given as plain bytes.
    Struct(Linked, Option<std::sync::Arc<ElementType>>),
    /// A texture or surface object.
    Texture(Link),
    Local(usize),
}

impl Arg {
    /// A struct by value, as its bytes, padding included.
    pub fn bytes(bytes: &[u8]) -> Self {
        Self(Value::Struct(Linked { bytes: bytes.to_vec(), links: Vec::new() }, None))
    }

    /// An OpenCL `__local` pointer to this many bytes.
    pub fn local(bytes: usize) -> Self {
        Self(Value::Local(bytes))
    }
}

fn number_of<T: Element>(value: T) -> Number {
    T::SCALAR.decode(bytemuck::bytes_of(&value))
}

macro_rules! numbers_are_arguments {
    ($($number:ty),*) => {
        $(impl From<$number> for Arg {
            fn from(value: $number) -> Self {
                Self(Value::Number(number_of(value)))
            }
        })*
    };
}
numbers_are_arguments!(i8, u8, i16, u16, i32, u32, i64, u64, f32, f64);

impl From<usize> for Arg {
    fn from(value: usize) -> Self {
        (value as u64).into()
    }
}

impl From<bool> for Arg {
    fn from(value: bool) -> Self {
        Self(Value::Bool(value))
    }
}

impl From<Buffer> for Arg {
    fn from(buffer: Buffer) -> Self {
        Self(Value::Buffer(buffer))
    }
}

impl<T: Element, const LANES: usize> From<[T; LANES]> for Arg {
    fn from(lanes: [T; LANES]) -> Self {
        Self(Value::Lanes(lanes.map(number_of).to_vec()))
    }
}

pub(super) struct Bound {
    pub arguments: Vec<Argument>,
    /// The slots that the kernel can reach.
    pub slots: Vec<usize>,
    /// A slot for each time that it has one through a pointer to `const`.
    pub read_only: Vec<usize>,
    pub textures: Vec<Target>,
}

impl super::Run {
    pub(super) fn bind(&mut self, kernel: usize, given: &[Arg], local_bytes: usize) -> Result<Bound, Error> {
        self.refresh_links()?;
        bind(
            &self.built.kernels[kernel],
            given,
            local_bytes,
            &self.slots,
            &self.held_links,
            self.backend.as_mut(),
        )
    }
}

fn bind(
    kernel: &Kernel,
    given: &[Arg],
    shared_bytes: usize,
    slots: &[Slot],
    held_links: &[HeldLink],
    backend: &mut dyn Backend,
) -> Result<Bound, Error> {
    let implied = implied_arguments(kernel, given, shared_bytes, slots, held_links);
    let expected = implied.iter().filter(|implied| implied.is_none()).count();
    if given.len() != expected {
        let wanted = kernel.parameters.iter().zip(&implied).filter(|(_, implied)| implied.is_none());
        let describe = |(parameter, _): (&Parameter, _)| match &parameter.name {
            Some(name) => format!("{name}: {}", parameter.kind),
            None => parameter.kind.to_string(),
        };
        let is_pointer = |parameter: &Parameter| matches!(parameter.kind, ParameterKind::Pointer { .. });
        let may_be_symbol = backend.device().api == Api::Opencl
            && given.len() < expected
            && kernel.parameters.iter().skip(given.len()).any(is_pointer);
        let message = format!(
            "`{}` takes {expected} arguments ({}), but {} are given{}",
            kernel.name,
            wanted.map(describe).collect::<Vec<_>>().join(", "),
            given.len(),
            if may_be_symbol { "; one that stands for a CUDA variable must be under [symbols]" } else { "" }
        );
        return Err(Error::new(ErrorKind::Mismatch, message));
    }
    let mut given = given.iter().map(|argument| &argument.0);
    let values: Vec<&Value> =
        implied.iter().map_while(|implied| implied.as_ref().or_else(|| given.next())).collect();
    let in_symbols = held_links.iter().filter(|held| slots[held.slot].is_symbol);
    let mut reached: Vec<Link> = in_symbols.map(|held| held.link).collect();
    let mut arguments = Vec::with_capacity(values.len());
    let mut read_only = Vec::new();
    for (position, (parameter, &value)) in kernel.parameters.iter().zip(&values).enumerate() {
        let embedded = if implied[position].is_some() { kernel.embedded_pointer(parameter) } else { None };
        let mut replacement = embedded
            .and_then(|embedded| embedded_buffer(embedded, kernel, &values, slots, held_links))
            .map(Value::Buffer);
        // No OpenCL kernel may take a pointer to a pointer, so a port has a hole there too.
        let is_hole = kernel.embedded.iter().any(|own| parameter.name.as_ref() == Some(&own.container));
        if is_hole
            && matches!((value, parameter.kind), (Value::Buffer(_) | Value::Null, ParameterKind::Value(_)))
        {
            replacement = Some(Value::Number(Number::Integer(0)));
        }
        // The case has matched the buffer with its field's type, and texels are plain bytes to a port.
        let kind = match parameter.kind {
            ParameterKind::Pointer { constant, .. } if embedded.is_some() => {
                ParameterKind::Pointer { to: None, constant }
            }
            kind => kind,
        };
        arguments.push(convert(kind, replacement.as_ref().unwrap_or(value), slots, backend).map_err(
            |error| {
                let name = parameter.name.as_ref().map(|name| format!(" (`{name}`)")).unwrap_or_default();
                error.within(format!("argument {}{name} of `{}`", position + 1, kernel.name))
            },
        )?);
        reached.extend(value.links());
        if let (&Value::Buffer(buffer), None) = (value, &implied[position]) {
            reached.push(Link { offset_bytes: 0, buffer, texture: None });
            read_only.extend(parameter.only_reads.then_some(buffer.slot));
        }
    }
    follow_links(&mut reached, held_links, slots);
    check_surfaces(&reached, slots)?;
    let symbols = (0..slots.len()).filter(|&slot| slots[slot].is_symbol);
    let textures = reached.iter().filter(|link| link.texture.is_some()).map(|link| link.target(slots));
    Ok(Bound {
        arguments,
        slots: symbols.chain(reached.iter().map(|link| link.buffer.slot)).collect(),
        read_only,
        textures: textures.collect::<Result<_, _>>()?,
    })
}

impl Value {
    fn links(&self) -> &[Link] {
        match self {
            Self::Struct(packed, _) => &packed.links,
            Self::Texture(link) => std::slice::from_ref(link),
            _ => &[],
        }
    }
}

/// The buffer that the case put at a place in another argument, or in a symbol.
fn embedded_buffer(
    embedded: &EmbeddedPointer,
    kernel: &Kernel,
    values: &[&Value],
    slots: &[Slot],
    held_links: &[HeldLink],
) -> Option<Buffer> {
    let is_there = |link: &&Link| link.offset_bytes == embedded.offset_bytes;
    let link = if embedded.is_in_symbol {
        held_links
            .iter()
            .filter(|of| slots[of.slot].name == embedded.container)
            .map(|of| &of.link)
            .find(is_there)
    } else {
        let is_container = |parameter: &Parameter| parameter.name.as_ref() == Some(&embedded.container);
        match values[kernel.parameters.iter().position(is_container)?] {
            Value::Buffer(buffer) => return Some(*buffer),
            container => container.links().iter().find(is_there),
        }
    };
    link.map(|link| link.buffer)
}

/// For each parameter, the argument that the launch does not spell out. A port takes as parameters
/// what CUDA has without any: symbols, by their names, and dynamic shared memory.
fn implied_arguments(
    kernel: &Kernel,
    given: &[Arg],
    shared_bytes: usize,
    slots: &[Slot],
    held_links: &[HeldLink],
) -> Vec<Option<Value>> {
    if given.len() >= kernel.parameters.len() {
        return vec![None; kernel.parameters.len()];
    }
    let gives_local = given.iter().any(|argument| matches!(argument.0, Value::Local(_)));
    let locals = kernel.parameters.iter().filter(|parameter| parameter.kind == ParameterKind::Local).count();
    let implied = |parameter: &Parameter| match parameter.kind {
        ParameterKind::Local if locals == 1 && !gives_local && shared_bytes > 0 => {
            Some(Value::Local(shared_bytes))
        }
        // It is looked up once its container has a value.
        ParameterKind::Pointer { .. } if kernel.embedded_pointer(parameter).is_some() => Some(Value::Null),
        ParameterKind::Pointer { .. } => {
            let named = |slot: &Slot| slot.is_symbol && Some(&slot.name) == parameter.name.as_ref();
            let slot = slots.iter().position(named)?;
            // A symbol that is one pointer or texture stands for its buffer.
            let is_whole = |symbol: &&HeldLink| {
                symbol.slot == slot && symbol.link.bytes(Api::Opencl) == slots[slot].kind.layout.bytes()
            };
            Some(Value::Buffer(
                held_links
                    .iter()
                    .find(is_whole)
                    .map_or(Buffer { slot, offset: 0 }, |symbol| symbol.link.buffer),
            ))
        }
        _ => None,
    };
    kernel.parameters.iter().map(implied).collect()
}

fn mismatch(message: String) -> Error {
    Error::new(ErrorKind::Mismatch, message)
}

fn convert(
    kind: ParameterKind,
    value: &Value,
    slots: &[Slot],
    backend: &mut dyn Backend,
) -> Result<Argument, Error> {
    let device = backend.device();
    let is_port = device.api == Api::Opencl;
    let pack = |scalar: Scalar, numbers: &[Number], size: usize| {
        let mut bytes = Vec::with_capacity(size);
        numbers
            .iter()
            .try_for_each(|&number| scalar.encode(number, &mut bytes))
            .map_err(|e| mismatch(e.to_string()))?;
        bytes.resize(size, 0);
        Ok(Argument::Value(bytes))
    };
    use ParameterKind::{Local, Pointer, Value as By};
    match (kind, value) {
        (Pointer { to, constant, .. }, Value::Buffer(buffer)) => {
            pointer(to, constant, *buffer, slots, device)
        }
        // A port by hand may take the texels alone.
        (Pointer { to, constant, .. }, Value::Texture(link)) if is_port => {
            pointer(to, constant, link.buffer, slots, device)
        }
        (By(ValueType::Struct { bytes: PORT_TEXTURE_BYTES }), Value::Texture(link)) if is_port => {
            link.encode(slots, backend).map(Argument::Value)
        }
        (By(ValueType::Number { scalar: Scalar::U64, lanes: 1, .. }), Value::Texture(link)) if !is_port => {
            link.encode(slots, backend).map(Argument::Value)
        }
        (Pointer { .. }, Value::Null) => Ok(Argument::Null),
        (Local, Value::Local(0)) => Err(Error::bad_input("local memory must be at least one byte")),
        (Local, Value::Local(bytes)) => Ok(Argument::Local(*bytes)),
        (By(ValueType::Bool), Value::Bool(truth)) => Ok(Argument::Value(vec![u8::from(*truth)])),
        (By(ValueType::Bool), Value::Number(Number::Integer(bit @ (0 | 1)))) => {
            Ok(Argument::Value(vec![*bit as u8]))
        }
        // OpenCL has no bool parameters, so a port takes an integer.
        (By(ValueType::Number { scalar, lanes: 1, bytes }), Value::Bool(truth)) if !scalar.is_float() => {
            pack(scalar, &[Number::Integer((*truth).into())], bytes)
        }
        // OpenCL passes no half by value, so a port takes its bits.
        (
            By(ValueType::Number { scalar: Scalar::U16, lanes: 1, .. } | ValueType::Struct { bytes: 2 }),
            Value::Number(half @ Number::Float(_)),
        ) if is_port => pack(Scalar::F16, &[*half], 2),
        (By(ValueType::Number { scalar, lanes: 1, bytes }), Value::Number(number)) => {
            pack(scalar, &[*number], bytes)
        }
        (By(ValueType::Number { scalar, lanes, bytes }), Value::Lanes(numbers)) if numbers.len() == lanes => {
            pack(scalar, numbers, bytes)
        }
        (By(ValueType::Struct { bytes }), Value::Struct(packed, _))
            if bytes == packed.bytes.len() || bytes == 0 =>
        {
            packed.encode(slots, backend).map(Argument::Value)
        }
        _ => Err(mismatch(format!("it has the type {kind}, but {} is given", describe(value)))),
    }
}

fn pointer(
    to: Option<ValueType>,
    constant: bool,
    buffer: Buffer,
    slots: &[Slot],
    device: &Device,
) -> Result<Argument, Error> {
    let slot = slots.get(buffer.slot).ok_or_else(|| Error::bad_input("the buffer belongs to another run"))?;
    let (name, kind) = (&slot.name, &slot.kind);
    let held = kind.layout.scalar;
    let fits = match to {
        Some(ValueType::Pointer) => kind.element.is_link(),
        Some(ValueType::Struct { bytes }) => {
            !kind.holds_structs() || bytes == 0 || bytes == kind.element.bytes()
        }
        Some(ValueType::Bool) => held.bytes() == 1,
        // OpenCL code commonly carries halves as ushort.
        Some(ValueType::Number { scalar: Scalar::U16, .. }) if held == Scalar::F16 => true,
        Some(ValueType::Number { scalar, .. }) => kind.holds_structs() || same_bits(scalar, held),
        None => true,
    };
    if !fits && let Some(to) = to {
        let held = if kind.holds_structs() {
            format!("structs of {} bytes", kind.element.bytes())
        } else {
            held.to_string()
        };
        return Err(mismatch(format!("it points to {to}, but `{name}` holds {held}")));
    }
    let (bytes, most) = (slot.bytes_from(buffer)?, device.limits.constant_bytes);
    if constant && bytes as u64 > most {
        let message = format!("`{name}` has {bytes} bytes, and the device's constant memory {most}");
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    if slot.is_symbol && device.api != Api::Opencl {
        return Err(mismatch(format!(
            "`{name}` is a symbol, which CUDA kernels reach by name and not as an argument"
        )));
    }
    Ok(Argument::Pointer(slot.address(buffer, 0)?))
}

fn describe(value: &Value) -> String {
    match value {
        Value::Buffer(_) => "a buffer".into(),
        Value::Null => "a null pointer".into(),
        Value::Bool(truth) => truth.to_string(),
        Value::Number(number) => format!("the number {number}"),
        Value::Lanes(lanes) => format!("an array of {} numbers", lanes.len()),
        Value::Struct(packed, _) => format!("a struct of {} bytes", packed.bytes.len()),
        Value::Texture(_) => "a texture".into(),
        Value::Local(_) => "local memory".into(),
    }
}
