//! What built a side, and where it ran, as far as its programs and the dynamic loader show it.
//!
//! A command's words prove nothing: `nvcc` may be portproof's stand-in, and `make` may call anything. So compilers are
//! read from the marks in the programs that ran. A runtime that was loaded need not have been used, and is called no more than loaded.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use object::{Object, ObjectSection};
use regex::bytes::Regex;

use super::flags::{Family, HIPCC, NVCC};
use crate::base::text::words::{distinct, listed};
use crate::device::backend::{Api, Selector};

/// How a program that `portproof cc` built is named among compilers.
pub(super) const MIGRATED: &str = "portproof's migration to OpenCL";
const CUDA_DRIVER: &str = "libcuda.so";
/// How the name of a library starts, and the runtime that it is.
const RUNTIMES: [(&str, &str); 11] = [
    ("libamdhip64.so", "HIP"),
    ("libsycl.so", "SYCL"),
    ("libacpp-rt.so", "AdaptiveCpp"),
    ("libze_intel_gpu.so", "Level Zero"),
    ("libomptarget.so", "OpenMP offloading"),
    ("libnvidia-opencl.so", "NVIDIA's OpenCL"),
    ("libamdocl64.so", "AMD's OpenCL"),
    ("libigdrcl.so", "Intel's OpenCL for GPUs"),
    ("libintelocl.so", "Intel's OpenCL for CPUs"),
    ("libRusticlOpenCL.so", "rusticl"),
    ("libpocl.so", "PoCL"),
];

/// What glibc's loader says of every process of a command. A static program is not in it.
#[derive(Default)]
pub(super) struct LoaderLog {
    /// As they were called, and so perhaps relative to a folder that is not known.
    pub programs: BTreeSet<PathBuf>,
    pub libraries: BTreeSet<PathBuf>,
}

impl LoaderLog {
    /// Has the command write one into the empty `folder`.
    pub fn request(command: &mut Command, folder: &Path) {
        command.env("LD_DEBUG", "files").env("LD_DEBUG_OUTPUT", folder.join("process"));
    }

    pub fn read(folder: &Path) -> Self {
        let mut log = Self::default();
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            for line in String::from_utf8_lossy(&fs::read(entry.path()).unwrap_or_default()).lines() {
                if let Some((_, program)) = line.split_once("transferring control: ") {
                    log.programs.insert(program.into());
                } else if let Some((_, library)) = line.split_once("calling init: ") {
                    log.libraries.insert(library.into());
                }
            }
        }
        log
    }

    fn has(&self, library: &str) -> bool {
        let mut names = self.libraries.iter().filter_map(|path| path.file_name()?.to_str());
        names.any(|name| name.starts_with(library))
    }

    /// The processor, and the runtimes that were loaded.
    pub fn place(&self) -> String {
        let cuda = self.has(CUDA_DRIVER).then(cuda_driver);
        let others =
            RUNTIMES.iter().filter(|(library, _)| self.has(library)).map(|(_, name)| name.to_string());
        match listed(cuda.into_iter().chain(others)) {
            runtimes if runtimes.is_empty() => processor(),
            runtimes => format!("{}, with {runtimes} loaded", processor()),
        }
    }
}

fn processor() -> String {
    let text = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model =
        text.lines().find(|line| line.starts_with("model name")).and_then(|line| line.split_once(':'));
    model
        .map_or_else(|| format!("a {} processor", std::env::consts::ARCH), |(_, name)| name.trim().to_owned())
}

fn cuda_driver() -> String {
    let devices = Selector::any(Api::Cuda).devices().unwrap_or_default();
    match devices.first() {
        Some(first) => {
            format!("CUDA's driver {} for {}", first.driver, listed(devices.iter().map(|it| &it.name)))
        }
        None => "CUDA's driver (which finds no GPU)".into(),
    }
}

/// The marks that compilers have left in programs.
#[derive(Default)]
pub(super) struct Marks {
    names: Vec<String>,
    /// The compilers among them that take their flags from a variable.
    pub families: Vec<&'static Family>,
}

impl Marks {
    pub fn of(programs: &[PathBuf]) -> Self {
        let mut marks = Self::default();
        for program in programs {
            marks.add(&fs::read(program).unwrap_or_default());
        }
        marks
    }

    fn add(&mut self, bytes: &[u8]) {
        let Ok(file) = object::File::parse(bytes) else { return };
        let find = |pattern: &str| {
            let found = Regex::new(pattern).expect("it is valid").captures(bytes)?;
            Some(String::from_utf8_lossy(found.iter().last()??.as_bytes()).into_owned())
        };
        if file.section_by_name(".nv_fatbin").is_some() {
            let version = find("Cuda compilation tools, release [0-9.]+, V([0-9.]+)");
            self.names.push(version.map_or("a CUDA compiler".into(), |version| format!("nvcc {version}")));
            self.families.push(&NVCC);
        } else if find("PORTPROOF_DEVICE=").is_some() {
            self.names.push(MIGRATED.into());
            self.families.push(&NVCC);
        }
        if file.section_by_name(".hip_fatbin").is_some() {
            self.names.push("a HIP compiler".into());
            self.families.push(&HIPCC);
        }
        let comment = file.section_by_name(".comment").and_then(|section| section.data().ok());
        let comment = String::from_utf8_lossy(comment.unwrap_or_default());
        let entries = comment.split('\0').filter(|entry| !entry.is_empty() && !entry.starts_with("Linker:"));
        let mut names: Vec<String> = entries.map(shortened).collect();
        // Every program has start-up code that GCC compiled.
        names.sort_by_key(|name| name.starts_with("GCC"));
        self.names.extend(names);
    }

    pub fn name(&self) -> String {
        if self.names.is_empty() {
            "compiler not known".into()
        } else {
            distinct(self.names.clone()).join(", ")
        }
    }
}

/// `GCC: (Debian 12.2.0-14) 12.2.0` is `GCC 12.2.0`.
fn shortened(entry: &str) -> String {
    let entry = entry.replace(char::is_control, " ");
    match (entry.starts_with("GCC: "), entry.rsplit_once(") "), entry.split_once(" (")) {
        (true, Some((_, version)), _) => format!("GCC {version}"),
        (false, _, Some((name, _))) => name.to_owned(),
        _ => entry,
    }
}
