//! Instances of kernel templates, guessed from the look of host code that libclang cannot compile.
//!
//! Host templates seldom compile without their headers, and Clang then drops their launches. Here the
//! arguments of `run<float>(...)` are carried by name into the templates that `run` mentions. A wrong
//! guess is harmless: it is an instance that nobody launches, or one that does not compile and is dropped.

use crate::source::cursor::TokenCursor;
use std::collections::{HashMap, HashSet, VecDeque};

/// Instances of host and device templates together.
const MOST_INSTANCES: usize = 2000;

struct Template<'a> {
    parameters: Vec<&'a str>,
    body: &'a [&'a str],
}

/// The items of the angle brackets that `words` start with, and what follows them.
fn angled<'a>(words: &'a [&'a str]) -> Option<(Vec<&'a [&'a str]>, &'a [&'a str])> {
    let (mut depth, mut start, mut items) = (0, 1, Vec::new());
    for (i, &word) in words.iter().enumerate().take(100) {
        match word {
            "<" | "(" => depth += 1,
            ">" | ")" => depth -= 1,
            ";" | "{" | ">>" => return None,
            _ => {}
        }
        if i == 0 && word != "<" {
            return None;
        } else if depth == 0 || depth == 1 && word == "," {
            items.push(&words[start..i]);
            start = i + 1;
        }
        if depth == 0 {
            return Some((items, &words[i + 1..]));
        }
    }
    None
}

/// The template whose angle brackets open at `start`. A method goes by the name of its class.
fn template<'a>(
    words: &'a [&'a str],
    cursor: &TokenCursor<&str>,
    start: usize,
) -> Option<(&'a str, Template<'a>)> {
    let (items, rest) = angled(&words[start..])?;
    let parameters =
        items.iter().filter_map(|item| item.split(|word| *word == "=").next()?.last().copied()).collect();
    let open = rest.iter().position(|word| matches!(*word, "{" | ";")).filter(|&open| rest[open] == "{")?;
    let head = &rest[..open];
    let bracket = head.windows(2).position(|pair| pair[1] == "(" && !pair[0].starts_with("__"));
    let is_owner = |&i: &usize| {
        let after = angled(&head[i + 1..]).map(|found| found.1);
        after.is_some_and(|after| matches!(after, ["::", "operator", ..] | ["::", _, "(", ..]))
    };
    let name = match head {
        ["class" | "struct", name, ..] => *name,
        _ => head[(0..bracket?).find(is_owner).or(bracket)?],
    };
    let brace = words.len() - rest.len() + open;
    Some((name, Template { parameters, body: &words[brace..cursor.closer(brace)?] }))
}

/// Each template's name and arguments. `whole` has one token a line.
pub(super) fn instances(whole: &str) -> Vec<(String, Vec<String>)> {
    let words: Vec<&str> = whole.lines().collect();
    let cursor = words.iter().copied().collect();
    let starts = (1..words.len()).filter(|&i| words[i - 1] == "template");
    let mut templates: HashMap<&str, Vec<Template>> = HashMap::new();
    for (name, found) in
        starts.filter_map(|i| template(&words, &cursor, i)).filter(|found| !found.1.parameters.is_empty())
    {
        templates.entry(name).or_default().push(found);
    }
    let all_parameters: HashSet<&str> =
        templates.values().flatten().flat_map(|template| template.parameters.iter().copied()).collect();
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    let mut pending = VecDeque::from([(&words[..], Vec::<(&str, String)>::new())]);
    while found.len() < MOST_INSTANCES
        && let Some((body, known)) = pending.pop_front()
    {
        let value = |word: &str| known.iter().find(|pair| pair.0 == word).map(|pair| pair.1.clone());
        let spell =
            |word: &&str| value(word).or_else(|| (!all_parameters.contains(word)).then(|| word.to_string()));
        for (i, (&name, all)) in
            body.iter().enumerate().filter_map(|(i, word)| Some((i, templates.get_key_value(word)?)))
        {
            let arguments: Option<Vec<String>> = match angled(&body[i + 1..]) {
                Some((items, _)) => items
                    .iter()
                    .map(|item| Some(item.iter().map(spell).collect::<Option<Vec<_>>>()?.join(" ")))
                    .collect(),
                // Arguments that are deduced are most often those of the caller.
                None => all[all.len() - 1]
                    .parameters
                    .iter()
                    .enumerate()
                    .map(|(i, name)| value(name).or_else(|| Some(known.get(i)?.1.clone())))
                    .collect(),
            };
            if let Some(arguments) = arguments
                .filter(|arguments| arguments.concat().len() < 200 && seen.insert((name, arguments.clone())))
            {
                pending.extend(all.iter().map(|template| {
                    (template.body, template.parameters.iter().copied().zip(arguments.clone()).collect())
                }));
                found.push((name.to_owned(), arguments));
            }
        }
    }
    found
}
