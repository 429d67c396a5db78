//! Guesses sizes, launches and inputs that are likely to run, and writes them as a case's tables.
//!
//! Sizes are odd, and differ. Unless their names say which axis each measures, every buffer has the largest
//! along each of its axes, so that a wrong guess about which size is which still stays in bounds.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::key;
use super::signatures::{Signatures, Slot, is_link};
use super::sizes::{self, Body, is_integer, is_size};
use super::textures::TextureGuess;
use crate::case::script::check_name;
use crate::source::frontend::KernelOutline;

pub(super) struct Guesses<'a> {
    signatures: &'a Signatures<'a>,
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
    /// Each entry's name in the case, name in the source, type, and TOML value.
    params: Vec<[String; 4]>,
    buffers: Vec<[String; 4]>,
    symbols: String,
    structs: Vec<String>,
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
    pub fn new(signatures: &'a Signatures<'a>, source: &'a str, needs_positive: bool) -> Self {
        let (launches, symbols) = Default::default();
        Self {
            signatures,
            source,
            has_textures: false,
            shape: Vec::new(),
            needs_positive,
            rank: 1,
            extents: BTreeMap::new(),
            launches,
            params: vec![],
            buffers: vec![],
            symbols,
            structs: vec![],
            floats: 0,
        }
    }

    pub fn launch_all(&mut self, kernels: &[(&KernelOutline, String, Vec<Slot>)]) {
        let tokens = sizes::tokens(self.source);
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
    fn sizes(&mut self, parameters: &[Slot], body: &Body<'_>) -> Sizes {
        let mut slots = body.sizes(parameters);
        let needs_whole_blocks = slots.is_empty() || !body.has_guard();
        let n = Slot { name: "n".into(), element: "i32".into(), is_pointer: false };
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
                self.params.push([name.clone(), slot.name.clone(), slot.element.clone(), extent.to_string()]);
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
        let written = |size| match whole_block {
            Some(threads) => format!("\"ceil_div({size}, {threads}) * {threads}\""),
            None => format!("\"{size}\""),
        };
        extents.map(written).collect()
    }

    fn launch(&mut self, kernel: &KernelOutline, instance: &str, parameters: &[Slot], axes: &[String]) {
        let block = block(kernel);
        // A one-dimensional launch is taken to cover a flattened array.
        let flat = axes.join(" * ");
        let grid = block.iter().enumerate().map(|(axis, threads)| {
            let size = if dimensions(kernel) == 1 { &flat } else { &axes[axis % axes.len()] };
            if kernel.axes[axis] { format!("ceil_div({size}, {threads})") } else { "1".into() }
        });
        let shape = self.shape.join(", ");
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
    fn entry(&self, slot: &Slot) -> (String, bool) {
        let table = if slot.is_pointer { &self.buffers } else { &self.params };
        let is_alike = |element: &str| {
            element == slot.element || !slot.is_pointer && is_integer(element) && is_integer(&slot.element)
        };
        if let Some([name, ..]) =
            table.iter().find(|[_, source, element, _]| *source == slot.name && is_alike(element))
        {
            return (name.clone(), false);
        }
        let mut name = slot.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if !name.trim_start_matches('_').starts_with(|c: char| c.is_ascii_alphabetic()) {
            name.insert(0, 'v');
        }
        while check_name(&name).is_err()
            || self.params.iter().chain(&self.buffers).any(|[taken, ..]| *taken == name)
        {
            name.push('_');
        }
        (name, true)
    }

    fn param(&mut self, slot: &Slot) -> String {
        let (name, is_new) = self.entry(slot);
        if is_new {
            let value = self.value(&slot.name, &slot.element);
            self.params.push([name.clone(), slot.name.clone(), slot.element.clone(), value]);
        }
        name
    }

    fn argument(&mut self, slot: &Slot) -> String {
        let is_plain = slot.element == "bool" || slot.element.parse::<crate::base::array::Scalar>().is_ok();
        if is_plain {
            return self.param(slot);
        }
        let value = self.value(&slot.name, &slot.element);
        if slot.element.starts_with("bf16") { format!("bf16({value})") } else { value }
    }

    /// A literal of a type. Floats differ from each other and are not powers of two, so that a swap or
    /// a dropped factor shows.
    fn value(&mut self, name: &str, element: &str) -> String {
        if let Some(to) = element.strip_suffix('*') {
            return self.buffer(
                &Slot { name: name.into(), element: to.into(), is_pointer: true },
                &self.shape.join(", "),
            );
        }
        if matches!(element, "texture" | "surface") {
            return self.texture(name, element);
        }
        if let Some(fields) = self.declare(element) {
            let each = fields.into_iter().map(|(field, element, count)| {
                format!("{}: {}", super::quoted(&field), self.values(&field, &element, count))
            });
            return format!("{element}(#{{ {} }})", each.collect::<Vec<_>>().join(", "));
        }
        match element.split_once('x') {
            Some((lane, lanes)) => self.values(name, lane, lanes.parse().unwrap_or(1)),
            None if element == "bool" => "true".into(),
            None if is_size(name, element) => sizes::extent(name, self.rank, &[]).to_string(),
            None if is_integer(element) => "2".into(),
            None => {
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
        let slot = Slot { name: format!("{name}_texels"), element: guess.element.clone(), is_pointer: true };
        guess.over(&self.buffer(&slot, &shape.join(", ")))
    }

    fn values(&mut self, name: &str, element: &str, count: usize) -> String {
        let values: Vec<String> = (0..count)
            .map(|item| {
                self.value(
                    &if count > 1 && is_link(element) { format!("{name}{item}") } else { name.into() },
                    element,
                )
            })
            .collect();
        if count == 1 { values.concat() } else { format!("[{}]", values.join(", ")) }
    }

    /// Declares a struct after those that it holds, and gives its fields.
    fn declare(&mut self, element: &str) -> Option<Vec<(String, String, usize)>> {
        let fields = self.signatures.fields(element)?;
        let each = fields.iter().map(|(name, element, count)| {
            self.declare(element.trim_end_matches('*'));
            format!("{name} = \"{element}{}\"", if *count > 1 { format!("[{count}]") } else { String::new() })
        });
        let line = format!("{element} = {{ {} }}\n", each.collect::<Vec<_>>().join(", "));
        if !self.structs.contains(&line) {
            self.structs.push(line);
        }
        Some(fields)
    }

    fn range(&mut self, element: &str) -> String {
        let lane = element.split('x').next().unwrap_or(element);
        // Integers may be indices.
        let smallest = self.extents.iter().min_by_key(|(_, extent)| **extent).map(|(name, _)| name.clone());
        match smallest {
            _ if self.declare(element).is_some() => "[0, 9]".into(),
            _ if lane == "bool" => "[0, 1]".into(),
            _ if lane.ends_with('8') => format!("[0, {}]", if lane == "u8" { 255 } else { 127 }),
            Some(size) if is_integer(lane) => format!("[0, \"{size} - 1\"]"),
            _ if self.needs_positive => "[0.25, 2]".into(),
            _ => "[-1, 1]".into(),
        }
    }

    fn buffer(&mut self, slot: &Slot, shape: &str) -> String {
        let (name, is_new) = self.entry(slot);
        if is_new {
            let value = format!(
                "{{ type = \"{}\", shape = [{shape}], uniform = {} }}",
                slot.element,
                self.range(&slot.element)
            );
            self.buffers.push([name.clone(), slot.name.clone(), slot.element.clone(), value]);
        }
        name
    }

    pub fn symbol(&mut self, name: &str, element: &str, length: usize) {
        let plain = name.trim_start_matches("d_").trim_start_matches("c_");
        let start = if length == 1 && is_size(plain, element) {
            format!("fill = {}", sizes::extent(plain, self.rank, &[]))
        } else {
            format!("uniform = {}", self.range(element))
        };
        let _ =
            writeln!(self.symbols, "{} = {{ type = \"{element}\", shape = [{length}], {start} }}", key(name));
    }

    /// A symbol that is or holds a pointer or a texture, which the script has to set.
    pub fn link_symbol(&mut self, name: &str, element: &str) {
        let plain = crate::source::frontend::plain_name(name);
        let own = if element.ends_with('*') { format!("{plain}_values") } else { plain.clone() };
        self.declare(element.trim_end_matches('*'));
        let value = self.value(&own, element);
        self.launches.insert_str(0, &format!("write({plain}, {value});\n"));
        let _ = writeln!(self.symbols, "{} = {{ type = \"{element}\" }}", key(name));
    }

    /// The script, and every table but the ports.
    pub fn tables(&self) -> String {
        let lines = |table: &[[String; 4]]| {
            table.iter().map(|[name, .., value]| format!("{name} = {value}\n")).collect::<String>()
        };
        let mut text = format!(
            "\n# launch(kernel, grid, block, arguments) counts blocks, as CUDA does; a fifth argument is dynamic shared bytes.\n\
             # Loops, swap(a, b) and observe(a) work here too. With no observe, every buffer is compared at the end.\n\
             run = '''\n{}'''\n\n[params]   # `--set name=value` overrides these\n{}",
            self.launches,
            lines(&self.params)
        );
        if !self.structs.is_empty() {
            let _ = write!(text, "\n[structs]   # fields in order\n{}", self.structs.concat());
        }
        let _ = write!(
            text,
            "\n[buffers]   # zero unless given file, fill, values, uniform or normal\n{}",
            lines(&self.buffers)
        );
        if !self.symbols.is_empty() {
            let _ = write!(
                text,
                "\n[symbols]   # __constant__ and __device__ variables; a port takes each as a pointer parameter of that name\n{}",
                self.symbols
            );
        }
        text
    }
}
