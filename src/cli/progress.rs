//! One line of progress on standard error, if that is a terminal.

use std::rc::Rc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::job::Watcher;

const STEPS: u64 = 1000;

pub(super) struct Display(ProgressBar);

impl Display {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{elapsed:>4} {prefix} [{bar:20}] {wide_msg}");
        let bar =
            ProgressBar::new(STEPS).with_style(style.expect("the template is valid").progress_chars("=> "));
        Self(bar)
    }

    pub fn watcher(&self) -> Watcher {
        let bar = self.0.clone();
        Rc::new(move |title, progress| {
            if bar.prefix() != title {
                bar.set_prefix(title.to_owned());
                bar.set_position(0);
                bar.enable_steady_tick(Duration::from_millis(500));
            }
            progress.fraction.iter().for_each(|fraction| bar.set_position((fraction * STEPS as f64) as u64));
            bar.set_message(progress.doing);
        })
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
