//! Rewrites code with barriers so that every work-item reaches every one of them.
//!
//! [`Flow`] says which branches, loops and jumps become flags. What has no barrier goes under its flag:
//!
//! ```text
//! if (i < n) {                bool taken = i < n;
//!     tile[i] = x[i];         if (taken) tile[i] = x[i];
//!     __syncthreads();        if (taken) __syncthreads();
//! }
//! ```
//!
//! A barrier is still under its flag after this pass, and [`super::hoisting`] then takes it out.
//!
//! [`Flow`]: crate::migrate::analysis::flow::Flow

use super::{Lowered, PassContext, added, flag_value, group, inserted, new_flag, opposite_flag};
use crate::migrate::analysis::flow::Participation;
use crate::migrate::remark::{Reason, Refusable};
use crate::migrate::tree::*;

pub(super) fn run(context: &PassContext, lowered: &mut Lowered) -> Refusable<()> {
    let flow = context.flow;
    if context.reach == Participation::Masked || flow.has_flagged_return {
        lowered.active = Some(Temporary::new("active"));
    }
    if context.function.result.shape != Shape::Void && (!flow.masked.is_empty() || flow.has_flagged_return) {
        lowered.returned = Some(Temporary::new("returned"));
    }
    if lowered.body.is_collective {
        let flags = lowered.active.map(|flag| (flag, FlagRole::Function)).into_iter().collect();
        let mut masking = Masking { context, flags, returned: lowered.returned };
        lowered.body = masking.collective(lowered.body.take())?;
    }
    Ok(())
}

/// What a flag says that a work-item is still in.
#[derive(Clone, Copy, PartialEq)]
enum FlagRole {
    Function,
    Branch,
    Loop,
    /// One pass of a loop, which `continue` ends.
    Pass,
}

struct Masking<'a> {
    context: &'a PassContext<'a>,
    /// Those around the current statement, from the outermost in.
    flags: Vec<(Temporary, FlagRole)>,
    returned: Option<Temporary>,
}

impl Masking<'_> {
    fn flag_of(&self, statement: &Node) -> Option<Temporary> {
        if self.context.flow.masked.has(statement) { self.flags.last().map(|(flag, _)| *flag) } else { None }
    }

    /// Statements that follow one another. Neighbours with no barrier share one test of their flag.
    fn sequence(&mut self, statements: Vec<Node>) -> Refusable<Vec<Node>> {
        let flow = self.context.flow;
        let jumps = |statement: &Node| {
            statement.all().any(|node| flow.flagged.has(node) || flow.group_jumps.has(node))
        };
        let mut barriers_left = statements.iter().filter(|statement| statement.is_collective).count();
        let (mut lowered, mut rest) = (Vec::new(), statements.into_iter().peekable());
        while let Some(first) = rest.next() {
            let flag = self.flag_of(&first);
            if first.is_collective {
                barriers_left -= 1;
                lowered.push(self.collective(first)?);
            } else if barriers_left > 0 && is_declaration(&first) {
                // Code after the barrier has to see its variables.
                lowered.push(masked_declaration(first, flag));
            } else {
                let mut run = vec![first];
                while let Some(next) = rest.next_if(|next| {
                    let is_barred =
                        || jumps(&run[run.len() - 1]) || next.is_collective || is_declaration(next);
                    flag.is_some() && (barriers_left == 0 || !is_barred())
                }) {
                    run.push(next);
                }
                lowered.push(self.guarded(run, flag));
            }
        }
        Ok(lowered)
    }

    fn statement(&mut self, node: Node) -> Refusable<Node> {
        Ok(self.sequence(vec![node])?.remove(0))
    }

    /// The body of a branch or loop that keeps its form. A masked one is grouped, so that it gets braces.
    fn body(&mut self, body: &mut Node) -> Refusable<()> {
        let is_bare =
            self.flag_of(body).is_some() && !(body.is_collective && matches!(body.kind, Kind::Block(_)));
        let lowered = self.statement(body.take())?;
        *body = if is_bare {
            group(Arrangement::AsWritten, lowered.span.clone(), vec![lowered])
        } else {
            lowered
        };
        Ok(())
    }

    /// Statements for the work-items that have the flag. With no flag there is only one.
    fn guarded(&mut self, mut statements: Vec<Node>, flag: Option<Temporary>) -> Node {
        let last = &statements[statements.len() - 1];
        let (span, final_jumps) = (statements[0].span.start..last.span.end, final_statements(last));
        let mut label = None;
        for statement in &mut statements {
            self.clear_flags_at_jumps(statement, &final_jumps, &mut label);
        }
        let guarded = match flag {
            Some(flag) => Node::statement(Kind::Guarded { flag, statements }, span.clone()),
            None => statements.remove(0),
        };
        match label {
            Some(label) => group(
                Arrangement::AsWritten,
                span.clone(),
                vec![guarded, inserted(Kind::Target(label), span.start)],
            ),
            None => guarded,
        }
    }

    /// Each flagged jump in `node` clears the flags of all that it leaves. Unless nothing follows it, it then skips to `label`.
    fn clear_flags_at_jumps(&self, node: &mut Node, final_jumps: &[NodeId], label: &mut Option<Temporary>) {
        if !self.context.flow.flagged.has(node) {
            for child in node.children_mut() {
                self.clear_flags_at_jumps(child, final_jumps, label);
            }
            return;
        }
        let (at, mut steps) = (node.span.start, Vec::new());
        let role = match &mut node.kind {
            Kind::Return(value) => {
                steps.extend(value.take().map(|value| match self.returned {
                    Some(returned) => {
                        added(Kind::Set { target: returned.read(value.ty.clone(), at).into(), value }, at)
                    }
                    None => added(Kind::Evaluate(value), at),
                }));
                FlagRole::Function
            }
            Kind::Break => FlagRole::Loop,
            _ => FlagRole::Pass,
        };
        let outermost = self.flags.iter().rposition(|flag| flag.1 == role).unwrap_or(0);
        steps.push(added(
            Kind::ClearFlags(self.flags[outermost..].iter().map(|(flag, _)| *flag).collect()),
            at,
        ));
        if !final_jumps.contains(&node.id) {
            steps.push(added(Kind::SkipTo(*label.get_or_insert_with(|| Temporary::new("skipped"))), at));
        }
        *node = group(Arrangement::Inline, node.span.clone(), steps);
    }

    /// A statement that needs barriers.
    fn collective(&mut self, mut node: Node) -> Refusable<Node> {
        let (flag, is_split) = (self.flag_of(&node), self.context.flow.split.has(&node));
        match node.kind {
            Kind::Declare(_) => return Ok(masked_declaration(node, flag)),
            Kind::Expression(_) | Kind::Return(_) => return Ok(self.guarded(vec![node], flag)),
            Kind::If { condition, then, otherwise } if is_split => {
                let steps = self.split_branch(
                    *condition,
                    *then,
                    otherwise.map(|branch| *branch),
                    flag,
                    node.span.start,
                )?;
                return Ok(group(Arrangement::Lines, node.span, steps));
            }
            Kind::Loop(parts) if is_split => {
                let layout = if parts.start.is_some() { Arrangement::Scope } else { Arrangement::Lines };
                let steps = self.split_loop(*parts, flag, node.span.start)?;
                return Ok(Node { id: node.id, ..group(layout, node.span, steps) });
            }
            Kind::Loop(ref parts) if parts.start.as_ref().is_some_and(|start| start.is_collective) => {
                return Err(Reason::Barrier.at(node.span.start, "the start of this loop needs a barrier"));
            }
            Kind::Loop(ref mut parts) => self.body(&mut parts.body)?,
            Kind::If { ref mut then, ref mut otherwise, .. } => {
                self.body(then)?;
                otherwise.iter_mut().try_for_each(|branch| self.body(branch))?;
            }
            Kind::Switch { ref mut body, .. } | Kind::Discarded(Some(ref mut body)) => self.body(body)?,
            Kind::Case { ref mut body, .. } | Kind::Label(ref mut body) => {
                **body = self.statement(body.take())?
            }
            Kind::Block(ref mut statements) => *statements = self.sequence(std::mem::take(statements))?,
            _ => {}
        }
        Ok(node)
    }

    fn under_flag(&mut self, flag: Temporary, role: FlagRole, statement: Node) -> Refusable<Node> {
        self.flags.push((flag, role));
        let lowered = self.statement(statement);
        self.flags.pop();
        lowered
    }

    /// Both branches run, one after the other, each under a flag of its own.
    fn split_branch(
        &mut self,
        condition: Node,
        then: Node,
        otherwise: Option<Node>,
        within: Option<Temporary>,
        at: usize,
    ) -> Refusable<Vec<Node>> {
        let taken = Temporary::new("taken");
        let mut steps = vec![new_flag(taken, within, Some(condition), at)];
        let Some(otherwise) = otherwise else {
            steps.push(self.under_flag(taken, FlagRole::Branch, then)?);
            return Ok(steps);
        };

        let (not_taken, declaration) = opposite_flag(taken, within, at);
        steps.push(declaration);
        steps.push(self.under_flag(taken, FlagRole::Branch, then)?);
        steps.push(self.under_flag(not_taken, FlagRole::Branch, otherwise)?);
        Ok(steps)
    }

    /// The group loops until no work-item is left, and each drops out by clearing its flag.
    fn split_loop(&mut self, parts: Loop, within: Option<Temporary>, at: usize) -> Refusable<Vec<Node>> {
        let Loop { form, start, condition, step, body } = parts;
        let looping = Temporary::new("looping");
        let mut steps = match start {
            Some(start) if is_declaration(&start) => vec![masked_declaration(start, within)],
            Some(start) => vec![self.statement(start)?],
            None => Vec::new(),
        };
        steps.push(new_flag(looping, within, None, at));

        let mut test = Vec::new();
        if let Some(condition) = condition.filter(|condition| !is_true(condition)) {
            let target = looping.read(Shape::Bool.into(), at).into();
            test.push(added(Kind::Set { target, value: flag_value(Some(looping), Some(condition), at) }, at));
        }
        self.flags.push((looping, FlagRole::Loop));
        let continues =
            |part: &Node| matches!(part.kind, Kind::Continue) && self.context.flow.flagged.has(part);
        let mut pass = if body.all().any(continues) {
            let passing = Temporary::new("passing");
            vec![new_flag(passing, Some(looping), None, at), self.under_flag(passing, FlagRole::Pass, body)?]
        } else {
            vec![self.statement(body)?]
        };
        self.flags.pop();
        if let Some(step) = step {
            let statements = vec![added(Kind::Evaluate(step.into()), at)];
            pass.push(added(Kind::Guarded { flag: looping, statements }, at));
        }
        steps.push(added(Kind::FlagLoop { flag: looping, form, test, pass }, at));
        Ok(steps)
    }
}

fn is_declaration(statement: &Node) -> bool {
    matches!(statement.kind, Kind::Declare(_))
}

fn is_true(condition: &Node) -> bool {
    let Node { kind, ty, value, .. } = condition.unconverted();
    matches!((kind, &ty.shape, value), (Kind::Literal, Shape::Bool, Some(Constant::Integer(1))))
}

/// All work-items declare its variables, and only flagged ones evaluate their values.
fn masked_declaration(mut declaration: Node, within: Option<Temporary>) -> Node {
    for define in declaration.children_mut() {
        if let Kind::Define { flag, .. } = &mut define.kind {
            *flag = within;
        }
    }
    declaration
}

/// The statements in `node` that nothing else in it can follow.
fn final_statements(node: &Node) -> Vec<NodeId> {
    match &node.kind {
        Kind::Block(_) | Kind::Discarded(_) => node.children().pop().map_or(Vec::new(), final_statements),
        Kind::If { then, otherwise, .. } => {
            [then].into_iter().chain(otherwise).flat_map(|branch| final_statements(branch)).collect()
        }
        _ => vec![node.id],
    }
}
