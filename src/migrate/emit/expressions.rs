//! Expressions. What replaces a node binds at least as tightly as the node did.

use super::{Emitter, Outcome};
use crate::array::Scalar;
use crate::migrate::builtins::{self, Space};
use crate::migrate::remark::Reason;
use crate::migrate::text::{Bit, Code, code, is_word};
use crate::migrate::tree::*;

/// The toolkit's macros that OpenCL has with the same type and value.
const SAME_MACROS: &str = "FLT_MAX FLT_MIN FLT_EPSILON DBL_MAX DBL_MIN DBL_EPSILON INFINITY NAN MAXFLOAT INT_MAX INT_MIN UINT_MAX \
    LONG_MAX LONG_MIN ULONG_MAX SHRT_MAX SHRT_MIN USHRT_MAX CHAR_BIT UCHAR_MAX M_E M_LOG2E M_LOG10E M_LN2 M_LN10 M_PI M_PI_2 M_PI_4 \
    M_1_PI M_2_PI M_2_SQRTPI M_SQRT2 M_SQRT1_2";

/// The words that may stand between the children of a node that is copied.
const COPIED_WORDS: [&str; 11] =
    ["if", "else", "for", "while", "do", "switch", "case", "default", "break", "continue", "return"];

fn number(value: Value, ty: &Type) -> String {
    let text = match (value, ty.scalar()) {
        (Value::Integer(value), None) => return (value != 0).to_string(),
        (Value::Integer(value), Some(Scalar::I32)) if value == i32::MIN.into() => "INT_MIN".into(),
        (Value::Integer(value), Some(Scalar::I64)) if value == i64::MIN.into() => "LONG_MIN".into(),
        (Value::Integer(value), Some(Scalar::U32)) => format!("{value}u"),
        (Value::Integer(value), Some(Scalar::I64)) => format!("{value}L"),
        (Value::Integer(value), Some(Scalar::U64)) => format!("{value}UL"),
        (Value::Integer(value), _) => value.to_string(),
        (Value::Float(value), scalar) if !value.is_finite() => {
            let sign = if value.is_sign_negative() { "-" } else { "" };
            let cast = if scalar == Some(Scalar::F64) { "(double)" } else { "" };
            format!("{sign}{cast}{}", if value.is_nan() { "NAN" } else { "INFINITY" })
        }
        (Value::Float(value), Some(Scalar::F32)) => format!("{:?}f", value as f32),
        (Value::Float(value), _) => format!("{value:?}"),
    };
    if text.starts_with('-') { format!("({text})") } else { text }
}

impl<'a> Emitter<'a> {
    pub(super) fn is_hoisted(&self, node: &Node) -> bool {
        self.frame.hoisted.contains_key(&std::ptr::from_ref(node))
    }

    /// The node's own tokens, with `parts` in the place of its children.
    pub(super) fn splice(&self, node: &Node, parts: Vec<Code>) -> Outcome<Code> {
        let (mut code, mut next) = (Code::default(), node.span.start);
        let ends = node.children.iter().map(|child| child.span.clone()).zip(parts);
        for (span, part) in ends.chain([(node.span.end..node.span.end, Code::default())]) {
            let is_stray = |&token: &usize| {
                self.source.word(token).starts_with(is_word)
                    && !COPIED_WORDS.contains(&self.source.word(token))
            };
            if let Some(token) = (next..span.start).find(is_stray).or((span.start < next).then_some(next)) {
                return Err(Reason::Construct
                    .at(token, format!("`{}` is not translated here", self.source.word(token))));
            }
            code.push(code![next..span.start, part]);
            next = span.end;
        }
        Ok(code)
    }

    fn copied(&mut self, node: &'a Node) -> Outcome<Code> {
        let parts = node.children.iter().map(|child| self.expression(child)).collect::<Outcome<_>>()?;
        self.splice(node, parts)
    }

    pub(super) fn renamed(&self, node: &Node, name: String) -> Code {
        let is_same = node.span.len() == 1 && self.source.word(node.span.start) == name;
        if is_same { code![node.span.clone()] } else { Code::swap(node.span.clone(), name) }
    }

    pub(super) fn parenthesised_if_loose(&self, node: &Node, code: Code) -> Code {
        let mut inner = node;
        while matches!(inner.kind, Kind::Implicit | Kind::DefaultArgument | Kind::Copy) {
            inner = &inner.children[0];
        }
        let is_loose =
            matches!(inner.kind, Kind::Binary(_) | Kind::Assign(_) | Kind::Conditional | Kind::List);
        if is_loose && !self.is_hoisted(inner) { code!["(", code, ")"] } else { code }
    }

    /// In a form that a cast or another operator can take.
    pub(super) fn operand(&mut self, node: &'a Node) -> Outcome<Code> {
        let code = self.expression(node)?;
        Ok(self.parenthesised_if_loose(node, code))
    }

    /// Where C compares with zero by itself.
    pub(super) fn condition(&mut self, node: &'a Node) -> Outcome<Code> {
        let is_test = node.kind == Kind::Implicit && node.ty.shape == Shape::Bool && !self.is_hoisted(node);
        self.expression(if is_test { &node.children[0] } else { node })
    }

    /// Before `?`, where OpenCL takes no floating-point value.
    pub(super) fn choice(&mut self, node: &'a Node) -> Outcome<Code> {
        if node.children.first().is_some_and(|tested| tested.ty.is_float()) {
            self.expression(node)
        } else {
            self.condition(node)
        }
    }

    pub(super) fn expression(&mut self, node: &'a Node) -> Outcome<Code> {
        let at = node.span.start;
        if let Some(name) = self.frame.hoisted.get(&std::ptr::from_ref(node)) {
            return Ok(code![Bit::Lead(at), name.clone()]);
        }
        if let Shape::Unsupported(_) = node.ty.shape {
            node.all().try_for_each(|part| {
                if let Kind::Refused(problem) = &part.kind { Err(problem.clone()) } else { Ok(()) }
            })?;
            self.type_name(&node.ty, at)?;
        }
        match &node.kind {
            Kind::Refused(problem) => Err(problem.clone()),
            Kind::Literal | Kind::Constant => Ok(self.literal(node)),
            Kind::Text if self.source.words(node.span.clone()).all(|word| word.starts_with('"')) => {
                Ok(code![node.span.clone()])
            }
            Kind::Null => Ok(Code::swap(node.span.clone(), "0")),
            Kind::Variable(variable) => Ok(match self.variable(*variable)? {
                (name, true) => self.renamed(node, format!("(*{name})")),
                (name, false) => self.renamed(node, name),
            }),
            Kind::Enumerator(enumeration, number) => {
                let name = self.enumerator(*enumeration, *number);
                Ok(self.renamed(node, name))
            }
            Kind::Index(function) => {
                let ty = self.type_name(&node.ty, at)?;
                Ok(Code::swap(
                    node.span.clone(),
                    format!("({ty}){{{function}(0), {function}(1), {function}(2)}}"),
                ))
            }
            Kind::This if self.frame.function.is_some_and(|function| function.is_constructor) => {
                Err(Reason::Construct.at(at, "a constructor that uses `this` as a pointer is not translated"))
            }
            Kind::This => Ok(Code::swap(node.span.clone(), self.frame.this.clone())),
            Kind::Member(owner, number) => self.member(node, owner, *number),
            Kind::Parentheses | Kind::Subscript => self.copied(node),
            Kind::DefaultArgument => Ok(code![self.expression(&node.children[0])?.plain(self.source)]),
            Kind::Copy => self.operand(&node.children[0]),
            Kind::Implicit => self.implicit(node),
            Kind::Cast => self.cast(node),
            Kind::Call(_) if !self.frame.spaces.is_place(node) => self.call(node, None),
            Kind::ReferenceCast | Kind::Call(_) => Ok(code!["(*", self.address(node)?, ")"]),
            Kind::Unary(operator) => self.unary(node, operator),
            Kind::Binary(operator) => self.binary(node, operator),
            Kind::Assign(operator) => self.assignment(node, operator),
            Kind::Conditional => {
                let parts = vec![
                    self.choice(&node.children[0])?,
                    self.expression(&node.children[1])?,
                    self.expression(&node.children[2])?,
                ];
                self.splice(node, parts)
            }
            Kind::Fresh { .. } if node.ty.shape == Shape::Void => {
                Ok(Code::swap(node.span.clone(), "(void)0"))
            }
            Kind::Fresh { .. } | Kind::List | Kind::Lambda => {
                let is_copy = matches!(&node.children[..], [only] if only.ty == node.ty);
                let is_bare = is_copy || matches!(node.ty.shape, Shape::Vector(..));
                let prefix =
                    if is_bare { String::new() } else { format!("({})", self.declare_like(node, "")?) };
                let (open, close) = if node.ty.record().is_some() && !is_copy || node.ty.is_array() {
                    ("", "")
                } else {
                    ("(", ")")
                };
                Ok(code![Bit::Lead(at), prefix, open, self.initialiser(node, &node.ty, None)?, close])
            }
            _ => Err(Reason::Construct.at(at, "this expression is not translated")),
        }
    }

    fn literal(&mut self, node: &Node) -> Code {
        let (written, value) = (self.source.word(node.span.start), node.value.unwrap_or(Value::Integer(0)));
        let words = || self.source.words(node.span.clone());
        if node.kind == Kind::Literal && node.span.len() == 1 {
            let is_number = written.starts_with(|c: char| c.is_ascii_digit() || c == '.')
                && !written.contains('\'')
                && !written.to_lowercase().starts_with("0b");
            if is_number
                || matches!(written, "true" | "false")
                || written.starts_with('\'') && written.len() <= 4
            {
                return self.renamed(
                    node,
                    if is_number { written.replace("LL", "L").replace("ll", "l") } else { written.into() },
                );
            }
        }
        let is_same_macro = node.span.len() == 1
            && SAME_MACROS.split(' ').any(|name| name == written)
            && self.source.toolkit_macros.contains(written);
        let is_same_size = words().all(|word| {
            matches!(word, "sizeof" | "(" | ")" | "unsigned" | "char" | "short" | "int" | "float" | "double")
        });
        if is_same_macro || written == "sizeof" && is_same_size {
            return code![node.span.clone()];
        }
        if !(node.span.len() == 1 && (written == "warpSize" || self.source.toolkit_macros.contains(written)))
        {
            self.evaluates(node.span.clone());
        }
        Code::swap(node.span.clone(), number(value, &node.ty))
    }

    /// The function that converts as the GPU does, where C would leave the result open.
    fn conversion(&mut self, from: &Type, to: &Type, at: usize) -> Outcome<Option<String>> {
        let builtin = from.scalar().zip(to.scalar()).and_then(|(from, to)| builtins::conversion(from, to));
        builtin.map(|builtin| self.builtin_name(builtin, at)).transpose()
    }

    /// A number, ready for C to convert to `to` by itself.
    pub(super) fn converted(&mut self, value: &'a Node, to: &Type) -> Outcome<Code> {
        let is_small =
            matches!(value.bare(), Node { kind: Kind::Literal, value: Some(Value::Float(0.0..128.0)), .. });
        if to.shape == Shape::Bool && value.ty.shape != Shape::Bool {
            return Ok(code!["(bool)", self.operand(value)?]);
        }
        match if is_small { None } else { self.conversion(&value.ty, to, value.span.start)? } {
            Some(function) => Ok(code![function + "(", self.expression(value)?, ")"]),
            None => self.expression(value),
        }
    }

    fn implicit(&mut self, node: &'a Node) -> Outcome<Code> {
        let (inner, at) = (&node.children[0], node.span.start);
        match (&inner.ty.shape, &node.ty.shape) {
            (from, to) if from == to => self.expression(inner),
            (_, Shape::Bool) | (Shape::Bool | Shape::Number(_), Shape::Number(_)) => {
                self.converted(inner, &node.ty)
            }
            (Shape::Pointer(from), Shape::Pointer(to))
                if from.record().is_some() && to.shape != Shape::Void =>
            {
                // A base class is always at the start.
                Ok(code![format!("(({})", self.declare_like(node, "")?), self.operand(inner)?, ")"])
            }
            (Shape::Record(_), Shape::Record(_) | Shape::Vector(..)) => {
                Ok(code![format!("(*{}", self.cast_in_place(&node.ty, inner)?), self.address(inner)?, ")"])
            }
            (Shape::Array(..) | Shape::Pointer(_) | Shape::Number(_), Shape::Pointer(_))
            | (Shape::Void, _) => self.expression(inner),
            _ => {
                self.expression(inner).and(Err(Reason::Construct.at(at, "this conversion is not translated")))
            }
        }
    }

    fn cast(&mut self, node: &'a Node) -> Outcome<Code> {
        let (source, mut operand, at) = (self.source, &node.children[0], node.span.start);
        while operand.kind == Kind::Implicit
            && operand.ty == node.ty
            && operand.children[0].ty.is_arithmetic()
        {
            operand = &operand.children[0];
        }
        if !node.ty.is_arithmetic() && node.ty.pointee().is_none() && node.ty.shape != Shape::Void
            || operand.span.start == at
        {
            return Ok(code![Bit::Lead(at), self.operand(operand)?]);
        }
        let (head, tail) = (at..operand.span.start, operand.span.end..node.span.end);
        let mut chain = self.frame.spaces.value(node);
        if node.ty.pointee().is_some()
            && operand.ty.is_arithmetic()
            && chain.is_empty()
            && operand.unconverted().value != Some(Value::Integer(0))
        {
            return Err(Reason::AddressSpace.at(at, "nothing says which memory this number points into"));
        }
        if operand.unconverted().kind == Kind::Null
            || node.ty.pointee().is_some() && chain.is_empty() && operand.ty.is_arithmetic()
        {
            return Ok(Code::swap(node.span.clone(), "0"));
        }
        let value = self.expression(operand)?;
        if let Some(function) = self.conversion(&operand.ty, &node.ty, at)? {
            let is_bracketed = operand.kind == Kind::Parentheses
                && tail.is_empty()
                && operand.children[0].kind != Kind::Binary(",".into());
            let (open, close) = if is_bracketed { ("", "") } else { ("(", ")") };
            return Ok(code![Code::swap(head, function + open), value, Code::swap(tail, close)]);
        }
        chain.insert(0, Space::Private);
        let is_c_style = source.word(at) == "(" && tail.is_empty();
        let form = super::types::Form {
            written: if is_c_style { at + 1..head.end } else { at..at },
            ..Default::default()
        };
        let mut words =
            [vec!["(".into()], self.spell(&node.ty.unqualified(), &chain, &form)?.words(), vec![")".into()]]
                .concat();
        if is_c_style {
            return Ok(code![Code::respell(source, head, &words), value]);
        }
        // A cast in C binds less tightly than one in C++.
        let (open, close) = if node.ty.pointee().is_some() { ("(", "))") } else { ("", ")") };
        words.push("(".into());
        let text = Code::respell(source, at..at, &words).plain(source);
        Ok(code![Code::swap(head, format!("{open}{text}")), value, Code::swap(tail, close)])
    }

    fn unary(&mut self, node: &'a Node, operator: &str) -> Outcome<Code> {
        let operand = &node.children[0];
        let is_constructor = self.frame.function.is_some_and(|function| function.is_constructor);
        match operator {
            "!" => {
                let test = self.condition(operand)?;
                self.splice(node, vec![test])
            }
            "*" if is_constructor && operand.kind == Kind::This => {
                Ok(Code::swap(node.span.clone(), self.frame.this.clone()))
            }
            "&" if !self.frame.spaces.is_place(operand) => {
                Err(Reason::Construct.at(node.span.start, "the address of this value is not translated"))
            }
            "&" if matches!(
                operand.bare().kind,
                Kind::Subscript | Kind::Member(Type { shape: Shape::Record(_), .. }, _)
            ) =>
            {
                self.copied(node)
            }
            "&" => Ok(code![
                Bit::Swap(node.span.start, String::new()),
                Bit::Lead(node.span.start),
                self.address(operand)?
            ]),
            "+" | "-" | "~" | "*" | "++" | "--" => self.copied(node),
            _ => Err(Reason::Construct.at(node.span.start, format!("`{operator}` is not translated"))),
        }
    }

    /// The function for a shift whose count may reach the width: OpenCL wraps it, and the GPU does not.
    fn shift(&mut self, operator: &str, shifted: &Type, count: &Node) -> Outcome<Option<String>> {
        let scalar = shifted.scalar().unwrap_or(Scalar::I32);
        let bits = 8 * scalar.bytes().max(4) as i128;
        let is_below = |node: &Node, limit: i128| matches!(node.value, Some(Value::Integer(value)) if (0..limit).contains(&value));
        let inner = count.unconverted();
        let bound = match (&inner.kind, &inner.children[..]) {
            _ if operator != "<<" && operator != ">>" => return Ok(None),
            _ if is_below(count, bits) => Some(count),
            (Kind::Binary(operator), [_, mask]) if operator == "&" => {
                Some(mask.unconverted()).filter(|mask| is_below(mask, bits))
            }
            _ => None,
        };
        if let Some(bound) = bound {
            self.evaluates(bound.span.clone());
            return Ok(None);
        }
        self.builtin_name(builtins::shift(operator == "<<", scalar), count.span.start).map(Some)
    }

    fn binary(&mut self, node: &'a Node, operator: &str) -> Outcome<Code> {
        let (left, right) = (&node.children[0], &node.children[1]);
        if let Some(function) = self.shift(operator, &node.ty, right)? {
            return Ok(code![
                function + "(",
                self.expression(left)?,
                Bit::After(",".into()),
                Bit::Swap(left.span.end, String::new()),
                self.expression(right)?,
                ")"
            ]);
        }
        match operator {
            "&&" | "||" => {
                let parts = vec![self.condition(left)?, self.condition(right)?];
                self.splice(node, parts)
            }
            // Intel's compiler takes `a <= b > c` for a mistake.
            "<" | "<=" | ">" | ">=" if is_ordering(left.unconverted()) => {
                let parts = vec![code!["(", self.expression(left)?, ")"], self.expression(right)?];
                self.splice(node, parts)
            }
            ".*" | "->*" | "<=>" => {
                Err(Reason::Construct.at(left.span.end, format!("`{operator}` is not translated")))
            }
            _ => self.copied(node),
        }
    }

    /// Refuses a target that could not be written out twice.
    pub(super) fn require_repeatable(&self, target: &Node) -> Outcome<()> {
        let acts = |part: &Node| {
            part.target().is_some()
                || matches!(part.kind, Kind::Call(callee) if !self.program.functions[callee].facts.is_pure)
        };
        match target.all().find(|part| acts(part)) {
            Some(part) => Err(Reason::Construct.at(
                part.span.start,
                "the target of this assignment has to be evaluated twice, and has side effects",
            )),
            None => Ok(()),
        }
    }

    /// The value that an assignment stores.
    pub(super) fn assigned_value(&mut self, node: &'a Node) -> Outcome<Code> {
        let (target, value) = (&node.children[0], &node.children[1]);
        let operator = if let Kind::Assign(operator) = &node.kind { operator.as_str() } else { "" };
        if operator.is_empty() {
            return self.operand(value);
        }
        self.require_repeatable(target)?;
        let old = self.expression(target)?.plain(self.source);
        let result = match self.shift(operator, &target.ty, value)? {
            Some(function) => code![format!("{function}({old}, "), self.expression(value)?, ")"],
            None => code![format!("{old} {operator} "), self.operand(value)?],
        };
        let function = if target.ty.shape == Shape::Bool {
            Some("(bool)".into())
        } else {
            self.conversion(&value.ty, &target.ty, node.span.start)?
        };
        Ok(function.map_or(result.clone(), |function| code![function + "(", result, ")"]))
    }

    fn assignment(&mut self, node: &'a Node, operator: &str) -> Outcome<Code> {
        let (target, value) = (&node.children[0], &node.children[1]);
        let is_bitwise_truth =
            matches!(operator, "&" | "|" | "^") && value.unconverted().ty.shape == Shape::Bool;
        let needs_help = target.ty.shape == Shape::Bool && !is_bitwise_truth
            || value.ty.is_float() && !target.ty.is_float();
        if operator.is_empty() || !needs_help && self.shift(operator, &target.ty, value)?.is_none() {
            return self.copied(node);
        }
        Ok(code![
            self.expression(target)?,
            Bit::Swap(target.span.end, "=".into()),
            self.assigned_value(node)?
        ])
    }
}

fn is_ordering(node: &Node) -> bool {
    matches!(&node.kind, Kind::Binary(operator) if ["<", "<=", ">", ">="].contains(&&**operator))
}
