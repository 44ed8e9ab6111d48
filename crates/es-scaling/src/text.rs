//! Counts and lists, as messages give them.

/// A length as a count of nodes or copies.
pub(crate) fn count(length: usize) -> u32 {
    length.try_into().unwrap_or(u32::MAX)
}

/// `1 node`, `2 nodes`.
pub(crate) fn nodes(count: u32) -> String {
    format!("{count} node{}", if count == 1 { "" } else { "s" })
}

/// `1 replica`, `2 replicas`.
pub(crate) fn replicas(count: u32) -> String {
    format!("{count} replica{}", if count == 1 { "" } else { "s" })
}

/// The first few of a list that may be thousands long.
pub(crate) fn few(items: impl ExactSizeIterator<Item = impl ToString>) -> String {
    const SHOWN: usize = 4;
    let more = items.len().saturating_sub(SHOWN);
    let shown = items.take(SHOWN).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}

/// The name in `namespace/name`.
pub(crate) fn without_namespace(name: &str) -> &str {
    name.split_once('/').map_or(name, |(_, name)| name)
}
