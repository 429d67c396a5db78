//! The built-in RTM case against its golden from a real GPU.

use crate::support::{Folder, Ran, checkout_text, edited, has_gpu};

#[test]
fn both_ports_give_the_gpus_bits_outside_a_checkout() {
    let ran = Folder::with(&[]).run("check rtm2d --on opencl:0 --json").ends(0, &[]);
    let reference = &ran.json()["cases"][0]["reference"];
    assert_eq!((&reference["kind"], &reference["emulated"]), (&"golden".into(), &false.into()));
    let rows = ran.rows();
    assert_eq!(rows.len(), 4);
    for row in rows.iter().filter(|row| row["math"] == "strict") {
        assert_eq!(row["verdict"], "identical");
        assert_eq!(row["observations"].as_array().unwrap().len(), 69);
        assert!(row["gpoints_per_second"].as_f64().unwrap() > 0.0);
    }
}

#[test]
fn a_port_that_rounds_otherwise_is_equivalent_in_default_mode() {
    let port = edited(
        &checkout_text("ports/rtm2d/tuned.cl"),
        "2.0f * CELLS(p, i) - previous + v2dt2 * lap",
        "2.0f * CELLS(p, i) + (v2dt2 * lap - previous)",
    );
    let ran = Folder::with(&[("p.cl", &port)])
        .run("check rtm2d --on opencl:0 --port tuned=p.cl --math default --json")
        .ends(0, &[]);
    let row = &ran.rows()[0];
    assert_eq!(row["verdict"], "equivalent");
    assert!(row["psnr_db"].as_f64().unwrap() > 100.0, "{}", row["psnr_db"]);
}

fn planted(from: &str, to: &str, mode: &str) -> serde_json::Value {
    let port = edited(&checkout_text("ports/rtm2d/migrated.cl"), from, to);
    let line = format!("check rtm2d --on opencl:0 --port migrated=p.cl --math {mode} --json");
    let row = Folder::with(&[("p.cl", &port)]).run(&line).ends(1, &[]).rows().remove(0);
    assert_eq!(row["verdict"], "diverged");
    let reason = row["reason"].as_str().unwrap();
    assert!(reason.starts_with("`traces` (shot 0)") && reason.contains("] is "), "{reason}");
    row
}

const STEP: &str = "q[i] = 2.0f * p[i] - q[i] + v2[i] * dt2 * lap[i];";

#[test]
fn a_block_count_rounded_down_is_caught() {
    planted(STEP, &format!("if (ix < 408 && iz < 288) {STEP}"), "strict");
}

#[test]
fn a_source_added_by_every_thread_is_caught() {
    planted("q[cell] += amplitude;", "{} ((volatile __global float*)q)[cell] += amplitude;", "default");
}

#[test]
fn a_corner_cell_tapered_twice_is_caught() {
    planted("float gx = gain_x[ix];", "float gx = gain_x[ix]; if (ix == 49 && iz == 49) gz *= gz;", "strict");
}

#[test]
fn a_scratch_rim_that_is_never_cleared_is_caught() {
    planted("lap[i] = iz", "if (ix >= RADIUS) lap[i] = iz", "default");
}

#[test]
fn a_double_literal_is_caught() {
    planted("2.0f * p[i]", "2. * p[i]", "strict");
}

#[test]
fn a_fused_multiply_add_on_one_side_is_caught() {
    planted(STEP, "q[i] = fma(v2[i] * dt2, lap[i], 2.0f * p[i] - q[i]);", "strict");
}

const SMALL: &str = "--set model=three-layer --set nx=37 --set nz=70 --set nt=150 --set dz=5 --set dt=0.0005 --set fpeak=60 \
                     --set ns=2 --set fsx=0 --set ds=36 --set sz=58 --set gz=57 --set nxb=5 --set nzb=7 --on opencl:0";

/// Checks ports on the odd grid, in strict mode.
fn on_small_grid(ports: &str, settings: &str) -> Ran {
    let each = |flag: &str, words: &str| words.replace(' ', &format!(" {flag} "));
    let (ports, settings) = (each("--port", ports), each("--set", settings));
    Folder::with(&[]).run(&format!(
        "check rtm2d {SMALL} --set {settings} --port {ports} --reference host --math strict --json"
    ))
}

#[test]
fn every_order_matches_the_emulated_reference_on_an_odd_grid() {
    // Each order tiles `blocked` in another way.
    for settings in [
        "order=2 width=16 steps=2 back_steps=2 batch=3 units=1",
        "order=4 width=17 steps=2 back_steps=1 batch=1 units=500",
        "order=6 width=24 steps=3 back_steps=3 batch=2 units=7",
        "order=8 width=40 steps=5 back_steps=3 batch=1 units=2",
    ] {
        assert_eq!(
            on_small_grid("migrated tuned blocked", settings).ends(0, &[]).verdicts(),
            ["migrated strict identical", "tuned strict identical", "blocked strict identical"],
            "{settings}"
        );
    }
}

#[test]
fn a_source_and_receivers_on_a_seam_between_strips_keep_their_bits() {
    // The default tiling has a seam at padded row 496. The snapshots leave steps over from whole passes.
    let settings = "nz=521 nx=9 ns=1 fsx=8 sz=489 gz=488 nxb=4 nt=125 units=6";
    assert_eq!(on_small_grid("blocked", settings).ends(0, &[]).verdicts(), ["blocked strict identical"]);
}

#[test]
fn a_backward_pass_too_long_to_image_is_refused() {
    on_small_grid("blocked", "nt=2 back_steps=4").ends(1, &["BACK_STEPS from 1 to 3"]);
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
    let line = format!("check rtm2d {SMALL} --set model=uniform --reference host --port tuned --math strict");
    Folder::with(&[]).run(&line).ends(3, &["inconclusive", "only zeros for the result, `image`"]);
}

#[test]
fn the_emulated_reference_gives_the_gpus_bits() {
    let ran = Folder::with(&[]).run("check rtm2d --on host --math strict --json").ends(0, &[]);
    assert_eq!(ran.verdicts(), ["reference strict identical"]);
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
    let files = std::fs::read_dir(crate::support::checkout("golden/rtm2d")).unwrap();
    assert!(files.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>() < 4_000_000);
}
