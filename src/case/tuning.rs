//! The settings that `tune` has stored, by port and device.

use std::fs::File;
use std::mem::discriminant;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::digest;
use crate::base::error::Error;
use crate::base::files::{self, FileError};
use crate::case::{Case, Params, Request, Setting};
use crate::device::backend::{Api, Device};

const FORMAT: u32 = 1;
/// How a result says that it comes from a stored setting.
pub(crate) const NOTE: &str = "tuned for this device";

#[derive(Serialize, Deserialize)]
struct StoredTuning {
    format: u32,
    #[serde(default)]
    tuned: Vec<Tuned>,
}

#[derive(Serialize, Deserialize)]
struct Tuned {
    port: String,
    /// Its name and platform.
    device: String,
    /// Of the port's text, its headers and the case file. The setting passed its checks with those, and is used with no others.
    source_sha256: String,
    #[serde(flatten)]
    setting: Setting,
    timed_at: Params,
    /// Whether the user had it stored though it could be checked only at the case's own sizes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    unchecked_size: bool,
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
    Ok(StoredTuning::deserialize(value).map_err(|error| unusable(error.to_string()))?.tuned)
}

fn source_sha256(case: &Case, port: &str) -> Result<String, Error> {
    let texts = case.code(Some(port))?.0.sources.closure()?.into_iter().map(|(_, text)| text);
    Ok(digest::of_bytes(texts.chain([files::read_text(&case.request.path)?]).collect::<String>().as_bytes()))
}

/// How a port is to run on a device, and a note if something is stored for it.
pub(crate) fn stored(case: &Case, port: &str, device: &Device) -> Result<(Setting, Option<String>), Error> {
    let untuned = || {
        let setting = fitted(case, port, device)?;
        let note = (setting != Setting::default()).then(|| format!("made to fit this device: {setting}"));
        Ok((setting, note))
    };
    let (Some(path), Api::Opencl) = (case.request.tuning.as_deref(), device.api) else { return untuned() };
    let Some(mut tuned) =
        read(path)?.into_iter().find(|tuned| tuned.port == port && tuned.device == device.to_string())
    else {
        return untuned();
    };
    let declared = &case.port(port)?.tunables.values;
    let is_declared =
        |(name, value)| declared.get(name).is_some_and(|own| discriminant(own) == discriminant(value));
    let is_sound = tuned.setting.params.iter().all(is_declared)
        && !tuned.setting.blocks.values().any(|block| block.contains(&0));
    if tuned.source_sha256 != source_sha256(case, port)? || !is_sound {
        let note = format!(
            "the port or the case has changed since it was tuned, so {} was not used; run `tune` again",
            path.display()
        );
        return Ok((untuned()?.0, Some(note)));
    }
    tuned.setting.params.retain(|name, _| case.request.overrides.iter().all(|(given, _)| given != name));
    let note = (tuned.setting != Setting::default()).then(|| format!("{NOTE}: {}", tuned.setting));
    Ok((tuned.setting, note))
}

/// The port as the case has it. If its blocks are then too large for the device, it has one of the values under `tune`:
/// the last of those that give the largest blocks that fit.
pub(crate) fn fitted(case: &Case, name: &str, device: &Device) -> Result<Setting, Error> {
    let port = case.port(name)?;
    let threads = |case: &Case| case.workload.largest_block(port.sequence.as_deref());
    let mut best = (0, Setting::default());
    if threads(case) <= device.limits.block_threads {
        return Ok(best.1);
    }
    let is_free = |parameter: &String| case.request.overrides.iter().all(|(given, _)| given != parameter);
    for (parameter, values) in port.tunables.choices.iter().filter(|(parameter, _)| is_free(parameter)) {
        for value in values {
            let setting =
                Setting { params: [(parameter.clone(), value.clone())].into(), ..Setting::default() };
            let Ok(changed) = Case::load(request(case, name, &setting)) else { continue };
            if (best.0..=device.limits.block_threads).contains(&threads(&changed)) {
                best = (threads(&changed), setting);
            }
        }
    }
    Ok(best.1)
}

/// The request that loads a case with a port's parameters as `setting` has them.
pub(crate) fn request(case: &Case, port: &str, setting: &Setting) -> Request {
    let tuned = (!setting.params.is_empty()).then(|| (port.to_owned(), setting.params.clone()));
    Request { tuned, ..case.request.clone() }
}

/// What `tune` found beside the setting.
pub(crate) struct TuningOutcome<'a> {
    pub port: &'a str,
    pub device: &'a Device,
    pub has_unchecked_size: bool,
    pub speedup: f64,
}

/// Replaces what is stored for the port and device. With the case's own setting, it only drops what is stale.
pub(crate) fn store(
    path: &Path,
    case: &Case,
    result: &TuningOutcome<'_>,
    setting: &Setting,
) -> Result<(), Error> {
    let (port, device) = (result.port, result.device);
    let folder = files::folder_of(path);
    std::fs::create_dir_all(folder).map_err(FileError::writing(path))?;
    // Another run may be storing its result for another device.
    let _alone = files::lock(folder, File::lock);
    let mut tuned = read(path)?;
    let (source_sha256, timed_at, is_new) =
        (source_sha256(case, port)?, case.params.clone(), *setting != Setting::default());
    tuned.retain(|other| {
        other.port != port
            || other.device != device.to_string()
            || !is_new && other.source_sha256 == source_sha256
    });
    if is_new {
        tuned.push(Tuned {
            port: port.into(),
            device: device.to_string(),
            source_sha256,
            setting: setting.clone(),
            timed_at,
            unchecked_size: result.has_unchecked_size,
            speedup: result.speedup,
        });
    } else if !path.exists() {
        return Ok(());
    }
    Ok(files::write_with(path, |out| {
        Ok(serde_json::to_writer_pretty(out, &StoredTuning { format: FORMAT, tuned })?)
    })?)
}
