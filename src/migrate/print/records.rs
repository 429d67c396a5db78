//! The definitions of structs and unions, and the checks that they are laid out as in CUDA.

use std::fmt::Write;

use super::bit_fields::{BitRun, run_of};
use super::names::word;
use super::text::{Piece, Pieces, code};
use super::types::{Declaring, is_alignment, writable};
use super::{Printer, Refusable};
use crate::migrate::analysis::spaces::within;
use crate::migrate::builtins::Space;
use crate::migrate::tree::*;

fn is_packed(record: &Class) -> bool {
    record
        .fields
        .iter()
        .any(|field| field.alignment > record.alignment || field.offset % field.alignment.max(1) != 0)
}

impl Printer<'_> {
    /// `variant` is where its pointers lead, if it varies.
    pub(super) fn record(&mut self, number: RecordId, variant: Space) -> Refusable<String> {
        let (source, record) = (self.source, &self.program.records[number]);
        let keyword = if record.is_union { "union" } else { "struct" };
        if let Some((name, is_finished)) = self.records.get(&(number, variant)) {
            return Ok(if *is_finished { name.clone() } else { format!("{keyword} {name}") });
        }
        record.problem.clone().map_or(Ok(()), Err)?;
        let is_users = source.is_users(record.span.start);
        let is_named = is_users && record.name != "lambda" && record.name != "unnamed";
        let long_name =
            if is_users { word(&record.full_name) } else { format!("cuda_{}", word(&record.full_name)) };
        let name = match variant {
            Space::Global => self.names.claim(is_named.then_some(record.name.as_str()), &[long_name]),
            _ => self
                .names
                .claim(None, &[format!("{}_{}", word(&record.name), format!("{variant:?}").to_lowercase())]),
        };
        self.records.insert((number, variant), (name.clone(), false));
        if record.is_instance {
            self.output.evaluated = None;
        }

        let (at, mut members) = (self.opening(&record.span), Pieces::default());
        if self.has_filler(number) {
            let word =
                ["uchar", "ushort", "uint", "ulong", "uint4"][record.alignment.ilog2().min(4) as usize];
            let count = record.bytes / record.alignment.min(16);
            members.push(Piece::After(format!(
                "\n    {word} cuda_all_bytes[{count}]; // So that a copy leaves out no padding.\n   "
            )));
        }
        let mut previous: Option<(&RecordField, Vec<String>)> = None;
        for (index, field) in record.fields.iter().enumerate() {
            source.fault_in(field.span.clone()).map_or(Ok(()), Err)?;
            if let Some(BitRun { name, fields, bytes }) = run_of(&record.fields, index) {
                if index == fields.start {
                    let names = Vec::from_iter(record.fields[fields].iter().map(|field| field.name.as_str()))
                        .join(", ");
                    let count = bytes.end - bytes.start;
                    let end_of_last = if index > 0 { ";" } else { "" };
                    members.push(Piece::After(format!(
                        "{end_of_last}\n    uchar {name}[{count}] /* {names} */"
                    )));
                }
                previous = None;
                continue;
            }
            let (field_name, chain) = (
                self.names.field(&field.name),
                within(Space::Private, self.shared.field(number, index, Some(variant))),
            );

            let is_written = is_users
                && !field.is_transparent
                && !field.span.is_empty()
                && !source.words(field.span.start..field.name_token).any(|word| word == "{");
            let written = if is_written { field.span.start..field.name_token } else { at..at };
            let form = Declaring {
                name: &field_name,
                written,
                bounds: (!field.span.is_empty()).then_some(field.name_token + 1),
                is_in_memory: true,
            };
            let spelling = self.spell(&writable(&field.ty), &chain, &form)?;
            let end = self.end_of_declarator(field.span.start, field.name_token);
            match previous.filter(|(other, _)| {
                is_written && other.span.start == field.span.start && source.word(other.span.end) == ","
            }) {
                Some((other, specifier)) if specifier == spelling.specifier => {
                    members.push(code![
                        Piece::Token(other.span.end),
                        Pieces::respell(source, other.span.end + 1..end, &spelling.declarator)
                    ]);
                }
                shared if is_written && shared.is_none() => {
                    members.push(code![
                        Piece::After(if index > 0 { ";" } else { "" }.into()),
                        Pieces::respell(source, field.span.start..end, &spelling.words())
                    ]);
                }
                _ => members.push(Piece::After(format!(
                    "{}\n    {}",
                    if index > 0 { ";" } else { "" },
                    Pieces::respell(source, at..at, &spelling.words()).plain(source)
                ))),
            }
            if is_packed(record) {
                let alignment =
                    field.alignment.min(record.alignment).min(1 << field.offset.trailing_zeros().min(32));
                members.push(if alignment > 1 {
                    format!(" __attribute__((aligned({alignment})))")
                } else {
                    String::new()
                });
            } else if source.words(field.span.clone()).any(is_alignment) {
                members.push(self.field_alignment(record, field));
            }
            previous = Some((field, spelling.specifier));
        }
        let may_alias =
            if self.analysis.aliasing.has_record(number) { "__attribute__((may_alias)) " } else { "" };
        let attribute = self.record_alignment(record) + may_alias;
        let last = record
            .fields
            .last()
            .filter(|last| is_users && !last.span.is_empty())
            .and_then(|last| source.device.words.get(last.span.end));
        let ending = if record.fields.is_empty() { "\n    char unused;" } else { ";" }.to_owned()
            + last.map_or("", |end| &end.after);
        let is_one_line = is_users
            && ending == ";"
            && !members.plain(source).contains('\n')
            && source.device.words[record.span.clone()]
                .iter()
                .skip(1)
                .all(|word| !word.before.contains('\n'));
        let lead = if is_named { code![Piece::Lead(at)] } else { Pieces::default() };
        self.output.items.push(code![
            lead,
            format!("typedef {keyword} {attribute}{name} {{"),
            members,
            format!("{ending}{}}} {name};", if is_one_line { " " } else { "\n" })
        ]);
        if !record.has_own_layout {
            self.check_layout(record, &name);
        }
        self.records.insert((number, variant), (name.clone(), true));
        Ok(name)
    }

    /// Whether it is a union that starts with a member for all its bytes. NVIDIA's compiler copies a union as one of its
    /// members, and so loses what the others have in that one's padding.
    pub(super) fn has_filler(&self, number: RecordId) -> bool {
        let record = &self.program.records[number];
        record.is_union
            && record.fields.iter().any(|field| field.bits.is_none() && self.has_padding(&field.ty))
    }

    fn has_padding(&self, ty: &Type) -> bool {
        ty.element().record().map(|number| &self.program.records[number]).is_some_and(|record| {
            let used: u64 = record.fields.iter().map(|field| self.program.bytes(&field.ty)).sum();
            used < record.bytes
                || record.fields.iter().any(|field| field.bits.is_some() || self.has_padding(&field.ty))
        })
    }

    pub(super) fn field_alignment(&self, record: &Class, field: &RecordField) -> String {
        let alignment = record.alignment.min(1 << field.offset.trailing_zeros().min(32));
        if alignment < field.alignment {
            String::new()
        } else {
            format!(" __attribute__((aligned({alignment})))")
        }
    }

    pub(super) fn record_alignment(&self, record: &Class) -> String {
        let (natural, own) =
            (record.fields.iter().map(|field| field.alignment).max().unwrap_or(1), record.alignment);
        if is_packed(record) {
            format!("__attribute__((packed, aligned({own}))) ")
        } else if own > natural {
            format!("__attribute__((aligned({own}))) ")
        } else {
            String::new()
        }
    }

    pub(super) fn check_layout(&mut self, record: &Class, name: &str) {
        let Class { bytes, alignment, fields, .. } = record;
        let offset = |field: &RecordField| {
            format!(" && __builtin_offsetof({name}, {}) == {}", self.names.field(&field.name), field.offset)
        };
        let offsets: String = fields.iter().filter(|field| field.bits.is_none()).map(offset).collect();
        let _ = writeln!(
            self.output.layout_checks,
            "typedef char layout_of_{name}_as_in_cuda[sizeof({name}) == {bytes} && __alignof__({name}) == {alignment}{offsets} ? 1 : -1];"
        );
    }

    /// Whether it is one of the toolkit's types for a texture or a surface.
    pub(super) fn is_texture(&self, ty: &Type) -> bool {
        ty.record().map(|record| &self.program.records[record]).is_some_and(|record| {
            let name = record.name.to_lowercase();
            !self.source.is_users(record.span.start) && (name.contains("texture") || name.contains("surface"))
        })
    }

    /// Whether it is a texture, or has or points to one at any depth.
    pub(super) fn leads_to_texture(&self, ty: &Type) -> bool {
        let (mut pending, mut seen) = (vec![ty], std::collections::HashSet::new());
        while let Some(ty) = pending.pop() {
            match &ty.shape {
                _ if self.is_texture(ty) => return true,
                Shape::Pointer(inner) | Shape::Reference(inner) | Shape::Array(inner, _) => {
                    pending.push(inner)
                }
                Shape::Record(record) if seen.insert(*record) => {
                    pending.extend(self.program.fields(ty).iter().map(|field| &field.ty))
                }
                _ => {}
            }
        }
        false
    }

    /// Whether it, or anything inside it, is a pointer.
    pub(super) fn holds_pointer(&self, ty: &Type) -> bool {
        let fields = |record: RecordId| self.program.records[record].fields.iter();
        ty.depth() > 0
            || ty
                .element()
                .record()
                .is_some_and(|record| fields(record).any(|field| self.holds_pointer(&field.ty)))
    }
}
