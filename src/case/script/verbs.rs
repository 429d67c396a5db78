//! The functions that a script can call.

use std::cell::RefCell;
use std::rc::Rc;

use rhai::{Array, Dynamic, Engine, Map};

use super::session::Session;
use super::textures::{self, Maker};
use super::values::{self, Local, Packed, Textured, count};
use crate::case::interpreter::{Fallible, fail};
use crate::case::types::Types;
use crate::device::run::Buffer;

pub(super) fn register(engine: &mut Engine, session: &Rc<RefCell<Session>>, types: &Types) {
    engine.register_type_with_name::<Buffer>("buffer").register_type_with_name::<Textured>("texture");
    engine.register_type_with_name::<Local>("local").register_type_with_name::<Packed>("struct");

    /// Registers a closure whose first parameter is the session.
    macro_rules! verb {
        ($name:expr, |$session:ident $(, $parameter:ident: $type:ty)*| $body:expr) => {{
            let shared = Rc::clone(session);
            engine.register_fn($name, move |$($parameter: $type),*| -> Fallible<_> {
                let $session = &mut *shared.borrow_mut();
                $body
            });
        }};
    }
    let some = |elements: &Dynamic| count("the count", elements).map(Some);
    verb!("launch", |s, kernel: &str, grid: Dynamic, block: Dynamic, arguments: Array| {
        s.launch(kernel, &grid, &block, &arguments, 0)
    });
    verb!("launch", |s, kernel: &str, grid: Dynamic, block: Dynamic, arguments: Array, shared: Dynamic| {
        s.launch(kernel, &grid, &block, &arguments, count("the shared memory", &shared)?)
    });
    verb!("observe", |s, buffer: Buffer| s.observe(buffer, None));
    verb!("observe", |s, buffer: Buffer, name: &str| s.observe(buffer, Some(name)));
    verb!("swap", |s, a: Buffer, b: Buffer| s.swap(a, b));
    verb!("write", |s, to: Buffer, values: Dynamic| s.write(to, &values));
    verb!("fill", |s, to: Buffer, value: Dynamic| s.fill(to, &value, None));
    verb!("fill", |s, to: Buffer, value: Dynamic, elements: Dynamic| s.fill(to, &value, some(&elements)?));
    verb!("copy", |s, to: Buffer, from: Buffer| s.copy(to, from, None));
    verb!("copy", |s, to: Buffer, from: Buffer, elements: Dynamic| s.copy(to, from, some(&elements)?));
    verb!("read", |s, from: Buffer| s.read(from, None));
    verb!("read", |s, from: Buffer, elements: Dynamic| s.read(from, some(&elements)?));
    verb!("len", |s, buffer: Buffer| Ok(s.remaining(buffer) as i64));
    verb!("points", |s, points: Dynamic| count("the points", &points).map(|points| s.count_points(points)));
    for (name, maker) in Maker::ALL {
        verb!(name, |s, over: Buffer| textures::make(maker, over, &s.buffers[over.slot], &Map::new()));
        verb!(name, |s, over: Buffer, options: Map| textures::make(
            maker,
            over,
            &s.buffers[over.slot],
            &options
        ));
    }

    let shared = Rc::clone(session);
    engine.register_indexer_get(move |buffer: &mut Buffer, index: i64| -> Fallible<Dynamic> {
        let mut lanes = shared.borrow_mut().read(offset(*buffer, index)?, Some(1))?;
        Ok(if lanes.len() == 1 { lanes.remove(0) } else { lanes.into() })
    });
    engine.register_fn("offset", offset).register_fn("+", offset);
    engine.register_fn("local", |bytes: Dynamic| count("local memory", &bytes).map(Local));
    engine.register_fn("bf16", values::bfloat);
    for element in types.structs.iter().cloned().map(std::sync::Arc::new) {
        verb!(element.to_string(), |s, fields: Map| values::pack(&element, &fields, &s.buffers));
    }
}

fn offset(buffer: Buffer, elements: i64) -> Fallible<Buffer> {
    match buffer.offset.checked_add_signed(elements as isize) {
        Some(offset) => Ok(Buffer { offset, ..buffer }),
        None => fail(format!("an offset of {elements} lies before the start of the buffer")),
    }
}
