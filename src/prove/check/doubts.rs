//! The evidence that a case as a whole lacks, as a pure function of its reach. Any doubt leaves no verdict.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::reach::Reach;
use crate::base::text::words::quoted;
use crate::source::frontend::plain_name;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Doubt {
    UnlaunchedKernels {
        port: String,
        kernels: Vec<String>,
    },
    IdleKernels {
        kernels: Vec<String>,
    },
    /// Parallel directive loops that have never had two iterations.
    UnreachedLoops {
        port: String,
        places: Vec<String>,
    },
    UncapturedKernels {
        kernels: Vec<String>,
        cause: String,
    },
    SilentOutputs {
        buffers: Vec<String>,
    },
    NeverRan {
        names: Vec<String>,
    },
    UnusablePocl {
        cause: String,
    },
    /// The golden has only what the script observes, and no live reference could supply the rest.
    PartialGolden,
    /// The CUDA source races in these kernels, so only single launches of the others were compared.
    Races {
        kernels: Vec<String>,
    },
    /// Likewise, since its results vary on the GPU with no atomics, although no race was found.
    VaryingReference,
}

pub(super) fn doubts(reach: &Reach) -> Vec<Doubt> {
    let mut doubts = Vec::new();
    for port in reach.ports.iter().filter(|port| !port.never_launched.is_empty()) {
        doubts
            .push(Doubt::UnlaunchedKernels { port: port.port.clone(), kernels: port.never_launched.clone() });
    }
    let is_claimed =
        |kernel: &String| reach.unchecked.kernels.iter().all(|name| plain_name(name) != plain_name(kernel));
    let mut by_cause = BTreeMap::<&String, Vec<String>>::new();
    for (kernel, cause) in reach.uncaptured.iter().filter(|(kernel, _)| is_claimed(kernel)) {
        by_cause.entry(cause).or_default().push(kernel.clone());
    }
    for (cause, kernels) in by_cause {
        doubts.push(Doubt::UncapturedKernels { kernels, cause: cause.clone() });
    }
    let mut kernels = reach.idle_kernels.clone();
    kernels.retain(is_claimed);
    if !kernels.is_empty() {
        doubts.push(Doubt::IdleKernels { kernels });
    }
    let mut buffers = reach.silent_outputs.clone();
    buffers.retain(|name| !reach.unchecked.has_buffer(name));
    if !buffers.is_empty() {
        doubts.push(Doubt::SilentOutputs { buffers });
    }
    if reach.lacks_survey && !reach.unchecked.unobserved {
        doubts.push(Doubt::PartialGolden);
    }
    if !reach.never_ran.is_empty() {
        doubts.push(Doubt::NeverRan { names: reach.never_ran.clone() });
    }
    doubts.extend(reach.pocl_problem.clone().map(|cause| Doubt::UnusablePocl { cause }));
    doubts
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let narrow =
            |key: &str, names: &[String]| format!("or add under [unchecked]:\n    {key} = {names:?}");
        match self {
            Self::UnlaunchedKernels { port, kernels } => write!(
                f,
                "the case never launches {}, which the port `{port}` has\nlaunch each kernel in `run`, {}",
                quoted(kernels),
                narrow("kernels", kernels)
            ),
            Self::UnreachedLoops { port, places } => write!(
                f,
                "the case never runs two iterations of the parallel loop at {} in the port `{port}`, so a false mark could pass\n\
                 give it inputs that reach each loop, {}",
                quoted(places),
                narrow("kernels", places)
            ),
            Self::UncapturedKernels { kernels, cause } => write!(
                f,
                "the case cannot vouch for {}, which the program launched: {cause}\ncapture the program again, {}",
                quoted(kernels),
                narrow("kernels", kernels)
            ),
            Self::IdleKernels { kernels } => write!(
                f,
                "no launch of {} changed any memory in the reference, so an empty port would pass\n\
                 give it sizes and inputs with which it does something, {}",
                quoted(kernels),
                narrow("kernels", kernels)
            ),
            Self::SilentOutputs { buffers } => write!(
                f,
                "the reference leaves {} all or nearly all zero, so a wrong port could pass\n\
                 give the inputs values, such as `uniform = [-1, 1]`, {}",
                quoted(buffers),
                narrow("buffers", buffers)
            ),
            Self::Races { kernels } => write!(
                f,
                "the CUDA source races in {}, so its run has no one result to hold a port to\n\
                 mend the source and the port alike, and check again",
                quoted(kernels)
            ),
            Self::VaryingReference => f.write_str(
                "the reference varies from run to run with no atomics, so its run has no one result to hold a port to\n\
                 no race was found in the watched launches; try compute-sanitizer, and look for memory that is read unset",
            ),
            Self::PartialGolden => f.write_str(
                "the golden has only what the script observes, and neither a GPU nor the emulator could supply the other buffers\n\
                 record it again with `record --force`, or add under [unchecked]:\n    unobserved = true",
            ),
            Self::UnusablePocl { cause } => {
                write!(f, "PoCL could run nothing, as {cause}\nor leave it out with `--on`")
            }
            Self::NeverRan { names } => write!(
                f,
                "every run of {} was skipped\n`--port` and `--on` choose what is to be checked",
                quoted(names)
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prove::check::reach::PortReach;

    #[test]
    fn only_the_case_narrows_its_claim() {
        let names = |names: &[&str]| Vec::from_iter(names.iter().map(|&name| name.to_owned()));
        let mut reach = Reach {
            ports: vec![PortReach {
                port: "mine".into(),
                never_launched: names(&["scale"]),
                ..Default::default()
            }],
            idle_kernels: names(&["ns::sum<float, 4>"]),
            silent_outputs: names(&["cells.w"]),
            ..Reach::default()
        };
        assert_eq!(doubts(&reach).len(), 3);
        reach.unchecked.kernels = names(&["ns::sum<float,4>"]);
        reach.unchecked.buffers = names(&["cells"]);
        assert_eq!(
            doubts(&reach),
            [Doubt::UnlaunchedKernels { port: "mine".into(), kernels: names(&["scale"]) }]
        );
    }
}
