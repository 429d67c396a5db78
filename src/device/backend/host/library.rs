//! One loaded build, with what its ELF file says about its variables.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::ops::Range;
use std::process::Command;
use std::sync::Arc;

use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, SectionKind, SymbolKind};
use tempfile::NamedTempFile;

use super::memory::HostAllocation;
use crate::device::backend::BackendError;

const DYNAMIC_SHARED: &str = "portproof_dynamic_shared";
const ATOMIC_MARK: &str = "portproof_atomic_mark";
const ANCHOR: &str = "portproof_shared_anchor";

pub(super) struct Library {
    pub kernels: Vec<EntryPoint>,
    pub symbols: Vec<HostSymbol>,
    /// The program's variables that can change, and their linker names in the same order.
    pub variables: Vec<Arc<HostAllocation>>,
    variable_names: Vec<String>,
    /// The addresses of all its code and data.
    pub image: Range<usize>,
    /// The sections that hold `variables`, and the prelude's own.
    pub data: Vec<Range<usize>>,
    /// What each worker has a copy of, by offset.
    pub locals: Vec<ThreadStorage>,
    anchor: extern "C" fn() -> usize,
    anchor_offset: usize,
    _handle: libloading::Library,
    /// Kept for its line table.
    file: NamedTempFile,
}

pub(super) struct EntryPoint {
    pub run: unsafe extern "C" fn(&ThreadTask),
    pub table: Vec<u8>,
    pub shared_bytes: u64,
    pub has_atomics: bool,
}

pub(super) struct HostSymbol {
    pub span: Range<usize>,
    pub is_writable: bool,
    pub table: Vec<u8>,
}

pub(super) struct ThreadStorage {
    pub span: Range<usize>,
    pub role: SymbolRole,
    /// As the linker has it.
    pub name: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SymbolRole {
    StaticShared,
    DynamicShared,
    /// `threadIdx` and the like.
    Bookkeeping,
}

/// `portproof::Variable`.
#[repr(C)]
struct AddressRange {
    address: *const u8,
    bytes: usize,
}

impl Library {
    pub fn load<Hooks>(
        hooks: &'static Hooks,
        file: NamedTempFile,
        kernels: usize,
        symbols: usize,
    ) -> Result<Self, BackendError> {
        Self::try_load(hooks, file, kernels, symbols).map_err(|cause| {
            BackendError::Unavailable(format!("the host reference cannot load its build: {cause}"))
        })
    }

    fn try_load<Hooks>(
        hooks: &'static Hooks,
        file: NamedTempFile,
        kernels: usize,
        symbols: usize,
    ) -> Result<Self, Box<dyn Error>> {
        let bytes = std::fs::read(&file)?;
        let elf = object::File::parse(&*bytes)?;
        // SAFETY: the file is the prelude and the user's device code, which the user has asked to run.
        let handle = unsafe { libloading::Library::new(file.path()) }?;
        function::<extern "C" fn(&Hooks)>(&handle, "portproof_connect")?(hooks);
        let anchor: extern "C" fn() -> usize = function(&handle, ANCHOR)?;
        let offset_of = |name| {
            elf.symbol_by_name(name).map(|symbol| symbol.address() as usize).ok_or("it has no symbol table")
        };
        let base = anchor as usize - offset_of(ANCHOR)?;
        let span = |base: usize, address: u64, bytes: u64| {
            base + address as usize..base + (address + bytes) as usize
        };

        let is_data = |section: &object::Section| {
            matches!(section.kind(), SectionKind::Data | SectionKind::UninitializedData)
                && section.name().is_ok_and(|name| name == ".data" || name.ends_with("bss"))
        };
        let data: Vec<_> = elf
            .sections()
            .filter(is_data)
            .map(|section| span(base, section.address(), section.size()))
            .collect();
        let is_writable = |address: usize| data.iter().any(|section| section.contains(&address));
        let (mut variables, mut variable_names, mut locals) = (Vec::new(), Vec::new(), Vec::new());
        for symbol in elf.symbols().filter(|symbol| symbol.size() > 0) {
            let (name, at) = (symbol.name()?, span(base, symbol.address(), symbol.size()));
            if symbol.kind() == SymbolKind::Tls {
                let span = span(0, symbol.address(), symbol.size());
                locals.push(ThreadStorage { span, role: role(name), name: name.to_owned() });
            } else if symbol.kind() == SymbolKind::Data
                && is_writable(at.start)
                && role(name) != SymbolRole::Bookkeeping
            {
                variables.push(Arc::new(HostAllocation::new(at)));
                variable_names.push(name.to_owned());
            }
        }
        locals.sort_by_key(|local| local.span.start);

        let extent = |name: &str| function::<extern "C" fn() -> AddressRange>(&handle, name).map(|get| get());
        let table = |name: &str| {
            // SAFETY: PORTPROOF_SYMBOL gives the address and size of a table, which nothing writes.
            extent(&format!("{name}_table"))
                .map(|table| unsafe { std::slice::from_raw_parts(table.address, table.bytes) }.to_vec())
        };
        let shared_uses = shared_uses(&elf);
        let kernel_name = |index| format!("portproof_kernel_{index}");
        let code_of = |index| {
            let code = elf.symbol_by_name(&kernel_name(index));
            code.map_or(0..0, |code| code.address()..code.address() + code.size())
        };
        let codes: Vec<_> = (0..kernels).map(code_of).collect();
        let atomics = atomic_uses(&elf);
        // Any kernel may call a function that was not inlined.
        let has_stray_atomics = atomics.iter().any(|at| !codes.iter().any(|code| code.contains(at)));
        let kernels = codes.into_iter().enumerate().map(|(index, code)| {
            let name = kernel_name(index);
            let has_atomics = has_stray_atomics || atomics.iter().any(|at| code.contains(at));
            let used: HashMap<_, _> = shared_uses.range(code).map(|(_, &variable)| variable).collect();
            Ok(EntryPoint {
                run: function(&handle, &name)?,
                table: table(&name)?,
                shared_bytes: used.values().sum(),
                has_atomics,
            })
        });
        let symbols = (0..symbols).map(|index| {
            let name = format!("portproof_symbol_{index}");
            let span = extent(&name).map(|extent| span(extent.address as usize, 0, extent.bytes as u64))?;
            Ok(HostSymbol { is_writable: is_writable(span.start), span, table: table(&name)? })
        });
        Ok(Self {
            kernels: kernels.collect::<Result<_, libloading::Error>>()?,
            symbols: symbols.collect::<Result<_, libloading::Error>>()?,
            variables,
            variable_names,
            image: span(base, 0, elf.segments().map(|part| part.address() + part.size()).max().unwrap_or(0)),
            data,
            locals,
            anchor,
            anchor_offset: offset_of(DYNAMIC_SHARED)?,
            _handle: handle,
            file,
        })
    }

    /// Where the calling worker's copy of [`Self::locals`] lies.
    pub fn local_span(&self) -> Range<usize> {
        let start = (self.anchor)() - self.anchor_offset;
        start..start + self.locals.last().map_or(0, |local| local.span.end)
    }

    /// Whether a variable holds an address in this build, which would mean nothing in another.
    pub fn points_at_itself(&self) -> bool {
        let words = self.variables.iter().flat_map(|variable| {
            (variable.span.start.next_multiple_of(8)..variable.span.end.saturating_sub(7)).step_by(8)
        });
        // SAFETY: each word is aligned and inside a variable, and no launch is running.
        words.map(|word| unsafe { *(word as *const usize) }).any(|value| self.image.contains(&value))
    }

    /// Copies the variables of another build of the same program. One that a build lacks, it never reads.
    pub fn take_variables_of(&self, other: &Self) {
        let sources: HashMap<_, _> = other.variable_names.iter().zip(&other.variables).collect();
        for (name, to) in self.variable_names.iter().zip(&self.variables) {
            if let Some(from) = sources.get(name).filter(|from| from.span.len() == to.span.len()) {
                let (from, bytes) = (from.span.start as *const u8, to.span.len());
                // SAFETY: both are writable variables of that size, and no launch is running.
                unsafe { from.copy_to_nonoverlapping(to.span.start as *mut u8, bytes) };
            }
        }
    }

    /// The linker name of the variable that holds `address`, and the offset in it.
    pub fn variable_at(&self, address: usize) -> Option<(&str, usize)> {
        let mut named = self.variable_names.iter().zip(&self.variables);
        let (name, variable) = named.find(|(_, variable)| variable.span.contains(&address))?;
        Some((name, address - variable.span.start))
    }

    /// `file:line` of the user's code that holds the instruction before `address`.
    pub fn place(&self, address: usize) -> Option<String> {
        let offset = format!("{:#x}", address.checked_sub(self.image.start + 1)?);
        let output =
            Command::new("addr2line").args(["-i", &offset, "-e"]).arg(self.file.path()).output().ok()?;
        let text = String::from_utf8_lossy(&output.stdout);
        let mut frames = text.lines().map(|frame| frame.split(" (discriminator").next().unwrap_or(frame));
        let is_users = |frame: &&str| {
            !frame.contains("<portproof>") && !frame.contains("<signatures>") && !frame.ends_with(['?'])
        };
        frames.find(is_users).map(|frame| frame.trim_start_matches("./").into())
    }
}

fn function<F: Copy>(handle: &libloading::Library, name: &str) -> Result<F, libloading::Error> {
    // SAFETY: each caller names the type that prelude/threads.h gives the function.
    unsafe { handle.get::<F>(name.as_bytes()) }.map(|function| *function)
}

/// What a thread-local variable is for. The names of the compiler's initialisation guards are mangled `_ZGV`.
fn role(name: &str) -> SymbolRole {
    match name {
        DYNAMIC_SHARED => SymbolRole::DynamicShared,
        _ if ["portproof_", "_ZGV", "__tls_guard", "completed."]
            .iter()
            .any(|start| name.starts_with(start)) =>
        {
            SymbolRole::Bookkeeping
        }
        _ => SymbolRole::StaticShared,
    }
}

/// Each instruction that names a symbol, with that symbol.
fn uses<'data, 'file>(elf: &'file object::File<'data>) -> Vec<(u64, object::Symbol<'data, 'file>)> {
    let code = elf.section_by_name(".text");
    let uses = code.iter().flat_map(ObjectSection::relocations).filter_map(|(at, relocation)| {
        let object::RelocationTarget::Symbol(index) = relocation.target() else { return None };
        Some((at, elf.symbol_by_index(index).ok()?))
    });
    uses.collect()
}

fn atomic_uses(elf: &object::File) -> Vec<u64> {
    uses(elf).into_iter().filter(|(_, symbol)| symbol.name() == Ok(ATOMIC_MARK)).map(|(at, _)| at).collect()
}

/// For each instruction that names a static shared variable, that variable's offset and size.
fn shared_uses(elf: &object::File) -> BTreeMap<u64, (u64, u64)> {
    let uses = uses(elf).into_iter().filter_map(|(at, symbol)| {
        let is_shared =
            symbol.kind() == SymbolKind::Tls && role(symbol.name().ok()?) == SymbolRole::StaticShared;
        is_shared.then(|| (at, (symbol.address(), symbol.size())))
    });
    uses.collect()
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct ThreadTask {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub block_index: [u32; 3],
    pub first_turn: u32,
    /// The thread that has each turn, or null where that is the thread of the same rank.
    pub threads: *const u32,
    pub arguments: *const usize,
}
