//! What differs between two runs of one port.

use std::path::Path;

use super::evidence::Variation;
use crate::base::digest;
use crate::base::error::Error;
use crate::device::run::Observation;
use crate::job::spooled;

pub(crate) fn variations<'a>(
    made: impl IntoIterator<Item = &'a Observation>,
    spools: [&Path; 2],
) -> Result<Vec<Variation>, Error> {
    let mut found = Vec::new();
    for observation in made {
        let (first, second) = (spooled(spools[0], observation)?, spooled(spools[1], observation)?);
        if first.bytes == second.bytes || digest::of_values(&first) == digest::of_values(&second) {
            continue;
        }
        let scalar = first.layout.scalar;
        let pairs = first.bytes.chunks_exact(scalar.bytes()).zip(second.bytes.chunks_exact(scalar.bytes()));
        let mut differing = pairs.enumerate().filter(|(_, (first, second))| first != second);
        if let Some((at, (one, other))) = differing.next() {
            found.push(Variation {
                observation: observation.clone(),
                count: 1 + differing.count(),
                first: first.layout.index_of(at),
                values: [scalar.shown(one), scalar.shown(other)],
                has_own_limit: false,
            });
        }
    }
    Ok(found)
}
