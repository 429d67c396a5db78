//! Writes the three parts of a translated file: the host's C, the CUDA, and the C++ that watches the loops.

mod assumptions;
mod atomics;
mod code;
pub(super) mod cuda;
pub(super) mod host;
mod kernels;
mod launchers;
mod names;
mod parameters;
mod sections;
mod statements;
mod stencils;
mod watch;

/// Each line that is not empty, one level further in.
fn indented(text: &str) -> String {
    text.lines().map(|line| if line.is_empty() { "\n".into() } else { format!("    {line}\n") }).collect()
}

/// `heading`, and `body` in braces.
fn braced(heading: &str, body: &str) -> String {
    format!("{heading}{}{{\n{}}}\n", if heading.is_empty() { "" } else { " " }, indented(body))
}

/// A function, with its brace on a line of its own.
fn function(heading: &str, parameters: &[String], body: &str) -> String {
    format!("{}\n{}\n", call(heading, parameters), braced("", body))
}

/// `name(arguments)`, on several lines if it is long.
fn call(name: &str, arguments: &[String]) -> String {
    const WIDTH: usize = 110;
    let mut lines = vec![format!("{name}(")];
    for (number, argument) in arguments.iter().enumerate() {
        let end = if number + 1 < arguments.len() { "," } else { "" };
        match lines.last_mut() {
            Some(line) if number == 0 => *line += &format!("{argument}{end}"),
            Some(line) if line.len() + argument.len() < WIDTH => *line += &format!(" {argument}{end}"),
            _ => lines.push(format!("        {argument}{end}")),
        }
    }
    lines.join("\n") + ")"
}

/// A directive as a comment of one line.
fn comment(title: &str) -> String {
    format!("/* {} */", title.replace("*/", "* /").replace("/*", "/ *"))
}
