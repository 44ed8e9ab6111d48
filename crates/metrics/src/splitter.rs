//! Cuts the one long list out of a reply as it arrives, so that the whole is never held.

use serde_json::value::RawValue;

use crate::json::Json;

/// Bounds the lists of members that are made of a reply. A real one reaches the limit on bytes
/// first.
const MAX_VALUES: usize = 4_000_000;

/// Where a reply's long list is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum List {
    /// It has none.
    None,
    /// The reply itself, an object or an array.
    Whole,
    /// The object under this key.
    Under(&'static str),
}

/// Takes a member of the list, with its key unless the list is an array.
pub(crate) type Visit<'v> = &'v mut dyn FnMut(Option<&str>, Json<'_>) -> Result<(), String>;

pub(crate) struct Splitter {
    list: List,
    /// What has arrived and is not yet read.
    pending: Vec<u8>,
    /// An unfinished value is tried again only at twice its length, which keeps the work linear.
    retry_at: usize,
    /// The objects and arrays that are open, outermost first.
    open: Vec<Open>,
    /// The reply with its list emptied.
    rest: Vec<u8>,
    commas: usize,
}

#[derive(Clone, Copy)]
struct Open {
    closer: u8,
    is_list: bool,
    has_members: bool,
}

enum Stop {
    Unfinished,
    Invalid(String),
}

impl Splitter {
    pub(crate) fn new(list: List) -> Self {
        Self { list, pending: vec![], retry_at: 0, open: vec![], rest: vec![], commas: 0 }
    }

    pub(crate) fn push(&mut self, chunk: &[u8], visit: Visit<'_>) -> Result<(), String> {
        self.commas += count_commas(chunk);
        if self.commas >= MAX_VALUES {
            return Err(format!("it has more than the limit of {MAX_VALUES} values"));
        }
        if self.list == List::None {
            self.rest.extend_from_slice(chunk);
            return Ok(());
        }
        self.pending.extend_from_slice(chunk);
        if self.pending.len() >= self.retry_at { self.read_pending(visit) } else { Ok(()) }
    }

    /// The reply with its list emptied, for [`Json::parse`] to check.
    pub(crate) fn finish(mut self, visit: Visit<'_>) -> Result<Vec<u8>, String> {
        self.read_pending(visit)?;
        if self.open.is_empty() && self.pending.is_empty() {
            Ok(self.rest)
        } else {
            Err("it is not valid JSON: EOF while parsing a value".to_owned())
        }
    }

    fn read_pending(&mut self, visit: Visit<'_>) -> Result<(), String> {
        let mut pending = std::mem::take(&mut self.pending);
        let mut unread = pending.trim_ascii_start();
        loop {
            match self.step(unread, visit) {
                Ok(after) => unread = after.trim_ascii_start(),
                Err(Stop::Unfinished) => break,
                Err(Stop::Invalid(cause)) => return Err(cause),
            }
        }
        pending.drain(..pending.len() - unread.len());
        self.retry_at = 2 * pending.len();
        self.pending = pending;
        Ok(())
    }

    /// Reads one bracket or one member, and gives what follows. If that is unfinished, nothing has
    /// changed.
    fn step<'a>(&mut self, text: &'a [u8], visit: Visit<'_>) -> Result<&'a [u8], Stop> {
        let (&first, after_first) = text.split_first().ok_or(Stop::Unfinished)?;
        let Some(&within) = self.open.last() else {
            if !self.rest.is_empty() {
                return Err(invalid("more follows its end"));
            }
            self.enter(first, self.list == List::Whole)?;
            return Ok(after_first);
        };
        if first == within.closer {
            self.rest.push(first);
            self.open.pop();
            return Ok(after_first);
        }

        let member = if within.has_members { skip(b',', text)? } else { text };
        let mut key = None;
        let mut value_text = member;
        if within.closer == b'}' {
            let (name, after) = value(member)?;
            key = Some(name.string().ok_or_else(|| invalid("a key is not a string"))?);
            value_text = skip(b':', after)?.trim_ascii_start();
        }
        let opens_list = !within.is_list
            && value_text.starts_with(b"{")
            && matches!(self.list, List::Under(name) if key.as_deref() == Some(name));
        let mut after = value_text;
        if !opens_list {
            let (found, following) = value(value_text)?;
            after = following;
            if within.is_list {
                visit(key.as_deref(), found).map_err(Stop::Invalid)?;
            }
        }

        if !within.is_list {
            self.rest.extend_from_slice(&text[..text.len() - after.len()]);
        }
        self.open.last_mut().expect("a member is within something").has_members = true;
        if opens_list {
            self.enter(b'{', true)?;
            after = &after[1..];
        }
        Ok(after)
    }

    fn enter(&mut self, opener: u8, is_list: bool) -> Result<(), Stop> {
        let closer = match opener {
            b'{' => b'}',
            b'[' => b']',
            _ => return Err(invalid("it is neither an object nor an array")),
        };
        self.rest.push(opener);
        self.open.push(Open { closer, is_list, has_members: false });
        Ok(())
    }
}

/// Sums that fit in a byte compile to vector instructions.
fn count_commas(text: &[u8]) -> usize {
    let count = |block: &[u8]| block.iter().map(|byte| u8::from(*byte == b',')).sum::<u8>();
    text.chunks(128).map(|block| usize::from(count(block))).sum()
}

/// The value at the start of `text`, and what follows it.
fn value(text: &[u8]) -> Result<(Json<'_>, &[u8]), Stop> {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<&RawValue>();
    let found = values.next().ok_or(Stop::Unfinished)?;
    let after = &text[values.byte_offset()..];
    match found {
        Ok(raw) if !after.is_empty() => Ok((Json::from(raw), after)),
        // A number that is cut short may be wrong, or no number at all.
        Err(error) if !error.is_eof() && !ends_within_a_number(text, &error) => {
            let cause = error.to_string();
            Err(invalid(cause.split(" at line ").next().unwrap_or_default()))
        }
        _ => Err(Stop::Unfinished),
    }
}

/// Whether the parser stumbled at the very end of `text`, after a sign, a point or an exponent.
fn ends_within_a_number(text: &[u8], error: &serde_json::Error) -> bool {
    let last_line = memchr::memrchr(b'\n', text).map_or(text, |at| &text[at + 1..]);
    error.line() > memchr::memchr_iter(b'\n', text).count()
        && error.column() >= last_line.len()
        && text.last().is_some_and(|last| b"+-.eE".contains(last))
}

fn skip(expected: u8, text: &[u8]) -> Result<&[u8], Stop> {
    match text.trim_ascii_start().split_first() {
        Some((&found, after)) if found == expected => Ok(after),
        Some(_) => Err(invalid(&format!("expected `{}`", char::from(expected)))),
        None => Err(Stop::Unfinished),
    }
}

fn invalid(cause: &str) -> Stop {
    Stop::Invalid(format!("it is not valid JSON: {cause}"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The members and the rest, read in chunks that end at `cuts`.
    fn split(list: List, text: &[u8], cuts: &[usize]) -> Result<Value, String> {
        let mut members = Vec::new();
        let mut visit = |key: Option<&str>, member: Json<'_>| {
            members.push(json!([key, member.read::<Value>()]));
            Ok(())
        };
        let mut splitter = Splitter::new(list);
        let mut start = 0;
        for &end in cuts.iter().chain([&text.len()]) {
            splitter.push(&text[start..end], &mut visit)?;
            start = end;
        }
        let rest: Value = serde_json::from_slice(&splitter.finish(&mut visit)?)
            .map_err(|error| error.to_string())?;
        Ok(json!({"members": members, "rest": rest}))
    }

    const REPLY: &str = r#" { "n": -12.5e+3, "indices" : { "a\"}": {"x": [1.5, -2E-1, "ş,\u00e9"]},
        "b" : 250 , "indices": {"c": null} }, "after": {"indices": {"d": true}} } "#;

    #[test]
    fn the_outcome_is_the_same_wherever_the_chunks_end() {
        let expected = json!({
            "members": [["a\"}", {"x": [1.5, -0.2, "ş,é"]}], ["b", 250], ["indices", {"c": null}]],
            "rest": {"n": -12.5e3, "indices": {}, "after": {"indices": {"d": true}}},
        });
        for cut in 0..REPLY.len() {
            for cuts in [vec![cut], (cut..REPLY.len()).collect()] {
                let found = split(List::Under("indices"), REPLY.as_bytes(), &cuts);
                assert_eq!(found.as_ref(), Ok(&expected), "{cut}");
            }
        }
        let expected = json!({"members": [[null, 10], [null, {}]], "rest": []});
        assert_eq!(split(List::Whole, b"[10, {}]", &[2]), Ok(expected));
    }

    #[test]
    fn it_accepts_just_what_serde_json_accepts() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut valid = 0;
        for _ in 0..3000 {
            let mut text = REPLY.as_bytes().to_vec();
            let place = random.usize(..text.len());
            match random.u8(..4) {
                0 => text.truncate(place),
                1 => drop(text.remove(place)),
                _ => text.insert(place, *random.choice(b"{}[],:\" 1-e").unwrap()),
            }
            let is_valid = serde_json::from_slice::<&RawValue>(&text).is_ok();
            let list = [List::Whole, List::Under("indices")][random.usize(..2)];
            let found = split(list, &text, &[random.usize(..=text.len())]);
            let shown = String::from_utf8_lossy(&text);
            assert_eq!(found.is_ok(), is_valid, "{shown}: {found:?}");
            valid += usize::from(is_valid);
        }
        assert!((300..2700).contains(&valid), "{valid}");
    }
}
