//! Guesses which of a kernel's parameters are sizes, and gives them values.
//!
//! The values are primes, so that they fill no block, and those of one launch differ, so that a port that
//! confuses two axes fails.

use super::signatures::KernelInput;
use crate::base::element::ElementType;
use crate::source::frontend::KernelOutline;

/// The names that usually give the extent along x, y and z.
const AXIS_NAMES: [&[&str]; 3] =
    [&["nx", "width", "w", "cols", "ncols"], &["ny", "height", "h", "rows", "nrows"], &["nz", "depth"]];
/// For drafts with one, two and three axes: the values of sizes, largest first.
const EXTENTS: [&[u32]; 3] = [&[1021], &[251, 197, 157], &[67, 53, 43, 37, 31, 29]];
/// And the value of a pitch, which is more than any of those, and aligned in case it counts bytes.
const PITCHES: [u32; 3] = [1024, 256, 80];

pub(super) fn is_integer(element: &ElementType) -> bool {
    matches!(element, ElementType::Numbers(scalar, 1) if !scalar.is_float())
}

fn can_be_size(element: &ElementType) -> bool {
    is_integer(element) && element.bytes() > 1
}

pub(super) fn is_pitch(name: &str) -> bool {
    let name = name.to_lowercase();
    name.starts_with("ld") || name.contains("pitch")
}

/// The axis that a size of this name usually measures.
pub(super) fn axis_of(name: &str) -> Option<usize> {
    AXIS_NAMES.iter().position(|usual| usual.contains(&name.to_lowercase().as_str()))
}

pub(super) fn is_size(name: &str, element: &ElementType) -> bool {
    let name = name.to_lowercase();
    let is_named_so = ["m", "k"].contains(&name.as_str())
        || name.starts_with('n')
        || is_pitch(&name)
        || axis_of(&name).is_some()
        || ["size", "count", "len", "dim", "width", "height", "rows", "cols", "total"]
            .iter()
            .any(|part| name.contains(part));
    can_be_size(element) && is_named_so
}

/// The value of a size in a draft with `rank` axes, where `taken` are those of the launch's other sizes.
pub(super) fn extent(name: &str, rank: usize, taken: &[u32]) -> u32 {
    if is_pitch(name) {
        return PITCHES[rank - 1];
    }
    let extents = EXTENTS[rank - 1];
    let preferred = extents.iter().skip(axis_of(name).unwrap_or(0));
    preferred.chain(extents).copied().find(|extent| !taken.contains(extent)).unwrap_or(extents[0])
}

/// The tokens of a kernel's body. It has none if a macro hides its definition.
pub(super) struct Body<'a>(Vec<&'a str>);

impl<'a> Body<'a> {
    pub fn of(kernel: &KernelOutline, tokens: &[&'a str]) -> Self {
        let name = kernel.name.rsplit("::").next().unwrap_or_default();
        let definitions = tokens.split(|&token| token == "__global__").skip(1).filter_map(|rest| {
            let start = rest.iter().position(|token| ["{", ";"].contains(token))?;
            (rest[start] == "{" && rest[..start].windows(2).any(|pair| pair == [name, "("]))
                .then(|| &rest[start..])
        });
        let mut depth = 0;
        let is_inside = |token: &&str| {
            depth += i32::from(*token == "{") - i32::from(*token == "}");
            depth > 0
        };
        Self(definitions.take(1).flatten().copied().take_while(is_inside).collect())
    }

    /// Whether anything may keep the last block's spare threads out of the buffers.
    pub fn has_guard(&self) -> bool {
        self.0.contains(&"if") || self.0.contains(&"gridDim")
    }

    /// The parameters that are named as sizes are, or else those that are upper bounds, as in `i < end`.
    /// With a small value for one of those, the kernel might do nothing.
    pub fn sizes<'p>(&self, parameters: &'p [KernelInput]) -> Vec<&'p KernelInput> {
        let integers = || parameters.iter().filter(|slot| !slot.is_pointer && can_be_size(&slot.element));
        let named: Vec<&KernelInput> = integers().filter(|slot| is_size(&slot.name, &slot.element)).collect();
        if !named.is_empty() {
            return named;
        }
        let is_bound = |slot: &&KernelInput| {
            self.0.windows(2).any(|pair| ["<", ">="].contains(&pair[0]) && pair[1] == slot.name)
        };
        integers().filter(is_bound).collect()
    }
}
