//! Keeps the order in which nvcc evaluates operands, where C leaves it open and it matters.
//!
//! C++17 evaluates the right side of an assignment first. In all else nvcc goes from left to right. An operand that acts on
//! a later one is therefore saved first:
//!
//! ```text
//! items[count] = next(&count)      (first = next(&count), items[count] = first)
//! both(i++, i++)                   (first = i++, both(first, i++))
//! ```
//!
//! Calls that meet only in memory are left as they are between left and right, which is how Clang evaluates them in every OpenCL compiler.

use super::{Lowered, PassContext};
use crate::migrate::analysis::operands::{Direction, Effects, Operands, Use, uses};
use crate::migrate::remark::{Reason, Refusable};
use crate::migrate::tree::*;

pub(super) fn run(context: &PassContext, lowered: &mut Lowered) -> Refusable<()> {
    let Lowered { initialisers, body, .. } = lowered;
    let operands = context.operands();
    initialisers.iter_mut().map(|(_, value)| value).chain([body]).try_for_each(|code| order(&operands, code))
}

fn order(operands: &Operands, node: &mut Node) -> Refusable<()> {
    let mut saves = match &node.kind {
        Kind::Substitute { .. } => return Ok(()),
        _ => save_earlier(operands, node)?,
    };
    // A store that was split is never printed whole.
    let inner =
        if matches!(node.kind, Kind::NewValue { .. }) { node.children_mut().remove(0) } else { &mut *node };
    let saved = saves.iter_mut().map(|(_, value)| value);
    inner.children_mut().into_iter().chain(saved).try_for_each(|child| order(operands, child))?;
    if !saves.is_empty() {
        let (span, ty) = (node.span.clone(), node.ty.clone());
        *node = Node::new(Kind::Ordered { saves, then: node.take().into() }, span, ty);
    }
    Ok(())
}

/// Whether a side effect may be among its operands.
fn acts(node: &Node) -> bool {
    node.children().len() > 1
        && node.all().skip(1).any(|part| part.target().is_some() || part.callee().is_some())
}

/// Puts a temporary in the place of each operand up to the last that acts on a later one.
fn save_earlier(operands: &Operands, node: &mut Node) -> Refusable<Vec<(Temporary, Node)>> {
    let Some((uses, direction)) = uses(operands.program, node) else { return Ok(Vec::new()) };
    if !acts(node) {
        return Ok(Vec::new());
    }
    // `n += f(&n)` reads `n` last, but may be written as `n = convert(n + f(&n))`.
    let rereads = matches!(&node.kind, Kind::Assign { operator: Some(operator), target, value }
        if operator.is_shift() || target.ty != value.ty);
    let is_split = matches!(node.kind, Kind::Call { flag: Some(_), .. });
    let (at, is_array) = (node.span.start, node.is_list() && node.ty.is_array());
    let mut children: Vec<(&mut Node, Use)> = node.children_mut().into_iter().zip(uses).collect();
    if direction == Direction::RightFirst {
        children.reverse();
    }
    let effects: Vec<Effects> = children
        .iter()
        .map(|(child, how)| operands.effects(child, if rereads { Use::Value } else { *how }))
        .collect();
    let conflict =
        if direction == Direction::RightFirst { Effects::may_conflict } else { Effects::share_variable };
    let acts_on_later =
        |&first: &usize| effects[first + 1..].iter().any(|later| conflict(&effects[first], later));
    let Some(last) = (0..effects.len()).rfind(acts_on_later) else { return Ok(Vec::new()) };
    if is_split || is_array {
        let why = "one of these values changes what another uses; compute them in statements of their own";
        return Err(Reason::Construct.at(at, why));
    }
    let is_fixed =
        |child: &Node| child.value.is_some() || child.is_substitute() || child.unconverted().is_text();
    let earlier = children.into_iter().take(last + 1).filter(|(child, _)| !is_fixed(child));
    Ok(earlier
        .map(|(child, how)| if how == Use::Place { child.save_address() } else { child.save() })
        .collect())
}
