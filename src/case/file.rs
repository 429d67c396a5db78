//! The case file as it is written. These types are also its JSON Schema, and their comments its help.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Expect;
use super::params::Param;
use super::syntax::{At, OneOrMany, TextOr};
use crate::base::formats::Format;
use crate::base::verdict::Tolerance;

pub(super) const FORMAT: i64 = 1;

pub(super) type Table<T> = BTreeMap<At<String>, T>;

/// A table's entries in the order in which they were written.
pub(super) fn in_order<T>(table: &Table<T>) -> Vec<(&At<String>, &T)> {
    let mut entries: Vec<_> = table.iter().collect();
    entries.sort_by_key(|(key, _)| key.span.start);
    entries
}

/// A portproof case: CUDA source and a run of its kernels, or an application; and the ports to compare with it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "portproof case")]
pub(super) struct CaseFile {
    /// The version of this file format.
    #[schemars(range(min = 1, max = 1))]
    #[expect(dead_code, reason = "it is read first, on its own")]
    pub format: i64,
    /// Why the case may not be what the application does. While it is here, `check` passes no port.
    pub unproven: Option<String>,
    /// What the case does not cover. Every `check` prints these.
    #[serde(default)]
    pub gaps: Vec<String>,
    /// Kernels that the program launched and the case cannot vouch for, each with the cause.
    /// No port passes until `[unchecked]` lists them.
    #[serde(default)]
    pub uncaptured: BTreeMap<String, String>,
    #[serde(default)]
    pub unchecked: Unchecked,
    /// A whole program as the reference, in place of `source` and `run`.
    pub application: Option<At<ApplicationEntry>>,
    /// What the application and its ports write, and are compared by.
    #[serde(default)]
    pub outputs: Table<OutputEntry>,
    /// The CUDA source. Several files are compiled as one.
    pub source: Option<OneOrMany<At<String>>>,
    /// Folders to search for headers. Ports search them too.
    #[serde(default)]
    pub include_dirs: OneOrMany<At<String>>,
    /// Macros for the source and the ports. `${name}` stands for a parameter.
    #[serde(default)]
    pub defines: Table<At<Param>>,
    /// The flags that the CUDA source is compiled with.
    #[serde(default)]
    pub flags: OneOrMany<At<String>>,
    /// Rhai lines that come before `run`, and before the script of each port that has its own.
    pub setup: Option<At<String>>,
    /// The Rhai script that launches the kernels.
    pub run: Option<At<String>>,
    /// A workload that is built into portproof, in place of `run`.
    pub workload: Option<At<String>>,
    /// Kernels whose names the script computes after it has read a result.
    #[serde(default)]
    pub kernels: Vec<String>,
    /// Constants for the script, shapes and defines. `--set` overrides them.
    #[serde(default)]
    pub params: Table<Param>,
    /// More values for the parameters, each set checked beside the default ones.
    #[serde(default)]
    pub sets: Table<Table<At<Param>>>,
    /// Structs, each as its fields in order: `{ n = "i32", weights = "f32[5]", u = "f32*", image = "texture" }`.
    #[serde(default)]
    pub structs: Table<Table<At<String>>>,
    /// Device memory, by name.
    #[serde(default)]
    pub buffers: Table<BufferEntry>,
    /// The `__constant__` and `__device__` variables that the run sets or reads.
    #[serde(default)]
    pub symbols: Table<BufferEntry>,
    /// The ports, each as a source file or a table. With none, the source is migrated on the fly.
    #[serde(default)]
    pub ports: Table<TextOr<PortEntry>>,
    /// What is expected of a port that does not say.
    #[serde(default)]
    pub expect: Expect,
    /// Limits of your own, by observation, in place of the measured ones.
    #[serde(default)]
    pub tolerances: Table<Tolerance>,
    /// The observation that is the run's result. Its PSNR is shown, and it must not be all zero.
    pub result: Option<At<String>>,
    /// The folder for goldens; `golden` if not given.
    pub golden: Option<String>,
    #[serde(default)]
    pub limits: Limits,
    #[serde(default)]
    pub bench: BenchEntry,
}

/// The reference of an application case.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ApplicationEntry {
    /// A command that builds the program: a list of words, or a shell line.
    pub build: Option<TextOr<Vec<At<String>>>>,
    /// The command that runs it.
    pub command: TextOr<Vec<At<String>>>,
    /// Whether the build's compilers are given the flags of strict and fast mode; true if not given.
    pub math_flags: Option<bool>,
    /// The folder of which each side gets a copy to build and run in; the case's own if not given.
    pub folder: Option<At<String>>,
    /// Files and folders in it that are not copied.
    #[serde(default)]
    pub exclude: OneOrMany<At<String>>,
    /// Files and folders with compiled code that the builds need and do not make.
    #[serde(default)]
    pub keep: OneOrMany<At<String>>,
}

/// An array or a text that an application writes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct OutputEntry {
    /// A path in the folder, or one that starts with `${outputs}/` or `${scratch}/`.
    pub file: Option<At<String>>,
    /// Whether it is the program's standard output.
    #[serde(default)]
    pub stdout: bool,
    /// Whether it is the program's standard error.
    #[serde(default)]
    pub stderr: bool,
    /// The numbers of a raw file: i8 to i64, u8 to u64, f16, f32 or f64.
    #[serde(rename = "type")]
    pub element: Option<At<String>>,
    /// A raw file's extents, slowest first: numbers, or expressions of the parameters. One axis if not given.
    pub shape: Option<OneOrMany<At<Param>>>,
    /// The file's format, if its extension does not tell.
    pub format: Option<Format>,
    /// The array to take from an .npz file; all of them if not given.
    pub member: Option<String>,
    /// Whether a raw file is big-endian.
    #[serde(default)]
    pub big_endian: bool,
    /// Whether a report draws its last axis downward, as the depth of a seismic image.
    #[serde(default)]
    pub section: bool,
    /// Whether the file is text, if its extension does not tell.
    #[serde(default)]
    pub text: bool,
    /// Regular expressions. A line of text in which one is found is left out.
    #[serde(default)]
    pub ignore: OneOrMany<At<String>>,
    /// Regular expressions. The parts of a line that they match are left out.
    #[serde(default)]
    pub mask: OneOrMany<At<String>>,
}

/// What a pass makes no claim about. Every result lists these.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Unchecked {
    /// Kernels that the case need not launch, and that need not change memory.
    pub kernels: Vec<String>,
    /// Buffers that may be nearly all zero or NaN, and that are compared only where the script observes them.
    pub buffers: Vec<String>,
    /// Whether a script that steers by results may take many more or fewer launches with a port.
    pub launches: bool,
    /// Whether a golden may lack the buffers that the script does not observe, and dirty runs, as old ones do.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unobserved: bool,
}

impl Unchecked {
    /// A struct's field goes with its buffer.
    pub fn has_buffer(&self, observed: &str) -> bool {
        self.buffers.iter().any(|name| name == observed || Some(name.as_str()) == observed.split('.').next())
    }
}

/// What `bench` and `tune` time.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct BenchEntry {
    /// Values for the parameters on a GPU.
    pub gpu: Table<At<Param>>,
    /// Values for the parameters on any other device.
    pub cpu: Table<At<Param>>,
    /// With no GPU, how long the emulated reference may run at the timed size; 10 if not given.
    pub emulation_seconds: Option<u32>,
    /// What one launch of each kernel does, for the roofline.
    pub work: Table<WorkEntry>,
}

/// Numbers, or expressions of the parameters.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WorkEntry {
    /// Useful floating-point operations.
    pub flops: Option<At<Param>>,
    /// The fewest bytes that must move to and from the device's memory.
    pub bytes: Option<At<Param>>,
}

/// A buffer or symbol. It is zero unless given one of `file`, `fill`, `values`, `uniform` and `normal`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct BufferEntry {
    /// i8 to i64, u8 to u64, f16, bf16, f32, f64, a vector such as f32x4, or one of `structs`.
    /// A symbol may also be a pointer such as f32*, a texture or a surface.
    #[serde(rename = "type")]
    pub element: At<String>,
    /// Extents, slowest first: numbers, or expressions of the parameters. A file's own shape if not given.
    pub shape: Option<OneOrMany<At<Param>>>,
    /// A .npy, .npz, SEG-Y, SU or raw file.
    pub file: Option<At<String>>,
    /// The array to take from an .npz file; the one with the buffer's name if not given.
    pub member: Option<String>,
    /// The file's format, if its extension does not tell.
    pub format: Option<Format>,
    /// Whether a raw file is big-endian.
    #[serde(default)]
    pub big_endian: bool,
    /// One value for every element.
    pub fill: Option<At<Param>>,
    /// Every value, in order.
    pub values: Option<Vec<At<Param>>>,
    /// Seeded random values from the first bound to the second.
    pub uniform: Option<[At<Param>; 2]>,
    /// Seeded random values with this mean and standard deviation.
    pub normal: Option<[At<Param>; 2]>,
    /// Changes the random values. Buffers with different names differ already.
    pub seed: Option<At<Param>>,
}

/// OpenCL source, or a program.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PortEntry {
    /// The OpenCL source. Several files are compiled as one.
    pub source: Option<OneOrMany<At<String>>>,
    /// A program that reads the inputs and writes the observations: a list of words, or a shell line.
    pub command: Option<TextOr<Vec<At<String>>>>,
    /// A command that builds the program first.
    pub build: Option<TextOr<Vec<At<String>>>>,
    /// In an application case, whether the build's compilers are given the flags of strict and fast mode; true if not given.
    pub math_flags: Option<bool>,
    pub expect: Option<Expect>,
    #[serde(default)]
    pub include_dirs: OneOrMany<At<String>>,
    /// Macros for this port. Those that are numbers are constants in its script too.
    #[serde(default)]
    pub defines: Table<At<Param>>,
    /// OpenCL build options.
    #[serde(default)]
    pub flags: OneOrMany<At<String>>,
    /// The port's own script, which must make the same observations.
    pub run: Option<At<String>>,
    /// Which launch sequence of a built-in workload the port follows.
    pub sequence: Option<At<String>>,
    /// Leaves the port out on any device but a GPU, unless `--port` names it.
    #[serde(default)]
    pub gpu_only: bool,
    /// Leaves the port out on any device but a CPU, unless `--port` names it.
    #[serde(default)]
    pub cpu_only: bool,
    /// The port's own algorithm as CUDA source, which `bench` times beside it. It takes the port's defines and script.
    pub cuda: Option<OneOrMany<At<String>>>,
    /// Kernels whose names the port's script computes after it has read a result.
    #[serde(default)]
    pub kernels: Vec<String>,
    /// The port's tuning parameters. `--set` overrides them.
    #[serde(default)]
    pub params: Table<Param>,
    /// For some of those parameters, the values that `tune` may try.
    #[serde(default)]
    pub tune: Table<Vec<At<Param>>>,
    /// What one launch of each of the port's kernels does, where that is not what `[bench.work]` says.
    #[serde(default)]
    pub work: Table<WorkEntry>,
    /// Buffers of the port's own script, beside or in place of the case's.
    #[serde(default)]
    pub buffers: Table<BufferEntry>,
}

/// Bounds that stop a run that would never end.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    /// How long a run may show no progress.
    pub seconds: std::num::NonZeroU32,
    /// Steps of the script, counting each element that it reads.
    pub operations: u64,
    pub launches: u64,
    /// Calls that read values back, write, fill or copy.
    pub transfers: u64,
    pub observations: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            seconds: const { std::num::NonZeroU32::new(60).unwrap() },
            operations: 30_000_000,
            launches: 1_000_000,
            transfers: 20_000,
            observations: 5_000,
        }
    }
}

/// The JSON Schema of a case file.
pub(crate) fn schema() -> schemars::Schema {
    schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<CaseFile>()
}
