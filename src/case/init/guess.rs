//! Guesses sizes, launches and inputs that are likely to run, and writes them as a case's tables.
//!
//! Sizes are odd, and differ. Unless their names say which axis each measures, every buffer has the largest
//! along each of its axes, so that a wrong guess about which size is which still stays in bounds.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::signatures::KernelInput;
use super::sizes::{self, Body, is_integer, is_size};
use super::textures::TextureGuess;
use crate::base::array::Scalar;
use crate::base::element::{ElementType, Struct};
use crate::case::check_name;
use crate::case::write::{CaseWriter, array};
use crate::source::frontend::KernelOutline;
use toml_edit::Value;

pub(super) struct Guesses<'a> {
    source: &'a str,
    pub has_textures: bool,
    /// The extents of every buffer, slowest first.
    shape: Vec<String>,
    needs_positive: bool,
    /// The most axes that a launch has.
    rank: usize,
    /// The value of each parameter that is a size.
    extents: BTreeMap<String, u32>,
    launches: String,
    /// The parameters and buffers, each by its name in the case.
    entries: Vec<(String, KernelInput)>,
    file: CaseWriter,
    floats: u32,
}

fn dimensions(kernel: &KernelOutline) -> usize {
    kernel.axes.iter().rposition(|&used| used).map_or(1, |last| last + 1)
}

pub(super) fn block(kernel: &KernelOutline) -> Vec<u32> {
    let usual: [&[u32]; 3] = [&[256], &[16, 16], &[8, 8, 4]];
    let seen = kernel.blocks.first().map(|block| {
        let used = block.iter().rposition(|&threads| threads > 1).map_or(1, |last| last + 1);
        block[..used.max(dimensions(kernel))].to_vec()
    });
    seen.unwrap_or_else(|| usual[dimensions(kernel) - 1].to_vec())
}

/// A launch's sizes, by their names in the case.
struct Sizes {
    /// Along x, y and z, as far as the kernel has sizes for them.
    axes: Vec<String>,
    /// Whether it has no size or no guard, so that every thread of the last block may reach the buffers.
    needs_whole_blocks: bool,
}

impl<'a> Guesses<'a> {
    pub fn new(source: &'a str, needs_positive: bool) -> Self {
        Self {
            source,
            has_textures: false,
            shape: Vec::new(),
            needs_positive,
            rank: 1,
            extents: BTreeMap::new(),
            launches: String::new(),
            entries: Vec::new(),
            file: CaseWriter::new(),
            floats: 0,
        }
    }

    pub fn launch_all(&mut self, kernels: &[(&KernelOutline, String, Vec<KernelInput>)]) {
        let tokens = crate::source::lexer::split(self.source);
        let bodies: Vec<Body<'_>> = kernels.iter().map(|(kernel, ..)| Body::of(kernel, &tokens)).collect();
        let each = || kernels.iter().zip(&bodies);
        for ((kernel, _, parameters), body) in each() {
            self.rank = self.rank.max(dimensions(kernel)).max(body.sizes(parameters).len().min(3));
        }
        let sizes: Vec<Sizes> = each().map(|((.., parameters), body)| self.sizes(parameters, body)).collect();
        let mut whole_block = None;
        for ((kernel, ..), sizes) in kernels.iter().zip(&sizes) {
            if sizes.needs_whole_blocks && dimensions(kernel) == self.rank {
                whole_block = whole_block.max(block(kernel).into_iter().max());
            }
        }
        self.shape = self.shape_for(&sizes[0].axes, whole_block);
        for ((kernel, instance, parameters), sizes) in kernels.iter().zip(&sizes) {
            self.launch(kernel, instance, parameters, &sizes.axes);
        }
    }

    /// Makes a parameter of each of a kernel's sizes, or of `n` if it has none.
    fn sizes(&mut self, parameters: &[KernelInput], body: &Body<'_>) -> Sizes {
        let mut slots = body.sizes(parameters);
        let needs_whole_blocks = slots.is_empty() || !body.has_guard();
        let n = KernelInput {
            name: "n".into(),
            element: ElementType::Numbers(Scalar::I32, 1),
            is_pointer: false,
        };
        if slots.iter().all(|slot| sizes::is_pitch(&slot.name)) {
            slots.push(&n);
        }
        // Those that are named for an axis come first, in its order.
        slots.sort_by_key(|slot| sizes::axis_of(&slot.name).unwrap_or(usize::MAX));
        let mut taken: Vec<u32> =
            slots.iter().filter_map(|slot| self.extents.get(&self.entry(slot).0)).copied().collect();
        let mut axes = Vec::new();
        for slot in slots {
            let (name, is_new) = self.entry(slot);
            if is_new {
                let extent = sizes::extent(&slot.name, self.rank, &taken);
                taken.push(extent);
                self.extents.insert(name.clone(), extent);
                self.add(&name, slot, i64::from(extent).into());
            }
            if !sizes::is_pitch(&slot.name) && axes.len() < self.rank {
                axes.push(name);
            }
        }
        // `height` and `n` go the other way round.
        for at in (0..axes.len()).rev() {
            if let Some(axis) = sizes::axis_of(&axes[at]).filter(|&axis| axis < axes.len()) {
                axes.swap(at, axis);
            }
        }
        Sizes { axes, needs_whole_blocks }
    }

    /// `axes` are the first launch's. With `whole_block`, each extent is rounded up to a multiple of it.
    fn shape_for(&self, axes: &[String], whole_block: Option<u32>) -> Vec<String> {
        let are_known = self.extents.len() == self.rank
            && axes.len() == self.rank
            && axes.iter().enumerate().all(|(axis, name)| sizes::axis_of(name) == Some(axis));
        let largest =
            self.extents.iter().max_by_key(|(_, extent)| **extent).map_or(&axes[0], |(name, _)| name);
        let extents = (0..self.rank).rev().map(|axis| if are_known { &axes[axis] } else { largest });
        let written = |size: &String| match whole_block {
            Some(threads) => format!("ceil_div({size}, {threads}) * {threads}"),
            None => size.clone(),
        };
        extents.map(written).collect()
    }

    fn launch(
        &mut self,
        kernel: &KernelOutline,
        instance: &str,
        parameters: &[KernelInput],
        axes: &[String],
    ) {
        let block = block(kernel);
        // A one-dimensional launch is taken to cover a flattened array.
        let flat = axes.join(" * ");
        let grid = block.iter().enumerate().map(|(axis, threads)| {
            let size = if dimensions(kernel) == 1 { &flat } else { &axes[axis % axes.len()] };
            if kernel.axes[axis] { format!("ceil_div({size}, {threads})") } else { "1".into() }
        });
        let shape = self.shape.clone();
        let arguments = parameters
            .iter()
            .map(|slot| if slot.is_pointer { self.buffer(slot, &shape) } else { self.argument(slot) });
        let (arguments, grid) =
            (arguments.collect::<Vec<_>>().join(", "), grid.collect::<Vec<_>>().join(", "));
        let shared = if kernel.uses_dynamic_shared {
            format!(", {} * 16", block.iter().product::<u32>())
        } else {
            String::new()
        };
        let _ = writeln!(self.launches, "launch({instance:?}, [{grid}], {block:?}, [{arguments}]{shared});");
    }

    /// The name of the entry for a parameter, and whether it is new. Kernels share what has one name and type.
    fn entry(&self, slot: &KernelInput) -> (String, bool) {
        let is_alike = |other: &KernelInput| {
            let are_integers = !slot.is_pointer && is_integer(&other.element) && is_integer(&slot.element);
            (&other.name, other.is_pointer) == (&slot.name, slot.is_pointer)
                && (other.element == slot.element || are_integers)
        };
        if let Some((name, _)) = self.entries.iter().find(|(_, other)| is_alike(other)) {
            return (name.clone(), false);
        }
        let mut name = slot.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if !name.trim_start_matches('_').starts_with(|c: char| c.is_ascii_alphabetic()) {
            name.insert(0, 'v');
        }
        while check_name(&name).is_err() || self.entries.iter().any(|(taken, _)| *taken == name) {
            name.push('_');
        }
        (name, true)
    }

    fn add(&mut self, name: &str, slot: &KernelInput, entry: toml_edit::Item) {
        self.entries.push((name.into(), slot.clone()));
        self.file.table(if slot.is_pointer { "buffers" } else { "params" })[name] = entry;
    }

    fn param(&mut self, slot: &KernelInput) -> String {
        let (name, is_new) = self.entry(slot);
        if is_new {
            let value = self.value(&slot.name, &slot.element);
            self.add(&name, slot, value.parse().expect("a plain value is spelt alike in TOML"));
        }
        name
    }

    fn argument(&mut self, slot: &KernelInput) -> String {
        if matches!(slot.element, ElementType::Bool | ElementType::Numbers(_, 1)) {
            return self.param(slot);
        }
        let value = self.value(&slot.name, &slot.element);
        if slot.element.is_bfloat() { format!("bf16({value})") } else { value }
    }

    /// A literal of a type. Floats differ from each other and are not powers of two, so that a swap or
    /// a dropped factor shows.
    fn value(&mut self, name: &str, element: &ElementType) -> String {
        self.file.declare(element);
        match element {
            ElementType::Pointer { to, .. } => {
                let element = to.as_deref().cloned().unwrap_or(ElementType::BYTE);
                self.buffer(
                    &KernelInput { name: name.into(), element, is_pointer: true },
                    &self.shape.clone(),
                )
            }
            ElementType::Texture { .. } => self.texture(name, &element.to_string()),
            ElementType::Struct(Struct { fields, .. }) => {
                let each = fields.iter().map(|field| {
                    format!("{:?}: {}", field.name, self.values(&field.name, &field.element, field.count))
                });
                format!("{element}(#{{ {} }})", each.collect::<Vec<_>>().join(", "))
            }
            &ElementType::Numbers(scalar, lanes @ 2..) => {
                self.values(name, &ElementType::Numbers(scalar, 1), lanes)
            }
            &ElementType::BfloatVector(lanes) => self.values(name, &ElementType::Bfloat, lanes),
            ElementType::Bool => "true".into(),
            _ if is_size(name, element) => sizes::extent(name, self.rank, &[]).to_string(),
            _ if is_integer(element) => "2".into(),
            _ => {
                self.floats += 1;
                format!("0.{}", 11 + 2 * (self.floats * 13 % 43))
            }
        }
    }

    fn texture(&mut self, name: &str, kind: &str) -> String {
        self.has_textures |= kind == "texture";
        let guess = TextureGuess::of(self.source, name, kind);
        let mut shape = self.shape.clone();
        if !guess.is_linear() {
            shape.truncate(guess.axes);
            shape.splice(..0, vec!["16".into(); guess.axes - shape.len()]);
        }
        let slot =
            KernelInput { name: format!("{name}_texels"), element: guess.element.clone(), is_pointer: true };
        guess.over(&self.buffer(&slot, &shape))
    }

    fn values(&mut self, name: &str, element: &ElementType, count: usize) -> String {
        let values: Vec<String> = (0..count)
            .map(|item| {
                self.value(
                    &if count > 1 && element.is_link() { format!("{name}{item}") } else { name.into() },
                    element,
                )
            })
            .collect();
        if count == 1 { values.concat() } else { format!("[{}]", values.join(", ")) }
    }

    fn range(&self, element: &ElementType) -> Value {
        // Integers may be indices.
        let smallest = self.extents.iter().min_by_key(|(_, extent)| **extent).map(|(name, _)| name);
        match (element, smallest) {
            (ElementType::Struct(_), _) => array([0, 9]),
            (ElementType::Bool, _) => array([0, 1]),
            (ElementType::Numbers(Scalar::U8, _), _) => array([0, 255]),
            (ElementType::Numbers(Scalar::I8, _), _) => array([0, 127]),
            (ElementType::Numbers(scalar, _), Some(size)) if !scalar.is_float() => {
                array([Value::from(0), format!("{size} - 1").into()])
            }
            _ if self.needs_positive => array([Value::from(0.25), 2.into()]),
            _ => array([-1, 1]),
        }
    }

    /// Each extent of `shape` is a number or a formula.
    fn buffer(&mut self, slot: &KernelInput, shape: &[String]) -> String {
        let (name, is_new) = self.entry(slot);
        if is_new {
            let shape = array(
                shape.iter().map(|extent| extent.parse::<i64>().map_or(Value::from(extent), Value::from)),
            );
            let entry =
                self.file.buffer(&slot.element, [("shape", shape), ("uniform", self.range(&slot.element))]);
            self.add(&name, slot, entry);
        }
        name
    }

    pub fn symbol(&mut self, name: &str, element: &ElementType, length: usize) {
        let plain = name.trim_start_matches("d_").trim_start_matches("c_");
        let start = if length == 1 && is_size(plain, element) {
            ("fill", i64::from(sizes::extent(plain, self.rank, &[])).into())
        } else {
            ("uniform", self.range(element))
        };
        self.file.table("symbols")[name] =
            self.file.buffer(element, [("shape", array([length as i64])), start]);
    }

    /// A symbol that is or holds a pointer or a texture, which the script has to set.
    pub fn link_symbol(&mut self, name: &str, element: &ElementType) {
        let plain = crate::source::frontend::plain_name(name);
        let own = if matches!(element, ElementType::Pointer { .. }) {
            format!("{plain}_values")
        } else {
            plain.clone()
        };

        let value = self.value(&own, element);
        self.launches.insert_str(0, &format!("write({plain}, {value});\n"));
        self.file.table("symbols")[name] = self.file.buffer(element, []);
    }

    /// The tables, and the script.
    pub fn finish(self) -> (CaseWriter, String) {
        (self.file, self.launches)
    }
}
