//! A migrated program as a CMake project, which builds with no portproof.
//!
//! ```text
//! CMakeLists.txt
//! solver.cu          the user's file, with the bodies of device code gone
//! solver.cl          its port
//! solver.cpu.cl      the port's CPU form
//! solver.port.cpp    what the runtime needs to know of the port
//! portproof/         the runtime
//! ```

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::adapters::Adapter;
use super::command::{Input, Invocation, Language};
use super::kept_loops::{self, LoopFile};
use super::loops::cuda_path;
use super::missing::{MissingCall, missing_calls};
use super::toolkit::runtime_files;
use super::{Recipe, Unit};
use crate::base::digest;
use crate::base::error::Error;
use crate::base::files::{self, FileError, Staged};
use crate::migrate::cpu_form;
use crate::migrate::project::{MigratedFile, Project, add_files, identity, sealed};
use crate::migrate::remark::Reason;
use crate::source::frontend::host::{EditedFile, Lines};
use crate::source::frontend::plain_name;
use crate::source::lexer::{tokenize, words};
use crate::source::library::bundled::{self, Libraries};
use crate::source::sources::Sources;

const CMAKE: &str = include_str!("CMakeLists.txt");
/// The checksum of each file as it was written.
const CHECKSUMS: &str = "portproof/written.json";
const EXTENSIONS: [&str; 5] = ["cu", "cpp", "cc", "cxx", "c"];

pub(crate) struct Program {
    invocation: Invocation,
    /// The files that are compiled, by their canonical paths.
    compiled: Vec<(PathBuf, Language)>,
    /// Those and all that they could include.
    texts: BTreeMap<PathBuf, String>,
    /// The folder that they are all in.
    root: PathBuf,
    pub units: Vec<Unit>,
    loops: Vec<LoopFile>,
}

impl Program {
    /// `inputs` are files and folders. What is under `out` is no input.
    pub fn read(inputs: &[PathBuf], invocation: Invocation, out: Option<&Path>) -> Result<Self, Error> {
        let mut found: Vec<_> =
            invocation.sources().map(|(file, _)| (file.clone(), PathBuf::new())).collect();
        for input in inputs {
            if input.is_dir() {
                add_files(input, Path::new(""), &EXTENSIONS, &mut found)?;
            } else {
                found.push((input.clone(), PathBuf::new()));
            }
        }
        let earlier = out.map(identity).filter(|out| out.join(CHECKSUMS).exists());
        let (mut compiled, mut texts, mut included) = (Vec::new(), BTreeMap::new(), HashSet::new());
        for (file, inside) in &found {
            if inside.iter().any(|part| part == "CMakeFiles")
                || earlier.as_ref().is_some_and(|out| identity(file).starts_with(out))
            {
                continue;
            }
            let language = Language::of(file)
                .ok_or_else(|| Error::bad_input(format!("{} is no .cu, .cpp or .c file", file.display())))?;
            for (path, text) in invocation.sources_of(file).closure()? {
                included.extend((identity(&path) != identity(file)).then(|| identity(&path)));
                texts.insert(identity(&path), text);
            }
            compiled.push((identity(file), language));
        }
        texts.retain(|path, _| {
            !path.starts_with("/usr") || compiled.iter().any(|(file, _)| file.starts_with("/usr"))
        });
        let mut seen = HashSet::new();
        compiled.retain(|(file, _)| !included.contains(file) && seen.insert(file.clone()));
        let Some((first, _)) = compiled.first() else {
            return Err(Error::bad_input("there is no .cu, .cpp or .c file"));
        };
        let users = || texts.keys().filter(|path| bundled::name_of(path).is_none());
        let root = first.ancestors().skip(1).find(|folder| users().all(|path| path.starts_with(folder)));
        let root = root.unwrap_or(Path::new("/")).to_owned();
        let loops =
            if invocation.dialects.any() { LoopFile::read_all(&invocation, &compiled)? } else { Vec::new() };
        let mut program = Self { invocation, compiled, texts, root, units: Vec::new(), loops };
        program.translate()?;
        Ok(program)
    }

    fn translate(&mut self) -> Result<(), Error> {
        let here = std::env::current_dir().unwrap_or_default();
        for (number, (file, _)) in
            self.compiled.iter().filter(|(_, language)| *language == Language::Cuda).enumerate()
        {
            let stem = plain_name(&file.file_stem().unwrap_or_default().to_string_lossy());
            let id = if self.units.iter().any(|unit| unit.recipe.id == stem) {
                format!("{stem}__{number}")
            } else {
                stem
            };
            let sources = self.invocation.sources_of(file.strip_prefix(&here).unwrap_or(file));
            self.units.push(Unit::translate(Recipe { id, sources, arithmetic: self.invocation.arithmetic })?);
        }
        for (number, file) in self.loops.iter().enumerate() {
            self.units.extend(file.unit(&self.invocation, number)?);
        }
        let all: Vec<_> = self.units.iter().map(|unit| (unit.recipe.clone(), unit.host.clone())).collect();
        self.units.iter_mut().filter(|unit| unit.needs_linking()).try_for_each(|unit| unit.link(&all))
    }

    /// What became of its kernels. A template that is never used is none.
    pub fn project(&self) -> Project {
        let migrated = |unit: &Unit| {
            let mut translation = unit.translation.clone();
            translation.kernels.retain(|kernel| !kernel.is_unused_template());
            for kernel in &mut translation.kernels {
                kernel.warnings.retain(|remark| !remark.is(Reason::StoredPointer));
            }
            MigratedFile {
                file: unit.recipe.sources.main_file().into(),
                port: self.port_of(unit),
                translation,
            }
        };
        Project {
            units: self.units.iter().map(migrated).collect(),
            unreached: Vec::new(),
            left_out: Vec::new(),
        }
    }

    /// What the user should know of its directive loops.
    pub fn loop_notes(&self) -> String {
        self.loops.iter().map(|file| file.notes(&self.inside(&file.path).unwrap_or_default())).collect()
    }

    pub fn has_loops(&self) -> bool {
        !self.loops.is_empty()
    }

    pub fn missing_calls(&self) -> Vec<MissingCall> {
        missing_calls(
            self.texts
                .iter()
                .map(|(path, text)| (path.strip_prefix(&self.root).unwrap_or(path), text.as_str())),
        )
    }

    /// The path of a file or folder in the project.
    fn inside(&self, path: &Path) -> Option<PathBuf> {
        match bundled::name_of(path) {
            Some(name) => Some(Path::new("portproof/include").join(name)),
            None => identity(path).strip_prefix(&self.root).ok().map(PathBuf::from),
        }
    }

    /// The path of a unit's port in the project.
    fn port_of(&self, unit: &Unit) -> PathBuf {
        self.inside(unit.recipe.sources.main_file()).unwrap_or_default().with_extension("cl")
    }

    /// Each file of the project.
    fn files(&self, name: &str) -> Result<BTreeMap<PathBuf, Vec<u8>>, Error> {
        let mut edited: BTreeMap<PathBuf, EditedFile> = BTreeMap::new();
        for file in self.units.iter().flat_map(|unit| &unit.host.files) {
            let outside = || {
                Error::bad_input(format!(
                    "{} is outside {}; name it as a source too",
                    file.path.display(),
                    self.root.display()
                ))
            };
            if !edited
                .entry(self.inside(&file.path).ok_or_else(outside)?)
                .or_insert_with(|| file.clone())
                .merge(file)
            {
                return Err(Error::bad_input(format!(
                    "the device lambdas of {} differ between the files that include it",
                    file.path.display()
                )));
            }
        }
        let mut all = BTreeMap::new();
        for (path, text) in &self.texts {
            let bytes = match bundled::name_of(path) {
                Some(_) => text.clone().into_bytes(),
                None => std::fs::read(path).map_err(FileError::reading(path))?,
            };
            all.insert(self.inside(path).unwrap_or_default(), bytes);
        }
        let mut added = vec![("CMakeLists.txt".into(), self.cmake(name))];
        if self.has_loops() {
            self.add_loops(name, &mut all, &mut added);
        }
        for (path, file) in edited {
            let top: PathBuf = path.iter().skip(1).map(|_| "..").collect();
            let file = file.with_copied_headers(|header| Some(top.join(self.inside(header)?)));
            all.insert(path, file.render(Lines::Free).into_bytes());
        }
        for unit in self.units.iter().filter(|unit| !unit.is_plain()) {
            let port = self.port_of(unit);
            let host = all.entry(port.with_extension("cu")).or_default();
            host.truncate(host.trim_ascii_end().len());
            host.extend(unit.registration().bytes());
            let file = port.file_name().unwrap_or_default().to_string_lossy();
            let bytes = |suffix| format!("{{\n#include \"{}.{suffix}\"\n    }}", unit.recipe.id);
            let body = unit.port_body(&file, &bytes("bytes"), &bytes("cpu.bytes"));
            let heading = "// Where each parameter of the port's kernels comes from. A kernel that is edited must keep them.";
            added.push((
                port.with_extension("port.cpp"),
                format!("{heading}\n#include <portproof/launch.h>\n\n{}\n{body}", unit.port_function()),
            ));
            let text = sealed(&unit.translation.text);
            added.push((port.with_extension(cpu_form::EXTENSION), unit.cpu_form().as_file(text.as_bytes())));
            added.push((port, text));
        }
        let unused = Vec::from_iter(Adapter::all().into_iter().filter(|adapter| !self.uses(adapter)));
        for (path, text) in runtime_files() {
            let name = path.strip_prefix("include").unwrap_or(&path).to_string_lossy();
            let is_unused =
                unused.iter().any(|adapter| path.starts_with(Path::new("adapters").join(&adapter.name)));
            let is_unused = is_unused || path.starts_with("loops") && !self.has_loops();
            // The library headers that the program includes are there already.
            if !is_unused && Libraries::Program.header(&name).is_none() {
                added.push((Path::new("portproof").join(path), text));
            }
        }
        for (path, text) in added {
            if all.insert(path.clone(), text.into_bytes()).is_some() {
                return Err(Error::bad_input(format!(
                    "the project needs the name {}, which a source has; rename that",
                    path.display()
                )));
            }
        }
        Ok(all)
    }

    /// `sources` are the user's files. They move to `serial`, and those with directives get their edits.
    fn add_loops(
        &self,
        name: &str,
        sources: &mut BTreeMap<PathBuf, Vec<u8>>,
        added: &mut Vec<(PathBuf, String)>,
    ) {
        let serial = |path: &Path| {
            self.inside(path).map_or_else(|| identity(path), |inside| Path::new("serial").join(inside))
        };
        added.push(("case.toml".into(), kept_loops::case(name, &self.invocation, &self.compiled, &serial)));
        sources
            .extend(sources.clone().into_iter().map(|(path, bytes)| (Path::new("serial").join(path), bytes)));
        for file in &self.loops {
            let inside = self.inside(&file.path).unwrap_or_default();
            added.extend(file.added(&inside));
            sources.insert(inside, file.host().into_bytes());
        }
    }

    fn uses(&self, adapter: &Adapter) -> bool {
        self.texts.values().any(|text| words(&tokenize(text, 0)).any(|word| adapter.has_name(word)))
    }

    fn cmake(&self, name: &str) -> String {
        let adapters = Adapter::all();
        let Invocation {
            options: Sources { include_dirs, files, .. },
            macros,
            host,
            headers,
            standard,
            inputs,
            library_folders,
            ..
        } = &self.invocation;
        let path = |path: &PathBuf| match self.inside(path) {
            Some(inside) => format!("\"${{PROJECT_SOURCE_DIR}}/{}\"", escaped(&inside.to_string_lossy())),
            None => quoted(&identity(path).to_string_lossy()),
        };
        let generated =
            |path_of: fn(&Path) -> PathBuf| {
                let files = self.loops.iter().filter(|file| file.translated.device.is_some());
                Vec::from_iter(files.map(|file| {
                    quoted(&path_of(&self.inside(&file.path).unwrap_or_default()).to_string_lossy())
                }))
            };
        let (launchers, watches) = (generated(cuda_path), generated(kept_loops::watch_path));
        let of = |wanted: Language| -> Vec<String> {
            let files = self
                .compiled
                .iter()
                .filter(|(_, language)| (*language == Language::Cuda) == (wanted == Language::Cuda));
            files.map(|(file, _)| quoted(&self.inside(file).unwrap_or_default().to_string_lossy())).collect()
        };
        let ports = self.units.iter().filter(|unit| !unit.is_plain());
        let ports = ports.map(|unit| {
            format!(
                "add_port({} {})\n",
                unit.recipe.id,
                quoted(&self.port_of(unit).with_extension("").to_string_lossy())
            )
        });
        let included = headers.iter().map(|header| quoted(&format!("-include{header}")));
        let included = included.chain(files.iter().map(|file| format!("\"-include{}", &path(file)[1..])));
        let libraries = inputs.iter().filter_map(|input| match input {
            Input::Source(..) => None,
            Input::Object(file) => Some(quoted(&identity(file).to_string_lossy())),
            Input::Library(name) if adapters.iter().any(|adapter| adapter.name == *name) => None,
            Input::Library(name) => Some(quoted(&format!("-l{name}"))),
            Input::LinkerOption(word) if word == "-Xlinker" => None,
            Input::LinkerOption(word) => Some(quoted(&format!("-Wl,{}", word.trim_start_matches("-Wl,")))),
        });
        let each = |words: &[String]| Vec::from_iter(words.iter().map(|word| quoted(word)));
        let lists: [(&str, Vec<String>); 8] = [
            ("cuda_sources", [of(Language::Cuda), launchers.clone()].concat()),
            ("other_sources", [of(Language::Cxx), watches.clone()].concat()),
            ("include_folders", include_dirs.iter().filter(|folder| folder.is_dir()).map(path).collect()),
            ("options", each(host)),
            ("preprocessor_options", each(macros).into_iter().chain(included).collect()),
            ("cuda_options", each(&self.invocation.compiler_macros(Language::Cuda))),
            (
                "library_folders",
                library_folders.iter().map(|folder| quoted(&identity(folder).to_string_lossy())).collect(),
            ),
            ("libraries", libraries.collect()),
        ];
        let lists = lists.map(|(name, items)| {
            format!("set({name}{})\n", items.iter().map(|item| format!(" {item}")).collect::<String>())
        });
        let standard =
            standard.as_deref().and_then(|name| name.split_once("++")).map_or("17", |(_, year)| year);
        let standard = if self.invocation.needs_cxx14() { "14" } else { standard };
        let settings =
            format!("set(program {})\nset(standard {})\n{}", quoted(name), quoted(standard), lists.concat());
        let (start, end) = CMAKE.split_once("@settings@\n").unwrap_or_default();
        let adapters = adapters.iter().filter(|adapter| self.uses(adapter)).map(|adapter| {
            let Adapter { name, header, options, libraries, .. } = adapter;
            let (options, libraries, lack) =
                (options.join(";"), libraries.join(";"), adapter.what_it_needs());
            format!("add_adapter({name} {header} \"{options}\" \"{libraries}\"\n    {})\n", quoted(&lack))
        });
        let loops = self.has_loops().then(|| kept_loops::cmake(&[launchers, watches].concat()));
        format!("{start}{settings}{end}{}", ports.chain(adapters).chain(loops).collect::<String>())
    }

    /// Writes the project, and returns its files. One that has been edited stops all, unless `overwrite` allows it.
    pub fn write(&self, name: &str, out: &Path, overwrite: Overwrite) -> Result<Vec<PathBuf>, Error> {
        let all = self.files(name)?;
        let paths: Vec<PathBuf> = all.keys().map(|path| out.join(path)).collect();
        files::protect(self.texts.keys(), &paths)?;
        let checksums = files::read_text(&out.join(CHECKSUMS)).unwrap_or_default();
        let mut checksums: BTreeMap<String, String> = serde_json::from_str(&checksums).unwrap_or_default();
        let mut staged = Vec::new();
        for ((inside, bytes), path) in all.iter().zip(&paths) {
            let (there, sum) =
                (std::fs::read(path).ok().map(|bytes| digest::of_bytes(&bytes)), digest::of_bytes(bytes));
            let written = checksums.insert(inside.to_string_lossy().into(), sum.clone());
            if there == Some(sum) {
                continue;
            } else if there.is_some() && there != written && overwrite == Overwrite::OnlyUnedited {
                return Err(Error::bad_input(format!(
                    "{} has been edited, so nothing was written; `--force` replaces it",
                    path.display()
                )));
            }
            staged.push((path, bytes));
        }
        let (list, checksums) =
            (out.join(CHECKSUMS), serde_json::to_vec_pretty(&checksums).unwrap_or_default());
        let staged = staged.into_iter().chain([(&list, &checksums)]).map(|(path, bytes)| {
            files::writable(files::folder_of(path).into())?;
            Staged::of_bytes(path, bytes)
        });
        let staged = staged.collect::<Result<Vec<_>, _>>()?;
        let _all_or_none = crate::base::signals::postpone();
        staged.into_iter().try_for_each(Staged::place)?;
        Ok(paths)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Overwrite {
    OnlyUnedited,
    All,
}

/// For the inside of one of CMake's quoted arguments, which is one item of a list.
fn escaped(text: &str) -> String {
    text.chars().flat_map(|next| "\\\"$;".contains(next).then_some('\\').into_iter().chain([next])).collect()
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", escaped(text))
}
