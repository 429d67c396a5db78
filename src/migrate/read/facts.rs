//! What is true of a function as a whole. Each fact errs on the side of "no", but for `is_collective`.

use crate::migrate::tree::*;
use crate::migrate::warps;

pub(super) fn of(program: &Program, function: &Function) -> Facts {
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
    let nodes = || function.initialisers.iter().flat_map(|(_, value)| value.all()).chain(body.all());
    let is_own = |target: &Node| match target.root() {
        Some(root) => {
            let variable = &program.variables[root];
            variable.storage == Storage::Private
                && variable.ty.referent().is_none()
                && !function.captures.contains(&root)
        }
        None => {
            function.is_constructor
                && matches!(target.bare(), Node { kind: Kind::Member(..), children, .. } if children[0].kind == Kind::This)
        }
    };
    let callee = |node: &Node| {
        if let Kind::Call(callee) = node.kind { Some(program.functions[callee].facts) } else { None }
    };
    let is_pure = nodes()
        .all(|node| node.target().is_none_or(is_own) && callee(node).is_none_or(|facts| facts.is_pure));
    let takes_address = nodes()
        .any(|node| node.kind == Kind::Unary("&".into()) || node.ty.is_array() && node.root().is_some());
    let varies = |node: &Node| {
        matches!(node.kind, Kind::Index("get_local_id"))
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
            !matches!(part.kind, Kind::Member(..) | Kind::Subscript | Kind::Unary(_) | Kind::Call(_))
        };
        node.kind != Kind::Return || node.all().all(is_direct)
    };
    let result_can_be_copy = function.result.referent().is_none_or(|ty| {
        function.this.is_none() && is_small_constant(ty) && body.all().all(returns_parameter)
    });
    let is_formula = matches!(&body.children[..], [only] if only.kind == Kind::Return && only.children.iter().all(|value| is_harmless(program, value)));
    Facts {
        is_collective: nodes().any(|node| node.is_collective),
        is_pure,
        is_uniform: is_pure && function.captures.is_empty() && !takes_address && !nodes().any(varies),
        is_harmless: is_pure && is_formula && function.captures.is_empty() && !function.is_constructor,
        takes_copies: is_pure
            && !takes_address
            && result_can_be_copy
            && function.result.pointee().is_none()
            && parameters().filter_map(Type::referent).all(is_small_constant),
    }
}

/// Whether a work-item that CUDA would not run here can evaluate it all the same: it reads only
/// private variables, changes nothing and cannot fault.
pub(in crate::migrate) fn is_harmless(program: &Program, expression: &Node) -> bool {
    expression.all().all(|node| match &node.kind {
        Kind::Literal | Kind::Constant | Kind::Null | Kind::Enumerator(..) | Kind::Index(_) | Kind::Empty | Kind::Lambda
        | Kind::Parentheses | Kind::Implicit | Kind::Cast | Kind::Conditional | Kind::DefaultArgument | Kind::Copy
        | Kind::List | Kind::This => true,
        Kind::Fresh { .. } => node.ty.element().record().is_none_or(|record| program.records[record].fields.iter().all(|field| field.initialiser.is_none())),
        Kind::Variable(variable) => {
            let Variable { storage, ty, .. } = &program.variables[*variable];
            let is_empty = |ty: &Type| ty.record().is_some_and(|record| program.records[record].fields.is_empty());
            ty.referent().is_none_or(is_empty) && (ty.is_array() || matches!(storage, Storage::Private | Storage::Constant | Storage::Symbol))
        }
        Kind::Member(..) => node.children[0].ty.pointee().is_none(),
        Kind::Unary(operator) => matches!(operator.as_str(), "+" | "-" | "~" | "!" | "&"),
        Kind::Binary(operator) if (operator == "/" || operator == "%") && !node.ty.is_float() => {
            let divisor = node.children[1].unconverted();
            matches!(divisor.value, Some(Value::Integer(1..))) || matches!(divisor.kind, Kind::Member(..) if matches!(divisor.children[0].kind, Kind::Index("get_local_size" | "get_num_groups")))
        }
        Kind::Binary(_) => true,
        Kind::Call(callee) => program.functions[*callee].facts.is_harmless,
        _ => false,
    })
}

/// A store to volatile memory, which is how code that counts on a warp running in step is written.
pub(in crate::migrate) fn is_lockstep_store(program: &Program, node: &Node) -> bool {
    let is_elsewhere = |root: VariableId| {
        let variable = &program.variables[root];
        matches!(variable.storage, Storage::Private | Storage::Device) && variable.ty.referent().is_none()
    };
    node.target().is_some_and(|target| target.ty.is_volatile && !target.root().is_some_and(is_elsewhere))
}
