//! Does what an nvcc command line asks, with the host compiler and the runtime.
//!
//! The edited copies of a unit's files go into a scratch folder, each under its own absolute path, so that they find
//! one another as the originals do. A `#line` at the top of each keeps the compiler's messages on the originals.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::command::{Goal, Input, Invocation, Language};
use super::toolkit::Toolkit;
use super::tools::run;
use super::{Recipe, Unit, linking, loops};
use crate::base::digest;
use crate::base::error::Error;
use crate::base::files::{self, FileError};
use crate::migrate::on_large_stack;
use crate::migrate::project::sealed;
use crate::source::frontend::host::{self, Lines};
use crate::source::lexer::{listed, string_literal};
use crate::source::library::bundled;
use crate::source::sources::line_directive;

/// `tell` is given warnings, and with `-v` each command.
pub(crate) fn build(invocation: &Invocation, tell: &dyn Fn(&str)) -> Result<(), Error> {
    let Invocation { goal, inputs, output, .. } = invocation;
    let is_for_each = matches!(goal, Goal::Compile | Goal::Preprocess | Goal::Dependencies);
    match invocation.sources().count() {
        0 if is_for_each
            || !inputs.iter().any(|input| matches!(input, Input::Object(_) | Input::Library(_))) =>
        {
            if invocation.is_verbose {
                tell(&settings(
                    &std::env::var_os(super::toolkit::VARIABLE).map(PathBuf::from).unwrap_or_default(),
                ));
            }
            return Err(Error::bad_input("there are no input files"));
        }
        2.. if is_for_each && output.is_some() => {
            return Err(Error::bad_input("`-o` names one file, but each source makes its own"));
        }
        _ => files::protect(invocation.sources().map(|(file, _)| file), output)?,
    }
    let scratch = files::scratch_folder()?;
    let sanitizers =
        Vec::from_iter(invocation.host.iter().filter(|flag| flag.starts_with("-fsanitize")).cloned());
    let toolkit = Toolkit::find(&invocation.compiler, &sanitizers, scratch.path())?;
    if matches!(goal, Goal::Link | Goal::Run) {
        super::adapters::provide(&toolkit, |adapter| invocation.links(&adapter.name))?;
        if invocation.dialects.any() {
            toolkit.provide("loops", loops::LIBRARY)?;
        }
    }
    if invocation.is_verbose {
        tell(&settings(&toolkit.top));
    }
    Driver { invocation, top: toolkit.top, scratch: scratch.path(), tell }.build()
}

/// The host compiler, with all that it needs to read a C file. `top` has the runtime's headers.
pub(super) fn preprocessor(invocation: &Invocation, top: &Path, file: &Path) -> Command {
    Driver { invocation, top: top.into(), scratch: top, tell: &|_| {} }.on_originals(file, Language::C)
}

/// The lines of `nvcc -v` that build systems read.
fn settings(top: &Path) -> String {
    let (top, path) = (top.display(), std::env::var("PATH").unwrap_or_default());
    format!(
        "#$ TOP={top}\n#$ NVVMIR_LIBRARY_DIR={top}/nvvm/libdevice\n#$ PATH={path}\n#$ INCLUDES=\"-I{top}/include\"\n\
         #$ LIBRARIES=-L{top}/lib64\n#$ portproof -arch compute_90\n"
    )
}

struct Driver<'a> {
    invocation: &'a Invocation,
    top: PathBuf,
    scratch: &'a Path,
    tell: &'a dyn Fn(&str),
}

impl Driver<'_> {
    fn build(&self) -> Result<(), Error> {
        let Invocation { goal, inputs, output, output_folder, .. } = self.invocation;
        let named = |default: &Path| output.clone().unwrap_or_else(|| output_folder.join(default));
        let mut objects = Vec::new();
        for (number, input) in inputs.iter().enumerate() {
            match input {
                Input::Source(file, language) => {
                    let own_object =
                        named(&Path::new(file.file_name().unwrap_or_default()).with_extension("o"));
                    let object = if *goal == Goal::Compile {
                        own_object
                    } else {
                        self.scratch.join(format!("{number}.o"))
                    };
                    self.source(file, *language, &object, &self.scratch.join(number.to_string()))?;
                    objects.push(Input::Object(object));
                }
                Input::Object(file) => objects.push(Input::Object(file.clone())),
                Input::Library(name) => objects.push(Input::Library(name.clone())),
                Input::LinkerOption(word) => objects.push(Input::LinkerOption(word.clone())),
            }
        }
        match goal {
            Goal::DeviceLink => {
                self.compile_ports(&self.linked_ports(&objects)?, &named(Path::new("a_dlink.o")))
            }
            Goal::Archive => {
                let members = objects
                    .iter()
                    .filter_map(|input| if let Input::Object(file) = input { Some(file) } else { None });
                let (fresh, archive) = (self.scratch.join("fresh.a"), named(Path::new("a.a")));
                self.run(Command::new("ar").arg("qcs").arg(&fresh).args(members))?;
                Ok(files::write(&archive, &std::fs::read(&fresh).map_err(FileError::reading(&fresh))?)?)
            }
            Goal::Link => self.link(objects, &named(Path::new("a.out"))),
            Goal::Run => {
                let program = Path::new(".").join(named(Path::new("a.out")));
                self.link(objects, &program)?;
                self.run(&mut Command::new(program))
            }
            _ => Ok(()),
        }
    }

    fn run(&self, command: &mut Command) -> Result<(), Error> {
        if self.invocation.is_verbose {
            let words: Vec<_> = [command.get_program()]
                .into_iter()
                .chain(command.get_args())
                .map(|word| word.to_string_lossy())
                .collect();
            (self.tell)(&format!("#$ {}\n", words.join(" ")));
        }
        run(command)
    }

    /// The host compiler, with all that it needs to read a file. `first` are searched before the user's folders.
    fn compiler(&self, language: Language, first: &[PathBuf]) -> Command {
        let Invocation { compiler, standard, macros, headers, host, options, .. } = self.invocation;
        let mut command = Command::new(compiler);
        let is_c = language == Language::C;
        command.args(["-x", if is_c { "c" } else { "c++" }]).args((!is_c).then_some("-std=gnu++17"));
        command.args(
            standard.iter().filter(|name| name.contains("++") != is_c).map(|name| format!("-std={name}")),
        );
        if language == Language::Cuda && self.invocation.needs_cxx14() {
            command.arg("-std=c++14");
        }
        command.args(self.invocation.compiler_macros(language)).args(macros).args(host);
        for folder in first.iter().chain(&options.include_dirs) {
            command.arg("-I").arg(folder);
        }
        command.arg("-isystem").arg(self.top.join("include"));
        if language == Language::Cuda {
            command
                .args([
                    "-Wno-unknown-pragmas",
                    "-Wno-unused-parameter",
                    "-Wno-unused-function",
                    "-Wno-psabi",
                    "-include",
                ])
                .arg(self.top.join("include/cuda_runtime.h"));
        }
        command.args(headers.iter().flat_map(|header| ["-include", header]));
        command
    }

    /// The compiler with the user's own files, which is enough for all but CUDA's syntax.
    fn on_originals(&self, file: &Path, language: Language) -> Command {
        let mut command = self.compiler(language, &[]);
        command
            .args(self.invocation.options.files.iter().flat_map(|included| [Path::new("-include"), included]))
            .arg(file);
        command
    }

    fn source(&self, file: &Path, language: Language, object: &Path, mirror: &Path) -> Result<(), Error> {
        let Invocation { goal, dependencies, output, .. } = self.invocation;
        let has = |option: &str| dependencies.iter().any(|own| own == option);
        let to_output = output.iter().flat_map(|output| [Path::new("-o"), output]);
        match goal {
            Goal::Preprocess => return self.run(self.on_originals(file, language).arg("-E").args(to_output)),
            Goal::Dependencies => {
                return self.run(self.on_originals(file, language).args(dependencies).args(to_output));
            }
            _ if self.invocation.dialects.any() && self.loops(file, language, object, mirror)? => {}
            _ if language == Language::Cuda => self.cuda(file, object, mirror)?,
            _ => self.run(self.on_originals(file, language).args(["-c", "-o"]).arg(object))?,
        }
        if !has("-M") && !has("-MM") {
            return Ok(());
        }
        let (mut command, target) = (self.on_originals(file, language), output.as_deref().unwrap_or(object));
        if !has("-MF") {
            command.arg("-MF").arg(target.with_extension("d"));
        }
        if !has("-MT") {
            command.arg("-MQ").arg(target);
        }
        self.run(command.args(dependencies))
    }

    /// Compiles a file with directive loops, and says whether this is one.
    fn loops(&self, file: &Path, language: Language, object: &Path, mirror: &Path) -> Result<bool, Error> {
        if language != Language::C {
            return loops::require_no_directives(self.invocation, file).map(|()| false);
        }
        let (invocation, top) = (self.invocation, &self.top);
        let all = Vec::from_iter(
            invocation.sources().filter(|(_, it)| *it == Language::C).map(|(file, _)| file.as_path()),
        );
        let Some(translated) =
            loops::translate(invocation, file, &all, &|file| preprocessor(invocation, top, file), top)?
        else {
            return Ok(false);
        };
        (self.tell)(&translated.notes);
        let [host, watch] = ["host.i", "watch.cpp"].map(|name| mirror.with_extension(name));
        let parts = ["host.o", "watch.o", "cuda.o"].map(|name| mirror.with_extension(name));
        files::write(&host, translated.host.as_bytes())?;
        let host_object = if translated.device.is_some() { &parts[0] } else { object };
        let standard =
            invocation.standard.iter().filter(|name| !name.contains("++")).map(|name| format!("-std={name}"));
        self.run(
            Command::new(&invocation.compiler)
                .args(standard)
                .args(&invocation.host)
                .args(loops::HOST_OPTIONS)
                .args(["-x", "cpp-output"])
                .arg(host)
                .args(["-c", "-o"])
                .arg(host_object),
        )?;
        let Some(device) = &translated.device else { return Ok(true) };

        let generated = Driver {
            invocation: &loops::for_generated(self.invocation, file, device),
            top: self.top.clone(),
            ..*self
        };
        generated.cuda(&loops::cuda_path(file), &parts[2], mirror)?;
        files::write(&watch, device.watch.as_bytes())?;
        self.run(
            generated.compiler(Language::Cxx, &[]).arg("-O1").arg(watch).args(["-c", "-o"]).arg(&parts[1]),
        )?;
        self.run(
            Command::new(&self.invocation.compiler).args(["-r", "-nostdlib", "-o"]).arg(object).args(parts),
        )
        .map(|()| true)
    }

    fn cuda(&self, file: &Path, object: &Path, mirror: &Path) -> Result<(), Error> {
        let mut sources = self.invocation.sources_of(file);
        let absolute = |path: &Path| std::path::absolute(path).map_err(FileError::reading(path));
        if sources.predefined("__CUDACC_RDC__").is_some() {
            // The link may run in another folder.
            for path in sources.files.iter_mut().chain(&mut sources.include_dirs) {
                *path = absolute(path)?;
            }
        }
        let id = digest::of_bytes(format!("{:?}{sources:?}", absolute(file)?).as_bytes())[..16].into();
        let mut unit = Unit::translate(Recipe { id, sources, arithmetic: self.invocation.arithmetic })?;
        let mut tables =
            if unit.recipe.is_relocatable() { linking::marker(&unit.recipe) } else { String::new() };
        if !unit.needs_linking() {
            (self.tell)(&unit.require_ports()?);
            tables.extend((!unit.is_plain()).then(|| format!("static {}", embedded_port(&unit))));
        }

        let mirrored = |path: &Path| -> Result<PathBuf, FileError> {
            Ok(mirror.join(absolute(path)?.strip_prefix("/").unwrap_or(path)))
        };
        let Recipe { sources, .. } = &unit.recipe;
        let folders = sources.include_dirs.iter().map(PathBuf::as_path).chain([Path::new(bundled::FOLDER)]);
        let folders = folders.map(|folder| files::writable(mirrored(folder)?));
        let mut command = self.compiler(Language::Cuda, &folders.collect::<Result<Vec<_>, _>>()?);
        let is_copied = |path: &Path| unit.host.files.iter().any(|file| file.path == path);
        for edited in &unit.host.files {
            let edited =
                edited.clone().with_copied_headers(|path| mirrored(path).ok().filter(|_| is_copied(path)));
            let (copy, mut text) = (
                mirrored(&edited.path)?,
                [line_directive(1, &edited.path), edited.render(Lines::Kept)].concat(),
            );
            text.extend((edited.path == sources.main_file()).then(|| unit.registration()));
            files::writable(files::folder_of(&copy).into())?;
            files::write(&copy, text.as_bytes())?;
            // For a header that only the host compiler's own macros lead to.
            command.arg("-idirafter").arg(files::folder_of(&edited.path));
        }
        let tables_file = mirror.with_extension("h");
        files::write(&tables_file, tables.as_bytes())?;
        command.arg("-include").arg(tables_file);
        for (number, path) in sources.files.iter().enumerate() {
            command.args((number + 1 < sources.files.len()).then_some("-include")).arg(mirrored(path)?);
        }
        let mut to_originals = std::ffi::OsString::from("-fdebug-prefix-map=");
        to_originals.extend([mirror.as_os_str(), "=".as_ref()]);
        self.run(command.arg(to_originals).args(["-c", "-o"]).arg(object))
    }

    /// The ports that had to wait for the other files, as C++.
    fn linked_ports(&self, inputs: &[Input]) -> Result<String, Error> {
        let file_of = |input: &Input| match input {
            Input::Object(file) => Some(file.clone()),
            Input::Library(name) => self
                .invocation
                .library_folders
                .iter()
                .map(|folder| folder.join(format!("lib{name}.a")))
                .find(|file| file.is_file()),
            _ => None,
        };
        let mut all = Vec::new();
        for file in inputs.iter().filter_map(file_of).filter(|file| !file.to_string_lossy().contains(".so")) {
            for recipe in linking::recipes_in(&std::fs::read(&file).map_err(FileError::reading(&file))?) {
                let host = on_large_stack(|| host::host_code(&recipe.sources))??;
                all.push((recipe, host));
            }
        }
        all.sort_by(|a, b| a.0.id.cmp(&b.0.id));
        all.dedup_by(|a, b| a.0.id == b.0.id);
        let mut ports = String::new();
        for (recipe, host) in &all {
            let mut unit = Unit::untranslated(recipe.clone(), host.clone());
            if unit.needs_linking() {
                unit.link(&all)?;
                (self.tell)(&unit.require_ports()?);
                // A program may be linked with what an earlier `-dlink` made.
                ports += &format!("__attribute__((weak)) {}", embedded_port(&unit));
            }
        }
        Ok(ports)
    }

    fn compile_ports(&self, ports: &str, object: &Path) -> Result<(), Error> {
        let source = self.scratch.join("ports.cpp");
        let include = if ports.is_empty() { "" } else { "#include <portproof/launch.h>\n" };
        files::write(&source, [include, ports].concat().as_bytes())?;
        let mut command = Command::new(&self.invocation.compiler);
        self.run(
            command
                .args(["-fPIC", "-I"])
                .arg(self.top.join("include"))
                .arg(source)
                .args(["-c", "-o"])
                .arg(object),
        )
    }

    /// Intel's runtime for CPUs may bring a newer libstdc++, and does not load into a program that has the system's.
    /// Two copies are safe where the program shares no C++ with another library.
    fn can_link_cxx_statically(&self) -> bool {
        let Invocation { compiler, host, inputs, .. } = self.invocation;
        let is_own = |input: &Input| match input {
            Input::Source(..) => true,
            Input::Object(file) => !file.to_string_lossy().contains(".so"),
            Input::Library(name) => listed("m pthread rt dl gomp cublas cufft", name),
            Input::LinkerOption(_) => false,
        };
        let is_installed = || {
            let found = Command::new(compiler).arg("-print-file-name=libstdc++.a").output();
            found.is_ok_and(|found| found.stdout.starts_with(b"/"))
        };
        inputs.iter().all(is_own)
            && !host.iter().any(|flag| listed("-shared -fsanitize*", flag))
            && is_installed()
    }

    fn link(&self, inputs: Vec<Input>, program: &Path) -> Result<(), Error> {
        let mut command = Command::new(&self.invocation.compiler);
        command.args(&self.invocation.host).arg("-o").arg(program);
        let ports = self.linked_ports(&inputs)?;
        if !ports.is_empty() {
            let object = self.scratch.join("ports.o");
            self.compile_ports(&ports, &object)?;
            command.arg(object);
        }
        // As with nvcc, the order of objects and libraries does not matter.
        command.arg("-Wl,--start-group");
        for input in inputs {
            match input {
                Input::Source(file, _) | Input::Object(file) => command.arg(file),
                Input::Library(name) => command.arg(format!("-l{name}")),
                Input::LinkerOption(word) => command.arg(word),
            };
        }
        // Ours come first, in case the others hold NVIDIA's.
        for folder in [&self.top.join("lib64")].into_iter().chain(&self.invocation.library_folders) {
            command.arg(format!("-L{}", folder.display()));
        }
        command.args(self.invocation.dialects.any().then(|| format!("-l{}", loops::LIBRARY)));
        let is_static = self.can_link_cxx_statically();
        self.run(command.args(is_static.then_some("-static-libstdc++")).args([
            "-lcudadevrt",
            "-lcudart_static",
            // CMake reads this line, and would misread the option as a word of its own.
            if is_static { "-Wl,-l:libstdc++.a" } else { "-lstdc++" },
            "-lm",
            "-lrt",
            "-lpthread",
            "-ldl",
            "-Wl,--end-group",
        ]))
    }
}

/// The function that gives a unit's port, with the port's text in it.
fn embedded_port(unit: &Unit) -> String {
    let file = unit.recipe.sources.main_file().file_name().unwrap_or_default().to_string_lossy();
    format!(
        "{}\n{}",
        unit.port_function(),
        unit.port_body(
            &format!("the port of {file}"),
            &string_literal(&sealed(&unit.translation.text)),
            &string_literal(&unit.cpu_form().text)
        )
    )
}
