//! Reports from stored results: formats, merging and baselines. No kernel runs here.

use serde_json::{Value, json};

use crate::support::{Folder, SCALE_CASE, SCALE_CL, SCALE_CU, checkout_text, edited, scale};

const STORED: [&str; 6] =
    ["check.json", "explain.json", "mutate.json", "migrate.json", "bench.json", "report.json"];

pub fn stored(name: &str) -> Value {
    serde_json::from_str(&checkout_text(&format!("tests/stored/results1/{name}"))).unwrap()
}

pub fn with_all_stored() -> Folder {
    let folder = Folder::with(&[]);
    STORED.iter().for_each(|name| folder.write(&format!("all/{name}"), stored(name).to_string()));
    folder
}

/// What `check --json` prints of a port that is identical to a reference from a GPU, and then changed.
fn passing(folder: &Folder, name: &str, change: impl FnOnce(&mut Value)) {
    let mut case = stored("report.json")["runs"][0]["cases"][0].clone();
    case["results"].as_array_mut().unwrap().truncate(1);
    let row = case["results"][0].as_object_mut().unwrap();
    row.remove("figures");
    row.extend([("verdict".into(), json!("identical")), ("math".into(), json!("strict"))]);
    let mut default = case["results"][0].clone();
    default["math"] = json!("default");
    case["results"].as_array_mut().unwrap().push(default);
    case["reference"]["emulated"] = json!(false);
    let machine = json!({ "host": name, "time": "2026-01-01T00:00:00Z", "portproof": "0.1.0" });
    let mut result =
        json!({ "format": 1, "command": "check", "exit_code": 0, "machine": machine, "cases": [case] });
    change(&mut result);
    folder.write(name, result.to_string());
}

fn row(result: &mut Value) -> &mut Value {
    &mut result["cases"][0]["results"][0]
}

/// The paths of all keys, without the names that a run chooses.
fn keys(value: &Value, path: &str, depth: usize, found: &mut std::collections::BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| keys(item, &format!("{path}[]"), depth, found)),
        Value::Object(entries) if depth > 0 && !path.ends_with("drawings") => {
            entries.iter().for_each(|(key, item)| keys(item, &format!("{path}.{key}"), depth - 1, found));
        }
        _ => drop(found.insert(path.to_owned())),
    }
}

#[test]
fn results_of_format_1_open_and_give_the_same_text() {
    let folder = with_all_stored();
    let said = folder.run("report all -o r.md -o r.xml -o r.json -o r.html").ends(1, &[]).text;
    let mut paths = Default::default();
    keys(&serde_json::from_str(&folder.text("r.json")).unwrap(), "", 3, &mut paths);
    insta::with_settings!({ snapshot_path => "report", prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!("terminal", said);
        insta::assert_snapshot!("markdown", folder.text("r.md"));
        insta::assert_snapshot!("junit", folder.text("r.xml"));
        insta::assert_snapshot!("json_keys", Vec::from_iter(paths).join("\n"));
    });

    // The JSON is all that a page is made from, and a run that comes twice counts once.
    folder.run("report r.json all/check.json -o again.html -o again.json").ends(1, &[]);
    assert!(
        folder.text("again.html") == folder.text("r.html")
            && folder.text("again.json") == folder.text("r.json")
    );
}

#[test]
fn merging_turns_nothing_into_a_plain_pass() {
    let folder = Folder::with(&[]);
    passing(&folder, "good.json", |_| ());
    folder.run("report good.json").ends(0, &["wrote report.html", "\nPASSED: the port computes"]);

    let merged = |code: i32, words: &[&str], change: &dyn Fn(&mut Value)| {
        passing(&folder, "other.json", change);
        folder.run("report good.json other.json -o r.json -o r.xml").ends(code, words);
        let junit = folder.text("r.xml");
        assert_eq!((junit.contains("<failure"), junit.contains("<error")), (code == 1, code == 3), "{junit}");
        folder.run("report r.json --format markdown").ends(code, &words[..1]);
    };
    let with_skip = |result: &mut Value, is_named: bool| {
        let mut skip = row(result).clone();
        (skip["verdict"], skip["math"], skip["named"]) = (json!("skipped"), json!("fast"), json!(is_named));
        result["cases"][0]["results"].as_array_mut().unwrap().push(skip);
    };
    merged(1, &["FAILED", "1 diverged and 3 identical"], &|result| {
        row(result)["verdict"] = json!("diverged")
    });
    merged(3, &["NO VERDICT", "1 inconclusive"], &|result| row(result)["verdict"] = json!("inconclusive"));
    merged(0, &["WITH RESERVATIONS", "1 skipped"], &|result| with_skip(result, false));
    merged(3, &["NO VERDICT", "1 skipped"], &|result| with_skip(result, true));
    merged(3, &["ended with exit code 3"], &|result| result["exit_code"] = json!(3));
    merged(3, &["is stale"], &|result| result["cases"][0]["problem"] = json!("the golden is stale"));
    merged(3, &["no such port"], &|result| {
        *result = json!({ "format": 1, "command": "check", "exit_code": 2, "error": { "kind": "bad_input", "message": "no such port" } });
    });
    merged(0, &["WITH RESERVATIONS", "was emulated"], &|result| {
        result["cases"][0]["reference"]["emulated"] = json!(true)
    });

    merged(3, &["different sources", "the port right of k differs: source k.cl has changed"], &|result| {
        for row in result["cases"][0]["results"].as_array_mut().unwrap() {
            row["made_from"]["sources"]["k.cl"] = json!("0".repeat(64));
        }
    });
    merged(3, &["parameter n was 1000 and is now 7"], &|result| {
        result["cases"][0]["reference"]["made_from"]["parameters"]["n"] = json!("7");
    });
    merged(3, &["source wave.cu has changed"], &|result| {
        result["cases"][0]["variant"] = json!("odd");
        result["cases"][0]["reference"]["made_from"]["sources"]["wave.cu"] = json!("0".repeat(64));
    });
    merged(0, &["different parameters", "other.json has k [odd]"], &|result| {
        result["cases"][0]["variant"] = json!("odd")
    });
    merged(0, &["The case file of k"], &|result| result["cases"][0]["sha256"] = json!("0"));
    merged(0, &["did not record the sources"], &|result| {
        result["cases"][0]["reference"]["made_from"] = Value::Null
    });
}

/// Every format of the report of `files` is a pass with reservations, and has the words.
fn is_reserved(folder: &Folder, files: &str, words: &str) {
    folder
        .run(&format!("report {files} -o r.html -o r.md -o r.xml -o r.json"))
        .ends(0, &["WITH RESERVATIONS", words]);
    for file in ["r.html", "r.md", "r.xml", "r.json"] {
        assert!(folder.text(file).contains(words), "no `{words}` in {file}");
    }
    assert!(folder.text("r.xml").contains("<skipped"));
}

/// Gives the first row an error of 4.7e-3, judged by a limit of the user's or else by a measured one.
fn judged(result: &mut Value, verdict: &str, own: Option<&str>) {
    let row = row(result);
    let mut observation = row["observations"][0].clone();
    (observation["name"], observation["verdict"], observation["relative_l2"]) =
        (json!("y"), json!(verdict), json!(4.7e-3));
    observation["limit_source"] = json!(if own.is_some() { "user" } else { "bits" });
    (row["verdict"], row["observations"]) = (json!(verdict), json!([observation]));
    row["notes"] =
        own.iter().map(|limit| format!("`y` is judged by the case's own tolerance: {limit}")).collect();
    result["cases"][0]["sha256"] = json!(own.unwrap_or("0"));
}

#[test]
fn a_pass_on_the_users_own_limit_is_reserved_and_a_looser_limit_is_worse() {
    let folder = Folder::with(&[]);
    passing(&folder, "measured.json", |result| judged(result, "diverged", None));
    passing(&folder, "own.json", |result| judged(result, "equivalent", Some("absolute 1e-1")));
    passing(&folder, "loose.json", |result| judged(result, "equivalent", Some("absolute 1e0")));
    is_reserved(&folder, "own.json", "(absolute 1e-1), not by a measured limit. Its error is up to 4.7e-3");
    for (now, before, is_worse) in
        [("own", "measured", true), ("loose", "own", true), ("own", "loose", false)]
    {
        let line = format!("report {now}.json --baseline {before}.json --format md");
        let text = folder.run(&line).ends(0, &["| the case file of k | edited |"]).text;
        assert_eq!((text.contains("worse"), text.contains("better")), (is_worse, false), "{text}");
    }
}

#[test]
fn a_narrowed_check_is_reserved_until_another_result_has_the_rest() {
    let folder = Folder::with(&[]);
    for (name, dropped) in [("default.json", 0), ("strict.json", 1)] {
        passing(&folder, name, |result| {
            drop(result["cases"][0]["results"].as_array_mut().unwrap().remove(dropped))
        });
    }
    is_reserved(&folder, "default.json", "in strict mode, where");
    is_reserved(&folder, "strict.json", "in default mode, which");
    folder.run("report strict.json default.json").ends(0, &["PASSED: "]);

    passing(&folder, "one.json", |result| result["cases"][0]["left_out"] = json!(["tiled"]));
    passing(&folder, "other.json", |result| {
        result["cases"][0]["results"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|row| row["port"] = json!("tiled"));
    });
    is_reserved(&folder, "one.json", " left out ");
    folder.run("report one.json other.json").ends(0, &["PASSED: both ports"]);
}

#[test]
fn check_records_the_kernels_ports_and_limits_that_a_pass_says_nothing_of() {
    let folder = scale();
    folder.write("k.cu", format!("{SCALE_CU}__global__ void idle(float* x) {{ x[0] = 1; }}\n"));
    folder.write("k.cl", edited(SCALE_CL, "+ GAIN", "+ GAIN + 0.01f"));
    let rest = "other = \"k.cl\"\ngpu = { source = \"k.cl\", gpu_only = true }\n[tolerances]\ny = { absolute = 0.5 }\n";
    folder.write("k.toml", format!("{SCALE_CASE}{rest}"));
    let ran = folder.run("check k.toml --port mine --math strict --reference host --json");
    let result = ran.json();
    let has_gpu = ran.rows().iter().any(|row| row["device"]["kind"] == "gpu");
    let left_out = if has_gpu { json!(["gpu", "other"]) } else { json!(["other"]) };
    let mut found = result["cases"][0]["left_out"].clone();
    found.as_array_mut().unwrap().sort_by_key(Value::to_string);
    assert_eq!(found, left_out);
    folder.write("k.json", result.to_string());
    is_reserved(&folder, "k.json", "k: not covered: the case never launches the kernel ");
    folder
        .run("report k.json")
        .ends(0, &["the kernel `idle`\n", "`y` by the case's own tolerance (absolute 5e-1)"]);
}

#[test]
fn only_a_counted_kernel_has_a_place_on_the_roofline() {
    let folder = Folder::with(&[]);
    for (source, gflops, why) in [
        ("declared", json!(1.0), None),
        ("declared", Value::Null, Some("operations not counted")),
        ("buffers", json!(1.0), Some("buffer sizes overstate its bytes")),
    ] {
        let mut bench = stored("bench.json");
        let timed = &mut bench["cases"][0]["sizes"][0]["entries"][0]["timed"];
        timed["wall"]["seconds"] = json!([1.0]);
        timed["apart"] = json!({ "compile_seconds": 7.25, "transfer_seconds": 8.25, "transfer_bytes": 1, "host_seconds": 9.25 });
        let mut kernel = timed["kernels"][0].clone();
        kernel["bytes"] = json!({ "value": 1.0, "source": source });
        kernel["roofline"] = json!({ "gb_per_second": 1.0, "gflops": gflops, "flops_per_byte": gflops, "roof": "memory", "fraction": 9.87 });
        timed["kernels"] = json!([kernel]);
        folder.write("b.json", bench.to_string());
        folder.run("report b.json --format md").ends(0, &["1 run |", "| 7.25 s | 8.25 s | 9.25 s |"]);
        let page = folder.run("report b.json --format html").text;
        assert_eq!((page.contains("987%"), page.contains(": 1 GFLOP/s")), (why.is_none(), why.is_none()));
        assert!(why.is_none_or(|why| page.contains(why)));
    }
}

#[test]
fn a_missing_part_is_named_until_it_comes() {
    let folder = Folder::with(&[]);
    let part = |name: &str, part: Value| passing(&folder, name, |result| result["part"] = part);
    (1..=5).for_each(|index| part(&format!("p{index}.json"), json!({ "index": index, "count": 5 })));
    folder
        .run("report p2.json p5.json -o some.json")
        .ends(3, &["Parts 1 and 3 to 4 of 5 of `check` are missing"]);
    folder.run("report some.json p1.json p3.json -o r.md").ends(3, &["Part 4 of 5"]);
    folder.run("report some.json p1.json p3.json p4.json -o r.md").ends(0, &["PASSED: "]);

    part("a.json", json!({ "index": 1, "count": 2, "job": "7" }));
    part("b.json", json!({ "index": 2, "count": 2, "job": "8" }));
    folder
        .run("report a.json b.json -o r.md")
        .ends(3, &["Part 2 of 2 of `check` (job 7)", "Part 1 of 2 of `check` (job 8)"]);
    part("a.json", json!({ "index": 1, "count": u32::MAX }));
    folder.run("report a.json -o r.md").ends(3, &["Parts 2 to 4294967295"]);
    part("a.json", json!({ "index": 0, "count": 2 }));
    folder.run("report a.json -o r.md").ends(2, &["part 0 of 2"]);
}

#[test]
fn a_baseline_shows_what_got_worse_and_what_is_lost() {
    let folder = Folder::with(&[]);
    passing(&folder, "old.json", |_| ());
    let since = |code: i32, words: &[&str], change: &dyn Fn(&mut Value)| {
        passing(&folder, "new.json", change);
        folder.run("report new.json --baseline old.json --format markdown").ends(code, words);
    };
    since(0, &["Compared 2 results with old.json, and found 0 changes"], &|result| {
        for row in result["cases"][0]["results"].as_array_mut().unwrap() {
            (row["device"]["name"], row["device"]["driver"]) = (json!("another CPU"), json!("9"));
        }
    });
    since(1, &["was identical", "is now equivalent"], &|result| row(result)["verdict"] = json!("equivalent"));
    since(3, &["**lost**", "| new |"], &|result| {
        (row(result)["device"]["name"], row(result)["device"]["kind"]) = (json!("a GPU"), json!("gpu"));
    });
    since(0, &["edited", "source k.cl has changed"], &|result| {
        row(result)["made_from"]["sources"]["k.cl"] = json!("0")
    });

    for (name, seconds) in [("quick.json", 1.0), ("slow.json", 1.2)] {
        let mut bench = stored("bench.json");
        bench["cases"][0]["sizes"][0]["entries"][0]["timed"]["wall"] =
            json!({ "median": seconds, "spread": 0.0, "seconds": [seconds] });
        folder.write(name, bench.to_string());
    }
    folder.run("report slow.json --baseline quick.json -o r.json").ends(1, &["1.20 times as long"]);
    folder.run("report r.json -o r.md").ends(1, &["1.20 times as long"]);
    folder.run("report slow.json --baseline quick.json --allow 25 -o r.md").ends(0, &[]);
    folder.run("report quick.json --baseline slow.json --format md").ends(0, &["| better |"]);
}

#[test]
fn portability_spans_machines_and_is_zero_where_a_port_was_not_timed() {
    let folder = Folder::with(&[]);
    let machine = |name: &str, times: &[(&str, f64)]| {
        let mut bench = stored("bench.json");
        let entries = &mut bench["cases"][0]["sizes"][0]["entries"];
        let entry = |&(port, seconds): &(&str, f64)| {
            let mut entry = entries[0].clone();
            (entry["port"], entry["device"]["name"]) = (json!(port), json!(name));
            (entry["timed"]["wall"]["median"], entry["timed"]["energy_joules"]) =
                (json!(seconds), json!(100.0 * seconds));
            entry
        };
        *entries = times.iter().map(entry).collect();
        folder.write(name, bench.to_string());
    };
    machine("a.json", &[("plain", 4.0), ("tiled", 1.0)]);
    machine("b.json", &[("plain", 2.0)]);
    // The harmonic mean of 25% and 100%.
    folder
        .run("report a.json b.json --format markdown")
        .ends(0, &["| plain | 40% |", "| tiled | 0% |", "not timed on b.json", "400 J"]);
}

#[test]
fn bad_results_and_options_are_refused_before_anything_is_written() {
    let check = stored("check.json").to_string();
    let folder = Folder::with(&[
        ("new.json", r#"{"format": 2, "cases": 7}"#),
        ("cut.json", &check[..check.len() / 2]),
        ("empty.json", ""),
        ("sum.json", &stored("mutate.json").to_string().replace("\"caught\":4", "\"caught\":5")),
        ("word.json", &check.replace("diverged", "fine")),
        ("devices.json", r#"{"format": 1, "command": "devices", "exit_code": 0}"#),
        ("check.json", &check),
        ("none/notes.txt", ""),
    ]);
    for (line, words) in [
        ("new.json", "new.json has format 2, and this portproof reads format 1; update"),
        ("check.json cut.json", "cut.json is not a result"),
        ("empty.json", "empty.json is not a result"),
        ("word.json", "unknown variant `fine`"),
        ("devices.json", "what `devices` printed"),
        ("sum.json", "not those of its mutants"),
        ("gone.json", "cannot read gone.json"),
        ("none", "no .json results"),
        ("check.json -o r.pdf", "give `--format`"),
        ("check.json -o check.json", "it is an input"),
        ("check.json --port right", "need a case"),
        ("check.json --baseline new.json", "has format 2"),
    ] {
        folder.run(&format!("report {line}")).ends(2, &[words]);
    }
    assert!(!folder.path("report.html").exists() && folder.text("check.json") == check);
}

#[test]
fn a_hundred_results_stay_under_20_mb_and_the_failure_keeps_its_pictures() {
    let (folder, sample) = (Folder::with(&[]), stored("report.json"));
    for number in 0..100 {
        let mut result = sample.clone();
        let case = &mut result["runs"][0]["cases"][0];
        case["name"] = json!(format!("case{number}"));
        case["results"].as_array_mut().unwrap().remove(if number == 99 { 0 } else { 1 });
        let keys = ["reference", "port", "difference"].map(|side| (side, format!("{side}{number}")));
        keys.iter().for_each(|(side, key)| {
            case["results"][0]["figures"]["arrays"][0]["views"][0][side] = json!(key)
        });
        // As large as pictures of noise are.
        result["drawings"] =
            keys.iter().map(|(_, key)| (key.clone(), json!({ "png": "A".repeat(100_000) }))).collect();
        folder.write(&format!("all/{number:02}.json"), result.to_string());
    }
    folder.run("report all -o r.html -o r.json").ends(1, &["100 runs: 1 diverged"]);
    let page = folder.text("r.html");
    assert!(page.len() < 20_000_000 && folder.read("r.json").len() < 20_000_000);
    assert!(page.contains("id=\"ddifference99\"") && page.contains("Some pictures are left out"));
}
