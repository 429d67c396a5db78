//! Expressions. What replaces a node binds at least as tightly as the node did.

use super::text::{Piece, Pieces, code};
use super::{Printer, Refusable};
use crate::base::array::Scalar;
use crate::migrate::analysis::obstacles;
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;
use crate::source::lexer::is_word;

/// The toolkit's macros that OpenCL has with the same type and value.
const SAME_MACROS: &str = "FLT_MAX FLT_MIN FLT_EPSILON DBL_MAX DBL_MIN DBL_EPSILON INFINITY MAXFLOAT INT_MAX INT_MIN UINT_MAX \
    LONG_MAX LONG_MIN ULONG_MAX SHRT_MAX SHRT_MIN USHRT_MAX CHAR_BIT UCHAR_MAX M_E M_LOG2E M_LOG10E M_LN2 M_LN10 M_PI M_PI_2 M_PI_4 \
    M_1_PI M_2_PI M_2_SQRTPI M_SQRT2 M_SQRT1_2";

/// The words that may stand between the children of a node that is copied.
const COPIED_WORDS: [&str; 11] =
    ["if", "else", "for", "while", "do", "switch", "case", "default", "break", "continue", "return"];

pub(super) fn work_item_function(variable: IndexVariable) -> &'static str {
    match variable {
        IndexVariable::ThreadIdx => "get_local_id",
        IndexVariable::BlockIdx => "get_group_id",
        IndexVariable::BlockDim => "get_local_size",
        IndexVariable::GridDim => "get_num_groups",
    }
}

fn number(value: Constant, ty: &Type) -> String {
    let text = match (value, ty.scalar()) {
        (Constant::Integer(value), None) => return (value != 0).to_string(),
        (Constant::Integer(value), Some(Scalar::I32)) if value == i32::MIN.into() => "INT_MIN".into(),
        (Constant::Integer(value), Some(Scalar::I64)) if value == i64::MIN.into() => "LONG_MIN".into(),
        (Constant::Integer(value), Some(Scalar::U32)) => format!("{value}u"),
        (Constant::Integer(value), Some(Scalar::I64)) => format!("{value}L"),
        (Constant::Integer(value), Some(Scalar::U64)) => format!("{value}UL"),
        (Constant::Integer(value), _) => value.to_string(),
        (Constant::Float(value), scalar) if !value.is_finite() => {
            let sign = if value.is_sign_negative() { "-" } else { "" };
            let cast = if scalar == Some(Scalar::F64) { "(double)" } else { "" };
            // OpenCL's NAN has other bits than CUDA's, and cannot initialise a constant.
            format!("{sign}{cast}{}", if value.is_nan() { "(0.0f / 0.0f)" } else { "INFINITY" })
        }
        (Constant::Float(value), Some(Scalar::F32)) => format!("{:?}f", value as f32),
        (Constant::Float(value), _) => format!("{value:?}"),
    };
    if text.starts_with('-') { format!("({text})") } else { text }
}

impl<'a> Printer<'a> {
    /// The node's own tokens, with `parts` in the place of its children.
    pub(super) fn splice(&self, node: &Node, parts: Vec<Pieces>) -> Refusable<Pieces> {
        let (mut code, mut next) = (Pieces::default(), node.span.start);
        let ends = node.children().into_iter().map(|child| child.span.clone()).zip(parts);
        for (span, part) in ends.chain([(node.span.end..node.span.end, Pieces::default())]) {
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

    pub(super) fn copied(&mut self, node: &Node) -> Refusable<Pieces> {
        let parts =
            node.children().into_iter().map(|child| self.expression(child)).collect::<Refusable<_>>()?;
        self.splice(node, parts)
    }

    /// Whether a `*` before it needs no brackets.
    pub(super) fn is_followed_loosely(&self, node: &Node) -> bool {
        let next = self.source.word(node.span.end);
        !node.span.is_empty()
            && if node.ty.is_arithmetic() {
                !matches!(next, "++" | "--" | "[")
            } else {
                node.ty.record().is_some() && matches!(next, "," | ")" | ";" | "=")
            }
    }

    pub(super) fn renamed(&self, node: &Node, name: String) -> Pieces {
        let is_same = node.span.len() == 1 && self.source.word(node.span.start) == name;
        if is_same { code![node.span.clone()] } else { Pieces::swap(node.span.clone(), name) }
    }

    pub(super) fn parenthesised_if_loose(&self, node: &Node, code: Pieces) -> Pieces {
        let mut inner = node;
        while let Kind::Implicit(wrapped) | Kind::Elsewhere(wrapped) | Kind::Copy(wrapped) = &inner.kind {
            inner = wrapped;
        }
        if matches!(
            inner.kind,
            Kind::Binary { .. } | Kind::Assign { .. } | Kind::Conditional { .. } | Kind::List(_)
        ) {
            code!["(", code, ")"]
        } else {
            code
        }
    }

    /// In a form that a cast or another operator can take.
    pub(super) fn operand(&mut self, node: &Node) -> Refusable<Pieces> {
        let code = self.expression(node)?;
        Ok(self.parenthesised_if_loose(node, code))
    }

    /// Where C compares with zero by itself.
    pub(super) fn condition(&mut self, node: &Node) -> Refusable<Pieces> {
        match &node.kind {
            Kind::Implicit(tested) if node.ty.shape == Shape::Bool => self.expression(tested),
            _ => self.expression(node),
        }
    }

    /// Before `?`, where OpenCL takes no floating-point value.
    pub(super) fn choice(&mut self, node: &Node) -> Refusable<Pieces> {
        if node.children().first().is_some_and(|tested| tested.ty.is_float()) {
            self.expression(node)
        } else {
            self.condition(node)
        }
    }

    pub(super) fn expression(&mut self, node: &Node) -> Refusable<Pieces> {
        let at = node.span.start;
        if let Some(problem) = obstacles::of_node(node) {
            return Err(problem);
        }
        if let Shape::Unsupported(_) = node.ty.shape {
            obstacles::require_none(node)?;
            self.type_name(&node.ty, at)?;
        }
        match &node.kind {
            Kind::Literal | Kind::Constant => Ok(self.literal(node)),
            _ if self.analysis.folds_doubles && node.is_folded_double() => Ok(self.folded_double(node)),
            Kind::Text if self.source.words(node.span.clone()).all(|word| word.starts_with('"')) => {
                Ok(code![node.span.clone()])
            }
            // The macro stands for a call with an empty payload.
            Kind::Text if self.source.word(at) == "NAN" => Ok(code!["\"\""]),
            Kind::Null => Ok(Pieces::swap(node.span.clone(), "0")),
            Kind::Variable(variable) => Ok(match self.variable(*variable)? {
                (name, true) if self.is_followed_loosely(node) => self.renamed(node, format!("*{name}")),
                (name, true) => self.renamed(node, format!("(*{name})")),
                (name, false) => self.renamed(node, name),
            }),
            Kind::Enumerator { enumeration, number } => {
                let name = self.enumerator(*enumeration, *number);
                // In C it is an `int`.
                let cast = match node.ty.scalar() {
                    Some(wide @ (Scalar::U32 | Scalar::I64 | Scalar::U64)) => {
                        format!("({})", super::types::scalar_name(wide))
                    }
                    _ => return Ok(self.renamed(node, name)),
                };
                Ok(Pieces::swap(node.span.clone(), cast + name.as_str()))
            }
            Kind::Index(variable) => {
                let (ty, function) = (self.type_name(&node.ty, at)?, work_item_function(*variable));
                Ok(Pieces::swap(
                    node.span.clone(),
                    format!("({ty}){{{function}(0), {function}(1), {function}(2)}}"),
                ))
            }
            Kind::This if self.is_in_constructor() => {
                Err(Reason::Construct.at(at, "a constructor that uses `this` as a pointer is not translated"))
            }
            Kind::This => Ok(Pieces::swap(node.span.clone(), self.frame.this.clone())),
            Kind::Member { .. } if self.program.is_bit_field(node) => self.bit_field(node, None),
            Kind::Statements(block) => {
                let code = self.statement(block)?;
                self.splice(node, vec![code])
            }
            Kind::Ordered { .. } if self.spaces.is_place(node) => Ok(code!["(*", self.address(node)?, ")"]),
            Kind::Ordered { saves, then } => Ok(code![self.saves(saves, at)?, self.expression(then)?, ")"]),
            Kind::Member { object, owner, field } => self.member(node, object, owner, *field),
            Kind::Parentheses(inner) if self.source.folds.contains(&node.span) => Ok(Pieces::swap(
                node.span.clone(),
                format!("({})", self.expression(inner)?.plain(self.source)),
            )),
            Kind::Parentheses(_) | Kind::Subscript { .. } => self.copied(node),
            Kind::Elsewhere(inner) => {
                Ok(Pieces::swap(node.span.clone(), self.expression(inner)?.plain(self.source)))
            }
            Kind::Copy(original) => self.operand(original),
            Kind::Implicit(inner) => self.implicit(node, inner),
            Kind::Cast(operand) => self.cast(node, operand),
            Kind::Call { .. } if !self.spaces.is_place(node) => self.call(node),
            Kind::ReferenceCast(_) | Kind::Call { .. } => Ok(code!["(*", self.address(node)?, ")"]),
            Kind::Unary { operator, operand } => self.unary(node, *operator, operand),
            Kind::Binary { operator, left, right } => self.binary(node, *operator, left, right),
            Kind::Assign { operator, target, value } => self.assignment(node, *operator, target, value),
            Kind::Conditional { condition, then, otherwise } => {
                let parts =
                    vec![self.choice(condition)?, self.expression(then)?, self.expression(otherwise)?];
                self.splice(node, parts)
            }
            Kind::Fresh { .. } if node.ty.shape == Shape::Void => {
                Ok(Pieces::swap(node.span.clone(), "(void)0"))
            }
            Kind::Fresh { .. } | Kind::List(_) | Kind::Lambda(_) => {
                let is_copy = matches!(node.children()[..], [only] if only.ty == node.ty);
                let is_bare = is_copy || matches!(node.ty.shape, Shape::Vector(..));
                let prefix =
                    if is_bare { String::new() } else { format!("({})", self.declare_like(node, "")?) };
                let (open, close) = if node.ty.record().is_some() && !is_copy || node.ty.is_array() {
                    ("", "")
                } else {
                    ("(", ")")
                };
                Ok(code![Piece::Lead(at), prefix, open, self.initialiser(node, &node.ty, None)?, close])
            }
            _ => self.lowered_expression(node),
        }
    }

    /// The start of a comma expression that gives these temporaries their values.
    pub(super) fn saves(&mut self, saves: &[(Temporary, Node)], at: usize) -> Refusable<Pieces> {
        let mut code = code![Piece::Lead(at), "("];
        for (temporary, value) in saves {
            let name = self.name_of(*temporary);
            let declaration = self.declare_like(value, &name)?;
            self.frame.spills.push(declaration);
            code.push(format!("{name} = {}, ", self.assigned(value)?.plain(self.source).trim()));
        }
        Ok(code)
    }

    /// In brackets only if it has a comma.
    fn assigned(&mut self, value: &Node) -> Refusable<Pieces> {
        if value.binary_operator() == Some(Binary::Comma) {
            self.operand(value)
        } else {
            self.expression(value)
        }
    }

    /// A literal gains an `f` if that gives the same float. Any other constant is given by its value.
    fn folded_double(&mut self, node: &Node) -> Pieces {
        let (quote, value) =
            (self.source.quote(node.span.clone()), node.value.unwrap_or(Constant::Float(0.0)));
        if quote.parse().is_ok_and(|direct: f32| Constant::Float(direct.into()) == value) {
            return code![
                node.span.start..node.span.end - 1,
                Piece::Swap(node.span.end - 1, format!("{}f", self.source.word(node.span.end - 1)))
            ];
        }
        self.evaluates(node.span.clone());
        let note = if self.source.is_users(node.span.start) {
            format!(" /* {} */", quote.replace("*/", "* /"))
        } else {
            String::new()
        };
        Pieces::swap(node.span.clone(), number(value, &node.ty) + note.as_str())
    }

    fn literal(&mut self, node: &Node) -> Pieces {
        let (written, value) =
            (self.source.word(node.span.start), node.value.unwrap_or(Constant::Integer(0)));
        let words = || self.source.words(node.span.clone());
        if matches!(node.kind, Kind::Literal) && node.span.len() == 1 {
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
        let is_warp_size = node.span.len() == 1
            && written == "warpSize"
            && value == Constant::Integer(32)
            && node.ty.scalar() == Some(Scalar::I32)
            && !self.names.is_authors(written);
        self.definitions.extend(is_warp_size.then(|| "#define warpSize 32\n".into()));
        if is_same_macro || is_warp_size || written == "sizeof" && is_same_size {
            return code![node.span.clone()];
        }
        let is_given = written == "warpSize"
            || self.source.toolkit_macros.contains(written)
            || self.is_template_parameter(written);
        if !(node.span.len() == 1 && is_given) {
            self.evaluates(node.span.clone());
        }
        let quote = self.source.quote(node.span.clone());
        let is_size =
            written == "sizeof" && self.source.is_users(node.span.start) && !quote.contains(['/', '"']);
        let note = if is_size { format!(" /* {quote} */") } else { String::new() };
        Pieces::swap(node.span.clone(), number(value, &node.ty) + note.as_str())
    }
}
