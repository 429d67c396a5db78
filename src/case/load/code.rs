//! The sources, flags and commands of the reference and the ports.

use std::path::{Path, PathBuf};

use super::{Loader, normalised};
use crate::base::error::Error;
use crate::case::file::{PortEntry, Table, in_order};
use crate::case::interpreter::check_identifier;
use crate::case::syntax::{At, OneOrMany, TextOr};
use crate::case::{Code, CommandLine, Param, Params, Port, PortKind, foreign, interpolate};
use crate::device::backend::DeviceKind;
use crate::source::options::{self, Dialect};

impl Loader<'_> {
    /// Sources of its own, and `inherited`'s include folders and defines.
    pub(super) fn code(
        &self,
        files: &OneOrMany<At<String>>,
        include_dirs: &OneOrMany<At<String>>,
        defines: &Table<At<Param>>,
        flags: &OneOrMany<At<String>>,
        params: &Params,
        inherited: &Code,
    ) -> Result<Code, Error> {
        let existing = |paths: &OneOrMany<At<String>>, what: &str, is_right: fn(&Path) -> bool| {
            let each = paths.0.iter().map(|written| {
                let relative =
                    interpolate(written, params).map_err(|why| self.text.error(&written.span, why))?;
                let path = normalised(&self.text.folder().join(relative));
                let missing =
                    || self.text.error(&written.span, format!("there is no {what} {}", path.display()));
                if is_right(&path) { Ok(path.clone()) } else { Err(missing()) }
            });
            each.collect::<Result<Vec<PathBuf>, Error>>()
        };
        let mut code = Code::default();
        code.sources.files = existing(files, "file", Path::is_file)?;
        if code.sources.files.is_empty() {
            return Err(self.text.error(&(0..0), "`source` names no file"));
        }
        code.sources.include_dirs = existing(include_dirs, "folder", Path::is_dir)?;
        let mut all_defines = inherited.sources.defines.clone();
        for (name, value) in in_order(defines) {
            check_identifier(name).map_err(|why| self.text.error(&name.span, why))?;
            let text = match &value.value {
                Param::Bool(truth) => Ok(u8::from(*truth).to_string()),
                other => interpolate(&other.to_string(), params),
            };
            let text = text.map_err(|why| self.text.error(&value.span, why))?;
            all_defines.push((name.value.clone(), text.replace(['\n', '\r'], " ")));
        }
        for (name, value) in all_defines {
            code.sources.define(&format!("{name}={value}"));
        }
        // -D, -I and their kin decide which code there is, so every stage must know of them.
        let words: Vec<String> =
            flags.0.iter().flat_map(|flags| flags.split_whitespace()).map(String::from).collect();
        let is_opencl = code.sources.files.iter().all(|file| file.extension().is_some_and(|end| end == "cl"));
        let own = std::mem::take(&mut code.sources.files);
        let others = options::apply(
            &words,
            if is_opencl { Dialect::Plain } else { Dialect::Nvcc },
            self.text.folder(),
            &mut code.sources,
        );
        let span = flags.0.first().map_or(0..0, |first| first.span.clone());
        code.flags =
            others.map_err(|why| self.text.error(&span, why))?.into_iter().map(|flag| flag.written).collect();
        code.sources.files.extend(own);
        code.sources.include_dirs.iter_mut().for_each(|folder| *folder = normalised(folder));
        code.sources.include_dirs.extend(inherited.sources.include_dirs.iter().cloned());
        Ok(code)
    }

    pub(super) fn port(
        &self,
        name: &At<String>,
        entry: &PortEntry,
        of_case: &Params,
        reference: &Code,
    ) -> Result<Port, Error> {
        let params = self.params_of(name, entry, of_case)?;
        let (tunables, work) = (self.tunables(entry, &params)?, self.work(&entry.work, &params)?);
        let in_cuda = (entry.cuda.as_ref())
            .map(|source| {
                self.code(source, &entry.include_dirs, &entry.defines, &self.file.flags, &params, reference)
            })
            .transpose()?;
        let refuse = |why: &str| Err(self.text.error(&name.span, why));
        let kind = match (&entry.source, &entry.command) {
            _ if entry.math_flags.is_some() => return refuse("`math_flags` goes with an [application]"),
            (Some(_), None) if entry.build.is_some() => return refuse("`build` goes with `command`"),
            (Some(source), None) => PortKind::OpenCl(self.code(
                source,
                &entry.include_dirs,
                &entry.defines,
                &entry.flags,
                &params,
                reference,
            )?),
            (None, Some(_)) if entry.run.is_some() => {
                return refuse("a port that is a program has no script");
            }
            (None, Some(_))
                if entry.gpu_only || entry.cpu_only || in_cuda.is_some() || !entry.tune.is_empty() =>
            {
                return refuse("`gpu_only`, `cpu_only`, `cuda` and `tune` go with `source`");
            }
            (None, Some(command)) => {
                let build =
                    entry.build.as_ref().map(|build| self.command_line(name, build, &params)).transpose()?;
                PortKind::Program { build, command: self.command_line(name, command, &params)?, params }
            }
            _ => return refuse("a port has either `source` or `command`"),
        };
        if let PortKind::OpenCl(code) = &kind {
            code.sources
                .files
                .iter()
                .try_for_each(|file| foreign::refuse(file))
                .map_err(|error| self.text.locate(&name.span, error))?;
        }
        if entry.run.is_none() && !entry.buffers.is_empty() {
            return refuse("a port with its own buffers needs its own `run`");
        }
        let only_on = match (entry.gpu_only, entry.cpu_only) {
            (true, true) => return refuse("a port cannot be both `gpu_only` and `cpu_only`"),
            (true, false) => Some(DeviceKind::Gpu),
            (false, true) => Some(DeviceKind::Cpu),
            (false, false) => None,
        };
        let own_script = entry.run.as_ref().map(|_| name);
        let sequence = own_script.or(entry.sequence.as_ref()).map(|name| name.value.clone());
        let expect = entry.expect.unwrap_or(self.file.expect);
        Ok(Port {
            name: name.value.clone(),
            expect,
            sequence,
            has_own_script: own_script.is_some(),
            declared_buffers: entry.buffers.keys().map(|name| name.value.clone()).collect(),
            only_on,
            tunables,
            work,
            in_cuda,
            kind,
        })
    }

    pub(super) fn command_line(
        &self,
        port: &At<String>,
        line: &TextOr<Vec<At<String>>>,
        params: &Params,
    ) -> Result<CommandLine, Error> {
        match line {
            TextOr::Text(line) => Ok(CommandLine::Shell(line.value.clone())),
            TextOr::Full(words) if words.is_empty() => {
                Err(self.text.error(&port.span, "a command needs a program"))
            }
            TextOr::Full(words) => {
                let mut known = params.clone();
                known.extend(crate::case::PLACEHOLDERS.map(|name| (name.to_owned(), Param::Integer(0))));
                for word in words {
                    interpolate(word, &known).map_err(|why| self.text.error(&word.span, why))?;
                }
                Ok(CommandLine::Words(words.iter().map(|word| word.value.clone()).collect()))
            }
        }
    }
}
