//! Device code across files, as with `-rdc=true`.
//!
//! A port is one OpenCL program. So a unit that uses what others define is translated again, together with those.
//! Each relocatable object holds its [`Recipe`], where the link step finds it, in an archive too.

use std::collections::BTreeSet;

use super::{Recipe, Unit, translate_kernels};
use crate::base::error::{Error, ErrorKind};
use crate::migrate::on_large_stack;
use crate::source::frontend::host::{self, HostCode};
use crate::source::sources::Sources;

const MARK: &str = "portproof unit: ";

/// C++ that puts a recipe into the object.
pub(super) fn marker(recipe: &Recipe) -> String {
    let text = hex::encode(serde_json::to_vec(recipe).unwrap_or_default());
    format!("__attribute__((used)) static const char portproof_recipe[] = \"{MARK}{text}\";\n")
}

pub(super) fn recipes_in(object: &[u8]) -> Vec<Recipe> {
    let strings = object.split(|&byte| byte == 0).map(String::from_utf8_lossy);
    strings
        .filter_map(|text| serde_json::from_slice(&hex::decode(text.split_once(MARK)?.1).ok()?).ok())
        .collect()
}

impl Unit {
    /// Translates it again, with the units of `all` that define what it lacks, and what those lack.
    pub(super) fn link(&mut self, all: &[(Recipe, HostCode)]) -> Result<(), Error> {
        let (mut lenders, mut wanted) = (Vec::<&(Recipe, HostCode)>::new(), self.host.imports.clone());
        while let Some(next) = all.iter().find(|(recipe, host)| {
            let is_new =
                recipe.id != self.recipe.id && lenders.iter().all(|(lender, _)| lender.id != recipe.id);
            is_new && !host.exports.is_disjoint(&wanted)
        }) {
            wanted.extend(next.1.imports.iter().cloned());
            lenders.push(next);
        }
        let mut parts = Vec::new();
        for (number, (recipe, host)) in lenders.iter().enumerate() {
            let others =
                lenders[number + 1..].iter().map(|(_, other)| &other.private).chain([&self.host.private]);
            let (mut sources, main) = (recipe.sources.clone(), recipe.sources.main_file());
            let text = host.private.apart_from(
                &Vec::from_iter(others),
                &sources.text_of(main)?,
                &format!("_of_file_{}", number + 1),
            );
            sources.replaced.insert(main.into(), text);
            parts.push(sources);
        }
        let parts: Vec<&Sources> = parts.iter().chain([&self.recipe.sources]).collect();
        let mut merged = Sources::default();
        for part in &parts {
            merged.files.extend_from_slice(&part.files);
            merged.replaced.extend(part.replaced.clone());
        }
        parts.iter().rev().for_each(|part| merged.inherit(part));
        self.translation = on_large_stack(|| {
            require_same_meaning(&parts, &merged)?;
            translate_kernels(&merged, &self.host)
        })??;
        if !lenders.is_empty() {
            self.require_one_of_each(&lenders)?;
        }
        let names = |host: &HostCode| host.symbols.iter().map(|symbol| symbol.name.clone()).collect();
        self.lenders = lenders.iter().map(|(recipe, host)| (recipe.id.clone(), names(host))).collect();
        Ok(())
    }

    /// A port has one copy of a static variable of a header, and its own copy of one of a function.
    fn require_one_of_each(&self, lenders: &[&(Recipe, HostCode)]) -> Result<(), Error> {
        for variable in &self.translation.variables {
            let defines = |host: &&HostCode| {
                host.symbols.iter().any(|symbol| Some(&symbol.name) == variable.cuda_name.as_ref())
            };
            let is_shared = variable
                .cuda_name
                .as_ref()
                .is_some_and(|name| self.host.exports.contains(name.rsplit("::").next().unwrap_or(name)));
            if variable.cuda_name.is_none()
                || !is_shared
                    && lenders.iter().map(|(_, host)| host).chain([&self.host]).filter(defines).count() > 1
            {
                let why = format!(
                    "{} uses the static device variable `{}` together with device code of other files; define it in one file, and declare it `extern` in the others",
                    self.recipe.sources.main_file().display(),
                    variable.name_in_code
                );
                return Err(Error::new(ErrorKind::Build, why));
            }
        }
        Ok(())
    }
}

/// The macros and defines of one file reach into the next when they are read as one.
fn require_same_meaning(parts: &[&Sources], merged: &Sources) -> Result<(), Error> {
    let together: BTreeSet<String> = host::declarations(merged)?;
    for part in parts {
        if let Some(changed) = host::declarations(part)?.difference(&together).next() {
            let why = format!(
                "`{changed:.80}` in {} means something else beside the files that it is linked with; give their macros different names",
                part.main_file().display()
            );
            return Err(Error::new(ErrorKind::Build, why));
        }
    }
    Ok(())
}
