//! Refuses what device code may not have, and gathers the routines, structs and tables that it needs.

use std::collections::BTreeSet;

use crate::migrate::directives::text::{Refusable, refuse};
use crate::migrate::directives::tree::{Id, Kind, Node, Program, Storage};
use crate::migrate::directives::types::Type;
use crate::source::lexer::listed;

/// Each also with an `f` at its end.
const MATHS: &str = "sqrt cbrt fabs floor ceil trunc round rint nearbyint logb sin cos tan asin acos atan sinh cosh tanh asinh acosh \
    atanh exp exp2 expm1 log log2 log10 log1p erf erfc tgamma lgamma pow atan2 hypot fmod remainder fdim nextafter copysign fmin \
    fmax fma ldexp scalbn frexp modf ilogb lrint lround llrint llround";
const INTEGERS: &str = "abs labs llabs";
/// What the macros of <math.h> call. They take any real type.
const TESTS: &str = "isnan isinf isinf_sign isfinite signbit";
const MOST_CALL_DEPTH: usize = 32;

/// In an order in which they can be defined.
#[derive(Default)]
pub(crate) struct DeviceCode {
    pub routines: Vec<String>,
    pub records: Vec<usize>,
    /// The `const` arrays at file scope that routines read.
    pub tables: Vec<Id>,
    /// Whether it calls a function that none of the files defines.
    pub lacks_routine: bool,
    open: Vec<String>,
}

pub(crate) enum LibraryFunction<'a> {
    /// Its arguments are converted as its prototype says.
    Typed(&'a str),
    Test(&'a str),
}

pub(crate) fn library_function(name: &str) -> Option<LibraryFunction<'_>> {
    let plain = name.strip_prefix("__builtin_").unwrap_or(name);
    if listed(TESTS, plain) {
        return Some(LibraryFunction::Test(plain));
    }
    let is_known = listed(MATHS, plain)
        || plain.strip_suffix('f').is_some_and(|it| listed(MATHS, it))
        || listed(INTEGERS, plain);
    is_known.then_some(LibraryFunction::Typed(plain))
}

impl DeviceCode {
    /// `flattened` are the arrays that the device has as one row.
    pub(super) fn admit(
        &mut self,
        node: &Node,
        flattened: &BTreeSet<Id>,
        program: &Program,
    ) -> Refusable<()> {
        let at = node.span.start;
        let lacks =
            |what: &str| refuse(at, format!("{what} is not supported in code that runs on the device"));
        if let Some((array, subscripts)) = node.subscripted().filter(|(array, _)| flattened.contains(array)) {
            let variable = &program.variables[array];
            if subscripts.len() + 1 < variable.ty.rank() {
                return refuse(
                    at,
                    format!(
                        "the device has `{}` as one block, so only its elements and rows can be used there",
                        variable.path
                    ),
                );
            }
            self.admit_type(variable.ty.innermost(), at, program)?;
            return subscripts
                .into_iter()
                .try_for_each(|subscript| self.admit(subscript, flattened, program));
        }
        match &node.kind {
            Kind::Unsupported(what) => return lacks(what),
            Kind::Goto | Kind::Label => return lacks("`goto`"),
            Kind::CompoundLiteral if !matches!(node.ty, Type::Record(_)) => {
                return lacks("a compound literal that is no struct");
            }
            Kind::Declare(id)
                if program.variables[*id].storage == Storage::Static && !program.variables[*id].is_const =>
            {
                return lacks("a static variable");
            }
            Kind::Declare(_) if matches!(node.ty, Type::Array(_, None)) => {
                return lacks("an array of variable length");
            }
            Kind::Call(name) => self.admit_call(name, at, program)?,
            Kind::For(marks) => marks
                .privates
                .iter()
                .try_for_each(|&id| self.admit_type(&program.variables[id].ty, at, program))?,
            _ => {}
        }
        node.parts.iter().try_for_each(|part| self.admit(part, flattened, program))?;
        self.admit_type(&node.ty, at, program)
    }

    pub(super) fn admit_type(&mut self, ty: &Type, at: usize, program: &Program) -> Refusable<()> {
        if ty.has_variable_rows() {
            return refuse(
                at,
                "on the device, an array with rows of variable length can only be subscripted",
            );
        }
        match ty.innermost() {
            Type::Other(name) => {
                refuse(at, format!("the type `{name}` is not supported in code that runs on the device"))
            }
            Type::Record(number) if !self.records.contains(number) => {
                let record = &program.records[*number];
                let has_pointer = record
                    .fields
                    .iter()
                    .any(|(_, ty)| ty.is_pointer() || ty.is_table() || matches!(ty, Type::Array(_, None)));
                let obstacle = record
                    .obstacle
                    .or(has_pointer.then_some("has a pointer or an open array; use its members one by one"));
                if let Some(obstacle) = obstacle {
                    return refuse(
                        at,
                        format!("the device cannot have a whole `{}`, which {obstacle}", record.tag),
                    );
                }
                record.fields.iter().try_for_each(|(_, ty)| self.admit_type(ty, at, program))?;
                self.records.push(*number);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn admit_call(&mut self, name: &str, at: usize, program: &Program) -> Refusable<()> {
        let Some(function) = program.functions.get(name) else {
            if library_function(name).is_some() {
                return Ok(());
            }
            self.lacks_routine = true;
            return refuse(
                at,
                format!(
                    "`{name}` cannot run on the device: it is no maths function, and no C file of this command defines it"
                ),
            );
        };
        if self.routines.iter().any(|known| known == name) {
            return Ok(());
        } else if self.open.iter().any(|open| open == name) || self.open.len() > MOST_CALL_DEPTH {
            return refuse(at, format!("`{name}` recurses, which is not supported on the device"));
        }
        self.open.push(name.into());
        let admitted = self.admit_routine(name, program);
        self.open.pop();
        admitted?;
        self.admit_type(&function.result, at, program)?;
        self.routines.push(name.into());
        Ok(())
    }

    fn admit_routine(&mut self, name: &str, program: &Program) -> Refusable<()> {
        let (function, none) = (&program.functions[name], BTreeSet::new());
        function.parameters.iter().try_for_each(|&id| {
            self.admit_type(&program.variables[id].ty, function.body.span.start, program)
        })?;
        self.admit(&function.body, &none, program)?;
        for node in function.body.all() {
            let Kind::Name(id) = node.kind else { continue };
            let variable = &program.variables[id];
            if variable.scope.end != usize::MAX || variable.constant.is_some() || self.tables.contains(&id) {
                continue;
            }
            let Some(values) = variable
                .initialiser
                .as_ref()
                .filter(|values| values.names().all(|id| program.variables[id].constant.is_some()))
            else {
                return refuse(
                    node.span.start,
                    format!(
                        "the routine `{name}` uses the global `{}`; pass it as an argument, or make it `const`",
                        variable.name
                    ),
                );
            };
            self.admit(values, &none, program)?;
            self.tables.push(id);
        }
        Ok(())
    }
}
