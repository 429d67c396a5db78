//! Ctrl-C, SIGTERM and SIGHUP leave no files and no processes.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process};

use crate::support::{Folder, scale};

/// Leaves a temporary file and an orphan that ignores signals, writes both processes' numbers, and waits.
const STUBBORN: &str = "mktemp; trap '' INT TERM HUP
(sleep 600 & echo $! > started.new); echo $$ >> started.new; mv started.new started; exec sleep 600
";

/// Starts a command in a process group of its own, and waits for [`STUBBORN`].
fn start(folder: &Folder, line: &str, variables: &[(&str, &Path)]) -> Child {
    std::fs::create_dir_all(folder.path("temp")).unwrap();
    let mut command = crate::support::binary();
    folder.prepare(&mut command, line).env("TMPDIR", folder.path("temp")).envs(variables.iter().copied());
    let mut child = command.process_group(0).stdout(Stdio::null()).spawn().unwrap();
    while !folder.path("started").exists() {
        assert!(child.try_wait().unwrap().is_none(), "it ended too early");
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    child
}

fn assert_ends_cleanly(folder: &Folder, mut child: Child, signal: Signal) {
    assert_eq!(child.wait().unwrap().signal(), Some(signal.as_raw()));
    assert_eq!(folder.path("temp").read_dir().unwrap().count(), 0);
    for id in folder.text("started").lines() {
        assert!(test_kill_process(Pid::from_raw(id.parse().unwrap()).unwrap()).is_err(), "{id} still runs");
    }
    std::fs::remove_file(folder.path("started")).unwrap();
}

#[test]
fn a_signal_to_the_process_or_its_group_ends_a_program_and_its_children() {
    let folder = scale();
    folder.write("stubborn.sh", STUBBORN);
    folder.edit("k.toml", "mine = \"k.cl\"", "mine = { command = \"sh stubborn.sh\" }");
    let line = "check k.toml --reference host --math strict";
    let child = start(&folder, line, &[]);
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_ends_cleanly(&folder, child, Signal::TERM);
    let child = start(&folder, line, &[]);
    kill_process_group(Pid::from_child(&child), Signal::INT).unwrap();
    assert_ends_cleanly(&folder, child, Signal::INT);
}

#[test]
fn a_signal_during_a_build_leaves_no_compiler_and_nothing_unfinished_in_the_cache() {
    let folder = scale();
    folder.write(
        "cxx",
        format!("#!/bin/sh\ncase \"$*\" in *-shared*) ;; *) exec c++ \"$@\";; esac\n{STUBBORN}"),
    );
    assert!(Command::new("chmod").arg("+x").arg(folder.path("cxx")).status().unwrap().success());
    let (compiler, cache) = (folder.path("cxx"), folder.path("cache"));
    let child = start(&folder, "record k.toml --on host", &[("CXX", &compiler), ("XDG_CACHE_HOME", &cache)]);
    let cached = || cache.join("portproof/host").read_dir().unwrap().count();
    assert_eq!(cached(), 1);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_ends_cleanly(&folder, child, Signal::INT);
    assert_eq!(cached(), 0);
}
