//! Kernels, each with ports that are one edit away from its plain translation.

pub struct Family {
    pub name: &'static str,
    /// What `real` in the source, and `REAL` in the case, stand for.
    pub element: &'static str,
    pub cuda: &'static str,
    pub case: &'static str,
    /// A name, some text of the plain translation, and what takes its place.
    pub right: &'static [(&'static str, &'static str, &'static str)],
    pub wrong: &'static [(&'static str, &'static str, &'static str)],
}

pub const ATOMIC_ADD: &str = "
void atomicAdd(volatile __global float* at, float value) {
    for (int seen = as_int(*at), was; (was = atomic_cmpxchg((volatile __global int*)at, seen, as_int(as_float(seen) + value))) != seen;)
        seen = was;
}
";

const SERIAL: &str = "
__global__ void k(const real* x, real* y, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    x += row * n;
    real sum = 0;
    for (int i = 0; i < n; i++) sum += x[i];
    y[row] = sum;
}";
const SERIAL_CASE: &str = r#"run = 'launch("k", 2, 32, [x, y, 4096]);'
[buffers]
x = { type = "REAL", shape = [64, 4096], uniform = [-0.5, 1] }
y = { type = "REAL", shape = [64] }"#;
const LOOP: &str = "for (int i = 0; i < n; i++) sum += x[i];";
const BACKWARD: &str = "for (int i = n - 1; i >= 0; i--) sum += x[i];";
const BLOCKED: &str = "for (int i = 0; i < n; i += 64) { real part = 0; for (int j = 0; j < 64; j++) part += x[i + j]; sum += part; }";
const KAHAN: &str = "real lost = 0;
    for (int i = 0; i < n; i++) { real term = x[i] - lost, next = sum + term; lost = (next - sum) - term; sum = next; }";

const TREE: &str = "
__global__ void k(const real* x, real* y, int n) {
    __shared__ real part[256];
    int t = threadIdx.x;
    x += blockIdx.x * n;
    real sum = 0;
    for (int i = t; i < n; i += 256) sum += x[i];
    part[t] = sum;
    __syncthreads();
    for (int s = 128; s > 0; s /= 2) {
        if (t < s) part[t] += part[t + s];
        __syncthreads();
    }
    if (t == 0) y[blockIdx.x] = part[0];
}";
const TREE_CASE: &str = r#"run = 'launch("k", 16, 256, [x, y, 8192]);'
[buffers]
x = { type = "REAL", shape = [16, 8192], uniform = [0, 1] }
y = { type = "REAL", shape = [16] }"#;
const STRIDED: &str = "for (int i = t; i < n; i += 256) sum += x[i];";
const BY_ONE_THREAD: &str = "if (t == 0) for (int i = 0; i < n; i++) sum += x[i];";
const IN_RUNS: &str = "for (int i = 0; i < n / 256; i++) sum += x[t * (n / 256) + i];";

pub const FAMILIES: &[Family] = &[
    Family {
        name: "long_sums_f32",
        element: "f32",
        cuda: SERIAL,
        case: SERIAL_CASE,
        right: &[
            ("backward", LOOP, BACKWARD),
            ("blocked", LOOP, BLOCKED),
            ("compensated", LOOP, KAHAN),
            ("in_f64", "real sum", "double sum"),
        ],
        wrong: &[
            ("last_term_dropped", "i < n", "i < n - 1"),
            ("one_term_of_one_row", "sum += x[i]", "sum += row == 40 && i == 1000 ? 0 : x[i]"),
            ("fifth_digit", "= sum;", "= sum * 1.00003f;"),
            ("one_unwritten", "y[row] =", "if (row != 17) y[row] ="),
        ],
    },
    Family {
        name: "long_sums_f64",
        element: "f64",
        cuda: SERIAL,
        case: SERIAL_CASE,
        right: &[("backward", LOOP, BACKWARD), ("blocked", LOOP, BLOCKED), ("compensated", LOOP, KAHAN)],
        wrong: &[
            ("first_term_dropped", "int i = 0", "int i = 1"),
            ("in_f32", "real sum", "float sum"),
            ("twelfth_digit", "= sum;", "= sum * 1.000000000003;"),
        ],
    },
    // One term is less than the rounding of the whole.
    Family {
        name: "one_very_long_sum",
        element: "f32",
        cuda: SERIAL,
        case: r#"run = 'launch("k", 1, 1, [x, y, 262144]);'
[buffers]
x = { type = "f32", shape = [262144], uniform = [0.5, 1] }
y = { type = "f32", shape = [1] }"#,
        right: &[("blocked", LOOP, BLOCKED), ("backward", LOOP, BACKWARD)],
        wrong: &[
            ("last_term_dropped", "i < n", "i < n - 1"),
            ("sixth_digit", "+= x[i]", "+= x[i] * 1.000004f"),
            ("term_taken_twice", "sum = 0", "sum = x[0]"),
        ],
    },
    Family {
        name: "tree_sums_f32",
        element: "f32",
        cuda: TREE,
        case: TREE_CASE,
        right: &[("by_one_thread", STRIDED, BY_ONE_THREAD), ("in_runs", STRIDED, IN_RUNS)],
        wrong: &[
            ("last_level_dropped", "s > 0", "s > 1"),
            ("by_one_thread_but_a_term", STRIDED, "if (t == 0) for (int i = 1; i < n; i++) sum += x[i];"),
            (
                "by_one_thread_scaled",
                STRIDED,
                "if (t == 0) for (int i = 0; i < n; i++) sum += x[i] * 1.000004f;",
            ),
            ("writes_before_the_start", "if (t == 0) y[", "if (t < 2) y[-t * 100 + (int)"),
        ],
    },
    Family {
        name: "tree_sums_f64",
        element: "f64",
        cuda: TREE,
        case: TREE_CASE,
        right: &[("by_one_thread", STRIDED, BY_ONE_THREAD), ("in_runs", STRIDED, IN_RUNS)],
        wrong: &[("shared_f32", "real part", "float part"), ("one_term_dropped", "i < n", "i < n - 1")],
    },
    Family {
        name: "polynomials",
        element: "f32",
        cuda: "
__global__ void k(const real* x, real* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    real v = x[i];
    y[i] = ((0.31831f * v - 1.41421f) * v + 0.57722f) * v + 0.25f / (v * v + 3.0f);
}",
        case: r#"run = 'launch("k", 16, 64, [x, y, 1000]);'
[buffers]
x = { type = "f32", shape = [1000], uniform = [-2, 2] }
y = { type = "f32", shape = [1000] }"#,
        right: &[
            (
                "explicit_fma",
                "((0.31831f * v - 1.41421f) * v + 0.57722f)",
                "fma(fma(0.31831f, v, -1.41421f), v, 0.57722f)",
            ),
            (
                "multiplied_out",
                "((0.31831f * v - 1.41421f) * v + 0.57722f) * v",
                "0.31831f * v * v * v - 1.41421f * v * v + 0.57722f * v",
            ),
            ("in_f64", "real v", "double v"),
        ],
        wrong: &[
            ("one_nan", "real v = x[i];", "real v = i == 500 ? NAN : x[i];"),
            ("one_infinity", "3.0f);", "3.0f); if (i == 3) y[i] = INFINITY;"),
            ("last_unwritten", "i >= n", "i >= n - 1"),
            ("fifth_digit", "1.41421f", "1.4142f * 1.00004f"),
            ("shortened_constant", "0.57722f", "0.5772f"),
            ("writes_past_the_end", "if (i >= n) return;", "if (i > n) return;"),
            (
                "changes_its_input",
                "real v = x[i];",
                "real v = x[i]; if (i == 9) ((__global real*)x)[i] = v * 1.0000002f;",
            ),
            ("one_sign", "3.0f);", "3.0f); if (i == 777) y[i] = -y[i];"),
        ],
    },
    Family {
        name: "maths_library",
        element: "f32",
        cuda: "
__global__ void k(const real* x, real* y, real* z) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    real v = x[i];
    y[i] = 0.5f * v * (1.0f + tanhf(0.7978846f * (v + 0.044715f * v * v * v)));
    z[i] = logf(1.0f + expf(v)) + powf(v * v + 1.0f, 1.5f) * sinf(v);
}",
        case: r#"run = 'launch("k", 32, 64, [x, y, z]);'
[buffers]
x = { type = "f32", shape = [2048], uniform = [-4, 4] }
y = { type = "f32", shape = [2048] }
z = { type = "f32", shape = [2048] }"#,
        right: &[
            ("as_it_is", "real v", "const real v"),
            ("exp_by_exp2", "exp(v)", "exp2(v * 1.442695041f)"),
            ("pow_by_sqrt", "pow(v * v + 1.0f, 1.5f)", "(v * v + 1.0f) * sqrt(v * v + 1.0f)"),
            ("tanh_in_f64", "tanh(0.7978846f * (", "(real)tanh((double)0.7978846f * ("),
        ],
        wrong: &[
            ("shortened_constant", "0.7978846f", "0.79788f"),
            ("dropped_term", " + 0.044715f * v * v * v", ""),
            ("other_base", "log(", "log2("),
            ("fifth_digit_of_an_exponent", "1.5f", "1.50003f"),
        ],
    },
    Family {
        name: "float_atomics",
        element: "f32",
        cuda: "
__global__ void k(const real* x, real* bins, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&bins[i % 16], x[i]);
}",
        case: r#"run = 'launch("k", 256, 64, [x, bins, 16384]);'
[buffers]
x = { type = "f32", shape = [16384], uniform = [0, 1] }
bins = { type = "f32", shape = [16] }"#,
        right: &[
            ("backward", "= get_global_id(0)", "= n - 1 - get_global_id(0)"),
            (
                "in_pairs",
                "atomicAdd(&bins[i % 16], x[i])",
                "if (i < n / 2) atomicAdd(&bins[i % 16], x[i] + x[i + n / 2])",
            ),
        ],
        wrong: &[
            ("one_small_update_lost", "atomicAdd(", "if (x[i] > 2e-3f) atomicAdd("),
            ("one_update_lost", "atomicAdd(", "if (i != 5000) atomicAdd("),
            ("one_in_the_wrong_bin", "i % 16", "(i + (i == 77)) % 16"),
        ],
    },
    Family {
        name: "cancellation",
        element: "f32",
        cuda: "
__global__ void k(const real* a, const real* b, real* squares, real* curve) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    squares[i] = a[i] * a[i] - b[i] * b[i];
    curve[i] = a[i] - 2.0f * a[i + 1] + a[i + 2];
}",
        case: r#"run = 'launch("k", 16, 64, [a, b, squares, curve]);'
[buffers]
a = { type = "f32", shape = [1026], uniform = [127.9, 128.1] }
b = { type = "f32", shape = [1024], uniform = [127.9, 128.1] }
squares = { type = "f32", shape = [1024] }
curve = { type = "f32", shape = [1024] }"#,
        right: &[
            ("factored", "a[i] * a[i] - b[i] * b[i]", "(a[i] - b[i]) * (a[i] + b[i])"),
            ("explicit_fma", "a[i] * a[i] - b[i] * b[i]", "fma(-b[i], b[i], a[i] * a[i])"),
            (
                "by_differences",
                "a[i] - 2.0f * a[i + 1] + a[i + 2]",
                "(a[i] - a[i + 1]) + (a[i + 2] - a[i + 1])",
            ),
        ],
        wrong: &[
            ("sixth_digit", "2.0f *", "2.00001f *"),
            ("one_factor_for_another", "a[i] * a[i] - b[i] * b[i]", "(a[i] - b[i]) * (a[i] + 127.0f)"),
            ("shifted", "a[i + 2];", "a[i + 1];"),
        ],
    },
    Family {
        name: "twelve_decades",
        element: "f32",
        cuda: "
__global__ void k(const real* x, real* y, int* counts) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    real scale = 1.0f;
    for (int j = 0; j < i % 40; j++) scale *= 0.5f;
    y[i] = scale * x[i] / 3.0f + scale;
    counts[i] = i % 7;
}",
        case: r#"run = 'launch("k", 16, 64, [x, y, counts]);'
[buffers]
x = { type = "f32", shape = [1024], uniform = [1, 2] }
y = { type = "f32", shape = [1024] }
counts = { type = "i32", shape = [1024] }"#,
        right: &[
            ("by_reciprocal", "/ 3.0f", "* 0.33333334f"),
            ("factored", "scale * x[i] / 3.0f + scale", "scale * (x[i] + 3.0f) / 3.0f"),
        ],
        wrong: &[
            ("small_values_3_per_cent_off", "+ scale;", "+ scale * (scale < 1e-9f ? 1.03f : 1.0f);"),
            ("small_values_flushed", "y[i] = ", "y[i] = scale < 1e-11f ? 0 : "),
            ("one_small_value", "+ scale;", "+ scale * (i == 39 ? 1.001f : 1.0f);"),
            ("one_integer", "i % 7", "i % 7 + (i == 1000)"),
            ("zeros_unwritten", "counts[i] =", "if (i % 7) counts[i] ="),
        ],
    },
    Family {
        name: "tiny_negative_data",
        element: "f32",
        cuda: "
__global__ void k(const real* x, real* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = 0.3f * x[i] + 0.6f * x[i + 1] + 0.1f * x[i + 2];
}",
        case: r#"run = 'launch("k", 16, 64, [x, y]);'
[buffers]
x = { type = "f32", shape = [1026], uniform = [-3e-32, -1e-32] }
y = { type = "f32", shape = [1024] }"#,
        right: &[(
            "reordered",
            "0.3f * x[i] + 0.6f * x[i + 1] + 0.1f * x[i + 2]",
            "0.1f * x[i + 2] + 0.6f * x[i + 1] + 0.3f * x[i]",
        )],
        wrong: &[
            ("all_zero", "x[i + 2];", "x[i + 2]; y[i] = 0;"),
            ("magnitudes", "x[i + 2];", "x[i + 2]; y[i] = fabs(y[i]);"),
            ("fifth_digit", "0.6f", "0.60003f"),
            ("dropped_term", " + 0.1f * x[i + 2]", ""),
        ],
    },
    Family {
        name: "time_steps",
        element: "f32",
        cuda: "
__global__ void k(const real* p, real* q, real c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i == 0 || i == n - 1) return;
    q[i] = 2.0f * p[i] - q[i] + c * (p[i - 1] - 2.0f * p[i] + p[i + 1]);
}",
        case: r#"run = '''
copy(q, p);
for t in 0..400 { launch("k", 8, 64, [p, q, 0.3, 512]); swap(p, q); }
observe(p);
'''
[buffers]
p = { type = "f32", shape = [512], uniform = [-1, 1] }
q = { type = "f32", shape = [512] }"#,
        right: &[
            ("neighbours_first", "p[i - 1] - 2.0f * p[i] + p[i + 1]", "p[i - 1] + p[i + 1] - 2.0f * p[i]"),
            ("by_differences", "2.0f * p[i] - q[i]", "p[i] + (p[i] - q[i])"),
        ],
        wrong: &[("fifth_digit", "c * (", "c * 1.00002f * ("), ("edge_one_too_wide", "i == 0", "i <= 1")],
    },
];
