//! The settings that `tune` has stored, by port and device.

use std::fs::File;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::backend::{Api, Device};
use crate::case::{Case, Params, Request, Setting};
use crate::digest;
use crate::error::Error;
use crate::files::{self, FileError};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    #[serde(default)]
    tuned: Vec<Tuned>,
}

#[derive(Serialize, Deserialize)]
struct Tuned {
    port: String,
    /// Its name and platform.
    device: String,
    /// Of the port's text and headers. The setting passed its checks with that text, and is used with no other.
    source_sha256: String,
    #[serde(flatten)]
    setting: Setting,
    timed_at: Params,
    speedup: f64,
}

fn read(path: &Path) -> Result<Vec<Tuned>, Error> {
    if !path.exists() {
        return Ok(Vec::new());
    }
    let unusable =
        |why: String| Error::bad_input(format!("{}: {why}; delete it, or give `--untuned`", path.display()));
    let value: serde_json::Value =
        serde_json::from_str(&files::read_text(path)?).map_err(|error| unusable(error.to_string()))?;
    if value["format"].as_u64().is_some_and(|format| format > FORMAT.into()) {
        return Err(unusable("a newer portproof wrote it".into()));
    }
    Ok(Stored::deserialize(value).map_err(|error| unusable(error.to_string()))?.tuned)
}

fn source_sha256(case: &Case, port: &str) -> Result<String, Error> {
    let texts: String =
        case.code(Some(port))?.0.sources.closure()?.into_iter().map(|(_, text)| text).collect();
    Ok(digest::of_bytes(texts.as_bytes()))
}

/// How a port is to run on a device, and a note if something is stored for it.
pub(crate) fn stored(case: &Case, port: &str, device: &Device) -> Result<(Setting, Option<String>), Error> {
    let Some(path) = case.request.tuning.as_deref().filter(|_| device.api == Api::Opencl) else {
        return Ok(Default::default());
    };
    let Some(mut tuned) =
        read(path)?.into_iter().find(|tuned| tuned.port == port && tuned.device == device.to_string())
    else {
        return Ok(Default::default());
    };
    let choices = &case.port(port)?.tunables.choices;
    let is_offered =
        |(name, value)| choices.iter().any(|(known, values)| known == name && values.contains(value));
    if tuned.source_sha256 != source_sha256(case, port)? || !tuned.setting.params.iter().all(is_offered) {
        let note = format!(
            "the port has changed since it was tuned, so {} was not used; run `tune` again",
            path.display()
        );
        return Ok((Setting::default(), Some(note)));
    }
    tuned.setting.params.retain(|name, _| case.request.overrides.iter().all(|(given, _)| given != name));
    let note =
        (tuned.setting != Setting::default()).then(|| format!("tuned for this device: {}", tuned.setting));
    Ok((tuned.setting, note))
}

/// The request that loads a case with a port's parameters as `setting` has them.
pub(crate) fn request(case: &Case, port: &str, setting: &Setting) -> Request {
    let tuned = (!setting.params.is_empty()).then(|| (port.to_owned(), setting.params.clone()));
    Request { tuned, ..case.request.clone() }
}

/// Replaces what is stored for the port and device. The case's own setting needs no entry.
pub(super) fn store(
    path: &Path,
    case: &Case,
    port: &str,
    device: &Device,
    setting: &Setting,
    speedup: f64,
) -> Result<(), Error> {
    let folder = files::folder_of(path);
    // Another run may be storing its result for another device.
    let lock = || {
        std::fs::create_dir_all(folder)
            .and_then(|()| File::open(folder))
            .and_then(|file| file.lock().map(|()| file))
    };
    let _alone = lock().map_err(FileError::writing(path))?;
    let mut tuned = read(path)?;
    tuned.retain(|other| other.port != port || other.device != device.to_string());
    if *setting != Setting::default() {
        let (source_sha256, timed_at) = (source_sha256(case, port)?, case.params.clone());
        tuned.push(Tuned {
            port: port.into(),
            device: device.to_string(),
            source_sha256,
            setting: setting.clone(),
            timed_at,
            speedup,
        });
    } else if !path.exists() {
        return Ok(());
    }
    Ok(files::write_with(path, |out| {
        Ok(serde_json::to_writer_pretty(out, &Stored { format: FORMAT, tuned })?)
    })?)
}
