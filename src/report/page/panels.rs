//! One array as three panels: the reference, the port and their difference.

use super::block::{Block, Cell, HtmlTable};
use super::chart::{self, Chart, ColourBar, Mark, Ruler, Tick, WIDTH, brief, figure, index_ticks};
use crate::prove::check::result::figure::{Axis, CURVE_UNITS, Figure, LEAST_HEIGHT, Scale, ValueRange, View};

/// A picture keeps its shape, unless its height would then be outside this range.
const HEIGHTS: std::ops::RangeInclusive<f64> = LEAST_HEIGHT as f64..=WIDTH;

pub(super) fn blocks(figure: &Figure) -> Vec<Block> {
    let at = figure.at.as_ref().map(|at| format!(", {at}")).unwrap_or_default();
    let title = format!("`{}`{at}: {}", figure.name, figure.layout);
    let rows = figure.elements.iter().map(|element| {
        let error = element.expected.map(|expected| brief(element.actual.as_f64() - expected.as_f64()));
        let error = if figure.marked.is_some() { error } else { None };
        vec![
            Cell::code(format!("{}{:?}{at}", figure.name, element.index)),
            Cell::number(element.expected),
            Cell::number(Some(element.actual)),
            Cell::number(error),
        ]
    });
    let table = HtmlTable::of(&["Element", "Reference", "Port", "Port − reference"], rows);
    let charts: Vec<Chart> = figure.views.iter().flat_map(|view| panels(figure, view)).collect();
    table
        .into_iter()
        .chain((!charts.is_empty()).then(|| Block::Charts { title, charts, caption: caption(figure) }))
        .collect()
}

/// Only its first line or plane.
pub(super) fn first_view(figure: &Figure, title: String) -> Option<Block> {
    Some(Block::Charts {
        title,
        charts: panels(figure, figure.views.first()?).into(),
        caption: caption(figure),
    })
}

fn panels(figure: &Figure, view: &View) -> [Chart; 3] {
    let both = |extent: Option<ValueRange>| extent.map(|extent| (figure.scale, extent));
    let difference = figure.difference.map(|extent| (Scale::of_difference(&extent), extent));
    let unstored = "not stored in the golden";
    let unshown = if figure.reference.is_some() { "zero everywhere" } else { "not known by element" };
    let mut panels = [
        panel("Reference", view, view.reference.as_ref().zip(both(figure.reference)), unstored),
        panel("Port", view, Some(&view.port).zip(both(Some(figure.port))), unstored),
        panel("Port − reference", view, view.difference.as_ref().zip(difference), unshown),
    ];
    let place =
        |axis: &Axis| Some((*figure.marked.as_ref()?.get(axis.number)? as f64 + 0.5) / axis.extent as f64);
    if let Some((x, y)) = place(&view.across).zip(view.down.as_ref().and_then(place)) {
        panels[2].marks.push(Mark::dot("ring", x * WIDTH, y * panels[2].height, String::new()));
    }
    panels
}

fn panel(
    name: &str,
    view: &View,
    drawn: Option<(&String, (Scale, ValueRange))>,
    otherwise: &'static str,
) -> Chart {
    let ruler =
        |axis: &Axis, length| Ruler { name: axis.name.clone(), ticks: index_ticks(axis.extent, length) };
    let height = view.down.as_ref().map_or(chart::HEIGHT, |down| {
        let shaped = WIDTH * down.extent as f64 / view.across.extent.max(1) as f64;
        shaped.max(down.pixels as f64).clamp(*HEIGHTS.start(), *HEIGHTS.end()).round()
    });
    let mut chart = Chart {
        title: view.slice.as_ref().map_or(name.to_owned(), |slice| format!("{name} {slice}")),
        height,
        x: ruler(&view.across, WIDTH),
        y: view.down.as_ref().map(|down| ruler(down, height)).unwrap_or_default(),
        ..Chart::default()
    };
    let Some((key, (scale, extent))) = drawn else {
        chart.marks.push(Mark::Message(otherwise));
        return chart;
    };
    let labels = [scale.low, scale.low / 2.0 + scale.high / 2.0, scale.high]
        .map(|value| figure(value, scale.high - scale.low));
    let units = if view.down.is_some() { 1.0 } else { CURVE_UNITS };
    chart.marks.push(Mark::Drawing { key: key.clone(), x_scale: WIDTH / units, y_scale: height / units });
    if view.down.is_some() {
        let arrow = |is_beyond: bool, end: f64| is_beyond.then(|| hex::encode(scale.colour(end)));
        let [below, above] = beyond(&scale, &extent);
        let gradient = if scale.is_diverging { "diverging" } else { "rising" };
        chart.colour_bar =
            Some(ColourBar { gradient, labels, arrows: [arrow(below, 0.0), arrow(above, 1.0)] });
    } else {
        chart.y.ticks = [height, height / 2.0, 0.0]
            .into_iter()
            .zip(labels)
            .map(|(at, label)| Tick::new(at, label))
            .collect();
        chart.has_grid = true;
    }
    chart
}

/// Whether values lie more than one colour below and above the scale.
fn beyond(scale: &Scale, extent: &ValueRange) -> [bool; 2] {
    [scale.share(extent.least) < -0.01, scale.share(extent.most) > 1.01]
}

fn caption(shown: &Figure) -> String {
    let Figure { scale, reference, port, difference, marked, views, .. } = shown;
    let range = |extent: &ValueRange| {
        let [least, most] =
            [extent.least, extent.most].map(|value| figure(value, extent.most - extent.least));
        if least == most { format!("of {least} only") } else { format!("from {least} to {most}") }
    };
    let mut sentences = vec![match reference {
        Some(_) if marked.is_none() => format!("Both have the same values, {}.", range(port)),
        Some(reference) if range(reference) == range(port) => {
            format!("Reference and port hold values {}, and share a scale.", range(port))
        }
        Some(reference) => format!(
            "The reference holds values {} and the port {}; they share a scale.",
            range(reference),
            range(port)
        ),
        None => format!(
            "The port holds values {}. The golden keeps only a fingerprint of this array; a live reference would show it.",
            range(port)
        ),
    }];
    if reference.iter().chain([port]).any(|extent| beyond(scale, extent).contains(&true)) {
        sentences.push("Colours saturate at the arrows.".into());
    }
    if let (Some(difference), Some(index)) = (difference, marked) {
        let peak = reference.map_or(0.0, |reference| reference.peak());
        let share = (peak > 0.0)
            .then(|| format!(", which is {:.1e} of the reference's peak", difference.peak() / peak));
        if difference.peak() > 0.0 {
            sentences.push(format!(
                "The difference has its own scale, up to {}{}.",
                brief(difference.peak()),
                share.unwrap_or_default()
            ));
        }
        let what =
            if difference.non_finite > 0 { "first that differs in being NaN or infinite" } else { "largest" };
        let ring = if views.iter().any(|view| view.down.is_some()) { ", in the ring" } else { "" };
        sentences.push(format!("The {what} is at {index:?}{ring}."));
    }
    let of_reference = reference.map_or(0, |reference| reference.non_finite);
    if of_reference > 0 || port.non_finite > 0 {
        let known = reference.map(|_| format!(" and {of_reference} in the reference")).unwrap_or_default();
        sentences.push(format!("Magenta is NaN or infinite: {} in the port{known}.", port.non_finite));
    }
    if views
        .iter()
        .flat_map(|view| view.down.iter().chain([&view.across]))
        .any(|axis| axis.pixels < axis.extent)
    {
        sentences.push("Each pixel shows the most extreme of the elements that it covers.".into());
    }
    sentences.join(" ")
}
