//! Sources that race: every race is named, no port is blamed for one, and the other kernels still get their verdicts.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Folder, Ran, checkout_text, edited, without_a_reference};

fn case(ran: &Ran) -> Value {
    ran.json()["cases"][0].take()
}

fn strings(list: &Value, describe: impl Fn(&Value) -> String) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| describe(item).replace('"', "")).collect()
}

/// Each replayed kernel of the first row, as `kernel verdict`.
fn verdicts(ran: &Ran) -> Vec<String> {
    strings(&case(ran)["results"][0]["replayed"], |own| format!("{} {}", own["kernel"], own["verdict"]))
}

/// Each as `kernel kind scope buffer`.
fn races(ran: &Ran) -> Vec<String> {
    strings(&case(ran)["races"], |race| {
        ["kernel", "kind", "scope", "buffer"].map(|key| race[key].to_string()).join(" ")
    })
}

/// With no GPU, so that every machine takes the same way.
fn run(folder: &Folder, line: &str) -> Ran {
    folder.run_with(line, |command| _ = command.env("CUDA_VISIBLE_DEVICES", ""))
}

#[test]
fn a_racy_rtm_has_its_three_races_named_its_other_kernels_proven_and_a_wrong_stencil_found() {
    let taper = "    q[i] = iz < rows ? q[i] * gz * gx : q[i];\n";
    let corner = format!("{taper}    if (ix == nxe - 1 && iz == 0) p[0] *= gx;\n");
    let clean = format!("#define ORDER 8\n{}", checkout_text("reference_cuda/rtm2d/rtm.cu"));
    let folder = Folder::with(&[("rtm.cu", &clean), ("case.toml", &checkout_text("tests/races/rtm.toml"))]);
    folder.run("migrate rtm.cu -o port").ends(0, &[]);
    folder.edit("rtm.cu", taper, &corner);
    folder.edit("rtm.cu", "if (threadIdx.x == 0 && threadIdx.y == 0) q[cell]", "q[cell]");
    folder.edit("rtm.cu", "q[first_cell + ix * pitch] +=", "q[first_cell + ix / 2 * pitch] +=");

    let ran = run(&folder, "check case.toml --math strict --json").ends(3, &[]);
    assert_eq!(races(&ran), ["taper update grid p", "add_source update block q", "inject update warp q"]);
    let proven = "proven by replay: `laplacian`, `time_step`, `record`, `correlate` and `filter_image`";
    assert!(ran.json()["conclusion"].as_str().unwrap().ends_with(proven), "{}", ran.text);
    assert_eq!(ran.verdicts()[0], "migrated strict inconclusive");

    folder.edit("port/rtm.cl", "p[i + (k - RADIUS) * pitch]", "p[i + (RADIUS - k) / 2 * pitch]");
    let ran = run(&folder, "check case.toml --math strict --port port/rtm.cl --json").ends(1, &[]);
    assert_eq!(verdicts(&ran)[..2], ["laplacian diverged", "time_step identical"]);
    assert!(!ran.text.contains("proven by replay"), "{}", ran.text);
    assert!(ran.rows()[0]["reason"].as_str().unwrap().starts_with("`lap` (launch 2: kernel `laplacian`)"));
}

#[test]
fn each_kind_of_race_is_listed_with_its_accesses_and_its_fix() {
    let files = ["kinds.cu", "kinds.toml"].map(|name| (name, checkout_text(&format!("tests/races/{name}"))));
    let folder = Folder::with(&files.each_ref().map(|(name, text)| (*name, text.as_str())));
    let text = run(&folder, "check kinds.toml --math strict --on opencl:0").ends(3, &[]).stdout;
    insta::assert_snapshot!(text[text.find("race in").unwrap()..]);

    let refused = run(&folder, "record kinds.toml --on host").ends(3, &["needs no golden"]);
    assert_eq!(refused.text.matches("race in `").count(), text.matches("race in `").count());
    assert!(!folder.path("golden").exists());
}

const CUDA: &str = "__global__ void total(const float* x, float* sum) {
    __shared__ float s[32];
    int t = threadIdx.x;
    s[t] = x[t];
    for (int k = 16; k > 0; k /= 2) {
        __syncwarp();
        if (t < k) s[t] += s[t + k];
    }
    if (t == 0) *sum = s[0];
}
__global__ void scale(const float* x, const float* sum, float* y, int mode) {
    y[threadIdx.x] = mode == 0 ? x[threadIdx.x] * *sum : -x[threadIdx.x];
}
";

/// It counts on lockstep as the source does once that has lost its `__syncwarp`, and a CPU has none.
const OPENCL: &str = "__kernel void total(__global const float* x, __global float* sum) {
    __local float s[32];
    int t = get_local_id(0);
    s[t] = x[t];
    for (int k = 16; k > 0; k /= 2)
        if (t < k) s[t] += s[t + k];
    if (t == 0) *sum = s[0];
}
__kernel void scale(__global const float* x, __global const float* sum, __global float* y, int mode) {
    int t = get_local_id(0);
    y[t] = mode == 0 ? x[t] * *sum : -x[t];
}
";

const CASE: &str = r#"format = 1
source = "k.cu"
run = '''
launch("total", 1, 32, [x, sum]);
for step in 0..steps { launch("scale", 1, 32, [x, sum, y, if step == 137 { 1 } else { 0 }]); }
'''

[params]
steps = 1

[buffers]
x = { type = "f32", shape = [32], uniform = [1, 2] }
sum = { type = "f32", shape = [1] }
y = { type = "f32", shape = [32] }

[ports]
mine = "k.cl"
"#;

fn in_lockstep() -> String {
    edited(CUDA, "__syncwarp();", "")
}

#[test]
fn a_fault_in_a_kernel_that_does_not_race_is_found_by_every_guard() {
    let folder = Folder::with(&[("k.cu", &in_lockstep()), ("k.toml", CASE)]);
    let check = |from: &str, to: &str, options: &str| {
        folder.write("k.cl", edited(OPENCL, from, to));
        run(&folder, &format!("check k.toml --math strict --on opencl:0 {options}"))
    };
    check("y[t] =", "y[t] =", "")
        .ends(3, &["counts on lockstep in `total`; proven by replay: `scale`", "sanitized"]);
    check(": -x[t]", ": x[t]", "--set steps=300").ends(1, &["launch 139: kernel `scale`", "of 300"]);
    check("y[t] =", "y[t] +=", "").ends(1, &["look for `+=`"]);
    check("y[t] =", "y[t + 32] = y[t] =", "").ends(1, &["past the end of `y`"]);
    check("y[t] =", "if (t == 31) *(__global float*)sum += 1; y[t] =", "").ends(1, &["changed `sum`"]);
    let stray = check("x[t] * *sum", "(x[t + 1] == 77.0f ? 0.0f : x[t]) * *sum", "").ends(1, &["sanitizer"]);
    assert!(!stray.text.contains("proven by replay"), "{}", stray.text);
}

#[test]
fn a_port_with_launches_of_its_own_is_neither_blamed_nor_proven() {
    let own = "mine = { source = \"k.cl\", run = 'launch(\"total\", 1, 32, [x, sum]); launch(\"scale\", 1, 32, [x, sum, y, 0]);' }";
    let folder = Folder::with(&[
        ("k.cu", &in_lockstep()),
        ("k.cl", OPENCL),
        ("k.toml", &edited(CASE, "mine = \"k.cl\"", own)),
    ]);
    let ran = run(&folder, "check k.toml --math strict").ends(3, &["race in `total`", "one for one"]);
    assert!(!ran.text.contains("proven by replay"), "{}", ran.text);
}

/// Hashes a golden's record as its checksum does.
fn feed(value: &Value, hasher: &mut Sha256) {
    let mut tagged = |tag: u8, length: usize| hasher.update([&[tag], &length.to_le_bytes()[..]].concat());
    match value {
        Value::Null => tagged(b'n', 0),
        Value::Bool(truth) => tagged(b'b', (*truth).into()),
        Value::Number(number) => tagged(b'#', number.as_f64().unwrap().to_bits() as usize),
        Value::String(text) => {
            tagged(b's', text.len());
            hasher.update(text);
        }
        Value::Array(items) => {
            tagged(b'a', items.len());
            items.iter().for_each(|item| feed(item, hasher));
        }
        Value::Object(entries) => {
            tagged(b'o', entries.len());
            for key in std::collections::BTreeSet::from_iter(entries.keys()) {
                feed(&key.as_str().into(), hasher);
                feed(&entries[key], hasher);
            }
        }
    }
}

/// Makes the golden say that a GPU recorded it from the source as it is now.
fn relabel_golden(folder: &Folder, change: impl FnOnce(&mut Value)) {
    let mut record: Value = serde_json::from_slice(&folder.read("golden/k.default.json")).unwrap();
    (record["origin"]["api"], record["origin"]["emulated"]) = ("cuda".into(), false.into());
    record["made_from"]["sources"]["k.cu"] = hex::encode(Sha256::digest(folder.read("k.cu"))).into();
    change(&mut record);
    record["checksum"] = Value::Null;
    let mut hasher = Sha256::new();
    feed(&record, &mut hasher);
    record["checksum"] = hex::encode(hasher.finalize()).into();
    folder.write("golden/k.default.json", record.to_string());
}

/// The golden has what a warp in lockstep computes, which is what the source with `__syncwarp` does.
#[test]
fn a_gpus_golden_blames_no_port_for_the_sources_races() {
    let folder = Folder::with(&[("k.cu", CUDA), ("k.cl", OPENCL), ("k.toml", CASE)]);
    run(&folder, "record k.toml --on host").ends(0, &[]);
    let check = "check k.toml --math strict --on opencl:0 --no-sanitize --json";

    // The source has no race, so the port's is its own.
    relabel_golden(&folder, |_| ());
    assert!(case(&run(&folder, check).ends(1, &[]))["replay"].is_null());

    // If the GPU's results vary for no known reason, it is the replay that shows that.
    relabel_golden(&folder, |record| record["is_repeatable"] = false.into());
    let ran = run(&folder, check).ends(1, &["varying_reference"]);
    assert_eq!(verdicts(&ran), ["total diverged", "scale identical"]);

    folder.write("k.cu", in_lockstep());
    relabel_golden(&folder, |record| record["is_repeatable"] = true.into());
    let ran = run(&folder, check).ends(3, &["set aside", "the whole run of `mine` did not pass"]);
    assert_eq!(
        (races(&ran), verdicts(&ran)),
        (vec!["total missing_barrier warp s".into(); 2], vec!["scale identical".into()])
    );
    run(&folder, "explain k.toml --math strict --on opencl:0").ends(3, &["race in `total`"]);

    // A port that has the GPU's results passes, as long as those are steady.
    folder.write(
        "steady.cl",
        edited(
            OPENCL,
            "k /= 2)\n        if (t < k) s[t] += s[t + k];",
            "k /= 2) {\nbarrier(CLK_LOCAL_MEM_FENCE); if (t < k) s[t] += s[t + k]; }",
        ),
    );
    let steady = format!("{check} --port mine=steady.cl");
    run(&folder, &steady).ends(0, &[]);
    let listed = case(&ran)["races"].take();
    relabel_golden(&folder, |record| (record["is_repeatable"], record["races"]) = (false.into(), listed));
    assert_eq!(verdicts(&run(&folder, &steady).ends(3, &[])), ["scale identical"]);

    let alone = folder.run_with(check, without_a_reference).ends(3, &["takes `cuda` or `host`"]);
    assert_eq!((races(&alone).len(), alone.rows().len()), (2, 0));
}

#[test]
fn a_trace_of_a_racy_program_becomes_a_case_whose_other_kernels_are_proven() {
    let source = "__global__ void bump(float* x) { x[0] += 1.0f; }\n__global__ void twice(float* x) { x[threadIdx.x] *= 2.0f; }\n";
    let (float, content) =
        (json!({"numbers": ["f32", 1]}), |at| json!({"at": at, "stored": 32, "bytes": 32}));
    let kernel =
        |name| json!({"name": name, "parameters": [["x", {"pointer": {"to": float, "is_const": false}}]]});
    let launch = |kernel| {
        json!({"launch": {"kernel": kernel, "grid": [1, 1, 1], "block": [8, 1, 1], "shared_bytes": 0,
            "arguments": {"bytes": "00".repeat(8), "links": [{"at": 0, "to": [0, 0]}]}}})
    };
    let trace = json!({
        "format": 1, "command": "./app", "flags": [], "notes": [],
        "sources": {"files": ["source/k.cu"], "include_dirs": [], "defines": []},
        "kernels": [kernel("bump"), kernel("twice")],
        "buffers": [{"name": "x", "is_symbol": false, "element": float, "count": 8, "start": content(0)}],
        "events": [launch(0), launch(1), {"result": {"buffer": 0, "content": content(32)}}],
    });
    let folder = Folder::with(&[("trace/source/k.cu", source), ("trace/trace.json", &trace.to_string())]);
    let values = [[1f32; 8], [4.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0]];
    folder.write("trace/contents.bin", bytemuck::cast_slice::<_, u8>(&values));
    run(&folder, "capture --from-trace trace --on host -o case")
        .ends(0, &["race in `bump`", "source/k.cu:1: write"]);
    run(&folder, "check case --math strict").ends(3, &["races in `bump`; proven by replay: `twice`"]);
}
