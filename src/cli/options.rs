//! Options that several commands share.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::progress::Display;
use crate::base::error::{Error, ErrorKind};
use crate::base::share::Share;
use crate::case::Request;
use crate::case::builtin::Located;
use crate::job::Runner;

#[derive(clap::Args, Default, PartialEq)]
pub(super) struct CaseOptions {
    /// Override a parameter
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = assignment)]
    overrides: Vec<(String, String)>,
    /// Use only this parameter set; `default` is the one under [params]
    #[arg(long, value_name = "NAME")]
    param_set: Option<String>,
    /// Fail a run that shows no progress for this long [default: the case's, or 60]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<NonZeroU32>,
    /// Ignore what `tune` has stored
    #[arg(long)]
    untuned: bool,
}

pub(super) fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

impl CaseOptions {
    pub fn request(&self, case: &Located, ports: &[PortChoice]) -> Request {
        let port_files =
            ports.iter().filter_map(|port| Some((port.name.clone(), port.file.clone()?))).collect();
        Request {
            path: case.path.clone(),
            set: self.param_set.clone(),
            overrides: self.overrides.clone(),
            port_files,
            tuning: if self.untuned { None } else { case.tuning.clone() },
            tuned: None,
        }
    }

    pub fn runner(&self, display: &Display) -> Result<Runner, Error> {
        runner(display, self.timeout)
    }
}

pub(super) fn runner(display: &Display, timeout: Option<NonZeroU32>) -> Result<Runner, Error> {
    let lost = |error| Error::new(ErrorKind::NoVerdict, format!("cannot find the portproof binary: {error}"));
    Ok(Runner {
        worker: Some(std::env::current_exe().map_err(lost)?),
        timeout: timeout.map(|seconds| Duration::from_secs(seconds.get().into())),
        watcher: display.watcher(),
        ..Runner::in_process()
    })
}

#[derive(clap::Args)]
pub(super) struct ShareOption {
    /// Do only this share of the work; 1/1 is all of it
    #[arg(long, value_name = "I/N")]
    part: Option<Share>,
    /// Do only the share of the work that Slurm or mpirun gives this process, as --out does too
    #[arg(long)]
    split: bool,
}

impl ShareOption {
    /// `out` is the command's `--out`. A launcher's variables alone never leave work undone.
    pub fn share(&self, out: Option<&Path>) -> Result<Share, Error> {
        if let Some(part) = self.part {
            return Ok(part);
        }
        if self.split || out.is_some() {
            return Share::from_launcher();
        }
        if Share::from_launcher().is_ok_and(|share| !share.is_whole()) {
            eprintln!(
                "note: this process does all the work; with --split or --out it does the launcher's share"
            );
        }
        Ok(Share::WHOLE)
    }
}

/// `NAME`, `FILE.cl` or `NAME=FILE`.
#[derive(Clone)]
pub(super) struct PortChoice {
    pub name: String,
    file: Option<PathBuf>,
}

/// A source in another language is a file too, so that it gets advice.
fn is_file_name(text: &str) -> bool {
    text.contains('/')
        || [".cl", ".cpp", ".cc", ".cxx", ".hip", ".sycl"].iter().any(|ending| text.ends_with(ending))
}

impl std::str::FromStr for PortChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let named = if Path::new(text).is_file() { None } else { text.split_once('=') };
        let (name, file) = match named {
            Some((name, file)) => (name, Some(file)),
            None => (text, Some(text).filter(|text| is_file_name(text))),
        };
        match file {
            Some(file) if !Path::new(file).is_file() => Err(format!("there is no file {file}")),
            _ => Ok(Self { name: name.to_owned(), file: file.map(PathBuf::from) }),
        }
    }
}
