//! Moves barriers and warp operations out of expressions, so that masked work-items reach them too.

use super::{Emitter, Outcome};
use crate::migrate::read::{is_harmless, is_lockstep_store};
use crate::migrate::remark::Reason;
use crate::migrate::text::{Code, code};
use crate::migrate::tree::*;
use crate::migrate::warps::BARRIER;

impl<'a> Emitter<'a> {
    /// `value`, or zero in a work-item that must not evaluate it.
    pub(super) fn masked_value(
        &mut self,
        value: Code,
        node: &Node,
        ty: &Type,
        flag: Option<&str>,
    ) -> Outcome<Code> {
        match flag.filter(|_| {
            !is_harmless(self.program, node)
                && !self.frame.hoisted.contains_key(&std::ptr::from_ref(node.bare()))
        }) {
            Some(flag) => Ok(code![
                format!("{flag} ? "),
                self.parenthesised_if_loose(node, value),
                " : ",
                self.zero(ty, node.span.start)?
            ]),
            None => Ok(value),
        }
    }

    pub(super) fn masked_condition(&mut self, condition: &'a Node, flag: Option<&str>) -> Outcome<Code> {
        let test = self.condition(condition)?;
        let is_loose = matches!(&condition.unconverted().kind, Kind::Binary(operator) if !matches!(operator.as_str(), "<" | "<=" | ">" | ">=" | "==" | "!=" | "&&"))
            || matches!(condition.unconverted().kind, Kind::Conditional | Kind::Assign(_));
        let test = if is_loose { code!["(", test, ")"] } else { test };
        Ok(code![flag.map_or(String::new(), |flag| format!("{flag} && ")), test])
    }

    /// Flags for the work-items that take a condition, and for those that do not.
    pub(super) fn fork(
        &mut self,
        condition: &'a Node,
        flag: Option<&str>,
        has_other: bool,
        steps: &mut Vec<Code>,
    ) -> Outcome<[String; 2]> {
        self.hoist(condition, flag, steps)?;
        let (taken, other) =
            (self.temporary("taken"), if has_other { self.temporary("not_taken") } else { String::new() });
        steps.push(code![format!("bool {taken} = "), self.masked_condition(condition, flag)?, ";"]);
        let outer = flag.map_or(String::new(), |flag| format!("{flag} && "));
        steps.extend(has_other.then(|| code![format!("bool {other} = {outer}!{taken};")]));
        Ok([taken, other])
    }

    /// Moves the parts of an expression that need barriers into `steps`, unless all work-items run them anyway.
    pub(super) fn hoist(&mut self, node: &'a Node, flag: Option<&str>, steps: &mut Vec<Code>) -> Outcome<()> {
        if !node.is_collective {
            return Ok(());
        }
        let (at, before) = (node.span.start, steps.len());
        let is_or = node.kind == Kind::Binary("||".into());
        if (is_or || node.kind == Kind::Conditional || node.kind == Kind::Binary("&&".into()))
            && node.children[1..].iter().any(|arm| arm.is_collective)
        {
            let flags = self.fork(&node.children[0], flag, is_or || node.children.len() > 2, steps)?;
            self.frame.hoisted.insert(&node.children[0], flags[0].clone());
            return node.children[1..]
                .iter()
                .zip(&flags[usize::from(is_or)..])
                .try_for_each(|(arm, flag)| self.hoist(arm, Some(flag), steps));
        }
        node.children.iter().try_for_each(|child| self.hoist(child, flag, steps))?;
        if steps.len() > before
            && (node.kind == Kind::Binary(",".into())
                || node.kind == Kind::List && node.all().any(|part| part.target().is_some()))
        {
            return Err(Reason::Barrier.at(at, "this list has a barrier or warp operation in it"));
        }
        let is_call =
            matches!(node.kind, Kind::Call(callee) if self.program.functions[callee].facts.is_collective);
        if is_lockstep_store(self.program, node) {
            return self.lockstep_store(node, flag, steps);
        } else if !is_call || flag.is_none() {
            return Ok(());
        }
        let call = self.call(node, flag)?;
        let name = if node.ty.shape == Shape::Void {
            steps.push(code![call, ";"]);
            "(void)0".into()
        } else {
            let name = self.temporary("result");
            steps.push(code![self.declare_like(node, &name)?, " = ", call, ";"]);
            name
        };
        self.frame.hoisted.insert(node, name);
        Ok(())
    }

    /// A warp that runs in step does all its loads, then all its stores.
    fn lockstep_store(&mut self, node: &'a Node, flag: Option<&str>, steps: &mut Vec<Code>) -> Outcome<()> {
        let target = &node.children[0];
        let name = self.temporary("stored");
        let declaration = self.declare_like(target, &name)?;
        let guard = flag.map_or(String::new(), |flag| format!("if ({flag}) "));
        self.require_repeatable(target)?;
        let value = if let Kind::Unary(operator) = &node.kind {
            let is_postfix = target.span.start == node.span.start;
            let old = format!("({name} {} 1)", if operator == "++" { "-" } else { "+" });
            self.frame.hoisted.insert(node, if is_postfix { old } else { name.clone() });
            code![self.expression(target)?, format!(" {} 1", &operator[..1])]
        } else {
            let value = self.assigned_value(node)?;
            self.frame.hoisted.insert(node, name.clone());
            value
        };
        let value = match flag {
            Some(flag) => code![format!("{flag} ? "), value, " : ", self.zero(&target.ty, node.span.start)?],
            None => value,
        };
        steps.push(code![declaration, " = ", value, ";"]);
        steps.push(code![BARRIER, ";"]);
        steps.push(code![guard, self.expression(target)?, format!(" = {name};")]);
        steps.push(code![BARRIER, ";"]);
        Ok(())
    }
}
