//! What has become worse or better since an earlier result.

use std::collections::{BTreeMap, BTreeSet};

use super::changes::{BaselineComparison, Change, ChangeKind};
use super::coherence::{name_of, versions};
use super::document::{Document, PlacedRow};
use super::own_limit;
use crate::base::text::words::{distinct, grouped, listed};
use crate::base::text::{scientific, seconds};
use crate::base::verdict::Verdict;
use crate::case::title;
use crate::device::backend::{Device, Math};
use crate::prove::mutate::per_cent;
use crate::speed;

/// An error that grows by less may be another draw of the same rounding, as the measured limit allows.
const GROWTH: f64 = 4.0;

/// A driver may be updated, and that is one of the things that a comparison is for.
fn hardware(device: &Option<Device>) -> Option<(&str, &str)> {
    device.as_ref().map(|device| (device.name.as_str(), device.platform.as_str()))
}

impl BaselineComparison {
    /// A time may grow by the share `allowance`, or by what its noise explains if that is more.
    pub fn new(now: &Document, before: &Document, allowance: f64) -> Self {
        let baseline = listed(before.runs.iter().map(|run| run.title()));
        let mut comparison = Self { baseline, compared: 0, changes: Vec::new() };
        comparison.verdicts(now, before);
        comparison.times(now, before, allowance);
        comparison.mutations(now, before);
        comparison.migrations(now, before);
        comparison.sources(now, before);
        comparison.case_files(now, before);
        comparison.changes.sort_by_key(|change| change.kind);
        comparison
    }

    fn add(&mut self, kind: ChangeKind, subject: &str, before: impl ToString, now: impl ToString) {
        self.changes.push(Change {
            kind,
            subject: subject.to_owned(),
            before: before.to_string(),
            now: now.to_string(),
        });
    }

    fn verdicts(&mut self, now: &Document, before: &Document) {
        let [now, before] = [now, before].map(|document| {
            let runs = grouped(document.rows(), |p| {
                (p.case.title(), &p.row.port, p.row.math.to_string(), hardware(&p.row.device))
            });
            let worst = runs.into_iter().filter_map(|(key, rows)| {
                Some((key, rows.into_iter().max_by_key(|p| p.row.judgement.verdict)?))
            });
            worst.collect::<BTreeMap<_, _>>()
        });
        let subject = |placed: &PlacedRow<'_>| format!("{}: {}", placed.case.title(), placed.subject());
        let class = |placed: &PlacedRow<'_>| {
            placed.row.device.as_ref().map(|device| (device.platform.clone(), device.kind))
        };
        let mut new: BTreeMap<_, _> = now.iter().filter(|(key, _)| !before.contains_key(key)).collect();
        for (key, old) in &before {
            // CI seldom gets the same processor twice, so another of its kind and platform may stand in.
            let stand_in = || {
                new.iter()
                    .find(|(k, p)| (&k.0, k.1, &k.2) == (&key.0, key.1, &key.2) && class(p) == class(old))
            };
            match now.get_key_value(key).or_else(|| stand_in().map(|(key, placed)| (*key, *placed))) {
                Some((key, placed)) => {
                    new.remove(key);
                    self.compared += 1;
                    if let Some(kind) = change(old, placed) {
                        self.add(kind, &subject(placed), state(old), state(placed));
                    }
                }
                None if old.row.judgement.verdict == Verdict::Skipped => {}
                None => self.add(ChangeKind::Lost, &subject(old), state(old), "not run"),
            }
        }
        new.values().for_each(|placed| self.add(ChangeKind::New, &subject(placed), "not run", state(placed)));
    }

    fn times(&mut self, now: &Document, before: &Document, allowance: f64) {
        for (case, size, old) in before.timings() {
            let Some(then) = &old.timed else { continue };
            let on = old.device.as_ref().map(|device| format!(" on {device}")).unwrap_or_default();
            let subject = format!("{}: the time of {}{on}", title(&case.name, &size.variant), old.port);
            let same = now.timings().filter(|(c, s, e)| {
                (&c.name, c.math, &s.parameters, &e.port, hardware(&e.device))
                    == (&case.name, case.math, &size.parameters, &old.port, hardware(&old.device))
            });
            let slowest = same
                .filter_map(|(.., entry)| entry.timed.as_ref())
                .max_by(|a, b| a.wall.median.total_cmp(&b.wall.median));
            let Some(timed) = slowest else {
                self.add(
                    ChangeKind::Lost,
                    &subject,
                    seconds(then.wall.median),
                    "not timed on that device at that size",
                );
                continue;
            };
            self.compared += 1;
            let speed::result::SpeedChange { ratio, limit, .. } =
                speed::change(&then.wall, &timed.wall, allowance);
            if ratio > limit || ratio * limit < 1.0 {
                let shown = format!("{}, {ratio:.2} times as long", seconds(timed.wall.median));
                self.add(
                    if ratio > 1.0 { ChangeKind::Regression } else { ChangeKind::Better },
                    &subject,
                    seconds(then.wall.median),
                    shown,
                );
            }
        }
    }

    fn mutations(&mut self, now: &Document, before: &Document) {
        let [now, before] = [now, before].map(|document| {
            let all = document.runs.iter().flat_map(|run| &run.mutations);
            let scored = all.flat_map(|all| {
                all.ports.iter().filter_map(move |port| {
                    Some(((&all.case, &port.port), (port.score?, port.counts.survived)))
                })
            });
            let mut scored: Vec<_> = scored.collect();
            // Of several, the one with the most survivors stays.
            scored.sort_by_key(|(_, (_, survived))| *survived);
            BTreeMap::from_iter(scored)
        });
        let shown =
            |(score, survived): &(f64, usize)| format!("{}, and {survived} survived", per_cent(*score));
        for (key @ (case, port), old) in &before {
            let subject = format!("{case}: the mutation score of {port}");
            let Some(new) = now.get(key) else {
                self.add(ChangeKind::Lost, &subject, shown(old), "not measured");
                continue;
            };
            self.compared += 1;
            if new == old {
                continue;
            }
            let kind = if new.1 > old.1 {
                ChangeKind::Regression
            } else if new.0 < old.0 {
                ChangeKind::Worse
            } else {
                ChangeKind::Better
            };
            self.add(kind, &subject, shown(old), shown(new));
        }
    }

    fn migrations(&mut self, now: &Document, before: &Document) {
        let [now, before] = [now, before].map(|document| {
            let all = document.runs.iter().flat_map(|run| &run.migrations).filter(|all| all.case.is_none());
            let mut refused = BTreeMap::new();
            for kernel in all.flat_map(|all| all.kernels()) {
                let file = std::path::Path::new(&kernel.file).file_name().unwrap_or_default();
                *refused
                    .entry(format!("{}: the migration of {}", file.display(), kernel.cuda_name))
                    .or_insert(false) |= !kernel.refusals.is_empty();
            }
            refused
        });
        for (subject, was_refused) in &before {
            self.compared += usize::from(now.contains_key(subject));
            match (was_refused, now.get(subject)) {
                (false, Some(true)) => self.add(ChangeKind::Regression, subject, "migrated", "refused"),
                (true, Some(false)) => self.add(ChangeKind::Better, subject, "refused", "migrated"),
                (false, None) => self.add(ChangeKind::Lost, subject, "migrated", "not assessed"),
                _ => {}
            }
        }
    }

    fn sources(&mut self, now: &Document, before: &Document) {
        let now = versions(now);
        for (subject, old) in versions(before) {
            let new = now.get(&subject).into_iter().flatten();
            let changes = distinct(new.flat_map(|(new, _)| old.iter().flat_map(|(old, _)| old.changes(new))));
            if !changes.is_empty() {
                self.add(ChangeKind::Edited, &name_of(subject), "", listed(changes));
            }
        }
    }

    fn case_files(&mut self, now: &Document, before: &Document) {
        let [now, before] = [now, before].map(|document| {
            BTreeSet::from_iter(
                document.cases().filter_map(|(_, case)| Some((&case.name, case.sha256.as_ref()?))),
            )
        });
        let known: BTreeSet<_> = before.iter().map(|(name, _)| name).collect();
        for name in
            distinct(now.difference(&before).map(|(name, _)| name).filter(|name| known.contains(name)))
        {
            let what = "the file, with its scripts and limits, has changed";
            self.add(ChangeKind::Edited, &format!("the case file of {name}"), "", what);
        }
    }
}

fn state(placed: &PlacedRow<'_>) -> String {
    let judgement = &placed.row.judgement;
    let error = judgement
        .relative_l2
        .filter(|&error| error > 0.0)
        .map(|error| format!(", error {}", scientific(error)));
    let emulated = if placed.is_emulated() { ", against an emulated reference" } else { "" };
    let limits = judgement.observations.iter().filter_map(|c| own_limit::limit_of(judgement, &c.name));
    let limits = Some(listed(limits)).filter(|limits| !limits.is_empty());
    let own = limits.map(|limits| format!(", by the case's own tolerance ({limits})"));
    format!("{}{}{}{emulated}", judgement.verdict, error.unwrap_or_default(), own.unwrap_or_default())
}

fn change(old: &PlacedRow<'_>, new: &PlacedRow<'_>) -> Option<ChangeKind> {
    use Verdict::{Diverged, Equivalent, Failed, Identical, Inconclusive, Skipped};
    let (before, now) = (&old.row.judgement, &new.row.judgement);
    let errors = before.relative_l2.zip(now.relative_l2);
    match (before.verdict, now.verdict) {
        (Diverged | Failed, Diverged | Failed) | (Skipped | Inconclusive, Skipped | Inconclusive) => None,
        (_, Diverged | Failed) => Some(ChangeKind::Regression),
        (_, Skipped | Inconclusive) => Some(ChangeKind::Lost),
        // Outside strict mode a compiler is free to round otherwise.
        (Identical, Equivalent) if new.row.math == Math::Strict => Some(ChangeKind::Regression),
        _ if new.is_emulated() && !old.is_emulated() => Some(ChangeKind::Worse),
        _ if own_limit::is_loosened(before, now) => Some(ChangeKind::Worse),
        (Identical, Equivalent) => Some(ChangeKind::Worse),
        (Identical, Identical) => None,
        (Equivalent, Equivalent) => {
            errors.filter(|(before, now)| *now > GROWTH * before).map(|_| ChangeKind::Worse)
        }
        _ => Some(ChangeKind::Better),
    }
}
