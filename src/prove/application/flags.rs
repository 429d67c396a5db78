//! Gives the compilers of an unedited build the flags of strict and fast mode.
//!
//! nvcc and hipcc read more flags from a variable. The others get a script of their name, first on the `PATH`, that
//! puts the flags last. nvcc gets none, since build files look for the CUDA toolkit where they find nvcc.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::device::backend::Math;

pub(super) struct Family {
    /// In the name of the variable `PORTPROOF_FLAGS_...`.
    name: &'static str,
    strict: &'static str,
    fast: &'static str,
    /// The variable whose words the compiler adds to its command line.
    variable: Option<&'static str>,
    /// The commands that get a script, also with a target before and a version after, as in `x86_64-linux-gnu-gcc-12`.
    commands: &'static [&'static str],
}

pub(super) const NVCC: Family = Family {
    name: "NVCC",
    strict: "--fmad=false --prec-div=true --prec-sqrt=true --ftz=false",
    fast: "--use_fast_math",
    variable: Some("NVCC_APPEND_FLAGS"),
    commands: &[],
};

pub(super) const HIPCC: Family = Family {
    name: "HIPCC",
    strict: "-fno-fast-math -ffp-contract=off -fhip-fp32-correctly-rounded-divide-sqrt -fno-gpu-flush-denormals-to-zero",
    fast: "-ffast-math",
    variable: Some("HIPCC_COMPILE_FLAGS_APPEND"),
    commands: &[],
};

const FAMILIES: [Family; 5] = [
    NVCC,
    HIPCC,
    Family {
        name: "ICPX",
        // `precise` alone still contracts.
        strict: "-fp-model=precise -ffp-contract=off -foffload-fp32-prec-div -foffload-fp32-prec-sqrt",
        fast: "-fp-model=fast",
        variable: None,
        commands: &["icpx", "icx", "dpcpp"],
    },
    Family {
        name: "GCC",
        // `-fno-fast-math` would also undo `-fno-math-errno`, without which offloaded code needs a maths library.
        strict: "-fno-unsafe-math-optimizations -ffp-contract=off",
        fast: "-ffast-math",
        variable: None,
        commands: &["gcc", "g++", "gfortran", "cc", "c++"],
    },
    Family {
        name: "CLANG",
        strict: "-fno-fast-math -ffp-contract=off",
        fast: "-ffast-math",
        variable: None,
        commands: &["clang", "clang++"],
    },
];

impl Family {
    pub fn flags(&self, math: Math) -> &'static str {
        match math {
            Math::Strict => self.strict,
            Math::Default => "",
            Math::Fast => self.fast,
        }
    }

    fn of(command: &OsStr) -> Option<&'static Self> {
        let plain = command.to_str()?.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
        let (target, last) = plain.rsplit_once('-').unwrap_or(("linux", plain));
        // `c89-gcc` and the like are scripts with rules of their own.
        FAMILIES.iter().find(|family| target.contains("linux") && family.commands.contains(&last))
    }
}

/// The variables with which a command gives the flags itself, as to a compiler that it names by its path.
pub(super) fn variables(math: Math) -> impl Iterator<Item = (String, &'static str)> {
    FAMILIES.iter().map(move |family| (format!("PORTPROOF_FLAGS_{}", family.name), family.flags(math)))
}

/// The scripts for one build.
pub(super) struct Supply {
    folder: PathBuf,
    math: Math,
    /// What the build's environment needs.
    pub environment: Vec<(&'static str, OsString)>,
}

impl Supply {
    /// Writes into the new `folder`. `path` is the `PATH` that the build would have otherwise.
    pub fn new(folder: PathBuf, math: Math, path: &OsStr) -> io::Result<Self> {
        let mut supply = Self { folder, math, environment: Vec::new() };
        let scripts = supply.folder.join("bin");
        for folder in env::split_paths(path).filter(|folder| folder.is_absolute()) {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                supply.wrap(&entry.path(), &scripts)?;
            }
        }
        let path = env::join_paths([scripts].into_iter().chain(env::split_paths(path)));
        supply.environment.push(("PATH", path.map_err(io::Error::other)?));
        for name in ["CC", "CXX", "FC"] {
            let compiler = PathBuf::from(env::var_os(name).unwrap_or_default());
            if compiler.is_absolute()
                && let Some(script) = supply.wrap(&compiler, &supply.folder.join(name))?
            {
                supply.environment.push((name, script.into()));
            }
        }
        // There hipcc calls nvcc, which has its own flags and refuses clang's.
        let hip_is_nvcc = env::var("HIP_PLATFORM").is_ok_and(|platform| platform.starts_with("nv"));
        for family in FAMILIES.iter().filter(|family| !(hip_is_nvcc && family.name == HIPCC.name)) {
            if let Some(name) = family.variable {
                let mut words = env::var_os(name).unwrap_or_default();
                words.push(format!(" {}", family.flags(math)));
                supply.environment.push((name, words));
            }
        }
        Ok(supply)
    }

    /// Writes a script for `command` into `folder`, if it is a compiler and the first of its name.
    fn wrap(&self, command: &Path, folder: &Path) -> io::Result<Option<PathBuf>> {
        let name = command.file_name().unwrap_or_default();
        let (Some(family), script) = (Family::of(name), folder.join(name)) else { return Ok(None) };
        if script.exists() || !command.is_file() {
            return Ok(None);
        }
        let quoted = |path: &Path| {
            shlex::try_quote(&path.to_string_lossy()).map(String::from).map_err(io::Error::other)
        };
        // It leaves the `PATH` first, since ccache and some compilers look there for the next compiler.
        let text = format!(
            "#!/bin/sh\n: > {mark}\nown={own}:\n\
             case $PATH in *\"$own\"*) PATH=${{PATH%%\"$own\"*}}${{PATH#*\"$own\"}} ;; esac\n\
             exec {command} \"$@\" {flags}\n",
            mark = quoted(&self.folder.join(family.name))?,
            own = quoted(&self.folder.join("bin"))?,
            command = quoted(command)?,
            flags = family.flags(self.math),
        );
        fs::create_dir_all(folder)?;
        fs::write(&script, text)?;
        fs::set_permissions(&script, fs::Permissions::from_mode(0o755))?;
        Ok(Some(script))
    }

    /// The flags of the scripts that the build has called.
    pub fn used(&self) -> Vec<&'static str> {
        let called = FAMILIES.iter().filter(|family| self.folder.join(family.name).exists());
        called.map(|family| family.flags(self.math)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compiler_is_known_with_its_target_and_version() {
        let family = |name: &str| Family::of(name.as_ref()).map(|family| family.name);
        assert_eq!(family("x86_64-conda-linux-gnu-g++"), Some("GCC"));
        assert_eq!(family("clang++-19"), Some("CLANG"));
        assert_eq!(family("icpx"), Some("ICPX"));
        for other in ["gcc-ar-12", "nvcc", "hipcc", "c++filt", "clang-format", "c89-gcc"] {
            assert_eq!(family(other), None, "{other}");
        }
    }
}
