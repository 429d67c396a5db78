//! The built-in RTM case against its golden from a real GPU, and on a small grid against the emulated reference.

use sha2::{Digest, Sha256};

use crate::support::{Folder, checkout_text, edited, has_gpu};

const SMALL: &str = "--set model=uniform --set nx=37 --set nz=40 --set nt=90 --set dz=5 --set dt=0.0005 --set fpeak=60 \
                     --set ns=1 --set fsx=20 --set nxb=5 --set nzb=7 --on opencl:0 --reference host";

#[test]
fn every_port_for_cpus_gives_the_gpus_bits_outside_a_checkout() {
    let ran = Folder::with(&[])
        .run("check rtm2d --param-set default --on opencl:0 --math strict --json")
        .ends(0, &[]);
    let reference = &ran.json()["cases"][0]["reference"];
    assert_eq!((&reference["kind"], &reference["emulated"]), (&"golden".into(), &false.into()));
    assert_eq!(
        ran.verdicts(),
        ["migrated strict identical", "tuned strict identical", "cpu strict identical"]
    );
    for row in ran.rows() {
        assert_eq!(row["observations"].as_array().unwrap().len(), 69);
        assert!(row["gpoints_per_second"].as_f64().unwrap() > 0.0);
    }
}

#[test]
fn a_port_that_rounds_otherwise_is_equivalent_in_default_mode() {
    let port = edited(
        &checkout_text("ports/rtm2d/cpu.cl"),
        "- CELLS(q + i) + CELLS(v2dt2 + i) * lap",
        "+ (CELLS(v2dt2 + i) * lap - CELLS(q + i))",
    );
    let ran = Folder::with(&[("p.cl", &port)])
        .run("check rtm2d --param-set default --on opencl:0 --port cpu=p.cl --math default --no-sanitize --json")
        .ends(0, &[]);
    let row = &ran.rows()[0];
    assert_eq!(row["verdict"], "equivalent");
    assert!(row["psnr_db"].as_f64().unwrap() > 100.0, "{}", row["psnr_db"]);
}

/// Each fault is a name, and an edit of the migrated port. The forward pass launches every kernel that they touch.
#[track_caller]
fn assert_all_are_caught(mode: &str, faults: &[(&str, &str, &str)]) {
    let (folder, right) = (Folder::with(&[]), checkout_text("ports/rtm2d/migrated.cl"));
    let mut line = format!("check rtm2d {SMALL} --set passes=forward --math {mode} --json --port migrated");
    for (name, from, to) in faults {
        folder.write(&format!("{name}.cl"), edited(&right, from, to));
        line += &format!(" --port {name}={name}.cl");
    }
    let rows = folder.run(&line).ends(1, &[]).rows();
    assert_eq!(rows.len(), 1 + faults.len());
    assert!(["identical", "equivalent"].contains(&rows[0]["verdict"].as_str().unwrap()), "{}", rows[0]);
    for row in &rows[1..] {
        assert_eq!(row["verdict"], "diverged", "{}", row["port"]);
        let reason = row["reason"].as_str().unwrap();
        assert!(reason.starts_with("`source` (shot 0, step 90)") && reason.contains("] is "), "{reason}");
    }
}

#[test]
fn slight_faults_are_caught_in_strict_mode() {
    let step = "q[i] = 2.0f * p[i] - q[i] + v2[i] * dt2 * lap[i];";
    let gain = "float gx = gain_x[ix];";
    assert_all_are_caught(
        "strict",
        &[
            ("block_count_rounded_down", step, &format!("if (ix < 40 && iz < 48) {step}")),
            ("corner_tapered_twice", gain, &format!("{gain} if (ix == 4 && iz == 6) gz *= gz;")),
            ("double_literal", "2.0f * p[i]", "2. * p[i]"),
            ("fused_on_one_side", step, "q[i] = fma(v2[i] * dt2, lap[i], 2.0f * p[i] - q[i]);"),
        ],
    );
}

#[test]
fn gross_faults_are_caught_in_default_mode() {
    assert_all_are_caught(
        "default",
        &[
            (
                "every_thread_adds",
                "q[cell] += amplitude;",
                "{} ((volatile __global float*)q)[cell] += amplitude;",
            ),
            ("rim_never_cleared", "lap[i] = iz", "if (ix >= RADIUS) lap[i] = iz"),
        ],
    );
}

#[test]
fn parameters_that_cannot_work_are_refused() {
    let run = |options: &str| Folder::with(&[]).run(&format!("run rtm2d --set nt=2 {options}"));
    run("--port blocked --set back_steps=4").ends(1, &["BACK_STEPS from 1 to 3"]);
    run("--port cpu --set rows=0").ends(1, &["ROWS from 16"]);
    run("--set passes=backward").ends(2, &["`all` or `forward`"]);
}

#[test]
fn the_blocked_port_gives_the_golden_on_a_gpu() {
    if has_gpu("the_blocked_port_gives_the_golden_on_a_gpu") {
        let ran = Folder::with(&[]).run("check rtm2d --on opencl:nvidia --port blocked --math strict --json");
        assert!(ran.ends(0, &[]).verdicts().iter().all(|row| row == "blocked strict identical"));
    }
}

#[test]
fn an_image_of_zeros_proves_nothing() {
    let line = format!("check rtm2d {SMALL} --port cpu --math strict");
    Folder::with(&[]).run(&line).ends(3, &["inconclusive", "only zeros for the result, `image`"]);
}

#[test]
fn the_emulated_reference_gives_the_gpus_bits_for_the_first_shot() {
    let folder = Folder::with(&[]);
    folder.run("run rtm2d --on host --math strict --set ns=1 --out last").ends(0, &[]);
    let golden: serde_json::Value =
        serde_json::from_str(&checkout_text("golden/rtm2d/default.json")).unwrap();
    let recorded = golden["runs"]["strict"]["observations"].as_array().unwrap();
    for (name, index) in [("traces", 0), ("source", 2), ("rebuilt", 2), ("receiver", 2), ("shot_image", 0)] {
        let expected = recorded.iter().find(|made| made["name"] == name && made["index"] == index).unwrap();
        let values = folder.read_npy::<f32>(&format!("last/{name}.npy"));
        assert_eq!(expected["sha256"], hex::encode(Sha256::digest(bytemuck::cast_slice(&values))), "{name}");
    }
}

#[test]
fn a_gpu_still_gives_the_golden() {
    if has_gpu("a_gpu_still_gives_the_golden") {
        let ran = Folder::with(&[]).run("check rtm2d --on cuda --math strict --json").ends(0, &[]);
        assert!(ran.verdicts().iter().all(|row| row == "reference strict identical"));
    }
}

#[test]
fn the_goldens_fit_in_the_crate() {
    let entries = |folder| std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = entries(crate::support::checkout("golden")).flat_map(entries);
    let bytes: u64 = files.map(|file| file.metadata().unwrap().len()).sum();
    assert!(bytes < 8_000_000, "they have {bytes} bytes");
}
