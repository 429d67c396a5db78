//! Calls: of the author's functions, of built-ins, and of what the migrator supplies itself.

use super::functions::Key;
use super::text::{Piece, Pieces, code};
use super::types::scalar_name;
use super::{Need, Printer, Refusable};
use crate::migrate::analysis::effects::{is_harmless, require_repeatable};
use crate::migrate::analysis::flow::Participation;
use crate::migrate::analysis::spaces::complete;
use crate::migrate::builtins::{self, Builtin, CType, Call, Space};
use crate::migrate::remark::Reason;
use crate::migrate::source::Source;
use crate::migrate::tree::*;
use crate::migrate::warps::{self, Operation};

const ASSERT: &str = "cuda_assert";

/// How a function with no body is translated.
pub(super) enum Supplied {
    Warp(Operation),
    Printf,
    Assert,
    /// `make_float4` and its kin.
    Vector,
    /// By [`builtins::lookup`], if at all.
    Table,
}

impl Supplied {
    pub fn of(program: &DeviceProgram, source: &Source, callee: &Function) -> Self {
        let takes_numbers =
            callee.parameters.iter().all(|&parameter| program.variables[parameter].ty.is_arithmetic());
        match callee.full_name.as_str() {
            "printf" => Self::Printf,
            "assert" | "__trap" | "__brkpt" => Self::Assert,
            name if name.starts_with("make_") && !source.is_users(callee.name_token) && takes_numbers => {
                Self::Vector
            }
            name => warps::operation(name).map_or(Self::Table, Self::Warp),
        }
    }
}

impl<'a> Printer<'a> {
    /// A function that returns a reference gives a pointer.
    pub(super) fn call(&mut self, node: &Node) -> Refusable<Pieces> {
        let Kind::Call { function: number, arguments: ref given, flag, .. } = node.kind else {
            return self.expression(node);
        };
        let (callee, at) = (&self.program.functions[number], node.span.start);
        if self.source.is_users(at) {
            self.site = at;
        }
        if callee.body.is_none() {
            return match Supplied::of(self.program, self.source, callee) {
                Supplied::Warp(operation) => {
                    self.warp_operation(node, given, &callee.full_name, operation, flag)
                }
                Supplied::Printf if self.is_for_runtime() => self.print_message(node, given),
                Supplied::Assert if self.is_for_runtime() => self.failure_message(node, given),
                Supplied::Printf => self.printf(node, given),
                Supplied::Assert => self.assert(node, given),
                Supplied::Vector => self.vector(node, given),
                Supplied::Table => self.builtin(node, given, callee),
            };
        }
        let (object, arguments) = given.split_at(usize::from(callee.takes_object()));
        if arguments.len() != callee.parameters.len() {
            return Err(Reason::Construct.at(at, format!("this call of `{}` is not translated", callee.name)));
        }
        let mut parts = Vec::new();
        if let (Some(object), Some(class)) = (object.first(), &callee.this) {
            let pointer = self.object_pointer(object, class)?;
            parts.push(self.masked_value(pointer, object, &class.pointer(), flag)?);
        }
        for (argument, &parameter) in arguments.iter().zip(&callee.parameters) {
            let ty = &self.program.variables[parameter].ty;
            parts.push(match ty.referent() {
                Some(referent) if !callee.facts.takes_copies => {
                    let address = self.address(argument)?;
                    self.masked_value(address, argument, &referent.pointer(), flag)?
                }
                referent => self.argument(argument, referent.unwrap_or(ty), flag)?,
            });
        }
        let is_uniform = |argument: &Node| {
            callee.facts.is_collective
                && self.frame.flow.uniform_arguments.has(argument)
                && (flag.is_none() || is_harmless(self.program, argument))
        };
        let uniform = arguments.iter().zip(&callee.parameters).filter(|(argument, _)| is_uniform(argument));
        let key = Key {
            function: number,
            binding: self.spaces.binding(callee, given),
            uniform: uniform.map(|(_, &parameter)| parameter).collect(),
            reach: if flag.is_some() { Participation::Masked } else { Participation::All },
        };
        let instance = self.instance(key)?;
        self.frame.keeps_address |= instance.keeps_address;
        parts.extend(flag.map(|flag| code![self.name_of(flag)]));
        for &need in &instance.needs {
            parts.push(code![match need {
                Need::Variable(variable) => match self.variable(variable)? {
                    (name, false)
                        if !self.program.variables[variable].ty.is_array()
                            && !self.is_given_by_value(variable) =>
                        format!("&{name}"),
                    (name, _) => name,
                },
                _ => self.need(need),
            }]);
        }
        Ok(self.written_call(node, &instance.name, given, parts))
    }

    fn argument(&mut self, argument: &Node, ty: &Type, flag: Option<Temporary>) -> Refusable<Pieces> {
        let value = self.expression(argument)?;
        self.masked_value(value, argument, ty, flag)
    }

    fn object_pointer(&mut self, object: &Node, class: &Type) -> Refusable<Pieces> {
        let own = object.ty.pointee().unwrap_or(&object.ty);
        let pointer = match object.ty.pointee() {
            Some(_) if self.is_in_constructor() && object.is_this() => code![format!("&{}", self.frame.this)],
            Some(_) => self.operand(object)?,
            None => self.address(object)?,
        };
        if own == class {
            return Ok(pointer);
        }
        let chain =
            if object.ty.pointee().is_some() { self.spaces.value(object) } else { self.spaces.place(object) };
        Ok(code![format!("({})", self.type_text(&class.pointer(), chain, "", object.span.start)?), pointer])
    }

    /// `name(parts)`, in the author's brackets and commas as far as they are there. The first parts stand for `given`.
    fn written_call(&self, node: &Node, name: &str, given: &[Node], parts: Vec<Pieces>) -> Pieces {
        let (source, span) = (self.source, &node.span);
        let first = given
            .first()
            .filter(|first| !first.span.is_empty())
            .map_or(span.end.saturating_sub(1), |first| first.span.start);
        let has_brackets =
            first > span.start + 1 && source.word(first - 1) == "(" && source.word(span.end - 1) == ")";
        let mut code = match has_brackets {
            true if first == span.start + 2 && source.word(span.start) == name => code![span.start..first],
            true => code![Pieces::swap(span.start..first - 1, name), Piece::Token(first - 1)],
            false if first == span.start || span.is_empty() => code![format!("{name}(")],
            false => code![Piece::Swap(span.start, format!("{name}("))],
        };
        for (number, part) in parts.into_iter().enumerate() {
            let comma = given
                .get(number)
                .filter(|given| !given.span.is_empty())
                .map(|given| given.span.start.saturating_sub(1));
            match comma.filter(|&comma| source.word(comma) == "," && comma >= span.start) {
                _ if number == 0 => {}
                Some(comma) => code.push(Piece::Token(comma)),
                None => code.push(", "),
            }
            code.push(part);
        }
        if has_brackets { code![code, Piece::Token(span.end - 1)] } else { code![code, ")"] }
    }

    pub(super) fn builtin_name(&mut self, builtin: Builtin, at: usize) -> Refusable<String> {
        match builtin {
            Builtin::Function { name, support, warning, .. } => {
                self.support.extend(support);
                warning.inspect(|warning| self.warn(Reason::System, at, warning));
                Ok(name)
            }
            Builtin::Refused { feature } => {
                let reason = match feature {
                    builtins::TEXTURE_FEATURES => Reason::Texture,
                    "device-side launches" => Reason::Launch,
                    _ => Reason::Library,
                };
                Err(reason.at(at, format!("there is no translation for {feature}")))
            }
        }
    }

    fn c_type(&self, ty: &Type, chain: &[Space]) -> CType {
        match &ty.shape {
            Shape::Bool => CType::Bool,
            Shape::Number(scalar) => CType::Number(*scalar),
            Shape::Vector(scalar, lanes) => CType::Vector(*scalar, *lanes),
            Shape::Pointer(inner) | Shape::Reference(inner) => {
                let chain = complete(chain.to_vec(), ty.depth());
                CType::Pointer(Box::new(self.c_type(inner, &chain[1..])), chain[0])
            }
            Shape::Record(record) => CType::Record(self.program.records[*record].name.clone()),
            _ => CType::Void,
        }
    }

    pub(super) fn lookup(&self, node: &Node, callee: &Function) -> Refusable<Builtin> {
        let (name, at, arguments) = (callee.full_name.as_str(), node.span.start, node.children());
        let types = callee.parameters.iter().map(|&parameter| &self.program.variables[parameter].ty);
        let chains = arguments.iter().map(|argument| self.spaces.value(argument));
        let parameters: Vec<CType> = types.zip(chains).map(|(ty, chain)| self.c_type(ty, &chain)).collect();
        let call = Call {
            name,
            parameters: &parameters,
            result: self.c_type(&callee.result, &self.spaces.value(node)),
        };
        // The compiler declares its own functions where they are first used.
        let is_users = self.source.is_users(callee.name_token) && !name.starts_with("__builtin_");
        match builtins::lookup(&call) {
            Some(builtin) if !is_users => Ok(builtin),
            _ => {
                callee.problem.clone().map_or(Ok(()), Err)?;
                let reason = if is_users { Reason::Undefined } else { Reason::Library };
                Err(reason.at(at, format!("`{name}` has no definition that can be translated")))
            }
        }
    }

    fn assert(&mut self, node: &Node, arguments: &[Node]) -> Refusable<Pieces> {
        self.warn(
            Reason::Assertion,
            node.span.start,
            "this prints its line where CUDA would stop the kernel with an error",
        );
        self.warp_support.insert(ASSERT.into());
        let line = self.source.device.place(&self.source.device.words[self.site]).line;
        let holds = arguments.first().map_or(Ok(code!["false"]), |condition| self.condition(condition))?;
        let parts = vec![holds, code![line.to_string()]];
        Ok(self.written_call(node, ASSERT, arguments, parts))
    }

    fn builtin(&mut self, node: &Node, arguments: &[Node], callee: &Function) -> Refusable<Pieces> {
        let (at, variables) = (node.span.start, &self.program.variables);
        let types = callee.parameters.iter().map(|&parameter| &variables[parameter].ty);
        let builtin = self.lookup(node, callee)?;
        let (casts_result, is_exact) = match builtin {
            Builtin::Function { cast_result, exact_arguments, .. } => (cast_result, exact_arguments),
            Builtin::Refused { .. } => (false, false),
        };
        let function = self.builtin_name(builtin, at)?;
        let mut parts = Vec::new();
        for (argument, ty) in arguments.iter().zip(types) {
            let inner = argument.unconverted();
            let is_typed_alike = inner.ty == *ty
                && !(matches!(
                    inner.kind,
                    Kind::Literal | Kind::Constant | Kind::Enumerator { .. } | Kind::Conditional { .. }
                ) && ty.scalar().is_some_and(|scalar| scalar.bytes() < 4));
            parts.push(match ty.scalar() {
                Some(scalar) if is_exact && !is_typed_alike => {
                    code![format!("({})", scalar_name(scalar)), self.operand(argument)?]
                }
                _ if ty.referent().is_some() => self.address(argument)?,
                _ => self.expression(argument)?,
            });
        }
        let cast = if casts_result { format!("({})", self.declare_like(node, "")?) } else { String::new() };
        Ok(code![cast, self.written_call(node, &function, arguments, parts)])
    }

    fn vector(&mut self, node: &Node, lanes: &[Node]) -> Refusable<Pieces> {
        let ty = format!("({})", self.type_name(&node.ty.shape.clone().into(), node.span.start)?);
        let parts = lanes.iter().map(|lane| self.expression(lane)).collect::<Refusable<Vec<_>>>()?;
        if node.ty.record().is_none() {
            return Ok(self.written_call(node, &ty, lanes, parts));
        }
        let head = node.span.start..lanes[0].span.start;
        Ok(code![
            Pieces::swap(head, ty + "{"),
            Pieces::join(parts, ", "),
            Piece::Swap(node.span.end - 1, "}".into())
        ])
    }

    fn warp_operation(
        &mut self,
        node: &Node,
        arguments: &[Node],
        name: &str,
        operation: Operation,
        flag: Option<Temporary>,
    ) -> Refusable<Pieces> {
        let has_mask = name.ends_with("_sync") || name == "__syncwarp";
        let (mask, mut given) = arguments.split_at(usize::from(has_mask));
        let mut parts = Vec::new();
        let function = match operation {
            Operation::Barrier => {
                mask.iter().try_for_each(|mask| require_repeatable(self.program, mask))?;
                return Ok(Pieces::swap(node.span.clone(), warps::BARRIER));
            }
            Operation::Shuffle(kind) => {
                // The mask only says which threads are sure to be there.
                mask.iter().try_for_each(|mask| self.require_unused(mask))?;
                format!("cuda_{kind}_{}", self.type_name(&node.ty.shape.clone().into(), node.span.start)?)
            }
            Operation::Vote { function, has_mask: takes_mask } => {
                given = arguments;
                parts.extend((takes_mask && !has_mask).then(|| code!["0xffffffff"]));
                parts.extend(given.is_empty().then(|| code!["1"]));
                function.to_owned()
            }
        };
        let is_as_written = parts.is_empty();
        for argument in given {
            parts.push(self.argument(argument, &argument.ty, flag)?);
        }
        if matches!(operation, Operation::Vote { .. }) {
            parts.push(code![flag.map_or("true".into(), |flag| self.name_of(flag))]);
        }
        parts.push(code![self.need(Need::Lanes)]);
        self.warp_support.insert(function.clone());
        if is_as_written && given.len() == arguments.len() {
            return Ok(self.written_call(node, &function, given, parts));
        }
        let head = node.span.start..given.first().map_or(node.span.end - 1, |first| first.span.start);
        Ok(code![
            Pieces::swap(head, function + "("),
            Pieces::join(parts, ", "),
            Piece::Token(node.span.end - 1)
        ])
    }

    /// For an argument that is left out. `__activemask()` is the one call that does nothing but wait.
    fn require_unused(&self, mask: &Node) -> Refusable<()> {
        let called = match &mask.unconverted().kind {
            Kind::Substitute { original, .. } => original.callee(),
            _ => mask.unconverted().callee(),
        };
        let is_active_mask =
            called.is_some_and(|callee| self.program.functions[callee].name == "__activemask");
        if is_active_mask { Ok(()) } else { require_repeatable(self.program, mask) }
    }

    fn printf(&mut self, node: &Node, arguments: &[Node]) -> Refusable<Pieces> {
        let refusal = |why: &str| Reason::Format.at(node.span.start, why);
        let format = arguments[0].unconverted();
        let mut statements = self.frame.function.into_iter().flat_map(Function::nodes);
        let is_unused = statements.any(
            |statement| matches!(&statement.kind, Kind::Expression(value) if value.bare().id == node.id),
        );
        if !format.is_text() || !is_unused {
            return Err(refusal("OpenCL's printf takes only a literal format, and returns something else"));
        }
        let mut text = Pieces::default();
        for token in format.span.clone() {
            let literal = opencl_format(self.source.word(token))
                .ok_or_else(|| refusal("OpenCL's printf has no such conversion"))?;
            text.push(Piece::Swap(token, literal));
        }
        let mut parts = vec![text];
        for argument in &arguments[1..] {
            if argument
                .ty
                .pointee()
                .is_some_and(|pointee| pointee.scalar().is_some_and(|scalar| scalar.bytes() == 1))
                && !argument.unconverted().is_text()
            {
                return Err(refusal("OpenCL's printf takes only literal strings"));
            }
            parts.push(self.expression(argument)?);
        }
        Ok(self.written_call(node, "printf", arguments, parts))
    }
}

/// A string literal with its length modifiers as OpenCL has them.
fn opencl_format(literal: &str) -> Option<String> {
    let (mut text, mut rest) = (String::new(), literal.strip_prefix('"').map(|_| literal)?);
    while let Some((before, after)) = rest.split_once('%') {
        let length = after.find(|c: char| !matches!(c, '0'..='9' | '-' | '+' | ' ' | '#' | '.'))?;
        let conversion =
            length + after[length..].find(|c: char| !matches!(c, 'h' | 'l' | 'z' | 'j' | 't'))?;
        let modifier = match (&after[length..conversion], after[conversion..].chars().next()?) {
            ("" | "l", 'f' | 'F' | 'e' | 'E' | 'g' | 'G' | 'a' | 'A') | ("", 'c' | 's' | 'p' | '%') => "",
            (short @ ("" | "h" | "hh"), 'd' | 'i' | 'u' | 'o' | 'x' | 'X') => short,
            (_, 'd' | 'i' | 'u' | 'o' | 'x' | 'X') => "l",
            _ => return None,
        };
        text += &format!("{before}%{}{modifier}{}", &after[..length], &after[conversion..=conversion]);
        rest = &after[conversion + 1..];
    }
    Some(text + rest)
}
