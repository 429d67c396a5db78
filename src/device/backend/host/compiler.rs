//! The system's C++ compiler, and the cache of what it has built.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::cache;
use super::flags::BuildOptions;
use crate::base::files::{self, FileError};
use crate::device::backend::BackendError;
use crate::device::backend::sealed::{read_sealed, write_sealed};

/// The flags that bear on results, besides contraction: any pointer may alias any other, as under nvcc,
/// and signed overflow wraps where it is not looked for. GCC 12's vectoriser fuses complex products even when told not to.
const MEANING: &[&str] = &["-O3", "-fwrapv", "-fno-strict-aliasing", "-fsigned-char", "-fno-tree-vectorize"];
const COMMON: &str = "-march=native -mtune=generic -shared -fPIC -fvisibility=hidden -gdwarf-4 -g1 \
    -fno-math-errno -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-optimize-sibling-calls \
    -fstack-clash-protection -ftrivial-auto-var-init=pattern -fno-sanitize-recover=all -ffunction-sections \
    -fsanitize=shift-exponent,integer-divide-by-zero,float-cast-overflow,return,unreachable,bool \
    -nodefaultlibs -Wl,-z,defs,-Bsymbolic,--emit-relocs,--gc-sections -Wno-narrowing -Wno-attributes";
const GCC: &str = "-fwhole-program -fno-gnu-unique -fsanitize=bounds --param=avoid-fma-max-bits=0 \
    -Werror=uninitialized -Wno-maybe-uninitialized -fmax-errors=20 -fno-diagnostics-show-caret";
const GCC_WATCHED: &str =
    "--param=tsan-instrument-func-entry-exit=0 --param=tsan-distinguish-volatile=1 -Wno-tsan";
const CLANG: &str = "-fno-slp-vectorize -fsanitize=array-bounds -fno-sanitize-link-runtime -Wno-everything \
    -Werror=uninitialized -mllvm -simplifycfg-sink-common=false -mllvm -simplifycfg-hoist-common=false \
    -mllvm -enable-tail-merge=false";
const CLANG_WATCHED: &str = "-mllvm -tsan-instrument-func-entry-exit=0 -mllvm -tsan-distinguish-volatile=1 \
    -mllvm -tsan-instrument-atomics=0 -mllvm -tsan-instrument-read-before-write=1 \
    -Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset";
/// These checks come between a multiply and its add, which are then not fused. The prelude goes on after an overflow of its own.
const UNFUSED_CHECKS: &str =
    "-fno-wrapv -fsanitize=alignment,signed-integer-overflow -fsanitize-recover=signed-integer-overflow";

/// What the compiler takes the current folder to be called. A cached build serves other folders, so its lines must not name this one.
const ANY_FOLDER: &str = "/proc/self/cwd";

/// A worker that is killed leaves its copy of a build in the cache. No run is still using one of this age.
const ABANDONED: Duration = Duration::from_hours(7 * 24);

pub(super) struct Toolchain {
    command: OsString,
    pub name: String,
    /// Its predefined macros, which tell its version and every feature of this CPU that it would use.
    identity: String,
}

/// Whether a build tells the emulator of each load and store.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Accesses {
    Reported,
    Unseen,
}

impl Toolchain {
    pub fn find() -> Result<Self, BackendError> {
        Self::named(std::env::var_os("CXX").filter(|name| !name.is_empty()).unwrap_or("c++".into()))
    }

    fn named(command: OsString) -> Result<Self, BackendError> {
        let mut toolchain = Self { name: command.to_string_lossy().into(), command, identity: String::new() };
        let probe = toolchain.run(["-march=native", "-dM", "-E"].map(OsString::from), "")?;
        toolchain.identity = String::from_utf8_lossy(&probe.stdout).into();
        let (family, major, oldest) = match toolchain.predefined("__clang_major__") {
            Some(major) => ("clang++", Some(major), 15),
            None => ("g++", toolchain.predefined("__GNUC__"), 12),
        };
        if major.and_then(|major| major.parse::<u32>().ok()).is_none_or(|major| major < oldest) {
            return Err(toolchain.unavailable("is too old, or is not a C++ compiler"));
        }
        if toolchain.predefined("__linux__").is_none() {
            return Err(BackendError::Unavailable("the host reference runs on Linux only".into()));
        }
        let version = toolchain.predefined("__VERSION__").unwrap_or_default().trim_matches('"');
        toolchain.name = format!("{family} {}", version.trim());
        Ok(toolchain)
    }

    fn predefined(&self, name: &str) -> Option<&str> {
        self.identity
            .lines()
            .find_map(|line| line.strip_prefix("#define ")?.strip_prefix(name)?.strip_prefix(' '))
    }

    fn unavailable(&self, why: &str) -> BackendError {
        BackendError::Unavailable(format!(
            "the host reference needs g++ 12 or clang++ 15 or newer, but `{}` {why}; \
             install one (`apt install g++`), or name one in CXX",
            self.command.display()
        ))
    }

    /// Runs the compiler on `source`, with `arguments` after it.
    fn run(
        &self,
        arguments: impl IntoIterator<Item = OsString>,
        source: &str,
    ) -> Result<Output, BackendError> {
        let mut command = Command::new(&self.command);
        command.args(["-x", "c++", "-"]).args(arguments).env("LC_ALL", "C").env("PWD", ANY_FOLDER);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let output = child.and_then(|mut child| {
            let mut input = child.stdin.take().expect("standard input is piped");
            std::thread::scope(|scope| {
                // A compiler that stops reading early says why on its standard error.
                scope.spawn(move || input.write_all(source.as_bytes()));
                child.wait_with_output()
            })
        });
        output.map_err(|cause| self.unavailable(&format!("does not run ({cause})")))
    }

    fn succeed(
        &self,
        arguments: impl IntoIterator<Item = OsString>,
        source: &str,
    ) -> Result<String, BackendError> {
        let output = self.run(arguments, source)?;
        if !output.status.success() {
            return Err(BackendError::Build { log: String::from_utf8_lossy(&output.stderr).into() });
        }
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }

    pub fn preprocess(&self, options: &BuildOptions, source: &str) -> Result<String, BackendError> {
        let mut arguments = ["-E", "-w", "-nostdinc"].map(OsString::from).to_vec();
        arguments.push(format!("-std={}", options.standard).into());
        arguments
            .extend(options.sources.defines.iter().map(|(name, value)| format!("-D{name}={value}").into()));
        arguments.extend(options.sources.include_dirs.iter().flat_map(|folder| ["-I".into(), folder.into()]));
        self.succeed(arguments, source)
    }

    /// The flags that bear on results.
    pub fn meaning(&self, options: &BuildOptions) -> Result<Vec<String>, BackendError> {
        if options.contract
            && ["__FMA__", "__ARM_FEATURE_FMA"].iter().all(|name| self.predefined(name).is_none())
        {
            return Err(BackendError::Unsupported(
                "this CPU has no fused multiply-add, so the host reference runs only in strict mode".into(),
            ));
        }
        let mut flags: Vec<String> = MEANING.iter().map(|&flag| flag.into()).collect();
        flags.push(format!("-std={}", options.standard));
        flags.push(format!("-ffp-contract={}", if options.contract { "fast" } else { "off" }));
        Ok(flags)
    }

    /// Builds a shared library, or finds it in the cache. The answer is a copy of its own,
    /// because the loader would give two users of one file the same variables.
    pub fn compile(
        &self,
        options: &BuildOptions,
        source: &str,
        accesses: Accesses,
    ) -> Result<NamedTempFile, BackendError> {
        let is_clang = self.predefined("__clang__").is_some();
        let mut groups = vec![COMMON, if is_clang { CLANG } else { GCC }];
        if accesses == Accesses::Reported {
            groups.extend(["-fsanitize=thread", if is_clang { CLANG_WATCHED } else { GCC_WATCHED }]);

            if !options.contract {
                // GCC would otherwise turn `x + 1 < 0` into `x < -1` before it adds the check.
                groups.extend([UNFUSED_CHECKS, if is_clang { "" } else { "-ftrapv" }]);
            }
        }
        groups.push("-lm -lc -lgcc");
        let mut flags = self.meaning(options)?;
        flags.extend(groups.iter().flat_map(|group| group.split_whitespace()).map(String::from));
        flags.push(format!("-fdebug-prefix-map={ANY_FOLDER}=."));
        flags.push(format!("-DPORTPROOF_WATCHED={}", u8::from(accesses == Accesses::Reported)));
        flags.push(format!("-DPORTPROOF_SHARED_BYTES={SHARED_BYTES}"));

        let key = Sha256::digest([&self.identity, &flags.join(" "), source].join("\0"));
        let cached = cache::folder().ok().map(|folder| folder.join(hex::encode(key)).with_extension("so"));
        let folder = cache::folder_to_build_in()?;
        let failed = |error: FileError| BackendError::Unavailable(error.to_string());
        let copy = files::partial_in(&folder, 0o600).map_err(FileError::writing(&folder)).map_err(failed)?;
        if let Some(library) = cached.as_deref().and_then(read_sealed) {
            fs::write(&copy, library).map_err(FileError::writing(copy.path())).map_err(failed)?;
            return Ok(copy);
        }
        self.succeed(flags.into_iter().map(OsString::from).chain(["-o".into(), copy.path().into()]), source)?;
        if let (Some(cached), Ok(library)) = (cached, fs::read(&copy)) {
            write_sealed(&cached, &library);
            files::remove_partials(&folder, ABANDONED);
        }
        Ok(copy)
    }
}

/// What a block may use on compute capability 9.0, which is the GPU that is played.
pub(super) const SHARED_BYTES: usize = 227 << 10;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_or_false_compiler_is_unavailable_with_the_fix() {
        for command in ["/nonexistent/c++", "true"] {
            let found = Toolchain::named(command.into());
            assert!(matches!(found, Err(BackendError::Unavailable(why)) if why.contains("apt install g++")));
        }
    }
}
