//! What nvcc's flags mean here. A flag is honoured, known to change no result, or declined.

use crate::device::backend::{BackendError, Math, Program};
use crate::device::probe::{Probe, Schedule};
use crate::source::options::{self, Dialect, Effect};
use crate::source::sources::Sources;

#[derive(Debug)]
pub(super) struct BuildOptions {
    /// The program's sources, with the flags' defines and include folders.
    pub sources: Sources,
    pub standard: &'static str,
    /// Whether a multiply and an add may be fused.
    pub contract: bool,
    /// An edited source is not watched for races, since the source as written has been.
    pub is_watched: bool,
    /// The order that a probe asks for.
    pub schedule: Option<Schedule>,
    pub truncates: bool,
    pub lists_races: bool,
}

impl BuildOptions {
    pub fn of(program: &Program) -> Result<Self, BackendError> {
        if program.math == Math::Fast {
            return Err(BackendError::Unsupported(
                "the host reference cannot play the GPU's fast-math approximations; use strict or default maths".into(),
            ));
        }
        let (mut sources, mut contract) = (program.sources.clone(), program.math == Math::Default);
        let flags = options::apply(&program.flags, Dialect::Nvcc, ".".as_ref(), &mut sources);
        for flag in flags.map_err(BackendError::Unsupported)? {
            match (flag.effect, flag.name.as_str(), flag.value.as_str()) {
                (Effect::Rounding, "fmad", "false") => contract = false,
                (Effect::Rounding, "ftz", "false")
                | (Effect::Rounding, "fmad" | "prec-div" | "prec-sqrt", "true") => {}
                (Effect::Harmless | Effect::Target, ..) => {}
                _ => {
                    return Err(BackendError::Unsupported(format!(
                        "the host reference cannot vouch for a build with `{}`; use `--math strict`, or a GPU",
                        flag.written
                    )));
                }
            }
        }
        let truncates = program.probe == Some(Probe::Truncating);
        let schedule = match program.probe {
            Some(Probe::Order(schedule)) => Some(schedule),
            // The rounding mode belongs to a thread, so the launching thread runs every block.
            _ => truncates.then_some(Schedule::Forward),
        };
        Ok(Self {
            // The prelude needs C++17, which gives older programs the same meaning.
            standard: if sources.predefined("__cplusplus") == Some("202002L") { "c++20" } else { "c++17" },
            sources,
            contract,
            is_watched: matches!(program.probe, None | Some(Probe::Order(_) | Probe::Races)),
            lists_races: program.probe == Some(Probe::Races),
            truncates,
            schedule,
        })
    }
}
