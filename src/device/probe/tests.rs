//! Widened sources, run. Each has a kernel `k` of 64 threads that fills `y`.

use super::{Probe, ProbePrecision};
use crate::base::array::Scalar;
use crate::device::backend::{
    self, Address, Api, Argument, BackendError, Launch, Math, Program, Selector, ValueType,
};
use crate::device::recast::Recast;
use crate::source::sources::Sources;

/// Gives `y[t]` the value 1 + t only if floats are widened and `p`, `c` and `q` stay apart.
const USE: &str = "p[t] = 1e9f; c[t] = t; q[t] = 1.0f; BARRIER; \
    y[t] = p[63 - t] + q[63 - t] - p[0] + (63 - c[63 - t]);";

fn run(
    api: Api,
    precision: ProbePrecision,
    source: &str,
    more: &[Argument],
) -> Result<Vec<f32>, BackendError> {
    run_under(Probe::Precision(precision), api, source, more)
}

fn run_under(probe: Probe, api: Api, source: &str, more: &[Argument]) -> Result<Vec<f32>, BackendError> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join(if api == Api::Opencl { "k.cl" } else { "k.cu" });
    std::fs::write(&file, source).unwrap();
    let mut backend = backend::open(Selector::any(api).first().unwrap())?;
    if let Some(precision) = probe.precision() {
        backend = Box::new(Recast::new(backend, precision, Vec::new()));
    }
    backend.build(&Program {
        sources: Sources { files: vec![file], ..Sources::default() },
        flags: Vec::new(),
        math: Math::Strict,
        kernels: vec!["k".into()],
        symbols: Vec::new(),
        probe: Some(probe),
    })?;
    let mut y = vec![0.0_f32; 64];
    let start = Address { memory: backend.allocate(256)?, offset_bytes: 0 };
    backend.declare(start, ValueType::Number { scalar: Scalar::F32, lanes: 1, bytes: 4 })?;
    let arguments = [&[Argument::Pointer(start)], more].concat();
    let shared_bytes = if api == Api::Opencl { 0 } else { 1024 };
    let (grid, block) = ([1, 1, 1], [64, 1, 1]);
    backend.launch(&Launch { kernel: 0, grid, block, shared_bytes, arguments, textures: Vec::new() })?;
    backend.finish()?;
    backend.read(start, bytemuck::cast_slice_mut(&mut y))?;
    Ok(y)
}

fn expected() -> Vec<f32> {
    (1..=64_u8).map(f32::from).collect()
}

/// One kernel that runs every form in turn, and leaves 1 + t only if each does. That takes one build.
fn in_turn(forms: &[&str]) -> String {
    let each = forms.iter().map(|form| format!("{{ {form} {USE} wrong += y[t] != 1 + t; BARRIER; }}\n"));
    format!("int wrong = 0;\n{} y[t] += 1000 * wrong;", each.collect::<String>())
}

fn cuda(before: &str, body: &str) -> String {
    format!(
        "#define BARRIER __syncthreads()\n{before}\n__global__ void k(float* y) {{ int t = threadIdx.x, n = 64;\n{body} }}"
    )
}

fn port(before: &str, parameters: &str, body: &str) -> String {
    format!(
        "#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)\n{before}\n\
         __kernel void k(__global float* y{parameters}) {{ int t = get_local_id(0), n = 64;\n{body} }}"
    )
}

const SHARED_MEMORY: &str = "template <class T> struct SharedMemory {
    __device__ operator T*() { extern __shared__ int smem[]; return (T*)smem; } };";

#[test]
fn shared_memory_that_is_carved_from_bytes_widens() {
    let before = "typedef float* floats;
        template <class T> __device__ T* take(unsigned char*& at, int count) {
            T* taken = reinterpret_cast<T*>(at); at += count * sizeof(T); return taken; }";
    let forms = in_turn(&[
        "float* p = (float*)raw; int* c = (int*)(raw + n * sizeof(float)); float* q = (float*)(raw + 512);",
        "float* p = (float*)&raw[4 * n]; int* c = (int*)raw; float* q = reinterpret_cast<float*>(raw + 8 * n);",
        "float* p = (floats)raw; int* c = (int*)(p + 64); float* q = (float*)&c[n];",
        "unsigned char* at = raw; float* p = take<float>(at, n); short* c = take<short>(at, n); float* q = take<float>(at, n);",
        "float (*rows)[64] = (float (*)[64])raw; float *p = rows[0], *q = rows[1]; int* c = (int*)rows[2];",
        "double* q = (double*)raw; float* p = (float*)(q + n); int* c = (int*)(raw + 768);",
        "__shared__ __align__(16) char own[768]; float* p = (float*)own; int* c = (int*)&p[n]; float* q = (float*)(own + 512);",
        "__shared__ float own[192]; float* p = own; int* c = (int*)(own + 64); float* q = own + 128;",
        "__shared__ int own[192]; float* p = (float*)own; int* c = own + 64; float* q = (float*)&own[128];",
        "__shared__ double own[96]; float* p = (float*)own; float* q = (float*)(own + 32); int* c = (int*)(own + 64);",
    ]);
    let source = cuda(before, &format!("extern __shared__ unsigned char raw[]; {forms}"));
    assert_eq!(run(Api::Host, ProbePrecision::Extended, &source, &[]).unwrap(), expected());

    let chained =
        format!("float* p = SharedMemory<float>(); int* c = (int*)&p[n]; float* q = (float*)(c + n); {USE}");
    assert_eq!(
        run(Api::Host, ProbePrecision::Extended, &cuda(SHARED_MEMORY, &chained), &[]).unwrap(),
        expected()
    );
}

#[test]
fn dynamic_shared_memory_that_is_declared_as_two_types_widens() {
    let forms = in_turn(&[
        "extern __shared__ float p[]; extern __shared__ int all[]; int* c = all + n; float* q = p + 2 * n;",
        "float *p = SharedMemory<float>(), *q = p + 128; int* c = SharedMemory<int>(); c += n;",
    ]);
    assert_eq!(
        run(Api::Host, ProbePrecision::Extended, &cuda(SHARED_MEMORY, &forms), &[]).unwrap(),
        expected()
    );
}

#[test]
fn a_nudged_constant_moves_a_result_by_its_own_rounding() {
    let source = cuda("", "y[t] = (0.1f - 0.09375f) * 0.5f;");
    for probe in [ProbePrecision::Double, ProbePrecision::Extended].map(Probe::NudgedConstants) {
        let moved = run_under(probe, Api::Host, &source, &[]).unwrap()[0] - (0.1 - 0.09375) * 0.5;
        assert_eq!(moved.abs(), (0.1_f32.next_up() - 0.1) * 0.5);
    }
}

#[test]
fn a_float_whose_bytes_are_read_as_another_type_is_refused() {
    let bodies = [
        "float* p = (float*)raw; int* c = (int*)p; c[t] = 1; p[t] = t; y[t] = c[t];",
        "float* p = (float*)raw; p[t] = 2; raw[4 * t] = 0; y[t] = p[t];",
    ];
    for body in bodies {
        let source = cuda("", &format!("extern __shared__ char raw[]; {body}"));
        let why = run(Api::Host, ProbePrecision::Extended, &source, &[]).unwrap_err().to_string();
        assert!(why.contains("written as one type and read as another"), "{why}");
    }
    let global = cuda("", "__shared__ float s[64]; s[t] = t; y[t] = s[t]; y[t] = ((int*)y)[t];");
    assert!(matches!(run(Api::Host, ProbePrecision::Extended, &global, &[]), Err(BackendError::Fault(_))));
}

#[test]
fn shared_memory_that_could_overlap_unseen_is_refused() {
    let outside = cuda("extern __shared__ float p[]; extern __shared__ int c[];", "p[t] = c[n + t];");
    assert!(ProbePrecision::Extended.edit(&outside, Api::Host).unwrap_err().contains("two types"));
    let helpers = cuda(SHARED_MEMORY, "float* p = SharedMemory<float>(); int* c = SharedMemory<int>();");
    assert!(ProbePrecision::Double.edit(&helpers, Api::Host).unwrap_err().contains("two types"));
    let doubles =
        cuda("", "extern __shared__ double raw[]; float *p = (float*)raw, *q = (float*)(raw + 32);");
    assert!(ProbePrecision::Double.edit(&doubles, Api::Host).unwrap_err().contains("f32 and f64"));
}

#[test]
fn local_memory_that_a_port_carves_widens() {
    let forms = in_turn(&[
        "L float* p = (L float*)raw; L int* c = (L int*)(raw + n * sizeof(float)); L float* q = (L float*)(raw + 512);",
        "L uchar* at = raw; L real* p = (L real*)at; at += n * sizeof(real); L int* c = (L int*)at; L float* q = (L float*)&at[256];",
        "L float* p = (L float*)bytes; L int* c = (L int*)(p + 64); L float* q = (L float*)&c[n];",
        "L float* p = (L float*)words; L int* c = (L int*)(words + n); L float* q = (L float*)&words[2 * n];",
    ]);
    let body = format!("L char bytes[768]; L int words[192]; {forms}").replace("L ", "__local ");
    let source = port("typedef float real;", ", __local uchar* raw", &body);
    assert_eq!(
        run(Api::Opencl, ProbePrecision::Double, &source, &[Argument::Local(768)]).unwrap(),
        expected()
    );
}

#[test]
fn a_port_widens_with_unions_of_floats_variables_and_f32_functions() {
    let before = "// portproof: variable big has 8 bytes
        typedef union { float4 v; float f[2 * 2]; struct { float a, b; } s; } lanes;
        __constant float big_initial[2] = {0, 1e9f};
        __kernel void portproof_initialise(__global float* big) {
            for (ulong byte = 0; byte < sizeof(big_initial); byte++)
                ((__global uchar*)big)[byte] = ((__constant uchar*)&big_initial)[byte]; }";
    let body = "lanes u; u.v = big[1]; ushort h[4]; vstore_half4((float4)(1.0f), 0, (half*)h);
        float4 one = vload_half4(0, (half*)h); u.v += native_divide(one, half_sqrt(one)) * native_exp(0.0f);
        y[t] = u.f[3] - big[1] + t * native_recip(vload_half(1, (half*)h));";
    let source = port(before, ", __global float* big", body);
    assert_eq!(run(Api::Opencl, ProbePrecision::Double, &source, &[]).unwrap(), expected());
}

#[test]
fn a_port_that_reads_the_bits_of_a_float_is_refused() {
    let widen = |body: &str| {
        ProbePrecision::Double.edit(&port("typedef struct { int k; float f; } S;", "", body), Api::Opencl)
    };
    for body in [
        "float a, b = y[t]; *(uint*)&b &= ~255u;",
        "((__global int*)y)[t] &= ~255;",
        "S s; ((uchar*)&s.f)[0] = 0;",
        "int bits = t; y[t] = *(float*)(&bits);",
        "((__global double*)y)[t] = 0;",
        "union { float f; int i; } u;",
        "union { float f[2]; double d; } u;",
        "union { float f; __global int* p; } u;",
    ] {
        assert!(widen(body).is_err(), "{body}");
    }
    for body in
        ["*(__global float4*)(t + y) = 0;", "S s; *(uint*)&s.k = 0;", "((__global float2*)&y[t])->x = 0;"]
    {
        assert!(widen(body).is_ok(), "{body}");
    }
    assert!(
        run(Api::Opencl, ProbePrecision::Double, &port("", "", "y[t] = as_float(as_int(y[t]) & ~255);"), &[])
            .is_err()
    );
}
