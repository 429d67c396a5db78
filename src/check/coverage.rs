//! The kernels of a CUDA source that its case never launches, and that a pass therefore says nothing of.

use std::collections::BTreeSet;

use crate::backend::{Api, Selector};
use crate::case::Case;
use crate::frontend;
use crate::report::{CaseReport, NOT_COVERED};

/// Notes them in the first of `checked` that ran. A kernel that any of the parameter `sets` launches is covered.
/// Nothing is said of a source whose kernels the front end cannot list.
pub(crate) fn note_unlaunched(sets: &[Case], checked: &mut [CaseReport]) {
    let Some(report) = checked.iter_mut().find(|report| !report.results.is_empty()) else { return };
    // A port that is a program has no device, and the reference launches the same kernels on any.
    let device = report.results.iter().find_map(|row| row.device.clone());
    let Some(device) = device.or_else(|| Selector::any(Api::Host).first().ok()) else { return };
    let launched: Vec<String> =
        sets.iter().flat_map(|case| case.workload.needs(None, &device).kernels).collect();
    let mut sources = Vec::new();
    for case in sets {
        if !sources.contains(&&case.reference.sources) {
            sources.push(&case.reference.sources);
        }
    }
    let codes = sources.into_iter().filter_map(|sources| frontend::device_code(sources).ok());
    let kernels = codes.filter(|code| code.lists_are_complete).flat_map(|code| code.kernels).collect();
    let names: Vec<String> = unlaunched(&kernels, &launched).map(|name| format!("`{name}`")).collect();
    if !names.is_empty() && !launched.is_empty() {
        let noun = if names.len() == 1 { "kernel" } else { "kernels" };
        report.notes.push(format!("{NOT_COVERED}the case never launches the {noun} {}", names.join(", ")));
    }
}

fn unlaunched<'a>(kernels: &'a BTreeSet<String>, launched: &[String]) -> impl Iterator<Item = &'a String> {
    let last = |name: &str| name.rsplit("::").next().unwrap_or(name).to_owned();
    let plain = launched.iter().map(|name| name.split('<').next().unwrap_or(name).replace(' ', ""));
    let (exact, others): (BTreeSet<String>, BTreeSet<String>) =
        plain.map(|name| name.trim_start_matches("::").to_owned()).partition(|name| kernels.contains(name));
    // `using`, and inline or unnamed namespaces, let a launch name a kernel otherwise than its definition does.
    let others: BTreeSet<String> = others.iter().map(|name| last(name)).collect();
    kernels.iter().filter(move |name| !exact.contains(*name) && !others.contains(&last(name)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_instance_covers_its_template_but_not_a_namesake_in_another_namespace() {
        let kernels = ["a::sum", "b::sum", "v1::step", "idle"].map(String::from).into();
        let launched = ["::a::sum <ns::T, 4>", "step"].map(String::from);
        assert_eq!(Vec::from_iter(super::unlaunched(&kernels, &launched)), ["b::sum", "idle"]);
    }
}
