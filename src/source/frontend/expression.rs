//! Evaluates integer expressions as `#if` does: in 64 bits, with C's signed and unsigned rules.

use super::limits::MAX_NESTING;
use crate::source::lexer::{Token, TokenKind};

#[derive(Clone, Copy)]
struct ConditionValue {
    bits: i64,
    unsigned: bool,
}

impl ConditionValue {
    fn signed(bits: impl Into<i64>) -> Self {
        Self { bits: bits.into(), unsigned: false }
    }

    fn wide(self, unsigned: bool) -> i128 {
        if unsigned { i128::from(self.bits as u64) } else { i128::from(self.bits) }
    }
}

/// Loosest first.
const BINARY: [&[&str]; 10] = [
    &["||", "or"],
    &["&&", "and"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// `None` if the tokens are not such an expression, or `name` has no value for a word in it.
pub(super) fn evaluate(tokens: &[Token], name: &dyn Fn(&str) -> Option<i64>) -> Option<i64> {
    let mut parser = ConditionParser { rest: tokens, name, depth: 0 };
    let value = parser.conditional(true)?;
    parser.rest.is_empty().then_some(value.bits)
}

struct ConditionParser<'a> {
    rest: &'a [Token],
    name: &'a dyn Fn(&str) -> Option<i64>,
    depth: usize,
}

// `counts` is false in an operand that is passed over, where dividing by zero is no error.
impl ConditionParser<'_> {
    fn expect(&mut self, text: &str) -> Option<()> {
        self.rest.first().filter(|next| next.is(text))?;
        self.rest = &self.rest[1..];
        Some(())
    }

    fn nested(
        &mut self,
        counts: bool,
        parse: fn(&mut Self, bool) -> Option<ConditionValue>,
    ) -> Option<ConditionValue> {
        self.depth += 1;
        let value = if self.depth > MAX_NESTING { None } else { parse(self, counts) };
        self.depth -= 1;
        value
    }

    fn conditional(&mut self, counts: bool) -> Option<ConditionValue> {
        let condition = self.binary(0, counts)?;
        if self.expect("?").is_none() {
            return Some(condition);
        }
        let holds = condition.bits != 0;
        let yes = self.nested(counts && holds, Self::conditional)?;
        self.expect(":")?;
        let no = self.nested(counts && !holds, Self::conditional)?;
        Some(ConditionValue {
            bits: if holds { yes.bits } else { no.bits },
            unsigned: yes.unsigned || no.unsigned,
        })
    }

    fn binary(&mut self, loosest: usize, counts: bool) -> Option<ConditionValue> {
        let mut left = self.unary(counts)?;
        while let Some(operator) = self.rest.first()
            && let Some(level) = (loosest..BINARY.len()).find(|&level| operator.is_any(BINARY[level]))
        {
            self.rest = &self.rest[1..];
            let is_decided = level == usize::from(left.bits == 0);
            let right = self.binary(level + 1, counts && !is_decided)?;
            left = apply(&operator.text, left, right).or((!counts).then_some(left))?;
        }
        Some(left)
    }

    fn unary(&mut self, counts: bool) -> Option<ConditionValue> {
        let token = self.rest.split_off_first()?;
        match (&*token.text, token.kind) {
            ("(", _) => {
                let inner = self.nested(counts, Self::conditional)?;
                self.expect(")").map(|_| inner)
            }
            ("+", _) => self.nested(counts, Self::unary),
            ("-", _) => {
                self.nested(counts, Self::unary).map(|v| ConditionValue { bits: v.bits.wrapping_neg(), ..v })
            }
            ("~", _) => self.nested(counts, Self::unary).map(|v| ConditionValue { bits: !v.bits, ..v }),
            ("!" | "not", _) => self.nested(counts, Self::unary).map(|v| ConditionValue::signed(v.bits == 0)),
            ("true" | "false", _) => Some(ConditionValue::signed(token.is("true"))),
            (word, TokenKind::Word) => (self.name)(word).map(ConditionValue::signed),
            (number, TokenKind::Number) => integer(number),
            (text, _) => match text.as_bytes() {
                [b'\'', character, b'\''] => Some(ConditionValue::signed(*character)),
                _ => None,
            },
        }
    }
}

fn apply(operator: &str, left: ConditionValue, right: ConditionValue) -> Option<ConditionValue> {
    let unsigned = left.unsigned || right.unsigned && !matches!(operator, "<<" | ">>");
    let (a, b) = (left.wide(unsigned), right.wide(unsigned));
    let truth = |holds: bool| Some(ConditionValue::signed(holds));
    let shift = u32::try_from(b).ok().filter(|&bits| bits < 64);
    let bits = match operator {
        "||" | "or" => return truth(a != 0 || b != 0),
        "&&" | "and" => return truth(a != 0 && b != 0),
        "==" => return truth(a == b),
        "!=" => return truth(a != b),
        "<" => return truth(a < b),
        ">" => return truth(a > b),
        "<=" => return truth(a <= b),
        ">=" => return truth(a >= b),
        "|" => a | b,
        "^" => a ^ b,
        "&" => a & b,
        "<<" => a << shift?,
        ">>" => a >> shift?,
        "+" => a + b,
        "-" => a - b,
        "*" => a.wrapping_mul(b),
        "/" => a.checked_div(b)?,
        _ => a.checked_rem(b)?,
    };
    Some(ConditionValue { bits: bits as i64, unsigned })
}

fn integer(text: &str) -> Option<ConditionValue> {
    let text = text.to_ascii_lowercase().replace('\'', "");
    let number = text.trim_end_matches(['u', 'l']);
    let (digits, radix) = match number.as_bytes() {
        [b'0', b'x', ..] => (&number[2..], 16),
        [b'0', b'b', ..] => (&number[2..], 2),
        [b'0', ..] => (number, 8),
        _ => (number, 10),
    };
    let bits = u64::from_str_radix(digits, radix).ok()? as i64;
    Some(ConditionValue { bits, unsigned: bits < 0 || text.contains('u') })
}
