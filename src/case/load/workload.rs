//! A case's workload: a built-in one, or its scripts with their buffers.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Loader;
use crate::base::error::{Error, suggest};
use crate::case::buffers::{BufferContext, Declared};
use crate::case::file::{BufferEntry, Table, in_order};
use crate::case::interpreter::{Formulas, check_name};
use crate::case::script::{Script, Scripted};
use crate::case::syntax::At;
use crate::case::types::Types;
use crate::case::{Param, Params, Workload, builtin};
use crate::device::run::SlotRole;
use crate::source::frontend::plain_name;

impl Loader<'_> {
    pub(super) fn workload(&self, params: &Params) -> Result<Box<dyn Workload>, Error> {
        let mut scripts = self.ports.iter().filter_map(|(_, entry)| entry.run.as_ref());
        let mut sequences = self.ports.iter().filter_map(|(_, entry)| entry.sequence.as_ref());
        match (&self.file.run, &self.file.workload) {
            (Some(code), None) => match sequences.next() {
                Some(sequence) => {
                    Err(self.text.error(&sequence.span, "`sequence` goes with `workload`; use `run`"))
                }
                None => Ok(Box::new(self.scripted(code, params)?)),
            },
            (None, Some(name)) => {
                if let Some(setup) = &self.file.setup {
                    return Err(self.text.error(&setup.span, "`setup` goes with `run`"));
                }
                if let Some(script) = scripts.next() {
                    return Err(self
                        .text
                        .error(&script.span, "the ports of a built-in workload have no scripts"));
                }
                let known = builtin::workload(name).map_err(|error| self.text.locate(&name.span, error))?;
                if let Some(sequence) =
                    sequences.find(|sequence| !known.sequences.contains(&sequence.as_str()))
                {
                    let message = format!(
                        "there is no sequence `{}`{}",
                        sequence.value,
                        suggest(sequence, known.sequences)
                    );
                    return Err(self.text.error(&sequence.span, message));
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
        let types = Types::declare(&self.text, &file.structs, &Formulas::new(params))?;
        let buffers = [
            self.buffers(&file.buffers, SlotRole::Buffer, &types, params)?,
            self.buffers(&file.symbols, SlotRole::Symbol, &types, params)?,
        ]
        .concat();
        for (at, declared) in buffers.iter().enumerate() {
            if buffers[..at].iter().any(|earlier| plain_name(&earlier.name) == plain_name(&declared.name)) {
                return Err(self.text.error(&declared.span, "a buffer has this name already"));
            }
        }
        if let Some(largest) = buffers.iter().max_by_key(|declared| declared.kind.layout.bytes()) {
            let sizes: Vec<usize> = buffers.iter().map(|declared| declared.kind.layout.bytes()).collect();
            crate::device::run::refuse_buffers_without_gpu(&sizes)
                .map_err(|error| self.text.locate(&largest.span, error))?;
        }
        let text = Rc::clone(&self.text);
        let script = Script {
            text,
            setup: file.setup.clone(),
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
            let mut params = self.params_of(name, entry, params)?;
            for (define, value) in &entry.defines {
                let is_free = check_name(define).is_ok()
                    && script.buffers.iter().all(|buffer| buffer.name != define.value);
                if is_free && matches!(value.value, Param::Integer(_) | Param::Float(_)) {
                    params.entry(define.value.clone()).or_insert_with(|| value.value.clone());
                }
            }
            let mut buffers = self.buffers(&entry.buffers, SlotRole::Buffer, &script.types, &params)?;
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
            // A buffer that is not observed is compared too, at the end.
            let is_declared =
                |name: &&At<String>| file.buffers.keys().any(|it| name.split('.').next() == Some(it));
            let limited = file.tolerances.keys().filter(|name| !is_declared(name));
            if let Some(name) = limited.chain(&file.result).find(|name| !is_observed(name)) {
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
        role: SlotRole,
        types: &Types,
        params: &Params,
    ) -> Result<Vec<Declared>, Error> {
        let context = BufferContext { text: &self.text, types, params, formulas: &Formulas::new(params) };
        let each = in_order(table).into_iter().map(|(name, entry)| {
            let in_script =
                if role == SlotRole::Symbol { name.replace("::", "_") } else { name.value.clone() };
            check_name(&in_script).map_err(|why| self.text.error(&name.span, why))?;
            if params.contains_key(&in_script) {
                return Err(self.text.error(&name.span, "a parameter has this name already"));
            }
            context.declare(name, entry, role)
        });
        each.collect()
    }
}
