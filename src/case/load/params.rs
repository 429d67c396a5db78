//! A case's parameters, after its parameter set and the command line have had their say.

use super::Loader;
use crate::base::error::{Error, suggest};
use crate::case::file::{PortEntry, Table};
use crate::case::interpreter::check_name;
use crate::case::syntax::At;
use crate::case::{DEFAULT_SET, Param, Params};

impl Loader<'_> {
    fn declared_params(&self, table: &Table<Param>) -> Result<Params, Error> {
        let entries = table.iter().map(|(name, value)| {
            check_name(name).map_err(|why| self.text.error(&name.span, why))?;
            Ok((name.value.clone(), value.clone()))
        });
        entries.collect()
    }

    /// `value` as a value of the parameter `name`.
    pub(super) fn accepted(
        &self,
        params: &Params,
        name: &At<String>,
        value: &At<Param>,
    ) -> Result<Param, Error> {
        let unknown = || format!("there is no parameter `{}`{}", name.value, suggest(name, params.keys()));
        let default = params.get(name.as_str()).ok_or_else(|| self.text.error(&name.span, unknown()))?;
        default.accept(value.value.clone()).map_err(|why| self.text.error(&value.span, why))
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
    pub(super) fn params(&self) -> Result<(Params, String), Error> {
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
                let value = self.accepted(&params, name, value)?;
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
    pub(super) fn params_of(&self, port: &str, entry: &PortEntry, of_case: &Params) -> Result<Params, Error> {
        if let Some(name) = entry.params.keys().find(|name| of_case.contains_key(name.as_str())) {
            return Err(self.text.error(&name.span, "a port cannot change a parameter of the case"));
        }
        let mut params = self.declared_params(&entry.params)?;
        let tuned = self.request.tuned.iter().filter(|(name, _)| name == port);
        params.extend(tuned.flat_map(|(_, values)| values.clone()));
        self.overridden(&mut params)?;
        params.extend(of_case.clone());
        Ok(params)
    }
}
