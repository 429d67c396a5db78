//! A benchmark and a tuning as a terminal shows them. With `{:#}`, tables have all their columns.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::result::{
    BenchedCase, Benchmark, Count, CountSource, Entry, KernelTime, Portability, REFERENCE, Roof, Size,
};
use super::tune::{Candidate, TunedPort, Tuning};
use crate::base::text::wrap::wrapped;
use crate::base::text::{header, indented, seconds, shown, table};
use crate::device::backend::Api;

/// The columns that are left out unless all are asked for, so that a table fits 100 characters.
const VERBOSE_COLUMNS: [&str; 14] = [
    "reason",
    "kernels",
    "compile",
    "transfers",
    "host",
    "energy",
    "nJ/point",
    "launches",
    "group",
    "registers",
    "local B",
    "stack B",
    "spilt B",
    "FLOP/B",
];
/// In place of a verdict, for a size at which there is none.
const UNCHECKED: &str = "unchecked";
/// The widths of the columns that hold a device's name, and a setting.
const DEVICE_COLUMNS: usize = 50;
const SETTING_COLUMNS: usize = 60;

fn say(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    f.write_str(&wrapped(text))
}

/// Three significant digits.
fn figure(value: f64) -> String {
    match value {
        0.0 => "0".into(),
        0.001..1e6 => format!("{value:.*}", (2 - value.log10().floor() as i32).max(0) as usize),
        _ => format!("{value:.2e}"),
    }
}

fn percent(fraction: f64) -> String {
    format!("{:.*}%", usize::from(fraction < 0.1), 100.0 * fraction)
}

/// A table without the columns that say nothing, or that were not asked for.
fn write_table(f: &mut fmt::Formatter<'_>, titles: &[&str], rows: Vec<Vec<String>>) -> fmt::Result {
    let is_shown = |(column, title): (usize, &&str)| {
        (f.alternate() || !VERBOSE_COLUMNS.contains(title)) && rows.iter().any(|row| row[column] != "-")
    };
    let are_shown: Vec<bool> = titles.iter().enumerate().map(is_shown).collect();
    let kept = |row: Vec<String>| {
        row.into_iter().zip(&are_shown).filter_map(|(cell, &keep)| keep.then_some(cell)).collect()
    };
    f.write_str(&table([header(&[titles])].into_iter().chain(rows).map(kept)))
}

fn device_id(entry: &Entry) -> String {
    shown(entry.device.as_ref(), |device| {
        if device.api == Api::Host { "host (emulated)".into() } else { device.id.clone() }
    })
}

fn entry_row(entry: &Entry) -> Vec<String> {
    let timed = entry.timed.as_ref();
    let apart = timed.and_then(|timed| timed.apart);
    vec![
        entry.port.clone(),
        device_id(entry),
        if entry.is_unchecked() {
            UNCHECKED.into()
        } else {
            shown(entry.verdict, |verdict| verdict.to_string())
        },
        shown(entry.wall_seconds(), seconds),
        shown(timed.filter(|timed| timed.wall.seconds.len() > 1), |timed| {
            format!("{} of {}", percent(timed.wall.spread), timed.wall.seconds.len())
        }),
        shown(timed.and_then(|timed| timed.device_seconds), seconds),
        shown(entry.speedup, |times| format!("{}x", figure(times))),
        shown(entry.baseline, |change| format!("{:+.1}%", 100.0 * (change.ratio - 1.0))),
        shown(timed.and_then(|timed| timed.gpoints_per_second()), figure),
        shown(apart, |apart| seconds(apart.compile_seconds)),
        shown(apart, |apart| seconds(apart.transfer_seconds)),
        shown(apart, |apart| seconds(apart.host_seconds)),
        shown(timed.and_then(|timed| timed.energy_joules), |joules| format!("{} J", figure(joules))),
        shown(timed.and_then(|timed| timed.nanojoules_per_point()), figure),
    ]
}

fn mark(source: CountSource) -> (char, &'static str) {
    match source {
        CountSource::Declared => ('d', "declared by the case"),
        CountSource::Counted => {
            ('c', "counted by Oclgrind in some work-groups of one launch, as the source is written")
        }
        CountSource::Buffers => ('b', "each buffer that the launch can reach, once"),
    }
}

fn kernel_row(entry: &Entry, kernel: &KernelTime) -> Vec<String> {
    let (number, [x, y, z], place) = (|count: u64| count.to_string(), kernel.block, kernel.roofline);
    let rate = |rate: Option<f64>, count: Option<Count>| {
        shown(rate.zip(count), |(rate, count)| format!("{} {}", figure(rate), mark(count.source).0))
    };
    vec![
        entry.port.clone(),
        device_id(entry),
        kernel.name.clone(),
        kernel.launches.to_string(),
        seconds(kernel.seconds),
        format!("{x}x{y}x{z}"),
        shown(kernel.resources.registers, number),
        number(kernel.local_bytes),
        shown(kernel.resources.stack_bytes, number),
        shown(kernel.resources.spill_bytes, number),
        rate(place.and_then(|place| place.gflops), kernel.flops),
        rate(place.map(|place| place.gb_per_second), kernel.bytes),
        shown(place.and_then(|place| place.flops_per_byte), figure),
        shown(place, |place| {
            format!(
                "{} of {}",
                percent(place.fraction),
                if place.roof == Roof::Memory { "memory" } else { "arithmetic" }
            )
        }),
    ]
}

fn remarks(entry: &Entry) -> Vec<String> {
    let lack = if entry.is_unchecked() { "NOT checked" } else { "not timed" };
    let mut lines: Vec<String> = entry.reason.iter().map(|reason| format!("{lack}: {reason}")).collect();
    lines.extend(entry.baseline.filter(|change| change.is_slowdown()).map(|change| {
        let (before, limit) = (seconds(change.before_seconds), figure(change.limit));
        format!(
            "SLOWER: it takes {} times the baseline's {before}, and noise explains {limit}",
            figure(change.ratio)
        )
    }));
    lines.extend(entry.tuned.iter().map(|setting| format!("{}: {setting}", crate::case::tuning::NOTE)));
    lines.extend(
        entry
            .api_cost
            .map(|cost| format!("it takes {} times as long as the same code in CUDA", figure(cost))),
    );
    if let (None, Some(timed)) = (&entry.device, &entry.timed) {
        lines.push(match entry.ran_on.as_ref().zip(timed.compiler.as_ref()) {
            Some((place, compiler)) => format!("the whole process, on {place}; {}", compiler.name),
            None => "its time is that of the whole process".into(),
        });
    }
    lines.extend(entry.advice.iter().cloned());
    lines
}

fn write_size(f: &mut fmt::Formatter<'_>, size: &Size) -> fmt::Result {
    let titles = [
        "port",
        "device",
        "check",
        "wall",
        "spread",
        "kernels",
        "speed-up",
        "change",
        "Gpoints/s",
        "compile",
        "transfers",
        "host",
        "energy",
        "nJ/point",
    ];
    write_table(f, &titles, size.entries.iter().map(entry_row).collect())?;
    let kernels = || {
        size.entries.iter().flat_map(|entry| {
            entry.timed.iter().flat_map(|timed| &timed.kernels).map(move |kernel| (entry, kernel))
        })
    };
    if kernels().next().is_some() {
        let titles = [
            "port",
            "device",
            "kernel",
            "launches",
            "time",
            "group",
            "registers",
            "local B",
            "stack B",
            "spilt B",
            "GFLOP/s",
            "GB/s",
            "FLOP/B",
            "roof",
        ];
        writeln!(f)?;
        write_table(f, &titles, kernels().map(|(entry, kernel)| kernel_row(entry, kernel)).collect())?;
    }
    let placed = || kernels().filter_map(|(_, kernel)| Some((kernel, kernel.roofline?)));
    let sources: BTreeSet<CountSource> = placed()
        .flat_map(|(kernel, _)| [kernel.flops, kernel.bytes])
        .flatten()
        .map(|count| count.source)
        .collect();
    sources.into_iter().map(mark).try_for_each(|(letter, meaning)| writeln!(f, "{letter}: {meaning}"))?;
    if placed().any(|(_, place)| place.gflops.is_none()) {
        writeln!(
            f,
            "a kernel with no GFLOP/s is held against the memory roof, though arithmetic may be its limit"
        )?;
    }
    if placed().any(|(_, place)| place.fraction > 1.0) {
        writeln!(
            f,
            "above 100% of memory, a kernel's data stays in cache, or it touches less than was counted"
        )?;
    }
    for (entry, lines) in
        size.entries.iter().map(|entry| (entry, remarks(entry))).filter(|(_, lines)| !lines.is_empty())
    {
        let on = entry.device.as_ref().map(|device| format!(" on {}", device.id)).unwrap_or_default();
        write!(f, "\n{}{on}:\n{}", entry.port, wrapped(&indented(&lines.join("\n"))))?;
    }
    let ports = size.entries.iter().filter(|entry| entry.timed.is_some() && entry.port != REFERENCE);
    let mut by_evidence: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for entry in ports {
        let evidence = entry.confirmed.as_deref().unwrap_or("NOT checked, only at the case's own");
        let is_alone = size.entries.iter().filter(|other| other.port == entry.port).count() == 1;
        let on = if is_alone { String::new() } else { format!(" on {}", device_id(entry)) };
        by_evidence.entry(evidence).or_default().push(format!("{}{on}", entry.port));
    }
    by_evidence
        .iter()
        .try_for_each(|(evidence, names)| say(f, &format!("at this size, {}: {evidence}", names.join(", "))))
}

fn write_portability(f: &mut fmt::Formatter<'_>, ports: &[Portability]) -> fmt::Result {
    let Some(first) = ports.first() else { return Ok(()) };
    let both = |application: f64, architectural: Option<f64>| {
        format!("{application:.2} ({})", shown(architectural, |share| format!("{share:.2}")))
    };
    let titles = ["port", "portability"]
        .into_iter()
        .chain(first.devices.iter().map(|on| on.device.as_str()))
        .map(str::to_owned)
        .collect();
    let rows = ports.iter().map(|port| {
        let each = port.devices.iter().map(|on| both(on.application, on.architectural));
        [port.port.clone(), both(port.application, port.architectural)].into_iter().chain(each).collect()
    });
    writeln!(
        f,
        "\nPennycook's portability, against the best code on each device (and against its roofline):"
    )?;
    write!(f, "{}", table([titles].into_iter().chain(rows)))
}

impl fmt::Display for BenchedCase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, size) in self.sizes.iter().enumerate() {
            let gap = if index > 0 { "\n" } else { "" };
            writeln!(f, "{gap}case       {} [{}], {} mode\n", self.name, size.variant, self.math)?;
            write_size(f, size)?;
        }
        write_portability(f, &self.portability)?;
        self.notes.iter().try_for_each(|note| say(f, &format!("note: {note}")))?;
        self.problem.iter().try_for_each(|problem| say(f, &format!("no verdict on {}: {problem}", self.name)))
    }
}

impl Benchmark {
    pub fn conclusion(&self) -> String {
        let count =
            |is_counted: &dyn Fn(&Entry) -> bool| self.entries().filter(|entry| is_counted(entry)).count();
        let unchecked = if self.cases.iter().all(|case| case.accepts_unchecked_size) {
            "NOT checked at the timed size (--unchecked-size)"
        } else {
            "NOT checked at the timed size"
        };
        let counts = [
            (count(&|entry| entry.timed.is_some()), "timed"),
            (count(&Entry::is_unchecked), unchecked),
            (count(&|entry| entry.timed.is_none()), "not timed"),
            (self.slowdowns(), "slower than the baseline"),
        ];
        let said = counts.iter().enumerate().filter(|&(at, &(count, _))| at == 0 || count > 0);
        format!(
            "{}: {}",
            self.status().headline(),
            said.map(|(_, (count, what))| format!("{count} {what}")).collect::<Vec<_>>().join(", ")
        )
    }
}

impl fmt::Display for Benchmark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cases.iter().try_for_each(|case| case.fmt(f).and_then(|()| writeln!(f)))?;
        let rows = self.ceilings.iter().map(|top| {
            let named = textwrap::fill(&format!("{} {}", top.device, top.device.driver), DEVICE_COLUMNS);
            vec![
                top.device.id.clone(),
                figure(top.gb_per_second),
                figure(top.f32_gflops),
                shown(top.f64_gflops, figure),
                named,
            ]
        });
        if !self.ceilings.is_empty() {
            write_table(f, &["device", "copy GB/s", "f32 GFLOP/s", "f64 GFLOP/s", ""], rows.collect())?;
            writeln!(f)?;
        }
        writeln!(f, "{}", self.conclusion())
    }
}

impl TunedPort {
    fn candidate_row(&self, candidate: &Candidate) -> Vec<String> {
        let check = match (candidate.verdict, candidate.seconds) {
            (Some(verdict), None) => format!("rejected: {verdict}"),
            _ if self.unchecked.is_some() => UNCHECKED.into(),
            (None, _) => "the same bits".into(),
            (Some(verdict), Some(_)) => verdict.to_string(),
        };
        let why =
            candidate.reason.iter().flat_map(|reason| reason.lines().take(2)).collect::<Vec<_>>().join(" ");
        vec![
            textwrap::fill(&candidate.setting.to_string(), SETTING_COLUMNS),
            shown(candidate.seconds, seconds),
            check,
            if why.is_empty() { "-".into() } else { textwrap::fill(&why, SETTING_COLUMNS) },
        ]
    }
}

impl fmt::Display for TunedPort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        say(
            f,
            &format!(
                "{} on {} ({}), timed at [{}]\n\n",
                self.port, self.device.id, self.device, self.variant
            ),
        )?;
        let own = &self.candidates[0];
        if let (None, Some(verdict)) = (own.seconds, own.verdict) {
            return write!(
                f,
                "not tuned: {verdict}\n{}",
                wrapped(&indented(own.reason.as_deref().unwrap_or_default()))
            );
        }
        let rows = self.candidates.iter().map(|candidate| self.candidate_row(candidate));
        write_table(f, &["setting", "wall", "check", "reason"], rows.collect())?;
        if !f.alternate() && self.candidates.iter().any(|candidate| candidate.reason.is_some()) {
            writeln!(f, "--verbose says why each was rejected")?;
        }
        match self.best.as_ref().zip(self.speedup) {
            Some((best, speedup)) => say(
                f,
                &format!("best: {best}; {} times as fast when both were timed again", figure(speedup)),
            )?,
            None if self.candidates.len() == 1 && self.is_exhausted => writeln!(
                f,
                "there is nothing to try: no other shape suits its kernels, and it lists no values under `tune`"
            )?,
            None => writeln!(f, "nothing that passed was faster by more than the noise")?,
        }
        self.unchecked.iter().try_for_each(|why| {
            say(f, &format!("it is NOT checked at the timed size, only at the case's own: {why}"))
        })?;
        if self.is_exhausted {
            Ok(())
        } else {
            writeln!(f, "the budget ran out before the candidates did; --budget gives more")
        }
    }
}

impl Tuning {
    pub fn conclusion(&self) -> String {
        let stored = match self.ports.iter().filter(|port| port.best.is_some()).count() {
            0 => "nothing was stored".into(),
            stored => format!("{stored} stored in {}", self.file),
        };
        let is_unchecked = |port: &&TunedPort| port.unchecked.is_some();
        let flag = if self.accepts_unchecked_size { " (--unchecked-size)" } else { "" };
        let unchecked = match self.ports.iter().filter(is_unchecked).count() {
            0 => String::new(),
            count => format!("; {count} NOT checked at the timed size{flag}"),
        };
        format!("{}: {stored}{unchecked}", self.status().headline())
    }
}

impl fmt::Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ports.iter().try_for_each(|port| port.fmt(f).and_then(|()| writeln!(f)))?;
        writeln!(f, "{}", self.conclusion())
    }
}
