//! RTM as a case: it models its own data in a synthetic model, migrates it, and observes every stage.

use std::collections::BTreeMap;

use super::migration::{Imaging, Snapshots};
use super::sequence::Sequence;
use super::settings::BORDER_SPREAD;
use super::stencil::Coefficients;
use super::{Settings, model};
use crate::base::array::Array;
use crate::base::element::ElementType;
use crate::base::error::Error;
use crate::case::{InputSink, Needs, Param, Params, Workload};
use crate::device::backend::{Api, Device};
use crate::device::run::{Observation, Outcome, Run};

/// A golden stores the traces of every so many receivers.
const THINNING: usize = 15;

struct Synthetic {
    settings: Settings,
    velocity: Vec<f32>,
    passes: Passes,
}

/// What is done for each shot.
#[derive(Clone, Copy, PartialEq)]
enum Passes {
    All,
    /// The source field's way forward alone, which is what other stencil codes time.
    Forward,
}

pub(crate) fn workload(params: &Params) -> Result<Box<dyn Workload>, Error> {
    let settings = Settings::new(&|key| match params.get(key)? {
        Param::Integer(whole) => Some(*whole as f64),
        Param::Float(wide) => Some(*wide),
        Param::Bool(_) | Param::Text(_) => Some(f64::NAN),
    })?;
    let velocity = model::synthetic(
        &params.get("model").map_or("koslov".into(), Param::to_string),
        settings.nx,
        settings.nz,
    )?;
    settings.check_stability(model::fastest(&velocity), BORDER_SPREAD)?;
    let passes = match params.get("passes").map(Param::to_string).as_deref() {
        None | Some("all") => Passes::All,
        Some("forward") => Passes::Forward,
        Some(other) => {
            return Err(Error::bad_input(format!("passes is `{other}`, but it must be `all` or `forward`")));
        }
    };
    Ok(Box::new(Synthetic { settings, velocity, passes }))
}

impl Synthetic {
    fn forward_alone(&self, sequence: Sequence, run: Run) -> Result<Outcome, Error> {
        let s = &self.settings;
        let mut migration = Imaging::new(run, s, sequence, 1)?;
        let last = Snapshots { after: vec![s.nt], keep: Vec::new() };
        for shot in 0..s.ns {
            migration.propagate(shot, &model::random_border(s, &self.velocity, shot), &last)?;
        }
        migration.run.finish()
    }
}

impl Workload for Synthetic {
    fn needs(&self, sequence: Option<&str>, device: &Device) -> Needs {
        Sequence::named(sequence).needs(device)
    }

    fn drive(&self, sequence: Option<&str>, run: Run) -> Result<Outcome, Error> {
        let (s, sequence) = (&self.settings, Sequence::named(sequence));
        if self.passes == Passes::Forward {
            return self.forward_alone(sequence, run);
        }
        let mut migration = Imaging::new(run, s, sequence, 5)?;
        let times = [1, 2, 3].map(|third| (third * s.nt).div_ceil(3));
        for shot in 0..s.ns {
            // One shot near the middle is stored in part; the rest only as hashes and fingerprints.
            let is_stored = shot == (s.ns - 1) / 2;
            let of_shot =
                |name: &str| Observation { at: Some(format!("shot {shot}")), ..Observation::of(name) };
            let traces = migration.model(shot, &self.velocity)?;
            migration.run.record(of_shot("traces"), &Array::from_slice(&[s.nx, s.nt], &traces))?;
            if is_stored {
                let thinned = traces.chunks_exact(s.nt).step_by(THINNING).collect::<Vec<_>>().concat();
                migration.run.record(
                    Observation { keep: true, ..of_shot("thinned_traces") },
                    &Array::from_slice(&[s.nx.div_ceil(THINNING), s.nt], &thinned),
                )?;
            }
            let keep = [("source", times[0]), ("rebuilt", times[0]), ("receiver", times[1])];
            let snapshots =
                Snapshots { after: times.to_vec(), keep: if is_stored { keep.to_vec() } else { Vec::new() } };
            let image = migration.migrate(
                shot,
                &model::random_border(s, &self.velocity, shot),
                &traces,
                &snapshots,
            )?;
            migration.run.record(of_shot("shot_image"), &Array::from_slice(&[s.nx, s.nz], &image))?;
        }
        migration.finish()
    }

    fn inputs(&self, take: &mut InputSink<'_>) -> Result<(), Error> {
        let s = &self.settings;
        let c = Coefficients::new(s);
        take("velocity", Array::from_slice(&[s.nx, s.nz], &self.velocity))?;
        for (name, values) in
            [("weights", c.weights), ("gain_z", c.gain_z), ("gain_x", c.gain_x), ("wavelet", c.wavelet)]
        {
            take(name, Array::from_slice(&[values.len()], &values))?;
        }
        (0..s.ns).try_for_each(|shot| {
            take(
                &format!("padded_velocity_{shot}"),
                Array::from_slice(&[s.nxe(), s.nze()], &model::random_border(s, &self.velocity, shot)),
            )
        })
    }

    fn section_axes(&self, observation: &str) -> Option<[&'static str; 2]> {
        Some(if observation.ends_with("traces") {
            ["trace", "time step"]
        } else {
            ["x, in cells", "depth, in cells"]
        })
    }

    /// The stencil's weights.
    fn structs(&self, _: Api) -> Vec<ElementType> {
        vec![Coefficients::new(&self.settings).weights_type(0)]
    }

    fn implies(&self, parameter: &str) -> bool {
        parameter == "passes" && self.passes == Passes::All
    }

    fn early_result(&self) -> Option<String> {
        (self.passes == Passes::Forward).then(|| "source".to_owned())
    }

    fn settings(&self) -> BTreeMap<String, String> {
        BTreeMap::from([("workload".to_owned(), super::CASE.to_owned())])
    }
}
