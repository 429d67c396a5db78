//! Probes, guards and the user's own limits. tests/suite has the broad evidence.

use crate::support::{Folder, scale, without_a_reference};

const SUM: &str = "float sum = 0; for (int j = 0; j < 4096; j++) sum += x[i * 4096 + j]; y[i] = sum;";
const BACKWARD: (&str, &str) = ("int j = 0; j < 4096; j++", "int j = 4095; j >= 0; j--");

/// A case of 64 threads, with these bodies for the kernel and its port.
fn rows(cuda: &str, port: &str, more: &str) -> Folder {
    let case = format!(
        "format = 1\nsource = \"k.cu\"\nrun = 'launch(\"k\", 1, 64, [x, y], 256); observe(y);'\n[buffers]\n\
         x = {{ type = \"f32\", shape = [64, 4096], uniform = [0, 1] }}\ny = {{ type = \"f32\", shape = [64] }}\n\
         [ports]\nmine = \"k.cl\"\n{more}"
    );
    let cuda = format!("__global__ void k(float* x, float* y) {{ int i = threadIdx.x; {cuda} }}");
    let port = format!(
        "__kernel void k(__global float* x, __global float* y) {{ int i = get_local_id(0); {port} }}"
    );
    Folder::with(&[("k.cu", &cuda), ("k.cl", &port), ("k.toml", &case)])
}

fn backward() -> String {
    SUM.replace(BACKWARD.0, BACKWARD.1)
}

#[test]
fn a_golden_stores_the_noise_and_gives_the_live_verdict() {
    let folder = rows(SUM, &backward(), "");
    let live = folder.run("check k.toml --math strict --json").ends(0, &[]).rows().remove(0);
    folder.run("record k.toml --on host").ends(0, &[]);
    let stored = folder.run_with("check k.toml --math strict --json", without_a_reference);
    assert_eq!(stored.ends(0, &[]).rows()[0]["observations"], live["observations"]);
    let [noise, error, limit, margin] =
        ["noise", "relative_l2", "limit", "margin"].map(|key| live[key].as_f64().unwrap());
    assert!(
        (3e-7..2e-6).contains(&noise) && error < limit && margin > 1.0 && margin <= limit / error,
        "{live}"
    );
    assert_eq!(live["observations"][0]["probes"]["contraction_and_repeats"], 0.0);
}

#[test]
fn where_widening_cannot_apply_rounding_is_inconclusive_and_a_fault_still_fails() {
    let obstacles = [
        ("if (*(int*)&y[i] < 0) y[i] = 0;", "pointer is cast"),
        ("union { float f; int n; } u; u.f = sum; if (u.n < 0) y[i] = 0;", "a union"),
        (
            "extern __shared__ char s[]; *(float*)(s + 4 * i) = sum; if (s[4 * i + 3] < 0) y[i] = 0;",
            "written as one type",
        ),
    ];
    for (obstacle, why) in obstacles {
        let folder = rows(&format!("{SUM} {obstacle}"), &backward(), "");
        folder
            .run("check k.toml --math strict")
            .ends(3, &["inconclusive", "could not be run in wider precision", why]);
        folder.edit("k.cl", "j >= 0", "j > 3");
        folder.run("check k.toml --math strict").ends(1, &["diverged"]);
    }
}

#[test]
fn widening_follows_harmless_casts_and_typed_shared_memory() {
    let harmless =
        "extern __shared__ int raw[]; float* s = (float*)raw; s[i] = reinterpret_cast<const float4*>(x)[i].y;
        __syncthreads(); if (__float_as_int(s[63 - i]) < 0) y[i] = 0;";
    rows(&format!("{SUM} {harmless}"), &backward(), "")
        .run("check k.toml --math strict")
        .ends(0, &["equivalent"]);
}

#[test]
fn a_reference_that_is_all_rounding_error_is_inconclusive() {
    let chaos = "float v = x[i]; for (int j = 0; j < 200; j++) v = 3.9f * v * (1 - v); y[i] = v;";
    let folder = rows(chaos, &chaos.replace("3.9f * v * (1 - v)", "3.9f * (v * (1 - v))"), "");
    folder.run("check k.toml").ends(3, &["inconclusive", "rounding"]);
}

#[test]
fn a_port_that_loses_small_values_is_not_excused_by_agreeing_in_f64() {
    let folder = rows(
        "y[i] = expm1f(x[i] * (i < 32 ? 1e-5f : 1));",
        "y[i] = exp(x[i] * (i < 32 ? 1e-5f : 1)) - 1;",
        "",
    );
    folder.run("check k.toml --math strict").ends(3, &["rounds worse", "elements are beyond the limit"]);
}

#[test]
fn an_input_that_is_not_observed_may_not_change() {
    let folder = rows(SUM, &format!("{SUM} x[i * 4096] = sum;"), "");
    folder.run("check k.toml").ends(1, &["a kernel changed `x`, which the reference only reads: [0, 0] was"]);
}

#[test]
fn zeros_that_the_port_does_not_write_are_found_and_those_that_neither_writes_are_not() {
    let masked = "if (i >= 8) y[i] = x[i];";
    let folder = rows("y[i] = i < 8 ? 0 : x[i];", masked, "");
    folder.run("record k.toml --on host").ends(0, &[]);
    folder.run("check k.toml").ends(1, &["leaves the old value in 8 of its elements, the first at [0]"]);
    rows(masked, masked, "").run("check k.toml").ends(0, &[]);
    rows("y[i] += i < 8 ? 0 : x[i];", "if (i >= 8) y[i] += x[i];", "").run("check k.toml").ends(0, &[]);
}

#[test]
fn results_may_vary_between_runs_only_if_the_user_says_so() {
    // Where a buffer lies differs from run to run, on a device that shares the process's memory.
    let port = "y[i] = as_float(as_int(x[i]) + (int)((ulong)x >> (12 + i % 24) & 1));";
    rows("y[i] = x[i];", port, "")
        .run("check k.toml --on opencl:cpu")
        .ends(1, &["vary between runs of the port"]);
    let allowed = rows("y[i] = x[i];", port, "[tolerances]\ny = { ulps = 1 }");
    allowed.run("check k.toml --on opencl:cpu").ends(0, &["judged by the case's own tolerance: 1 ULP"]);
}

#[test]
fn an_unordered_buffer_is_compared_as_a_set_of_rows() {
    let folder = rows("y[i] = x[i];", "y[63 - i] = x[i];", "[tolerances]\ny = { unordered = true }");
    folder.run("check k.toml").ends(0, &["equivalent", "own tolerance: in any order"]);
    folder.edit("k.cl", "x[i]", "x[max(i, 1)]");
    folder.run("check k.toml").ends(1, &["once both are sorted"]);
}

#[test]
fn a_write_before_a_buffer_fails() {
    let folder = scale();
    folder.edit("k.cl", "if (i < n)", "if (i == 0) y[-3] = 1; if (i < n)");
    folder.run("check k.toml").ends(1, &["wrote before the start of `y`: to element -3"]);
}

#[test]
fn a_constant_that_is_rounded_otherwise_is_no_fault_even_where_it_cancels() {
    let folder =
        rows("y[i] = (x[i] + 300) / 3.0f - 100;", "y[i] = (x[i] + 300) * 0.33333334f; y[i] -= 100;", "");
    folder.run("check k.toml --math strict").ends(0, &["equivalent"]);
    folder.edit("k.cl", "0.33333334f", "0.33333f");
    folder.run("check k.toml --math strict").ends(1, &["diverged"]);
}

#[test]
fn every_probe_applies_to_templates_structs_shuffles_and_complex_numbers() {
    let folder =
        Folder::with(&[("k.cu", include_str!("probed.cu")), ("k.toml", include_str!("probed.toml"))]);
    let recorded = folder.run("record k.toml --on host --json").ends(0, &[]).json();
    assert_eq!(recorded["recorded"][0]["notes"], serde_json::json!([]));
    let golden: serde_json::Value = serde_json::from_slice(&folder.read("golden/k.default.json")).unwrap();
    for probe in ["wide", "library"] {
        for (name, epsilon) in [("o.0", 1.2e-7), ("f.0", 1.2e-7), ("z.0", 1.2e-7), ("od.0", 2.2e-16)] {
            let noise =
                golden["probes"][probe]["observations"][name]["noise"]["relative_l2"].as_f64().unwrap();
            assert!(noise > 0.0 && noise < 20.0 * epsilon, "{probe} moves {name} by {noise}");
        }
    }
}

#[test]
fn a_float_in_a_struct_that_keeps_its_size_is_widened() {
    let source = "struct Scaled { const float* x; float by; };
        __global__ void k(Scaled s, float* y) { y[threadIdx.x] = (1 + s.by * s.x[threadIdx.x]) / 3; }";
    let case = r#"format = 1
        source = "k.cu"
        run = 'launch("k", 1, 64, [Scaled(#{ x: x, by: 0.3 }), y]);'
        structs.Scaled = { x = "f32*", by = "f32" }
        buffers.x = { type = "f32", shape = 64, uniform = [0, 1] }
        buffers.y = { type = "f32", shape = 64 }"#;
    let folder = Folder::with(&[("k.cu", source), ("k.toml", case)]);
    folder.run("record k.toml --on host").ends(0, &[]);
    let golden: serde_json::Value = serde_json::from_slice(&folder.read("golden/k.default.json")).unwrap();
    let noise = golden["probes"]["wide"]["observations"]["y.0"]["noise"]["relative_l2"].as_f64().unwrap();
    assert!(noise > 0.0 && noise < 1.2e-7, "{noise}");
}

#[test]
fn a_constant_that_lost_digits_fails_even_inside_the_limit() {
    let folder = rows("y[i] = 1 + x[i] * 0.0123456f;", "y[i] = 1 + x[i] * 0.012345f;", "");
    folder.run("check k.toml").ends(1, &["the constant 0.012345f where the reference has 0.0123456f"]);
}

#[test]
fn a_port_that_rounds_worse_must_show_it_in_f64() {
    let compensated = "float sum = 0, lost = 0;
        for (int j = 0; j < 4096; j++) { float t = x[i * 4096 + j] - lost, next = sum + t; lost = next - sum - t; sum = next; }
        y[i] = sum;";
    let by_swaps = "y[i] = 0; for (int j = 0; j < 4096; j++) { union { unsigned n; float f; } was, now;
        do { was.f = y[i]; now.f = was.f + x[i * 4096 + j]; } while (atomic_cmpxchg((__global unsigned*)y + i, was.n, now.n) != was.n); }";
    let folder = rows(compensated, by_swaps, "");
    folder.run("check k.toml --math strict").ends(3, &["rounds worse than the reference"]);
    let unwidened = rows(compensated, &format!("{SUM} if (as_int(sum) < 0) y[i] = 0;"), "");
    unwidened.run("check k.toml --math strict").ends(3, &["the port could not be run at another precision"]);
}
