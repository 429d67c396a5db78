//! From a trace to the text of a case and its input files. This needs no device and no compiler.

mod fold;
mod names;
mod statements;
#[cfg(test)]
mod tests;
mod text;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use self::fold::{ScriptValue, VARIABLES};
use self::names::ScriptNames;
use self::statements::ScriptWriter;
use self::text::ScriptPrinter;
use super::trace::{Content, ContentStore, Event, Trace, compressed_bytes};
use crate::base::array::{Array, Layout, Scalar};
use crate::base::element::ElementType;
use crate::base::error::{Error, ErrorKind};
use crate::base::formats::{npy, npz};
use crate::case::Limits;
use crate::case::write::{self, CaseWriter};
use crate::source::frontend::plain_name;

pub(super) const INPUT_FOLDER: &str = "inputs";
/// A case file may have 16 MiB.
const MOST_SCRIPT_BYTES: usize = 15 << 20;

/// Of an epilogue's floats. These suit a root, a logarithm, a divisor and a probability alike.
const RANDOM_RANGE: [f64; 2] = [0.25, 0.75];

/// A buffer's contents at the start, piece by piece.
type InitialContents = Vec<Content>;

/// A buffer or symbol of the case.
struct DraftBuffer {
    /// In the script.
    name: String,
    /// A symbol's name in the source.
    symbol: Option<String>,
    element: ElementType,
    count: usize,
    start: InitialContents,
    /// Whether it holds many pieces of recorded data.
    is_pool: bool,
    /// Whether it starts with random values, for an epilogue.
    is_random: bool,
}

pub(super) struct CapturedCase {
    script: String,
    /// It has the tables.
    file: CaseWriter,
    /// What the application had at each `observe`, in order.
    pub results: Vec<(ElementType, Content)>,
    /// How many more there are in the epilogue.
    pub added_results: usize,
    pub launches: usize,
    pub kernels: Vec<String>,
}

/// What the replay adds to a case.
#[derive(Clone, Default)]
pub(super) struct Findings {
    pub flags: Vec<String>,
    /// They become comments.
    pub notes: Vec<String>,
    pub unproven: Option<&'static str>,
    pub uncaptured: BTreeMap<String, String>,
    /// The file with the program's own OpenCL, if the case is to check that.
    pub port: Option<&'static str>,
}

impl CapturedCase {
    /// Writes the inputs into `folder`. `events` are the trace's, or those with an epilogue.
    pub fn new(
        trace: &Trace,
        events: &[Event],
        contents: &ContentStore,
        folder: &Path,
    ) -> Result<Self, Error> {
        let (events, is_used) = live_events(trace, events);
        let symbols = trace.buffers.iter().filter(|buffer| buffer.is_symbol);
        let mut names = ScriptNames::new(symbols.map(|symbol| plain_name(&symbol.name)));
        let variables = VARIABLES.map(|name| names.fresh(name));
        let buffers = trace.buffers.iter().zip(&is_used).map(|(buffer, &is_used)| DraftBuffer {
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
            is_random: false,
        });
        let buffers = buffers.collect();
        let mut writer = ScriptWriter::new(trace, contents, names, buffers);
        let statements = writer.statements(&events)?;
        let ScriptWriter { mut names, folder: mut loops, buffers, params, preamble, .. } = writer;
        let operations: usize = statements.iter().map(|statement| 200 + 20 * statement.values.len()).sum();
        loops.variables = variables;
        loops.classes = swap_classes(trace, &buffers);
        let statements = loops.fold(statements);
        let tables =
            loops.tables.keys().map(|name| (name.clone(), names.fresh(&format!("{name}_table")))).collect();
        let in_script: Vec<String> = buffers.iter().map(|buffer| buffer.name.clone()).collect();
        let script = ScriptPrinter { folder: &loops, buffers: &in_script, tables }.script(&statements);
        if script.len() > MOST_SCRIPT_BYTES {
            let message = "the launches do not fold into a script of 16 MiB; pick fewer with `--launches` or `--kernel`";
            return Err(Error::new(ErrorKind::NoVerdict, message));
        }

        let mut file = CaseWriter::new();
        names.structs.iter().for_each(|(_, renamed)| file.declare(&ElementType::Struct(renamed.clone())));
        let mut files = HashMap::new();
        for (buffer, _) in
            buffers.iter().zip(is_used.iter().chain(std::iter::repeat(&true))).filter(|(_, used)| **used)
        {
            let start = start_of(buffer, contents, folder, &mut files)?;
            let keys = [("shape", (buffer.count as i64).into())].into_iter().chain(start);
            let entry = file.buffer(&names.of_type(&buffer.element), keys);
            let table = if buffer.symbol.is_some() { "symbols" } else { "buffers" };
            file.table(table)[buffer.symbol.as_ref().unwrap_or(&buffer.name)] = entry;
        }
        for (name, literal) in &params {
            file.table("params")[name] = number(literal).into();
        }
        let results: Vec<(ElementType, Content)> = (events.iter())
            .filter_map(|event| match **event {
                Event::Result { buffer, content } => Some((trace.buffers[buffer].element.clone(), content)),
                _ => None,
            })
            .collect();
        let launched = events
            .iter()
            .filter_map(|e| if let Event::Launch { kernel, .. } = e { Some(*kernel) } else { None });
        let (launches, usual) = (launched.clone().count(), Limits::default());
        let added_results = events.iter().filter(|event| matches!(event, Event::Observe { .. })).count();
        let observations = results.len() + added_results;
        let limits = [
            ("operations", operations, usual.operations),
            ("transfers", events.len() - launches - observations, usual.transfers),
            ("observations", observations, usual.observations),
        ];
        for (name, needed, usual) in limits {
            if needed as u64 > usual {
                file.table("limits")[name] = (needed as i64).into();
            }
        }
        let kernels =
            launched.collect::<BTreeSet<_>>().into_iter().map(|at| trace.kernels[at].name.clone()).collect();
        Ok(Self { script: preamble + script.as_str(), file, results, added_results, launches, kernels })
    }

    /// The trace's notes become the case's gaps.
    pub fn text(&self, trace: &Trace, findings: &Findings) -> Result<String, Error> {
        let Findings { flags, notes, unproven, uncaptured, port } = findings;
        let (mut file, one_line) = (self.file.clone(), |text: &str| text.replace(char::is_control, " "));
        let mut heading = vec![format!("A portproof case, captured from: {}", trace.command)];
        heading.extend(notes.iter().map(|note| format!("note: {note}")));
        file.describe("format", heading.iter().map(String::as_str));
        if let Some(why) = unproven {
            file.set("unproven", one_line(why));
        }
        if !trace.notes.is_empty() {
            file.set("gaps", write::one_to_a_line(trace.notes.iter().map(|gap| one_line(gap))));
        }
        file.extend(write::code(&trace.sources, flags, |path| Ok(path.to_string_lossy().into()))?);
        file.set("run", write::script(&self.script));
        for (kernel, cause) in trace.uncaptured.iter().chain(uncaptured) {
            file.table("uncaptured")[kernel] = one_line(cause).into();
        }
        match port {
            Some(path) => file.table("ports")["program"] = (*path).into(),
            None => file.suggest_port("mine"),
        }
        Ok(file.text())
    }
}

/// The events without those after which nothing uses what they wrote, and which buffers those use.
fn live_events<'a>(trace: &Trace, events: &'a [Event]) -> (Vec<&'a Event>, Vec<bool>) {
    let mut is_used = vec![false; trace.buffers.len()];
    let mut live = Vec::new();
    for event in events.iter().rev() {
        match event {
            Event::Write { to, .. } | Event::Copy { to, .. } if !is_used[to.0] => continue,
            Event::Write { .. } | Event::Stir { .. } => {}
            Event::Copy { from: (buffer, _), .. }
            | Event::Result { buffer, .. }
            | Event::Observe { buffer } => is_used[*buffer] = true,
            Event::Set { symbol, value } => {
                is_used[*symbol] = true;
                value.links.iter().for_each(|link| is_used[link.to.0] = true);
            }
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
    // A pointer in memory lets every later launch reach its buffer.
    let is_pointed_to = pointed_to(trace);
    if is_pointed_to.contains(&true) {
        return (events.iter().collect(), vec![true; is_used.len()]);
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

/// A pointer in memory would follow a swap, and the application's did not.
fn swap_classes(trace: &Trace, buffers: &[DraftBuffer]) -> Vec<Option<usize>> {
    let (is_pointed_to, mut classes) = (pointed_to(trace), HashMap::new());
    let class = |(at, buffer): (usize, &DraftBuffer)| {
        let can_swap =
            buffer.symbol.is_none() && !buffer.element.holds_links() && is_pointed_to.get(at) == Some(&false);
        can_swap.then(|| *classes.entry((buffer.element.clone(), buffer.count)).or_insert(at))
    };
    buffers.iter().enumerate().map(class).collect()
}

/// A literal of a script, which TOML spells alike.
fn number(literal: &str) -> toml_edit::Value {
    literal.parse().unwrap_or_else(|_| literal.into())
}

/// The key that gives a buffer its contents. `files` has those that were written, so that equal ones are shared.
fn start_of(
    buffer: &DraftBuffer,
    contents: &ContentStore,
    folder: &Path,
    files: &mut HashMap<(InitialContents, Scalar), String>,
) -> Result<Option<(&'static str, toml_edit::Value)>, Error> {
    let (scalar, numbers) = buffer.element.stored_as();
    if buffer.is_random {
        return Ok(Some(("uniform", toml_edit::Value::from_iter(RANDOM_RANGE))));
    } else if let [only] = buffer.start[..]
        && only.stored == buffer.element.bytes()
    {
        let one = contents.stored(only)?;
        let is_number = buffer.element == ElementType::Numbers(scalar, 1)
            && statements::is_spellable(&buffer.element, &one);
        match statements::literal(scalar, &one[..scalar.bytes()]) {
            _ if one.iter().all(|&byte| byte == 0) => return Ok(None),
            ScriptValue::Whole(whole) if is_number => return Ok(Some(("fill", number(&whole.to_string())))),
            ScriptValue::Text(text) if is_number && scalar.is_float() => {
                return Ok(Some(("fill", number(&text))));
            }
            _ => {}
        }
    } else if buffer.start.is_empty() {
        return Ok(None);
    }
    let key = (buffer.start.clone(), scalar);
    if !files.contains_key(&key) {
        let mut bytes = Vec::new();
        buffer.start.iter().try_for_each(|&piece| contents.whole(piece).map(|piece| bytes.extend(piece)))?;
        let is_compressed = compressed_bytes(&bytes).is_some();
        let ending = if is_compressed { "npz" } else { "npy" };
        // A case may be copied to a file system that does not tell `A` from `a`.
        let mut file = format!("{INPUT_FOLDER}/{}.{ending}", buffer.name);
        if files.values().any(|other| other.eq_ignore_ascii_case(&file)) {
            file = format!("{INPUT_FOLDER}/{}.{}.{ending}", buffer.name, files.len());
        }
        let array = Array::new(Layout { scalar, shape: vec![buffer.count * numbers] }, bytes);
        if is_compressed {
            crate::base::files::write_with(&folder.join(&file), |out| {
                let mut archive = npz::Writer::new(out);
                archive.add(&buffer.name, &array)?;
                archive.finish().map(drop)
            })?;
        } else {
            npy::write(&folder.join(&file), &array)?;
        }
        files.insert(key.clone(), file);
    }
    Ok(Some(("file", files[&key].as_str().into())))
}
