//! A report of real runs, and its page in a real browser.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::report::with_all_stored;
use crate::support::{Folder, edited};

const CU: &str = "__global__ void blur(const float* u, float* v, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) v[i] = 0.7f * u[i] + 0.3f * u[(i + 1) % n];
}
";

const CL: &str = "__kernel void blur(__global const float* u, __global float* v, int n) {
    int i = get_global_id(0);
    if (i < n) v[i] = 0.7f * u[i] + 0.3f * u[(i + 1) % n];
}
";

const CASE: &str = r#"format = 1
source = "<script>.cu"
run = 'for t in 0..3 { launch("blur", 12, 50, [u, v, 600]); swap(u, v); observe(u); }'
[buffers]
u = { type = "f32", shape = [20, 30], uniform = [-1, 1] }
v = { type = "f32", shape = [20, 30] }
[ports]
mine = "<script>.cl"
"#;

/// Opens the page at the widths of a phone, a tablet and a desk, with all that is folded open, and says what it finds.
const INSPECTOR: &str = r##"<iframe src="report.html" height="800"></iframe><script>
onload = async () => {
  const frame = document.querySelector("iframe"), page = frame.contentDocument;
  const all = selector => [...page.querySelectorAll(selector)];
  all("details").forEach(each => each.open = true);
  const overflows = [360, 880, 1200].filter(width => {
    frame.width = width;
    return page.documentElement.scrollWidth > page.documentElement.clientWidth;
  });
  const links = all("[href], [src]").map(each => each.getAttribute("href") ?? each.getAttribute("src"));
  const size = source => new Promise(done => Object.assign(new Image(), {
    onload() { done([this.width, this.height]); }, onerror() { done(null); }, src: source }));
  document.body.textContent = "FOUND" + JSON.stringify({
    overflows,
    scripts: all("script, [onload], [onerror]").length,
    broken: links.filter(link => !link.startsWith("data:") && !(link[0] == "#" && page.getElementById(link.slice(1)))),
    undrawn: all(".charts svg *").filter(each => /NaN|inf/.test([...each.attributes].map(a => a.value).join())).length,
    pictures: await Promise.all(links.filter(link => link.startsWith("data:")).map(size)),
    text: page.body.textContent,
  }).replace(/[<>&]/g, sign => "\\u00" + sign.charCodeAt(0).toString(16));
};
</script>"##;

fn in_chromium(folder: &Folder) -> Option<Value> {
    folder.write("inspector.html", INSPECTOR);
    let is_root = folder.path("inspector.html").metadata().unwrap().uid() == 0;
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                 --disable-component-update --disable-sync --allow-file-access-from-files --virtual-time-budget=5000 --dump-dom";
    let output = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()))
        .args(flags.split_whitespace().chain(is_root.then_some("--no-sandbox")))
        .arg(format!("--user-data-dir={}", folder.path("profile").display()))
        .arg(folder.path("inspector.html"))
        .output();
    let output = match output {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            crate::support::skip("the page in a browser", "there is no chromium");
            return None;
        }
        output => output.unwrap(),
    };
    let dom = String::from_utf8(output.stdout).unwrap();
    let found = dom.split("<body>FOUND").nth(1).and_then(|rest| rest.split_once("</body>"));
    let (found, _) = found.unwrap_or_else(|| panic!("{dom}\n{}", String::from_utf8_lossy(&output.stderr)));
    Some(serde_json::from_str(found).unwrap())
}

#[test]
fn a_wrong_port_is_drawn_and_explained_and_every_name_stays_text() {
    let folder = with_all_stored();
    folder.write("<script>.cu", CU);
    folder.write("<script>.cl", edited(CL, "% n];", "% n] + (i == 217 ? 0.5f : 0.0f);"));
    folder.write("<script>.toml", CASE);
    folder
        .run("report --math strict --reference host -o live.json")
        .ends(1, &["FAILED: the port `mine` of <script> is wrong"]);
    let live: Value = serde_json::from_str(&folder.text("live.json")).unwrap();
    let figure = &live["runs"][0]["cases"][0]["results"][0]["figures"]["arrays"][0];
    assert_eq!((&figure["marked"], &figure["scale"]["is_diverging"]), (&json!([7, 7]), &json!(true)));

    // No compiler takes such a kernel, device or message, but a result from elsewhere may hold any.
    let name = r#"<script>alert(1)</script>\"'><img src=x onerror=alert(1)>]]>|\u0001"#;
    for file in folder.path("all").read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let text = std::fs::read_to_string(&file).unwrap();
        let renamed = ["\"wave\"", "\"short\"", "\"PoCL\"", "\"y\""]
            .iter()
            .fold(text, |text, old| text.replace(old, &format!("\"{name}\"")));
        std::fs::write(file, renamed.replace("k.cl", name)).unwrap();
    }
    folder.run("report live.json all -o report.html -o r.md -o r.xml").ends(1, &[]);
    for file in ["report.html", "r.md", "r.xml"] {
        let text = folder.text(file);
        assert!(!text.contains("<script") && !text.contains("<img") && text.contains("alert(1)"), "{file}");
    }
    assert!(!folder.text("r.xml").contains('\u{1}'));

    let Some(found) = in_chromium(&folder) else { return };
    let faults = ["overflows", "scripts", "broken", "undrawn"].map(|key| found[key].clone());
    assert_eq!(faults, [json!([]), json!(0), json!([]), json!(0)]);
    let pictures = found["pictures"].as_array().unwrap();
    assert!(pictures.len() >= 3 && pictures.iter().all(|size| *size == json!([30, 20])), "{pictures:?}");
    let text = found["text"].as_str().unwrap();
    let parts = [
        "<script>alert(1)</script>",
        "launch 1: kernel blur",
        "a single element, [7, 7]",
        "Drift of u",
        "Distance in ULPs",
        "__kernel void blur(",
        "CUDA, <script>.cu",
        "Roofline",
    ];
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in:\n{text}"));
}

#[test]
fn mutants_and_times_are_added_on_request() {
    let folder = Folder::with(&[("<script>.cu", CU), ("<script>.cl", CL), ("k.toml", CASE)]);
    let ran = folder.run("report k.toml --math strict --reference host --mutate --mutants 1 --bench --json");
    let run = &ran.json()["runs"][0];
    assert_eq!(run["mutations"][0]["ports"][0]["mutants"].as_array().unwrap().len(), 1, "{}", ran.text);
    assert!(
        run["benchmarks"][0]["cases"][0]["sizes"][0]["entries"]
            .as_array()
            .unwrap()
            .iter()
            .any(|entry| entry["port"] == "mine" && entry["timed"].is_object())
    );
    assert!(!folder.path("report.html").exists());
}
