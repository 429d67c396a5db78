//! Refusals and warnings. Codes never change their meaning, and each has an entry in docs/migrate.md.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use crate::source::frontend::Place;

macro_rules! reasons {
    ($($name:ident $code:literal $feature:literal $help:literal)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub(crate) enum Reason { $($name),+ }

        impl Reason {
            #[cfg(test)]
            pub const ALL: &[Self] = &[$(Self::$name),+];

            /// The code, the feature and what to do.
            pub fn describe(self) -> (&'static str, &'static str, &'static str) {
                match self { $(Self::$name => ($code, $feature, $help)),+ }
            }
        }
    };
}

reasons! {
    Unreadable "M01" "unreadable file" "give the -I and -D that nvcc is given"
    Invalid "M02" "code that portproof cannot compile" "give the -I and -D that nvcc is given; if nvcc builds this, portproof lacks what the message names"
    NoInstance "M04" "template with no instance" "name one, as in --instance 'kernel<float>'"
    Assembly "M05" "inline PTX" "write it in CUDA C++, or port this kernel by hand"
    Library "M06" "CUDA library or hardware feature" "replace it with plain CUDA C++, or port this kernel by hand"
    Texture "M07" "mipmaps, cubemaps and texture gathers" "sample one level or face with tex2D"
    Launch "M08" "device-side launch" "launch from the host"
    Recursion "M09" "recursion" "write it as a loop"
    Indirect "M10" "function pointer or virtual function" "choose the function with a switch or a template"
    Undefined "M11" "function or variable with no definition" "migrate a file that includes its definition"
    Type "M12" "type with no OpenCL equivalent" "use a plain struct or a built-in type"
    Construct "M13" "C++ construct" "write it in a simpler way"
    AddressSpace "M14" "pointer to more than one kind of memory" "use one pointer for each of global, shared, constant and private memory"
    Parameter "M15" "pointer that the host cannot pass" "pass each pointer as a parameter of its own"
    Barrier "M16" "barrier that cannot be made legal" "move the barrier or warp operation into a statement of its own, in plain ifs and loops"
    Format "M17" "printf format" "use a literal format with fixed widths, and literal strings"
    Rejected "M18" "translation that is not valid OpenCL" "simplify the line that the message quotes, and report this"
    Lockstep "M19" "race between the lanes of a warp" "put __syncwarp() between the accesses, declare the memory volatile, or use an atomic"
    Waiting "M20" "thread that waits for another" "use a barrier, an atomic update or a second kernel; or let one thread of each block take the lock"
    Meeting "M21" "barrier or warp operation in both branches" "move it out of the branches, or give each a mask of its own lanes"
    System "W01" "atomic for the whole system" "let no other device, nor the host, use the memory while the kernel runs"
    Assertion "W02" "assert or trap" "look for the message in the kernel's output"
    StoredPointer "W03" "pointer read from global memory" "allocate what they point to with clSVMAlloc, or store offsets into one buffer"
}

/// A remark that is still at a token.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Problem {
    pub at: usize,
    pub reason: Reason,
    pub message: String,
}

/// The result of a step that may refuse a kernel.
pub(super) type Refusable<T> = Result<T, Problem>;

impl Reason {
    pub fn at(self, at: usize, message: impl Into<String>) -> Problem {
        Problem { at, reason: self, message: message.into() }
    }

    pub fn remark(self, place: Place, message: String) -> Remark {
        let (code, feature, help) = self.describe();
        Remark { code, feature, file: place.file, line: place.line, column: place.column, message, help }
    }
}

/// Why a kernel was refused, or what to check in one that was migrated.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Remark {
    pub code: &'static str,
    pub feature: &'static str,
    #[serde(serialize_with = "super::as_text")]
    pub file: PathBuf,
    pub line: u32,
    pub column: u32,
    pub message: String,
    pub help: &'static str,
}

impl Remark {
    pub(super) fn is(&self, reason: Reason) -> bool {
        self.code == reason.describe().0
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { code, file, line, column, message, help, .. } = self;
        write!(f, "{}:{line}:{column}: [{code}] {message}; {help}", file.display())
    }
}

#[cfg(test)]
mod tests {
    use super::Reason;

    #[test]
    fn every_code_has_an_entry_in_the_manual() {
        let manual = include_str!("../../docs/migrate.md");
        for (code, ..) in Reason::ALL.iter().map(|reason| reason.describe()) {
            assert!(manual.contains(&format!("\n| {code} |")), "{code} is not in docs/migrate.md");
        }
    }
}
