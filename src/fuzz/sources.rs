//! The preprocessor, the inlining of a port's headers, and the migrator, on mutated sources.

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use super::{Dice, allocating_at_most, checkout, run};
use crate::migrate;
use crate::migrate::host_header::host_header;
use crate::source::frontend;
use crate::source::lexer::tokenize;
use crate::source::sources::Sources;

const SCRAPS: [&str; 36] = [
    "é",
    "\u{fffd}",
    "\\\n",
    "/*",
    "*/",
    "//",
    "\"",
    "'",
    "#",
    "##",
    "(",
    ")",
    "{",
    "}",
    "<",
    ">",
    "::",
    ";",
    "&",
    "*",
    "-",
    "!",
    "const ",
    "volatile ",
    "static ",
    "__shared__ ",
    "unsigned ",
    "(double)",
    "[0]",
    "return;",
    "break;",
    "__syncthreads();",
    "\n#if 0\n",
    "\n#endif\n",
    "\n#define i\n",
    "template <class T> ",
];

/// Our own CUDA files, by name.
fn specimens() -> Vec<(String, String)> {
    let folders = ["tests/traps", "tests/migrate", "reference_cuda/rtm2d", "examples/heat"];
    let entries = folders.into_iter().flat_map(|folder| fs::read_dir(checkout(folder)).unwrap());
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "cu"));
    paths.sort();
    let read = paths.iter().map(|path| (path.display().to_string(), fs::read_to_string(path).unwrap()));
    read.filter(|(_, text)| !text.contains("#include \"")).collect()
}

fn pick<'a>(dice: &mut Dice, specimens: &'a [(String, String)]) -> &'a str {
    let (name, text) = dice.pick(specimens);
    dice.changes.push(name.clone());
    text
}

fn written(folder: &Path, text: impl AsRef<[u8]>) -> Sources {
    let path = folder.join("k.cu");
    fs::write(&path, text).unwrap();
    Sources { files: vec![path], ..Sources::default() }
}

fn tokens(text: &str) -> Vec<String> {
    tokenize(text, 0).into_iter().map(|token| token.text.to_string()).collect()
}

/// The tokens that the system's preprocessor gives, if it has no complaint.
fn by_the_compiler(path: &Path) -> Option<Vec<String>> {
    let options = ["-x", "c++", "-std=gnu++17", "-E", "-P", "-nostdinc", "-Werror"];
    let output = Command::new("c++").args(options).arg(path).output().unwrap();
    output.status.success().then(|| tokens(&String::from_utf8_lossy(&output.stdout)))
}

#[test]
fn the_front_end_answers_or_refuses_a_mutated_source() {
    let (specimens, folder) = (specimens(), tempfile::tempdir().unwrap());
    run(60, |dice| {
        let sound = pick(dice, &specimens);
        let sources = written(folder.path(), dice.damaged_text(sound, &SCRAPS));
        allocating_at_most(64 << 20, || {
            let _ = frontend::outline(&sources);
            let _ = frontend::tokens::device_tokens(&sources);
            frontend::device_code(&sources).is_ok()
        })
    });
}

const MACROS: &str = "#define A 2
#define B (A + B)
#define E
#define F(x, y) x * G(y) + A
#define G(x) F(x, 1) - x
#define CAT(x, y) x ## y
#define XCAT(x, y) CAT(x, y)
#define V(x, ...) f(x, ## __VA_ARGS__) __VA_OPT__(+ x)
#define ID(x) x
#define H ID
__global__ void k() {
#if defined(A) && A * 3 - 7 < 0u || !defined E
one F(B, H(A)) CAT(A, 1) XCAT(A, E) CAT(, x)
#elif (A << 2) % 3 == 2 ? -1 / 2 + 1 : 1 / 0
two V(1) V(A, B, 3) ID(H)(A) CAT(I, D)(4) G(G(2)) XCAT(A, A) F(, (a, b))
#else
three
#endif
#undef A
#ifndef A
#define A 5 // five
#endif
#if (A > 3 && ~A & 2 | 0 ^ 1) - 1 >= 1 + 'a' - 97
B H E (1) /* six */ F(1,
2)
#endif
}
";

#[test]
fn mutated_macros_expand_as_the_compiler_expands_them() {
    let folder = tempfile::tempdir().unwrap();
    let scraps = [
        " ",
        "\\\n",
        "\\ \n",
        "\r",
        "/**/",
        "//",
        " ## ",
        "()",
        ",",
        "E ",
        "ID(A) ",
        "-",
        "!",
        "u",
        "defined ",
        "\n#else\n",
        "'\\n' ",
    ];
    run(60, |dice| {
        let sources = written(folder.path(), dice.damaged_text(MACROS, &scraps));
        let Ok(ours) = frontend::tokens::device_tokens(&sources) else { return false };
        let Some(theirs) = by_the_compiler(&sources.files[0]) else { return false };
        assert_eq!(tokens(&ours.whole).concat(), theirs.concat());
        true
    });
}

/// A port's headers, inlined, give the compiler the tokens that the files give it.
#[track_caller]
fn assert_inlines_faithfully(files: &[(String, String)]) {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let sources = Sources { files: vec![folder.path().join(&files[0].0)], ..Sources::default() };
    let elsewhere = tempfile::tempdir().unwrap();
    let inlined = written(elsewhere.path(), sources.with_headers().unwrap());
    assert_eq!(by_the_compiler(&inlined.files[0]), Some(by_the_compiler(&sources.files[0]).unwrap()));
}

#[test]
fn guarded_headers_that_all_include_each_other_are_inlined_in_little_room() {
    let header = |number: usize| {
        let includes: String = (0..40).rev().map(|other| format!("#include \"{other}.h\"\n")).collect();
        let text = match number % 3 {
            0 => {
                format!("// c\n#ifndef H{number}\n#define H{number}\n{includes}int v{number};\n#endif // c\n")
            }
            1 => format!("#pragma once\n{includes}int v{number};\n"),
            _ => format!("#if !defined(H{number})\n#define H{number}\n{includes}int v{number};\n#endif\n"),
        };
        (format!("{number}.h"), text)
    };
    assert_inlines_faithfully(&Vec::from_iter((0..40).map(header)));
}

#[test]
fn a_header_is_repeated_exactly_when_the_compiler_repeats_it() {
    let headers = [
        "/*\n#pragma once\n*/\nx++;\n",
        "#pragma once /* a\nb */\nx++;\n",
        "#ifndef G\n#define G\nx++;\n#endif\n#if 1\ny++;\n#endif\n",
        "#ifndef G\n#define G\nx++;\n#else\ny++;\n#endif\n",
        "#ifndef T\n#define T float\n#include \"a.h\"\n#undef T\n#else\nT x;\n#endif\n",
        "// a\rx++;\r",
    ];
    for header in headers {
        assert_inlines_faithfully(&[
            ("k.cl".into(), "#include \"a.h\"\n".repeat(20)),
            ("a.h".into(), header.into()),
        ]);
    }
}

#[test]
fn the_migrator_answers_or_refuses_a_mutated_source() {
    let (specimens, folder) = (specimens(), tempfile::tempdir().unwrap());
    run(12, |dice| {
        let sound = pick(dice, &specimens);
        let sources = written(folder.path(), dice.damaged_text(sound, &SCRAPS));
        let Ok(translation) = migrate::translate(&sources, &[]) else { return false };
        let _ = host_header(&translation, "k.cl");
        for kernel in &translation.kernels {
            let is_written = kernel.opencl_name.as_ref().is_some_and(|name| translation.text.contains(name));
            assert_eq!(is_written, kernel.refusals.is_empty(), "{kernel:?}");
        }
        !translation.text.is_empty()
    });
}

/// The migrator keeps the author's layout, so a comment that it moves could swallow code.
#[test]
fn comments_and_line_breaks_never_change_what_is_migrated() {
    let (mut specimens, folder) = (specimens(), tempfile::tempdir().unwrap());
    // An assertion prints its line.
    specimens.retain(|(_, text)| !text.contains(" assert("));
    let fillers: [&[u8]; 8] = [
        b" // caf\xe9\n",
        b" // a\r\n",
        b" // a\r",
        b" /* \xb5m */ ",
        b" /* a\n// b */ ",
        b" // a \\\n b */\n",
        b"\n",
        b" \\\n",
    ];
    let migrated = |text: &[u8]| {
        let port =
            written(folder.path(), migrate::translate(&written(folder.path(), text), &[]).unwrap().text);
        let output =
            Command::new("c++").args(["-x", "c++", "-E", "-P", "-w"]).arg(&port.files[0]).output().unwrap();
        tokens(&String::from_utf8_lossy(&output.stdout))
    };
    let mut as_written = std::collections::HashMap::new();
    run(3, |dice| {
        let sound = pick(dice, &specimens);
        let (mut untidy, mut done) = (Vec::new(), 0);
        let (rarity, filler) = (*dice.pick(&[2, 10]), *dice.pick(&fillers));
        dice.changes.push(format!("{} before one token in {rarity}", filler.escape_ascii()));
        for Range { start, .. } in tokenize(sound, 0).into_iter().map(|token| token.bytes) {
            let line = sound[..start].rfind('\n').map_or(0, |end| end + 1);
            let in_directive = sound[line..].trim_start().starts_with('#') || sound[..line].ends_with("\\\n");
            if !in_directive && dice.below(rarity) == 0 {
                untidy.extend([&sound.as_bytes()[done..start], filler].concat());
                done = start;
            }
        }
        untidy.extend(&sound.as_bytes()[done..]);
        let (wanted, found) =
            (as_written.entry(sound).or_insert_with(|| migrated(sound.as_bytes())), migrated(&untidy));
        let same = wanted.iter().zip(&found).take_while(|(a, b)| a == b).count().saturating_sub(8);
        let from_there = |tokens: &[String]| tokens[same..tokens.len().min(same + 24)].join(" ");
        assert_eq!(from_there(wanted), from_there(&found));
        !found.is_empty()
    });
}
