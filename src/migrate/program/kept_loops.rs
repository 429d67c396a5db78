//! What a kept project has for its directive loops.
//!
//! ```text
//! heat.c                 the user's file, with calls in the place of the directives
//! heat.loops.cu, .cl     the launchers and kernels, as for any .cu file
//! heat.watch.cpp         the same loops for the watch
//! cuda/heat.loops.cu     the CUDA that those were made from
//! serial/                the user's files as they were
//! case.toml              compares the project with them
//! ```

use std::path::{Path, PathBuf};

use super::command::{Input, Invocation, Language};
use super::toolkit::runtime_files;
use super::{Recipe, Unit, driver, loops};
use crate::base::error::Error;
use crate::base::files;
use crate::migrate::directives::Translated;
use crate::migrate::project::identity;
use crate::source::frontend::plain_name;

/// A C file with directives.
pub(super) struct LoopFile {
    /// Canonical.
    pub path: PathBuf,
    pub translated: Translated,
}

impl LoopFile {
    pub fn read_all(invocation: &Invocation, compiled: &[(PathBuf, Language)]) -> Result<Vec<Self>, Error> {
        let (scratch, here, mut all) =
            (files::scratch_folder()?, std::env::current_dir().unwrap_or_default(), Vec::new());
        for (path, text) in runtime_files().into_iter().filter(|(path, _)| path.starts_with("include")) {
            let path = scratch.path().join(path);
            files::writable(files::folder_of(&path).into())?;
            files::write(&path, text.as_bytes())?;
        }
        let in_c = compiled.iter().filter(|(_, language)| *language == Language::C);
        let (in_c, top) =
            (Vec::from_iter(in_c.map(|(path, _)| path.strip_prefix(&here).unwrap_or(path))), scratch.path());
        for (path, language) in compiled {
            let file = path.strip_prefix(&here).unwrap_or(path);
            if *language != Language::C {
                loops::require_no_directives(invocation, file)?;
                continue;
            }
            let translated = loops::translate(
                invocation,
                file,
                &in_c,
                &|file| driver::preprocessor(invocation, top, file),
                top,
            )?;
            all.extend(translated.map(|translated| Self { path: path.clone(), translated }));
        }
        Ok(all)
    }

    /// `number` tells it from the program's other files.
    pub fn unit(&self, invocation: &Invocation, number: usize) -> Result<Option<Unit>, Error> {
        let Some(device) = &self.translated.device else { return Ok(None) };
        let generated = loops::for_generated(invocation, &self.path, device);
        let id = format!(
            "{}_loops{number}",
            plain_name(&self.path.file_stem().unwrap_or_default().to_string_lossy())
        );
        let sources = generated.sources_of(&loops::cuda_path(&self.path));
        Unit::translate(Recipe { id, sources, arithmetic: generated.arithmetic }).map(Some)
    }

    pub fn host(&self) -> String {
        let preprocessed = || {
            self.translated
                .host
                .lines()
                .filter(|line| !line.trim().is_empty() && !line.starts_with("# "))
                .map(|line| format!("{line}\n"))
                .collect()
        };
        self.translated.readable_host.clone().unwrap_or_else(preprocessed)
    }

    pub fn notes(&self, inside: &Path) -> String {
        let mut notes = self.translated.notes.clone();
        if self.translated.readable_host.is_none() {
            notes += &format!(
                "note: {} is kept preprocessed, since a header or a macro has a directive or the end of its statement\n",
                inside.display()
            );
        }
        notes
    }

    /// Its other files. `inside` is its own path in the project.
    pub fn added(&self, inside: &Path) -> Vec<(PathBuf, String)> {
        let Some(device) = &self.translated.device else { return Vec::new() };
        vec![
            (Path::new("cuda").join(loops::cuda_path(inside)), device.cuda.clone()),
            (watch_path(inside), device.watch.clone()),
        ]
    }
}

pub(super) fn watch_path(inside: &Path) -> PathBuf {
    inside.with_extension("watch.cpp")
}

/// The end of CMakeLists.txt. `generated` are the quoted names of the launchers' and the watch's files.
pub(super) fn cmake(generated: &[String]) -> String {
    format!(
        r#"
# The data and launches of directive loops. The program uses what `portproof tune` stores for case.toml.
file(GLOB loops_sources portproof/loops/*.cpp)
add_library({0} STATIC ${{loops_sources}})
set_target_properties({0} PROPERTIES CXX_STANDARD 17 UNITY_BUILD ON)
target_compile_options({0} PRIVATE -O1)
target_compile_definitions({0} PRIVATE "PORTPROOF_TUNING_FILE=\"${{PROJECT_SOURCE_DIR}}/case.tuning.json\"")
target_link_libraries({0} PRIVATE portproof_runtime)
target_link_libraries(migrated_program PRIVATE {0})
set_property(SOURCE {1} APPEND PROPERTY COMPILE_OPTIONS -w -O1)
target_compile_options(migrated_program PRIVATE {2})
"#,
        loops::LIBRARY,
        generated.join(" "),
        loops::HOST_OPTIONS.join(" ")
    )
}

/// The case whose reference is the serial program. `serial` gives the path of a source or a folder in the project.
pub(super) fn case(
    name: &str,
    invocation: &Invocation,
    compiled: &[(PathBuf, Language)],
    serial: &dyn Fn(&Path) -> PathBuf,
) -> String {
    let Invocation { options, macros, host, headers, standard, inputs, library_folders, .. } = invocation;
    let shown = |path: PathBuf| path.display().to_string();
    let has = |language| compiled.iter().any(|(_, own)| *own == language);
    let mut words = vec![String::from(if has(Language::Cuda) { "portproof cc" } else { "gcc" })];
    let mut add = |word: String| words.push(shlex::try_quote(&word).map(String::from).unwrap_or_default());
    standard.iter().for_each(|name| add(format!("-std={name}")));
    host.iter()
        .chain(macros)
        .filter(|word| !word.starts_with("-D_OPENACC"))
        .for_each(|word| add(word.clone()));
    options.include_dirs.iter().for_each(|folder| add(format!("-I{}", serial(folder).display())));
    for included in headers.iter().cloned().chain(options.files.iter().map(|file| shown(serial(file)))) {
        add("-include".into());
        add(included);
    }
    compiled.iter().for_each(|(file, _)| add(shown(serial(file))));
    library_folders.iter().for_each(|folder| add(format!("-L{}", identity(folder).display())));
    for input in inputs {
        match input {
            Input::Source(..) => {}
            Input::Object(file) => add(shown(identity(file))),
            Input::Library(name) => add(format!("-l{name}")),
            Input::LinkerOption(word) => add(word.clone()),
        }
    }
    let build = format!(
        "{} -Wno-unknown-pragmas -lm{} -o serial/{name}",
        words.join(" "),
        if has(Language::Cxx) { " -lstdc++" } else { "" }
    );
    format!(
        "# Compares this project with the serial program: the same C, with its directives ignored.\n\
         # Give both commands the program's arguments, and list under [outputs] the files that it writes.\n\
         format = 1\n\n[application]\nbuild = {}\ncommand = \"serial/{name}\"\n\n[outputs]\nlog = {{ stdout = true }}\n\n\
         [ports.migrated]\nbuild = \"cmake -S . -B build && cmake --build build --parallel 4\"\ncommand = \"build/{name}\"\n",
        toml::Value::from(build)
    )
}
