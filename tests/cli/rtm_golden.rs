//! What RTM's goldens can tell from a right port in default mode, where not every bit is compared.

use serde_json::Value;

use crate::support::{Folder, checkout_text, edited};

/// Each fault is a name, an edit of the migrated port, and what the verdict says of its place.
const FAULTS: [[&str; 4]; 3] = [
    ["weights", "w.z[k]", "w.x[k]", "`"],
    [
        "spacings",
        "along_z * per_dz2 + along_x * per_dx2",
        "along_z * per_dx2 + along_x * per_dz2",
        "`filtered`",
    ],
    [
        "cell",
        "filtered[i] = value;",
        "filtered[i] = ix == 10 && iz == 60 ? 1.01f * value : value;",
        "[10, 60]",
    ],
];

#[test]
fn a_golden_of_the_odd_set_tells_the_axes_apart_and_finds_one_wrong_cell() {
    let folder = Folder::with_case("rtm2d");
    // A shot just above the reflector needs few steps, which the emulator is slow to take.
    let small =
        "rtm2d --param-set odd --set nx=15 --set ns=1 --set sz=55 --set gz=55 --set fpeak=45 --set nt=70";
    folder.run(&format!("record {small} --on host")).ends(0, &[]);
    let mut line =
        format!("check {small} --reference golden --on opencl:0 --math default --json --port migrated");
    for [name, from, to, _] in FAULTS {
        folder.write(&format!("{name}.cl"), edited(&checkout_text("ports/rtm2d/migrated.cl"), from, to));
        line += &format!(" --port {name}={name}.cl");
    }
    let rows = folder.run(&line).ends(1, &[]).rows();
    assert!(["identical", "equivalent"].contains(&rows[0]["verdict"].as_str().unwrap()), "{}", rows[0]);
    for [name, .., place] in FAULTS {
        let row = rows.iter().find(|row| row["port"] == name).unwrap();
        assert_eq!(row["verdict"], "diverged", "{name}");
        assert!(row["reason"].as_str().unwrap().contains(place), "{}", row["reason"]);
    }
}

#[test]
fn each_built_in_golden_is_from_a_gpu_and_has_both_images_whole() {
    for set in ["default", "odd"] {
        let golden: Value =
            serde_json::from_str(&checkout_text(&format!("golden/rtm2d/{set}.json"))).unwrap();
        assert_eq!(golden["origin"]["emulated"], false, "{set}");
        for (mode, run) in golden["runs"].as_object().unwrap() {
            for name in ["image", "filtered"] {
                let is_whole = |made: &Value| made["name"] == name && made["array"].is_string();
                assert!(run["observations"].as_array().unwrap().iter().any(is_whole), "{set} {mode} {name}");
            }
        }
    }
}

#[test]
fn an_override_that_the_odd_set_cannot_take_names_it() {
    let ran = Folder::with(&[]).run("check rtm2d --set ns=5");
    ran.ends(2, &["outside the model", "the set `odd`", "--param-set default"]);
}
