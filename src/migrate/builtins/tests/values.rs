//! Every built-in of numbers alone, on each OpenCL device, against the host reference.

use std::fmt::Write;

use super::*;
use crate::base::random::Random;

const THREADS: usize = 4096;
const MOST_ARGUMENTS: usize = 4;

/// The functions whose bits CUDA leaves open. All others must have the reference's.
const APPROXIMATE: &str = "rsqrt* cbrt* rcbrt* sin* cos* tan* asin* acos* atan* exp* log logf log2* log1* pow* \
    hypot* rhypot* norm* rnorm* erf* tgamma* lgamma* __exp* __log* __sinf __cosf __tan* __powf";
/// The loosest bound that OpenCL sets on a maths function.
const MOST_ULP: u64 = 16;

/// The prelude's own built-ins for 16-bit floats, in terms of CUDA's.
const HALF_BITS: &str = "#include <cuda_fp16.h>
#define H __ushort_as_half
#define __half_value(a) __half2float(H(a))
#define __half_bits_rn(x) __half_as_ushort(__float2half_rn(x))
#define __half_bits_rz(x) __half_as_ushort(__float2half_rz(x))
#define __half_bits_ru(x) __half_as_ushort(__float2half_ru(x))
#define __half_bits_rd(x) __half_as_ushort(__float2half_rd(x))
#define __half_bits_of_double(x) __half_as_ushort(__double2half(x))
#define __half_fma(a, b, c) __half_as_ushort(__hfma(H(a), H(b), H(c)))
#include <cuda_bf16.h>
#define BF __ushort_as_bfloat16
#define __bfloat16_value(a) __bfloat162float(BF(a))
#define __bfloat16_bits_rn(x) __bfloat16_as_ushort(__float2bfloat16_rn(x))
#define __bfloat16_bits_rz(x) __bfloat16_as_ushort(__float2bfloat16_rz(x))
#define __bfloat16_bits_ru(x) __bfloat16_as_ushort(__float2bfloat16_ru(x))
#define __bfloat16_bits_rd(x) __bfloat16_as_ushort(__float2bfloat16_rd(x))
#define __bfloat16_bits_of_double(x) __bfloat16_as_ushort(__double2bfloat16(x))
#define __bfloat16_fma(a, b, c) __bfloat16_as_ushort(__hfma(BF(a), BF(b), BF(c)))
";

#[rustfmt::skip]
const EDGE_REALS: [f64; 24] = [
    0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.0, -2.5, 3.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 300.0,
    2147483648.0, -2147483649.0, 2147483647.5, 4294967296.0, 9223372036854775808.0, -9223372036854775808.0,
    18446744073709551616.0, 70000.0, 0.49999999999999994, 16777217.0,
];
const EDGE_INTEGERS: [i64; 16] = [
    0,
    1,
    -1,
    2,
    31,
    32,
    33,
    63,
    64,
    0x7fff_ffff,
    -0x8000_0000,
    0x80_0000,
    0x100_0001,
    i64::MIN,
    i64::MAX,
    (1 << 53) + 1,
];

/// For each argument, a value for each thread: all pairs of edges, then any bits, then everyday sizes.
fn inputs<T: bytemuck::Pod>(edges: &[T], of_real: fn(f64) -> T, of_bits: fn(u64) -> T) -> Vec<u8> {
    let mut random = Random::new(1, size_of::<T>() as u64);
    let mut value = |argument: usize, thread: usize| match thread / 1024 {
        0 if argument < 2 => edges[(thread >> (5 * argument)) % 32 % edges.len()],
        0 => edges[random.integer(0, edges.len() as i128 - 1) as usize],
        1 => of_bits(random.integer(0, u64::MAX.into()) as u64),
        2 => of_real(random.uniform(-1.0, 2.0)),
        _ => of_real(random.uniform(-40.0, 40.0)),
    };
    let values: Vec<T> = (0..MOST_ARGUMENTS * THREADS).map(|i| value(i / THREADS, i % THREADS)).collect();
    bytemuck::cast_slice(&values).to_vec()
}

fn all_inputs() -> [Vec<u8>; 3] {
    let ends = [f32::MAX, f32::MIN, f32::MIN_POSITIVE, 1e-45, -1e-45, -1.1e-38, 1e38, 0.49999997];
    let floats = [&EDGE_REALS.map(|x| x as f32)[..], &ends].concat();
    let ends = [f64::MAX, f64::MIN, f64::MIN_POSITIVE, 5e-324, -5e-324, -2.2e-308, 1e-40, 3.4028235e38];
    // CUDA says nothing of signalling NaNs, so any NaN becomes the usual one.
    let float = |bits| Some(f32::from_bits(bits as u32)).filter(|x| !x.is_nan()).unwrap_or(f32::NAN);
    let double = |bits| Some(f64::from_bits(bits)).filter(|x| !x.is_nan()).unwrap_or(f64::NAN);
    [
        inputs(&floats, |x| x as f32, float),
        inputs(&[&EDGE_REALS[..], &ends].concat(), |x| x, double),
        inputs(&EDGE_INTEGERS, |x| (x * 4.0) as i64, |bits| bits as i64),
    ]
}

fn run(mut backend: Box<dyn Backend>, rows: usize) -> Vec<u64> {
    let mut upload = |bytes: &[u8]| {
        let at = Address { memory: backend.allocate(bytes.len()).unwrap(), offset_bytes: 0 };
        backend.write(at, bytes).unwrap();
        at
    };
    let mut out = vec![0u64; rows * THREADS];
    let results = upload(bytemuck::cast_slice(&out));
    let arguments = all_inputs().map(|bytes| upload(&bytes)).into_iter().chain([results]);
    let arguments = arguments.map(Argument::Pointer).collect();
    let launch = Launch {
        textures: Vec::new(),
        kernel: 0,
        grid: [THREADS as u32 / 64, 1, 1],
        block: [64, 1, 1],
        shared_bytes: 0,
        arguments,
    };
    backend.launch(&launch).unwrap();
    backend.read(results, bytemuck::cast_slice_mut(&mut out)).unwrap();
    out
}

/// The statement, in either language, that stores one function's results.
fn statement(row: usize, callee: &str, declaration: &Declaration, space: &str) -> String {
    let argument = |(index, of): (usize, &CType)| {
        let array = match of {
            CType::Number(Scalar::F32) => "f",
            CType::Number(Scalar::F64) => "d",
            _ => "n",
        };
        format!("({}){array}[{} + t]", spelling(of), index * THREADS)
    };
    let arguments: Vec<String> = declaration.parameters.iter().enumerate().map(argument).collect();
    // An integer is widened, so that a result of the wrong type shows.
    let stored = match declaration.result {
        CType::Number(scalar) if scalar.is_float() => type_name(scalar),
        _ => "long",
    };
    format!("*({space} {stored}*)&out[{} + t] = {callee}({});\n", row * THREADS, arguments.join(", "))
}

/// How many numbers of the result's type lie between two results. All NaNs are the same.
fn distance(result: &CType, a: u64, b: u64) -> u64 {
    let (bits, infinity) = match result {
        CType::Number(Scalar::F32) => (32, f32::INFINITY.to_bits().into()),
        CType::Number(Scalar::F64) => (64, f64::INFINITY.to_bits()),
        _ => return a.abs_diff(b),
    };
    let size = |x: u64| x & (u64::MAX >> (65 - bits));
    match (size(a) > infinity, size(b) > infinity) {
        (true, true) => 0,
        (false, false) if a >> (bits - 1) == b >> (bits - 1) => a.abs_diff(b),
        (false, false) => size(a) + size(b) + 1,
        _ => u64::MAX,
    }
}

/// Arguments at which a difference says nothing about the translation.
fn is_open(name: &str, x: f64, expected: u64) -> bool {
    match name.trim_end_matches('f') {
        // The reference's length overflows before it is inverted.
        "rnorm3d" | "rnorm4d" => expected == 0 && !name.ends_with('f'),
        // OpenCL sets no bound on lgamma, and PoCL's overflows early.
        "lgamma" => x > 1e36,
        // PoCL's own tgamma gives zero for some denormal results.
        "tgamma" => x < -34.0,
        // The reference inverts erfc where it is too flat.
        "normcdfinv" => (x - 0.5).abs() < 1e-15,
        _ => false,
    }
}

#[test]
fn functions_of_numbers_give_what_the_host_reference_gives() {
    let is_of_numbers = |declaration: &Declaration| {
        declaration.result != CType::Void
            && declaration.parameters.iter().all(|parameter| matches!(parameter, CType::Number(_)))
    };
    let (mut cuda, mut opencl, mut needed, mut rows) =
        (String::new(), String::new(), BTreeSet::new(), Vec::new());
    for declaration in bodiless().into_iter().filter(is_of_numbers) {
        let Some(Builtin::Function { name, support, cast_result, .. }) = entry(&declaration) else {
            continue;
        };
        let cast = if cast_result { format!("({})", spelling(&declaration.result)) } else { String::new() };
        cuda += statement(rows.len(), &declaration.name, &declaration, "").as_str();
        opencl += statement(rows.len(), &format!("{cast}{name}"), &declaration, "__global").as_str();
        needed.extend(support);
        rows.push(declaration);
    }
    let kernel = |g: &str, t: &str, body: &str| {
        format!(
            "void k({g} float* f, {g} double* d, {g} long* n, {g} long* out) {{\nint t = {t};\n{body}}}\n"
        )
    };
    let cuda = format!("{HALF_BITS}__global__ {}", kernel("", "blockIdx.x * 64 + threadIdx.x", &cuda));
    let opencl = format!("{}__kernel {}", support(&needed), kernel("__global", "get_global_id(0)", &opencl));
    let host = backend::devices(Api::Host).unwrap().remove(0);
    let expected = run(build(host, "k.cu", &cuda, &["k"]), rows.len());

    let mut faults = String::new();
    let [floats, doubles, _] = all_inputs();
    let floats: Vec<f32> = bytemuck::pod_collect_to_vec(&floats);
    let doubles: Vec<f64> = bytemuck::pod_collect_to_vec(&doubles);
    for device in backend::devices(Api::Opencl).unwrap() {
        let actual = run(build(device.clone(), "k.cl", &opencl, &["k"]), rows.len());
        for (Declaration { name, parameters, result, .. }, (expected, actual)) in
            rows.iter().zip(expected.chunks(THREADS).zip(actual.chunks(THREADS)))
        {
            let first = |thread: usize| match parameters.first() {
                Some(CType::Number(Scalar::F32)) => floats[thread].into(),
                Some(CType::Number(Scalar::F64)) => doubles[thread],
                _ => 1.0,
            };
            let apart = |&t: &usize| {
                if is_open(name, first(t), expected[t]) {
                    0
                } else {
                    distance(result, expected[t], actual[t])
                }
            };
            let worst = (0..THREADS).rev().max_by_key(apart).unwrap();
            let limit = if listed(APPROXIMATE, name) { MOST_ULP } else { 0 };
            let (ulp, ours, theirs) = (apart(&worst), actual[worst], expected[worst]);
            let line = format!(
                "{device}: {name}{parameters:?}, thread {worst}: {ours:#x} is {ulp} from {theirs:#x}"
            );
            if ulp > limit {
                writeln!(faults, "{line}").unwrap();
            } else if ulp > 4 {
                println!("{line}");
            }
        }
    }
    assert!(rows.len() > 400 && faults.is_empty(), "of {} functions:\n{faults}", rows.len());
}
