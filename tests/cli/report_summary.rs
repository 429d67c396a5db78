//! The first page of a report: what it says of each kernel, output, race and device.

use serde_json::{Value, json};

use crate::support::{Folder, edited};

const CU: &str = "__global__ void twice(const float* x, float* y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }
__global__ void shift(const float* y, float* z) { z[threadIdx.x] = y[threadIdx.x] + 1; }
__global__ void spare(float* z) { z[threadIdx.x] = 3; }
__global__ void timed(long* t) { *t = clock64(); }
";

const CL: &str = "__kernel void twice(__global const float* x, __global float* y) {
    y[get_local_id(0)] = 2 * x[get_local_id(0)];
}
__kernel void shift(__global const float* y, __global float* z) { z[get_local_id(0)] = y[get_local_id(0)] + 1; }
";

const CASE: &str = r#"format = 1
source = "k.cu"
run = 'for i in 0..3 { launch("twice", 1, 32, [x, y]); } launch("shift", 1, 32, [y, z]);'
[buffers]
x = { type = "f32", shape = [32], uniform = [-1, 1] }
y = { type = "f32", shape = [32] }
z = { type = "f32", shape = [32] }
[ports]
right = "right.cl"
wrong = "wrong.cl"
"#;

/// Each kernel of a report, with how it stands in each port.
fn standings(report: &Value) -> Vec<String> {
    let kernels = report["kernels"].as_array().unwrap().iter().map(|kernel| {
        let proofs = kernel["proofs"].as_array().unwrap().iter().map(|proof| {
            format!(" {}={}", proof["port"], proof.get("obstacle").unwrap_or(&proof["standing"]))
        });
        format!("{}:{}", kernel["name"], proofs.collect::<String>()).replace('"', "")
    });
    kernels.collect()
}

#[test]
fn a_kernel_is_proven_only_if_a_passing_run_launched_it_and_nothing_speaks_against_that() {
    let wrong = edited(CL, "+ 1", "+ 2");
    let folder = Folder::with(&[("k.cu", CU), ("right.cl", CL), ("wrong.cl", &wrong), ("k.toml", CASE)]);
    folder.write("migrate.json", folder.run("migrate k.cu --dry-run --json").ends(1, &[]).stdout);
    folder
        .run("report k.toml --reference host --on opencl:pocl --math strict --no-sanitize -o live.json")
        .ends(1, &[]);
    let whole = folder.run("report live.json migrate.json --json -o r.md").json();
    let expected =
        ["shift: right=proven wrong=wrong", "twice: right=proven wrong=port_is_wrong", "spare:", "timed:"];
    assert_eq!(standings(&whole), expected);
    let facts = |at: usize| json!([whole["kernels"][at]["migration"], whole["kernels"][at]["launches"]]);
    assert_eq!([1, 2, 3].map(facts), [json!(["clean", 3]), json!(["clean", 0]), json!(["refused", 0])]);
    let page = folder.text("r.md");
    for part in [
        "**3 of 4** kernels migrated\n- **2 of 4** kernels launched\n- **0 of 4** kernels proven",
        "| **fails** | k: `wrong` on ",
        "refuses 1 of 4 kernels in k.cu: timed",
        "never launches the kernels `spare` and `timed`",
        "(emulated, not in default mode, not sanitized)",
    ] {
        assert!(page.contains(part), "no `{part}` in:\n{page}");
    }

    // The right port alone, and then each fact in turn that must take its proof away.
    let mut passing: Value = serde_json::from_str(&folder.text("live.json")).unwrap();
    passing["runs"][0]["cases"][0]["results"].as_array_mut().unwrap().truncate(1);
    passing["runs"][0]["exit_code"] = json!(0);
    let changed = |change: &dyn Fn(&mut Value)| {
        let mut result = passing.clone();
        change(&mut result["runs"][0]["cases"][0]);
        folder.write("changed.json", result.to_string());
        let report = folder.run("report changed.json --json -o r.md").json();
        let standing =
            standings(&report).iter().find_map(|line| line.strip_prefix("twice: right=")).unwrap().to_owned();
        assert_eq!(folder.text("r.md").contains("**2 of 4** kernels proven"), standing == "proven");
        standing
    };
    assert_eq!(changed(&|_| ()), "proven");
    assert_eq!(changed(&|case| case["results"][0]["launched"] = json!(["shift"])), "replaced");
    assert_eq!(changed(&|case| case["activity"][1]["changed_memory"] = json!(false)), "idle");
    assert_eq!(changed(&|case| case["activity"] = Value::Null), "not_recorded");
    assert_eq!(changed(&|case| case["results"][0]["verdict"] = json!("skipped")), "skipped");
    assert_eq!(changed(&|case| case["results"][0]["verdict"] = json!("inconclusive")), "no_verdict");
    assert_eq!(changed(&|case| case["problem"] = json!("the case is unproven")), "no_verdict");
    assert_eq!(changed(&|case| case["reach"]["silent_outputs"] = json!(["y"])), "uncompared");
    assert_eq!(changed(&|case| case["reach"]["ports"][0]["uncompared"] = json!(["y"])), "uncompared");
    assert_eq!(
        changed(&|case| case["reach"]["uncaptured"] = json!({ "twice": "it is too large" })),
        "uncaptured"
    );
    let another_is_uncaptured = |case: &mut Value| {
        case["reach"]["uncaptured"] = json!({ "spare": "it is too large" });
        case["doubts"] =
            json!([{ "kind": "uncaptured_kernels", "kernels": ["spare"], "cause": "it is too large" }]);
    };
    assert_eq!(changed(&another_is_uncaptured), "proven");
    assert!(folder.text("r.md").contains("| **not captured** | **not proven** |"));
    let faulted_by_the_sanitizer = |case: &mut Value| {
        let mut row = case["results"][0].clone();
        (row["device"]["id"], row["device"]["platform"]) = (json!("sanitizer"), json!("Oclgrind"));
        row["verdict"] = json!("failed");
        case["results"].as_array_mut().unwrap().push(row);
    };
    assert_eq!(changed(&faulted_by_the_sanitizer), "port_is_wrong");

    // A namesake in another file is another kernel.
    folder.write("other.cu", CU.lines().next().unwrap());
    folder.write("other.json", folder.run("migrate other.cu --dry-run --json").ends(0, &[]).stdout);
    changed(&|case| {
        let device = &mut case["results"][0]["device"];
        (device["fp64"], device["limits"]["block_threads"]) = (json!(false), json!(256));
    });
    let parts = ["WITH RESERVATIONS", "launch these migrated kernels: `twice`", "**2 of 5** kernels proven"];
    folder.run("report changed.json other.json --format md").ends(0, &parts);
    assert!(folder.text("r.md").contains("| f64; blocks of 1024 threads (it has 256)"));
}

#[test]
fn a_race_is_shown_with_its_fix_and_only_the_other_kernel_is_proven() {
    let [cu, cl] =
        [edited(CU, "z[threadIdx.x] = y", "z[0] += y"), edited(CL, "z[get_local_id(0)] =", "z[0] +=")];
    let case = edited(CASE, "wrong = \"wrong.cl\"\n", "");
    let folder = Folder::with(&[("k.cu", &cu), ("right.cl", &cl), ("k.toml", &case)]);
    let line = "report k.toml --reference host --on opencl:pocl --math strict --no-sanitize --json -o r.md -o r.xml -o r.html";
    let report = folder.run(line).ends(3, &[]).json();
    assert_eq!(standings(&report)[..2], ["twice: right=proven", "shift: right=races"]);
    assert!(
        folder.text("r.md").contains("by replay") && folder.text("r.md").contains("**1** race in the CUDA")
    );
    for file in ["r.md", "r.xml", "r.html"] {
        let text = folder.text(file);
        assert!(text.matches("k.cu:2: ").count() >= 2 && text.contains("use atomicAdd"), "{text}");
    }
    let junit = folder.text("r.xml");
    assert!(junit.contains("name=\"race in shift\"") && !junit.contains("<failure"), "{junit}");

    let hostile = report.to_string().replace("k.cu:2", "<img src=x>").replace("\"z\"", "\"<img src=y>\"");
    folder.write("hostile.json", hostile);
    folder.run("report hostile.json -o r.md -o r.xml -o r.html").ends(3, &[]);
    for text in ["r.md", "r.xml", "r.html"].map(|file| folder.text(file)) {
        assert!(!text.contains("<img") && text.contains("img src=x") && text.contains("img src=y"));
    }
}

#[test]
fn an_applications_outputs_come_first_with_a_picture_of_the_worst() {
    let case = r#"format = 1
[application]
command = "seq 1000 1099 > image.raw"
[outputs]
image = { file = "image.raw", type = "u8", shape = [20, 25] }
[ports]
right = { command = "seq 1000 1 1099 > image.raw" }
wrong = { command = "seq 1001 1100 > image.raw" }
"#;
    let folder = Folder::with(&[("app.toml", case)]);
    folder.run("report app.toml -o r.md -o r.html").ends(1, &[]);
    let (text, page) = (folder.text("r.md"), folder.text("r.html"));
    assert!(text.contains("**1 of 2** ported programs pass") && !text.contains("kernels proven"), "{text}");
    assert!(text.contains("| image | strict **diverged**; default **diverged** |"), "{text}");
    let (summary, _) = page.split_once("</section>").unwrap();
    assert!(summary.contains("<code>image</code> of <code>wrong</code>") && summary.contains("<use href="));
}
