//! One launch as a case of its own, which starts from the reference's inputs.

use std::path::{Path, PathBuf};

use toml_edit::{Table, Value};

use crate::base::array::{Array, Number, Scalar};
use crate::base::element::{ElementType, Struct};
use crate::base::error::Error;
use crate::base::files::{self, FileError};
use crate::base::formats::npy;
use crate::case::write::{self, CaseWriter, array};
use crate::case::{Case, Code, Port, PortKind, Request};
use crate::device::backend::Device;
use crate::job::saved::{SavedArgument, SavedBuffer, SavedLaunch};
use crate::source::frontend::plain_name;

pub(super) const CASE_FILE: &str = "case.toml";

/// A launch, and the file that has its memory.
pub(super) struct Saved {
    pub launch: SavedLaunch,
    pub memory: PathBuf,
}

impl Saved {
    pub fn contents(&self, name: &str) -> Result<Array, FileError> {
        self.launch.contents(&self.memory, name)
    }

    fn has(&self, buffer: &SavedBuffer) -> bool {
        self.launch.buffers().any(|other| other.name == buffer.name)
    }
}

pub(super) struct Replay<'a> {
    pub case: &'a Case,
    pub port: &'a Port,
    pub device: &'a Device,
    pub reference: Saved,
    /// The port's launch, if it has a sequence of its own.
    pub own: Option<Saved>,
}

fn as_toml(value: &impl serde::Serialize) -> Value {
    value.serialize(toml_edit::ser::ValueSerializer::new()).expect("it was read from a case file")
}

impl Replay<'_> {
    /// Writes the case and its inputs into `folder`, and loads it. `None` if a case cannot express the launch.
    /// The sources stay where they are, so that it follows edits of the port.
    pub fn write(&self, folder: &Path) -> Result<Option<Case>, Error> {
        let (reference, mut file) = (&self.reference.launch, CaseWriter::new());
        let is_compared =
            |buffer: &&SavedBuffer| buffer.is_writable && self.own.iter().all(|own| own.has(buffer));
        let observed: Vec<&String> =
            reference.buffers().filter(is_compared).map(|buffer| &buffer.name).collect();
        let observations: String = observed.iter().map(|name| format!("observe({name});\n")).collect();
        let mut script = |saved: &Saved| {
            Some(write::script(&(launch_line(&saved.launch, &mut file)? + observations.as_str())))
        };
        let (Some(run), own_run @ (None | Some(Some(_)))) =
            (script(&self.reference), self.own.as_ref().map(script))
        else {
            return Ok(None);
        };
        std::fs::create_dir_all(folder).map_err(FileError::writing(folder))?;
        let home = folder.canonicalize().map_err(FileError::reading(folder))?;

        file.describe("format", [format!("Launch {} of {}.", reference.number, self.case.title()).as_str()]);
        file.set("expect", as_toml(&self.port.expect));
        file.extend(self.code(&self.case.reference, None, &home)?);
        file.set("run", run);
        for buffer in reference.buffers() {
            let (name, entry) = self.buffer(&self.reference, buffer, folder, &mut file)?;
            file.table(if buffer.is_symbol { "symbols" } else { "buffers" })[&name] = entry;
        }
        for (name, (_, tolerance)) in
            observed.iter().filter_map(|name| Some((name, self.case.tolerance(name)?)))
        {
            file.table("tolerances")[name] = as_toml(&tolerance).into();
        }
        self.add_unchecked(&mut file);
        if let PortKind::OpenCl(code) = &self.port.kind {
            let mut port = self.code(code, self.port.sequence.as_deref(), &home)?;
            if let Some((own, run)) = self.own.as_ref().zip(own_run.flatten()) {
                port["run"] = run.into();
                let buffers = own.launch.buffers().filter(|buffer| !self.reference.has(buffer));
                let buffers = buffers.map(|buffer| self.buffer(own, buffer, folder, &mut file));
                port["buffers"] = buffers.collect::<Result<Table, Error>>()?.into();
            }
            file.table("ports")[&self.port.name] = port.into();
        }
        let path = folder.join(CASE_FILE);
        files::write(&path, file.text().as_bytes())?;
        Case::load(Request { path, ..Request::default() }).map(Some)
    }

    /// What the whole case makes no claim about, and the kernels of its other launches.
    fn add_unchecked(&self, file: &mut CaseWriter) {
        let mut kernels = self.case.workload.needs(self.port.sequence.as_deref(), self.device).kernels;
        kernels.retain(|name| {
            self.own.iter().chain([&self.reference]).all(|saved| saved.launch.kernel != *name)
        });
        kernels.extend_from_slice(&self.case.unchecked.kernels);
        for (key, names) in [("kernels", &kernels), ("buffers", &self.case.unchecked.buffers)] {
            if !names.is_empty() {
                file.table("unchecked")[key] = array(names).into();
            }
        }
    }

    fn code(&self, code: &Code, sequence: Option<&str>, home: &Path) -> Result<Table, Error> {
        let mut sources = code.sources.clone();
        sources.defines.extend(self.case.workload.needs(sequence, self.device).defines);
        write::code(&sources, &code.flags, |path| Ok(files::relative(path, home)?.display().to_string()))
    }

    /// Writes a buffer's contents, and gives its name and entry.
    fn buffer(
        &self,
        saved: &Saved,
        buffer: &SavedBuffer,
        folder: &Path,
        file: &mut CaseWriter,
    ) -> Result<(String, toml_edit::Item), Error> {
        let input = format!("{}.npy", buffer.name);
        npy::write(&folder.join(&input), &saved.contents(&buffer.name)?)?;
        let mut shape = buffer.layout.shape.clone();
        // The lanes of a vector, or the bytes of a struct.
        shape.pop_if(|_| !matches!(buffer.element.lanes(), Some((_, 1))));
        let shape = array(shape.into_iter().map(|extent| extent as i64));
        let symbols = self.case.workload.needs(None, self.device).symbols;
        let in_source =
            symbols.into_iter().find(|symbol| buffer.is_symbol && plain_name(symbol) == buffer.name);
        Ok((
            in_source.unwrap_or(buffer.name.clone()),
            file.buffer(&buffer.element, [("shape", shape), ("file", input.into())]),
        ))
    }
}

/// The line of script that makes a launch. `None` if that has textures, or pointers in structs.
fn launch_line(launch: &SavedLaunch, file: &mut CaseWriter) -> Option<String> {
    let SavedLaunch { kernel, grid, block, shared_bytes, arguments, allocations, .. } = launch;
    let spell = |argument: &SavedArgument| {
        Some(match argument {
            SavedArgument::Pointer { allocation, offset_bytes } => {
                let SavedBuffer { name, element, .. } = allocations.get(allocation)?.buffer.as_ref()?;
                if *offset_bytes == 0 {
                    name.clone()
                } else {
                    format!("{name} + {}", offset_bytes / element.bytes())
                }
            }
            SavedArgument::Null => "()".into(),
            SavedArgument::Local(bytes) => format!("local({bytes})"),
            SavedArgument::Value { bytes, element: Some(ElementType::Bfloat) } => {
                format!("bf16({})", value(&ElementType::Bfloat, bytes))
            }
            SavedArgument::Value { bytes, element } => {
                let plain = || {
                    Struct::new(
                        &format!("Bytes{}", bytes.len()),
                        [("bytes".into(), ElementType::BYTE, bytes.len())],
                    )
                };
                let element = element.clone().unwrap_or_else(|| ElementType::Struct(plain()));
                file.declare(&element);
                value(&element, bytes)
            }
            SavedArgument::Linked => return None,
        })
    };
    let arguments = arguments.iter().map(spell).collect::<Option<Vec<_>>>()?.join(", ");
    let shared = if *shared_bytes > 0 { format!(", {shared_bytes}") } else { String::new() };
    Some(format!("launch({kernel:?}, {grid:?}, {block:?}, [{arguments}]{shared});\n"))
}

/// The script's words for the element that `bytes` start with.
fn value(element: &ElementType, bytes: &[u8]) -> String {
    match element {
        ElementType::Bool => (bytes[0] != 0).to_string(),
        ElementType::Struct(Struct { name, fields, .. }) => {
            let fields = fields.iter().map(|field| {
                let items = bytes[field.offset..field.end()].chunks(field.element.bytes());
                format!("{:?}: {}", field.name, list(items.map(|item| value(&field.element, item))))
            });
            format!("{name}(#{{ {} }})", fields.collect::<Vec<_>>().join(", "))
        }
        _ => match element.leaves().pop() {
            Some(leaf) => {
                let (scalar, values): (Scalar, _) = (leaf.value_type(), leaf.gather(bytes, element.bytes()));
                list(values.chunks(scalar.bytes()).map(|number| literal(scalar.decode(number))))
            }
            None => "()".into(),
        },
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
        Number::Integer(whole) if whole > i64::MAX.into() => format!("u64({whole:#x})"),
        Number::Float(wide) if wide.is_nan() => "0.0 / 0.0".into(),
        Number::Float(wide) if wide.is_infinite() => format!("{:?} / 0.0", wide.signum()),
        _ => number.to_string(),
    }
}
