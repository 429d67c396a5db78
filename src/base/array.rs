//! Typed arrays as they cross between files, devices and the judge: little-endian, last index fastest.

use std::fmt;
use std::str::FromStr;

use half::f16;
use serde::{Deserialize, Serialize};

/// The type of one number in an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
}

impl Scalar {
    pub(crate) const ALL: [Scalar; 11] = {
        use Scalar::*;
        [I8, U8, I16, U16, I32, U32, I64, U64, F16, F32, F64]
    };

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::I8 => "i8",
            Self::U8 => "u8",
            Self::I16 => "i16",
            Self::U16 => "u16",
            Self::I32 => "i32",
            Self::U32 => "u32",
            Self::I64 => "i64",
            Self::U64 => "u64",
            Self::F16 => "f16",
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }

    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    pub(crate) fn is_signed_integer(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The distance from 1 to the next number; 0 for integers.
    pub(crate) fn epsilon(self) -> f64 {
        match self {
            Self::F16 => f16::EPSILON.to_f64(),
            Self::F32 => f32::EPSILON.into(),
            Self::F64 => f64::EPSILON,
            _ => 0.0,
        }
    }

    /// The smallest number that has full precision; 0 for integers.
    pub(crate) fn smallest_normal(self) -> f64 {
        match self {
            Self::F16 => f16::MIN_POSITIVE.to_f64(),
            Self::F32 => f32::MIN_POSITIVE.into(),
            Self::F64 => f64::MIN_POSITIVE,
            _ => 0.0,
        }
    }

    /// The number that `bytes`, which holds exactly one, stands for.
    pub(crate) fn decode(self, bytes: &[u8]) -> Number {
        use bytemuck::pod_read_unaligned as get;
        match self {
            Self::I8 => Number::Integer(get::<i8>(bytes).into()),
            Self::U8 => Number::Integer(get::<u8>(bytes).into()),
            Self::I16 => Number::Integer(get::<i16>(bytes).into()),
            Self::U16 => Number::Integer(get::<u16>(bytes).into()),
            Self::I32 => Number::Integer(get::<i32>(bytes).into()),
            Self::U32 => Number::Integer(get::<u32>(bytes).into()),
            Self::I64 => Number::Integer(get::<i64>(bytes).into()),
            Self::U64 => Number::Integer(get::<u64>(bytes).into()),
            Self::F16 => Number::Float(get::<f16>(bytes).to_f64()),
            Self::F32 => Number::Float(get::<f32>(bytes).into()),
            Self::F64 => Number::Float(get::<f64>(bytes)),
        }
    }

    /// An f32 is shown with the digits that identify it, and not with those of its f64.
    pub(crate) fn shortened(self, number: Number) -> Number {
        match (self, number) {
            (Self::F16 | Self::F32, Number::Float(wide)) => {
                Number::Float((wide as f32).to_string().parse().unwrap_or(wide))
            }
            _ => number,
        }
    }

    pub(crate) fn shown(self, bytes: &[u8]) -> Number {
        self.shortened(self.decode(bytes))
    }

    /// Appends `number` as this type. Floats round to nearest; nothing else may be lost.
    pub(crate) fn encode(self, number: Number, out: &mut Vec<u8>) -> Result<(), DoesNotFit> {
        let misfit = DoesNotFit { number, scalar: self };
        if self.is_float() {
            let wide = number.as_f64();
            let start = out.len();
            match self {
                Self::F16 => out.extend(f16::from_f64(wide).to_le_bytes()),
                Self::F32 => out.extend((wide as f32).to_le_bytes()),
                _ => out.extend(wide.to_le_bytes()),
            }
            let overflowed = wide.is_finite() && !self.decode(&out[start..]).as_f64().is_finite();
            return if overflowed { Err(misfit) } else { Ok(()) };
        }
        let whole = match number {
            Number::Integer(whole) => whole,
            Number::Float(wide) if wide.fract() == 0.0 => wide as i128,
            Number::Float(_) => return Err(misfit),
        };
        let (least, most) = self.integer_range();
        if !(least..=most).contains(&whole) {
            return Err(misfit);
        }
        out.extend(&whole.to_le_bytes()[..self.bytes()]);
        Ok(())
    }

    /// The least and greatest value of an integer type.
    pub(crate) fn integer_range(self) -> (i128, i128) {
        let bits = 8 * self.bytes();
        if self.is_signed_integer() {
            (-(1 << (bits - 1)), (1 << (bits - 1)) - 1)
        } else {
            (0, (1 << bits) - 1)
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Scalar {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|scalar| scalar.name() == text).ok_or_else(|| {
            format!("`{text}` is not a type; the types are {}", Self::ALL.map(Self::name).join(", "))
        })
    }
}

/// Any one element, without loss.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    pub fn as_f64(self) -> f64 {
        match self {
            Self::Integer(whole) => whole as f64,
            Self::Float(wide) => wide,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(whole) => write!(f, "{whole}"),
            Self::Float(wide) => write!(f, "{wide:?}"),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{number} does not fit the type {scalar}")]
pub(crate) struct DoesNotFit {
    number: Number,
    scalar: Scalar,
}

/// A Rust type that buffers can hold.
pub trait Element: bytemuck::Pod {
    /// The matching element type.
    const SCALAR: Scalar;
}

macro_rules! elements {
    ($($rust:ty => $scalar:ident),*) => {
        $(impl Element for $rust { const SCALAR: Scalar = Scalar::$scalar; })*
    };
}
elements!(i8 => I8, u8 => U8, i16 => I16, u16 => U16, i32 => I32, u32 => U32, i64 => I64, u64 => U64,
    f16 => F16, f32 => F32, f64 => F64);

/// What an array holds, without its contents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Layout {
    #[serde(rename = "type")]
    pub scalar: Scalar,
    pub shape: Vec<usize>,
}

impl Layout {
    /// The size in bytes, or `None` if it overflows. Ask this first of a layout that a user gave.
    pub fn checked_bytes(&self) -> Option<usize> {
        self.shape.iter().try_fold(self.scalar.bytes(), |total, &extent| total.checked_mul(extent))
    }

    pub fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn bytes(&self) -> usize {
        self.elements() * self.scalar.bytes()
    }

    /// Whether its elements can stand for an array of `shape`: one of the two is flat, or has the
    /// other's leading axes run together, as SEG-Y does. Any other difference is likely a transposition.
    pub fn can_be_shaped(&self, shape: &[usize]) -> bool {
        let long_axes =
            |shape: &[usize]| shape.iter().copied().filter(|&extent| extent != 1).collect::<Vec<_>>();
        let (mine, wanted) = (long_axes(&self.shape), long_axes(shape));
        let merges = |few: &[usize], many: &[usize]| {
            few.len() <= many.len() && many.ends_with(few.get(1..).unwrap_or_default())
        };
        let elements = shape.iter().try_fold(1usize, |total, &extent| total.checked_mul(extent));
        elements == Some(self.elements()) && (merges(&mine, &wanted) || merges(&wanted, &mine))
    }

    /// The index along each axis of the element at `offset`.
    pub fn index_of(&self, mut offset: usize) -> Vec<usize> {
        let mut index = vec![0; self.shape.len()];
        for (slot, &extent) in index.iter_mut().zip(&self.shape).rev() {
            *slot = offset % extent;
            offset /= extent;
        }
        index
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.scalar, self.shape)
    }
}

/// An array in host memory. `bytes` always has the length that `layout` gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Array {
    pub layout: Layout,
    pub bytes: Vec<u8>,
}

impl Array {
    pub fn new(layout: Layout, bytes: Vec<u8>) -> Self {
        assert_eq!(layout.bytes(), bytes.len(), "the bytes do not fit {layout}");
        Self { layout, bytes }
    }

    pub fn empty() -> Self {
        Self::from_slice::<u8>(&[0], &[])
    }

    pub fn from_slice<T: Element>(shape: &[usize], values: &[T]) -> Self {
        let layout = Layout { scalar: T::SCALAR, shape: shape.to_vec() };
        Self::new(layout, bytemuck::cast_slice(values).to_vec())
    }

    pub fn to_vec<T: Element>(&self) -> Vec<T> {
        assert_eq!(self.layout.scalar, T::SCALAR);
        bytemuck::pod_collect_to_vec(&self.bytes)
    }

    pub fn numbers(&self) -> impl ExactSizeIterator<Item = Number> + '_ {
        let scalar = self.layout.scalar;
        self.bytes.chunks_exact(scalar.bytes()).map(move |bytes| scalar.decode(bytes))
    }

    /// The same values as another type, by the rules of [`Scalar::encode`].
    pub fn convert(self, scalar: Scalar) -> Result<Self, DoesNotFit> {
        if scalar == self.layout.scalar {
            return Ok(self);
        }
        let mut bytes = Vec::with_capacity(self.layout.elements() * scalar.bytes());
        self.numbers().try_for_each(|number| scalar.encode(number, &mut bytes))?;
        Ok(Self::new(Layout { scalar, shape: self.layout.shape }, bytes))
    }
}

/// JSON has no NaN or infinity, so those are strings.
impl Serialize for Number {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Integer(whole) => serializer.serialize_i128(whole),
            Self::Float(wide) if wide.is_finite() => serializer.serialize_f64(wide),
            Self::Float(wide) => serializer.collect_str(&wide),
        }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        let whole = value.as_number().and_then(serde_json::Number::as_i128).map(Self::Integer);
        let wide = || value.as_f64().or_else(|| value.as_str()?.parse().ok()).map(Self::Float);
        whole.or_else(wide).ok_or_else(|| serde::de::Error::custom(format!("{value} is not a number")))
    }
}

/// Whether all bytes are zero. It compares a page at a time, which is many times faster than a byte.
pub(crate) fn is_zero(bytes: &[u8]) -> bool {
    bytes.chunks(4096).all(|page| *page == [0; 4096][..page.len()])
}
