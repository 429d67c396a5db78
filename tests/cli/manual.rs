//! What the manual and the help promise.

use std::path::Path;
use std::process::Command;

use crate::support::{Folder, checkout_text};

#[test]
fn the_tutorial_runs_as_it_is_written() {
    let (folder, tutorial) = (Folder::with(&[]), checkout_text("docs/tutorial.md"));
    let binaries = Path::new(env!("CARGO_BIN_EXE_portproof")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let (pieces, mut commands): (Vec<&str>, usize) = (tutorial.split("```").collect(), 0);
    for pair in pieces.chunks_exact(2) {
        let (language, text) = pair[1].split_once('\n').unwrap();
        if let Some((_, name)) = pair[0].rsplit_once("Save this as `") {
            folder.write(name.split('`').next().unwrap(), text);
        }
        for line in text.lines().filter(|_| language == "sh") {
            let code = line.split_once("# exits with ").map_or(0, |(_, code)| code.parse().unwrap());
            folder.run_as(Command::new("sh").args(["-c", line]).env("PATH", &path), "").ends(code, &[]);
            commands += 1;
        }
    }
    assert!(commands >= 9 && folder.text("report.html").contains("identical"));
}

#[test]
fn every_command_has_an_example_and_a_completion() {
    let folder = Folder::with(&[]);
    let (help, completions) = (folder.run("--help").text, folder.run("completions bash").ends(0, &[]).text);
    let listed = help.split_once("Commands:\n").unwrap().1.lines().take_while(|line| !line.is_empty());
    let names =
        listed.filter(|line| !line.starts_with("   ")).map(|line| line.split_whitespace().next().unwrap());
    let names: Vec<&str> = names.filter(|&name| name != "help").collect();
    assert!(names.contains(&"check") && names.contains(&"completions"), "{names:?}");
    for name in names {
        folder.run(&format!("{name} --help")).ends(0, &["\nExample", &format!("  portproof {name} ")]);
        assert!(completions.contains(&format!("portproof,{name})")), "{name}");
        assert!(checkout_text("README.md").contains(&format!("`{name}")), "the README lacks {name}");
    }
}
