//! Replays a captured case from its source, to prove that it gives the application's results.
//!
//! If it does, those results become the golden's default mode. Strict mode is the replay's, and so is the noise,
//! to which default mode adds the distance between the two.

use crate::base::array::{Array, Layout, Scalar};
use crate::base::error::{Error, ErrorKind};
use crate::base::verdict::{Finding, Limit, Verdict};
use crate::base::{digest, files};
use crate::case::Case;
use crate::case::golden::{Arrays, Contents as Stored, Recorded, Reference};
use crate::device::backend::{Device, Math};
use crate::job::{self, Runner};
use crate::prove::check::result::Compared;

use super::trace::{Content, ContentStore};
use crate::base::element::ElementType;

/// Another compiler and other flags round differently from any probe, so they get this many times the limit.
const ROOM: f64 = 4.0;
const FOLDER: &str = "application";

/// What the application had at each of the case's observations.
pub(super) struct Results<'a> {
    pub observed: &'a [(ElementType, Content)],
    /// How many observations follow those, in an epilogue.
    pub added: usize,
    pub contents: &'a ContentStore,
}

/// How a replay compares with the application, from best to worst.
#[derive(Clone, Debug, PartialEq, PartialOrd, serde::Serialize)]
#[serde(rename_all = "snake_case", tag = "verdict")]
pub(crate) enum Agreement {
    Identical,
    /// By no more than rounding, or than the replay differs from itself.
    Rounding {
        relative_l2: f64,
    },
    Differs {
        reason: String,
    },
    /// The source races, so there is no one result to compare. `reason` lists the races.
    Races {
        reason: String,
    },
}

impl Results<'_> {
    /// Each array, split as a case splits its observations, and in their order.
    fn arrays(&self) -> impl Iterator<Item = Result<(Scalar, Vec<u8>), Error>> {
        self.observed.iter().flat_map(|(element, content)| {
            let mut whole = match self.contents.whole(*content) {
                Ok(whole) => whole,
                Err(error) => return vec![Err(error.into())],
            };
            let leaves = element.leaves().into_iter().map(|leaf| {
                let is_whole = leaf.path.is_empty() && !leaf.is_bfloat;
                Ok((
                    leaf.value_type(),
                    if is_whole { std::mem::take(&mut whole) } else { leaf.gather(&whole, element.bytes()) },
                ))
            });
            leaves.collect()
        })
    }

    /// The application's array for each of `layouts`, which are those of a run's observations.
    fn shaped<'a>(&'a self, layouts: Vec<Layout>) -> impl Iterator<Item = Result<Array, Error>> + 'a {
        let mut arrays = self.arrays();
        layouts.into_iter().map(move |layout| match arrays.next().transpose()? {
            Some((scalar, bytes)) if (scalar, bytes.len()) == (layout.scalar, layout.bytes()) => {
                Ok(Array::new(layout, bytes))
            }
            _ => {
                Err(Error::new(ErrorKind::NoVerdict, "the replay's observations are not those of the trace"))
            }
        })
    }

    fn beside<'a>(&'a self, reference: &Reference) -> impl Iterator<Item = Result<Array, Error>> + use<'a> {
        let recorded = &reference.record.runs[&Math::Default].observations;
        let recorded = recorded.iter().take(recorded.len().saturating_sub(self.added));
        self.shaped(recorded.map(|recorded| recorded.layout.clone()).collect())
    }

    pub fn agreement(&self, reference: &Reference) -> Result<Agreement, Error> {
        let (mut worst, probes) = (Agreement::Identical, reference.probes().cloned().unwrap_or_default());
        let observations = &reference.record.runs[&Math::Default].observations;
        let (made, due) = (
            observations.len().saturating_sub(self.added),
            self.observed.iter().map(|(element, _)| element.leaves().len()).sum::<usize>(),
        );
        if made != due {
            let reason = format!("the application has {due} results, and the replay {made}");
            return Ok(Agreement::Differs { reason });
        }
        for (recorded, own) in observations.iter().zip(self.beside(reference)) {
            let own = own?;
            if digest::of_values(&own) == recorded.sha256 {
                continue;
            }
            let (replayed, mut noise) = (replayed(reference, recorded)?, probes.noise(recorded));
            let limit = Limit::measured(own.layout.scalar, &noise);
            let mut finding = Finding::of_arrays(&own, &replayed, &limit);
            if finding.verdict == Verdict::Diverged {
                finding = Finding::of_arrays(&own, &replayed, &limit.times(ROOM));
            }
            // The distance is to join the noise, and the limit that follows must still tell right from wrong.
            if finding.verdict.passes() {
                noise.include(&own, &replayed);
                finding = Finding::of_arrays(&own, &replayed, &Limit::measured(own.layout.scalar, &noise));
            }
            if !finding.verdict.passes() {
                return Ok(Agreement::Differs {
                    reason: Compared::new(&recorded.observation, finding).explanation(),
                });
            }
            let rounding = Agreement::Rounding { relative_l2: finding.relative_l2.unwrap_or_default() };
            worst = if rounding > worst { rounding } else { worst };
        }
        Ok(worst)
    }

    /// The flag with which the source gives the application's very bits, if one of the two common ones does.
    pub fn likely_flag(
        &self,
        case: &Case,
        reference: &Reference,
        device: &Device,
        runner: &Runner,
    ) -> Result<Option<&'static str>, Error> {
        let own = self
            .beside(reference)
            .map(|array| Ok(digest::of_values(&array?)))
            .collect::<Result<Vec<_>, Error>>()?;
        if reference.record.runs[&Math::Strict].observations.iter().map(|recorded| &recorded.sha256).eq(&own)
        {
            return Ok(Some("--fmad=false"));
        }
        let spool = files::scratch_folder()?;
        let Ok(fast) = runner.run(case, None, device, Math::Fast, spool.path()) else { return Ok(None) };
        let hashes =
            fast.observations.iter().map(|made| Ok(digest::of_values(&job::spooled(spool.path(), made)?)));
        Ok((hashes.collect::<Result<Vec<_>, Error>>()? == own).then_some("--use_fast_math"))
    }

    /// Puts the application's arrays in place of the replay's, in default mode, and their distance into the noise.
    pub fn adopt(&self, reference: &mut Reference) -> Result<(), Error> {
        let Arrays::Scratch(scratch) = &reference.arrays else { return Ok(()) };
        let mut run = reference.record.runs[&Math::Default].clone();
        run.compiler.name = format!("the application's own results, replayed with {}", run.compiler.name);
        let mut names = std::collections::HashMap::new();
        for (recorded, own) in run.observations.iter_mut().zip(self.beside(reference)) {
            let own = own?;
            let sha256 = digest::of_values(&own);
            if sha256 != recorded.sha256 {
                let replayed = replayed(reference, recorded)?;
                recorded.noise.include(&own, &replayed);
                job::spool(&scratch.path().join(FOLDER), &recorded.observation, &own)?;
                let name = names.entry(format!("{} {sha256}", own.layout));
                let name = name.or_insert_with(|| format!("{FOLDER}/{}", recorded.observation.key()));
                (recorded.sha256, recorded.contents) = (sha256, Stored::Array(name.clone()));
            }
        }
        reference.record.runs.insert(Math::Default, run);
        Ok(())
    }
}

fn replayed(reference: &Reference, recorded: &Recorded) -> Result<Array, Error> {
    match &recorded.contents {
        Stored::Array(name) => reference.array(name),
        Stored::Fingerprint(_) => Err(Error::new(
            ErrorKind::NoVerdict,
            format!("the replay's `{}` has other bits, and was not kept whole", recorded.observation.name),
        )),
    }
}
