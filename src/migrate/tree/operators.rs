//! C's operators.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unary {
    Plus,
    Minus,
    Not,
    Complement,
    Address,
    Dereference,
    PreIncrement,
    PreDecrement,
    PostIncrement,
    PostDecrement,
}

impl Unary {
    /// What an increment or decrement does with 1.
    pub fn step(self) -> Option<Binary> {
        match self {
            Self::PreIncrement | Self::PostIncrement => Some(Binary::Add),
            Self::PreDecrement | Self::PostDecrement => Some(Binary::Subtract),
            _ => None,
        }
    }
}

macro_rules! binary_operators {
    ($($name:ident $symbol:literal)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Binary { $($name),+ }

        impl Binary {
            pub fn symbol(self) -> &'static str {
                match self { $(Self::$name => $symbol),+ }
            }

            pub fn from_symbol(symbol: &str) -> Option<Self> {
                match symbol { $($symbol => Some(Self::$name),)+ _ => None }
            }
        }
    };
}

binary_operators! {
    Add "+" Subtract "-" Multiply "*" Divide "/" Remainder "%" ShiftLeft "<<" ShiftRight ">>"
    Less "<" AtMost "<=" Greater ">" AtLeast ">=" Equal "==" Unequal "!="
    BitAnd "&" BitOr "|" BitXor "^" And "&&" Or "||" Comma ","
}

impl Binary {
    pub fn is_ordering(self) -> bool {
        matches!(self, Self::Less | Self::AtMost | Self::Greater | Self::AtLeast)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight)
    }

    pub fn divides(self) -> bool {
        matches!(self, Self::Divide | Self::Remainder)
    }
}
