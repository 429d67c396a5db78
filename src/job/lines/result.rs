//! The regions that never ran, in one run or in several.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::regions::RegionKind;

/// Code that never ran. It may share its first and last line with code that did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Region {
    /// From the case's folder.
    pub file: String,
    pub first_line: usize,
    pub last_line: usize,
    /// Where it starts, in bytes from 1. What a macro makes is where the macro is called.
    pub column: usize,
    pub function: String,
    pub kind: RegionKind,
    pub quotation: String,
    /// The same in every run that has this region.
    pub(super) id: String,
    /// The id of the region that it lies in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) within: Option<String>,
}

/// It displays as the lines that never ran: `k.cl:1, 14-17; util.h:3`, or nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lines {
    /// How many regions were watched.
    pub watched: usize,
    /// By file and line. None lies inside another.
    pub unreached: Vec<Region>,
    /// The functions that do not build with flags, or are called by one that does not. Nothing is known of them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unwatched: BTreeSet<String>,
    /// The functions that were watched but for the arms of `?:`.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unwatched_arms: BTreeSet<String>,
    /// For merging: the regions inside those of `unreached`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    enclosed: Vec<Region>,
    /// For merging: the ids of the regions that ran.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    reached: BTreeSet<String>,
}

impl Lines {
    /// Takes each region with whether it ran. One may come twice, as from a header that is included twice.
    pub(super) fn new(
        regions: Vec<(Region, bool)>,
        unwatched: BTreeSet<String>,
        unwatched_arms: BTreeSet<String>,
    ) -> Self {
        let reached = regions.iter().filter(|(_, ran)| *ran).map(|(region, _)| region.id.clone()).collect();
        let unreached = regions.into_iter().map(|(region, _)| region).collect();
        Self { unreached, unwatched, unwatched_arms, reached, ..Self::default() }.settled()
    }

    /// What neither run of a port reached. The two may have other parameters, defines and devices.
    pub fn merge(mut self, other: Self) -> Self {
        self.unreached.extend(other.unreached);
        self.enclosed.extend(other.enclosed);
        self.reached.extend(other.reached);
        self.unwatched.extend(other.unwatched);
        self.unwatched_arms.extend(other.unwatched_arms);
        self.settled()
    }

    pub fn all_ran(&self) -> bool {
        self.unreached.is_empty() && self.unwatched.is_empty() && self.unwatched_arms.is_empty()
    }

    /// Without what only [`Self::merge`] needs, which is most of it. The result must not be merged again.
    pub fn for_report(self) -> Self {
        Self { enclosed: Vec::new(), reached: BTreeSet::new(), ..self }
    }

    /// Keeps the regions that are known not to have run, each once.
    fn settled(mut self) -> Self {
        let mut never_ran = BTreeMap::new();
        for region in self.unreached.drain(..).chain(self.enclosed.drain(..)) {
            let may_have_run = self.unwatched.contains(&region.function)
                || region.kind == RegionKind::Arm && self.unwatched_arms.contains(&region.function);
            if !may_have_run && !self.reached.contains(&region.id) {
                never_ran.entry(region.id.clone()).or_insert(region);
            }
        }
        self.watched = self.reached.len() + never_ran.len();
        let is_enclosed =
            |region: &Region| region.within.as_ref().is_some_and(|id| never_ran.contains_key(id));
        (self.enclosed, self.unreached) = never_ran.values().cloned().partition(is_enclosed);
        self.unreached.sort_by_key(|region| (region.file.clone(), region.first_line, region.column));
        self
    }
}

impl fmt::Display for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let of_file = |regions: &[Region]| {
            let mut stretches: Vec<(usize, usize)> = Vec::new();
            for region in regions {
                match stretches.last_mut() {
                    Some((_, last)) if region.first_line <= *last + 1 => *last = region.last_line.max(*last),
                    _ => stretches.push((region.first_line, region.last_line)),
                }
            }
            let shown = |(first, last): (usize, usize)| {
                if first == last { first.to_string() } else { format!("{first}-{last}") }
            };
            format!("{}:{}", regions[0].file, Vec::from_iter(stretches.into_iter().map(shown)).join(", "))
        };
        let files = self.unreached.chunk_by(|one, next| one.file == next.file).map(of_file);
        f.write_str(&Vec::from_iter(files).join("; "))
    }
}
