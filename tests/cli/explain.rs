//! `explain` on faults that are planted at a known launch and element.

use serde_json::{Value, json};

use crate::support::{Folder, checkout_text, edited, without_a_reference};

const CUDA: &str = "
struct Gain { float by[2]; int on; };
__constant__ float rate;
__global__ void spread(const float* u, float* next, int n, int t) {
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y, i = y * n + x;
    float around = x > 0 && y > 0 && x < n - 1 && y < n - 1 ? u[i - 1] + u[i + 1] + u[i - n] + u[i + n] : 4 * u[i];
    next[i] = u[i] + rate * (around - 4 * u[i]);
}
__global__ void damp(float* u, Gain gain, int t) {
    int i = blockIdx.x * 64 + threadIdx.x;
    u[i] = u[i] * gain.by[0] + gain.by[1];
}";

const PORT: &str = "
typedef struct { float by[2]; int on; } Gain;
__kernel void spread(__global const float* u, __global float* next, int n, int t, __constant float* rate) {
    int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
    float around = x > 0 && y > 0 && x < n - 1 && y < n - 1 ? u[i - 1] + u[i + 1] + u[i - n] + u[i + n] : 4 * u[i];
    next[i] = u[i] + *rate * (around - 4 * u[i]);
}
__kernel void damp(__global float* u, Gain gain, int t) {
    int i = get_global_id(0);
    u[i] = u[i] * gain.by[0] + gain.by[1];
}";

const CASE: &str = r#"format = 1
source = "k.cu"
run = '''
for t in 0..60 {
    launch("spread", [4, 8], [16, 8], [u, next, 64, t]);
    swap(u, next);
    launch("damp", 64, 64, [u, Gain(#{ by: [0.999, 1e-4], on: 1 }), t]);
    if t % 20 == 19 { observe(u); }
}
'''
[structs]
Gain = { by = "f32[2]", on = "i32" }
[symbols]
rate = { type = "f32", shape = 1, fill = 0.2 }
[buffers]
u = { type = "f32", shape = [64, 64], uniform = [0, 1] }
next = { type = "f32", shape = [64, 64] }
[ports]
mine = "k.cl"
"#;

const DAMP: &str = "gain.by[1];";
const ONCE: &str = "gain.by[1]; if (t == 33 && i == 645) u[i] *= 1.01f;";
const REORDERED: (&str, &str) =
    ("u[i - 1] + u[i + 1] + u[i - n] + u[i + n]", "(u[i - 1] + u[i - n]) + (u[i + 1] + u[i + n])");

fn with_port(edits: &[(&str, &str)]) -> Folder {
    let port = edits.iter().fold(PORT.to_owned(), |port, (from, to)| edited(&port, from, to));
    Folder::with(&[("k.cu", CUDA), ("k.cl", &port), ("k.toml", CASE)])
}

fn explained(folder: &Folder, options: &str, code: i32) -> Value {
    folder.run(&format!("explain k.toml --json {options}")).ends(code, &[]).json()["explanations"][0].clone()
}

#[track_caller]
fn assert_is_the_fault_at_step_33(explanation: &Value) {
    let launch = &explanation["first_launch"];
    let found = json!([
        launch["launch"],
        launch["kernel"],
        launch["step"],
        launch["buffers"],
        launch["element"]["index"]
    ]);
    assert_eq!(found, json!([68, "damp", 33, ["u"], [10, 5]]), "{explanation:#}");
    assert_eq!(launch["replay"]["verdict"], "diverged");
    assert_eq!(explanation["patterns"][0]["kind"], "single_element");
    assert_eq!(explanation["cause"], Value::Null);
}

#[test]
fn a_live_reference_passes_over_rounding_and_finds_the_fault() {
    let folder = with_port(&[REORDERED, (DAMP, ONCE)]);
    let explanation = explained(&folder, "--save first", 1);
    assert_is_the_fault_at_step_33(&explanation);
    assert!(explanation["first_launch"]["passed_over"].as_u64() > Some(0));
    let drift: Vec<f64> = explanation["drift"]
        .as_array()
        .unwrap()
        .iter()
        .map(|point| point["relative_l2"].as_f64().unwrap())
        .collect();
    assert!(drift[5] < 1e-6 && drift[6] > 1e-5, "{drift:?}");

    folder.run("check first --math strict").ends(1, &["[10, 5] is"]);
    folder.edit("k.cl", ONCE, DAMP);
    folder.run("check first --math strict").ends(0, &["identical"]);
    folder.run("explain k.toml --save first").ends(2, &["first exists"]);
}

#[test]
fn a_golden_gives_the_launch_and_without_a_live_reference_nothing_more() {
    let folder = with_port(&[(DAMP, ONCE)]);
    folder.run("record k.toml --on host").ends(0, &[]);
    assert_is_the_fault_at_step_33(&explained(&folder, "", 1));
    let alone = folder.run_with("explain k.toml", without_a_reference);
    alone.ends(1, &["launch 68: kernel `damp`, step 33", "it writes `u`", "the element is not known"]);

    folder.edit("k.cl", REORDERED.0, REORDERED.1);
    let explanation = explained(&folder, "", 1);
    assert_eq!(
        (&explanation["first_launch"], &explanation["first_observation"]["at"]),
        (&Value::Null, &"after launch 80".into())
    );
    assert!(explanation["notes"][0].as_str().unwrap().contains("only by rounding"));
}

#[test]
fn the_text_says_where_how_and_when() {
    let ran = with_port(&[("x < n - 1 && y < n - 1 ?", "x < n - 1 && y < n - 2 ?")])
        .run("explain k.toml")
        .ends(1, &[]);
    insta::assert_snapshot!(ran.text.split_once("\n\n").unwrap().1);
}

#[test]
fn a_port_with_its_own_script_is_matched_by_buffer_names() {
    let folder = with_port(&[
        ("void damp(__global float* u, Gain gain, int t)", "void scale(int t, Gain gain, __global float* u)"),
        (DAMP, ONCE),
    ]);
    let script = CASE
        .split("'''")
        .nth(1)
        .unwrap()
        .replace("\"damp\", 64, 64, [u,", "\"scale\", 128, 32, [t,")
        .replace("}), t]", "}), u]");
    folder.edit(
        "k.toml",
        "[ports]\nmine = \"k.cl\"",
        &format!("[ports.mine]\nsource = \"k.cl\"\nrun = '''{script}'''"),
    );
    let launch = &explained(&folder, "", 1)["first_launch"];
    assert_eq!(
        json!([launch["launch"], launch["kernel"], launch["replay"]["verdict"]]),
        json!([68, "scale", "diverged"])
    );
}

#[test]
fn a_breach_of_a_guard_is_placed_at_its_launch() {
    let folder = with_port(&[(DAMP, "gain.by[1]; if (t == 7 && i == 0) u[4096] = 1;")]);
    folder.run("explain k.toml").ends(1, &["past the end of", "launch 16: kernel `damp`, step 7"]);
}

#[test]
fn a_right_port_has_nothing_to_explain() {
    with_port(&[]).run("explain k.toml --math strict").ends(0, &["nothing to explain"]);
}

/// The cause that is named for one launch of `y[i] = cuda` against `y[i] = port`.
fn cause(cuda: &str, port: &str, range: &str) -> Value {
    let case = format!(
        "format = 1\nsource = \"k.cu\"\nrun = 'launch(\"k\", 8, 64, [x, y]);'\n[buffers]\n\
         x = {{ type = \"f32\", shape = [520], uniform = {range} }}\ny = {{ type = \"f32\", shape = [512] }}\n\
         [ports.mine]\nsource = \"k.cl\"\n"
    );
    let cuda = format!(
        "__global__ void k(const float* x, float* y) {{ int t = threadIdx.x, i = blockIdx.x * 64 + t; {cuda}; }}"
    );
    let port = format!(
        "__kernel void k(__global const float* x, __global float* y) {{ int t = get_local_id(0), i = get_global_id(0); {port}; }}"
    );
    let ran = Folder::with(&[("k.cu", &cuda), ("k.cl", &port), ("k.toml", &case)])
        .run("explain k.toml --math strict --json");
    ran.json()["explanations"][0]["cause"]["kind"].clone()
}

#[test]
fn each_cause_is_confirmed_by_its_own_experiment() {
    // Building the reference is what takes the time, so all but one of the ports have the same.
    let (shared, sum) = ("float s[64]; s[t] = x[i];", "y[i] = s[63 - t] * x[i + 1] + x[i + 2] + x[i + 3]");
    let cuda = format!("__shared__ {shared} __syncthreads(); {sum}");
    let port = |last: &str| format!("__local {shared} barrier(CLK_LOCAL_MEM_FENCE); {last}");
    let found = [
        cause(&cuda, &port("y[i] = fma(s[63 - t], x[i + 1], x[i + 2]) + x[i + 3]"), "[0, 1]"),
        cause(&cuda, &port("y[i] = x[i + 3] + x[i + 2] + s[63 - t] * x[i + 1]"), "[0, 1]"),
        cause("y[i] = tanhf(x[i]) * sinf(x[i])", "y[i] = tanh(x[i]) * sin(x[i])", "[0, 3]"),
        cause(&cuda, &port(&format!("{sum}; if (y[i] < FLT_MIN) y[i] = 0")), "[0, 3e-38]"),
        cause(&cuda, &format!("__local {shared} {sum}"), "[0, 1]"),
        cause(&cuda, &port(&format!("{sum} * 1.001f")), "[0, 1]"),
    ];
    assert_eq!(
        json!(found),
        json!(["contraction", "summation_order", "maths_library", "flushed_denormals", "race", null])
    );
}

#[test]
fn a_fault_in_one_sample_at_step_1000_of_rtm_is_placed_from_the_golden() {
    let record = "traces[ix * nt + sample] = p[first_cell + ix * pitch];";
    let fault = format!("{record} if (sample == 1000 && ix == 100) traces[ix * nt + sample] *= 1.001f;");
    let folder =
        Folder::with(&[("p.cl", &edited(&checkout_text("ports/rtm2d/migrated.cl"), record, &fault))]);
    let ran = folder.run("explain rtm2d --param-set default --port migrated=p.cl");
    ran.ends(1, &["kernel `record`, shot 0, modelling, step 1000", "a single element, [100, 1000]"]);
}

#[test]
fn a_saved_launch_has_its_own_struct_among_several_of_one_size() {
    let kernel =
        "void k(SPACE Cell* cells, Gain gain) { cells[ID].mass = cells[ID].mass * gain.by + gain.plus; }";
    let types = "typedef struct { int a, b; } Range; typedef struct { float by, plus; } Gain; typedef struct { int id; float mass; } Cell;";
    let source = |start: &str, space: &str, id: &str| {
        format!("{types}\n{start} {}", kernel.replace("SPACE", space).replace("ID", id))
    };
    let case = r#"format = 1
    source = "k.cu"
    run = 'launch("k", 1, 64, [cells, Gain(#{ by: 0.75, plus: 0.5 })]);'
    [structs]
    Range = { a = "i32", b = "i32" }
    Gain = { by = "f32", plus = "f32" }
    Cell = { id = "i32", mass = "f32" }
    [buffers]
    cells = { type = "Cell", shape = 64, uniform = [1, 9] }
    [ports]
    mine = "k.cl"
    "#;
    let port = edited(&source("__kernel", "__global", "get_local_id(0)"), "+ gain.plus", "- gain.plus");
    let folder = Folder::with(&[
        ("k.cu", &source("__global__", "", "threadIdx.x")),
        ("k.cl", &port),
        ("k.toml", case),
    ]);
    folder.run("explain k.toml --save one").ends(1, &[]);
    let saved = folder.text("one/case.toml");
    assert!(
        saved.contains(r#"Gain(#{ "by": 0.75, "plus": 0.5 })"#) && saved.contains(r#"type = "Cell""#),
        "{saved}"
    );
    let rows = folder.run("check one/case.toml --json").ends(1, &[]).rows();
    let observations = rows[0]["observations"].as_array().unwrap();
    let verdicts =
        Vec::from_iter(observations.iter().map(|one| format!("{} {}", one["name"], one["verdict"])));
    assert_eq!(verdicts, [r#""cells.id" "identical""#, r#""cells.mass" "diverged""#]);
}
