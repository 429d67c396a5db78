//! The conversation with one process of the application. The other end is injected/inject.c,
//! or in a program that `portproof cc` has built, the runtime's tracing.cpp.
//!
//! The process reports an event and waits. It answers any number of questions, until it is told to go on.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

/// Memory arrives in parts of this size, each after the driver's status.
const CHUNK_BYTES: usize = 16 << 20;
const MOST_TEXT_BYTES: u64 = 1 << 20;
const MOST_PORT_BYTES: u64 = 64 << 20;
const MOST_ARGUMENTS: u64 = 4096;

#[derive(Debug, thiserror::Error)]
pub(super) enum ChannelError {
    #[error("the application ended")]
    Closed(#[from] io::Error),
    #[error("the driver reported CUDA error {0}")]
    Driver(i64),
}

/// What runs a process's kernels.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reporter {
    /// NVIDIA's, so its results are CUDA's.
    Driver,
    /// portproof's, so its results are a port's.
    Runtime,
}

/// The OpenCL that the runtime has for the file of the kernel that is being launched.
pub(super) struct RunningPort {
    /// As the runtime's `Arithmetic` has it.
    pub arithmetic: u64,
    pub prints: bool,
    pub origin: PortOrigin,
    pub text: String,
}

/// What a port was made from.
#[derive(serde::Deserialize)]
pub(super) struct PortOrigin {
    /// With no folder.
    pub file: String,
    pub defines: Vec<(String, String)>,
}

pub(super) enum AppReport {
    /// With what kept CUPTI from working, if anything did.
    Hello {
        process: u64,
        reporter: Reporter,
        problem: String,
    },
    /// The first launch through a handle, with the kernel's name, which the driver gives mangled.
    NewKernel(String),
    Launching(Launching),
    /// The status of the call, and of the kernel once it had ended.
    Launched {
        call: u64,
        kernel: u64,
    },
    /// Either address may be the host's, and a fill comes from 0.
    Copying {
        to: u64,
        from: u64,
        bytes: u64,
    },
    Freeing(u64),
    /// Any other call that may change or remove memory, by its name.
    OtherWork(String),
}

pub(super) struct Launching {
    /// As it was given in reply to [`AppReport::NewKernel`].
    pub kernel: u64,
    pub context: u64,
    /// Why a case could not make this launch.
    pub oddity: Option<&'static str>,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
}

/// What is to be reported, beside the launches of selected kernels.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Interest {
    OnlyLaunches,
    Copies,
    Everything,
    /// Not even those, ever again.
    Nothing,
}

enum AppRequest {
    GoOn,
    Read,
    ReadArray,
    Locate,
    ArgumentSizes,
    Arguments,
    Symbol,
    Texture,
    Port,
}

pub(super) struct AppAllocation {
    pub start: u64,
    pub bytes: u64,
    /// No later allocation has the same.
    pub id: u64,
    /// Managed or mapped memory, which the host writes with no call to the driver.
    pub is_shared_with_host: bool,
}

/// The driver's descriptions of a texture or surface object, as words.
pub(super) struct Descriptions {
    pub resource: [u64; 18],
    pub texture: [u32; 26],
    pub array: [u64; 5],
    pub view: [u32; 28],
}

pub(super) struct Channel(pub UnixStream);

impl Channel {
    fn receive<T: bytemuck::Pod>(&mut self) -> io::Result<T> {
        let mut value = T::zeroed();
        self.0.read_exact(bytemuck::bytes_of_mut(&mut value))?;
        Ok(value)
    }

    fn ask(&mut self, request: AppRequest, values: &[u64], data: &[u8]) -> io::Result<()> {
        let mut words = [request as u64, 0, 0, 0, 0, 0];
        words[1..][..values.len()].copy_from_slice(values);
        self.0.write_all(&[bytemuck::bytes_of(&words), data].concat())
    }

    fn status(&mut self) -> Result<(), ChannelError> {
        match self.receive()? {
            0 => Ok(()),
            status => Err(ChannelError::Driver(status)),
        }
    }

    /// An answer that the driver may well not have.
    fn optional<T: bytemuck::Pod>(&mut self) -> io::Result<Option<T>> {
        if self.receive::<u64>()? == 0 { self.receive().map(Some) } else { Ok(None) }
    }

    pub fn next(&mut self) -> io::Result<AppReport> {
        let [event, length, values @ ..] = self.receive::<[u64; 12]>()?;
        let mut text = vec![0; length.min(MOST_TEXT_BYTES) as usize];
        self.0.read_exact(&mut text)?;
        let (text, [a, b, c, geometry @ ..]) = (String::from_utf8_lossy(&text).into_owned(), values);
        let [gx, gy, gz, bx, by, bz, shared_bytes] = geometry.map(|value| value as u32);
        Ok(match event {
            _ if length > MOST_TEXT_BYTES => return Err(io::ErrorKind::InvalidData.into()),
            0 => {
                let reporter = if b == 0 { Reporter::Driver } else { Reporter::Runtime };
                AppReport::Hello { process: a, reporter, problem: text }
            }
            1 => AppReport::NewKernel(text),
            2 => {
                let oddity = match c {
                    0 => None,
                    1 => Some("it is launched cooperatively"),
                    2 => Some("it is launched in clusters"),
                    _ => Some("it is launched while a CUDA graph is being built"),
                };
                let (grid, block) = ([gx, gy, gz], [bx, by, bz]);
                AppReport::Launching(Launching { kernel: a, context: b, oddity, grid, block, shared_bytes })
            }
            3 => AppReport::Launched { call: a, kernel: b },
            4 => AppReport::Copying { to: a, from: b, bytes: c },
            5 => AppReport::Freeing(a),
            6 => AppReport::OtherWork(text),
            _ => return Err(io::ErrorKind::InvalidData.into()),
        })
    }

    pub fn go_on(&mut self, reply: u64, interest: Interest) -> io::Result<()> {
        self.ask(AppRequest::GoOn, &[reply, interest as u64], &[])
    }

    /// Memory, once all work of the context has ended.
    pub fn read(&mut self, context: u64, address: u64, bytes: usize) -> Result<Vec<u8>, ChannelError> {
        self.ask(AppRequest::Read, &[context, address, bytes as u64], &[])?;
        let mut contents = vec![0; bytes];
        for chunk in contents.chunks_mut(CHUNK_BYTES) {
            self.status()?;
            self.0.read_exact(chunk)?;
        }
        Ok(contents)
    }

    /// A whole CUDA array, whose slices have `rows` rows of `row_bytes`.
    pub fn read_array(
        &mut self,
        context: u64,
        handle: u64,
        bytes: usize,
        [row_bytes, rows]: [u64; 2],
    ) -> Result<Vec<u8>, ChannelError> {
        self.ask(AppRequest::ReadArray, &[context, handle, bytes as u64, row_bytes, rows], &[])?;
        self.status()?;
        let mut contents = vec![0; bytes];
        self.0.read_exact(&mut contents)?;
        Ok(contents)
    }

    pub fn locate(&mut self, address: u64) -> io::Result<Option<AppAllocation>> {
        const HOST_MEMORY: u64 = 1;
        self.ask(AppRequest::Locate, &[address], &[])?;
        let found = self.optional::<[u64; 5]>()?.map(|[start, bytes, id, kind, is_managed]| AppAllocation {
            start,
            bytes,
            id,
            is_shared_with_host: kind == HOST_MEMORY || is_managed != 0,
        });
        Ok(found.filter(|found| (found.start..found.start.saturating_add(found.bytes)).contains(&address)))
    }

    /// The size of each argument of the kernel that is being launched. Drivers before CUDA 12.4 cannot tell.
    pub fn argument_sizes(&mut self) -> io::Result<Option<Vec<u64>>> {
        self.ask(AppRequest::ArgumentSizes, &[], &[])?;
        let count = self.optional::<u64>()?;
        count.map(|count| (0..count.min(MOST_ARGUMENTS)).map(|_| self.receive()).collect()).transpose()
    }

    /// The arguments, end to end. `places` has the offset and size that each would have if they were packed.
    pub fn arguments(&mut self, places: &[[u64; 2]]) -> Result<Vec<u8>, ChannelError> {
        self.ask(AppRequest::Arguments, &[places.len() as u64], bytemuck::cast_slice(places))?;
        self.status()?;
        let mut bytes = vec![0; places.iter().map(|place| place[1] as usize).sum()];
        self.0.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// The address and size of a variable in the module of the kernel that is being launched.
    pub fn symbol(&mut self, mangled: &str) -> io::Result<Option<[u64; 2]>> {
        let name = [mangled.as_bytes(), &[0]].concat();
        self.ask(AppRequest::Symbol, &[name.len() as u64], &name)?;
        self.optional()
    }

    /// Only the runtime answers this.
    pub fn port(&mut self) -> io::Result<RunningPort> {
        self.ask(AppRequest::Port, &[], &[])?;
        let [arithmetic, prints] = self.receive::<[u64; 2]>()?;
        let origin = serde_json::from_str(&self.text()?)?;
        Ok(RunningPort { arithmetic, prints: prints != 0, origin, text: self.text()? })
    }

    fn text(&mut self) -> io::Result<String> {
        let length = self.receive::<u64>()?;
        if length > MOST_PORT_BYTES {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let mut bytes = vec![0; length as usize];
        self.0.read_exact(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn texture(&mut self, handle: u64, is_surface: bool) -> io::Result<Option<Descriptions>> {
        self.ask(AppRequest::Texture, &[handle, is_surface.into()], &[])?;
        let Some(resource) = self.optional()? else { return Ok(None) };
        let (texture, array, view) = (self.receive()?, self.receive()?, self.receive()?);
        Ok(Some(Descriptions { resource, texture, array, view }))
    }
}
