//! Writes the selected tokens, each at the line and column where the user wrote it.
//!
//! Macros stay unexpanded, unless one call of a macro holds both host and device code.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

use super::declarations::{Declaration, DeclarationKind, Syntax};
use super::error::{Refusal, RefusalCause};
use super::headers;
use super::preprocess::{Stretch, Unit};
use super::select::{DEVICE_FUNCTION, DEVICE_MEMORY, Selection};
use crate::source::lexer::{Position, Token, TokenKind, listed};
use crate::source::sources::{Include, line_directive};

/// A longer gap is crossed with `#line`.
const MAX_BLANK_LINES: u32 = 8;
/// Past this column tokens are not lined up, so that one long line cannot swell the text.
const MAX_COLUMN: u32 = 1000;

pub(super) fn render(unit: &Unit, syntax: &Syntax, selection: &Selection) -> Result<String, Refusal> {
    let mut page = RenderedText { files: &unit.files, text: String::new(), at: None };
    // The conditions were decided here, without the compiler's own flags.
    for name in &unit.assumed_undefined {
        let fix = "give it in the defines, not in the compiler's flags";
        let _ = writeln!(page.text, "#ifdef {name}\n#error \"the sources test {name}: {fix}\"\n#endif");
    }
    // nvcc only warns of this keyword, which C++17 removed.
    if selection.used.contains("register") {
        page.text += "#define register\n";
    }
    let insertions = insertions(syntax, selection);
    for piece in &unit.pieces {
        let (written, keeps) =
            (&unit.written[piece.written.clone()], &selection.keeps[piece.expanded.clone()]);
        if written[0].kind == TokenKind::Directive {
            page.directive(&written[0], selection.keeps.get(piece.expanded.start) == Some(&true), selection);
        } else if !keeps.contains(&true) {
            // Nothing of it stays, or it expands to nothing.
        } else if keeps.contains(&false)
            || insertions.range(piece.expanded.clone()).any(|(&i, _)| i > piece.expanded.start)
        {
            page.expansion(unit, piece, selection, &insertions)?;
        } else {
            insertions.get(&piece.expanded.start).inspect(|text| page.aside(written[0].at, text));
            written.iter().for_each(|token| page.token(token));
        }
    }
    Ok(page.text + "\n")
}

/// What has to be written before certain tokens, for the references to read them as nvcc does.
fn insertions(syntax: &Syntax, selection: &Selection) -> BTreeMap<usize, String> {
    let mut insertions = BTreeMap::new();
    for declaration in &selection.kept {
        mark_constexpr_functions(syntax, declaration, &mut insertions);
        // nvcc folds a `const float` into other constants. NVRTC takes it for a device variable.
        if let Some(keyword) = foldable_constant(syntax, declaration) {
            insertions.insert(keyword, "constexpr".into());
        }
        if super::select::is_texture_reference(syntax, declaration) && !syntax.has(declaration, DEVICE_MEMORY)
        {
            insertions.insert(declaration.range.start, "__device__".into());
        }
        // The user's own `uint64_t` need not be the type that the references call so.
        for name in own_library_types(syntax, declaration) {
            let text: &mut String = insertions.entry(declaration.range.start).or_default();
            let _ = writeln!(text, "#undef {name}\n#define {name} portproof_own_{name}");
        }
        // Nor need the user's `DBL_EPSILON` be a macro, if float.h is not included.
        for name in declaration.names().map(|i| syntax.at(i)).filter(|name| headers::is_optional_macro(name))
        {
            let _ = writeln!(insertions.entry(declaration.range.start).or_default(), "#undef {name}");
        }
    }
    insertions
}

/// nvcc can let device code call any `constexpr` function. NVRTC wants it said.
fn mark_constexpr_functions(
    syntax: &Syntax,
    declaration: &Declaration,
    insertions: &mut BTreeMap<usize, String>,
) {
    if declaration.form == DeclarationKind::Function && !syntax.has(declaration, DEVICE_FUNCTION) {
        insertions.extend(syntax.specifier(declaration, "constexpr").map(|i| (i, "__device__".into())));
    }
    declaration.members.iter().for_each(|member| mark_constexpr_functions(syntax, member, insertions));
}

/// The `const` of a host constant that may be a floating-point number, and calls nothing.
fn foldable_constant(syntax: &Syntax, constant: &Declaration) -> Option<usize> {
    let calls = |i: usize| {
        syntax.is_name(i) && syntax.at(i + 1) == "(" && constant.declarators.iter().all(|&name| name != i)
    };
    let is_foldable = constant.form == DeclarationKind::Variable
        && constant.body.is_none()
        && constant.qualifier.is_none()
        && constant.initialised == constant.declarators
        && !syntax.has(constant, DEVICE_MEMORY)
        && !syntax.has(constant, &["constexpr", "volatile", "int", "unsigned", "size_t", "bool", "char"])
        && !constant.range.clone().any(calls);
    if is_foldable { syntax.specifier(constant, "const") } else { None }
}

fn own_library_types<'a>(syntax: &'a Syntax, alias: &'a Declaration) -> impl Iterator<Item = &'a str> {
    let is_global_alias = alias.form == DeclarationKind::Type && alias.scope.is_empty();
    let is_borrowed = |name| alias.range.clone().any(|i| syntax.at(i) == name && syntax.before(i) == "::");
    let names = alias.declarators.iter().map(|&i| syntax.at(i));
    names.filter(move |&name| is_global_alias && listed(headers::LIBRARY_TYPES, name) && !is_borrowed(name))
}

struct RenderedText<'a> {
    files: &'a [PathBuf],
    text: String,
    /// Where the compiler will take the next byte to be, if in one of the user's files.
    at: Option<Position>,
}

impl RenderedText<'_> {
    fn end_line(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.write("\n");
        }
    }

    fn write(&mut self, text: &str) {
        self.text += text;
        if let Some(at) = &mut self.at {
            at.line += text.matches('\n').count() as u32;
            at.column =
                text.rfind('\n').map_or(at.column + text.len() as u32, |end| (text.len() - end) as u32);
        }
    }

    fn move_to_line(&mut self, to: Position) {
        match self
            .at
            .filter(|at| at.file == to.file && (at.line..=at.line + MAX_BLANK_LINES).contains(&to.line))
        {
            Some(at) => self.write(&"\n".repeat((to.line - at.line) as usize)),
            None => {
                self.end_line();
                self.text += &line_directive(to.line as usize, &self.files[to.file as usize]);
                self.at = Some(Position { column: 1, ..to });
            }
        }
    }

    fn token(&mut self, token: &Token) {
        if token.kind == TokenKind::Directive {
            return self.aside(token.at, &token.text);
        }
        self.move_to_line(token.at);
        let gap = self.at.and_then(|at| token.at.column.checked_sub(at.column));
        let blanks = gap.filter(|&gap| gap == 0 || token.at.column < MAX_COLUMN).unwrap_or(1);
        self.write(&" ".repeat(blanks as usize));
        self.write(&token.text);
    }

    /// Writes whole lines that count as being at `at`.
    fn aside(&mut self, at: Position, lines: &str) {
        self.end_line();
        self.move_to_line(at);
        self.write(lines);
        self.end_line();
    }

    fn directive(&mut self, directive: &Token, precedes_kept: bool, selection: &Selection) {
        let mut words =
            directive.text[1..].split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        if let Some(include) = Include::parse(&directive.text) {
            for lines in headers::replacement(include.name, &|list| selection.uses_any(list)) {
                self.aside(directive.at, &lines);
            }
        } else if precedes_kept
            || words.next() != Some("pragma")
            || words.next().is_some_and(|word| listed("pack push pop", word))
        {
            self.aside(directive.at, &directive.text);
        }
    }

    fn expansion(
        &mut self,
        unit: &Unit,
        piece: &Stretch,
        selection: &Selection,
        insertions: &BTreeMap<usize, String>,
    ) -> Result<(), Refusal> {
        let call = &unit.written[piece.written.start];
        for i in piece.expanded.clone().filter(|&i| selection.keeps[i]) {
            let token = &unit.tokens[i];
            // The compiler would expand it once more.
            if token.painted {
                return Err(RefusalCause::InseparableMacro(token.text.to_string()).at(call));
            }
            insertions.get(&i).inspect(|text| self.aside(call.at, text));
            self.move_to_line(call.at);
            self.write(&format!(" {} ", token.text));
        }
        Ok(())
    }
}
