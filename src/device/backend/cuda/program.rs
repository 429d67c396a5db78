//! Compiles CUDA source to machine code with NVRTC.

use std::ffi::{CStr, CString};
use std::path::PathBuf;

use cudarc::nvrtc::{result, sys};

use crate::device::backend::{Api, BackendError, Compiler, Math, Program, cxx, texture};
use crate::source::frontend;

/// Machine code, and for each kernel and symbol in it, its name in the source and in the module.
pub(super) struct Compiled {
    pub cubin: Vec<u8>,
    pub kernels: Vec<(String, CString)>,
    pub symbols: Vec<(String, CString)>,
    pub known_kernels: Vec<String>,
    pub compiler: Compiler,
}

pub(super) fn compile(
    program: &Program,
    architecture: &str,
    driver_major: i32,
) -> Result<Compiled, BackendError> {
    let name = compiler_name(driver_major)?;
    let mut code = frontend::device_code(&program.sources)?;
    code.text = program.probed(code.text, Api::Cuda)?;
    // A name that is certainly not there is left out, for the run to report where it is used.
    let among = |asked: &[String], known: &[String]| -> Vec<String> {
        let is_known =
            |name: &&String| known.iter().any(|k| k == name.split('<').next().unwrap_or(name).trim());
        asked.iter().filter(|name| !code.lists_are_complete || is_known(name)).cloned().collect()
    };
    let (kernels, symbols) = (among(&program.kernels, &code.kernels), among(&program.symbols, &code.symbols));
    // As options, defines such as `T` would reach into NVRTC's own header.
    let defines = program.sources.define_lines();
    let (references, tables) = (texture::references(&code.text), cxx::tables(&kernels, &symbols));
    // NVRTC cannot name a managed variable, and to a case it is a device variable like any other.
    let managed = "#undef __managed__\n#define __managed__ __device__\n";
    let text = format!("{}\n{managed}{references}{defines}{}{tables}", frontend::NVRTC_PRELUDE, code.text);

    let mut flags = vec![format!("--gpu-architecture={architecture}")];
    flags.extend(math_flags(program.math).iter().map(|&flag| flag.to_owned()));
    flags.extend(program.flags.iter().filter(|flag| !only_for_nvcc(flag)).cloned());
    let folders = program.sources.include_dirs.iter().cloned().chain(toolkit_headers());
    let options: Vec<String> =
        flags.iter().cloned().chain(folders.map(|folder| format!("-I{}", folder.display()))).collect();

    let unit = NvrtcProgram::new(&text)?;
    for name in kernels.iter().chain(&symbols) {
        unit.ask_for(name)?;
    }
    unit.compile(&options)?;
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
        compiler: Compiler { name, flags },
    })
}

fn math_flags(math: Math) -> &'static [&'static str] {
    match math {
        Math::Strict => &["--fmad=false", "--prec-div=true", "--prec-sqrt=true", "--ftz=false"],
        Math::Default => &[],
        Math::Fast => &["--use_fast_math"],
    }
}

/// Flags that people copy from their nvcc command line, and that NVRTC rejects or gets from us.
fn only_for_nvcc(flag: &str) -> bool {
    ["-O", "-arch", "--gpu-architecture", "-gencode", "-Xcompiler", "--expt-"]
        .iter()
        .any(|f| flag.starts_with(f))
}

/// Where `cuda_fp16.h` and its kin are. NVRTC has no search path of its own.
fn toolkit_headers() -> impl Iterator<Item = PathBuf> {
    let root = ["CUDA_HOME", "CUDA_PATH"].into_iter().find_map(std::env::var_os);
    let include = root.map_or("/usr/local/cuda".into(), PathBuf::from).join("include");
    [include.join("cccl"), include].into_iter().filter(|folder| folder.is_dir())
}

fn compiler_name(driver_major: i32) -> Result<String, BackendError> {
    // SAFETY: this only tries to load the library. cudarc panics on any other call without it.
    if !unsafe { sys::is_culib_present() } {
        return Err(BackendError::Unavailable(
            "NVRTC (libnvrtc.so, version 12 or 13) was not found; install the CUDA toolkit, \
             and add its lib64 folder to LD_LIBRARY_PATH"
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
        let address = c_string(&format!("&{name}"))?;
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
        let address = c_string(&format!("&{name}"))?;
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
