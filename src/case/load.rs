//! From a case file and the command line's overrides to a [`Case`], with every name and path checked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::buffers::{Context, Declared};
use super::file::{BufferEntry, CaseFile, PortEntry, Table, in_order};
use super::script::{Formulas, Script, Scripted, check_identifier, check_name};
use super::syntax::{At, OneOrMany, TextOr};
use super::text::CaseText;
use super::types::Types;
use super::{
    Case, Code, CommandLine, DEFAULT_SET, Param, Params, Port, PortKind, Request, Workload, interpolate,
};
use crate::backend::plain_name;
use crate::error::{Error, suggest};
use crate::{builtin, golden};

struct Loader<'a> {
    request: &'a Request,
    text: Rc<CaseText>,
    file: &'a CaseFile,
    /// Each port as a table, also one that was written as a file name.
    ports: Vec<(&'a At<String>, &'a PortEntry)>,
}

impl Case {
    pub fn load(request: Request) -> Result<Self, Error> {
        let text = Rc::new(CaseText::read(&request.path)?);
        let mut file = text.parse()?;
        let entries: Table<PortEntry> = std::mem::take(&mut file.ports)
            .into_iter()
            .map(|(name, entry)| match entry {
                TextOr::Text(path) => {
                    (name, PortEntry { source: Some(OneOrMany(vec![path])), ..PortEntry::default() })
                }
                TextOr::Full(entry) => (name, entry),
            })
            .collect();
        Loader { request: &request, text, file: &file, ports: in_order(&entries) }.case()
    }

    /// The case with each of its parameter sets, or only the one that the request names.
    pub fn load_sets(request: Request) -> Result<Vec<Self>, Error> {
        let mut cases = vec![Self::load(request.clone())?];
        let others = if request.set.is_none() { cases[0].sets[1..].to_vec() } else { Vec::new() };
        for set in others {
            let case = Self::load(Request { set: Some(set), ..request.clone() })?;
            // Overrides can make two sets the same.
            if cases.iter().all(|earlier| earlier.params != case.params) {
                cases.push(case);
            }
        }
        Ok(cases)
    }
}

impl Loader<'_> {
    fn case(&self) -> Result<Case, Error> {
        let (file, folder) = (self.file, self.text.folder());
        let (params, variant) = self.params()?;
        let reference = self.code(
            &file.source,
            &file.include_dirs,
            &file.defines,
            &file.flags,
            &params,
            &Code::default(),
        )?;
        let workload = self.workload(&params)?;
        let mut ports = self
            .ports
            .iter()
            .map(|(name, entry)| self.port(name, entry, &params, &reference))
            .collect::<Result<Vec<_>, _>>()?;
        for (name, path) in &self.request.port_files {
            if ports.iter().all(|port| port.name != *name) {
                let kind = PortKind::OpenCl(Code { flags: Vec::new(), ..reference.clone() });
                ports.push(Port {
                    name: name.clone(),
                    expect: file.expect,
                    sequence: None,
                    has_own_script: false,
                    kind,
                });
            }
            for port in ports.iter_mut().filter(|port| port.name == *name) {
                let PortKind::OpenCl(code) = &mut port.kind else {
                    return Err(Error::bad_input(format!(
                        "the port `{name}` is a program, so it takes no source file"
                    )));
                };
                code.sources.files = vec![path.clone()];
            }
        }
        for (name, tolerance) in &file.tolerances {
            let given = if tolerance.is_given() {
                Ok(())
            } else {
                Err("give `absolute`, `relative`, `ulps` or `l2`".into())
            };
            given.and(tolerance.validate()).map_err(|why| self.text.error(&name.span, why))?;
        }
        let stem = self.request.path.file_stem().unwrap_or_default().to_string_lossy();
        let in_folder = std::path::absolute(&self.request.path)
            .ok()
            .and_then(|path| Some(path.parent()?.file_name()?.to_owned()));
        let name = in_folder
            .filter(|_| stem == "case")
            .map_or(stem.to_string(), |name| name.to_string_lossy().into_owned());
        let golden_folder = normalised(&folder.join(file.golden.as_deref().unwrap_or("golden")));
        let sets = in_order(&file.sets).into_iter().map(|(name, _)| name.value.clone());
        Ok(Case {
            request: self.request.clone(),
            name,
            golden: Some(golden::record_path(&golden_folder, &stem, &variant)),
            variant,
            sets: [DEFAULT_SET.to_owned()].into_iter().chain(sets).collect(),
            params,
            folder: folder.to_owned(),
            reference,
            ports,
            workload,
            tolerances: file
                .tolerances
                .iter()
                .map(|(name, tolerance)| (name.value.clone(), *tolerance))
                .collect(),
            result: file.result.as_ref().map(|name| name.value.clone()),
            limits: file.limits,
        })
    }

    fn declared_params(&self, table: &Table<Param>) -> Result<Params, Error> {
        let entries = table.iter().map(|(name, value)| {
            check_name(name).map_err(|why| self.text.error(&name.span, why))?;
            Ok((name.value.clone(), value.clone()))
        });
        entries.collect()
    }

    /// Applies the overrides that name one of `params`, and gives those that changed it.
    fn overridden(&self, params: &mut Params) -> Result<Vec<String>, Error> {
        let before = params.clone();
        for (name, text) in &self.request.overrides {
            if let Some(value) = params.get_mut(name) {
                *value =
                    value.parse_like(text).map_err(|why| Error::bad_input(format!("--set {name}: {why}")))?;
            }
        }
        Ok(params
            .iter()
            .filter(|(name, value)| before[*name] != **value)
            .map(|(name, value)| format!("{name}={value}"))
            .collect())
    }

    /// The parameters, and the name of their variant.
    fn params(&self) -> Result<(Params, String), Error> {
        let mut params = self.declared_params(&self.file.params)?;
        let wanted = self.request.set.as_deref().unwrap_or(DEFAULT_SET);
        let mut found = wanted == DEFAULT_SET;
        for (set, values) in &self.file.sets {
            if set.as_str() == DEFAULT_SET
                || !set.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
            {
                return Err(self.text.error(
                    &set.span,
                    "a set's name has letters, digits, `_` and `-`, and is not `default`",
                ));
            }
            for (name, value) in values {
                let unknown =
                    || format!("there is no parameter `{}`{}", name.value, suggest(name, params.keys()));
                let default =
                    params.get(name.as_str()).ok_or_else(|| self.text.error(&name.span, unknown()))?;
                let value =
                    default.accept(value.value.clone()).map_err(|why| self.text.error(&value.span, why))?;
                if set.as_str() == wanted {
                    params.insert(name.value.clone(), value);
                }
            }
            found |= set.as_str() == wanted;
        }
        if !found {
            let known = self.file.sets.keys().map(|set| set.as_str()).chain([DEFAULT_SET]);
            return Err(Error::bad_input(format!(
                "there is no parameter set `{wanted}`{}",
                suggest(wanted, known)
            )));
        }
        let of_ports = self.ports.iter().flat_map(|(_, entry)| entry.params.keys().map(|name| &name.value));
        let known: Vec<&String> = params.keys().chain(of_ports).collect();
        if let Some((name, _)) = self.request.overrides.iter().find(|(name, _)| !known.contains(&name)) {
            return Err(Error::bad_input(format!(
                "--set: there is no parameter `{name}`{}",
                suggest(name, known)
            )));
        }
        let variant = [vec![wanted.to_owned()], self.overridden(&mut params)?].concat().join("+");
        Ok((params, variant))
    }

    /// The case's parameters with a port's own.
    fn params_of(&self, entry: &PortEntry, of_case: &Params) -> Result<Params, Error> {
        if let Some(name) = entry.params.keys().find(|name| of_case.contains_key(name.as_str())) {
            return Err(self.text.error(&name.span, "a port cannot change a parameter of the case"));
        }
        let mut params = self.declared_params(&entry.params)?;
        self.overridden(&mut params)?;
        params.extend(of_case.clone());
        Ok(params)
    }

    /// Sources of its own, and `inherited`'s include folders and defines.
    fn code(
        &self,
        files: &OneOrMany<At<String>>,
        include_dirs: &OneOrMany<At<String>>,
        defines: &Table<At<Param>>,
        flags: &OneOrMany<String>,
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
        // -D and -I decide which code there is, so every stage must know of them.
        let mut words = flags.0.iter().flat_map(|flags| flags.split_whitespace());
        while let Some(word) = words.next() {
            let mut operand = |prefix: &str| {
                word.strip_prefix(prefix)
                    .and_then(|rest| if rest.is_empty() { words.next() } else { Some(rest) })
            };
            if let Some(define) = operand("-D") {
                let (name, value) = define.split_once('=').unwrap_or((define, "1"));
                all_defines.push((name.to_owned(), value.to_owned()));
            } else if let Some(folder) = operand("-I") {
                code.sources.include_dirs.push(normalised(&self.text.folder().join(folder)));
            } else if let Some(name) = operand("-U") {
                all_defines.retain(|(defined, _)| defined != name);
            } else if let Some(flag) = code.flags.last_mut().filter(|_| !word.starts_with('-')) {
                *flag += &format!("={word}");
            } else {
                code.flags.push(word.to_owned());
            }
        }
        for (name, value) in all_defines {
            code.sources.defines.retain(|(earlier, _)| *earlier != name);
            code.sources.defines.push((name, value));
        }
        code.sources.include_dirs.extend(inherited.sources.include_dirs.iter().cloned());
        Ok(code)
    }

    fn port(
        &self,
        name: &At<String>,
        entry: &PortEntry,
        of_case: &Params,
        reference: &Code,
    ) -> Result<Port, Error> {
        let params = self.params_of(entry, of_case)?;
        let refuse = |why: &str| Err(self.text.error(&name.span, why));
        let kind = match (&entry.source, &entry.command) {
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
            (None, Some(command)) => {
                let build =
                    entry.build.as_ref().map(|build| self.command_line(name, build, &params)).transpose()?;
                PortKind::Program { build, command: self.command_line(name, command, &params)?, params }
            }
            _ => return refuse("a port has either `source` or `command`"),
        };
        if entry.run.is_none() && !entry.buffers.is_empty() {
            return refuse("a port with its own buffers needs its own `run`");
        }
        let own_script = entry.run.as_ref().map(|_| name);
        let sequence = own_script.or(entry.sequence.as_ref()).map(|name| name.value.clone());
        let expect = entry.expect.unwrap_or(self.file.expect);
        Ok(Port { name: name.value.clone(), expect, sequence, has_own_script: own_script.is_some(), kind })
    }

    fn command_line(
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
                known.extend(crate::check::PLACEHOLDERS.map(|name| (name.to_owned(), Param::Integer(0))));
                for word in words {
                    interpolate(word, &known).map_err(|why| self.text.error(&word.span, why))?;
                }
                Ok(CommandLine::Words(words.iter().map(|word| word.value.clone()).collect()))
            }
        }
    }

    fn workload(&self, params: &Params) -> Result<Box<dyn Workload>, Error> {
        let scripts = self.ports.iter().filter_map(|(_, entry)| entry.run.as_ref());
        let sequences = self.ports.iter().filter_map(|(_, entry)| entry.sequence.as_ref());
        match (&self.file.run, &self.file.workload) {
            (Some(code), None) => match sequences.into_iter().next() {
                Some(sequence) => {
                    Err(self.text.error(&sequence.span, "`sequence` goes with `workload`; use `run`"))
                }
                None => Ok(Box::new(self.scripted(code, params)?)),
            },
            (None, Some(name)) => {
                if let Some(script) = scripts.into_iter().next() {
                    return Err(self
                        .text
                        .error(&script.span, "the ports of a built-in workload have no scripts"));
                }
                let known = builtin::workload(name).map_err(|error| self.text.locate(&name.span, error))?;
                for sequence in sequences.filter(|sequence| !known.sequences.contains(&sequence.as_str())) {
                    let message = format!(
                        "there is no sequence `{}`{}",
                        sequence.value,
                        suggest(sequence, known.sequences)
                    );
                    Err(self.text.error(&sequence.span, message))?;
                }
                (known.new)(params)
            }
            _ => {
                Err(self.text.error(&(0..0), "a case needs a `run` script, written above its first [table]"))
            }
        }
    }

    fn scripted(&self, code: &At<String>, params: &Params) -> Result<Scripted, Error> {
        let file = self.file;
        let types = Types::declare(&self.text, &file.structs)?;
        let buffers = [
            self.buffers(&file.buffers, false, &types, params)?,
            self.buffers(&file.symbols, true, &types, params)?,
        ]
        .concat();
        for (at, declared) in buffers.iter().enumerate() {
            if buffers[..at].iter().any(|earlier| plain_name(&earlier.name) == plain_name(&declared.name)) {
                return Err(self.text.error(&declared.span, "a buffer has this name already"));
            }
        }
        let text = Rc::clone(&self.text);
        let script = Script {
            text,
            code: code.clone(),
            params: params.clone(),
            types,
            buffers,
            limits: file.limits,
            is_reference: true,
        };
        let mut of_ports = BTreeMap::new();
        for (name, entry) in &self.ports {
            let Some(code) = &entry.run else { continue };
            let mut params = self.params_of(entry, params)?;
            for (define, value) in &entry.defines {
                let is_free = check_name(define).is_ok()
                    && script.buffers.iter().all(|buffer| buffer.name != define.value);
                if is_free && matches!(value.value, Param::Integer(_) | Param::Float(_)) {
                    params.entry(define.value.clone()).or_insert_with(|| value.value.clone());
                }
            }
            let mut buffers = self.buffers(&entry.buffers, false, &script.types, &params)?;
            let is_replaced =
                |declared: &&Declared| entry.buffers.keys().any(|name| name.value == declared.name);
            buffers.extend(script.buffers.iter().filter(|declared| !is_replaced(declared)).cloned());
            let own = Script { code: code.clone(), params, buffers, is_reference: false, ..script.clone() };
            of_ports.insert(name.value.clone(), own.rehearse(&entry.kernels)?);
        }
        let main = script.rehearse(&file.kernels)?;
        if let Some(observed) = &main.observed {
            let is_observed =
                |name: &At<String>| observed.contains(name.split('.').next().unwrap_or_default());
            if let Some(name) = file.tolerances.keys().chain(&file.result).find(|name| !is_observed(name)) {
                return Err(self.text.error(
                    &name.span,
                    format!("`{}` is not observed{}", name.value, suggest(name, observed)),
                ));
            }
        }
        Ok(Scripted { main, of_ports })
    }

    fn buffers(
        &self,
        table: &Table<BufferEntry>,
        are_symbols: bool,
        types: &Types,
        params: &Params,
    ) -> Result<Vec<Declared>, Error> {
        let context = Context { text: &self.text, types, params, formulas: &Formulas::new(params) };
        let each = in_order(table).into_iter().map(|(name, entry)| {
            let in_script = if are_symbols { name.replace("::", "_") } else { name.value.clone() };
            check_name(&in_script).map_err(|why| self.text.error(&name.span, why))?;
            if params.contains_key(&in_script) {
                return Err(self.text.error(&name.span, "a parameter has this name already"));
            }
            context.declare(name, entry, are_symbols)
        });
        each.collect()
    }
}

/// `path` without `name/..` steps where they lead to the same place, for shorter messages.
fn normalised(path: &Path) -> PathBuf {
    let mut short = PathBuf::new();
    for component in path.components() {
        let steps_back = component == std::path::Component::ParentDir
            && short.file_name().is_some()
            && !short.is_symlink();
        if steps_back {
            short.pop();
        } else {
            short.push(component);
        }
    }
    if short.as_os_str().is_empty() { ".".into() } else { short }
}
