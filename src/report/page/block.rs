//! What a page is made of.

use super::chart::Chart;
use crate::base::verdict::Verdict;
use crate::report::items::State;

/// A longer log or listing is cut.
const MOST_LINES: usize = 150;
const MOST_CHARACTERS: usize = 12_000;

pub(crate) struct Section {
    pub anchor: &'static str,
    pub title: &'static str,
    pub groups: Vec<Group>,
}

impl Section {
    pub fn new(anchor: &'static str, title: &'static str, groups: Vec<Group>) -> Self {
        Self { anchor, title, groups }
    }
}

#[derive(Default)]
pub(crate) struct Group {
    pub title: String,
    pub badge: Option<Badge>,
    pub anchor: Option<String>,
    pub style: Style,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Style {
    #[default]
    Plain,
    Framed,
    /// Folded, but too important for Markdown to leave out.
    Brief,
    Folded {
        is_open: bool,
    },
}

impl Group {
    pub fn new(title: impl Into<String>, blocks: Vec<Block>) -> Self {
        Self { title: title.into(), blocks, ..Self::default() }
    }

    pub fn untitled(blocks: Vec<Block>) -> Self {
        Self::new("", blocks)
    }

    pub fn folded(self) -> Self {
        Self { style: Style::Folded { is_open: false }, ..self }
    }

    /// It can be folded, and starts open.
    pub fn unfolded(self) -> Self {
        Self { style: Style::Folded { is_open: true }, ..self }
    }
}

/// In the text of all but logs and listings, backticks enclose names.
pub(crate) enum Block {
    Paragraph(String),
    /// In small print.
    Note(String),
    List(Vec<String>),
    Facts(Vec<(&'static str, String)>),
    Totals(Vec<Total>),
    Table(HtmlTable),
    Log(String),
    Charts {
        title: String,
        charts: Vec<Chart>,
        caption: String,
    },
    /// Two titles, each with its code.
    SideBySide([(String, String); 2]),
}

/// A figure in large print. Neither it nor its label holds text of the user's.
pub(crate) struct Total {
    pub figure: String,
    pub label: &'static str,
    pub tone: Tone,
}

/// The start of a long text.
pub(super) fn clipped(text: &str) -> String {
    let lines = text.match_indices('\n').nth(MOST_LINES).map(|(at, _)| at);
    let characters = text.char_indices().nth(MOST_CHARACTERS).map(|(at, _)| at);
    match lines.into_iter().chain(characters).min() {
        Some(end) => {
            format!("{}\n… and {} more lines", &text[..end], text[end..].trim_start().lines().count())
        }
        None => text.to_owned(),
    }
}

/// The stretches of a text, and whether each was in backticks. If they do not pair off, they are only text.
pub(crate) fn pieces(text: &str) -> Vec<(bool, &str)> {
    let pieces: Vec<_> = [false, true].into_iter().cycle().zip(text.split('`')).collect();
    let are_paired = pieces.len() % 2 == 1
        && pieces[1..].split_last().is_none_or(|(_, inner)| inner.iter().all(|piece| !piece.1.is_empty()));
    if are_paired {
        pieces.into_iter().filter(|piece| !piece.1.is_empty()).collect()
    } else {
        vec![(false, text)]
    }
}

pub(crate) struct HtmlTable {
    pub header: Vec<Cell>,
    pub rows: Vec<Vec<Cell>>,
}

impl HtmlTable {
    /// Nothing if there are no rows. A column that is empty in every row is left out.
    pub fn of(header: &[&str], rows: impl IntoIterator<Item = Vec<Cell>>) -> Option<Block> {
        let mut rows: Vec<Vec<Cell>> = rows.into_iter().collect();
        let header = header
            .iter()
            .zip(rows.first()?)
            .map(|(name, cell)| Cell { is_number: cell.is_number, ..Cell::text(name) });
        let mut header: Vec<Cell> = header.collect();
        for column in (0..header.len()).rev() {
            if rows.iter().all(|row| row[column].is_empty()) {
                rows.iter_mut().chain([&mut header]).for_each(|row| drop(row.remove(column)));
            }
        }
        Some(Block::Table(Self { header, rows }))
    }
}

#[derive(Clone, Default)]
pub(crate) struct Cell {
    pub text: String,
    pub badges: Vec<Badge>,
    /// A second line, in small print.
    pub note: String,
    pub is_number: bool,
    /// Whether backticks enclose names.
    pub is_prose: bool,
    pub is_code: bool,
    /// The length of a bar, in per cent.
    pub bar: Option<u8>,
}

impl Cell {
    pub fn text(text: impl ToString) -> Self {
        Self { text: text.to_string(), ..Self::default() }
    }

    pub fn prose(text: impl ToString) -> Self {
        Self { is_prose: true, ..Self::text(text) }
    }

    pub fn code(text: impl ToString) -> Self {
        Self { is_code: true, ..Self::text(text) }
    }

    pub fn number(text: Option<impl ToString>) -> Self {
        Self { is_number: true, ..text.map(Self::text).unwrap_or_default() }
    }

    pub fn noted(self, note: impl ToString) -> Self {
        Self { note: note.to_string(), ..self }
    }

    pub fn with_bar(self, share: Option<f64>) -> Self {
        Self { bar: share.map(|share| (100.0 * share.clamp(0.0, 1.0)).round() as u8), ..self }
    }

    /// Whether it needs a whole line of a narrow screen.
    pub fn is_wide(&self) -> bool {
        self.text.len() + self.note.len() > 24
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.badges.is_empty() && self.note.is_empty()
    }
}

impl From<Badge> for Cell {
    fn from(badge: Badge) -> Self {
        Self { badges: vec![badge], ..Self::default() }
    }
}

/// A word in a colour, with small print on either side.
#[derive(Clone)]
pub(crate) struct Badge {
    pub tone: Tone,
    pub word: String,
    pub before: String,
    /// What the word is said of. Backticks enclose names.
    pub subject: String,
    /// A reservation.
    pub after: String,
    /// The anchor that it leads to.
    pub link: Option<String>,
}

impl Badge {
    pub fn new(tone: Tone, word: impl ToString) -> Self {
        let [before, subject, after] = [const { String::new() }; 3];
        Self { tone, word: word.to_string(), before, subject, after, link: None }
    }
}

impl From<Verdict> for Badge {
    fn from(verdict: Verdict) -> Self {
        let tone = match verdict {
            Verdict::Identical => Tone::Exact,
            Verdict::Equivalent => Tone::Good,
            Verdict::Skipped | Verdict::Inconclusive => Tone::Doubt,
            Verdict::Diverged | Verdict::Failed => Tone::Bad,
        };
        Self::new(tone, verdict)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tone {
    Exact,
    Good,
    Quiet,
    Doubt,
    Bad,
}

impl Tone {
    pub fn class(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Good => "good",
            Self::Quiet => "quiet",
            Self::Doubt => "doubt",
            Self::Bad => "bad",
        }
    }

    pub fn is_good(self) -> bool {
        !matches!(self, Self::Doubt | Self::Bad)
    }
}

impl From<State> for Tone {
    fn from(state: State) -> Self {
        match state {
            State::Passed => Self::Good,
            State::Reserved | State::NoVerdict => Self::Doubt,
            State::Wrong => Self::Bad,
        }
    }
}
