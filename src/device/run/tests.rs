use std::cell::RefCell;
use std::rc::Rc;

use super::*;
use crate::base::array::Scalar;
use crate::device::backend::fake::{Fake, Journal};
use crate::device::backend::{Argument, Math, ParameterKind, ValueType};

fn start(parameters: &[ParameterKind]) -> (Run, Rc<RefCell<Journal>>) {
    let fake = Fake::new(parameters);
    let journal = Rc::clone(&fake.journal);
    let program = Program {
        sources: Default::default(),
        flags: vec![],
        math: Math::Strict,
        kernels: vec![],
        symbols: vec![],
        probe: None,
    };
    (Run::start(Box::new(fake), &program, Box::new(Collector::default())).unwrap(), journal)
}

fn number(scalar: Scalar) -> ValueType {
    ValueType::Number { scalar, lanes: 1, bytes: scalar.bytes() }
}

#[test]
fn a_read_waits_for_every_queued_launch_in_order() {
    let (mut run, journal) = start(&[ParameterKind::Value(number(Scalar::I32))]);
    let buffer = run.zeros::<f32>("a", &[1]).unwrap();
    (0..5000).for_each(|step| run.launch("k", &[1], &[1], &[step.into()]).unwrap());
    run.read::<f32>(buffer).unwrap();
    let journal = journal.borrow();
    assert_eq!(journal.reads_after, [5000]);
    let steps = journal.launches.iter().map(|launch| launch.arguments[0].clone());
    assert!(steps.eq((0..5000i32).map(|step| Argument::Value(step.to_le_bytes().to_vec()))));
}

#[test]
fn a_number_that_would_change_is_refused() {
    let attempt = |scalar, argument: Arg| {
        start(&[ParameterKind::Value(number(scalar))]).0.launch("k", &[1], &[1], &[argument])
    };
    assert!(attempt(Scalar::U8, 255.into()).is_ok());
    assert!(attempt(Scalar::I32, 3.0.into()).is_ok());
    let misfits: [(Scalar, Arg); 5] = [
        (Scalar::U8, 256.into()),
        (Scalar::U64, (-1).into()),
        (Scalar::I32, 0.5.into()),
        (Scalar::F32, 1e39.into()),
        (Scalar::I64, f64::NAN.into()),
    ];
    for (scalar, argument) in misfits {
        assert_eq!(attempt(scalar, argument).unwrap_err().kind, ErrorKind::Mismatch, "{scalar}");
    }
}

#[test]
fn a_buffer_must_hold_what_its_parameter_points_to() {
    let (mut run, _) = start(&[ParameterKind::Pointer { to: Some(number(Scalar::F32)), constant: false }]);
    let (floats, integers) = (run.zeros::<f32>("a", &[4]).unwrap(), run.zeros::<i32>("b", &[4]).unwrap());
    assert!(run.launch("k", &[1], &[1], &[floats.offset(4).into()]).is_ok());
    assert!(run.launch("k", &[1], &[1], &[floats.offset(5).into()]).is_err());
    let error = run.launch("k", &[1], &[1], &[integers.into()]).unwrap_err();
    assert_eq!(error.message, "argument 1 of `k`: it points to f32, but `b` holds i32");
}

#[test]
fn a_small_device_is_a_skip_and_an_impossible_launch_is_bad_input() {
    let (mut run, _) = start(&[ParameterKind::Local]);
    let mut kind =
        |block: usize, local: usize| run.launch("k", &[1], &[block], &[Arg::local(local)]).unwrap_err().kind;
    assert_eq!([kind(512, 4), kind(1, 2048)], [ErrorKind::Unsupported; 2]);
    assert_eq!([kind(0, 4), kind(1 << 20, 4), kind(1, 1 << 40)], [ErrorKind::BadInput; 3]);
    assert_eq!(run.zeros::<f32>("large", &[1 << 20]).unwrap_err().kind, ErrorKind::Unsupported);
}

#[test]
fn swapped_buffers_keep_their_names() {
    let (mut run, _) = start(&[]);
    let (a, b) = (run.buffer("a", &[1], &[1]).unwrap(), run.buffer("b", &[1], &[2]).unwrap());
    run.swap(a, b).unwrap();
    assert_eq!(run.read::<i32>(a).unwrap(), [2]);
    run.observe(a).unwrap();
    let observations = run.finish().unwrap().observations;
    assert_eq!((observations[0].name.as_str(), observations[0].written), ("a", false));
}
