//! The buffers that a case declares, and what they hold at the start.

use std::ops::Range;
use std::path::PathBuf;

use super::file::BufferEntry;
use super::interpreter::Formulas;
use super::params::{Param, Params, interpolate};
use super::syntax::At;
use super::text::CaseText;
use super::types::Types;
use crate::base::array::{Array, DoesNotFit, Layout, Number, Scalar};
use crate::base::digest;
use crate::base::error::Error;
use crate::base::formats::{self, Format, OpenOptions};
use crate::base::memory::refuse_oversized;
use crate::base::random::Random;
use crate::device::run::SlotRole;
use crate::device::run::{BufferType, Observation, mark};

#[derive(Clone)]
pub(super) struct Declared {
    pub name: String,
    pub span: Range<usize>,

    pub kind: BufferType,
    pub is_symbol: bool,
    start: Start,
}

#[derive(Clone)]
enum Start {
    Zeros,
    File(PathBuf, OpenOptions),
    Fill(Number),
    Values(Vec<Number>),
    Uniform { low: Number, high: Number, seed: u64 },
    Normal { mean: f64, deviation: f64, seed: u64 },
}

/// What is needed to make sense of a [`BufferEntry`].
pub(super) struct BufferContext<'a> {
    pub text: &'a CaseText,
    pub types: &'a Types,
    pub params: &'a Params,
    pub formulas: &'a Formulas,
}

impl BufferContext<'_> {
    pub fn declare(&self, name: &At<String>, entry: &BufferEntry, role: SlotRole) -> Result<Declared, Error> {
        let is_symbol = role == SlotRole::Symbol;
        let element =
            self.types.find(&entry.element).map_err(|why| self.text.error(&entry.element.span, why))?;
        let (scalar, last_axis) = match element.lanes() {
            Some((scalar, lanes)) => (scalar, (lanes > 1).then_some(lanes)),
            None if element.is_link() => (Scalar::U64, Some(1)),
            None => (Scalar::U8, Some(element.bytes())),
        };
        if element.holds_textures() && !is_symbol {
            let why = "a buffer cannot hold textures; a symbol or a struct argument can";
            return Err(self.text.error(&entry.element.span, why));
        }
        let start = self.start(name, entry, scalar)?;
        let has_bytes = matches!(start, Start::File(..) | Start::Values(_));
        if element.holds_links()
            && (has_bytes || element.leaves().is_empty() && !matches!(start, Start::Zeros))
        {
            return Err(self
                .text
                .error(&name.span, "pointers and textures are set in the script, with `write`"));
        }
        let in_file = match (&start, &entry.file) {
            (Start::File(path, options), Some(file)) => {
                let reader =
                    formats::open(path, options).map_err(|error| self.text.error(&file.span, error))?;
                Some(reader.layout().shape.clone())
            }
            (Start::Values(values), _) => Some(vec![values.len()]),
            _ => None,
        };
        let shape = match (&entry.shape, &in_file) {
            (Some(extents), _) => {
                let extents = extents.0.iter().map(|extent| self.extent(extent));
                extents.chain(last_axis.map(Ok)).collect::<Result<_, _>>()?
            }
            (None, Some(found)) => match (last_axis, &found[..]) {
                (Some(lanes), [length]) => vec![length.div_ceil(lanes), lanes],
                (Some(lanes), [rest @ .., _]) => [rest, &[lanes]].concat(),
                _ => found.clone(),
            },
            (None, None) if element.holds_links() => [1].into_iter().chain(last_axis).collect(),
            (None, None) => {
                return Err(self.text.error(&name.span, format!("`{}` needs a `shape`", name.value)));
            }
        };
        let layout = Layout { scalar, shape };
        let here = |error: Error| self.text.locate(&name.span, error);
        refuse_oversized(&format!("`{}`", name.value), layout.checked_bytes()).map_err(here)?;
        let fits = |found: &[usize]| Layout { scalar, shape: found.to_vec() }.can_be_shaped(&layout.shape);
        if let Some(found) = in_file.filter(|found| !fits(found)) {
            let message =
                format!("`{}` has the shape {:?}, but its values have {found:?}", name.value, layout.shape);
            return Err(self.text.error(&name.span, message));
        }
        let kind = BufferType { layout, element };
        Ok(Declared { name: name.value.clone(), span: name.span.clone(), kind, is_symbol, start })
    }

    fn start(&self, name: &At<String>, entry: &BufferEntry, scalar: Scalar) -> Result<Start, Error> {
        let seed = match &entry.seed {
            None => 0,
            Some(seed) if entry.uniform.is_none() && entry.normal.is_none() => {
                return Err(self.text.error(
                    &seed.span,
                    "a seed needs `uniform = [low, high]` or `normal = [mean, deviation]`",
                ));
            }
            Some(seed) => self.whole(seed)? as u64,
        };
        let mut starts = Vec::new();
        if let Some(file) = &entry.file {
            let relative = interpolate(file, self.params).map_err(|why| self.text.error(&file.span, why))?;
            let path = self.text.folder().join(relative);
            let is_archive = entry.format.unwrap_or(Format::of(&path)) == Format::Npz;
            let has_own =
                is_archive && formats::npz::members(&path).is_ok_and(|members| members.contains(name));
            let member = entry.member.clone().or_else(|| has_own.then(|| name.value.clone()));
            let (format, raw_big_endian) = (entry.format, entry.big_endian);
            let options =
                OpenOptions { format, member, raw_scalar: Some(scalar), raw_shape: None, raw_big_endian };
            starts.push(Start::File(path, options));
        }
        if let Some(fill) = &entry.fill {
            starts.push(Start::Fill(self.number(fill)?));
        }
        if let Some(values) = &entry.values {
            starts.push(Start::Values(
                values.iter().map(|value| self.number(value)).collect::<Result<_, _>>()?,
            ));
        }
        if let Some([low, high]) = &entry.uniform {
            let (from, to) = (self.number(low)?, self.number(high)?);
            let width = to.as_f64() - from.as_f64();
            if !(0.0..f64::INFINITY).contains(&width) {
                return Err(self
                    .text
                    .error(&low.span, format!("the range from {from} to {to} is empty or endless")));
            }
            starts.push(Start::Uniform { low: from, high: to, seed });
        }
        if let Some([mean, deviation]) = &entry.normal {
            starts.push(Start::Normal {
                mean: self.number(mean)?.as_f64(),
                deviation: self.number(deviation)?.as_f64(),
                seed,
            });
        }
        if starts.len() > 1 {
            return Err(self
                .text
                .error(&name.span, "give only one of `file`, `fill`, `values`, `uniform` and `normal`"));
        }
        Ok(starts.pop().unwrap_or(Start::Zeros))
    }

    fn number(&self, value: &At<Param>) -> Result<Number, Error> {
        self.formulas.number(value).map_err(|why| self.text.error(&value.span, why))
    }

    fn whole(&self, value: &At<Param>) -> Result<i128, Error> {
        match self.number(value)? {
            Number::Integer(whole) => Ok(whole),
            Number::Float(wide) if wide.fract() == 0.0 => Ok(wide as i128),
            other => Err(self.text.error(&value.span, format!("this must be a whole number, not {other}"))),
        }
    }

    pub fn extent(&self, value: &At<Param>) -> Result<usize, Error> {
        match self.whole(value)? {
            whole @ 1.. => Ok(usize::try_from(whole).unwrap_or(usize::MAX)),
            whole => Err(self.text.error(&value.span, format!("an extent must be at least 1, not {whole}"))),
        }
    }
}

impl Declared {
    pub fn elements(&self) -> usize {
        self.kind.layout.bytes() / self.kind.element.bytes()
    }

    /// As a port has it: see [`ElementType::in_port`].
    pub fn in_port(&self) -> Self {
        let mut wide = self.clone();
        let BufferType { layout, element } = &mut wide.kind;
        *element = element.in_port();
        if element.holds_links()
            && let Some(last) = layout.shape.last_mut()
        {
            *last = element.bytes() / layout.scalar.bytes();
        }
        wide
    }

    pub fn file(&self) -> Option<&PathBuf> {
        if let Start::File(path, _) = &self.start { Some(path) } else { None }
    }

    pub fn starts_as_zeros(&self) -> bool {
        matches!(self.start, Start::Zeros)
    }

    /// What the buffer holds before the script runs.
    pub fn contents(&self, text: &CaseText) -> Result<Array, Error> {
        let layout = &self.kind.layout;
        // The name picks the stream, so that two buffers with one seed differ.
        let stream =
            u64::from_str_radix(&digest::of_bytes(self.name.as_bytes())[..16], 16).unwrap_or_default();
        let bytes = match &self.start {
            Start::Zeros => Ok(vec![0; layout.bytes()]),
            Start::File(path, options) => {
                let array = formats::read(path, options)?;
                // A file of integers holds a bfloat16's bits.
                if self.kind.element.is_bfloat() && array.layout.scalar.is_float() {
                    let scalar = array.layout.scalar;
                    self.encode(array.bytes.chunks_exact(scalar.bytes()).map(|bytes| scalar.decode(bytes)))
                } else {
                    array.convert(layout.scalar).map(|array| array.bytes)
                }
            }
            Start::Fill(value) => self.generate(1, |_| *value).map(|element| element.repeat(self.elements())),
            Start::Values(values) => self.encode(values.iter().copied()),
            &Start::Uniform { low, high, seed } => {
                let mut random = Random::new(seed, stream);
                let whole = |bound: Number, round: fn(f64) -> f64| match bound {
                    Number::Integer(whole) => whole,
                    Number::Float(wide) => round(wide).clamp(i64::MIN as f64, u64::MAX as f64) as i128,
                };
                let (first, last) = (whole(low, f64::ceil), whole(high, f64::floor));
                let last = last.clamp(first, first + i128::from(u64::MAX));
                self.generate(self.elements(), |scalar| match scalar.is_float() {
                    true => Number::Float(random.uniform(low.as_f64(), high.as_f64())),
                    false => Number::Integer(random.integer(first, last)),
                })
            }
            &Start::Normal { mean, deviation, seed } => {
                let mut random = Random::new(seed, stream);
                self.generate(self.elements(), |scalar| {
                    let value = random.normal(mean, deviation);
                    Number::Float(if scalar.is_float() { value } else { value.round() })
                })
            }
        };
        let bytes =
            bytes.map_err(|misfit| text.error(&self.span, format!("in `{}`, {misfit}", self.name)))?;
        if bytes.len() != layout.bytes() {
            return Err(
                text.error(&self.span, format!("the file of `{}` changed while it was in use", self.name))
            );
        }
        Ok(Array::new(layout.clone(), bytes))
    }

    /// Numbers in order. Those of structs are their bytes.
    fn encode(&self, mut numbers: impl Iterator<Item = Number>) -> Result<Vec<u8>, DoesNotFit> {
        let (mut bytes, leaf) =
            (Vec::new(), self.kind.element.leaves().pop().filter(|leaf| leaf.path.is_empty()));
        numbers.try_for_each(|number| match &leaf {
            Some(leaf) => leaf.encode(number, &mut bytes),
            None => self.kind.layout.scalar.encode(number, &mut bytes),
        })?;
        Ok(bytes)
    }

    /// `count` elements, with each of their numbers from `next`.
    pub fn generate(
        &self,
        count: usize,
        mut next: impl FnMut(Scalar) -> Number,
    ) -> Result<Vec<u8>, DoesNotFit> {
        let leaves = self.kind.element.leaves();
        let (mut bytes, mut one) = (vec![0; count * self.kind.element.bytes()], Vec::new());
        for element in bytes.chunks_exact_mut(self.kind.element.bytes()) {
            for leaf in &leaves {
                for &offset in &leaf.offsets {
                    one.clear();
                    leaf.encode(next(leaf.value_type()), &mut one)?;
                    element[offset..][..one.len()].copy_from_slice(&one);
                }
            }
        }
        Ok(bytes)
    }

    /// What it holds at the start of a dirty run: each number is a mark of its own type.
    pub fn marks(&self) -> Vec<u8> {
        let mut indices = 0..;
        let next = |scalar| mark(scalar, indices.next().unwrap_or_default());
        self.generate(self.elements(), next).expect("a mark fits its type")
    }

    /// The arrays that stand for the buffer in a comparison, each with an observation like `of_whole`.
    pub fn split(&self, whole: Array, of_whole: Observation) -> Vec<(Observation, Array)> {
        self.kind.split(whole, of_whole)
    }
}
