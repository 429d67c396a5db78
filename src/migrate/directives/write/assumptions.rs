//! The launcher's test of what the proofs of a nest assume.

use super::code::Code;
use super::parameters::Written;
use crate::migrate::directives::analysis::assumptions::{Assumption, Limit, expression_of};
use crate::migrate::directives::analysis::polynomial::Symbol;

impl Written<'_> {
    pub fn assumptions_test(&self, code: &Code<'_>) -> String {
        let names = self.names;
        let factor = |symbol: &Symbol| match (symbol, expression_of(symbol, &self.kernel.nest[0])) {
            (Symbol::Variable(id), _) => format!("loops::Wide({})", names.of(*id)),
            (_, node) => {
                format!("loops::Wide({})", code.expression(node.expect("the assumptions are testable")))
            }
        };
        let test = |Assumption { value, limit }: &Assumption| {
            let value = value.spell(&factor);
            // No array has more elements than a long can number, and the least long has no literal.
            let longs = i128::from(-i64::MAX)..=i128::from(i64::MAX);
            let literal = |number: i128| number.clamp(*longs.start(), *longs.end());
            let condition = match *limit {
                Limit::AtLeast(least) => format!("{value} >= {}", literal(least)),
                Limit::AtMost(most) => format!("{value} <= {}", literal(most)),
                Limit::InsideAxis { array, axis } if axis + 1 == names.ty(array).rank() => {
                    format!("{value} < {}", names.stride(array, axis - 1))
                }
                Limit::InsideAxis { array, axis } => {
                    format!("({value}) * {} < {}", names.stride(array, axis), names.stride(array, axis - 1))
                }
            };
            format!("work.assumptions_hold &= {condition};\n")
        };
        self.kernel.assumptions.iter().map(test).collect()
    }
}
