//! `portproof mutate`.

use serde_json::Value;

use crate::support::{Folder, Ran, scale};

/// A case with one launch of `k` on 64 elements, in blocks of 32.
fn case(cuda: &str, port: Option<&str>, more: &str) -> Folder {
    let ports = if port.is_some() { "[ports]\nmine = \"k.cl\"" } else { "" };
    let case = format!(
        "format = 1\nsource = \"k.cu\"\nrun = 'launch(\"k\", 2, 32, [x, y]);'\n{more}\n{ports}\n[buffers]\n\
         x = {{ type = \"f32\", shape = 64, uniform = [1, 2] }}\ny = {{ type = \"f32\", shape = 64 }}\n"
    );
    let cuda = format!(
        "__global__ void k(const float* x, float* y) {{ int i = blockIdx.x * 32 + threadIdx.x; {cuda} }}"
    );
    Folder::with(&[("k.cu", &cuda), ("k.cl", port.unwrap_or_default()), ("k.toml", &case)])
}

fn mutants(ran: &Ran) -> Vec<Value> {
    ran.json()["ports"][0]["mutants"].as_array().unwrap().clone()
}

/// The one mutant whose changed line has `text`.
#[track_caller]
fn with(ran: &Ran, text: &str) -> Value {
    let found =
        Vec::from_iter(mutants(ran).into_iter().filter(|m| m["after"].as_str().unwrap().contains(text)));
    assert_eq!(found.len(), 1, "`{text}` in:\n{}", ran.text);
    found[0].clone()
}

#[test]
fn each_mutant_gets_the_class_that_it_has_earned() {
    let port = "#include \"gain.h\"
__kernel void k(__global const float* x, __global float* y) {
    int i = get_global_id(0);
    char one[ONE == sizeof(char) ? sizeof(char) : -sizeof(char)];
    if (i == 100) return;
    if (*x) {} else *y = 7.0f;
    y[i] = GAIN * ONE + SHIFT;
}
__kernel void spare(__global float* y) { *y = 3.0f; }
";
    let header = "#ifdef __OPENCL_VERSION__\n#define GAIN 0.5f\n#else\n#define GAIN 0.25f\n#endif\n\
                  #define ONE 1\n#define SHIFT 0\n";
    let folder = case("y[i] = 0.5f;", Some(port), "[tolerances]\ny = { l2 = 1e-3 }");
    folder.write("gain.h", header);
    let ran =
        folder.run("mutate k.toml --math strict --fault constant --json").ends(3, &["WEAK", "tighten them"]);

    assert_eq!(with(&ran, "#define SHIFT 1")["by"], "difference");
    assert_eq!(with(&ran, "#define ONE 2")["outcome"], "unbuilt");
    let survivor = with(&ran, "#define GAIN");
    let shown = ["file", "line", "outcome", "limit"].map(|key| survivor[key].to_string());
    assert_eq!(shown, ["\"gain.h\"", "2", "\"survived\"", "0.001"]);
    assert!((survivor["relative_l2"].as_f64().unwrap() - 1e-4).abs() < 1e-6);
    assert_eq!(with(&ran, "i == 101")["cause"], "same_condition");
    assert_eq!(with(&ran, "7.0007f")["cause"], "never_reached");
    // One of the four that build is caught.
    assert_eq!(ran.json()["ports"][0]["score"], 25.0);
    assert_eq!((folder.text("k.cl"), folder.text("gain.h")), (port.into(), header.into()));
}

#[test]
fn a_hang_is_caught_but_nothing_in_a_kernel_that_is_never_launched() {
    let port = "__kernel void k(__global const float* x, __global float* y) {
    for (volatile int i = get_global_id(0); i < 64; i += 32) y[i] = 1;
}
__kernel void spare(int a) { for (;; a *= a) {} }";
    let ran = case("y[i] = 1;", Some(port), "")
        .run("mutate k.toml --math strict --fault accumulation --timeout 8 --json");
    assert_eq!(with(&ran, "i = 32")["by"], "hang");
    assert_eq!(with(&ran, "spare")["cause"], "never_launched");
}

#[test]
fn a_race_that_the_device_hides_is_left_to_the_sanitizer() {
    let port = "__kernel void k(__global const float* x, __global float* y) {
    __local float first;
    if (get_local_id(0) == 0) first = x[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    y[get_global_id(0)] = first;
}";
    let ran = case("y[i] = x[0];", Some(port), "")
        .run("mutate k.toml --math strict --fault barrier --mutants 1 --json");
    let [mutant] = &mutants(&ran)[..] else { panic!("{}", ran.text) };
    assert_eq!([&mutant["cause"], &mutant["finding"]], ["unsafe", "data race in local memory"]);
}

#[test]
fn a_port_that_is_migrated_on_the_fly_is_mutated_in_the_authors_code_and_in_every_set() {
    let folder = case(
        "if (i < N) atomicAdd(&y[i], x[i]);",
        None,
        "defines = { N = \"${n}\" }\n[params]\nn = 64\n[sets.odd]\nn = 61",
    );
    let ran = folder.run("mutate k.toml --math strict --fault guard --min-score 100 --all");
    ran.ends(0, &["1 of 1 possible", "\nmigrated.cl:", " in `k`", "caught ([odd] strict)", "score 100.0%"]);
}

#[test]
fn a_port_that_fails_as_it_is_has_no_mutants() {
    let folder = scale();
    folder.edit("k.cl", "+ GAIN", "- GAIN");
    let ran = folder.run("mutate k.toml").ends(1, &["not mutated, since it is diverged", "FAILED"]);
    assert!(!ran.text.contains("caught"));
}

#[test]
fn bad_requests_are_refused() {
    let folder = scale();
    folder.edit("k.toml", "mine = ", "script = { command = \"true\" }\nmine = ");
    folder.run("mutate k.toml --port script").ends(2, &["`script` is a program"]);
    folder.run("mutate k.toml --on host").ends(2, &["mutants run on OpenCL"]);
    folder.run("mutate k.toml --min-score 0.9").ends(2, &["such as 90"]);
    folder.run("mutate k.toml --reference golden").ends(3, &["there is no golden"]);
}
