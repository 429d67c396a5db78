//! Reads a compiler's command line: nvcc's, GCC's or Clang's. Compilation databases, cases and `capture` all come here.
//!
//! An option that could change the source is applied to the [`Sources`], or refused. The others are handed back.

use std::collections::VecDeque;
use std::path::Path;

use super::lexer::{is_word, listed};
use super::sources::Sources;
use crate::base::files;

/// Of files of options that name one another.
const MOST_FILES: usize = 100;

/// Those whose value may follow the name directly, as in `-DFAST`.
const JOINED: [&str; 12] = ["isystem", "iquote", "idirafter", "MF", "MT", "MQ", "D", "U", "I", "L", "O", "l"];
/// The long names of options that have a meaning here, with their short ones.
const LONG_NAMES: &str = "define-macro=D undefine-macro=U include-path=I system-include=isystem pre-include=include \
    options-file=optf compiler-options=Xcompiler gpu-architecture=arch cuda-gpu-arch=arch offload-arch=arch \
    generate-code=gencode relocatable-device-code=rdc device-c=dc device-debug=G expt-extended-lambda=extended-lambda";
const WITH_VALUE: &str = "D U I isystem iquote idirafter include imacros optf Xcompiler arch gencode std rdc x fmad ftz prec-div prec-sqrt";
/// Options that change no device code. Those of the second list take a value.
const HARMLESS: &str = "E preprocess V version run c compile dw device-w dlink device-link ptx cubin fatbin lib link shared dlto lto g debug ggdb* g0 g1 g2 g3 \
    gdwarf* gline* pg profile w disable-warnings v verbose lineinfo generate-line-info m64 restrict keep save-temps M MM MD MMD MP \
    generate-dependencies* generate-nonsystem-dependencies* generate-dependency-targets res-usage resource-usage \
    forward-unknown-* extra-device-vectorization default-device device-as-default-execution-space ewp extensible-whole-program \
    allow-unsupported-compiler use-local-env use_local_env src-in-ptx source-in-ptx no-compress display-error-number err-no \
    noeh no-exceptions pthread pipe pedantic* rdynamic static* O O0 O1 O2 O3 Os Og W* f* m*";
const HARMLESS_WITH_VALUE: &str = "o output-file odir output-directory MF MT MQ dependency-output dependency-target-name ccbin \
    compiler-bindir L library-path l library cudart cudadevrt Xlinker linker-options Xptxas ptxas-options Xnvlink nvlink-options \
    Xfatbin Xcudafe Xarchive optimize code gpu-code maxrregcount dopt Werror diag-suppress diag-warn diag-error t threads \
    split-compile default-stream keep-dir m machine cuda-path compress-mode ftemplate-depth ftemplate-backtrace-limit";
/// These change types or the preprocessor in ways that are not followed here.
const REFUSED: &str = "imacros m32 mx32 mms-bitfields funsigned-char fno-signed-char fshort-enums fshort-wchar fpack-struct* \
    fsingle-precision-constant funsigned-bitfields fms-extensions fwrapv undef Wp,*";
/// Options, and a macro that each defines.
const MACROS: [(&str, &str, &str); 6] = [
    ("dc", "__CUDACC_RDC__", "1"),
    ("G", "__CUDACC_DEBUG__", "1"),
    ("expt-relaxed-constexpr", "__CUDACC_RELAXED_CONSTEXPR__", "1"),
    ("extended-lambda", "__CUDACC_EXTENDED_LAMBDA__", "1"),
    ("fopenmp", "_OPENMP", "201511"),
    ("ffast-math", "__FAST_MATH__", "1"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Dialect {
    /// Commas part the values of a list.
    Nvcc,
    /// GCC, Clang and OpenCL's compilers.
    Plain,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Effect {
    /// It changes no result, once any macro of its own is defined.
    Harmless,
    /// It chooses the architecture or the language's standard.
    Target,
    /// It changes how floats are rounded.
    Rounding,
    Unknown,
    /// No option at all, such as a file.
    Word,
}

#[derive(Clone, Debug)]
pub(crate) struct Flag {
    /// As it was written, with `=` before a value that was a word of its own.
    pub written: String,
    /// With no dashes, and the short one if there are two.
    pub name: String,
    pub value: String,
    pub effect: Effect,
    /// `Plain` for one that nvcc hands to the host compiler.
    pub dialect: Dialect,
}

impl Flag {
    /// The items of its value.
    pub fn values(&self) -> Vec<String> {
        self.dialect.list(&self.value)
    }
}

impl Dialect {
    /// By the program that a command starts with.
    pub fn of_command(words: &[String]) -> Self {
        let mut programs = words.iter().take_while(|word| !word.starts_with('-'));
        if programs.any(|word| word.contains("nvcc")) { Self::Nvcc } else { Self::Plain }
    }

    /// A comma in brackets or quotes, or before a digit, is part of a macro's value.
    fn list(self, value: &str) -> Vec<String> {
        let (mut items, mut depth, mut is_quoted) = (vec![String::new()], 0, false);
        let mut rest = value.chars().peekable();
        while let Some(next) = rest.next() {
            let is_escape = self == Self::Nvcc && next == '\\' && rest.peek() == Some(&',');
            depth += i32::from("([{".contains(next)) - i32::from(")]}".contains(next));
            is_quoted ^= next == '"';
            let parts = self == Self::Nvcc && next == ',' && depth == 0 && !is_quoted;
            match items.last_mut() {
                Some(item) if is_escape => item.extend(rest.next()),
                Some(item) if !parts || rest.peek().is_some_and(char::is_ascii_digit) => item.push(next),
                _ => items.push(String::new()),
            }
        }
        items.retain(|item| !item.is_empty());
        items
    }
}

/// The options that are given in `directory`, with those in files of options and in `-Xcompiler`.
pub(crate) fn read(words: &[String], dialect: Dialect, directory: &Path) -> Result<Vec<Flag>, String> {
    let mut pending: VecDeque<(String, Dialect)> = words.iter().map(|word| (word.clone(), dialect)).collect();
    let (mut flags, mut files_read) = (Vec::new(), 0);
    while let Some((word, dialect)) = pending.pop_front() {
        let (flag, mut inner) = (read_flag(word, dialect, &mut pending)?, Vec::new());
        let split = |text: &str| {
            shlex::split(text).ok_or(format!("`{}` has a quote that is not closed", flag.written))
        };
        match flag.name.as_str() {
            "optf" => {
                for file in flag.values() {
                    files_read += 1;
                    if files_read > MOST_FILES {
                        return Err(format!(
                            "more than {MOST_FILES} files of options are read, the last by `{}`",
                            flag.written
                        ));
                    }
                    let text = files::read_text(&directory.join(file)).map_err(|error| error.to_string())?;
                    inner.extend(split(&text)?.into_iter().map(|word| (word, dialect)));
                }
            }
            "Xcompiler" => {
                for value in flag.values() {
                    inner.extend(split(&value)?.into_iter().map(|word| (word, Dialect::Plain)));
                }
            }
            name if listed(REFUSED, name) => {
                return Err(format!(
                    "`{}` changes what the source means, and is not supported",
                    flag.written
                ));
            }
            _ => flags.push(flag),
        }
        inner.into_iter().rev().for_each(|word| pending.push_front(word));
    }
    Ok(flags)
}

/// Applies options that are given in `directory`. Included files are added to the `files` of `sources`.
/// Returns the options that are no define, include folder or included file.
pub(crate) fn apply(
    words: &[String],
    dialect: Dialect,
    directory: &Path,
    sources: &mut Sources,
) -> Result<Vec<Flag>, String> {
    let (mut flags, mut included) = (Vec::new(), Vec::new());
    for flag in read(words, dialect, directory)? {
        let values = flag.values();
        match flag.name.as_str() {
            "D" => values.iter().for_each(|define| sources.define(define)),
            "U" => sources.defines.retain(|(name, _)| !values.contains(name)),
            "I" | "isystem" | "iquote" | "idirafter" => {
                sources.include_dirs.extend(values.iter().map(|one| directory.join(one)))
            }
            "include" => included.extend(values),
            _ => flags.push(flag),
        }
    }
    for name in included {
        let folders =
            [directory].into_iter().chain(sources.include_dirs.iter().map(|folder| folder.as_path()));
        match folders.map(|folder| folder.join(&name)).find(|path| path.is_file()) {
            Some(path) => sources.files.push(path),
            None if super::frontend::is_known_header(&name) => {}
            None => return Err(format!("{name}, which `-include` names, is in none of the include folders")),
        }
    }
    sources.predefined.extend(predefined(&flags));
    Ok(flags)
}

fn read_flag(word: String, dialect: Dialect, rest: &mut VecDeque<(String, Dialect)>) -> Result<Flag, String> {
    let flag = |name: &str, value: &str, effect| Flag {
        written: word.clone(),
        name: name.into(),
        value: value.into(),
        effect,
        dialect,
    };
    if let Some(file) = word.strip_prefix('@') {
        return Ok(flag("optf", file, Effect::Harmless));
    } else if !word.starts_with('-') {
        return Ok(flag("", "", Effect::Word));
    }
    let option = word.trim_start_matches('-');
    let takes_value = |name: &str| listed(WITH_VALUE, name) || listed(HARMLESS_WITH_VALUE, name);
    let (name, value) = option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
    let long = LONG_NAMES.split_whitespace().find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
    let is_known = |name: &str| {
        takes_value(name) || listed(HARMLESS, name) || MACROS.iter().any(|entry| entry.0 == name)
    };
    let (name, value) = match (long.unwrap_or(name), JOINED.iter().find(|short| option.starts_with(**short)))
    {
        (name, Some(short)) if !is_known(name) && !word.starts_with("--") => {
            (*short, Some(&option[short.len()..]))
        }
        (name, _) => (name, value),
    };
    let effect = match name {
        "use_fast_math" | "fmad" | "ftz" | "prec-div" | "prec-sqrt" => Effect::Rounding,
        "arch" | "gencode" | "std" => Effect::Target,
        _ if is_known(name) => Effect::Harmless,
        _ => Effect::Unknown,
    };
    let mut flag = flag(name, value.unwrap_or_default(), effect);
    // GCC's `-Werror` has no value, and nvcc's has.
    let is_optional = name == "Werror" || effect == Effect::Unknown;
    if value.is_none() && (takes_value(name) || is_optional) {
        match rest.pop_front_if(|(next, _)| !is_optional || next.starts_with(is_word)) {
            Some((next, _)) => (flag.written, flag.value) = (format!("{word}={next}"), next),
            None if is_optional => {}
            None => return Err(format!("`{word}` needs a value")),
        }
    }
    Ok(flag)
}

/// The macros that these flags make the compiler define.
fn predefined(flags: &[Flag]) -> Vec<(String, String)> {
    let has = |name: &str| {
        flags
            .iter()
            .any(|flag| flag.name == name || name == "dc" && flag.name == "rdc" && flag.value == "true")
    };
    let mut macros = Vec::from_iter(
        MACROS.iter().filter(|entry| has(entry.0)).map(|(_, name, value)| (*name, value.to_string())),
    );
    let standard = flags.iter().rfind(|flag| flag.name == "std").and_then(|flag| {
        match flag.value.rsplit('+').next()? {
            "03" | "98" => Some("199711L"),
            "11" => Some("201103L"),
            "14" => Some("201402L"),
            "20" | "2a" => Some("202002L"),
            _ => None,
        }
    });
    macros.extend(standard.map(|value| ("__cplusplus", value.into())));
    macros.extend(architecture(flags).map(|number| ("__CUDA_ARCH__", number.to_string())));
    macros.into_iter().map(|(name, value)| (name.into(), value)).chain(processor_macros(flags)).collect()
}

/// Those that options such as `-mavx2` make the host compiler define. nvcc has them in device code too.
fn processor_macros(flags: &[Flag]) -> Vec<(String, String)> {
    let defined_by = |options: &[&str]| {
        let found = std::process::Command::new("g++")
            .args(options)
            .args(["-dM", "-E", "-xc++", "/dev/null"])
            .output();
        let text = found.map(|found| String::from_utf8_lossy(&found.stdout).into_owned()).unwrap_or_default();
        let definition = |line: &str| {
            line.strip_prefix("#define ")?
                .split_once(' ')
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
        };
        std::collections::BTreeSet::from_iter(text.lines().filter_map(definition))
    };
    let is_for_processor =
        |flag: &&Flag| listed("march mavx* msse* mssse3 mfma mf16c mbmi* mno-*", &flag.name);
    let options = Vec::from_iter(flags.iter().filter(is_for_processor).map(|flag| flag.written.as_str()));
    if options.is_empty() {
        return Vec::new();
    }
    defined_by(&options).difference(&defined_by(&[])).cloned().collect()
}

/// Of the architectures that are asked for, the one whose code the played card would run. Failing that, the oldest.
fn architecture(flags: &[Flag]) -> Option<i64> {
    let asked =
        flags.iter().filter(|flag| matches!(flag.name.as_str(), "arch" | "gencode")).filter_map(|flag| {
            let digits: String =
                flag.value.split_once('_')?.1.chars().take_while(char::is_ascii_digit).collect();
            digits.parse::<i64>().ok()?.checked_mul(10)
        });
    asked.clone().filter(|&number| number <= super::frontend::MAIN_ARCHITECTURE).max().or(asked.min())
}

/// Refuses the first option of which it is not known whether it changes the source.
pub(crate) fn require_known(flags: &[Flag]) -> Result<(), String> {
    match flags.iter().find(|flag| flag.effect == Effect::Unknown) {
        Some(flag) => Err(format!(
            "`{}` is not known, and may change the source; leave it out if it does not",
            flag.written
        )),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn applied(line: &str) -> Result<(Sources, Vec<Flag>), String> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in
            [("pre.h", ""), ("list", "-DLISTED @more"), ("more", "'-DWORDS=a b'"), ("again", "@again")]
        {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let (words, mut sources) = (shlex::split(line).unwrap(), Sources::default());
        let flags = apply(&words, Dialect::of_command(&words), folder.path(), &mut sources)?;
        require_known(&flags).map(|()| (sources, flags))
    }

    #[test]
    fn every_way_to_define_a_macro_is_followed() {
        for (line, expected) in [
            ("nvcc -DA,B=2 -D C --define-macro=D -D=E -UD k.cu", "A=1 B=2 C=1 E=1"),
            ("clang++ -DA=x,y -UB -DB -Werror -c k.cu", "A=x,y B=1"),
            (
                "nvcc '-DA={x,y}' '-DB=x\\,y' -Xcompiler=-DC,-Wall -Xcompiler '-DE -fPIC'",
                "A={x,y} B=x,y C=1 E=1",
            ),
            ("nvcc --options-file list -o k.o -Werror all-warnings -lm -lineinfo", "LISTED=1 WORDS=a b"),
            (
                "nvcc -std=c++14 -gencode arch=compute_70,code=sm_70 -gencode=arch=compute_100,code=sm_100",
                "__cplusplus=201402L __CUDA_ARCH__=700",
            ),
            ("nvcc -arch=sm_90a -rdc=true", "__CUDACC_RDC__=1 __CUDA_ARCH__=900"),
        ] {
            let (sources, _) = applied(line).unwrap();
            let all = sources
                .defines
                .iter()
                .chain(&sources.predefined)
                .map(|(name, value)| format!("{name}={value}"));
            assert_eq!(all.collect::<Vec<_>>().join(" "), expected, "{line}");
        }
        assert!(applied("nvcc --pre-include pre.h,cstdint").unwrap().0.files[0].ends_with("pre.h"));
    }

    #[test]
    fn what_cannot_be_followed_is_refused_by_name() {
        for (line, part) in [
            ("nvcc -Xcompiler -funsigned-char", "-funsigned-char"),
            ("nvcc --unheard-of", "--unheard-of"),
            ("nvcc -include lost.h", "lost.h"),
            ("nvcc -optf absent", "absent"),
            ("g++ @again", "more than 100 files"),
            ("nvcc -D", "needs a value"),
        ] {
            let why = applied(line).unwrap_err();
            assert!(why.contains(part), "{line}: {why}");
        }
    }
}
