//! Script values as numbers, kernel arguments and bytes.

use rhai::{Array, Dynamic, Map};

use crate::base::element::{ElementType, Struct};
use crate::case::interpreter;
use crate::case::interpreter::{Fallible, fail};
use crate::device::backend::Texture;
use std::sync::Arc;

use crate::base::array::Number;
use crate::base::error::suggest;
use crate::case::buffers::Declared;

use crate::device::run::{Arg, Buffer, Link, Linked, Value};

/// As [`interpreter::number`], with our words for what is no number.
pub(super) fn number(value: &Dynamic) -> Fallible<Number> {
    interpreter::number(value).map_or_else(|| fail(format!("expected a number, not {}", describe(value))), Ok)
}

/// What `local(bytes)` gives.
#[derive(Clone)]
pub(super) struct Local(pub usize);

/// What a struct's name gives when it is called.
#[derive(Clone)]
pub(super) struct Packed {
    pub element: Arc<ElementType>,
    pub value: Linked,
}

fn describe(value: &Dynamic) -> String {
    match value.read_lock::<Packed>() {
        Some(packed) => format!("a struct `{}`", packed.element),
        None if value.is::<Buffer>() => "a buffer".into(),
        None if value.is::<Textured>() => "a texture".into(),
        None if value.is_unit() => "`()`".into(),
        None if value.is_array() => "an array".into(),
        None if value.is_map() => "a map; call the struct's name on it, as in `Params(#{ n: 1 })`".into(),
        None => format!("`{value}`"),
    }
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
        Value::Struct(packed.value.clone(), Some(packed.element.clone()))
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
    match (element, value.read_lock::<Packed>()) {
        _ if element.is_bfloat() => element.leaves()[0]
            .encode(number(value)?, &mut out.bytes)
            .or_else(|misfit| fail(misfit.to_string())),
        _ if let Some((scalar, _)) = element.lanes() => {
            scalar.encode(number(value)?, &mut out.bytes).or_else(|misfit| fail(misfit.to_string()))
        }
        (ElementType::Struct(_), Some(packed)) if *packed.element == *element => {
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
        (ElementType::Struct(_), _) => {
            fail(format!("expected a struct `{}`, not {}", element, describe(value)))
        }
        _ => {
            out.links.extend(link(element, value, buffers)?.map(|link| Link { offset_bytes: start, ..link }));
            out.bytes.resize(start + element.bytes(), 0);
            Ok(())
        }
    }
}

/// A value for a pointer or texture. `()` is null.
fn link(element: &ElementType, value: &Dynamic, buffers: &[Declared]) -> Fallible<Option<Link>> {
    let (buffer, texture) = match (element, value.read_lock::<Buffer>(), value.read_lock::<Textured>()) {
        _ if value.is_unit() => return Ok(None),
        (ElementType::Texture { .. } | ElementType::PortTexture, _, Some(textured)) => {
            (textured.0, Some(textured.1))
        }
        (ElementType::Pointer { to, .. }, Some(buffer), _) => {
            let (name, held) = (&buffers[buffer.slot].name, &buffers[buffer.slot].kind.element);
            let fits = to.as_ref().is_none_or(|to| match (to.lanes(), held.lanes()) {
                (Some((to, _)), Some((held, _))) => to == held,
                _ => **to == *held,
            });
            if !fits {
                return fail(format!("a `{}` cannot point to `{name}`, which holds {}", element, held));
            }
            (*buffer, None)
        }
        (ElementType::Texture { .. } | ElementType::PortTexture, ..) => {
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
    let (element, mut out) = (ElementType::Bfloat, Linked::default());
    encode(&element, &value, &[], &mut out)?;
    Ok(Packed { element: element.into(), value: out })
}

/// A struct from a value for each of its fields. Padding is zero.
pub(super) fn pack(element: &Arc<ElementType>, values: &Map, buffers: &[Declared]) -> Fallible<Packed> {
    let ElementType::Struct(Struct { fields, .. }) = &**element else {
        return fail(format!("`{}` is not a struct", element));
    };
    if let Some(unknown) = values.keys().find(|key| !fields.iter().any(|field| field.name == key.as_str())) {
        let known = fields.iter().map(|field| &field.name);
        return fail(format!("`{}` has no field `{unknown}`{}", element, suggest(unknown, known)));
    }
    let mut out = Linked::default();
    for field in fields {
        let Some(value) = values.get(field.name.as_str()) else {
            return fail(format!("`{}` needs a value for its field `{}`", element, field.name));
        };
        out.bytes.resize(field.offset, 0);
        encode(&field.element, value, buffers, &mut out)?;
        let (given, size) = (out.bytes.len() - field.offset, field.end() - field.offset);
        if given != size {
            return fail(format!("the field `{}` has {size} bytes, but its values make {given}", field.name));
        }
    }
    out.bytes.resize(element.bytes(), 0);
    Ok(Packed { element: element.clone(), value: out })
}

/// What `texture`, `linear_texture` and `surface` give.
#[derive(Clone, Copy)]
pub(super) struct Textured(pub Buffer, pub Texture);
