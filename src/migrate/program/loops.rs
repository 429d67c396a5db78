//! What `cc` and a kept project share of a C file with directive loops.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::Arithmetic;
use super::command::Invocation;
use crate::base::error::{Error, ErrorKind};
use crate::migrate::directives::{self, DeviceSources, Request, Translated};
use crate::source::lexer::{listed, tokenize};
use crate::source::sources::Sources;

/// The library of runtime/loops.
pub(super) const LIBRARY: &str = "portproof_loops";
/// The host's code has lost the loops, which may have been the only use of something.
pub(super) const HOST_OPTIONS: [&str; 5] = [
    "-Wno-unused-variable",
    "-Wno-unused-but-set-variable",
    "-Wno-unused-parameter",
    "-Wno-unused-function",
    "-Wno-unknown-pragmas",
];

/// `all` are the program's C files. `compiler` gives the host compiler with one and its options, and `top` has the
/// runtime's headers.
pub(super) fn translate(
    invocation: &Invocation,
    file: &Path,
    all: &[&Path],
    compiler: &(dyn Fn(&Path) -> Command + Sync),
    top: &Path,
) -> Result<Option<Translated>, Error> {
    let preprocessor = |file: &Path| {
        let mut command = compiler(file);
        command.arg("-include").arg(top.join("include/portproof/loops.h"));
        command
    };
    let standard = invocation.standard.as_deref().filter(|name| !name.contains("++"));
    let others = all.iter().copied().filter(|other| *other != file).collect();
    directives::translate(&Request {
        file,
        dialects: invocation.dialects,
        others,
        preprocessor: &preprocessor,
        standard,
    })
}

/// Directives are translated only in C, and must not be passed over elsewhere.
pub(super) fn require_no_directives(invocation: &Invocation, file: &Path) -> Result<(), Error> {
    for (path, text) in invocation.sources_of(file).closure()? {
        let tokens = tokenize(&text, 0);
        let is_loop = |words: &&[crate::source::lexer::Token]| {
            words[0].is("pragma") && words[1].is_any(&["acc", "mint"]) && !words[2].is("routine")
        };
        if let Some(words) = tokens.windows(3).find(is_loop) {
            let message = format!(
                "{}:{}: directives are translated only in C, and {} is not",
                path.display(),
                words[0].at.line,
                file.display()
            );
            return Err(Error::new(ErrorKind::Build, message));
        }
    }
    Ok(())
}

/// Where the CUDA of a file is taken to lie. No file is written there.
pub(super) fn cuda_path(file: &Path) -> PathBuf {
    file.with_extension("loops.cu")
}

/// The command line for generated code, which has no use for the user's headers, macros and warnings.
pub(super) fn for_generated(invocation: &Invocation, file: &Path, device: &DeviceSources) -> Invocation {
    let kept = invocation
        .host
        .iter()
        .filter(|flag| listed("-O* -g* -f* -m* -pthread -pg", flag) && !flag.starts_with("-fopenacc"));
    Invocation {
        compiler: invocation.compiler.clone(),
        host: kept.cloned().chain(["-w".into()]).collect(),
        options: Sources {
            replaced: [(cuda_path(file), device.cuda.clone())].into(),
            libraries: invocation.options.libraries,
            ..Sources::default()
        },
        // The serial program is the reference, and a C compiler does not fuse unless it is told that it may.
        arithmetic: Arithmetic { never_contracts: !invocation.asks_for_fusing, ..invocation.arithmetic },
        is_verbose: invocation.is_verbose,
        ..Invocation::default()
    }
}
