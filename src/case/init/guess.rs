//! Guesses sizes, launches and inputs that are likely to run, and writes them as a case's tables.
//!
//! Every size is given the same value, and every buffer room for their product, so that a wrong guess
//! about which size is which still stays in bounds.

use std::fmt::Write;

use super::key;
use super::signatures::{Signatures, Slot, is_link};
use super::textures::TextureGuess;
use crate::case::script::check_name;
use crate::frontend::KernelOutline;

/// The names that usually give the extent along x, y and z.
const AXIS_NAMES: [&[&str]; 3] =
    [&["nx", "width", "w", "cols", "ncols"], &["ny", "height", "h", "rows", "nrows"], &["nz", "depth"]];

pub(super) struct Guesses<'a> {
    signatures: &'a Signatures<'a>,
    source: &'a str,
    pub has_textures: bool,
    /// The extents of the latest launch's buffers, slowest first.
    shape: Vec<String>,
    needs_positive: bool,
    extent: u32,
    /// The first size, which bounds integers in case they are indices.
    first_size: Option<String>,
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

fn is_integer(element: &str) -> bool {
    element.parse::<crate::array::Scalar>().is_ok_and(|scalar| !scalar.is_float())
}

fn is_size(name: &str, element: &str) -> bool {
    let name = name.to_lowercase();
    let is_named_so = ["m", "k"].contains(&name.as_str())
        || name.starts_with('n')
        || name.starts_with("ld")
        || AXIS_NAMES.concat().contains(&name.as_str())
        || ["size", "count", "len", "dim", "width", "height", "rows", "cols", "pitch", "total"]
            .iter()
            .any(|part| name.contains(part));
    is_integer(element) && !element.ends_with('8') && is_named_so
}

fn sizes(parameters: &[Slot]) -> Vec<&Slot> {
    parameters.iter().filter(|slot| !slot.is_pointer && is_size(&slot.name, &slot.element)).collect()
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
            extent: 0,
            first_size: None,
            launches,
            params: vec![],
            buffers: vec![],
            symbols,
            structs: vec![],
            floats: 0,
        }
    }

    pub fn launch_all(&mut self, kernels: &[(&KernelOutline, String, Vec<Slot>)]) {
        let rank = kernels
            .iter()
            .map(|(kernel, _, parameters)| dimensions(kernel).max(sizes(parameters).len().min(3)))
            .max();
        let rank = rank.unwrap_or(1);
        let widest = kernels.iter().flat_map(|(kernel, ..)| block(kernel)).max().unwrap_or(1);
        self.extent = [1024, 256, 64][rank - 1].max(if rank < 3 { widest } else { 0 });
        for (kernel, instance, parameters) in kernels {
            self.launch(kernel, instance, parameters, rank);
        }
    }

    fn launch(&mut self, kernel: &KernelOutline, instance: &str, parameters: &[Slot], rank: usize) {
        let mut named: Vec<String> = sizes(parameters).into_iter().map(|slot| self.param(slot)).collect();
        if named.is_empty() {
            named.push(self.param(&Slot { name: "n".into(), element: "i32".into(), is_pointer: false }));
        }
        self.first_size.get_or_insert_with(|| named[0].clone());
        let mut axes = Vec::new();
        for (axis, usual) in AXIS_NAMES.iter().enumerate().take(rank) {
            let by_name = named.iter().find(|name| usual.contains(&name.to_lowercase().as_str()));
            axes.push(
                by_name
                    .or(named.iter().find(|name| !axes.contains(*name)))
                    .unwrap_or(&named[axis % named.len()])
                    .clone(),
            );
        }
        let block = block(kernel);
        // A one-dimensional launch is taken to cover a flattened array.
        let flat = axes[..named.len().min(rank)].join(" * ");
        let grid = block.iter().enumerate().map(|(axis, threads)| match axes.get(axis) {
            Some(size) if kernel.axes[axis] => {
                format!("ceil_div({}, {threads})", if dimensions(kernel) == 1 { &flat } else { size })
            }
            _ => "1".into(),
        });
        self.shape = axes.iter().rev().map(|size| format!("\"{size}\"")).collect();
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
        let is_plain = slot.element == "bool" || slot.element.parse::<crate::array::Scalar>().is_ok();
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
            None if is_size(name, element) => self.extent.to_string(),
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
        match &self.first_size.clone() {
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
        let is_whole_size =
            length == 1 && is_size(name.trim_start_matches("d_").trim_start_matches("c_"), element);
        let start = if is_whole_size {
            format!("fill = {}", self.extent)
        } else {
            format!("uniform = {}", self.range(element))
        };
        let _ =
            writeln!(self.symbols, "{} = {{ type = \"{element}\", shape = [{length}], {start} }}", key(name));
    }

    /// A symbol that is or holds a pointer or a texture, which the script has to set.
    pub fn link_symbol(&mut self, name: &str, element: &str) {
        let plain = crate::backend::plain_name(name);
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
        if let Some(size) = &self.first_size {
            let _ = write!(
                text,
                "\n# Also check a size that does not fill the last block:\n# [sets.odd]\n# {size} = {}\n",
                self.extent - 3
            );
        }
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
