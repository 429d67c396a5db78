//! Script values as numbers, kernel arguments and bytes.

use rhai::{Array, Dynamic, EvalAltResult, Map, Position};

use super::textures::Textured;
use crate::base::array::Number;
use crate::base::error::{Error, suggest};
use crate::case::buffers::Declared;
use crate::case::types::{ElementType, Form, Types};
use crate::device::run::{Arg, Buffer, Link, Linked, Value};

pub(super) type Fallible<T> = Result<T, Box<EvalAltResult>>;

impl From<Error> for Box<EvalAltResult> {
    /// Rhai fills in the position of the call. A script cannot catch it and carry on.
    fn from(error: Error) -> Self {
        EvalAltResult::ErrorTerminated(Dynamic::from(error), Position::NONE).into()
    }
}

pub(super) fn fail<T>(message: impl Into<String>) -> Fallible<T> {
    Err(Error::bad_input(message).into())
}

/// What `local(bytes)` gives.
#[derive(Clone)]
pub(super) struct Local(pub usize);

/// What a struct's name gives when it is called.
#[derive(Clone)]
pub(super) struct Packed {
    pub name: String,
    pub value: Linked,
}

fn describe(value: &Dynamic) -> String {
    match value.read_lock::<Packed>() {
        Some(packed) => format!("a struct `{}`", packed.name),
        None if value.is::<Buffer>() => "a buffer".into(),
        None if value.is::<Textured>() => "a texture".into(),
        None if value.is_unit() => "`()`".into(),
        None if value.is_array() => "an array".into(),
        None if value.is_map() => "a map; call the struct's name on it, as in `Params(#{ n: 1 })`".into(),
        None => format!("`{value}`"),
    }
}

pub(super) fn number(value: &Dynamic) -> Fallible<Number> {
    let unsigned = || value.read_lock::<u64>().map(|bits| Number::Integer((*bits).into()));
    let number = (value.as_int().map(|whole| Number::Integer(whole.into())).ok())
        .or_else(|| value.as_float().map(Number::Float).ok())
        .or_else(|| value.as_bool().map(|truth| Number::Integer(truth.into())).ok())
        .or_else(unsigned);
    number.map_or_else(|| fail(format!("expected a number, not {}", describe(value))), Ok)
}

pub(super) fn from_number(number: Number) -> Dynamic {
    match number {
        Number::Integer(whole) => i64::try_from(whole).map_or(Dynamic::from(whole as u64), Dynamic::from),
        Number::Float(wide) => wide.into(),
    }
}

pub(super) fn count(what: &str, value: &Dynamic) -> Fallible<usize> {
    let whole = value.as_int().ok().and_then(|whole| usize::try_from(whole).ok());
    whole.map_or_else(
        || fail(format!("{what} must be a whole number that is not negative, not {}", describe(value))),
        Ok,
    )
}

/// A grid or block: one number, or an array of them.
pub(super) fn extents(what: &str, value: &Dynamic) -> Fallible<Vec<usize>> {
    match value.read_lock::<Array>() {
        Some(axes) => axes.iter().map(|axis| count(what, axis)).collect(),
        None => Ok(vec![count(what, value)?]),
    }
}

pub(super) fn argument(value: &Dynamic) -> Fallible<Arg> {
    Ok(Arg(if let Some(buffer) = value.read_lock::<Buffer>() {
        Value::Buffer(*buffer)
    } else if let Some(local) = value.read_lock::<Local>() {
        Value::Local(local.0)
    } else if let Some(packed) = value.read_lock::<Packed>() {
        Value::Struct(packed.value.clone())
    } else if let Some(textured) = value.read_lock::<Textured>() {
        Value::Texture(Link { offset_bytes: 0, buffer: textured.0, texture: Some(textured.1) })
    } else if let Some(lanes) = value.read_lock::<Array>() {
        Value::Lanes(lanes.iter().map(number).collect::<Fallible<_>>()?)
    } else if let Ok(truth) = value.as_bool() {
        Value::Bool(truth)
    } else if value.is_unit() {
        Value::Null
    } else {
        Value::Number(number(value)?)
    }))
}

/// Appends a value, or an array of them at any depth, as elements of a type.
pub(super) fn encode(
    element: &ElementType,
    value: &Dynamic,
    buffers: &[Declared],
    out: &mut Linked,
) -> Fallible<()> {
    if let Some(items) = value.read_lock::<Array>() {
        return items.iter().try_for_each(|item| encode(element, item, buffers, out));
    }
    let start = out.bytes.len();
    match (&element.form, value.read_lock::<Packed>()) {
        (Form::Numbers(..), _) if element.is_bfloat() => element.leaves()[0]
            .encode(number(value)?, &mut out.bytes)
            .or_else(|misfit| fail(misfit.to_string())),
        (Form::Numbers(scalar, _), _) => {
            scalar.encode(number(value)?, &mut out.bytes).or_else(|misfit| fail(misfit.to_string()))
        }
        (Form::Struct(_), Some(packed)) if packed.name == element.name => {
            out.bytes.extend(&packed.value.bytes);
            out.links.extend(
                packed
                    .value
                    .links
                    .iter()
                    .map(|link| Link { offset_bytes: start + link.offset_bytes, ..*link }),
            );
            Ok(())
        }
        (Form::Struct(_), _) => {
            fail(format!("expected a struct `{}`, not {}", element.name, describe(value)))
        }
        (Form::Pointer(_) | Form::Texture, _) => {
            out.links.extend(link(element, value, buffers)?.map(|link| Link { offset_bytes: start, ..link }));
            out.bytes.resize(start + element.bytes, 0);
            Ok(())
        }
    }
}

/// A value for a pointer or texture. `()` is null.
fn link(element: &ElementType, value: &Dynamic, buffers: &[Declared]) -> Fallible<Option<Link>> {
    let (buffer, texture) = match (&element.form, value.read_lock::<Buffer>(), value.read_lock::<Textured>())
    {
        _ if value.is_unit() => return Ok(None),
        (Form::Texture, _, Some(textured)) => (textured.0, Some(textured.1)),
        (Form::Pointer(to), Some(buffer), _) => {
            let Declared { name, element: held, .. } = &buffers[buffer.slot];
            let fits = to.as_ref().is_none_or(|to| match (&to.form, &held.form) {
                (Form::Numbers(to, _), Form::Numbers(held, _)) => to == held,
                _ => to.name == held.name,
            });
            if !fits {
                return fail(format!(
                    "a `{}` cannot point to `{name}`, which holds {}",
                    element.name, held.name
                ));
            }
            (*buffer, None)
        }
        (Form::Texture, ..) => {
            return fail(format!(
                "expected a texture, as `texture(buffer)` or `surface(buffer)` makes, not {}",
                describe(value)
            ));
        }
        _ => return fail(format!("expected a buffer, or `()` for a null pointer, not {}", describe(value))),
    };
    Ok(Some(Link { offset_bytes: 0, buffer, texture }))
}

/// A bfloat16 as a kernel argument. To a compiler it is a struct, so a plain number would not do.
pub(super) fn bfloat(value: Dynamic) -> Fallible<Packed> {
    let (element, mut out) = (Types::default().find("bf16").or_else(fail)?, Linked::default());
    encode(&element, &value, &[], &mut out)?;
    Ok(Packed { name: element.name, value: out })
}

/// A struct from a value for each of its fields. Padding is zero.
pub(super) fn pack(element: &ElementType, values: &Map, buffers: &[Declared]) -> Fallible<Packed> {
    let Form::Struct(fields) = &element.form else {
        return fail(format!("`{}` is not a struct", element.name));
    };
    if let Some(unknown) = values.keys().find(|key| !fields.iter().any(|field| field.name == key.as_str())) {
        let known = fields.iter().map(|field| &field.name);
        return fail(format!("`{}` has no field `{unknown}`{}", element.name, suggest(unknown, known)));
    }
    let mut out = Linked::default();
    for field in fields {
        let Some(value) = values.get(field.name.as_str()) else {
            return fail(format!("`{}` needs a value for its field `{}`", element.name, field.name));
        };
        out.bytes.resize(field.offset, 0);
        encode(&field.element, value, buffers, &mut out)?;
        let (given, size) = (out.bytes.len() - field.offset, field.element.bytes * field.count.unwrap_or(1));
        if given != size {
            return fail(format!("the field `{}` has {size} bytes, but its values make {given}", field.name));
        }
    }
    out.bytes.resize(element.bytes, 0);
    Ok(Packed { name: element.name.clone(), value: out })
}
