//! Times the programs of an application case, each as a whole process. Every run that is timed is also judged.

use super::BenchOptions;
use crate::base::error::{Error, ErrorKind};
use crate::base::text::seconds;
use crate::base::verdict::Verdict;
use crate::case::application::{Application, Side};
use crate::case::golden::{MadeFrom, Reference};
use crate::case::{Case, Expect};
use crate::device::backend::Math;
use crate::job::Runner;
use crate::prove::application::{self, Defendant, Judge, Program, Trial};
use crate::speed::confirm::CHECKED;
use crate::speed::result::{BenchedCase, Entry, REFERENCE, Samples, Size, Timed};
use crate::speed::timer::{Ruling, Timer};

const REPEATS: usize = 5;
/// A time that looks slower than the baseline is taken this often, as other work on a machine comes and goes.
const ATTEMPTS: usize = 3;

/// The case at the timed size.
struct Round<'a> {
    case: &'a Case,
    /// `None` if nothing can be judged at this size.
    standard: Option<(&'a Reference, &'a Judge<'a>)>,
    options: &'a BenchOptions,
    runner: &'a Runner,
}

pub(super) fn fill(
    benched: &mut BenchedCase,
    case: &Case,
    options: &BenchOptions,
    runner: &Runner,
) -> Result<(), Error> {
    if !options.on.is_empty() {
        return Err(application::refuse_device(case));
    }
    let names: Vec<&String> =
        application::ports(case, &options.ports)?.into_iter().map(|port| &port.name).collect();
    let mut sets: Vec<Case> = Timer::of_sets(case, case.request.set.clone(), None, options.math)?
        .into_iter()
        .map(|timer| timer.case)
        .collect();
    let size = options.size.map(|size| size.values(case)).unwrap_or_default();
    let timed = Timer::resized(case, &size, options)?.case;
    if options.size.is_none() && !(case.bench.gpu.is_empty() && case.bench.cpu.is_empty()) {
        benched.notes.push(
            "a program's device is not known, so the sizes under [bench] need `--size gpu` or `--size cpu`"
                .into(),
        );
    }
    let is_own_size = sets.iter().any(|set| set.params == timed.params);
    sets.retain(|set| set.params != timed.params);

    let mut entries: Vec<Entry> = (names.iter())
        .map(|&name| Entry { port: name.clone(), verdict: Some(Verdict::Identical), ..Entry::default() })
        .collect();
    let modes =
        if options.math == Math::Strict { vec![Math::Strict] } else { vec![Math::Strict, options.math] };
    for set in &sets {
        let (_, reference) = application::reference(set, options.reference, &modes, runner)?;
        check(set, &reference, &modes, runner, &mut entries)?;
    }
    let wanted = if is_own_size { options.reference } else { None };
    let reference = match application::reference(&timed, wanted, &modes, runner) {
        Ok((_, reference)) => Some(reference),
        Err(error) if is_own_size => return Err(error),
        Err(error) => {
            benched.notes.push(format!(
                "the timed size is unchecked; record a golden of it, or give `--unchecked-size`: {error}"
            ));
            None
        }
    };
    if let Some(reference) = &reference {
        check(&timed, reference, &modes, runner, &mut entries)?;
        benched.made_from.insert(REFERENCE.into(), reference.record.made_from.clone());
    }

    let judge = reference.as_ref().map(|reference| Judge::new(&timed, reference, runner)).transpose()?;
    let round = Round { case: &timed, standard: reference.as_ref().zip(judge.as_ref()), options, runner };
    for entry in entries.iter_mut().filter(|entry| entry.verdict.is_some_and(Verdict::passes)) {
        round.time_port(entry, benched)?;
    }
    if let Some(reference) = round.time_reference(&mut benched.notes) {
        for entry in &mut entries {
            entry.speedup =
                reference.wall_seconds().zip(entry.wall_seconds()).map(|(theirs, own)| theirs / own);
        }
        entries.insert(0, Entry { speedup: Some(1.0), ..reference });
    }
    let has_skips = entries.iter().any(|entry| entry.verdict == Some(Verdict::Skipped));
    benched.sizes.push(Size { variant: timed.variant.clone(), parameters: timed.params.clone(), entries });
    if has_skips {
        return Err(Error::new(
            ErrorKind::NoVerdict,
            "a port was skipped; `--port` chooses what is to be timed",
        ));
    }
    Ok(())
}

/// Checks the ports that have passed so far with one more set. A pass has strict mode's verdict.
fn check(
    case: &Case,
    reference: &Reference,
    modes: &[Math],
    runner: &Runner,
    entries: &mut [Entry],
) -> Result<(), Error> {
    let judge = Judge::new(case, reference, runner)?;
    for entry in entries.iter_mut().filter(|entry| entry.verdict.is_some_and(Verdict::passes)) {
        let rows = Trial { case, port: case.port(&entry.port)?, reference, judge: &judge, runner }
            .rows(modes, None)?;
        match rows.iter().find(|row| !row.judgement.verdict.passes()) {
            Some(row) => {
                let why = row.judgement.reason.as_deref().unwrap_or_default();
                entry.verdict = Some(row.judgement.verdict);
                entry.reason = Some(format!("{}, {} mode: {why}", case.title(), row.math));
            }
            None => entry.verdict = entry.verdict.max(Some(rows[0].judgement.verdict)),
        }
    }
    Ok(())
}

impl Round<'_> {
    fn sides(&self) -> &Application {
        self.case.application.as_ref().expect("it is an application case")
    }

    fn time_port(&self, entry: &mut Entry, benched: &mut BenchedCase) -> Result<(), Error> {
        let port = self.case.port(&entry.port)?;
        let side = self.sides().port(&port.name).expect("each port has its side");
        let is_identical_in_strict = entry.verdict == Some(Verdict::Identical);
        let defendant = Defendant { math: self.options.math, expect: port.expect, is_identical_in_strict };
        let ruling = match self.time(side, defendant, entry) {
            Ok(Ok(made_from)) => {
                benched.made_from.insert(port.name.clone(), made_from);
                entry.confirmed = self.standard.map(|_| CHECKED.into());
                return Ok(());
            }
            Ok(Err(ruling)) => ruling,
            Err(error) => Ruling::of_error(error, Some(port))?,
        };
        *entry = Entry {
            port: port.name.clone(),
            verdict: Some(ruling.verdict),
            reason: ruling.reason,
            ..Entry::default()
        };
        Ok(())
    }

    /// A golden's time is from another day, and perhaps another machine, so it gives no speed-up.
    fn time_reference(&self, notes: &mut Vec<String>) -> Option<Entry> {
        let (reference, _) = self.standard?;
        let defendant =
            Defendant { math: self.options.math, expect: Expect::Equivalent, is_identical_in_strict: true };
        let mut entry = Entry { port: REFERENCE.into(), ..Entry::default() };
        let why = match self.time(&self.sides().reference, defendant, &mut entry) {
            Ok(Ok(_)) => return Some(entry),
            Ok(Err(ruling)) => ruling.reason.unwrap_or_default(),
            Err(error) => error.message,
        };
        let (origin, run) = (&reference.record.origin, &reference.record.runs[&self.options.math]);
        notes.push(format!(
            "the reference took {} on {} when it was recorded; it was not timed here: {why}",
            seconds(run.timing.seconds),
            origin.device
        ));
        None
    }

    /// The first run is a warm-up. Gives what the side is made from, or the ruling on a run that does not pass.
    fn time(
        &self,
        side: &Side,
        defendant: Defendant,
        entry: &mut Entry,
    ) -> Result<Result<MadeFrom, Ruling>, Error> {
        let (reference, judge) = self.standard.unzip();
        let mut program = Program::build(self.case, side, defendant.math, reference, self.runner)?;
        program.run()?;
        let facts = program.facts().expect("it has run").clone();
        entry.ran_on = Some(facts.ran_on);
        for _ in 0..ATTEMPTS {
            let mut samples = Vec::new();
            for _ in 0..self.options.repeats.unwrap_or(REPEATS) {
                let written = program.run()?;
                let judgement = judge.map(|judge| judge.judge(&written, defendant)).transpose()?;
                if let Some(judgement) = judgement.filter(|judgement| !judgement.verdict.passes()) {
                    let reason = judgement.reason.map(|why| format!("in a timed run, {why}"));
                    return Ok(Err(Ruling { verdict: judgement.verdict, reason }));
                }
                samples.push(written.seconds);
            }
            let wall = Samples::of(samples);
            let baseline = self.options.baseline.as_ref();
            entry.baseline =
                baseline.and_then(|baseline| baseline.compare(self.case, defendant.math, entry, &wall));
            entry.timed = Some(Timed { compiler: Some(facts.compiler.clone()), wall, ..Timed::default() });
            if entry.baseline.is_none_or(|change| !change.is_slowdown()) {
                break;
            }
        }
        Ok(Ok(MadeFrom::default().with_sources(facts.sources)))
    }
}
