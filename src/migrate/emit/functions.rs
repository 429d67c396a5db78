//! Function definitions.

use std::rc::Rc;

use super::masking::Role;
use super::names::{verb, word};
use super::spaces::{Binding, Spaces, complete, within};
use super::types::Form;
use super::{Emitter, Frame, Need, Outcome, flow};
use crate::migrate::builtins::Space;
use crate::migrate::remark::Reason;
use crate::migrate::text::{Bit, Code, code};
use crate::migrate::tree::*;

/// What one copy of a function is written for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub function: FunctionId,
    pub binding: Binding,
    /// For each parameter, whether all work-items pass the same.
    pub uniform: Vec<bool>,
    /// Work-items that CUDA would not run it for call it too, and say so in a parameter.
    pub is_masked: bool,
}

pub(super) struct Instance {
    pub name: String,
    pub needs: Vec<Need>,
    pub keeps_address: bool,
}

/// The parts of a body that come before and after the author's statements.
#[derive(Default)]
pub(super) struct Surroundings {
    pub before: Vec<Code>,
    pub after: Vec<Code>,
}

impl<'a> Emitter<'a> {
    /// Starts on a function, and returns the frame to go back to.
    pub(super) fn enter(&mut self, key: &Key, is_kernel: bool) -> Outcome<(Frame<'a>, &'a Node)> {
        let (program, function) = (self.program, &self.program.functions[key.function]);
        // An unknown name is the cause of whatever else went wrong.
        function.problem.clone().map_or(Ok(()), Err)?;
        let Some(body) = &function.body else {
            return Err(Reason::Undefined.at(function.name_token, format!("`{}` has no body", function.name)));
        };
        body.all().try_for_each(|node| {
            if let Kind::Refused(problem) = &node.kind { Err(problem.clone()) } else { Ok(()) }
        })?;
        if function.facts.is_collective && (function.is_constructor || function.result.referent().is_some()) {
            return Err(Reason::Barrier.at(
                function.name_token,
                "a constructor, or a function that returns a reference, needs a barrier",
            ));
        }
        if !function.template_arguments.is_empty() && self.source.is_users(function.name_token) {
            self.note_instance(function, is_kernel);
        }
        let mut binding = key.binding.clone();
        for parameter in &function.parameters {
            let chain = binding.variables.entry(*parameter).or_default();
            *chain = complete(chain.clone(), self.shared.depth(&program.variables[*parameter].ty));
        }
        let mut frame = Frame::new(Some(function), Spaces::infer(self.shared, function, &binding)?);
        frame.is_kernel = is_kernel;
        frame.addressed = flow::escapes(program, body).into_iter().map(|escape| escape.0).collect();
        if function.facts.is_collective {
            let is_uniform = |(&parameter, &is_uniform): (&VariableId, &bool)| {
                is_uniform && program.variables[parameter].ty.referent().is_none()
            };
            let varying = function
                .parameters
                .iter()
                .zip(&key.uniform)
                .filter(|&pair| !is_uniform(pair))
                .map(|pair| *pair.0);
            frame.flow = flow::analyse(program, body, &varying.collect::<Vec<_>>(), key.is_masked)?;
        }
        // OpenCL declares local memory only in a kernel's outermost scope.
        let outermost = body.children.iter().filter(|statement| {
            is_kernel && statement.kind == Kind::Declare && !frame.flow.masked.has(statement)
        });
        let defined =
            |node: &Node| if let Kind::Define(variable) = node.kind { Some(variable) } else { None };
        let has = |storages: &'static [Storage]| {
            move |variable: &VariableId| storages.contains(&program.variables[*variable].storage)
        };
        frame.own.extend(
            outermost
                .flat_map(|statement| &statement.children)
                .filter_map(defined)
                .filter(has(&[Storage::Shared])),
        );
        frame
            .own
            .extend(body.all().filter_map(defined).filter(has(&[Storage::Private, Storage::DynamicShared])));
        frame.own.extend(&function.parameters);
        for &number in &frame.own {
            frame.namesakes.entry(self.program.variables[number].name.clone()).or_default().insert(number);
        }
        let outer = std::mem::replace(&mut self.frame, frame);
        self.frame.this = self.temporary("self");
        if key.is_masked || self.frame.flow.has_flagged_return {
            let flag = self.temporary("active");
            self.frame.flags.push((flag, Role::Function));
        }
        Ok((outer, body))
    }

    /// What flags and constructors add to a body.
    pub(super) fn surroundings(&mut self, function: &'a Function, is_masked: bool) -> Outcome<Surroundings> {
        let (mut around, at) = (Surroundings::default(), function.name_token);
        if let Some((flag, _)) = self.frame.flags.first().filter(|_| !is_masked) {
            self.warp_support.insert("cuda_flag".into());
            around.before.push(code![format!(
                "cuda_flag {flag} = true; // Until the thread returns; barriers still need it."
            )]);
        }
        if function.result.shape != Shape::Void
            && (!self.frame.flow.masked.is_empty() || self.frame.flow.has_flagged_return)
        {
            let name = self.temporary("returned");
            let declaration =
                self.type_text(&function.result.unqualified(), self.frame.spaces.result.clone(), &name, at)?;
            around.before.push(code![declaration, " = ", self.zero(&function.result, at)?, ";"]);
            around.after.push(code![format!("return {name};")]);
            self.frame.result = Some(name);
        }
        if function.is_constructor {
            let this = self.frame.this.clone();
            around.before.push(code![
                self.type_text(&function.result, self.frame.spaces.result.clone(), &this, at)?,
                ";"
            ]);
            let fields =
                function.result.record().map_or(&[][..], |record| &self.program.records[record].fields);
            for (number, value) in &function.initialisers {
                let (target, ty) = match fields.get(*number) {
                    Some(field) => (format!("{this}.{}", self.names.field(&field.name)), &field.ty),
                    None => (this.clone(), &function.result),
                };
                around.before.extend(self.initialisation(&target, ty, value)?);
            }
            around.after.push(code![format!("return {this};")]);
        }
        Ok(around)
    }

    pub(super) fn braces(&self, body: &Node, contents: Code, mut around: Surroundings) -> Code {
        around
            .before
            .splice(..0, self.frame.spills.iter().map(|declaration| code![format!("{declaration};")]));
        let (open, close) = (body.span.start, body.span.end - 1);
        let first = body
            .children
            .first()
            .map(|first| first.span.start)
            .filter(|&first| self.source.device.words[first].before.contains('\n'));
        let line = |code: Code| match first {
            Some(first) => code![Bit::Line(first), code],
            None => code![Bit::Indent, Bit::Line(open), code, Bit::Outdent],
        };
        let is_added_to = !around.before.is_empty() || !around.after.is_empty();
        let contents =
            if is_added_to && first.is_none() && !contents.is_empty() { line(contents) } else { contents };
        let ending = if is_added_to && !self.source.device.words[close].before.contains('\n') {
            code![Bit::Line(open)]
        } else {
            Code::default()
        };
        let lines = |all: Vec<Code>| Code::join(all.into_iter().map(line), "");
        code![
            Bit::Token(open),
            lines(around.before),
            contents,
            lines(around.after),
            ending,
            Bit::Token(close)
        ]
    }

    pub(super) fn instance(&mut self, key: Key) -> Outcome<Rc<Instance>> {
        if let Some(instance) = self.instances.get(&key) {
            return Ok(instance.clone());
        }
        let function = &self.program.functions[key.function];
        let (outer, body) = self.enter(&key, false)?;
        let own = function
            .parameters
            .iter()
            .map(|&parameter| self.parameter(function, parameter))
            .collect::<Outcome<Vec<_>>>()?;
        let around = self.surroundings(function, key.is_masked)?;
        let contents = self.contents(body)?;
        self.require_movable(function)?;
        let keeps_address = self.frame.keeps_address;
        let this = match function.this.as_ref().filter(|_| !function.is_constructor) {
            Some(class) => Some(self.type_text(
                &class.pointer(),
                key.binding.this.clone(),
                &self.frame.this.clone(),
                function.name_token,
            )?),
            None => None,
        };
        let needs: Vec<Need> = self.frame.needs.iter().copied().collect();
        let mut added: Vec<String> = self
            .frame
            .flags
            .iter()
            .filter(|_| key.is_masked)
            .map(|flag| format!("bool {}", flag.0))
            .collect();
        for &need in &needs {
            added.push(self.added_parameter(need)?.1);
        }
        let (ty, chain) = match function.result.referent().filter(|_| function.facts.takes_copies) {
            Some(referent) => (referent, self.frame.spaces.result.iter().skip(1).copied().collect()),
            None => (&function.result, self.frame.spaces.result.clone()),
        };
        let form = Form {
            written: function.span.start..function.name_token.max(function.span.start),
            ..Default::default()
        };
        let result = self.spell(&ty.unqualified(), &within(Space::Private, chain), &form)?.words();
        let rest =
            code![self.parameter_list(function, body, this, own, added), self.braces(body, contents, around)];
        self.frame = outer;

        let text = code![result.concat(), rest.clone()];
        let instance = match self.copies.iter().find(|copy| copy.0 == key.function && copy.1 == text) {
            Some(copy) => copy.2.clone(),
            None => {
                let instance =
                    Rc::new(Instance { name: self.function_name(function, &key)?, needs, keeps_address });
                self.output.items.push(code![self.heading(function, result, &instance.name), rest]);
                self.copies.push((key.function, text, instance.clone()));
                instance
            }
        };
        self.instances.insert(key, instance.clone());
        Ok(instance)
    }

    /// The first copy has the function's name. Later ones add what sets them apart.
    fn function_name(&mut self, function: &Function, key: &Key) -> Outcome<String> {
        let (is_users, at) = (self.source.is_users(function.name_token), function.name_token);
        let is_named = self.source.word(at) == function.name;
        let types = function.parameters.iter().map(|&parameter| &self.program.variables[parameter].ty);
        let mut types: Vec<String> = types
            .filter_map(|ty| {
                self.type_name(&ty.referent().or(ty.pointee()).unwrap_or(ty).shape.clone().into(), at).ok()
            })
            .collect();
        types.iter_mut().for_each(|name| *name = word(name.trim_start_matches("cuda_")));
        let stem = match &function.this {
            Some(class) => {
                format!("{}_{}", self.type_name(class, at)?.trim_start_matches("cuda_"), verb(function))
            }
            None if !is_named => {
                [verb(function)].into_iter().chain(types.first().cloned()).collect::<Vec<_>>().join("_")
            }
            None if is_users => word(&function.name),
            None => format!(
                "{}{}",
                if function.full_name.contains("::") { "" } else { "cu_" },
                word(&function.full_name)
            ),
        };
        let spaces = key
            .binding
            .this
            .last()
            .filter(|_| function.this.is_some() && !function.is_constructor)
            .into_iter()
            .chain(key.binding.variables.values().filter_map(|chain| chain.last()));
        let spaces: Vec<String> = spaces.map(|space| format!("{space:?}").to_lowercase()).collect();
        let is_another_copy = self.copies.iter().any(|copy| copy.0 == key.function);
        let marks = match () {
            () if is_another_copy && key.is_masked => vec!["masked".into()],
            () if is_another_copy => spaces,
            () if function.template_arguments.is_empty() => types,
            () => function.template_arguments.clone(),
        };
        let own = Some(function.name.as_str()).filter(|_| is_users && is_named && function.this.is_none());
        let marked = word(&format!("{stem}_{}", marks.join("_")));
        let others = if own.is_some() { vec![marked] } else { vec![stem, marked] };
        Ok(self.names.claim(own, &others))
    }
}
