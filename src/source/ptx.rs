//! Writes common inline PTX as CUDA C++, for the migrator and the host reference.
//!
//! ```text
//! asm("bfe.u32 %0, %1, 8, 4;" : "=r"(x) : "r"(word));      x = __ptx_bfe((unsigned)(word), (unsigned)(8), (unsigned)(4));
//! ```
//!
//! The functions are in library/intrinsics.h. A statement with anything that is not known here is left as it is.

use std::ops::Range;

use super::cursor::TokenCursor;
use super::lexer::listed;

/// Each instruction, its types, and its value. `{1}` is an operand in the instruction's type `{T}`. `{U}` is that type
/// without a sign, and `{W}` one that is twice as wide. `{u2}` is an operand as 32 bits, and `{w3}` as a `{W}`.
const INSTRUCTIONS: &[(&str, &str, &str)] = &[
    ("mov", "b32 u32 s32 f32 b64 u64 s64 f64", "{1}"),
    ("add", WHOLE, "({U}){1} + {2}"),
    ("sub", WHOLE, "({U}){1} - {2}"),
    ("mul.lo", WHOLE, "({U}){1} * {2}"),
    ("mul.hi", WHOLE, "__ptx_high({1}, {2})"),
    ("mul.wide", "u32 s32", "({W}){1} * {2}"),
    ("mad.lo", WHOLE, "({U}){1} * {2} + {3}"),
    ("mad.hi", WHOLE, "({U})__ptx_high({1}, {2}) + {3}"),
    ("mad.wide", "u32 s32", "(unsigned long long)(({W}){1} * {2}) + {w3}"),
    ("add.cc", WHOLE, "__ptx_add<{U}>({1}, {2}, 0, &ptx_carry)"),
    ("addc.cc", WHOLE, "__ptx_add<{U}>({1}, {2}, ptx_carry, &ptx_carry)"),
    ("addc", WHOLE, "({U}){1} + {2} + ptx_carry"),
    ("sub.cc", WHOLE, "__ptx_sub<{U}>({1}, {2}, 0, &ptx_carry)"),
    ("subc.cc", WHOLE, "__ptx_sub<{U}>({1}, {2}, ptx_carry, &ptx_carry)"),
    ("subc", WHOLE, "({U}){1} - {2} - ptx_carry"),
    ("mad.lo.cc", WHOLE, "__ptx_add<{U}>(({U}){1} * {2}, {3}, 0, &ptx_carry)"),
    ("mad.hi.cc", WHOLE, "__ptx_add<{U}>(__ptx_high({1}, {2}), {3}, 0, &ptx_carry)"),
    ("madc.lo.cc", WHOLE, "__ptx_add<{U}>(({U}){1} * {2}, {3}, ptx_carry, &ptx_carry)"),
    ("madc.hi.cc", WHOLE, "__ptx_add<{U}>(__ptx_high({1}, {2}), {3}, ptx_carry, &ptx_carry)"),
    ("madc.lo", WHOLE, "({U}){1} * {2} + {3} + ptx_carry"),
    ("madc.hi", WHOLE, "({U})__ptx_high({1}, {2}) + {3} + ptx_carry"),
    ("min", WHOLE, "min({1}, {2})"),
    ("max", WHOLE, "max({1}, {2})"),
    ("and", BITS, "{1} & {2}"),
    ("or", BITS, "{1} | {2}"),
    ("xor", BITS, "{1} ^ {2}"),
    ("not", BITS, "~{1}"),
    ("shl", BITS, "__ptx_shl({1}, {u2})"),
    ("shr", "b32 u32 s32 b64 u64 s64", "__ptx_shr({1}, {u2})"),
    ("shf.l.wrap", "b32", "__funnelshift_l({1}, {2}, {3})"),
    ("shf.r.wrap", "b32", "__funnelshift_r({1}, {2}, {3})"),
    ("shf.l.clamp", "b32", "__funnelshift_lc({1}, {2}, {3})"),
    ("shf.r.clamp", "b32", "__funnelshift_rc({1}, {2}, {3})"),
    ("popc", BITS, "__popcll({1})"),
    ("clz", "b32", "__clz({1})"),
    ("clz", "b64", "__clzll({1})"),
    ("brev", "b32", "__brev({1})"),
    ("brev", "b64", "__brevll({1})"),
    ("bfind", WHOLE, "__ptx_bfind({1})"),
    ("bfe", WHOLE, "__ptx_bfe({1}, {u2}, {u3})"),
    ("bfi", BITS, "__ptx_bfi({1}, {2}, {u3}, {u4})"),
    ("prmt", "b32", "__ptx_prmt({1}, {2}, {3})"),
    ("lop3", "b32", "__ptx_lop3({1}, {2}, {3}, {4})"),
    ("vabsdiff4.add", "u32", "__vsadu4({1}, {2}) + {3}"),
    ("add.rn", "f32", "__fadd_rn({1}, {2})"),
    ("mul.rn", "f32", "__fmul_rn({1}, {2})"),
    ("fma.rn", "f32", "__fmaf_rn({1}, {2}, {3})"),
    ("fma.rn", "f64", "__fma_rn({1}, {2}, {3})"),
    ("ex2.approx", "f32", "exp2f({1})"),
    ("lg2.approx", "f32", "__log2f({1})"),
    ("rcp.approx", "f32", "__frcp_rn({1})"),
    ("sqrt.approx", "f32", "__fsqrt_rn({1})"),
    ("rsqrt.approx", "f32", "rsqrtf({1})"),
    ("tanh.approx", "f32", "tanhf({1})"),
];
const WHOLE: &str = "u32 s32 u64 s64";
const BITS: &str = "b32 b64";
/// What a load or store may say besides its type, with no change to what it does.
const HINTS: &str = "global volatile nc ca cg cs lu cv wb wt L1::* L2::*";

/// The registers that only say where a thread is.
const REGISTERS: [(&str, &str); 6] = [
    ("%laneid", "__ptx_lane()"),
    ("%lanemask_eq", "1u << __ptx_lane()"),
    ("%lanemask_lt", "(1u << __ptx_lane()) - 1"),
    ("%lanemask_le", "(2u << __ptx_lane()) - 1"),
    ("%lanemask_gt", "~1u << __ptx_lane()"),
    ("%lanemask_ge", "~0u << __ptx_lane()"),
];

/// Tokens, and the text that takes their place.
pub(crate) type Replacement = (Range<usize>, String);

/// For each `asm` statement in a function's body that can be written as C++. `spelt` gives the text of some tokens.
pub(crate) fn replacements(
    tokens: &TokenCursor<&str>,
    body: Range<usize>,
    spelt: &dyn Fn(Range<usize>) -> String,
) -> Vec<Replacement> {
    let (mut found, mut carry) = (Vec::new(), None);
    for at in body.clone().filter(|&at| listed("asm __asm __asm__", tokens.at(at))) {
        found.extend(statement(tokens, at, spelt, &mut carry));
    }
    if carry.is_some() {
        found.insert(0, (body.start..body.start + 1, "{ unsigned ptx_carry = 0;".into()));
    }
    found
}

/// What has last set the carry flag in a function. The hardware's flag is not the same for the two.
#[derive(Clone, Copy, PartialEq)]
enum Carry {
    Addition,
    Subtraction,
}

struct Operand {
    /// The letter of its constraint.
    class: char,
    is_output: bool,
    text: String,
}

fn statement(
    tokens: &TokenCursor<&str>,
    at: usize,
    spelt: &dyn Fn(Range<usize>) -> String,
    carry: &mut Option<Carry>,
) -> Option<Replacement> {
    let open = tokens.find(at..at + 3, "(")?;
    let end = tokens.closer(open).filter(|&close| tokens.at(close + 1) == ";")? + 2;
    let (mut code, mut operands, mut section) = (String::new(), Vec::new(), 0);
    for token in tokens.outermost(tokens.inside(open)) {
        match (tokens.at(token), tokens.at(token).strip_prefix('"')) {
            (":" | "::", _) => section += tokens.at(token).len(),
            (_, Some(text)) if section == 0 => code += text.strip_suffix('"')?,
            (_, Some(text)) if section < 3 => {
                let class =
                    text.chars().rfind(char::is_ascii_alphabetic).filter(|class| "rlfdn".contains(*class))?;
                operands.push(Operand {
                    class,
                    is_output: section == 1,
                    text: spelt(tokens.inside(token + 1)),
                });
            }
            ("(" | ",", _) | (_, Some(_)) => {}
            _ => return None,
        }
    }
    let code = code.replace("\\n", " ").replace("\\t", " ").replace("%%", "%");
    let code = code.trim().strip_prefix('{').and_then(|inside| inside.strip_suffix('}')).unwrap_or(&code);
    let instructions: Vec<&str> = code.split(';').map(str::trim).filter(|one| !one.is_empty()).collect();
    if instructions.is_empty() {
        // With `"+r"(x)`, it hides a value from the optimiser. With none, it only keeps accesses in their order.
        let fence = if operands.is_empty() { "__threadfence_block();" } else { ";" };
        return operands.iter().all(|operand| !"fd".contains(operand.class)).then(|| (at..end, fence.into()));
    } else if operands.iter().any(|operand| operand.text.contains("++") || operand.text.contains("--")) {
        return None;
    }
    // The inputs are read before any output is written.
    let mut lines = Vec::new();
    if instructions.len() > 1 || operands.iter().filter(|operand| operand.is_output).count() > 1 {
        for (number, operand) in operands.iter_mut().enumerate().filter(|(_, operand)| !operand.is_output) {
            let text = std::mem::replace(&mut operand.text, format!("ptx_{number}"));
            lines.push(format!("const auto ptx_{number} = {text};"));
        }
    }
    let mut carry_now = *carry;
    for text in instructions {
        lines.extend(Instruction::parse(text, &operands)?.as_cxx(&mut carry_now)?);
    }
    *carry = carry_now;
    Some((at..end, if lines.len() == 1 { lines.remove(0) } else { format!("{{ {} }}", lines.join(" ")) }))
}

struct Instruction<'a> {
    /// Its name and modifiers.
    words: Vec<&'a str>,
    ty: &'a str,
    /// Braces and brackets are left out.
    arguments: Vec<&'a str>,
    operands: &'a [Operand],
}

fn cxx_type(ty: &str) -> Option<&'static str> {
    Some(match ty {
        "s8" => "signed char",
        "u8" | "b8" => "unsigned char",
        "s16" => "short",
        "u16" | "b16" => "unsigned short",
        "s32" => "int",
        "u32" | "b32" => "unsigned",
        "s64" => "long long",
        "u64" | "b64" => "unsigned long long",
        "f32" => "float",
        "f64" => "double",
        _ => return None,
    })
}

/// The function that keeps a value's bits, between a register that is real and a type that is not, or the other way.
fn reinterpretation(from_real: bool, to_real: bool, ty: &str) -> &'static str {
    match (from_real, to_real, ty.ends_with("64")) {
        (true, false, false) => "__float_as_uint",
        (true, false, true) => "__double_as_longlong",
        (false, true, false) => "__uint_as_float",
        (false, true, true) => "__longlong_as_double",
        _ => "",
    }
}

impl<'a> Instruction<'a> {
    fn parse(text: &'a str, operands: &'a [Operand]) -> Option<Self> {
        let (opcode, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let mut words: Vec<&str> = opcode.split('.').collect();
        // The video instructions have a type for each operand, and their modifier last.
        if let [name, "u32", "u32", "u32", modifier] = words[..] {
            words = vec![name, modifier, "u32"];
        }
        let ty = words.pop()?;
        let is_edge = |c: char| c.is_whitespace() || "{}[]".contains(c);
        Some(Self {
            words,
            ty,
            arguments: rest.split(',').map(|one| one.trim_matches(is_edge)).collect(),
            operands,
        })
    }

    fn operand(&self, argument: &str) -> Option<&Operand> {
        self.operands.get(argument.trim().strip_prefix('%')?.parse::<usize>().ok()?)
    }

    fn read(&self, argument: &str, ty: &str) -> Option<String> {
        let is_real = ty.starts_with('f');
        let value = if let Some(Operand { class, text, .. }) = self.operand(argument) {
            let function =
                if *class == 'n' { "" } else { reinterpretation("fd".contains(*class), is_real, ty) };
            format!("{function}({text})")
        } else if let Some((_, place)) = REGISTERS.iter().find(|register| register.0 == argument) {
            format!("({place})")
        } else if is_real && listed("0f* 0F* 0d* 0D*", argument) {
            format!("{}(0x{})", reinterpretation(false, true, ty), &argument[2..])
        } else {
            let digits = argument.trim_start_matches('-');
            let is_number = digits.starts_with(|c: char| c.is_ascii_digit())
                && digits.chars().all(|c| c.is_ascii_alphanumeric());
            is_number.then(|| format!("({argument})"))?
        };
        Some(format!("({}){value}", cxx_type(ty)?))
    }

    fn write(&self, argument: &str, ty: &str, value: &str) -> Option<String> {
        let Operand { class, text, .. } = self.operand(argument).filter(|operand| operand.is_output)?;
        Some(match reinterpretation(ty.starts_with('f'), "fd".contains(*class), ty) {
            "" => format!("{text} = {value};"),
            function => format!("{text} = {function}({value});"),
        })
    }

    fn as_cxx(&self, carry: &mut Option<Carry>) -> Option<Vec<String>> {
        let (name, ty) = (self.words.join("."), self.ty);
        let is_unpacking =
            self.arguments.len() == 3 && self.operand(self.arguments[1]).is_some_and(|one| one.is_output);
        match (name.as_str(), ty, &self.arguments[..]) {
            ("membar", "cta", _) => return Some(vec!["__threadfence_block();".into()]),
            ("membar", "gl" | "sys", _) => return Some(vec!["__threadfence();".into()]),
            ("bar" | "barrier", "sync", ["0"]) => return Some(vec!["__syncthreads();".into()]),
            ("", "trap", _) => return Some(vec!["__trap();".into()]),
            ("prefetch" | "prefetch.global", ..) => return Some(Vec::new()),
            ("mov", "b64", &[low, high, whole])
                if is_unpacking && "ld".contains(self.operand(whole)?.class) =>
            {
                let whole = self.read(whole, ty)?;
                return Some(vec![
                    self.write(low, "b32", &whole)?,
                    self.write(high, "b32", &format!("{whole} >> 32"))?,
                ]);
            }
            ("mov", "b64", &[whole, low, high]) => {
                let value = format!(
                    "(unsigned long long){} << 32 | {}",
                    self.read(high, "b32")?,
                    self.read(low, "b32")?
                );
                return Some(vec![self.write(whole, ty, &value)?]);
            }
            _ if listed("ld.* st.* ld st", &name) => return self.access(),
            _ => {}
        }
        let (.., pattern) = INSTRUCTIONS.iter().find(|(own, types, _)| *own == name && listed(types, ty))?;
        if pattern.contains("ptx_carry") {
            let kind = if name.starts_with("sub") { Carry::Subtraction } else { Carry::Addition };
            if listed("addc* subc* madc*", &name) && *carry != Some(kind) {
                return None;
            }
            *carry = Some(kind);
        }
        let (unsigned, wide) = (format!("u{}", &ty[1..]), format!("{}64", &ty[..1]));
        let mut value = pattern.replace("{U}", cxx_type(&unsigned)?).replace("{W}", cxx_type(&wide)?);
        for (number, argument) in self.arguments.iter().enumerate().skip(1) {
            let forms =
                [("", ty), ("u", "u32"), ("w", &wide)].map(|(mark, ty)| (format!("{{{mark}{number}}}"), ty));
            let (place, ty) = forms.into_iter().find(|(place, _)| pattern.contains(place))?;
            value = value.replacen(&place, &self.read(argument, ty)?, 1);
        }
        let is_complete = !pattern.contains(&format!("{}}}", self.arguments.len()));
        is_complete.then_some(vec![self.write(self.arguments[0], ty, &value)?])
    }

    /// A load or a store, of one value or of a vector's lanes.
    fn access(&self) -> Option<Vec<String>> {
        let (ty, is_load) = (cxx_type(self.ty)?, self.words[0] == "ld");
        let (address, values) =
            if is_load { self.arguments.split_last() } else { self.arguments.split_first() }?;
        let (pointer, offset) = address.split_once('+').unwrap_or((address, "0"));
        let pointer = &self.operand(pointer).filter(|pointer| pointer.class == 'l')?.text;
        let (offset, bytes) = (offset.trim().parse::<i32>().ok()?, self.ty[1..].parse::<i32>().ok()? / 8);
        if !self.words[1..].iter().all(|word| listed(HINTS, word) || listed("v2 v4", word)) {
            return None;
        }
        let is_volatile = self.words.iter().any(|word| listed("volatile cg cv wt", word));
        let lane = |(value, lane): (&&str, i32)| {
            let address = format!("__ptx_address<{ty}>({pointer}, {})", offset.checked_add(lane * bytes)?);
            match (is_load, is_volatile) {
                (true, true) => self.write(value, self.ty, &format!("__ldcv({address})")),
                (true, false) => self.write(value, self.ty, &format!("*{address}")),
                (false, true) => Some(format!("__stcg({address}, {});", self.read(value, self.ty)?)),
                (false, false) => Some(format!("*{address} = {};", self.read(value, self.ty)?)),
            }
        };
        values.iter().zip(0..).map(lane).collect()
    }
}
