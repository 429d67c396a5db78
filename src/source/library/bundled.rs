//! Our own CUB, cuRAND, Thrust and libcu++, from runtime/libraries.
//!
//! The migrator and `host` read them as if they were the user's headers, under a folder that is on no disk.
//! `cuda` never does: it takes NVIDIA's, so it stays an independent reference for them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};

use crate::base::files::embedded_texts;
use crate::source::lexer::listed;

static ON_DEVICE: Dir = include_dir!("$CARGO_MANIFEST_DIR/runtime/libraries/device");
static IN_PROGRAMS: Dir = include_dir!("$CARGO_MANIFEST_DIR/runtime/libraries/program");

pub(crate) const FOLDER: &str = "<portproof>";

/// How much of the libraries a set of sources can include.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Libraries {
    #[default]
    None,
    /// What kernels use.
    Device,
    /// Also the containers and algorithms that launch kernels of their own.
    Program,
}

/// Each text, by the name that includes it. A name that ends in `*` stands for all that start so.
type Headers = BTreeMap<String, Cow<'static, str>>;

impl Libraries {
    pub fn is_none(&self) -> bool {
        *self == Self::None
    }

    pub fn headers(self) -> &'static Headers {
        static NONE: Headers = Headers::new();
        static DEVICE: LazyLock<Headers> = LazyLock::new(|| headers_in(&ON_DEVICE));
        static PROGRAM: LazyLock<Headers> = LazyLock::new(|| {
            let both = headers_in(&ON_DEVICE).into_iter().chain(headers_in(&IN_PROGRAMS));
            both.filter(|(name, _)| !name.ends_with('*')).collect()
        });
        match self {
            Self::None => &NONE,
            Self::Device => &DEVICE,
            Self::Program => &PROGRAM,
        }
    }

    pub fn header(self, name: &str) -> Option<&'static str> {
        let headers = self.headers();
        let by_pattern = || headers.iter().rfind(|(pattern, _)| listed(pattern, name)).map(|(_, text)| text);
        headers.get(name).or_else(by_pattern).map(|text| &**text)
    }
}

/// The name that includes a path under [`FOLDER`].
pub(crate) fn name_of(path: &Path) -> Option<&str> {
    path.strip_prefix(FOLDER).ok()?.to_str()
}

/// Whether a header is from a copy of NVIDIA's own library, as many projects keep one.
pub(crate) fn is_nvidias(text: &str) -> bool {
    text.lines().take(60).any(|line| line.to_ascii_lowercase().contains("nvidia corporation"))
}

/// A line `a.h: b.h c.h` in an aliases.txt says that b.h and c.h only include a.h.
fn headers_in(folder: &'static Dir) -> Headers {
    let mut headers = Headers::new();
    for (path, text) in embedded_texts(folder) {
        if !path.ends_with("aliases.txt") {
            headers.insert(path.to_string_lossy().into(), text.into());
            continue;
        }
        for (real, aliases) in
            text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(':'))
        {
            for alias in aliases.split_whitespace() {
                headers.entry(alias.into()).or_insert(format!("#include <{real}>\n").into());
            }
        }
    }
    headers
}
