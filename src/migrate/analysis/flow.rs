//! Finds the control flow around barriers that the work-items of a group may not all take together.
//!
//! CUDA lets a thread skip a barrier by returning, and OpenCL does not, so [`crate::migrate::lower`] turns such flow
//! into flags. A statement is *masked* if it runs only where the innermost flag is set. A variable is *uniform* if
//! every work-item, masked or not, has the same value in it. Taking a uniform variable for varying costs only speed.
//!
//! ```text
//! int i = threadIdx.x;             i varies
//! if (i >= n) return;              the return is flagged, since only some take it and a barrier follows
//! for (int k = 0; k < i; k++)      masked, and split, since its condition varies; so k varies too
//!     __syncthreads();             masked
//! ```
//!
//! Each of these findings can cause more, so the body is walked until a walk finds nothing new.

use std::collections::HashSet;

use super::addresses::{changed_unseen, places};
use super::effects::{is_harmless, is_lockstep_store};
use super::facts::is_barrier;
use crate::migrate::remark::{Problem, Reason, Refusable};
use crate::migrate::tree::*;

#[derive(Default)]
pub(crate) struct NodeSet(HashSet<NodeId>);

impl NodeSet {
    pub fn has(&self, node: &Node) -> bool {
        self.0.contains(&node.id)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn add(&mut self, node: &Node) {
        self.0.insert(node.id);
    }
}

impl<'n> FromIterator<&'n Node> for NodeSet {
    fn from_iter<T: IntoIterator<Item = &'n Node>>(nodes: T) -> Self {
        Self(nodes.into_iter().map(|node| node.id).collect())
    }
}

/// Which work-items reach a piece of code, as CUDA runs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Participation {
    All,
    Masked,
}

#[derive(Default)]
pub(crate) struct Flow {
    pub masked: NodeSet,
    /// The branches and loops that become flags.
    pub split: NodeSet,
    /// The jumps that clear flags instead of jumping.
    pub flagged: NodeSet,
    /// The jumps that all work-items take together out of code with barriers.
    pub group_jumps: NodeSet,
    /// The loops that gain barriers or flags that the author did not write.
    pub reworked_loops: NodeSet,
    /// Whether the whole group may return before the first barrier.
    pub returns_early: bool,
    pub uniform_arguments: NodeSet,
    pub has_flagged_return: bool,
    /// Known only in a function that has barriers.
    varying: Option<HashSet<VariableId>>,
}

/// Whether work-items may get different values from an expression.
fn varies(program: &DeviceProgram, expression: &Node, is_varying: impl Fn(&VariableId) -> bool) -> bool {
    expression.all().any(|node| match &node.kind {
        _ if node.ty.is_volatile => true,
        Kind::Variable(number) => {
            program.variables[*number].storage == Storage::Private && is_varying(number)
        }
        Kind::Index(variable) => *variable == IndexVariable::ThreadIdx,
        Kind::Call { function, .. } => !program.functions[*function].facts.is_uniform,
        Kind::This | Kind::Opaque(_) | Kind::Refused(_) => true,
        _ => false,
    })
}

impl Flow {
    pub fn varies(&self, program: &DeviceProgram, expression: &Node) -> bool {
        varies(program, expression, |number| {
            self.varying.as_ref().is_none_or(|varying| varying.contains(number))
        })
    }

    /// Whether a statement has barriers or flags that the author did not write. PoCL 3.1 miscompiles
    /// some such code under a branch, or before a `return`, so its barriers are kept unconditional.
    fn adds_barriers(&self, program: &DeviceProgram, statement: &Node) -> bool {
        statement.all().any(|node| match node.callee().map(|callee| &program.functions[callee]) {
            Some(callee) => callee.facts.is_collective && !is_barrier(program, callee),
            None => self.split.has(node) || is_lockstep_store(program, node),
        })
    }
}

struct Search<'a> {
    program: &'a DeviceProgram,
    flow: Flow,
    varying: HashSet<VariableId>,
    /// Counters that vary elsewhere, but that the loops being walked have set afresh.
    counters: Vec<VariableId>,
    escaped: HashSet<VariableId>,
    /// Loops and switches with no barrier that work-items leave at different times.
    ragged: NodeSet,
    /// The statements that a `goto` may skip or repeat.
    skippable: NodeSet,
    /// The returns before the first barrier. Any other that a barrier follows is flagged, uniform or not.
    early_returns: NodeSet,
    /// The loops and switches with barriers around the current statement.
    around: Vec<&'a Node>,
    problem: Option<Problem>,
}

/// `uniform` are the parameters for which all work-items pass the same.
pub(crate) fn analyse(
    program: &DeviceProgram,
    function: &Function,
    uniform: &[VariableId],
    reach: Participation,
) -> Refusable<Flow> {
    let (Some(body), true) = (&function.body, function.facts.is_collective) else {
        return Ok(Flow::default());
    };
    let varying = function.parameters.iter().filter(|parameter| {
        !uniform.contains(parameter) || program.variables[**parameter].ty.referent().is_some()
    });
    let skippable = skipped_by_gotos(body)?;
    let escaped = changed_unseen(program, body);
    let opening = body.children().into_iter().take_while(|statement| !statement.is_collective);
    let mut analysis = Search {
        program,
        flow: Flow::default(),
        varying: varying.chain(&escaped).copied().collect(),
        counters: Vec::new(),
        escaped,
        ragged: NodeSet::default(),
        skippable,
        early_returns: opening
            .flat_map(Node::all)
            .filter(|node| matches!(node.kind, Kind::Return(None)))
            .collect(),
        around: Vec::new(),
        problem: None,
    };
    let progress =
        |analysis: &Search| analysis.varying.len() + analysis.flow.split.0.len() + analysis.ragged.0.len();
    loop {
        let before = progress(&analysis);
        let Flow { split, returns_early, .. } = analysis.flow;
        analysis.flow = Flow { split, returns_early, ..Default::default() };
        analysis.statement(body, Situation::new(reach == Participation::Masked, !returns_early));
        if progress(&analysis) != before {
            continue;
        }
        analysis.flow.returns_early |= !analysis.early_returns.0.is_subset(&analysis.flow.flagged.0);
        if analysis.flow.returns_early == returns_early {
            break;
        }
    }
    let mut flow = analysis.flow;
    flow.group_jumps.0.retain(|jump| !flow.flagged.0.contains(jump));
    let loops = body.all().filter(|node| node.is_collective && matches!(node.kind, Kind::Loop(_)));
    flow.reworked_loops = loops.filter(|node| flow.adds_barriers(program, node)).collect();
    flow.varying = Some(analysis.varying);
    analysis.problem.map_or(Ok(flow), Err)
}

/// The statements from each `goto` to its label. None of them may need a barrier.
fn skipped_by_gotos(body: &Node) -> Refusable<NodeSet> {
    let mut skipped = NodeSet::default();
    for jump in body.all() {
        let (&Kind::Goto { label }, at) = (&jump.kind, jump.span.start) else { continue };
        let (first, last) = (label.min(at), label.max(at));
        let holds_both = |node: &&Node| node.span.contains(&first) && node.span.contains(&last);
        let mut around = body;
        while let Some(inner) =
            around.children().into_iter().find(holds_both).filter(|inner| inner.is_collective)
        {
            around = inner;
        }
        let is_crossed = |node: &&Node| {
            first < node.span.end && node.span.start <= last && (node.span.start, label) != (last, last)
        };
        let crossed: Vec<&Node> = around.children().into_iter().filter(is_crossed).collect();
        if crossed.iter().any(|node| node.is_collective)
            || crossed.len() > 1 && !matches!(around.kind, Kind::Block(_))
        {
            return Err(Reason::Barrier
                .at(at, "this `goto` crosses a barrier, or leaves a branch or loop that has one"));
        }
        crossed.into_iter().for_each(|node| skipped.add(node));
    }
    Ok(skipped)
}

/// Where a statement or expression is.
#[derive(Clone, Copy)]
struct Situation<'a> {
    /// Only some work-items may get here.
    is_partial: bool,
    /// No barrier can follow.
    is_last: bool,
    /// What `break` and `continue` leave, if that has no barrier.
    breaks: Option<&'a Node>,
    continues: Option<&'a Node>,
}

impl Situation<'_> {
    fn new(is_partial: bool, is_last: bool) -> Self {
        Self { is_partial, is_last, breaks: None, continues: None }
    }

    fn before_barrier(self) -> Self {
        Self { is_last: false, ..self }
    }
}

impl<'a> Search<'a> {
    fn varies(&self, expression: &Node) -> bool {
        varies(self.program, expression, |number| {
            self.varying.contains(number) && !self.counters.contains(number)
        })
    }

    /// Whether all work-items can evaluate it, and get the same.
    fn is_common(&self, expression: &Node, setting: Situation) -> bool {
        !self.varies(expression) && (!setting.is_partial || is_harmless(self.program, expression))
    }

    /// Returns whether what follows is masked.
    fn statement(&mut self, node: &'a Node, setting: Situation<'a>) -> bool {
        let Situation { is_partial: is_masked, is_last, .. } = setting;
        if is_masked {
            self.flow.masked.add(node);
        }
        match &node.kind {
            Kind::Block(statements) if node.is_collective => {
                let last = statements.iter().rposition(|part| part.is_collective).unwrap_or(0);
                let mut is_masked = is_masked;
                for (i, part) in statements.iter().enumerate() {
                    is_masked = self.statement(part, Situation::new(is_masked, is_last && i >= last));
                }
            }
            Kind::Discarded(Some(body)) | Kind::Label(body) | Kind::Case { body, .. }
                if node.is_collective =>
            {
                self.statement(body, setting);
            }
            Kind::If { condition, then, otherwise } if node.is_collective => {
                self.plain(condition, setting);
                if !self.is_common(condition, setting) || self.flow.adds_barriers(self.program, node) {
                    self.flow.split.add(node);
                }
                // The branches of a split `if` run one after the other.
                let is_split = self.flow.split.has(node);
                let has_later_barrier = otherwise.as_ref().is_some_and(|otherwise| otherwise.is_collective);
                let is_followed = if is_split { has_later_barrier } else { then.is_collective };
                self.statement(then, Situation::new(is_masked || is_split, is_last && !is_followed));
                if let Some(otherwise) = otherwise {
                    let is_followed = !is_split && has_later_barrier;
                    self.statement(otherwise, Situation::new(is_masked || is_split, is_last && !is_followed));
                }
            }
            Kind::Switch { value, body } if node.is_collective => {
                self.plain(value, setting);
                self.around.push(node);
                self.statement(body, setting.before_barrier());
                self.around.pop();
                if is_masked || self.varies(value) || self.flow.split.has(node) {
                    let why = "a barrier is in a `switch` that the threads of a block may not take together";
                    self.problem = Some(Reason::Barrier.at(node.span.start, why));
                }
            }
            Kind::Loop(parts) if node.is_collective => self.repeat(node, parts, setting.before_barrier()),
            _ => {
                self.plain(node, setting);
                // A work-item that leaves early misses the rest of the statement.
                if !is_masked && node.all().any(|part| self.flow.flagged.has(part)) {
                    self.plain(node, Situation { is_partial: true, ..setting });
                }
            }
        }
        is_masked
            || node.all().any(|part| matches!(part.kind, Kind::Return(_)) && self.flow.flagged.has(part))
    }

    fn repeat(&mut self, node: &'a Node, parts: &'a Loop, setting: Situation<'a>) {
        let is_masked = setting.is_partial;
        let counter = if is_masked || self.flow.split.has(node) { None } else { self.counter(parts) };
        if let Some(start) = &parts.start {
            self.statement(start, setting);
        }
        self.counters.extend(counter);
        let header = || parts.condition.iter().chain(&parts.step);
        if header().any(|part| part.is_collective || self.varies(part))
            || is_masked && !self.can_run_unmasked(parts)
        {
            self.flow.split.add(node);
        }
        let is_split = self.flow.split.has(node);
        for part in header() {
            self.plain(part, Situation { is_partial: is_split, ..setting });
        }
        self.around.push(node);
        self.statement(&parts.body, Situation { is_partial: is_masked || is_split, ..setting });
        self.around.pop();
        self.counters.truncate(self.counters.len() - usize::from(counter.is_some()));
    }

    /// `i` in `for (i = uniform; ...)`, if the body leaves it alone.
    fn counter(&self, parts: &Loop) -> Option<VariableId> {
        let Kind::Expression(start) = &parts.start.as_ref()?.kind else { return None };
        let Kind::Assign { operator: None, target, value } = &start.kind else { return None };
        let counter = target.variable()?;
        let is_written =
            parts.body.all().filter_map(Node::target).any(|target| target.root() == Some(counter));
        (!is_written && !self.escaped.contains(&counter) && !self.varies(value)).then_some(counter)
    }

    /// Whether it is a counting loop whose header masked work-items can run too.
    fn can_run_unmasked(&self, parts: &Loop) -> bool {
        let Loop { start: Some(start), condition: Some(condition), step: Some(step), .. } = parts else {
            return false;
        };
        let own: Vec<VariableId> = start.children().into_iter().filter_map(Node::defined).collect();
        let is_safe_step = match &step.kind {
            Kind::Assign { operator, value, .. } => {
                let is_positive = matches!(value.unconverted().value, Some(Constant::Integer(1..)));
                is_harmless(self.program, value) && (is_positive || !operator.is_some_and(Binary::divides))
            }
            _ => true,
        };
        condition.unconverted().binary_operator().is_some_and(Binary::is_ordering)
            && is_harmless(self.program, condition)
            && step.target().and_then(Node::root).is_some_and(|counter| own.contains(&counter))
            && is_safe_step
    }

    /// Goes through code that is not itself taken apart, noting what it makes vary and where it jumps.
    fn plain(&mut self, node: &'a Node, mut setting: Situation<'a>) {
        // The child that decides whether the others run.
        let mut decider: Option<&Node> = None;
        setting.is_partial |= self.skippable.has(node);
        match &node.kind {
            Kind::Define { variable, value: Some(value), .. } if !self.is_common(value, setting) => {
                self.varying.insert(*variable);
            }
            Kind::Call { arguments, .. } if node.is_collective => {
                for argument in arguments {
                    if !self.varies(argument) {
                        self.flow.uniform_arguments.add(argument);
                    }
                }
            }
            Kind::If { condition, .. }
            | Kind::Switch { value: condition, .. }
            | Kind::Conditional { condition, .. }
            | Kind::Binary { operator: Binary::And | Binary::Or, left: condition, .. } => {
                decider = Some(condition)
            }
            Kind::Loop(parts) => {
                setting.is_partial |=
                    parts.condition.as_ref().is_some_and(|condition| self.varies(condition));
                (setting.breaks, setting.continues) = (Some(node), Some(node));
            }
            Kind::Break | Kind::Continue | Kind::Return(_) if setting.is_partial => self.jump(node, setting),
            Kind::Return(_) if !self.early_returns.has(node) => self.jump(node, setting),
            Kind::Break if setting.breaks.is_none() => self.flow.group_jumps.add(node),
            Kind::Continue if setting.continues.is_none() => self.flow.group_jumps.add(node),
            _ => {}
        }
        if let Some(target) = node.target()
            && (setting.is_partial || self.varies(node))
        {
            self.varying.extend(places(target).filter_map(Node::root));
        }
        if matches!(node.kind, Kind::Switch { .. }) {
            setting.breaks = Some(node);
        }
        setting.is_partial |= self.ragged.has(node);
        let is_partial = setting.is_partial || decider.is_some_and(|decider| self.varies(decider));
        for child in node.children() {
            let decides = decider.is_some_and(|decider| decider.id == child.id);
            self.plain(child, if decides { setting } else { Situation { is_partial, ..setting } });
        }
    }

    /// A jump that only some work-items may take.
    fn jump(&mut self, node: &Node, setting: Situation) {
        let inner = if matches!(node.kind, Kind::Break) { setting.breaks } else { setting.continues };
        if matches!(node.kind, Kind::Return(_)) {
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
                if matches!(around.kind, Kind::Loop(_)) {
                    break;
                }
            }
        }
    }
}
