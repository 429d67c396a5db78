//! The forms of a loop, and the changes from one to another.

use std::collections::HashSet;

use super::functions::Functions;
use super::jumps::{Flag, Removal};
use super::tree::*;

/// A loop of up to this many passes is unrolled inside the loop over threads, or up to the second if its author asked.
const MOST_UNROLLED: [usize; 2] = [16, 64];

impl Loop {
    /// The variable that it declares, with its first value.
    pub fn counter(&self) -> Option<(VariableId, &Expr)> {
        match &self.start[..] {
            [Stmt::Declare { variable, value: Some(value) }] => Some((*variable, value)),
            _ => None,
        }
    }

    /// Whether it seems to make a few passes, whose number is known. Only speed depends on the answer.
    pub fn is_short(&self, variables: &[Variable]) -> bool {
        let count = || -> Option<()> {
            let (counter, first) = self.counter()?;
            let mut now = first.value(&|other| variables[other].constant)?;
            for _ in 0..=MOST_UNROLLED[usize::from(self.unroll.as_deref() == Some("unroll"))] {
                let known =
                    |other: VariableId| if other == counter { Some(now) } else { variables[other].constant };
                if self.condition.as_ref()?.value(&known)? == 0 {
                    return Some(());
                }
                now = match self.step.as_ref()? {
                    Expr::Prefix { operator, .. } | Expr::Postfix { operator, .. } => {
                        apply(now, &operator[..1], 1)?
                    }
                    Expr::Binary { operator, right, .. } => {
                        apply(now, operator.strip_suffix('=')?, right.value(&known)?)?
                    }
                    _ => return None,
                };
            }
            None
        };
        count().is_some()
    }

    /// The stride of `for (int i = first; ...; i += stride)`.
    pub fn stride(&self, variables: &[Variable]) -> Option<&Expr> {
        let (counter, _) = self.counter()?;
        let (target, stride) = self.step.as_ref()?.sides_of("+=")?;
        let is_in_integers = variables[counter].is_wide_integer() && stride.is_wide_integer(variables);
        (target.variable() == Some(counter) && is_in_integers).then_some(stride)
    }

    /// The variable to which its start gives a value that owes nothing to the last.
    fn restarted(&self) -> Option<(VariableId, &Expr)> {
        let [Stmt::Evaluate(start)] = &self.start[..] else { return None };
        let (target, value) = start.sides_of("=")?;
        let counter = target.variable()?;
        value.variables().all(|other| other != counter).then_some((counter, value))
    }
}

/// Gives each `for (i = 0; ...)` an `i` of its own, if `i` is used only in such loops.
pub(super) fn give_own_counters(body: &mut [Stmt], functions: &mut Functions) {
    fn find_other_uses(statement: &Stmt, counters: &mut Vec<VariableId>, used: &mut HashSet<VariableId>) {
        let outer = counters.len();
        if let Stmt::Loop(parts) = statement {
            counters.extend(parts.restarted().map(|(counter, _)| counter));
        }
        let own = statement.expressions().into_iter().flat_map(Expr::variables);
        used.extend(own.filter(|variable| !counters.contains(variable)));
        statement.lists().into_iter().flatten().for_each(|inner| find_other_uses(inner, counters, used));
        counters.truncate(outer);
    }
    fn rename(expression: &mut Expr, old: VariableId, new: VariableId) {
        match expression {
            Expr::Variable(variable) if *variable == old => *variable = new,
            other => other.operands_mut().into_iter().for_each(|operand| rename(operand, old, new)),
        }
    }
    fn visit(statement: &mut Stmt, change: &mut dyn FnMut(&mut Stmt)) {
        change(statement);
        statement.lists_mut().into_iter().flatten().for_each(|inner| visit(inner, change));
    }
    // A pointer could reach the one variable from several loops.
    let addressed = parts(body).filter_map(|part| part.operand_of("&")?.variable());
    let mut used: HashSet<VariableId> = addressed.collect();
    body.iter().for_each(|statement| find_other_uses(statement, &mut Vec::new(), &mut used));
    let mut give = |statement: &mut Stmt| {
        let Stmt::Loop(parts) = statement else { return };
        let Some((old, first)) = parts.restarted() else { return };
        if !used.contains(&old) && functions.variables[old].is_wide_integer() {
            let new = functions.copy(old);
            used.insert(new);
            parts.start = vec![Stmt::declare(new, first.clone())];
            visit(statement, &mut |inner| {
                inner.expressions_mut().into_iter().for_each(|own| rename(own, old, new))
            });
        }
    };
    body.iter_mut().for_each(|statement| visit(statement, &mut give));
}

/// The loop as one that the block runs, after its start.
pub(super) fn repeated(mut parts: Loop, functions: &mut Functions) -> Vec<Stmt> {
    let mut statements = std::mem::take(&mut parts.start);
    statements.push(Stmt::Repeat(repeat(parts, functions)));
    statements
}

fn repeat(parts: Loop, functions: &mut Functions) -> Repeat {
    let removal = Removal { jump: Jump::Continue, going: functions.new_variable("bool", "in_pass") };
    let pass = removal.whole(parts.body);
    let test = Vec::from_iter(
        parts.condition.map(|holds| Stmt::when(holds.negated(), vec![Stmt::Jump(Jump::Break)])),
    );
    let body = if parts.is_do { [pass, test] } else { [test, pass] }.concat();
    Repeat { body, step: parts.step.map_or(Vec::new(), Stmt::sequence), ..Repeat::default() }
}

/// As [`repeated`], for a loop whose threads all add the same stride. The block keeps the sum of the strides,
/// so that the counter stays a plain function of the thread.
pub(super) fn strided(mut parts: Loop, functions: &mut Functions) -> Vec<Stmt> {
    let (Some((counter, start)), Some(stride)) = (parts.counter(), parts.stride(&functions.variables)) else {
        return repeated(parts, functions);
    };
    let (first, covered) = (functions.copy(counter), functions.new_variable("ulong", "covered"));
    let advance = Some(Expr::Variable(covered).binary("+=", stride.clone()));
    let before = [Stmt::declare(first, start.clone()), Stmt::declare(covered, Expr::word("0"))];
    parts.step = None;
    let mut repeat = Repeat { advance, ..repeat(parts, functions) };
    repeat.body.insert(0, Stmt::declare(counter, Expr::Variable(first).binary("+", Expr::Variable(covered))));
    before.into_iter().chain([Stmt::Repeat(repeat)]).collect()
}

/// Turns the breaks of a loop into a flag, and gives the flag's declaration.
pub(super) fn flag_breaks(repeat: &mut Repeat, functions: &mut Functions) -> Stmt {
    let going = *repeat.going.insert(functions.new_variable("bool", "looping"));
    repeat.body =
        Removal { jump: Jump::Break, going }.without_jumps(std::mem::take(&mut repeat.body), Flag::Tested);
    if !repeat.step.is_empty() {
        repeat.step = vec![Stmt::when(Expr::Variable(going), std::mem::take(&mut repeat.step))];
    }
    Stmt::declare(going, Expr::word("true"))
}
