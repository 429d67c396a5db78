//! Reads a failed build's log, to tell source that is wrong from source that is not played.

/// How GCC and Clang say that a name is unknown.
const UNKNOWN: &[&str] = &[
    "not declared",
    "undeclared",
    "not a member",
    "no member",
    "does not name",
    "unknown type",
    "not been declared",
    "no template",
    "no type named",
];
/// How the quoted names of CUDA and of the standard library start.
const FOREIGN: &[&str] = &["'__", "'cuda", "'CUDART_", "'std'", "'cooperative_groups", "'cg'", "'cyl_bessel"];

/// A line of the user's that a GPU's compiler may well accept.
#[derive(Clone, PartialEq)]
pub(super) struct Objection {
    /// `file:line`.
    pub place: String,
    pub why: String,
}

/// The objections in `log`. There are none if its first error is the user's own.
pub(super) fn objections(log: &str) -> Vec<Objection> {
    // Both compilers complain of `void` before they name the unknown type of a parameter.
    let lines = log
        .lines()
        .filter(|line| !line.ends_with("declared void") && !line.ends_with("incomplete type 'void'"));
    let mut errors = lines.filter_map(|line| line.split_once(": error: ")).map(objection).peekable();
    if matches!(errors.peek(), Some(None)) { Vec::new() } else { errors.flatten().collect() }
}

fn objection((place, message): (&str, &str)) -> Option<Objection> {
    let has_any = |words: &[&str]| words.iter().any(|word| message.contains(word));
    let why = if message.ends_with("uninitialized]") {
        "a variable is read before it is set"
    } else if has_any(UNKNOWN) && has_any(FOREIGN) {
        "this part of CUDA or of the standard library is not played"
    } else {
        return None;
    };
    let (place, _column) = place.rsplit_once(':')?;
    Some(Objection { place: place.into(), why: format!("{why}: {message}") })
}
