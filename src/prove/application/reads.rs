//! Finds the files of a copy that a build and a run read.
//!
//! The reference and its ports share a folder, and a golden must not go stale when a port is edited. So each
//! file gets an inotify watch for its first use. One that is first overwritten is no input, whatever reads it then.
//! Wherever that cannot be told, a file counts as read.

use std::collections::{BTreeSet, HashMap};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::PathBuf;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

use super::folder::PrivateCopy;

pub(super) struct ReadWatch {
    events: Option<OwnedFd>,
    watched: HashMap<i32, PathBuf>,
    unwatched: BTreeSet<PathBuf>,
}

impl ReadWatch {
    pub fn start(copy: &PrivateCopy) -> Self {
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        // A file that is only mapped into memory shows when it is closed.
        let first_use =
            WatchFlags::ACCESS | WatchFlags::CLOSE_NOWRITE | WatchFlags::MODIFY | WatchFlags::ONESHOT;
        let (mut watched, mut unwatched) = (HashMap::new(), BTreeSet::new());
        for file in copy.files.keys().filter(|file| copy.path.join(file).exists()) {
            match events.as_ref().map(|events| inotify::add_watch(events, copy.path.join(file), first_use)) {
                Some(Ok(watch)) => _ = watched.insert(watch, file.clone()),
                _ => _ = unwatched.insert(file.clone()),
            }
        }
        Self { events, watched, unwatched }
    }

    /// Each by its path in the folder, and also by any link that leads to it.
    pub fn finish(self, copy: &PrivateCopy) -> BTreeSet<PathBuf> {
        let Self { events, mut watched, unwatched: mut read } = self;
        if let Some(events) = events {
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
        }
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
