//! The verdict on one run of a port of an application.

use std::collections::BTreeMap;

use super::facts::Facts;
use super::outputs::Written;
use super::program::application;
use super::text::{self, Rules, Signal, Standard};
use crate::base::error::{Error, ErrorKind};
use crate::base::verdict::{LimitSource, Verdict};
use crate::case::application::{OutputForm, TextFilter};
use crate::case::golden::{ApplicationRecord, Recorded, Reference};
use crate::case::{Case, Expect};
use crate::device::backend::Math;
use crate::device::run::Observation;
use crate::job::Runner;
use crate::prove::check::WrittenArrays;
use crate::prove::check::result::{Compared, Judgement};

/// Holds runs to one reference.
pub(crate) struct Judge<'a> {
    case: &'a Case,
    reference: &'a Reference,
    recorded: &'a ApplicationRecord,
    runner: &'a Runner,
    texts: Vec<TextOutput<'a>>,
}

struct TextOutput<'a> {
    name: &'a String,
    filter: &'a TextFilter,
    standard: Standard,
}

/// A port in one mode.
#[derive(Clone, Copy)]
pub(crate) struct Defendant {
    pub math: Math,
    pub expect: Expect,
    /// Whether it gave the reference's bits in strict mode.
    pub is_identical_in_strict: bool,
}

/// Why the reference's outputs could not tell a wrong port from a right one.
pub(crate) struct Silence {
    pub output: String,
    pub is_non_finite: bool,
    pub why: String,
}

impl<'a> Judge<'a> {
    pub fn new(case: &'a Case, reference: &'a Reference, runner: &'a Runner) -> Result<Self, Error> {
        let lacking = || {
            Error::new(
                ErrorKind::NoVerdict,
                "the golden lacks an output; record it again with `record --force`",
            )
        };
        let recorded = reference.record.application.as_ref().ok_or_else(lacking)?;
        let mut texts = Vec::new();
        for output in &application(case).outputs {
            let OutputForm::Text(filter) = &output.form else { continue };
            let mut runs = BTreeMap::new();
            for &math in reference.record.runs.keys() {
                let names = recorded.texts.get(&output.name).and_then(|modes| modes.get(&math));
                let names = names.filter(|names| !names.is_empty()).ok_or_else(lacking)?;
                let parse = |name: &String| {
                    let whole = String::from_utf8_lossy(&reference.array(name)?.bytes).into_owned();
                    Ok(parsed(case, &output.name, filter, &whole))
                };
                runs.insert(math, names.iter().map(parse).collect::<Result<_, Error>>()?);
            }
            texts.push(TextOutput { name: &output.name, filter, standard: Standard::new(runs) });
        }
        Ok(Self { case, reference, recorded, runner, texts })
    }

    pub fn judge(&self, written: &Written, defendant: Defendant) -> Result<Judgement, Error> {
        let Self { case, reference, runner, .. } = *self;
        let Defendant { math, expect, is_identical_in_strict } = defendant;
        let (made, spool) = (&written.observations, written.spool.path());
        let arrays = WrittenArrays { made, spool, math, expect, is_identical_in_strict };
        let mut compared = arrays.judge(case, reference, runner)?;
        for TextOutput { name, filter, standard } in &self.texts {
            let rules = Rules {
                name,
                math,
                is_exact: math == Math::Strict && expect == Expect::Identical,
                is_identical_in_strict: math != Math::Strict && is_identical_in_strict,
                tolerance: case.tolerance(name).map(|(_, tolerance)| tolerance),
            };
            let actual = parsed(case, name, filter, &written.texts[*name]);
            compared.push(Compared::new(&Observation::of(name), text::compare(standard, &actual, &rules)));
        }
        let mut judgement = Judgement::of(compared, case.result.as_deref());
        if judgement.verdict < Verdict::Diverged
            && let Some(silence) = self.silences(math).into_iter().next()
        {
            (judgement.verdict, judgement.reason) = (Verdict::Inconclusive, Some(silence.to_string()));
        }
        let by_user =
            judgement.observations.iter().filter(|it| it.finding.limit_source == Some(LimitSource::User));
        let used = by_user.filter_map(|compared| case.tolerance(&compared.name));
        judgement.tolerances = used.map(|(name, tolerance)| (name.clone(), tolerance)).collect();
        for (name, tolerance) in &judgement.tolerances {
            judgement.notes.push(format!("`{name}` is judged by the case's own tolerance: {tolerance}"));
        }
        Ok(judgement)
    }

    /// Why a port's agreement with the reference would say nothing about the port.
    pub fn suspicion(&self, port: &Facts) -> Option<String> {
        if self.recorded.identities.contains(&port.identity) {
            return Some(
                "it runs the reference's own program, byte for byte and by the same command\n\
                 see that its `build` makes the port, and that its `command` starts it"
                    .into(),
            );
        }
        let is_input =
            |name: &String| self.reference.record.made_from.sources().any(|(known, _)| known == name);
        let is_answer =
            |(name, hash): &(&String, &String)| self.recorded.output_files.contains(*hash) && !is_input(name);
        let (name, _) = port.sources.iter().find(is_answer)?;
        Some(format!(
            "it reads {name}, which holds an output of the reference, so it need not have computed anything\n\
             remove that file, or list it as `exclude` under [application]"
        ))
    }

    /// Each output must have something to get wrong, unless the case exempts it. Words alone do beside a result.
    pub fn silences(&self, math: Math) -> Vec<Silence> {
        let arrays =
            self.reference.record.runs[&math].observations.iter().filter(|it| it.observation.written);
        let signals = arrays.map(|recorded| (&recorded.observation.name, signal_of(recorded)));
        let signals: Vec<_> =
            signals.chain(self.texts.iter().map(|it| (it.name, it.standard.signal(math)))).collect();
        let is_exempt = |name: &str| self.case.unchecked.has_buffer(name);
        let has_result = signals.iter().any(|(name, signal)| match signal {
            Signal::Enough => true,
            Signal::Weak(_) | Signal::Sparse(_) => is_exempt(name),
            Signal::Absent(_) | Signal::NonFinite(_) => false,
        });
        let mut silences = Vec::new();
        for (name, signal) in &signals {
            let why = match signal {
                Signal::Enough => continue,
                _ if has_result && is_exempt(name) => continue,
                Signal::Weak(_) if has_result => continue,
                Signal::Weak(why) | Signal::Sparse(why) | Signal::Absent(why) | Signal::NonFinite(why) => why,
            };
            let can_be_exempt = has_result || matches!(signal, Signal::Weak(_) | Signal::Sparse(_));
            let way_on = match name.split('.').next() {
                Some(output) if can_be_exempt => {
                    format!(", or add under [unchecked]:\n    buffers = [\"{output}\"]")
                }
                _ => String::new(),
            };
            silences.push(Silence {
                output: name.to_string(),
                is_non_finite: matches!(signal, Signal::NonFinite(_)),
                why: format!("{why}, so a wrong port could pass\nchoose inputs and outputs that show its results{way_on}"),
            });
        }
        silences
    }

    /// The lines of text that differ between runs of the reference, and so keep every port from a pass.
    pub fn variations(&self) -> Vec<String> {
        let of = |it: &TextOutput<'_>| Some(format!("`{}`: {}", it.name, text::variation(&it.standard)?));
        self.texts.iter().filter_map(of).collect()
    }

    /// What the comparison of texts leaves out, a sentence each.
    pub fn gaps(&self) -> Vec<String> {
        self.texts.iter().flat_map(|it| it.standard.gaps(it.name)).collect()
    }
}

impl std::fmt::Display for Silence {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}`: {}", self.output, self.why)
    }
}

fn parsed(case: &Case, name: &str, filter: &TextFilter, whole: &str) -> text::Text {
    let mut text = text::Text::parse(whole, filter);
    if case.tolerance(name).is_some_and(|(_, tolerance)| tolerance.unordered) {
        text.sort();
    }
    text
}

fn signal_of(recorded: &Recorded) -> Signal {
    let elements = recorded.layout.elements();
    if elements == 0 {
        Signal::Absent("the reference's is empty".into())
    } else if recorded.is_blown_up() {
        Signal::NonFinite(format!(
            "{} of the reference's {elements} values are NaN or infinite",
            recorded.non_finite
        ))
    } else if !recorded.has_signal {
        Signal::Absent("the reference's is all zero".into())
    } else if !recorded.has_enough_signal() {
        Signal::Sparse("the reference's is nearly all zero".into())
    } else {
        Signal::Enough
    }
}
