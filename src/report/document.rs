//! The runs of a report, merged. Every format is a function of this, and its JSON is this.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::changes::BaselineComparison;
use super::run::StoredRun;
use crate::base::digest;
use crate::prove::check::result::figure::Drawings;
use crate::prove::check::result::{CaseReport, Row};
use crate::prove::explain::Explanation;
use crate::speed::result::{BenchedCase, Entry, Size};

/// The most that pictures may take, so that a report of any number of results can be sent and opened.
const PICTURE_BYTES: usize = 9 << 20;
/// About what the axes and colour bars of one view take on the page.
const VIEW_BYTES: usize = 7 << 10;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Document {
    pub runs: Vec<StoredRun>,
    pub comparisons: Vec<BaselineComparison>,
    pub drawings: Drawings,
}

/// A row, and where it is from.
#[derive(Clone, Copy)]
pub(crate) struct PlacedRow<'a> {
    pub run: &'a StoredRun,
    pub case: &'a CaseReport,
    pub row: &'a Row,
}

impl<'a> PlacedRow<'a> {
    pub fn is_emulated(&self) -> bool {
        self.case.reference.as_ref().is_some_and(|reference| reference.origin.emulated)
    }

    pub fn is_of_an_application(&self) -> bool {
        self.case.reference.as_ref().is_some_and(|reference| reference.origin.api.is_none())
    }

    /// The port, the device and the mode.
    pub fn subject(&self) -> String {
        let on = self.row.device.as_ref().map(|device| format!(" on {device}")).unwrap_or_default();
        format!("{}{on}, {} mode", self.row.port, self.row.math)
    }

    pub fn explanation(&self) -> Option<&'a Explanation> {
        let Self { run, case, row } = self;
        run.explanations.iter().find(|Explanation { name, variant, result, .. }| {
            (name, variant, &result.port, &result.device, result.math)
                == (&case.name, &case.variant, &row.port, &row.device, row.math)
        })
    }
}

impl Document {
    /// A run that comes twice, as in a file and in a report made from it, counts once.
    pub fn merged(documents: impl IntoIterator<Item = Self>) -> Self {
        let (mut whole, mut seen) = (Self::default(), HashSet::new());
        for mut document in documents {
            whole.drawings.append(&mut document.drawings);
            for mut run in document.runs {
                run.cases.iter_mut().for_each(|case| whole.drawings.append(&mut case.drawings));
                let file = run.file.take();
                if seen.insert(digest::of_bytes(&serde_json::to_vec(&run).expect("results are plain data"))) {
                    whole.runs.push(StoredRun { file, ..run });
                }
            }
            document.comparisons.retain(|comparison| !whole.comparisons.contains(comparison));
            whole.comparisons.append(&mut document.comparisons);
        }
        whole.keep_pictures_within(PICTURE_BYTES);
        whole
    }

    pub fn cases(&self) -> impl Iterator<Item = (&StoredRun, &CaseReport)> {
        self.runs.iter().flat_map(|run| run.cases.iter().map(move |case| (run, case)))
    }

    pub fn rows(&self) -> impl Iterator<Item = PlacedRow<'_>> {
        self.cases().flat_map(|(run, case)| case.results.iter().map(move |row| PlacedRow { run, case, row }))
    }

    pub fn benched_cases(&self) -> impl Iterator<Item = &BenchedCase> {
        self.runs.iter().flat_map(|run| &run.benchmarks).flat_map(|benchmark| &benchmark.cases)
    }

    pub fn timings(&self) -> impl Iterator<Item = (&BenchedCase, &Size, &Entry)> {
        let sizes = self.benched_cases().flat_map(|case| case.sizes.iter().map(move |size| (case, size)));
        sizes.flat_map(|(case, size)| size.entries.iter().map(move |entry| (case, size, entry)))
    }

    /// Failures get their pictures first, and every run gets one before any gets two.
    fn keep_pictures_within(&mut self, mut room: usize) {
        let cases = self.runs.iter_mut().flat_map(|run| &mut run.cases);
        let rows = cases.flat_map(|case| &mut case.results);
        let mut runs: Vec<_> =
            rows.filter_map(|row| Some((row.judgement.verdict.passes(), row.figures.as_mut()?))).collect();
        let places = runs.iter().enumerate().flat_map(|(run, (passes, figures))| {
            (0..figures.arrays.len()).map(move |rank| (rank, *passes, run))
        });
        let mut places: Vec<_> = places.collect();
        places.sort_unstable();

        let (mut kept, mut counts) = (BTreeSet::new(), vec![0; runs.len()]);
        for (rank, _, run) in places {
            let figure = &runs[run].1.arrays[rank];
            let new: BTreeSet<&String> = figure.drawings().filter(|&key| !kept.contains(key)).collect();
            let texts =
                new.iter().filter_map(|&key| self.drawings.get(key)).flat_map(|drawing| drawing.texts());
            let bytes = texts.map(str::len).sum::<usize>() + VIEW_BYTES * figure.views.len();
            if counts[run] == rank && bytes <= room {
                (room, counts[run]) = (room - bytes, rank + 1);
                kept.extend(new.into_iter().cloned());
            }
        }
        for ((_, figures), count) in runs.iter_mut().zip(counts) {
            figures.left_out = figures.left_out.saturating_add(figures.arrays.len() - count);
            figures.arrays.truncate(count);
        }
        self.drawings.retain(|key, _| kept.contains(key));
    }
}
