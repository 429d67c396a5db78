//! Counts and lists as a sentence has them.

const MOST_LISTED: usize = 5;

/// `1 port`, `2 ports`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The different ones of `items`, in order.
pub(crate) fn distinct<T: Eq + std::hash::Hash + Clone>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}

/// `a, b and c`, each once, or the first few and a count of the rest.
pub(crate) fn listed<S: ToString>(items: impl IntoIterator<Item = S>) -> String {
    let mut items = distinct(items.into_iter().map(|item| item.to_string()));
    if items.len() > MOST_LISTED + 1 {
        let rest = items.split_off(MOST_LISTED).len();
        items.push(format!("{rest} more"));
    }
    match items.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// As [`listed`], each in backticks.
pub(crate) fn quoted<S: std::fmt::Display>(names: impl IntoIterator<Item = S>) -> String {
    listed(names.into_iter().map(|name| format!("`{name}`")))
}

/// `items` by their keys, with groups and members in the order in which they first come.
pub(crate) fn grouped<K: Eq + std::hash::Hash + Clone, T>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<(K, Vec<T>)> {
    let (mut groups, mut places) = (Vec::new(), std::collections::HashMap::new());
    for item in items {
        let key = key(&item);
        let place = *places.entry(key.clone()).or_insert_with(|| {
            groups.push((key, Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(item);
    }
    groups
}
