//! Moves barriers and warp operations out of expressions and from under flags, so that all work-items reach them.
//!
//! ```text
//! if (taken) sum += __shfl_down(x, 1);      float result = __shfl_down(taken ? x : 0, 1);
//!                                           if (taken) sum += result;
//! ```
//!
//! A store that counts on its warp is split at barriers, since a warp that runs in step does all its loads before any store:
//!
//! ```text
//! v[i] += v[i + 1];                         float stored = v[i] + v[i + 1];
//!                                           barrier; v[i] = stored; barrier;
//! ```

use super::{Lowered, PassContext, added, group, new_flag, opposite_flag};
use crate::migrate::analysis::effects::{is_lockstep_store, require_repeatable};
use crate::migrate::analysis::operands::{Direction, Operands, Use, uses};
use crate::migrate::remark::Refusable;
use crate::migrate::tree::*;

pub(super) fn run(context: &PassContext, lowered: &mut Lowered) -> Refusable<()> {
    statement(context, &mut lowered.body)
}

fn statement(context: &PassContext, node: &mut Node) -> Refusable<()> {
    if !node.is_collective {
        return Ok(());
    }
    let span = node.span.clone();
    let mut hoisting = Hoisting {
        program: context.program,
        operands: context.operands(),
        steps: Vec::new(),
        at: span.start,
    };
    match &mut node.kind {
        Kind::Guarded { flag, statements } => hoisting.simple_statement(statements.remove(0), Some(*flag))?,
        Kind::Expression(_)
        | Kind::Return(_)
        | Kind::Set { .. }
        | Kind::Evaluate(_)
        | Kind::Save { .. }
        | Kind::Group { layout: Arrangement::Inline, .. } => hoisting.simple_statement(node.take(), None)?,
        Kind::Declare(_) => hoisting.declaration(node.take())?,
        _ => return node.children_mut().into_iter().try_for_each(|child| statement(context, child)),
    }
    let mut steps = hoisting.steps;
    *node = if steps.len() == 1 { steps.remove(0) } else { group(Arrangement::Lines, span, steps) };
    Ok(())
}

struct Hoisting<'a> {
    program: &'a DeviceProgram,
    operands: Operands<'a>,
    /// What the statement has become so far.
    steps: Vec<Node>,
    /// Its first token.
    at: usize,
}

impl Hoisting<'_> {
    fn add(&mut self, statement: Node, flag: Option<Temporary>) {
        let span = statement.span.clone();
        self.steps.push(match flag {
            Some(flag) => Node::statement(Kind::Guarded { flag, statements: vec![statement] }, span),
            None => statement,
        });
    }

    /// A statement with no other inside it.
    fn simple_statement(&mut self, mut node: Node, flag: Option<Temporary>) -> Refusable<()> {
        if let Kind::Expression(value) = &mut node.kind
            && self.program.calls_collective(value.bare())
        {
            // The call stays where it is, and only its flag goes.
            self.flag_call(value.bare_mut(), flag)?;
            self.steps.push(node);
            return Ok(());
        }
        self.expression(&mut node, flag)?;
        if !matches!(&node.kind, Kind::Expression(value) if value.bare().is_substitute()) {
            self.add(node, flag);
        }
        Ok(())
    }

    /// Each variable is declared by itself, since one may be needed in the barrier of the next.
    fn declaration(&mut self, mut node: Node) -> Refusable<()> {
        let span = node.span.clone();
        let Kind::Declare(defines) = &mut node.kind else { return Ok(()) };
        let first = defines[0].defined().map_or(span.start, |first| self.program.variables[first].name_token);
        let (mut start, is_alone) = (span.start, defines.len() == 1);
        for define in defines {
            self.expression(define, None)?;
            if is_alone && self.steps.is_empty() {
                break;
            }
            let next = define.span.end + 1;
            let declarator =
                Kind::Declarator { define: define.take().into(), specifier: span.start..first, start };
            self.steps.push(Node::statement(declarator, span.clone()));
            start = next;
        }
        if self.steps.is_empty() {
            self.steps.push(node);
        }
        Ok(())
    }

    /// Moves the parts of `node` that need barriers into steps, unless all work-items run them anyway.
    fn expression(&mut self, node: &mut Node, flag: Option<Temporary>) -> Refusable<()> {
        if !node.is_collective {
            return Ok(());
        }
        match &mut node.kind {
            Kind::Define { flag: own, value: Some(value), .. }
            | Kind::Flag { within: own, condition: Some(value) } => return self.expression(value, *own),
            Kind::Binary { operator: Binary::And, left, right } if right.is_collective => {
                let taken = self.fork(left, flag)?;
                return self.expression(right, Some(taken));
            }
            Kind::Binary { operator: Binary::Or, left, right } if right.is_collective => {
                let taken = self.fork(left, flag)?;
                let not_taken = self.opposite(taken, flag);
                return self.expression(right, Some(not_taken));
            }
            Kind::Conditional { condition, then, otherwise }
                if then.is_collective || otherwise.is_collective =>
            {
                let taken = self.fork(condition, flag)?;
                let not_taken = self.opposite(taken, flag);
                self.expression(then, Some(taken))?;
                return self.expression(otherwise, Some(not_taken));
            }
            Kind::Binary { operator: Binary::Comma, left, right } if right.is_collective => {
                self.simple_statement(added(Kind::Evaluate(left.clone()), self.at), flag)?;
                left.substitute(Node::statement(Kind::Fresh { is_zeroed: true }, self.at..self.at));
                return self.expression(right, flag);
            }
            _ => {}
        }
        if flag.is_some() && self.program.calls_collective(node) {
            self.flag_call(node, flag)?;
            let result = self.save("result", node.clone());
            node.substitute(result);
            return Ok(());
        }
        self.operands_in_order(node, flag)?;
        if is_lockstep_store(self.program, node) { self.lockstep_store(node, flag) } else { Ok(()) }
    }

    /// An operand that a later one would overtake on its way out is saved first, if they act on one another.
    fn operands_in_order(&mut self, node: &mut Node, flag: Option<Temporary>) -> Refusable<()> {
        let uses = uses(self.program, node).filter(|(_, direction)| *direction == Direction::LeftFirst);
        let mut children = node.children_mut();
        for number in 0..children.len() {
            self.expression(children[number], flag)?;
            let Some(Use::Value) = uses.as_ref().map(|(uses, _)| uses[number]) else { continue };
            let own = self.operands.effects(children[number], Use::Value);
            let overtakes = |later: &&mut Node| {
                later.is_collective
                    && (flag.is_some() || later.all().any(|part| is_lockstep_store(self.program, part)))
                    && own.may_conflict(&self.operands.effects(later, Use::Value))
            };
            if children[number + 1..].iter().any(overtakes) {
                let (at, child) = (self.at, &mut *children[number]);
                let store = child.clone().implied(at).into();
                let saved =
                    self.save("saved", Node::new(Kind::NewValue { store, flag }, at..at, child.ty.clone()));
                child.substitute(saved);
            }
        }
        Ok(())
    }

    fn flag_call(&mut self, call: &mut Node, within: Option<Temporary>) -> Refusable<()> {
        let Kind::Call { arguments, flag, .. } = &mut call.kind else { return Ok(()) };
        *flag = within;
        arguments.iter_mut().try_for_each(|argument| self.expression(argument, within))
    }

    /// Evaluates a condition ahead, and returns the flag of the work-items for which it holds.
    fn fork(&mut self, condition: &mut Node, within: Option<Temporary>) -> Refusable<Temporary> {
        self.expression(condition, within)?;
        let taken = Temporary::new("taken");
        self.steps.push(new_flag(taken, within, Some(condition.clone()), self.at));
        condition.substitute(taken.read(Shape::Bool.into(), self.at));
        Ok(taken)
    }

    fn opposite(&mut self, taken: Temporary, within: Option<Temporary>) -> Temporary {
        let (not_taken, declaration) = opposite_flag(taken, within, self.at);
        self.steps.push(declaration);
        not_taken
    }

    /// Evaluates `value` in a step of its own, and returns what stands for it afterwards.
    fn save(&mut self, stem: &'static str, value: Node) -> Node {
        let (at, ty) = (self.at, value.ty.clone());
        if ty.shape == Shape::Void {
            self.steps.push(added(Kind::Evaluate(value.into()), at));
            return Node::new(Kind::Fresh { is_zeroed: true }, at..at, ty);
        }
        let temporary = Temporary::new(stem);
        self.steps.push(added(Kind::Save { temporary, value: value.into() }, at));
        temporary.read(ty, at)
    }

    fn lockstep_store(&mut self, store: &mut Node, flag: Option<Temporary>) -> Refusable<()> {
        let at = self.at;
        let value =
            Node::new(Kind::NewValue { store: store.clone().into(), flag }, at..at, store.ty.unqualified());
        let stored = self.save("stored", value);
        self.steps.push(added(Kind::Barrier, at));
        // An atomic has done its store by now.
        let Some(target) = store.target().cloned() else {
            store.substitute(stored);
            return Ok(());
        };
        if !matches!(store.kind, Kind::Assign { operator: None, .. }) {
            require_repeatable(self.program, &target)?;
        }
        self.add(added(Kind::Set { target: target.into(), value: stored.clone().into() }, at), flag);
        self.steps.push(added(Kind::Barrier, at));

        // `v++` gives the value from before the store.
        let undo = |operator| {
            let right = Node::new(Kind::Integer(1), at..at, stored.ty.clone()).into();
            Node::new(
                Kind::Binary { operator, left: stored.clone().into(), right },
                at..at,
                stored.ty.clone(),
            )
        };
        store.substitute(match store.kind {
            Kind::Unary { operator: Unary::PostIncrement, .. } => undo(Binary::Subtract),
            Kind::Unary { operator: Unary::PostDecrement, .. } => undo(Binary::Add),
            _ => stored,
        });
        Ok(())
    }
}
