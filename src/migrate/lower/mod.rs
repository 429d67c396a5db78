//! The passes that rewrite a function until OpenCL can run it as CUDA does. Each takes a tree and leaves a tree.
//!
//! A pass is one file with a function `run`, and one entry in [`PASSES`]. It keeps the id and the span of each
//! node that it keeps, so the analyses stay true and the author's text stays in the port.

mod hoisting;
mod masking;
mod negation;
mod ordering;
mod regrouping;
#[cfg(test)]
mod tests;

use super::analysis::flow::{self, Flow, Participation};
use super::analysis::operands::Operands;
use super::analysis::{addresses, facts, obstacles};
use super::remark::Refusable;
use super::source::Source;
use super::tree::*;
use std::collections::HashSet;

type Pass = fn(&PassContext, &mut Lowered) -> Refusable<()>;

/// In the order in which they run.
const PASSES: [(&str, Pass); 5] = [
    ("negation", negation::run),
    ("masking", masking::run),
    ("hoisting", hoisting::run),
    ("ordering", ordering::run),
    ("regrouping", regrouping::run),
];

/// What is known of the copy of a function that is being lowered.
pub(super) struct PassContext<'a> {
    pub program: &'a DeviceProgram,
    pub function: &'a Function,
    pub flow: &'a Flow,
    pub reach: Participation,
    pub is_kernel: bool,
    /// It has barriers, or is called by a function that has.
    pub is_near_barriers: bool,
    /// Its variables that a pointer may lead to.
    pub escaped: &'a HashSet<VariableId>,
}

impl PassContext<'_> {
    fn operands(&self) -> Operands<'_> {
        Operands { program: self.program, escaped: self.escaped }
    }
}

/// A function's code, and what the passes ask of the printer.
pub(super) struct Lowered {
    pub initialisers: Vec<(usize, Node)>,
    pub body: Node,
    /// The flag of the work-items that have not returned. It is a parameter if the function's reach is masked.
    pub active: Option<Temporary>,
    /// Holds the result of a work-item that has returned and has barriers still to go through.
    pub returned: Option<Temporary>,
    /// Parts of the port's support code that no node names.
    pub support: Vec<&'static str>,
    /// The tokens whose values a pass went by.
    pub evaluated: Vec<Span>,
}

/// `watch` is shown the code after each pass, with the name of the pass.
pub(super) fn lower(
    context: &PassContext,
    body: &Node,
    mut watch: impl FnMut(&str, &Lowered),
) -> Refusable<Lowered> {
    let mut lowered = Lowered {
        initialisers: context.function.initialisers.clone(),
        body: body.clone(),
        active: None,
        returned: None,
        support: Vec::new(),
        evaluated: Vec::new(),
    };
    for (name, pass) in PASSES {
        pass(context, &mut lowered)?;
        watch(name, &lowered);
    }
    Ok(lowered)
}

/// Shows each of the author's functions as it is, and after each pass that changes it. A function that is no kernel
/// is shown as it would be for callers that are not masked and whose arguments vary.
pub(super) fn dump_passes(program: &DeviceProgram, source: &Source, kernels: &[FunctionId]) -> String {
    let (near_barriers, mut text) = (facts::near_barriers(program), String::new());
    for &number in &program.callees_first {
        let (function, is_kernel) = (&program.functions[number], kernels.contains(&number));
        let (Some(body), true) = (&function.body, source.is_users(function.name_token)) else { continue };
        let mut shown = dump(program, body);
        text += &format!("== {} as read\n{shown}", function.full_name);
        let uniform = if is_kernel { &function.parameters[..] } else { &[] };
        let outcome = flow::analyse(program, function, uniform, Participation::All).and_then(|flow| {
            let is_near_barriers = near_barriers.contains(&number);
            let context = PassContext {
                program,
                escaped: &addresses::escapes(program, body).iter().map(|escape| escape.variable).collect(),
                function,
                flow: &flow,
                reach: Participation::All,
                is_kernel,
                is_near_barriers,
            };
            lower(&context, obstacles::usable_body(function)?, |pass, lowered| {
                let now = dump(program, &lowered.body);
                if now != shown {
                    text += &format!("== {} after {pass}\n{now}", function.full_name);
                    shown = now;
                }
            })
        });
        if let Err(problem) = outcome {
            text += &format!("== {} is refused: {}\n", function.full_name, problem.message);
        }
    }
    text
}

/// A statement that has no text of the author's, in the place of the one at the token `at`.
fn added(kind: Kind, at: usize) -> Node {
    Node::statement(kind, at..at)
}

fn group(layout: Arrangement, span: Span, statements: Vec<Node>) -> Node {
    Node::statement(Kind::Group { layout, statements }, span)
}

/// A statement on a new line, indented like the token `at`.
fn inserted(kind: Kind, at: usize) -> Node {
    group(Arrangement::Inserted, at..at, vec![added(kind, at)])
}

/// `within && condition`.
fn flag_value(within: Option<Temporary>, condition: Option<Node>, at: usize) -> Box<Node> {
    Node::new(Kind::Flag { within, condition: condition.map(Box::new) }, at..at, Shape::Bool.into()).into()
}

/// Declares a flag that is `within && condition`.
fn new_flag(flag: Temporary, within: Option<Temporary>, condition: Option<Node>, at: usize) -> Node {
    added(Kind::Save { temporary: flag, value: flag_value(within, condition, at) }, at)
}

/// Declares the flag of the work-items that are `within` one flag and lack `taken`.
fn opposite_flag(taken: Temporary, within: Option<Temporary>, at: usize) -> (Temporary, Node) {
    let not_taken = Temporary::new("not_taken");
    let condition = taken.read(Shape::Bool.into(), at).under(Unary::Not, Shape::Bool.into());
    (not_taken, new_flag(not_taken, within, Some(condition), at))
}
