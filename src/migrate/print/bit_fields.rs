//! Bit-fields, which OpenCL C lacks. Those that follow one another share an array of bytes, with each at CUDA's bit.

use std::ops::Range;

use super::text::{Piece, Pieces, code};
use super::{Printer, Refusable};
use crate::base::array::Scalar;
use crate::migrate::analysis::effects::require_repeatable;
use crate::migrate::builtins::Space;
use crate::migrate::tree::*;

/// The array that a bit-field is in.
pub(super) struct BitRun {
    pub name: String,
    /// The numbers of its fields.
    pub fields: Range<usize>,
    pub bytes: Range<u64>,
}

/// `None` for any other field.
pub(super) fn run_of(fields: &[RecordField], number: usize) -> Option<BitRun> {
    fields.get(number)?.bits.as_ref()?;
    let is_plain = |field: &RecordField| field.bits.is_none();
    let start = fields[..number].iter().rposition(is_plain).map_or(0, |plain| plain + 1);
    let end = fields[number..].iter().position(is_plain).map_or(fields.len(), |plain| number + plain);
    let last_bit = fields[start..end].iter().filter_map(|field| Some(field.bits.as_ref()?.end)).max()?;
    Some(BitRun {
        name: format!("cuda_bits_of_{}", fields[start].name),
        fields: start..end,
        bytes: fields[start].offset..last_bit.div_ceil(8),
    })
}

/// The values of a struct's first members, with those of its bit-fields packed into bytes.
pub(super) fn packed(fields: &[RecordField], values: Vec<String>) -> Vec<String> {
    let member = |(number, value): (usize, &String)| {
        let Some(run) = run_of(fields, number) else { return Some(value.clone()) };
        let byte = |byte: u64| {
            let shares =
                fields[run.fields.clone()].iter().zip(&values[number..]).filter_map(|(field, value)| {
                    let bits =
                        field.bits.clone().filter(|bits| bits.start < 8 * byte + 8 && 8 * byte < bits.end)?;
                    let shift = match bits.start.checked_sub(8 * byte) {
                        Some(left) => format!("<< {left}"),
                        None => format!(">> {}", 8 * byte - bits.start),
                    };
                    Some(format!(
                        "((ulong)({value}) & {:#x}) {shift}",
                        u64::MAX >> (64 - (bits.end - bits.start))
                    ))
                });
            format!("(uchar)({})", shares.reduce(|all, next| format!("{all} | {next}")).unwrap_or("0".into()))
        };
        (number == run.fields.start)
            .then(|| format!("{{{}}}", Vec::from_iter(run.bytes.clone().map(byte)).join(", ")))
    };
    values.iter().enumerate().filter_map(member).collect()
}

impl Printer<'_> {
    /// A call that reads a bit-field in `bytes`, or that stores `value` there and gives what the field then holds.
    pub(super) fn bit_access(
        &mut self,
        (owner, number): (&Type, usize),
        bytes: Pieces,
        space: Space,
        value: Option<Pieces>,
    ) -> Refusable<Pieces> {
        let fields = self.program.fields(owner);
        let (RecordField { ty, bits: Some(bits), name_token, .. }, Some(run)) =
            (&fields[number], run_of(fields, number))
        else {
            return Ok(bytes);
        };
        let verb = if value.is_some() { "write" } else { "read" };
        let function = format!("cuda_bits_{verb}_{}", format!("{space:?}").to_lowercase());
        self.support.insert(function.clone());
        let (first, width) = (bits.start - 8 * run.bytes.start, bits.end - bits.start);
        let is_signed = ty.scalar().is_some_and(Scalar::is_signed_integer);
        // C++ promotes a narrow one to `int`, even if it is unsigned.
        let seen =
            if width < 32 && ty.shape != Shape::Bool { &Shape::Number(Scalar::I32).into() } else { ty };
        let cast = self.type_name(&seen.unqualified(), *name_token)?;
        let value = value.map_or(Pieces::default(), |value| code![", ", value]);
        Ok(code![
            format!("({cast}){function}("),
            bytes,
            format!(", {first}, {width}, {is_signed}"),
            value,
            ")"
        ])
    }

    /// Reads the bit-field that `member` names, or stores `value` in it.
    pub(super) fn bit_field(&mut self, member: &Node, value: Option<Pieces>) -> Refusable<Pieces> {
        let Kind::Member { object, owner, field } = &member.kind else { return self.expression(member) };
        let bytes = self.member(member, object, owner, *field)?;
        let space = self.spaces.object(object).first().copied().unwrap_or(Space::Global);
        self.bit_access((owner, *field), bytes, space, value)
    }

    /// An assignment to a bit-field, or an increment of one.
    pub(super) fn bit_store(&mut self, store: &Node, target: &Node) -> Refusable<Pieces> {
        let value = code![self.assigned_value(store)?.plain(self.source)];
        let stored = self.bit_field(target.bare(), Some(value))?;
        if !(store.is_unary(Unary::PostIncrement) || store.is_unary(Unary::PostDecrement)) {
            return Ok(stored);
        }
        require_repeatable(self.program, target)?;
        let name = self.temporary("before");
        let declaration = self.declare_like(target, &name)?;
        self.frame.spills.push(declaration);
        let [before, stored] = [self.expression(target)?, stored].map(|part| part.plain(self.source));
        Ok(code![Piece::Lead(store.span.start), format!("({name} = {before}, {stored}, {name})")])
    }
}
