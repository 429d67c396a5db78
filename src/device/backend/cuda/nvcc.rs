//! Compiles the user's files as they are, host code and all, with the nvcc that is installed.

use std::ffi::CString;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::base::{digest, files};
use crate::device::backend::sealed::{read_sealed, write_sealed};
use crate::device::backend::{Program, cxx};
use crate::source::kernel_names;

/// Machine code, with the name that it has for each kernel and then for each symbol.
pub(super) struct Cubin {
    pub bytes: Vec<u8>,
    pub lowered: Vec<CString>,
}

pub(super) struct Nvcc {
    command: PathBuf,
    /// Its major and minor version.
    pub version: (i32, i32),
}

pub(super) fn toolkit() -> PathBuf {
    ["CUDA_HOME", "CUDA_PATH"]
        .into_iter()
        .find_map(std::env::var_os)
        .map_or("/usr/local/cuda".into(), PathBuf::from)
}

impl Nvcc {
    /// The toolkit's, or else the one on the path. `PORTPROOF_NVCC` names another, or none if it is empty.
    pub fn find() -> Option<Self> {
        let commands = match std::env::var_os("PORTPROOF_NVCC") {
            Some(named) => vec![named.into()],
            None => vec![toolkit().join("bin/nvcc"), "nvcc".into()],
        };
        commands.into_iter().find_map(|command| {
            let said =
                String::from_utf8(Command::new(&command).arg("--version").output().ok()?.stdout).ok()?;
            // A reference must never come from the migrator.
            if said.contains("portproof") {
                return None;
            }
            let (major, minor) = said.split_once("release ")?.1.split(',').next()?.split_once('.')?;
            Some(Self { command, version: (major.parse().ok()?, minor.parse().ok()?) })
        })
    }

    /// The error is nvcc's log.
    pub fn compile(
        &self,
        program: &Program,
        names: [&[String]; 2],
        flags: &[String],
    ) -> Result<Cubin, String> {
        let folder = files::scratch_folder().map_err(|error| error.to_string())?;
        let at = |name: &str| folder.path().join(name);
        files::write(&at("unit.cu"), unit(program, names)?.as_bytes()).map_err(|error| error.to_string())?;
        // nvcc hands its arguments to a shell, so the user's folders reach it through links with plain names.
        let mut arguments =
            ["-w", "--expt-relaxed-constexpr", "--extended-lambda", "unit.cu"].map(String::from).to_vec();
        arguments.extend_from_slice(flags);
        for (number, folder) in program.sources.include_dirs.iter().enumerate() {
            let target = std::path::absolute(folder).map_err(|error| error.to_string())?;
            std::os::unix::fs::symlink(target, at(&format!("folder{number}")))
                .map_err(|error| error.to_string())?;
            arguments.push(format!("-Ifolder{number}"));
        }
        let run = |step: &[&str]| {
            let output =
                Command::new(&self.command).args(step).args(&arguments).current_dir(folder.path()).output();
            match output.map_err(|error| error.to_string())? {
                output if output.status.success() => Ok(output.stdout),
                output => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
            }
        };
        // One check builds a source many times, and nvcc may take a minute over it.
        let key = [format!("{:?} {arguments:?}", self.version).into_bytes(), run(&["-E"])?].concat();
        let cache =
            files::user_cache().and_then(|caches| files::writable(caches.join("portproof/nvcc")).ok());
        let cached = |kind: &str| Some(cache.as_ref()?.join(digest::of_bytes(&key)).with_extension(kind));
        let kept = |kind: &str| read_sealed(&cached(kind)?);
        let (bytes, ptx) = match kept("cubin").zip(kept("ptx")) {
            Some(both) => both,
            None => {
                run(&["-cubin", "--keep"])?;
                let made = |kind: &str| {
                    let bytes =
                        std::fs::read(at("unit").with_extension(kind)).map_err(|error| error.to_string())?;
                    cached(kind).inspect(|path| write_sealed(path, &bytes));
                    Ok::<_, String>(bytes)
                };
                (made("cubin")?, made("ptx")?)
            }
        };
        let ptx = String::from_utf8_lossy(&ptx);
        let lowered = (0..names.concat().len()).map(|number| {
            let (_, value) = ptx.split_once(&format!(" portproof_address_{number} = "))?;
            CString::new(value.split(';').next()?.trim_start_matches("generic(").trim_end_matches(')')).ok()
        });
        let lowered =
            lowered.collect::<Option<_>>().ok_or("its PTX does not name every kernel and variable")?;
        Ok(Cubin { bytes, lowered })
    }
}

/// Includes the files, and then takes the address of each name, which shows in the PTX what it is called there.
fn unit(program: &Program, [kernels, symbols]: [&[String]; 2]) -> Result<String, String> {
    // To a case, a managed variable is a device variable like any other.
    let mut text =
        format!("#undef __managed__\n#define __managed__ __device__\n{}", program.sources.define_lines());
    for file in &program.sources.files {
        let path = std::path::absolute(file).map_err(|error| error.to_string())?;
        let _ = writeln!(text, "#include \"{}\"", includable(&path)?);
    }
    text += &cxx::tables(kernels, symbols);
    for (number, name) in kernels.iter().chain(symbols).enumerate() {
        let _ = writeln!(
            text,
            "extern \"C\" {{ __device__ const void* portproof_address_{number} = (const void*){}; }}",
            kernel_names::address(name)
        );
    }
    Ok(text)
}

fn includable(path: &Path) -> Result<&str, String> {
    path.to_str()
        .filter(|text| !text.contains(['"', '\n']))
        .ok_or(format!("{} cannot be included", path.display()))
}
