//! Which elements a region reaches through a pointer, where that can be told exactly before it runs.
//!
//! In `for (i = 1; i < n; i++) y[i] = x[i - 1] + x[i];` they are `x[0]` to `x[n - 1]`, if `n - 2` is not negative.

use super::accesses::{Access, Effects};
use super::extremes::{Side, least_values, spans};
use super::polynomial::{Polynomial, Symbol};
use super::subscripts::Subscripts;
use crate::migrate::directives::tree::{Id, Node, Program};

/// The serial program reaches both ends, if no condition is negative.
#[derive(Clone, PartialEq)]
pub(crate) struct Reach {
    pub conditions: Vec<Polynomial>,
    pub least: Polynomial,
    pub greatest: Polynomial,
}

/// Of the first subscript. `effects` are those of `body`.
pub(crate) fn reaches<'a>(
    pointer: Id,
    body: &'a Node,
    effects: &'a Effects<'a>,
    program: &'a Program,
) -> Option<Vec<Reach>> {
    let (subscripts, mut all) = (Subscripts::new(body, effects, program), Vec::<Reach>::new());
    for access in effects.of_memory(pointer).filter(|access| access.is_certain) {
        let reach = reach_of(access, &subscripts)?;
        let distance = |a: &Polynomial, b: &Polynomial| a.minus(b).value();
        let near = all.iter_mut().find_map(|known| {
            let (below, above) =
                (distance(&known.least, &reach.least)?, distance(&reach.greatest, &known.greatest)?);
            (known.conditions == reach.conditions).then_some((known, below, above))
        });
        match near {
            Some((known, below, above)) => {
                known.least = known.least.minus(&Polynomial::constant(below.max(0)));
                known.greatest = known.greatest.plus(&Polynomial::constant(above.max(0)));
            }
            None => all.push(reach),
        }
    }
    // An access that may not be made says nothing of what the host's array holds.
    for access in effects.of_memory(pointer).filter(|access| !access.is_certain) {
        let (reach, least) =
            (reach_of(access, &subscripts)?, least_values(spans(&subscripts, access).iter()));
        let covers = |known: &Reach| {
            known.conditions.iter().all(|condition| reach.conditions.contains(condition))
                && reach.least.minus(&known.least).is_never_negative(&least)
                && known.greatest.minus(&reach.greatest).is_never_negative(&least)
        };
        if !all.iter().any(covers) {
            return None;
        }
    }
    (!all.is_empty()).then_some(all)
}

fn reach_of<'a>(access: &Access<'a>, subscripts: &Subscripts<'a>) -> Option<Reach> {
    let spans = spans(subscripts, access);
    let (side, least) = (
        Side { subscript: subscripts.of(access).into_iter().next()??, spans: &spans },
        least_values(spans.iter()),
    );
    let mut conditions = Vec::new();
    for (node, (counter, span)) in access.loops.iter().zip(&spans) {
        let (counted, span) = (subscripts.counted(node)?, span.as_ref()?);
        let runs_to_its_end = counted.body.jumps_out().is_empty() && subscripts.step(counted) == Some(1);
        if side.has_counter(&span.least)
            || side.has_counter(&span.greatest)
            || side.subscript.has((*counter)?) && !runs_to_its_end
        {
            return None;
        }
        conditions.push(span.greatest.minus(&span.least));
    }
    let (greatest, lowest) =
        (side.greatest(side.subscript.clone(), &least)?, side.greatest(side.subscript.scaled(-1), &least)?);
    let is_plain = conditions
        .iter()
        .chain([&greatest, &lowest])
        .flat_map(Polynomial::symbols)
        .all(|it| matches!(it, Symbol::Variable(_)));
    is_plain.then(|| Reach { conditions, least: lowest.scaled(-1), greatest })
}
