//! Chooses which of a run's observations to draw, and reads them.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::{Drawings, DrawnArray, Figure, Figures, Ulps};
use crate::base::error::{Error, ErrorKind};
use crate::base::verdict::{Basis, Finding, Limit, Verdict};
use crate::case::Case;
use crate::case::golden::{Contents, Recorded, Reference};
use crate::job::spooled;
use crate::prove::check::result::{Compared, Row};

const MOST_FIGURES: usize = 4;

type Pair<'a> = (&'a Compared, &'a Recorded);

fn is_stored(recorded: &Recorded) -> bool {
    matches!(recorded.contents, Contents::Array(_))
}

/// The figures of a run that has been judged, and whose observations are in `spool`.
/// Trouble in drawing changes no verdict, and is only noted.
pub(crate) fn draw(
    case: &Case,
    reference: &Reference,
    row: &Row,
    spool: &Path,
    drawings: &mut Drawings,
) -> Figures {
    let noted = |error| Figures { notes: vec![format!("Nothing is drawn: {error}.")], ..Figures::default() };
    figures(case, reference, row, spool, drawings).unwrap_or_else(noted)
}

fn figures(
    case: &Case,
    reference: &Reference,
    row: &Row,
    spool: &Path,
    drawings: &mut Drawings,
) -> Result<Figures, Error> {
    let mut figures = Figures::default();
    let recorded = reference.record.runs[&row.math].observations.iter();
    let recorded: HashMap<_, _> = recorded.map(|r| ((&r.observation.name, r.observation.index), r)).collect();
    let compared = row.judgement.observations.iter().filter(|c| c.finding.basis != Basis::Layout);
    let pairs = compared.filter_map(|c| Some((c, *recorded.get(&(&c.name, c.index))?)));
    let (unordered, pairs): (Vec<Pair<'_>>, Vec<_>) = pairs
        .filter(|(c, r)| {
            r.layout.elements() > 0 && (r.observation.written || c.finding.verdict != Verdict::Identical)
        })
        .partition(|(c, _)| case.tolerance(&c.name).is_some_and(|(_, own)| own.unordered));
    if let Some((compared, _)) = unordered.first() {
        figures
            .notes
            .push(format!("`{}` is not drawn, as its elements may come in any order.", compared.name));
    }

    let read = |(compared, recorded): Pair<'_>| {
        let actual = spooled(spool, &recorded.observation)?;
        let expected = match &recorded.contents {
            Contents::Array(name) => Some(reference.array(name)?),
            Contents::Fingerprint(_) => (compared.finding.basis == Basis::Hash).then(|| actual.clone()),
        };
        Ok::<_, Error>((expected, actual))
    };
    for pair @ (compared, recorded) in most_telling(&pairs, case.result.as_deref()) {
        let (expected, actual) = read(pair)?;
        // A port that passes and then fails a second run is judged by the second, which is not kept.
        let is_the_judged = |expected| {
            Finding::of_arrays(expected, &actual, &Limit::bits()).relative_l2 == compared.finding.relative_l2
        };
        if actual.layout != recorded.layout || !expected.as_ref().is_none_or(is_the_judged) {
            return Err(Error::new(
                ErrorKind::NoVerdict,
                "the run that was judged is not the one that was kept",
            ));
        }
        let subject = DrawnArray {
            name: &compared.name,
            at: compared.at.as_deref(),
            expected: expected.as_ref(),
            actual: &actual,
            section_axes: case.workload.section_axes(&compared.name),
            has_all_slices: figures.arrays.is_empty(),
        };
        figures.arrays.push(Figure::new(&subject, drawings));
    }

    if row.judgement.verdict != Verdict::Identical {
        let mut ulps = Ulps::default();
        for &pair in pairs.iter().filter(|(_, r)| is_stored(r) && r.layout.scalar.is_float()) {
            if let (Some(expected), actual) = read(pair)?
                && expected.layout == actual.layout
            {
                ulps.add(&expected, &actual);
            }
        }
        figures.ulps = Some(ulps).filter(|ulps| ulps.observations > 0);
    }
    Ok(figures)
}

/// The first that fails, the result, and then the last of each name. Arrays that the reference stores go first.
fn most_telling<'a>(pairs: &[Pair<'a>], result: Option<&str>) -> Vec<Pair<'a>> {
    let failing = || pairs.iter().filter(|(c, _)| !c.finding.verdict.passes());
    let first_bad = failing().find(|(_, r)| is_stored(r)).or(failing().next());
    let mut latest: Vec<&Pair<'a>> = pairs.iter().rev().collect();
    latest.sort_by_key(|(c, r)| (Some(c.name.as_str()) != result, !is_stored(r), !r.has_signal));
    let mut names = HashSet::new();
    latest.retain(|(c, r)| (is_stored(r) || c.finding.basis == Basis::Hash) && names.insert(&c.name));
    latest.retain(|pair| first_bad.is_none_or(|bad| !std::ptr::eq(*pair, bad)));
    first_bad.into_iter().chain(latest).take(MOST_FIGURES).copied().collect()
}
