//! Builds OpenCL C source for one device.

use opencl3::context::Context;
use opencl3::device::Device as Handle;
use opencl3::program::Program as ClProgram;

use crate::device::backend::{Api, BackendError, Device, Math, Program};
use crate::device::probe::Probe;

/// The whole text of a program, and its build options.
pub(crate) struct Source {
    pub text: String,
    pub flags: Vec<String>,
}

impl Source {
    /// Defines and headers go into the text. Drivers disagree on quoting in build options, and some
    /// cache by the text alone, so that they would run an old build after a header changed.
    pub fn assemble(program: &Program, device: &Device) -> Result<Self, BackendError> {
        let mut text = String::new();
        let mut flags = Vec::new();
        match program.math {
            Math::Strict => text += "#pragma OPENCL FP_CONTRACT OFF\n",
            Math::Default => {}
            // CUDA's fast maths flushes denormals. The CPU runtimes keep them unless they are told apart.
            Math::Fast => flags.extend(["-cl-fast-relaxed-math", "-cl-denorms-are-zero"].map(str::to_owned)),
        }
        // nvcc rounds these correctly unless it is told not to.
        if program.math != Math::Fast && device.exact_divide_sqrt {
            flags.push("-cl-fp32-correctly-rounded-divide-sqrt".into());
        }
        if !program.flags.iter().any(|flag| flag.starts_with("-cl-std=")) {
            flags.push("-cl-std=CL1.2".into());
        }
        flags.extend(program.flags.iter().cloned());
        flags.extend((program.probe == Some(Probe::Flushed)).then(|| "-cl-denorms-are-zero".to_owned()));
        text += &program.sources.define_lines();
        let whole =
            program.sources.with_headers().map_err(|error| BackendError::Build { log: error.to_string() })?;
        crate::source::frontend::refuse_oversized_port(&program.sources)?;
        text += &program.probed(whole, Api::Opencl)?;
        Ok(Self { text, flags })
    }

    /// Builds the text with `more` after it. The error is the compiler's log.
    pub fn build(&self, context: &Context, more: &str) -> Result<ClProgram, String> {
        let text = format!("{}\n{more}", self.text);
        let mut program = ClProgram::create_from_source(context, &text).map_err(|error| error.to_string())?;
        let reporting = super::resources::reporting_option(Handle::new(context.default_device()));
        let options =
            format!("{} -cl-kernel-arg-info {reporting}", self.flags.join(" ")).trim_end().to_owned();
        match program.build(context.devices(), &options) {
            Ok(()) => Ok(program),
            Err(error) => {
                let log = program.get_build_log(context.default_device()).unwrap_or_default();
                Err(if log.trim().is_empty() { format!("{error} with the options `{options}`") } else { log })
            }
        }
    }

    /// Tells a device that lacks what the port needs from a port that is broken.
    pub fn blame(&self, log: String, device: &Device, handle: Handle) -> BackendError {
        let offered = handle.extensions().unwrap_or_default();
        let mut needed = self.text.lines().filter_map(enabled_extension);
        let names_it = |extension: &str| log.contains(extension);
        if let Some(lacking) =
            needed.find(|&name| !offered.split(' ').any(|has| has == name) && names_it(name))
        {
            BackendError::Unsupported(format!("the device lacks the extension {lacking}"))
        } else if !device.fp64 && (names_it("cl_khr_fp64") || names_it("double")) {
            BackendError::Unsupported("the device has no double precision".into())
        } else if names_it("size of kernel arguments exceeds") {
            let most = handle.max_parameter_size().unwrap_or_default();
            BackendError::Unsupported(format!(
                "a kernel's parameters take more than the device's {most} bytes"
            ))
        } else {
            BackendError::Build { log }
        }
    }
}

fn enabled_extension(line: &str) -> Option<&str> {
    let (name, state) = line.split_once("OPENCL EXTENSION")?.1.split_once(':')?;
    (state.trim().starts_with("enable") && name.trim() != "all").then(|| name.trim())
}
