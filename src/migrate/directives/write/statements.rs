//! C's statements as C++.

use super::code::{Code, Side};
use super::{braced, indented};
use crate::migrate::directives::analysis::flow::fate;
use crate::migrate::directives::directive::Schedule;
use crate::migrate::directives::tree::{Id, Kind, Node};

impl Code<'_> {
    /// Whole lines.
    pub fn statement(&self, node: &Node) -> String {
        if let (Side::Launcher, Some(text)) = (self.side, self.replaced.get(&node.span)) {
            return text.clone();
        }
        let of = |part| self.expression(part);
        match (&node.kind, &node.parts[..]) {
            (Kind::Block, _) => braced("", &self.contents(node)),
            (Kind::Declarations, declarations) => declarations
                .iter()
                .map(|it| self.declaration(it) + ";\n" + self.follow_declared(it).as_str())
                .collect(),
            (Kind::Expression, [expression]) => format!("{};\n", of(expression)),
            (Kind::If, [condition, then]) => braced(&format!("if ({})", of(condition)), &self.contents(then)),
            (Kind::If, [condition, then, otherwise]) => {
                let first = braced(&format!("if ({})", of(condition)), &self.contents(then));
                format!("{} {}", first.trim_end(), braced("else", &self.contents(otherwise)))
            }
            (Kind::For(_), [start, condition, step, body]) => {
                self.for_loop(node, [start, condition, step], body)
            }
            (Kind::While, [condition, body]) => {
                braced(&format!("while ({})", of(condition)), &self.contents(body))
            }
            (Kind::Do, [body, condition]) => {
                format!("{} while ({});\n", braced("do", &self.contents(body)).trim_end(), of(condition))
            }
            (Kind::Switch, [value, body]) => braced(&format!("switch ({})", of(value)), &self.contents(body)),
            (Kind::Case, [value, first]) => format!("case {}:\n{}", of(value), self.statement(first)),
            (Kind::Case, [first]) => format!("default:\n{}", self.statement(first)),
            (Kind::Break, _) => "break;\n".into(),
            (Kind::Continue, _) => "continue;\n".into(),
            (Kind::Return, [value]) => format!("return {};\n", of(value)),
            (Kind::Return, _) => "return;\n".into(),
            (Kind::Atomic(captured), [place, value, capture]) => {
                self.atomic(place, value, capture, *captured)
            }
            _ => format!("{};\n", of(node)),
        }
    }

    /// A statement that stands in braces of ours.
    pub fn contents(&self, node: &Node) -> String {
        if node.kind == Kind::Block && !self.replaced.contains_key(&node.span) {
            node.parts.iter().map(|part| self.statement(part)).collect()
        } else {
            self.statement(node)
        }
    }

    fn follow_declared(&self, node: &Node) -> String {
        let Kind::Declare(id) = node.kind else { return String::new() };
        self.follow(id, if node.parts.is_empty() { "kUnset" } else { "kSet" })
    }

    fn declaration(&self, node: &Node) -> String {
        let Kind::Declare(id) = node.kind else { return self.expression(node) };
        let declared = self.names.declare(&node.ty, &self.names.of(id));
        // A `case` may name it.
        let qualifier = if self.names.program.variables[id].constant.is_some() { "const " } else { "" };
        match &node.parts[..] {
            [value] => format!("{qualifier}{declared} = {}", self.expression(value)),
            _ => declared,
        }
    }

    /// The declarations of those of a loop's private variables that are wanted, but for what the launcher allocates.
    pub fn privates(&self, node: &Node, is_wanted: impl Fn(Id) -> bool) -> String {
        let is_section = |id| self.steps.is_some_and(|steps| steps.region.section(id).is_some());
        let privates = node.marks().into_iter().flat_map(|marks| &marks.privates);
        let declared = |&id| match (fate(node, id).read(), self.side) {
            (Some(_), Side::Launcher) => self.names.unset(id),
            (Some(_), _) => self.names.poisoned(id),
            (None, _) => format!("{};\n", self.names.declare(self.names.ty(id), &self.names.of(id))),
        };
        privates.filter(|&&id| is_wanted(id) && !is_section(id) && node.mentions(id)).map(declared).collect()
    }

    fn for_loop(&self, node: &Node, [start, condition, step]: [&Node; 3], body: &Node) -> String {
        let (watch, next) = self.watch_of(node);
        let (mut before, mut next) = (self.privates(node, |_| true) + watch.as_str(), next.to_owned());
        // The iterations of a `seq` loop have one thread, and so one copy.
        let is_seq = node.marks().is_some_and(|marks| marks.schedule == Some(Schedule::Seq));
        if is_seq {
            before.extend(
                node.marks()
                    .iter()
                    .flat_map(|marks| &marks.privates)
                    .filter(|&&id| node.mentions(id))
                    .map(|&id| self.follow(id, "kUnset")),
            );
        } else {
            next.extend(self.privates_of_iteration(node).into_iter().map(|id| self.follow(id, "kUnset")));
        }
        let start = match (&start.kind, &start.parts[..]) {
            (Kind::Declarations, [only]) => self.declaration(only),
            (Kind::Declarations, _) => {
                before += &self.statement(start);
                String::new()
            }
            _ => self.expression(start),
        };
        // In C, the body may declare the counter's name again.
        let declared =
            |node: &Node| if let Kind::Declare(id) = node.kind { Some(self.names.of(id)) } else { None };
        let counters: Vec<String> = node.parts[0].all().filter_map(declared).collect();
        let hides_counter = body
            .parts
            .iter()
            .flat_map(|it| &it.parts)
            .filter_map(declared)
            .any(|name| counters.contains(&name));
        let body = if hides_counter { self.statement(body) } else { self.contents(body) };
        let heading = format!("for ({start}; {}; {})", self.expression(condition), self.expression(step));
        let text = braced(&heading, &format!("{next}{body}"));
        if before.is_empty() { text } else { format!("{{\n{}}}\n", indented(&(before + text.as_str()))) }
    }
}
