//! A trace's events as statements of a script, one each.

use std::collections::HashMap;
use std::rc::Rc;

use super::fold::{Folder, ScriptExpression, ScriptPiece, ScriptValue, Statement};
use super::names::{ScriptNames, usable};
use super::{DraftBuffer, InitialContents};
use crate::base::array::{Number, Scalar};
use crate::base::element::ElementType;
use crate::base::files::FileError;
use crate::capture::trace::{CapturedLink, CapturedValue, Content, ContentStore, Event, Spot, Trace};

pub(super) struct ScriptWriter<'a> {
    trace: &'a Trace,
    contents: &'a ContentStore,
    pub names: ScriptNames,
    pub folder: Folder,
    /// The trace's buffers, and then those that hold recorded data.
    pub buffers: Vec<DraftBuffer>,
    /// Numbers that are the same in every launch, for `[params]`; and structs likewise, as lines of script.
    pub params: Vec<(String, String)>,
    pub preamble: String,
    /// By kernel and position.
    constants: HashMap<(usize, usize), Rc<str>>,
    /// Where recorded data lies, and the buffer that takes more of it for buffers of one type and size, which may swap.
    recorded: HashMap<(Content, &'a ElementType), Spot>,
    pools: HashMap<(&'a ElementType, usize), usize>,
    /// For each kernel, the axes of its grids and of its blocks, and whether it has dynamic shared memory.
    forms: Vec<([usize; 2], bool)>,
    /// The statement that is being written. Fixed text waits in `text` until a slot follows.
    pieces: Vec<ScriptPiece>,
    text: String,
    values: Vec<ScriptValue>,
    /// Whether values go into the text, and not into slots.
    is_literal: bool,
    field_names: HashMap<&'a str, String>,
}

impl<'a> ScriptWriter<'a> {
    pub fn new(
        trace: &'a Trace,
        contents: &'a ContentStore,
        names: ScriptNames,
        buffers: Vec<DraftBuffer>,
    ) -> Self {
        Self {
            trace,
            contents,
            names,
            folder: Folder::default(),
            buffers,
            params: Vec::new(),
            preamble: String::new(),
            constants: HashMap::new(),
            recorded: HashMap::new(),
            pools: HashMap::new(),
            forms: vec![([1, 1], false); trace.kernels.len()],
            pieces: Vec::new(),
            text: String::new(),
            values: Vec::new(),
            is_literal: false,
            field_names: HashMap::new(),
        }
    }

    pub fn statements(&mut self, events: &[&'a Event]) -> Result<Vec<Statement>, FileError> {
        self.survey(events);
        let mut statements: Vec<Statement> = Vec::new();
        for event in events {
            match **event {
                Event::Result { buffer, .. } | Event::Observe { buffer } => {
                    statements.last_mut().into_iter().for_each(|last| last.observed.push(buffer));
                    continue;
                }
                Event::Launch { kernel, grid, block, shared_bytes, ref arguments } => {
                    self.launch(kernel, [grid, block], shared_bytes, arguments);
                }
                Event::Write { to, content } => self.write(to, content)?,
                Event::Copy { to, from, count } => self.copy(to, from, count),
                Event::Stir { buffer } => self.stir(buffer),
                Event::Set { symbol, ref value } => {
                    let buffer = &self.trace.buffers[symbol];
                    self.text += &format!("write({}, ", self.buffers[symbol].name);
                    self.list(&buffer.name, &buffer.element, buffer.count, value, 0);
                }
            }
            self.text += ");\n";
            self.end_text();
            let shape = self.folder.shape(std::mem::take(&mut self.pieces), 0);
            statements.push(Statement {
                shape,
                values: std::mem::take(&mut self.values),
                observed: Vec::new(),
            });
        }
        Ok(statements)
    }

    /// Finds each kernel's form, and gives a name to each argument that never changes.
    fn survey(&mut self, events: &[&'a Event]) {
        // For each parameter, its only value, and how often it is passed.
        let mut seen = HashMap::<_, (Option<&[u8]>, usize)>::new();
        for event in events {
            let Event::Launch { kernel, grid, block, shared_bytes, arguments } = event else { continue };
            let (axes, has_shared) = &mut self.forms[*kernel];
            *has_shared |= *shared_bytes > 0;
            for (axes, extents) in axes.iter_mut().zip([grid, block]) {
                *axes =
                    (*axes).max(extents.iter().rposition(|&extent| extent != 1).map_or(1, |last| last + 1));
            }
            let mut rest = &arguments.bytes[..];
            for (position, (_, element)) in self.trace.kernels[*kernel].parameters.iter().enumerate() {
                let bytes = rest.split_off(..element.bytes());
                let (only, times) = seen.entry((*kernel, position)).or_insert((bytes, 0));
                let is_same = |only: &&[u8]| bytes.is_some_and(|bytes| agree(element, only, bytes));
                (*only, *times) = (only.filter(is_same), *times + 1);
            }
        }
        let mut seen: Vec<_> = seen.into_iter().collect();
        seen.sort_unstable_by_key(|(key, _)| *key);
        let mut named: HashMap<(&str, String), Rc<str>> = HashMap::new();
        for ((kernel, position), (only, times)) in seen {
            let (name, element) = &self.trace.kernels[kernel].parameters[position];
            if element.holds_links() {
                continue;
            }
            let Some(bytes) = only else { continue };
            self.is_literal = true;
            self.argument(name, element, &CapturedValue { bytes: bytes.into(), links: Vec::new() }, 0);
            let (literal, _) = (std::mem::take(&mut self.text), std::mem::take(&mut self.is_literal));
            let is_number = literal.parse::<f64>().is_ok() || literal.parse::<bool>().is_ok();
            if is_number || times > 1 && matches!(element, ElementType::Struct(_)) {
                let constant = named.entry((name, literal)).or_insert_with_key(|(_, literal)| {
                    let constant = self.names.fresh(name);
                    match is_number {
                        true => self.params.push((constant.clone(), literal.clone())),
                        false => self.preamble += &format!("let {constant} = {literal};\n"),
                    }
                    constant.into()
                });
                self.constants.insert((kernel, position), Rc::clone(constant));
            }
        }
    }

    fn end_text(&mut self) {
        self.pieces.push(ScriptPiece::Text(std::mem::take(&mut self.text).into()));
    }

    fn slot(&mut self, name: &str, value: ScriptValue) {
        match value {
            ScriptValue::Whole(whole) if self.is_literal => self.text += &whole.to_string(),
            ScriptValue::Text(text) if self.is_literal => self.text += &text,
            value => {
                self.end_text();
                self.pieces.push(ScriptPiece::Value(ScriptExpression::Slot(name.into())));
                self.values.push(value);
            }
        }
    }

    fn spot(&mut self, name: &str, (buffer, offset): Spot) {
        self.slot(name, ScriptValue::Buffer(buffer));
        self.pieces.push(ScriptPiece::Offset(ScriptExpression::Slot(format!("{name}_offset").into())));
        self.values.push(ScriptValue::Whole(offset as i64));
    }

    /// One item as it is, and several as an array.
    fn items(&mut self, count: usize, mut item: impl FnMut(&mut Self, usize)) {
        for at in 0..count {
            self.text += if at > 0 {
                ", "
            } else if count > 1 {
                "["
            } else {
                ""
            };
            item(self, at);
        }
        self.text += if count > 1 { "]" } else { "" };
    }

    fn launch(
        &mut self,
        kernel: usize,
        geometry: [[u32; 3]; 2],
        shared_bytes: u32,
        arguments: &CapturedValue,
    ) {
        let (declared, (axes, has_shared)) = (&self.trace.kernels[kernel], self.forms[kernel]);
        self.text += &format!("launch({:?}, ", declared.name);
        for ((name, extents), axes) in ["grid", "block"].into_iter().zip(geometry).zip(axes) {
            self.items(axes, |this, axis| this.slot(name, ScriptValue::Whole(extents[axis].into())));
            self.text += ", ";
        }
        self.text += "[";
        let mut at = 0;
        for (position, (name, element)) in declared.parameters.iter().enumerate() {
            self.text += if position > 0 { ", " } else { "" };
            match self.constants.get(&(kernel, position)) {
                Some(constant) => self.text += constant,
                None => self.argument(name, element, arguments, at),
            }
            at += element.bytes();
        }
        self.text += "]";
        if has_shared {
            self.text += ", ";
            self.slot("shared_bytes", ScriptValue::Whole(shared_bytes.into()));
        }
    }

    fn argument(&mut self, name: &str, element: &'a ElementType, value: &CapturedValue, at: usize) {
        self.text += if *element == ElementType::Bfloat { "bf16(" } else { "" };
        self.list(name, element, 1, value, at);
        self.text += if *element == ElementType::Bfloat { ")" } else { "" };
    }

    /// `count` elements from byte `start` of a value.
    fn list(
        &mut self,
        name: &str,
        element: &'a ElementType,
        count: usize,
        value: &CapturedValue,
        start: usize,
    ) {
        self.items(count, |this, item| {
            let at = start + item * element.bytes();
            let bytes = &value.bytes[at..][..element.bytes()];
            match element {
                &ElementType::Numbers(scalar, lanes) => this.items(lanes, |this, lane| {
                    this.slot(name, literal(scalar, &bytes[lane * scalar.bytes()..][..scalar.bytes()]));
                }),
                ElementType::Bool => this.slot(name, ScriptValue::Text((bytes[0] != 0).to_string().into())),
                ElementType::Bfloat => this.slot(name, literal(Scalar::F32, &[0, 0, bytes[0], bytes[1]])),
                ElementType::Struct(declared) => {
                    this.text += &format!("{}(#{{ ", this.names.of_type(element));
                    for (position, field) in declared.fields.iter().enumerate() {
                        let key = this.field_names.entry(&field.name).or_insert_with(|| usable(&field.name));
                        this.text += &format!("{}{key}: ", if position > 0 { ", " } else { "" });
                        this.list(&field.name, &field.element, field.count, value, at + field.offset);
                    }
                    this.text += " })";
                }
                _ => match value.links.iter().find(|link| link.at == at) {
                    None => this.text += "()",
                    Some(&CapturedLink { to, texture: None, .. }) => this.spot(name, to),
                    Some(CapturedLink { to, texture: Some((maker, options)), .. }) => {
                        this.text += &format!("{maker}(");
                        this.spot(name, *to);
                        this.text += &format!(", #{{ {options} }})");
                    }
                },
            }
        });
    }

    fn count(&mut self, count: usize) {
        self.text += ", ";
        self.slot("count", ScriptValue::Whole(count as i64));
    }

    fn copy(&mut self, to: Spot, from: Spot, count: usize) {
        self.text += "copy(";
        self.spot("to", to);
        self.text += ", ";
        self.spot("from", from);
        if self.buffers[from.0].is_pool || [to.0, from.0].iter().any(|&b| self.buffers[b].count != count) {
            self.count(count);
        }
    }

    /// Copies from a new buffer, which has random floats or is zero.
    fn stir(&mut self, buffer: usize) {
        let DraftBuffer { name, element, count, .. } = &self.buffers[buffer];
        let (element, count) = (element.clone(), *count);
        let name = self.names.fresh(&format!("{}_other", name.trim_end_matches('_')));
        let (is_random, start) = (element.stored_as().0.is_float(), InitialContents::new());
        self.buffers.push(DraftBuffer {
            name,
            symbol: None,
            element,
            count,
            start,
            is_pool: false,
            is_random,
        });
        self.copy((buffer, 0), (self.buffers.len() - 1, 0), count);
    }

    fn write(&mut self, to: Spot, content: Content) -> Result<(), FileError> {
        let target = &self.trace.buffers[to.0];
        let (element, count) = (&target.element, content.bytes / target.element.bytes());
        let one = (content.stored == element.bytes()).then(|| self.contents.stored(content)).transpose()?;
        if let Some(bytes) = one.filter(|bytes| is_spellable(element, bytes)) {
            self.text += "fill(";
            self.spot("to", to);
            self.text += ", ";
            self.list(&target.name, element, 1, &CapturedValue { bytes, links: Vec::new() }, 0);
            if count < target.count {
                self.count(count);
            }
            return Ok(());
        }
        let from = self.recorded.get(&(content, element)).copied().unwrap_or_else(|| {
            // What a buffer starts with has a file already, which one more buffer can share.
            let is_start = self.trace.buffers.iter().any(|buffer| buffer.start == Some(content));
            let known = if is_start { None } else { self.pools.get(&(element, target.count)).copied() };
            let pool = known.unwrap_or_else(|| {
                let name = format!(
                    "{}_{}",
                    self.buffers[to.0].name.trim_end_matches('_'),
                    if is_start { "start" } else { "recorded" }
                );
                let (name, element) = (self.names.fresh(&name), element.clone());
                self.buffers.push(DraftBuffer {
                    name,
                    symbol: None,
                    element,
                    count: 0,
                    start: InitialContents::new(),
                    is_pool: !is_start,
                    is_random: false,
                });
                self.pools
                    .extend((!is_start).then_some(((&target.element, target.count), self.buffers.len() - 1)));
                self.buffers.len() - 1
            });
            self.buffers[pool].start.push(content);
            self.buffers[pool].count += count;
            (pool, self.buffers[pool].count - count)
        });
        self.recorded.insert((content, element), from);
        self.copy(to, from, count);
        Ok(())
    }
}

/// Whether two values differ in nothing but padding.
fn agree(element: &ElementType, a: &[u8], b: &[u8]) -> bool {
    let items = |field: &crate::base::element::Field| {
        let size = field.element.bytes();
        let [a, b] = [a, b].map(|bytes| bytes[field.offset..field.end()].chunks(size));
        a.zip(b).all(|(a, b)| agree(&field.element, a, b))
    };
    a == b || !element.fields().is_empty() && element.fields().iter().all(items)
}

/// Whether a literal gives exactly these bytes, which a NaN's does not.
pub(super) fn is_spellable(element: &ElementType, bytes: &[u8]) -> bool {
    let is_finite =
        |scalar: Scalar| bytes.chunks(scalar.bytes()).all(|one| scalar.decode(one).as_f64().is_finite());
    match element {
        ElementType::Numbers(scalar, _) => is_finite(*scalar),
        ElementType::Bool => bytes[0] <= 1,
        ElementType::Struct(declared) => declared.fields.iter().all(|field| {
            let mut items = bytes[field.offset..field.end()].chunks(field.element.bytes());
            field.count <= 16 && items.all(|item| is_spellable(&field.element, item))
        }),
        _ => bytes.iter().all(|&byte| byte == 0),
    }
}

/// The shortest literal that a script turns into the same number.
pub(super) fn literal(scalar: Scalar, bytes: &[u8]) -> ScriptValue {
    let (exact, short, mut again) = (scalar.decode(bytes), scalar.shown(bytes), Vec::new());
    let text = match exact {
        Number::Integer(whole) => match i64::try_from(whole) {
            Ok(whole) => return ScriptValue::Whole(whole),
            Err(_) => format!("u64({whole:#x})"),
        },
        Number::Float(wide) if wide.is_nan() => "0.0 / 0.0".into(),
        Number::Float(wide) if wide.is_infinite() => format!("{:?} / 0.0", wide.signum()),
        _ if scalar.encode(short, &mut again).is_ok() && again == bytes => short.to_string(),
        _ => exact.to_string(),
    };
    ScriptValue::Text(text.into())
}
