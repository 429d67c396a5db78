//! Drafts an application case: runs a command a few times in a copy of its folder, and sees what it writes.

mod filters;
mod kinds;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use toml_edit::{InlineTable, Value};

use self::kinds::Kind;
use super::program::{CHEAP_SECONDS, let_the_clock_tick};
use super::text;
use super::workspace::{Site, Workspace};
use crate::base::error::{Error, ErrorKind};
use crate::base::text::words::{counted, quoted};
use crate::case::application::{OutputSource, REFERENCE, SharedFolder, Side};
use crate::case::write::{self, CaseWriter};
use crate::case::{CommandLine, Limits, escaped};
use crate::device::backend::Math;
use crate::job::Runner;

const MOST_OUTPUTS: usize = 32;
/// The user is there to press Ctrl-C.
const TIMEOUT: Duration = Duration::from_secs(3600);
/// The time limit of a draft is this many times what its run took, since a port may run on a slower device.
const TIME_ROOM: f64 = 20.0;

pub(crate) struct Draft {
    pub text: String,
    pub outputs: Vec<String>,
    pub notes: Vec<String>,
    /// What the user must confirm. The draft is `unproven` if there is anything.
    pub guesses: Vec<String>,
}

/// Standard output, or a file by its path in the folder.
struct Candidate {
    file: Option<PathBuf>,
    kind: Kind,
    /// From each run, if it is text.
    texts: Vec<String>,
}

/// `to_folder` is the way from the case file to `folder`, if they are apart.
pub(crate) fn draft(
    folder: &Path,
    to_folder: Option<&Path>,
    build: Option<&str>,
    words: &[String],
    runner: &Runner,
) -> Result<Draft, Error> {
    let side = Side {
        name: REFERENCE.into(),
        build: build.map(|line| CommandLine::Shell(line.into())),
        command: CommandLine::Words(words.iter().map(|word| escaped(word)).collect()),
        params: Default::default(),
        takes_flags: false,
        environment: Vec::new(),
    };
    let shared = SharedFolder { path: folder.into(), ..SharedFolder::default() };
    let site = Site {
        title: "the",
        folder: &shared,
        goldens: None,
        outputs: &[],
        timeout: TIMEOUT,
        tuning: None,
        runner,
    };
    let mut draft =
        Draft { text: String::new(), outputs: Vec::new(), notes: Vec::new(), guesses: Vec::new() };
    let (candidates, seconds) = observe(site, &side, &mut draft).map_err(|error| match error.kind {
        ErrorKind::NoVerdict => error,
        _ => Error::bad_input(error.message),
    })?;

    let mut writer = CaseWriter::new();
    let application = writer.table("application");
    if let Some(path) = to_folder {
        application["folder"] = path.display().to_string().into();
    }
    match build {
        Some(build) => application["build"] = build.into(),
        None => draft.notes.push(
            "with no `--build`, the program runs as it is: it has no strict mode, and its sources are not watched".into(),
        ),
    }
    application["command"] = write::array(words.iter().map(|word| escaped(word))).into();
    let mut unknown = String::new();
    for candidate in &candidates {
        let name = name_for(candidate, &draft.outputs);
        let mut entry = entry_for(&name, candidate, &mut draft);
        if candidate.kind == Kind::Unknown {
            entry.insert("type", "f32".into());
            unknown += &format!("# {name} = {entry}   # say its type\n");
        } else {
            writer.table("outputs")[&name] = entry.into();
        }
        draft.outputs.push(name);
    }
    writer.table("outputs").set_implicit(false);
    if TIME_ROOM * seconds > f64::from(Limits::default().seconds.get()) {
        writer.table("limits")["seconds"] = ((TIME_ROOM * seconds).ceil() as i64).into();
    }
    if !draft.guesses.is_empty() {
        writer.set("unproven", draft.guesses.join("; "));
        writer.describe(
            "unproven",
            ["No port passes until you have looked at the outputs below, and deleted this line."],
        );
    }
    let example = "\n# [ports.sycl]\n# build = \"make -C sycl\"\n# command = \"sycl/app\"\n";
    draft.text = format!("{}{unknown}{example}", writer.text());
    Ok(draft)
}

/// Gives what every run wrote, and the time of the first.
fn observe(site: Site<'_>, side: &Side, draft: &mut Draft) -> Result<(Vec<Candidate>, f64), Error> {
    let leftovers = BTreeSet::new();
    let mut workspace = Workspace::build(site, side, Math::Default, &leftovers)?;
    let (time, trace) = workspace.run()?;
    let (start, read) = (Instant::now(), trace.map(|trace| trace.read).unwrap_or_default());
    let (changed, mut files): (Vec<PathBuf>, _) =
        workspace.written().into_iter().partition(|file| read.contains(file));
    if !changed.is_empty() {
        let names = quoted(changed.iter().map(|file| file.display()));
        draft.notes.push(format!(
            "it reads and then changes {names}; an output must be a new file, so have the command copy that"
        ));
    }
    files.retain(|file| {
        !file.iter().any(|step| step.as_encoded_bytes().starts_with(b".") || step == "__pycache__")
    });
    if files.len() > MOST_OUTPUTS {
        let rest = files.drain(..files.len() - MOST_OUTPUTS).count();
        draft.guesses.push(format!("it writes {} that are not listed", counted(rest, "more file")));
    }

    let path_of = |workspace: &Workspace<'_>, file: &Option<PathBuf>| match file {
        Some(file) => workspace.copy.path.join(file),
        None => workspace.path_of(&OutputSource::Stdout),
    };
    let mut candidates = Vec::new();
    for file in files.into_iter().map(Some).chain([None]) {
        if let Some(kind) = Kind::of(&path_of(&workspace, &file)) {
            candidates.push(Candidate { file, kind, texts: Vec::new() });
        }
    }
    let runs = if time.as_secs_f64() <= CHEAP_SECONDS { 3 } else { 2 };
    for run in 0..runs {
        if run > 0 {
            let_the_clock_tick(start);
            workspace.run()?;
        }
        for gone in candidates.extract_if(.., |it| !path_of(&workspace, &it.file).exists()) {
            let name = gone.file.unwrap_or_default();
            draft.notes.push(format!("only some runs write {}, so it is left out", name.display()));
        }
        for candidate in candidates.iter_mut().filter(|it| it.kind == Kind::Text) {
            candidate
                .texts
                .push(workspace.without_own_paths(&text::read(&path_of(&workspace, &candidate.file))?));
        }
    }
    if candidates.is_empty() {
        let others = String::from_iter(draft.notes.iter().map(|note| format!("\n{note}")));
        return Err(Error::bad_input(format!(
            "`{}` prints nothing, and writes no file in its folder, so there is nothing to compare{others}",
            side.command
        )));
    }
    Ok((candidates, time.as_secs_f64()))
}

fn name_for(candidate: &Candidate, taken: &[String]) -> String {
    let stem = candidate
        .file
        .as_deref()
        .and_then(Path::file_stem)
        .map_or("log".into(), |stem| stem.to_string_lossy());
    let mut name = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if name.starts_with(|c: char| c.is_ascii_digit()) {
        name.insert(0, '_');
    }
    let mut numbered = [name.clone()].into_iter().chain((2..).map(|number| format!("{name}_{number}")));
    numbered.find(|name| !taken.contains(name)).expect("there is no end to them")
}

fn entry_for(name: &str, candidate: &Candidate, draft: &mut Draft) -> InlineTable {
    let mut entry = InlineTable::new();
    match &candidate.file {
        Some(file) => entry.insert("file", escaped(&file.display().to_string()).into()),
        None => entry.insert("stdout", true.into()),
    };
    match candidate.kind {
        Kind::SelfDescribing => {}
        Kind::Named(scalar) => _ = entry.insert("type", scalar.name().into()),
        Kind::Guessed(scalar) => {
            entry.insert("type", scalar.name().into());
            draft.guesses.push(format!("the type of `{name}` is guessed from its values"));
        }
        Kind::Unknown => {
            draft.guesses.push(format!("`{name}` is commented out, since its type is not known"))
        }
        Kind::Text => {
            if candidate.file.is_some() {
                entry.insert("text", true.into());
            }
            let filters = filters::suggest(&candidate.texts);
            for (key, patterns) in [("ignore", &filters.ignore), ("mask", &filters.mask)] {
                if !patterns.is_empty() {
                    entry.insert(key, write::array(patterns.iter().map(|pattern| literal(pattern))));
                    draft.guesses.push(format!("`{key}` takes a part of `{name}` for times and the like"));
                }
            }
            if let Some(line) = filters.unexplained {
                draft.guesses.push(format!("line {line} of `{name}` differs between runs"));
            }
        }
    }
    if matches!(candidate.kind, Kind::Named(_) | Kind::Guessed(_)) {
        draft.notes.push(format!("give `{name}` its `shape`, and the report draws it as a picture"));
    }
    entry
}

/// In single quotes if it can be, where a backslash is itself.
fn literal(text: &str) -> Value {
    let parsed = format!("'{text}'").parse::<Value>().ok();
    parsed.filter(|value| value.as_str() == Some(text)).unwrap_or_else(|| text.into())
}
