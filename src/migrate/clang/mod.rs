//! The only module that calls libclang, which is loaded at run time.
//!
//! Cursors and types borrow their [`ParsedUnit`], and none of them can leave the thread that made it.
#![allow(non_upper_case_globals, reason = "libclang's constants are matched by name")]

pub(super) mod verify;

use std::ffi::{CStr, CString, c_void};
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use clang_sys::*;

use super::tree::{Constant, Unary};
use crate::base::error::{Error, ErrorKind};

const OLDEST_VERSION: u32 = 19;

/// Calls libclang.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: a `Clang` shows that a library with this function is loaded on this thread, and every
        // handle that is passed belongs to a live `Unit` or was made by the caller just before.
        unsafe { $function($($argument),*) }
    };
}

fn string(text: CXString) -> String {
    let pointer = call!(clang_getCString(text));
    // SAFETY: a non-null result is NUL-terminated, and lives until it is disposed of below.
    let copy =
        (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned());
    call!(clang_disposeString(text));
    copy.unwrap_or_default()
}

/// Proof that libclang is loaded on this thread.
pub(super) struct Clang {
    /// The flags that say where Clang's own headers are, if they were found.
    pub resources: Vec<String>,
    _thread: PhantomData<*const ()>,
}

impl Clang {
    pub fn load() -> Result<Self, Error> {
        static LIBRARY: OnceLock<Option<Arc<SharedLibrary>>> = OnceLock::new();
        let unavailable = |found: &str| {
            let needs = format!("migrating needs libclang {OLDEST_VERSION} or newer, and {found}");
            let fix = "on Debian install libclang1-19 and libclang-common-19-dev, or set LIBCLANG_PATH";
            Error::new(ErrorKind::Unavailable, format!("{needs}; {fix}"))
        };
        let library = LIBRARY.get_or_init(|| load_manually().ok().map(Arc::new)).clone();
        let library = library.ok_or_else(|| unavailable("none was found"))?;
        set_library(Some(library.clone()));
        let version = if clang_getClangVersion::is_loaded() {
            string(call!(clang_getClangVersion()))
        } else {
            String::new()
        };
        let major =
            version.split("version ").nth(1).and_then(|rest| rest.split('.').next()?.parse::<u32>().ok());
        let major = major.filter(|&major| major >= OLDEST_VERSION);
        let major = major.ok_or_else(|| unavailable(&format!("{} is older", library.path().display())))?;
        let beside = library.path().with_file_name(format!("clang/{major}")).display().to_string();
        let folders =
            [beside, format!("/usr/lib/llvm-{major}/lib/clang/{major}"), format!("/usr/lib/clang/{major}")];
        let has_headers =
            |folder: &String| std::path::Path::new(folder).join("include/opencl-c-base.h").is_file();
        // Debian's libclang does not look in its resource folder for OpenCL's headers.
        let flags = |folder: String| {
            vec!["-idirafter".into(), format!("{folder}/include"), "-resource-dir".into(), folder]
        };
        let clang = Self {
            resources: folders.into_iter().find(has_headers).map_or(Vec::new(), flags),
            _thread: PhantomData,
        };
        if verify::faults(&clang, "__kernel void k(__global uint* n) { *n = get_local_id(0); }").is_some() {
            return Err(unavailable("its OpenCL headers were not found"));
        }
        Ok(clang)
    }

    /// `None` if libclang gave up or crashed.
    pub fn parse(&self, text: &str, flags: &[&str]) -> Option<ParsedUnit> {
        let flags: Vec<CString> = flags.iter().map(|&flag| CString::new(flag).ok()).collect::<Option<_>>()?;
        let flags: Vec<_> = flags.iter().map(|flag| flag.as_ptr()).collect();
        let name = c"input".as_ptr();
        let mut file =
            CXUnsavedFile { Filename: name, Contents: text.as_ptr().cast(), Length: text.len() as _ };
        let (index, count) = (call!(clang_createIndex(0, 0)), flags.len() as i32);
        let options = CXTranslationUnit_KeepGoing;
        let raw =
            call!(clang_parseTranslationUnit(index, name, flags.as_ptr(), count, &mut file, 1, options));
        Some(ParsedUnit { index, raw }).filter(|unit| !unit.raw.is_null())
    }
}

pub(super) struct ParsedUnit {
    index: CXIndex,
    raw: CXTranslationUnit,
}

pub(super) struct Diagnostic {
    pub message: String,
    /// The offset of the error, then those of the places whose instantiation led to it.
    pub offsets: Vec<usize>,
}

impl Drop for ParsedUnit {
    fn drop(&mut self) {
        call!(clang_disposeTranslationUnit(self.raw));
        call!(clang_disposeIndex(self.index));
    }
}

/// In a macro, the offset of its call. `None` for what has no place in the text.
fn offset(location: CXSourceLocation) -> Option<usize> {
    let (mut file, mut offset, null) = (std::ptr::null_mut(), 0, std::ptr::null_mut());
    call!(clang_getExpansionLocation(location, &mut file, null, null, &mut offset));
    (!file.is_null()).then_some(offset as usize)
}

impl ParsedUnit {
    pub fn root(&self) -> Cursor<'_> {
        Cursor(call!(clang_getTranslationUnitCursor(self.raw)), PhantomData)
    }

    pub fn faults(&self) -> Vec<Diagnostic> {
        self.diagnostics(CXDiagnostic_Error)
    }

    pub fn diagnostics(&self, least: CXDiagnosticSeverity) -> Vec<Diagnostic> {
        let message = |diagnostic| string(call!(clang_getDiagnosticSpelling(diagnostic)));
        let place = |diagnostic| offset(call!(clang_getDiagnosticLocation(diagnostic)));
        let fault = |number| {
            let diagnostic = call!(clang_getDiagnostic(self.raw, number));
            let is_wanted = call!(clang_getDiagnosticSeverity(diagnostic)) >= least;
            let notes = call!(clang_getChildDiagnostics(diagnostic));
            let notes = (0..call!(clang_getNumDiagnosticsInSet(notes)))
                .map(|i| call!(clang_getDiagnosticInSet(notes, i)));
            let causes = notes.filter(|&note| message(note).starts_with("in instantiation of"));
            let offsets = [diagnostic].into_iter().chain(causes).filter_map(place).collect();
            let fault = is_wanted.then(|| Diagnostic { message: message(diagnostic), offsets });
            call!(clang_disposeDiagnostic(diagnostic));
            fault
        };
        (0..call!(clang_getNumDiagnostics(self.raw))).filter_map(fault).collect()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(CXCursor, PhantomData<&'a ParsedUnit>);

#[derive(Clone, Copy)]
pub(super) struct ClangType<'a>(CXType, PhantomData<&'a ParsedUnit>);

pub(super) enum TemplateArgument<'a> {
    Type(ClangType<'a>),
    Integer(i64),
    Other,
}

/// Methods that pass the handle to one function, and convert its result.
macro_rules! queries {
    ($convert:expr => $result:ty: $($name:ident $function:ident),+) => {
        $(pub fn $name(self) -> $result { $convert(call!($function(self.0))) })+
    };
}

fn cursor<'a>(raw: CXCursor) -> Option<Cursor<'a>> {
    (call!(clang_isInvalid(raw.kind)) == 0).then_some(Cursor(raw, PhantomData))
}

fn push(list: *mut c_void, raw: CXCursor) {
    // SAFETY: both visitors are given a pointer to a `Vec<CXCursor>` that outlives the visit.
    unsafe { &mut *list.cast::<Vec<CXCursor>>() }.push(raw);
}

impl<'a> Cursor<'a> {
    queries!(string => String: name clang_getCursorSpelling);
    queries!(cursor => Option<Self>: referenced clang_getCursorReferenced, definition clang_getCursorDefinition,
        parent clang_getCursorSemanticParent, pattern clang_getSpecializedCursorTemplate,
        initialiser clang_Cursor_getVarDeclInitializer);
    queries!(|raw| ClangType(raw, PhantomData) => ClangType<'a>: ty clang_getCursorType,
        result clang_getCursorResultType,
        enum_integer clang_getEnumDeclIntegerType);
    queries!(|flag| flag != 0 => bool: is_invalid clang_isInvalidDeclaration, is_definition clang_isCursorDefinition,
        is_defaulted clang_CXXMethod_isDefaulted, is_static_method clang_CXXMethod_isStatic,
        is_const_method clang_CXXMethod_isConst, is_virtual clang_CXXMethod_isVirtual,
        is_virtual_base clang_isVirtualBase, is_bit_field clang_Cursor_isBitField,
        is_variadic clang_Cursor_isVariadic,
        is_anonymous_member clang_Cursor_isAnonymousRecordDecl, is_unnamed clang_Cursor_isAnonymous,
        is_default_constructor clang_CXXConstructor_isDefaultConstructor,
        is_copy_constructor clang_CXXConstructor_isCopyConstructor,
        is_move_constructor clang_CXXConstructor_isMoveConstructor,
        is_copy_assignment clang_CXXMethod_isCopyAssignmentOperator,
        has_global_storage clang_Cursor_hasVarDeclGlobalStorage,
        is_external clang_Cursor_hasVarDeclExternalStorage);
    queries!(|number| number => i64: enumerator_value clang_getEnumConstantDeclValue,
        field_offset_bits clang_Cursor_getOffsetOfField);

    /// Whether no other file can name it.
    pub fn is_internal(self) -> bool {
        call!(clang_getCursorLinkage(self.0)) == CXLinkage_Internal
    }

    pub fn bit_width(self) -> u64 {
        call!(clang_getFieldDeclBitWidth(self.0)).max(0) as u64
    }

    pub fn kind(self) -> CXCursorKind {
        self.0.kind
    }

    /// Tells declarations apart.
    pub fn identity(self) -> usize {
        self.0.data[0] as usize
    }

    pub fn is_expression(self) -> bool {
        call!(clang_isExpression(self.0.kind)) != 0
    }

    pub fn is_statement(self) -> bool {
        call!(clang_isStatement(self.0.kind)) != 0
    }

    pub fn children(self) -> Vec<Self> {
        extern "C" fn visit(child: CXCursor, _: CXCursor, list: CXClientData) -> CXChildVisitResult {
            push(list, child);
            CXChildVisit_Continue
        }
        let mut list: Vec<CXCursor> = Vec::new();
        call!(clang_visitChildren(self.0, visit, (&raw mut list).cast()));
        list.into_iter().filter_map(cursor).collect()
    }

    pub fn has_child(self, kind: CXCursorKind) -> bool {
        self.children().iter().any(|child| child.kind() == kind)
    }

    /// A call's arguments, or a function's parameters.
    pub fn arguments(self) -> Vec<Self> {
        let count = call!(clang_Cursor_getNumArguments(self.0)).max(0) as u32;
        (0..count).filter_map(|i| cursor(call!(clang_Cursor_getArgument(self.0, i)))).collect()
    }

    pub fn template_arguments(self) -> Vec<TemplateArgument<'a>> {
        let argument = |i| match call!(clang_Cursor_getTemplateArgumentKind(self.0, i)) {
            CXTemplateArgumentKind_Type => TemplateArgument::Type(ClangType(
                call!(clang_Cursor_getTemplateArgumentType(self.0, i)),
                PhantomData,
            )),
            CXTemplateArgumentKind_Integral => {
                TemplateArgument::Integer(call!(clang_Cursor_getTemplateArgumentValue(self.0, i)))
            }
            _ => TemplateArgument::Other,
        };
        (0..call!(clang_Cursor_getNumTemplateArguments(self.0)).max(0) as u32).map(argument).collect()
    }

    pub fn offset(self) -> Option<usize> {
        offset(call!(clang_getCursorLocation(self.0)))
    }

    pub fn extent(self) -> Option<Range<usize>> {
        let range = call!(clang_getCursorExtent(self.0));
        Some(offset(call!(clang_getRangeStart(range)))?..offset(call!(clang_getRangeEnd(range)))?)
    }

    pub fn binary_operator(self) -> String {
        let kind = call!(clang_getCursorBinaryOperatorKind(self.0));
        string(call!(clang_getBinaryOperatorKindSpelling(kind)))
    }

    /// The operator, or the spelling of one that C lacks.
    pub fn unary_operator(self) -> Result<Unary, String> {
        Ok(match call!(clang_getCursorUnaryOperatorKind(self.0)) {
            CXUnaryOperator_Plus => Unary::Plus,
            CXUnaryOperator_Minus => Unary::Minus,
            CXUnaryOperator_LNot => Unary::Not,
            CXUnaryOperator_Not => Unary::Complement,
            CXUnaryOperator_AddrOf => Unary::Address,
            CXUnaryOperator_Deref => Unary::Dereference,
            CXUnaryOperator_PreInc => Unary::PreIncrement,
            CXUnaryOperator_PreDec => Unary::PreDecrement,
            CXUnaryOperator_PostInc => Unary::PostIncrement,
            CXUnaryOperator_PostDec => Unary::PostDecrement,
            other => return Err(string(call!(clang_getUnaryOperatorKindSpelling(other)))),
        })
    }

    /// The value of an expression or initialiser, if it can be folded. Side effects are ignored.
    pub fn value(self) -> Option<Constant> {
        let result = Some(call!(clang_Cursor_Evaluate(self.0))).filter(|result| !result.is_null())?;
        let value = match call!(clang_EvalResult_getKind(result)) {
            CXEval_Int if call!(clang_EvalResult_isUnsignedInt(result)) != 0 => {
                Some(Constant::Integer(call!(clang_EvalResult_getAsUnsigned(result)).into()))
            }
            CXEval_Int => Some(Constant::Integer(call!(clang_EvalResult_getAsLongLong(result)).into())),
            CXEval_Float => Some(Constant::Float(call!(clang_EvalResult_getAsDouble(result)))),
            _ => None,
        };
        call!(clang_EvalResult_dispose(result));
        value
    }
}

impl<'a> ClangType<'a> {
    queries!(string => String: spelling clang_getTypeSpelling);
    queries!(cursor => Option<Cursor<'a>>: declaration clang_getTypeDeclaration);
    queries!(|raw| Self(raw, PhantomData) => Self: canonical clang_getCanonicalType, pointee clang_getPointeeType,
        element clang_getArrayElementType, named clang_Type_getNamedType, member_class clang_Type_getClassType);
    queries!(|flag| flag != 0 => bool: is_const clang_isConstQualifiedType,
        is_volatile clang_isVolatileQualifiedType, is_restrict clang_isRestrictQualifiedType);
    queries!(|number| u64::try_from(number).ok() => Option<u64>: length clang_getArraySize,
        bytes clang_Type_getSizeOf, alignment clang_Type_getAlignOf);

    pub fn kind(self) -> CXTypeKind {
        self.0.kind
    }

    pub fn fields(self) -> Vec<Cursor<'a>> {
        extern "C" fn visit(field: CXCursor, list: CXClientData) -> CXVisitorResult {
            push(list, field);
            CXVisit_Continue
        }
        let mut list: Vec<CXCursor> = Vec::new();
        call!(clang_Type_visitFields(self.0, visit, (&raw mut list).cast()));
        list.into_iter().filter_map(cursor).collect()
    }
}
