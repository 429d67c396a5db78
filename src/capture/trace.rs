//! What an application did, in the terms of a case: buffers, and one list of events. docs/capture.md
//! describes its files. A trace that has been loaded is sound: every index and range in it lies inside.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::{BufReader, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::base::element::ElementType;
use crate::base::error::Error;
use crate::base::files::{self, FileError};
use crate::source::sources::Sources;

pub(super) const FORMAT: u64 = 1;
pub(super) const SOURCE_FOLDER: &str = "source";
const EVENTS: &str = "trace.json";
const CONTENTS: &str = "contents.bin";
const MOST_EVENT_BYTES: u64 = 1 << 30;

#[derive(Debug, thiserror::Error)]
enum TraceError {
    #[error("the trace {} is damaged: {cause}", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error("the trace {} has format {format}, and this portproof reads format {FORMAT}", path.display())]
    OtherFormat { path: PathBuf, format: u64 },
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Trace {
    pub format: u64,
    pub command: String,
    /// Paths start from the trace's folder, and lie under [`SOURCE_FOLDER`].
    pub sources: Sources,
    /// `None` if nothing says how the application was compiled.
    pub flags: Option<Vec<String>>,
    /// What was not captured, or not as it happened.
    pub notes: Vec<String>,
    /// The selected kernels of which some launch could not be captured, each with the cause.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub uncaptured: BTreeMap<String, String>,
    /// The OpenCL that ran, in a program that `portproof cc` built. The results are then no truth.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<CapturedPort>,
    pub kernels: Vec<CapturedKernel>,
    pub buffers: Vec<CapturedBuffer>,
    pub events: Vec<Event>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct CapturedPort {
    /// The name of its CUDA file.
    pub file: String,
    pub text: String,
    /// Whether a captured kernel of it prints or asserts, which it can do only under the runtime.
    pub prints: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct CapturedKernel {
    pub name: String,
    pub parameters: Vec<(String, ElementType)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct CapturedBuffer {
    /// A symbol's own, or that of the first parameter that pointed to it.
    pub name: String,
    pub is_symbol: bool,
    pub element: ElementType,
    pub count: usize,
    /// `None` for one that holds links, which [`Event::Set`] gives its value.
    pub start: Option<Content>,
}

/// `stored` bytes from `at` in the contents file, repeated to make `bytes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Content {
    pub at: u64,
    pub stored: usize,
    pub bytes: usize,
}

/// A buffer by its index, and an element in it.
pub(super) type Spot = (usize, usize);

/// Bytes, with zeros where there are pointers and textures. Those that are not null have a link.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct CapturedValue {
    #[serde(with = "hex")]
    pub bytes: Vec<u8>,
    pub links: Vec<CapturedLink>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct CapturedLink {
    /// The byte at which it lies.
    pub at: usize,
    pub to: Spot,
    /// The script function that makes a texture, and its options.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub texture: Option<(String, String)>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Event {
    Launch {
        kernel: usize,
        grid: [u32; 3],
        block: [u32; 3],
        shared_bytes: u32,
        arguments: CapturedValue,
    },
    /// What the host, or work that was not captured, put in a buffer.
    Write {
        to: Spot,
        content: Content,
    },
    Copy {
        to: Spot,
        from: Spot,
        count: usize,
    },
    Set {
        symbol: usize,
        value: CapturedValue,
    },
    /// What the application had in a buffer.
    Result {
        buffer: usize,
        content: Content,
    },
    /// Gives a buffer random floats, or zeros if it holds integers. Only an epilogue has it.
    #[serde(skip)]
    Stir {
        buffer: usize,
    },
    /// A result of an epilogue, which the application never had.
    #[serde(skip)]
    Observe {
        buffer: usize,
    },
}

impl CapturedBuffer {
    pub fn bytes(&self) -> usize {
        self.count * self.element.bytes()
    }
}

impl Trace {
    pub fn launches(&self) -> usize {
        self.events.iter().filter(|event| matches!(event, Event::Launch { .. })).count()
    }

    pub fn save(&self, folder: &Path) -> Result<(), FileError> {
        files::write_with(&folder.join(EVENTS), |out| Ok(serde_json::to_writer(out, self)?))
    }

    pub fn load(folder: &Path) -> Result<(Self, ContentStore), Error> {
        #[derive(Deserialize)]
        struct Version {
            format: u64,
        }
        let path = folder.join(EVENTS);
        let refuse = |error: TraceError| Error::bad_input(error.to_string());
        let damaged = |cause: String| refuse(TraceError::Damaged { path: path.clone(), cause });
        let open = || File::open(&path).map(BufReader::new).map_err(FileError::reading(&path));
        if path.metadata().map_err(FileError::reading(&path))?.len() > MOST_EVENT_BYTES {
            return Err(damaged(format!("it is larger than {} MiB", MOST_EVENT_BYTES >> 20)));
        }
        let Version { format } = serde_json::from_reader(open()?).map_err(|why| damaged(why.to_string()))?;
        if format != FORMAT {
            return Err(refuse(TraceError::OtherFormat { path, format }));
        }
        let trace: Self = serde_json::from_reader(open()?).map_err(|why| damaged(why.to_string()))?;
        let contents = ContentStore::open(folder)?;
        trace.flaw(contents.length).map_or(Ok(()), |flaw| Err(damaged(flaw)))?;
        let bytes = trace.buffers.iter().try_fold(0usize, |sum, buffer| sum.checked_add(buffer.bytes()));
        crate::base::memory::refuse_oversized("the trace's buffers", bytes)?;
        Ok((trace, contents))
    }

    fn flaw(&self, length: u64) -> Option<String> {
        let is_stored = |content: &Content| {
            content.stored > 0
                && content.bytes > 0
                && content.bytes.is_multiple_of(content.stored)
                && content.at.saturating_add(content.stored as u64) <= length
        };
        let is_whole = |content: &Content, buffer: &CapturedBuffer| {
            is_stored(content) && content.bytes == buffer.bytes()
        };
        let is_sound = |b: &CapturedBuffer| {
            b.element.is_sound()
                && (1..1 << 38).contains(&b.count)
                && b.start.map_or(b.element.holds_links(), |start| is_whole(&start, b))
        };
        let is_inside =
            |path: &PathBuf| path.starts_with(SOURCE_FOLDER) && path.iter().all(|step| step != "..");
        if !self.sources.files.iter().chain(&self.sources.include_dirs).all(is_inside) {
            return Some(format!("a source lies outside `{SOURCE_FOLDER}`"));
        } else if let Some(buffer) = self.buffers.iter().find(|buffer| !is_sound(buffer)) {
            return Some(format!("the sizes of `{}` do not agree", buffer.name));
        } else if let Some(kernel) =
            self.kernels.iter().find(|k| !k.parameters.iter().all(|p| p.1.is_sound()))
        {
            return Some(format!("the sizes of `{}` do not agree", kernel.name));
        }
        let holds = |(buffer, offset): Spot, count: usize| {
            self.buffers.get(buffer).is_some_and(|buffer| offset.saturating_add(count) <= buffer.count)
        };
        // `parts` are types that follow one another, each with its count.
        let fits = |value: &CapturedValue, parts: &[(&ElementType, usize)]| {
            let mut seen = HashSet::new();
            let is_placed = |link: &CapturedLink| {
                let mut at = link.at;
                for (element, count) in parts {
                    match at.checked_sub(element.bytes() * count) {
                        Some(further) => at = further,
                        None => return has_link_at(element, at),
                    }
                }
                false
            };
            value.bytes.len() == parts.iter().map(|(element, count)| element.bytes() * count).sum::<usize>()
                && value.links.iter().all(|link| holds(link.to, 0) && is_placed(link) && seen.insert(link.at))
        };
        let fits = |event: &Event| match event {
            Event::Launch { kernel, arguments, .. } => (self.kernels.get(*kernel)).is_some_and(|kernel| {
                fits(arguments, &Vec::from_iter(kernel.parameters.iter().map(|p| (&p.1, 1))))
            }),
            Event::Write { to, content } => self.buffers.get(to.0).is_some_and(|buffer| {
                let size = buffer.element.bytes();
                is_stored(content) && content.bytes.is_multiple_of(size) && holds(*to, content.bytes / size)
            }),
            Event::Copy { to, from, count } => holds(*to, *count) && holds(*from, *count),
            Event::Set { symbol, value } => {
                self.buffers.get(*symbol).is_some_and(|b| fits(value, &[(&b.element, b.count)]))
            }
            Event::Result { buffer, content } => {
                self.buffers.get(*buffer).is_some_and(|b| is_whole(content, b))
            }
            Event::Stir { .. } | Event::Observe { .. } => false,
        };
        self.events
            .iter()
            .position(|event| !fits(event))
            .map(|at| format!("event {at} does not fit what it names"))
    }
}

/// Whether a pointer or a texture starts at a byte of an array of `element`.
fn has_link_at(element: &ElementType, at: usize) -> bool {
    let at = at % element.bytes();
    match element {
        ElementType::Pointer { .. } | ElementType::Texture { .. } => at == 0,
        _ => (element.fields().iter()).any(|field| {
            (field.offset..field.end()).contains(&at) && has_link_at(&field.element, at - field.offset)
        }),
    }
}

/// About how many bytes these take in an input file, if compressing them is worth the time. It tries some blocks.
pub(super) fn compressed_bytes(bytes: &[u8]) -> Option<u64> {
    const LEAST_BYTES: usize = 1 << 20;
    const BLOCKS: usize = 64;
    const BLOCK_BYTES: usize = 4 << 10;
    if bytes.len() < LEAST_BYTES {
        return None;
    }
    let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::default());
    for part in bytes.chunks_exact(bytes.len() / BLOCKS) {
        encoder.write_all(&part[..BLOCK_BYTES]).ok()?;
    }
    let share = encoder.finish().ok()?.len() as f64 / (BLOCKS * BLOCK_BYTES) as f64;
    (share < 0.5).then_some((1.25 * share * bytes.len() as f64) as u64)
}

/// The file of a trace's contents, in which equal ones are stored once.
pub(super) struct ContentStore {
    path: PathBuf,
    file: File,
    length: u64,
    by_hash: HashMap<[u8; 32], u64>,
}

impl ContentStore {
    pub fn create(folder: &Path) -> Result<Self, FileError> {
        let path = folder.join(CONTENTS);
        let file = File::create_new(&path).map_err(FileError::writing(&path))?;
        Ok(Self { path, file, length: 0, by_hash: HashMap::new() })
    }

    fn open(folder: &Path) -> Result<Self, FileError> {
        let path = folder.join(CONTENTS);
        let file = File::open(&path).map_err(FileError::reading(&path))?;
        let length = file.metadata().map_err(FileError::reading(&path))?.len();
        Ok(Self { path, file, length, by_hash: HashMap::new() })
    }

    /// Stores elements of `size` bytes, and says how many bytes they add to a case. `None` if that is more than `room`.
    pub fn add(&mut self, bytes: &[u8], size: usize, room: u64) -> Result<Option<(Content, u64)>, FileError> {
        let stored = if bytes[size..] == bytes[..bytes.len() - size] { &bytes[..size] } else { bytes };
        let content = |at: u64| Content { at, stored: stored.len(), bytes: bytes.len() };
        let hash: [u8; 32] = Sha256::digest(stored).into();
        if let Some(&at) = self.by_hash.get(&hash) {
            return Ok(Some((content(at), 0)));
        }
        let cost = compressed_bytes(stored).unwrap_or(stored.len() as u64);
        if cost > room {
            return Ok(None);
        }
        self.file.write_all(stored).map_err(FileError::writing(&self.path))?;
        let at = self.length;
        self.by_hash.insert(hash, at);
        self.length += stored.len() as u64;
        Ok(Some((content(at), cost)))
    }

    /// The bytes that repeat to make a content.
    pub fn stored(&self, content: Content) -> Result<Vec<u8>, FileError> {
        let mut bytes = vec![0; content.stored];
        self.file.read_exact_at(&mut bytes, content.at).map_err(FileError::reading(&self.path))?;
        Ok(bytes)
    }

    pub fn whole(&self, content: Content) -> Result<Vec<u8>, FileError> {
        let stored = self.stored(content)?;
        Ok(if content.bytes == content.stored {
            stored
        } else {
            stored.repeat(content.bytes / content.stored)
        })
    }
}
