//! Script values as numbers, kernel arguments and bytes.

use rhai::{Array, Dynamic, EvalAltResult, Map, Position};

use crate::array::Number;
use crate::case::types::{ElementType, Form};
use crate::error::{Error, suggest};
use crate::run::{Arg, Buffer, Value};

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
    pub bytes: Vec<u8>,
}

fn describe(value: &Dynamic) -> String {
    match value.read_lock::<Packed>() {
        Some(packed) => format!("a struct `{}`", packed.name),
        None if value.is::<Buffer>() => "a buffer".into(),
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
        Value::Struct(packed.bytes.clone())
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
pub(super) fn encode(element: &ElementType, value: &Dynamic, out: &mut Vec<u8>) -> Fallible<()> {
    if let Some(items) = value.read_lock::<Array>() {
        return items.iter().try_for_each(|item| encode(element, item, out));
    }
    match (&element.form, value.read_lock::<Packed>()) {
        (Form::Numbers(scalar, _), _) => {
            scalar.encode(number(value)?, out).or_else(|misfit| fail(misfit.to_string()))
        }
        (Form::Struct(_), Some(packed)) if packed.name == element.name => {
            out.extend(&packed.bytes);
            Ok(())
        }
        (Form::Struct(_), _) => {
            fail(format!("expected a struct `{}`, not {}", element.name, describe(value)))
        }
    }
}

/// A struct from a value for each of its fields. Padding is zero.
pub(super) fn pack(element: &ElementType, values: &Map) -> Fallible<Packed> {
    let Form::Struct(fields) = &element.form else {
        return fail(format!("`{}` is not a struct", element.name));
    };
    if let Some(unknown) = values.keys().find(|key| !fields.iter().any(|field| field.name == key.as_str())) {
        let known = fields.iter().map(|field| &field.name);
        return fail(format!("`{}` has no field `{unknown}`{}", element.name, suggest(unknown, known)));
    }
    let mut bytes = Vec::with_capacity(element.bytes);
    for field in fields {
        let Some(value) = values.get(field.name.as_str()) else {
            return fail(format!("`{}` needs a value for its field `{}`", element.name, field.name));
        };
        bytes.resize(field.offset, 0);
        encode(&field.element, value, &mut bytes)?;
        let (given, size) = (bytes.len() - field.offset, field.element.bytes * field.count.unwrap_or(1));
        if given != size {
            return fail(format!("the field `{}` has {size} bytes, but its values make {given}", field.name));
        }
    }
    bytes.resize(element.bytes, 0);
    Ok(Packed { name: element.name.clone(), bytes })
}
