//! What is true of a function as a whole. Each fact errs on the side of "no", but for `is_collective`.

use std::collections::HashSet;

use super::effects::{is_harmless, is_lockstep_store};
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;
use crate::migrate::warps;

/// Sets the facts of each function, and marks the nodes that need barriers.
pub(crate) fn annotate(program: &mut DeviceProgram) {
    for number in program.callees_first.clone() {
        let mut function = std::mem::take(&mut program.functions[number]);
        for root in function.initialisers.iter_mut().map(|(_, value)| value).chain(&mut function.body) {
            mark(program, root);
        }
        function.facts = facts(program, &function);
        program.functions[number] = function;
    }
}

fn mark(program: &DeviceProgram, node: &mut Node) {
    if let Kind::Call { unused_object: Some(object), .. } = &node.kind
        && !can_be_left_out(program, object)
    {
        node.kind = Kind::Refused(
            Reason::Construct.at(node.span.start, "only a lambda that has a name can be called"),
        );
    }
    node.is_collective = program.calls_collective(node) || is_lockstep_store(program, node);
    node.children_mut().into_iter().for_each(|child| mark(program, child));
    node.is_collective |= node.children().iter().any(|child| child.is_collective);
    // The flow of control inside these is not taken apart.
    let what = match node.kind {
        Kind::Statements(_) => "a statement expression",
        Kind::Ordered { .. } => "a placement `new`",
        Kind::Group { .. } => "a destructor, or a `return` that runs one,",
        _ => return,
    };
    if node.is_collective {
        node.kind = Kind::Refused(Reason::Barrier.at(node.span.start, format!("{what} needs a barrier")));
    }
}

fn can_be_left_out(program: &DeviceProgram, object: &Node) -> bool {
    let may_act = |part: &Node| {
        part.target().is_some() || matches!(part.kind, Kind::Call { .. } | Kind::Opaque(_) | Kind::Refused(_))
    };
    is_harmless(program, object.unconverted()) || !object.all().any(may_act)
}

/// Whether it is a barrier, or does nothing but call one.
pub(crate) fn is_barrier(program: &DeviceProgram, function: &Function) -> bool {
    let Some(body) = &function.body else {
        return warps::operation(&function.full_name) == Some(warps::Operation::Barrier);
    };
    let [Node { kind: Kind::Expression(only), .. }] = body.children()[..] else { return false };
    only.bare().callee().is_some_and(|callee| is_barrier(program, &program.functions[callee]))
}

/// The functions that have barriers, and all that these call.
pub(crate) fn near_barriers(program: &DeviceProgram) -> HashSet<FunctionId> {
    let mut found = HashSet::new();
    for &number in program.callees_first.iter().rev() {
        let function = &program.functions[number];
        if function.facts.is_collective || found.contains(&number) {
            found.insert(number);
            found.extend(function.nodes().filter_map(Node::callee));
        }
    }
    found
}

fn facts(program: &DeviceProgram, function: &Function) -> Facts {
    let parameters = || function.parameters.iter().map(|&parameter| &program.variables[parameter].ty);
    let Some(body) = &function.body else {
        let is_collective = warps::operation(&function.full_name).is_some();
        let takes_values = !function.parameters.is_empty() && parameters().all(|ty| ty.depth() == 0);
        let is_pure = !is_collective && takes_values && function.result.shape != Shape::Void;
        return Facts {
            is_collective,
            is_pure,
            is_uniform: is_pure,
            is_harmless: is_pure,
            takes_copies: false,
        };
    };

    let is_own = |target: &Node| match target.root() {
        Some(root) => {
            let variable = &program.variables[root];
            variable.storage == Storage::Private
                && variable.ty.referent().is_none()
                && !function.captures.contains(&root)
        }
        None => {
            function.is_constructor
                && matches!(target.bare(), Node { kind: Kind::Member { object, .. }, .. } if object.is_this())
        }
    };
    let callee = |node: &Node| node.callee().map(|callee| program.functions[callee].facts);
    let is_pure = function
        .nodes()
        .all(|node| node.target().is_none_or(is_own) && callee(node).is_none_or(|facts| facts.is_pure));
    let takes_address = function
        .nodes()
        .any(|node| node.is_unary(Unary::Address) || node.ty.is_array() && node.root().is_some());
    let varies = |node: &Node| {
        matches!(node.kind, Kind::Index(IndexVariable::ThreadIdx))
            || node.ty.is_volatile
            || callee(node).is_some_and(|facts| !facts.is_uniform)
    };
    let is_small_constant = |ty: &Type| {
        ty.is_const
            && !ty.is_volatile
            && !ty.is_array()
            && ty.record().is_none_or(|record| program.records[record].bytes <= 32)
    };
    let returns_parameter = |node: &Node| {
        let is_direct = |part: &Node| {
            !matches!(
                part.kind,
                Kind::Member { .. } | Kind::Subscript { .. } | Kind::Unary { .. } | Kind::Call { .. }
            )
        };
        !matches!(node.kind, Kind::Return(_)) || node.all().all(is_direct)
    };
    let result_can_be_copy = function.result.referent().is_none_or(|ty| {
        function.this.is_none() && is_small_constant(ty) && body.all().all(returns_parameter)
    });
    let is_formula = match body.children()[..] {
        [Node { kind: Kind::Return(value), .. }] => value.iter().all(|value| is_harmless(program, value)),
        _ => false,
    };
    Facts {
        is_collective: function.nodes().any(|node| node.is_collective),
        is_pure,
        is_uniform: is_pure
            && function.captures.is_empty()
            && !takes_address
            && !function.nodes().any(varies),
        is_harmless: is_pure && is_formula && function.captures.is_empty() && !function.is_constructor,
        takes_copies: is_pure
            && !takes_address
            && result_can_be_copy
            && function.result.pointee().is_none()
            && parameters().filter_map(Type::referent).all(is_small_constant),
    }
}
