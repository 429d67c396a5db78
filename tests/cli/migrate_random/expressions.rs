//! Random expressions with no side effect and no undefined behaviour.
//!
//! Each integer carries a bound on its size, so that signed arithmetic is used only where it cannot
//! overflow. Parentheses are written only where precedence needs them, as people write.

use super::kernels::{Generator, Level};

#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub name: &'static str,
    pub bits: u32,
    pub is_signed: bool,
    pub is_real: bool,
}

const fn integer(name: &'static str, bits: u32, is_signed: bool) -> Type {
    Type { name, bits, is_signed, is_real: false }
}

pub const BOOL: Type = integer("bool", 1, false);
pub const INT: Type = integer("int", 32, true);
pub const UNSIGNED: Type = integer("unsigned", 32, false);
pub const LONG: Type = integer("long long", 64, true);
pub const UNSIGNED_LONG: Type = integer("unsigned long long", 64, false);
pub const FLOAT: Type = Type { name: "float", bits: 32, is_signed: true, is_real: true };
pub const DOUBLE: Type = Type { name: "double", bits: 64, is_signed: true, is_real: true };
#[rustfmt::skip]
pub const TYPES: [Type; 14] = [
    BOOL, integer("char", 8, true), integer("unsigned char", 8, false), integer("short", 16, true),
    integer("uint16_t", 16, false), integer("size_t", 64, false),
    INT, INT, UNSIGNED, LONG, UNSIGNED_LONG, FLOAT, FLOAT, DOUBLE,
];

/// C's usual arithmetic conversions.
pub fn common(a: Type, b: Type) -> Type {
    let promoted = |of: Type| match (of.is_real, of.bits, of.is_signed) {
        (true, ..) | (_, 32, _) => of,
        (_, 64, true) => LONG,
        (_, 64, false) => UNSIGNED_LONG,
        _ => INT,
    };
    std::cmp::max_by_key(promoted(a), promoted(b), |of| (of.is_real, of.bits, !of.is_signed))
}

const PRIMARY: u8 = 13;
const UNARY: u8 = 12;

#[derive(Clone)]
pub struct Expression {
    pub text: String,
    pub ty: Type,
    /// An integer lies in `-2^size..2^size`.
    size: u32,
    precedence: u8,
}

impl Expression {
    pub fn primary(text: impl Into<String>, ty: Type) -> Self {
        Self { text: text.into(), ty, size: ty.bits - u32::from(ty.is_signed), precedence: PRIMARY }
    }

    /// Negative values of a signed operand fill an unsigned result, so only a signed one is bounded.
    pub fn within(self, size: u32) -> Self {
        Self { size: if self.ty.is_signed { size.min(self.size) } else { self.size }, ..self }
    }

    fn at(&self, precedence: u8) -> String {
        if self.precedence < precedence { format!("({})", self.text) } else { self.text.clone() }
    }

    fn prefixed(&self, prefix: &str, ty: Type) -> Self {
        let gap = if "+-".contains(prefix) && self.text.starts_with(prefix) { " " } else { "" };
        Self { precedence: UNARY, ..Self::primary(format!("{prefix}{gap}{}", self.at(UNARY)), ty) }
    }

    /// The same value, made safe for an implicit conversion to `ty`.
    pub fn fit_for(self, ty: Type) -> Self {
        if !self.ty.is_real || ty.is_real || ty == BOOL {
            return self;
        }
        let low = if ty.is_signed { -100 } else { 0 };
        Self::primary(
            format!("CLAMP({}, {low}, {})", self.text, if ty.bits > 16 { 1000000 } else { 100 }),
            self.ty,
        )
    }

    pub fn cast(self, ty: Type) -> Self {
        self.fit_for(ty).prefixed(&format!("({})", ty.name), ty)
    }

    /// A value from 0 to `mask`, which is one less than a power of two.
    pub fn masked(self, mask: u32) -> Self {
        self.binary("&", Self::primary(mask.to_string(), INT)).within(mask.count_ones())
    }

    /// Whether `self operator right` could overflow a signed type.
    pub fn may_overflow(&self, operator: &str, right: &Self) -> bool {
        let ty = common(self.ty, right.ty);
        ty.is_signed && !ty.is_real && self.size_of(operator, right) >= ty.bits
    }

    fn size_of(&self, operator: &str, right: &Self) -> u32 {
        match operator {
            "+" | "-" => self.size.max(right.size) + 1,
            "*" => self.size + right.size + 1,
            _ => self.size.max(right.size),
        }
    }

    pub fn binary(self, operator: &str, right: Self) -> Self {
        let mut ty = common(self.ty, right.ty);
        if self.may_overflow(operator, &right) {
            let wider = if self.size_of(operator, &right) < 40 { LONG } else { UNSIGNED };
            return self.cast(if ty.bits == 64 { UNSIGNED_LONG } else { wider }).binary(operator, right);
        }
        let levels = ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"];
        let level = levels.iter().position(|level| level.split(' ').any(|known| known == operator)).unwrap();
        let mut size = self.size_of(operator, &right);
        match level {
            0 | 1 | 5 | 6 => ty = BOOL,
            7 => (ty, size) = (common(self.ty, INT), 64),
            _ => {}
        }
        let precedence = level as u8 + 2;
        let text = format!("{} {operator} {}", self.at(precedence), right.at(precedence + 1));
        Self { precedence, ..Self::primary(text, ty) }.within(size)
    }
}

/// Built-ins whose every bit is defined: the name, the parameters' types and the result's.
const EXACT: [(&str, &[Type], Type); 24] = [
    ("fabsf", &[FLOAT], FLOAT),
    ("floorf", &[FLOAT], FLOAT),
    ("rintf", &[FLOAT], FLOAT),
    ("sqrtf", &[FLOAT], FLOAT),
    ("fminf", &[FLOAT, FLOAT], FLOAT),
    ("fmaf", &[FLOAT, FLOAT, FLOAT], FLOAT),
    ("__fmul_rn", &[FLOAT, FLOAT], FLOAT),
    ("__saturatef", &[FLOAT], FLOAT),
    ("__float2int_rn", &[FLOAT], INT),
    ("__float2uint_rd", &[FLOAT], UNSIGNED),
    ("__double2ll_rz", &[DOUBLE], LONG),
    ("__double2float_rz", &[DOUBLE], FLOAT),
    ("__int2float_ru", &[INT], FLOAT),
    ("__popc", &[UNSIGNED], INT),
    ("__popcll", &[UNSIGNED_LONG], INT),
    ("__clz", &[INT], INT),
    ("__ffs", &[INT], INT),
    ("__brev", &[UNSIGNED], UNSIGNED),
    ("__mul24", &[INT, INT], INT),
    ("__umulhi", &[UNSIGNED, UNSIGNED], UNSIGNED),
    ("__mul64hi", &[LONG, LONG], LONG),
    ("__byte_perm", &[UNSIGNED, UNSIGNED, UNSIGNED], UNSIGNED),
    ("umin", &[UNSIGNED, UNSIGNED], UNSIGNED),
    ("llmax", &[LONG, LONG], LONG),
];

impl Generator {
    fn literal(&mut self) -> Expression {
        let (small, word) = (self.below(100), self.below(1 << 31));
        let (text, ty, size) = match self.below(14) {
            0 => (format!("{word}u"), UNSIGNED, 32),
            1 => (format!("{:#x}", word | 1 << 31), UNSIGNED, 32),
            2 => (format!("{}LL", word * small), LONG, 38),
            3 => (format!("{:#x}ULL", word << 33 | word), UNSIGNED_LONG, 64),
            4 | 5 => (format!("{}.{small}f", word % 9), FLOAT, 0),
            6 => (format!("{}.{small}", word % 9), DOUBLE, 0),
            7 => (format!("{small}e-2f"), FLOAT, 0),
            8 => (self.pick(&["'a'", "SEVEN", "kFive", "Green", "warpSize"]).into(), INT, 7),
            9 => (
                format!("sizeof({})", self.pick(&["'a'", "1 < 2", "float3", "long long", "1LL"])),
                UNSIGNED_LONG,
                64,
            ),
            _ => (small.to_string(), INT, 7),
        };
        Expression::primary(text, ty).within(if ty.is_real { 64 } else { size })
    }

    fn leaf(&mut self, level: Level) -> Expression {
        let known: Vec<_> = self.names.iter().filter(|name| name.level <= level).cloned().collect();
        if known.is_empty() || self.below(4) == 0 { self.literal() } else { self.pick(&known).value }
    }

    pub fn integer(&mut self, depth: usize, level: Level) -> Expression {
        let value = self.expression(depth, level);
        if value.ty.is_real { value.cast(self.pick(&[INT, UNSIGNED, LONG])) } else { value }
    }

    pub fn value_for(&mut self, ty: Type, depth: usize, level: Level) -> String {
        self.expression(depth, level).fit_for(ty).text
    }

    /// An expression that is the same for all threads that share `level`.
    pub fn expression(&mut self, depth: usize, level: Level) -> Expression {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(level) };
        let depth = if self.is_dense() { 0 } else { depth };
        let one = |text: &str| Expression::primary(text, INT).within(2);
        match self.below(20) {
            0..5 => {
                let operator = self.pick(&["+", "-", "*"]);
                self.expression(depth, level).binary(operator, self.expression(depth, level))
            }
            5 | 6 => {
                let operator = self.pick(&["&", "|", "^"]);
                self.integer(depth, level).binary(operator, self.integer(depth, level))
            }
            7 => {
                let operator = self.pick(&["<", "<=", ">", ">=", "==", "!=", "&&", "||"]);
                self.expression(depth, level).binary(operator, self.expression(depth, level))
            }
            8 => {
                let left = self.expression(depth, level);
                if left.ty.is_real {
                    return left.binary("/", self.expression(depth, level));
                }
                let divisor = self.integer(depth, level).masked(15).binary("+", one("2"));
                let divisor = if self.below(2) == 0 { divisor } else { divisor.prefixed("-", divisor.ty) };
                left.binary(self.pick(&["/", "%"]), divisor)
            }
            9 => {
                let left = self.integer(depth, level);
                let ty = common(left.ty, INT);
                let operator = if ty.is_signed { ">>" } else { self.pick(&["<<", ">>"]) };
                left.binary(operator, self.integer(depth, level).masked(ty.bits - 1))
            }
            10 => {
                let operand = self.expression(depth, level);
                let ty = common(operand.ty, INT);
                match self.below(3) {
                    0 => operand.prefixed("!", BOOL),
                    1 if !ty.is_real => operand.prefixed("~", ty),
                    _ if one("0").may_overflow("-", &operand) => operand.prefixed("+", ty),
                    _ => operand.prefixed("-", ty),
                }
            }
            11 => {
                let [test, a, b] = [(); 3].map(|()| self.expression(depth, level));
                let text = format!("{} ? {} : {}", test.at(2), a.text, b.at(1));
                Self::either(text, &a, &b, 1)
            }
            12 => self.expression(depth, level).cast(self.pick(&TYPES)),
            13 => {
                let ty = self.pick(&TYPES);
                Expression::primary(
                    format!("static_cast<{}>({})", ty.name, self.value_for(ty, depth, level)),
                    ty,
                )
            }
            14 => {
                let (name, parameters, result) = self.pick(&EXACT);
                self.call(name, parameters, result, depth, level)
            }
            15 => self.overloaded(depth, level),
            16 => {
                let [a, b] = [(); 2].map(|()| self.expression(depth, level));
                Self::either(format!("LESSER({}, {})", a.text, b.text), &a, &b, PRIMARY)
            }
            17 => {
                let ty = self.pick(&TYPES);
                let name = format!("shrink<{}, {}>", ty.name, 2 + self.below(3));
                // The parentheses keep the template's comma from dividing a macro's arguments.
                Expression::primary(format!("({})", self.call(&name, &[ty, ty], ty, depth, level).text), ty)
            }
            18 if !self.functions.is_empty() => {
                let (name, parameters, result) = self.pick(&self.functions.clone());
                self.call(&name, &parameters, result, depth, level)
            }
            _ => self.leaf(level),
        }
    }

    /// The result of `?:`, which keeps a type that both sides have.
    fn either(text: String, a: &Expression, b: &Expression, precedence: u8) -> Expression {
        Expression { precedence, ..Expression::primary(text, common(a.ty, b.ty)) }.within(a.size.max(b.size))
    }

    fn call(
        &mut self,
        name: &str,
        parameters: &[Type],
        result: Type,
        depth: usize,
        level: Level,
    ) -> Expression {
        let arguments: Vec<_> = parameters.iter().map(|&ty| self.value_for(ty, depth, level)).collect();
        Expression::primary(format!("{name}({})", arguments.join(", ")), result)
    }

    /// A built-in whose overload depends on its arguments' types.
    fn overloaded(&mut self, depth: usize, level: Level) -> Expression {
        let [a, b] = [(); 2].map(|()| self.expression(depth, level));
        // An enumerator matches no overload better than another.
        let [a, b] = [a, b].map(|x| {
            if x.text.contains("Green") { x.prefixed(&format!("({})", x.ty.name), x.ty) } else { x }
        });
        let in_real = |ty: Type| if ty.is_real { ty } else { DOUBLE };
        let (text, ty) = match self.below(4) {
            0 => (format!("{}({})", self.pick(&["sqrt", "fabs", "ceil", "trunc"]), a.text), in_real(a.ty)),
            1 => (format!("fmax({}, {})", a.text, b.text), common(in_real(a.ty), in_real(b.ty))),
            2 if a.ty.is_real || a.size < 30 && a.ty.is_signed => {
                (format!("abs({})", a.text), common(a.ty, INT))
            }
            _ => {
                let pair = self.pick(&[[INT, UNSIGNED], [LONG, UNSIGNED_LONG], [FLOAT, DOUBLE]]);
                let (a, b) = (a.cast(self.pick(&pair)), b.cast(self.pick(&pair)));
                (format!("{}({}, {})", self.pick(&["min", "max"]), a.text, b.text), common(a.ty, b.ty))
            }
        };
        Expression::primary(text, ty)
    }
}
