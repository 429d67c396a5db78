//! Kills, full disks, and runs at the same time: what was stored before stays whole.

use std::collections::BTreeMap;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use crate::support::{Folder, Ran, edited, scale};

const RECORD: &str = "record k.toml --on host --force";
const CHECK: &str = "check k.toml --reference golden --on opencl:0 --math strict";

/// Runs a command with the folder `$1` on a disk of its own, of which `$2` bytes are free.
const ON_A_FULL_DISK: &str = r#"disk=$1 room=$2; shift 2
mkdir -p $disk && cp -a $disk kept && mount -t tmpfs -o size=16m none $disk && cp -a kept/. $disk || exit 99
head -c $room /dev/zero > $disk/.room; cat /dev/zero > $disk/.full 2> /dev/null; rm $disk/.room
"$@"; code=$?
rm -r $disk/.full kept && cp -a $disk kept && umount $disk && rm -r $disk && mv kept $disk && exit $code"#;

/// `launcher` is the words that come before the binary.
fn portproof(folder: &Folder, launcher: &[&str], line: &str) -> Command {
    let words = [launcher, &[env!("CARGO_BIN_EXE_portproof")]].concat();
    let mut command = Command::new(words[0]);
    folder.prepare(command.args(&words[1..]), line);
    command
}

fn on_a_full_disk(folder: &Folder, disk: &str, room: usize, line: &str) -> Command {
    portproof(folder, &["unshare", "-Urm", "sh", "-c", ON_A_FULL_DISK, "sh", disk, &room.to_string()], line)
}

/// Whether a test may have a disk of its own. If not, says so past the test harness's capture.
fn can_mount(test: &str) -> bool {
    let can = on_a_full_disk(&Folder::with(&[]), "disk", 0, "--version")
        .output()
        .is_ok_and(|ran| ran.status.success());
    if !can {
        crate::support::skip(test, "`unshare` cannot mount a tmpfs here");
    }
    can
}

fn ran(mut command: Command) -> Ran {
    Ran::of(&mut command)
}

fn start(mut command: Command) -> Child {
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn names(folder: &Folder, within: &str) -> Vec<String> {
    let entries = std::fs::read_dir(folder.path(within)).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

/// Hidden files too, but not folders, such as the one in which `rtm` keeps finished shots.
fn contents(folder: &Folder, within: &str) -> BTreeMap<String, Vec<u8>> {
    let files = names(folder, within).into_iter().filter(|name| folder.path(within).join(name).is_file());
    files.map(|name| (name.clone(), folder.read(&format!("{within}/{name}")))).collect()
}

fn recorded() -> Folder {
    let folder = scale();
    folder.run(RECORD).ends(0, &[]);
    folder
}

#[test]
fn a_killed_recording_leaves_a_whole_golden_and_the_next_clears_up() {
    let folder = scale();
    folder.write("temp/.keep", "");
    folder.edit("k.toml", "n = 1000", "n = 20000");
    folder.run(RECORD).ends(0, &[]);
    let began = Instant::now();
    folder.run(RECORD).ends(0, &[]);
    let whole = began.elapsed();
    // At shares of a whole run, and then as soon as the archive, or also the record, is being written.
    for (share, files) in [(0.3, 0), (0.8, 0), (0.0, 3), (0.0, 4)] {
        let mut command = portproof(&folder, &[], RECORD);
        command.env("TMPDIR", folder.path("temp"));
        let mut child = start(command);
        std::thread::sleep(whole.mul_f64(share));
        while names(&folder, "golden").len() < files && child.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
        child.kill().and_then(|()| child.wait()).unwrap();
        folder.run(CHECK).ends(0, &["identical"]);
    }
    // What a kill between the two renames leaves, and files that are not this golden's.
    let others = ["k.default.notes.npz", "k.odd.0123456789ab.npz"];
    for name in others.into_iter().chain(["k.default.0123456789ab.npz", ".portproof-partial-abcdef"]) {
        folder.write(&format!("golden/{name}"), "PK");
    }
    folder.run(RECORD).ends(0, &[]);
    let left = contents(&folder, "golden");
    assert!(left.len() == 4 && others.iter().all(|&name| left.contains_key(name)), "{:?}", left.keys());
}

#[test]
fn a_full_disk_leaves_the_old_golden_and_blames_no_port() {
    if !can_mount("a_full_disk_leaves_the_old_golden_and_blames_no_port") {
        return;
    }
    let folder = recorded();
    let before = contents(&folder, "golden");
    let archive = before.iter().find(|(name, _)| name.ends_with(".npz")).unwrap().1.len();
    folder.edit("k.toml", "[-1, 1]", "[-1, 1], seed = 2");
    // Room for nothing, for part of the archive, and for the archive but not the record.
    for room in [0, 4096, archive] {
        let ran = ran(on_a_full_disk(&folder, "golden", room, RECORD))
            .ends(3, &["cannot write golden/", "No space left"]);
        assert_eq!(ran.text.lines().count(), 1, "{}", ran.text);
        assert!(contents(&folder, "golden") == before);
    }
    folder.edit("k.toml", ", seed = 2", "");
    for (variable, line) in
        [("TMPDIR", RECORD), ("XDG_CACHE_HOME", RECORD), ("TMPDIR", CHECK), ("XDG_CACHE_HOME", CHECK)]
    {
        let mut command = on_a_full_disk(&folder, "disk", 4096, line);
        command.env(variable, folder.path("disk")).env_remove("POCL_CACHE_DIR");
        let ran = ran(command);
        // A runtime that keeps no cache needs no room there.
        if (variable, line, ran.code) != ("XDG_CACHE_HOME", CHECK, 0) {
            ran.ends(3, &["No space left"]);
        }
        assert!(contents(&folder, "golden") == before);
    }
    folder.run(CHECK).ends(0, &["identical"]);
}

#[test]
fn a_full_disk_leaves_every_old_image() {
    if !can_mount("a_full_disk_leaves_every_old_image") {
        return;
    }
    let parameters =
        "tmpdir=out\nvpfile=v.bin\nnx=41\nnz=40\nnt=100\ndx=10\ndz=10\ndt=0.001\nfpeak=30\nnxb=20\nnzb=20\n";
    let folder = Folder::with(&[("s.par", parameters), ("out/dir.image", "old"), ("out/image.png", "old")]);
    folder.write("v.bin", bytemuck::cast_slice(&[2000_f32; 41 * 40]));
    let before = contents(&folder, "out");
    ran(on_a_full_disk(&folder, "out", 28672, "rtm s.par --port migrated"))
        .ends(3, &["cannot write out/", "No space left"]);
    assert!(contents(&folder, "out") == before);
}

#[test]
fn a_full_disk_leaves_the_old_tuning() {
    if !can_mount("a_full_disk_leaves_the_old_tuning") {
        return;
    }
    let folder = recorded();
    folder.edit("k.cl", "__kernel", "__attribute__((reqd_work_group_size(64, 1, 1))) __kernel");
    let port = "mine = { source = \"../k.cl\", params = { unused = 1 }, tune = { unused = [1, 2] } }";
    folder.write(
        "case/k.toml",
        edited(&edited(&folder.text("k.toml"), "k.cu", "../k.cu"), "mine = \"k.cl\"", port),
    );
    folder.write("case/k.tuning.json", "{ \"format\": 1 }");
    let before = contents(&folder, "case");
    ran(on_a_full_disk(&folder, "case", 0, "tune case/k.toml --on opencl:0 --math strict"))
        .ends(3, &["k.tuning.json", "No space left"]);
    assert!(contents(&folder, "case") == before);
}

#[test]
fn a_limit_on_file_size_leaves_a_port_and_its_header_as_a_pair() {
    let folder = scale();
    let line = "migrate k.cu -o out --header";
    folder.run(line).ends(0, &[]);
    let before = contents(&folder, "out");
    assert!(before["k.cl"].len() < 1024 && before["k.h"].len() > 1024);
    folder.edit("k.cu", "float a", "double a");
    ran(portproof(&folder, &["sh", "-c", "ulimit -f 2; exec \"$@\"", "sh"], line))
        .ends(3, &["cannot write out/k.h", "too large"]);
    assert!(contents(&folder, "out") == before);
}

#[test]
fn output_goes_through_a_link_and_never_replaces_a_pipe() {
    let folder = scale();
    folder.write("real.toml", "");
    std::os::unix::fs::symlink("real.toml", folder.path("link.toml")).unwrap();
    assert!(Command::new("mkfifo").arg(folder.path("pipe.toml")).status().unwrap().success());
    folder.run("init k.cu --force -o link.toml").ends(0, &[]);
    assert!(folder.path("link.toml").is_symlink() && folder.text("real.toml").contains("scale"));
    folder.run("init k.cu --force -o pipe.toml").ends(2, &["not a plain file"]);
}

#[test]
fn recordings_and_checks_at_once_do_not_damage_each_other() {
    let folder = recorded();
    // The recordings are also the first builds into an empty cache.
    let recordings = [RECORD; 2].map(|line| {
        let mut command = portproof(&folder, &[], line);
        command.env("XDG_CACHE_HOME", folder.path("cache"));
        command
    });
    let mut running = recordings.map(start);
    while running.iter_mut().any(|child| child.try_wait().unwrap().is_none()) {
        folder.run(CHECK).ends(0, &["identical"]);
    }
    for child in running {
        Ran::from_output(child.wait_with_output().unwrap()).ends(0, &["recorded"]);
    }
    folder.run(CHECK).ends(0, &["identical"]);
    assert_eq!(names(&folder, "golden").len(), 2);
    assert!(names(&folder, "cache/portproof/host").iter().all(|name| name.ends_with(".so")));
}
