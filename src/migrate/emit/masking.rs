//! Writes code with barriers so that every work-item reaches every one of them.
//!
//! [`super::flow`] says which branches, loops and jumps become flags. What has no barrier is put
//! under `if (flag)`, and [`super::hoisting`] moves what has one out in front of its statement.
//!
//! PoCL copies the code after a barrier that the group may skip, once for each way out, and the first
//! work-item chooses among the copies. So each way into and out of such code passes `cuda_regroup`.

use super::flow::{is_barrier, parts_of_loop};
use super::{Emitter, Need, Outcome};
use crate::migrate::remark::Reason;
use crate::migrate::text::{Bit, Code, code};
use crate::migrate::tree::*;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Function,
    Branch,
    Loop,
    /// One pass of a loop, which `continue` ends.
    Pass,
}

/// The jumps of the statements that are being put under one `if`.
#[derive(Default)]
pub(super) struct Exits {
    /// Those that nothing follows.
    last: Vec<*const Node>,
    label: Option<String>,
}

fn add_last_jumps(node: &Node, found: &mut Vec<*const Node>) {
    match node.kind {
        Kind::Block | Kind::Discarded => {
            node.children.last().into_iter().for_each(|last| add_last_jumps(last, found))
        }
        Kind::If => node.children[1..].iter().for_each(|branch| add_last_jumps(branch, found)),
        _ => found.push(node),
    }
}

/// Whether the compiler is sure to know its value.
fn is_constant(program: &Program, expression: &Node) -> bool {
    expression.all().all(|node| match node.kind {
        Kind::Variable(variable) => program.variables[variable].storage == Storage::Constant,
        Kind::Index(_) | Kind::Call(_) | Kind::This => false,
        _ => true,
    })
}

/// Statements on lines of their own, the first of them where the token `at` was.
fn lines(at: usize, lines: Vec<Code>) -> Code {
    let mut code = code![Bit::Lead(at)];
    for (number, line) in lines.into_iter().enumerate() {
        code.push(if number == 0 { line } else { code![Bit::Line(at), line] });
    }
    code
}

fn braced(at: usize, inner: Code) -> Code {
    code!["{", Bit::Indent, Bit::Line(at), inner, Bit::Outdent, Bit::Line(at), "}"]
}

impl<'a> Emitter<'a> {
    fn flag_of(&self, statement: &Node) -> Option<String> {
        self.frame.flags.last().filter(|_| self.frame.flow.masked.has(statement)).map(|flag| flag.0.clone())
    }

    /// The statement that goes at each end of a path whose barriers the group may skip.
    fn regroup(&mut self) -> &'static str {
        self.warp_support.insert("cuda_regroup".into());
        "cuda_regroup();"
    }

    pub(super) fn sequence(&mut self, statements: &'a [Node]) -> Outcome<Code> {
        let last = statements.iter().rposition(|statement| statement.is_collective);
        let (mut code, mut start) = (Code::default(), 0);
        let body = self.frame.function.and_then(|function| function.body.as_ref());
        let is_body = body.is_some_and(|body| std::ptr::eq(&body.children[..], statements));
        if is_body && self.frame.is_kernel {
            self.warp_support.insert("cuda_start".into());
            code.push(code![Bit::Line(statements[0].span.start), "cuda_start();"]);
        }
        let is_guarded = is_body && self.frame.flow.is_guarded;
        let returns = |statement: &Node| {
            statement.all().any(|node| node.kind == Kind::Return && !self.frame.flow.flagged.has(node))
        };
        let last_guard = if is_guarded { statements.iter().rposition(returns) } else { None };
        while let Some(first) = statements.get(start) {
            let falls_through =
                first.kind == Kind::Case && start > 0 && !self.ends_in_jump(&statements[start - 1]);
            if falls_through
                || last_guard.is_some_and(|guard| guard + 1 == start) && !self.starts_with_barrier(first)
            {
                code.push(code![Bit::Line(first.span.start), self.regroup()]);
            }
            let flag = self.flag_of(first);
            let is_final = last.is_none_or(|last| start > last);
            let jumps = |statement: &Node| statement.all().any(|node| self.frame.flow.flagged.has(node));
            let joins = |pair: &&[Node]| {
                is_final || !jumps(&pair[0]) && !pair[1].is_collective && pair[1].kind != Kind::Declare
            };
            let mut length = 1;
            code.push(
                if first.kind == Kind::Declare && (first.is_collective || flag.is_some() && !is_final) {
                    self.masked_declaration(first, flag.as_deref())?
                } else if first.is_collective {
                    self.collective(first, flag.as_deref())?
                } else {
                    length += if flag.is_some() {
                        statements[start..].windows(2).take_while(joins).count()
                    } else {
                        0
                    };
                    self.guarded(&statements[start..start + length], flag.as_deref())?
                },
            );
            start += length;
        }
        if let Some(last) = statements.last().filter(|_| is_guarded) {
            code.push(code![Bit::Line(last.span.start), self.regroup()]);
        }
        Ok(code)
    }

    /// Statements that need no barrier, for the work-items whose flag is set.
    fn guarded(&mut self, statements: &'a [Node], flag: Option<&str>) -> Outcome<Code> {
        let (first, at) = (&statements[0], statements[0].span.start);
        let outer = std::mem::take(&mut self.frame.exits);
        add_last_jumps(&statements[statements.len() - 1], &mut self.frame.exits.last);
        let mut code = Code::default();
        for statement in statements {
            code.push(self.statement(statement)?);
        }
        code = match flag {
            Some(flag)
                if statements.len() == 1
                    && matches!(
                        first.kind,
                        Kind::Expression | Kind::Return | Kind::Block | Kind::Break | Kind::Continue
                    ) =>
            {
                code![format!("if ({flag}) "), code]
            }
            Some(flag) => code![Bit::Lead(at), format!("if ({flag}) "), braced(at, code)],
            None => code,
        };
        if let Some(label) = std::mem::replace(&mut self.frame.exits, outer).label {
            code.push(code![Bit::Line(at), format!("{label}:;")]);
        }
        Ok(code)
    }

    /// A jump that clears the flags of everything that it leaves.
    pub(super) fn flagged_jump(&mut self, node: &'a Node) -> Outcome<Code> {
        if self.frame.flow.fenced.has(node) {
            let jump = if node.kind == Kind::Break { "break" } else { "continue" };
            return Ok(code![Bit::Lead(node.span.start), format!("{{ {} {jump}; }}", self.regroup())]);
        }
        let role = match node.kind {
            Kind::Return => Role::Function,
            Kind::Break => Role::Loop,
            _ => Role::Pass,
        };
        let outermost = self.frame.flags.iter().rposition(|flag| flag.1 == role).unwrap_or(0);
        let cleared: String =
            self.frame.flags[outermost..].iter().map(|flag| format!("{} = ", flag.0)).collect();
        let mut steps = Vec::new();
        if let Some(value) = node.children.first() {
            let target = self.frame.result.as_ref().map_or(String::new(), |result| format!("{result} = "));
            steps.push(code![target, self.expression(value)?, ";"]);
        }
        steps.push(code![cleared, "false;"]);
        if !self.frame.exits.last.contains(&std::ptr::from_ref(node)) {
            let label = self.frame.exits.label.take().unwrap_or_else(|| self.temporary("skipped"));
            steps.push(code![format!("goto {label};")]);
            self.frame.exits.label = Some(label);
        }
        let (open, close) = if steps.len() > 1 { ("{ ", " }") } else { ("", "") };
        Ok(code![Bit::Lead(node.span.start), open, Code::join(steps, " "), close])
    }

    /// The body of a branch or loop that stays as it is.
    pub(super) fn substatement(&mut self, node: &'a Node, parent: &Node) -> Outcome<Code> {
        if !parent.is_collective {
            return self.statement(node);
        }
        let is_conditional = matches!(parent.kind, Kind::If | Kind::Switch)
            && node.is_collective
            && !is_constant(self.program, &parent.children[0]);
        let opening = (is_conditional && parent.kind == Kind::If && !self.starts_with_barrier(node))
            .then(|| self.regroup());
        let closing = (is_conditional && !self.ends_in_jump(node)).then(|| self.regroup());
        let line = |step: Option<&str>, at: &Node| {
            step.map_or(Code::default(), |step| code![Bit::Line(at.span.start), step])
        };
        if let (true, Kind::Block, Some(last)) = (is_conditional, &node.kind, node.children.last()) {
            return Ok(code![
                Bit::Token(node.span.start),
                line(opening, &node.children[0]),
                self.contents(node)?,
                line(closing, last),
                Bit::Token(node.span.end - 1)
            ]);
        }
        let opening = opening.map_or(Code::default(), |step| {
            code![Bit::Lead(node.span.start), step, Bit::Line(node.span.start)]
        });
        let code = code![opening, self.sequence(std::slice::from_ref(node))?, line(closing, node)];
        let is_whole = node.kind == Kind::Block && node.is_collective
            || !code.has_lines() && self.flag_of(node).is_none();
        let at = parent.span.start;
        let is_on_its_own_line = self.source.device.words[node.span.start].before.contains('\n');
        let inner = if is_on_its_own_line {
            code.clone()
        } else {
            code![Bit::Indent, Bit::Line(at), code.clone(), Bit::Outdent]
        };
        Ok(if is_whole { code } else { code![Bit::After(" {".into()), inner, Bit::Line(at), "}"] })
    }

    fn starts_with_barrier(&self, node: &Node) -> bool {
        match (&node.kind, node.children.first()) {
            (Kind::Block | Kind::Discarded | Kind::Expression, Some(first)) => {
                self.starts_with_barrier(first)
            }
            (Kind::Call(callee), _) => is_barrier(self.program, &self.program.functions[*callee]),
            _ => false,
        }
    }

    fn ends_in_jump(&self, node: &Node) -> bool {
        match (&node.kind, node.children.last()) {
            (Kind::Block | Kind::Discarded | Kind::Case, Some(last)) => self.ends_in_jump(last),
            _ => self.frame.flow.fenced.has(node),
        }
    }

    fn collective(&mut self, node: &'a Node, flag: Option<&str>) -> Outcome<Code> {
        let at = node.span.start;
        match node.kind {
            Kind::If if self.frame.flow.split.has(node) => self.split_branch(node, flag),
            Kind::For if node.children[0].is_collective && !self.frame.flow.split.has(node) => {
                Err(Reason::Barrier.at(at, "the start of this loop needs a barrier"))
            }
            Kind::For | Kind::While | Kind::Do if self.frame.flow.adds_barriers(self.program, node) => {
                let is_split = self.frame.flow.split.has(node);
                let code = if is_split { self.split_loop(node, flag)? } else { self.statement(node)? };
                Ok(code![code, Bit::Line(at), self.regroup()])
            }
            Kind::Expression | Kind::Return => {
                let mut steps = Vec::new();
                let value = &node.children[0];
                let is_unused = node.kind == Kind::Expression;
                if is_unused
                    && flag.is_some()
                    && matches!(value.bare().kind, Kind::Call(callee) if self.program.functions[callee].facts.is_collective)
                {
                    value
                        .bare()
                        .children
                        .iter()
                        .try_for_each(|argument| self.hoist(argument, flag, &mut steps))?;
                    steps.push(code![self.call(value.bare(), flag)?, Bit::Token(node.span.end - 1)]);
                    return Ok(if steps.len() == 1 { steps.remove(0) } else { lines(at, steps) });
                }
                self.hoist(value, flag, &mut steps)?;
                if !(is_unused && self.frame.hoisted.contains_key(&std::ptr::from_ref(value.bare()))) {
                    steps.push(self.guarded(std::slice::from_ref(node), flag)?);
                }
                Ok(if steps.len() == 1 { steps.remove(0) } else { lines(at, steps) })
            }
            _ => self.statement(node),
        }
    }

    /// Each variable is declared by itself, since one may be needed in the barrier of the next.
    fn masked_declaration(&mut self, node: &'a Node, flag: Option<&str>) -> Outcome<Code> {
        if !node.is_collective {
            return self.declaration(node, flag);
        }
        let mut steps = Vec::new();
        for number in 0..node.children.len() {
            self.hoist(&node.children[number], flag, &mut steps)?;
            if steps.is_empty() && node.children.len() == 1 {
                return self.declaration(node, flag);
            }
            steps.push(code![self.declarator(node, number, flag)?.whole(), ";"]);
        }
        Ok(lines(node.span.start, steps))
    }

    fn split_branch(&mut self, node: &'a Node, flag: Option<&str>) -> Outcome<Code> {
        let (mut steps, branches) = (Vec::new(), &node.children[1..]);
        if self.source.is_users(node.span.start)
            && matches!(branches, [first, second] if first.is_collective && second.is_collective)
        {
            let message = "both branches have a barrier or warp operation; the first runs to its end before the second starts";
            self.warn(Reason::BothBranches, node.span.start, message);
        }
        let flags = self.fork(&node.children[0], flag, branches.len() > 1, &mut steps)?;
        for (branch, flag) in branches.iter().zip(flags) {
            self.frame.flags.push((flag, Role::Branch));
            steps.push(self.sequence(std::slice::from_ref(branch))?);
            self.frame.flags.pop();
        }
        Ok(lines(node.span.start, steps))
    }

    fn split_loop(&mut self, node: &'a Node, flag: Option<&str>) -> Outcome<Code> {
        let ((start, condition, step, body), at) = (parts_of_loop(node), node.span.start);
        let looping = self.temporary("looping");
        let mut outer = Vec::new();
        if let Some(start) = start {
            let is_declaration = start.kind == Kind::Declare;
            outer.push(if is_declaration {
                self.masked_declaration(start, flag)?
            } else {
                self.sequence(std::slice::from_ref(start))?
            });
        }
        outer.push(code![format!("bool {looping} = {};", flag.unwrap_or("true"))]);
        let depth = self.frame.flags.len();
        self.frame.flags.push((looping.clone(), Role::Loop));

        let mut test = Vec::new();
        let is_endless = matches!(condition.unconverted(), Node { kind: Kind::Literal, value: Some(Value::Integer(1)), span, .. } if self.source.word(span.start) == "true");
        if condition.kind != Kind::Empty && !is_endless {
            self.hoist(condition, Some(&looping), &mut test)?;
            test.push(code![format!("{looping} = "), self.masked_condition(condition, Some(&looping))?, ";"]);
        }
        self.warp_support.insert("cuda_any_left".into());
        test.push(code![format!("if (!cuda_any_left({looping}, {})) break;", self.need(Need::Lanes))]);

        let mut pass = Vec::new();
        if body.all().any(|part| part.kind == Kind::Continue && self.frame.flow.flagged.has(part)) {
            let passing = self.temporary("passing");
            pass.push(code![format!("bool {passing} = {looping};")]);
            self.frame.flags.push((passing, Role::Pass));
        }
        pass.push(self.sequence(std::slice::from_ref(body))?);
        self.frame.flags.truncate(depth);
        if let Some(step) = step {
            self.hoist(step, Some(&looping), &mut pass)?;
            pass.push(code![format!("if ({looping}) "), self.expression(step)?, ";"]);
        }
        // Without a barrier here, PoCL 3.1 can lose a flag that was cleared after the pass's last barrier.
        pass.push(code![self.regroup()]);
        let inner = if node.kind == Kind::Do { [pass, test] } else { [test, pass] }.concat();
        outer.push(code!["while (true) ", braced(at, lines(at, inner))]);
        Ok(if start.is_some() {
            code![Bit::Lead(at), braced(at, lines(at, outer))]
        } else {
            lines(at, outer)
        })
    }
}
