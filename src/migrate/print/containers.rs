//! Kernel parameters and variables that hold pointers which the host sets.
//!
//! OpenCL 1.2 passes a buffer only as a parameter of its own. Such a *container* therefore arrives as a plain
//! struct with holes, its pointers arrive beside it, and the kernel puts the two together in private memory.

use std::fmt::Write;

use super::names::word;
use super::types::{is_alignment, writable};
use super::{Printer, Refusable};
use crate::migrate::builtins::Space;
use crate::source::manifest::Note;

use super::text::{Pieces, code};
use crate::migrate::tree::*;
use crate::migrate::{Added, PortParameter};

pub(super) const POINTER_BYTES: u64 = 8;
pub(super) const UNTYPED: &str = "__global void*";

/// What a kernel gains for its containers.
#[derive(Default)]
pub(super) struct Assembly {
    pub statements: Vec<Pieces>,
    /// Each pointer's description and declaration.
    pub pointers: Vec<(PortParameter, String)>,
}

/// A container, or a part of one.
struct Subobject<'t> {
    ty: &'t Type,
    /// As in `.fields[2].values`.
    path: String,
    offset: u64,
}

impl<'a> Printer<'a> {
    /// The declaration of `name` with a hole in the place of each pointer. It may start with `*`.
    pub(super) fn plain_declaration(&mut self, ty: &Type, name: &str, at: usize) -> Refusable<String> {
        match &ty.shape {
            Shape::Array(element, length) => {
                let name = if name.starts_with('*') { format!("({name})") } else { name.into() };
                self.plain_declaration(element, &format!("{name}[{}]", length.unwrap_or(0)), at)
            }
            Shape::Pointer(_) => Ok(format!("ulong {name}")),
            Shape::Bool => Ok(format!("uchar {name}")),
            Shape::Record(record) if self.holds_pointer(ty) => {
                Ok(format!("{} {name}", self.plain_record(*record, at)?))
            }
            _ => Ok(format!("{} {name}", self.type_name(ty, at)?)),
        }
    }

    fn plain_record(&mut self, number: RecordId, at: usize) -> Refusable<String> {
        if let Some(name) = self.plain_records.get(&number) {
            return Ok(name.clone());
        }
        let (record, real) =
            (&self.program.records[number], self.type_name(&Shape::Record(number).into(), at)?);
        let name = self.names.claim(None, &[format!("{real}_plain")]);
        let mut members = String::new();
        for field in &record.fields {
            let declaration = self.plain_declaration(&field.ty, &self.names.field(&field.name), at)?;
            let is_aligned = self.source.words(field.span.clone()).any(is_alignment);
            let attribute = if is_aligned { self.field_alignment(record, field) } else { String::new() };
            let remark = if field.ty.depth() > 0 { " // Unused." } else { "" };
            let _ = writeln!(members, "    {declaration}{attribute};{remark}");
        }
        self.output.items.push(code![format!(
            "// {real} as the host passes it. Each of its pointers is a kernel parameter instead.\n\
             typedef struct {}{name} {{\n{members}}} {name};",
            self.record_alignment(record)
        )]);
        self.check_layout(record, &name);
        self.plain_records.insert(number, name.clone());
        Ok(name)
    }

    /// Declares `name`, and fills it from `container` and from new parameters. Returns whether `container` is read.
    pub(super) fn assemble(
        &mut self,
        variable: &'a Variable,
        [kernel, name, container]: [&str; 3],
        assembly: &mut Assembly,
    ) -> Refusable<bool> {
        let (at, is_pointer) = (variable.name_token, variable.ty.pointee().is_some());
        if !is_pointer {
            let declaration = self.type_text(&writable(&variable.ty), Vec::new(), name, at)?;
            assembly.statements.push(code![declaration, ";"]);
        }
        let is_passed_whole = variable.storage == Storage::Private || variable.ty.is_array();
        let plain = |path: &str| match path.strip_prefix('.') {
            Some(member) if !is_passed_whole => format!("{container}->{member}"),
            _ => format!("{container}{path}"),
        };
        let (mut pending, mut is_read) =
            (vec![Subobject { ty: &variable.ty, path: String::new(), offset: 0 }], false);
        while let Some(Subobject { ty, path, offset }) = pending.pop() {
            match &ty.shape {
                _ if !self.holds_pointer(ty) => {
                    is_read = true;
                    assembly.statements.push(self.copy(ty, &format!("{name}{path}"), &plain(&path)));
                }
                Shape::Array(element, length) => {
                    pending.extend((0..length.unwrap_or(0)).rev().map(|i| Subobject {
                        ty: element,
                        path: format!("{path}[{i}]"),
                        offset: offset + i * self.program.bytes(element),
                    }))
                }
                Shape::Record(record) => {
                    pending.extend(self.program.records[*record].fields.iter().rev().map(|field| Subobject {
                        ty: &field.ty,
                        path: format!("{path}.{}", self.names.field(&field.name)),
                        offset: offset + field.offset,
                    }))
                }
                _ => {
                    // No kernel may take a pointer to a pointer.
                    let is_untyped = ty.depth() > 1;
                    let own = if is_pointer && is_untyped {
                        self.temporary(&format!("{name}_address"))
                    } else if is_pointer {
                        name.into()
                    } else {
                        self.temporary(&word(&format!("{name}{path}")))
                    };
                    let spell = |printer: &mut Self, name: &str| {
                        printer.type_text(&ty.unqualified(), vec![Space::Global], name, at)
                    };
                    ty.pointee().inspect(|pointee| self.warn_of_stored_pointers(pointee, at));
                    self.output.notes.push(Note::Pointer {
                        kernel: kernel.into(),
                        parameter: own.clone(),
                        offset_bytes: offset as usize,
                        container: container.into(),
                    });
                    assembly
                        .statements
                        .extend((!is_pointer).then(|| code![format!("{name}{path} = {own};")]));
                    let added = Some(Added::Pointer { container: container.into(), offset, member: path });
                    let (mut opencl_type, mut declaration) = (spell(self, "")?, spell(self, &own)?);
                    if is_untyped {
                        (opencl_type, declaration) = (UNTYPED.into(), format!("{UNTYPED} {own}"));
                        if is_pointer {
                            assembly.statements.push(code![spell(self, name)?, format!(" = {own};")]);
                        }
                    }
                    let parameter = PortParameter {
                        name: own,
                        opencl_type,
                        bytes: POINTER_BYTES,
                        is_pointer: true,
                        is_texture: false,
                        is_large: false,
                        added,
                    };
                    assembly.pointers.push((parameter, declaration));
                }
            }
        }
        Ok(is_read)
    }

    /// A statement that assigns one object to another, even if they are arrays.
    pub(super) fn copy(&mut self, ty: &Type, to: &str, from: &str) -> Pieces {
        let Shape::Array(element, length) = &ty.shape else { return code![format!("{to} = {from};")] };
        let (i, length) = (self.temporary("item"), length.unwrap_or(0));
        let inner = self.copy(element, &format!("{to}[{i}]"), &format!("{from}[{i}]"));
        self.frame.temporaries.remove(&i);
        code![format!("for (int {i} = 0; {i} < {length}; {i}++) "), inner]
    }
}
