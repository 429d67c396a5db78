//! `bench` and `tune`. No test holds a time against a limit: baselines are edited to be far off.

use serde_json::{Value, json};

use crate::support::{Folder, SCALE_CL, edited, has_gpu, scale};

fn entries(result: &Value) -> &Vec<Value> {
    result["cases"][0]["sizes"][0]["entries"].as_array().unwrap()
}

fn of_port<'a>(result: &'a Value, port: &str) -> &'a Value {
    entries(result).iter().find(|entry| entry["port"] == port).unwrap()
}

/// With a golden, so that the reference is built once.
fn recorded(folder: Folder) -> Folder {
    folder.run("record k.toml --on host").ends(0, &[]);
    folder
}

#[test]
fn only_ports_that_are_right_at_both_sizes_are_timed() {
    let folder = scale();
    folder.write("wrong.cl", edited(SCALE_CL, "+ GAIN", "- GAIN"));
    folder.write("short.cl", edited(SCALE_CL, "i < n", "i < n && i < 2000"));
    folder.edit("k.toml", "[ports]\n", "[bench]\ncpu = { n = 4096 }\ngpu = { n = 4096 }\n\n[ports]\nwrong = \"wrong.cl\"\nshort = \"short.cl\"\n");
    let result =
        folder.run("bench k.toml --on opencl:0 --math strict --repeats 4 --json").ends(1, &[]).json();
    for (port, place) in [("wrong", "k, strict mode"), ("short", "k [default+n=4096], strict mode")] {
        let entry = of_port(&result, port);
        assert!(entry["timed"].is_null() && entry["reason"].as_str().unwrap().starts_with(place), "{entry}");
    }
    folder.run("tune k.toml --on opencl:0 --math strict --port short").ends(1, &["not tuned: diverged"]);
    let right = of_port(&result, "mine");
    assert!(right["confirmed"].is_string());
    assert_eq!(right["timed"]["wall"]["seconds"].as_array().unwrap().len(), 4);
    assert_eq!(right["timed"]["apart"]["transfer_bytes"], 3 * 4 * 4096);
    let kernel = &right["timed"]["kernels"][0];
    assert_eq!(kernel["flops"], json!({ "value": 2.0 * 4096.0, "source": "counted" }));
    assert_eq!(kernel["bytes"], json!({ "value": 8.0 * 4096.0, "source": "counted" }));
    let bandwidths =
        [&kernel["roofline"], &result["ceilings"][0]].map(|of| of["gb_per_second"].as_f64().unwrap());
    assert_eq!(kernel["roofline"]["fraction"], bandwidths[0] / bandwidths[1]);
}

#[test]
fn an_unobserved_output_must_be_right_at_the_timed_size_too() {
    let body = "(GLOBAL int* seen, GLOBAL int* unseen) { seen[AT] = AT + 1; unseen[AT] = AT + 2; }";
    let source = format!("__global__ void k{}", body.replace("GLOBAL", "").replace("AT", "blockIdx.x"));
    let port =
        format!("__kernel void k{}", body.replace("GLOBAL", "__global").replace("AT", "get_global_id(0)"));
    let case = r#"format = 1
source = "k.cu"
run = 'launch("k", n, 1, [seen, unseen]); observe(seen);'
params = { n = 64 }
buffers = { seen = { type = "i32", shape = "n" }, unseen = { type = "i32", shape = "n" } }
bench = { cpu = { n = 256 }, gpu = { n = 256 } }
ports = { wraps = "k.cl" }"#;
    let wraps = edited(&port, "get_global_id(0) + 2", "get_global_id(0) % 128 + 2");
    let folder = Folder::with(&[("k.cu", &source), ("k.cl", &wraps), ("k.toml", case)]);
    folder.run("bench k.toml --on opencl:0 --math strict").ends(1, &["n=256", "`unseen`"]);
}

#[test]
fn a_baseline_fails_what_has_become_slower() {
    let folder = recorded(scale());
    folder.edit(
        "k.toml",
        "[ports]",
        "[bench.work]\nscale = { flops = \"2 * n\", bytes = \"8 * n\" }\n\n[ports]",
    );
    let bench =
        |more: &str| folder.run(&format!("bench k.toml --on opencl:0 --math strict --repeats 1 {more}"));
    bench("--out now.json").ends(0, &["d: declared by the case", "PASSED"]);
    let with_times = |seconds: f64, n: i64| {
        let mut result: Value = serde_json::from_str(&folder.text("now.json")).unwrap();
        let size = &mut result["cases"][0]["sizes"][0];
        size["parameters"]["n"] = n.into();
        for entry in size["entries"].as_array_mut().unwrap() {
            entry["timed"]["wall"] = json!({ "median": seconds, "spread": 0.01, "seconds": [seconds] });
        }
        folder.write("before.json", result.to_string());
        bench("--baseline before.json")
    };
    with_times(1e-12, 1000).ends(1, &["SLOWER", "slower than the baseline"]);
    with_times(1e6, 1000).ends(0, &["-100.0%"]);
    with_times(1e6, 999).ends(3, &["the baseline has no time for the same port"]);
    bench("--baseline k.toml").ends(2, &["k.toml cannot be a baseline"]);
    for input in ["k.toml", "k.cl", "gain.h"] {
        bench(&format!("--out {input}")).ends(2, &["it is an input"]);
    }
}

#[test]
fn tune_rejects_wrong_candidates_and_later_runs_use_the_winner() {
    let folder = recorded(scale());
    // The case's own value wastes some 10^8 operations, so that no noise can hide the gain.
    let waste = "float w = x[0];\nfor (int k = 0; k < WASTE; k++) w = w * w;\nif (w > 2) return;\nif (i < n && WASTE != 0)";
    let fixed = "__attribute__((reqd_work_group_size(64, 1, 1))) __kernel";
    folder.write("k.cl", edited(&edited(SCALE_CL, "if (i < n)", waste), "__kernel", fixed));
    let port = "[ports.mine]\nsource = \"k.cl\"\nparams = { waste = 100000 }\ntune = { waste = [0, 1] }\ndefines = { WASTE = \"${waste}\" }\n";
    folder.edit("k.toml", "mine = \"k.cl\"\n", port);
    let result = folder.run("tune k.toml --on opencl:0 --math strict --budget 1h --json").ends(0, &[]).json();
    let port = &result["ports"][0];
    assert_eq!(
        (&port["candidates"][1]["verdict"], &port["candidates"][1]["seconds"]),
        (&json!("diverged"), &Value::Null)
    );
    assert_eq!(port["best"]["params"], json!({ "waste": 1 }));

    let run = |more: &str| {
        folder.run(&format!("run k.toml --on opencl:0 --math strict --out out {more}")).ends(0, &[]).text
    };
    assert!(run("").contains("tuned for this device: waste=1"));
    assert!(!run("--untuned").contains("tuned") && !run("--set waste=1").contains("tuned"));
    // The stored value is what runs, and `check` judges that.
    folder.edit("k.tuning.json", "\"waste\": 1", "\"waste\": 0");
    folder.run("check k.toml --on opencl:0 --math strict").ends(1, &["tuned for this device: waste=0"]);
    folder.edit("k.toml", "waste = 100000", "waste = 1000");
    assert!(run("").contains("has changed since it was tuned"));
    folder.edit("k.tuning.json", "\"format\": 1", "\"format\": 2");
    folder.run("run k.toml").ends(2, &["k.tuning.json: a newer portproof wrote it"]);
}

#[test]
fn a_shape_that_the_kernel_was_not_written_for_is_rejected() {
    let folder = scale();
    folder.edit("k.toml", "n = 1000", "n = 64");
    folder.edit("k.cl", "get_global_id(0)", "get_group_id(0) * 64 + get_local_id(0)");
    let folder = recorded(folder);
    let rejected = ["scale in 32x1x1  ", "rejected: diverged", "nothing was stored"];
    folder.run("tune k.toml --on opencl:0 --math strict --budget 1h").ends(0, &rejected);
    assert!(!folder.path("k.tuning.json").exists());
}

#[test]
fn slips_in_the_tables_for_timing_are_named() {
    for (table, complaint) in [
        ("[bench]\ngpu = { m = 5 }", "there is no parameter `m`"),
        ("[bench.work]\nscale = { flops = \"-n\" }", "must be finite, and not negative"),
        ("[ports.other]\nsource = \"k.cl\"\ntune = { n = [1] }", "only the port's own `params` can be tuned"),
        (
            "[ports.other]\nsource = \"k.cl\"\nparams = { t = 1 }\ntune = { t = [\"a\"] }",
            "must be a whole number",
        ),
    ] {
        let folder = scale();
        folder.write("k.toml", folder.text("k.toml") + table);
        folder.run("bench k.toml").ends(2, &[complaint]);
    }
}

#[test]
fn on_a_gpu_the_reference_is_timed_beside_the_port() {
    if has_gpu("on_a_gpu_the_reference_is_timed_beside_the_port") {
        let result = scale().run("bench k.toml --on opencl:gpu --json").ends(0, &[]).json();
        assert!(of_port(&result, "mine")["speedup"].is_f64());
        assert!(of_port(&result, "reference")["timed"]["kernels"][0]["registers"].is_u64());
    }
}

#[test]
fn a_budget_stops_even_the_first_check() {
    let folder = crate::support::scale();
    folder
        .run("tune k.toml --on opencl:0 --budget 1ms")
        .ends(3, &["the budget ran out", "nothing was stored"]);
}
