//! Tells a port in SYCL, HIP or Kokkos from one in OpenCL C. Such a port is not wrong, but needs another kind of case.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::error::Error;
use crate::base::files;

/// Each language, the endings of its files, and how the paths of its headers start.
const LANGUAGES: [(&str, &[&str], &[&str]); 3] = [
    ("SYCL", &[".dp.cpp", ".sycl"], &["sycl/", "CL/sycl", "SYCL/", "dpct/"]),
    ("HIP", &[".hip", ".hip.cpp"], &["hip/"]),
    ("Kokkos", &[], &["Kokkos_"]),
];
const CXX_ENDINGS: [&str; 3] = [".cpp", ".cc", ".cxx"];

static INCLUDE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?m)^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)"#).expect("it is valid"));

fn language(name: &str, text: &str) -> Option<&'static str> {
    // A header that several languages share may include any of these under a condition.
    let is_opencl = text.contains("__kernel") || text.contains("kernel void");
    if is_opencl && !text.contains("__global__") {
        return None;
    }
    let headers: Vec<&str> = INCLUDE.captures_iter(text).map(|found| found.extract::<1>().1[0]).collect();
    let known = LANGUAGES.iter().find(|(_, endings, starts)| {
        endings.iter().any(|ending| name.ends_with(ending))
            || !is_opencl && headers.iter().any(|header| starts.iter().any(|start| header.starts_with(start)))
    });
    let is_cxx = CXX_ENDINGS.iter().any(|ending| name.ends_with(ending));
    match known {
        Some((language, ..)) => Some(language),
        None if is_cxx && text.contains("sycl::") => Some("SYCL"),
        None if is_cxx && text.contains("hipMalloc") => Some("HIP"),
        None if is_cxx && !is_opencl => Some("C++"),
        None => None,
    }
}

/// A file that cannot be read is left to the compiler, which says why.
pub(super) fn refuse(source: &Path) -> Result<(), Error> {
    let (name, text) = (source.display().to_string(), files::read_text(source).unwrap_or_default());
    let Some(language) = language(&name, &text) else { return Ok(()) };
    Err(Error::bad_input(format!(
        "{name} is {language}, and the source of a port is OpenCL C\n\
         an application case compares it with the CUDA program by what the two write; to draft one:\n    \
         portproof init . --application --build make -- ./app"
    )))
}
