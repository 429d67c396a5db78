//! An application case: unchanged programs, and the outputs by which they are compared.

use std::collections::BTreeMap;
use std::path::PathBuf;

use regex::Regex;

use super::{CommandLine, InputSink, Needs, Params, Workload};
use crate::base::array::Scalar;
use crate::base::error::Error;
use crate::base::formats::{Format, OpenOptions};
use crate::device::backend::Device;
use crate::device::run::{Outcome, Run};

/// What results call the application itself. No port may have this name.
pub(crate) const REFERENCE: &str = "reference";

#[derive(Clone, Debug)]
pub(crate) struct Application {
    pub folder: SharedFolder,
    pub reference: Side,
    pub ports: Vec<Side>,
    pub outputs: Vec<Output>,
}

/// The folder of which each side gets a copy.
#[derive(Clone, Debug, Default)]
pub(crate) struct SharedFolder {
    pub path: PathBuf,
    /// Files and folders in it that are not copied.
    pub exclude: Vec<PathBuf>,
    /// Those whose compiled code is copied although the side has a build.
    pub keep: Vec<PathBuf>,
}

/// The reference or a port.
#[derive(Clone, Debug)]
pub(crate) struct Side {
    pub name: String,
    pub build: Option<CommandLine>,
    pub command: CommandLine,
    pub params: Params,
    /// Whether the compilers of its build are given the flags of each mode.
    pub takes_flags: bool,
    /// Variables that its commands get.
    pub environment: Vec<(&'static str, String)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Output {
    pub name: String,
    pub source: OutputSource,
    pub form: OutputForm,
    pub is_section: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum OutputSource {
    File(OutputFolder, PathBuf),
    Stdout,
    Stderr,
}

/// Where the path of an output starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum OutputFolder {
    /// The side's copy of the folder.
    Own,
    Outputs,
    Scratch,
}

#[derive(Clone, Debug)]
pub(crate) enum OutputForm {
    /// The options always have the format.
    Array(OpenOptions),
    Text(TextFilter),
}

/// What is left out of a text before it is compared.
#[derive(Clone, Debug, Default)]
pub(crate) struct TextFilter {
    /// A line in which one of these is found.
    pub ignore: Vec<Regex>,
    /// The parts of a line that one of these matches.
    pub mask: Vec<Regex>,
}

impl OutputFolder {
    /// How a case starts a path in it.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Own => "",
            Self::Outputs => "${outputs}/",
            Self::Scratch => "${scratch}/",
        }
    }
}

impl std::fmt::Display for OutputSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::File(folder, path) => write!(f, "{}{}", folder.prefix(), path.display()),
            Self::Stdout => f.write_str("standard output"),
            Self::Stderr => f.write_str("standard error"),
        }
    }
}

impl Output {
    /// All that decides what a golden stores of it. A text is stored whole, so its filter is no part of that.
    fn description(&self) -> String {
        let OutputForm::Array(options) = &self.form else { return format!("{} as text", self.source) };
        let details = [
            options.format.map(|format| format!("{format:?}").to_lowercase()),
            options.member.clone(),
            options.raw_scalar.map(Scalar::name).map(String::from),
            options.raw_shape.as_ref().map(|shape| format!("{shape:?}")),
            options.raw_big_endian.then(|| "big-endian".into()),
        ];
        format!("{} as {}", self.source, details.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }
}

impl Application {
    pub fn port(&self, name: &str) -> Option<&Side> {
        self.ports.iter().find(|side| side.name == name)
    }
}

/// An application launches its own kernels, so there is nothing to drive.
impl Workload for Application {
    fn needs(&self, _: Option<&str>, _: &Device) -> Needs {
        Needs { kernels: Vec::new(), symbols: Vec::new(), defines: Vec::new() }
    }

    fn drive(&self, _: Option<&str>, _: Run) -> Result<Outcome, Error> {
        Err(Error::bad_input("an application case has no kernels to launch"))
    }

    fn inputs(&self, _: &mut InputSink<'_>) -> Result<(), Error> {
        Ok(())
    }

    fn section_axes(&self, observation: &str) -> Option<[&'static str; 2]> {
        let output = self.outputs.iter().find(|output| output.name == observation)?;
        match &output.form {
            _ if output.is_section => Some(["x, in cells", "depth, in cells"]),
            OutputForm::Array(OpenOptions { format: Some(Format::Segy | Format::Su), .. }) => {
                Some(["trace", "sample"])
            }
            _ => None,
        }
    }

    fn settings(&self) -> BTreeMap<String, String> {
        let reference = &self.reference;
        let mut settings = BTreeMap::from([("command".to_owned(), format!("`{}`", reference.command))]);
        if let Some(build) = &reference.build {
            settings.insert("build".into(), format!("`{build}`"));
        }
        if !reference.takes_flags {
            settings.insert("key `math_flags`".into(), "false".into());
        }
        for output in &self.outputs {
            settings.insert(format!("output `{}`", output.name), output.description());
        }
        settings
    }
}
