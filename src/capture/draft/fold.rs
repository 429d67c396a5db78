//! Folds a list of statements back into loops. The folded script does exactly what the list does.
//!
//! A statement is a shape with slots, and a value for each slot. Where shapes repeat, each slot's values
//! over the turns become a constant, a constant step, a short cycle or a table, and buffers that take turns
//! become swaps. A loop is again a statement, so loops nest.
//!
//! `step(a, b, 0); step(b, a, 1); step(a, b, 2); ...` has one shape. Its last slot steps by 1 and its buffers take turns,
//! so it becomes `for t in 0..n { step(a, b, t); swap(a, b); }`.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

/// Loops of this many turns are folded first, so that a few like launches in a body do not hide the body.
const LONG: usize = 12;
const MOST_BODY_STATEMENTS: usize = 512;
const MOST_CYCLE: usize = 8;
/// A loop's variable is named for how many loops lie inside it.
pub(super) const VARIABLES: [&str; 5] = ["t", "pass", "sweep", "epoch", "era"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum ScriptValue {
    Whole(i64),
    /// Any other literal.
    Text(Rc<str>),
    Buffer(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum ScriptExpression {
    /// With the name that a table of its values is to have.
    Slot(Rc<str>),
    /// A start and a step, and the level of the loop that turns it.
    Stepped(Box<[ScriptExpression; 2]>, usize),
    Cycled(Vec<ScriptExpression>, usize),
    /// From an offset in the table of this name.
    Listed(Rc<str>, Box<ScriptExpression>, usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum ScriptPiece {
    Text(Rc<str>),
    Value(ScriptExpression),
    /// To be added to the buffer before it.
    Offset(ScriptExpression),
}

#[derive(Clone)]
pub(super) struct Statement {
    pub shape: usize,
    pub values: Vec<ScriptValue>,
    /// The buffers that are observed after it. They are no part of its shape, since they seldom repeat with it.
    pub observed: Vec<usize>,
}

/// What one slot holds over a loop's turns.
enum Column {
    Constant(ScriptValue),
    Stepped(i64, i64),
    Cycled(Vec<ScriptValue>),
    Listed(Vec<ScriptValue>),
}

/// Buffers that take each other's place; any other stays.
type Permutation = BTreeMap<usize, usize>;

#[derive(Default)]
pub(super) struct Folder {
    /// Each with the number of loops that nest in it.
    pub shapes: Vec<(Rc<[ScriptPiece]>, usize)>,
    known: HashMap<Rc<[ScriptPiece]>, usize>,
    pub tables: BTreeMap<Rc<str>, Vec<ScriptValue>>,
    offsets: HashMap<(Rc<str>, Vec<ScriptValue>), usize>,
    /// Two buffers can be swapped if they have the same class.
    pub classes: Vec<Option<usize>>,
    /// [`VARIABLES`], or other names where the source has those.
    pub variables: [String; VARIABLES.len()],
}

impl Folder {
    pub fn shape(&mut self, pieces: Vec<ScriptPiece>, depth: usize) -> usize {
        self.known.get(&pieces[..]).copied().unwrap_or_else(|| {
            let pieces: Rc<[ScriptPiece]> = pieces.into();
            self.known.insert(Rc::clone(&pieces), self.shapes.len());
            self.shapes.push((pieces, depth));
            self.shapes.len() - 1
        })
    }

    pub fn fold(&mut self, mut statements: Vec<Statement>) -> Vec<Statement> {
        for least in [LONG, LONG, 2, 2, 2] {
            statements = self.pass(statements, least);
        }
        statements
    }

    fn pass(&mut self, mut list: Vec<Statement>, least: usize) -> Vec<Statement> {
        // What each buffer is called after the swaps so far.
        let mut names: Vec<usize> = (0..self.classes.len()).collect();
        let (mut folded, mut at) = (Vec::new(), 0);
        while at < list.len() {
            let attempt = |period| Some((period, self.turns(&list[at..], period, least)?));
            let shortest = (1..=MOST_BODY_STATEMENTS.min((list.len() - at) / least)).find_map(attempt);
            // A body that launches one kernel several times looks like a shorter one with more that varies.
            let found = shortest.and_then(|(shortest, (_, clutter))| {
                let multiples = (1..=if clutter > 0 { MOST_CYCLE } else { 1 })
                    .filter_map(|times| attempt(times * shortest));
                let tidiest = multiples.min_by(|(a, (_, in_a)), (b, (_, in_b))| (in_a * b).cmp(&(in_b * a)));
                tidiest.map(|(period, (turns, _))| (period, turns))
            });
            let (period, turns) = found.unwrap_or((1, 1));
            let run = &mut list[at..][..period * turns];
            run.iter_mut().for_each(|statement| statement.rename(|buffer| names[buffer]));
            if found.is_some() {
                let (statement, renamed) = self.as_loop(run, period);
                names.iter_mut().for_each(|name| *name = moved(&renamed, *name));
                folded.push(statement);
            } else {
                folded.push(run[0].clone());
            }
            at += period * turns;
        }
        folded
    }

    /// How many turns of a loop with a body of `period` statements `list` starts with, if they are worth a loop.
    /// Also how many of its slots need a cycle or a table.
    fn turns(&self, list: &[Statement], period: usize, least: usize) -> Option<(usize, usize)> {
        let repeats = |turn: usize| {
            let next = list.get(turn * period..(turn + 1) * period);
            next.is_some_and(|next| next.iter().zip(list).all(|(a, b)| a.shape == b.shape))
        };
        let mut turns = (1..LONG).find(|&turn| !repeats(turn)).unwrap_or(LONG);
        if turns < least {
            return None;
        }
        let first = &list[..period * turns];
        let depth = first.iter().map(|statement| self.shapes[statement.shape].1).max()?;
        let (columns, swaps) = (columns(first, period), self.permutation(first, period));
        // A few like launches on buffers that never come round again are no loop.
        let wanders = |column: &Column| matches!(column, Column::Cycled(all) if swaps.is_none() && 2 * all.len() > turns);
        let has_table = columns.iter().any(|column| matches!(column, Column::Listed(_)));
        let is_worth_it = turns == LONG
            || depth > 0
            || turns > 2 + usize::from(has_table && period == 1) && !columns.iter().any(wanders);
        // The loop ends where a step or a swap that it began with does.
        let goes_on = |turn: usize| {
            let values =
                |turn: usize| list[turn * period..][..period].iter().flat_map(|statement| &statement.values);
            values(turn - 1).zip(values(turn)).zip(&columns).all(|(pair, column)| {
                match (pair, column, &swaps) {
                    ((&ScriptValue::Whole(last), next), &Column::Stepped(_, step), _) if step != 0 => {
                        last.checked_add(step).is_some_and(|sum| *next == ScriptValue::Whole(sum))
                    }
                    ((&ScriptValue::Buffer(last), next), _, Some(swaps)) => {
                        *next == ScriptValue::Buffer(moved(swaps, last))
                    }
                    _ => true,
                }
            })
        };
        if !is_worth_it || depth >= VARIABLES.len() {
            return None;
        }
        while turns >= LONG && repeats(turns) && goes_on(turns) {
            turns += 1;
        }
        let is_clutter = |column: &&Column| match column {
            Column::Cycled(all) => swaps.is_none() || !matches!(all[0], ScriptValue::Buffer(_)),
            other => matches!(other, Column::Listed(_)),
        };
        Some((turns, columns.iter().filter(is_clutter).count()))
    }

    /// The one exchange of buffers that leads from each turn to the next, if there is one that swaps can make.
    fn permutation(&self, run: &[Statement], period: usize) -> Option<Permutation> {
        let mut found = Permutation::new();
        for (earlier, later) in run.iter().zip(&run[period..]) {
            for pair in earlier.values.iter().zip(&later.values) {
                if let (&ScriptValue::Buffer(from), &ScriptValue::Buffer(to)) = pair
                    && *found.entry(from).or_insert(to) != to
                {
                    return None;
                }
            }
        }
        found.retain(|from, to| from != to);
        let mut targets: Vec<usize> = found.values().copied().collect();
        targets.sort_unstable();
        let can_swap = |(&from, &to): (&usize, &usize)| {
            self.classes[from].is_some() && self.classes[from] == self.classes[to]
        };
        (found.keys().eq(&targets) && found.iter().all(can_swap)).then_some(found)
    }

    /// The loop, and the names that buffers have after it.
    fn as_loop(&mut self, run: &mut [Statement], period: usize) -> (Statement, Permutation) {
        let (turns, swaps) = (run.len() / period, self.permutation(run, period).unwrap_or_default());
        let back: Permutation = swaps.iter().map(|(&from, &to)| (to, from)).collect();
        let mut names: Permutation = swaps.keys().map(|&buffer| (buffer, buffer)).collect();
        let mut observed = std::mem::take(&mut run[run.len() - 1].observed);
        for turn in run.chunks_mut(period) {
            turn.iter_mut().for_each(|statement| statement.rename(|buffer| moved(&names, buffer)));
            names.values_mut().for_each(|name| *name = back[name]);
        }
        observed.iter_mut().for_each(|buffer| *buffer = moved(&names, *buffer));

        let level = run[..period].iter().map(|statement| self.shapes[statement.shape].1).max().unwrap_or(0);
        let text = |text: &str| ScriptPiece::Text(text.into());
        let slot = |name: &str| ScriptPiece::Value(ScriptExpression::Slot(name.into()));
        let mut pieces =
            vec![text(&format!("for {} in 0..", self.variables[level])), slot("turns"), text(" {\n")];
        let mut values = vec![ScriptValue::Whole(turns as i64)];
        let mut columns = columns(run, period).into_iter();
        for position in 0..period {
            for piece in Rc::clone(&self.shapes[run[position].shape].0).iter() {
                let mut widen = |expression| self.widened(expression, &mut columns, level, &mut values);
                pieces.push(match piece {
                    ScriptPiece::Text(_) => piece.clone(),
                    ScriptPiece::Value(expression) => ScriptPiece::Value(widen(expression)),
                    ScriptPiece::Offset(expression) => ScriptPiece::Offset(widen(expression)),
                });
            }
            // By rank first, so that a turn's observations keep their order.
            let mut when: BTreeMap<(usize, usize), Vec<usize>> = BTreeMap::new();
            for (turn, statement) in run[position..].iter().step_by(period).enumerate() {
                for (rank, &buffer) in statement.observed.iter().enumerate() {
                    when.entry((rank, buffer)).or_default().push(turn);
                }
            }
            for ((_, buffer), listed) in when {
                let (before, after) = match condition(&self.variables[level], &listed, turns) {
                    Some(condition) => (format!("if {condition} {{ observe("), "); }\n"),
                    None => ("observe(".into(), ");\n"),
                };
                pieces.extend([text(&before), slot("observed"), text(after)]);
                values.push(ScriptValue::Buffer(buffer));
            }
        }
        let mut left = swaps;
        while let Some((mut buffer, mut next)) = left.pop_first() {
            while let Some(after) = left.remove(&next) {
                pieces.extend([text("swap("), slot("swapped"), text(", "), slot("swapped"), text(");\n")]);
                values.extend([ScriptValue::Buffer(buffer), ScriptValue::Buffer(next)]);
                (buffer, next) = (next, after);
            }
        }
        pieces.push(text("}\n"));
        (Statement { shape: self.shape(pieces, level + 1), values, observed }, names)
    }

    /// An expression with each of its slots replaced by what the next column makes of it.
    fn widened(
        &mut self,
        expression: &ScriptExpression,
        columns: &mut impl Iterator<Item = Column>,
        level: usize,
        values: &mut Vec<ScriptValue>,
    ) -> ScriptExpression {
        use ScriptExpression::{Cycled, Listed, Slot, Stepped};
        let mut inner = |expression| self.widened(expression, columns, level, values);
        let name = match expression {
            Stepped(both, own) => return Stepped(Box::new(both.each_ref().map(inner)), *own),
            Cycled(all, own) => return Cycled(all.iter().map(inner).collect(), *own),
            Listed(table, offset, own) => return Listed(Rc::clone(table), Box::new(inner(offset)), *own),
            Slot(name) => name,
        };
        match columns.next().expect("there is a column for each slot") {
            Column::Constant(value) => {
                values.push(value);
                expression.clone()
            }
            Column::Stepped(start, step) => {
                values.extend([ScriptValue::Whole(start), ScriptValue::Whole(step)]);
                Stepped(Box::new([expression.clone(), expression.clone()]), level)
            }
            Column::Cycled(cycle) => {
                let slots = vec![expression.clone(); cycle.len()];
                values.extend(cycle);
                Cycled(slots, level)
            }
            Column::Listed(listed) => {
                let table = self.tables.entry(Rc::clone(name)).or_default();
                let offset =
                    self.offsets.entry((Rc::clone(name), listed)).or_insert_with_key(|(_, listed)| {
                        table.extend_from_slice(listed);
                        table.len() - listed.len()
                    });
                values.push(ScriptValue::Whole(*offset as i64));
                Listed(Rc::clone(name), Box::new(Slot(format!("{name}_start").into())), level)
            }
        }
    }
}

impl Statement {
    fn rename(&mut self, name: impl Fn(usize) -> usize) {
        let buffers = self
            .values
            .iter_mut()
            .filter_map(|v| if let ScriptValue::Buffer(buffer) = v { Some(buffer) } else { None });
        buffers.chain(&mut self.observed).for_each(|buffer| *buffer = name(*buffer));
    }
}

fn moved(permutation: &Permutation, buffer: usize) -> usize {
    permutation.get(&buffer).copied().unwrap_or(buffer)
}

fn columns(run: &[Statement], period: usize) -> Vec<Column> {
    let slots =
        (0..period).flat_map(|position| (0..run[position].values.len()).map(move |slot| (position, slot)));
    let column = |(position, slot): (usize, usize)| {
        let values: Vec<&ScriptValue> =
            run[position..].iter().step_by(period).map(|statement| &statement.values[slot]).collect();
        // A constant is a step of 0, so that it has the shape that it has in a like loop where it steps.
        if let [&ScriptValue::Whole(start), &ScriptValue::Whole(second), ..] = values[..]
            && let Some(step) = second.checked_sub(start)
            && (0..).zip(&values).all(|(turn, value)| {
                step.checked_mul(turn).and_then(|way| way.checked_add(start)).map(ScriptValue::Whole).as_ref()
                    == Some(value)
            })
        {
            return Column::Stepped(start, step);
        }
        let owned = |values: &[&ScriptValue]| values.iter().map(|&value| value.clone()).collect();
        let has_buffers = matches!(values[0], ScriptValue::Buffer(_));
        let longest = if has_buffers { values.len() } else { MOST_CYCLE.min(values.len() / 2) };
        match (1..=longest).find(|&cycle| values[cycle..] == values[..values.len() - cycle]) {
            Some(1) => Column::Constant(values[0].clone()),
            Some(cycle) => Column::Cycled(owned(&values[..cycle])),
            None => Column::Listed(owned(&values)),
        }
    };
    slots.map(column).collect()
}

/// A test that holds in just the `listed` turns, which are in order. `None` if those are all.
fn condition(variable: &str, listed: &[usize], turns: usize) -> Option<String> {
    let (first, step) = match *listed {
        _ if listed.len() == turns => return None,
        [only] => return Some(format!("{variable} == {only}")),
        [first, second, ..] => (first, second - first),
        [] => return Some("false".into()),
    };
    let regular = (first..).step_by(step).zip(listed).take_while(|(due, turn)| due == *turn).count();
    let (regular, rest) = listed.split_at(if regular > 2 && first < step { regular } else { 0 });
    let stepping = regular.last().map(|last| {
        let tests = [
            (step > 1).then(|| format!("{variable} % {step} == {first}")),
            (last + step < turns).then(|| format!("{variable} <= {last}")),
        ];
        tests.into_iter().flatten().collect::<Vec<_>>().join(" && ")
    });
    let others = (!rest.is_empty()).then(|| format!("{variable} in {rest:?}"));
    Some(stepping.into_iter().chain(others).collect::<Vec<_>>().join(" || "))
}
