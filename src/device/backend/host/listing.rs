//! Turns the clashes of a launch into races with places and names, for a run that lists them and goes on.

use std::collections::{HashMap, HashSet};

use super::launch::GridOutcome;
use super::ledger::{Clash, Party, Spot};
use super::library::{Library, SymbolRole};
use super::problem::{ThreadProblem, unrank};
use super::watch::UNSET_READ;
use crate::device::backend::{Address, Launch, Race, RaceAccess, Sighting};

#[derive(Default)]
pub(super) struct Listing {
    pub sightings: Vec<Sighting>,
    /// By instruction. Each takes a run of addr2line.
    places: HashMap<usize, Option<String>>,
    /// The kernels that race. They run on one core from then on, so that the run can be repeated.
    pub racing: HashSet<usize>,
    /// The kernels that could not be run to their end. They are left out from then on.
    pub stopped: HashSet<usize>,
    /// The kernels that have read unset shared memory.
    unset: HashSet<usize>,
}

/// A launch that has run.
pub(super) struct Finished<'a> {
    pub kernel: &'a str,
    pub launch: &'a Launch,
    pub library: &'a Library,
    /// Gives the buffer or symbol that holds an address, if the run knows it.
    pub resolve: &'a dyn Fn(usize) -> Option<Address>,
}

impl Listing {
    pub fn add(&mut self, finished: &Finished<'_>, outcome: GridOutcome) {
        let Finished { kernel, launch, library, .. } = *finished;
        let mut found: Vec<(Race, Option<Address>)> = Vec::new();
        for clash in &outcome.clashes {
            let (race, address) = self.race(clash, finished);
            match found.iter_mut().find(|(known, _)| known.is_same(&race)) {
                Some((known, known_address)) => {
                    if race.says_more_than(known) {
                        *known_address = address;
                    }
                    known.absorb(race);
                    known.launches = 1;
                }
                None => found.push((race, address)),
            }
            self.racing.insert(launch.kernel);
        }
        let races = found.into_iter().map(|(race, address)| Sighting::Race { race: Box::new(race), address });
        self.sightings.extend(races);

        let problem = match (outcome.problem, outcome.unset_read) {
            (Some(problem), _) => {
                self.stopped.insert(launch.kernel);
                problem
            }
            (None, Some(caller)) if self.unset.insert(launch.kernel) => {
                ThreadProblem::race(UNSET_READ, caller)
            }
            (None, _) => return,
        };
        self.sightings.push(Sighting::Declined(problem.report(kernel, launch, library).to_string()));
    }

    fn race(&mut self, clash: &Clash, finished: &Finished<'_>) -> (Race, Option<Address>) {
        let Finished { kernel, launch, library, resolve } = *finished;
        let mut access = |party: Party| RaceAccess {
            place: self.places.entry(party.caller).or_insert_with(|| library.place(party.caller)).clone(),
            kind: party.kind,
            block: unrank(party.id.block.into(), launch.grid),
            thread: unrank(party.id.thread.into(), launch.block),
        };
        let (address, variable) = match clash.spot {
            Spot::Global { address } => (resolve(address), library.variable_at(address)),
            Spot::Shared { offset } => (None, shared_variable_at(library, offset)),
        };
        let (name, offset) = variable.unwrap_or_default();
        let race = Race {
            kernel: kernel.into(),
            kind: clash.kind,
            scope: clash.scope,
            accesses: clash.parties.map(&mut access),
            buffer: source_name(name).into(),
            is_shared: matches!(clash.spot, Spot::Shared { .. }),
            index: vec![offset / clash.bytes],
            launch: 0,
            conflicts: clash.count,
            launches: 1,
        };
        (race, address)
    }
}

fn shared_variable_at(library: &Library, offset: usize) -> Option<(&str, usize)> {
    let local = library.locals.iter().find(|local| local.span.contains(&offset))?;
    let name = if local.role == SymbolRole::DynamicShared { "extern" } else { &local.name };
    Some((name, offset - local.span.start))
}

/// The last identifier of a mangled name, where each stands after its length: `tile` in `_ZZ5blur2PfE4tile_0`.
fn source_name(linker_name: &str) -> &str {
    // What follows a dot is the optimiser's, and `_0` tells namesakes in one function apart.
    let whole = linker_name.split('.').next().unwrap_or(linker_name);
    let numbered = whole.rsplit_once('_').filter(|(_, number)| number.parse::<u32>().is_ok());
    let candidates = [Some(whole), whole.strip_suffix('E'), numbered.map(|(name, _)| name)];
    if !whole.starts_with("_Z") {
        return whole;
    }
    candidates.into_iter().flatten().find_map(last_identifier).unwrap_or(whole)
}

fn last_identifier(mangled: &str) -> Option<&str> {
    (1..mangled.len()).find_map(|length| {
        let (before, name) = mangled.split_at_checked(mangled.len() - length)?;
        let digits = &before[before.trim_end_matches(|c: char| c.is_ascii_digit()).len()..];
        (digits.ends_with(&length.to_string()) && !name.starts_with(|c: char| c.is_ascii_digit()))
            .then_some(name)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_variable_goes_by_its_name_in_the_source() {
        for (linker_name, name) in [
            ("_ZZ5blur2PfE4tile", "tile"),
            ("_ZZ1kPfE4tile_0", "tile"),
            ("_ZZ3sumIfLi64EEvPT_E6part_2", "part_2"),
            ("_ZN4blas7counterE", "counter"),
            ("total", "total"),
        ] {
            assert_eq!(super::source_name(linker_name), name);
        }
    }
}
