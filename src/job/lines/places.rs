//! Turns the flags of a run into places in the user's files.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::code::ExpandedPort;
use super::instrument::{WatchPlan, Watched, WatchedFunction};
use super::result::{Lines, Region};
use super::shortened;
use crate::base::digest;
use crate::source::lexer::tokenize;

const MOST_QUOTED_CHARACTERS: usize = 48;

pub(super) struct Files<'a> {
    /// The name to show for a path.
    pub shown: &'a dyn Fn(&str) -> String,
    /// Whether the port was migrated for this run. A function then has other lines with other parameters.
    pub are_generated: bool,
}

/// `flags` has one for each region of the plan. A kernel that never started is left out,
/// and so is a function that only such kernels call.
pub(super) fn lines(plan: &WatchPlan<'_>, flags: &[u32], files: &Files<'_>) -> Lines {
    let ran = |function: &WatchedFunction<'_>| {
        Vec::from_iter(function.watched().map(|(flag, ..)| flags[flag] != 0))
    };
    let is_idle =
        |function: &WatchedFunction<'_>| function.watch != Watched::Nothing && !ran(function).contains(&true);
    let of_idle_kernels = plan.with_callees(|function| function.is_kernel && is_idle(function));
    let in_use = plan.with_callees(|function| !is_idle(function));

    let (mut regions, mut unwatched) = (Vec::new(), BTreeMap::new());
    for function in plan.functions.iter().filter(|function| !function.is_support) {
        if function.watch != Watched::All {
            unwatched.insert(function.name.to_owned(), function.watch);
        }
        if in_use.contains(function.name) || !of_idle_kernels.contains(function.name) {
            regions.extend(regions_of(plan.code, function, files).into_iter().zip(ran(function)));
        }
    }
    let with =
        |wanted| unwatched.iter().filter(move |(_, watch)| **watch == wanted).map(|(name, _)| name.clone());
    Lines::new(regions, with(Watched::Nothing).collect(), with(Watched::Statements).collect())
}

fn regions_of(code: &ExpandedPort, function: &WatchedFunction<'_>, files: &Files<'_>) -> Vec<Region> {
    let whole = code.written(&function.tokens);
    let version = digest::of_bytes(&code.source.text.as_bytes()[whole.clone()]);
    let mut regions = Vec::new();
    // The end and the id of each region that the next one may lie in.
    let mut enclosing: Vec<(usize, String)> = Vec::new();
    let mut namesakes: HashMap<(usize, String), usize> = HashMap::new();
    for (_, tokens, kind) in function.watched() {
        let written = code.written(tokens);
        let first = code.source.place(written.start);
        let file = (files.shown)(&first.file);
        // Only a part of a macro's call may belong to the region, and then only its first line is certain.
        let last_byte = if code.continues_macro(tokens.end) {
            code.expanded[tokens.end - 1].written.start
        } else {
            written.end - 1
        };
        let last = code.source.place(last_byte);
        let last_line = if last.file == first.file { last.line.max(first.line) } else { first.line };

        let place = if files.are_generated {
            format!("{version}+{}", written.start - whole.start)
        } else {
            format!("{file}:{}:{}", first.line, first.column)
        };
        let origin = origin_in_macro(code, tokens.start);
        let count = namesakes.entry((written.start, origin.clone())).or_default();
        *count += 1;
        let id = digest::of_bytes(format!("{place} {origin} {count}").as_bytes())[..12].to_owned();
        enclosing.retain(|&(end, _)| end >= tokens.end);
        let within = enclosing.last().map(|(_, id)| id.clone());
        enclosing.push((tokens.end, id.clone()));
        regions.push(Region {
            file,
            first_line: first.line,
            last_line,
            column: first.column,
            function: function.name.to_owned(),
            kind,
            quotation: shortened(&quotation(code, tokens), MOST_QUOTED_CHARACTERS),
            id,
            within,
        });
    }
    regions
}

/// What tells apart the regions that start inside one call of a macro: the line of its definition that has
/// the token before the region, and the column of that token.
fn origin_in_macro(code: &ExpandedPort, first: usize) -> String {
    match code.expanded[first - 1].spelt {
        Some(byte) if code.continues_macro(first) => {
            let line = code.source.lines_around(&(byte..byte));
            format!("{} {}", byte - line.start, &code.source.text[line])
        }
        _ => String::new(),
    }
}

/// The region as it was written, without comments, or as a macro made it.
fn quotation(code: &ExpandedPort, tokens: &Range<usize>) -> String {
    let written = code.source.text.get(code.written(tokens)).unwrap_or_default();
    let mut words = tokenize(written, 0).into_iter().map(|token| token.bytes).take(MOST_QUOTED_CHARACTERS);
    let (mut text, mut end) = (String::new(), 0);
    if code.continues_macro(tokens.start) || code.continues_macro(tokens.end) {
        if code.continues_macro(tokens.start) {
            text = format!("in {}: ", words.next().map_or("", |name| &written[name]));
        }
        for token in code.expanded[tokens.clone()].iter().take(MOST_QUOTED_CHARACTERS) {
            text.extend([if token.follows_space { " " } else { "" }, &token.text]);
        }
        return text;
    }
    for word in words {
        text.extend([if word.start > end { " " } else { "" }, &written[word.clone()]]);
        end = word.end;
    }
    text
}
