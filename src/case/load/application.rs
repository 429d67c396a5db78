//! The tables `[application]` and `[outputs]`, and the ports of such a case.

use std::path::{Component, Path, PathBuf};

use regex::Regex;

use super::{Loader, normalised};
use crate::base::array::Scalar;
use crate::base::error::{Error, suggest};
use crate::base::formats::{Format, OpenOptions};
use crate::case::application::{
    Application, Output, OutputFolder, OutputForm, OutputSource, REFERENCE, SharedFolder, Side, TextFilter,
};
use crate::case::buffers::BufferContext;
use crate::case::file::{ApplicationEntry, OutputEntry, PortEntry, in_order};
use crate::case::interpreter::{Formulas, check_identifier};
use crate::case::syntax::{At, OneOrMany, TextOr};
use crate::case::types::Types;
use crate::case::{CommandLine, PLACEHOLDERS, Params, interpolate};

/// Files with these extensions are text, unless the case gives them a type or a format.
const TEXT_EXTENSIONS: [&str; 6] = ["txt", "log", "csv", "tsv", "json", "xml"];

/// The first key that is given.
fn first_given<const N: usize>(keys: [(&'static str, bool); N]) -> Option<&'static str> {
    keys.into_iter().find_map(|(key, is_given)| is_given.then_some(key))
}

impl Loader<'_> {
    pub(super) fn application(
        &self,
        entry: &At<ApplicationEntry>,
        params: &Params,
    ) -> Result<Application, Error> {
        self.refuse_kernel_keys(entry)?;
        let name = At { value: REFERENCE.to_owned(), span: entry.span.clone() };
        let reference = Side {
            build: entry.build.as_ref().map(|build| self.side_command(&name, build, params)).transpose()?,
            command: self.side_command(&name, &entry.command, params)?,
            name: name.value,
            params: params.clone(),
            takes_flags: entry.math_flags.unwrap_or(true),
            environment: Vec::new(),
        };
        let ports = self.ports.iter().map(|(name, entry)| self.port_side(name, entry, params));
        let outputs =
            in_order(&self.file.outputs).into_iter().map(|(name, it)| self.output(name, it, params));
        let application = Application {
            folder: self.shared_folder(entry, params)?,
            reference,
            ports: ports.collect::<Result<_, _>>()?,
            outputs: outputs.collect::<Result<_, _>>()?,
        };
        if application.outputs.is_empty() {
            let why = "an application is compared by its [outputs], such as `log = { stdout = true }`";
            return Err(self.text.error(&entry.span, why));
        }
        self.check_output_names(entry, &application.outputs)?;
        Ok(application)
    }

    fn refuse_kernel_keys(&self, entry: &At<ApplicationEntry>) -> Result<(), Error> {
        let file = self.file;
        let key = first_given([
            ("source", file.source.is_some()),
            ("include_dirs", !file.include_dirs.0.is_empty()),
            ("defines", !file.defines.is_empty()),
            ("flags", !file.flags.0.is_empty()),
            ("setup", file.setup.is_some()),
            ("run", file.run.is_some()),
            ("workload", file.workload.is_some()),
            ("kernels", !file.kernels.is_empty()),
            ("structs", !file.structs.is_empty()),
            ("buffers", !file.buffers.is_empty()),
            ("symbols", !file.symbols.is_empty()),
            ("bench.work", !file.bench.work.is_empty()),
            ("unchecked.launches", file.unchecked.launches),
            ("unchecked.unobserved", file.unchecked.unobserved),
        ]);
        if let Some(key) = key {
            let why = format!("`{key}` is for a case of kernels, and this one has an [application]");
            return Err(self.text.error(&entry.span, why));
        }
        match self.request.port_files.first() {
            Some((_, path)) => Err(Error::bad_input(format!(
                "the ports of an application case are programs, so `--port` takes a name and not {}\n\
                 add its `build` and `command` to the case, under [ports.NAME]",
                path.display()
            ))),
            None => Ok(()),
        }
    }

    fn port_side(&self, name: &At<String>, entry: &PortEntry, of_case: &Params) -> Result<Side, Error> {
        let refuse = |why: String| Err(self.text.error(&name.span, why));
        let Some(command) = &entry.command else {
            return refuse("a port of an application is a program: give its `build` and `command`".into());
        };
        let key = first_given([
            ("source", entry.source.is_some()),
            ("include_dirs", !entry.include_dirs.0.is_empty()),
            ("defines", !entry.defines.is_empty()),
            ("flags", !entry.flags.0.is_empty()),
            ("run", entry.run.is_some()),
            ("sequence", entry.sequence.is_some()),
            ("gpu_only", entry.gpu_only),
            ("cpu_only", entry.cpu_only),
            ("cuda", entry.cuda.is_some()),
            ("kernels", !entry.kernels.is_empty()),
            ("tune", !entry.tune.is_empty()),
            ("work", !entry.work.is_empty()),
            ("buffers", !entry.buffers.is_empty()),
        ]);
        if let Some(key) = key {
            return refuse(format!(
                "`{key}` is for a port in OpenCL, and those of an application are programs"
            ));
        }
        if name.as_str() == REFERENCE {
            return refuse(format!("results call the application `{REFERENCE}`; give the port another name"));
        }
        let params = self.params_of(name, entry, of_case)?;
        Ok(Side {
            name: name.value.clone(),
            build: entry.build.as_ref().map(|build| self.side_command(name, build, &params)).transpose()?,
            command: self.side_command(name, command, &params)?,
            params,
            takes_flags: entry.math_flags.unwrap_or(true),
            environment: Vec::new(),
        })
    }

    /// The shell would put nothing in place of `${nx}`, and every parameter set would then run the same size.
    fn side_command(
        &self,
        side: &At<String>,
        line: &TextOr<Vec<At<String>>>,
        params: &Params,
    ) -> Result<CommandLine, Error> {
        if let TextOr::Text(text) = line {
            if text.trim().is_empty() {
                return Err(self.text.error(&text.span, "a command needs a program"));
            }
            let mut names = params.keys().map(String::as_str).chain(PLACEHOLDERS);
            if let Some(name) = names.find(|name| text.contains(&format!("${{{name}}}"))) {
                let why = format!(
                    "a string goes to `sh` as it is; write ${} for `${{{name}}}`, or give the words as a list",
                    crate::case::variable_for(name)
                );
                return Err(self.text.error(&text.span, why));
            }
        }
        self.command_line(side, line, params)
    }

    fn shared_folder(&self, entry: &ApplicationEntry, params: &Params) -> Result<SharedFolder, Error> {
        let mut path = normalised(self.text.folder());
        if let Some(folder) = &entry.folder {
            path = normalised(&self.text.folder().join(folder.as_str()));
            if !path.is_dir() {
                return Err(self.text.error(&folder.span, format!("there is no folder {}", path.display())));
            }
        }
        let inside = |paths: &OneOrMany<At<String>>| {
            paths.0.iter().map(|path| self.inner_path(path, path, params)).collect::<Result<_, _>>()
        };
        Ok(SharedFolder { path, exclude: inside(&entry.exclude)?, keep: inside(&entry.keep)? })
    }

    /// `text`, which stands at `place`, as a path that does not leave its folder.
    fn inner_path(&self, text: &str, place: &At<String>, params: &Params) -> Result<PathBuf, Error> {
        let text = interpolate(text, params).map_err(|why| self.text.error(&place.span, why))?;
        let path: PathBuf = Path::new(&text).components().filter(|step| *step != Component::CurDir).collect();
        if path.as_os_str().is_empty() || !path.components().all(|step| matches!(step, Component::Normal(_)))
        {
            let why = "each side runs in its own copy of the folder, so this must be a path inside it";
            return Err(self.text.error(&place.span, why));
        }
        Ok(path)
    }

    fn output(&self, name: &At<String>, entry: &OutputEntry, params: &Params) -> Result<Output, Error> {
        check_identifier(name).map_err(|why| self.text.error(&name.span, why))?;
        let refuse = |why: String| Err(self.text.error(&name.span, why));
        let source = match (&entry.file, entry.stdout, entry.stderr) {
            (Some(file), false, false) => {
                let mut folders = [OutputFolder::Outputs, OutputFolder::Scratch].into_iter();
                let folder = folders.find(|it| file.starts_with(it.prefix())).unwrap_or(OutputFolder::Own);
                OutputSource::File(folder, self.inner_path(&file[folder.prefix().len()..], file, params)?)
            }
            (None, true, false) => OutputSource::Stdout,
            (None, false, true) => OutputSource::Stderr,
            _ => return refuse("an output has one of `file`, `stdout = true` and `stderr = true`".into()),
        };
        let array_key = first_given([
            ("type", entry.element.is_some()),
            ("shape", entry.shape.is_some()),
            ("format", entry.format.is_some()),
            ("section", entry.section),
            ("member", entry.member.is_some()),
            ("big_endian", entry.big_endian),
        ]);
        let text_key = first_given([
            ("text", entry.text),
            ("ignore", !entry.ignore.0.is_empty()),
            ("mask", !entry.mask.0.is_empty()),
        ]);
        let path = match &source {
            OutputSource::File(_, path) => Some(path.as_path()),
            OutputSource::Stdout | OutputSource::Stderr => None,
        };
        let is_named_as_text = path.is_none_or(|path| {
            path.extension()
                .is_some_and(|end| TEXT_EXTENSIONS.iter().any(|known| end.eq_ignore_ascii_case(known)))
        });
        let form = match (array_key, text_key) {
            (Some(array), Some(text)) => {
                return refuse(format!("`{array}` is for an array, and `{text}` for text"));
            }
            (None, _) if text_key.is_some() || is_named_as_text => OutputForm::Text(TextFilter {
                ignore: self.patterns(&entry.ignore)?,
                mask: self.patterns(&entry.mask)?,
            }),
            _ => OutputForm::Array(self.array_options(name, entry, path, params)?),
        };
        Ok(Output { name: name.value.clone(), source, form, is_section: entry.section })
    }

    fn patterns(&self, patterns: &OneOrMany<At<String>>) -> Result<Vec<Regex>, Error> {
        let compile = |pattern: &At<String>| {
            Regex::new(pattern).map_err(|error| {
                // The lines before the last only repeat the pattern.
                let cause = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
                self.text.error(&pattern.span, format!("this is not a regular expression: {cause}"))
            })
        };
        patterns.0.iter().map(compile).collect()
    }

    fn array_options(
        &self,
        name: &At<String>,
        entry: &OutputEntry,
        path: Option<&Path>,
        params: &Params,
    ) -> Result<OpenOptions, Error> {
        let refuse = |why: &str| Err(self.text.error(&name.span, why));
        let format = entry.format.or(path.map(Format::of)).unwrap_or(Format::Raw);
        if entry.member.is_some() && format != Format::Npz {
            return refuse("`member` goes with an .npz file");
        }
        let mut options =
            OpenOptions { format: Some(format), member: entry.member.clone(), ..Default::default() };
        if format != Format::Raw {
            if entry.element.is_some() || entry.shape.is_some() || entry.big_endian {
                return refuse("this format tells its own type, shape and byte order; leave them out");
            }
            return Ok(options);
        }
        let Some(element) = &entry.element else {
            return refuse("give a raw file its `type`, such as \"f32\", or say `text = true`");
        };
        options.raw_scalar =
            Some(element.parse::<Scalar>().map_err(|why| self.text.error(&element.span, why))?);
        options.raw_big_endian = entry.big_endian;
        if let Some(extents) = &entry.shape {
            let formulas = Formulas::new(params);
            let types = Types::declare(&self.text, &self.file.structs, &formulas)?;
            let context = BufferContext { text: &self.text, types: &types, params, formulas: &formulas };
            options.raw_shape =
                Some(extents.0.iter().map(|it| context.extent(it)).collect::<Result<_, _>>()?);
        }
        Ok(options)
    }

    /// A limit or an exemption with a misspelt name would silently do nothing.
    fn check_output_names(&self, entry: &At<ApplicationEntry>, outputs: &[Output]) -> Result<(), Error> {
        let file = self.file;
        let placed = file.tolerances.keys().chain(&file.result).map(|name| (name.as_str(), &name.span));
        let unchecked = file.unchecked.buffers.iter().map(|name| (name.as_str(), &entry.span));
        for (name, span) in placed.chain(unchecked) {
            if outputs.iter().all(|output| name.split('.').next() != Some(&output.name)) {
                let known = outputs.iter().map(|output| &output.name);
                return Err(self
                    .text
                    .error(span, format!("there is no output `{name}`{}", suggest(name, known))));
            }
        }
        Ok(())
    }
}
