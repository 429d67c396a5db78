//! A page as GitHub's Markdown: all but its pictures and what it folds away.

use std::fmt::Write;

use super::page::{Badge, Block, Cell, HtmlTable, Page, Style, pieces};

pub(super) fn render(page: &Page<'_>) -> String {
    let mut out =
        format!("# Migration report\n\n**{}:** {}\n", page.outcome.headline(), prose(&page.outcome.sentence));
    for section in &page.sections {
        let _ = write!(out, "\n## {}\n", section.title);
        for group in section.groups.iter().filter(|group| !matches!(group.style, Style::Folded { .. })) {
            if !group.title.is_empty() {
                let word = group
                    .badge
                    .as_ref()
                    .map(|badge| format!(": {}", escaped(&badge.word)))
                    .unwrap_or_default();
                let _ = write!(out, "\n### {}{word}\n", escaped(&group.title));
            }
            group.blocks.iter().for_each(|each| block(&mut out, each));
        }
    }
    out
}

/// One line in which nothing is markup, wherever on a line it stands.
fn escaped(text: &str) -> String {
    let characters: Vec<char> = text.trim().replace('\n', "; ").chars().collect();
    let mut out = String::new();
    for (at, &character) in characters.iter().enumerate() {
        let (before, after) = (&characters[..at], characters.get(at + 1));
        let is_in_word =
            before.last().is_some_and(|c| c.is_alphanumeric()) && after.is_some_and(|c| c.is_alphanumeric());
        let is_markup = match character {
            '_' => !is_in_word,
            '-' | '+' | '=' => at == 0 && after.is_some_and(|c| !c.is_ascii_digit()),
            '.' | ')' => after.is_none_or(|c| c.is_whitespace()) && before.iter().all(char::is_ascii_digit),
            _ => "\\`*[]|~#$@".contains(character),
        };
        match character {
            '<' => out += "&lt;",
            '>' => out += "&gt;",
            '&' => out += "&amp;",
            _ if character.is_control() => out.push(' '),
            _ if is_markup => out.extend(['\\', character]),
            _ => out.push(character),
        }
    }
    out
}

/// Names in backticks stay so where they hold nothing that a table or a lax reader could take for markup.
fn prose(text: &str) -> String {
    let is_plain = |name: &str| name.chars().all(|c| c.is_alphanumeric() || " _-.,:=/\"".contains(c));
    let piece = |(is_code, piece): (bool, &str)| match is_code {
        true if is_plain(piece) => format!("`{piece}`"),
        _ => {
            let space = |has: bool| if has { " " } else { "" };
            format!(
                "{}{}{}",
                space(piece.starts_with(char::is_whitespace)),
                escaped(piece),
                space(piece.ends_with(char::is_whitespace))
            )
        }
    };
    pieces(&text.trim().replace('\n', "; ")).into_iter().map(piece).collect::<String>().trim().to_owned()
}

fn block(out: &mut String, block: &Block) {
    let list = |items: Vec<String>| items.iter().map(|item| format!("- {item}\n")).collect();
    let text: String = match block {
        Block::Paragraph(text) | Block::Note(text) => prose(text) + "\n",
        Block::List(items) => list(items.iter().map(|item| prose(item)).collect()),
        Block::Facts(facts) => {
            list(facts.iter().map(|(name, text)| format!("**{name}:** {}", prose(text))).collect())
        }
        Block::Totals(totals) => {
            list(totals.iter().map(|total| format!("**{}** {}", total.figure, total.label)).collect())
        }
        Block::Table(rows) => table(rows),
        Block::Log(text) => {
            let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
            let fence = "`".repeat(longest.max(2) + 1);
            format!("{fence}text\n{text}\n{fence}\n")
        }
        Block::Charts { .. } | Block::SideBySide(_) => String::new(),
    };
    if !text.is_empty() {
        let _ = write!(out, "\n{text}");
    }
}

fn table(table: &HtmlTable) -> String {
    let badge = |badge: &Badge| {
        let word =
            if badge.tone.is_good() { escaped(&badge.word) } else { format!("**{}**", escaped(&badge.word)) };
        let after = match (prose(&badge.subject), escaped(&badge.after)) {
            (subject, after) if subject.is_empty() || after.is_empty() => format!("{subject}{after}"),
            (subject, after) => format!("{subject} ({after})"),
        };
        [escaped(&badge.before), word, after].join(" ").trim().to_owned()
    };
    let cell = |cell: &Cell| {
        let [text, note] =
            [&cell.text, &cell.note].map(|text| if cell.is_prose { prose(text) } else { escaped(text) });
        let parts = [text].into_iter().chain(cell.badges.iter().map(badge)).chain([note]);
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")
    };
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let rule = table.header.iter().map(|cell| if cell.is_number { "---:" } else { "---" }.to_owned());
    let rows = table.rows.iter().map(|row| line(row.iter().map(cell).collect()));
    [line(table.header.iter().map(cell).collect()), line(rule.collect())].into_iter().chain(rows).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_a_user_wrote_becomes_markup() {
        assert_eq!(
            escaped("<b>&a|b\n# [x](y) *_z_* a_b \\"),
            r"&lt;b&gt;&amp;a\|b; \# \[x\](y) \*\_z\_\* a_b \\"
        );
        assert_eq!(["1. a", "- a", "-1.5", "1.5"].map(escaped), [r"1\. a", r"\- a", "-1.5", "1.5"]);
        assert_eq!(prose("`u` and `<script>|` in `a"), r"\`u\` and \`&lt;script&gt;\|\` in \`a");
        assert_eq!(prose("`u` and `<script>|` too"), r"`u` and &lt;script&gt;\| too");
        let mut out = String::new();
        block(&mut out, &Block::Log("````\n<b>".into()));
        assert_eq!(out, "\n`````text\n````\n<b>\n`````\n");
    }
}
