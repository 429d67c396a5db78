//! The `[bench]` table, and a port's `tune` and `work`.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Loader;
use crate::base::error::Error;
use crate::case::file::{PortEntry, Table, WorkEntry, in_order};
use crate::case::interpreter::Formulas;
use crate::case::syntax::At;
use crate::case::{Bench, Param, Params, Tunables, Work};

impl Loader<'_> {
    pub(super) fn bench(&self, params: &Params) -> Result<Bench, Error> {
        let size = |table: &Table<At<Param>>| {
            let each = table
                .iter()
                .map(|(name, value)| Ok((name.value.clone(), self.accepted(params, name, value)?)));
            each.collect::<Result<Params, Error>>()
        };
        let entry = &self.file.bench;
        Ok(Bench {
            gpu: size(&entry.gpu)?,
            cpu: size(&entry.cpu)?,
            emulation: entry.emulation_seconds.map(|seconds| Duration::from_secs(seconds.into())),
            work: self.work(&entry.work, params)?,
        })
    }

    pub(super) fn work(
        &self,
        table: &Table<WorkEntry>,
        params: &Params,
    ) -> Result<BTreeMap<String, Work>, Error> {
        let count = |formula: &At<Param>| {
            let count = Formulas::new(params)
                .number(formula)
                .map_err(|error| self.text.locate(&formula.span, error))?;
            Some(count.as_f64())
                .filter(|count| count.is_finite() && *count >= 0.0)
                .ok_or_else(|| self.text.error(&formula.span, "a count must be finite, and not negative"))
        };
        let each = table.iter().map(|(kernel, entry)| {
            let [flops, bytes] =
                [&entry.flops, &entry.bytes].map(|formula| formula.as_ref().map(count).transpose());
            Ok((kernel.value.clone(), Work { flops: flops?, bytes: bytes? }))
        });
        each.collect()
    }

    /// `params` holds the case's parameters too.
    pub(super) fn tunables(&self, entry: &PortEntry, params: &Params) -> Result<Tunables, Error> {
        let values: Params =
            entry.params.keys().map(|name| (name.value.clone(), params[name.as_str()].clone())).collect();
        let choices = in_order(&entry.tune).into_iter().map(|(name, choices)| {
            if params.contains_key(name.as_str()) && !values.contains_key(name.as_str()) {
                let why = "a parameter of the case changes the reference too; only the port's own `params` can be tuned";
                return Err(self.text.error(&name.span, why));
            }
            let choices = choices.iter().map(|choice| self.accepted(&values, name, choice));
            Ok((name.value.clone(), choices.collect::<Result<_, _>>()?))
        });
        Ok(Tunables { choices: choices.collect::<Result<_, _>>()?, values })
    }
}
