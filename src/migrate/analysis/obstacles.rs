//! What OpenCL C has no way to say, wherever it stands.

use crate::migrate::remark::{Problem, Reason, Refusable};
use crate::migrate::tree::*;

pub(crate) const NO_FUNCTION_POINTERS: &str = "OpenCL has no function pointers";

/// Why this node itself cannot be translated.
pub(crate) fn of_node(node: &Node) -> Option<Problem> {
    let at = node.span.start;
    Some(match &node.kind {
        Kind::Refused(problem) => problem.clone(),
        Kind::Opaque(Construct::FunctionPointer) => Reason::Indirect.at(at, NO_FUNCTION_POINTERS),
        Kind::Opaque(Construct::Launch) => {
            Reason::Launch.at(at, "an OpenCL 1.2 kernel cannot launch another")
        }
        Kind::Opaque(Construct::Recursion { function }) => {
            Reason::Recursion.at(at, format!("`{function}` calls itself, which OpenCL does not allow"))
        }
        Kind::Opaque(Construct::Heap) => Reason::Library.at(at, "OpenCL has no device heap"),
        Kind::Opaque(Construct::Assembly) => Reason::Assembly.at(at, "this inline PTX is not translated"),
        _ => return None,
    })
}

/// Why a function cannot be translated, whatever is in its body.
pub(crate) fn of_function(function: &Function) -> Option<Problem> {
    if function.is_variadic {
        return Some(Reason::Construct.at(function.name_token, "OpenCL has no functions that take `...`"));
    }
    function.problem.clone()
}

/// Refuses the first node in `root` that cannot be translated.
pub(crate) fn require_none(root: &Node) -> Refusable<()> {
    root.all().find_map(of_node).map_or(Ok(()), Err)
}

/// The body of a function, if nothing stands in the way of lowering it.
pub(crate) fn usable_body(function: &Function) -> Refusable<&Node> {
    // An unknown name is the cause of whatever else went wrong.
    of_function(function).map_or(Ok(()), Err)?;
    let Some(body) = &function.body else {
        return Err(Reason::Undefined.at(function.name_token, format!("`{}` has no body", function.name)));
    };
    require_none(body)?;
    if function.facts.is_collective && (function.is_constructor || function.result.referent().is_some()) {
        let why = "a constructor, or a function that returns a reference, needs a barrier";
        return Err(Reason::Barrier.at(function.name_token, why));
    }
    body.all().try_for_each(require_whole)?;
    Ok(body)
}

/// Clang leaves out a statement that it cannot compile, and does not always say so.
fn require_whole(block: &Node) -> Refusable<()> {
    let Kind::Block(statements) = &block.kind else { return Ok(()) };
    let closing_brace = block.span.end - 1..block.span.end;
    let mut next = block.span.start + 1;
    let written = statements.iter().map(|statement| &statement.span).filter(|span| !span.is_empty());
    for span in written.chain([&closing_brace]) {
        if span.start != next {
            return Err(Reason::Invalid.at(next.min(span.start), "libclang could not read this statement"));
        }
        next = span.end;
    }
    Ok(())
}
