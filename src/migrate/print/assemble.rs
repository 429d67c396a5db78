//! Puts a file together from what was emitted, and makes sure that it builds.

use super::Printed;
use super::text::{self, MacroCalls, MacroRestorer};
use crate::migrate::Needs;
use crate::migrate::clang::{Clang, verify};
use crate::migrate::source::Source;

use crate::source::frontend::tokens;

/// Without the extension, a compiler may take `1.0` for a float and say nothing.
const DOUBLES: &str = "#ifndef cl_khr_fp64\n#error \"this port needs double precision\"\n#endif\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n\n";

/// The file, or why it is not valid OpenCL.
pub(in crate::migrate) fn assemble(
    clang: &Clang,
    source: &Source,
    output: &Printed,
) -> Result<String, String> {
    let [folded, expanded] = [MacroCalls::Restored, MacroCalls::Expanded].map(|calls| {
        let macros = MacroRestorer::new(source, &output.items, calls);
        let items = output.items.iter().map(|item| text::print(source, &macros, item));
        let parts =
            [macros.preamble(output.evaluated.as_deref(), &output.shift_counts)].into_iter().chain(items);
        parts
            .filter(|part| !part.is_empty())
            .map(|part| format!("{}\n", part.trim_end()))
            .collect::<Vec<_>>()
            .join("\n")
    });
    // The macros stay only if they give back exactly what was translated.
    let words = |text: &str| {
        tokens::expand(text).map(|(words, _)| words.into_iter().map(|word| word.text).collect::<Vec<_>>())
    };
    let translated = words(&expanded).unwrap_or_default();
    let code = if words(&folded).as_ref() == Some(&translated) { folded } else { expanded };

    let has_doubles = translated.iter().any(|word| is_double(word)) || output.support.contains("double");
    let heading = source.device.heading.trim();
    let notes: String = output.notes.iter().map(|note| format!("{note}\n")).collect();
    let opening = [format!("{heading}\n"), notes]
        .into_iter()
        .filter(|part| !part.trim().is_empty())
        .map(|part| part + "\n");
    let file = [
        opening.collect::<String>().as_str(),
        if has_doubles { DOUBLES } else { "" },
        &output.support,
        &code,
    ]
    .concat();
    // OpenCL C has trigraphs, also in comments and strings.
    let file = "=/'()!<>-"
        .chars()
        .fold(file, |file, last| file.replace(&format!("??{last}"), &format!("?\\?{last}")));
    verify::faults(clang, &format!("{file}\n{}", output.layout_checks)).map_or(Ok(file), Err)
}

impl Printed {
    /// Those of its one kernel.
    pub(in crate::migrate) fn needs(&self, source: &Source) -> Needs {
        let code: Vec<String> = self.items.iter().map(|item| item.plain(source)).collect();
        let has_doubles = code.iter().flat_map(|item| crate::source::lexer::split(item)).any(is_double);
        Needs {
            fp64: has_doubles || self.support.contains("double"),
            int64_atomics: self.support.contains("cl_khr_int64"),
            ..self.launch.clone()
        }
    }
}

fn is_double(word: &str) -> bool {
    let is_fraction = word.starts_with(|c: char| c.is_ascii_digit() || c == '.')
        && word.parse::<f64>().is_ok()
        && word.parse::<u128>().is_err();
    is_fraction
        || word.trim_end_matches(['2', '4']) == "double"
        || word.starts_with("M_") && crate::migrate::builtins::is_reserved(word)
}
