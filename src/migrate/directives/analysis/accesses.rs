//! Every access that a statement makes, to variables and to memory.

use std::collections::BTreeSet;

use crate::migrate::directives::tree::{Id, Kind, Node, Program};
use crate::migrate::tree::Unary;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Read,
    Write,
    Update,
    /// Its address is taken, so an access that has no root may be to it.
    Escape,
    /// Its address goes to a routine that only reads through it.
    Lend,
}

#[derive(Clone, Default)]
pub(crate) struct Location<'a> {
    /// The variable that it is, or is reached from.
    pub root: Option<Id>,
    /// Whether it is an element of an array, and not a variable or its member.
    pub is_memory: bool,
    pub follows_pointer: bool,
    /// Those before any member. `None` stands for the 0 of `*p`.
    pub subscripts: Vec<Option<&'a Node>>,
    pub members: Vec<&'a str>,
    /// Whether a subscript follows a member.
    pub is_inexact: bool,
}

#[derive(Clone)]
pub(crate) struct Access<'a> {
    pub node: &'a Node,
    pub location: Location<'a>,
    pub mode: Mode,
    pub is_atomic: bool,
    /// What a plain assignment or a declaration stores.
    pub value: Option<&'a Node>,
    /// Whether each pass through the `loops` makes it.
    pub is_certain: bool,
    /// The `for` loops around it in the statement, outermost first.
    pub loops: Vec<&'a Node>,
}

pub(crate) struct Effects<'a> {
    pub accesses: Vec<Access<'a>>,
    /// The variables that exist only in the statement.
    pub declared: BTreeSet<Id>,
    /// Whether it writes through a pointer that it has made itself.
    pub writes_blindly: bool,
}

struct Walk<'a, 'p> {
    program: &'p Program,
    effects: Effects<'a>,
    loops: Vec<&'a Node>,
    open_branches: usize,
    has_jumped: bool,
}

impl<'a> Effects<'a> {
    pub fn of(node: &'a Node, program: &Program) -> Self {
        let effects = Self { accesses: Vec::new(), declared: BTreeSet::new(), writes_blindly: false };
        let mut walk = Walk { program, effects, loops: Vec::new(), open_branches: 0, has_jumped: false };
        walk.visit(node);
        let mut effects = walk.effects;
        let assigned: BTreeSet<Id> = effects
            .accesses
            .iter()
            .filter(|it| !it.location.is_memory && !matches!(it.mode, Mode::Read | Mode::Lend))
            .filter_map(Access::root)
            .collect();
        for access in effects.accesses.iter_mut().filter(|access| access.location.follows_pointer) {
            access.location.root.take_if(|root| effects.declared.contains(root) || assigned.contains(root));
            effects.writes_blindly |=
                access.location.root.is_none() && matches!(access.mode, Mode::Write | Mode::Update);
        }
        effects
    }

    pub fn may_write(&self, access: &Access<'_>) -> bool {
        match access.mode {
            Mode::Read | Mode::Lend => false,
            Mode::Write | Mode::Update => true,
            Mode::Escape => self.writes_blindly,
        }
    }

    /// Those to the variable itself.
    pub fn of_variable(&self, id: Id) -> impl Iterator<Item = &Access<'a>> {
        self.accesses.iter().filter(move |access| !access.location.is_memory && access.root() == Some(id))
    }

    /// Those to the elements of an array, or to what a pointer points to.
    pub fn of_memory(&self, id: Id) -> impl Iterator<Item = &Access<'a>> {
        self.accesses.iter().filter(move |access| access.location.is_memory && access.root() == Some(id))
    }

    pub fn writes_variable(&self, id: Id) -> bool {
        self.of_variable(id).any(|access| self.may_write(access))
    }

    pub fn writes_memory(&self, id: Id) -> bool {
        self.of_memory(id).any(|access| self.may_write(access))
    }

    /// The variables from outside that it uses.
    pub fn outer_variables(&self) -> BTreeSet<Id> {
        self.accesses.iter().filter_map(Access::root).filter(|id| !self.declared.contains(id)).collect()
    }

    pub fn is_pure(&self) -> bool {
        !self.writes_blindly && self.accesses.iter().all(|access| !self.may_write(access))
    }

    /// Whether an expression has no effect, and a value that this statement does not change.
    pub fn leaves_alone(&self, expression: &Node, program: &Program) -> bool {
        let is_kept =
            |id: Id| !self.declared.contains(&id) && !self.writes_variable(id) && !self.writes_memory(id);
        expression.names().all(is_kept) && Effects::of(expression, program).is_pure()
    }
}

impl Access<'_> {
    pub fn root(&self) -> Option<Id> {
        self.location.root
    }

    /// Whether only its address is taken here.
    pub fn is_by_address(&self) -> bool {
        matches!(self.mode, Mode::Escape | Mode::Lend)
    }
}

impl<'a> Walk<'a, '_> {
    fn visit(&mut self, node: &'a Node) {
        match (&node.kind, &node.parts[..]) {
            (Kind::Assign(operator), [target, value]) => {
                self.visit(value);
                let access =
                    self.access(target, if operator.is_empty() { Mode::Write } else { Mode::Update });
                access.value = operator.is_empty().then_some(value);
            }
            (Kind::Unary(Unary::Address), [place]) => _ = self.access(place, Mode::Escape),
            (
                Kind::Unary(
                    Unary::PreIncrement | Unary::PreDecrement | Unary::PostIncrement | Unary::PostDecrement,
                ),
                [target],
            ) => {
                self.access(target, Mode::Update);
            }
            (
                Kind::Name(_)
                | Kind::Index
                | Kind::Member(_)
                | Kind::Arrow(_)
                | Kind::Unary(Unary::Dereference),
                _,
            ) => {
                let mut read =
                    self.access(node, if node.ty.is_array() { Mode::Escape } else { Mode::Read }).clone();
                if node.ty.is_pointer() {
                    (read.mode, read.location.is_memory, read.location.follows_pointer) =
                        (Mode::Escape, true, true);
                    self.effects.accesses.push(read);
                }
            }
            (Kind::Atomic(_), [place, value, capture]) => {
                self.visit(value);
                let mode = match (value.kind == Kind::Empty, value.all().any(|it| it.kind == Kind::Old)) {
                    (true, _) => Mode::Read,
                    (false, false) if capture.kind == Kind::Empty => Mode::Write,
                    _ => Mode::Update,
                };
                self.access(place, mode).is_atomic = true;
                if capture.kind != Kind::Empty {
                    self.access(capture, Mode::Write);
                }
            }
            (Kind::Declare(id), parts) => {
                self.effects.declared.insert(*id);
                for value in parts {
                    self.visit(value);
                    let location =
                        Location { root: Some(*id), is_memory: node.ty.is_array(), ..Location::default() };
                    self.record(node, location, Mode::Write).value = Some(value);
                }
            }
            (Kind::Call(name), arguments) => self.call(name, arguments),
            (Kind::For(marks), [start, condition, step, body]) => {
                self.effects.declared.extend(&marks.privates);
                self.visit(start);
                self.visit(condition);
                self.loops.push(node);
                let had_jumped = self.has_jumped;
                self.visit(body);
                self.visit(step);
                self.has_jumped = had_jumped || !node.jumps_out().is_empty();
                self.loops.pop();
            }
            (Kind::If | Kind::Choice | Kind::While | Kind::Switch, [first, rest @ ..]) => {
                self.branch(first, rest)
            }
            (Kind::Binary(operator), [first, rest @ ..]) if operator == "&&" || operator == "||" => {
                self.branch(first, rest)
            }
            (kind, parts) => {
                parts.iter().for_each(|part| self.visit(part));
                self.has_jumped |= matches!(kind, Kind::Break | Kind::Continue | Kind::Return | Kind::Goto);
            }
        }
    }

    fn call(&mut self, name: &str, arguments: &'a [Node]) {
        let has_pointer = arguments.iter().any(|argument| argument.ty.element().is_some());
        let only_read = if has_pointer { parameters_only_read(name, self.program) } else { Vec::new() };
        for (number, argument) in arguments.iter().enumerate() {
            let earlier = self.effects.accesses.len();
            self.visit(argument);
            let keeps_no_copy = argument.all().all(|it| !matches!(it.kind, Kind::Assign(_) | Kind::Call(_)));
            if only_read.contains(&number) && keeps_no_copy {
                let escapes =
                    self.effects.accesses[earlier..].iter_mut().filter(|access| access.mode == Mode::Escape);
                escapes.for_each(|access| access.mode = Mode::Lend);
            } else if argument.ty.element().is_some() {
                self.effects.writes_blindly = true;
            }
        }
    }

    fn branch(&mut self, condition: &'a Node, branches: &'a [Node]) {
        self.visit(condition);
        self.open_branches += 1;
        branches.iter().for_each(|branch| self.visit(branch));
        self.open_branches -= 1;
    }

    fn access(&mut self, place: &'a Node, mode: Mode) -> &mut Access<'a> {
        let location = self.locate(place);
        self.record(place.bare(), location, mode)
    }

    fn record(&mut self, node: &'a Node, location: Location<'a>, mode: Mode) -> &mut Access<'a> {
        let is_certain = self.open_branches == 0 && !self.has_jumped;
        let access = Access {
            node,
            location,
            mode,
            is_atomic: false,
            value: None,
            is_certain,
            loops: self.loops.clone(),
        };
        self.effects.accesses.push_mut(access)
    }

    fn locate(&mut self, place: &'a Node) -> Location<'a> {
        let place = place.bare();
        match (&place.kind, &place.parts[..]) {
            (Kind::Name(id), _) => {
                Location { root: Some(*id), is_memory: place.ty.is_array(), ..Location::default() }
            }
            (Kind::Index, [array, subscript]) => {
                self.visit(subscript);
                self.element(array, Some(subscript))
            }
            (Kind::Unary(Unary::Dereference), [pointer]) => self.element(pointer, None),
            (Kind::Member(name) | Kind::Arrow(name), [base]) => {
                let mut location = if matches!(place.kind, Kind::Arrow(_)) {
                    self.element(base, None)
                } else {
                    self.locate(base)
                };
                location.members.push(name);
                location
            }
            _ => {
                self.visit(place);
                Location::default()
            }
        }
    }

    fn element(&mut self, array: &'a Node, subscript: Option<&'a Node>) -> Location<'a> {
        let array = array.bare();
        let mut location = match array.kind {
            Kind::Name(_) if array.ty.is_pointer() => self.access(array, Mode::Read).location.clone(),
            Kind::Index => self.locate(array),
            _ if array.ty.is_array() => self.locate(array),
            _ => {
                self.visit(array);
                Location::default()
            }
        };
        if !array.ty.is_array() {
            (location.is_memory, location.follows_pointer) = (true, true);
        }
        if location.members.is_empty() {
            location.subscripts.push(subscript);
        } else {
            location.is_inexact = true;
        }
        location
    }
}

/// The numbers of those that a routine neither writes through nor hands back. No routine recurses: that is checked before.
fn parameters_only_read(name: &str, program: &Program) -> Vec<usize> {
    let Some(function) = program.functions.get(name) else { return Vec::new() };
    let effects = Effects::of(&function.body, program);
    let stores_pointer = |&id: &Id| program.variables[id].ty.is_table() && effects.writes_memory(id);
    if function.result.is_pointer() || function.parameters.iter().any(stores_pointer) {
        return Vec::new();
    }
    let is_only_read =
        |id: Id| !(effects.writes_memory(id) || effects.writes_blindly && effects.writes_variable(id));
    (0..function.parameters.len()).filter(|&number| is_only_read(function.parameters[number])).collect()
}
