//! The commands that reach a verdict. Each owns the type of its result.

pub(crate) mod application;
pub(crate) mod check;
pub(crate) mod compare;
pub(crate) mod explain;
pub(crate) mod mutate;
pub(crate) mod sanitize;

use self::check::CheckOptions;
use self::check::result::CaseReport;
use crate::base::error::Error;
use crate::case::Case;
use crate::job::Runner;

/// As [`check::check`], for a case of either kind.
pub(crate) fn check_case(
    sets: &[Case],
    chosen: &dyn Fn(usize) -> bool,
    options: &CheckOptions,
    runner: &Runner,
) -> Result<Vec<CaseReport>, Error> {
    if sets.iter().any(|case| case.application.is_some()) {
        application::check(sets, chosen, options, runner)
    } else {
        check::check(sets, chosen, options, runner)
    }
}
