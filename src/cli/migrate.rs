//! `portproof migrate`.

use std::fmt::Write;
use std::path::PathBuf;

use serde_json::json;

use super::remarks::{needs, remarks, summary};
use super::{Output, program};
use crate::base::error::Error;
use crate::base::files;
use crate::migrate::host_header::host_header;
use crate::migrate::program::kept::Overwrite;
use crate::migrate::project::{self, MigrateRequest};
use crate::prove::check::result::Status;
use crate::report::migration::listings;
use crate::source::sources::Sources;

/// Translate CUDA kernels, or a whole program, to OpenCL
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  portproof migrate heat.cu -o opencl
  portproof migrate src -I include -D REAL=double --instance 'reduce<double, 256>' -o opencl
  portproof migrate src --dry-run
  portproof migrate src -o ported --program solver --flags='-O2 -I include'
  portproof migrate heat.c -o ported --program heat --flags='-mint -O2'

Exit codes: 0 every kernel was migrated, 1 some were refused, 2 bad input, 3 no libclang")]
pub(super) struct Arguments {
    /// CUDA files, or folders to search for them [default: those of --compile-commands]
    #[arg(value_name = "SOURCE", required_unless_present = "compile_commands")]
    inputs: Vec<PathBuf>,
    /// The folder for the ports: k.cu becomes DIR/k.cl
    #[arg(long, short, value_name = "DIR", required_unless_present_any = ["dry_run", "dump_passes"])]
    out: Option<PathBuf>,
    /// Search this folder for headers
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Take each file's options from this compile_commands.json
    #[arg(long, short = 'p', value_name = "FILE")]
    compile_commands: Option<PathBuf>,
    /// Also migrate this instance of a kernel template
    #[arg(long = "instance", value_name = "NAME<ARGUMENTS>", value_parser = instance)]
    instances: Vec<String>,
    /// Also write DIR/k.h, a C header with a launch function for each kernel
    #[arg(long, conflicts_with = "dry_run")]
    header: bool,
    /// Migrate the host code too, and write a CMake project that builds the executable NAME
    #[arg(long, value_name = "NAME", value_parser = program::name, conflicts_with_all = ["header", "dump_passes", "compile_commands", "instances"])]
    program: Option<String>,
    /// The options that nvcc builds the program with
    #[arg(long, value_name = "NVCC_FLAGS", requires = "program", allow_hyphen_values = true)]
    flags: Vec<String>,
    /// Assess the sources, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the tree of each function in these files as it is read, and after each pass; write nothing
    #[arg(long, conflicts_with_all = ["out", "dry_run", "compile_commands"])]
    dump_passes: bool,
    /// Replace ports that have been edited
    #[arg(long)]
    force: bool,
}

fn instance(text: &str) -> Result<String, &'static str> {
    let is_instance =
        text.contains('<') && text.trim_end().ends_with('>') && !text.contains(['\n', ';', '#']);
    is_instance
        .then(|| text.trim().to_owned())
        .ok_or("expected a template and its arguments, such as 'reduce<float, 256>'")
}

fn whole_program(name: &str, arguments: &Arguments) -> Result<Output, Error> {
    let mut flags = shlex::split(&arguments.flags.join(" "))
        .ok_or_else(|| Error::bad_input("`--flags` has a quote that is not closed"))?;
    let folders = arguments.include_dirs.iter().map(|folder| format!("-I{}", folder.display()));
    let own = folders.chain(arguments.defines.iter().map(|define| format!("-D{define}")));
    flags.extend(own.map(|option| option.replace(',', "\\,")));
    program::run(&program::Request {
        name,
        inputs: &arguments.inputs,
        flags,
        out: if arguments.dry_run { None } else { arguments.out.as_deref() },
        overwrite: if arguments.force { Overwrite::All } else { Overwrite::OnlyUnedited },
    })
}

pub(super) fn run(arguments: &Arguments) -> Result<Output, Error> {
    if let Some(name) = &arguments.program {
        return whole_program(name, arguments);
    }
    let mut options = Sources { include_dirs: arguments.include_dirs.clone(), ..Sources::default() };
    arguments.defines.iter().for_each(|define| options.define(define));
    let request = MigrateRequest {
        inputs: arguments.inputs.clone(),
        options,
        compile_commands: arguments.compile_commands.clone(),
        instances: arguments.instances.clone(),
    };
    if arguments.dump_passes {
        let sources = Sources { files: request.inputs, ..request.options };
        let text = crate::migrate::dump_passes(&sources, &request.instances)?;
        return Ok(Output::new("migrate", Status::Passed, text.clone(), json!({ "passes": text })));
    }
    let spinner = indicatif::ProgressBar::new_spinner();
    let project = project::migrate(&request, |file| spinner.set_message(file.display().to_string()));
    spinner.finish_and_clear();
    let project = project?;
    let assessment = project.assess();
    if assessment.kernels == 0 {
        return Err(Error::bad_input(match project.left_out.first() {
            Some(first) => {
                format!("no kernel is left: {}; give the -D or the --instance that is meant", omission(first))
            }
            None => "the sources have no `__global__` function".into(),
        }));
    }

    let folder = if arguments.dry_run { None } else { arguments.out.as_ref() };
    let port_of = |unit: &project::MigratedFile| {
        if unit.translation.text.is_empty() { None } else { Some(folder?.join(&unit.port)) }
    };
    let mut ports: Vec<_> = project
        .units
        .iter()
        .filter_map(|unit| Some((port_of(unit)?, unit.translation.text.clone())))
        .collect();
    for unit in &project.units {
        if arguments.header
            && let Some(port) = port_of(unit)
        {
            let header =
                host_header(&unit.translation, &port.file_name().unwrap_or_default().to_string_lossy())?;
            ports.push((port.with_extension("h"), header));
        }
    }
    let is_edited = |path: &PathBuf| {
        path.exists() && files::read_text(path).ok().is_none_or(|text| project::is_edited(&text))
    };
    if let Some((path, _)) = ports.iter().find(|(path, _)| !arguments.force && is_edited(path)) {
        return Err(Error::bad_input(format!(
            "{} has been edited, so nothing was written; `--force` replaces it",
            path.display()
        )));
    }
    let mut text = remarks(&project);
    let staged =
        ports.iter().map(|(path, port)| files::Staged::of_bytes(path, project::sealed(port).as_bytes()));
    let staged = staged.collect::<Result<Vec<_>, _>>()?;
    let _all_or_none = crate::base::signals::postpone();
    for ((path, _), staged) in ports.iter().zip(staged) {
        staged.place()?;
        let _ = writeln!(text, "wrote {}", path.display());
    }
    for kernel in &project.left_out {
        let _ = writeln!(text, "note: {}", omission(kernel));
    }
    text += &summary(&assessment);
    text += &needs(&project);

    let shown = |path: PathBuf| path.display().to_string();
    let files = project.units.iter().map(|unit| json!({ "source": shown(unit.file.clone()), "port": port_of(unit).map(shown), "kernels": unit.translation.kernels }));

    let status = if assessment.refused == 0 { Status::Passed } else { Status::Wrong };
    let result = json!({ "assessment": assessment, "files": files.collect::<Vec<_>>(), "unreached": project.unreached, "left_out": project.left_out, "listings": listings(&project) });
    Ok(Output::new("migrate", status, text, result))
}

fn omission(kernel: &project::LeftOut) -> String {
    let (name, file, line) = (&kernel.cuda_name, kernel.file.display(), kernel.line);
    match kernel.cause {
        project::Omission::BranchNotTaken => format!("`#if` leaves out {name} at {file}:{line}"),
        project::Omission::NeverLaunched => {
            format!("no launch of the template {name} at {file}:{line} was found")
        }
    }
}
