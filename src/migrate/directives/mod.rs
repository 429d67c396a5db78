//! From C with Mint's or OpenACC's directives to C that calls launchers, and CUDA that has them and their kernels.
//!
//! A file is translated so that it means what the directives say, or is refused with the line and the cause.
//!
//! 1. [`text`] holds the host compiler's preprocessed output, [`parse`] reads its directives, and [`read`] its C.
//! 2. [`analysis`] finds accesses, dependences and stencils.
//! 3. [`plan`] makes kernels of the regions.
//! 4. [`write`] gives the texts, and [`original`] makes the host's edits in the author's file too.

mod analysis;
mod directive;
mod original;
mod parse;
mod plan;
mod read;
#[cfg(test)]
mod tests;
mod text;
mod tree;
mod types;
mod write;

use std::path::Path;
use std::process::Command;

use self::plan::constructs::Constructs;
use self::plan::steps::Steps;
use self::text::{Family, Problem, Text};
use self::tree::Program;
use super::clang::Clang;
use super::on_large_stack;
use crate::base::error::{Error, ErrorKind};
use crate::base::files;
use crate::source::frontend::plain_name;

/// The version that a program sees in `_OPENACC`, which is 2.7.
pub(crate) const OPENACC_MACRO: &str = "-D_OPENACC=201811";

/// The directives that a command line turns on.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Dialects {
    pub openacc: bool,
    pub mint: bool,
}

pub(crate) struct Request<'a> {
    pub file: &'a Path,
    pub dialects: Dialects,
    /// The program's other C files, which may define its routines.
    pub others: Vec<&'a Path>,
    /// Gives the host compiler, with a file and all that it needs to read it.
    pub preprocessor: &'a (dyn Fn(&Path) -> Command + Sync),
    /// As `-std` gives it.
    pub standard: Option<&'a str>,
}

pub(crate) struct Translated {
    /// Preprocessed C.
    pub host: String,
    /// The same in the author's own text, if each edit has a sure place there.
    pub readable_host: Option<String>,
    /// `None` if the file has only data directives.
    pub device: Option<DeviceSources>,
    /// Lines in the form that editors follow.
    pub notes: String,
}

pub(crate) struct DeviceSources {
    pub cuda: String,
    /// C++ for the host.
    pub watch: String,
}

impl Dialects {
    pub fn any(self) -> bool {
        self.openacc || self.mint
    }
}

/// `None` for a file with no directives.
pub(crate) fn translate(request: &Request<'_>) -> Result<Option<Translated>, Error> {
    let mut text = request.text_of(request.file)?;
    if text.pragmas.is_empty() && !(request.dialects.openacc && text.host.contains("openacc.h\"")) {
        return Ok(None);
    }
    on_large_stack(|| {
        let mut found = request.constructs(&text)?;
        if found.constructs.device.lacks_routine && !request.others.is_empty() {
            for other in &request.others {
                text.append(request.text_of(other)?);
            }
            found = request.constructs(&text)?;
        }
        found.translate(request.file).map(Some)
    })?
}

/// A file whose directives have found their statements.
struct Found {
    program: Program,
    constructs: Constructs,
    problems: Vec<Problem>,
}

impl Request<'_> {
    fn text_of(&self, file: &Path) -> Result<Text, Error> {
        let mut command = (self.preprocessor)(file);
        let compiler = command.get_program().to_owned();
        // GCC would otherwise break a line at each macro of a system header.
        let is_gcc = !compiler.to_string_lossy().contains("clang");
        let mut text =
            Text::new(&preprocess(command.args(is_gcc.then_some("-ftrack-macro-expansion=0")).arg("-dD"))?);
        if !text.pragmas.is_empty() {
            let scratch = files::scratch_folder()?;
            let directives = scratch.path().join("directives.c");
            let unexpanded =
                text.unexpanded_directives().map_err(|problem| refusal(file, &text, vec![problem]))?;
            files::write(&directives, unexpanded.as_bytes())?;
            text.set_expanded_directives(&preprocess(
                Command::new(compiler).args(["-xc", "-P", "-undef", "-nostdinc", "-w"]).arg(directives),
            )?);
        }
        Ok(text)
    }

    fn constructs(&self, text: &Text) -> Result<Found, Error> {
        let (mut directives, mut problems) = (Vec::new(), Vec::new());
        for pragma in &text.pragmas {
            let word = pragma.family.word();
            let is_asked_for =
                if pragma.family == Family::Mint { self.dialects.mint } else { self.dialects.openacc };
            match parse::parse(pragma) {
                _ if !is_asked_for => problems.push(Problem {
                    at: pragma.span.start,
                    message: format!("`#pragma {word}` needs the option `-{word}`"),
                }),
                Ok(directive) => directives.push(directive),
                Err(problem) => problems.push(problem),
            }
        }
        if !problems.is_empty() {
            return Err(refusal(self.file, text, problems));
        }
        let mut program = read::read(&Clang::load()?, text, self.standard)
            .map_err(|problems| refusal(self.file, text, problems))?;
        let (constructs, problems) = plan::constructs::find(&mut program, directives);
        Ok(Found { program, constructs, problems })
    }
}

fn preprocess(command: &mut Command) -> Result<String, Error> {
    let name = command.get_program().display().to_string();
    let output = command
        .arg("-E")
        .output()
        .map_err(|error| Error::new(ErrorKind::Unavailable, format!("cannot run {name}: {error}")))?;
    if !output.status.success() {
        return Err(Error::new(
            ErrorKind::Build,
            format!(
                "{name} failed with {}:\n{}",
                output.status,
                String::from_utf8_lossy(&output.stderr).trim_end()
            ),
        ));
    }
    // To replace a byte would change the string that has it.
    String::from_utf8(output.stdout)
        .map_err(|_| Error::bad_input("a source has a string that is not UTF-8; write its bytes as escapes"))
}

impl Found {
    fn translate(self, file: &Path) -> Result<Translated, Error> {
        let Self { program, constructs, mut problems } = self;
        let refused = |problems| refusal(file, &program.text, problems);

        let mut planned = Vec::new();
        for region in &constructs.regions {
            match Steps::plan(region, &program) {
                Ok(steps) => planned.push(steps),
                Err(problem) => problems.push(problem),
            }
        }
        if !problems.is_empty() {
            return Err(refused(problems));
        }
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let prefix =
            format!("portproof_{}", plain_name(&file.file_stem().unwrap_or_default().to_string_lossy()));
        let sources = write::cuda::write(&planned, &constructs.device, &program, &name, &prefix)
            .map_err(|problem| refused(vec![problem]))?;
        let edits = write::host::edits(&constructs, &sources.launchers, &program).map_err(refused)?;
        let own_text = files::read_text(file).ok();
        Ok(Translated {
            host: write::host::apply(&edits, &program.text),
            readable_host: own_text
                .and_then(|source| original::edited(&source, &file.to_string_lossy(), &edits, &program.text)),
            device: (!planned.is_empty())
                .then_some(DeviceSources { cuda: sources.cuda, watch: sources.watch }),
            notes: planned
                .iter()
                .flat_map(|steps| &steps.notes)
                .map(|note| diagnostic("note", note, &program.text))
                .collect(),
        })
    }
}

fn diagnostic(level: &str, problem: &Problem, text: &Text) -> String {
    format!("{}: {level}: {}\n", text.place(problem.at), problem.message)
}

fn refusal(file: &Path, text: &Text, mut problems: Vec<Problem>) -> Error {
    problems.sort_by_key(|problem| problem.at);
    problems.dedup_by(|a, b| (a.at, &a.message) == (b.at, &b.message));
    let lines: String = problems.iter().map(|problem| diagnostic("error", problem, text)).collect();
    Error::new(
        ErrorKind::Build,
        format!("the directives of {} cannot be translated:\n{}", file.display(), lines.trim_end()),
    )
}
