//! The application's sources: which file holds a kernel, how it was compiled, and what the kernel takes.
//!
//! A kernel is admitted only if its file compiles together with those of the kernels before it, since a
//! case has one translation unit.

mod closures;
pub(super) mod files;
pub(super) mod names;
mod signature;
mod type_reader;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

pub(super) use signature::{Signature, SymbolSignature};

use super::channel::PortOrigin;
use crate::base::error::{Error, ErrorKind, suggest};
use crate::base::files::{FileError, read_text};
use crate::device::backend::Device;
use crate::migrate::project::database;
use crate::source::frontend::{self, KernelOutline, Outline, plain_name};
use crate::source::kernel_names;
use crate::source::options::{self, Dialect, Effect, Flag};
use crate::source::sources::Sources;

/// Kernels are compiled before the application starts if they lie in no more files than this.
const MOST_FILES_AHEAD: usize = 4;
const DATABASE: &str = "compile_commands.json";

/// Where the sources are, and what the user says of their build.
pub(crate) struct AppBuild {
    /// Files and folders.
    pub inputs: Vec<PathBuf>,
    pub compile_commands: Option<PathBuf>,
    /// The words of an nvcc command line, for every file.
    pub flags: Vec<String>,
    /// Whether those are all of the application's flags, and not only its folders and defines.
    pub has_flags: bool,
}

/// One file that is compiled.
struct AppUnit {
    sources: Sources,
    /// Those that bear on results, if they are known.
    flags: Option<Vec<String>>,
    outline: Outline,
    signatures: HashMap<String, Signature>,
}

impl AppUnit {
    /// Those that the user gave stay.
    fn add_defines(&mut self, defines: &[(String, String)]) {
        for define in defines {
            if self.sources.defines.iter().all(|(name, _)| *name != define.0) {
                self.sources.defines.push(define.clone());
                self.signatures.clear();
            }
        }
    }
}

pub(super) struct AppProject {
    units: Vec<AppUnit>,
    /// Files with device functions and no kernel, which others may be linked with.
    libraries: Vec<Sources>,
    /// Why files with kernels could not be read.
    unread: Vec<String>,
    device: Device,
    /// What the admitted kernels need.
    pub sources: Sources,
    pub flags: Option<Vec<String>>,
    pub notes: Vec<String>,
}

impl AppProject {
    /// `program` tells where to look for a compilation database, and which of two like-named kernels is meant.
    pub fn read(build: &AppBuild, program: &Path, device: &Device) -> Result<Self, Error> {
        let (mut candidates, mut known, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        for input in build.inputs.iter().map(|input| files::absolute(input)) {
            if input.is_dir() {
                files::walk(&input, &mut known)?;
            } else {
                input.metadata().map_err(FileError::reading(&input))?;
                candidates.push(input);
            }
        }
        let named = candidates.len();
        let homes = build
            .inputs
            .iter()
            .map(PathBuf::as_path)
            .chain([Path::new("."), crate::base::files::folder_of(program)]);
        let found = homes
            .flat_map(|home| [home.join(DATABASE), home.join("build").join(DATABASE)])
            .find(|path| path.is_file());
        let commands = build.compile_commands.as_ref().or(found.as_ref()).map(|path| database::read(path));
        let commands = commands.transpose()?.unwrap_or_default();
        let command = |file: &Path| commands.get(&file.canonicalize().ok()?);
        let is_cuda = |file: &&PathBuf| {
            let says_so = |words: &[String]| words.windows(2).any(|pair| pair == ["-x", "cu"]);
            file.extension().is_some_and(|end| end == "cu")
                || command(file).is_some_and(|command| says_so(&command.arguments))
        };
        candidates.extend(known.iter().filter(is_cuda).cloned());

        let (mut units, mut libraries, mut unread, mut included) =
            (Vec::new(), Vec::new(), Vec::new(), BTreeSet::new());
        for (at, file) in candidates.iter().enumerate() {
            let (own, own_flags) = command(file).cloned().unwrap_or_default().options()?;
            let (mut sources, given_flags) = given_options(&build.flags, &own)?;
            sources.files.push(file.clone());
            let flags = (build.has_flags || command(file).is_some())
                .then(|| that_matter(&sources, own_flags.iter().chain(&given_flags)));
            let read = files::add_header_folders(&mut sources, &known).map_err(Into::into);
            match read.and_then(|()| frontend::outline(&sources)) {
                Ok(outline) if outline.kernels.is_empty() => {
                    let has_device_code =
                        !outline.symbols.is_empty() || read_text(file)?.contains("__device__");
                    libraries.extend(has_device_code.then_some(sources));
                }
                Ok(outline) => {
                    let read = frontend::files_read(&sources).into_iter().map(|path| files::absolute(&path));
                    included.extend(read.filter(|path| path != file));
                    units.push(AppUnit { sources, flags, outline, signatures: HashMap::new() });
                }
                Err(error) if at < named => return Err(error.into()),
                Err(error) => unread.push((file, error.to_string())),
            }
        }
        // A file that another includes may be a fragment, so the one that includes it comes first.
        units.sort_by_key(|unit| {
            let file = unit.sources.main_file();
            (command(file).is_none(), included.contains(file), file.file_stem() != program.file_stem())
        });
        libraries.retain(|library| !included.contains(library.main_file()));
        let unread: Vec<String> =
            unread.into_iter().filter(|(file, _)| !included.contains(*file)).map(|(_, why)| why).collect();
        if units.is_empty() {
            let inputs: Vec<String> = build.inputs.iter().map(|input| input.display().to_string()).collect();
            let why: String = unread.iter().map(|why| format!("\n{why}")).collect();
            return Err(Error::bad_input(format!(
                "no `__global__` function was found in {}; `--source` names the files or folders with the kernels{why}",
                inputs.join(", ")
            )));
        }
        notes.extend(unread.iter().map(|why| format!("a source file was passed over: {why}")));
        Ok(Self {
            units,
            libraries,
            unread,
            device: device.clone(),
            sources: Sources::default(),
            flags: None,
            notes,
        })
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.units.iter().flat_map(|unit| &unit.sources.files)
    }

    fn kernels(&self) -> impl Iterator<Item = &KernelOutline> {
        self.units.iter().flat_map(|unit| &unit.outline.kernels)
    }

    /// What a case calls a kernel: it has its parameters only if nothing else tells it from its namesakes.
    pub fn case_name<'a>(&self, demangled: &'a str) -> &'a str {
        let Some((instance, _)) = kernel_names::split_overload(demangled) else { return demangled };
        let is_overloaded = |unit: &AppUnit| namesakes(&unit.outline, instance).count() > 1;
        if self.units.iter().any(is_overloaded) { demangled } else { instance }
    }

    pub fn has(&self, instance: &str) -> bool {
        self.kernels().any(|kernel| kernel.name == kernel_names::base(instance))
    }

    /// Refuses a pattern that names no kernel. Then compiles those that are wanted, so that the application
    /// need not wait for that; what goes wrong is reported if the kernel is launched.
    pub fn prepare(&mut self, patterns: &[String]) -> Result<(), Error> {
        let is_named =
            |pattern: &str, kernel: &KernelOutline| names::matches(kernel_names::base(pattern), &kernel.name);
        if let Some(pattern) =
            patterns.iter().find(|pattern| !self.kernels().any(|kernel| is_named(pattern, kernel)))
        {
            let known: BTreeSet<&String> = self.kernels().map(|kernel| &kernel.name).collect();
            let why: String = self.unread.iter().map(|why| format!("\n{why}")).collect();
            return Err(Error::bad_input(format!(
                "the sources have no kernel `{pattern}`{}{why}",
                suggest(pattern, known)
            )));
        }
        let is_wanted =
            |kernel: &&KernelOutline| patterns.is_empty() || patterns.iter().any(|p| is_named(p, kernel));
        let mut seen = BTreeSet::new();
        let mut units: Vec<&mut AppUnit> = self.units.iter_mut().collect();
        units.retain(|unit| {
            unit.outline.kernels.iter().filter(is_wanted).filter(|k| seen.insert(k.name.clone())).count() > 0
        });
        if units.len() > MOST_FILES_AHEAD {
            return Ok(());
        }
        for unit in units {
            let kernels = unit.outline.kernels.iter().filter(is_wanted).filter(|k| {
                namesakes(&unit.outline, &k.name).count() == 1 && obstacle(&unit.outline, k).is_none()
            });
            let instances = kernels.flat_map(|kernel| {
                let plain = kernel.template_parameters.is_empty().then_some(&kernel.name);
                plain.into_iter().chain(&kernel.instances).map(move |name| (name.clone(), kernel))
            });
            let found = signature::describe(
                &unit.sources,
                &unit.outline,
                &instances.collect::<Vec<_>>(),
                &self.device,
            );
            let found = match found {
                Err(error) if error.kind == ErrorKind::Unavailable => return Err(error),
                found => found.unwrap_or_default(),
            };
            unit.signatures.extend(found.into_iter().map(|found| (found.kernel.name.clone(), found)));
        }
        Ok(())
    }

    /// What a kernel takes, or why a case cannot launch it. `sizes` are those of its arguments in the application.
    /// With the `origin` of its port, its file and defines are known.
    pub fn admit(
        &mut self,
        instance: &str,
        sizes: Option<&[u64]>,
        origin: Option<&PortOrigin>,
    ) -> Result<Signature, String> {
        let name = kernel_names::base(instance);
        let place =
            |unit: &AppUnit| unit.outline.kernels.iter().find(|k| k.name == name).map(|k| k.place.clone());
        let mut holders: Vec<usize> =
            (0..self.units.len()).filter(|&at| place(&self.units[at]).is_some()).collect();
        if let Some(origin) = origin {
            let is_its_file = |at: &usize| self.units[*at].sources.main_file().ends_with(&origin.file);
            if holders.iter().any(is_its_file) {
                holders.retain(is_its_file);
            }
            holders.iter().for_each(|&at| self.units[at].add_defines(&origin.defines));
        }
        holders.sort_by_key(|&at| {
            !self.sources.files.iter().any(|file| file == self.units[at].sources.main_file())
        });
        let mut first_problem = None;
        for &at in &holders {
            match self.admit_from(at, instance, sizes) {
                Err(why) => drop(first_problem.get_or_insert(why)),
                Ok(signature) => {
                    let file = |at: usize| place(&self.units[at]).map(|place| files::absolute(&place.file));
                    if let (Some(taken), Some(other)) = (
                        file(at),
                        holders
                            .iter()
                            .filter_map(|&other| file(other))
                            .find(|other| Some(other) != file(at).as_ref()),
                    ) {
                        self.notes.push(format!(
                            "`{name}` was taken from {}, but {} has one too",
                            taken.display(),
                            other.display()
                        ));
                    }
                    return Ok(signature);
                }
            }
        }
        Err(first_problem.unwrap_or_else(|| "it has no source".into()))
    }

    /// Compiles a kernel's file. If that fails it may be relocatable code, so other files are linked with it.
    fn describe(&mut self, at: usize, instance: &str) -> Result<Signature, String> {
        let attempt = |sources: &Sources| {
            let outline = frontend::outline(sources).map_err(|error| error.to_string())?;
            let kernel = outline_of(&outline, instance).ok_or("it has no source")?;
            obstacle(&outline, &kernel).map_or(Ok(()), Err)?;
            let found =
                signature::describe(sources, &outline, &[(instance.to_owned(), &kernel)], &self.device);
            Ok::<_, String>(found.map_err(|error| first_error(&error.message))?.remove(0))
        };
        if closures::are_in(instance) && self.units[at].sources.replaced.is_empty() {
            self.units[at].sources =
                closures::as_structs(&self.units[at].sources).map_err(|error| error.to_string())?;
            self.notes.push("the case's source has a struct in the place of each device lambda".into());
        }
        let own = &self.units[at].sources;
        let (signature, sources) = attempt(own).map(|found| (found, own.clone())).or_else(|why| {
            let with_libraries =
                self.libraries.iter().try_fold(own.clone(), |all, library| joined(&all, library))?;
            let with_all =
                self.units.iter().try_fold(with_libraries.clone(), |all, unit| joined(&all, &unit.sources));
            let mut choices: Vec<Sources> =
                [own.clone(), with_libraries].into_iter().chain(with_all).collect();
            choices.dedup();
            choices.into_iter().skip(1).find_map(|linked| Some((attempt(&linked).ok()?, linked))).ok_or(why)
        })?;
        self.units[at].sources = sources;
        self.units[at].signatures.insert(instance.to_owned(), signature.clone());
        Ok(signature)
    }

    fn admit_from(&mut self, at: usize, instance: &str, sizes: Option<&[u64]>) -> Result<Signature, String> {
        let is_wrapped = instance.contains("__nv_") && instance.contains("wrapper");
        if is_wrapped || !instance.chars().all(|c| c.is_ascii_alphanumeric() || "_:<>, *-&()".contains(c)) {
            return Err("it takes a lambda, which has a name only in a build by `portproof cc`".into());
        }
        let signature = self.units[at]
            .signatures
            .get(instance)
            .cloned()
            .map_or_else(|| self.describe(at, instance), Ok)?;
        let unit = &self.units[at];
        let own: Vec<u64> = signature.places.iter().map(|place| place[1]).collect();
        if let Some(sizes) = sizes.filter(|sizes| *sizes != own) {
            return Err(format!(
                "its arguments have {sizes:?} bytes in the application and {own:?} in {}; give the defines that it was built with",
                unit.sources.main_file().display()
            ));
        }
        let all = joined(&self.sources, &unit.sources)?;
        if all != self.sources && !self.sources.files.is_empty() {
            let apart = "its file cannot be compiled as one with those of earlier kernels, so capture it apart with `--kernel`";
            frontend::device_code(&all).map_err(|error| format!("{apart} ({error})"))?;
        }
        match (&self.flags, &unit.flags) {
            (Some(earlier), Some(flags)) if earlier != flags => self.notes.push(format!(
                "{} is compiled with the flags {flags:?}, but the case has {earlier:?} for all files",
                unit.sources.main_file().display()
            )),
            (None, flags) => self.flags.clone_from(flags),
            _ => {}
        }
        self.sources = all;
        Ok(signature)
    }
}

fn namesakes<'a>(outline: &'a Outline, instance: &str) -> impl Iterator<Item = &'a KernelOutline> {
    outline.kernels.iter().filter(move |kernel| kernel.name == kernel_names::base(instance))
}

/// The outline of a kernel. Of overloads it has all the variables, and the names of the likeliest one's parameters.
fn outline_of(outline: &Outline, instance: &str) -> Option<KernelOutline> {
    let given = kernel_names::split_overload(instance).map_or("", |(_, parameters)| parameters);
    let words = |text: &str| BTreeSet::from_iter(plain_name(text).split('_').map(str::to_owned));
    let distance = |kernel: &&KernelOutline| {
        let spelt = Vec::from_iter(kernel.parameters.iter().map(|own| own.spelling.as_str())).join(",");
        let by_count = spelt.matches(',').count().abs_diff(given.matches(',').count());
        (by_count, words(&spelt).symmetric_difference(&words(given)).count())
    };
    let mut kernel = namesakes(outline, instance).min_by_key(distance)?.clone();
    for other in namesakes(outline, instance) {
        kernel.symbols.extend(other.symbols.iter().cloned());
        kernel.pointer_casts.extend(other.pointer_casts.iter().cloned());
    }
    Some(kernel)
}

/// Why no case could launch a kernel.
fn obstacle(outline: &Outline, kernel: &KernelOutline) -> Option<String> {
    let is_reference =
        |spelling: &str| ["texture<", "surface<"].iter().any(|word| spelling.replace(' ', "").contains(word));

    if let Some(name) = kernel.symbols.iter().find(|name| crate::case::check_name(&plain_name(name)).is_err())
    {
        return Some(format!("it uses the variable `{name}`, whose name is a reserved word in scripts"));
    }
    if let Some(name) =
        kernel.symbols.iter().find(|name| outline.symbols.iter().all(|known| known.name != **name))
    {
        return Some(format!("it uses the variable `{name}`, which is defined in none of the sources"));
    }
    let reference =
        outline.symbols.iter().find(|s| kernel.symbols.contains(&s.name) && is_reference(&s.spelling));
    reference.map(|symbol| {
        format!("it uses `{}`, a texture reference, and only texture objects are captured", symbol.name)
    })
}

/// The user's options, before those of a file's own command.
fn given_options(given: &[String], own: &Sources) -> Result<(Sources, Vec<Flag>), Error> {
    let mut all = Sources { files: own.files.clone(), ..Sources::default() };
    let flags = options::apply(given, Dialect::Nvcc, Path::new("."), &mut all)
        .and_then(|flags| options::require_known(&flags).map(|()| flags))
        .map_err(|why| Error::bad_input(format!("in `--flags`, {why}")))?;
    all.inherit(own);
    all.files.iter_mut().chain(&mut all.include_dirs).for_each(|path| *path = files::absolute(path));
    all.include_dirs.retain(|folder| folder.is_dir() && !files::is_toolkits(folder));
    Ok((all, flags))
}

/// The flags that change what a kernel computes, or which of its code is compiled.
fn that_matter<'f>(sources: &Sources, given: impl Iterator<Item = &'f Flag>) -> Vec<String> {
    let mut flags: Vec<String> = Vec::new();
    for Flag { name, value, .. } in given.filter(|flag| flag.effect == Effect::Rounding || flag.name == "std")
    {
        flags.retain(|earlier| !earlier.starts_with(&format!("--{name}")));
        flags.push(if value.is_empty() { format!("--{name}") } else { format!("--{name}={value}") });
    }
    flags.retain(|flag| flag != "--std=c++17");
    flags.extend(sources.architecture().map(|number| format!("--gpu-architecture=sm_{}", number / 10)));
    flags
}

fn joined(first: &Sources, second: &Sources) -> Result<Sources, String> {
    fn union<T: Clone + PartialEq>(first: &[T], second: &[T]) -> Vec<T> {
        first.iter().chain(second.iter().filter(|item| !first.contains(item))).cloned().collect()
    }
    let clashes =
        |(name, value): &&(String, String)| first.defines.iter().any(|d| d.0 == *name && d.1 != *value);
    if let Some((name, _)) = second.defines.iter().find(clashes) {
        return Err(format!(
            "its file is compiled with another value of {name} than those of earlier kernels"
        ));
    }
    Ok(Sources {
        files: union(&first.files, &second.files),
        include_dirs: union(&first.include_dirs, &second.include_dirs),
        defines: union(&first.defines, &second.defines),
        predefined: union(&second.predefined, &first.predefined),
        replaced: first
            .replaced
            .iter()
            .chain(&second.replaced)
            .map(|(a, b)| (a.clone(), b.clone()))
            .collect(),
        ..Sources::default()
    })
}

/// A compiler's log as one line.
fn first_error(message: &str) -> String {
    let mut lines = message.lines();
    let first = lines.next().unwrap_or_default();
    let detail = lines.clone().find(|line| line.contains("error")).or_else(|| lines.next());
    format!("{first} {}", detail.unwrap_or_default().trim()).trim_end().to_owned()
}
