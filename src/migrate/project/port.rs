//! Tells a port that the migrator wrote from one that a person has since changed.

use crate::base::digest;

const SEAL: &str =
    "// Written by `portproof migrate`, which will not replace this file once it is edited. Checksum: ";

fn checksum(text: &str) -> String {
    digest::of_bytes(text.as_bytes())[..16].to_owned()
}

/// The text with a first line that holds its checksum.
pub(crate) fn sealed(text: &str) -> String {
    format!("{SEAL}{}\n{text}", checksum(text))
}

/// True also of a file that the migrator did not write.
pub(crate) fn is_edited(file: &str) -> bool {
    file.strip_prefix(SEAL)
        .and_then(|rest| rest.split_once('\n'))
        .is_none_or(|(sum, text)| sum != checksum(text))
}
