//! Device code as expanded tokens, with the layout, comments and macro calls that they came from.
//!
//! Tokens that were spelt at one place share their `text` allocation, however often a macro copies them.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

use super::declarations::{Declaration, DeclarationKind, Syntax};
use super::error::{FrontendError, Place, Refusal};
use super::preprocess::Unit;
use super::select::{self, Selection};
use super::{MAIN_ARCHITECTURE, hazards};

use crate::source::lexer::{Position, Token, TokenKind, lines, listed, spell, tokenize};
use crate::source::sources::Sources;

#[derive(Clone, Debug, Default)]
pub(crate) struct Word {
    pub text: Rc<str>,
    /// The white space and comments before it.
    pub before: String,
    /// The comment that ends its line, if it is the last there.
    pub after: String,
    /// The `#pragma` lines before it.
    pub pragmas: Vec<Rc<str>>,
    at: Position,
}

impl Word {
    /// Other text at the same place.
    pub fn respelt(&self, text: &str) -> Self {
        Self { text: text.into(), at: self.at, ..Default::default() }
    }
}

/// An outermost macro call, and the tokens that it expands to.
pub(crate) struct MacroCall {
    pub written: Vec<Word>,
    pub expanded: Range<usize>,
}

pub(crate) struct Definition {
    /// The comments before the `#define`. `None` for one of the sources' defines.
    pub comment: Option<String>,
    /// From the name onward.
    pub words: Vec<Word>,
}

/// A declaration outside any function, or a member of a class.
pub(crate) struct Extent {
    pub range: Range<usize>,
    pub names: Vec<Rc<str>>,
    /// The function bodies in it.
    pub bodies: Vec<Range<usize>>,
}

pub(crate) struct KernelDeclaration {
    pub name: String,
    pub name_token: usize,
    pub is_template: bool,
}

#[derive(Default)]
pub(crate) struct DeviceTokens {
    pub files: Vec<PathBuf>,
    pub words: Vec<Word>,
    pub calls: Vec<MacroCall>,
    pub definitions: Vec<Definition>,
    pub extents: Vec<Extent>,
    pub kernels: Vec<KernelDeclaration>,
    /// The comment that opens the first file.
    pub heading: String,
    /// The headers that were included and are not the user's.
    pub headers: BTreeSet<String>,
    /// The macros that conditions depend on, and those of them that were not defined.
    pub tested: BTreeSet<Rc<str>>,
    pub undefined: BTreeSet<Rc<str>>,
    /// Host code and all, expanded.
    pub whole: String,
    /// The headers of a whole program's host code, which are all installed.
    pub host_headers: BTreeSet<String>,
}

impl DeviceTokens {
    pub fn place(&self, word: &Word) -> Place {
        Place::of(word.at, &self.files)
    }
}

pub(crate) fn device_tokens(sources: &Sources) -> Result<DeviceTokens, FrontendError> {
    let (mut unit, sources) = (Unit::default(), &sources.with_device_libraries());
    unit.read(sources, MAIN_ARCHITECTURE)?;
    let texts = unit.files.iter().map(|path| sources.text_of(path)).collect::<Result<Vec<_>, _>>()?;
    let pages: Vec<FileGaps> = texts.iter().map(|text| FileGaps::new(text)).collect();
    collect(&unit, &pages).map_err(|refusal| refusal.located(&unit.files))
}

fn collect(unit: &Unit, pages: &[FileGaps]) -> Result<DeviceTokens, Refusal> {
    let syntax = &Syntax::new(&unit.tokens)?;
    let declarations = &syntax.declarations()?;
    let mut selection = select::select(syntax, declarations, &unit.unread_headers);
    hazards::Review { unit, syntax, declarations, selection: &selection }.check()?;
    hazards::merge_files(unit, syntax, &mut selection)?;

    let mut found = DeviceTokens {
        files: unit.files.clone(),
        heading: pages.first().map_or("", |page| page.heading).into(),
        headers: unit.unread_headers.clone(),
        tested: unit.through_macros(unit.tested.iter()),
        undefined: unit.assumed_undefined.clone(),
        whole: unit.tokens.iter().flat_map(|token| [&*token.text, "\n"]).collect(),
        ..Default::default()
    };
    let numbers = add_words(unit, pages, &selection, &mut found);
    let as_written =
        |line: &[Token]| line.iter().map(|token| pages[token.at.file as usize].word(token)).collect();
    for option in &unit.options {
        found.definitions.push(Definition { comment: None, words: option.iter().map(bare).collect() });
    }
    for line in &unit.definitions {
        // What is on the line before belongs to the token there.
        let (page, comment) =
            (&pages[line[0].at.file as usize], pages[line[0].at.file as usize].word(&line[0]).before);
        let previous = page.number(&line[0]).filter(|&number| number > 0);
        let start =
            previous.and_then(|_| comment.find('\n')).filter(|&end| tokenize(&comment[..end], 0).is_empty());
        let comment = Some(comment[start.unwrap_or(0)..].to_owned());
        found.definitions.push(Definition { comment, words: as_written(&line[2..]) });
    }
    let renumber = |range: &Range<usize>| numbers[range.start]..numbers[range.end];
    for &declaration in &selection.kept {
        found.extents.push(Extent {
            range: renumber(&declaration.range),
            names: declaration.names().map(|i| unit.tokens[i].text.clone()).collect(),
            bodies: bodies(declaration).iter().map(renumber).collect(),
        });
        if select::is_kernel(syntax, declaration)
            && let Some(&name) = declaration.declarators.first()
        {
            found.kernels.push(KernelDeclaration {
                name: syntax.qualified(declaration, name),
                name_token: numbers[name],
                is_template: declaration.template.is_some(),
            });
        }
    }
    Ok(found)
}

/// Methods count as bodies from their first token, since a fault in one leaves the class usable.
fn bodies(declaration: &Declaration) -> Vec<Range<usize>> {
    let methods = declaration.members.iter().filter(|member| member.form == DeclarationKind::Function);
    let own = if declaration.form == DeclarationKind::Function { declaration.body.clone() } else { None };
    methods.filter_map(|method| method.body.clone()).chain(own).collect()
}

/// Adds the tokens that stay. Returns how many of them come before each token of the unit.
fn add_words(unit: &Unit, pages: &[FileGaps], selection: &Selection, found: &mut DeviceTokens) -> Vec<usize> {
    let mut keeps = selection.keeps.clone();
    for (i, operator) in unit.tokens.windows(4).enumerate() {
        if operator[0].is("_Pragma") && !operator[2].text.contains("pack") {
            keeps[i..i + 4].fill(false);
        }
    }
    let (mut pragmas, mut previous, mut line_start) = (Vec::new(), None, None);
    for piece in &unit.pieces {
        let written = &unit.written[piece.written.clone()];
        let page = &pages[written[0].at.file as usize];
        if written[0].kind == TokenKind::Directive {
            pragmas.extend(written[0].text.contains("pragma").then(|| written[0].text.clone()));
            continue;
        }
        let mut opening = page.word_after(&written[0], previous);
        previous = written.last();
        if !opening.before.contains('\n') {
            opening.before = line_start.take().unwrap_or(opening.before);
        }
        line_start =
            (piece.expanded.is_empty() && opening.before.contains('\n')).then(|| opening.before.clone());
        let first = found.words.len();
        found.words.extend(piece.expanded.clone().filter(|&i| keeps[i]).map(|i| bare(&unit.tokens[i])));
        let kept = first..found.words.len();
        if kept.is_empty() {
            pragmas.retain(|pragma| pragma.contains("pack"));
            continue;
        }
        found.words[first].before = opening.before;
        found.words[first].pragmas = std::mem::take(&mut pragmas);
        found.words[kept.end - 1].after = page.word(&written[written.len() - 1]).after;
        if kept.len() == piece.expanded.len() && !Rc::ptr_eq(&found.words[first].text, &written[0].text) {
            let written = written.iter().map(|token| page.word(token)).collect();
            found.calls.push(MacroCall { written, expanded: kept });
        }
    }
    let counts = keeps.iter().scan(0, |count, &kept| {
        *count += usize::from(kept);
        Some(*count)
    });
    [0].into_iter().chain(counts).collect()
}

fn bare(token: &Token) -> Word {
    let before = if token.follows_space { " " } else { "" }.into();
    Word { text: token.text.clone(), before, at: token.at, ..Default::default() }
}

/// What lies between the tokens of one file.
struct FileGaps<'a> {
    heading: &'a str,
    /// The text before each token, and after the last.
    gaps: Vec<&'a str>,
    numbers: HashMap<(u32, u32), usize>,
}

impl<'a> FileGaps<'a> {
    fn new(text: &'a str) -> Self {
        let mut page = Self { heading: "", gaps: Vec::new(), numbers: HashMap::new() };
        let mut end = 0;
        for token in tokenize(text, 0) {
            page.numbers.insert((token.at.line, token.at.column), page.gaps.len());
            page.gaps.push(&text[end..token.bytes.start]);
            end = token.bytes.end;
        }
        page.gaps.push(&text[end..]);
        let first = page.gaps[0];
        let ends_comment = |&i: &usize| tokenize(&first[..i], 0).is_empty();
        let split = first.rfind("\n\n").filter(ends_comment);
        let split = if text[first.len()..].starts_with("#i") { first.len() } else { split.unwrap_or(0) };
        (page.heading, page.gaps[0]) = first.split_at(split);
        page
    }

    fn number(&self, token: &Token) -> Option<usize> {
        self.numbers.get(&(token.at.line, token.at.column)).copied()
    }

    fn word(&self, token: &Token) -> Word {
        let Some(number) = self.number(token) else { return bare(token) };
        let rest_of_line = self.gaps[number + 1].split_once('\n').map_or("", |(rest, _)| rest);
        let is_whole = tokenize(rest_of_line, 0).is_empty() && !rest_of_line.contains('\\');
        let after = if is_whole { rest_of_line.trim_end() } else { "" }.into();
        Word { before: self.gaps[number].into(), after, ..bare(token) }
    }

    /// As [`Self::word`], with the comments from before any directives since `previous` as well.
    fn word_after(&self, token: &Token, previous: Option<&Token>) -> Word {
        let mut word = self.word(token);
        let previous = previous.filter(|previous| previous.at.file == token.at.file);
        if let Some(last) = previous.and_then(|previous| self.number(previous))
            && self.number(token).is_some_and(|number| number > last + 1)
            && word.before.starts_with('\n')
        {
            word.before.insert_str(0, self.gaps[last + 1].trim_end());
        }
        word
    }
}

/// Preprocesses a text that stands alone. Returns its tokens, and its `#define` and `#undef` lines.
pub(crate) fn expand(text: &str) -> Option<(Vec<Word>, Vec<Rc<str>>)> {
    let mut unit = Unit::default();
    unit.read_text(text).ok()?;
    Some(words_of(&unit))
}

/// A port's tokens, and the macros that decided them.
pub(crate) struct ExpandedPort {
    pub words: Vec<Word>,
    pub defined: BTreeSet<Rc<str>>,
    /// The words of its conditions, and of the macros that those lead to.
    pub tested: BTreeSet<Rc<str>>,
}

/// As [`expand`].
pub(crate) fn expand_port(text: &str) -> Option<ExpandedPort> {
    let mut unit = Unit::default();
    unit.read_text(text).ok()?;
    let written = tokenize(text, 0);
    let tested = lines(&written).flat_map(|line| match &written[line] {
        [hash, keyword, condition @ ..] if hash.is("#") && listed("if* elif*", &keyword.text) => condition,
        _ => &[],
    });
    Some(ExpandedPort {
        words: words_of(&unit).0,
        defined: unit.macro_words.keys().cloned().collect(),
        tested: unit.through_macros(tested.filter(|token| token.is_word()).map(|token| &token.text)),
    })
}

fn words_of(unit: &Unit) -> (Vec<Word>, Vec<Rc<str>>) {
    let (mut words, mut definitions, mut pragmas) = (Vec::new(), Vec::new(), Vec::new());
    for piece in &unit.pieces {
        let first = &unit.written[piece.written.start];
        if first.kind == TokenKind::Directive && !first.text.starts_with("#include") {
            if first.text.starts_with("#pragma") { &mut pragmas } else { &mut definitions }
                .push(first.text.clone());
        }
        for token in &unit.tokens[piece.expanded.clone()] {
            let mut word = Word { pragmas: std::mem::take(&mut pragmas), ..bare(token) };
            if token.starts_line && Rc::ptr_eq(&token.text, &first.text) {
                word.before = format!("\n{}", " ".repeat(token.at.column as usize - 1));
            }
            words.push(word);
        }
    }
    (words, definitions)
}

/// The name and place of each `__global__` function that a file seems to define, whatever its conditions.
/// The name of an explicit specialisation ends in `<>`.
pub(crate) fn apparent_kernels(path: &std::path::Path, text: &str) -> Vec<(String, Place)> {
    let tokens = tokenize(text, 0);
    let in_code = lines(&tokens).filter(|line| !tokens[line.start].is("#")).flatten();
    let kernel = |start: usize| {
        let head =
            &tokens[start..start + tokens[start..].iter().position(|token| token.is_any(&["{", ";"]))?];
        // A macro with arguments may come before the name, so take the last word with brackets.
        let mut depth = 0;
        let is_name = |pair: &&[Token]| {
            depth += i32::from(pair[0].is_any(&["(", "<"])) - i32::from(pair[0].is_any(&[")", ">"]));
            let is_word = pair[0].is_word() && !super::declarations::is_keyword(&pair[0].text);
            depth == 0 && is_word && pair[1].is_any(&["(", "<"])
        };
        let names: Vec<_> = head.windows(2).filter(is_name).collect();
        if !tokens[start + head.len()].is("{") {
            return None;
        }
        let name = &names.last()?[0];
        let mut opening = tokens[..start].rsplit(|token| token.is_any(&["{", "}", ";"])).next()?.windows(3);
        let is_specialisation =
            opening.any(|words| words[0].is("template") && words[1].is("<") && words[2].is(">"));
        Some((
            spell([name]) + if is_specialisation { "<>" } else { "" },
            Place::of(name.at, &[path.to_owned()]),
        ))
    };
    in_code.filter(|&i| tokens[i].is("__global__")).filter_map(kernel).collect()
}
