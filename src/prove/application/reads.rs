//! Finds the files of a copy that a build and a run read.
//!
//! The reference and its ports share a folder, and a golden must not go stale when a port is edited. So each
//! file gets inotify watches for its first use and its first read. One that is overwritten first is no input,
//! whatever reads it then. Wherever that cannot be told, a file counts as read.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, Read};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

use super::folder::PrivateCopy;
use crate::base::digest;

/// A file that is only mapped into memory shows when it is closed.
const READS: WatchFlags = WatchFlags::ACCESS.union(WatchFlags::CLOSE_NOWRITE);

pub(super) struct ReadWatch {
    first_use: FirstEvents,
    first_read: FirstEvents,
}

/// Takes one event for each file, so that a long run cannot fill the kernel's queue.
struct FirstEvents {
    events: Option<OwnedFd>,
    watched: HashMap<i32, PathBuf>,
    unwatched: BTreeSet<PathBuf>,
}

impl ReadWatch {
    pub fn start(copy: &PrivateCopy) -> Self {
        let first_use = FirstEvents::watch(copy, READS | WatchFlags::MODIFY);
        Self { first_use, first_read: FirstEvents::watch(copy, READS) }
    }

    /// Each by its path in the folder, and also by any link that leads to it.
    pub fn finish(self, copy: &PrivateCopy) -> BTreeSet<PathBuf> {
        let (read_at_first, mut read) = (self.first_use.reads(), self.first_read.reads());
        read.retain(|file| {
            read_at_first.contains(file)
                || is_continued(&copy.original.join(file), &copy.path.join(file)).unwrap_or(false)
        });
        let mut by_links = Vec::new();
        for (link, target) in &copy.links {
            let rests = read.iter().filter_map(|file| file.strip_prefix(target).ok());
            by_links
                .extend(rests.map(|rest| link.components().chain(rest.components()).collect::<PathBuf>()));
        }
        read.extend(by_links);
        read
    }
}

/// Whether `now` is `before` with more at its end, as after an append.
fn is_continued(before: &Path, now: &Path) -> io::Result<bool> {
    let length = before.metadata()?.len();
    let start = |path: &Path| digest::of_reader(File::open(path)?.take(length));
    Ok(length > 0 && now.metadata()?.len() > length && start(before)? == start(now)?)
}

impl FirstEvents {
    fn watch(copy: &PrivateCopy, kinds: WatchFlags) -> Self {
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        let (mut watched, mut unwatched) = (HashMap::new(), BTreeSet::new());
        for file in copy.files.keys().filter(|file| copy.path.join(file).exists()) {
            let add = |events| inotify::add_watch(events, copy.path.join(file), kinds | WatchFlags::ONESHOT);
            match events.as_ref().map(add) {
                Some(Ok(watch)) => _ = watched.insert(watch, file.clone()),
                _ => _ = unwatched.insert(file.clone()),
            }
        }
        Self { events, watched, unwatched }
    }

    /// The files whose event was a read, or is not known.
    fn reads(self) -> BTreeSet<PathBuf> {
        let Self { events, mut watched, unwatched: mut read } = self;
        let Some(events) = events else { return read };
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(events, &mut buffer);
        while let Ok(event) = reader.next() {
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                read.extend(watched.drain().map(|(_, file)| file));
            } else if let Some(file) = watched.remove(&event.wd())
                && event.events().intersects(ReadFlags::ACCESS | ReadFlags::CLOSE_NOWRITE)
            {
                read.insert(file);
            }
        }
        read
    }
}
