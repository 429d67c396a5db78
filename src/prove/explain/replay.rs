//! One launch as a case of its own, which starts from the reference's inputs.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::base::error::Error;
use crate::base::files::{self, FileError};
use crate::base::formats::npy;
use crate::case::{Case, Code, Port, PortKind, Request};
use crate::device::backend::Device;
use crate::job::trace::{Saved, SavedBuffer};
use crate::source::frontend::plain_name;

pub(super) const CASE_FILE: &str = "case.toml";

pub(super) struct Replay<'a> {
    pub case: &'a Case,
    pub port: &'a Port,
    pub device: &'a Device,
    pub reference: Saved,
    /// The port's launch, if it has a sequence of its own.
    pub own: Option<Saved>,
}

fn table<const N: usize>(entries: [(&str, Value); N]) -> Table {
    entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

impl Replay<'_> {
    /// Writes the case and its inputs into `folder`, and loads it. `None` if a case cannot express the launch.
    /// The sources stay where they are, so that it follows edits of the port.
    pub fn write(&self, folder: &Path) -> Result<Option<Case>, Error> {
        let both = || [Some(&self.reference), self.own.as_ref()].into_iter().flatten();
        let is_compared = |buffer: &&SavedBuffer| {
            buffer.is_writable
                && both().all(|saved| saved.buffers.iter().any(|other| other.name == buffer.name))
        };
        let observed: Vec<&String> =
            self.reference.buffers.iter().filter(is_compared).map(|buffer| &buffer.name).collect();
        let observations: String = observed.iter().map(|name| format!("observe({name});\n")).collect();
        let script =
            |saved: &Saved| saved.line.as_ref().map(|line| Value::from(format!("{line}\n{observations}")));
        let (Some(run), true) = (script(&self.reference), both().all(|saved| saved.line.is_some())) else {
            return Ok(None);
        };
        std::fs::create_dir_all(folder).map_err(FileError::writing(folder))?;
        let home = folder.canonicalize().map_err(FileError::reading(folder))?;
        let expect =
            Value::try_from(self.port.expect).map_err(|error| Error::bad_input(error.to_string()))?;

        let mut file = table([("format", 1.into()), ("expect", expect), ("run", run)]);
        file.extend(self.code(&self.case.reference, None, &home)?);
        let structs = both().flat_map(|saved| &saved.structs).map(|(name, fields)| {
            let fields = fields
                .iter()
                .enumerate()
                .map(|(index, field)| (format!("field{index}"), field.as_str().into()));
            (name.clone(), Value::Table(fields.collect()))
        });
        file.insert("structs".into(), Value::Table(structs.collect()));
        file.insert("buffers".into(), self.buffers(&self.reference, folder, |buffer| !buffer.is_symbol)?);
        file.insert("symbols".into(), self.buffers(&self.reference, folder, |buffer| buffer.is_symbol)?);
        let tolerances = observed
            .iter()
            .filter_map(|&name| Some((name.clone(), Value::try_from(self.case.tolerance(name)?.1).ok()?)));
        file.insert("tolerances".into(), Value::Table(tolerances.collect()));
        file.insert("unchecked".into(), self.unchecked());
        if let PortKind::OpenCl(code) = &self.port.kind {
            let mut port = self.code(code, self.port.sequence.as_deref(), &home)?;
            if let Some((own, run)) = self.own.as_ref().and_then(|own| Some((own, script(own)?))) {
                let is_its_own = |buffer: &SavedBuffer| {
                    !self.reference.buffers.iter().any(|other| other.name == buffer.name)
                };
                port.extend(table([("run", run), ("buffers", self.buffers(own, folder, is_its_own)?)]));
            }
            file.insert("ports".into(), table([(&self.port.name, port.into())]).into());
        }
        file.retain(|_, value| !is_empty(value));
        let path = folder.join(CASE_FILE);
        let title = self.case.title().replace(['\n', '\r'], " ");
        files::write(&path, format!("# Launch {} of {title}.\n{file}", self.reference.launch).as_bytes())?;
        Case::load(Request { path, ..Request::default() }).map(Some)
    }

    /// What the whole case makes no claim about, and the kernels of its other launches.
    fn unchecked(&self) -> Value {
        let lines: Vec<&String> =
            [&self.reference].into_iter().chain(&self.own).flat_map(|saved| &saved.line).collect();
        let mut kernels = self.case.workload.needs(self.port.sequence.as_deref(), self.device).kernels;
        kernels.retain(|name| !lines.iter().any(|line| line.contains(&format!("launch({name:?}"))));
        kernels.extend_from_slice(&self.case.unchecked.kernels);
        let mut lists =
            table([("kernels", kernels.into()), ("buffers", self.case.unchecked.buffers.clone().into())]);
        lists.retain(|_, value| !is_empty(value));
        lists.into()
    }

    fn code(&self, code: &Code, sequence: Option<&str>, home: &Path) -> Result<Table, Error> {
        let paths = |paths: &[PathBuf]| {
            let relative = |path: &PathBuf| Ok(files::relative(path, home)?.display().to_string());
            paths.iter().map(relative).collect::<Result<Vec<String>, Error>>().map(Value::from)
        };
        let defines = code
            .sources
            .defines
            .iter()
            .cloned()
            .chain(self.case.workload.needs(sequence, self.device).defines);
        let mut entries = table([
            ("source", paths(&code.sources.files)?),
            ("include_dirs", paths(&code.sources.include_dirs)?),
            ("flags", code.flags.clone().into()),
            ("defines", Value::Table(defines.map(|(name, value)| (name, value.into())).collect())),
        ]);
        entries.retain(|_, value| !is_empty(value));
        Ok(entries)
    }

    /// Declares some of a launch's buffers, and writes their contents.
    fn buffers(
        &self,
        saved: &Saved,
        folder: &Path,
        is_wanted: impl Fn(&SavedBuffer) -> bool,
    ) -> Result<Value, Error> {
        let symbols = self.case.workload.needs(None, self.device).symbols;
        let declare = |buffer: &SavedBuffer| {
            let file = format!("{}.npy", buffer.name);
            npy::write(&folder.join(&file), &saved.contents(&buffer.name)?)?;
            let shape: Vec<i64> = buffer.shape.iter().map(|&extent| extent as i64).collect();
            let entry = table([
                ("type", buffer.element.as_str().into()),
                ("shape", shape.into()),
                ("file", file.into()),
            ]);
            let in_source =
                symbols.iter().find(|symbol| buffer.is_symbol && plain_name(symbol) == buffer.name);
            Ok((in_source.unwrap_or(&buffer.name).clone(), entry.into()))
        };
        saved
            .buffers
            .iter()
            .filter(|buffer| is_wanted(buffer))
            .map(declare)
            .collect::<Result<Table, Error>>()
            .map(Value::Table)
    }
}

fn is_empty(value: &Value) -> bool {
    value.as_table().is_some_and(Table::is_empty) || value.as_array().is_some_and(Vec::is_empty)
}
