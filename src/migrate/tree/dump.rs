//! A tree as text, one node to a line, for `migrate --dump-passes` and for the tests of the passes.

use super::*;

pub(crate) fn dump(program: &DeviceProgram, root: &Node) -> String {
    let mut dump = Dump { program, temporaries: Vec::new(), text: String::new() };
    dump.node(root, 0);
    dump.text
}

struct Dump<'a> {
    program: &'a DeviceProgram,
    /// In the order in which they appear, which numbers them.
    temporaries: Vec<Temporary>,
    text: String,
}

impl Dump<'_> {
    fn node(&mut self, node: &Node, depth: usize) {
        match &node.kind {
            Kind::Implicit(inner) if inner.ty == node.ty => self.node(inner, depth),
            Kind::Substitute { by, .. } => self.node(by, depth),
            _ => {
                let label = self.label(node);
                self.text += &format!("{}{label}\n", "  ".repeat(depth));
                if let Kind::Ordered { saves, .. } = &node.kind {
                    saves.iter().for_each(|(_, value)| self.node(value, depth + 1));
                }
                node.children().into_iter().for_each(|child| self.node(child, depth + 1));
            }
        }
    }

    fn name(&mut self, temporary: &Temporary) -> String {
        if !self.temporaries.contains(temporary) {
            self.temporaries.push(*temporary);
        }
        let number = self.temporaries.iter().take_while(|other| *other != temporary).count();
        format!("{}%{number}", temporary.stem)
    }

    fn when(&mut self, flag: &Option<Temporary>) -> String {
        flag.map_or(String::new(), |flag| format!(" if {}", self.name(&flag)))
    }

    fn label(&mut self, node: &Node) -> String {
        let DeviceProgram { functions, variables, .. } = self.program;
        match &node.kind {
            Kind::Literal | Kind::Constant => match node.value {
                Some(Constant::Float(value)) => format!("{value:?}"),
                Some(Constant::Integer(value)) => value.to_string(),
                None => "Constant".into(),
            },
            Kind::Integer(value) => value.to_string(),
            Kind::Variable(variable) => variables[*variable].name.clone(),
            Kind::Unary { operator, .. } => format!("{operator:?}"),
            Kind::Binary { operator, .. } => operator.symbol().into(),
            Kind::Assign { operator, .. } => format!("{}=", operator.map_or("", Binary::symbol)),
            Kind::Member { field, .. } => format!("Member {field}"),
            Kind::Call { function, flag, .. } => {
                format!("Call {}{}", functions[*function].name, self.when(flag))
            }
            Kind::Define { variable, flag, .. } => {
                format!("Define {}{}", variables[*variable].name, self.when(flag))
            }
            Kind::Loop(parts) => format!("{:?}", parts.form),
            Kind::Temporary(temporary) => self.name(temporary),
            Kind::Support { function, .. } | Kind::Mark(function) => format!("Call {function}"),
            Kind::Flag { within, .. } => format!("Flag{}", self.when(within)),
            Kind::NewValue { flag, .. } => format!("NewValue{}", self.when(flag)),
            Kind::Save { temporary, .. } => format!("Save {}", self.name(temporary)),
            Kind::Guarded { flag, .. } => format!("Guarded by {}", self.name(flag)),
            Kind::FlagLoop { flag, .. } => format!("FlagLoop {}", self.name(flag)),
            Kind::ClearFlags(flags) => {
                flags.iter().fold("Clear".into(), |text, flag| text + " " + self.name(flag).as_str())
            }
            Kind::Ordered { saves, .. } => {
                saves.iter().fold("Save".into(), |text, (saved, _)| text + " " + self.name(saved).as_str())
            }
            Kind::SkipTo(label) => format!("SkipTo {}", self.name(label)),
            Kind::Target(label) => format!("Target {}", self.name(label)),
            Kind::Group { layout, .. } => format!("{layout:?}"),
            Kind::Index(variable) => format!("{variable:?}"),
            other => <&str>::from(other).into(),
        }
    }
}
