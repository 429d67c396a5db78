//! What the value of an expression depends on, and what evaluating it does, as a set of flags.

use std::ops::{BitOr, BitOrAssign};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Traits(u16);

impl Traits {
    pub const NONE: Self = Self(0);
    /// It may differ between neighbours along x.
    pub const ALONG_X: Self = Self(1);
    /// It may differ along y or z.
    pub const ALONG_ROWS: Self = Self(1 << 1);
    pub const VARIES: Self = Self(Self::ALONG_X.0 | Self::ALONG_ROWS.0);
    /// It differs along x by what was read from memory.
    pub const IS_DATA: Self = Self(1 << 2);
    /// It is a multiple of x, so neighbours that use it as a subscript are far apart.
    pub const IS_STRIDED: Self = Self(1 << 3);
    /// It reads memory, or may trap or loop, so it has to be evaluated where it stands.
    pub const IS_FIXED: Self = Self(1 << 4);
    /// It reads what a parameter of a helper points to.
    pub const READS_PARAMETER: Self = Self(1 << 5);
    /// It may write anything but the function's own variables.
    pub const HAS_EFFECT: Self = Self(1 << 6);
    /// It keeps a loop around it from being vectorised.
    pub const IS_SCALAR: Self = Self(1 << 7);
    /// It asks for the place of the thread or of the block.
    pub const USES_INDEX: Self = Self(1 << 8);

    /// Those that pass from a value to a variable.
    pub const OF_VALUES: Self = Self(Self::VARIES.0 | Self::IS_DATA.0 | Self::IS_STRIDED.0);
    pub const UNKNOWN: Self = Self(Self::VARIES.0 | Self::IS_DATA.0 | Self::IS_FIXED.0);

    /// Whether it has any of those.
    pub fn has(self, any: Self) -> bool {
        self.0 & any.0 != 0
    }

    pub fn only(self, kept: Self) -> Self {
        Self(self.0 & kept.0)
    }

    pub fn without(self, dropped: Self) -> Self {
        Self(self.0 & !dropped.0)
    }

    pub fn when(self, holds: bool) -> Self {
        if holds { self } else { Self::NONE }
    }

    /// Those of the value at an address that has these.
    pub fn loaded(self) -> Self {
        self.without(Self::IS_STRIDED) | Self::IS_FIXED | Self::IS_DATA.when(self.has(Self::ALONG_X))
    }
}

impl BitOr for Traits {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Traits {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

pub(super) fn union(all: impl Iterator<Item = Traits>) -> Traits {
    all.fold(Traits::NONE, BitOr::bitor)
}
