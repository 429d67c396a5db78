use std::cell::RefCell;
use std::rc::Rc;

use rhai::{Engine, Scope};

use super::fold::{Folder, ScriptExpression, ScriptPiece, ScriptValue, Statement, VARIABLES};
use super::text::ScriptPrinter;
use crate::base::random::Random;

const BUFFERS: usize = 5;

/// A call of one of two functions with two buffers and a number, and the buffers that are observed after it.
type Call = (usize, [usize; 2], i64, Vec<usize>);

/// Adds its calls, given which buffer is in each role and the turn of the loop around it.
type Program = Box<dyn Fn(&mut Vec<Call>, &mut [usize], i64)>;

fn folded(calls: &[Call]) -> String {
    let mut folder = Folder::default();
    folder.variables = VARIABLES.map(str::to_owned);
    folder.classes = vec![Some(0), Some(0), Some(0), Some(0), None];
    let statement = |(function, [a, b], number, observed): &Call| {
        let slot = |before: &str| {
            [ScriptPiece::Text(before.into()), ScriptPiece::Value(ScriptExpression::Slot("x".into()))]
        };
        let pieces = [slot(&format!("act({function}, ")), slot(", "), slot(", ")].concat();
        Statement {
            shape: folder.shape([pieces, vec![ScriptPiece::Text(");\n".into())]].concat(), 0),
            values: vec![ScriptValue::Buffer(*a), ScriptValue::Buffer(*b), ScriptValue::Whole(*number)],
            observed: observed.clone(),
        }
    };
    let statements = calls.iter().map(statement).collect();
    let statements = folder.fold(statements);
    let tables = folder.tables.keys().map(|name| (name.clone(), format!("{name}_table"))).collect();
    let buffers: Vec<String> = (0..BUFFERS).map(|buffer| format!("b{buffer}")).collect();
    ScriptPrinter { folder: &folder, buffers: &buffers, tables }.script(&statements)
}

/// What a script does, with each buffer by the contents that it holds after the swaps so far.
fn played(script: &str) -> Vec<Call> {
    let state = Rc::new(RefCell::new((Vec::<Call>::new(), Vec::from_iter(0..BUFFERS))));
    let (mut engine, mut scope, [calling, observing, swapping]) =
        (Engine::new(), Scope::new(), [(); 3].map(|()| state.clone()));
    engine.set_max_expr_depths(64, 64);
    engine.register_fn("act", move |function: i64, a: usize, b: usize, number: i64| {
        let (calls, held) = &mut *calling.borrow_mut();
        calls.push((function as usize, [held[a], held[b]], number, Vec::new()));
    });
    engine.register_fn("observe", move |buffer: usize| {
        let (calls, held) = &mut *observing.borrow_mut();
        calls.last_mut().unwrap().3.push(held[buffer]);
    });
    engine.register_fn("swap", move |a: usize, b: usize| swapping.borrow_mut().1.swap(a, b));
    for buffer in 0..BUFFERS {
        scope.push(format!("b{buffer}"), buffer);
    }
    engine.run_with_scope(&mut scope, script).unwrap_or_else(|error| panic!("{error} in:\n{script}"));
    state.take().0
}

/// Random nested loops, whose buffers rotate and whose numbers step, cycle or wander.
fn program(random: &mut Random, depth: usize) -> Program {
    let mut below = |bound: i128| random.integer(0, bound - 1) as usize;
    if depth == 0 || below(4) == 0 {
        let (function, a, b, kind, every) =
            (below(2), below(5), below(5), below(5), [1, 3, 7, 50, 99, 99][below(6)]);
        return Box::new(move |calls, order, turn| {
            let number = [4, 9 - 2 * turn, turn % 3, turn * turn, turn / 14][kind];
            let observed = if turn % every == every - 1 { vec![order[b], order[a]] } else { vec![] };
            calls.push((function, [order[a], order[b]], number, observed));
        });
    }
    let (turns, rotated, parts) = ([1, 2, 3, 5, 13, 17][below(6)], 1 + below(5), 1 + below(3));
    let body: Vec<_> = (0..parts).map(|_| program(random, depth - 1)).collect();
    Box::new(move |calls, order, outer| {
        for turn in 0..turns {
            body.iter().for_each(|part| part(calls, order, turn + outer));
            order[..rotated].rotate_left(1);
        }
    })
}

#[test]
fn a_folded_script_does_what_the_launches_did() {
    for seed in 0..60 {
        let mut calls = Vec::new();
        program(&mut Random::new(seed, 0), 2 + usize::from(seed % 5 == 0))(
            &mut calls,
            &mut [0, 1, 2, 3, 4],
            0,
        );
        let script = folded(&calls);
        assert!(played(&script) == calls, "seed {seed}:\n{script}");
    }
}

#[test]
fn a_time_loop_becomes_a_loop_with_a_swap_a_step_and_snapshots() {
    let step = |t: usize| {
        let (now, next) = (t % 2, 1 - t % 2);
        [
            (0, [now, next], 1000 - t as i64, vec![]),
            (0, [next, 4], 7, if t % 100 == 99 { vec![next] } else { vec![] }),
        ]
    };
    let script = "\
for t in 0..1001 {
    act(0, b0, b1, 1000 - t);
    act(0, b1, b4, 7);
    if t % 100 == 99 { observe(b1); }
    swap(b0, b1);
}
";
    assert_eq!(folded(&(0..1001).flat_map(step).collect::<Vec<_>>()), script);
}
