//! Reads the text of a directive. Every directive and clause that is not listed here is refused.

use std::ops::Range;

use super::directive::{
    AtomicClause, Awaited, Bounds, Clauses, Construct, DefaultData, Depth, Directive, DirectiveKind, Item,
    Operator, Queue, Schedule, Step, Transfer,
};
use super::text::{Family, Pragma, Problem, Refusable};
use crate::source::editor::Editor;
use crate::source::lexer::{is_name, listed};

const DATA: &str = "copy copyin copyout create present";
const QUEUES: &str = "async wait";
const COMPUTE: &str = "num_gangs num_workers vector_length default";
const LOOP: &str = "gang worker vector seq independent auto collapse private reduction";
const OPERATORS: [(&str, Operator); 9] = [
    ("+", Operator::Sum),
    ("*", Operator::Product),
    ("max", Operator::Max),
    ("min", Operator::Min),
    ("&", Operator::BitAnd),
    ("|", Operator::BitOr),
    ("^", Operator::BitXor),
    ("&&", Operator::And),
    ("||", Operator::Or),
];
/// As many as `portproof_section` has room for.
pub(super) const MOST_RANGES: usize = 6;

type Parsed<T> = Result<T, String>;

pub(super) fn parse(pragma: &Pragma) -> Refusable<Directive> {
    let parser = Parser { words: Editor::new(&pragma.expanded) };
    let parsed = match pragma.family {
        Family::OpenAcc => parser.openacc(),
        Family::Mint => parser.mint(),
    };
    let (kind, clauses) = parsed.map_err(|message| Problem { at: pragma.span.start, message })?;
    let written = pragma.written.split_whitespace().collect::<Vec<_>>().join(" ");
    Ok(Directive {
        span: pragma.span.clone(),
        title: format!("{} {written}", pragma.family.word()),
        kind,
        clauses,
    })
}

struct Parser<'a> {
    words: Editor<'a>,
}

impl Parser<'_> {
    fn openacc(&self) -> Parsed<(DirectiveKind, Clauses)> {
        use DirectiveKind::*;
        let mut clauses = Clauses::default();
        let has_brackets = self.words.at(1) == "(";
        let (kind, start, allowed) = match (self.words.at(0), self.words.at(1)) {
            ("parallel", "loop") => {
                (Combined(Construct::Parallel), 2, vec![DATA, QUEUES, COMPUTE, LOOP, "firstprivate"])
            }
            ("parallel", _) => (
                Compute(Construct::Parallel),
                1,
                vec![DATA, QUEUES, COMPUTE, "private firstprivate reduction"],
            ),
            ("kernels", "loop") => (Combined(Construct::Kernels), 2, vec![DATA, QUEUES, COMPUTE, LOOP]),
            ("kernels", _) => (Compute(Construct::Kernels), 1, vec![DATA, QUEUES, COMPUTE]),
            ("loop", _) => (Loop, 1, vec![LOOP]),
            ("data", _) => (Data, 1, vec![DATA, QUEUES]),
            ("enter", "data") => (EnterData, 2, vec!["copyin create", QUEUES]),
            ("exit", "data") => (ExitData, 2, vec!["copyout delete finalize", QUEUES]),
            ("update", _) => (Update, 1, vec!["self host device if_present", QUEUES]),
            ("wait", _) if has_brackets => {
                self.clause("wait", self.words.inside(1), &mut clauses)?;
                (Wait, self.words.after(1), vec!["async"])
            }
            ("wait", _) => {
                clauses.awaited.push(Awaited::All);
                (Wait, 1, vec!["async"])
            }
            ("routine", _) => (Routine, if has_brackets { self.words.after(1) } else { 1 }, vec!["seq"]),
            ("atomic", "read") => (Atomic(AtomicClause::Read), 2, vec![]),
            ("atomic", "write") => (Atomic(AtomicClause::Write), 2, vec![]),
            ("atomic", "capture") => (Atomic(AtomicClause::Capture), 2, vec![]),
            ("atomic", next) => (Atomic(AtomicClause::Update), 1 + usize::from(next == "update"), vec![]),
            ("", _) => return Err("`#pragma acc` names no directive".into()),
            (other, _) => return Err(format!("the directive `{other}` is not supported")),
        };
        self.clauses(start, &allowed.join(" "), &mut clauses)?;
        if clauses.schedule == Some(Schedule::Seq) && (clauses.has_gang || clauses.has_lanes) {
            return Err("`seq` cannot stand with `gang`, `worker` or `vector`".into());
        }
        if matches!(kind, Data | EnterData | ExitData | Update) && clauses.data.is_empty() {
            return Err("this directive names no data".into());
        }
        Ok((kind, clauses))
    }

    fn mint(&self) -> Parsed<(DirectiveKind, Clauses)> {
        let mut clauses = Clauses::default();
        let (kind, start, allowed) = match self.words.at(0) {
            "parallel" => (DirectiveKind::MintParallel, 1, ""),
            "single" => (DirectiveKind::MintSingle, 1, ""),
            "barrier" => (DirectiveKind::Wait, 1, ""),
            "for" => (DirectiveKind::Combined(Construct::MintFor), 1, "nest tile chunksize"),
            "copy" => {
                self.mint_copy(&mut clauses)?;
                (DirectiveKind::MintCopy, self.words.after(1), "")
            }
            "" => return Err("`#pragma mint` names no directive".into()),
            other => return Err(format!("the directive `{other}` is not supported")),
        };
        self.clauses(start, allowed, &mut clauses)?;
        Ok((kind, clauses))
    }

    fn mint_copy(&self, clauses: &mut Clauses) -> Parsed<()> {
        let form =
            "the form is `copy(ARRAY, toDevice or fromDevice, EXTENT, ...)`, with the fastest extent first";
        let arguments = self.words.split(self.words.inside(1), ",");
        let [array, direction, extents @ ..] = &arguments[..] else { return Err(form.into()) };
        let transfer = match self.text(direction.clone())?.as_str() {
            "toDevice" => Transfer::In,
            "fromDevice" => Transfer::Out,
            _ => return Err(form.into()),
        };
        if extents.is_empty() || extents.len() > MOST_RANGES {
            return Err(form.into());
        }
        clauses.data.push((transfer, self.item(array.clone())?));
        clauses.extents = extents.iter().map(|extent| self.text(extent.clone())).collect::<Parsed<_>>()?;
        Ok(())
    }

    fn clauses(&self, mut at: usize, allowed: &str, clauses: &mut Clauses) -> Parsed<()> {
        while at < self.words.len() {
            let written = self.words.at(at);
            let arguments = self.words.closer(at + 1).map(|_| self.words.inside(at + 1));
            at = arguments.as_ref().map_or(at + 1, |inside| inside.end + 1);
            at += usize::from(self.words.at(at) == ",");
            // Since OpenACC 2.5, these older names mean the same.
            let name = match written {
                "pcopy" | "pcopyin" | "pcopyout" | "pcreate" => &written[1..],
                _ => written
                    .strip_prefix("present_or_")
                    .filter(|name| listed("copy* create", name))
                    .unwrap_or(written),
            };
            if !listed(allowed, name) {
                return Err(format!("the clause `{written}` is not supported on `{}`", self.words.at(0)));
            }
            match arguments {
                None => plain_clause(name, clauses)?,
                Some(arguments) => self.clause(name, arguments, clauses)?,
            }
        }
        Ok(())
    }

    fn clause(&self, name: &str, arguments: Range<usize>, clauses: &mut Clauses) -> Parsed<()> {
        let first = self.words.at(arguments.start);
        let is_labelled = self.words.at(arguments.start + 1) == ":";
        let after_label = if is_labelled { arguments.start + 2..arguments.end } else { arguments.clone() };
        let is_size = matches!((name, first), ("gang" | "worker", "num") | ("vector", "length"));
        if arguments.is_empty() {
            return Err("an argument is missing".into());
        }
        if is_labelled && name != "reduction" && !is_size {
            return Err(format!("`{first}:` in `{name}` is not supported"));
        }
        if let Some(transfer) = transfer_of(name) {
            clauses.data.extend(self.items(arguments)?.into_iter().map(|item| (transfer, item)));
            return Ok(());
        }
        match name {
            "private" => clauses.private.extend(self.items(arguments)?),
            "firstprivate" => clauses.firstprivate.extend(self.items(arguments)?),
            "reduction" => {
                let known = OPERATORS.iter().find(|(word, _)| *word == first && is_labelled);
                let (_, operator) =
                    known.ok_or("`reduction` starts with one of + * max min & | ^ && ||, and a colon")?;
                clauses.reductions.extend(self.items(after_label)?.into_iter().map(|item| (*operator, item)));
            }
            "nest" if self.text(arguments.clone())? == "all" => clauses.depth = Some(Depth::All),
            "collapse" | "nest" => clauses.depth = Some(Depth::Loops(self.count(name, arguments)? as usize)),
            "tile" => clauses.tile = self.counts(name, arguments)?,
            "chunksize" => clauses.chunk = self.counts(name, arguments)?,
            "default" => {
                clauses.default = Some(match self.text(arguments)?.as_str() {
                    "none" => DefaultData::None,
                    "present" => DefaultData::Present,
                    _ => return Err("`default` takes `none` or `present`".into()),
                })
            }
            "wait" => clauses.awaited.extend(self.expressions(arguments)?.into_iter().map(Awaited::Queue)),
            "async" | "gang" | "worker" | "vector" | "num_gangs" | "num_workers" | "vector_length" => {
                let (number, expressions) =
                    (self.count(name, after_label.clone()).ok(), self.expressions(after_label)?);
                if expressions.len() > 1 {
                    return Err(format!("`{name}` with several arguments is not supported"));
                }
                match name {
                    "async" => {
                        clauses.queue = expressions.into_iter().next().map(Queue::Numbered);
                        return Ok(());
                    }
                    "num_gangs" => clauses.has_several_gangs = number != Some(1),
                    "vector" | "vector_length" => clauses.vector_length = number,
                    _ => {}
                }
                if listed("gang worker vector", name) {
                    plain_clause(name, clauses)?;
                }
                clauses.expressions.extend(expressions);
            }
            _ => return Err(format!("`{name}` takes no arguments")),
        }
        Ok(())
    }

    fn text(&self, tokens: Range<usize>) -> Parsed<String> {
        if tokens.is_empty() {
            return Err("an argument is missing".into());
        }
        Ok(self.words.text[self.words.bytes(&tokens)].into())
    }

    fn expressions(&self, tokens: Range<usize>) -> Parsed<Vec<String>> {
        if self.words.at(tokens.start + 1) == ":" {
            return Err(format!("`{}:` is not supported", self.words.at(tokens.start)));
        }
        self.words.split(tokens, ",").into_iter().map(|part| self.text(part)).collect()
    }

    fn count(&self, clause: &str, tokens: Range<usize>) -> Parsed<u32> {
        let text = self.text(tokens)?;
        let number =
            text.trim_matches(['(', ')', ' ']).parse().ok().filter(|number| (1..=1 << 20).contains(number));
        number.ok_or(format!("`{clause}` takes positive whole numbers, and not `{text}`"))
    }

    fn counts(&self, clause: &str, tokens: Range<usize>) -> Parsed<Vec<u32>> {
        let parts = self.words.split(tokens, ",");
        if parts.len() > 3 {
            return Err(format!("`{clause}` takes at most three numbers"));
        }
        parts.into_iter().map(|part| self.count(clause, part)).collect()
    }

    fn items(&self, tokens: Range<usize>) -> Parsed<Vec<Item>> {
        self.words.split(tokens, ",").into_iter().map(|part| self.item(part)).collect()
    }

    fn item(&self, tokens: Range<usize>) -> Parsed<Item> {
        let text = self.text(tokens.clone())?;
        let unreadable = format!("`{text}` is no variable, member or array section");
        let name = self.words.at(tokens.start);
        if !is_name(name) {
            return Err(unreadable);
        }
        let mut item = Item { text, name: name.into(), steps: Vec::new(), ranges: Vec::new() };
        let mut at = tokens.start + 1;
        while at < tokens.end {
            let (word, next) = (self.words.at(at), self.words.at(at + 1));
            match word {
                "." if is_name(next) && item.ranges.is_empty() => item.steps.push(Step::Member(next.into())),
                "->" if is_name(next) && item.ranges.is_empty() => item.steps.push(Step::Arrow(next.into())),
                "[" if self.words.closer(at).is_some() => self.subscript(self.words.inside(at), &mut item)?,
                _ => return Err(unreadable),
            }
            at = if word == "[" { self.words.after(at) } else { at + 2 };
        }
        if item.ranges.len() > MOST_RANGES {
            return Err(format!("`{}` has more than {MOST_RANGES} dimensions", item.text));
        }
        Ok(item)
    }

    fn subscript(&self, tokens: Range<usize>, item: &mut Item) -> Parsed<()> {
        let mut open_choices = 0;
        let colon = self.words.outermost(tokens.clone()).find(|&at| {
            open_choices += i32::from(self.words.at(at) == "?") - i32::from(self.words.at(at) == ":");
            open_choices < 0
        });
        match colon {
            Some(colon) => item.ranges.push(Bounds {
                start: self.text(tokens.start..colon).unwrap_or("0".into()),
                length: self.text(colon + 1..tokens.end).ok(),
            }),
            None if item.ranges.is_empty() => item.steps.push(Step::Index(self.text(tokens)?)),
            None => item.ranges.push(Bounds { start: self.text(tokens)?, length: Some("1".into()) }),
        }
        Ok(())
    }
}

fn transfer_of(clause: &str) -> Option<Transfer> {
    Some(match clause {
        "copy" => Transfer::Both,
        "copyin" | "device" => Transfer::In,
        "copyout" | "self" | "host" => Transfer::Out,
        "create" | "delete" => Transfer::Create,
        "present" => Transfer::Present,
        _ => return None,
    })
}

/// One with no arguments.
fn plain_clause(name: &str, clauses: &mut Clauses) -> Parsed<()> {
    match name {
        "gang" => clauses.has_gang = true,
        "worker" | "vector" => clauses.has_lanes = true,
        "async" => clauses.queue = Some(Queue::Default),
        "finalize" => clauses.finalizes = true,
        "if_present" => clauses.if_present = true,
        "wait" => clauses.awaited.push(Awaited::All),
        "seq" | "independent" | "auto" => {
            let schedule = match name {
                "seq" => Schedule::Seq,
                "auto" => Schedule::Auto,
                _ => Schedule::Independent,
            };
            if clauses.schedule.replace(schedule).is_some_and(|earlier| earlier != schedule) {
                return Err("a loop may have only one of `seq`, `independent` and `auto`".into());
            }
        }
        _ => return Err(format!("`{name}` needs arguments in brackets")),
    }
    Ok(())
}
