//! Saves launches with the buffers that they start from, in the words of a case file.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Shared, stop};
use crate::base::array::{Array, Layout, Number, Scalar};
use crate::base::error::Error;
use crate::device::probe::Shape;
use crate::device::run::{Observation, Run, Step, Tracer, Value};
use crate::job;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Saved {
    pub launch: u64,
    /// The line of script that makes the launch, or `None` if it has textures or pointers in structs.
    pub line: Option<String>,
    pub buffers: Vec<SavedBuffer>,
    /// The structs that it names, each after those that it holds, with the type of each field.
    pub structs: Vec<(String, Vec<String>)>,
    folder: PathBuf,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedBuffer {
    pub name: String,
    /// As a case file spells it.
    pub element: String,
    pub shape: Vec<usize>,
    pub is_symbol: bool,
    pub is_writable: bool,
}

impl Saved {
    /// What a buffer held before the launch.
    pub fn contents(&self, name: &str) -> Result<Array, Error> {
        job::spooled(&self.folder, &Observation::of(name))
    }

    fn type_name(&mut self, shape: &Shape) -> String {
        let fields: Vec<String> = match shape {
            Shape::Numbers(scalar, 1) => return scalar.to_string(),
            Shape::Numbers(scalar, lanes) => return format!("{scalar}x{lanes}"),
            Shape::Struct(fields) => {
                fields.iter().map(|(field, count)| format!("{}[{count}]", self.type_name(field))).collect()
            }
        };
        // The reference's launch and the port's are saved apart, and must agree on the name.
        let name = format!("Struct_{}", &crate::base::digest::of_bytes(fields.join(",").as_bytes())[..6]);
        if !self.structs.iter().any(|(known, _)| *known == name) {
            self.structs.push((name.clone(), fields));
        }
        name
    }

    fn value(&mut self, shape: &Shape, numbers: &mut dyn Iterator<Item = Number>) -> String {
        match shape {
            &Shape::Numbers(_, lanes) => list(numbers.take(lanes).map(literal)),
            Shape::Struct(fields) => {
                let fields = fields.iter().enumerate().map(|(index, (field, count))| {
                    format!("field{index}: {}", list((0..*count).map(|_| self.value(field, numbers))))
                });
                let fields = fields.collect::<Vec<_>>().join(", ");
                format!("{}(#{{ {fields} }})", self.type_name(shape))
            }
        }
    }
}

/// One item as it is, and several as an array.
fn list(items: impl Iterator<Item = String>) -> String {
    match &items.collect::<Vec<_>>()[..] {
        [only] => only.clone(),
        several => format!("[{}]", several.join(", ")),
    }
}

fn literal(number: Number) -> String {
    match number {
        Number::Integer(whole) if whole > i64::MAX.into() => format!("u64({:#x})", whole),
        Number::Float(wide) if wide.is_nan() => "0.0 / 0.0".into(),
        Number::Float(wide) if wide.is_infinite() => format!("{:?} / 0.0", wide.signum()),
        _ => number.to_string(),
    }
}

pub(super) struct Saver {
    log: Shared,
    launches: Vec<u64>,
    spool: PathBuf,
    structs: Vec<Shape>,
}

impl Saver {
    pub fn new(log: &Shared, launches: &[u64], spool: &Path, structs: Vec<Shape>) -> Self {
        Self { log: log.clone(), launches: launches.to_vec(), spool: spool.to_owned(), structs }
    }

    /// A declared struct of this size, or else its bytes.
    fn struct_of(&self, bytes: usize) -> Shape {
        let declared = self.structs.iter().find(|shape| shape.placed(None).bytes == bytes);
        declared.cloned().unwrap_or(Shape::Struct(vec![(Shape::Numbers(Scalar::U8, 1), bytes)]))
    }

    fn argument(&self, value: &Value, run: &Run, saved: &mut Saved) -> Option<String> {
        Some(match value {
            &Value::Buffer(buffer) if buffer.offset == 0 => run.describe(buffer).0.to_owned(),
            &Value::Buffer(buffer) => format!("{} + {}", run.describe(buffer).0, buffer.offset),
            Value::Null => "()".into(),
            Value::Bool(truth) => truth.to_string(),
            &Value::Number(number) => literal(number),
            Value::Lanes(lanes) => {
                format!("[{}]", lanes.iter().copied().map(literal).collect::<Vec<_>>().join(", "))
            }
            Value::Local(bytes) => format!("local({bytes})"),
            Value::Struct(packed) if packed.links.is_empty() => {
                let shape = self.struct_of(packed.bytes.len());
                let numbers = shape.placed(None).numbers.into_iter();
                saved.value(
                    &shape,
                    &mut numbers.map(|(scalar, at)| scalar.decode(&packed.bytes[at..][..scalar.bytes()])),
                )
            }
            Value::Struct(_) | Value::Texture(_) => return None,
        })
    }
}

impl Tracer for Saver {
    fn before(&mut self, run: &mut Run, step: &Step<'_>) -> Result<(), Error> {
        let launch = step.moment.launch;
        if !self.launches.contains(&launch) {
            return Ok(());
        }
        let folder = self.spool.join(format!("launch-{launch}"));
        let mut saved = Saved { launch, line: None, buffers: Vec::new(), structs: Vec::new(), folder };
        let mut array = Array::empty();
        for &buffer in &step.reached {
            run.peek(buffer, &mut array)?;
            let (name, kind, is_symbol) = run.describe(buffer);
            job::spool(&saved.folder, &Observation::of(name), &array)?;
            let Layout { scalar, mut shape } = kind.layout.clone();
            let lanes = kind.element_bytes / scalar.bytes();
            shape.pop_if(|_| lanes > 1 || kind.holds_structs);
            let element =
                if kind.holds_structs { self.struct_of(lanes) } else { Shape::Numbers(scalar, lanes) };
            let (name, element) = (name.to_owned(), saved.type_name(&element));
            saved.buffers.push(SavedBuffer {
                name,
                element,
                shape,
                is_symbol,
                is_writable: step.writable.contains(&buffer),
            });
        }
        let arguments: Option<Vec<String>> =
            step.arguments.iter().map(|argument| self.argument(&argument.0, run, &mut saved)).collect();
        saved.line = arguments.filter(|_| !step.reached.iter().any(|&buffer| run.holds_links(buffer))).map(
            |arguments| {
                let (kernel, geometry) = (&step.moment.kernel, step.geometry);
                let shared =
                    Some(geometry.shared_bytes).filter(|&bytes| bytes > 0).map(|bytes| format!(", {bytes}"));
                let (grid, block, shared) = (geometry.grid, geometry.block, shared.unwrap_or_default());
                format!("launch({kernel:?}, {grid:?}, {block:?}, [{}]{shared});", arguments.join(", "))
            },
        );
        self.log.borrow_mut().saved.push(saved);
        if self.launches.iter().any(|&later| later > launch) { Ok(()) } else { stop(&self.log) }
    }
}
