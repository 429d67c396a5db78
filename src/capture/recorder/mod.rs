//! Follows one process's reports, and writes its trace.
//!
//! Every launch is either recorded, or named in a note and treated as work that may have changed any memory.
//! Whenever recording stops, the trace ends at a point where the application's results are known.

mod launch;
mod memory;
mod reach;
mod regions;
mod remarks;
mod sample;
mod textures;

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use self::launch::{LocatedPointer, Prepared};
use self::memory::Ledger;
use self::regions::AppRegions;
use self::remarks::Remarks;
use self::sample::Sample;
use super::channel::{AppReport, Channel, ChannelError, Interest, Launching, Reporter, RunningPort};
use super::project::{AppProject, Signature, names};
use super::trace::{CapturedPort, ContentStore, Event, Trace};
use crate::base::error::{Error, ErrorKind};
use crate::base::files::FileError;
use crate::source::kernel_names;

const MOST_LAUNCHES: u64 = 1_000_000;
/// After this many copies with no launch to record, copies are no longer worth the time of a report.
const MOST_IDLE_COPIES: u32 = 256;
/// Results are read after each launch, in case of a crash, for this long and for a tenth of the time after.
const CHECKPOINT_TIME: Duration = Duration::from_secs(1);

/// Which launches to record.
#[derive(Clone)]
pub(crate) struct LaunchSelection {
    /// Patterns; every kernel that has source if there are none.
    pub kernels: Vec<String>,
    /// Among the launches of those kernels, counted from 1. With none, a sample is taken.
    pub launches: Option<RangeInclusive<u64>>,
    pub most_bytes: u64,
    /// Whether to compare all of a launch's memory before it, and read it after.
    pub trusts_nothing: bool,
}

#[derive(Clone, Copy)]
pub(super) struct AppProcess {
    pub id: u64,
    pub reporter: Reporter,
}

/// Why a launch is not recorded. All but the first end the recording.
#[derive(Debug, thiserror::Error)]
enum Halt {
    #[error("{0}")]
    Refused(String),
    #[error("the last launch of the range was reached")]
    Range,
    #[error("the next would have passed the size limit; `--max-size` raises it")]
    Size,
    #[error("a case has at most {MOST_LAUNCHES}; `--launches` picks others")]
    Count,
    #[error("`{kernel}` then failed with CUDA error {status}")]
    Fault { kernel: String, status: u64 },
    #[error(transparent)]
    Channel(#[from] ChannelError),
    #[error("{0}; set TMPDIR to a folder with room")]
    Storage(#[from] FileError),
}

impl From<io::Error> for Halt {
    fn from(error: io::Error) -> Self {
        Self::Channel(error.into())
    }
}

/// A selected kernel, as one handle of the application's.
struct Handle {
    name: String,
    /// Once it has been launched: what it takes and its index in the trace, or why it cannot be recorded.
    admitted: Option<Result<(Signature, usize), String>>,
    is_launched: bool,
    /// By context.
    symbols: HashMap<u64, Vec<LocatedPointer>>,
}

pub(super) struct Recorder {
    project: AppProject,
    selection: LaunchSelection,
    regions: AppRegions,
    handles: Vec<Handle>,
    /// The launch that is running, with its kernel.
    running: Option<(usize, Launching, Prepared)>,
    /// Launches of selected kernels inside the range, and those of them that were recorded.
    seen: u64,
    recorded: u64,
    interest: Interest,
    idle_copies: u32,
    started: Instant,
    checkpoint_time: Duration,
    halt: Option<Halt>,
    sample: Sample,
    /// How many launches the sample has left out.
    unsampled: u64,
    pub remarks: Remarks,
}

impl Recorder {
    pub fn new(
        project: AppProject,
        selection: LaunchSelection,
        trace: Trace,
        contents: ContentStore,
    ) -> Self {
        let ledger = Ledger::new(trace, contents, selection.most_bytes);
        Self {
            project,
            regions: AppRegions { all: BTreeMap::new(), ledger, trusts_nothing: selection.trusts_nothing },
            selection,
            handles: Vec::new(),
            running: None,
            seen: 0,
            recorded: 0,
            interest: Interest::OnlyLaunches,
            idle_copies: 0,
            started: Instant::now(),
            checkpoint_time: Duration::ZERO,
            halt: None,
            sample: Sample::default(),
            unsampled: 0,
            remarks: Remarks::default(),
        }
    }

    /// How many launches of selected kernels a process is not to report.
    pub fn launches_to_skip(&self) -> u64 {
        self.selection.launches.as_ref().map_or(0, |range| range.start() - 1)
    }

    /// The number by which a process is to report a kernel's launches, or 0 if it is not selected.
    pub fn number(&mut self, mangled: &str) -> u64 {
        let (name, patterns) = (names::demangled(mangled), &self.selection.kernels);
        let name = self.project.case_name(&name).to_owned();
        let is_selected =
            patterns.is_empty() || patterns.iter().any(|pattern| names::matches(pattern, &name));
        match (is_selected, self.project.has(&name)) {
            (true, true) => {
                self.handles.push(Handle {
                    name,
                    admitted: None,
                    is_launched: false,
                    symbols: HashMap::new(),
                });
                return self.handles.len() as u64;
            }
            (true, false) => self.remarks.lost(kernel_names::base(&name), "it has no source"),
            (false, true) => self.remarks.left_out(&name, "it is not selected"),
            (false, false) => self.remarks.left_out(kernel_names::base(&name), "it has no source"),
        }
        0
    }

    /// Notes a call that runs kernels which are not reported one by one.
    pub fn note_call(&mut self, call: &str) {
        let (name, why) = if call.starts_with("cuGraphLaunch") {
            (
                "graphs",
                "the driver does not show the launches of CUDA graphs with events, memory, conditions or graphs in them, or with changes to other nodes than kernels",
            )
        } else if call.starts_with("cuLaunch") && !call.contains("Kernel") || call.contains("MultiDevice") {
            (call, "the launches of this call are not shown")
        } else if call == "library" {
            ("libraries", "the kernels of cuBLAS and cuFFT have no source")
        } else {
            return;
        };
        if self.selection.kernels.is_empty() {
            self.remarks.lost(name, why);
        } else {
            self.remarks.left_out(name, why);
        }
    }

    /// Notes that a kernel is launched, by any process, and whether or not that is recorded.
    pub fn note_launch(&mut self, launching: &Launching) {
        if let Some(handle) = self.handles.get_mut((launching.kernel as usize).wrapping_sub(1)) {
            handle.is_launched = true;
        }
    }

    pub fn interest(&self) -> Interest {
        match self.halt {
            None => self.interest,
            Some(Halt::Range) => Interest::Nothing,
            // The kernels that come only later are still to be named.
            Some(_) => Interest::OnlyLaunches,
        }
    }

    /// Acts on a report of the process that is being recorded, and gives the reply.
    pub fn hear(&mut self, app: &mut Channel, process: AppProcess, report: AppReport) -> u64 {
        if let AppReport::Launching(launching) = &report {
            self.note_launch(launching);
        }
        if self.halt.is_some() {
            return 0;
        }
        let heard = match report {
            AppReport::Launching(launching) => self.launching(app, process, launching),
            AppReport::Launched { call, kernel } => self.launched(app, call, kernel),
            AppReport::Copying { .. } | AppReport::Freeing(_) if self.idle_copies >= MOST_IDLE_COPIES => {
                self.interest = Interest::OnlyLaunches;
                self.regions.suspect_all(app)
            }
            AppReport::Copying { to, from, bytes } => {
                (self.idle_copies, self.interest) = (self.idle_copies + 1, Interest::Everything);
                self.regions.copying(app, to, from, bytes)
            }
            AppReport::Freeing(address) => {
                self.idle_copies += 1;
                self.regions.freeing(app, address)
            }
            _ => self.other_work(app),
        };
        if let Err(halt) = heard {
            // What cannot be read now stays stale, and the trace ends before it.
            if !matches!(halt, Halt::Fault { .. }) {
                for region in self.regions.all.values_mut() {
                    let _ = self.regions.ledger.settle(app, region);
                }
            }
            self.halt = Some(halt);
        }
        self.running.is_some().into()
    }

    fn other_work(&mut self, app: &mut Channel) -> Result<(), Halt> {
        if self.interest == Interest::Everything {
            self.interest = Interest::Copies;
        }
        self.regions.suspect_all(app)
    }

    fn launching(
        &mut self,
        app: &mut Channel,
        process: AppProcess,
        launching: Launching,
    ) -> Result<(), Halt> {
        let at = (launching.kernel as usize).wrapping_sub(1);
        let name = self.handles.get(at).ok_or(io::Error::from(io::ErrorKind::InvalidData))?.name.clone();
        self.seen += 1;
        let is_sampling = self.selection.launches.is_none();
        if is_sampling && !self.sample.takes(&name, &launching, self.regions.ledger.has_spare_room()) {
            self.unsampled += 1;
            if self.interest != Interest::OnlyLaunches {
                self.regions.keep_results(app)?;
                self.regions.suspect_all(app)?;
            }
            // Every region is suspect now, and stays so until a launch is recorded.
            self.interest = Interest::OnlyLaunches;
            return Ok(());
        }
        let prepared = self.prepare(app, process, at, &launching).map_err(|halt| match halt {
            Halt::Size if is_sampling => Halt::Refused(self.lack_of_room()),
            halt => halt,
        });
        match prepared {
            Ok((kernel, prepared)) => {
                for pointer in &prepared.unknown {
                    let what = "passed as null, since the driver knows no memory or texture there";
                    self.remarks.add(what, &format!("`{pointer}` of `{name}`"));
                }
                (self.interest, self.idle_copies) = (Interest::Everything, 0);
                self.running = Some((kernel, launching, prepared));
                Ok(())
            }
            Err(Halt::Refused(why)) => {
                self.remarks.lost(&name, &why);
                self.other_work(app)?;
                self.go_further()
            }
            Err(halt) => Err(halt),
        }
    }

    fn lack_of_room(&self) -> String {
        let needed =
            self.regions.ledger.limit_for(self.regions.all.values().map(|region| region.most_bytes()).sum());
        format!("it would pass the size limit; `--max-size {}MB` has room for it", needed.div_ceil(1_000_000))
    }

    /// Keeps the OpenCL that runs a kernel. Its arithmetic tells the flags that the program was built with.
    fn note_port(&mut self, RunningPort { arithmetic, prints, origin, text }: RunningPort) {
        const FLAGS: [(u64, &[&str]); 3] =
            [(1, &["--fmad=false"]), (2, &["--ftz=true"]), (4, &["--prec-div=false", "--prec-sqrt=false"])];
        let flags = FLAGS.iter().filter(|(bit, _)| arithmetic & bit != 0).flat_map(|(_, flags)| *flags);
        self.project.flags.get_or_insert_with(|| flags.map(|&flag| flag.to_owned()).collect());
        let ports = &mut self.regions.ledger.trace.ports;
        match ports.iter_mut().find(|port| port.text == text) {
            Some(known) => known.prints |= prints,
            None => ports.push(CapturedPort { file: origin.file, text, prints }),
        }
    }

    fn prepare(
        &mut self,
        app: &mut Channel,
        process: AppProcess,
        at: usize,
        launching: &Launching,
    ) -> Result<(usize, Prepared), Halt> {
        launching.oddity.map_or(Ok(()), |oddity| Err(Halt::Refused(oddity.into())))?;
        self.regions.ledger.spend(0)?;
        if self.handles[at].admitted.is_none() {
            let port = if process.reporter == Reporter::Runtime { Some(app.port()?) } else { None };
            let (sizes, origin) = (app.argument_sizes()?, port.as_ref().map(|port| &port.origin));
            let signature = self.project.admit(&self.handles[at].name, sizes.as_deref(), origin);
            if let (Some(port), Ok(_)) = (port, &signature) {
                self.note_port(port);
            }
            let kernels = &mut self.regions.ledger.trace.kernels;
            self.handles[at].admitted = Some(signature.map(|signature| {
                let known = kernels.iter().position(|known| *known == signature.kernel);
                kernels.extend(known.is_none().then(|| signature.kernel.clone()));
                (signature, known.unwrap_or(kernels.len() - 1))
            }));
        }
        let Handle { admitted, symbols, .. } = &mut self.handles[at];
        let (signature, kernel) =
            admitted.as_ref().expect("it was just set").as_ref().map_err(|why| Halt::Refused(why.clone()))?;
        let mut missing = Vec::new();
        if process.reporter == Reporter::Runtime {
            // A reset of the device moves the variables. The driver then has new handles, but the runtime does not.
            symbols.clear();
        }
        let symbols = match symbols.entry(launching.context) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(locate_symbols(app, process, signature, &mut missing)?),
        };
        let prepared =
            (*kernel, launch::prepare(&mut self.regions, app, launching.context, signature, symbols)?);
        for name in missing {
            self.remarks.add("not found in the application, so zero in the case", &format!("`{name}`"));
        }
        Ok(prepared)
    }

    fn launched(&mut self, app: &mut Channel, call: u64, status: u64) -> Result<(), Halt> {
        let Some((kernel, Launching { grid, block, shared_bytes, .. }, prepared)) = self.running.take()
        else {
            return Ok(());
        };
        let name = self.regions.ledger.trace.kernels[kernel].name.clone();
        if status != 0 {
            return Err(Halt::Fault { kernel: name, status });
        } else if call != 0 {
            let what = format!("not captured where the driver refused the launch, with CUDA error {call}");
            self.remarks.add(what, &format!("`{name}`"));
        } else if let Some(holder) = prepared.changed_pointers(&self.regions, app)? {
            self.remarks
                .lost(&name, &format!("it writes pointers to `{holder}`, and those cannot be compared"));
            self.other_work(app)?;
        } else {
            let AppRegions { all, ledger, .. } = &mut self.regions;
            ledger.push(Event::Launch { kernel, grid, block, shared_bytes, arguments: prepared.arguments });
            self.recorded += 1;
            for start in &prepared.writable {
                all.get_mut(start).into_iter().for_each(|region| ledger.touch(region, Some(kernel)));
            }
            for start in &prepared.constant {
                all.get_mut(start).into_iter().for_each(|region| ledger.touch_lightly(region, kernel));
            }
        }
        let AppRegions { all, ledger, .. } = &mut self.regions;
        let begun = Instant::now();
        let has_time = self.checkpoint_time < CHECKPOINT_TIME + self.started.elapsed() / 10;
        for region in all.values_mut() {
            if region.is_volatile {
                // The host may read it with no call.
                ledger.offer(app, region)?;
            }
            if region.is_volatile || has_time && region.awaits_checkpoint() {
                ledger.settle(app, region)?;
            }
            region.is_suspect |= region.is_volatile;
        }
        self.checkpoint_time += if has_time { begun.elapsed() } else { Duration::ZERO };
        self.go_further()
    }

    fn go_further(&self) -> Result<(), Halt> {
        if self
            .selection
            .launches
            .as_ref()
            .is_some_and(|range| self.launches_to_skip() + self.seen >= *range.end())
        {
            Err(Halt::Range)
        } else if self.recorded >= MOST_LAUNCHES {
            Err(Halt::Count)
        } else {
            Ok(())
        }
    }

    /// The trace, with its sources where the user has them.
    pub fn finish(self) -> Result<(Trace, ContentStore), Error> {
        let first = self.launches_to_skip() + 1;
        let Self { project, regions, handles, mut remarks, halt, recorded, seen, unsampled, running, .. } =
            self;
        if let Some((kernel, ..)) = running {
            remarks
                .lost(&regions.ledger.trace.kernels[kernel].name, "the application ended in a launch of it");
        }
        match &halt {
            Some(Halt::Fault { kernel, .. }) => remarks.lost(kernel, "a launch of it failed"),
            Some(Halt::Channel(ChannelError::Driver(_)) | Halt::Storage(_)) => {
                for handle in handles.iter().filter(|handle| handle.is_launched) {
                    remarks.lost(&handle.name, "the capture broke off");
                }
            }
            _ => {}
        }
        let closed = regions.ledger.close(regions.all);
        let (mut trace, contents, thinned) =
            closed.map_err(|halt| Error::new(ErrorKind::NoVerdict, halt.to_string()))?;
        for name in thinned {
            remarks.add("observed at growing intervals, and at the end", &format!("`{name}`"));
        }
        let launched = trace.events.iter().filter_map(|event| match event {
            Event::Launch { kernel, .. } => Some(&trace.kernels[*kernel].name),
            _ => None,
        });
        let launched: BTreeSet<&String> = launched.collect();
        for handle in handles.iter().filter(|handle| handle.is_launched && !launched.contains(&handle.name)) {
            remarks.lost(&handle.name, "none of its launches came while results could be recorded");
        }
        let kept = trace.launches() as u64;
        if unsampled > 0 {
            trace.notes.push(format!(
                "{recorded} of {seen} launches are captured, as a sample of each kernel and shape; `--launches` picks others"
            ));
        }
        if first > 1 || matches!(halt, Some(Halt::Range)) {
            trace.notes.push(match seen {
                0 => format!("the selected kernels were launched fewer than {first} times"),
                _ => format!(
                    "only launches {first} to {} of the selected kernels are captured",
                    first + seen - 1
                ),
            });
        }
        if let Some(halt) = halt.filter(|halt| !matches!(halt, Halt::Range)) {
            trace.notes.push(format!("capture stopped after {recorded} launches: {halt}"));
        }
        if kept < recorded {
            let lost = recorded - kept;
            trace.notes.push(format!("the last {lost} of {recorded} launches are left out, since their results could no longer be read"));
        }
        remarks.add_to(&mut trace);
        trace.notes.extend(project.notes);
        trace.notes.dedup();
        Ok((Trace { sources: project.sources, flags: project.flags, ..trace }, contents))
    }
}

/// Finds a kernel's variables in its module. The compiler drops those that no kernel needs.
fn locate_symbols(
    app: &mut Channel,
    process: AppProcess,
    signature: &Signature,
    missing: &mut Vec<String>,
) -> Result<Vec<LocatedPointer>, Halt> {
    let mut located = Vec::new();
    for symbol in &signature.symbols {
        let mut found = match process.reporter {
            Reporter::Driver => app.symbol(&names::mangled_variable(&symbol.name))?,
            Reporter::Runtime => app.symbol(&symbol.name)?,
        };
        if found.is_none() && process.reporter == Reporter::Driver {
            for name in names::private_variables(&symbol.name, process.id) {
                found = found.or(app.symbol(&name)?);
            }
        }
        let (name, own) = (&symbol.name, symbol.count * symbol.element.bytes());
        match found {
            Some([_, bytes]) if bytes != own as u64 || own == 0 => {
                return Err(Halt::Refused(format!(
                    "`{name}` has {bytes} bytes in the application and {own} in the source; give the defines that it was built with"
                )));
            }
            Some([address, _]) => {
                let is_managed = app.locate(address)?.is_some_and(|found| found.is_shared_with_host);
                located.push(LocatedPointer { symbol: symbol.clone(), address, is_managed });
            }
            None => missing.extend((!symbol.is_initialised).then(|| name.clone())),
        }
    }
    Ok(located)
}
