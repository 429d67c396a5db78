//! The table and the support functions, without the rest of the migrator.

mod declarations;
mod values;

use std::collections::BTreeSet;

use self::declarations::{Declaration, bodiless};
use super::*;
use crate::device::backend::{self, Address, Api, Argument, Backend, Device, Launch, Math, Program};
use crate::source::lexer::listed;
use crate::source::sources::Sources;

/// What the rest of the migrator translates, and two declarations that only `decltype` uses.
const NOT_CALLS: &str = "make_* printf assert __syncthreads_* __syncwarp __activemask __ballot* __all* __any* \
    __uni_sync __trap __brkpt __shfl* std::declval std::__decayed";

fn entry(declaration: &Declaration) -> Option<Builtin> {
    let Declaration { name, parameters, result, .. } = declaration;
    lookup(&Call { name, parameters, result: result.clone() })
}

fn build(device: Device, file_name: &str, text: &str, kernels: &[&str]) -> Box<dyn Backend> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join(file_name);
    std::fs::write(&file, text).unwrap();
    let program = Program {
        sources: Sources { files: vec![file], ..Sources::default() },
        flags: Vec::new(),
        math: Math::Strict,
        kernels: kernels.iter().map(|&name| name.into()).collect(),
        symbols: Vec::new(),
        probe: None,
    };
    let mut backend = backend::open(device).unwrap();
    backend.build(&program).unwrap_or_else(|error| panic!("{error}"));
    backend
}

/// The declaration with its pointers in every address space that they can be in.
fn in_every_space(declaration: &Declaration) -> Vec<Declaration> {
    use Space::*;
    let mut variants = vec![declaration.clone()];
    for (index, parameter) in declaration.parameters.iter().enumerate() {
        let CType::Pointer(to, _) = parameter else { continue };
        let spaces: &[Space] = match declaration.name.as_str() {
            "nan" | "nanf" => &[Constant],
            name if name.contains("atomic") => &[Global, Local],
            name if index == 1 && listed("memcpy norm* rnorm*", name) => &[Private, Global, Local, Constant],
            _ => &[Private, Global, Local],
        };
        let placed = |mut variant: Declaration, space| {
            variant.parameters[index] = CType::Pointer(to.clone(), space);
            variant
        };
        variants =
            variants.iter().flat_map(|v| spaces.iter().map(|&space| placed(v.clone(), space))).collect();
    }
    variants
}

fn spelling(of: &CType) -> String {
    match of {
        CType::Void => "void".into(),
        CType::Bool => "bool".into(),
        CType::Number(scalar) => type_name(*scalar).into(),
        CType::Pointer(to, space) => format!("__{} {}*", format!("{space:?}").to_lowercase(), spelling(to)),
        other => panic!("no built-in takes {other:?}"),
    }
}

#[test]
fn every_bodiless_function_is_refused_or_builds_in_every_address_space() {
    let declarations = bodiless();
    assert!(declarations.len() > 500, "only {} were found", declarations.len());
    let mut text = support(&support::names());
    let mut needed = BTreeSet::new();
    let calls = declarations.iter().filter(|declaration| !listed(NOT_CALLS, &declaration.name));
    for (number, declaration) in calls.flat_map(in_every_space).enumerate() {
        let builtin = entry(&declaration).unwrap_or_else(|| panic!("no entry for {declaration:?}"));
        let Builtin::Function { name, support, .. } = builtin else { continue };
        assert!(is_reserved(&name), "a port could declare {name}");
        needed.extend(support);
        let parameters = declaration.parameters.iter().zip('a'..);
        let (typed, names): (Vec<_>, Vec<_>) =
            parameters.map(|(of, name)| (format!(", {} {name}", spelling(of)), name.to_string())).unzip();
        text +=
            format!("void call_{number}(int unused{}) {{ {name}({}); }}\n", typed.concat(), names.join(", "))
                .as_str();
    }
    let pragmas =
        support(&needed).lines().filter(|line| line.contains("EXTENSION")).collect::<Vec<_>>().join("\n");
    for device in backend::devices(Api::Opencl).unwrap() {
        build(device, "all.cl", &format!("{pragmas}\n{text}__kernel void k(void) {{}}\n"), &[]);
    }
}

#[test]
fn contended_atomics_copies_and_wide_shifts_give_the_gpus_answers() {
    let expected: [u64; 16] = [
        128f32.to_bits().into(),
        128f64.to_bits(),
        512 % 10,
        10 - 512 % 10,
        0x5800_5800_5800_5800,
        0,
        64,
        32f64.to_bits(),
        0x5400_0000_0000_0004,
        0xab_abab,
        0xffff_ffff,
        1 << 32,
        (320 % 256) << 8,
        7000,
        10,
        45 % 8,
    ];
    let kernel = include_str!("memory.cl");
    let names = support::names().into_iter().filter(|name| kernel.contains(name.as_str())).collect();
    for device in backend::devices(Api::Opencl).unwrap() {
        let mut backend = build(device, "k.cl", &[&support(&names), kernel].concat(), &["k"]);
        let at = Address { memory: backend.allocate(size_of_val(&expected)).unwrap(), offset_bytes: 0 };
        let arguments = vec![Argument::Pointer(at)];
        backend
            .launch(&Launch {
                kernel: 0,
                grid: [8, 1, 1],
                block: [64, 1, 1],
                shared_bytes: 0,
                arguments,
                textures: Vec::new(),
            })
            .unwrap();
        let mut actual = [0u64; 16];
        backend.read(at, bytemuck::cast_slice_mut(&mut actual)).unwrap();
        assert_eq!(actual, expected);
    }
}

#[test]
fn support_has_what_is_asked_for_and_what_that_needs_but_nothing_else() {
    let text = support(&["cuda_lrintf".to_owned()].into());
    let defined: Vec<_> =
        text.lines().filter_map(|line| line.strip_prefix("long ")?.split('(').next()).collect();
    assert_eq!(defined, ["cuda_float2ll_rz", "cuda_lrintf"]);
    assert!(!text.contains("double") && !text.contains("#pragma"), "{text}");
    assert!(
        support(&["cuda_atomicAdd_double_local".to_owned()].into()).contains("cl_khr_int64_base_atomics")
    );
}

#[test]
fn a_fence_has_the_scope_of_the_device_and_private_atomics_are_refused() {
    assert!(support(&["cuda_threadfence".to_owned()].into()).contains("__atomic_thread_fence"));
    let int = CType::Number(Scalar::I32);
    let parameters = &[CType::Pointer(int.clone().into(), Space::Private), int.clone()];
    assert!(matches!(
        lookup(&Call { name: "atomicAdd", parameters, result: int }),
        Some(Builtin::Refused { .. })
    ));
}

#[test]
fn opencl_names_are_reserved_and_their_neighbours_are_free() {
    for name in "local kernel half step float16 uchar3 convert_int4_sat_rte as_uint vload4 native_sin M_PI_F"
        .split(' ')
    {
        assert!(is_reserved(name), "{name}");
    }
    for name in "locals steps float5 half_width convert_rgb as_string vloader atomic_sum M_F nx".split(' ') {
        assert!(!is_reserved(name), "{name}");
    }
}
