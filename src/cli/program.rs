//! `portproof migrate --program`.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::Output;
use super::remarks::{needs, remarks, summary};
use crate::base::error::Error;
use crate::base::text::words::counted;
use crate::migrate::program::command::Invocation;
use crate::migrate::program::kept::{Overwrite, Program};
use crate::prove::check::result::Status;

pub(super) struct Request<'a> {
    pub name: &'a str,
    pub inputs: &'a [PathBuf],
    /// As nvcc takes them.
    pub flags: Vec<String>,
    /// `None` to write nothing.
    pub out: Option<&'a Path>,
    pub overwrite: Overwrite,
}

pub(super) fn name(text: &str) -> Result<String, &'static str> {
    let is_plain = text.starts_with(crate::source::lexer::is_word)
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-+.".contains(c));
    if is_plain {
        Ok(text.into())
    } else {
        Err("expected the name of an executable, of letters, digits and _ - + .")
    }
}

pub(super) fn run(request: &Request) -> Result<Output, Error> {
    migrate(request).or_else(|error| super::cc::failed_build("migrate", error))
}

fn migrate(request: &Request) -> Result<Output, Error> {
    let mut program = Program::read(request.inputs, Invocation::parse(&request.flags)?, request.out)?;
    let (project, missing) = (program.project(), program.missing_calls());
    let assessment = project.assess();
    let checks: Vec<_> = program.units.iter_mut().map(|unit| unit.require_ports()).collect();
    let is_whole = checks.iter().all(Result::is_ok);

    let mut text = [program.loop_notes(), remarks(&project), summary(&assessment), needs(&project)].concat();
    if !missing.is_empty() {
        let _ = writeln!(text, "The runtime lacks {}:", counted(missing.len(), "call"));
    }
    for call in &missing {
        let _ =
            writeln!(text, "{:>5} {}, first at {}:{}", call.uses, call.name, call.file.display(), call.line);
    }
    let mut written = Vec::new();
    match request.out {
        Some(out) if is_whole => {
            written = program.write(request.name, out, request.overwrite)?;
            let out = shlex::try_quote(&out.to_string_lossy()).map(String::from).unwrap_or_default();
            let _ =
                writeln!(text, "wrote {out}; build it with: cmake -S {out} -B build && cmake --build build");
            if program.has_loops() {
                let _ = writeln!(text, "compare it with the serial program: portproof check {out}/case.toml");
            }
        }
        Some(_) => text += "Nothing was written, since the program launches a kernel that was refused.\n",
        None => {}
    }
    let status = if is_whole && (request.out.is_some() || missing.is_empty()) {
        Status::Passed
    } else {
        Status::Wrong
    };
    let files = project.units.iter().map(|unit| json!({ "source": unit.file.display().to_string(), "port": request.out.map(|out| out.join(&unit.port).display().to_string()), "kernels": unit.translation.kernels }));
    let written: Vec<String> = written.iter().map(|path| path.display().to_string()).collect();
    let result = json!({ "assessment": assessment, "files": files.collect::<Vec<_>>(), "missing_calls": missing, "written": written, "listings": crate::report::migration::listings(&project) });
    Ok(Output::new("migrate", status, text, result))
}
