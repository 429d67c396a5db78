//! Why a pass may say less than it seems to: it rests on the user's own limit, or not everything was checked.
//!
//! Each function gives pairs of a case's name and a sentence.

use std::collections::HashSet;

use super::document::Document;
use super::{kernels, own_limit};
use crate::base::text::words::{distinct, grouped, quoted};
use crate::device::backend::Math;
use crate::prove::check::Reach;

/// One for each port, observation and limit.
pub(super) fn own_limits(document: &Document) -> Vec<(&str, String)> {
    let passing = document.rows().filter(|placed| placed.row.judgement.verdict.passes());
    let relied = passing.flat_map(|placed| {
        let (case, port, judgement) = (placed.case.name.as_str(), &placed.row.port, &placed.row.judgement);
        own_limit::relied_on(judgement).map(move |c| {
            ((case, port, &c.name, own_limit::limit_of(judgement, &c.name).map(ToString::to_string)), c)
        })
    });
    let sentences = grouped(relied, |(key, _)| key.clone()).into_iter().map(|((case, port, name, limit), all)| {
        let errors = own_limit::errors(&Vec::from_iter(all.into_iter().map(|(_, compared)| compared)));
        let limit = limit.map(|limit| format!(" ({limit})")).unwrap_or_default();
        let sentence = format!(
            "{case}: `{port}` passes on `{name}` by the case's own tolerance{limit}, not by a measured limit. \
             Its error is up to {errors}."
        );
        (case, sentence)
    });
    sentences.collect()
}

pub(super) fn not_covered(document: &Document) -> Vec<(&str, String)> {
    distinct(document.cases().flat_map(|(_, case)| {
        let limits = case.replay_limits().into_iter().chain(case.reach.iter().flat_map(Reach::limits));
        limits.map(|limit| (case.name.as_str(), format!("{}: not covered: {limit}", case.name)))
    }))
}

/// The kernels that a stored `migrate` translated, and of which the checks beside it say nothing.
pub(super) fn in_no_case(document: &Document) -> Vec<(&str, String)> {
    let mut kernels = kernels::of(document);
    kernels.retain(|kernel| kernel.case.is_none() && kernel.is_migrated());
    if kernels.is_empty() || document.rows().next().is_none() {
        return Vec::new();
    }
    let names = quoted(kernels.iter().map(|kernel| kernel.name));
    let advice = "`capture` a run that launches them, or write a case with `init`";
    vec![("migration", format!("No case is known to launch these migrated kernels: {names}\n{advice}"))]
}

/// The ports that pass, and that no result has in `math` for some parameter set.
pub(super) fn lacking_mode(document: &Document, math: Math) -> Vec<(&str, String)> {
    let ports = grouped(document.rows(), |p| (p.case.name.as_str(), &p.case.variant, &p.row.port));
    let lacking = ports
        .into_iter()
        .filter(|(_, rows)| rows.iter().all(|p| p.row.math != math && p.row.judgement.verdict.passes()));
    let role = if math == Math::Strict { "where a small fault shows best" } else { "which is what ships" };
    let sentences = grouped(lacking.map(|(key, _)| key), |key| key.0).into_iter().map(|(case, keys)| {
        let ports = quoted(keys.iter().map(|key| key.2));
        (case, format!("{case}: there is no check of {ports} in {math} mode, {role}."))
    });
    sentences.collect()
}

/// The ports that one result left out, and that no other has for that parameter set.
pub(super) fn left_out(document: &Document) -> Vec<(&str, String)> {
    let checked: HashSet<_> =
        document.rows().map(|p| (p.case.name.as_str(), &p.case.variant, &p.row.port)).collect();
    let left_out = document
        .cases()
        .flat_map(|(_, case)| case.left_out.iter().map(|port| (case.name.as_str(), &case.variant, port)))
        .filter(|key| !checked.contains(key));
    let sentences = grouped(left_out, |key| key.0).into_iter().map(|(case, keys)| {
        (case, format!("{case}: `--port` or `--on` left out {}.", quoted(keys.iter().map(|key| key.2))))
    });
    sentences.collect()
}
