//! A case's parameters: their values, overrides, and their use in text.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::error::suggest;

/// A whole number, a number, true or false, or text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(untagged, expecting = "expected a number, true, false or a string")]
pub(crate) enum Param {
    Integer(i64),
    Float(f64),
    Bool(bool),
    Text(String),
}

pub(crate) type Params = BTreeMap<String, Param>;

impl Param {
    /// `other` as a value of this parameter, whose default sets its type.
    pub(super) fn accept(&self, other: Self) -> Result<Self, String> {
        match (self, other) {
            (Self::Float(_), Self::Integer(whole)) => Ok(Self::Float(whole as f64)),
            (Self::Integer(_), Self::Float(wide)) if wide.fract() == 0.0 && wide.abs() < 9e15 => {
                Ok(Self::Integer(wide as i64))
            }
            (_, other) if std::mem::discriminant(self) == std::mem::discriminant(&other) => Ok(other),
            (_, other) => {
                Err(format!("it must be {}, as its default {self} is, and not `{other}`", self.kind()))
            }
        }
    }

    /// A value for this parameter from the command line.
    pub(super) fn parse_like(&self, text: &str) -> Result<Self, String> {
        let parsed = match self {
            Self::Text(_) => None,
            _ => (text.parse().map(Self::Integer).ok())
                .or_else(|| text.parse().map(Self::Float).ok())
                .or_else(|| text.parse().map(Self::Bool).ok()),
        };
        self.accept(parsed.unwrap_or_else(|| Self::Text(text.to_owned())))
    }

    fn kind(&self) -> &'static str {
        match self {
            Self::Integer(_) => "a whole number",
            Self::Float(_) => "a number",
            Self::Bool(_) => "true or false",
            Self::Text(_) => "text",
        }
    }
}

impl fmt::Display for Param {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(whole) => write!(f, "{whole}"),
            Self::Float(wide) => write!(f, "{wide:?}"),
            Self::Bool(truth) => write!(f, "{truth}"),
            Self::Text(text) => f.write_str(text),
        }
    }
}

/// What [`interpolate`] turns back into `text`.
pub(crate) fn escaped(text: &str) -> String {
    text.replace("${", "${$}{")
}

/// `text` with each `${name}` replaced by that parameter's value, and each `${$}` by `$`.
pub(crate) fn interpolate(text: &str, params: &Params) -> Result<String, String> {
    let mut pieces = text.split("${");
    let mut whole = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once('}').ok_or("`${` has no closing `}`")?;
        let dollar = (name == "$").then(|| Param::Text("$".into()));
        let value = (params.get(name).or(dollar.as_ref()))
            .ok_or_else(|| format!("there is no parameter `{name}`{}", suggest(name, params.keys())))?;
        whole += &format!("{value}{rest}");
    }
    Ok(whole)
}
