//! The items of data clauses as the `portproof_section`s that the host's C gives the runtime.

use crate::migrate::directives::analysis::polynomial::{Polynomial, Symbol};
use crate::migrate::directives::analysis::reach::Reach;
use crate::migrate::directives::directive::{Bounds, Directive, Item, Step, Transfer};
use crate::migrate::directives::text::{Refusable, refuse};
use crate::migrate::directives::tree::{Id, Program, Storage, Variable};
use crate::migrate::directives::types::Type;
use crate::source::lexer::string_literal;

/// What an item's ranges apply to.
struct Base<'a> {
    text: String,
    ty: &'a Type,
    /// An expression for the number of its elements, if its declaration tells.
    length: Option<String>,
    is_const: bool,
}

fn actions(transfer: Transfer) -> &'static str {
    match transfer {
        Transfer::Create => "PORTPROOF_CREATE",
        Transfer::In => "PORTPROOF_IN",
        Transfer::Out => "PORTPROOF_OUT",
        Transfer::Both => "PORTPROOF_IN | PORTPROOF_OUT",
        Transfer::Present => "PORTPROOF_PRESENT",
    }
}

fn length_of(array: &str) -> String {
    format!("sizeof({array}) / sizeof({array}[0])")
}

fn range(start: &str, length: &str, element: &str, extent: Option<&str>, holds_pointers: bool) -> String {
    format!(
        "{{{start}, {length}, sizeof({element}), {}, {}}}",
        extent.unwrap_or("0"),
        u8::from(holds_pointers)
    )
}

fn section(name: &str, action: &str, base: &str, ranges: &[String]) -> String {
    let list = if ranges.is_empty() { range("0", "0", "char", None, false) } else { ranges.join(", ") };
    format!("{{{}, {action}, (const void *){base}, {}, {{{list}}}}}", string_literal(name), ranges.len())
}

impl<'a> Base<'a> {
    fn of_variable(variable: &'a Variable) -> Self {
        let has_size = matches!(variable.ty, Type::Array(_, length) if length.is_some() || variable.storage == Storage::Automatic);
        let length = has_size.then(|| length_of(&variable.path));
        Self { text: variable.path.clone(), ty: &variable.ty, length, is_const: variable.is_const }
    }

    fn of_item(item: &Item, at: usize, program: &'a Program) -> Refusable<Self> {
        let Some(id) = program.lookup(&item.name, at) else {
            return refuse(at, format!("there is no variable `{}` here", item.name));
        };
        let mut base = Self::of_variable(&program.variables[id]);
        for step in &item.steps {
            let ty = match step {
                Step::Member(name) => program.field(base.ty, name),
                Step::Arrow(name) => base.ty.element().and_then(|record| program.field(record, name)),
                Step::Index(_) => base.ty.element(),
            };
            let Some(ty) = ty else {
                return refuse(
                    at,
                    format!("`{}` names a member or element that `{}` does not have", item.text, item.name),
                );
            };
            let has_size =
                matches!(ty, Type::Array(_, length) if length.is_some() || matches!(step, Step::Index(_)));
            base = Self {
                text: item.base(),
                ty,
                length: has_size.then(|| length_of(&item.base())),
                is_const: base.is_const && !base.ty.is_pointer(),
            };
        }
        Ok(base)
    }

    /// Its element after that many subscripts.
    fn element(&self, subscripts: usize) -> String {
        self.text.clone() + "[0]".repeat(subscripts).as_str()
    }

    /// The number of elements that the subscript of that number chooses among, if its type tells.
    fn extent(&self, level: usize) -> Option<String> {
        match level.checked_sub(1) {
            None => self.length.clone(),
            Some(outer) => self
                .ty
                .levels()
                .nth(outer)
                .filter(|ty| ty.is_array())
                .map(|_| length_of(&self.element(level))),
        }
    }

    fn ranges(&self, all: &[Bounds], item: &str, at: usize) -> Refusable<Vec<String>> {
        let mut ranges = Vec::new();
        for (level, Bounds { start, length }) in all.iter().enumerate() {
            let Some(element) = self.ty.levels().nth(level).filter(|ty| **ty != Type::Void) else {
                return refuse(at, format!("`{item}` has more ranges than its array has axes"));
            };
            let extent = self.extent(level);
            let Some(length) = length.clone().or(extent
                .as_ref()
                .map(|extent| if start == "0" { extent.clone() } else { format!("{extent} - ({start})") }))
            else {
                return refuse(at, format!("`{item}` needs a length, since its type gives none"));
            };
            let holds_pointers = element.is_pointer() || level + 1 == all.len() && element.is_table();
            ranges.push(range(start, &length, &self.element(level + 1), extent.as_deref(), holds_pointers));
        }
        Ok(ranges)
    }
}

/// Nothing can have changed what is `const`, and the host's copy may be read-only.
fn without_return(transfer: Transfer, base: &Base<'_>) -> Transfer {
    if base.is_const && !base.ty.is_pointer() && transfer == Transfer::Both { Transfer::In } else { transfer }
}

pub(super) fn of_clauses(directive: &Directive, program: &Program) -> Refusable<Vec<String>> {
    let (at, clauses) = (directive.span.start, &directive.clauses);
    let flags =
        [(clauses.finalizes, " | PORTPROOF_FINALIZE"), (clauses.if_present, " | PORTPROOF_IF_PRESENT")];
    let flags: String = flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)).collect();
    let mut sections = Vec::new();
    for (transfer, item) in &clauses.data {
        let base = Base::of_item(item, at, program)?;
        let (action, text) =
            (actions(without_return(*transfer, &base)).to_owned() + flags.as_str(), &item.text);
        let declared = program
            .lookup(&item.name, at)
            .filter(|_| item.steps.is_empty())
            .and_then(|id| program.variables[id].declared_length);
        let mut bounds = item.ranges.clone();
        if bounds.is_empty() && (base.ty.is_array() || declared.is_some()) {
            bounds.push(Bounds { start: "0".into(), length: None });
        }
        if let (Some(declared), Some(first @ Bounds { length: None, .. })) = (declared, bounds.first_mut()) {
            first.length = Some(format!("{declared} - ({})", first.start));
        }
        sections.push(match (bounds.is_empty(), base.ty.is_pointer()) {
            (false, _) => section(text, &action, &base.text, &base.ranges(&bounds, text, at)?),
            (true, false) => section(text, &action, &format!("&{}", base.text), &[range("0", "1", &base.text, None, false)]),
            (true, true) if *transfer == Transfer::Present => section(text, &action, &base.text, &[]),
            (true, true) => return refuse(at, format!("`{text}` is a pointer, which compilers read differently here; give a section, as in `{text}[0:n]`")),
        });
    }
    Ok(sections)
}

pub(super) fn implicit(transfer: Transfer, id: Id, at: usize, program: &Program) -> Refusable<String> {
    let base = Base::of_variable(&program.variables[id]);
    let ranges = base.ranges(&[Bounds { start: "0".into(), length: None }], &base.text, at)?;
    Ok(section(&base.text, &format!("{} | PORTPROOF_IMPLICIT", actions(transfer)), &base.text, &ranges))
}

pub(super) fn inferred(transfer: Transfer, id: Id, reaches: &[Reach], program: &Program) -> String {
    let spelt = |polynomial: &Polynomial| {
        let factor = |symbol: &Symbol| {
            if let Symbol::Variable(id) = symbol {
                format!("(long){}", program.variables[*id].path)
            } else {
                String::new()
            }
        };
        polynomial.spell(&factor)
    };
    let reach = |reach: &Reach| {
        let conditions =
            Vec::from_iter(reach.conditions.iter().map(|condition| format!("{} >= 0", spelt(condition))));
        format!(
            "{{{}, {}, {}}}",
            if conditions.is_empty() { "1".into() } else { conditions.join(" && ") },
            spelt(&reach.least),
            spelt(&reach.greatest)
        )
    };
    let (path, all) = (&program.variables[id].path, Vec::from_iter(reaches.iter().map(reach)));
    let range = format!(
        "portproof_range_of({}, (struct portproof_reach[]){{{}}}, sizeof({path}[0]))",
        all.len(),
        all.join(", ")
    );
    section(path, &format!("{} | PORTPROOF_IMPLICIT", actions(transfer)), path, &[range])
}

pub(super) fn of_mint_copy(directive: &Directive, program: &Program) -> Refusable<Vec<String>> {
    let (at, extents) = (directive.span.start, &directive.clauses.extents);
    let of = |(transfer, item): &(Transfer, Item)| {
        let base = Base::of_item(item, at, program)?;
        let (rank, text) = (base.ty.rank(), &item.text);
        let ranges = if rank == 0
            || !item.ranges.is_empty()
            || base.ty.is_table() && base.ty.levels().any(Type::is_array)
        {
            return refuse(at, format!("`{text}` is no array, pointer or array of pointers"));
        } else if rank == extents.len() {
            let bounds =
                extents.iter().rev().map(|extent| Bounds { start: "0".into(), length: Some(extent.clone()) });
            base.ranges(&Vec::from_iter(bounds), text, at)?
        } else if base.ty.is_table() {
            return refuse(at, format!("`{text}` has {rank} axes, so `copy` needs {rank} extents"));
        } else {
            let product =
                Vec::from_iter(extents.iter().map(|extent| format!("(long)({extent})"))).join(" * ");
            let total = base
                .length
                .as_ref()
                .map(|_| format!("sizeof({}) / sizeof({})", base.text, base.element(rank)));
            vec![range("0", &product, &base.element(rank), total.as_deref(), false)]
        };
        Ok(section(text, actions(*transfer), &base.text, &ranges))
    };
    directive.clauses.data.iter().map(of).collect()
}
