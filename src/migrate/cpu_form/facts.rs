//! Finds the [`Traits`] of expressions, variables and helpers.
//!
//! A value is *uniform* if all threads that reach it together have the same. That goes for a load from a uniform
//! address too: CUDA allows an order in which all threads make the load at once.

use std::collections::{HashMap, HashSet};

use super::functions::Functions;
use super::traits::{Traits, union};
use super::tree::*;
use crate::source::lexer::{is_float_literal, listed};

/// Built-ins that only compute, and that compilers vectorise.
const SIMPLE: &str = "min max abs clamp fabs fmin fmax fma mad sqrt floor ceil trunc rint copysign isnan isinf \
    isfinite signbit select mul_hi mul24 mad24 upsample rotate popcount clz as_* convert_*";
/// Those that take longer, and that PoCL inlines, so that they vectorise too.
const LONGER: &str = "exp exp2 exp10 log log2 log10 rsqrt round native_*";
/// Those that it calls.
const CALLED: &str = "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh sinpi cospi expm1 log1p \
    pow pown powr cbrt hypot erf erfc fmod ldexp";

/// How statements use variables, other than by declaring and reading them.
#[derive(Default)]
pub(super) struct Uses {
    pub assigned: HashSet<VariableId>,
    /// A pointer may lead to them after the statement that takes their address.
    pub escaped: HashSet<VariableId>,
}

impl Uses {
    pub fn of(statements: &[Stmt], functions: &Functions) -> Self {
        let mut uses = Self::default();
        for expression in all(statements).flat_map(Stmt::expressions) {
            uses.assigned.extend(expression.all().filter_map(|part| functions.root(part.target()?)));
            uses.note_addresses(expression, functions);
        }
        uses
    }

    fn note_addresses(&mut self, value: &Expr, functions: &Functions) {
        let addressed = value.operand_of("&").or((functions.rank(value) > 0).then_some(value));
        self.escaped.extend(addressed.and_then(|place| functions.root(place)));
        self.note_inside(value, functions);
    }

    /// As [`Self::note_addresses`], where the expression itself may be an address that nothing keeps.
    fn note_inside(&mut self, value: &Expr, functions: &Functions) {
        match value.bare() {
            Expr::Element { array, subscript } => {
                if array.operand_of("&").is_some() {
                    self.note_addresses(array, functions);
                } else {
                    self.note_inside(array, functions);
                }
                self.note_addresses(subscript, functions);
            }
            Expr::Prefix { operator, operand } if operator == "&" => self.note_inside(operand, functions),
            Expr::Call { function, arguments } if functions.only_reads(function) => {
                arguments.iter().for_each(|argument| self.note_inside(argument, functions))
            }
            other => other.operands().into_iter().for_each(|operand| self.note_addresses(operand, functions)),
        }
    }
}

/// The traits of a kernel's variables.
#[derive(Default)]
pub(super) struct Facts {
    pub uses: Uses,
    values: HashMap<VariableId, Traits>,
}

/// What a call of a function with no barrier does.
pub(super) fn of_helper(function: &Function, functions: &Functions) -> Traits {
    let facts = Facts::default();
    let of_statement = |statement: &Stmt| {
        let own = match statement {
            Stmt::Loop(parts) => {
                Traits::IS_FIXED | Traits::IS_SCALAR.when(!parts.is_short(&functions.variables))
            }
            Stmt::Goto(_) | Stmt::Switch { .. } => Traits::IS_FIXED | Traits::IS_SCALAR,
            _ => Traits::NONE,
        };
        own | union(statement.expressions().into_iter().map(|expression| facts.of(expression, functions)))
    };
    let uses = Uses::of(&function.body, functions);
    let is_moved = |parameter| uses.assigned.contains(parameter) || uses.escaped.contains(parameter);
    let moves_pointer = function
        .parameters
        .iter()
        .any(|parameter| functions.variables[*parameter].is_pointer() && is_moved(parameter));
    union(all(&function.body).map(of_statement)).without(Traits::IS_STRIDED)
        | Traits::IS_FIXED.when(moves_pointer)
}

impl Facts {
    pub fn find(body: &[Stmt], functions: &Functions) -> Self {
        let mut facts = Self { uses: Uses::of(body, functions), values: HashMap::new() };
        let is_volatile = |variable: &VariableId| functions.variables[*variable].has("volatile");
        facts.uses.escaped.extend(all(body).filter_map(Stmt::declared).filter(is_volatile));
        let mut search =
            Search { facts, functions, controls: Vec::new(), depths: HashMap::new(), has_news: true };
        while std::mem::take(&mut search.has_news) {
            search.statements(body);
        }
        search.facts
    }

    pub fn of_variable(&self, variable: VariableId) -> Traits {
        self.values.get(&variable).copied().unwrap_or_default()
            | Traits::UNKNOWN.when(self.uses.escaped.contains(&variable))
    }

    pub fn of(&self, expression: &Expr, functions: &Functions) -> Traits {
        let of = |operand: &Expr| self.of(operand, functions);
        let operands = || union(expression.operands().into_iter().map(of));
        let through = |pointer: &Expr| match pointer.variable() {
            Some(variable) if functions.variables[variable].is_parameter => Traits::READS_PARAMETER,
            _ => of(pointer).loaded(),
        };
        if let Some(target) = expression.target() {
            return operands() | Traits::IS_FIXED | Traits::HAS_EFFECT.when(!functions.is_own(target));
        }
        match expression {
            Expr::Variable(variable) => self.of_variable(*variable),
            Expr::Shared(variable) => Traits::IS_FIXED.when(functions.variables[*variable].rank == 0),
            Expr::Index { index: Index::LocalId, axis: 0 } => Traits::USES_INDEX | Traits::ALONG_X,
            Expr::Index { index: Index::LocalId, .. } => Traits::USES_INDEX | Traits::ALONG_ROWS,
            Expr::Index { .. } => Traits::USES_INDEX,
            Expr::Prefix { operator, operand } if operator == "&" => match operand.bare() {
                Expr::Element { array, subscript } => of(array) | of(subscript),
                other => of(other),
            },
            Expr::Prefix { operator, operand } if operator == "*" => through(operand),
            Expr::Member { object, is_arrow: true, .. } => through(object),
            Expr::Element { .. } => operands().loaded(),
            Expr::Binary { operator, right, .. } => {
                let own = operands();
                let spreads = ["*", "<<"].contains(&operator.as_str())
                    && own.has(Traits::ALONG_X)
                    && !own.has(Traits::IS_DATA);
                let is_safe_divisor = matches!(right.bare(), Expr::Word(text) if is_float_literal(text))
                    || right
                        .value(&|variable| functions.variables[variable].constant)
                        .is_some_and(|value| value > 0);
                own | Traits::IS_STRIDED.when(spreads)
                    | Traits::IS_FIXED.when(listed("/ %", operator) && !is_safe_divisor)
            }
            Expr::Call { function, arguments } => self.of_call(function, arguments, operands(), functions),
            _ => operands(),
        }
    }

    fn of_call(&self, function: &str, arguments: &[Expr], given: Traits, functions: &Functions) -> Traits {
        let Some(helper) = functions.helper(function) else {
            return given
                | match function {
                    _ if listed(SIMPLE, function) => Traits::NONE,
                    _ if listed(LONGER, function) => Traits::IS_FIXED,
                    _ if listed(CALLED, function) => Traits::IS_SCALAR | Traits::IS_FIXED,
                    _ => Traits::UNKNOWN | Traits::HAS_EFFECT | Traits::IS_SCALAR,
                };
        };
        let mut own = helper.traits.without(Traits::READS_PARAMETER);
        for (parameter, argument) in helper.function.parameters.iter().zip(arguments) {
            if helper.traits.has(Traits::READS_PARAMETER) && functions.variables[*parameter].is_pointer() {
                own |= match argument.variable() {
                    Some(variable) if functions.variables[variable].is_parameter => Traits::READS_PARAMETER,
                    _ => Traits::IS_FIXED.when(argument.operand_of("&").and_then(Expr::variable).is_none()),
                };
            }
        }
        given | own | Traits::IS_DATA.when(own.has(Traits::IS_FIXED) && given.has(Traits::ALONG_X))
    }

    /// Whether each thread has to evaluate it for itself.
    pub fn varies(&self, expression: &Expr, functions: &Functions) -> bool {
        self.of_whole(expression, functions).has(Traits::VARIES)
    }

    /// As [`Self::of`], but whatever changes anything counts as varying.
    fn of_whole(&self, expression: &Expr, functions: &Functions) -> Traits {
        let own = self.of(expression, functions);
        own | Traits::UNKNOWN
            .when(own.has(Traits::HAS_EFFECT) || expression.all().any(|part| part.target().is_some()))
    }

    /// Those of the conditions that decide whether the statements are left by a jump.
    pub fn of_jumps(&self, statements: &[Stmt], jump: Jump, functions: &Functions) -> Traits {
        let of_statement = |statement: &Stmt| {
            let own =
                statement.expressions().into_iter().map(|condition| self.of_whole(condition, functions));
            union(own.chain(statement.lists().into_iter().map(|list| self.of_jumps(list, jump, functions))))
        };
        union(statements.iter().filter(|statement| statement.is_left_by(jump)).map(of_statement))
    }

    /// Those of all that decides when a loop ends.
    pub fn of_end(&self, parts: &Loop, functions: &Functions) -> Traits {
        let condition = parts.condition.iter().map(|condition| self.of_whole(condition, functions));
        union(condition) | self.of_jumps(&parts.body, Jump::Break, functions)
    }
}

/// One walk, which raises the traits of variables to those of all that they are given.
struct Search<'a> {
    facts: Facts,
    functions: &'a Functions<'a>,
    /// Of each condition around the current statement.
    controls: Vec<Traits>,
    /// How many of those are around each variable's declaration too. They do not make it vary.
    depths: HashMap<VariableId, usize>,
    has_news: bool,
}

impl Search<'_> {
    fn raise(&mut self, variable: VariableId, value: Traits) {
        let depth = self.depths.get(&variable).copied().unwrap_or(0).min(self.controls.len());
        let control = union(self.controls[depth..].iter().copied()).only(Traits::VARIES);
        let known = self.facts.values.entry(variable).or_default();
        let raised = *known | value.only(Traits::OF_VALUES) | control;
        self.has_news |= raised != *known;
        *known = raised;
    }

    /// What is assigned inside a larger expression is taken to vary.
    fn value(&mut self, expression: &Expr) -> Traits {
        for variable in expression.all().filter_map(|part| self.functions.root(part.target()?)) {
            self.raise(variable, Traits::UNKNOWN);
        }
        self.facts.of_whole(expression, self.functions)
    }

    fn effect(&mut self, expression: &Expr) {
        let Some(target) = expression.target().filter(|target| self.functions.is_own(target)) else {
            self.value(expression);
            return;
        };
        let mut value = Traits::NONE;
        for operand in expression.operands() {
            value |= self.value(operand);
        }
        self.functions.root(target).into_iter().for_each(|variable| self.raise(variable, value));
    }

    fn under(&mut self, control: Traits, walk: impl FnOnce(&mut Self)) {
        self.controls.push(control);
        walk(self);
        self.controls.pop();
    }

    fn statements(&mut self, statements: &[Stmt]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Stmt) {
        let functions = self.functions;
        match statement {
            Stmt::Block(statements) => self.statements(statements),
            Stmt::Declare { variable, value } => {
                self.depths.insert(*variable, self.controls.len());
                let value = value.as_ref().map_or(Traits::NONE, |value| self.value(value));
                self.raise(*variable, value);
            }
            Stmt::Evaluate(expression) => self.effect(expression),
            Stmt::If { condition, then, otherwise, .. } => {
                let control = self.value(condition);
                self.under(control, |search| {
                    [then, otherwise].into_iter().for_each(|arm| search.statements(arm))
                });
            }
            Stmt::Loop(parts) => {
                self.statements(&parts.start);
                if let Some(condition) = &parts.condition {
                    self.value(condition);
                }
                self.under(self.facts.of_end(parts, functions), |search| {
                    search.statements(&parts.step.clone().map_or(Vec::new(), Stmt::sequence));
                    let skips = search.facts.of_jumps(&parts.body, Jump::Continue, functions);
                    search.under(skips, |search| search.statements(&parts.body));
                });
            }
            Stmt::Repeat(Repeat { going, body, step, advance }) => {
                let control =
                    self.facts.of_jumps(body, Jump::Break, functions) | Traits::VARIES.when(going.is_some());
                self.under(control, |search| {
                    [body, step].into_iter().for_each(|list| search.statements(list))
                });
                advance.iter().for_each(|advance| self.effect(advance));
            }
            Stmt::Switch { value, body } => {
                self.value(value);
                self.under(Traits::VARIES, |search| search.statements(body));
            }
            _ => {}
        }
    }
}
