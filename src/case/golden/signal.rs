//! Whether a reference's results could tell a wrong port from a right one. Zeros and NaNs agree too easily.

use std::fmt;

use super::{Recorded, RecordedRun};
use crate::case::Case;
use crate::device::run::Purpose;

/// An output is nearly all zero if no more than this share of what is written is not, and that is only a few values.
const LEAST_SHARE: f64 = 0.02;
const ENOUGH_VALUES: u64 = 64;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Silence {
    NothingChanged,
    /// In all that is observed, or else in the named result.
    NoSignal {
        result: Option<String>,
        has_non_finite: bool,
    },
    MostlyNonFinite {
        name: String,
        title: String,
        count: u64,
        of: usize,
    },
}

impl RecordedRun {
    /// Why this run says nothing at all, if so. `result` must carry signal.
    pub fn doubt(&self, result: Option<&str>) -> Option<Silence> {
        let written = || self.observations.iter().filter(|recorded| recorded.observation.written);
        let has_non_finite = written().any(|recorded| recorded.non_finite > 0);
        let is_silent = |name: &&str| !written().any(|r| r.observation.buffer() == *name && r.has_signal);
        if written().next().is_none() {
            Some(Silence::NothingChanged)
        } else if !written().any(|recorded| recorded.has_signal) {
            Some(Silence::NoSignal { result: None, has_non_finite })
        } else {
            result
                .filter(is_silent)
                .map(|name| Silence::NoSignal { result: Some(name.into()), has_non_finite })
        }
    }

    /// As [`Self::doubt`], and also if one output that the case makes a claim about has mostly blown up.
    pub fn silence(&self, case: &Case) -> Option<Silence> {
        let is_blown_up = |recorded: &&Recorded| {
            recorded.is_blown_up() && !case.unchecked.has_buffer(&recorded.observation.name)
        };
        self.doubt(case.result.as_deref()).or_else(|| {
            self.all().filter(|recorded| recorded.purpose == Purpose::Output).find(is_blown_up).map(
                |recorded| Silence::MostlyNonFinite {
                    name: recorded.observation.buffer().into(),
                    title: recorded.observation.title(),
                    count: recorded.non_finite,
                    of: recorded.layout.elements(),
                },
            )
        })
    }

    /// The name of each observation of an output, and whether it has enough values other than zero.
    pub fn outputs(&self) -> Vec<(String, bool)> {
        let outputs =
            self.observations.iter().filter(|recorded| recorded.is_output() && !recorded.is_blown_up());
        outputs.map(|recorded| (recorded.observation.name.clone(), recorded.has_enough_signal())).collect()
    }
}

impl Recorded {
    fn written_elements(&self) -> u64 {
        (self.layout.elements() as u64).saturating_sub(self.untouched)
    }

    pub fn is_blown_up(&self) -> bool {
        self.observation.written && 2 * self.non_finite > self.written_elements()
    }

    /// Floats that stay zero may have had zeros added to them. Integers that nothing writes are taken for flags,
    /// as are those in a struct.
    fn is_output(&self) -> bool {
        let observation = &self.observation;
        if self.layout.scalar.is_float() {
            if self.has_signal { observation.written } else { observation.writable }
        } else {
            let is_field = observation.buffer() != observation.name;
            observation.writable && observation.written && self.written_elements() > 0 && !is_field
        }
    }

    pub fn has_enough_signal(&self) -> bool {
        let values = (self.layout.elements() as u64).saturating_sub(self.zeros + self.non_finite);
        values >= ENOUGH_VALUES || values as f64 > LEAST_SHARE * self.written_elements() as f64
    }
}

impl fmt::Display for Silence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NothingChanged => f.write_str("the reference changed nothing that is observed"),
            Self::NoSignal { result, has_non_finite } => {
                let only = if *has_non_finite { "zeros, NaNs or infinities" } else { "zeros" };
                match result {
                    Some(name) => write!(f, "the reference gave only {only} for the result, `{name}`"),
                    None => write!(
                        f,
                        "the reference gave only {only}; give its inputs values, such as `uniform = [-1, 1]`"
                    ),
                }
            }
            Self::MostlyNonFinite { name, title, count, of } => write!(
                f,
                "{title}: {count} of the reference's {of} values are NaN or infinite, so a wrong port could pass\n\
                 give it inputs with which it stays finite, or add under [unchecked]:\n    buffers = [\"{name}\"]"
            ),
        }
    }
}
