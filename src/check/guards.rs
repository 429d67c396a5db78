//! The guards that need another run of a port whose results passed. Those that need none are in [`crate::run`].

use std::path::Path;

use super::Runner;
use super::job::{spool, spooled};
use crate::array::{Array, Layout, Scalar};
use crate::backend::{Device, Math};
use crate::case::Case;
use crate::error::{Error, ErrorKind};
use crate::golden::{Contents, Recorded, Reference};
use crate::run::{Instruments, Observation, mark};
use crate::{digest, files};

const MASKS: &str = "written";

fn is_zero(bytes: &[u8], scalar: Scalar) -> bool {
    scalar.decode(bytes).as_f64() == 0.0
}

/// A run whose blank buffers start marked. It has no observations if it fails, as it may if it counts on their zeros.
fn run_marked(
    case: &Case,
    port: Option<&str>,
    device: &Device,
    runner: &Runner,
    spool: &Path,
) -> Result<Vec<Observation>, Error> {
    let instruments = Instruments { marks_blanks: true, ..Instruments::default() };
    match runner.aside(case, port, instruments).run(case, port, device, Math::Strict, spool) {
        Err(error) if error.kind == ErrorKind::NoVerdict => Err(error),
        result => Ok(result.map(|outcome| outcome.observations).unwrap_or_default()),
    }
}

/// Notes which zeros the reference writes into buffers that were zero anyway, since a port that leaves
/// those out gives the same result. `root` holds the reference's arrays, and gets a mask for each.
pub(super) fn find_written_zeros(
    case: &Case,
    device: &Device,
    strict: &mut [Recorded],
    root: &Path,
    runner: &Runner,
) -> Result<(), Error> {
    let folder = files::scratch_folder()?;
    let mut marked = None;
    for recorded in strict {
        let Recorded { observation, layout: Layout { scalar, shape }, noise, contents, .. } = &*recorded;
        let is_steady = noise.unlike == 0 && matches!(contents, Contents::Array(_));
        if !(observation.began_blank && observation.written && is_steady) {
            continue;
        }
        let zeros = |array: Array| -> Vec<u8> {
            array.bytes.chunks_exact(scalar.bytes()).map(|bytes| is_zero(bytes, *scalar).into()).collect()
        };
        let mut mask = zeros(spooled(&root.join(Math::Strict.to_string()), observation)?);
        if mask.contains(&1) && marked.is_none() {
            marked = Some(run_marked(case, None, device, runner, folder.path())?);
        }
        if !marked.iter().flatten().any(|made| made.key() == observation.key()) {
            continue;
        }
        mask.iter_mut()
            .zip(zeros(spooled(folder.path(), observation)?))
            .for_each(|(zero, still)| *zero &= still);
        if mask.contains(&1) {
            spool(&root.join(MASKS), observation, &Array::from_slice(shape, &mask))?;
            recorded.written_zeros = Some(format!("{MASKS}/{}", observation.key()));
        }
    }
    Ok(())
}

/// Says where the port does not write a zero that the reference writes.
pub(super) fn unwritten(
    case: &Case,
    port: &str,
    device: &Device,
    reference: &Reference,
    runner: &Runner,
) -> Result<Option<String>, Error> {
    let strict = reference.record.runs[&Math::Strict].observations.iter();
    let masked: Vec<(&Recorded, &String)> = strict
        .filter(|recorded| !case.tolerance(&recorded.observation.name).is_some_and(|(_, own)| own.unordered))
        .filter_map(|recorded| Some((recorded, recorded.written_zeros.as_ref()?)))
        .collect();
    if masked.is_empty() {
        return Ok(None);
    }
    let folder = files::scratch_folder()?;
    let made = run_marked(case, Some(port), device, runner, folder.path())?;
    for (Recorded { observation, layout, .. }, mask) in masked {
        if !made.iter().any(|made| made.key() == observation.key()) {
            continue;
        }
        let (actual, mask, mark) =
            (spooled(folder.path(), observation)?, reference.array(mask)?, mark(layout.scalar));
        let elements = actual.bytes.chunks_exact(mark.len()).zip(&mask.bytes).enumerate();
        let mut left = elements.filter(|&(_, (bytes, &is_written))| is_written == 1 && bytes == mark);
        if let Some((first, _)) = left.next() {
            return Ok(Some(format!(
                "{}: the port leaves the old value in {} of its elements, the first at {:?}; the reference writes zeros there, \
                 and the results agree only because the buffer starts as zeros",
                observation.title(),
                1 + left.count(),
                layout.index_of(first)
            )));
        }
    }
    Ok(None)
}

/// The first observation that differs between two runs of a port, as each of them made it.
pub(crate) fn variation<'a>(
    made: impl IntoIterator<Item = &'a Observation>,
    spools: [&Path; 2],
) -> Result<Option<String>, Error> {
    for observation in made {
        let (first, second) = (spooled(spools[0], observation)?, spooled(spools[1], observation)?);
        if first.bytes != second.bytes && digest::of_values(&first) != digest::of_values(&second) {
            let size = first.layout.scalar.bytes();
            let pairs = first.bytes.chunks_exact(size).zip(second.bytes.chunks_exact(size)).enumerate();
            let mut differing = pairs.filter(|(_, (first, second))| first != second);
            let Some((at, (one, other))) = differing.next() else { continue };
            let (scalar, index) = (first.layout.scalar, first.layout.index_of(at));
            return Ok(Some(format!(
                "{}: {} of its elements vary between runs of the port; {index:?} was {} and then {}",
                observation.title(),
                1 + differing.count(),
                scalar.shown(one),
                scalar.shown(other)
            )));
        }
    }
    Ok(None)
}
