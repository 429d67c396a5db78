//! What runs kernels: the back ends, the probes that change how a program rounds, and the verbs of a run.

mod api;
pub(crate) mod backend;
pub(crate) mod probe;
pub(crate) mod recast;
pub(crate) mod run;
