//! Work that is split by a launcher, or killed and taken up again.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::rtm_survey::survey;
use crate::support::{Folder, Ran, scale};

const RTM: &str = "rtm s.par --set ns=5 --set ds=6 --port tuned";

fn under_mpirun(folder: &Folder, ranks: usize, line: &str) -> Ran {
    let mut command = Command::new("mpirun");
    command.args(["--oversubscribe", "--bind-to", "none", "-n", &ranks.to_string()]);
    command.envs([("OMPI_ALLOW_RUN_AS_ROOT", "1"), ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")]);
    folder.run_as(command.arg(env!("CARGO_BIN_EXE_portproof")), line)
}

fn as_array_task(folder: &Folder, id: usize, count: usize, line: &str) -> Ran {
    let values = [("ID", id), ("COUNT", count), ("MIN", 1), ("MAX", count), ("STEP", 1)];
    folder.run_with(line, |command| {
        command.envs(values.map(|(name, value)| (format!("SLURM_ARRAY_TASK_{name}"), value.to_string())));
    })
}

fn stored_shots(folder: &Folder, out: &str) -> Vec<PathBuf> {
    let within =
        |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let files = within(folder.path(out)).flat_map(within);
    files.filter(|path| path.extension().is_some_and(|extension| extension == "npy")).collect()
}

#[test]
fn any_split_of_the_shots_gives_the_same_bits() {
    let folder = survey();
    folder.run(RTM).ends(0, &[]);
    assert!(stored_shots(&folder, "out").is_empty());
    let image = folder.read("out/dir.image");
    for ranks in [2, 6] {
        under_mpirun(&folder, ranks, &format!("{RTM} -o {ranks}"))
            .ends(0, &[&format!("part 2 of {ranks} migrated")]);
        assert!(folder.read(&format!("{ranks}/dir.image")) == image, "{ranks} ranks");
    }

    let line = format!("{RTM} -o array");
    as_array_task(&folder, 3, 3, &line).ends(0, &["migrated 1 of the 5 shots", "missing: 0 to 1, 3 to 4"]);
    as_array_task(&folder, 1, 3, &line).ends(0, &[]);
    folder.run(&format!("{line} --stack")).ends(3, &["these shots are missing: 1, 4"]);
    assert!(!folder.path("array/dir.image").exists());
    // Shots that were made in another way are not used.
    folder.run(&format!("{line} --stack --set fac=0.8")).ends(3, &["missing: 0 to 4"]);
    folder.run(&format!("{line} --part 2/3")).ends(0, &["wrote"]);
    assert!(folder.read("array/dir.image") == image);

    std::fs::File::options()
        .write(true)
        .open(&stored_shots(&folder, "array")[0])
        .unwrap()
        .set_len(999)
        .unwrap();
    let other = &stored_shots(&folder, "array")[1];
    let mut bytes = std::fs::read(other).unwrap();
    bytes[999] ^= 1;
    std::fs::write(other, bytes).unwrap();
    let shots = &folder.run(&format!("{line} --json")).ends(0, &[]).json()["shots"];
    assert_eq!((shots["found"].as_u64(), shots["done"].as_u64()), (Some(3), Some(2)));
    assert!(folder.read("array/dir.image") == image);
}

#[test]
fn a_killed_run_goes_on_from_its_last_shot() {
    let (folder, line) = (survey(), "rtm s.par --set ns=30 --set ds=1 --set nt=300 --port tuned");
    let mut command = crate::support::binary();
    let mut child =
        command.args(line.split(' ')).current_dir(folder.path("")).stdout(Stdio::null()).spawn().unwrap();
    while stored_shots(&folder, "out").is_empty() {
        assert!(child.try_wait().unwrap().is_none(), "it ended with no shot on disk");
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    let shots = &folder.run(&format!("{line} --json")).ends(0, &[]).json()["shots"];
    let [found, done] = ["found", "done"].map(|key| shots[key].as_u64().unwrap());
    assert!(found > 0 && found + done == 30, "{shots}");
    folder.run(&format!("{line} -o whole")).ends(0, &[]);
    assert!(folder.read("out/dir.image") == folder.read("whole/dir.image"));
}

#[test]
fn the_parts_of_a_check_merge_and_a_missing_or_stale_one_is_named() {
    let folder = scale();
    folder.edit("k.toml", "[buffers]", "[sets.short]\nn = 70\n\n[buffers]");
    let (line, report) =
        ("check k.toml --math strict --out parts", || folder.run("report parts --format markdown"));
    under_mpirun(&folder, 3, line)
        .ends(0, &["ONLY part 2 of 3, with 1 of the 2", "part 3 of 3 has nothing to check"]);
    report().ends(0, &["PASSED", "short"]);

    // Right for the first set alone, whose part is the only one to run again.
    folder.edit("k.cl", "i < n", "i < n && n != 70");
    as_array_task(&folder, 1, 3, line).ends(0, &[]);
    report().ends(3, &["Parts 2 to 3 of 3"]);
    under_mpirun(&folder, 3, line).ends(1, &["FAILED"]);
    assert!(!report().ends(1, &["FAILED"]).text.contains("missing"));
}

#[test]
fn a_launcher_splits_no_check_unasked_and_an_idle_part_does_not_pass() {
    let folder = scale();
    folder.edit("k.cl", "a * x[i]", "2 * a * x[i]");
    let line = "check k.toml --math strict";
    as_array_task(&folder, 3, 4, line).ends(1, &["does all the work"]);
    as_array_task(&folder, 3, 4, &format!("{line} --split")).ends(3, &["part 3 of 4 has nothing to check"]);
    folder.run(&format!("{line} --part 2/2")).ends(3, &["nothing to check"]);
}

#[test]
fn unasked_ranks_each_write_the_whole_image_and_a_part_leaves_no_old_one() {
    let folder = survey();
    folder.run(&format!("{RTM} -o alone")).ends(0, &[]);
    folder.write("out/dir.image", "old");
    under_mpirun(&folder, 3, RTM).ends(0, &["does all the work"]);
    assert!(folder.read("out/dir.image") == folder.read("alone/dir.image"));
    assert_eq!(folder.path("out").read_dir().unwrap().count(), 4);

    as_array_task(&folder, 7, 7, &format!("{RTM} --split")).ends(0, &["no image was written"]);
    assert_eq!(folder.path("out").read_dir().unwrap().count(), 0);
}
