//! The functions that the prelude declares with no body, as libclang sees them.

// The constants are libclang's.
#![allow(non_upper_case_globals)]

use std::ffi::{CStr, CString};

use clang_sys::*;

use crate::base::array::Scalar;
use crate::migrate::builtins::{CType, PRELUDE, STUB_HEADERS, Space};

#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub name: String,
    /// Pointers are private, and types that depend on a template's arguments are records.
    pub parameters: Vec<CType>,
    pub result: CType,
    pub is_template: bool,
}

macro_rules! clang {
    ($call:expr) => {
        // SAFETY: each argument is a live value of the one translation unit, which is never freed.
        unsafe { $call }
    };
}

fn text(string: CXString) -> String {
    let start = clang!(clang_getCString(string));
    clang!(CStr::from_ptr(start)).to_string_lossy().into_owned()
}

fn children(cursor: CXCursor) -> Vec<CXCursor> {
    extern "C" fn push(child: CXCursor, _: CXCursor, list: CXClientData) -> CXChildVisitResult {
        clang!(&mut *list.cast::<Vec<CXCursor>>()).push(child);
        CXChildVisit_Continue
    }
    let mut list = Vec::new();
    clang!(clang_visitChildren(cursor, push, (&raw mut list).cast()));
    list
}

fn c_type(of: CXType) -> CType {
    let of = clang!(clang_getCanonicalType(of));
    CType::Number(match of.kind {
        CXType_Void => return CType::Void,
        CXType_Bool => return CType::Bool,
        CXType_Pointer => {
            return CType::Pointer(c_type(clang!(clang_getPointeeType(of))).into(), Space::Private);
        }
        CXType_Char_S | CXType_SChar => Scalar::I8,
        CXType_UChar => Scalar::U8,
        CXType_Short => Scalar::I16,
        CXType_UShort => Scalar::U16,
        CXType_Int => Scalar::I32,
        CXType_UInt => Scalar::U32,
        CXType_Long | CXType_LongLong => Scalar::I64,
        CXType_ULong | CXType_ULongLong => Scalar::U64,
        CXType_Float => Scalar::F32,
        CXType_Double => Scalar::F64,
        _ => return CType::Record(text(clang!(clang_getTypeSpelling(of)))),
    })
}

fn collect(scope: CXCursor, prefix: &str, found: &mut Vec<Declaration>) {
    for cursor in children(scope) {
        let name = format!("{prefix}{}", text(clang!(clang_getCursorSpelling(cursor))));
        match cursor.kind {
            CXCursor_LinkageSpec => collect(cursor, prefix, found),
            CXCursor_Namespace | CXCursor_StructDecl | CXCursor_ClassTemplate => {
                collect(cursor, &format!("{name}::"), found)
            }
            CXCursor_FunctionDecl | CXCursor_FunctionTemplate | CXCursor_CXXMethod
                if children(cursor).iter().all(|child| child.kind != CXCursor_CompoundStmt) =>
            {
                let parameters = children(cursor).into_iter().filter(|child| child.kind == CXCursor_ParmDecl);
                found.push(Declaration {
                    name,
                    parameters: parameters
                        .map(|parameter| c_type(clang!(clang_getCursorType(parameter))))
                        .collect(),
                    result: c_type(clang!(clang_getCursorResultType(cursor))),
                    is_template: cursor.kind == CXCursor_FunctionTemplate,
                });
            }
            _ => {}
        }
    }
}

/// Parses the prelude with every header, which must give no error.
fn parse() -> Vec<Declaration> {
    // libclang brings in the system's libstdc++, which is too old for a runtime that ships its own.
    crate::device::backend::devices(crate::device::backend::Api::Opencl).unwrap();
    clang_sys::load().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let mut source = PRELUDE.to_owned();
    for (name, text) in STUB_HEADERS.iter() {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
        source += format!("#include <{name}>\n").as_str();
    }
    let file = folder.path().join("all.cu");
    std::fs::write(&file, source).unwrap();
    let flags =
        "-xcuda --cuda-device-only -nocudainc -nocudalib -nostdinc --cuda-gpu-arch=sm_70 -std=c++17 -w -I";
    let words = flags.split(' ').chain([folder.path(), &file].map(|path| path.to_str().unwrap()));
    let words: Vec<CString> = words.map(|word| CString::new(word).unwrap()).collect();
    let argv: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
    let (index, no_name, no_files) =
        (clang!(clang_createIndex(0, 0)), std::ptr::null(), std::ptr::null_mut());
    let unit =
        clang!(clang_parseTranslationUnit(index, no_name, argv.as_ptr(), argv.len() as i32, no_files, 0, 0));
    assert!(!unit.is_null());
    if clang!(clang_getNumDiagnostics(unit)) > 0 {
        let first = clang!(clang_getDiagnostic(unit, 0));
        panic!("{}", text(clang!(clang_formatDiagnostic(first, CXDiagnostic_DisplaySourceLocation))));
    }
    let mut found = Vec::new();
    collect(clang!(clang_getTranslationUnitCursor(unit)), "", &mut found);
    found
}

/// Each function once. A maths template is given as its instance for `int` arguments.
pub fn bodiless() -> Vec<Declaration> {
    let all = parse();
    let double = CType::Number(Scalar::F64);
    let mut distinct = Vec::new();
    for declaration in &all {
        let in_double = |other: &&Declaration| {
            other.name == declaration.name && other.parameters.first() == Some(&double)
        };
        let instance =
            all.iter().find(|overload| declaration.is_template && in_double(overload)).map(|overload| {
                Declaration {
                    parameters: vec![CType::Number(Scalar::I32); overload.parameters.len()],
                    ..overload.clone()
                }
            });
        let declaration = instance.unwrap_or_else(|| declaration.clone());
        if !distinct.contains(&declaration) {
            distinct.push(declaration);
        }
    }
    distinct
}
