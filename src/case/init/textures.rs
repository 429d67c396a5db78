//! Guesses what a texture is made of from the look of the source: its declaration, or a call that reads it.

use crate::base::array::Scalar;
use crate::base::element::ElementType;
use crate::case::types::from_c;

pub(super) struct TextureGuess {
    /// The type of its buffer.
    pub element: ElementType,
    /// Layers count as an axis.
    pub axes: usize,
    maker: &'static str,
    options: Vec<&'static str>,
}

/// Each call's name, the script function that makes what it reads, and its axes.
const CALLS: [(&str, &str, usize); 11] = [
    ("tex1Dfetch", "linear_texture", 1),
    ("tex1DLayered", "texture", 2),
    ("tex2DLayered", "texture", 3),
    ("tex1D", "texture", 1),
    ("tex2D", "texture", 2),
    ("tex3D", "texture", 3),
    ("surf1DLayered", "surface", 2),
    ("surf2DLayered", "surface", 3),
    ("surf1D", "surface", 1),
    ("surf2D", "surface", 2),
    ("surf3D", "surface", 3),
];

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
}

/// What comes before `name` in the line that declares it as a device variable or a reference.
pub(super) fn declared_as<'a>(source: &'a str, name: &str) -> Option<&'a str> {
    let name = name.rsplit("::").next()?;
    source.lines().find_map(|line| {
        let line = line.split([';', '=', '/']).next()?.trim().trim_start_matches("static ");
        let starts = ["__device__", "__constant__", "texture", "surface"];
        let is_it = starts.iter().any(|start| line.starts_with(start))
            && !line.contains('(')
            && words(line).any(|word| word == name);
        is_it.then(|| &line[..line.rfind(name).unwrap_or(0)])
    })
}

/// The first of the template arguments that `text` starts with.
fn first_argument(text: &str) -> Option<ElementType> {
    from_c(text.trim_start().strip_prefix('<')?.split([',', '>']).next()?.trim())
}

impl TextureGuess {
    /// `kind` is `texture` or `surface`. If no call names it, the first of its kind stands in.
    pub fn of(source: &str, name: &str, kind: &str) -> Self {
        let of_kind = CALLS.iter().filter(|(call, ..)| call[..3] == kind[..3]);
        let calls: Vec<_> = of_kind
            .flat_map(|call| {
                source.match_indices(call.0).map(move |(at, _)| (call, &source[at + call.0.len()..]))
            })
            .collect();
        let distance = |rest: &str| words(rest.split([';', '\n']).next()?).position(|word| word == name);
        let naming = calls.iter().filter_map(|call| Some((distance(call.1)?, call)));
        let found = naming.min_by_key(|(distance, _)| *distance).map(|(_, call)| call).or(calls.first());
        let (&(call, maker, axes), rest) =
            found.copied().unwrap_or((&CALLS[if kind == "texture" { 4 } else { 9 }], ""));
        let declared = declared_as(source, name).and_then(|declared| declared.strip_prefix(kind));
        let element = first_argument(declared.unwrap_or(rest.trim_start_matches("read")));
        let options = [
            call.ends_with("Layered").then_some("layered: true"),
            declared
                .filter(|declared| declared.contains("NormalizedFloat"))
                .map(|_| "read: \"normalized_float\""),
        ];
        Self {
            element: element.unwrap_or(ElementType::Numbers(Scalar::F32, 1)),
            axes,
            maker,
            options: options.into_iter().flatten().collect(),
        }
    }

    pub fn is_linear(&self) -> bool {
        self.maker == "linear_texture"
    }

    /// The script's expression for it.
    pub fn over(&self, buffer: &str) -> String {
        let options = if self.options.is_empty() {
            String::new()
        } else {
            format!(", #{{ {} }}", self.options.join(", "))
        };
        format!("{}({buffer}{options})", self.maker)
    }
}
