//! A run's error against time, and its histogram of ULPs.

use super::chart::{Chart, Decades, HEIGHT, Mark, Ruler, Tick, WIDTH};
use crate::base::text::scientific;
use crate::base::text::words::{counted, grouped};
use crate::base::verdict::{Basis, Verdict};
use crate::prove::check::result::figure::Ulps;
use crate::prove::check::result::{Compared, Judgement};
use crate::prove::explain::DriftPoint;

/// The title of the one chart whose points are different arrays, and so are not joined.
const EACH: &str = "Error of each observation";
const MOST_CHARTS: usize = 2;
const MOST_POINTS: usize = 70;
/// Zero has no place on a logarithmic axis, so it gets a strip of this height below.
const ZERO_STRIP: f64 = 18.0;

struct CurvePoint {
    when: String,
    /// `None` if it has no finite size.
    error: Option<f64>,
    noise: Option<f64>,
    limit: Option<f64>,
    is_estimate: bool,
    verdict: Option<Verdict>,
}

impl CurvePoint {
    fn new(compared: &Compared, when: String) -> Self {
        let finding = &compared.finding;
        // The norm leaves out NaNs and infinities, and would put such an array at zero.
        let error = if finding.unlike <= Some(0) { finding.relative_l2 } else { None };
        let (noise, limit, verdict) = (finding.noise, finding.limit, Some(finding.verdict));
        Self { when, error, noise, limit, is_estimate: finding.basis == Basis::Fingerprint, verdict }
    }

    /// Larger for a worse verdict, and then for a larger share of the limit.
    fn badness(&self) -> (Option<Verdict>, u64) {
        let share =
            self.error.unwrap_or(f64::INFINITY) / self.limit.filter(|&limit| limit > 0.0).unwrap_or(1.0);
        (self.verdict, share.to_bits())
    }
}

/// The worst of the arrays that are observed more than once; and all observations, unless those hold the worst.
pub(super) fn drift(judgement: &Judgement) -> Vec<Chart> {
    let worst = |samples: &[CurvePoint]| samples.iter().map(CurvePoint::badness).max();
    let moment = |c: &Compared| c.at.clone().unwrap_or_else(|| format!("observation {}", c.index));
    let named = grouped(&judgement.observations, |compared| &compared.name)
        .into_iter()
        .filter(|(_, all)| all.len() > 1);
    let mut series: Vec<(String, Vec<CurvePoint>)> = named
        .map(|(name, all)| {
            (format!("Drift of {name}"), all.iter().map(|c| CurvePoint::new(c, moment(c))).collect())
        })
        .collect();
    series.sort_by_cached_key(|(_, samples)| std::cmp::Reverse(worst(samples)));
    let all: Vec<CurvePoint> = judgement
        .observations
        .iter()
        .map(|compared| CurvePoint::new(compared, compared.name.clone()))
        .collect();
    if series.first().is_none_or(|(_, samples)| worst(samples) < worst(&all)) {
        series.insert(series.len().min(1), (EACH.into(), all));
    }
    series
        .into_iter()
        .filter_map(|(title, samples)| against_time(title, &samples))
        .take(MOST_CHARTS)
        .collect()
}

/// What `explain` measured between observations, if it did.
pub(super) fn drift_by_launch(points: &[DriftPoint]) -> Option<Chart> {
    let sample = |point: &DriftPoint| CurvePoint {
        when: point.at.clone(),
        error: point.relative_l2,
        noise: None,
        limit: None,
        is_estimate: point.is_estimate,
        verdict: None,
    };
    let samples: Vec<CurvePoint> =
        points.iter().filter(|point| point.verdict.is_none()).map(sample).collect();
    if samples.len() > 1 { against_time("Drift from launch to launch".into(), &samples) } else { None }
}

fn against_time(title: String, all: &[CurvePoint]) -> Option<Chart> {
    let every = all.len().div_ceil(MOST_POINTS).max(1);
    let samples: Vec<&CurvePoint> =
        all.chunks(every).filter_map(|chunk| chunk.iter().max_by_key(|sample| sample.badness())).collect();
    let decades = Decades::around(samples.iter().flat_map(|s| [s.error, s.noise, s.limit]).flatten())?;
    let height = |share: f64| (1.0 - share) * (HEIGHT - ZERO_STRIP);
    let y = |value: f64| if value > 0.0 { height(decades.share(value)) } else { HEIGHT - ZERO_STRIP / 3.0 };
    let step = WIDTH / samples.len() as f64;
    let placed = || samples.iter().enumerate().map(|(at, sample)| (at as f64 * step, *sample));
    let point = |(x, sample): (f64, &CurvePoint)| (x + step / 2.0, sample.error.map_or(0.0, y));

    let band =
        placed().filter_map(|(x, s)| Some([x, step, y(s.noise.filter(|&noise| noise > 0.0)?), HEIGHT]));
    let limit = placed().filter_map(|(x, s)| s.limit.map(|limit| [(x, y(limit)), (x + step, y(limit))]));
    let mut marks = vec![
        Mark::bars("noise", band),
        Mark::line("limit", limit.flatten()),
        Mark::line("error", if title == EACH { Vec::new() } else { placed().map(point).collect() }),
    ];
    let is_bad = |sample: &CurvePoint| sample.verdict.is_some_and(|verdict| !verdict.passes());
    marks.extend(placed().map(|(x, sample)| {
        let class = match (is_bad(sample), sample.is_estimate) {
            (false, false) => "point",
            (false, true) => "point hollow",
            (true, false) => "point wrong",
            (true, true) => "point wrong hollow",
        };
        let (x, y) = point((x, sample));
        Mark::dot(
            class,
            x,
            y,
            format!("{}: {}", sample.when, sample.error.map_or("no finite size".into(), scientific)),
        )
    }));

    let mut ticks = decades.ticks(height);
    ticks.push(Tick::new(y(0.0), "0"));
    let ends = match all {
        _ if all.iter().all(|sample| 7.0 * (sample.when.len() as f64) < step) && every == 1 => {
            placed().map(|(x, sample)| (x + step / 2.0, sample)).collect()
        }
        [only] => vec![(WIDTH / 2.0, only)],
        _ => vec![(step / 2.0, all.first()?), (WIDTH - step / 2.0, all.last()?)],
    };
    let x_ticks =
        ends.into_iter().map(|(at, sample)| Tick::new(at, sample.when.chars().take(24).collect::<String>()));
    let thinned = if every > 1 { format!("; the worst of each {every}") } else { String::new() };
    let has = |test: &dyn Fn(&CurvePoint) -> bool| samples.iter().any(|sample| test(sample));
    let legend = [
        ("point", "error", has(&|s| !is_bad(s))),
        ("point wrong", "does not pass", has(&is_bad)),
        ("point wrong", "at the top: not finite", has(&|s| s.error.is_none())),
        ("point hollow", "estimate", has(&|s| s.is_estimate)),
        ("noise", "noise", has(&|s| s.noise > Some(0.0))),
        ("limit", "limit", has(&|s| s.limit.is_some())),
    ];
    Some(Chart {
        title,
        height: HEIGHT,
        x: Ruler {
            name: format!("{}, in order{thinned}", counted(all.len(), "point")),
            ticks: x_ticks.collect(),
        },
        y: Ruler { name: "relative L2 error".into(), ticks },
        has_grid: true,
        marks,
        legend: legend
            .into_iter()
            .filter(|entry| entry.2)
            .map(|(class, label, _)| (class, label.into()))
            .collect(),
        ..Chart::default()
    })
}

pub(super) fn ulps(ulps: &Ulps) -> Option<Chart> {
    let counts: Vec<f64> = ulps.counts.iter().take(65).map(|&count| count as f64).collect();
    let decades = Decades::around(counts.iter().copied().chain([1.0, ulps.unlike as f64]))?;
    // A single element must still have a bar.
    let height = |share: f64| (1.0 - share) * (HEIGHT - 10.0);
    let bins = counts.len().max(6);
    let step = WIDTH / (bins + if ulps.unlike > 0 { 1 + bins / 8 } else { 0 }) as f64;
    let bar = |x: f64, count: f64| {
        (count > 0.0).then(|| [x + 0.1 * step, 0.8 * step, height(decades.share(count)), HEIGHT])
    };
    let bars = counts.iter().enumerate().filter_map(|(bin, &count)| bar(bin as f64 * step, count));
    let label = |bin: usize| match bin {
        0 => "0".into(),
        1..=14 => (1 << (bin - 1)).to_string(),
        _ => format!("{:.0e}", 2f64.powi(bin as i32 - 1)),
    };
    let ticks =
        (0..bins).step_by(bins.div_ceil(7)).map(|bin| Tick::new((bin as f64 + 0.5) * step, label(bin)));
    Some(Chart {
        title: "Distance in ULPs".into(),
        height: HEIGHT,
        x: Ruler { name: "ULPs, from this many to under twice as many".into(), ticks: ticks.collect() },
        y: Ruler { name: "elements".into(), ticks: decades.ticks(height) },
        has_grid: true,
        marks: vec![Mark::bars("bar", bars), Mark::bars("unlike", bar(WIDTH - step, ulps.unlike as f64))],
        legend: Vec::from_iter(
            (ulps.unlike > 0).then(|| ("unlike", format!("{} differ in being NaN or infinite", ulps.unlike))),
        ),
        ..Chart::default()
    })
}
