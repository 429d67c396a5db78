//! Everything that decides a reference's results, and what has changed in it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::digest;
use crate::base::error::Error;
use crate::case::{Case, Port, PortKind};
use crate::source::sources::Sources;

type SourceFacts = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct MadeFrom {
    /// The SHA-256 of each source and header, by its path from the case, with `\n` line ends.
    sources: SourceFacts,
    /// The type, shape and SHA-256 of each input.
    inputs: SourceFacts,
    parameters: SourceFacts,
    /// Flags, defines, structs and the SHA-256 of the script.
    settings: SourceFacts,
}

impl MadeFrom {
    /// An application's sources are the files that it reads, which only a run shows: see [`Self::with_sources`].
    pub fn of(case: &Case) -> Result<Self, Error> {
        let code = &case.reference;
        let folder = std::path::absolute(case.folder.join(".")).and_then(|folder| folder.canonicalize());
        let folder = folder.map_err(crate::base::files::FileError::reading(&case.folder))?;
        let mut sources = SourceFacts::new();
        let mut files = code.sources.files.clone();
        if case.application.is_none() {
            files.extend(crate::source::frontend::files_read(&code.sources));
        }
        for (path, text) in (Sources { files, ..code.sources.clone() }).closure()? {
            sources.insert(
                crate::base::files::relative(&path, &folder)?.display().to_string(),
                digest::of_bytes(text.as_bytes()),
            );
        }
        let mut inputs = SourceFacts::new();
        case.workload.inputs(&mut |name, array| {
            inputs.insert(name.to_owned(), format!("{} {}", array.layout, digest::of_bytes(&array.bytes)));
            Ok(())
        })?;
        let mut settings = case.workload.settings();
        settings.extend((!code.flags.is_empty()).then(|| ("flags".to_owned(), code.flags.join(" "))));
        settings.extend(
            code.sources.defines.iter().map(|(name, value)| (format!("define {name}"), value.clone())),
        );
        let stated = case.params.iter().filter(|(name, _)| !case.workload.implies(name));
        let parameters = stated.map(|(name, value)| (name.clone(), value.to_string())).collect();
        Ok(Self { sources, inputs, parameters, settings })
    }

    /// The sources, defines and flags of an OpenCL port. Its files go by their names, wherever they lie.
    pub fn of_port(port: &Port) -> Option<Self> {
        let PortKind::OpenCl(code) = &port.kind else { return None };
        let mut sources = SourceFacts::new();
        for (path, text) in code.sources.closure().ok()? {
            let hashes = sources.entry(path.file_name()?.display().to_string()).or_default();
            *hashes += &digest::of_bytes(text.as_bytes());
        }
        let defines =
            code.sources.defines.iter().map(|(name, value)| (format!("define {name}"), value.clone()));
        let flags = (!code.flags.is_empty()).then(|| ("flags".to_owned(), code.flags.join(" ")));
        Some(Self { sources, settings: defines.chain(flags).collect(), ..Self::default() })
    }

    /// The same, with the SHA-256 of each file that a program reads, by its path in the folder.
    pub fn with_sources(self, sources: SourceFacts) -> Self {
        Self { sources, ..self }
    }

    /// Its sources as they are now in `folder`. One of `optional` that is not there counts as unchanged.
    pub(super) fn rehashed(&self, folder: &Path, optional: &BTreeSet<String>) -> Result<SourceFacts, Error> {
        let mut now = SourceFacts::new();
        for (name, before) in &self.sources {
            let path = folder.join(name);
            if path.is_file() {
                now.insert(name.clone(), digest::of_file(&path)?);
            } else if optional.contains(name) {
                now.insert(name.clone(), before.clone());
            }
        }
        Ok(now)
    }

    /// Each source and its SHA-256.
    pub fn sources(&self) -> impl Iterator<Item = (&String, &String)> {
        self.sources.iter()
    }

    /// How `now` differs from this, one change to an entry.
    pub fn changes(&self, now: &Self) -> Vec<String> {
        let groups = [
            ("source ", &self.sources, &now.sources),
            ("parameter ", &self.parameters, &now.parameters),
            ("input ", &self.inputs, &now.inputs),
            ("the ", &self.settings, &now.settings),
        ];
        let is_hash = |fact: &str| fact.len() >= 64;
        let mut changes = Vec::new();
        for (kind, before, after) in groups {
            for name in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
                changes.push(match (before.get(name), after.get(name)) {
                    (old, new) if old == new => continue,
                    (Some(old), Some(new)) if !is_hash(old) => {
                        format!("{kind}{name} was {old} and is now {new}")
                    }
                    (Some(_), Some(_)) => format!("{kind}{name} has changed"),
                    (Some(_), None) => format!("{kind}{name} is gone"),
                    _ => format!("{kind}{name} is new"),
                });
            }
        }
        changes
    }
}
