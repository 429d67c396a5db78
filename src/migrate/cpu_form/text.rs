//! Writes the code that one thread runs.

use super::PREFIX;
use super::functions::{Functions, Helper};
use super::homes::{Home, Homes};
use super::subscripts;
use super::traits::Traits;
use super::tree::*;
use crate::source::lexer::listed;

/// Larger helpers are inlined only if the compiler chooses to.
const MOST_INLINED_TOKENS: usize = 20_000;
const LOCAL: &str = "__local local";
/// Starts the name of the copy of each helper.
const HELPER: &str = "cpu__helper_";
/// Those that support.cl makes cheaper.
const ATOMICS: &str = "atomic_add atomic_or atomic_cmpxchg atom_add atom_cmpxchg";
/// What a helper that asks for its place is given.
const PLACE_PARAMETERS: &str = "const cpu__Block* cpu__block, int cpu__x, int cpu__y, int cpu__z";
const PLACE_ARGUMENTS: &str = "cpu__block, cpu__x, cpu__y, cpu__z";

pub(super) struct Text<'a> {
    pub functions: &'a Functions<'a>,
    pub homes: &'a Homes,
}

pub(super) fn helper(helper: &Helper, functions: &Functions) -> String {
    let Function { name, heading, parameters, pragma, shared, body } = &helper.function;
    let kind = if helper.tokens <= MOST_INLINED_TOKENS { "CPU__INLINE" } else { "static" };
    let result: Vec<&str> =
        heading.iter().map(String::as_str).filter(|word| !listed("static inline", word)).collect();
    let place = helper.traits.has(Traits::USES_INDEX).then(|| PLACE_PARAMETERS.to_owned());
    let parameters: Vec<String> = parameters
        .iter()
        .map(|&parameter| functions.variables[parameter].declaration())
        .chain(place)
        .collect();
    let text = Text { functions, homes: &Homes::default() };
    let code = format!("{pragma}{}", text.statements(shared.iter().chain(body)));
    format!("\n{kind} {} {HELPER}{name}({})\n{}\n", result.join(" "), parameters.join(", "), braced(&code))
}

pub(super) fn braced(code: &str) -> String {
    let lines: String = code.lines().map(|line| format!("    {line}\n")).collect();
    format!("{{\n{lines}}}")
}

impl Text<'_> {
    pub fn expression(&self, expression: &Expr) -> String {
        let of = |operand: &Expr| self.expression(operand);
        let list = |items: &[Expr]| items.iter().map(of).collect::<Vec<_>>();
        match expression {
            Expr::Word(text) => text.clone(),
            Expr::Variable(variable) if self.homes.is(*variable, Home::Kept) => {
                format!("{}[cpu__slot].value", self.functions.variables[*variable].name)
            }
            Expr::Shared(variable) if self.functions.variables[*variable].has(LOCAL) => {
                format!("(*({0}*)(size_t){PREFIX}{0})", self.functions.variables[*variable].name)
            }
            Expr::Variable(variable) | Expr::Shared(variable) => {
                self.functions.variables[*variable].name.clone()
            }
            Expr::Index { index, axis } => match index {
                Index::LocalId => format!("((size_t)cpu__{})", ["x", "y", "z"][*axis]),
                Index::GroupId => format!("((size_t)cpu__block->group[{axis}])"),
                Index::LocalSize => format!("((size_t)cpu__block->size[{axis}])"),
                Index::GroupCount => format!("((size_t)cpu__block->groups[{axis}])"),
            },
            Expr::Prefix { operator, operand } => format!("{operator} {}", of(operand)),
            Expr::Postfix { operand, operator } => format!("{}{operator}", of(operand)),
            Expr::Cast { ty, operand } => format!("({ty}){}", of(operand)),
            Expr::Member { object, is_arrow, field } => {
                format!("{}{}{field}", of(object), if *is_arrow { "->" } else { "." })
            }
            Expr::Element { array, subscript } => {
                format!(
                    "{}[{}]",
                    of(array),
                    of(subscripts::widened(subscript, self.functions).as_ref().unwrap_or(subscript))
                )
            }
            Expr::Binary { left, operator, right } => format!("{} {operator} {}", of(left), of(right)),
            Expr::Choice { condition, then, otherwise } => {
                format!("{} ? {} : {}", of(condition), of(then), of(otherwise))
            }
            Expr::Call { function, arguments } => {
                let (helper, mut arguments) = (self.functions.helper(function), list(arguments));
                if helper.is_some_and(|helper| helper.traits.has(Traits::USES_INDEX)) {
                    arguments.push(PLACE_ARGUMENTS.into());
                }
                let prefix = match helper {
                    Some(_) => HELPER,
                    None if listed(ATOMICS, function) => PREFIX,
                    None => "",
                };
                format!("{prefix}{function}({})", arguments.join(", "))
            }
            Expr::Parentheses(inner) => format!("({})", of(inner)),
            Expr::Braces(items) => format!("{{{}}}", list(items).join(", ")),
        }
    }

    pub fn statements<'s>(&self, statements: impl IntoIterator<Item = &'s Stmt>) -> String {
        statements.into_iter().map(|statement| self.statement(statement) + "\n").collect()
    }

    fn body(&self, statements: &[Stmt]) -> String {
        braced(&self.statements(statements))
    }

    pub fn declaration(&self, variable: VariableId, value: Option<&Expr>) -> String {
        let declared = &self.functions.variables[variable];
        if declared.has(LOCAL) {
            // It lies on the stack, under the name of its type. PoCL crashes on a vector of addresses of local variables.
            let (declaration, name) = (declared.declaration(), &declared.name);
            return format!(
                "typedef {declaration};\nchar {PREFIX}{name}[sizeof({name})] __attribute__((aligned(128)));"
            );
        }
        let Some(value) = value else {
            return if self.homes.is(variable, Home::Kept) {
                String::new()
            } else {
                declared.declaration() + ";"
            };
        };
        let (name, text) = (&declared.name, self.expression(value));
        if !self.homes.is(variable, Home::Kept) {
            format!("{} = {text};", declared.declaration())
        } else if declared.rank > 0 || matches!(value, Expr::Braces(_)) {
            format!("{name}[cpu__slot] = ({PREFIX}{name}){{{text}}};")
        } else {
            format!("{name}[cpu__slot].value = {text};")
        }
    }

    fn statement(&self, statement: &Stmt) -> String {
        let optional =
            |part: &Option<Expr>| part.as_ref().map_or(String::new(), |part| self.expression(part));
        match statement {
            Stmt::Block(statements) => self.body(statements),
            Stmt::Declare { variable, value } => self.declaration(*variable, value.as_ref()),
            Stmt::Evaluate(expression) => self.expression(expression) + ";",
            Stmt::If { condition, then, otherwise, .. } => {
                let rest = if otherwise.is_empty() {
                    String::new()
                } else {
                    format!(" else {}", self.body(otherwise))
                };
                format!("if ({}) {}{rest}", self.expression(condition), self.body(then))
            }
            Stmt::Loop(parts) => {
                let pragma =
                    parts.unroll.as_ref().map_or(String::new(), |unroll| format!("#pragma {unroll}\n"));
                let (condition, step, body) =
                    (optional(&parts.condition), optional(&parts.step), self.body(&parts.body));
                if parts.is_do {
                    return format!("{pragma}do {body} while ({condition});");
                }
                braced(&format!(
                    "{}{pragma}for (; {condition}; {step}) {body}",
                    self.statements(&parts.start)
                ))
            }
            Stmt::Switch { value, body } => {
                format!("switch ({}) {}", self.expression(value), self.body(body))
            }
            Stmt::Case(Some(value)) => format!("case {}:;", self.expression(value)),
            Stmt::Case(None) => "default:;".into(),
            Stmt::Label(label) => format!("{label}:;"),
            Stmt::Goto(label) => format!("goto {label};"),
            Stmt::Jump(Jump::Break) => "break;".into(),
            Stmt::Jump(Jump::Continue) => "continue;".into(),
            Stmt::Jump(Jump::Return) => "return;".into(),
            Stmt::Result(value) => format!("return {};", self.expression(value)),
            Stmt::Repeat(_) | Stmt::Barrier => "#error a thread cannot run this by itself".into(),
        }
    }
}
