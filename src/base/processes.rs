//! Finds and ends the processes that a process has started.
//!
//! Process groups of their own would do this too, but would keep Ctrl-C, Ctrl-Z and the terminal from them.

use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

/// What `/proc` tells of a process.
pub(crate) struct Process {
    pub id: Pid,
    parent: Option<Pid>,
    pub has_terminal: bool,
}

impl Process {
    /// `id` is its number in decimal.
    pub fn find(id: &str) -> Option<Self> {
        let number = Pid::from_raw(id.parse().ok().filter(|&number| number > 0)?)?;
        let status = std::fs::read(format!("/proc/{id}/stat")).ok()?;
        let status = String::from_utf8_lossy(&status);
        // The name in brackets may hold any character.
        let fields: Vec<&str> = status.rsplit_once(')')?.1.split_whitespace().collect();
        let [_state, parent, _group, _session, terminal, ..] = fields[..] else { return None };
        Some(Self { id: number, parent: Pid::from_raw(parent.parse().ok()?), has_terminal: terminal != "0" })
    }
}

/// The children of `ancestor`, theirs and so on, but for those in `spared` and theirs.
pub(crate) fn descendants(ancestor: Pid, spared: &[Pid]) -> Vec<Pid> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut others: Vec<Process> =
        entries.filter_map(|entry| Process::find(entry.file_name().to_str()?)).collect();
    others.retain(|process| !spared.contains(&process.id));
    let (mut found, mut pending) = (Vec::new(), vec![ancestor]);
    while let Some(parent) = pending.pop() {
        for child in others.extract_if(.., |process| process.parent == Some(parent)) {
            found.push(child.id);
            pending.push(child.id);
        }
    }
    found
}

/// Kills a child with all that it has started, such as a compiler, and waits for the child.
pub(crate) fn kill_tree(child: &mut Child) {
    let below = descendants(Pid::from_child(child), &[]);
    let _ = child.kill();
    for process in below {
        let _ = kill_process(process, Signal::KILL);
    }
    let _ = child.wait();
}
