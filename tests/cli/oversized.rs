//! Too little memory, sources that double, and caches that cannot be written.

use std::process::Command;

use crate::support::{Folder, Ran, SCALE_CL, edited, scale};

const CHECK: &str = "check k.toml --reference host --on opencl:pocl --math strict";

fn under_ulimit(folder: &Folder, limit: &str, line: &str) -> Ran {
    let script = format!("ulimit {limit}; exec \"$@\"");
    folder.run_as(Command::new("sh").args(["-c", &script, "sh", env!("CARGO_BIN_EXE_portproof")]), line)
}

#[test]
fn buffers_past_the_limit_of_the_process_are_refused_alone_and_together() {
    let folder = scale();
    for flag in ["-v", "-d"] {
        let (limit, named) = (format!("{flag} 3000000"), format!("`ulimit {flag}`"));
        under_ulimit(&folder, &limit, &format!("{CHECK} --set n=500000000"))
            .ends(2, &["`x` would take", &named]);
    }
    if Folder::with(&[]).run("devices --json").text.contains("\"gpu\"") {
        return;
    }
    under_ulimit(&folder, "-d 3000000", &format!("{CHECK} --set n=250000000"))
        .ends(2, &["working copies need 3814 MiB", "k.toml:"]);
}

#[test]
fn a_program_or_worker_that_is_killed_for_memory_is_no_wrong_port() {
    let folder = scale();
    // A compiler's parent is the worker.
    folder.write("cxx", "#!/bin/sh\ncase \"$*\" in *-nostdinc*) kill -9 $PPID;; *) exec c++ \"$@\";; esac\n");
    assert!(Command::new("chmod").arg("+x").arg(folder.path("cxx")).status().unwrap().success());
    folder
        .run_with(CHECK, |command| _ = command.env("CXX", folder.path("cxx")))
        .ends(3, &["a worker was killed, perhaps for lack of memory"]);
    folder.edit("k.toml", "mine = \"k.cl\"", "mine = { command = \"kill -9 $$\" }");
    folder.run("check k.toml --reference host --math strict").ends(3, &["perhaps for lack of memory"]);
}

#[test]
fn a_struct_that_doubles_is_refused_with_its_place() {
    let folder = scale();
    let levels = (1..40).map(|n| format!("struct S{n} {{ S{} a, b; }};\n", n - 1));
    let structs: String = ["struct S0 {};\n".to_owned()].into_iter().chain(levels).collect();
    folder.write("k.cu", structs + &edited(&folder.text("k.cu"), "GAIN", "sizeof(S39)"));
    for (line, code) in [("migrate k.cu -o out", 1), ("init k.cu -o new.toml", 2), (CHECK, 2)] {
        folder.run(line).ends(code, &["k.cu:18:8", "`S17` has more than 250000 members"]);
    }
}

#[test]
fn a_port_whose_headers_or_macros_double_is_refused() {
    let folder = scale();
    for n in 0..40 {
        folder.write(&format!("h{n}.h"), format!("#include \"h{}.h\"\n", n + 1).repeat(2));
    }
    folder.write("h40.h", "");
    folder.write("k.cl", format!("#include \"h0.h\"\n{SCALE_CL}"));
    folder.run(CHECK).ends(1, &["h40.h", "included more than 4096 times"]);
    // A long token counts as many, so the limit is soon reached.
    let doubled = format!("{}{}{}", "D(".repeat(40), "x".repeat(3200), ")".repeat(40));
    folder.write("k.cl", format!("#define D(x) x + x\n{}", edited(SCALE_CL, "GAIN", &doubled)));
    folder.run(CHECK).ends(1, &["k.cl:5:", "longer than 4000000 tokens"]);
}

#[test]
fn a_cache_that_cannot_be_written_is_named() {
    let folder = scale();
    let blocked = |command: &mut Command| {
        command.env("XDG_CACHE_HOME", folder.path("k.cu/cache")).env_remove("POCL_CACHE_DIR");
    };
    let ran = folder.run_with(CHECK, blocked).ends(3, &["k.cu/cache/pocl", "POCL_CACHE_DIR"]);
    assert!(!ran.text.contains("apt-get"), "{}", ran.text);
    let devices = folder.run_with("devices --json", blocked).json();
    assert!(devices["unusable_platforms"].as_array().unwrap().iter().any(|entry| entry["name"] == "PoCL"));
    assert!(devices["notes"][0].as_str().unwrap().contains("k.cu/cache/portproof/host"));
}

#[test]
fn a_driver_that_does_not_load_is_named() {
    let folder = Folder::with(&[("vendors/lost.icd", "libnosuchdriver.so\n")]);
    let only_it = |command: &mut Command| {
        command.env("OCL_ICD_VENDORS", folder.path("vendors")).env_remove("OCL_ICD_FILENAMES");
    };
    folder.run_with("devices", only_it).ends(3, &["lost.icd cannot be used", "libnosuchdriver.so"]);
}
