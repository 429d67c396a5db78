//! The runtime's source, which is compiled in, and the folder with its headers and library that stands for CUDA's.

use std::path::{Path, PathBuf};
use std::process::Command;

use include_dir::{Dir, include_dir};

use super::tools::run;
use crate::base::digest;
use crate::base::error::Error;
use crate::base::files::{self, FileError};
use crate::migrate::builtins::STUB_HEADERS;
use crate::source::library::bundled::Libraries;

static RUNTIME: Dir = include_dir!("$CARGO_MANIFEST_DIR/runtime");

/// Tells `cc` which toolkit it was called from.
pub(crate) const VARIABLE: &str = "PORTPROOF_TOOLKIT";
const STAMP: &str = "portproof.txt";
pub(crate) const VERSION: &str = "nvcc: NVIDIA (R) Cuda compiler driver, as portproof stands in for it
Cuda compilation tools, release 13.0, V13.0.0
";

/// Headers whose declarations for the host are all in cuda_runtime.h.
const PARTS: &str = "builtin_types.h channel_descriptor.h cuda_device_runtime_api.h cuda_profiler_api.h cuda_texture_types.h device_atomic_functions.h \
    device_functions.h device_launch_parameters.h device_types.h driver_functions.h math_functions.h sm_20_atomic_functions.h \
    surface_types.h texture_fetch_functions.h texture_types.h vector_functions.h";

/// Other headers that only include one.
const ALIASES: [(&str, &str); 4] = [
    ("cooperative_groups/reduce.h", "cooperative_groups.h"),
    ("cooperative_groups/scan.h", "cooperative_groups.h"),
    ("cublas_api.h", "cublas_v2.h"),
    ("nvToolsExt.h", "nvtx3/nvToolsExt.h"),
];

/// Each file of the runtime, by its path under a folder that holds `include` and `src`.
pub(super) fn runtime_files() -> Vec<(PathBuf, String)> {
    let own = files::embedded_texts(&RUNTIME).into_iter().filter(|(path, _)| !path.starts_with("libraries"));
    let mut found: Vec<(PathBuf, String)> = own.map(|(path, text)| (path.into(), text.into())).collect();
    let header = |name: &str, text: String| (Path::new("include").join(name), text);
    found.extend(PARTS.split_whitespace().map(|name| header(name, "#include \"cuda_runtime.h\"\n".into())));
    found.extend(Libraries::Program.headers().iter().map(|(name, text)| header(name, text.to_string())));
    found.extend(ALIASES.map(|(name, real)| header(name, format!("#include <{real}>\n"))));
    for (name, text) in
        STUB_HEADERS.iter().filter(|(name, _)| ["cuComplex.h", "math_constants.h"].contains(name))
    {
        let lines: String = text.split_inclusive('\n').filter(|line| !line.starts_with("#line")).collect();
        // In C, a function that is only `inline` has no definition.
        let lines = lines.replace("__host__ __device__ inline", "static inline");
        found.push(header(
            name,
            format!("#include <float.h>\n#include <math.h>\n\n#include \"cuda_runtime.h\"\n\n{lines}"),
        ));
    }
    found.sort();
    found
}

fn stamp() -> String {
    let all: String = runtime_files().into_iter().map(|(_, text)| text).collect();
    format!("Written by `portproof toolkit`, with runtime {}.\n", &digest::of_bytes(all.as_bytes())[..16])
}

pub(crate) struct Toolkit {
    pub top: PathBuf,
    pub(super) compiler: PathBuf,
    /// Options that the runtime has to share with the program.
    sanitizers: Vec<String>,
}

impl Toolkit {
    /// The one that called us, or else one in the user's cache, which is built on first use.
    pub(super) fn find(compiler: &Path, sanitizers: &[String], scratch: &Path) -> Result<Self, Error> {
        let at = |top| Self { top, compiler: compiler.into(), sanitizers: sanitizers.into() };
        if let Some(top) = std::env::var_os(VARIABLE).map(PathBuf::from) {
            if files::read_text(&top.join(STAMP))? != stamp() {
                let top = top.display();
                return Err(Error::bad_input(format!(
                    "{top} is from another version of portproof; run `portproof toolkit {top}` again"
                )));
            }
            return Ok(at(top));
        }
        let key = digest::of_bytes(format!("{}{compiler:?}{sanitizers:?}", stamp()).as_bytes());
        let cached = files::user_cache()
            .and_then(|cache| files::writable(cache.join("portproof/runtime").join(&key[..16])).ok());
        let toolkit = at(cached.map_or_else(|| files::writable(scratch.join("toolkit")), Ok)?);
        let _one_builder = files::lock(&toolkit.top, std::fs::File::lock);
        if !toolkit.top.join(STAMP).exists() {
            toolkit.fill()?;
        }
        Ok(toolkit)
    }

    /// Writes one with `bin/nvcc`, into a folder that is new, empty or an earlier one.
    pub(super) fn write(top: &Path) -> Result<Self, Error> {
        let is_in_use = top.read_dir().is_ok_and(|mut entries| entries.next().is_some());
        if is_in_use && !top.join("include/portproof").is_dir() {
            return Err(Error::bad_input(format!("{} holds other files; name a new folder", top.display())));
        }
        let top = files::writable(top.into())?.canonicalize().map_err(FileError::writing(top))?;
        let toolkit = Self { top, compiler: "g++".into(), sanitizers: Vec::new() };
        if files::read_text(&toolkit.top.join(STAMP)).ok() != Some(stamp()) {
            // It may hold adapters that were built for another runtime.
            let _ = std::fs::remove_dir_all(toolkit.top.join("lib64"));
            toolkit.fill()?;
        }

        let program = std::env::current_exe().map_err(FileError::reading(Path::new("portproof")))?;
        let quoted =
            |path: &Path| shlex::try_quote(&path.to_string_lossy()).map(String::from).unwrap_or_default();
        let script =
            format!("#!/bin/sh\n{VARIABLE}={} exec {} cc \"$@\"\n", quoted(&toolkit.top), quoted(&program));
        let nvcc = toolkit.put("bin/nvcc", script.as_bytes())?;
        std::fs::set_permissions(&nvcc, std::os::unix::fs::PermissionsExt::from_mode(0o755))
            .map_err(FileError::writing(&nvcc))?;
        // CMake knows a toolkit by this folder.
        files::writable(toolkit.top.join("nvvm/libdevice"))?;
        Ok(toolkit)
    }

    pub(super) fn put(&self, name: impl AsRef<Path>, bytes: &[u8]) -> Result<PathBuf, FileError> {
        let path = self.top.join(name);
        files::writable(files::folder_of(&path).into())?;
        files::write(&path, bytes).map(|()| path)
    }

    /// Makes a library of the C++ files in one of its folders. It has one object, so that a program and its shared
    /// libraries never mix parts of two copies.
    pub(super) fn compile(&self, folder: &Path, options: &[String], library: &str) -> Result<PathBuf, Error> {
        let sources = runtime_files().into_iter().map(|(path, _)| path);
        let sources =
            sources.filter(|path| path.starts_with(folder) && path.extension() == Some("cpp".as_ref()));
        let whole: String = sources.map(|path| format!("#include \"{}\"\n", path.display())).collect();
        self.archive(&whole, options, library)
    }

    /// Makes `lib64/libNAME.a` of one of the runtime's folders, unless it is there.
    pub(super) fn provide(&self, folder: &str, name: &str) -> Result<(), Error> {
        let (library, _one_builder) =
            (format!("lib64/lib{name}.a"), files::lock(&self.top, std::fs::File::lock));
        if !self.top.join(&library).exists() {
            self.compile(Path::new(folder), &[], &library)?;
        }
        Ok(())
    }

    pub(super) fn archive(&self, text: &str, options: &[String], library: &str) -> Result<PathBuf, Error> {
        let scratch = files::scratch_folder()?;
        let [source, object, archive] = ["all.cpp", "all.o", "all.a"].map(|name| scratch.path().join(name));
        files::write(&source, text.as_bytes())?;
        let mut command = Command::new(&self.compiler);
        command.args(["-x", "c++", "-std=c++17", "-O1", "-fPIC", "-c"]).args(&self.sanitizers).args(options);
        for folder in [".", "include", "src", "adapters"] {
            command.arg("-I").arg(self.top.join(folder));
        }
        run(command.arg(&source).arg("-o").arg(&object))?;
        run(Command::new("ar").arg("rcs").arg(&archive).arg(&object))?;
        Ok(self.put(library, &std::fs::read(&archive).map_err(FileError::reading(&archive))?)?)
    }

    fn fill(&self) -> Result<(), Error> {
        for (path, text) in runtime_files() {
            self.put(&path, text.as_bytes())?;
        }
        let library = self.compile(Path::new("src"), &[], "lib64/libcudart_static.a")?;
        // A script for the linker. Programs then need no library of ours when they run.
        let script = format!("EXTERN(cudaMalloc)\nINPUT({library:?} -lstdc++ -lm -ldl -lpthread)\n");
        self.put("lib64/libcudart.so", script.as_bytes())?;
        // Build files link these whether they use them or not. A call into one fails to link, by its name.
        for name in ["cudadevrt", "cuda", "cublasLt", "culibos", "curand", "curand_static", "nvToolsExt"] {
            self.put(format!("lib64/lib{name}.a"), b"!<arch>\n")?;
        }
        self.put(STAMP, stamp().as_bytes())?;
        Ok(())
    }
}
