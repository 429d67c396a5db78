//! Workloads that are written as Rhai scripts.
//!
//! A script is rehearsed with no device when its case is loaded. That finds its mistakes, and a loop
//! that never ends, at once, and it names the kernels and template instances to compile.

mod session;
mod textures;
mod values;
mod verbs;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use rhai::Dynamic;

use self::session::{ScriptCounts, Session};
use super::buffers::Declared;
use super::file::Limits;
use super::interpreter::{self, Interpreter};
use super::params::Params;
use super::syntax::At;
use super::text::CaseText;
use super::types::Types;
use super::{InputSink, Needs, Workload};
use crate::base::digest;
use crate::base::element::ElementType;
use crate::base::error::{Error, ErrorKind};
use crate::device::backend::{Api, Device};
use crate::device::run::{Buffer, Outcome, Run};
use crate::source::frontend::plain_name;

/// One script with everything that it can name.
#[derive(Clone)]
pub(super) struct Script {
    pub text: Rc<CaseText>,
    pub setup: Option<At<String>>,
    pub code: At<String>,
    pub params: Params,
    pub types: Types,
    pub buffers: Vec<Declared>,
    pub limits: Limits,
    pub is_reference: bool,
}

/// A script, and what its rehearsal found.
pub(super) struct Rehearsed {
    largest_block: u64,
    script: Script,
    kernels: BTreeSet<String>,
    /// Unknown if the script steers by results.
    launches: Option<u64>,
    pub observed: Option<BTreeSet<String>>,
}

/// Kernel names go into source text, so they must be nothing but names.
fn check_kernel_name(name: &str) -> Result<(), Error> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_:<>, *-&()".contains(c);
    if !name.is_empty() && name.chars().all(is_allowed) {
        return Ok(());
    }
    Err(Error::bad_input(format!(
        "`{name}` is not the name of a kernel, such as `step` or `ns::sum<float, 256>`"
    )))
}

impl Script {
    pub fn rehearse(self, listed_kernels: &[String]) -> Result<Rehearsed, Error> {
        let (session, result) = self.play(None, None, 0);
        // Once it has read made-up values, what a script does says little about the real run. But a loop
        // that reads nothing, and spins whatever was read before it, will spin there too.
        let spins = |tally: &ScriptCounts| {
            tally.meter.ran_out.get()
                && tally.reads <= 10
                && tally.meter.elements_read.get() < self.limits.operations / 2
        };
        let steers =
            session.tally.reads > 0 && !(spins(&session.tally) && spins(&self.play(None, None, 1).0.tally));
        let ScriptCounts { mut kernels, launches, observed, largest_block, .. } = session.tally;
        if steers {
            let whole = self.whole();
            let calls = whole.split("launch(").skip(1);
            let named = calls.filter_map(|call| call.trim_start().strip_prefix('"')?.split_once('"'));
            let whole_names = named
                .filter(|(name, rest)| rest.trim_start().starts_with(',') && check_kernel_name(name).is_ok());
            kernels.extend(whole_names.map(|(name, _)| name.to_owned()));
        } else {
            result?;
        }
        listed_kernels.iter().try_for_each(|name| check_kernel_name(name))?;
        kernels.extend(listed_kernels.iter().cloned());
        Ok(Rehearsed {
            script: self,
            largest_block,
            kernels,
            launches: (!steers).then_some(launches),
            observed: (!steers).then_some(observed),
        })
    }

    /// The set-up and the code as one text, so that they share variables and functions.
    fn whole(&self) -> String {
        Vec::from_iter(self.setup.iter().chain([&self.code]).map(|part| part.as_str())).join("\n")
    }

    /// The place in the case file of a position in [`Self::whole`].
    fn span_at(&self, position: rhai::Position) -> std::ops::Range<usize> {
        let (line, column) = (position.line().unwrap_or(1), position.position().unwrap_or(1));
        let setup_lines = self.setup.as_ref().map_or(0, |setup| setup.split('\n').count());
        match &self.setup {
            Some(setup) if line <= setup_lines => self.text.span_in(setup, line, column),
            _ => self.text.span_in(&self.code, line - setup_lines, column),
        }
    }

    fn in_port(&self) -> Self {
        Self {
            types: Types {
                structs: self.types.structs.iter().map(ElementType::in_port).collect(),
                ..self.types.clone()
            },
            buffers: self.buffers.iter().map(Declared::in_port).collect(),
            ..self.clone()
        }
    }

    fn play(
        &self,
        run: Option<Run>,
        expected_launches: Option<u64>,
        made_up: u8,
    ) -> (Session, Result<(), Error>) {
        let is_rehearsal = run.is_none();
        let handles =
            self.buffers.iter().enumerate().map(|(slot, declared)| {
                (plain_name(&declared.name), Dynamic::from(Buffer { slot, offset: 0 }))
            });
        let mut interpreter = Interpreter::new(interpreter::constants(&self.params).chain(handles));
        let tally = ScriptCounts::default();
        let watch = is_rehearsal.then(|| Duration::from_secs(self.limits.seconds.get().into()));
        interpreter.bound(self.limits.operations, Rc::clone(&tally.meter), watch);
        interpreter.engine.on_debug(|_, _, _| ()).on_print(move |line| {
            if !is_rehearsal {
                eprintln!("{line}")
            }
        });

        let (buffers, limits, is_reference) = (self.buffers.clone(), self.limits, self.is_reference);
        let shared = Rc::new(RefCell::new(Session {
            run,
            buffers,
            limits,
            is_reference,
            expected_launches,
            made_up,
            tally,
        }));
        verbs::register(&mut interpreter.engine, &shared, &self.types);
        let whole = self.whole();
        let result =
            interpreter.engine.run_with_scope(&mut interpreter.scope.clone(), &whole).and_then(|()| {
                let mut session = shared.borrow_mut();
                let unobserved = if session.tally.observed.is_empty() { self.buffers.len() } else { 0 };
                (0..unobserved).try_for_each(|slot| session.observe(Buffer { slot, offset: 0 }, None))
            });
        let result = result.map_err(|error| {
            let span = self.span_at(error.unwrap_inner().position());
            let mut error = interpreter.explain(&error, &whole);
            // A port's script that goes wrong after a read was led there by the port's own values.
            if error.kind == ErrorKind::BadInput
                && !is_rehearsal
                && !is_reference
                && shared.borrow().tally.reads > 0
            {
                error.kind = ErrorKind::Mismatch;
            }
            // A kernel that faults does so some launches after the line that started it.
            if error.kind == ErrorKind::Fault { error } else { self.text.locate(&span, error) }
        });
        drop(interpreter);
        (Rc::into_inner(shared).expect("the engine held the other references").into_inner(), result)
    }
}

/// A case's script, and those of the ports that bring their own.
pub(super) struct Scripted {
    pub main: Rehearsed,
    pub of_ports: BTreeMap<String, Rehearsed>,
}

impl Scripted {
    fn pick(&self, sequence: Option<&str>) -> &Rehearsed {
        sequence.and_then(|port| self.of_ports.get(port)).unwrap_or(&self.main)
    }
}

impl Workload for Scripted {
    fn own_buffers(&self, sequence: Option<&str>) -> Vec<String> {
        let is_shared = |name: &String| self.main.script.buffers.iter().any(|shared| shared.name == *name);
        let names = self.pick(sequence).script.buffers.iter().map(|declared| declared.name.clone());
        names.filter(|name| !is_shared(name)).collect()
    }

    fn needs(&self, sequence: Option<&str>, _: &Device) -> Needs {
        let Rehearsed { script, kernels, .. } = self.pick(sequence);
        let symbols =
            script.buffers.iter().filter(|declared| declared.is_symbol).map(|declared| declared.name.clone());
        Needs { kernels: kernels.iter().cloned().collect(), symbols: symbols.collect(), defines: Vec::new() }
    }

    fn largest_block(&self, sequence: Option<&str>) -> u64 {
        self.pick(sequence).largest_block
    }

    fn drive(&self, sequence: Option<&str>, mut run: Run) -> Result<Outcome, Error> {
        let Rehearsed { script, launches, .. } = self.pick(sequence);
        let script = &if run.device().api == Api::Opencl { script.in_port() } else { script.clone() };
        if !script.is_reference {
            run.least_local_bytes = 0;
        }
        for declared in &script.buffers {
            let make = if declared.is_symbol { Run::symbol } else { Run::allocate };
            let buffer = make(&mut run, &declared.name, declared.kind.clone())
                .map_err(|error| script.text.locate(&declared.span, error))?;
            if !declared.starts_as_zeros() {
                run.write_bytes(buffer, &declared.contents(&script.text)?.bytes)?;
            } else if run.is_dirtied(&declared.name) {
                run.poke(buffer, &declared.marks())?;
            }
        }
        let (session, result) = script.play(Some(run), *launches, 0);
        result?;
        let mut run = session.run.expect("the session was given a run");
        run.record_unobserved(&|buffer, whole, of_whole| script.buffers[buffer.slot].split(whole, of_whole))?;
        run.finish()
    }

    fn inputs(&self, take: &mut InputSink<'_>) -> Result<(), Error> {
        let script = &self.main.script;
        script
            .buffers
            .iter()
            .try_for_each(|declared| take(&plain_name(&declared.name), declared.contents(&script.text)?))
    }

    fn structs(&self, api: Api) -> Vec<ElementType> {
        let declared = self.main.script.types.structs.iter();
        declared.map(|element| if api == Api::Opencl { element.in_port() } else { element.clone() }).collect()
    }

    fn input_files(&self) -> Vec<std::path::PathBuf> {
        let scripts = self.of_ports.values().chain([&self.main]);
        scripts.flat_map(|rehearsed| &rehearsed.script.buffers).filter_map(Declared::file).cloned().collect()
    }

    fn settings(&self) -> BTreeMap<String, String> {
        let script = &self.main.script;
        let whole = script.whole();
        let lines: Vec<&str> = whole.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let mut settings =
            BTreeMap::from([("script".to_owned(), digest::of_bytes(lines.join("\n").as_bytes()))]);
        settings.extend(script.types.settings.clone());
        settings
    }
}
