//! Finds a function's regions: stretches of tokens that can be entered only at their first.
//!
//! So if a mark at the start of a region is never passed, none of it ran. A region goes on to the end of
//! its block, over the regions inside it, but stops where a jump could enter. It also stops at `#if`,
//! so that runs with other defines have the same regions wherever they share code. With brackets for regions:
//!
//! ```text
//! { [a; if (b) [return;] [c;]] again: [d = e ? [f] : [g];] }
//! ```

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::code::ExpandedPort;
use crate::source::editor::Editor;
use crate::source::lexer::is_name;

const MOST_NESTING: usize = 400;
/// What follows these in brackets is never evaluated, or must be a constant.
const UNEVALUATED: [&str; 9] = [
    "sizeof",
    "vec_step",
    "typeof",
    "__typeof",
    "__typeof__",
    "_Alignof",
    "__alignof__",
    "_Static_assert",
    "__attribute__",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RegionKind {
    Statements,
    /// An arm of `?:`.
    Arm,
}

#[derive(Default)]
pub(super) struct Regions {
    /// In the order of their first tokens, so each comes after those that it lies in.
    pub all: Vec<(Range<usize>, RegionKind)>,
    /// The bodies that need braces to take a mark.
    pub unbraced: Vec<Range<usize>>,
}

/// `None` if the body is nested too deeply.
pub(super) fn find(code: &ExpandedPort, tokens: &Editor<'_>, body: Range<usize>) -> Option<Regions> {
    let mut finder = RegionFinder { code, tokens, found: Regions::default(), depth: 0 };
    finder.sequence(body, RegionStart::Marked, Length::Block)?;
    finder.found.all.sort_by_key(|(tokens, _)| (tokens.start, std::cmp::Reverse(tokens.end)));
    Some(finder.found)
}

/// The ways out of a statement other than its end, and the ways in other than its start.
#[derive(Clone, Copy, Default)]
struct Jumps {
    /// By `return` or `goto`.
    leaves: bool,
    breaks: bool,
    continues: bool,
    has_label: bool,
    has_case: bool,
}

impl Jumps {
    fn and(self, other: Self) -> Self {
        Self {
            leaves: self.leaves || other.leaves,
            breaks: self.breaks || other.breaks,
            continues: self.continues || other.continues,
            has_label: self.has_label || other.has_label,
            has_case: self.has_case || other.has_case,
        }
    }

    fn outside_loop(self) -> Self {
        Self { breaks: false, continues: false, ..self }
    }

    fn outside_switch(self) -> Self {
        Self { breaks: false, has_case: false, ..self }
    }
}

/// Whether the first statement of a sequence starts a region.
#[derive(Clone, Copy, PartialEq)]
enum RegionStart {
    Marked,
    Unmarked,
}

#[derive(Clone, Copy, PartialEq)]
enum Length {
    Block,
    /// With any labels before it.
    OneStatement,
}

/// The token after something that was read, and its jumps.
type Read = Option<(usize, Jumps)>;

struct RegionFinder<'a> {
    code: &'a ExpandedPort,
    tokens: &'a Editor<'a>,
    found: Regions,
    depth: usize,
}

impl RegionFinder<'_> {
    fn sequence(&mut self, range: Range<usize>, start: RegionStart, length: Length) -> Read {
        self.depth += 1;
        if self.depth > MOST_NESTING {
            return None;
        }
        // The first tokens of the regions that are still open.
        let mut open = Vec::new();
        let (mut at, mut needs_mark, mut all) = (range.start, start == RegionStart::Marked, Jumps::default());
        while at < range.end {
            let label = self.label(at..range.end);
            let (next, jumps) = label.or_else(|| self.statement(at..range.end))?;
            let is_entered = jumps.has_label || jumps.has_case;
            if is_entered || self.code.follows_boundary(at) {
                self.close(&mut open, at);
                needs_mark |= at > range.start;
            }
            if needs_mark && !is_entered && self.tokens.at(at) != ";" {
                open.push(at);
                needs_mark = false;
            }
            needs_mark |= is_entered || jumps.leaves || jumps.breaks || jumps.continues;
            (at, all) = (next.min(range.end), all.and(jumps));
            if length == Length::OneStatement && label.is_none() {
                break;
            }
        }
        self.close(&mut open, at);
        self.depth -= 1;
        Some((at, all))
    }

    fn close(&mut self, open: &mut Vec<usize>, end: usize) {
        self.found.all.extend(open.drain(..).map(|start| (start..end, RegionKind::Statements)));
    }

    fn label(&self, range: Range<usize>) -> Read {
        let first = self.tokens.at(range.start);
        if first == "case" || first == "default" {
            let colon = self.end_of_operand(range);
            return Some((colon + 1, Jumps { has_case: true, ..Jumps::default() }));
        }
        let is_label = is_name(first) && self.tokens.at(range.start + 1) == ":";
        is_label.then_some((range.start + 2, Jumps { has_label: true, ..Jumps::default() }))
    }

    /// Reads the statement that `range` starts with.
    fn statement(&mut self, range: Range<usize>) -> Read {
        let (tokens, mut at) = (self.tokens, range.start);
        while tokens.at(at) == "__attribute__" {
            at = tokens.after(at + 1);
        }
        let keyword = tokens.at(at);
        match keyword {
            "{" => self.body(at..range.end, RegionStart::Unmarked),
            "if" | "for" | "while" | "switch" => {
                let head = self.expression(tokens.inside(at + 1))?;
                let start = if keyword == "switch" { RegionStart::Unmarked } else { RegionStart::Marked };
                let (end, jumps) = self.body(tokens.after(at + 1)..range.end, start)?;
                let (end, jumps) = match keyword {
                    "if" if tokens.at(end) == "else" => {
                        let (end, others) = self.body(end + 1..range.end, RegionStart::Marked)?;
                        (end, jumps.and(others))
                    }
                    "if" => (end, jumps),
                    "switch" => (end, jumps.outside_switch()),
                    _ => (end, jumps.outside_loop()),
                };
                Some((end, jumps.and(head)))
            }
            "do" => {
                let (end, jumps) = self.body(at + 1..range.end, RegionStart::Marked)?;
                let test = self.expression(tokens.inside(end + 1))?;
                Some((tokens.after(end + 1) + 1, jumps.outside_loop().and(test)))
            }
            _ => {
                let end = tokens.find_outermost(at..range.end, &[";"]).unwrap_or(range.end);
                let own = Jumps {
                    leaves: keyword == "return" || keyword == "goto",
                    breaks: keyword == "break",
                    continues: keyword == "continue",
                    ..Jumps::default()
                };
                Some((end + 1, own.and(self.expression(at..end)?)))
            }
        }
    }

    /// Reads the block or the single statement that `range` starts with.
    fn body(&mut self, range: Range<usize>, start: RegionStart) -> Read {
        if self.tokens.at(range.start) == "{" {
            let (_, jumps) = self.sequence(self.tokens.inside(range.start), start, Length::Block)?;
            return Some((self.tokens.after(range.start), jumps));
        }
        let (end, jumps) = self.sequence(range.clone(), start, Length::OneStatement)?;
        self.found.unbraced.push(range.start..end);
        Some((end, jumps))
    }

    /// Finds the arms of each `?:`, and the regions of each `({ ... })`.
    fn expression(&mut self, range: Range<usize>) -> Option<Jumps> {
        let (tokens, mut jumps, mut at) = (self.tokens, Jumps::default(), range.start);
        // For each open bracket, whether the operand that is being read in it has named anything yet.
        // A condition that names nothing is a constant, as in the length of an array, and takes no marks.
        let (mut is_variable, mut outer) = (false, Vec::new());
        while at < range.end {
            let mut next = at + 1;
            match tokens.at(at) {
                word if UNEVALUATED.contains(&word) => next = tokens.after(at + 1),
                "{" if tokens.before(at) == "(" => {
                    let (end, inner) = self.body(at..range.end, RegionStart::Unmarked)?;
                    (next, jumps, is_variable) = (end, jumps.and(inner), true);
                }
                "(" | "[" | "{" => outer.push(std::mem::take(&mut is_variable)),
                ")" | "]" | "}" => is_variable |= outer.pop().unwrap_or_default(),
                "?" if is_variable => {
                    let colon = self.end_of_arm(at + 1..range.end, &[]);
                    let end = self.end_of_operand(colon + 1..range.end);
                    self.add_arm(at + 1..colon);
                    self.add_arm(colon + 1..end);
                }
                "=" | ";" => is_variable = false,
                word => is_variable |= is_name(word),
            }
            at = next;
        }
        Some(jumps)
    }

    /// A null pointer with a mark before it would no longer fit every address space.
    fn add_arm(&mut self, arm: Range<usize>) {
        if !arm.is_empty() && !self.tokens.texts(arm.clone()).eq(["NULL"]) {
            self.found.all.push((arm, RegionKind::Arm));
        }
    }

    fn end_of_operand(&self, range: Range<usize>) -> usize {
        self.end_of_arm(range, &[",", ";", ")", "]", "}"])
    }

    /// The first `:` that has no `?` in `range`, or the first of `ends` that is not between such a pair.
    fn end_of_arm(&self, range: Range<usize>, ends: &[&str]) -> usize {
        let mut open_choices = 0;
        for at in self.tokens.outermost(range.clone()) {
            match self.tokens.at(at) {
                "?" => open_choices += 1,
                ":" if open_choices > 0 => open_choices -= 1,
                text if open_choices == 0 && (text == ":" || ends.contains(&text)) => return at,
                _ => {}
            }
        }
        range.end
    }
}
