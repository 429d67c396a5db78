//! Finds the control flow around barriers that the work-items of a group may not all take together.
//!
//! Such flow is turned into flags by [`super::masking`]. A statement is *masked* if it runs only where
//! the innermost flag is set. A variable is *uniform* if every work-item, masked or not, has the same
//! value in it. Taking something uniform for varying costs only speed.

use std::collections::HashSet;

use crate::migrate::read::{is_harmless, is_lockstep_store};
use crate::migrate::remark::{Problem, Reason};
use crate::migrate::tree::*;
use crate::migrate::warps::{self, Operation};

/// Nodes, by their address.
#[derive(Default)]
pub(super) struct Nodes(HashSet<*const Node>);

impl Nodes {
    pub fn has(&self, node: &Node) -> bool {
        self.0.contains(&std::ptr::from_ref(node))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, node: &Node) {
        self.0.insert(node);
    }
}

#[derive(Default)]
pub(super) struct Flow {
    pub masked: Nodes,
    /// The branches and loops that become flags.
    pub split: Nodes,
    /// The jumps that clear flags instead of jumping.
    pub flagged: Nodes,
    /// The jumps that all work-items take out of code with barriers. They are in `flagged` too.
    pub fenced: Nodes,
    /// Whether the whole group may return before the first barrier.
    pub is_guarded: bool,
    pub uniform_arguments: Nodes,
    pub has_flagged_return: bool,
    /// Known only in a function that has barriers.
    varying: Option<HashSet<VariableId>>,
}

/// Whether work-items may get different values from an expression.
fn varies(program: &Program, expression: &Node, is_varying: impl Fn(&VariableId) -> bool) -> bool {
    expression.all().any(|node| match &node.kind {
        _ if node.ty.is_volatile => true,
        Kind::Variable(number) => {
            program.variables[*number].storage == Storage::Private && is_varying(number)
        }
        Kind::Index(function) => *function == "get_local_id",
        Kind::Call(callee) => !program.functions[*callee].facts.is_uniform,
        Kind::This | Kind::Refused(_) => true,
        _ => false,
    })
}

impl Flow {
    pub fn varies(&self, program: &Program, expression: &Node) -> bool {
        varies(program, expression, |number| {
            self.varying.as_ref().is_none_or(|varying| varying.contains(number))
        })
    }

    /// Whether a statement has barriers or flags that the author did not write. PoCL 3.1 miscompiles
    /// some such code under a branch, or before a `return`, so its barriers are kept unconditional.
    pub fn adds_barriers(&self, program: &Program, statement: &Node) -> bool {
        statement.all().any(|node| match node.kind {
            Kind::Call(callee) => {
                let callee = &program.functions[callee];
                callee.facts.is_collective && !is_barrier(program, callee)
            }
            _ => self.split.has(node) || is_lockstep_store(program, node),
        })
    }
}

/// Whether it is a barrier, or does nothing but call one.
pub(super) fn is_barrier(program: &Program, function: &Function) -> bool {
    let Some(body) = &function.body else {
        return warps::operation(&function.full_name) == Some(Operation::Barrier);
    };
    let [Node { kind: Kind::Expression, children, .. }] = &body.children[..] else { return false };
    matches!(children[0].bare().kind, Kind::Call(callee) if is_barrier(program, &program.functions[callee]))
}

/// The variables whose address is taken, and whether they may be written through it.
pub(super) fn escapes<'a>(program: &'a Program, body: &'a Node) -> Vec<(VariableId, bool)> {
    let captures = program.functions.iter().flat_map(|function| &function.captures);
    addresses(program, body).into_iter().chain(captures.map(|&capture| (capture, true))).collect()
}

/// The variables of a function that may change where no assignment of its own shows it.
fn changed_unseen(program: &Program, body: &Node) -> HashSet<VariableId> {
    let writable = |body| addresses(program, body).into_iter().filter(|taken| taken.1).map(|taken| taken.0);
    let named = |node: &Node| if let Kind::Variable(number) = node.kind { Some(number) } else { None };
    let named: HashSet<_> = body.all().filter_map(named).collect();
    let mut changed: HashSet<_> = writable(body).collect();
    for lambda in
        program.functions.iter().filter(|other| other.captures.iter().any(|one| named.contains(one)))
    {
        match &lambda.body {
            Some(inner) if !std::ptr::eq(inner, body) => {
                let assigned = inner.all().filter_map(Node::target).flat_map(places).filter_map(Node::root);
                changed.extend(assigned.chain(writable(inner)).filter(|one| lambda.captures.contains(one)));
            }
            // A lambda knows nothing of what its callers keep in them.
            _ => changed.extend(&lambda.captures),
        }
    }
    changed
}

/// [`escapes`], but for what lambdas use by reference.
fn addresses(program: &Program, body: &Node) -> Vec<(VariableId, bool)> {
    let mut found = Vec::new();
    let mut bind = |ty: Option<&Type>, value: &Node| {
        found.extend(ty.zip(value.root()).map(|(ty, root)| (root, !ty.element().is_const)))
    };
    for node in body.all() {
        match (&node.kind, &node.children[..]) {
            (Kind::Unary(operator), [operand]) if operator == "&" => bind(Some(&operand.ty), operand),
            (Kind::Implicit, [array]) if array.ty.is_array() => bind(Some(&array.ty), array),
            (Kind::List, values) => values
                .iter()
                .filter(|value| value.ty.is_array())
                .for_each(|array| bind(Some(&array.ty), array)),
            (Kind::ReferenceCast, [operand]) => bind(Some(&operand.ty), operand),
            (Kind::Define(variable), [value]) => {
                places(value).for_each(|place| bind(program.variables[*variable].ty.referent(), place))
            }
            (Kind::Call(callee), arguments) if !program.functions[*callee].facts.takes_copies => {
                let callee = &program.functions[*callee];
                let object = callee.this.as_ref().filter(|_| !callee.is_constructor).map(Some);
                let parameters =
                    callee.parameters.iter().map(|&parameter| program.variables[parameter].ty.referent());
                for (ty, argument) in object.into_iter().chain(parameters).zip(arguments) {
                    places(argument).for_each(|place| bind(ty, place));
                }
            }
            _ => {}
        }
    }
    found
}

/// The objects that an expression may stand for.
fn places(node: &Node) -> impl Iterator<Item = &Node> {
    let is_choice = node.bare().kind == Kind::Conditional;
    node.all().take(if is_choice { usize::MAX } else { 1 })
}

struct Analysis<'a> {
    program: &'a Program,
    flow: Flow,
    varying: HashSet<VariableId>,
    /// Counters that vary elsewhere, but that the loops being walked have set afresh.
    counters: Vec<VariableId>,
    escaped: HashSet<VariableId>,
    /// Loops and switches with no barrier that work-items leave at different times.
    ragged: Nodes,
    /// The returns before the first barrier. Any other that a barrier follows is flagged, uniform or not.
    guards: Nodes,
    /// The loops and switches with barriers around the current statement.
    around: Vec<&'a Node>,
    problem: Option<Problem>,
}

pub(super) fn analyse(
    program: &Program,
    body: &Node,
    varying: &[VariableId],
    is_masked: bool,
) -> Result<Flow, Problem> {
    if let Some(jump) = body.all().find(|node| node.kind == Kind::Goto) {
        return Err(
            Reason::Barrier.at(jump.span.start, "`goto` is not translated in a function that needs barriers")
        );
    }
    let escaped = changed_unseen(program, body);
    let varying = varying.iter().chain(&escaped).copied().collect();
    let (flow, counters, ragged, around, problem) = Default::default();
    let opening = body.children.iter().take_while(|statement| !statement.is_collective).flat_map(Node::all);
    let guards = opening.filter(|node| node.kind == Kind::Return && node.children.is_empty());
    let guards = Nodes(guards.map(std::ptr::from_ref).collect());
    let mut analysis =
        Analysis { program, flow, varying, counters, escaped, ragged, guards, around, problem };
    let progress =
        |analysis: &Analysis| analysis.varying.len() + analysis.flow.split.0.len() + analysis.ragged.0.len();
    loop {
        let before = progress(&analysis);
        let Flow { split, is_guarded, .. } = analysis.flow;
        analysis.flow = Flow { split, is_guarded, ..Default::default() };
        analysis.statement(body, is_masked, !is_guarded);
        if progress(&analysis) != before {
            continue;
        }
        analysis.flow.is_guarded |= !analysis.guards.0.is_subset(&analysis.flow.flagged.0);
        if analysis.flow.is_guarded == is_guarded {
            let Flow { fenced, flagged, .. } = &mut analysis.flow;
            fenced.0.retain(|&jump| flagged.0.insert(jump));
            analysis.flow.varying = Some(analysis.varying);
            return analysis.problem.map_or(Ok(analysis.flow), Err);
        }
    }
}

/// Where a statement with no barrier is, inside the nearest one that has.
#[derive(Clone, Copy)]
struct Setting<'a> {
    /// Only some work-items may get here.
    is_partial: bool,
    /// No barrier can follow.
    is_last: bool,
    breaks: Option<&'a Node>,
    continues: Option<&'a Node>,
}

impl<'a> Analysis<'a> {
    fn varies(&self, expression: &Node) -> bool {
        varies(self.program, expression, |number| {
            self.varying.contains(number) && !self.counters.contains(number)
        })
    }

    /// Whether all work-items can evaluate it, and get the same.
    fn is_common(&self, expression: &Node, is_masked: bool) -> bool {
        !self.varies(expression) && (!is_masked || is_harmless(self.program, expression))
    }

    /// Returns whether what follows is masked.
    fn statement(&mut self, node: &'a Node, is_masked: bool, is_last: bool) -> bool {
        if is_masked {
            self.flow.masked.add(node);
        }
        let setting = Setting { is_partial: is_masked, is_last, breaks: None, continues: None };
        match (&node.kind, &node.children[..]) {
            (Kind::Block | Kind::Discarded | Kind::Label | Kind::Case, parts) if node.is_collective => {
                let last = parts.iter().rposition(|part| part.is_collective).unwrap_or(0);
                let parts = parts.iter().enumerate().skip(usize::from(node.kind == Kind::Case));
                parts.fold(is_masked, |is_masked, (i, part)| {
                    self.statement(part, is_masked, is_last && i >= last)
                });
            }
            (Kind::If, [condition, branches @ ..]) if node.is_collective => {
                self.plain(condition, setting);
                if !self.is_common(condition, is_masked) || self.flow.adds_barriers(self.program, node) {
                    self.flow.split.add(node);
                }
                let is_split = self.flow.split.has(node);
                for (i, branch) in branches.iter().enumerate() {
                    let is_followed = if is_split {
                        branches[i + 1..].iter().any(|other| other.is_collective)
                    } else {
                        branch.is_collective
                    };
                    self.statement(branch, is_masked || is_split, is_last && !is_followed);
                }
            }
            (Kind::Switch, [condition, body]) if node.is_collective => {
                self.plain(condition, setting);
                self.around.push(node);
                self.statement(body, is_masked, false);
                self.around.pop();
                if is_masked || self.varies(condition) || self.flow.split.has(node) {
                    let message =
                        "a barrier is in a `switch` that the threads of a block may not take together";
                    self.problem = Some(Reason::Barrier.at(node.span.start, message));
                }
            }
            (Kind::For | Kind::While | Kind::Do, _) if node.is_collective => self.repeat(node, is_masked),
            _ => {
                self.plain(node, setting);
                // A work-item that leaves early misses the rest of the statement.
                if !is_masked && node.all().any(|part| self.flow.flagged.has(part)) {
                    self.plain(node, Setting { is_partial: true, ..setting });
                }
            }
        }
        is_masked || node.all().any(|part| part.kind == Kind::Return && self.flow.flagged.has(part))
    }

    fn repeat(&mut self, node: &'a Node, is_masked: bool) {
        let (start, condition, step, body) = parts_of_loop(node);
        let counter = start
            .and_then(|start| self.counter(start, body))
            .filter(|_| !is_masked && !self.flow.split.has(node));
        start.inspect(|start| _ = self.statement(start, is_masked, false));
        self.counters.extend(counter);
        let is_common = |part: &Node| !part.is_collective && !self.varies(part);
        if !is_common(condition) || !step.is_none_or(is_common) || is_masked && !self.can_run_unmasked(node) {
            self.flow.split.add(node);
        }
        let is_split = self.flow.split.has(node);
        for part in [condition].into_iter().chain(step) {
            self.plain(part, Setting { is_partial: is_split, is_last: false, breaks: None, continues: None });
        }
        self.around.push(node);
        self.statement(body, is_masked || is_split, false);
        self.around.pop();
        self.counters.truncate(self.counters.len() - usize::from(counter.is_some()));
    }

    /// `i` in `for (i = uniform; ...)`, if the body leaves it alone.
    fn counter(&self, start: &Node, body: &Node) -> Option<VariableId> {
        let assignment = start.children.first().filter(|first| first.kind == Kind::Assign(String::new()))?;
        let Kind::Variable(counter) = assignment.children[0].kind else { return None };
        let is_written = body.all().filter_map(Node::target).any(|target| target.root() == Some(counter));
        (!is_written && !self.escaped.contains(&counter) && !self.varies(&assignment.children[1]))
            .then_some(counter)
    }

    /// Whether it is a counting loop whose header masked work-items can run too.
    fn can_run_unmasked(&self, node: &Node) -> bool {
        let (Some(start), condition, Some(step), _) = parts_of_loop(node) else { return false };
        let is_bounded = matches!(&condition.unconverted().kind, Kind::Binary(operator) if matches!(operator.as_str(), "<" | "<=" | ">" | ">="));
        let is_own = |target: &Node| {
            start.children.iter().any(|define| Some(&define.kind) == target.root().map(Kind::Define).as_ref())
        };
        let divides = matches!(&step.kind, Kind::Assign(operator) if operator == "/" || operator == "%");
        let is_safe = |by: &Node| {
            is_harmless(self.program, by)
                && (!divides || matches!(by.unconverted().value, Some(Value::Integer(1..))))
        };
        is_bounded
            && is_harmless(self.program, condition)
            && step.target().is_some_and(is_own)
            && step.children[1..].iter().all(is_safe)
    }

    /// Goes through code that is not itself taken apart, noting what it makes vary and where it jumps.
    fn plain(&mut self, node: &'a Node, mut setting: Setting<'a>) {
        let mut unconditional = 0;
        match (&node.kind, &node.children[..]) {
            (Kind::Define(variable), [value]) if !self.is_common(value, setting.is_partial) => {
                _ = self.varying.insert(*variable)
            }
            (Kind::Call(_), arguments) if node.is_collective => {
                for argument in arguments {
                    if !self.varies(argument) {
                        self.flow.uniform_arguments.add(argument);
                    }
                }
            }
            (Kind::If | Kind::Switch | Kind::Conditional, _) => unconditional = 1,
            (Kind::Binary(operator), _) if operator == "&&" || operator == "||" => unconditional = 1,
            (Kind::For | Kind::While | Kind::Do, _) => {
                setting.is_partial |= self.varies(parts_of_loop(node).1);
                (setting.breaks, setting.continues) = (Some(node), Some(node));
            }
            (Kind::Break | Kind::Continue | Kind::Return, _) if setting.is_partial => {
                self.jump(node, setting)
            }
            (Kind::Return, _) if !self.guards.has(node) => self.jump(node, setting),
            (Kind::Break, _) if setting.breaks.is_none() => self.flow.fenced.add(node),
            (Kind::Continue, _) if setting.continues.is_none() => self.flow.fenced.add(node),
            _ => {}
        }
        if let Some(target) = node.target().filter(|_| setting.is_partial || self.varies(node)) {
            self.varying.extend(places(target).filter_map(Node::root));
        }
        if node.kind == Kind::Switch {
            setting.breaks = Some(node);
        }
        setting.is_partial |= self.ragged.has(node);
        let is_partial = setting.is_partial || unconditional == 1 && self.varies(&node.children[0]);
        for (i, child) in node.children.iter().enumerate() {
            self.plain(child, if i < unconditional { setting } else { Setting { is_partial, ..setting } });
        }
    }

    /// A jump that only some work-items may take.
    fn jump(&mut self, node: &Node, setting: Setting) {
        let inner = if node.kind == Kind::Break { setting.breaks } else { setting.continues };
        if node.kind == Kind::Return {
            if !setting.is_last {
                self.flow.has_flagged_return = true;
                self.flow.flagged.add(node);
                self.around.iter().for_each(|around| self.flow.split.add(around));
            }
        } else if let Some(inner) = inner {
            self.ragged.add(inner);
        } else {
            self.flow.flagged.add(node);
            for around in self.around.iter().rev() {
                self.flow.split.add(around);
                if around.kind != Kind::Switch {
                    break;
                }
            }
        }
    }
}

/// Start, condition, step and body.
pub(super) fn parts_of_loop(node: &Node) -> (Option<&Node>, &Node, Option<&Node>, &Node) {
    let parts = &node.children;
    let present = |i: usize| Some(&parts[i]).filter(|part| part.kind != Kind::Empty);
    if node.kind == Kind::Do {
        (None, &parts[1], None, &parts[0])
    } else {
        (present(0), &parts[1], present(2), &parts[3])
    }
}
