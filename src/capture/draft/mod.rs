//! From a trace to the text of a case and its input files. This needs no device and no compiler.

mod fold;
mod names;
mod statements;
#[cfg(test)]
mod tests;
mod text;

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;
use std::path::Path;

use self::fold::{VARIABLES, Value};
use self::names::{Names, usable};
use self::statements::Writer;
use self::text::Printer;
use super::trace::{Content, Contents, Event, Trace};
use super::types::Type;
use crate::base::array::{Array, Layout, Scalar};
use crate::base::error::{Error, ErrorKind};
use crate::base::formats::npy;
use crate::case::{Limits, escaped};
use crate::source::frontend::plain_name;

pub(super) const INPUT_FOLDER: &str = "inputs";
/// A case file may have 16 MiB.
const MOST_SCRIPT_BYTES: usize = 15 << 20;

/// A buffer's contents at the start, piece by piece.
type Start = Vec<Content>;

/// A buffer or symbol of the case.
struct Declared {
    /// In the script.
    name: String,
    /// A symbol's name in the source.
    symbol: Option<String>,
    element: Type,
    count: usize,
    start: Start,
    /// Whether it holds many pieces of recorded data.
    is_pool: bool,
}

pub(super) struct Draft {
    /// The case from `run` on.
    body: String,
    /// What the application had at each `observe`, in order.
    pub results: Vec<(Type, Content)>,
    pub launches: usize,
    pub kernels: Vec<String>,
}

fn quoted(text: &str) -> String {
    // TOML's strings are JSON's, except that DEL must be escaped too.
    serde_json::Value::from(text).to_string().replace('\x7f', "\\u007f")
}

fn list<T>(items: &[T], spell: impl Fn(&T) -> String) -> String {
    format!("[{}]", items.iter().map(|item| quoted(&spell(item))).collect::<Vec<_>>().join(", "))
}

impl Draft {
    /// Writes the inputs into `folder`.
    pub fn new(trace: &Trace, contents: &Contents, folder: &Path) -> Result<Self, Error> {
        let (events, is_used) = live_events(trace);
        let symbols = trace.buffers.iter().filter(|buffer| buffer.is_symbol);
        let mut names = Names::new(symbols.map(|symbol| plain_name(&symbol.name)));
        let variables = VARIABLES.map(|name| names.fresh(name));
        let buffers = trace.buffers.iter().zip(&is_used).map(|(buffer, &is_used)| Declared {
            name: if buffer.is_symbol || !is_used {
                plain_name(&buffer.name)
            } else {
                names.fresh(&buffer.name)
            },
            symbol: buffer.is_symbol.then(|| buffer.name.clone()),
            element: buffer.element.clone(),
            count: buffer.count,
            start: buffer.start.into_iter().collect(),
            is_pool: false,
        });
        let buffers = buffers.collect();
        let mut writer = Writer::new(trace, contents, names, buffers);
        let statements = writer.statements(&events)?;
        let Writer { mut names, folder: mut loops, buffers, params, preamble, .. } = writer;
        let operations: usize = statements.iter().map(|statement| 200 + 20 * statement.values.len()).sum();
        loops.variables = variables;
        loops.classes = swap_classes(trace, &buffers);
        let statements = loops.fold(statements);
        let tables =
            loops.tables.keys().map(|name| (name.clone(), names.fresh(&format!("{name}_table")))).collect();
        let in_script: Vec<String> = buffers.iter().map(|buffer| buffer.name.clone()).collect();
        let script = Printer { folder: &loops, buffers: &in_script, tables }.script(&statements);
        if script.len() > MOST_SCRIPT_BYTES {
            let message = "the launches do not fold into a script of 16 MiB; pick fewer with `--launches` or `--kernel`";
            return Err(Error::new(ErrorKind::NoVerdict, message));
        }

        let mut entries = [String::new(), String::new()];
        let mut files = HashMap::new();
        for (buffer, _) in
            buffers.iter().zip(is_used.iter().chain(std::iter::repeat(&true))).filter(|(_, used)| **used)
        {
            let key = buffer
                .symbol
                .as_ref()
                .filter(|name| **name != buffer.name)
                .map_or(buffer.name.clone(), |name| quoted(name));
            let (element, start) =
                (names.of_type(&buffer.element), start_of(buffer, contents, folder, &mut files)?);
            let table = &mut entries[usize::from(buffer.symbol.is_some())];
            let _ = writeln!(table, "{key} = {{ type = \"{element}\", shape = {}{start} }}", buffer.count);
        }
        let structs = names.structs.clone().into_iter().map(|(declared, name)| {
            let fields = declared.fields.iter().map(|field| {
                let count = if field.count > 1 { format!("[{}]", field.count) } else { String::new() };
                format!("{} = \"{}{count}\"", usable(&field.name), names.of_type(&field.element))
            });
            format!("{name} = {{ {} }}\n", fields.collect::<Vec<_>>().join(", "))
        });
        let results: Vec<(Type, Content)> = (events.iter())
            .filter_map(|event| match **event {
                Event::Result { buffer, content } => Some((trace.buffers[buffer].element.clone(), content)),
                _ => None,
            })
            .collect();
        let launched = events
            .iter()
            .filter_map(|e| if let Event::Launch { kernel, .. } = e { Some(*kernel) } else { None });
        let (launches, usual) = (launched.clone().count(), Limits::default());
        let limits = [
            ("operations", operations, usual.operations),
            ("transfers", events.len() - launches - results.len(), usual.transfers),
            ("observations", results.len(), usual.observations),
        ];
        let limits = limits.iter().filter(|(_, needed, usual)| *needed as u64 > *usual);
        let [buffers, symbols] = entries;
        let tables: [(&str, String); 5] = [
            ("params", params.iter().map(|(name, value)| format!("{name} = {value}\n")).collect()),
            ("structs", structs.collect()),
            ("buffers", buffers),
            ("symbols", symbols),
            ("limits", limits.map(|(name, needed, _)| format!("{name} = {needed}\n")).collect()),
        ];
        let mut body = format!("run = '''\n{preamble}{script}'''\n");
        body.extend(
            tables
                .iter()
                .filter(|(_, lines)| !lines.is_empty())
                .map(|(name, lines)| format!("\n[{name}]\n{lines}")),
        );
        let kernels =
            launched.collect::<BTreeSet<_>>().into_iter().map(|at| trace.kernels[at].name.clone()).collect();
        Ok(Self { body, results, launches, kernels })
    }

    /// `notes` become comments, and the trace's own the case's gaps.
    pub fn text(&self, trace: &Trace, flags: &[String], notes: &[String], unproven: Option<&str>) -> String {
        let one_line = |text: &str| text.replace(char::is_control, " ");
        let comment = |line: &str| format!("# {}\n", one_line(line));
        let mut text = comment(&format!("A portproof case, captured from: {}", trace.command));
        text.extend(notes.iter().map(|note| comment(&format!("note: {note}"))));
        let gaps: String =
            trace.notes.iter().map(|gap| format!("    {},\n", quoted(&one_line(gap)))).collect();
        let (sources, shown) = (&trace.sources, |path: &std::path::PathBuf| escaped(&path.to_string_lossy()));
        let defines: Vec<String> = (sources.defines.iter())
            .map(|(name, value)| {
                format!(
                    "{} = {}",
                    if *name == plain_name(name) { name.clone() } else { quoted(name) },
                    quoted(&escaped(value))
                )
            })
            .collect();
        let keys = [
            (true, "format = 1".to_owned()),
            (unproven.is_some(), format!("unproven = {}", quoted(&one_line(unproven.unwrap_or_default())))),
            (!gaps.is_empty(), format!("gaps = [\n{gaps}]")),
            (true, format!("source = {}", list(&sources.files, shown))),
            (
                !sources.include_dirs.is_empty(),
                format!("include_dirs = {}", list(&sources.include_dirs, shown)),
            ),
            (!defines.is_empty(), format!("defines = {{ {} }}", defines.join(", "))),
            (!flags.is_empty(), format!("flags = {}", list(flags, String::clone))),
        ];
        text.extend(keys.iter().filter(|(is_needed, _)| *is_needed).map(|(_, line)| format!("{line}\n")));
        text + self.body.as_str()
            + "\n[ports]\n# mine = \"port.cl\"   # with no port, the source is migrated on the fly\n"
    }
}

/// The events without those after which nothing uses what they wrote, and which buffers those use.
fn live_events(trace: &Trace) -> (Vec<&Event>, Vec<bool>) {
    let mut is_used = vec![false; trace.buffers.len()];
    let mut live = Vec::new();
    for event in trace.events.iter().rev() {
        match event {
            Event::Write { to, .. } | Event::Copy { to, .. } if !is_used[to.0] => continue,
            Event::Write { .. } => {}
            Event::Copy { from: (buffer, _), .. } | Event::Result { buffer, .. } => is_used[*buffer] = true,
            Event::Set { value, .. } => value.links.iter().for_each(|link| is_used[link.to.0] = true),
            Event::Launch { arguments, .. } => {
                arguments.links.iter().for_each(|link| is_used[link.to.0] = true);
                is_used
                    .iter_mut()
                    .zip(&trace.buffers)
                    .for_each(|(is_used, buffer)| *is_used |= buffer.is_symbol);
            }
        }
        live.push(event);
    }
    // A symbol's pointer lets every later launch reach its buffer.
    let is_pointed_to = pointed_to(trace);
    if is_pointed_to.contains(&true) {
        return (trace.events.iter().collect(), vec![true; is_used.len()]);
    }
    live.reverse();
    (live, is_used)
}

fn pointed_to(trace: &Trace) -> Vec<bool> {
    let mut is_pointed_to = vec![false; trace.buffers.len()];
    for event in &trace.events {
        if let Event::Set { value, .. } = event {
            value.links.iter().for_each(|link| is_pointed_to[link.to.0] = true);
        }
    }
    is_pointed_to
}

/// A pointer in a symbol would follow a swap, and the application's did not.
fn swap_classes(trace: &Trace, buffers: &[Declared]) -> Vec<Option<usize>> {
    let (is_pointed_to, mut classes) = (pointed_to(trace), HashMap::new());
    let class = |(at, buffer): (usize, &Declared)| {
        let can_swap = buffer.symbol.is_none() && is_pointed_to.get(at) == Some(&false);
        can_swap.then(|| *classes.entry((buffer.element.clone(), buffer.count)).or_insert(at))
    };
    buffers.iter().enumerate().map(class).collect()
}

/// The keys that give a buffer its contents. `files` has those that were written, so that equal ones are shared.
fn start_of(
    buffer: &Declared,
    contents: &Contents,
    folder: &Path,
    files: &mut HashMap<(Start, Scalar), String>,
) -> Result<String, Error> {
    let (scalar, numbers) = buffer.element.stored_as();
    if let [only] = buffer.start[..]
        && only.stored == buffer.element.bytes()
    {
        let one = contents.stored(only)?;
        let is_number =
            buffer.element == Type::Numbers(scalar, 1) && statements::is_spellable(&buffer.element, &one);
        match statements::literal(scalar, &one[..scalar.bytes()]) {
            _ if one.iter().all(|&byte| byte == 0) => return Ok(String::new()),
            Value::Whole(whole) if is_number => return Ok(format!(", fill = {whole}")),
            Value::Text(text) if is_number && scalar.is_float() => return Ok(format!(", fill = {text}")),
            _ => {}
        }
    } else if buffer.start.is_empty() {
        return Ok(String::new());
    }
    let key = (buffer.start.clone(), scalar);
    if !files.contains_key(&key) {
        // A case may be copied to a file system that does not tell `A` from `a`.
        let mut file = format!("{INPUT_FOLDER}/{}.npy", buffer.name);
        if files.values().any(|other| other.eq_ignore_ascii_case(&file)) {
            file = format!("{INPUT_FOLDER}/{}.{}.npy", buffer.name, files.len());
        }
        let mut bytes = Vec::new();
        buffer.start.iter().try_for_each(|&piece| contents.whole(piece).map(|piece| bytes.extend(piece)))?;
        npy::write(
            &folder.join(&file),
            &Array::new(Layout { scalar, shape: vec![buffer.count * numbers] }, bytes),
        )?;
        files.insert(key.clone(), file);
    }
    Ok(format!(", file = \"{}\"", files[&key]))
}
