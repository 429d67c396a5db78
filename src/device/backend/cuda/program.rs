//! Compiles CUDA source to machine code: the user's files with nvcc if that can be done, and else their device code with NVRTC.

use std::ffi::{CStr, CString};
use std::path::PathBuf;
use std::sync::LazyLock;

use cudarc::nvrtc::{result, sys};

use super::nvcc::{self, Nvcc};
use crate::device::backend::{Api, BackendError, Compiler, Math, Program, cxx, texture};
use crate::source::editor::Editor;
use crate::source::frontend::{self, DeviceCode};
use crate::source::kernel_names;
use crate::source::lexer::listed;
use crate::source::options::{self, Dialect, Effect, Flag};

/// Machine code, and for each kernel and symbol in it, its name in the source and in the module.
pub(super) struct Compiled {
    pub cubin: Vec<u8>,
    pub kernels: Vec<(String, CString)>,
    pub symbols: Vec<(String, CString)>,
    pub known_kernels: Vec<String>,
    pub compiler: Compiler,
}

/// `architecture` is the card's own, as in `sm_90`.
pub(super) fn compile(
    program: &Program,
    architecture: &str,
    driver_major: i32,
) -> Result<Compiled, BackendError> {
    let code = frontend::device_code(&program.sources);
    let given = options::apply(&program.flags, Dialect::Nvcc, ".".as_ref(), &mut Default::default());
    let given = given.map_err(|log| BackendError::Build { log })?;
    // A name that is certainly not there is left out, for the run to report where it is used.
    let among = |asked: &[String], known: fn(&DeviceCode) -> &[String]| -> Vec<String> {
        let lacks = |name: &str, code: &DeviceCode| {
            code.lists_are_complete && known(code).iter().all(|own| own != kernel_names::base(name))
        };
        asked.iter().filter(|name| !code.as_ref().is_ok_and(|code| lacks(name, code))).cloned().collect()
    };
    let (kernels, symbols) =
        (among(&program.kernels, |code| &code.kernels), among(&program.symbols, |code| &code.symbols));
    let mut flags: Vec<String> = math_flags(program.math).iter().map(|&flag| flag.to_owned()).collect();
    flags.extend(given.iter().filter(|flag| is_passed_on(flag)).map(|flag| flag.written.clone()));

    // A probe edits the device code, which then is all that there is to compile.
    let nvcc = Nvcc::find().filter(|nvcc| program.probe.is_none() && nvcc.version.0 <= driver_major);
    let mut nvcc_log = None;
    if let Some(nvcc) = nvcc {
        let virtual_architecture =
            program.sources.architecture().map(|number| format!("compute_{}", number / 10));
        let target = match virtual_architecture {
            Some(asked) => format!("--generate-code=arch={asked},code={architecture}"),
            None => format!("--gpu-architecture={architecture}"),
        };
        let flags = [vec![target], flags.clone()].concat();
        match nvcc.compile(program, [&kernels, &symbols], &flags) {
            Ok(cubin) => {
                let mut lowered = cubin.lowered.into_iter();
                return Ok(Compiled {
                    cubin: cubin.bytes,
                    kernels: kernels.into_iter().zip(&mut lowered).collect(),
                    symbols: symbols.into_iter().zip(lowered).collect(),
                    known_kernels: code.map_or(Vec::new(), |code| code.kernels),
                    compiler: Compiler { name: format!("nvcc {}.{}", nvcc.version.0, nvcc.version.1), flags },
                });
            }
            Err(log) => nvcc_log = Some(log),
        }
    }
    flags.insert(0, format!("--gpu-architecture={architecture}"));
    let compiled = (|| {
        with_nvrtc(
            program,
            code?,
            [kernels, symbols],
            Compiler { name: nvrtc_name(architecture, driver_major)?, flags },
        )
    })();
    match (compiled, nvcc_log) {
        (Err(BackendError::Build { log }), Some(first)) => Err(BackendError::Build {
            log: format!("{}\nNVRTC, given only the device code, says:\n{log}", first.trim_end()),
        }),
        (Err(BackendError::Unavailable(_)), Some(log)) => Err(BackendError::Build { log }),
        (compiled, _) => compiled,
    }
}

fn with_nvrtc(
    program: &Program,
    code: DeviceCode,
    [kernels, symbols]: [Vec<String>; 2],
    compiler: Compiler,
) -> Result<Compiled, BackendError> {
    let device_code = program.probed(code.text, Api::Cuda)?;
    // As options, defines such as `T` would reach into NVRTC's own header.
    let defines = program.sources.architecture_lines() + program.sources.define_lines().as_str();
    let (references, tables) = (texture::references(&device_code), cxx::tables(&kernels, &symbols));
    // NVRTC cannot name a managed variable, and to a case it is a device variable like any other.
    let managed = "#undef __managed__\n#define __managed__ __device__\n";
    let own = redirected(&format!("{defines}{device_code}{tables}"));
    let text = format!("{}\n{managed}{references}{own}", *frontend::NVRTC_PRELUDE);

    let folders = program.sources.include_dirs.iter().cloned().chain(toolkit_headers());
    let mut options = compiler.flags.clone();
    options.extend(["--device-int128", "--device-as-default-execution-space"].map(String::from));
    options.extend(folders.map(|folder| format!("-I{}", folder.display())));
    let unit = NvrtcProgram::new(&text)?;
    for name in kernels.iter().chain(&symbols) {
        unit.ask_for(name)?;
    }
    if let Err(error) = unit.compile(&options) {
        // The source is not to blame if NVRTC cannot build even nothing.
        return Err(match NvrtcProgram::new(&frontend::NVRTC_PRELUDE)?.compile(&options[..1]) {
            Err(own) => BackendError::Unavailable(format!(
                "{} cannot build portproof's own header; install nvcc, or a newer toolkit: {own}",
                compiler.name
            )),
            Ok(()) => error,
        });
    }
    let lowered = |names: Vec<String>| {
        names
            .into_iter()
            .map(|name| unit.lowered(&name).map(|low| (name, low)))
            .collect::<Result<Vec<_>, _>>()
    };
    Ok(Compiled {
        cubin: unit.cubin()?,
        kernels: lowered(kernels)?,
        symbols: lowered(symbols)?,
        known_kernels: code.kernels,
        compiler,
    })
}

/// With the prelude's names for what NVRTC has otherwise than nvcc. Macros would also reach into the toolkit's headers.
fn redirected(text: &str) -> String {
    const NAMES: &str =
        "int64_t uint64_t intptr_t uintptr_t intmax_t uintmax_t pow isnan isinf isfinite signbit";
    let mut editor = Editor::new(text);
    for at in 0..editor.len() {
        let is_qualified = editor.before(at) == "::" && listed("thrust cub", editor.before(at - 1));
        if listed(NAMES, editor.at(at)) && !is_qualified {
            let name = format!("portproof_nvcc_{}", editor.at(at));
            editor.set(at, name);
        }
    }
    editor.render()
}

fn math_flags(math: Math) -> &'static [&'static str] {
    match math {
        Math::Strict => &["--fmad=false", "--prec-div=true", "--prec-sqrt=true", "--ftz=false"],
        Math::Default => &[],
        Math::Fast => &["--use_fast_math"],
    }
}

/// Others are for host code or for the build's files, or have been applied to the sources.
fn is_passed_on(flag: &Flag) -> bool {
    match flag.effect {
        Effect::Harmless => listed(
            "maxrregcount restrict Xptxas ptxas-options extra-device-vectorization G lineinfo",
            &flag.name,
        ),
        // An older standard cannot build the tables of signatures, and C++17 gives its programs the same meaning.
        Effect::Target => flag.name == "std" && flag.value == "c++20",
        Effect::Rounding | Effect::Unknown | Effect::Word => true,
    }
}

/// Where `cuda_fp16.h` and its kin are. NVRTC has no search path of its own.
fn toolkit_headers() -> impl Iterator<Item = PathBuf> {
    let include = nvcc::toolkit().join("include");
    [include.join("cccl"), include].into_iter().filter(|folder| folder.is_dir())
}

/// The NVRTC of the toolkit. Once it is loaded, cudarc then finds that by its name.
static TOOLKITS_NVRTC: LazyLock<Option<libloading::Library>> = LazyLock::new(|| {
    let folders = ["lib64", "lib"].map(|folder| nvcc::toolkit().join(folder));
    let paths =
        folders.iter().flat_map(|folder| ["libnvrtc.so.13", "libnvrtc.so.12"].map(|name| folder.join(name)));
    // SAFETY: NVRTC's initialisers have no conditions.
    paths.into_iter().find_map(|path| unsafe { libloading::Library::new(path) }.ok())
});

fn nvrtc_name(architecture: &str, driver_major: i32) -> Result<String, BackendError> {
    LazyLock::force(&TOOLKITS_NVRTC);
    // SAFETY: this only tries to load the library. cudarc panics on any other call without it.
    if !unsafe { sys::is_culib_present() } {
        return Err(BackendError::Unavailable(
            "NVRTC (libnvrtc.so, version 12 or 13) was not found; install the CUDA toolkit, \
             and name its folder in CUDA_HOME"
                .into(),
        ));
    }
    let (mut major, mut minor) = (0, 0);
    // SAFETY: NVRTC writes two integers.
    unsafe { sys::nvrtcVersion(&raw mut major, &raw mut minor) }.result()?;
    if major > driver_major {
        return Err(BackendError::Unavailable(format!(
            "NVRTC is version {major}.{minor}, but the driver runs only CUDA {driver_major}; \
             update the driver, or put an older toolkit first in LD_LIBRARY_PATH"
        )));
    }
    let mut count = 0;
    // SAFETY: NVRTC writes one integer.
    unsafe { sys::nvrtcGetNumSupportedArchs(&raw mut count) }.result()?;
    let mut supported = vec![0; count.max(0) as usize];
    // SAFETY: the list has the length that NVRTC just gave.
    unsafe { sys::nvrtcGetSupportedArchs(supported.as_mut_ptr()) }.result()?;
    if supported.iter().all(|number| format!("sm_{number}") != architecture) {
        return Err(BackendError::Unavailable(format!(
            "NVRTC {major}.{minor} cannot build for this card ({architecture}); name a toolkit that can in CUDA_HOME"
        )));
    }
    Ok(format!("NVRTC {major}.{minor}"))
}

impl From<result::NvrtcError> for BackendError {
    fn from(error: result::NvrtcError) -> Self {
        Self::Fault(format!("NVRTC failed with {:?}", error.0))
    }
}

pub(super) fn c_string(text: &str) -> Result<CString, BackendError> {
    CString::new(text).map_err(|_| BackendError::Build { log: "a name or flag holds a NUL character".into() })
}

/// An NVRTC program, valid from `new` until it is dropped.
struct NvrtcProgram(sys::nvrtcProgram);

impl NvrtcProgram {
    fn new(text: &str) -> Result<Self, BackendError> {
        Ok(Self(result::create_program(&c_string(text)?, Some(c"<portproof>"))?))
    }

    /// Has a template instantiated, and the mangled name kept.
    fn ask_for(&self, name: &str) -> Result<(), BackendError> {
        let address = c_string(&redirected(&kernel_names::address(name)))?;
        // SAFETY: the program is valid, and NVRTC copies the string.
        Ok(unsafe { sys::nvrtcAddNameExpression(self.0, address.as_ptr()) }.result()?)
    }

    fn compile(&self, options: &[String]) -> Result<(), BackendError> {
        let options = options.iter().map(|option| c_string(option)).collect::<Result<Vec<_>, _>>()?;
        // SAFETY: the program is valid.
        if unsafe { result::compile_program(self.0, &options) }.is_ok() {
            return Ok(());
        }
        // SAFETY: the program is valid.
        let log = unsafe { result::get_program_log(self.0) }?;
        let log = String::from_utf8_lossy(bytemuck::cast_slice(&log));
        Err(BackendError::Build { log: log.trim_end_matches('\0').to_owned() })
    }

    fn lowered(&self, name: &str) -> Result<CString, BackendError> {
        let address = c_string(&redirected(&kernel_names::address(name)))?;
        let mut lowered = std::ptr::null();
        // SAFETY: the program is valid and compiled.
        unsafe { sys::nvrtcGetLoweredName(self.0, address.as_ptr(), &raw mut lowered) }.result()?;
        // SAFETY: on success NVRTC points at a string that lives as long as the program.
        Ok(unsafe { CStr::from_ptr(lowered) }.to_owned())
    }

    fn cubin(&self) -> Result<Vec<u8>, BackendError> {
        let mut bytes = 0;
        // SAFETY: the program is valid and compiled.
        unsafe { sys::nvrtcGetCUBINSize(self.0, &raw mut bytes) }.result()?;
        let mut cubin = vec![0u8; bytes];
        // SAFETY: the buffer has the size that NVRTC just gave.
        unsafe { sys::nvrtcGetCUBIN(self.0, cubin.as_mut_ptr().cast()) }.result()?;
        Ok(cubin)
    }
}

impl Drop for NvrtcProgram {
    fn drop(&mut self) {
        // SAFETY: the program is valid, and is not used again.
        let _ = unsafe { result::destroy_program(self.0) };
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::device::probe::Probe;
    use crate::source::sources::Sources;

    /// Building needs a toolkit, but no GPU.
    fn has_toolkit(test: &str) -> bool {
        let is_there = Nvcc::find().is_some() && nvrtc_name("sm_90", 13).is_ok();
        if !is_there {
            assert!(std::env::var_os("PORTPROOF_REQUIRE_GPU").is_none(), "{test} needs the CUDA toolkit");
            let line = format!("SKIPPED {test}: there is no CUDA toolkit\n");
            std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes()).unwrap();
        }
        is_there
    }

    fn program(file: &Path, kernel: &str) -> Program {
        Program {
            sources: Sources { files: vec![file.into()], ..Sources::default() },
            flags: Vec::new(),
            math: Math::Strict,
            kernels: vec![kernel.into()],
            symbols: Vec::new(),
            probe: None,
        }
    }

    #[test]
    fn the_probe_of_the_maths_library_reaches_pow() {
        if !has_toolkit("the_probe_of_the_maths_library_reaches_pow") {
            return;
        }
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("k.cu");
        std::fs::write(&file, "__global__ void k(double* p) { *p = pow(*p, -4); }").unwrap();
        let [plain, moved] = [Probe::Flushed, Probe::MovedLibrary].map(|probe| {
            compile(&Program { probe: Some(probe), ..program(&file, "k") }, "sm_90", 13).unwrap().cubin.len()
        });
        assert!(moved > plain);
    }

    #[test]
    fn both_compilers_build_what_uses_the_names_of_the_c_library() {
        if !has_toolkit("both_compilers_build_what_uses_the_names_of_the_c_library") {
            return;
        }
        let sources = [
            "#include <cub/cub.cuh>\n#include <cstdint>\ntemplate <class T> __global__ void k(T* p) {
                 using Reduce = cub::BlockReduce<T, 64>; __shared__ typename Reduce::TempStorage room;
                 *p = Reduce(room).Sum(*p); }",
            "#include <cuda/std/limits>\n#include <cuda_pipeline.h>\n#include <stdint.h>\n
             template <class T> __global__ void k(T* p) { *p = cuda::std::numeric_limits<T>::max() + isnan(pow(2.0f, 2)); }",
            "#include <stddef.h>\n#include <stdint.h>\ntypedef unsigned int uint;\nstruct S { char c; uint n; };
             template <class T> __global__ void k(T* p, uint2 v) { char room[offsetof(S, n)]; *p = sizeof room; }",
        ];
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("k.cu");
        for source in sources {
            std::fs::write(&file, source).unwrap();
            let by_nvcc = program(&file, "k<uint64_t>");
            let by_nvrtc = Program { probe: Some(Probe::Flushed), ..by_nvcc.clone() };
            for (program, compiler) in [(by_nvcc, "nvcc"), (by_nvrtc, "NVRTC")] {
                let compiled =
                    compile(&program, "sm_90", 13).unwrap_or_else(|error| panic!("{source}\n{error}"));
                assert!(compiled.compiler.name.starts_with(compiler), "{source}");
                assert!(compiled.kernels[0].1.to_str().unwrap().starts_with("_Z1kImE"), "{source}");
            }
        }
    }
}
