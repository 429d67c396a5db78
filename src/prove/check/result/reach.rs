//! The reach of a check, in words.

use crate::base::text::words::{counted, listed, quoted};
use crate::prove::check::{PortReach, Reach, Sanitizing};

impl PortReach {
    /// What ran, in one line.
    pub(crate) fn summary(&self) -> Option<String> {
        if self.kernels == 0 {
            return None;
        }
        let mut parts = vec![format!("{} of {} launched", self.launched(), counted(self.kernels, "kernel"))];
        if self.lines.as_ref().is_some_and(crate::job::lines::Lines::all_ran) {
            parts.push("every line ran".into());
        }
        parts.extend(match self.sanitizing {
            Some(Sanitizing::Whole) => Some("sanitized".into()),
            Some(Sanitizing::Sampled) => Some("sanitized in part".into()),
            Some(Sanitizing::Exempt | Sanitizing::Declined) | None => None,
        });
        Some(format!("`{}`: {}", self.port, parts.join("; ")))
    }

    fn launched(&self) -> usize {
        self.kernels.saturating_sub(self.unlaunched.len())
    }

    fn limits(&self) -> Vec<String> {
        let (port, mut limits) = (&self.port, Vec::new());
        // The others are named in a doubt.
        let left_out = quoted(self.unlaunched.iter().filter(|kernel| !self.never_launched.contains(kernel)));
        if !left_out.is_empty() {
            limits.push(format!("these kernels of `{port}` were not launched in this check: {left_out}"));
        }
        if let Some(lines) = &self.lines {
            if !lines.unreached.is_empty() {
                let unless = match quoted(&self.sets_without_lines) {
                    sets if sets.is_empty() => sets,
                    sets => format!(" (unless in the set {sets}, which is too long to watch)"),
                };
                limits.push(format!("code of `{port}` that never ran{unless}: {lines}"));
            }
            let unwatched = quoted(lines.unwatched.iter().chain(&lines.unwatched_arms));
            if !unwatched.is_empty() {
                limits.push(format!("which lines of `{port}` ran is not known in {unwatched}"));
            }
        }
        if let Some(why) = &self.lines_problem {
            limits.push(format!("which lines of `{port}` ran is not known: {why}"));
        }
        if !self.uncompared.is_empty() {
            let names = quoted(&self.uncompared);
            limits.push(format!(
                "the reference also writes {names}; observe what is to be compared for `{port}`"
            ));
        }
        if self.sanitizing == Some(Sanitizing::Declined) {
            limits.push(format!("`--no-sanitize`: races and stray reads were not looked for in `{port}`"));
        }
        limits
    }
}

impl Reach {
    /// What the verdicts say nothing of, a sentence each.
    pub(crate) fn limits(&self) -> Vec<String> {
        let mut limits = self.gaps.clone();
        if !self.unlaunched_in_source.is_empty() {
            let noun = if self.unlaunched_in_source.len() == 1 { "kernel" } else { "kernels" };
            limits.push(format!("the case never launches the {noun} {}", quoted(&self.unlaunched_in_source)));
        }
        limits.extend(self.ports.iter().flat_map(PortReach::limits));
        let unchecked = self.unchecked_names();
        if !unchecked.is_empty() {
            limits.push(format!("the case lists these under [unchecked]: {}", listed(unchecked)));
        }
        if self.lacks_survey && self.unchecked.unobserved {
            limits.push(
                "the golden has only what the script observes; `record --force` adds the other buffers and dirty runs"
                    .into(),
            );
        }
        limits
    }

    fn unchecked_names(&self) -> Vec<String> {
        let names = self.unchecked.kernels.iter().chain(&self.unchecked.buffers);
        let launches = self.unchecked.launches.then(|| "the number of launches".to_owned());
        names.map(|name| format!("`{name}`")).chain(launches).collect()
    }
}

/// The reach of all cases as clauses of a conclusion.
pub(super) fn clauses(reaches: &[&Reach]) -> Vec<String> {
    let ports = || reaches.iter().flat_map(|reach| &reach.ports);
    let mut clauses = Vec::new();
    let kernels: usize = ports().map(|port| port.kernels).sum();
    if kernels > 0 {
        let launched: usize = ports().map(PortReach::launched).sum();
        clauses.push(format!("{launched} of {} launched", counted(kernels, "kernel")));
    }
    let unreached: Vec<_> =
        ports().filter_map(|port| port.lines.as_ref()).filter(|lines| !lines.unreached.is_empty()).collect();
    match unreached[..] {
        [] => {}
        [one] if one.to_string().len() <= 40 => clauses.push(format!("never ran: {one}")),
        _ => clauses.push("some lines never ran".into()),
    }
    let left_out = listed(reaches.iter().flat_map(|reach| &reach.left_out));
    if !left_out.is_empty() {
        clauses.push(format!("left out: {left_out}"));
    }
    if ports().any(|port| port.sanitizing == Some(Sanitizing::Declined)) {
        clauses.push("not sanitized".into());
    }
    if reaches.iter().any(|reach| !reach.unchecked_names().is_empty()) {
        clauses.push("narrowed by [unchecked]".into());
    }
    clauses
}
