//! Whether two accesses with no barrier between them can be to one cell, by two lanes of one warp.
//!
//! Their addresses are compared subscript by subscript. `s[t]` and `s[t + 1]` differ by one lane's step, so they meet.
//! `s[2 * t]` and `s[2 * t + 1]` never do, nor `s[t]` and `s[t + blockDim.x]`, nor `s[t]` and `s[t + n]` where `t < n`.

use super::Walk;
use super::state::{Choice, Fact, Place, Root, Step};
use super::sums::{Atom, Cause, Form, LoopId, Sum, WARP};
use super::{Axes, X, XYZ};
use crate::migrate::remark::Reason;
use crate::migrate::tree::*;
use std::rc::Rc;

/// Each access is compared with at most so many before it, which keeps the work linear.
const MOST_PENDING: usize = 256;
/// No block is this narrow, so cells that are so many lanes apart are not one thread's.
const NEAREST_LANES: i64 = 4;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Role {
    Read {
        is_volatile: bool,
    },
    Store(Sum),
    Atomic {
        /// As an addition does, each call changes the cell.
        counts: bool,
        /// It counts, or stores what was computed from the cell.
        advances: bool,
        /// It puts a constant there, as the taking of a lock does.
        acquires: bool,
    },
    /// A built-in writes there.
    Other,
}

#[derive(Clone)]
pub(super) struct Access {
    pub place: Place,
    pub role: Role,
    pub node: NodeId,
    pub at: usize,
    /// What holds for the threads that make it.
    facts: Vec<Fact>,
    /// The branches on the way to it that only some threads take.
    branches: Vec<Rc<Choice>>,
}

/// From the least to the most sure.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Overlap {
    Possible,
    Neighbours,
    /// The compiler can tell that one thread's two addresses differ, and may reorder the accesses.
    FixedNeighbours,
    /// The addresses are the same expression.
    SameCell,
}

impl Walk<'_> {
    pub fn access(&mut self, place: &Place, node: &Node, role: Role) {
        if self.is_rehearsal || self.state.is_dead || place.root.memory().is_none() {
            return;
        }
        let mut facts = Vec::new();
        self.state.choices.iter().for_each(|choice| choice.add_facts(&self.atoms, &mut facts));
        let varies = |choice: &&Rc<Choice>| self.atoms.dependence([&choice.condition]).axes != 0;
        let branches = self.state.choices.iter().filter(varies).cloned().collect();
        let access = Access { place: place.clone(), role, node: node.id, at: self.site, facts, branches };
        for earlier in self.state.pending.clone() {
            if self.matters(&self.accesses[earlier], &access) {
                self.judge(&self.accesses[earlier].clone(), &access);
            }
        }
        let number = self.accesses.len();
        self.accesses.push(access);
        self.state.pending.insert(number);
        while self.state.pending.len() > MOST_PENDING {
            self.state.pending.pop_first();
        }
        for open in self.loops.iter_mut().filter(|open| self.state.exposed.contains(&open.id)) {
            open.leading.extend((open.leading.len() < MOST_PENDING).then_some(number));
        }
    }

    /// Compares the end of one pass with the start of the next.
    pub fn compare_passes(&mut self, id: LoopId, first_access: usize, leading: &[usize]) {
        for &number in leading {
            let mut next = self.accesses[number].clone();
            let indices = next.place.path.iter_mut().filter_map(|step| match step {
                Step::Index(index) => Some(index),
                _ => None,
            });
            for sum in indices.chain(next.facts.iter_mut().map(|(Fact::Negative(sum) | Fact::Zero(sum))| sum))
            {
                *sum = self.atoms.in_other_pass(sum, id);
            }
            let moves = |memory: Atom| self.atoms.of_atom(memory).causes.contains(&Cause::Pass(id));
            if next.place.root.memory().is_some_and(moves) {
                continue;
            }
            for earlier in self.state.pending.clone().split_off(&first_access) {
                if self.matters(&self.accesses[earlier], &next) {
                    self.judge(&self.accesses[earlier].clone(), &next);
                }
            }
        }
    }

    fn matters(&self, earlier: &Access, later: &Access) -> bool {
        let is_shared = matches!(earlier.place.root, Root::Shared(_));
        earlier.place.root == later.place.root
            && match (&earlier.role, &later.role) {
                (Role::Store(_), Role::Read { .. }) | (Role::Read { .. }, Role::Store(_)) => true,
                (Role::Store(_), Role::Store(_)) => is_shared && self.is_overwritten(earlier, later),
                (Role::Store(_), Role::Atomic { .. })
                | (Role::Atomic { counts: true, .. }, Role::Read { .. }) => is_shared,
                _ => false,
            }
    }

    /// Whether one cell is stored to after each lane has stored to its own, as in `s[t] = 0; if (t == 0) s[5] = 1;`.
    /// A multiple of eight lanes is taken for the edge of the block, where a halo starts.
    fn is_overwritten(&self, earlier: &Access, later: &Access) -> bool {
        let ([.., Step::Index(own)], [.., Step::Index(one)]) =
            (&earlier.place.path[..], &later.place.path[..])
        else {
            return false;
        };
        let lanes = self.atoms.thread_terms(own);
        let lane = one.minus(&own.minus(&lanes));
        let is_inside = match lane.constant() {
            Some(lane) => (0..WARP).contains(&lane) && lane % 8 != 0,
            None => !lane.atoms().any(|atom| matches!(self.atoms.form(atom), Form::BlockSize(_))),
        };
        lanes.atom().is_some() && self.atoms.thread_terms(one).0.is_empty() && is_inside
    }

    fn judge(&mut self, earlier: &Access, later: &Access) {
        let is_read_first = matches!(earlier.role, Role::Read { .. });
        let writer = if is_read_first { later } else { earlier };
        let Some((overlap, open)) = self.overlap(earlier, later) else { return };
        if overlap == Overlap::SameCell && is_read_first {
            self.findings.repeating |= open & !self.used_axes;
        }
        let open = open & self.used_axes;
        match (overlap, &writer.role) {
            _ if open == 0 => return,
            (Overlap::Possible, _) if matches!(writer.place.root, Root::Global(_)) => return,
            // Each thread that reads has stored there itself.
            (Overlap::SameCell, Role::Store(_))
                if matches!(later.role, Role::Read { .. })
                    && earlier.branches.iter().all(|branch| later.branches.contains(branch)) =>
            {
                return;
            }
            (Overlap::SameCell, Role::Store(value))
                if is_read_first && self.loses_updates(later, value, open) =>
            {
                let why = "several threads of a warp update this cell by different amounts, and only one would count";
                self.refuse(Reason::Lockstep, later.at, why)
            }
            (Overlap::FixedNeighbours | Overlap::SameCell, Role::Store(_))
                if later.role == (Role::Read { is_volatile: false }) =>
            {
                let why = "this reads what another lane has just stored, and nvcc may move the read before that store";
                self.refuse(Reason::Lockstep, later.at, why)
            }
            _ => {}
        }
        self.findings.in_step.insert(writer.node);
    }

    /// Whether lanes that no condition tells apart add values of their own to one cell.
    fn loses_updates(&self, store: &Access, value: &Sum, open: Axes) -> bool {
        let stored = self.atoms.dependence([value]);
        let is_update =
            store.place.root.memory().is_some_and(|memory| stored.causes.contains(&Cause::Memory(memory)));
        let is_upper_bound = |fact: &Fact| {
            let (Fact::Negative(sum) | Fact::Zero(sum)) = fact;
            let terms = self.atoms.thread_terms(sum);
            terms.0.values().all(|&coefficient| coefficient > 0)
                && self.atoms.dependence([&terms]).causes.is_empty()
        };
        let has_data_test = self.state.choices.iter().any(|choice| {
            let decided = self.atoms.dependence([&choice.condition]);
            decided.axes != 0 && decided.causes.iter().any(|cause| matches!(cause, Cause::Memory(_)))
        });
        is_update
            && stored.distinct & open != 0
            && !stored.is_shuffled
            && !has_data_test
            && store.facts.iter().all(is_upper_bound)
    }

    /// The axes along which a fact leaves one lane, as `t == 0` and `t < 1` do.
    fn pinned(&self, fact: &Fact) -> Axes {
        match fact {
            Fact::Zero(sum) => {
                let tested = self.atoms.dependence([sum]);
                tested.distinct | tested.remainders
            }
            Fact::Negative(sum) if sum.minus(&self.atoms.thread_terms(sum)).constant() == Some(-1) => {
                self.atoms.dependence([sum]).distinct
            }
            Fact::Negative(_) => 0,
        }
    }

    /// Whether at most one thread of a block makes an access to global memory.
    pub fn is_one_of_block(&self, access: &Access) -> bool {
        let is_on_index = |fact: &&Fact| {
            let (Fact::Negative(sum) | Fact::Zero(sum)) = fact;
            sum.atoms().any(|atom| matches!(self.atoms.form(atom), Form::Thread(_)))
        };
        let pinned = access.facts.iter().filter(is_on_index).fold(0, |axes, fact| axes | self.pinned(fact));
        matches!(access.place.root, Root::Global(_)) && (self.used_axes | X) & !pinned == 0
    }

    /// How two accesses can meet, and the axes along which their threads can then differ.
    fn overlap(&self, a: &Access, b: &Access) -> Option<(Overlap, Axes)> {
        let common = a.facts.iter().filter(|fact| b.facts.contains(fact));
        let pinned = common.fold(0, |axes, fact| axes | self.pinned(fact));
        let mut alike = Vec::from_iter(a.place.root.memory().map(Sum::of));
        let mut overlap = Overlap::SameCell;
        for steps in a.place.path.iter().zip(&b.place.path) {
            let found = match steps {
                (Step::Index(x), Step::Index(y)) if x == y => {
                    alike.push(x.clone());
                    continue;
                }
                (Step::Index(x), Step::Index(y)) => self.subscripts([(x, a), (y, b)], pinned)?,
                (x, y) if x == y => continue,
                (Step::Field(x), Step::Field(y)) if x.0 == y.0 => return None,
                _ => Overlap::Possible,
            };
            if found < overlap {
                overlap = found;
            }
        }
        Some((overlap, XYZ & !(pinned | self.atoms.dependence(&alike).separates())))
    }

    /// Of two subscripts that are not the same. `None` if no two lanes of a warp make them equal.
    fn subscripts(&self, sides: [(&Sum, &Access); 2], pinned: Axes) -> Option<Overlap> {
        let [(first, a), (second, b)] = sides;
        let (own, distance) = (self.atoms.thread_terms(first), first.minus(second));
        let facts = || a.facts.iter().chain(&b.facts);
        // In `if (partner > i) swap(a[i], a[partner])` each pair belongs to one thread.
        let orders_pair =
            |fact: &Fact| [distance.clone(), second.minus(first)].map(Fact::Negative).contains(fact);
        if own != self.atoms.thread_terms(second) {
            return match facts().any(orders_pair) {
                true => None,
                false if self.is_butterfly(&distance) => Some(Overlap::Neighbours),
                false => Some(Overlap::Possible),
            };
        }
        let Some(Stride { factors, size, lanes, axes }) = self.stride(&own) else {
            let is_apart =
                distance.constant().is_some() && (own.0.is_empty() || own.0.values().all(|c| c.abs() > 1));
            return (!is_apart).then_some(Overlap::Possible);
        };
        let near = distance.terms_that(|atoms, coefficient| {
            let spans_block = atoms.iter().any(|&atom| matches!(self.atoms.form(atom), Form::BlockSize(_)));
            !spans_block && coefficient.unsigned_abs() / size < lanes.unsigned_abs()
        });
        let is_whole = |(atoms, coefficient): (&Vec<Atom>, &i64)| {
            coefficient.unsigned_abs() % size == 0 && factors.iter().all(|factor| atoms.contains(factor))
        };
        if near.0.is_empty()
            || !near.0.iter().all(is_whole)
            || axes & pinned != 0
            || self.is_below(sides[0], second, size)
            || self.is_below(sides[1], first, size)
        {
            return None;
        }
        let gap = self.atoms.dependence([&distance]);
        let is_close =
            distance.constant().is_some_and(|cells| cells.unsigned_abs() / size <= NEAREST_LANES as u64);
        let is_tree =
            near.0.keys().all(|atoms| atoms.iter().any(|&atom| self.atoms.of_atom(atom).is_tree_step));
        let is_everyones =
            axes == X && facts().all(|fact| matches!(fact, Fact::Negative(_)) || self.pinned(fact) == 0);
        Some(if !gap.is_runtime && (is_close && is_everyones || is_tree) {
            Overlap::FixedNeighbours
        } else if is_tree || distance.constant().is_some() && axes == X {
            Overlap::Neighbours
        } else {
            Overlap::Possible
        })
    }

    /// Whether it is `(i ^ step) - i`, for a step inside a warp.
    fn is_butterfly(&self, distance: &Sum) -> bool {
        distance.atoms().any(|atom| match self.atoms.form(atom) {
            Form::Operation(Binary::BitXor, _, step) => {
                step.constant().map_or(self.atoms.dependence([step]).is_tree_step, |step| step < WARP)
            }
            _ => false,
        })
    }

    /// The smallest step that the index of a thread, or of a lane, gives these terms.
    fn stride(&self, terms: &Sum) -> Option<Stride> {
        let lanes = |atom: Atom| match self.atoms.form(atom) {
            Form::Thread(_) => Some(WARP),
            Form::Operation(Binary::Remainder, whole, by)
                if whole.atoms().any(|of| matches!(self.atoms.form(of), Form::Thread(_))) =>
            {
                Some(by.constant().map_or(WARP, |by| by.min(WARP)))
            }
            _ => None,
        };
        let strides = terms.0.iter().filter_map(|(atoms, coefficient)| {
            let (index, lanes) = atoms.iter().find_map(|&atom| Some((atom, lanes(atom)?)))?;
            let factors = atoms.iter().copied().filter(|&atom| atom != index).collect();
            Some(Stride {
                factors,
                size: coefficient.unsigned_abs(),
                lanes,
                axes: self.atoms.of_atom(index).axes,
            })
        });
        strides.min_by_key(|stride| (stride.factors.len(), stride.size))
    }

    /// Whether a bound on the threads of an access keeps its subscript below all that `other` can be.
    fn is_below(&self, (index, access): (&Sum, &Access), other: &Sum, scale: u64) -> bool {
        let own = self.atoms.thread_terms(index);
        access.facts.iter().any(|fact| {
            let Fact::Negative(bound) = fact else { return false };
            [1, scale as i64].map(|scale| bound.times(&Sum::number(scale))).iter().any(|bound| {
                let room = other.minus(index).plus(&bound.minus(&own));
                self.atoms.thread_terms(bound) == own && room.0.values().all(|&coefficient| coefficient > 0)
            })
        })
    }
}

/// The distance between the cells of neighbouring lanes.
struct Stride {
    factors: Vec<Atom>,
    size: u64,
    /// How many lanes have cells at such distances.
    lanes: i64,
    axes: Axes,
}
