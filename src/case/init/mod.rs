//! Drafts a case file from CUDA source. Sizes and launches are guesses for the user to correct, so the
//! draft is marked `unproven`. Every input is seeded, since zeros hide wrong arithmetic.

mod guess;
mod signatures;
mod sizes;
mod textures;

use std::path::Path;

use self::guess::Guesses;
use self::signatures::Signatures;
use super::write;
use crate::base::error::{Error, suggest};
use crate::base::files::{self, FileError};
use crate::source::frontend::{self, KernelOutline, TemplateKind};
use crate::source::kernel_names;
use crate::source::sources::Sources;

const RUN_HELP: [&str; 2] = [
    "launch(kernel, grid, block, arguments) counts blocks, as CUDA does; a fifth argument is dynamic shared bytes.",
    "Loops, swap(a, b) and observe(a) work here too. With no observe, every buffer is compared at the end.",
];
const TABLE_HELP: [(&str, &str); 5] = [
    ("params", "`--set name=value` overrides these"),
    ("structs", "fields in order"),
    ("buffers", "zero unless given file, fill, values, uniform or normal"),
    (
        "symbols",
        "__constant__ and __device__ variables; a port takes each as a pointer parameter of that name",
    ),
    ("ports", "each is run by the same script, unless it has a table with a `run` of its own"),
];

pub(crate) struct Draft {
    pub text: String,
    /// The kernels that it launches.
    pub kernels: Vec<String>,
    pub notes: Vec<String>,
}

/// `wanted` names kernels or instances, and is all of them if empty. Paths are written from `folder`.
pub(crate) fn draft(
    sources: &Sources,
    wanted: &[String],
    port: Option<&Path>,
    folder: &Path,
) -> Result<Draft, Error> {
    let texts = sources.closure()?;
    let outline = frontend::outline(sources)?;
    if outline.kernels.is_empty() {
        return Err(Error::bad_input(format!("{} has no `__global__` function", sources.files[0].display())));
    }
    let launches = choose(&outline.kernels, wanted)?;
    let instances: Vec<String> = launches.iter().map(|(_, instance)| instance.clone()).collect();
    let signatures = Signatures::find(&outline, sources, &instances)?;
    let mut notes: Vec<String> = signatures
        .problem
        .iter()
        .map(|why| format!("types were read as they are spelt, since {why}"))
        .collect();

    let needs_positive =
        texts.iter().any(|(_, text)| ["sqrt", "log", "pow"].iter().any(|name| text.contains(name)));
    let source: String = texts.iter().flat_map(|(_, text)| [text, "\n"]).collect();
    let mut guesses = Guesses::new(&source, needs_positive);
    let mut supplied = Vec::new();
    for (kernel, instance) in launches {
        match signatures.parameters(kernel, &instance) {
            Ok(parameters) => supplied.push((kernel, instance, parameters)),
            Err(why) => notes.push(format!("`{instance}` ({}) is not launched: {why}", kernel.place)),
        }
    }
    if supplied.is_empty() {
        return Err(Error::bad_input(notes.join("\n")));
    }
    guesses.launch_all(&supplied);
    let known = signatures.symbols();
    for symbol in outline.symbols.iter().filter(|symbol| !symbol.initialised) {
        let declared = textures::declared_as(&source, &symbol.name).unwrap_or_default();
        let link = signatures.link_variable(declared);
        match known.get(symbol.name.as_str()) {
            Some((element, length)) if link.is_some() || declared.contains('*') => {
                match link.filter(|link| element.bytes() * length == 8 || !link.is_link()) {
                    Some(link) => guesses.link_symbol(&symbol.name, &link),
                    None => notes.push(format!(
                        "add `{}` under [symbols], and `write` its pointers or textures",
                        symbol.name
                    )),
                }
            }
            Some((element, length)) => guesses.symbol(&symbol.name, element, *length),
            None => notes.push(format!("add `{}` under [symbols] if the kernels read it", symbol.name)),
        }
    }

    if guesses.has_textures {
        notes.push(
            "textures clamp and are not filtered; give each the options that your host code does, such as \
            `#{ filter: \"linear\", address: \"wrap\", normalized_coords: true, read: \"normalized_float\" }`"
                .into(),
        );
    }

    let home = std::fs::create_dir_all(folder)
        .and_then(|()| folder.canonicalize())
        .map_err(FileError::writing(folder))?;
    let written = |path: &Path| {
        let real = path.canonicalize().map_err(FileError::reading(path))?;
        let relative = files::relative(&real, &home)?;
        let not_text =
            || Error::bad_input(format!("the path {} is not UTF-8; rename it", relative.display()));
        Ok(if real == home { "." } else { relative.to_str().ok_or_else(not_text)? }.to_owned())
    };
    let (mut file, script) = guesses.finish();
    file.describe(
        "format",
        ["A portproof case, drafted from the kernels' signatures. `portproof schema` lists every key."],
    );
    file.set("unproven", "`init` guessed its sizes, launches and inputs");
    file.describe(
        "unproven",
        ["No port passes until you have made the case do what your program does, and deleted the next line."],
    );
    file.extend(write::code(sources, &[], written)?);
    file.describe("source", []);
    file.set("run", write::script(&script));
    file.describe("run", RUN_HELP);
    for (table, help) in TABLE_HELP {
        file.describe_table(table, help);
    }
    match port {
        Some(port) => file.table("ports")["by_hand"] = super::escaped(&written(port)?).into(),
        None => file.suggest_port("by_hand"),
    }
    Ok(Draft {
        text: file.text(),
        kernels: supplied.into_iter().map(|(_, instance, _)| instance).collect(),
        notes,
    })
}

/// The kernels to launch, each with the name of its instance.
fn choose<'a>(
    kernels: &'a [KernelOutline],
    wanted: &[String],
) -> Result<Vec<(&'a KernelOutline, String)>, Error> {
    if wanted.is_empty() {
        return Ok(kernels.iter().map(|kernel| (kernel, instance(kernel))).collect());
    }
    let each = wanted.iter().map(|name| {
        let base = kernel_names::base(name);
        let unknown = || {
            Error::bad_input(format!(
                "there is no kernel `{base}`{}",
                suggest(base, kernels.iter().map(|k| &k.name))
            ))
        };
        let kernel = kernels.iter().find(|kernel| kernel.name == base).ok_or_else(unknown)?;
        Ok((kernel, if name.contains('<') { name.clone() } else { instance(kernel) }))
    });
    each.collect()
}

/// The first instance that the source launches, or else a likely one.
fn instance(kernel: &KernelOutline) -> String {
    if kernel.template_parameters.is_empty() {
        return kernel.name.clone();
    }
    let arguments =
        kernel.template_parameters.iter().map(|parameter| match (&parameter.default, &parameter.kind) {
            (Some(default), _) => default.clone(),
            (None, TemplateKind::Type) => "float".into(),
            (None, TemplateKind::Value(spelling)) if spelling == "bool" => "true".into(),
            (None, TemplateKind::Value(_)) => guess::block(kernel)[0].to_string(),
        });
    kernel
        .instances
        .first()
        .cloned()
        .unwrap_or_else(|| format!("{}<{}>", kernel.name, arguments.collect::<Vec<_>>().join(", ")))
}
