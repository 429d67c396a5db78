//! Sixteen bits for each launch, by which a golden tells where a port first leaves it.
//!
//! One changed launch in 65,536 goes unnoticed, and is then found at the next that inherits the change.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use super::{SharedLog, Side, TraceLog, stop, write_json};
use crate::base::array::Array;
use crate::base::error::Error;
use crate::base::{digest, files};
use crate::case::Case;
use crate::case::golden::{LaunchKind, Launches, Reference};
use crate::device::backend::{Device, Math};
use crate::device::run::{Buffer, Moment, Observation, Run, Step, TraceMode, Tracer};
use crate::job::{self, Runner};

/// Goldens hold these, so the way that they are made must never change.
fn digest_of(run: &mut Run, buffers: &[Buffer], array: &mut Array) -> Result<u16, Error> {
    let mut hasher = crc32fast::Hasher::new();
    for &buffer in buffers {
        run.peek(buffer, array)?;
        digest::unify_nans(array.layout.scalar, &mut array.bytes);
        hasher.update(&array.bytes);
    }
    Ok(hasher.finalize() as u16)
}

pub(super) struct Taker {
    log: SharedLog,
    indices: HashMap<LaunchKind, usize>,
    array: Array,
}

impl Taker {
    pub fn new(log: &SharedLog) -> Self {
        Self { log: log.clone(), indices: HashMap::new(), array: Array::empty() }
    }
}

impl Tracer for Taker {
    fn after(&mut self, run: &mut Run, step: &Step<'_>) -> Result<(), Error> {
        let buffers: Vec<Buffer> =
            step.writable.iter().copied().filter(|&buffer| !run.holds_links(buffer)).collect();
        let digest = digest_of(run, &buffers, &mut self.array)?;
        let names = buffers.iter().map(|&buffer| run.describe(buffer).0.to_owned()).collect();
        let kind = LaunchKind { kernel: step.moment.kernel.clone(), buffers: names };
        let known = self.indices.len();
        let index = *self.indices.entry(kind).or_insert_with_key(|kind| {
            self.log.borrow_mut().kinds.push(kind.clone());
            known
        });
        let Ok(index) = u16::try_from(index) else { return stop(&self.log) };
        self.log.borrow_mut().digests.push([index, digest]);
        Ok(())
    }
}

pub(super) struct Follower {
    log: SharedLog,
    golden: TraceLog,
    array: Array,
}

impl Follower {
    pub fn new(log: &SharedLog, golden: TraceLog) -> Self {
        Self { log: log.clone(), golden, array: Array::empty() }
    }
}

impl Tracer for Follower {
    fn after(&mut self, run: &mut Run, step: &Step<'_>) -> Result<(), Error> {
        let expected =
            self.golden.digests.get(step.moment.launch as usize - 1).and_then(|&[index, digest]| {
                let kind = self.golden.kinds.get(usize::from(index))?;
                Some((
                    kind,
                    digest,
                    kind.buffers.iter().map(|name| run.named(name)).collect::<Option<Vec<_>>>()?,
                ))
            });
        let Some((kind, digest, buffers)) = expected else { return stop(&self.log) };
        if digest_of(run, &buffers, &mut self.array)? == digest {
            return Ok(());
        }
        self.log.borrow_mut().departure = Some((step.moment.clone(), kind.clone()));
        stop(&self.log)
    }
}

/// Takes the reference's digests, and leaves their array in `root`.
pub(crate) fn record(
    case: &Case,
    device: &Device,
    budget: Duration,
    runner: &Runner,
    root: &Path,
) -> Result<Launches, Error> {
    let side = Side { case, port: None, device, math: Math::Strict, runner };
    let TraceLog { kinds, digests, .. } =
        side.trace(TraceMode::Digest, Some(budget), files::scratch_folder()?.path())?;
    // In rows, so that the kinds, which repeat, compress.
    let rows: Vec<u16> =
        [0, 1].into_iter().flat_map(|row| digests.iter().map(move |pair| pair[row])).collect();
    let name = Observation::of("launches");
    job::spool(root, &name, &Array::from_slice(&[2, digests.len()], &rows))?;
    Ok(Launches { array: name.key(), kinds })
}

/// The first launch of a port in strict mode whose digest is not the golden's, and what the golden has there.
pub(crate) fn follow(
    port: Side<'_>,
    golden: &Reference,
    launches: &Launches,
) -> Result<Option<(Moment, LaunchKind)>, Error> {
    let rows: Vec<u16> = bytemuck::pod_collect_to_vec(&golden.array(&launches.array)?.bytes);
    let (indices, digests) = rows.split_at(rows.len() / 2);
    let digests = indices.iter().zip(digests).map(|(&index, &digest)| [index, digest]).collect();
    let folder = files::scratch_folder()?;
    let path = folder.path().join("golden.json");
    write_json(&path, &TraceLog { kinds: launches.kinds.clone(), digests, ..TraceLog::default() })?;
    Ok(port.trace(TraceMode::Follow(path), None, folder.path())?.departure)
}
