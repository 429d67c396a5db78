//! One side, built in one mode, in folders of its own. Every run starts from the state that the build left.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::flags::{self, Supply};
use super::folder::{self, CompiledCode, Listing, PrivateCopy, Stamp};
use super::loops::{self, LoopLog};
use super::process::{Execution, Step, Streams};
use super::provenance::LoaderLog;
use super::reads::ReadWatch;
use crate::base::error::{Error, ErrorKind};
use crate::base::files;
use crate::base::text::words::quoted;
use crate::case::application::{Output, OutputFolder, OutputSource, SharedFolder, Side};
use crate::case::{CommandLine, PLACEHOLDERS, Param, Params};
use crate::device::backend::Math;
use crate::device::run::Progress;
use crate::job::{Runner, command_in};

/// A build may take this many times as long as a run.
const BUILD_TIME_FACTOR: u32 = 10;

/// What is the same for every side and mode.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub title: &'a str,
    pub folder: &'a SharedFolder,
    pub goldens: Option<&'a Path>,
    pub outputs: &'a [Output],
    pub timeout: Duration,
    /// The file with what `tune` has stored for directive loops.
    pub tuning: Option<&'a Path>,
    pub runner: &'a Runner,
}

pub(super) struct Workspace<'a> {
    site: Site<'a>,
    pub side: &'a Side,
    pub math: Math,
    /// Files in the folder that an earlier run of the reference may have left there.
    leftovers: &'a BTreeSet<String>,
    _root: TempDir,
    /// It holds the copy, and the folders of the placeholders.
    pub work: PathBuf,
    /// It holds what the side is not meant to see.
    own: PathBuf,
    pub copy: PrivateCopy,
    streams: Streams,
    /// From the copy until the end of the first run.
    watch: Option<ReadWatch>,
    /// Of `work`, before and after the build.
    copied: Listing,
    pub built: Listing,
    pub supply: Option<Supply>,
}

/// What the first run of a workspace showed.
pub(super) struct Trace {
    /// By their paths in the folder.
    pub read: BTreeSet<PathBuf>,
    pub loaded: LoaderLog,
}

/// Trouble with portproof's own folders is never a port's.
fn in_scratch(error: io::Error) -> Error {
    Error::new(ErrorKind::NoVerdict, format!("cannot prepare a copy of the folder in TMPDIR: {error}"))
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

impl<'a> Workspace<'a> {
    pub fn build(
        site: Site<'a>,
        side: &'a Side,
        math: Math,
        leftovers: &'a BTreeSet<String>,
    ) -> Result<Self, Error> {
        let mut workspace = Self::copied(site, side, math, leftovers)?;
        let has_flags = side.takes_flags && side.build.is_some() && math != Math::Default;
        if has_flags {
            let supply = Supply::new(workspace.own.join("flags"), math, &workspace.path()?);
            workspace.supply = Some(supply.map_err(in_scratch)?);
        }
        match workspace.run_build() {
            Ok(()) => Ok(workspace),
            Err(error) if error.kind == ErrorKind::Build && has_flags => {
                drop(workspace);
                Self::copied(site, side, math, leftovers)?.run_build()?;
                let advice = "`math_flags = false` beside its `build` leaves the flags to you";
                let message = format!("it builds, but not with the flags of {math} mode: {error}\n{advice}");
                Err(Error::new(ErrorKind::Unsupported, message))
            }
            Err(error) => Err(error),
        }
    }

    fn copied(
        site: Site<'a>,
        side: &'a Side,
        math: Math,
        leftovers: &'a BTreeSet<String>,
    ) -> Result<Self, Error> {
        let root = files::scratch_folder().map_err(|error| in_scratch(io::Error::other(error)))?;
        let top = root.path().canonicalize().map_err(in_scratch)?;
        let (work, own) = (top.join("work"), top.join("own"));
        let prepare = || {
            for name in ["inputs", "outputs", "scratch", "copy"] {
                fs::create_dir_all(work.join(name))?;
            }
            fs::write(work.join("inputs/params.json"), serde_json::to_vec_pretty(&side.params)?)?;
            fs::create_dir_all(own.join("bin"))?;
            fs::create_dir(own.join("loader"))?;
            site.runner
                .worker
                .iter()
                .try_for_each(|us| std::os::unix::fs::symlink(us, own.join("bin/portproof")))
        };
        prepare().map_err(in_scratch)?;
        let compiled = if side.build.is_some() { CompiledCode::LeftOut } else { CompiledCode::Copied };
        let copy = PrivateCopy::new(site.folder, site.goldens, compiled, &work.join("copy"))?;
        let mut workspace = Self {
            site,
            side,
            math,
            leftovers,
            _root: root,
            streams: Streams::in_folder(&own),
            work,
            own,
            copy,
            watch: None,
            copied: Listing::new(),
            built: Listing::new(),
            supply: None,
        };
        for name in leftovers {
            workspace.remove_inside(&workspace.copy.path.join(name))?;
        }
        workspace.remove_outputs()?;
        workspace.copied = folder::list(&workspace.work);
        workspace.watch = Some(ReadWatch::start(&workspace.copy));
        Ok(workspace)
    }

    fn run_build(&mut self) -> Result<(), Error> {
        if let Some(build) = &self.side.build {
            let mut command = self.command(build)?;
            command.envs(self.supply.iter().flat_map(|supply| supply.environment.clone()));
            self.execute(Step::Build, build, command, Duration::ZERO)
                .map_err(|error| error.within("its build failed"))?;
            // A build may run a test that writes them.
            self.remove_outputs()?;
        }
        self.built = folder::list(&self.work);
        Ok(())
    }

    /// Gives the wall time, and for the first run of a build what that touched. The outputs stay until the next run.
    pub fn run(&mut self) -> Result<(Duration, Option<Trace>), Error> {
        self.run_with(&[], Duration::ZERO)
    }

    /// The same, with more variables and more time.
    pub fn run_with(
        &mut self,
        variables: &[(&str, String)],
        more_time: Duration,
    ) -> Result<(Duration, Option<Trace>), Error> {
        if self.watch.is_none() && !self.restore().map_err(in_scratch)? {
            *self = Self::build(self.site, self.side, self.math, self.leftovers)?;
        }
        let (mut command, log) = (self.command(&self.side.command)?, self.own.join("loader"));
        remove(&self.own.join("loops")).map_err(in_scratch)?;
        command.env(loops::LOG, self.own.join("loops")).envs(variables.iter().cloned());
        let watch = self.watch.take();
        if watch.is_some() {
            LoaderLog::request(&mut command, &log);
        }
        let time = self.execute(Step::Run, &self.side.command, command, more_time)?;
        Ok((time, watch.map(|watch| Trace { read: watch.finish(&self.copy), loaded: LoaderLog::read(&log) })))
    }

    /// Of the last run.
    pub fn loop_log(&self) -> LoopLog {
        LoopLog::read(&self.own.join("loops"))
    }

    /// Undoes what a run has done. It cannot if the run has changed something that the build made.
    fn restore(&mut self) -> io::Result<bool> {
        let now = folder::list(&self.work);
        for path in now.keys().filter(|path| !self.built.contains_key(*path)) {
            remove(path)?;
        }
        for (path, stamp) in self.built.iter_mut().filter(|(path, stamp)| now.get(*path) != Some(stamp)) {
            let inner = path.strip_prefix(&self.copy.path).unwrap_or(path);
            if self.copied.get(path) != Some(stamp) || !self.copy.files.contains_key(inner) {
                return Ok(false);
            }
            remove(path)?;
            folder::copy_file(&self.copy.original.join(inner), path)?;
            *stamp = Stamp::of(path).ok_or(io::ErrorKind::NotFound)?;
            self.copied.insert(path.clone(), *stamp);
        }
        Ok(true)
    }

    /// The files in the copy that the last run has written, by their paths in the folder.
    pub fn written(&self) -> Vec<PathBuf> {
        let is_written =
            |(path, stamp): &(PathBuf, Stamp)| *stamp != Stamp::Folder && self.built.get(path) != Some(stamp);
        let paths = folder::list(&self.copy.path).into_iter().filter(is_written);
        paths.filter_map(|(path, _)| Some(path.strip_prefix(&self.copy.path).ok()?.to_owned())).collect()
    }

    pub fn path_of(&self, source: &OutputSource) -> PathBuf {
        match source {
            OutputSource::File(OutputFolder::Own, path) => self.copy.path.join(path),
            OutputSource::File(OutputFolder::Outputs, path) => self.work.join("outputs").join(path),
            OutputSource::File(OutputFolder::Scratch, path) => self.work.join("scratch").join(path),
            OutputSource::Stdout => self.streams.stdout.clone(),
            OutputSource::Stderr => self.streams.stderr.clone(),
        }
    }

    /// Where the last run has left an output. A link may not put an older file in its place.
    pub fn find(&self, source: &OutputSource) -> Result<PathBuf, Error> {
        let fault = |message: String| Err(Error::new(ErrorKind::Fault, message));
        let OutputSource::File(..) = source else { return Ok(self.path_of(source)) };
        match self.path_of(source).canonicalize() {
            Ok(path) if !path.is_file() => fault(format!("{source} is not a plain file")),
            Ok(path)
                if path.starts_with(&self.work) && self.built.get(&path).copied() != Stamp::of(&path) =>
            {
                Ok(path)
            }
            Ok(_) => {
                fault(format!("{source} is a link to a file that the run did not write in its own folders"))
            }
            Err(_) => match quoted(self.written().iter().map(|path| path.display())) {
                others if others.is_empty() => fault(format!("it did not write {source}")),
                others => fault(format!("it did not write {source}, but {others}")),
            },
        }
    }

    /// A text without the names of this workspace's folders, which differ from run to run.
    pub fn without_own_paths(&self, text: &str) -> String {
        let mut text = text.replace(&*self.copy.path.to_string_lossy(), ".");
        for name in ["inputs", "outputs", "scratch"] {
            text = text.replace(&*self.work.join(name).to_string_lossy(), &format!("${{{name}}}"));
        }
        text
    }

    fn remove_outputs(&self) -> Result<(), Error> {
        let files = self.site.outputs.iter().filter(|output| matches!(output.source, OutputSource::File(..)));
        files.into_iter().try_for_each(|output| self.remove_inside(&self.path_of(&output.source)))
    }

    /// A build may have made a link to a folder of the user's, where nothing is ours to remove.
    fn remove_inside(&self, path: &Path) -> Result<(), Error> {
        match files::folder_of(path).canonicalize() {
            Ok(folder) if folder.starts_with(&self.work) => remove(path).map_err(in_scratch),
            _ => Ok(()),
        }
    }

    /// The values of the placeholders and parameters.
    pub fn values(&self) -> Params {
        let [inputs, outputs, scratch] =
            ["inputs", "outputs", "scratch"].map(|name| self.work.join(name).display().to_string());
        let texts = [inputs, outputs, scratch, self.math.to_string()].map(Param::Text);
        self.side
            .params
            .clone()
            .into_iter()
            .chain(PLACEHOLDERS.map(str::to_owned).into_iter().zip(texts))
            .collect()
    }

    /// The user's, after a folder in which `portproof` is this program.
    fn path(&self) -> Result<OsString, Error> {
        let given = env::var_os("PATH").unwrap_or("/usr/bin:/bin".into());
        let folders = [self.own.join("bin")].into_iter().chain(env::split_paths(&given));
        env::join_paths(folders).map_err(|error| in_scratch(io::Error::other(error)))
    }

    fn command(&self, line: &CommandLine) -> Result<Command, Error> {
        let (mut command, _) = command_in(&self.copy.path, line, &self.values())?;
        // A Makefile's `$(PWD)` would otherwise lead to the user's folder.
        command.env("PWD", &self.copy.path).env("PATH", self.path()?).envs(flags::variables(self.math));
        let tuning = self.site.tuning.and_then(|file| file.canonicalize().ok()).unwrap_or_default();
        command
            .env(loops::TUNING, tuning)
            .env_remove(loops::WATCH)
            .env_remove(loops::POISON)
            .env_remove(loops::TUNE_SECONDS);
        command.envs(self.side.environment.iter().cloned());
        Ok(command)
    }

    fn execute(
        &self,
        step: Step,
        line: &CommandLine,
        command: Command,
        more_time: Duration,
    ) -> Result<Duration, Error> {
        let Site { title, timeout, runner, .. } = self.site;
        let (doing, timeout) = match step {
            Step::Build => ("building", timeout * BUILD_TIME_FACTOR),
            Step::Run => ("running", timeout + more_time),
        };
        let progress = Progress { doing: doing.into(), fraction: None };
        (runner.watcher)(&format!("{title} {}, {}", self.side.name, self.math), progress);
        runner.require_time()?;
        let timeout =
            runner.deadline.map_or(timeout, |end| timeout.min(end.saturating_duration_since(Instant::now())));
        let execution = Execution { step, shown: line.to_string(), streams: &self.streams, timeout };
        execution.run(command).or_else(|error| {
            runner.require_time()?;
            Err(self.explained(error))
        })
    }

    /// Adds the cause, if a failure names something that the copy lacks.
    fn explained(&self, error: Error) -> Error {
        let mut message = self.without_own_paths(&error.message);
        let is_missed = |path: &&PathBuf| {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            let mut words = message.split(|c: char| !c.is_alphanumeric() && c != '_');
            // A linker calls libfft.a `-lfft`.
            let is_named = words.any(|word| {
                word == stem || Some(word) == stem.strip_prefix("lib").map(|it| format!("l{it}")).as_deref()
            });
            let is_absent =
                ["not found", "No such file", "cannot find", "No rule"].iter().any(|it| message.contains(it));
            is_named && is_absent && !self.copy.path.join(path).exists()
        };
        let missed = quoted(self.copy.left_out.iter().filter(is_missed).map(|path| path.display()));
        if !missed.is_empty() {
            message += &format!(
                "\nits copy of the folder lacks {missed}, so that an old build cannot pass\n\
                 have `build` make that, or list it as `keep` under [application]"
            );
        } else if message.contains("../") && message.contains("No such file") {
            message +=
                "\nit runs in a copy of the case's folder; `folder = \"..\"` under [application] copies more";
        }
        Error::new(error.kind, message)
    }
}
