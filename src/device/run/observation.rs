//! What a run leaves behind.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Activity, UnobservedArray};
use crate::base::array::Array;
use crate::base::error::Error;
use crate::device::backend::Compiler;

/// One look at an array. Two runs are compared by name and index, never by their launches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Observation {
    pub name: String,
    /// How many observations of this name came before.
    pub index: usize,
    /// When it was made, in the workload's words: "shot 2, step 600".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// False for an input that no kernel changed, which says nothing about a port.
    pub written: bool,
    /// Whether a golden stores the array, or only its fingerprint.
    pub keep: bool,
    /// Whether its buffer started as zeros only because the case gave it no values.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub began_blank: bool,
    /// Whether a kernel had its buffer other than through a pointer to `const`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub writable: bool,
    /// Whether its f32s stand for bfloat16s.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_bfloat: bool,
    /// How many launches came before it.
    #[serde(default)]
    pub launches: u64,
}

impl Observation {
    pub fn of(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            index: 0,
            at: None,
            written: true,
            keep: true,
            began_blank: false,
            writable: false,
            is_bfloat: false,
            launches: 0,
        }
    }

    /// As messages name it.
    pub fn title(&self) -> String {
        format!("`{}`{}", self.name, self.at.as_ref().map(|at| format!(" ({at})")).unwrap_or_default())
    }

    /// Its name without that of a struct's field.
    pub fn buffer(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }

    /// Its name in a folder or archive.
    pub fn key(&self) -> String {
        format!("{}.{}", self.name, self.index)
    }
}

/// The time that launches took, from the first of a batch to the end of its last, by the host's clock.
/// Building, transfers and the workload's own time are not in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Timing {
    pub launches: u64,
    pub seconds: f64,
    /// Grid points updated, if the workload counts them.
    pub points: u64,
    #[serde(default)]
    pub threads: f64,
    /// How often the workload read results back, as it does to steer by them.
    #[serde(default)]
    pub reads: u64,
    /// For another run to leave the device. It is no part of `seconds`.
    #[serde(skip)]
    pub waited: std::time::Duration,
}

impl Timing {
    /// Whether the run can well be made a few more times. Counts decide that, unless its threads are very
    /// slow, so that a busy machine runs the same checks as an idle one.
    pub fn is_cheap(&self) -> bool {
        self.launches <= 20_000 && self.threads <= 2e8 && self.seconds <= 10.0
    }

    pub fn gpoints_per_second(&self) -> Option<f64> {
        (self.points > 0 && self.seconds > 0.0).then(|| self.points as f64 / self.seconds / 1e9)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub compiler: Compiler,
    pub observations: Vec<Observation>,
    pub unobserved: Vec<UnobservedArray>,
    pub timing: Timing,
    /// The kernels that were launched.
    pub kernels: Vec<Activity>,
    /// Every kernel of the program, by the program's own names.
    pub known_kernels: Vec<String>,
    /// The buffers that the case gave no values, and that kernels could write.
    pub blank_outputs: Vec<String>,
    /// Those that kernels had only through pointers to `const`. OpenCL tells of none.
    pub blank_inputs: Vec<String>,
    /// The buffers that were given values and that no kernel changed, if the run looked for them.
    pub inputs: Vec<String>,
    /// Warnings about the program that ran.
    pub notes: Vec<String>,
}

impl Outcome {
    /// Observed or not.
    pub fn all(&self) -> impl Iterator<Item = &Observation> {
        self.observations.iter().chain(self.unobserved.iter().map(|array| &array.observation))
    }

    pub fn keys(&self) -> HashSet<String> {
        self.all().map(Observation::key).collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Progress {
    /// What starts now, worded to follow "while".
    pub doing: String,
    pub fraction: Option<f64>,
}

/// Takes observations as they are made, so that a run holds none of them in memory.
pub(crate) trait Listener {
    fn observe(&mut self, observation: &Observation, array: &Array) -> Result<(), Error>;
    fn progress(&mut self, progress: Progress);
}

/// Keeps observations in memory, for a run that makes few. Its clones share them.
#[derive(Clone, Default)]
pub(crate) struct Collector {
    arrays: Rc<RefCell<HashMap<(String, usize), Array>>>,
    on_progress: Option<Rc<dyn Fn(Progress)>>,
}

impl Collector {
    pub fn reporting_to(on_progress: impl Fn(Progress) + 'static) -> Self {
        Self { arrays: Rc::default(), on_progress: Some(Rc::new(on_progress)) }
    }

    pub fn array(&self, name: &str, index: usize) -> Option<Array> {
        self.arrays.borrow().get(&(name.to_owned(), index)).cloned()
    }
}

impl Listener for Collector {
    fn observe(&mut self, observation: &Observation, array: &Array) -> Result<(), Error> {
        self.arrays.borrow_mut().insert((observation.name.clone(), observation.index), array.clone());
        Ok(())
    }

    fn progress(&mut self, progress: Progress) {
        self.on_progress.iter().for_each(|report| report(progress.clone()));
    }
}
