//! Reports from stored results: formats, merging and baselines. No kernel runs here.

use serde_json::{Value, json};

use crate::support::{Folder, checkout_text};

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
    merged(1, &["FAILED", "1 diverged and 1 identical"], &|result| {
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
        row(result)["made_from"]["sources"]["k.cl"] = json!("0".repeat(64));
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
    since(0, &["Compared 1 result with old.json, and found 0 changes"], &|result| {
        (row(result)["device"]["name"], row(result)["device"]["driver"]) = (json!("another CPU"), json!("9"));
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
