//! Checks from Rust, for `cargo test`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::base::error::Error;
use crate::case::{
    Case, Code, DEFAULT_SET, Expect, InputSink, Limits, Needs, Port, PortKind, Request, Unchecked, Workload,
};
use crate::device::backend::{Device, Math};
use crate::device::run::{Outcome, Run};
use crate::job::Runner;
use crate::prove::check::result::Report;
use crate::prove::check::{CheckOptions, ReferenceKind, Sanitize};
use crate::source::sources::Sources;

/// Checks a port against CUDA, as `portproof check` does.
///
/// Kernels run in the calling process and have no time limit, so one that crashes or hangs takes the
/// test with it. The command runs each port in a process of its own.
#[must_use = "a check does nothing until it is run"]
pub struct Check {
    subject: CheckSubject,
    overrides: Vec<(String, String)>,
    on: Vec<String>,
    options: CheckOptions,
    expect_identical: bool,
    unchecked: Unchecked,
}

enum CheckSubject {
    File(PathBuf),
    Kernels { cuda: PathBuf, opencl: PathBuf, driver: Driver },
}

type Drive = dyn Fn(&mut Run) -> Result<(), Error>;

#[derive(Clone)]
struct Driver {
    kernels: Vec<String>,
    drive: Rc<Drive>,
}

impl Check {
    fn of(subject: CheckSubject) -> Self {
        Self {
            subject,
            overrides: Vec::new(),
            on: Vec::new(),
            options: CheckOptions::default(),
            expect_identical: false,
            unchecked: Unchecked::default(),
        }
    }

    /// Checks a case file, or a built-in case, with each of its parameter sets.
    ///
    /// ```
    /// portproof::Check::case("examples/heat/heat.toml").set("steps", 20).run()?.assert_passed();
    /// # Ok::<(), portproof::Error>(())
    /// ```
    pub fn case(case: impl AsRef<Path>) -> Self {
        Self::of(CheckSubject::File(case.as_ref().to_owned()))
    }

    /// Checks a port with no case file. `drive` is called for each run of either side, and may launch
    /// the named `kernels`. If it observes nothing, every buffer is compared at the end.
    ///
    /// ```
    /// use portproof::Check;
    ///
    /// let check = Check::kernels("examples/heat/heat.cu", "examples/heat/heat.cl", &["heat"], |run| {
    ///     let (nx, ny) = (50, 30);
    ///     let start: Vec<f32> = (0..nx * ny).map(|i| (i % 17) as f32).collect();
    ///     let u = run.buffer("u", &[ny, nx], &start)?;
    ///     let next = run.zeros::<f32>("next", &[ny, nx])?;
    ///     run.launch("heat", &[2, 4], &[32, 8], &[u.into(), next.into(), nx.into(), ny.into(), 0.2.into()])
    /// });
    /// check.expect_identical().run()?.assert_passed();
    /// # Ok::<(), portproof::Error>(())
    /// ```
    pub fn kernels(
        cuda: impl AsRef<Path>,
        opencl: impl AsRef<Path>,
        kernels: &[&str],
        drive: impl Fn(&mut Run) -> Result<(), Error> + 'static,
    ) -> Self {
        let driver =
            Driver { kernels: kernels.iter().map(|&name| name.to_owned()).collect(), drive: Rc::new(drive) };
        Self::of(CheckSubject::Kernels {
            cuda: cuda.as_ref().to_owned(),
            opencl: opencl.as_ref().to_owned(),
            driver,
        })
    }

    /// Overrides a parameter of the case, as `--set` does.
    pub fn set(mut self, name: &str, value: impl ToString) -> Self {
        self.overrides.push((name.to_owned(), value.to_string()));
        self
    }

    /// Checks this port of the case. Without it, every port is checked.
    pub fn port(mut self, name: &str) -> Self {
        self.options.ports.push(name.to_owned());
        self
    }

    /// Runs on these devices, as `--on` does: `opencl:pocl`, say. Without it, every OpenCL device is used.
    pub fn on(mut self, devices: &str) -> Self {
        self.on.push(devices.to_owned());
        self
    }

    /// Checks this mode. Without it, strict and default are checked.
    pub fn math(mut self, math: Math) -> Self {
        self.options.modes.push(math);
        self
    }

    /// Insists on one reference, in place of the best that there is.
    pub fn reference(mut self, reference: ReferenceKind) -> Self {
        self.options.reference = Some(reference);
        self
    }

    /// Fails any changed bit in strict mode.
    pub fn expect_identical(mut self) -> Self {
        self.expect_identical = true;
        self
    }

    /// Does not look for races and stray accesses, which needs Oclgrind, as `--no-sanitize`.
    pub fn no_sanitize(mut self) -> Self {
        self.options.sanitize = Sanitize::Never;
        self
    }

    /// Makes no claim about a kernel, which then need not be launched or change memory, as `[unchecked]` in a case file.
    pub fn unchecked_kernel(mut self, name: &str) -> Self {
        self.unchecked.kernels.push(name.to_owned());
        self
    }

    /// Lets a buffer be nearly all zero or NaN, and compares it only where it is observed, as `[unchecked]` in a case file.
    pub fn unchecked_buffer(mut self, name: &str) -> Self {
        self.unchecked.buffers.push(name.to_owned());
        self
    }

    /// Runs the check. An error is bad input; a wrong port, or the lack of a verdict, is in the report.
    pub fn run(&self) -> Result<Report, Error> {
        let on = self
            .on
            .iter()
            .map(|text| text.parse().map_err(|why| Error::bad_input(format!("`{text}`: {why}"))));
        let options = CheckOptions { on: on.collect::<Result<_, _>>()?, ..self.options.clone() };
        let check_all = |mut cases: Vec<Case>| {
            for case in &mut cases {
                case.unchecked.kernels.extend_from_slice(&self.unchecked.kernels);
                case.unchecked.buffers.extend_from_slice(&self.unchecked.buffers);
            }
            if self.expect_identical {
                cases
                    .iter_mut()
                    .flat_map(|case| &mut case.ports)
                    .for_each(|port| port.expect = Expect::Identical);
            }
            Ok(Report {
                cases: crate::prove::check_case(&cases, &|_| true, &options, &Runner::in_process())?,
            })
        };
        match &self.subject {
            CheckSubject::File(path) => {
                let located = crate::case::builtin::locate(path)?;
                let request = Request {
                    path: located.path.clone(),
                    overrides: self.overrides.clone(),
                    tuning: located.tuning.clone(),
                    ..Request::default()
                };
                check_all(Case::load_sets(request)?)
            }
            CheckSubject::Kernels { .. } if !self.overrides.is_empty() => {
                Err(Error::bad_input("only a case file has parameters to set"))
            }
            CheckSubject::Kernels { cuda, opencl, driver } => {
                check_all(vec![case_of(cuda, opencl, driver.clone())?])
            }
        }
    }
}

fn case_of(cuda: &Path, opencl: &Path, driver: Driver) -> Result<Case, Error> {
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let code = |path: &Path| {
        let sources = Sources { files: vec![path.to_owned()], ..Sources::default() };
        sources.closure().map(|_| Code { sources, flags: Vec::new() })
    };
    let kind = PortKind::OpenCl(code(opencl)?);
    Ok(Case {
        request: Request::default(),
        name: stem(cuda),
        variant: DEFAULT_SET.into(),
        sets: Vec::new(),
        params: BTreeMap::new(),
        folder: PathBuf::new(),
        reference: code(cuda)?,
        application: None,
        ports: vec![Port::plain(stem(opencl), Expect::Equivalent, kind)],
        bench: Default::default(),
        workload: Box::new(driver),
        tolerances: BTreeMap::new(),
        result: None,
        golden: None,
        limits: Limits::default(),
        unproven: None,
        gaps: Vec::new(),
        unchecked: Unchecked::default(),
        migration: Default::default(),
    })
}

impl Workload for Driver {
    fn needs(&self, _: Option<&str>, _: &Device) -> Needs {
        Needs { kernels: self.kernels.clone(), symbols: Vec::new(), defines: Vec::new() }
    }

    fn drive(&self, _: Option<&str>, mut run: Run) -> Result<Outcome, Error> {
        (self.drive)(&mut run)?;
        run.observe_by_default()?;
        run.finish()
    }

    /// Only goldens and ports that are programs ask for these two, and this kind of case has neither.
    fn inputs(&self, _: &mut InputSink<'_>) -> Result<(), Error> {
        Ok(())
    }

    fn settings(&self) -> BTreeMap<String, String> {
        BTreeMap::new()
    }
}
