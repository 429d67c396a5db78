//! Whether the iterations of one loop may run at the same time.

use super::region::{Owner, Region};
use crate::migrate::directives::analysis::accesses::Effects;
use crate::migrate::directives::analysis::counted::Counted;
use crate::migrate::directives::analysis::dependence::{Dependence, Pair, dependence};
use crate::migrate::directives::analysis::flow::fate;
use crate::migrate::directives::directive::Construct;
use crate::migrate::directives::tree::{Id, Kind, Node, Program};

pub(super) enum Finding {
    /// As long as arrays of different names are apart, and the proof's assumptions hold.
    Independent,
    /// Why that could not be shown.
    Unproven(String),
    /// Why it cannot run in parallel, with what would help.
    Dependent { cause: String, help: &'static str },
}

const REWRITE: &str = "run it in order, or write to another array than it reads";
const CANONICAL: &str = "give it the form `for (i = first; i < bound; i += step)`, or run it in order";

pub(super) fn examine(node: &Node, region: &Region, program: &Program) -> Finding {
    let counted = match Counted::of(node, program) {
        Ok(counted) => counted,
        Err(cause) => return Finding::Dependent { cause: cause.into(), help: CANONICAL },
    };
    if let Some(jump) = counted.body.jumps_out().into_iter().find(|jump| jump.kind != Kind::Continue) {
        return Finding::Dependent { cause: format!("{} leaves it", program.cite(jump)), help: CANONICAL };
    }
    let effects = Effects::of(node, program);
    if let Some(pair) = carried_scalar(&counted, &effects) {
        let help = match region.construct {
            Construct::MintFor => "declare that variable inside the loop, or compute it on the host",
            _ => "name that variable in `reduction` or `private`, or update it under `atomic`",
        };
        return Finding::Dependent {
            cause: format!("one iteration {}", accesses(&pair, "the next", program)),
            help,
        };
    }
    let is_private = |id: Id| {
        node.marks().is_some_and(|marks| marks.collapsed_privates.contains(&id))
            || is_copied_for_threads(id, node, region)
    };
    match dependence(&counted, program, &|id| !is_private(id)) {
        Dependence::Certain(pair) => Finding::Dependent {
            cause: format!("one iteration {}", accesses(&pair, "another", program)),
            help: REWRITE,
        },
        Dependence::Possible(pair) => Finding::Unproven(format!(
            "one iteration {}, which may be the same element",
            accesses(&pair, "another", program)
        )),
        Dependence::None => {
            unproven(&effects, region, program).map_or(Finding::Independent, Finding::Unproven)
        }
    }
}

/// Whether it is a gang's private array, in a loop whose iterations may go to different gangs.
pub(crate) fn is_copied_for_threads(id: Id, node: &Node, region: &Region) -> bool {
    region.section(id).is_some_and(|section| section.owner != Owner::Loop)
        && node.marks().is_some_and(|marks| !marks.stays_in_gang)
}

fn accesses(pair: &Pair<'_>, other: &str, program: &Program) -> String {
    let verb = if pair.other_writes { "writes" } else { "reads" };
    format!("writes {}, and {other} {verb} {}", program.cite(pair.write), program.cite(pair.other))
}

/// A variable that an iteration may read before it has written it.
fn carried_scalar<'a>(counted: &Counted<'a>, effects: &Effects<'a>) -> Option<Pair<'a>> {
    let marks = counted.node.marks()?;
    let is_exempt = |id: Id| {
        id == counted.counter
            || marks.collapsed_privates.contains(&id)
            || marks.reductions.iter().any(|(_, own)| *own == id)
    };
    effects.outer_variables().into_iter().filter(|&id| !is_exempt(id)).find_map(|id| {
        let write = effects
            .of_variable(id)
            .find(|it| effects.may_write(it) && !it.is_atomic && !it.loops.is_empty())?;
        Some(Pair { write: write.node, other: fate(counted.body, id).read()?, other_writes: false })
    })
}

/// What the test of subscripts does not see.
fn unproven(effects: &Effects<'_>, region: &Region, program: &Program) -> Option<String> {
    let outer = effects.outer_variables();
    if let Some(access) =
        effects.accesses.iter().find(|it| it.is_atomic && it.root().is_none_or(|id| outer.contains(&id)))
    {
        return Some(format!("the order of the atomic accesses to {} may matter", program.cite(access.node)));
    }
    let is_regions = |id: &Id| {
        !program.variables[*id].ty.is_pointer() && !program.variables[*id].ty.is_table()
            || region.roles.get(id).is_some_and(|role| role.is_array())
    };
    let pointer = outer.iter().find(|id| !is_regions(id) && !effects.writes_variable(**id))?;
    Some(format!("`{}` may point into any array", program.variables[*pointer].path))
}
