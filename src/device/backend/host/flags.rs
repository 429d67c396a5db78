//! What nvcc's and NVRTC's flags mean here. A flag is honoured, known to change no result, or declined.

use crate::device::backend::{BackendError, Math, Program};
use crate::device::probe::{Probe, Schedule};
use crate::source::sources::Sources;

const HARMLESS_SWITCHES: &[&str] = &[
    "O0",
    "O1",
    "O2",
    "O3",
    "g",
    "w",
    "disable-warnings",
    "lineinfo",
    "generate-line-info",
    "restrict",
    "expt-relaxed-constexpr",
    "expt-extended-lambda",
    "extended-lambda",
    "extra-device-vectorization",
    "default-device",
    "device-as-default-execution-space",
    "Wno-deprecated-gpu-targets",
    "m64",
    "dc",
    "device-c",
];
const HARMLESS_SETTINGS: &[&str] = &[
    "O",
    "optimize",
    "arch",
    "gpu-architecture",
    "code",
    "gpu-code",
    "gencode",
    "generate-code",
    "maxrregcount",
    "rdc",
    "relocatable-device-code",
    "dopt",
    "diag-suppress",
    "diag-warn",
];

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
}

impl BuildOptions {
    pub fn of(program: &Program) -> Result<Self, BackendError> {
        if program.math == Math::Fast {
            return Err(BackendError::Unsupported(
                "the host reference cannot play the GPU's fast-math approximations; use strict or default maths"
                    .into(),
            ));
        }
        let truncates = program.probe == Some(Probe::Truncating);
        let schedule = match program.probe {
            Some(Probe::Order(schedule)) => Some(schedule),
            // The rounding mode belongs to a thread, so the launching thread runs every block.
            _ => truncates.then_some(Schedule::Forward),
        };
        let mut options = Self {
            sources: program.sources.clone(),
            standard: "c++17",
            contract: program.math == Math::Default,
            is_watched: matches!(program.probe, None | Some(Probe::Order(_))),
            truncates,
            schedule,
        };
        let mut flags = program.flags.iter().map(|flag| flag.trim());
        while let Some(flag) = flags.next() {
            let declined = || {
                BackendError::Unsupported(format!(
                    "the host reference cannot vouch for a build with `{flag}`; remove it, or use a GPU"
                ))
            };
            let word = flag.strip_prefix("--").or(flag.strip_prefix('-')).ok_or_else(declined)?;
            if HARMLESS_SWITCHES.contains(&word) {
                continue;
            }
            let (name, value) = if word.len() > 1 && word.starts_with(['D', 'U', 'I']) {
                (&word[..1], word[1..].trim_start_matches(['=', ' ']))
            } else {
                word.split_once(['=', ' ']).or_else(|| Some((word, flags.next()?))).ok_or_else(declined)?
            };
            options.set(name, value, program.math).ok_or_else(declined)?;
        }
        Ok(options)
    }

    fn set(&mut self, name: &str, value: &str, math: Math) -> Option<()> {
        match (name, value) {
            ("D" | "define-macro", _) => {
                let (name, value) = value.split_once('=').unwrap_or((value, "1"));
                self.sources.defines.push((name.into(), value.into()));
            }
            ("U" | "undefine-macro", _) => self.sources.defines.retain(|(name, _)| name != value),
            ("I" | "include-path", _) => self.sources.include_dirs.push(value.into()),
            // The prelude needs C++17, which gives older programs the same meaning.
            ("std", "c++03" | "c++11" | "c++14" | "c++17") => self.standard = "c++17",
            ("std", "c++20") => self.standard = "c++20",
            ("fmad", "true" | "false") => self.contract = value == "true" && math == Math::Default,
            ("ftz", "false") | ("prec-div" | "prec-sqrt", "true") => {}
            ("Xptxas" | "ptxas-options", "-v" | "--verbose") => {}
            _ => HARMLESS_SETTINGS.contains(&name).then_some(())?,
        }
        Some(())
    }
}
