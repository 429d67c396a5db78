//! cuBLAS and cuFFT, as adapters over OpenCL libraries. Each is built from runtime/adapters when it is first linked.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;

use super::toolkit::{Toolkit, runtime_files};
use crate::base::error::Error;
use crate::base::files;
use crate::source::lexer::{tokenize, words};

/// As its needs.toml says.
#[derive(Deserialize)]
pub(super) struct Adapter {
    /// As in `-lcublas`.
    #[serde(skip)]
    pub name: String,
    /// One that only the library underneath has.
    pub header: String,
    pub package: String,
    pub options: Vec<String>,
    pub libraries: Vec<String>,
}

pub(super) fn provide(toolkit: &Toolkit, is_wanted: impl Fn(&Adapter) -> bool) -> Result<(), Error> {
    for adapter in Adapter::all().into_iter().filter(is_wanted) {
        let _one_builder = files::lock(&toolkit.top, std::fs::File::lock);
        adapter.provide(toolkit)?;
    }
    Ok(())
}

impl Adapter {
    pub fn all() -> Vec<Self> {
        let descriptions = runtime_files().into_iter().filter(|(path, _)| path.ends_with("needs.toml"));
        let adapter = |(path, text): (PathBuf, String)| Self {
            name: files::folder_of(&path).file_name().unwrap_or_default().to_string_lossy().into(),
            ..toml::from_str(&text).expect("the descriptions are compiled in")
        };
        descriptions.map(adapter).collect()
    }

    /// Whether `word` is the name of one of its calls or types.
    pub fn has_name(&self, word: &str) -> bool {
        word.strip_prefix(&self.name).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()))
    }

    pub fn what_it_needs(&self) -> String {
        format!(
            "lib{} needs {}, which is not installed; Debian has it in {}",
            self.name, self.header, self.package
        )
    }

    /// Gives `toolkit` its library. Where the package is missing, that is one which fails to link, with the cause.
    fn provide(&self, toolkit: &Toolkit) -> Result<(), Error> {
        let adapter = format!("lib64/lib{}_adapter.a", self.name);
        if toolkit.top.join(&adapter).exists() {
            return Ok(());
        }
        let inputs = if self.is_installed(toolkit)? {
            let archive =
                toolkit.compile(&Path::new("adapters").join(&self.name), &self.options, &adapter)?;
            let libraries: String = self.libraries.iter().map(|library| format!(" -l{library}")).collect();
            format!(
                "{archive:?} AS_NEEDED(-ldl{libraries}) {:?}",
                toolkit.top.join("lib64/libcudart_static.a")
            )
        } else {
            let source = self.calls_that_cannot_link();
            format!("{:?}", toolkit.archive(&source, &[], &format!("lib64/lib{}_missing.a", self.name))?)
        };
        toolkit.put(format!("lib64/lib{}.so", self.name), format!("GROUP({inputs})\n").as_bytes())?;
        Ok(())
    }

    fn is_installed(&self, toolkit: &Toolkit) -> Result<bool, Error> {
        let scratch = files::scratch_folder()?;
        let question = scratch.path().join("question.cpp");
        files::write(
            &question,
            format!("#if !__has_include(<{}>)\n#error\n#endif\n", self.header).as_bytes(),
        )?;
        let mut command = Command::new(&toolkit.compiler);
        command.args(&self.options).arg("-E").arg(question);
        Ok(super::tools::status(command.stdout(Stdio::null()).stderr(Stdio::null()))?.success())
    }

    /// C++ that defines each of its calls, and refers to a symbol whose name says what is missing.
    fn calls_that_cannot_link(&self) -> String {
        let mut names = std::collections::BTreeSet::new();
        for (_, text) in runtime_files().iter().filter(|(path, _)| path.starts_with("include")) {
            names.extend(
                words(&tokenize(text, 0))
                    .filter(|word| self.has_name(word))
                    .map(|word| word.trim_end_matches("_v2").to_owned()),
            );
        }
        let labels: String = names
            .iter()
            .map(|name| format!(".weak {name}, {name}_v2\n.set {name}, 1f\n.set {name}_v2, 1f\n"))
            .collect();
        format!("asm(R\"(.data\n{labels}1: .quad \"{}\"\n)\");\n", self.what_it_needs())
    }
}
