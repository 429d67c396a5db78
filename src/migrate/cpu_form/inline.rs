//! Makes a kernel's body hold all its barriers, and no `return`. Functions with no barrier stay helpers.

use std::collections::HashMap;

use super::Declined;
use super::facts;
use super::functions::{Functions, Helper};
use super::jumps::Removal;
use super::loops;
use super::outline::Outline;
use super::parse::{self, GUARDS};
use super::tree::*;
use crate::source::lexer::listed;

/// Inlining can double the code at each level of calls.
const MOST_INLINED_TOKENS: usize = 100_000;
/// Each jump may nest what follows it one deeper.
const MOST_JUMPS: usize = 100;

/// Reads the kernels of one port, and adds the helpers that they need to `functions`.
pub(super) struct Inliner<'a> {
    pub functions: Functions<'a>,
    /// Whether each function that has been looked at reaches a barrier. It is `None` while that is being found.
    has_barriers: HashMap<&'a str, Option<bool>>,
    inlined_tokens: usize,
}

impl<'a> Inliner<'a> {
    pub fn new(outline: &'a Outline) -> Self {
        Self { functions: Functions::new(outline), has_barriers: HashMap::new(), inlined_tokens: 0 }
    }

    pub fn kernel(&mut self, name: &'a str) -> Declined<Function> {
        self.inlined_tokens = 0;
        self.reaches_barrier(name)?;
        let mut kernel = self.flattened(name, None)?;
        // Each thread has its own copy of a parameter that may change.
        let uses = facts::Uses::of(&kernel.body, &self.functions);
        for parameter in &mut kernel.parameters {
            if uses.assigned.contains(parameter) || uses.escaped.contains(parameter) {
                let own = std::mem::replace(parameter, self.functions.copy(*parameter));
                kernel.body.insert(0, Stmt::declare(own, Expr::Variable(*parameter)));
            }
        }
        join_first_assignments(&mut kernel.body);
        Ok(kernel)
    }

    /// Also reads the helpers that the function needs.
    fn reaches_barrier(&mut self, name: &'a str) -> Declined<bool> {
        let outline = self.functions.outline;
        if listed(GUARDS, name) {
            return Ok(false);
        }
        let Some(definition) = outline.functions.get(name) else {
            return Ok(name == "barrier");
        };
        if let Some(known) = self.has_barriers.get(name) {
            return known.ok_or_else(|| format!("`{name}` calls itself, or is not understood"));
        }
        self.has_barriers.insert(name, None);
        let (mut has_barrier, mut tokens) = (false, outline.tokens.inside(definition.body).len());
        for callee in outline.callees(definition) {
            if outline.kernels.iter().any(|kernel| kernel == callee) {
                return Err(format!("it calls the kernel `{callee}`"));
            }
            has_barrier |= self.reaches_barrier(callee)?;
            tokens = tokens.saturating_add(self.functions.helper(callee).map_or(0, |helper| helper.tokens));
        }
        if !has_barrier && !outline.kernels.iter().any(|kernel| kernel == name) {
            let function = parse::function(outline, name, &mut self.functions.variables)?;
            function
                .parameters
                .iter()
                .for_each(|&parameter| self.functions.variables[parameter].is_parameter = true);
            let traits = facts::of_helper(&function, &self.functions);
            self.functions.add_helper(Helper { function, traits, tokens });
        }
        self.has_barriers.insert(name, Some(has_barrier));
        Ok(has_barrier)
    }

    fn is_collective(&self, expression: &Expr) -> bool {
        matches!(expression, Expr::Call { function, .. }
            if function == "barrier" || self.has_barriers.get(function.as_str()) == Some(&Some(true)))
    }

    fn holds_barrier(&self, statement: &Stmt) -> bool {
        statement.all().any(|inner| matches!(inner, Stmt::Barrier))
            || statement.parts().any(|part| self.is_collective(part))
    }

    /// A function with its barriers in its own body. It leaves what it returns in `result`.
    fn flattened(&mut self, name: &str, result: Option<VariableId>) -> Declined<Function> {
        self.inlined_tokens +=
            self.functions.outline.tokens.inside(self.functions.outline.functions[name].body).len();
        if self.inlined_tokens > MOST_INLINED_TOKENS {
            return Err(format!("it has more than {MOST_INLINED_TOKENS} tokens with its barriers inlined"));
        }
        let mut function = parse::function(self.functions.outline, name, &mut self.functions.variables)?;
        let mut body = std::mem::take(&mut function.body);
        if all(&body).any(|statement| matches!(statement, Stmt::Goto(_) | Stmt::Label(_))) {
            return Err(format!("`{name}` has a `goto`"));
        } else if !function.pragma.is_empty() {
            return Err(format!("`{name}` has `{}`", function.pragma.trim()));
        } else if all(&body).filter(|statement| matches!(statement, Stmt::Jump(_) | Stmt::Result(_))).count()
            > MOST_JUMPS
        {
            return Err(format!("`{name}` has more than {MOST_JUMPS} jumps"));
        }
        loops::give_own_counters(&mut body, &mut self.functions);
        assign_results(&mut body, result);
        let body =
            Removal { jump: Jump::Return, going: self.functions.new_variable("bool", "running") }.whole(body);
        function.body = self.inlined(body)?;
        Ok(function)
    }

    fn inlined(&mut self, statements: Vec<Stmt>) -> Declined<Vec<Stmt>> {
        let mut done = Vec::new();
        for mut statement in statements {
            match statement {
                _ if !self.holds_barrier(&statement) => done.push(statement),
                Stmt::Switch { .. } => return Err("it has a barrier in a `switch`".into()),
                Stmt::Loop(parts) => {
                    let repeated = loops::repeated(parts, &mut self.functions);
                    done.extend(self.inlined(repeated)?);
                }
                _ => {
                    for expression in statement.expressions_mut() {
                        self.take_out_calls(expression, &mut done)?;
                    }
                    for list in statement.lists_mut() {
                        *list = self.inlined(std::mem::take(list))?;
                    }
                    done.push(statement);
                }
            }
        }
        Ok(done)
    }

    /// Moves the calls that have barriers to `before`, and leaves their results.
    fn take_out_calls(&mut self, expression: &mut Expr, before: &mut Vec<Stmt>) -> Declined<()> {
        let is_in_order = match &*expression {
            Expr::Binary { operator, .. } => listed("&& || ,", operator),
            Expr::Prefix { operator, .. } if operator == "sizeof" => return Ok(()),
            other => matches!(other, Expr::Choice { .. }),
        };
        for (number, operand) in expression.operands_mut().into_iter().enumerate() {
            if is_in_order && number > 0 && operand.all().any(|part| self.is_collective(part)) {
                return Err("it has a barrier in a later operand of `&&`, `||`, `?` or a comma".into());
            }
            self.take_out_calls(operand, before)?;
        }
        if !self.is_collective(expression) {
            return Ok(());
        }
        let Expr::Call { function, arguments } = std::mem::replace(expression, Expr::word("0")) else {
            return Ok(());
        };
        let Some(definition) = self.functions.outline.functions.get(&function) else {
            before.push(Stmt::Barrier);
            return Ok(());
        };
        let heading = definition.heading.clone().map(|at| self.functions.outline.tokens.word(at));
        let ty = heading.filter(|word| !listed("static inline", word)).collect::<Vec<_>>().join(" ");
        let result = (ty != "void").then(|| self.functions.new_variable(&ty, &function));
        let callee = self.flattened(&function, result)?;
        if callee.parameters.len() != arguments.len() || !callee.shared.is_empty() {
            return Err(format!("the call of `{function}` is not understood"));
        }
        before.extend(
            callee.parameters.into_iter().zip(arguments).map(|(name, value)| Stmt::declare(name, value)),
        );
        if let Some(variable) = result {
            before.push(Stmt::Declare { variable, value: None });
            *expression = Expr::Variable(variable);
        }
        before.extend(callee.body);
        Ok(())
    }
}

fn assign_results(statements: &mut Vec<Stmt>, result: Option<VariableId>) {
    for mut statement in std::mem::take(statements) {
        statement.lists_mut().into_iter().for_each(|list| assign_results(list, result));
        match (statement, result) {
            (Stmt::Result(value), Some(result)) => {
                statements.extend([Stmt::assign(result, value.bracketed()), Stmt::Jump(Jump::Return)])
            }
            (Stmt::Result(value), None) => {
                statements.extend([Stmt::Evaluate(value), Stmt::Jump(Jump::Return)])
            }
            (other, _) => statements.push(other),
        }
    }
}

/// Makes `int i; ... i = value;` one declaration, where that is the variable's first use.
fn join_first_assignments(statements: &mut Vec<Stmt>) {
    let (mut unused, mut joined): (HashMap<VariableId, usize>, Vec<Option<Stmt>>) = Default::default();
    for mut statement in std::mem::take(statements) {
        if let Stmt::Evaluate(expression) = &statement
            && let Some((target, value)) = expression.sides_of("=")
            && let Some(variable) = target.variable()
            && value.variables().all(|other| other != variable)
            && let Some(declaration) = unused.remove(&variable)
        {
            joined[declaration] = None;
            statement = Stmt::declare(variable, value.clone());
        }
        for variable in statement.variables() {
            unused.remove(&variable);
        }
        match &mut statement {
            Stmt::Declare { variable, value: None } => drop(unused.insert(*variable, joined.len())),
            // A `case` may be entered past the assignment.
            Stmt::Switch { .. } => {}
            other => other.lists_mut().into_iter().for_each(join_first_assignments),
        }
        joined.push(Some(statement));
    }
    *statements = joined.into_iter().flatten().collect();
}
