//! From a case file and the command line's overrides to a [`Case`], with every name and path checked.

mod application;
mod code;
mod params;
mod speed;
mod workload;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::application::{Application, Side};
use super::file::{CaseFile, PortEntry, Table, in_order};
use super::syntax::{At, OneOrMany, TextOr};
use super::text::CaseText;
use super::{Case, Code, DEFAULT_SET, Params, Port, PortKind, Request, Workload, foreign};
use crate::base::error::Error;
use crate::case::golden;

struct Loader<'a> {
    request: &'a Request,
    text: Rc<CaseText>,
    file: &'a CaseFile,
    /// Each port as a table, also one that was written as a file name.
    ports: Vec<(&'a At<String>, &'a PortEntry)>,
}

/// What a case compares, and how it runs them.
struct Compared {
    reference: Code,
    workload: Box<dyn Workload>,
    ports: Vec<Port>,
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
            let case =
                Self::load(Request { set: Some(set.clone()), ..request.clone() }).map_err(|error| {
                    if request.overrides.is_empty() {
                        return error;
                    }
                    let hint = format!(
                        "`--set` changes the set `{set}` too; `--param-set {DEFAULT_SET}` leaves it out"
                    );
                    Error::new(error.kind, format!("{error}\n  {hint}"))
                })?;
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
        let application =
            file.application.as_ref().map(|entry| self.application(entry, &params)).transpose()?;
        let Compared { reference, workload, ports } = match &application {
            Some(application) => self.programs(application),
            None => self.kernels(&params)?,
        };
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
        let name = match in_folder {
            Some(folder) if stem == "case" => folder.to_string_lossy().into_owned(),
            _ => stem.to_string(),
        };
        let golden_folder = normalised(&folder.join(file.golden.as_deref().unwrap_or("golden")));
        let sets = in_order(&file.sets).into_iter().map(|(name, _)| name.value.clone());
        Ok(Case {
            request: self.request.clone(),
            name,
            golden: Some(golden::record_path(&golden_folder, &stem, &variant)),
            variant,
            sets: [DEFAULT_SET.to_owned()].into_iter().chain(sets).collect(),
            bench: self.bench(&params)?,
            params,
            folder: folder.to_owned(),
            reference,
            application,
            ports,
            result: workload.early_result().or_else(|| file.result.as_ref().map(|name| name.value.clone())),
            workload,
            tolerances: file
                .tolerances
                .iter()
                .map(|(name, tolerance)| (name.value.clone(), *tolerance))
                .collect(),
            limits: file.limits,
            unproven: file.unproven.clone(),
            gaps: file.gaps.clone(),
            unchecked: file.unchecked.clone(),
            migration: Default::default(),
        })
    }

    fn programs(&self, application: &Application) -> Compared {
        let ports = application.ports.iter().zip(&self.ports).map(|(side, (_, entry))| {
            let Side { name, build, command, params, .. } = side.clone();
            Port::plain(
                name,
                entry.expect.unwrap_or(self.file.expect),
                PortKind::Program { build, command, params },
            )
        });
        Compared {
            reference: Code::default(),
            workload: Box::new(application.clone()),
            ports: ports.collect(),
        }
    }

    fn kernels(&self, params: &Params) -> Result<Compared, Error> {
        let file = self.file;
        if let Some(name) = file.outputs.keys().next() {
            return Err(self.text.error(&name.span, "[outputs] go with an [application]"));
        }
        let Some(source) = &file.source else {
            return Err(self.text.error(&(0..0), "a case needs its CUDA `source`, or an [application]"));
        };
        let reference =
            self.code(source, &file.include_dirs, &file.defines, &file.flags, params, &Code::default())?;
        let workload = self.workload(params)?;
        let mut ports = self
            .ports
            .iter()
            .map(|(name, entry)| self.port(name, entry, params, &reference))
            .collect::<Result<Vec<_>, _>>()?;
        for (name, path) in &self.request.port_files {
            foreign::refuse(path)?;
            if ports.iter().all(|port| port.name != *name) {
                let kind = PortKind::OpenCl(Code { flags: Vec::new(), ..reference.clone() });
                ports.push(Port::plain(name.clone(), file.expect, kind));
            }
            for port in ports.iter_mut().filter(|port| port.name == *name) {
                let PortKind::OpenCl(code) = &mut port.kind else {
                    return Err(Error::bad_input(format!(
                        "the port `{name}` is a program, so it takes no source file"
                    )));
                };
                code.sources.files = vec![path.clone()];
                port.in_cuda = None;
            }
        }
        if ports.is_empty() {
            ports.push(Port::plain("migrated".into(), file.expect, PortKind::Migrated));
        }
        Ok(Compared { reference, workload, ports })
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
