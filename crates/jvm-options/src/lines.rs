//! The syntax of `jvm.options`, as strict as the launchers are.

use serde::Serialize;

/// A line that the launcher refuses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LineError {
    /// The file, relative to the configuration directory.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// The line as written.
    pub text: String,
    /// The cause, and what to write instead.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Malformed {
    #[error("the file is in UTF-16; save it as UTF-8 without a byte order mark")]
    Utf16,
    #[error(
        "the line starts with a byte order mark, which editors do not show; save the file as \
         UTF-8 without one"
    )]
    ByteOrderMark,
    #[error("the line is indented; options and comments must start in the first column")]
    Indented,
    #[error("the line holds the invisible character U+{:04X}; delete it", u32::from(*.0))]
    Invisible(char),
    #[error("the option starts with the typographic dash {0}; write a plain -")]
    TypographicDash(char),
    #[error("the option is in quotes, which this file does not have; remove them")]
    Quoted,
    #[error("the Java range {0}-{1} runs backwards; write {1}-{0}:")]
    Reversed(i32, i32),
    #[error("the Java version is above 2147483647; for no upper limit write N-:")]
    HugeVersion,
    #[error("an option must follow the Java prefix directly, dash first, as in 17-:-Xss1m")]
    NothingAfterPrefix,
    #[error("a Java prefix is N:, N-: or N-M: in whole numbers, directly before the option's dash")]
    Prefix,
    #[error("an option starts with a dash, and a comment with #")]
    NoDash,
}

/// What Java's `\s` matches.
pub(crate) fn is_java_space(c: char) -> bool {
    c.is_ascii_whitespace() || c == '\x0b'
}

/// The lines that are neither blank nor comments, with their numbers.
pub(crate) fn significant(contents: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = contents.split("\r\n").flat_map(|run| run.split(['\r', '\n']));
    (1..).zip(lines).filter(|(_, line)| !line.starts_with('#') && !line.chars().all(is_java_space))
}

/// The option on a significant line, unless its prefix names other Java releases.
pub(crate) fn option(line: &str, java: u32) -> Result<Option<&str>, Malformed> {
    let (applies, option) = match line.chars().next() {
        Some('-') => (true, line),
        Some('0'..='9') => {
            let (prefix, option) = line.split_once(':').ok_or(Malformed::Prefix)?;
            let (first, last) = releases(prefix)?;
            if !option.starts_with('-') {
                return Err(Malformed::NothingAfterPrefix);
            }
            ((i64::from(first)..=i64::from(last)).contains(&java.into()), option)
        }
        _ => return Err(why_no_option(line)),
    };
    // Java's reader does not end a line at these, but the launcher's pattern stops at them.
    match option.chars().find(|c| matches!(c, '\u{85}' | '\u{2028}' | '\u{2029}')) {
        Some(separator) => Err(Malformed::Invisible(separator)),
        None => Ok(applies.then_some(option)),
    }
}

fn releases(prefix: &str) -> Result<(i32, i32), Malformed> {
    let number = |digits: &str| {
        if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(Malformed::Prefix);
        }
        digits.parse::<i32>().map_err(|_| Malformed::HugeVersion)
    };
    let (first, last) = prefix.split_once('-').unwrap_or((prefix, prefix));
    let first = number(first)?;
    let last = if last.is_empty() { i32::MAX } else { number(last)? };
    if last < first { Err(Malformed::Reversed(first, last)) } else { Ok((first, last)) }
}

fn why_no_option(line: &str) -> Malformed {
    match line.chars().next() {
        _ if line.contains('\0') => Malformed::Utf16,
        Some('\u{feff}') => Malformed::ByteOrderMark,
        Some(c) if is_java_space(c) => Malformed::Indented,
        Some(c) if is_invisible(c) => Malformed::Invisible(c),
        Some(c @ ('\u{2010}'..='\u{2015}' | '\u{2212}')) => Malformed::TypographicDash(c),
        Some('"' | '\'' | '“' | '‘') => Malformed::Quoted,
        _ => Malformed::NoDash,
    }
}

pub(crate) fn is_invisible(c: char) -> bool {
    c.is_whitespace()
        || c.is_control()
        || matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_end_at_lf_crlf_or_a_lone_cr() {
        let lines: Vec<_> = significant("-a\r\n# note\r-b\n \t\x0b\r\r\n-c # kept").collect();
        assert_eq!(lines, [(1, "-a"), (3, "-b"), (6, "-c # kept")]);
    }

    #[test]
    fn a_prefix_selects_java_releases() {
        for (line, applies) in
            [("17:", true), ("017-:", true), ("8-17:", true), ("18-:", false), ("8-16:", false)]
        {
            assert_eq!(
                option(&format!("{line}-Da=1:2"), 17),
                Ok(applies.then_some("-Da=1:2")),
                "{line}"
            );
        }
    }

    #[test]
    fn each_refusal_names_its_cause() {
        for (line, cause) in [
            ("\u{feff}# heap", Malformed::ByteOrderMark),
            ("\u{fffd}\u{fffd}-\0X\0", Malformed::Utf16),
            ("\t-Xmx1g", Malformed::Indented),
            ("\u{a0}", Malformed::Invisible('\u{a0}')),
            ("8:-Da=\u{2028}", Malformed::Invisible('\u{2028}')),
            ("–Xmx1g", Malformed::TypographicDash('–')),
            ("\"-Xmx1g\"", Malformed::Quoted),
            ("21-17:-Da", Malformed::Reversed(21, 17)),
            ("8-2147483648:-Da", Malformed::HugeVersion),
            ("17: -Da", Malformed::NothingAfterPrefix),
            ("1.8:-Da", Malformed::Prefix),
            ("17-21-25:-Da", Malformed::Prefix),
            ("Xmx1g", Malformed::NoDash),
        ] {
            assert_eq!(option(line, 17), Err(cause), "{line:?}");
        }
    }
}
