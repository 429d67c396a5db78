//! A back end that runs a program at another precision, and looks from outside like the program as written.
//!
//! Both forms are compiled. The signatures of the second are checked against what the conversion
//! of each argument gives, so a type that the edit did not reach cannot go unnoticed.

mod conversion;

use std::collections::HashMap;

use self::conversion::Conversion;
use super::probe::ProbePrecision;
use crate::base::array::Scalar;
use crate::base::element::ElementType;
use crate::device::backend::{
    self, Address, Argument, Backend, BackendError, Built, Device, Kernel, Launch, Memory, ParameterKind,
    Program, Target, ValueType,
};

/// After each buffer come this many bytes that are not zero, so that a stray read does not vanish with the rounding.
const BAND_BYTES: usize = 16 << 10;

pub(crate) struct Recast {
    inner: Box<dyn Backend>,
    precision: ProbePrecision,
    /// The structs that the workload declares. They are told apart by their sizes.
    structs: Vec<ElementType>,
    /// Each kernel as written and as recast.
    kernels: Vec<(Kernel, Kernel)>,
    /// The recast size of each symbol, by its memory.
    symbol_bytes: HashMap<usize, (usize, usize)>,
    /// The size that was asked for each allocation.
    declared_bytes: HashMap<usize, usize>,
    conversions: HashMap<usize, Conversion>,
}

fn cannot(why: impl Into<String>) -> BackendError {
    BackendError::Unsupported(why.into())
}

impl Recast {
    /// The program that it builds must have a probe of this `precision`.
    pub fn new(inner: Box<dyn Backend>, precision: ProbePrecision, structs: Vec<ElementType>) -> Self {
        Self {
            inner,
            precision,
            structs,
            kernels: Vec::new(),
            symbol_bytes: HashMap::new(),
            declared_bytes: HashMap::new(),
            conversions: HashMap::new(),
        }
    }

    /// How many times its size anything can become.
    fn growth(&self) -> usize {
        self.precision.bytes(Scalar::F32).div_ceil(4)
    }

    fn declared_struct(&self, bytes: usize) -> Result<Conversion, BackendError> {
        let mut fitting = self.structs.iter().filter(|shape| shape.bytes() == bytes);
        let first = fitting
            .next()
            .ok_or_else(|| cannot(format!("the fields of a struct of {bytes} bytes are not declared")))?;
        let conversion = Conversion::new(first, self.precision);
        match fitting
            .all(|other| Conversion::new(other, self.precision).recast.numbers == conversion.recast.numbers)
        {
            true => Ok(conversion),
            false => Err(cannot(format!("two structs have {bytes} bytes, and cannot be told apart"))),
        }
    }

    /// Whether a struct may keep this size although its floats change theirs, as `{ float*; float }` does.
    fn changes_within(&self, bytes: usize) -> bool {
        self.structs.iter().map(|shape| Conversion::new(shape, self.precision)).any(|conversion| {
            let changes = |&(scalar, _): &(Scalar, usize)| self.precision.bytes(scalar) != scalar.bytes();
            [conversion.declared.bytes, conversion.recast.bytes] == [bytes; 2]
                && conversion.declared.numbers.iter().any(changes)
        })
    }

    fn address(&self, address: Address) -> Address {
        Address { offset_bytes: self.conversions[&address.memory.0].offset(address.offset_bytes), ..address }
    }

    fn argument(
        &self,
        argument: &Argument,
        written: ParameterKind,
        recast: ParameterKind,
    ) -> Option<Argument> {
        let size = |value: ValueType| match value {
            ValueType::Number { bytes, .. } | ValueType::Struct { bytes } => bytes,
            ValueType::Bool => 1,
            ValueType::Pointer => size_of::<usize>(),
        };
        match (argument, written, recast) {
            (
                &Argument::Pointer(at),
                ParameterKind::Pointer { to: before, .. },
                ParameterKind::Pointer { to, .. },
            ) => {
                let held = &self.conversions[&at.memory.0];
                let [before, after] = [before, to].map(|pointee| pointee.map_or(1, size));
                (before * held.recast.bytes == after * held.declared.bytes)
                    .then(|| Argument::Pointer(self.address(at)))
            }
            (Argument::Value(bytes), ParameterKind::Value(before), ParameterKind::Value(after)) => {
                let conversion = match before {
                    ValueType::Struct { bytes } if self.changes_within(bytes) => {
                        self.declared_struct(bytes).ok()?
                    }
                    _ if size(before) == size(after) => return Some(argument.clone()),
                    ValueType::Number { scalar, .. } => {
                        Conversion::new(&ElementType::Numbers(scalar, 1), self.precision)
                    }
                    _ => self.declared_struct(bytes.len()).ok()?,
                };
                Some(conversion.to_device(bytes))
                    .filter(|bytes| bytes.len() == size(after))
                    .map(Argument::Value)
            }
            (Argument::Local(bytes), ..) => Some(Argument::Local(bytes * self.growth())),
            (Argument::Null, ..) => Some(Argument::Null),
            _ => None,
        }
    }
}

impl Backend for Recast {
    fn device(&self) -> &Device {
        self.inner.device()
    }

    fn build(&mut self, program: &Program) -> Result<Built, BackendError> {
        let (api, precision) = (self.device().api, self.precision);
        let edit = |fragment: &String| precision.edit_fragment(fragment, api);
        let mut edited = program.clone();
        edited.sources.defines.iter_mut().for_each(|(_, value)| *value = edit(value));
        // A port's kernel has its template arguments in its name, and that name stays.
        if api != backend::Api::Opencl {
            edited.kernels = program.kernels.iter().map(edit).collect();
        }
        let recast = self.inner.build(&edited)?;
        let mut written =
            backend::open(self.device().clone())?.build(&Program { probe: None, ..program.clone() })?;
        if (written.kernels.len(), written.symbols.len()) != (recast.kernels.len(), recast.symbols.len()) {
            return Err(cannot("it then has other kernels"));
        }
        for (symbol, other) in written.symbols.iter_mut().zip(&recast.symbols) {
            symbol.memory = other.memory;
            self.symbol_bytes.insert(other.memory.0, (symbol.bytes, other.bytes));
        }
        self.kernels = written.kernels.iter().cloned().zip(recast.kernels).collect();
        Ok(written)
    }

    fn allocate(&mut self, bytes: usize) -> Result<Memory, BackendError> {
        let memory = self.inner.allocate(bytes * self.growth() + BAND_BYTES)?;
        self.declared_bytes.insert(memory.0, bytes);
        Ok(memory)
    }

    fn declare(&mut self, start: Address, element: ValueType) -> Result<(), BackendError> {
        let conversion = match element {
            ValueType::Number { scalar, .. } => {
                Conversion::new(&ElementType::Numbers(scalar, 1), self.precision)
            }
            ValueType::Struct { bytes } => self.declared_struct(bytes)?,
            ValueType::Pointer => Conversion::new(&ElementType::Numbers(Scalar::U64, 1), self.precision),
            ValueType::Bool => Conversion::new(&ElementType::Bool, self.precision),
        };
        // A port's variable has no type, and is only given room.
        let fits = |&(before, after): &(usize, usize)| match self.device().api {
            backend::Api::Opencl => conversion.offset(before) <= after,
            _ => conversion.offset(before) == after,
        };
        if !self.symbol_bytes.get(&start.memory.0).is_none_or(fits) {
            return Err(cannot("a variable's type does not change as its declaration under [symbols] does"));
        }
        if let Some(&bytes) = self.declared_bytes.get(&start.memory.0) {
            self.inner
                .write(Address { offset_bytes: conversion.offset(bytes), ..start }, &[0x40; BAND_BYTES])?;
        }
        self.conversions.insert(start.memory.0, conversion);
        Ok(())
    }

    fn write(&mut self, to: Address, bytes: &[u8]) -> Result<(), BackendError> {
        let conversion = &self.conversions[&to.memory.0];
        // Only a pointer is ever written as a part of an element.
        let recast = if bytes.len() < conversion.declared.bytes {
            bytes.to_vec()
        } else {
            conversion.to_device(bytes)
        };
        self.inner.write(self.address(to), &recast)
    }

    fn read(&mut self, from: Address, bytes: &mut [u8]) -> Result<(), BackendError> {
        let conversion = &self.conversions[&from.memory.0];
        if bytes.len() < conversion.declared.bytes {
            return self.inner.read(self.address(from), bytes);
        }
        let mut recast = vec![0; conversion.offset(bytes.len())];
        self.inner.read(self.address(from), &mut recast)?;
        conversion.to_host(&recast, bytes);
        Ok(())
    }

    fn handle(&mut self, target: Target) -> Result<u64, BackendError> {
        self.inner.handle(Target { start: self.address(target.start), ..target })
    }

    fn launch(&mut self, launch: &Launch) -> Result<(), BackendError> {
        if !launch.textures.is_empty() {
            return Err(cannot("a texture has no other precision"));
        }
        let (written, recast) = &self.kernels[launch.kernel];
        let mut arguments = Vec::with_capacity(launch.arguments.len());
        for (argument, (before, after)) in
            launch.arguments.iter().zip(written.parameters.iter().zip(&recast.parameters))
        {
            arguments.push(self.argument(argument, before.kind, after.kind).ok_or_else(|| {
                let (position, name) = (arguments.len() + 1, &written.name);
                cannot(format!(
                    "the case does not show where the floats of argument {position} of `{name}` lie"
                ))
            })?);
        }
        let shared_bytes = launch.shared_bytes * self.growth();
        let local =
            arguments.iter().map(|argument| if let Argument::Local(bytes) = argument { *bytes } else { 0 });
        let needed = recast.static_shared_bytes + local.sum::<usize>().max(shared_bytes) as u64;
        if needed > self.device().limits.shared_bytes {
            return Err(cannot(format!("`{}` then needs {needed} bytes of shared memory", written.name)));
        }
        self.inner.launch(&Launch { arguments, shared_bytes, textures: Vec::new(), ..*launch })
    }

    fn finish(&mut self) -> Result<(), BackendError> {
        self.inner.finish()
    }
}
