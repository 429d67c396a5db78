//! Writes a set of kernels, and all that they reach, as OpenCL C.
//!
//! Each declaration is written when it is first needed, so it comes before its uses. A function is
//! written once for each set of address spaces that it is called with. The first thing that cannot be
//! translated ends the attempt.

mod calls;
mod casts;
mod constructors;
mod declarations;
mod defines;
mod expressions;
mod flow;
mod functions;
mod hoisting;
mod holders;
mod kernels;
mod masking;
mod names;
mod negation;
mod objects;
mod operators;
mod records;
mod signatures;
mod spaces;
mod statements;
mod survey;
mod types;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use self::functions::{Instance, Key};
use self::spaces::{Shared, Spaces};
pub(super) use self::survey::refusals;
use super::builtins::Space;
use super::remark::{Problem, Reason};
use super::source::Source;
use super::text::Code;
use super::tree::*;
use super::{HostVariable, PTX_BRANCH, Parameter};

type Outcome<T> = Result<T, Problem>;

#[derive(Default)]
pub(super) struct Output {
    pub items: Vec<Code>,
    /// The OpenCL name and the parameters of each kernel.
    pub kernels: Vec<(String, Vec<Parameter>)>,
    pub variables: Vec<HostVariable>,
    /// The `// portproof:` lines.
    pub notes: Vec<String>,
    pub support: String,
    /// Declarations that build only if structs are laid out as in CUDA.
    pub layout_checks: String,
    /// The tokens whose values were used. `None` if that could be any.
    pub evaluated: Option<Vec<Span>>,
    /// The numbers that count a shift, each with the width that it must stay below.
    pub shift_counts: Vec<(usize, i128)>,
    pub warnings: BTreeSet<Problem>,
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
    /// Scratch memory for warp operations.
    Lanes,
}

/// The function that is being written.
struct Frame<'a> {
    function: Option<&'a Function>,
    is_kernel: bool,
    spaces: Spaces<'a>,
    /// The names of its variables, and of those that it is given.
    names: HashMap<VariableId, String>,
    /// The variables that it declares itself.
    own: HashSet<VariableId>,
    /// Those in `own` or `names`, by their name in the source.
    namesakes: HashMap<String, HashSet<VariableId>>,
    addressed: HashSet<VariableId>,
    /// See [`Emitter::require_movable`].
    keeps_address: bool,
    needs: BTreeSet<Need>,
    temporaries: HashSet<String>,
    /// The declarations that open its body: of values that need an address, and of outside shared arrays.
    spills: Vec<String>,
    this: String,
    flow: flow::Flow,
    flags: Vec<(String, masking::Role)>,
    exits: masking::Exits,
    /// Holds the result of a work-item that has returned and has barriers still to go through.
    result: Option<String>,
    /// Expressions that have been evaluated ahead, and what stands for them.
    hoisted: HashMap<*const Node, String>,
}

impl<'a> Frame<'a> {
    fn new(function: Option<&'a Function>, spaces: Spaces<'a>) -> Self {
        let (is_kernel, names, own, addressed, needs, temporaries) = Default::default();
        let (spills, this, flow, flags, exits, result, hoisted) = Default::default();
        Self {
            function,
            is_kernel,
            spaces,
            names,
            own,
            namesakes: HashMap::new(),
            addressed,
            keeps_address: false,
            needs,
            temporaries,
            spills,
            this,
            flow,
            flags,
            exits,
            result,
            hoisted,
        }
    }
}

struct Emitter<'a> {
    program: &'a Program,
    source: &'a Source,
    shared: &'a Shared<'a>,
    frame: Frame<'a>,
    output: Output,
    names: names::Names<'a>,
    instances: HashMap<Key, Rc<Instance>>,
    /// The copies of each function so far, by their text.
    copies: Vec<(FunctionId, Code, Rc<Instance>)>,
    /// The names of the records, and whether their definitions are finished.
    records: HashMap<(RecordId, Space), (String, bool)>,
    /// The names of the records that stand for them between host and device.
    plain_records: HashMap<RecordId, String>,
    aliases: HashMap<usize, String>,
    enumerations: HashMap<usize, Vec<String>>,
    /// The names of variables that outlive a call.
    globals: BTreeMap<VariableId, String>,
    /// The names that the host has for those that hold pointers.
    holders: HashMap<VariableId, String>,
    support: BTreeSet<String>,
    warp_support: BTreeSet<String>,
    near_barriers: flow::Nodes,
    index_macros: BTreeSet<String>,
    /// The last call in the user's own code, which stands for any place in the prelude.
    site: usize,
}

/// `kernels` are CUDA names and their functions. For `structs_vary`, see [`spaces`].
pub(super) fn emit(
    program: &Program,
    source: &Source,
    kernels: &[(&str, FunctionId)],
    structs_vary: bool,
) -> Outcome<Output> {
    let shared = Shared::new(program, structs_vary);
    // A struct is written before all that is stored in it has been seen, so go again if that was news.
    loop {
        let known = shared.fields.borrow().len();
        let output = Emitter::new(source, &shared).write_all(kernels);
        if shared.fields.borrow().len() == known {
            return output;
        }
    }
}

impl<'a> Emitter<'a> {
    fn new(source: &'a Source, shared: &'a Shared<'a>) -> Self {
        let (program, frame) = (shared.program, Frame::new(None, Spaces::none(shared)));
        let (output, names) = (
            Output { evaluated: Some(Vec::new()), ..Default::default() },
            names::Names::new(program, source),
        );
        let (instances, copies, records, aliases, enumerations, globals, support, warp_support, site) =
            Default::default();
        Self {
            program,
            source,
            shared,
            frame,
            output,
            names,
            instances,
            copies,
            records,
            plain_records: HashMap::new(),
            holders: HashMap::new(),
            index_macros: BTreeSet::new(),
            aliases,
            enumerations,
            globals,
            support,
            warp_support,
            near_barriers: negation::near_barriers(program),
            site,
        }
    }

    fn write_all(mut self, kernels: &[(&str, FunctionId)]) -> Outcome<Output> {
        let names: Vec<String> = kernels.iter().map(|(name, _)| self.public_name("kernel", name)).collect();
        for (name, &(_, function)) in names.into_iter().zip(kernels) {
            self.site = self.program.functions[function].name_token;
            let parameters = self.kernel(function, &name).map_err(|problem| self.in_users_code(problem))?;
            self.output.kernels.push((name, parameters));
        }
        self.initialiser_kernel()?;
        let indices = self.index_macros.iter().cloned().collect();
        let (builtins, warps) =
            (super::builtins::support(&self.support), super::warps::support(&self.warp_support));
        let has_ptx = [&builtins, &warps].iter().any(|text| text.contains(PTX_BRANCH));
        let switch = if has_ptx { PTX_SWITCH } else { "" }.to_owned();
        self.output.support = [indices, switch, builtins, warps]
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

    /// Writes something that is outside any function.
    fn outside<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.frame, Frame::new(None, Spaces::none(self.shared)));
        let written = write(self);
        self.frame = outer;
        written
    }
}
