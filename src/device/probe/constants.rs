//! The decimal constants in which a port differs from its reference.

use crate::source::editor::Editor;
use crate::source::lexer::is_float_literal;

/// A constant this near one of the reference's, and no nearer, looks like that one with digits lost or changed.
const NEAR: std::ops::Range<f32> = 6e-7..2e-3;

fn value(token: &str) -> Option<f32> {
    let value = token.trim_end_matches(['f', 'F']).parse::<f32>().ok();
    value.filter(|value| is_float_literal(token) && value.is_normal())
}

/// Each constant of `text` that `other` lacks, with its place.
fn own(text: &Editor<'_>, other: &Editor<'_>) -> Vec<(usize, f32)> {
    let known: std::collections::HashSet<u32> =
        other.texts(other.all()).filter_map(value).map(f32::to_bits).collect();
    let all = text.texts(text.all()).enumerate().filter_map(|(at, token)| Some((at, value(token)?)));
    all.filter(|(_, value)| !known.contains(&value.to_bits())).collect()
}

/// The port with each constant that the reference lacks moved by one f32 ULP, if it has any.
pub(crate) fn nudge_constants(port: &str, reference: &str) -> Option<String> {
    let mut text = Editor::new(port);
    let own = own(&text, &Editor::new(reference));
    for &(at, value) in &own {
        let bits = value.to_bits();
        text.set(
            at,
            format!("{:e}f", f32::from_bits(if bits.count_ones() % 2 == 0 { bits + 1 } else { bits - 1 })),
        );
    }
    (!own.is_empty()).then(|| text.render())
}

/// The port with the reference's constants in place of those that are only near them, and the first such pair.
pub(crate) fn restore_constants(port: &str, reference: &str) -> Option<(String, [String; 2])> {
    let (mut text, reference) = (Editor::new(port), Editor::new(reference));
    let mut theirs: Vec<(f32, &str)> =
        reference.texts(reference.all()).filter_map(|token| Some((value(token)?, token))).collect();
    theirs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut first = None;
    for (at, value) in own(&text, &reference) {
        let above = theirs.partition_point(|&(other, _)| other < value);
        let distance = |&&(other, _): &&(f32, &str)| (value / other - 1.0).abs();
        let neighbours = theirs[above.saturating_sub(1)..].iter().take(2);
        let nearest = neighbours.min_by(|a, b| distance(a).total_cmp(&distance(b)));
        if let Some(&(_, token)) = nearest.filter(|nearest| NEAR.contains(&distance(nearest))) {
            first.get_or_insert([text.at(at).to_owned(), token.to_owned()]);
            text.set(at, token);
        }
    }
    first.map(|pair| (text.render(), pair))
}
