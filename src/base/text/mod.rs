//! Tables, figures and sentences as a terminal shows them.

pub(crate) mod words;
pub(crate) mod wrap;

use tabled::builder::Builder;
use tabled::settings::{Padding, Style};

/// Plain columns with a rule under the first row, and no blanks at the ends of lines.
pub(crate) fn table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let text = Builder::from_iter(rows)
        .build()
        .with(Style::psql().remove_vertical())
        .with(Padding::new(0, 2, 0, 0))
        .to_string();
    text.lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

pub(crate) fn header(groups: &[&[&str]]) -> Vec<String> {
    groups.concat().into_iter().map(str::to_owned).collect()
}

pub(crate) fn shown<T>(value: Option<T>, show: impl Fn(T) -> String) -> String {
    value.map_or("-".into(), show)
}

pub(crate) fn times(factor: f64) -> String {
    match factor {
        0.01..10.0 => format!("{factor:.2}x"),
        10.0..1e4 => format!("{factor:.0}x"),
        _ => format!("{factor:.0e}x"),
    }
}

pub(crate) fn scientific(value: f64) -> String {
    if value == 0.0 { "0".into() } else { format!("{value:.1e}") }
}

pub(crate) fn seconds(seconds: f64) -> String {
    if seconds < 0.1 { format!("{:.2} ms", seconds * 1e3) } else { format!("{seconds:.2} s") }
}

/// `text` with every line indented.
pub(crate) fn indented(text: &str) -> String {
    text.lines().map(|line| format!("{}\n", format!("  {line}").trim_end())).collect()
}
