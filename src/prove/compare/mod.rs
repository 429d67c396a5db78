//! Compares arrays in files from any program. It streams them, and judges them as `check` does.

mod pairing;

use std::path::Path;

use self::pairing::StoredArray;
use crate::base::array::{Array, Layout, Number, Scalar};
use crate::base::error::Error;
use crate::base::formats::{ArrayReader, Format, OpenOptions, Opener};
use crate::base::verdict::{Drift, Finding, Limit, LimitSource, Magnitudes, Tolerance, Verdict};
use crate::device::run::Observation;
use crate::prove::check::result::{Compared, Judgement};

/// Small enough to be judged while it is still in the cache.
const CHUNK_ELEMENTS: usize = 1 << 19;

pub(crate) fn compare(
    expected: &Path,
    actual: &Path,
    options: &OpenOptions,
    tolerance: Tolerance,
) -> Result<Judgement, Error> {
    tolerance.validate().map_err(Error::bad_input)?;
    let pairing = pairing::pair(expected, actual, options)?;
    let mut comparer =
        Comparer { tolerance, notes: pairing.notes, has_signal: false, openers: Default::default() };
    let mut compared = Vec::new();
    for (name, expected, other) in pairing.pairs {
        let finding = match other {
            Some(other) => comparer.pair(&name, &expected, &other)?,
            None => Finding::wrong_layout(format!("{} has no array of this name", actual.display())),
        };
        compared.push(Compared::new(&Observation::of(&name), finding));
    }
    let mut judgement = Judgement::of(compared, None);
    if judgement.observations.is_empty() {
        judgement.reason = Some(format!("{} holds no arrays", expected.display()));
    } else if !comparer.has_signal && judgement.verdict.passes() {
        judgement.verdict = Verdict::Inconclusive;
        judgement.reason =
            Some("the expected data has no finite value but zero, so a wrong program could match it".into());
    }
    judgement.notes = comparer.notes;
    Ok(judgement)
}

struct Comparer {
    tolerance: Tolerance,
    notes: Vec<String>,
    has_signal: bool,
    openers: [Opener; 2],
}

impl Comparer {
    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    fn pair(&mut self, name: &str, expected: &StoredArray, actual: &StoredArray) -> Result<Finding, Error> {
        let [wanted, found] = &mut self.openers;
        let (mut left, mut right) = if expected.format() == Format::Raw && actual.format() != Format::Raw {
            let right = open(found, actual, None)?;
            (open(wanted, expected, Some(right.layout()))?, right)
        } else {
            let left = open(wanted, expected, None)?;
            let right = open(found, actual, Some(left.layout()))?;
            (left, right)
        };
        let (mut layout, other) = (left.layout().clone(), right.layout().clone());
        if layout.shape != other.shape {
            return Ok(Finding::wrong_layout(format!("it is {other}, but {layout} is expected")));
        }
        let interval = |reader: &ArrayReader| reader.survey().and_then(|survey| survey.interval_us);
        if let (Some(wanted), Some(found)) = (interval(&left), interval(&right))
            && wanted != found
        {
            return Ok(Finding::wrong_layout(format!(
                "its sample interval is {found}, but {wanted} is expected"
            )));
        }
        let scalars = [layout.scalar, other.scalar];
        layout.scalar = common_type(scalars);
        let limit = match self.tolerance.is_given() {
            true => Limit::user(self.tolerance, layout.scalar),
            false => Limit::default_for(scalars[0]),
        };
        let is_transposed = left.stored_in_fortran_order() && right.stored_in_fortran_order();
        if is_transposed {
            (left, right) = (left.into_stored_order(), right.into_stored_order());
            layout.shape.reverse();
        }
        let drift = stream([left, right], layout.scalar, &limit)?;
        self.has_signal |= drift.expected.peak() > 0.0;
        let drift = if is_transposed { drift.transposed(&mut layout) } else { drift };
        let mut finding = Finding::of_drift(&drift, &layout, &limit);

        if scalars[0] != scalars[1] {
            self.note(format!(
                "`{name}` is {} in one file and {} in the other, so it is compared as {}",
                scalars[0], scalars[1], layout.scalar
            ));
            finding.verdict = finding.verdict.max(Verdict::Equivalent);
        }
        match (limit.source, limit.share_of_peak) {
            _ if drift.differing.count == 0 => {}
            (LimitSource::User, _) => self.note(format!("judged by your own limit: {}", self.tolerance)),
            (_, Some(share)) => self.note(format!(
                "files have no measured noise, so the default limit applies: {share:e} in relative L2, and {share:e} of the \
                 largest magnitude for any element; --relative also judges small values at their own scale"
            )),
            _ => {}
        }
        Ok(finding)
    }
}

/// A raw file takes from its counterpart whatever the user has not said.
fn open(
    opener: &mut Opener,
    stored: &StoredArray,
    counterpart: Option<&Layout>,
) -> Result<ArrayReader, Error> {
    let mut options = stored.options.clone();
    if stored.format() == Format::Raw {
        let no_type = || {
            Error::bad_input(format!(
                "{} is a raw file, so give its element type, such as `--type f32`",
                stored.path.display()
            ))
        };
        let scalar = options.raw_scalar.or(counterpart.map(|layout| layout.scalar)).ok_or_else(no_type)?;
        let size = std::fs::metadata(&stored.path).map_or(0, |metadata| metadata.len());
        let fitting = counterpart.filter(|layout| (layout.elements() * scalar.bytes()) as u64 == size);
        options.raw_scalar = Some(scalar);
        options.raw_shape = options.raw_shape.or(fitting.map(|layout| layout.shape.clone()));
    }
    Ok(opener.open(&stored.path, &options)?)
}

/// The narrowest type that holds every value of both; or f64, which holds all but the largest integers.
fn common_type(scalars: [Scalar; 2]) -> Scalar {
    let holds = |wide: Scalar, narrow: Scalar| match (wide.is_float(), narrow.is_float()) {
        (true, true) => wide.bytes() >= narrow.bytes(),
        (true, false) => wide.bytes() > narrow.bytes(),
        (false, true) => false,
        (false, false) => {
            wide.integer_range().0 <= narrow.integer_range().0
                && wide.integer_range().1 >= narrow.integer_range().1
        }
    };
    Scalar::ALL
        .into_iter()
        .find(|&wide| scalars.iter().all(|&narrow| holds(wide, narrow)))
        .unwrap_or(Scalar::F64)
}

fn stream(readers: [ArrayReader; 2], scalar: Scalar, limit: &Limit) -> Result<Drift, Error> {
    let [mut left, mut right] = readers.map(|reader| (reader, Vec::new()));
    let next = |(reader, bytes): &mut (ArrayReader, Vec<u8>)| {
        let own = reader.layout().scalar;
        bytes.resize(CHUNK_ELEMENTS.min(reader.layout().elements()) * own.bytes(), 0);
        let filled = reader.fill(bytes)?;
        bytes.truncate(filled);
        let chunk =
            Array::new(Layout { scalar: own, shape: vec![filled / own.bytes()] }, std::mem::take(bytes));
        let is_huge = |number: &Number| matches!(number, Number::Integer(whole) if whole.abs() > 1 << 53);
        if let Some(huge) =
            (own != scalar && scalar.is_float()).then(|| chunk.numbers().find(is_huge)).flatten()
        {
            return Err(Error::bad_input(format!(
                "the files have different types, and no type holds both and {huge}"
            )));
        }
        *bytes = chunk.convert(scalar).map_err(|misfit| Error::bad_input(misfit.to_string()))?.bytes;
        Ok::<_, Error>(())
    };
    let mut drift = Drift::default();
    let mut magnitudes = limit.share_of_peak.map(|share| Magnitudes::new(scalar, share));
    loop {
        let (first, second) = rayon::join(|| next(&mut left), || next(&mut right));
        first.and(second)?;
        if left.1.is_empty() {
            drift.hidden = magnitudes.and_then(|magnitudes| magnitudes.hidden_error());
            return Ok(drift);
        }
        drift.feed(scalar, &left.1, &right.1, limit);
        if let Some(magnitudes) = &mut magnitudes {
            magnitudes.feed(&left.1, &right.1);
        }
    }
}
