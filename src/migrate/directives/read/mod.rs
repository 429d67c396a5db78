//! Has libclang type a preprocessed C file.
//!
//! Host code may hold anything. What device code may not becomes [`Kind::Unsupported`], and is refused only there.
#![allow(non_upper_case_globals, reason = "libclang's constants are matched by name")]

mod nodes;
mod types;

use std::collections::{BTreeMap, HashMap};

use clang_sys::*;

use super::text::{Problem, Text};
use super::tree::{Function, Id, Program, Storage, Variable};
use super::types::{Record, Type};
use crate::migrate::clang::{Clang, Cursor};
use crate::migrate::tree::Constant;

/// GCC has preprocessed the system's headers for itself, and accepts more of old C.
const FLAGS: &str = "-xc -undef -w -ferror-limit=0 -Wno-implicit-function-declaration -Wno-implicit-int -Wno-int-conversion \
    -Wno-incompatible-function-pointer-types -Wno-return-mismatch -D_Float32=float -D_Float32x=double -D_Float64=double";
const WIDE_REALS: [&str; 2] = ["-D_Float64x=long double", "-D_Float128=long double"];

struct Reader<'a> {
    text: &'a Text,
    /// The number of the one that is being read.
    file: usize,
    variables: Vec<Variable>,
    /// By the offset of each declaration.
    ids: HashMap<usize, Id>,
    /// A variable of the file may be declared several times.
    globals: HashMap<String, Id>,
    records: Vec<Record>,
    record_numbers: HashMap<usize, usize>,
    /// Of the innermost block or loop.
    scope_end: usize,
}

pub(super) fn read(clang: &Clang, text: &Text, standard: Option<&str>) -> Result<Program, Vec<Problem>> {
    let standard = standard.map(|name| format!("-std={name}"));
    let flags: Vec<&str> = FLAGS.split_whitespace().chain(WIDE_REALS).chain(standard.as_deref()).collect();
    let mut reader = Reader {
        text,
        file: 0,
        variables: Vec::new(),
        ids: HashMap::new(),
        globals: HashMap::new(),
        records: Vec::new(),
        record_numbers: HashMap::new(),
        scope_end: usize::MAX,
    };
    let mut functions = BTreeMap::new();
    for (file, &start) in text.starts.iter().enumerate() {
        // The blanks keep each token at its offset.
        let end = text.starts.get(file + 1).copied().unwrap_or(text.code.len());
        let unit = clang.parse(&(" ".repeat(start) + &text.code[start..end]), &flags);
        let unit = unit.ok_or_else(|| {
            vec![Problem { at: start, message: "libclang could not read this file".into() }]
        })?;
        let faults = unit
            .faults()
            .into_iter()
            .filter_map(|fault| Some(Problem { at: *fault.offsets.first()?, message: fault.message }));
        let faults: Vec<Problem> = faults.filter(|fault| !text.line(fault.at).is_system).collect();
        if !faults.is_empty() {
            return Err(faults);
        }
        (reader.file, reader.globals) = (file, HashMap::new());
        for cursor in unit
            .root()
            .children()
            .into_iter()
            .filter(|it| it.offset().is_some_and(|at| !text.line(at).is_system))
        {
            if cursor.kind() == CXCursor_VarDecl {
                reader.declare(cursor);
            } else if cursor.kind() == CXCursor_FunctionDecl
                && let Some(function) = reader.function(cursor)
            {
                functions.entry(reader.function_name(cursor)).or_insert(function);
            }
        }
    }
    Ok(Program { text: text.clone(), variables: reader.variables, records: reader.records, functions })
}

impl Reader<'_> {
    /// Each file has its own static functions.
    fn function_name(&self, cursor: Cursor<'_>) -> String {
        if self.file > 0 && cursor.is_internal() {
            format!("{}_of_file_{}", cursor.name(), self.file)
        } else {
            cursor.name()
        }
    }

    fn function(&mut self, cursor: Cursor<'_>) -> Option<Function> {
        let body = cursor.children().pop().filter(|last| last.kind() == CXCursor_CompoundStmt)?;
        self.scope_end = body.extent()?.end;
        let parameters = cursor.arguments().into_iter().map(|parameter| self.declare(parameter)).collect();
        let function = Function { result: self.ty(cursor.result()), parameters, body: self.statement(body) };
        self.scope_end = usize::MAX;
        Some(function)
    }

    fn id(&mut self, declaration: Cursor<'_>) -> Id {
        let known = self.ids.get(&declaration.offset().unwrap_or_default()).copied();
        known.unwrap_or_else(|| self.declare(declaration))
    }

    fn declare(&mut self, cursor: Cursor<'_>) -> Id {
        let (name, at) = (cursor.name(), cursor.offset().unwrap_or_default());
        let (clang_type, is_parameter) = (cursor.ty().canonical(), cursor.kind() == CXCursor_ParmDecl);
        let declared = self.ty(clang_type);
        let is_in_function = cursor.parent().is_some_and(|parent| parent.kind() == CXCursor_FunctionDecl);
        let is_global = !is_parameter && (cursor.is_external() || !is_in_function);
        let is_const = !is_parameter && clang_type.is_const() && !clang_type.is_volatile();
        let initialiser = if is_const { cursor.initialiser() } else { None };
        let value = if initialiser.is_some() && declared.number().is_some() { cursor.value() } else { None };
        let variable = Variable {
            path: name.clone(),
            name: name.clone(),
            declared_length: match declared {
                Type::Array(_, length) if is_parameter => length,
                _ => None,
            },
            initialiser: match initialiser {
                Some(list) if is_global && value.is_none() => Some(self.expression(list)),
                _ => None,
            },
            ty: if is_parameter { declared.decayed() } else { declared },
            scope: at..if is_global { usize::MAX } else { self.scope_end },
            storage: if cursor.has_global_storage() && !is_parameter {
                Storage::Static
            } else {
                Storage::Automatic
            },
            is_const,
            constant: value.filter(|value| !matches!(value, Constant::Float(real) if real.is_nan())),
        };
        let id = match self.globals.get(&name) {
            Some(&id) if is_global => {
                // A later declaration may give the length or the value.
                if cursor.initialiser().is_some() || matches!(self.variables[id].ty, Type::Array(_, None)) {
                    self.variables[id] = Variable { scope: self.variables[id].scope.clone(), ..variable };
                }
                id
            }
            _ => {
                self.variables.push(variable);
                self.variables.len() - 1
            }
        };
        if is_global {
            self.globals.insert(name, id);
        }
        self.ids.insert(at, id);
        id
    }
}
