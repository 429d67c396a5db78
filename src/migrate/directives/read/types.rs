//! libclang's types as ours.

use std::rc::Rc;

use clang_sys::*;

use super::Reader;
use crate::migrate::clang::ClangType;
use crate::migrate::directives::types::{Class, Number, Record, Type};

impl Reader<'_> {
    pub(super) fn ty(&mut self, given: ClangType<'_>) -> Type {
        let ty = given.canonical();
        let (name, class) = match ty.kind() {
            CXType_Bool => ("bool", Class::Bool),
            // Its sign is the host's.
            CXType_Char_S | CXType_SChar => ("signed char", Class::Signed),
            CXType_Char_U | CXType_UChar => ("unsigned char", Class::Unsigned),
            CXType_Short => ("short", Class::Signed),
            CXType_UShort => ("unsigned short", Class::Unsigned),
            CXType_Int => ("int", Class::Signed),
            CXType_UInt => ("unsigned", Class::Unsigned),
            CXType_Long => ("long", Class::Signed),
            CXType_ULong => ("unsigned long", Class::Unsigned),
            CXType_LongLong => ("long long", Class::Signed),
            CXType_ULongLong => ("unsigned long long", Class::Unsigned),
            CXType_Float => ("float", Class::Real),
            CXType_Double => ("double", Class::Real),
            CXType_Void => return Type::Void,
            CXType_Enum => {
                return ty.declaration().map_or(Type::Other(ty.spelling()), |it| self.ty(it.enum_integer()));
            }
            CXType_Pointer => return Type::Pointer(Rc::new(self.ty(ty.pointee()))),
            CXType_ConstantArray => return Type::Array(Rc::new(self.ty(ty.element())), ty.length()),
            CXType_VariableArray | CXType_IncompleteArray => {
                return Type::Array(Rc::new(self.ty(ty.element())), None);
            }
            CXType_Record => return self.record(ty),
            _ => return Type::Other(ty.spelling()),
        };
        Type::Number(Number { name, class, bytes: ty.bytes().unwrap_or_default() })
    }

    fn record(&mut self, ty: ClangType<'_>) -> Type {
        let Some(declaration) = ty.declaration() else { return Type::Other(ty.spelling()) };
        let key = declaration.offset().unwrap_or_default();
        if let Some(&number) = self.record_numbers.get(&key) {
            return Type::Record(number);
        }
        // It gets its number first, since a field may point to it.
        let number = self.records.len();
        self.record_numbers.insert(key, number);
        self.records.push(Record::default());

        let mut record =
            Record { tag: declaration.name(), bytes: ty.bytes().unwrap_or_default(), ..Record::default() };
        let (mut end, mut alignment) = (0_u64, 1);
        for field in ty.fields() {
            let field_type = field.ty().canonical();
            let own_alignment = field_type.alignment().unwrap_or(1);
            let offset = end.next_multiple_of(own_alignment);
            if field.is_bit_field() {
                record.obstacle = Some("has a bit-field");
            } else if !field.name().chars().all(crate::source::lexer::is_word) || field.name().is_empty() {
                record.obstacle = Some("has a member with no name");
            } else if field.field_offset_bits() != 8 * offset as i64 {
                record.obstacle.get_or_insert("is packed or aligned");
            }
            (end, alignment) =
                (offset + field_type.bytes().unwrap_or_default(), alignment.max(own_alignment));
            record.fields.push((field.name(), self.ty(field_type)));
        }
        if declaration.kind() == CXCursor_UnionDecl {
            record.obstacle = Some("is a union");
        } else if record.fields.is_empty() {
            record.obstacle = Some("has no members here");
        } else if ty.alignment() != Some(alignment) || record.bytes != end.next_multiple_of(alignment) {
            record.obstacle.get_or_insert("is packed or aligned");
        }
        // Another file may have declared the same struct.
        if number + 1 == self.records.len()
            && let Some(earlier) = self.records.iter().position(|other| *other == record)
        {
            self.records.pop_if(|_| earlier != number);
            self.record_numbers.insert(key, earlier);
            return Type::Record(earlier);
        }
        self.records[number] = record;
        Type::Record(number)
    }
}
