//! Reports that merge results. Each format is a function of them: it runs nothing, and reaches no verdict of its own.
//!
//! [`stored`] gives runs, [`document`] merges them, and [`outcome`] says how the whole ends.
//! [`kernels`] sorts the same results by kernel, and [`page`] lays that out for HTML and Markdown.

mod baseline;
pub(crate) mod changes;
mod coherence;
mod document;
mod format;
mod items;
mod junit;
mod kernels;
mod markdown;
pub(crate) mod migration;
mod outcome;
mod own_limit;
mod page;
pub(crate) mod run;
mod scope;
pub(crate) mod stored;
mod upgrade;

pub(crate) use changes::BaselineComparison;
pub(crate) use document::Document;
pub(crate) use format::ReportFormat;
pub(crate) use outcome::ReportOutcome;
pub(crate) use run::StoredRun;
