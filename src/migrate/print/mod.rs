//! Writes a set of kernels, and all that they reach, as OpenCL C.
//!
//! Each declaration is written when it is first needed, so it comes before its uses. A function is analysed, lowered
//! and written once for each set of address spaces that it is called with. [`text`] then lays the code out as the
//! author did, and [`assemble`] checks the file. The first thing that cannot be translated ends the attempt.

mod assemble;
mod bit_fields;
mod calls;
mod casts;
mod constructors;
mod containers;
mod declarations;
mod defines;
mod expressions;
mod functions;
mod kernels;
mod lowered;
mod messages;
mod names;
mod objects;
mod operators;
mod records;
mod signatures;
mod statements;
mod survey;
mod text;
mod types;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

pub(super) use self::assemble::assemble;
use self::functions::{Instance, Key};
pub(super) use self::survey::refusals;
use self::text::Pieces;
use super::analysis::Analysis;
use super::analysis::flow::Flow;
use super::analysis::spaces::{ProgramSpaces, Spaces, StructCopies};
use super::builtins::Space;
use super::remark::{Problem, Reason, Refusable};
use super::source::Source;
use super::tree::*;
use super::{HostVariable, Needs, PortParameter};
use crate::source::manifest::{Note, PTX_BRANCH};

#[derive(Default)]
pub(super) struct Printed {
    pub items: Vec<Pieces>,
    /// The OpenCL name and the parameters of each kernel.
    pub kernels: Vec<(String, Vec<PortParameter>)>,
    pub variables: Vec<HostVariable>,
    pub notes: Vec<Note>,
    pub support: String,
    /// Declarations that build only if structs are laid out as in CUDA.
    pub layout_checks: String,
    /// The tokens whose values were used. `None` if that could be any.
    pub evaluated: Option<Vec<Span>>,
    /// The numbers that count a shift, each with the width that it must stay below.
    pub shift_counts: Vec<(usize, i128)>,
    pub warnings: BTreeSet<Problem>,
    /// The number types that have a form which may alias others.
    aliasing: BTreeSet<&'static str>,
    /// What the last kernel's code does not show of its needs.
    launch: Needs,
}

/// What stays the same, whichever kernels are written.
pub(super) struct PrinterInput<'a> {
    program: &'a DeviceProgram,
    source: &'a Source,
    analysis: &'a Analysis,
    authors: names::AuthorNames<'a>,
}

impl<'a> PrinterInput<'a> {
    pub fn new(program: &'a DeviceProgram, source: &'a Source, analysis: &'a Analysis) -> Self {
        Self { program, source, analysis, authors: names::AuthorNames::new(program, source) }
    }
}

/// Decides between the two forms of a support function that is one instruction on NVIDIA's cards.
const PTX_SWITCH: &str = "\
// NVIDIA's compiler takes PTX, which is faster and means the same. Cards before Pascal need -DPORTPROOF_PTX=0.
#if defined(__NV_CL_C_VERSION) && !defined(PORTPROOF_PTX)
#define PORTPROOF_PTX 1
#endif";

/// What a helper is given besides its own parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Variable(VariableId),
    DynamicShared,
    Messages,
    /// Scratch memory for warp operations.
    Lanes,
}

/// The function that is being written.
#[derive(Default)]
struct Frame<'a> {
    function: Option<&'a Function>,
    is_kernel: bool,
    /// The names of its variables, and of those that it is given.
    names: HashMap<VariableId, String>,
    /// The variables that it declares itself.
    own: HashSet<VariableId>,
    /// Those in `own` or `names`, by their name in the source.
    namesakes: HashMap<String, HashSet<VariableId>>,
    addressed: HashSet<VariableId>,
    /// See [`Printer::require_movable`].
    keeps_address: bool,
    needs: BTreeSet<Need>,
    temporaries: HashSet<String>,
    /// The declarations that open its body: of values that need an address, and of outside shared arrays.
    spills: Vec<String>,
    this: String,
    flow: Flow,
    /// The names of the variables and labels that passes added.
    added_names: HashMap<Temporary, String>,
}

struct Printer<'a> {
    program: &'a DeviceProgram,
    source: &'a Source,
    analysis: &'a Analysis,
    shared: &'a ProgramSpaces<'a>,
    frame: Frame<'a>,
    /// Those of the function that is being written.
    spaces: Spaces<'a>,
    output: Printed,
    names: names::Names<'a>,
    instances: HashMap<Key, Rc<Instance>>,
    /// The copies of each function so far, by their text.
    copies: Vec<(FunctionId, Pieces, Rc<Instance>)>,
    /// The names of the records, and whether their definitions are finished.
    records: HashMap<(RecordId, Space), (String, bool)>,
    /// The names of the records that stand for them between host and device.
    plain_records: HashMap<RecordId, String>,
    aliases: HashMap<usize, String>,
    enumerations: HashMap<usize, Vec<String>>,
    /// The names of variables that outlive a call.
    globals: BTreeMap<VariableId, String>,
    /// The names that the host has for those that work-items copy.
    containers: HashMap<VariableId, String>,
    support: BTreeSet<String>,
    warp_support: BTreeSet<String>,
    /// The lines that define macros and types before all else.
    definitions: BTreeSet<String>,
    /// The last call in the user's own code, which stands for any place in the prelude.
    site: usize,
    /// The largest block that any kernel may be launched with.
    most_threads: u64,
    /// Whether a loop may add or multiply floats from pass to pass.
    has_float_loops: bool,
}

/// `kernels` are CUDA names and their functions.
pub(super) fn print(
    input: &PrinterInput,
    kernels: &[(&str, FunctionId)],
    copies: StructCopies,
) -> Refusable<Printed> {
    let shared = ProgramSpaces::new(input.program, input.analysis, copies);
    // A struct is written before all that is stored in it has been seen, so go again if that was news.
    loop {
        let known = shared.fields.borrow().len();
        let output = Printer::new(input, &shared).write_all(kernels);
        if shared.fields.borrow().len() == known {
            return output;
        }
    }
}

impl<'a> Printer<'a> {
    fn new(input: &'a PrinterInput<'a>, shared: &'a ProgramSpaces<'a>) -> Self {
        Self {
            program: input.program,
            source: input.source,
            analysis: input.analysis,
            shared,
            frame: Frame::default(),
            spaces: Spaces::none(shared),
            output: Printed { evaluated: Some(Vec::new()), ..Default::default() },
            names: names::Names::new(&input.authors),
            instances: HashMap::new(),
            copies: Vec::new(),
            records: HashMap::new(),
            plain_records: HashMap::new(),
            aliases: HashMap::new(),
            enumerations: HashMap::new(),
            globals: BTreeMap::new(),
            containers: HashMap::new(),
            support: BTreeSet::new(),
            warp_support: BTreeSet::new(),

            definitions: BTreeSet::new(),
            site: 0,
            most_threads: 0,
            has_float_loops: false,
        }
    }

    fn write_all(mut self, kernels: &[(&str, FunctionId)]) -> Refusable<Printed> {
        let names: Vec<String> = kernels
            .iter()
            .map(|(name, _)| self.public_name(name, |cuda, own| Note::Kernel { cuda, own }))
            .collect();
        for (name, &(_, function)) in names.into_iter().zip(kernels) {
            self.site = self.program.functions[function].name_token;
            let parameters = self
                .outside(|printer| printer.kernel(function, &name))
                .map_err(|problem| self.in_users_code(problem))?;
            self.output.kernels.push((name, parameters));
        }
        self.initialiser_kernel()?;
        self.output.notes.push(Note::CpuForm);
        let mut indices: String = self.definitions.iter().cloned().collect();
        indices += &super::warps::kernel_attributes(&self.warp_support, self.most_threads);
        if !self.output.aliasing.is_empty() {
            indices += "\n// CUDA reaches memory through pointers that are cast, where OpenCL takes unlike types never to meet.\n";
            let typedef =
                |number| format!("typedef {number} __attribute__((may_alias)) aliasing_{number};\n");
            indices.extend(self.output.aliasing.iter().map(typedef));
        }
        let (builtins, warps) =
            (super::builtins::support(&self.support), super::warps::support(&self.warp_support));
        let has_ptx = [&builtins, &warps].iter().any(|text| text.contains(PTX_BRANCH));
        let switch = if has_ptx { PTX_SWITCH } else { "" }.to_owned();
        let in_order = if self.has_float_loops { super::warps::SUMS_IN_ORDER } else { "" }.to_owned();
        self.output.support = [indices.trim_start().to_owned(), switch, builtins, warps, in_order]
            .iter()
            .filter(|text| !text.is_empty())
            .map(|text| format!("{}\n\n", text.trim_end()))
            .collect();
        Ok(self.output)
    }

    fn in_users_code(&self, problem: Problem) -> Problem {
        Problem { at: if self.source.is_users(problem.at) { problem.at } else { self.site }, ..problem }
    }

    fn warn(&mut self, reason: Reason, at: usize, message: &str) {
        self.output.warnings.insert(self.in_users_code(reason.at(at, message)));
    }

    /// Writes something apart from the present function: another function, or something at file scope.
    fn outside<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let frame = std::mem::take(&mut self.frame);
        let spaces = std::mem::replace(&mut self.spaces, Spaces::none(self.shared));
        let written = write(self);
        (self.frame, self.spaces) = (frame, spaces);
        written
    }

    fn is_for_runtime(&self) -> bool {
        self.program.launcher == Launcher::Runtime
    }

    fn is_in_constructor(&self) -> bool {
        self.frame.function.is_some_and(|function| function.is_constructor)
    }
}
