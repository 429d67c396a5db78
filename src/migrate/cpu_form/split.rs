//! Chooses the statements that the block runs as one, with the loops over threads inside them.
//!
//! Those that hold a barrier have to be. For speed, so are tests of the thread's place, which become the ends of the
//! loops, and loops that all threads go through together, which leaves x innermost.

use std::collections::HashSet;

use super::facts::{Facts, Uses};
use super::functions::Functions;
use super::homes::Homes;
use super::loops;
use super::traits::Traits;
use super::tree::*;

pub(super) struct Plan {
    pub facts: Facts,
    pub homes: Homes,
}

/// Each change may make other variables vary, or need a home, so this goes on until a walk changes nothing.
pub(super) fn split(body: &mut Vec<Stmt>, functions: &mut Functions) -> Plan {
    loop {
        let facts = Facts::find(body, functions);
        if flag_ragged_loops(body, &facts, functions) {
            continue;
        }
        let plan = Plan { homes: Homes::find(body, &facts, functions), facts };
        if !plan.split_more(body, functions) {
            return plan;
        }
    }
}

/// Gives a flag to each outermost loop of the block's that threads may leave at different times.
fn flag_ragged_loops(statements: &mut Vec<Stmt>, facts: &Facts, functions: &mut Functions) -> bool {
    let mut has_changed = false;
    for mut statement in std::mem::take(statements) {
        match &mut statement {
            Stmt::Repeat(repeat)
                if facts.of_jumps(&repeat.body, Jump::Break, functions).has(Traits::VARIES) =>
            {
                statements.push(loops::flag_breaks(repeat, functions));
                has_changed = true;
            }
            other => other
                .lists_mut()
                .into_iter()
                .for_each(|list| has_changed |= flag_ragged_loops(list, facts, functions)),
        }
        statements.push(statement);
    }
    has_changed
}

impl Plan {
    /// Splits one level further. Returns whether anything has changed.
    fn split_more(&self, statements: &mut Vec<Stmt>, functions: &mut Functions) -> bool {
        let mut has_changed = false;
        // The variables of the current region that would need an array if it ended here.
        let mut locals = HashSet::new();
        for mut statement in std::mem::take(statements) {
            if statement.is_split() {
                if let Some(flag) = self.saved_condition(&mut statement, functions) {
                    statements.push(flag);
                    has_changed = true;
                }
                statement
                    .lists_mut()
                    .into_iter()
                    .for_each(|list| has_changed |= self.split_more(list, functions));
                statements.push(statement);
                locals.clear();
                continue;
            }
            let is_free_guard = self.is_guard(&statement, functions)
                && statement.variables().all(|used| !locals.contains(&used));
            let is_wanted =
                is_free_guard || self.must_split(&statement, functions) || self.gains(&statement, functions);
            match statement {
                Stmt::Block(inner) if is_wanted => statements.extend(inner),
                Stmt::If { condition, then, otherwise, .. } if is_wanted => {
                    statements.push(Stmt::If { condition, then, otherwise, is_split: true })
                }
                Stmt::Loop(parts) if is_wanted && self.has_common_stride(&parts, functions) => {
                    statements.extend(loops::strided(parts, functions))
                }
                Stmt::Loop(parts) if is_wanted => statements.extend(loops::repeated(parts, functions)),
                plain => {
                    locals.extend(
                        plain.declared().filter(|&variable| !self.homes.is_derived(variable, &self.facts)),
                    );
                    statements.push(plain);
                    continue;
                }
            }
            has_changed = true;
        }
        has_changed
    }

    /// Each loop inside a split `if` may test its condition again. If that could give another answer, a flag keeps the first.
    fn saved_condition(&self, statement: &mut Stmt, functions: &mut Functions) -> Option<Stmt> {
        let assigned = Uses::of(std::slice::from_ref(statement), functions).assigned;
        let Stmt::If { condition, .. } = statement else { return None };
        let may_change = self.facts.of(condition, functions).has(Traits::IS_FIXED)
            || condition.variables().any(|used| assigned.contains(&used));
        if !may_change || !self.facts.varies(condition, functions) {
            return None;
        }
        let taken = functions.new_variable("bool", "taken");
        Some(Stmt::declare(taken, std::mem::replace(condition, Expr::Variable(taken)).bracketed()))
    }

    fn must_split(&self, statement: &Stmt, functions: &Functions) -> bool {
        let is_common_step = |parts: &Loop| {
            let steps = parts.step.clone().map_or(Vec::new(), Stmt::sequence);
            steps.iter().any(|step| self.homes.is_common(step, functions))
        };
        statement.is_left_by(Jump::Break)
            || statement.all().any(|inner| match inner {
                Stmt::Barrier | Stmt::Repeat(_) => true,
                Stmt::Loop(parts) => is_common_step(parts),
                other => self.homes.is_common(other, functions),
            })
    }

    /// Whether it is an `if` that tests the thread's place, around work on memory.
    fn is_guard(&self, statement: &Stmt, functions: &Functions) -> bool {
        let Stmt::If { condition, .. } = statement else { return false };
        let traits = self.facts.of(condition, functions);
        let touches_memory = |part: &Expr| matches!(part, Expr::Element { .. } | Expr::Call { .. });
        traits.has(Traits::VARIES)
            && !traits.has(Traits::IS_FIXED)
            && condition.variables().all(|used| self.homes.is_derived(used, &self.facts))
            && statement.parts().any(touches_memory)
    }

    /// Whether it holds a loop that is better outside the loop over x.
    fn gains(&self, statement: &Stmt, functions: &Functions) -> bool {
        let holds_one = || statement.lists().into_iter().flatten().any(|inner| self.gains(inner, functions));
        match statement {
            Stmt::Block(_) | Stmt::If { .. } => holds_one(),
            Stmt::Loop(parts) if self.is_in_step(parts, functions) => {
                let traits_of_addresses = statement.parts().filter_map(|part| match part {
                    Expr::Element { array, subscript } => {
                        Some(self.facts.of(array, functions) | self.facts.of(subscript, functions))
                    }
                    _ => None,
                });
                let traits = traits_of_addresses.fold(Traits::NONE, |all, one| all | one);
                let walks_along_x = traits.has(Traits::ALONG_X) && !traits.has(Traits::IS_STRIDED);
                // Threads that stride through memory together use each cache line once, if they stay together.
                let is_worth_it = self.vectorises(&parts.body, functions)
                    || self.has_common_stride(parts, functions) && is_long(parts);
                walks_along_x && is_worth_it && !parts.is_short(&functions.variables) || holds_one()
            }
            _ => false,
        }
    }

    /// Whether nothing is known that would keep a loop over x around the statements scalar, once their own loops are outside.
    fn vectorises(&self, statements: &[Stmt], functions: &Functions) -> bool {
        all(statements).all(|statement| match statement {
            Stmt::Switch { .. } => false,
            Stmt::Loop(parts)
                if !parts.is_short(&functions.variables) && !self.is_in_step(parts, functions) =>
            {
                false
            }
            other => other
                .expressions()
                .into_iter()
                .all(|own| !self.facts.of(own, functions).has(Traits::IS_SCALAR)),
        })
    }

    /// Whether the threads make the same passes, or share out the passes of one loop.
    fn is_in_step(&self, parts: &Loop, functions: &Functions) -> bool {
        !self.facts.of_end(parts, functions).has(Traits::VARIES) || self.has_common_stride(parts, functions)
    }

    /// Whether the threads start in different places, and all add one stride that never changes.
    fn has_common_stride(&self, parts: &Loop, functions: &Functions) -> bool {
        let (Some((counter, first)), Some(stride)) = (parts.counter(), parts.stride(&functions.variables))
        else {
            return false;
        };
        let is_changed = |variable| self.facts.uses.assigned.contains(&variable);
        self.facts.of(first, functions).has(Traits::ALONG_X)
            && first.variables().all(|used| self.homes.is_derived(used, &self.facts))
            && !self.facts.of(stride, functions).has(Traits::VARIES | Traits::IS_FIXED)
            && !stride.variables().any(is_changed)
            && !self.facts.uses.escaped.contains(&counter)
            && !Uses::of(&parts.body, functions).assigned.contains(&counter)
            && parts
                .condition
                .as_ref()
                .is_some_and(|condition| condition.all().all(|part| part.target().is_none()))
    }
}

/// Whether a loop's stride may be that of the whole grid, and not a number.
fn is_long(parts: &Loop) -> bool {
    parts
        .step
        .iter()
        .flat_map(Expr::operands)
        .skip(1)
        .flat_map(Expr::all)
        .any(|part| matches!(part, Expr::Variable(_) | Expr::Index { index: Index::GroupCount, .. }))
}
