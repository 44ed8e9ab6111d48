//! Keeps credentials out of errors when a server quotes the request back.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

/// A quotation that was cut short still counts from this many characters on.
const TELLING_CHARS: usize = 8;
const HIDDEN: &str = "***";

/// What a request carried that no message may.
#[derive(Clone, Default)]
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    /// Adds a secret, also as a URL and a quoted string would spell it.
    pub(super) fn add(&mut self, secret: &str) {
        if !secret.is_empty() {
            self.0.extend([
                secret.to_owned(),
                utf8_percent_encode(secret, NON_ALPHANUMERIC).to_string(),
                url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
                secret.escape_debug().to_string(),
            ]);
        }
    }

    /// The start of `text`, as much as any message shows, with the secrets in it replaced.
    pub(super) fn hide_in(&self, text: &str) -> String {
        let mut shown = String::new();
        let mut rest = text;
        while let Some(next) = rest.chars().next().filter(|_| shown.len() < 2048) {
            let within_word = shown.ends_with(char::is_alphanumeric);
            match self.0.iter().filter_map(|secret| quoted(secret, rest, within_word)).max() {
                Some(length) => {
                    shown.push_str(HIDDEN);
                    rest = &rest[length..];
                }
                None => {
                    shown.push(next);
                    rest = &rest[next.len_utf8()..];
                }
            }
        }
        shown
    }
}

/// How many bytes at the start of `text` quote `secret`. A short one counts only as a word of its
/// own, or a password such as `e` would garble every message.
fn quoted(secret: &str, text: &str, within_word: bool) -> Option<usize> {
    let shared = || secret.chars().zip(text.chars()).take_while(|(a, b)| a == b);
    let length = shared().map(|(own, _)| own.len_utf8()).sum();
    let is_word = !within_word && !text[length..].starts_with(char::is_alphanumeric);
    (shared().count() >= TELLING_CHARS || (length == secret.len() && is_word)).then_some(length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_whole_cut_short_or_encoded() {
        let mut secrets = Secrets::default();
        ["YWRhOnDDtnJk==", "p@ß \"w\"", "e", ""].into_iter().for_each(|secret| secrets.add(secret));
        for (text, shown) in [
            ("Basic YWRhOnDDtnJk== is wrong", "Basic *** is wrong"),
            ("header [Basic YWRhOnDDt...]", "header [Basic ***...]"),
            ("ada:p%40%C3%9F%20%22w%22@host", "ada:***@host"),
            (r#"string "p@ß \"w\"""#, r#"string "***""#),
            ("the password e expired", "the password *** expired"),
        ] {
            assert_eq!(secrets.hide_in(text), shown);
        }
    }
}
