//! Calls: of the author's functions, of built-ins, and of what the migrator supplies itself.

use super::functions::Key;
use super::spaces::complete;
use super::types::scalar_name;
use super::{Emitter, Need, Outcome};
use crate::migrate::builtins::{self, Builtin, CType, Call, Space};
use crate::migrate::read::is_harmless;
use crate::migrate::remark::Reason;
use crate::migrate::text::{Bit, Code, code};
use crate::migrate::tree::*;
use crate::migrate::warps::{self, Operation};

const ASSERT: &str = "cuda_assert";

impl<'a> Emitter<'a> {
    /// With a flag, all work-items make the call, and only flagged ones evaluate its arguments.
    /// A function that returns a reference gives a pointer.
    pub(super) fn call(&mut self, node: &'a Node, flag: Option<&str>) -> Outcome<Code> {
        let Kind::Call(number) = node.kind else { return self.expression(node) };
        let (callee, at) = (&self.program.functions[number], node.span.start);
        if self.source.is_users(at) {
            self.site = at;
        }
        if callee.body.is_none() {
            return self.builtin(node, callee, flag);
        }
        let has_object = callee.this.is_some() && !callee.is_constructor;
        let (object, arguments) = node.children.split_at(usize::from(has_object));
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
        let binding = self.frame.spaces.binding(callee, &node.children);
        let key = Key {
            function: number,
            binding,
            uniform: arguments.iter().map(is_uniform).collect(),
            is_masked: flag.is_some(),
        };
        let instance = self.instance(key)?;
        self.frame.keeps_address |= instance.keeps_address;
        parts.extend(flag.map(|flag| code![flag]));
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
        Ok(self.written_call(node, &instance.name, &node.children, parts))
    }

    fn argument(&mut self, argument: &'a Node, ty: &Type, flag: Option<&str>) -> Outcome<Code> {
        let value = self.expression(argument)?;
        self.masked_value(value, argument, ty, flag)
    }

    fn object_pointer(&mut self, object: &'a Node, class: &Type) -> Outcome<Code> {
        let is_constructor = self.frame.function.is_some_and(|function| function.is_constructor);
        let own = object.ty.pointee().unwrap_or(&object.ty);
        let pointer = match object.ty.pointee() {
            Some(_) if is_constructor && object.kind == Kind::This => code![format!("&{}", self.frame.this)],
            Some(_) => self.operand(object)?,
            None => self.address(object)?,
        };
        if own == class {
            return Ok(pointer);
        }
        let chain = if object.ty.pointee().is_some() {
            self.frame.spaces.value(object)
        } else {
            self.frame.spaces.place(object)
        };
        Ok(code![format!("({})", self.type_text(&class.pointer(), chain, "", object.span.start)?), pointer])
    }

    /// `name(parts)`, in the author's brackets and commas as far as they are there. The first parts stand for `given`.
    fn written_call(&self, node: &Node, name: &str, given: &[Node], parts: Vec<Code>) -> Code {
        let (source, span) = (self.source, &node.span);
        let first = given
            .first()
            .filter(|first| !first.span.is_empty())
            .map_or(span.end.saturating_sub(1), |first| first.span.start);
        let has_brackets =
            first > span.start + 1 && source.word(first - 1) == "(" && source.word(span.end - 1) == ")";
        let mut code = match has_brackets {
            true if first == span.start + 2 && source.word(span.start) == name => code![span.start..first],
            true => code![Code::swap(span.start..first - 1, name), Bit::Token(first - 1)],
            false if first == span.start || span.is_empty() => code![format!("{name}(")],
            false => code![Bit::Swap(span.start, format!("{name}("))],
        };
        for (number, part) in parts.into_iter().enumerate() {
            let comma = given
                .get(number)
                .filter(|given| !given.span.is_empty())
                .map(|given| given.span.start.saturating_sub(1));
            match comma.filter(|&comma| source.word(comma) == "," && comma >= span.start) {
                _ if number == 0 => {}
                Some(comma) => code.push(Bit::Token(comma)),
                None => code.push(", "),
            }
            code.push(part);
        }
        if has_brackets { code![code, Bit::Token(span.end - 1)] } else { code![code, ")"] }
    }

    pub(super) fn builtin_name(&mut self, builtin: Builtin, at: usize) -> Outcome<String> {
        match builtin {
            Builtin::Function { name, support, warning, .. } => {
                self.support.extend(support);
                warning.inspect(|warning| self.warn(Reason::Approximate, at, warning));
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

    pub(super) fn lookup(&self, node: &Node, callee: &Function) -> Outcome<Builtin> {
        let (name, at, arguments) = (callee.full_name.as_str(), node.span.start, &node.children[..]);
        let types = callee.parameters.iter().map(|&parameter| &self.program.variables[parameter].ty);
        let chains = arguments.iter().map(|argument| self.frame.spaces.value(argument));
        let parameters: Vec<CType> = types.zip(chains).map(|(ty, chain)| self.c_type(ty, &chain)).collect();
        let call = Call {
            name,
            parameters: &parameters,
            result: self.c_type(&callee.result, &self.frame.spaces.value(node)),
        };
        let Some(builtin) = builtins::lookup(&call).filter(|_| !self.source.is_users(callee.name_token))
        else {
            callee.problem.clone().map_or(Ok(()), Err)?;
            let reason =
                if self.source.is_users(callee.name_token) { Reason::Undefined } else { Reason::Library };
            return Err(reason.at(at, format!("`{name}` has no definition that can be translated")));
        };
        Ok(builtin)
    }

    fn builtin(&mut self, node: &'a Node, callee: &'a Function, flag: Option<&str>) -> Outcome<Code> {
        let (name, at, arguments) = (callee.full_name.as_str(), node.span.start, &node.children[..]);
        if let Some(operation) = warps::operation(name) {
            return self.warp_operation(node, name, operation, flag);
        }
        let types: Vec<&Type> =
            callee.parameters.iter().map(|&parameter| &self.program.variables[parameter].ty).collect();
        match name {
            "printf" => return self.printf(node),
            "assert" => {
                self.warn(
                    Reason::Assertion,
                    at,
                    "a failed assert prints its line, but cannot stop an OpenCL kernel",
                );
                self.warp_support.insert(ASSERT.into());
                let line = self.source.device.place(&self.source.device.words[self.site]).line;
                let parts = vec![self.condition(&arguments[0])?, code![line.to_string()]];
                return Ok(self.written_call(node, ASSERT, arguments, parts));
            }
            _ if name.starts_with("make_")
                && !self.source.is_users(callee.name_token)
                && types.iter().all(|ty| ty.is_arithmetic()) =>
            {
                return self.vector(node);
            }
            _ => {}
        }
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
                    Kind::Literal | Kind::Constant | Kind::Enumerator(..) | Kind::Conditional
                ) && ty.scalar().is_some_and(|scalar| scalar.bytes() < 4));
            parts.push(match ty.scalar().filter(|_| is_exact && !is_typed_alike) {
                Some(scalar) => code![format!("({})", scalar_name(scalar)), self.operand(argument)?],
                None if ty.referent().is_some() => self.address(argument)?,
                None => self.expression(argument)?,
            });
        }
        let cast = if casts_result { format!("({})", self.declare_like(node, "")?) } else { String::new() };
        Ok(code![cast, self.written_call(node, &function, arguments, parts)])
    }

    /// `make_float4` and its kin.
    fn vector(&mut self, node: &'a Node) -> Outcome<Code> {
        let ty = format!("({})", self.type_name(&node.ty.shape.clone().into(), node.span.start)?);
        let parts = node.children.iter().map(|lane| self.expression(lane)).collect::<Outcome<Vec<_>>>()?;
        if node.ty.record().is_none() {
            return Ok(self.written_call(node, &ty, &node.children, parts));
        }
        let head = node.span.start..node.children[0].span.start;
        Ok(code![
            Code::swap(head, ty + "{"),
            Code::join(parts, ", "),
            Bit::Swap(node.span.end - 1, "}".into())
        ])
    }

    fn warp_operation(
        &mut self,
        node: &'a Node,
        name: &str,
        operation: Operation,
        flag: Option<&str>,
    ) -> Outcome<Code> {
        let has_mask = name.ends_with("_sync") || name == "__syncwarp";
        let (mask, mut given) = node.children.split_at(usize::from(has_mask));
        let mut parts = Vec::new();
        let function = match operation {
            Operation::Barrier => {
                mask.iter().try_for_each(|mask| self.require_repeatable(mask))?;
                return Ok(Code::swap(node.span.clone(), warps::BARRIER));
            }
            Operation::Shuffle(kind) => {
                // The mask only says which threads are sure to be there.
                mask.iter().try_for_each(|mask| self.require_unused(mask))?;
                format!("cuda_{kind}_{}", self.type_name(&node.ty.shape.clone().into(), node.span.start)?)
            }
            Operation::Vote { function, has_mask: takes_mask } => {
                given = &node.children;
                parts.extend((takes_mask && !has_mask).then(|| code!["0xffffffff"]));
                parts.extend(given.is_empty().then(|| code!["1"]));
                function.to_owned()
            }
        };
        let is_as_written = parts.is_empty();
        for argument in given {
            parts.push(self.argument(argument, &argument.ty, flag)?);
        }
        parts.extend(matches!(operation, Operation::Vote { .. }).then(|| code![flag.unwrap_or("true")]));
        parts.push(code![self.need(Need::Lanes)]);
        self.warp_support.insert(function.clone());
        if is_as_written && given.len() == node.children.len() {
            return Ok(self.written_call(node, &function, given, parts));
        }
        let head = node.span.start..given.first().map_or(node.span.end - 1, |first| first.span.start);
        Ok(code![Code::swap(head, function + "("), Code::join(parts, ", "), Bit::Token(node.span.end - 1)])
    }

    /// For an argument that is left out. `__activemask()` is the one call that does nothing but wait.
    fn require_unused(&self, mask: &Node) -> Outcome<()> {
        let is_active_mask = matches!(mask.unconverted().kind, Kind::Call(callee) if self.program.functions[callee].name == "__activemask");
        if is_active_mask { Ok(()) } else { self.require_repeatable(mask) }
    }

    fn printf(&mut self, node: &'a Node) -> Outcome<Code> {
        let refusal = |why: &str| Reason::Format.at(node.span.start, why);
        let format = node.children[0].unconverted();
        let statements = self.frame.function.iter().flat_map(|function| &function.body).flat_map(Node::all);
        let is_unused = statements
            .filter(|statement| statement.kind == Kind::Expression)
            .any(|statement| std::ptr::eq(statement.children[0].bare(), node));
        if format.kind != Kind::Text || !is_unused {
            return Err(refusal("OpenCL's printf takes only a literal format, and returns something else"));
        }
        let mut text = Code::default();
        for token in format.span.clone() {
            let literal = opencl_format(self.source.word(token))
                .ok_or_else(|| refusal("OpenCL's printf has no such conversion"))?;
            text.push(Bit::Swap(token, literal));
        }
        let mut parts = vec![text];
        for argument in &node.children[1..] {
            if argument
                .ty
                .pointee()
                .is_some_and(|pointee| pointee.scalar().is_some_and(|scalar| scalar.bytes() == 1))
                && argument.unconverted().kind != Kind::Text
            {
                return Err(refusal("OpenCL's printf takes only literal strings"));
            }
            parts.push(self.expression(argument)?);
        }
        Ok(self.written_call(node, "printf", &node.children, parts))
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
