//! Ports that are programs: they are given a folder of inputs, and fill a folder with observations.

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::Runner;
use super::spool;
use super::worker::ChildOutput;
use super::worker::{WorkerLog, how_it_ended};
use crate::base::array::Array;
use crate::base::error::{Error, ErrorKind};
use crate::base::files::{self, FileError};
use crate::base::formats::{self, OpenOptions, npy};
use crate::base::processes::kill_tree;
use crate::base::{digest, memory};
use crate::case::golden::{Recorded, RecordedRun};
use crate::case::{Case, CommandLine, PLACEHOLDERS, Param, Params, interpolate, variable_for};
use crate::device::backend::{Math, loader_environment};
use crate::device::run::{Observation, Progress, Timing, marks};

pub(crate) struct ProgramPort<'a> {
    pub name: &'a str,
    pub build: Option<&'a CommandLine>,
    pub command: &'a CommandLine,
    pub params: &'a Params,
    /// The inputs that hold marks in place of zeros.
    pub dirtied: &'a [String],
}

impl ProgramPort<'_> {
    /// Builds and runs it in new folders, so that nothing left by an earlier run can pass for its output.
    /// An observation that is still the input of its name need not be written, and then leaves `expected`.
    pub fn run(
        &self,
        case: &Case,
        math: Math,
        expected: &mut RecordedRun,
        to: &Path,
        runner: &Runner,
    ) -> Result<(Vec<Observation>, Timing), Error> {
        let root = files::scratch_folder()?;
        let [inputs, outputs, scratch] = ["inputs", "outputs", "scratch"].map(|name| root.path().join(name));
        for folder in [&inputs, &outputs, &scratch] {
            std::fs::create_dir(folder).map_err(FileError::writing(folder))?;
        }
        let mut unchanged = HashSet::new();
        case.workload.inputs(&mut |name, mut array| {
            if self.dirtied.iter().any(|dirtied| dirtied == name) {
                array.bytes = marks(&array.layout);
            }
            unchanged.insert((name.to_owned(), digest::of_values(&array)));
            npy::write(&inputs.join(format!("{name}.npy")), &array)?;
            Ok(files::write(&inputs.join(format!("{name}.raw")), &array.bytes)?)
        })?;
        files::write_with(&inputs.join("params.json"), |out| {
            Ok(serde_json::to_writer_pretty(out, self.params)?)
        })?;

        let mut values = self.params.clone();
        let texts = [
            inputs.display().to_string(),
            outputs.display().to_string(),
            scratch.display().to_string(),
            math.to_string(),
        ];
        values.extend(PLACEHOLDERS.map(str::to_owned).into_iter().zip(texts.map(Param::Text)));
        let execute = |line: &CommandLine, doing: &str| {
            (runner.watcher)(
                &format!("{} {}, {math}", case.title(), self.name),
                Progress { doing: doing.into(), fraction: None },
            );
            execute(line, &values, &case.folder, runner.timeout(case), runner.output)
        };
        self.build
            .map(|build| execute(build, "building"))
            .transpose()
            .map_err(|error| error.within("its build failed"))?;
        let seconds = execute(self.command, "running")?.as_secs_f64();
        let is_input = |Recorded { observation, sha256, .. }: &Recorded| {
            let is_field = observation.name.contains('.');
            unchanged.contains(&(observation.name.clone(), sha256.clone()))
                || is_field && !observation.written
        };
        let made = collect(&outputs, expected, &is_input, to)?;
        let keys: HashSet<String> = made.iter().map(Observation::key).collect();
        expected
            .observations
            .retain(|recorded| keys.contains(&recorded.observation.key()) || !is_input(recorded));
        Ok((made, Timing { seconds, ..Timing::default() }))
    }
}

/// What runs `line` in `folder`, with `values` for its placeholders and variables; and its words.
pub(crate) fn command_in(
    folder: &Path,
    line: &CommandLine,
    values: &Params,
) -> Result<(Command, Vec<String>), Error> {
    let words = match line {
        CommandLine::Shell(line) => vec!["sh".into(), "-c".into(), line.clone()],
        CommandLine::Words(words) => words
            .iter()
            .map(|word| interpolate(word, values))
            .collect::<Result<_, _>>()
            .map_err(Error::bad_input)?,
    };
    let folder = std::path::absolute(folder.join(".")).map_err(FileError::reading(folder))?;
    let mut command =
        Command::new(if words[0].contains('/') { folder.join(&words[0]) } else { (&words[0]).into() });
    command.args(&words[1..]).current_dir(&folder).envs(loader_environment()).stdin(Stdio::null());
    command.envs(values.iter().map(|(name, value)| (variable_for(name), value.to_string())));
    Ok((command, words))
}

fn execute(
    line: &CommandLine,
    values: &Params,
    folder: &Path,
    timeout: Duration,
    output: ChildOutput,
) -> Result<Duration, Error> {
    let (mut command, words) = command_in(folder, line, values)?;
    let fault = |message: String| Error::new(ErrorKind::Fault, message);
    let cannot = |error: io::Error| fault(format!("cannot run `{}`: {error}", words[0]));
    let log =
        WorkerLog::new(output).and_then(|log| log.attach(&mut command).map(|()| log)).map_err(cannot)?;
    let start = Instant::now();
    let mut child = command.spawn().map_err(cannot)?;
    while start.elapsed() < timeout {
        match child.try_wait().map_err(cannot)? {
            Some(status) if status.success() => return Ok(start.elapsed()),
            Some(status) if log.shows_lack_of_memory(status) => {
                return Err(memory::ran_out(&format!("`{}`", words[0]), status));
            }
            Some(status) => {
                return Err(fault(format!("`{}` {}{}", words[0], how_it_ended(status), log.tail())));
            }
            None => std::thread::sleep(Duration::from_millis(2)),
        }
    }
    kill_tree(&mut child);
    let message = format!(
        "`{}` did not end within {} s; if it is only slow, raise --timeout",
        words[0],
        timeout.as_secs()
    );
    Err(Error::new(ErrorKind::Timeout, message))
}

/// Moves what the program wrote to the spool, as the observations that the reference made.
fn collect(
    outputs: &Path,
    expected: &RecordedRun,
    is_input: &dyn Fn(&Recorded) -> bool,
    to: &Path,
) -> Result<Vec<Observation>, Error> {
    let mut made = Vec::new();
    for recorded in &expected.observations {
        let Observation { name, index, .. } = &recorded.observation;
        let times = expected.observations.iter().filter(|other| other.observation.name == *name).count();
        // After the last expected one, look for one more.
        for index in *index..=index + usize::from(index + 1 == times) {
            let observation = Observation { index, ..recorded.observation.clone() };
            let stems =
                [observation.key()].into_iter().chain((times == 1 && index == 0).then(|| name.clone()));
            let mut paths = stems
                .flat_map(|stem| ["npy", "raw"].map(|extension| outputs.join(format!("{stem}.{extension}"))));
            match paths.find(|path| path.exists()) {
                Some(path) => spool(to, &observation, &read_output(&path, recorded)?)?,
                None if index == times || is_input(recorded) => continue,
                None => {
                    let stem = if times == 1 { name.clone() } else { observation.key() };
                    return Err(Error::new(
                        ErrorKind::Fault,
                        format!("it wrote neither {stem}.npy nor {stem}.raw to its outputs folder"),
                    ));
                }
            }
            made.push(observation);
        }
    }
    Ok(made)
}

fn read_output(path: &Path, recorded: &Recorded) -> Result<Array, Error> {
    let layout = &recorded.layout;
    let options = OpenOptions {
        raw_scalar: Some(layout.scalar),
        raw_shape: Some(layout.shape.clone()),
        ..OpenOptions::default()
    };
    let mut array =
        formats::read(path, &options).map_err(|error| Error::new(ErrorKind::Fault, error.to_string()))?;
    if array.layout.shape == [layout.elements()] {
        array.layout.shape.clone_from(&layout.shape);
    }
    Ok(array)
}
