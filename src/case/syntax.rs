//! The pieces of case-file syntax that serde cannot derive while keeping track of positions.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, Range};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use super::params::Param;

/// A value, and where it stands in the file.
#[derive(Clone, Debug)]
pub(super) struct At<T> {
    pub value: T,
    pub span: Range<usize>,
}

impl<T> Deref for At<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl PartialEq for At<String> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Eq for At<String> {}

impl PartialOrd for At<String> {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for At<String> {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.value.cmp(&other.value)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for At<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spanned = toml::Spanned::<T>::deserialize(deserializer)?;
        Ok(Self { span: spanned.span(), value: spanned.into_inner() })
    }
}

/// A list, or its one item without brackets.
#[derive(Debug)]
pub(super) struct OneOrMany<T>(pub Vec<T>);

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

/// An item that can stand alone for a list of one.
pub(super) trait Item: Sized {
    fn alone(value: At<Param>) -> Option<Self>;
}

impl Item for At<Param> {
    fn alone(value: Self) -> Option<Self> {
        Some(value)
    }
}

impl Item for At<String> {
    fn alone(At { value, span }: At<Param>) -> Option<Self> {
        if let Param::Text(value) = value { Some(At { value, span }) } else { None }
    }
}

impl Item for String {
    fn alone(value: At<Param>) -> Option<Self> {
        <At<String>>::alone(value).map(|text| text.value)
    }
}

impl<'de, T: Item + Deserialize<'de>> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let At { value, span } = At::<Either<Vec<T>>>::deserialize(deserializer)?;
        match value {
            Either::Plain(value) => {
                T::alone(At { value, span }).map(|item| Self(vec![item])).ok_or_else(not_text)
            }
            Either::Nested(items) => Ok(Self(items)),
        }
    }
}

/// A string, or a table or list that says more.
#[derive(Debug)]
pub(super) enum TextOr<T> {
    Text(At<String>),
    Full(T),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for TextOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let At { value, span } = At::<Either<T>>::deserialize(deserializer)?;
        match value {
            Either::Plain(value) => Item::alone(At { value, span }).map(Self::Text).ok_or_else(not_text),
            Either::Nested(full) => Ok(Self::Full(full)),
        }
    }
}

fn not_text<E: serde::de::Error>() -> E {
    E::custom("expected a string in quotes")
}

/// What `#[serde(untagged)]` would give, but with positions and the inner type's own messages.
enum Either<T> {
    Plain(Param),
    Nested(T),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Either<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Choose<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Choose<T> {
            type Value = Either<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string, a whole number, a list or a table")
            }

            fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
                Ok(Either::Plain(Param::Text(text.to_owned())))
            }

            fn visit_i64<E>(self, whole: i64) -> Result<Self::Value, E> {
                Ok(Either::Plain(Param::Integer(whole)))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
                T::deserialize(SeqAccessDeserializer::new(items)).map(Either::Nested)
            }

            fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Self::Value, A::Error> {
                T::deserialize(MapAccessDeserializer::new(entries)).map(Either::Nested)
            }
        }
        deserializer.deserialize_any(Choose(PhantomData))
    }
}

macro_rules! inline_schema {
    ($wrapper:ident, |$inner:ident| $schema:expr) => {
        impl<T: JsonSchema> JsonSchema for $wrapper<T> {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                format!("{}_{}", stringify!($wrapper), T::schema_name()).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                let $inner = generator.subschema_for::<T>();
                $schema
            }
        }
    };
}
inline_schema!(At, |inner| inner);
inline_schema!(OneOrMany, |item| json_schema!({ "anyOf": [item, { "type": "array", "items": item }] }));
inline_schema!(TextOr, |full| json_schema!({ "anyOf": [{ "type": "string" }, full] }));
