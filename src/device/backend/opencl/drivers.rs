//! The OpenCL drivers that are installed. The loader passes over one that it cannot load, and says nothing.

use std::path::{Path, PathBuf};

use super::loader_environment;
use crate::base::files;

/// Each driver whose library does not load, by the name of its `.icd` file or library, with the cause.
pub(super) fn unloadable() -> Vec<(String, String)> {
    // Oclgrind has taken the loader's place, and other drivers crash beside it.
    if std::env::var_os("OPENCL_DYLIB_PATH").is_some() {
        return Vec::new();
    }
    let mut failures = Vec::new();
    for driver in installed() {
        let library = if is_icd_file(&driver) {
            let Ok(text) = files::read_text(&driver) else { continue };
            PathBuf::from(text.trim())
        } else {
            driver.clone()
        };
        // SAFETY: the loader has loaded the same library already, or tried to.
        match unsafe { libloading::Library::new(library) } {
            // Drivers are not made to be unloaded.
            Ok(library) => std::mem::forget(library),
            Err(error) => {
                let name = driver.file_name().unwrap_or_default().display().to_string();
                failures.push((name, format!("its library does not load: {error}")));
            }
        }
    }
    failures
}

fn is_icd_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "icd")
}

/// The `.icd` files and libraries that the loader is pointed to.
fn installed() -> Vec<PathBuf> {
    let named = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"].into_iter().filter_map(std::env::var_os);
    let vendors = named.map(PathBuf::from).find(|path| !path.as_os_str().is_empty());
    let vendors = vendors.unwrap_or("/etc/OpenCL/vendors".into());
    let mut drivers: Vec<PathBuf> = match vendors.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).filter(|path| is_icd_file(path)).collect(),
        Err(_) if vendors.is_file() => vec![vendors],
        Err(_) => Vec::new(),
    };
    drivers.sort();
    if let Some((_, libraries)) = loader_environment() {
        drivers.extend(std::env::split_paths(libraries).filter(|path| !path.as_os_str().is_empty()));
    }
    drivers
}
