//! A chart as marks and ticks in a plot whose top left corner is the origin.

/// Of every plot. A picture has no more pixels across.
pub(super) const WIDTH: f64 = 280.0;
pub(super) const HEIGHT: f64 = 160.0;
/// About the width of a character of a label.
const CHARACTER: f64 = 6.0;
const LINE: f64 = 15.0;

#[derive(Default)]
pub(crate) struct Chart {
    pub title: String,
    pub height: f64,
    pub x: Ruler,
    pub y: Ruler,
    pub has_grid: bool,
    pub marks: Vec<Mark>,
    pub colour_bar: Option<ColourBar>,
    /// The class of a kind of mark, and its meaning.
    pub legend: Vec<(&'static str, String)>,
}

#[derive(Clone, Default)]
pub(crate) struct Ruler {
    pub name: String,
    pub ticks: Vec<Tick>,
}

#[derive(Clone)]
pub(crate) struct Tick {
    pub at: f64,
    pub label: String,
}

pub(crate) enum Mark {
    Path {
        class: &'static str,
        data: String,
    },
    Dot {
        class: &'static str,
        x: f64,
        y: f64,
        title: String,
    },
    /// One of the page's drawings, stretched over the plot.
    Drawing {
        key: String,
        x_scale: f64,
        y_scale: f64,
    },
    /// In the middle of a plot that has nothing else.
    Message(&'static str),
    Label {
        x: f64,
        y: f64,
        text: String,
    },
}

pub(crate) struct ColourBar {
    pub gradient: &'static str,
    /// For its left end, middle and right end.
    pub labels: [String; 3],
    /// The colour of an arrow at either end, if values lie beyond it.
    pub arrows: [Option<String>; 2],
}

pub(super) fn rounded(length: f64) -> f64 {
    (length * 10.0).round() / 10.0
}

impl Tick {
    pub fn new(at: f64, label: impl ToString) -> Self {
        Self { at: rounded(at), label: label.to_string() }
    }

    /// Keeps a long label at either end of the x axis inside the chart.
    pub fn anchor(&self) -> &'static str {
        let half = self.label.chars().count() as f64 * CHARACTER / 2.0;
        if self.at + half > WIDTH + 12.0 {
            "end"
        } else if self.at - half < -20.0 {
            "start"
        } else {
            "middle"
        }
    }
}

impl Mark {
    pub fn dot(class: &'static str, x: f64, y: f64, title: String) -> Self {
        Self::Dot { class, x: rounded(x), y: rounded(y), title }
    }

    pub fn line(class: &'static str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let points: Vec<String> = points.into_iter().map(|(x, y)| format!("{x:.1} {y:.1}")).collect();
        Self::Path {
            class,
            data: if points.is_empty() { String::new() } else { format!("M{}", points.join("L")) },
        }
    }

    /// Upright bars, each as its left edge, width, top and bottom.
    pub fn bars(class: &'static str, bars: impl IntoIterator<Item = [f64; 4]>) -> Self {
        let bar = |[x, width, top, bottom]: [f64; 4]| {
            format!("M{x:.2} {bottom:.1}V{top:.1}h{width:.2}V{bottom:.1}z")
        };
        Self::Path { class, data: bars.into_iter().map(bar).collect() }
    }
}

impl Chart {
    /// Each entry of the legend with its place under the x axis.
    pub fn placed_legend(&self) -> Vec<(f64, f64, &'static str, &str)> {
        let (mut x, mut y) = (0.0, self.height + 48.0);
        let entries = self.legend.iter().map(|(class, label)| {
            let width = 26.0 + label.chars().count() as f64 * CHARACTER;
            if x > 0.0 && x + width > WIDTH + 24.0 {
                (x, y) = (0.0, y + LINE);
            }
            x += width;
            (x - width, y, *class, label.as_str())
        });
        entries.collect()
    }

    /// With its title above, and its axis and key below.
    pub fn whole_height(&self) -> f64 {
        let bottom = self.height + if self.colour_bar.is_some() { 70.0 } else { 38.0 };
        24.0 + self.placed_legend().last().map_or(bottom, |last| last.1 + 10.0)
    }
}

/// A logarithmic axis over whole powers of ten.
#[derive(Clone, Copy)]
pub(super) struct Decades {
    pub low: i32,
    pub high: i32,
}

impl Decades {
    /// It holds the positive ones of `values`.
    pub fn around(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let powers = values.into_iter().filter(|value| *value > 0.0 && value.is_finite()).map(f64::log10);
        let (low, high) = powers.fold(None, |range: Option<(f64, f64)>, power| {
            Some(range.map_or((power, power), |(low, high)| (low.min(power), high.max(power))))
        })?;
        Some(Self { low: low.floor() as i32, high: high.floor() as i32 + 1 })
    }

    pub fn share(&self, value: f64) -> f64 {
        (value.log10() - f64::from(self.low)) / f64::from(self.high - self.low)
    }

    /// `place` turns a share of the axis into a length.
    pub fn ticks(&self, place: impl Fn(f64) -> f64) -> Vec<Tick> {
        let every = ((self.high - self.low) as usize).div_ceil(6);
        let tick = |power: i32| {
            let label =
                if (-2..=4).contains(&power) { 10f64.powi(power).to_string() } else { format!("1e{power}") };
            Tick::new(place(f64::from(power - self.low) / f64::from(self.high - self.low)), label)
        };
        (self.low..=self.high).rev().step_by(every).map(tick).collect()
    }
}

/// Round indices along an axis of `extent` elements that is `length` long, each at the middle of its element.
pub(super) fn index_ticks(extent: usize, length: f64) -> Vec<Tick> {
    let most = (length / if extent > 100_000 { 70.0 } else { 42.0 }).max(2.0) as usize;
    let steps = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_usize.pow(power)));
    let step = steps.into_iter().find(|step| extent / step <= most).unwrap_or(usize::MAX);
    (0..extent)
        .step_by(step)
        .map(|index| Tick::new((index as f64 + 0.5) / extent as f64 * length, index))
        .collect()
}

/// `value` with three digits, or as many more as it takes to tell it from one that is `span` away.
pub(super) fn figure(value: f64, span: f64) -> String {
    let extra = (value.abs() / span).log10().ceil() - 1.0;
    let decimals = if extra > 0.0 { 2 + (extra as usize).min(14) } else { 2 };
    let short: f64 = format!("{value:.decimals$e}").parse().unwrap_or(value);
    match short.abs() {
        0.0 => "0".into(),
        0.01..1e5 => short.to_string(),
        size if size.is_finite() => format!("{short:e}"),
        _ => format!("{value:.2e}"),
    }
}

/// With three digits.
pub(super) fn brief(value: f64) -> String {
    figure(value, f64::INFINITY)
}
