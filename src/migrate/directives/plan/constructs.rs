//! Finds the statement that each directive applies to.

use std::collections::BTreeSet;

use super::marks::{Marker, Pending};
use super::region::{Region, Site};
use super::supported::DeviceCode;
use crate::migrate::directives::directive::{Directive, DirectiveKind, Item};
use crate::migrate::directives::text::{Problem, Refusable, refuse};
use crate::migrate::directives::tree::{Kind, Node, Program};
use crate::migrate::tree::Unary;

#[derive(Default)]
pub(crate) struct Constructs {
    /// Those that are statements of their own.
    pub standalone: Vec<Directive>,
    pub enclosures: Vec<Enclosure>,
    pub regions: Vec<Region>,
    pub device: DeviceCode,
}

/// A data construct, or a Mint `parallel` that waits.
pub(crate) struct Enclosure {
    pub directive: Directive,
    /// Of its statement.
    pub end: usize,
    /// Whether the host waits for the device at that end, and not after each region. It calls nothing in between, and so
    /// cannot tell.
    pub waits: bool,
    /// Whether it waits so, and the host stores no pointer into an array until then.
    keeps_rows: bool,
}

struct Finder<'a> {
    program: &'a mut Program,
    pending: Pending,
    found: Constructs,
    problems: Vec<Problem>,
    function: String,
    /// The items of the data constructs around the statement.
    visible: Vec<Item>,
    /// The `loop` and `atomic` directives outside regions, with their functions.
    orphans: Vec<(String, Directive)>,
    /// Functions with directives for the host.
    hosts: BTreeSet<String>,
    /// Each region's statement and directives. They are read once the routines are known.
    sites: Vec<Site>,
}

/// The constructs are whole only if there are no problems.
pub(crate) fn find(program: &mut Program, directives: Vec<Directive>) -> (Constructs, Vec<Problem>) {
    let (mut pending, mut routines) = (Pending::new(), Vec::new());
    for directive in directives {
        if directive.kind == DirectiveKind::Routine {
            routines.push(directive);
        } else {
            pending.entry(program.text.next_token(directive.span.end)).or_default().push(directive);
        }
    }
    let functions = program.functions.clone();
    let mut finder = Finder {
        program,
        pending,
        found: Constructs::default(),
        problems: Vec::new(),
        function: String::new(),
        visible: Vec::new(),
        orphans: Vec::new(),
        hosts: BTreeSet::new(),
        sites: Vec::new(),
    };
    for (name, function) in &functions {
        finder.function.clone_from(name);
        if !finder.program.text.is_own(function.body.span.start) {
            finder.borrow(&function.body);
            continue;
        }
        finder.inside(&function.body);
        finder.refuse_library_calls(&function.body);
    }
    finder.mark_routines();
    finder.read_regions();
    finder.refuse_leftovers(!routines.is_empty());
    (finder.found, finder.problems)
}

/// A store to an element or member that is a pointer, or that may be a part of one.
fn may_move_row(node: &Node) -> bool {
    let stores = matches!(
        node.kind,
        Kind::Assign(_)
            | Kind::Unary(
                Unary::PreIncrement | Unary::PreDecrement | Unary::PostIncrement | Unary::PostDecrement
            )
    );
    stores && node.parts[0].variable().is_none() && node.ty.number().is_none_or(|number| number.bytes == 1)
}

impl Finder<'_> {
    fn inside(&mut self, node: &Node) {
        for statement in &node.parts[node.statements()] {
            let directives = self.pending.remove(&statement.span.start).unwrap_or_default();
            let has_room = matches!(node.kind, Kind::Block | Kind::Case | Kind::Label);
            let alone =
                if has_room { directives.iter().take_while(|it| it.kind.stands_alone()).count() } else { 0 };
            directives[..alone].iter().for_each(|directive| self.standalone(directive));
            if let Err(problem) = self.statement(statement, &directives[alone..]) {
                self.problems.push(problem);
                self.pending.retain(|at, _| !statement.span.contains(at));
            }
        }
        if node.kind == Kind::Block {
            let last = self.pending.remove(&(node.span.end - 1)).unwrap_or_default();
            let (alone, others): (Vec<_>, Vec<_>) = last.into_iter().partition(|it| it.kind.stands_alone());
            alone.iter().for_each(|directive| self.standalone(directive));
            self.pending.insert(node.span.end - 1, others);
        }
    }

    /// Takes the directives of another file's function, which can serve only as a routine.
    fn borrow(&mut self, body: &Node) {
        let directives =
            Vec::from_iter(self.pending.extract_if(body.span.clone(), |_, _| true).flat_map(|(_, all)| all));
        if directives.iter().all(|it| matches!(it.kind, DirectiveKind::Loop | DirectiveKind::Atomic(_))) {
            self.orphans.extend(directives.into_iter().map(|directive| (self.function.clone(), directive)));
        } else {
            self.hosts.insert(self.function.clone());
        }
    }

    fn standalone(&mut self, directive: &Directive) {
        self.hosts.insert(self.function.clone());
        self.found.standalone.push(directive.clone());
    }

    fn statement(&mut self, statement: &Node, directives: &[Directive]) -> Refusable<()> {
        let Some((directive, rest)) = directives.split_first() else {
            self.inside(statement);
            return Ok(());
        };
        let at = directive.span.start;
        if directive.kind.stands_alone() {
            return refuse(
                at,
                "this directive is a statement of its own, so it must stand in braces, and not under another directive",
            );
        } else if matches!(statement.kind, Kind::Declarations | Kind::Case | Kind::Label) {
            return refuse(at, "a block, a loop or another statement must follow this directive");
        }
        match directive.kind {
            DirectiveKind::MintSingle => return self.statement(statement, rest),
            DirectiveKind::MintParallel
                if !self.is_quiet(statement, rest) || self.require_structured(statement).is_err() =>
            {
                return self.statement(statement, rest);
            }
            DirectiveKind::Loop | DirectiveKind::Atomic(_) => {
                self.orphans.push((self.function.clone(), directive.clone()));
                return self.statement(statement, rest);
            }
            _ => self.require_structured(statement)?,
        }
        self.hosts.insert(self.function.clone());
        if let DirectiveKind::Compute(construct) | DirectiveKind::Combined(construct) = directive.kind {
            let mut inner: Pending = self.pending.extract_if(statement.span.clone(), |_, _| true).collect();
            inner.insert(statement.span.start, rest.to_vec());
            let (function, visible) = (self.function.clone(), self.visible.clone());
            let around =
                || self.found.enclosures.iter().filter(|it| (it.directive.span.start..it.end).contains(&at));
            let (is_awaited_later, has_fixed_rows) =
                (around().any(|it| it.waits), around().any(|it| it.keeps_rows));
            self.sites.push(Site {
                construct,
                directive: directive.clone(),
                statement: statement.clone(),
                inner,
                function,
                visible,
                is_awaited_later,
                has_fixed_rows,
            });
            return Ok(());
        }
        let outer = self.visible.len();
        self.visible.extend(directive.clauses.data.iter().map(|(_, item)| item.clone()));
        let waits = self.is_quiet(statement, rest) && directive.clauses.queue.is_none();
        self.found.enclosures.push(Enclosure {
            directive: directive.clone(),
            end: statement.span.end,
            waits,
            keeps_rows: waits && !statement.all().any(may_move_row),
        });
        let done = self.statement(statement, rest);
        self.visible.truncate(outer);
        done
    }

    /// Whether the host calls no function in a statement, which has these directives.
    fn is_quiet(&self, node: &Node, directives: &[Directive]) -> bool {
        if directives
            .iter()
            .any(|it| matches!(it.kind, DirectiveKind::Compute(_) | DirectiveKind::Combined(_)))
        {
            return true;
        }
        let of = |part: &Node| self.pending.get(&part.span.start).map_or(&[][..], Vec::as_slice);
        !matches!(node.kind, Kind::Call(_) | Kind::Unsupported(_))
            && node.parts.iter().all(|part| self.is_quiet(part, of(part)))
    }

    /// Control may enter only at its top, and leave only at its end.
    fn require_structured(&self, statement: &Node) -> Refusable<()> {
        let label = |node: &Node| {
            let text = self.program.text.quote(&node.span);
            text.trim_start_matches("goto ").split([':', ';']).next().unwrap_or_default().trim().to_owned()
        };
        let labels: Vec<String> = statement.all().filter(|it| it.kind == Kind::Label).map(label).collect();
        let is_inner = |jump: &Node| jump.kind == Kind::Goto && labels.contains(&label(jump));
        let entry = self.program.functions[&self.function]
            .body
            .all()
            .find(|it| is_inner(it) && !statement.span.contains(&it.span.start));
        match statement.jumps_out().into_iter().find(|jump| !is_inner(jump)).or(entry) {
            Some(jump) => refuse(
                jump.span.start,
                format!(
                    "`{}` jumps out of, or into, the statement of a directive",
                    self.program.text.quote(&jump.span)
                ),
            ),
            None => Ok(()),
        }
    }

    fn refuse_library_calls(&mut self, body: &Node) {
        for node in body.all() {
            if let Kind::Call(name) = &node.kind
                && name.starts_with("acc_")
                && !self.program.functions.contains_key(name)
                && self.is_openaccs(name)
            {
                self.problems.push(Problem {
                    at: node.span.start,
                    message: format!("`{name}`, of OpenACC's runtime library, is not supported"),
                });
            }
        }
    }

    /// Whether a function is first named in a system header or in a call, as the user's own `acc_update` would not be.
    fn is_openaccs(&self, name: &str) -> bool {
        let text = &self.program.text;
        text.code.find(name).is_some_and(|at| {
            text.line(at).is_system || self.program.functions.values().any(|it| it.body.span.contains(&at))
        })
    }

    fn mark_routines(&mut self) {
        let names: BTreeSet<String> = self.orphans.iter().map(|(name, _)| name.clone()).collect();
        for name in names {
            let mut pending = Pending::new();
            for (_, directive) in self.orphans.iter().filter(|(function, _)| *function == name) {
                pending
                    .entry(self.program.text.next_token(directive.span.end))
                    .or_default()
                    .push(directive.clone());
            }
            let mut body = self.program.functions[&name].body.clone();
            match Marker::new(self.program, pending, None).mark(&mut body) {
                Ok(_) => self.program.functions.entry(name).and_modify(|function| function.body = body),
                Err(problem) => {
                    self.problems.push(problem);
                    continue;
                }
            };
        }
    }

    fn read_regions(&mut self) {
        self.sites.sort_by_key(|site| site.directive.span.start);
        for site in std::mem::take(&mut self.sites) {
            match Region::read(site, self.program, &mut self.found.device) {
                Ok(region) => self.found.regions.push(region),
                Err(problem) => self.problems.push(problem),
            }
        }
    }

    fn refuse_leftovers(&mut self, has_routines: bool) {
        for name in self.found.device.routines.iter().filter(|name| self.hosts.contains(*name)) {
            let message = format!("a region calls `{name}`, which has directives that only the host can run");
            self.problems.push(Problem { at: self.program.functions[name].body.span.start, message });
        }
        for directive in self.pending.values().flatten() {
            self.problems.push(Problem {
                at: directive.span.start,
                message: "no statement of a function follows this directive".into(),
            });
        }
        if !self.problems.is_empty() {
            return;
        }
        for (function, directive) in
            self.orphans.iter().filter(|(function, _)| !self.found.device.routines.contains(function))
        {
            // A routine that no region of this file calls is plain C.
            let is_hosts = !has_routines || self.hosts.contains(function) || function == "main";
            if is_hosts && self.program.text.is_own(directive.span.start) {
                self.problems.push(Problem {
                    at: directive.span.start,
                    message: "this directive is in no `parallel` or `kernels` region".into(),
                });
            }
        }
    }
}
