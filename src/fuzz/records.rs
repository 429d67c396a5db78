//! What portproof stores and reads back: goldens, tuned settings and baselines.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{allocating_at_most, checkout, copy_of, run};
use crate::base::array::Array;
use crate::case::golden::{self, Reference};
use crate::case::{Case, Param, Request, tuning};
use crate::device::backend::{Api, Device, fake};
use crate::speed::Baseline;
use crate::speed::result::{Entry, Samples, Timed};

fn stored_case() -> Case {
    Case::load(Request { path: checkout("tests/stored/format1/k.toml"), ..Request::default() }).unwrap()
}

fn contents(reference: &Reference) -> (Value, Vec<Array>) {
    let arrays = reference.record.arrays().into_iter().map(|name| reference.array(name).unwrap());
    (serde_json::to_value(&reference.record).unwrap(), arrays.collect())
}

#[test]
fn a_damaged_golden_is_refused_or_means_the_same() {
    let (case, folder) = (stored_case(), copy_of("tests/stored/format1/golden"));
    let paths = ["k.default.json", "k.default.722c66540966.npz"].map(|name| folder.path().join(name));
    let (record, archive) = (fs::read_to_string(&paths[0]).unwrap(), fs::read(&paths[1]).unwrap());
    let sound = contents(&Reference::from_golden(&paths[0], &case).unwrap());
    run(150, |dice| {
        let mut files = [record.clone().into_bytes(), archive.clone()];
        match dice.below(4) {
            0 => {
                files[0] = dice.damaged_text(&record, &[" ", "\r\n", "0", "-", "e0", "[", "\"", "\\"]).into()
            }
            1 => {
                let mut value = serde_json::from_str(&record).unwrap();
                dice.damage_json(&mut value);
                files[0] = value.to_string().into();
            }
            which => files[which - 2] = dice.damaged_bytes(&files[which - 2]),
        }
        paths.iter().zip(files).for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
        let golden = allocating_at_most(4 << 20, || Reference::from_golden(&paths[0], &case));
        golden.inspect(|golden| assert!(contents(golden) == sound)).is_ok()
    });
}

#[test]
fn a_golden_that_is_in_use_outlives_its_replacement() {
    let (case, folder) = (stored_case(), copy_of("tests/stored/format1/golden"));
    let path = folder.path().join("k.default.json");
    let [in_use, mut other] = [(); 2].map(|()| Reference::from_golden(&path, &case).unwrap());
    let before = contents(&in_use);
    other.record.runs.values_mut().for_each(|run| run.observations.truncate(1));
    golden::save(&other, &path).unwrap();
    assert!(!folder.path().join("k.default.722c66540966.npz").exists());
    assert!(contents(&in_use) == before);
}

#[test]
fn a_damaged_tuning_file_gives_only_settings_that_fit_the_port() {
    let folder = copy_of("tests/stored/format1");
    let [path, stored]: [PathBuf; 2] = ["k.toml", "k.tuning.json"].map(|name| folder.path().join(name));
    let port = "mine = { source = \"k.cl\", params = { tile = 16 }, tune = { tile = [8, 16] } }\n";
    fs::write(&path, fs::read_to_string(&path).unwrap() + port).unwrap();
    let case = Case::load(Request { path, tuning: Some(stored.clone()), ..Request::default() }).unwrap();
    let device = Device { api: Api::Opencl, ..fake::device() };
    let texts = ["k.cl", "k.toml"].map(|name| fs::read(folder.path().join(name)).unwrap());
    let source = crate::base::digest::of_bytes(&texts.concat());
    let sound = json!({ "format": 1, "tuned": [{
        "port": "mine", "device": device.to_string(), "source_sha256": source, "params": { "tile": 8 },
        "blocks": { "grow": [4, 1, 1] }, "timed_at": { "n": 8 }, "speedup": 1.5,
    }]});
    run(300, |dice| {
        let mut value = sound.clone();
        dice.damage_json(&mut value);
        fs::write(&stored, value.to_string()).unwrap();
        let Ok((setting, note)) = tuning::stored(&case, "mine", &device) else { return false };
        let fits =
            |(name, value): (&String, &Param)| name == "tile" && value.to_string().parse::<i64>().is_ok();
        assert!(setting.params.iter().all(fits), "{setting}");
        assert!(setting.blocks.values().all(|block| !block.contains(&0)), "{setting}");
        assert!(note.is_some() || setting == Default::default(), "{setting} is used without a word");
        setting != Default::default()
    });
}

#[test]
fn a_baseline_whose_times_are_damaged_excuses_no_slowdown() {
    let wall = Samples::of(vec![1.0, 1.01, 0.99, 1.02, 1.0]);
    let timed = Some(Timed { wall, ..Timed::default() });
    let entries =
        vec![Entry { port: "mine".into(), device: Some(fake::device()), timed, ..Entry::default() }];
    let sound = json!({ "command": "bench", "format": 1, "ceilings": [], "cases": [{
        "name": "k", "set": "default", "math": "strict", "portability": [], "notes": [],
        "sizes": [{ "variant": "default", "parameters": {}, "entries": entries }],
    }]});
    let file = tempfile::NamedTempFile::new().unwrap();
    run(400, |dice| {
        const WALL: &str = "/cases/0/sizes/0/entries/0/timed/wall";
        let mut value = sound.clone();
        let part = *dice.pick(&["", "/cases/0/sizes/0/entries/0", WALL]);
        dice.damage_json(value.pointer_mut(part).unwrap());
        fs::write(&file, value.to_string()).unwrap();
        let is_accepted = Baseline::read(file.path(), 0.05).is_ok();
        if is_accepted && let Some(wall) = value.pointer(WALL) {
            let wall: Samples = serde_json::from_value(wall.clone()).unwrap();
            assert!(
                (0.9..1.2).contains(&(wall.median * wall.noise_limit(&Samples::default(), 0.05))),
                "{wall:?}"
            );
        }
        is_accepted
    });
}
