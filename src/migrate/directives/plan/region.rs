//! A compute construct or a Mint `for`, with how each of the host's variables reaches it.
//!
//! The defaults are those of section 2.6.2 of OpenACC: an array is copied, and a scalar is `firstprivate` in `parallel` and
//! copied in `kernels`. In Mint, scalars are the host's, and arrays must have been copied.

use std::collections::{BTreeMap, BTreeSet};

use super::marks::{Marked, Marker, Pending};
pub(crate) use super::marks::{Owner, PrivateSection};
use super::members::split_structs;
use super::privates::{keep_gang_arrays, require_set};
use super::supported::DeviceCode;
use crate::migrate::directives::analysis::accesses::Effects;
use crate::migrate::directives::analysis::flow::{fate, fate_after};
use crate::migrate::directives::analysis::reach::{Reach, reaches};
use crate::migrate::directives::directive::{
    Construct, DefaultData, Directive, Item, Operator, Schedule, Transfer,
};
use crate::migrate::directives::text::{Problem, Refusable, refuse};
use crate::migrate::directives::tree::{Id, Kind, Node, Program, Storage};
use crate::migrate::directives::types::Type;
use crate::migrate::tree::Unary;
use crate::source::lexer::split;

/// A struct that is used whole is a kernel's parameter.
const MOST_STRUCT_BYTES: u64 = 1024;

/// A region as it stands in its function.
pub(super) struct Site {
    pub construct: Construct,
    pub directive: Directive,
    pub statement: Node,
    pub inner: Pending,
    pub function: String,
    /// The items of the data constructs around it.
    pub visible: Vec<Item>,
    /// Whether a construct around it waits for the device, and calls nothing until then.
    pub is_awaited_later: bool,
    pub has_fixed_rows: bool,
}

pub(crate) struct Region {
    pub construct: Construct,
    /// Its data clauses include those that reductions imply.
    pub directive: Directive,
    pub function: String,
    pub body: Node,
    pub roles: BTreeMap<Id, Role>,
    pub sections: Vec<PrivateSection>,
    /// The private variables that may be read before they are set.
    pub unset_scalars: BTreeSet<Id>,
    /// Those of the construct itself.
    pub reductions: Vec<(Operator, Id)>,
    /// The arrays that the device has as one row, with a stride for each axis but the last.
    pub flattened: BTreeSet<Id>,
    /// The arrays that no clause names.
    pub implicit: Vec<(Transfer, Id)>,
    /// The pointers that no clause names, with the elements that are copied unless some are present.
    pub inferred: Vec<(Transfer, Id, Vec<Reach>)>,
    /// Whether the host waits for it at once.
    pub is_awaited: bool,
    /// Whether the host leaves the pointers in each array alone until it next waits.
    pub has_fixed_rows: bool,
    pub notes: Vec<Problem>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// The host's value is not used.
    Local,
    /// The host's value, which stays as it is.
    Value,
    /// The value on the device if it is present there, and else the host's.
    Loaded,
    /// The same, and the region's last value replaces it.
    Stored,
    ArrayRead,
    ArrayWritten,
}

struct Reading<'a> {
    site: &'a Site,
    marked: &'a Marked,
    effects: Effects<'a>,
    program: &'a Program,
}

impl Region {
    pub(super) fn read(mut site: Site, program: &mut Program, device: &mut DeviceCode) -> Refusable<Self> {
        let (at, pending) = (site.directive.span.start, std::mem::take(&mut site.inner));
        let mut marked = Marker::new(program, pending, Some(site.construct))
            .mark_region(&site.directive, &mut site.statement)?;
        let copies =
            site.directive.clauses.firstprivate.iter().filter_map(|item| program.lookup(&item.name, at));
        let copies = copies.filter(|&id| !program.variables[id].ty.is_pointer());
        let whole: Vec<Id> = copies.chain(marked.private_scalars.iter().copied()).collect();
        split_structs(&mut site.statement, program, &whole);

        let body = &site.statement;
        let is_flat = |id: &Id| {
            let ty = &program.variables[*id].ty;
            let is_outer = !body.span.contains(&program.variables[*id].scope.start);
            is_outer && (ty.has_variable_rows() || site.construct == Construct::MintFor && ty.is_table())
        };
        let flattened: BTreeSet<Id> = body.names().filter(is_flat).collect();
        device.admit(body, &flattened, program)?;
        keep_gang_arrays(&mut site.statement, &mut marked, program);
        let body = &site.statement;

        let reading = Reading { site: &site, marked: &marked, effects: Effects::of(body, program), program };
        let (mut roles, mut implicit, mut notes) = (BTreeMap::new(), Vec::new(), Vec::new());
        for id in reading.effects.outer_variables() {
            let variable = &program.variables[id];
            if variable.constant.is_some() || marked.sections.iter().any(|section| section.variable == id) {
                continue;
            }
            reading.require_clause(id)?;
            let role = reading.role(id, &mut notes)?;
            implicit.extend(reading.implicit_transfer(id, role).map(|transfer| (transfer, id)));
            roles.insert(id, role);
        }
        let inferred = roles.iter().filter_map(|(&id, &role)| reading.inferred_section(id, role)).collect();
        for section in &marked.sections {
            reading.require_fixed(&format!("{} {}", section.start, section.length), section.at)?;
        }
        let mut implied = Vec::new();
        for (id, item, at) in marked.reduced_arrays.iter().filter(|(id, ..)| roles.contains_key(id)) {
            let has_bounds = !item.ranges.is_empty() || !item.steps.is_empty();
            if has_bounds
                && program.variables[*id].ty.is_pointer()
                && reading.require_fixed(&item.text[item.name.len()..], *at).is_ok()
            {
                implied.push((Transfer::Both, item.clone()));
            }
        }
        reading.refuse_redundant_updates(body)?;

        let mut unset_scalars = BTreeSet::new();
        for &id in &marked.private_scalars {
            require_set(id, &reading.effects, program)?;
            unset_scalars.extend(fate(body, id).read().map(|_| id));
        }
        for node in body.all() {
            let privates = node.marks().into_iter().flat_map(|marks| &marks.privates);
            unset_scalars.extend(privates.filter(|&&id| fate(node, id).read().is_some()));
        }

        site.directive.clauses.data.append(&mut implied);
        notes.append(&mut marked.notes);
        marked.own_reductions.retain(|(_, id)| roles.contains_key(id));
        Ok(Self {
            is_awaited: site.directive.clauses.queue.is_none() && !site.is_awaited_later,
            has_fixed_rows: site.has_fixed_rows,
            inferred,
            construct: site.construct,
            directive: site.directive,
            function: site.function,
            body: site.statement,
            roles,
            sections: marked.sections,
            unset_scalars,
            reductions: marked.own_reductions,
            flattened,
            implicit,
            notes,
        })
    }

    pub fn section(&self, id: Id) -> Option<&PrivateSection> {
        self.sections.iter().find(|section| section.variable == id)
    }

    /// Whether the value that a variable has after one of its statements may be used.
    pub(super) fn is_live_after(&self, statement: &Node, id: Id) -> bool {
        let fate = fate_after(&self.body, &statement.span, id);
        fate.read().is_some() || !fate.is_overwritten() && self.roles.get(&id) == Some(&Role::Stored)
    }
}

impl Reading<'_> {
    fn at(&self) -> usize {
        self.site.directive.span.start
    }

    fn data_items(&self) -> impl Iterator<Item = &Item> {
        self.site.directive.clauses.data.iter().map(|(_, item)| item).chain(&self.site.visible)
    }

    fn is_in_data_clause(&self, id: Id) -> bool {
        self.data_items().any(|item| item.base() == self.program.variables[id].path)
    }

    fn is_firstprivate(&self, id: Id) -> bool {
        self.site
            .directive
            .clauses
            .firstprivate
            .iter()
            .any(|item| item.name == self.program.variables[id].path)
    }

    fn require_clause(&self, id: Id) -> Refusable<()> {
        let path = &self.program.variables[id].path;
        let has_private_counter =
            |node: &Node| node.marks().is_some_and(|it| it.has_private_counter) && node.parts[2].mentions(id);
        let is_named = self.data_items().any(|item| split(path).first() == Some(&item.name.as_str()))
            || self.is_firstprivate(id)
            || self.marked.reduced.contains(&id)
            || self.marked.reduced_arrays.iter().any(|(array, ..)| *array == id)
            || self.marked.private_scalars.contains(&id)
            || self.site.statement.all().any(has_private_counter);
        if self.site.directive.clauses.default == Some(DefaultData::None) && !is_named {
            return refuse(self.at(), format!("`{path}` is in no clause, which `default(none)` asks for"));
        }
        Ok(())
    }

    fn role(&self, id: Id, notes: &mut Vec<Problem>) -> Refusable<Role> {
        let (variable, construct) = (&self.program.variables[id], self.site.construct);
        let (path, is_written) = (&variable.path, self.effects.writes_variable(id) && !variable.is_const);
        let is_input = fate(&self.site.statement, id).read().is_some();
        if self.marked.private_scalars.contains(&id) {
            return Ok(Role::Local);
        } else if variable.ty.is_pointer() && is_written {
            if is_input || construct != Construct::Parallel && self.is_live_after(id) {
                return refuse(
                    self.at(),
                    format!(
                        "this region changes the host's pointer `{path}`; do that outside, or declare a pointer inside"
                    ),
                );
            }
            return Ok(Role::Local);
        } else if variable.ty.element().is_some() {
            return self.array_role(id);
        } else if matches!(variable.ty, Type::Record(number) if self.program.records[number].bytes > MOST_STRUCT_BYTES)
        {
            return refuse(
                self.at(),
                format!(
                    "`{path}` has over {MOST_STRUCT_BYTES} bytes; use its members one by one, or reach it by a pointer"
                ),
            );
        }

        let is_aggregate = variable.storage == Storage::Member || matches!(variable.ty, Type::Record(_));
        let is_shared = construct != Construct::Parallel
            || is_aggregate
            || self.is_in_data_clause(id)
            || self.marked.reduced.contains(&id);
        if is_shared && !self.is_firstprivate(id) {
            return Ok(match construct {
                _ if is_written && (self.is_in_data_clause(id) || self.is_live_after(id)) => Role::Stored,
                _ if !is_input => Role::Local,
                Construct::MintFor => Role::Value,
                _ => Role::Loaded,
            });
        }
        if is_written
            && !self.is_firstprivate(id)
            && variable.storage == Storage::Automatic
            && self.read_after(id).is_some()
        {
            let message = format!(
                "`{path}` is firstprivate here, so the host does not get what the region stores in it; `copy` or `reduction` would give it that"
            );
            notes.push(Problem { at: self.at(), message });
        }
        Ok(if is_input { Role::Value } else { Role::Local })
    }

    fn array_role(&self, id: Id) -> Refusable<Role> {
        let variable = &self.program.variables[id];
        let (ty, path) = (&variable.ty, &variable.path);
        if ty.is_table() && ty.levels().any(Type::is_array) {
            return refuse(
                self.at(),
                format!("`{path}` has both pointers and arrays as its rows, which is not supported"),
            );
        }
        if let Some(store) = self
            .effects
            .of_memory(id)
            .find(|it| !it.is_by_address() && self.effects.may_write(it) && it.node.ty.is_pointer())
        {
            return refuse(
                store.node.span.start,
                format!("the device may not change the pointers in `{path}`"),
            );
        }
        Ok(if self.effects.writes_memory(id) && !variable.is_const {
            Role::ArrayWritten
        } else {
            Role::ArrayRead
        })
    }

    fn implicit_transfer(&self, id: Id, role: Role) -> Option<Transfer> {
        let variable = &self.program.variables[id];
        let has_size = matches!(variable.ty, Type::Array(_, length) if length.is_some() || variable.storage == Storage::Automatic);
        let is_mints = self.site.construct == Construct::MintFor;
        match role {
            _ if !has_size || self.is_in_data_clause(id) || is_mints && !variable.is_const => None,
            _ if self.site.directive.clauses.default == Some(DefaultData::Present) => Some(Transfer::Present),
            Role::ArrayWritten => Some(Transfer::Both),
            _ => Some(Transfer::In),
        }
    }

    /// OpenACC gives a pointer with no clause no data. Where the elements that it reaches are certain, they are copied.
    fn inferred_section(&self, id: Id, role: Role) -> Option<(Transfer, Id, Vec<Reach>)> {
        let (ty, site) = (&self.program.variables[id].ty, self.site);
        let is_reduced = self.marked.reduced_arrays.iter().any(|(array, ..)| *array == id);
        let has_clause = self.is_in_data_clause(id) || is_reduced || site.directive.clauses.default.is_some();
        if !role.is_array()
            || !ty.is_pointer()
            || ty.is_table()
            || has_clause
            || site.construct == Construct::MintFor
        {
            return None;
        }
        let transfer = if role == Role::ArrayWritten { Transfer::Both } else { Transfer::In };
        Some((transfer, id, reaches(id, &site.statement, &self.effects, self.program)?))
    }

    fn read_after(&self, id: Id) -> Option<&Node> {
        fate_after(&self.program.functions[&self.site.function].body, &self.site.statement.span, id).read()
    }

    /// Whether the host may use the value that the region leaves in a variable.
    fn is_live_after(&self, id: Id) -> bool {
        let (variable, body) =
            (&self.program.variables[id], &self.program.functions[&self.site.function].body);
        let takes_address = |node: &Node| {
            node.kind == Kind::Unary(Unary::Address) && node.parts.iter().any(|it| it.variable() == Some(id))
        };
        // The tree has no trace of what directives read.
        variable.storage != Storage::Automatic
            || !variable.ty.is_pointer() && variable.ty.number().is_none()
            || self.read_after(id).is_some()
            || body.all().any(|node| node.kind == Kind::Goto || takes_address(node))
            || self
                .program
                .text
                .pragmas
                .iter()
                .any(|it| body.span.contains(&it.span.start) && reads_name(&it.expanded, &variable.name))
    }

    /// The host evaluates such an expression before the region starts.
    fn require_fixed(&self, expression: &str, at: usize) -> Refusable<()> {
        let variables = split(expression).into_iter().filter_map(|word| self.program.lookup(word, at));
        let is_inner = |id: Id| self.site.statement.span.contains(&self.program.variables[id].scope.start);
        match variables.into_iter().find(|&id| is_inner(id) || self.effects.writes_variable(id)) {
            Some(id) => refuse(
                at,
                format!(
                    "the size of this array depends on `{}`, which the region sets",
                    self.program.variables[id].name
                ),
            ),
            None => Ok(()),
        }
    }

    /// Each gang runs what is outside the loops that gangs share. The translation has one gang, which differs only where
    /// the program asks for several and counts on that.
    fn refuse_redundant_updates(&self, node: &Node) -> Refusable<()> {
        let is_shared_out = node
            .marks()
            .is_some_and(|it| it.schedule.is_some_and(|it| it != Schedule::Seq) && !it.stays_in_gang);
        if !self.site.directive.clauses.has_several_gangs
            || self.site.construct != Construct::Parallel
            || is_shared_out
        {
            return Ok(());
        }
        let is_reduced = |id: Id| {
            self.marked.reduced.contains(&id) && !self.effects.declared.contains(&id)
                || self.marked.reduced_arrays.iter().any(|it| it.0 == id)
        };
        let counts = match node.kind {
            Kind::Atomic(_) => true,
            Kind::Expression => {
                let effects = Effects::of(node, self.program);
                effects.accesses.iter().any(|it| effects.may_write(it) && it.root().is_some_and(is_reduced))
            }
            _ => false,
        };
        if counts {
            return refuse(
                node.span.start,
                "each of the `num_gangs` gangs would repeat this update, which is not supported; put it in a `gang` loop",
            );
        }
        node.parts[node.statements()].iter().try_for_each(|part| self.refuse_redundant_updates(part))
    }
}

/// Whether a directive has a name other than as a whole item of `private`.
fn reads_name(directive: &str, name: &str) -> bool {
    let mut is_in_list = false;
    for word in split(directive) {
        match word {
            "private" => is_in_list = true,
            "[" | ")" => is_in_list = false,
            _ if word == name && !is_in_list => return true,
            _ => {}
        }
    }
    false
}

impl Role {
    pub fn is_array(self) -> bool {
        matches!(self, Self::ArrayRead | Self::ArrayWritten)
    }
}
