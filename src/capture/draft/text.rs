//! Folded statements as the text of a script.

use std::collections::HashMap;
use std::fmt::Write;
use std::rc::Rc;

use super::fold::{Folder, ScriptExpression, ScriptPiece, ScriptValue, Statement};

const LINE: usize = 110;

pub(super) struct ScriptPrinter<'a> {
    pub folder: &'a Folder,
    pub buffers: &'a [String],
    pub tables: HashMap<Rc<str>, String>,
}

impl ScriptPrinter<'_> {
    pub fn script(&self, statements: &[Statement]) -> String {
        let mut text = String::new();
        for (name, values) in &self.folder.tables {
            let mut line = String::new();
            let _ = writeln!(text, "let {} = [", self.tables[name]);
            for value in values.iter().map(|value| self.value(value)) {
                if line.len() + value.len() + 2 > LINE {
                    let _ = writeln!(text, "   {}", std::mem::take(&mut line));
                }
                let _ = write!(line, " {value},");
            }
            let _ = writeln!(text, "   {line}\n];");
        }
        let mut flat = String::new();
        for statement in statements {
            let values = &mut statement.values.iter();
            for piece in self.folder.shapes[statement.shape].0.iter() {
                match piece {
                    ScriptPiece::Text(text) => flat += text,
                    ScriptPiece::Value(expression) => flat += &self.expression(expression, values),
                    ScriptPiece::Offset(expression) => match self.expression(expression, values) {
                        zero if zero == "0" => {}
                        offset => flat += &format!(" + {}", bracketed(offset)),
                    },
                }
            }
            flat.extend(
                statement.observed.iter().map(|&buffer| format!("observe({});\n", self.buffers[buffer])),
            );
        }
        let mut depth = 0;
        for line in flat.lines() {
            depth -= usize::from(line == "}");
            let _ = writeln!(text, "{}{line}", "    ".repeat(depth));
            depth += usize::from(line.ends_with('{'));
        }
        text
    }

    fn value(&self, value: &ScriptValue) -> String {
        match value {
            ScriptValue::Whole(whole) => whole.to_string(),
            ScriptValue::Text(text) => text.to_string(),
            ScriptValue::Buffer(buffer) => self.buffers[*buffer].clone(),
        }
    }

    fn expression(
        &self,
        expression: &ScriptExpression,
        values: &mut std::slice::Iter<'_, ScriptValue>,
    ) -> String {
        let mut inner = |expression| self.expression(expression, values);
        match expression {
            ScriptExpression::Slot(_) => self.value(values.next().expect("there is a value for each slot")),
            ScriptExpression::Stepped(both, level) => {
                let [start, step] = both.each_ref().map(inner);
                stepped(&start, &step, &self.folder.variables[*level])
            }
            ScriptExpression::Cycled(all, level) => {
                let all: Vec<String> = all.iter().map(inner).collect();
                format!("[{}][{} % {}]", all.join(", "), self.folder.variables[*level], all.len())
            }
            ScriptExpression::Listed(table, offset, level) => {
                format!(
                    "{}[{}]",
                    self.tables[table],
                    stepped(&inner(offset), "1", &self.folder.variables[*level])
                )
            }
        }
    }
}

fn stepped(start: &str, step: &str, variable: &str) -> String {
    let (sign, size) = match step.strip_prefix('-').filter(|size| size.parse::<i64>().is_ok()) {
        Some(size) => ('-', size),
        None => ('+', step),
    };
    let way =
        if size == "1" { variable.to_owned() } else { format!("{} * {variable}", bracketed(size.into())) };
    match (start, size) {
        (_, "0") => start.to_owned(),
        ("0", _) if sign == '+' => way,
        _ => format!("{start} {sign} {way}"),
    }
}

fn bracketed(text: String) -> String {
    if text.contains(" + ") || text.contains(" - ") { format!("({text})") } else { text }
}
