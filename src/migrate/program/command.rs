//! What one of nvcc's command lines asks for.

use std::path::{Path, PathBuf};

use super::Arithmetic;
use crate::base::error::Error;
use crate::migrate::directives::{Dialects, OPENACC_MACRO};
use crate::source::lexer::listed;
use crate::source::library::bundled::Libraries;
use crate::source::options::{self, Dialect, Flag};
use crate::source::sources::Sources;

/// Options that ask for NVIDIA's own code.
const IMPOSSIBLE: &str =
    "ptx cubin fatbin ewp extensible-whole-program default-device device-as-default-execution-space";
/// nvcc's own, among those that start as the host compiler's do.
const NOT_FOR_HOST: &str = "forward-unknown-* m machine maxrregcount ftemplate-* fmad ftz Werror Wno-deprecated-gpu-targets \
    Wdefault-stream-launch Wext-lambda-captures-this Wmissing-launch-bounds gencode gpu-code generate-*";
const FOR_HOST: &str =
    "f* m* W* g g0 g1 g2 g3 ggdb* gdwarf* O O0 O1 O2 O3 Os Og w pg pthread pipe pedantic* rdynamic static*";
/// A program that calls into one of these fails to link, by the name of the call.
const NVIDIA_LIBRARIES: &str = "cuda cudart* cudadevrt cublasLt* cufftw* curand* cusparse* cusolver* cudnn* culibos nvrtc* nvToolsExt npp*";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Goal {
    Version,
    Dependencies,
    Preprocess,
    Compile,
    DeviceLink,
    Archive,
    #[default]
    Link,
    Run,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Language {
    Cuda,
    Cxx,
    C,
}

/// In the order in which the linker is given them.
pub(crate) enum Input {
    Source(PathBuf, Language),
    Object(PathBuf),
    Library(String),
    LinkerOption(String),
}

#[derive(Default)]
pub(crate) struct Invocation {
    pub goal: Goal,
    pub inputs: Vec<Input>,
    pub output: Option<PathBuf>,
    pub output_folder: PathBuf,
    /// The defines, include folders and included files of every source.
    pub options: Sources,
    pub arithmetic: Arithmetic,
    pub compiler: PathBuf,
    pub standard: Option<String>,
    /// For the host compiler's preprocessor, but for the include folders and files.
    pub macros: Vec<String>,
    /// The standard headers that `-include` names.
    pub headers: Vec<String>,
    /// For the host compiler, when it compiles and when it links.
    pub host: Vec<String>,
    /// `-M` and its kin.
    pub dependencies: Vec<String>,
    pub library_folders: Vec<PathBuf>,
    pub is_verbose: bool,
    pub dialects: Dialects,
    /// Whether an option says that a multiplication and an addition may be fused.
    pub asks_for_fusing: bool,
}

impl Language {
    pub fn of(file: &Path) -> Option<Self> {
        match file.extension()?.to_str()? {
            "cu" => Some(Self::Cuda),
            "cpp" | "cc" | "cxx" | "C" => Some(Self::Cxx),
            "c" => Some(Self::C),
            _ => None,
        }
    }
}

impl Invocation {
    pub fn parse(words: &[String]) -> Result<Self, Error> {
        let mut found = Self { compiler: "g++".into(), ..Self::default() };
        found.options.libraries = Libraries::Program;
        let words = &found.take_dialects(words);
        let flags = options::read(words, Dialect::Nvcc, Path::new("")).map_err(Error::bad_input)?;
        options::require_known(&flags).map_err(Error::bad_input)?;
        options::apply(words, Dialect::Nvcc, Path::new(""), &mut found.options).map_err(Error::bad_input)?;
        // NVIDIA's own headers would declare calls that the runtime does not have.
        found.options.include_dirs.retain(|folder| !folder.join("cuda_runtime_api.h").is_file());
        let language = match flags.iter().rfind(|flag| flag.name == "x").map(|flag| flag.value.as_str()) {
            None => None,
            Some("cu") => Some(Language::Cuda),
            Some("c++") => Some(Language::Cxx),
            Some("c") => Some(Language::C),
            Some(other) => return Err(Error::bad_input(format!("`-x {other}` is none of c, c++ and cu"))),
        };
        flags.iter().try_for_each(|flag| found.take(flag, language))?;
        found.arithmetic = arithmetic(&flags)?;
        let is_about_fusing = |flag: &Flag| listed("fmad use_fast_math", &flag.name);
        found.asks_for_fusing = flags.iter().any(is_about_fusing) && !found.arithmetic.never_contracts;
        Ok(found)
    }

    /// Gives the other words. nvcc has no such options.
    fn take_dialects(&mut self, words: &[String]) -> Vec<String> {
        let (own, others): (Vec<String>, _) =
            words.iter().cloned().partition(|word| listed("-acc -acc=gpu -mint", word));
        self.dialects = Dialects {
            openacc: own.iter().any(|word| word != "-mint"),
            mint: own.iter().any(|word| word == "-mint"),
        };
        self.macros.extend(self.dialects.openacc.then(|| OPENACC_MACRO.into()));
        others
    }

    fn take(&mut self, flag: &Flag, language: Option<Language>) -> Result<(), Error> {
        let (name, value) = (flag.name.as_str(), &flag.value);
        let each = |start: &str| Vec::from_iter(flag.values().iter().map(|value| format!("{start}{value}")));
        match name {
            "" if flag.dialect == Dialect::Plain => {
                self.inputs.push(Input::LinkerOption(flag.written.clone()))
            }
            "" => self.inputs.push(input(flag.written.as_ref(), language)?),
            "D" | "U" => self.macros.extend(each(&format!("-{name}"))),
            "include" => {
                let is_users = |header: &String| self.options.files.iter().any(|file| file.ends_with(header));
                self.headers.extend(flag.values().into_iter().filter(|header| !is_users(header)));
            }
            "I" | "isystem" | "iquote" | "idirafter" | "x" => {}
            "l" | "library" => {
                let own = flag.values().into_iter().filter(|library| !listed(NVIDIA_LIBRARIES, library));
                let own = own.map(|library| match library.split_once("_static") {
                    Some((adapter @ ("cublas" | "cufft"), _)) => adapter.into(),
                    _ => library,
                });
                self.inputs.extend(own.map(Input::Library));
            }
            "L" | "library-path" => self.library_folders.extend(flag.values().iter().map(PathBuf::from)),
            "Xlinker" | "linker-options" => {
                let words =
                    flag.values().into_iter().flat_map(|value| shlex::split(&value).unwrap_or_default());
                self.inputs.extend(words.flat_map(|word| ["-Xlinker".into(), word]).map(Input::LinkerOption));
            }
            _ if flag.written.starts_with("-Wl,") => {
                self.inputs.push(Input::LinkerOption(flag.written.clone()))
            }
            "std" => self.standard = Some(value.clone()),
            "shared" => self.host.push("-shared".into()),
            "MF" | "dependency-output" => self.dependencies.extend(["-MF".into(), value.clone()]),
            "MT" | "MQ" | "dependency-target-name" => self.dependencies.extend(["-MT".into(), value.clone()]),
            "MP" | "generate-dependency-targets" => self.dependencies.push("-MP".into()),
            _ if listed("M MM MD MMD generate-dependencies* generate-nonsystem-dependencies*", name) => {
                self.dependencies
                    .push(if listed("MM* generate-nonsystem*", name) { "-MM" } else { "-M" }.into());
                if !name.ends_with('D') && !name.ends_with("with-compile") {
                    self.goal = Goal::Dependencies;
                }
            }
            _ if flag.dialect == Dialect::Plain => self.host.push(flag.written.clone()),
            "o" | "output-file" => self.output = Some(value.into()),
            "odir" | "output-directory" => self.output_folder = value.into(),
            "ccbin" | "compiler-bindir" if Path::new(value).is_dir() => {
                self.compiler = Path::new(value).join("g++")
            }
            "ccbin" | "compiler-bindir" => self.compiler = value.into(),
            "optimize" => self.host.push(format!("-O{value}")),
            "debug" => self.host.push("-g".into()),
            "disable-warnings" => self.host.push("-w".into()),
            "v" | "verbose" => self.is_verbose = true,
            // The legacy stream keeps every order that a thread's own would.
            "default-stream" => {}
            _ if listed(IMPOSSIBLE, name) => {
                return Err(Error::bad_input(format!(
                    "`{}` has no meaning for OpenCL; `portproof migrate` writes the kernels",
                    flag.written
                )));
            }
            _ if listed(FOR_HOST, name) && !listed(NOT_FOR_HOST, name) => {
                if flag.written.starts_with("--") {
                    return Err(Error::bad_input(format!("`{}` is not one of nvcc's options", flag.written)));
                }
                self.host.push(flag.written.clone())
            }
            _ => {
                self.goal = goal(name)
                    .filter(|_| !matches!(self.goal, Goal::Dependencies | Goal::DeviceLink))
                    .unwrap_or(self.goal)
            }
        }
        Ok(())
    }

    pub fn sources(&self) -> impl Iterator<Item = (&PathBuf, Language)> {
        self.inputs.iter().filter_map(|input| {
            if let Input::Source(file, language) = input { Some((file, *language)) } else { None }
        })
    }

    /// Whether the struct that stands for a lambda needs a newer standard than was asked for.
    pub fn needs_cxx14(&self) -> bool {
        let is_older = self.standard.as_ref().is_some_and(|name| name.ends_with("++11"));
        is_older && self.options.predefined("__CUDACC_EXTENDED_LAMBDA__").is_some()
    }

    pub fn links(&self, library: &str) -> bool {
        self.inputs.iter().any(|input| match input {
            Input::Library(name) => name == library,
            Input::Object(file) => file.ends_with(format!("lib{library}.so")),
            _ => false,
        })
    }

    pub fn sources_of(&self, file: &Path) -> Sources {
        let mut sources = self.options.clone();
        sources.files.push(file.into());
        sources
    }

    /// What nvcc defines for the host code of a file.
    pub fn compiler_macros(&self, language: Language) -> Vec<String> {
        let always =
            ["__NVCC__", "__CUDACC_VER_MAJOR__=13", "__CUDACC_VER_MINOR__=0", "__CUDACC_VER_BUILD__=0"]
                .map(String::from);
        let asked = self
            .options
            .predefined
            .iter()
            .map(|(name, _)| name.clone())
            .filter(|name| name.starts_with("__CUDACC"));
        let for_cuda = ["__CUDACC__".into()].into_iter().chain(asked).filter(|_| language == Language::Cuda);
        always.into_iter().chain(for_cuda).map(|define| format!("-D{define}")).collect()
    }
}

fn goal(option: &str) -> Option<Goal> {
    Some(match option {
        "V" | "version" => Goal::Version,
        "E" | "preprocess" => Goal::Preprocess,
        "c" | "compile" | "dc" | "dw" | "device-w" => Goal::Compile,
        "dlink" | "device-link" => Goal::DeviceLink,
        "lib" => Goal::Archive,
        "run" => Goal::Run,
        _ => return None,
    })
}

fn input(file: &Path, language: Option<Language>) -> Result<Input, Error> {
    let name = file.to_string_lossy();
    std::fs::metadata(file).map_err(crate::base::files::FileError::reading(file))?;
    if [".o", ".obj", ".a", ".lib", ".so"].iter().any(|end| name.ends_with(end)) || name.contains(".so.") {
        return Ok(Input::Object(file.into()));
    }
    let unknown =
        || Error::bad_input(format!("{name} is no source, object or library; `-x cu` says that it is CUDA"));
    Ok(Input::Source(file.into(), language.or(Language::of(file)).ok_or_else(unknown)?))
}

fn arithmetic(flags: &[Flag]) -> Result<Arithmetic, Error> {
    let is_fast = flags.iter().any(|flag| flag.name == "use_fast_math");
    let switch = |name: &str, default: bool| match flags.iter().rfind(|flag| flag.name == name) {
        Some(flag) => flag
            .value
            .parse()
            .map_err(|_| Error::bad_input(format!("`{}` takes true or false", flag.written))),
        None => Ok(default),
    };
    Ok(Arithmetic {
        never_contracts: !switch("fmad", true)?,
        flushes_denormals: switch("ftz", is_fast)?,
        // OpenCL has one switch for both.
        divides_approximately: !(switch("prec-div", !is_fast)? | switch("prec-sqrt", !is_fast)?),
    })
}
