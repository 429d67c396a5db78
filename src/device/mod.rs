//! What runs kernels: the back ends, the probes that change how a program rounds, and the verbs of a run.

pub(crate) mod backend;
pub(crate) mod probe;
pub(crate) mod run;
