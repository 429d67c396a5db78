//! Takes a kind of jump out of statements, so that loops over threads can be cut anywhere between them.
//!
//! ```text
//! if (a) return;               if (a) {} else {
//! if (b) { if (c) return; }        if (b) { if (c) going = false; }
//! rest();                          if (going) rest(); }
//! ```

use super::tree::*;

/// Whether anything after the statements tests the flag.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flag {
    Tested,
    Unused,
}

pub(super) struct Removal {
    pub jump: Jump,
    /// True until the jump is taken.
    pub going: VariableId,
}

impl Removal {
    /// The statements with no such jump. A thread that would have jumped does nothing more in them.
    pub fn without_jumps(&self, mut statements: Vec<Stmt>, flag: Flag) -> Vec<Stmt> {
        let Some(first) = statements.iter().position(|statement| statement.is_left_by(self.jump)) else {
            return statements;
        };
        let mut rest = statements.split_off(first + 1);
        let mut jumping = statements.remove(first);
        let always_jumps = |arm: &[Stmt]| matches!(arm.last(), Some(Stmt::Jump(jump)) if *jump == self.jump);
        match &mut jumping {
            Stmt::Jump(_) => {
                if flag == Flag::Tested {
                    statements.push(self.stop());
                }
                return statements;
            }
            Stmt::If { then, otherwise, .. } if always_jumps(then) => otherwise.append(&mut rest),
            Stmt::If { then, otherwise, .. } if always_jumps(otherwise) => then.append(&mut rest),
            _ => {}
        }
        let inner_flag = if rest.is_empty() { flag } else { Flag::Tested };
        let can_break = breaks_out(&jumping);
        for list in jumping.lists_mut() {
            let inner = std::mem::take(list);
            *list = if can_break { self.with_breaks(inner) } else { self.without_jumps(inner, inner_flag) };
        }
        statements.push(jumping);
        if !rest.is_empty() {
            statements.push(Stmt::when(Expr::Variable(self.going), self.without_jumps(rest, flag)));
        }
        statements
    }

    /// For the inside of a loop or a switch, where a `break` can stand for the jump.
    fn with_breaks(&self, statements: Vec<Stmt>) -> Vec<Stmt> {
        let mut rewritten = Vec::new();
        for mut statement in statements {
            if !statement.is_left_by(self.jump) {
                rewritten.push(statement);
            } else if matches!(statement, Stmt::Jump(_)) {
                rewritten.extend([self.stop(), Stmt::Jump(Jump::Break)]);
            } else {
                for list in statement.lists_mut() {
                    *list = self.with_breaks(std::mem::take(list));
                }
                let has_stopped = Expr::Variable(self.going).negated();
                let again =
                    breaks_out(&statement).then(|| Stmt::when(has_stopped, vec![Stmt::Jump(Jump::Break)]));
                rewritten.extend([statement].into_iter().chain(again));
            }
        }
        rewritten
    }

    fn stop(&self) -> Stmt {
        Stmt::assign(self.going, Expr::word("false"))
    }

    /// As [`Self::without_jumps`], with the flag's declaration if it is needed.
    pub fn whole(&self, statements: Vec<Stmt>) -> Vec<Stmt> {
        let mut statements = self.without_jumps(statements, Flag::Unused);
        if parts(&statements).any(|part| part.variable() == Some(self.going)) {
            statements.insert(0, Stmt::declare(self.going, Expr::word("true")));
        }
        statements
    }
}

fn breaks_out(statement: &Stmt) -> bool {
    matches!(statement, Stmt::Loop(_) | Stmt::Switch { .. })
}
