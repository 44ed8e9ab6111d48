//! Users' names in the places where Kubernetes limits what a name may be.

use std::borrow::Cow;

/// FNV-1a in hexadecimal. Unlike the standard hasher's, its values are the same in every build.
pub(crate) fn fingerprint(text: &str) -> String {
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", text.bytes().fold(0xcbf2_9ce4_8422_2325, mix))
}

/// Whether Kubernetes would take `text` as a name, with `inner` as the punctuation allowed in it.
pub(crate) fn is_name(text: &str, longest: usize, inner: &str) -> bool {
    text.len() <= longest
        && text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text.chars().all(|c| is_plain(c) || inner.contains(c))
}

fn is_plain(c: char) -> bool {
    c.is_ascii_lowercase() || c.is_ascii_digit()
}

/// A name that fits a label's value, or the part of a key after the slash.
pub(crate) fn label_safe(name: &str) -> Cow<'_, str> {
    if is_name(name, 63, "-.") { name.into() } else { object_name(name, name).into() }
}

/// A DNS label that begins with what it can keep of `readable`, and differs for each `identity`.
pub(crate) fn object_name(readable: &str, identity: &str) -> String {
    let lower = readable.chars().map(|c| c.to_ascii_lowercase());
    let plain: String = lower.map(|c| if is_plain(c) { c } else { '-' }).collect();
    let start: String = plain.trim_start_matches('-').chars().take(46).collect();
    match start.trim_end_matches('-') {
        "" => fingerprint(identity),
        start => format!("{start}-{}", fingerprint(identity)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_gives_a_valid_label_of_its_own() {
        let long = "a".repeat(100);
        let names = ["更新", "修正", "OS_patches", "os-patches-", &long, &long[1..]];
        let labels: std::collections::BTreeSet<_> = names.map(label_safe).into();
        assert_eq!(labels.len(), names.len());
        assert!(labels.iter().all(|label| is_name(label, 63, "-")), "{labels:?}");
        assert_eq!(label_safe("kubelet-1.34"), "kubelet-1.34");
        assert_eq!(fingerprint("a"), "af63dc4c8601ec8c");
    }
}
