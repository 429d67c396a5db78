//! The limits from a case's `[tolerances]` on which a run was judged.

use crate::base::text::scientific;
use crate::base::verdict::{LimitSource, Tolerance, Verdict};
use crate::prove::check::result::{Compared, Judgement};

/// The observations that pass, and differ, under a limit of the user's.
pub(super) fn relied_on(judgement: &Judgement) -> impl Iterator<Item = &Compared> {
    judgement.observations.iter().filter(|c| {
        c.finding.limit_source == Some(LimitSource::User) && c.finding.verdict == Verdict::Equivalent
    })
}

/// A struct's limit is that of its fields.
pub(super) fn limit_of<'a>(judgement: &'a Judgement, observed: &str) -> Option<&'a Tolerance> {
    judgement.tolerances.get(observed).or_else(|| judgement.tolerances.get(observed.split('.').next()?))
}

/// The worst errors of some observations.
pub(super) fn errors(observations: &[&Compared]) -> String {
    let findings = || observations.iter().map(|c| &c.finding);
    let norm = findings().map(|finding| finding.relative_l2.unwrap_or(f64::INFINITY)).fold(0.0, f64::max);
    let element = findings().filter_map(|finding| Some(finding.largest.as_ref()?.error.as_f64()));
    let element = element.reduce(f64::max).map(|error| format!(" and {} in one element", scientific(error)));
    format!("{} in relative L2{}", scientific(norm), element.unwrap_or_default())
}

/// Whether `now` passes on a limit of the user's where `before` had a measured limit, or a tighter one.
pub(super) fn is_loosened(before: &Judgement, now: &Judgement) -> bool {
    let measured = before
        .observations
        .iter()
        .filter(|c| c.finding.limit_source.is_some_and(|source| source != LimitSource::User));
    let measured: std::collections::HashSet<&String> = measured.map(|c| &c.name).collect();
    relied_on(now).any(|c| match limit_of(before, &c.name).zip(limit_of(now, &c.name)) {
        Some((old, new)) => is_looser(old, new),
        None => measured.contains(&c.name),
    })
}

fn is_looser(old: &Tolerance, new: &Tolerance) -> bool {
    bounds(new).into_iter().zip(bounds(old)).any(|(new, old)| new > old)
}

/// What a limit allows in each of its terms.
fn bounds(limit: &Tolerance) -> [f64; 5] {
    let elements = [limit.absolute, limit.relative, limit.ulps.map(|ulps| ulps as f64)];
    // A limit on the norm alone leaves each element free.
    let unsaid = if limit.l2.is_some() && elements == [None; 3] { f64::INFINITY } else { 0.0 };
    let [absolute, relative, ulps] = elements.map(|most| most.unwrap_or(unsaid));
    [absolute, relative, ulps, limit.l2.unwrap_or(f64::INFINITY), f64::from(limit.unordered)]
}

#[cfg(test)]
mod tests {
    use super::{Tolerance, is_looser};

    #[test]
    fn each_way_to_loosen_a_limit_is_seen() {
        let limit = |toml: &str| toml::from_str::<Tolerance>(&toml.replace(';', "\n")).unwrap();
        for (tight, loose) in [
            ("absolute = 1e-3", "absolute = 1e-2"),
            ("relative = 1e-3; l2 = 1.0", "relative = 1e-2; l2 = 1.0"),
            ("ulps = 9", "ulps = 10"),
            ("l2 = 1e-3", "l2 = 1e-2"),
            ("ulps = 9; l2 = 1e-3", "ulps = 9"),
            ("ulps = 9; l2 = 1e-3", "l2 = 1e-3"),
            ("ulps = 9", "ulps = 9; unordered = true"),
        ] {
            let (tight, loose) = (limit(tight), limit(loose));
            assert!(is_looser(&tight, &loose) && !is_looser(&loose, &tight), "{tight} and {loose}");
        }
    }
}
