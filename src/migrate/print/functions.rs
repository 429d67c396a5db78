//! Function definitions.

use std::rc::Rc;

use super::names::{verb, word};
use super::types::Declaring;
use super::{Need, Printer, Refusable};
use crate::migrate::analysis::flow::{self, Participation};
use crate::migrate::analysis::spaces::{Binding, Spaces, complete, within};
use crate::migrate::analysis::{addresses, obstacles};
use crate::migrate::builtins::Space;
use crate::migrate::lower::{self, Lowered};

use super::text::{Piece, Pieces, code};
use crate::migrate::tree::*;

/// What one copy of a function is written for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub function: FunctionId,
    pub binding: Binding,
    /// The parameters for which all work-items pass the same.
    pub uniform: Vec<VariableId>,
    /// If it is masked, work-items that CUDA would not run it for call it too, and say so in a parameter.
    pub reach: Participation,
}

pub(super) struct Instance {
    pub name: String,
    pub needs: Vec<Need>,
    pub keeps_address: bool,
}

/// The parts of a body that come before and after the author's statements.
#[derive(Default)]
pub(super) struct Surroundings {
    pub before: Vec<Pieces>,
    pub after: Vec<Pieces>,
}

impl<'a> Printer<'a> {
    /// Analyses and lowers a function, whose frame is new.
    pub(super) fn enter(&mut self, key: &Key) -> Refusable<(&'a Node, Lowered)> {
        let (program, function) = (self.program, &self.program.functions[key.function]);
        let body = obstacles::usable_body(function)?;
        self.frame.function = Some(function);
        if !function.template_arguments.is_empty() && self.source.is_users(function.name_token) {
            self.note_instance(function);
        }
        let mut binding = key.binding.clone();
        for parameter in &function.parameters {
            let chain = binding.variables.entry(*parameter).or_default();
            *chain = complete(chain.clone(), self.shared.depth(&program.variables[*parameter].ty));
        }
        self.spaces = Spaces::infer(self.shared, function, &binding)?;
        self.frame.addressed =
            addresses::escapes(program, body).iter().map(|escape| escape.variable).collect();
        self.frame.flow = flow::analyse(program, function, &key.uniform, key.reach)?;
        self.note_own_variables(function, body);
        self.frame.this = self.temporary("self");

        let context = lower::PassContext {
            program,
            escaped: &self.frame.addressed,
            function,
            flow: &self.frame.flow,
            reach: key.reach,
            is_kernel: self.frame.is_kernel,
            is_near_barriers: self.analysis.near_barriers.contains(&key.function),
        };
        let lowered = lower::lower(&context, body, |_, _| ())?;
        self.warp_support.extend(lowered.support.iter().map(|name| name.to_string()));

        lowered.evaluated.iter().for_each(|span| self.evaluates(span.clone()));
        Ok((body, lowered))
    }

    fn note_own_variables(&mut self, function: &Function, body: &Node) {
        let (variables, frame) = (&self.program.variables, &mut self.frame);
        // OpenCL declares local memory only in a kernel's outermost scope.
        if frame.is_kernel {
            let outermost = body.children().into_iter().filter(|statement| !frame.flow.masked.has(statement));
            let defined = outermost.flat_map(Node::children).filter_map(Node::defined);
            frame.own.extend(defined.filter(|&variable| variables[variable].storage == Storage::Shared));
        }
        let is_local = |&variable: &VariableId| {
            matches!(variables[variable].storage, Storage::Private | Storage::DynamicShared)
        };
        frame.own.extend(body.all().filter_map(Node::defined).filter(is_local));
        frame.own.extend(&function.parameters);
        for &number in &frame.own {
            frame.namesakes.entry(variables[number].name.clone()).or_default().insert(number);
        }
    }

    /// What flags and constructors add to a body.
    pub(super) fn surroundings(
        &mut self,
        function: &Function,
        lowered: &Lowered,
        reach: Participation,
    ) -> Refusable<Surroundings> {
        let (mut around, at) = (Surroundings::default(), function.name_token);
        if let (Some(active), Participation::All) = (lowered.active, reach) {
            let flag = self.name_of(active);
            self.warp_support.insert("cuda_flag".into());
            around.before.push(code![format!(
                "cuda_flag {flag} = true; // Until the thread returns; barriers still need it."
            )]);
        }
        if let Some(returned) = lowered.returned {
            let name = self.name_of(returned);
            let declaration =
                self.type_text(&function.result.unqualified(), self.spaces.result.clone(), &name, at)?;
            around.before.push(code![declaration, " = ", self.zero(&function.result, at)?, ";"]);
            around.after.push(code![format!("return {name};")]);
        }
        if function.is_constructor {
            let this = self.frame.this.clone();
            around
                .before
                .push(code![self.type_text(&function.result, self.spaces.result.clone(), &this, at)?, ";"]);
            let fields = self.program.fields(&function.result);
            for (number, value) in &lowered.initialisers {
                if let Some(run) = super::bit_fields::run_of(fields, *number) {
                    let value = self.initialiser(value, &fields[*number].ty, None)?.plain(self.source);
                    let (field, bytes) = ((&function.result, *number), code![format!("{this}.{}", run.name)]);
                    around
                        .before
                        .push(code![self.bit_access(field, bytes, Space::Private, Some(code![value]))?, ";"]);
                    continue;
                }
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

    pub(super) fn braces(&self, body: &Node, contents: Pieces, mut around: Surroundings) -> Pieces {
        around
            .before
            .splice(..0, self.frame.spills.iter().map(|declaration| code![format!("{declaration};")]));
        let (open, close) = (body.span.start, body.span.end - 1);
        let first = body
            .children()
            .first()
            .map(|first| first.span.start)
            .filter(|&first| self.source.device.words[first].before.contains('\n'));
        let line = |code: Pieces| match first {
            Some(first) => code![Piece::Line(first), code],
            None => code![Piece::Indent, Piece::Line(open), code, Piece::Outdent],
        };
        let is_added_to = !around.before.is_empty() || !around.after.is_empty();
        let contents =
            if is_added_to && first.is_none() && !contents.is_empty() { line(contents) } else { contents };
        let ending = if is_added_to && !self.source.device.words[close].before.contains('\n') {
            code![Piece::Line(open)]
        } else {
            Pieces::default()
        };
        let lines = |all: Vec<Pieces>| Pieces::join(all.into_iter().map(line), "");
        code![
            Piece::Token(open),
            lines(around.before),
            contents,
            lines(around.after),
            ending,
            Piece::Token(close)
        ]
    }

    pub(super) fn instance(&mut self, key: Key) -> Refusable<Rc<Instance>> {
        if let Some(instance) = self.instances.get(&key) {
            return Ok(instance.clone());
        }
        let instance = self.outside(|printer| printer.function(&key))?;
        self.instances.insert(key, instance.clone());
        Ok(instance)
    }

    fn function(&mut self, key: &Key) -> Refusable<Rc<Instance>> {
        let function = &self.program.functions[key.function];
        let (body, lowered) = self.enter(key)?;
        let own = function
            .parameters
            .iter()
            .map(|&parameter| self.parameter(function, parameter))
            .collect::<Refusable<Vec<_>>>()?;
        let around = self.surroundings(function, &lowered, key.reach)?;
        let contents = self.contents(&lowered.body)?;
        self.require_movable(function)?;
        let keeps_address = self.frame.keeps_address;
        let this = match &function.this {
            Some(class) if function.takes_object() => Some(self.type_text(
                &class.pointer(),
                key.binding.this.clone(),
                &self.frame.this.clone(),
                function.name_token,
            )?),
            _ => None,
        };
        let needs: Vec<Need> = self.frame.needs.iter().copied().collect();
        let mut added = Vec::new();
        if let (Some(active), Participation::Masked) = (lowered.active, key.reach) {
            added.push(format!("bool {}", self.name_of(active)));
        }
        for &need in &needs {
            added.push(self.added_parameter(need)?.1);
        }
        let (ty, chain) = match function.result.referent() {
            Some(referent) if function.facts.takes_copies => {
                (referent, self.spaces.result.iter().skip(1).copied().collect())
            }
            _ => (&function.result, self.spaces.result.clone()),
        };
        let form = Declaring {
            written: function.span.start..function.name_token.max(function.span.start),
            ..Default::default()
        };
        let result = self.spell(&ty.unqualified(), &within(Space::Private, chain), &form)?.words();
        let rest =
            code![self.parameter_list(function, body, this, own, added), self.braces(body, contents, around)];
        let text = code![result.concat(), rest.clone()];
        if let Some((_, _, same)) = self.copies.iter().find(|copy| copy.0 == key.function && copy.1 == text) {
            return Ok(same.clone());
        }
        let instance = Rc::new(Instance { name: self.function_name(function, key)?, needs, keeps_address });
        self.output.items.push(code![self.heading(function, result, &instance.name), rest]);
        self.copies.push((key.function, text, instance.clone()));
        Ok(instance)
    }

    /// The first copy has the function's name. Later ones add what sets them apart.
    fn function_name(&mut self, function: &Function, key: &Key) -> Refusable<String> {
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
        let object = if function.takes_object() { key.binding.this.last() } else { None };
        let spaces =
            object.into_iter().chain(key.binding.variables.values().filter_map(|chain| chain.last()));
        let is_another_copy = self.copies.iter().any(|copy| copy.0 == key.function);
        let marks = match (is_another_copy, key.reach) {
            (true, Participation::Masked) => vec!["masked".into()],
            (true, Participation::All) => spaces.map(|space| format!("{space:?}").to_lowercase()).collect(),
            (false, _) if function.template_arguments.is_empty() => types,
            (false, _) => function.template_arguments.clone(),
        };
        let own = (is_users && is_named && function.this.is_none()).then_some(function.name.as_str());
        let marked = word(&format!("{stem}_{}", marks.join("_")));
        let others = if own.is_some() { vec![marked] } else { vec![stem, marked] };
        Ok(self.names.claim(own, &others))
    }
}
