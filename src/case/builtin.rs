//! The cases and workloads that come with portproof.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use tempfile::TempDir;

use crate::base::error::{Error, suggest};
use crate::base::files::{self, FileError};
use crate::case::{Params, Workload, rtm};

const REFERENCES: &str = "reference_cuda";

static FOLDERS: [(&str, Dir<'_>); 3] = [
    (REFERENCES, include_dir!("$CARGO_MANIFEST_DIR/reference_cuda")),
    ("ports", include_dir!("$CARGO_MANIFEST_DIR/ports")),
    ("golden", include_dir!("$CARGO_MANIFEST_DIR/golden")),
];

pub(crate) fn names() -> Vec<String> {
    FOLDERS[0].1.dirs().map(|case| case.path().display().to_string()).collect()
}

/// Whether `text` is that of a file of a built-in case or port.
pub(crate) fn holds(text: &str) -> bool {
    let folders = FOLDERS.iter().flat_map(|(_, top)| top.dirs().chain([top]));
    folders.flat_map(Dir::files).any(|file| file.contents() == text.as_bytes())
}

/// A case file on disk.
pub(crate) struct Located {
    pub path: PathBuf,
    /// The copy that a built-in case was unpacked to, which goes when this does.
    pub unpacked: Option<TempDir>,
    /// Where `tune` keeps its settings: beside a case file, and for a built-in case among the user's data.
    pub tuning: Option<PathBuf>,
}

const TUNING: &str = "tuning.json";

fn tuning_of_built_in(name: &Path) -> Option<PathBuf> {
    let folder = files::user_folder("XDG_DATA_HOME", ".local/share")?;
    Some(folder.join("portproof").join(name.with_extension(TUNING)))
}

/// Finds a case by its file, its folder, or a built-in name.
///
/// Inside a checkout of portproof a built-in name means the files there, so that an edited port is
/// never passed on the strength of the copy that was compiled in.
pub(crate) fn locate(case: &Path) -> Result<Located, Error> {
    let in_checkout = Path::new(REFERENCES).join(case).join("case.toml");
    let is_built_in = names().iter().any(|name| Path::new(name) == case);
    let depth = std::env::current_dir().map_or(0, |here| here.components().count());
    let checkouts =
        (0..depth).map(|up| std::iter::repeat_n("..", up).collect::<PathBuf>().join(&in_checkout));
    let mut candidates = [case.to_owned(), case.join("case.toml"), case.with_added_extension("toml")]
        .into_iter()
        .chain(is_built_in.then_some(checkouts).into_iter().flatten());
    if let Some(path) = candidates.find(|path| path.is_file()) {
        if path.extension().is_some_and(|extension| extension == "cu") {
            let shown = path.display();
            return Err(Error::bad_input(format!(
                "{shown} is source, not a case; `portproof init {shown}` writes its case"
            )));
        }
        let is_ours = is_built_in && path.ends_with(&in_checkout);
        let tuning = if is_ours { tuning_of_built_in(case) } else { Some(path.with_extension(TUNING)) };
        return Ok(Located { path, unpacked: None, tuning });
    }
    if !is_built_in {
        let (shown, names) = (case.display().to_string(), names());
        return Err(Error::bad_input(format!(
            "`{shown}` is neither a case file nor a built-in case{}",
            suggest(&shown, names)
        )));
    }
    let unpacked = files::scratch_folder()?;
    for (name, folder) in &FOLDERS {
        let root = unpacked.path().join(name);
        let unpack =
            |own: &Dir<'_>| std::fs::create_dir_all(root.join(case)).and_then(|()| own.extract(&root));
        folder.get_dir(case).map_or(Ok(()), unpack).map_err(FileError::writing(&root))?;
    }
    // Headers that several cases share lie beside their folders.
    for header in FOLDERS[0].1.files() {
        files::write(&unpacked.path().join(REFERENCES).join(header.path()), header.contents())?;
    }
    Ok(Located {
        path: unpacked.path().join(in_checkout),
        unpacked: Some(unpacked),
        tuning: tuning_of_built_in(case),
    })
}

/// A workload that is written in Rust.
pub(crate) struct BuiltInWorkload {
    /// The launch sequences that a port may follow in place of the reference's.
    pub sequences: &'static [&'static str],
    pub new: fn(&Params) -> Result<Box<dyn Workload>, Error>,
}

pub(crate) fn workload(name: &str) -> Result<BuiltInWorkload, Error> {
    match name {
        rtm::CASE => {
            Ok(BuiltInWorkload { sequences: &[rtm::FUSED, rtm::BLOCKED, rtm::WAVEFRONT], new: rtm::workload })
        }
        _ => Err(Error::bad_input(format!("there is no workload `{name}`{}", suggest(name, [rtm::CASE])))),
    }
}
