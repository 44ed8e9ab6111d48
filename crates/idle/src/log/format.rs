use std::{borrow::Cow, fmt, str::FromStr, sync::LazyLock};

use jiff::tz::TimeZone;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{
    entry::Entry,
    fields::Fields,
    lines::{Line, MAX_LINE_BYTES},
    pattern, text,
};

const NAMES: &str = "auto, common, combined, vhost, apache, nginx, ingress-nginx, traefik, envoy, \
                     haproxy, caddy, alb, jupyter or json";

/// How the lines of a log are laid out. By default each line is recognised by its shape.
///
/// It is written as a name, or as a regular expression with the groups `time` and `path` (or
/// `request`), and optionally `agent`, `host`, `upstream` and `address`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(
    feature = "schema",
    derive(schemars::JsonSchema),
    schemars(with = "String", rename = "LogFormat")
)]
#[serde(try_from = "String", into = "String")]
pub struct Format {
    written: String,
    layout: Layout,
    zone: TimeZone,
}

#[derive(Clone, Debug)]
enum Layout {
    Any,
    Common,
    Envoy,
    Json,
    Pattern(Regex),
}

/// Text that is neither a format's name nor a usable regular expression.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidFormat(String);

impl Format {
    /// Reads times that have no offset in `zone`, and not in UTC.
    #[must_use]
    pub fn in_zone(self, zone: TimeZone) -> Self {
        Self { zone, ..self }
    }

    /// The request on a line. `None` if it holds none, as with an error message or a line that was
    /// cut off.
    pub fn read<'a>(&self, line: &'a str) -> Option<Entry<'a>> {
        let line = trimmed(line);
        let Some(fields) = json(line) else { return self.read_text(line) };
        let entry = match fields.wrapped_line().map(trimmed) {
            Some(inner) => match json(inner) {
                Some(fields) => return self.read_object(inner, &fields).map(Entry::into_owned),
                None => self.read_text(inner),
            },
            None => self.read_object(line, &fields),
        };
        entry.map(Entry::into_owned)
    }

    /// Why [`read`](Self::read) finds no request on `line`, and what to do. It quotes nothing of
    /// the line, which may hold a secret.
    pub fn why_unreadable(&self, line: Line<'_>) -> String {
        let Line::Text(line) = line else {
            return format!("it is longer than {} KiB", MAX_LINE_BYTES >> 10);
        };
        let line = trimmed(line);
        let wrapper = json(line);
        let line = wrapper.as_ref().and_then(Fields::wrapped_line).map_or(line, trimmed);
        let cause = match (&self.layout, json(line)) {
            _ if line.starts_with("\u{1f}\u{fffd}") => "it is compressed; pipe it through zcat",
            _ if line.contains('\0') => "it is not text in UTF-8",
            (Layout::Pattern(pattern), _) if pattern.is_match(line) => {
                "the format's group `time` does not hold a date and a time such as \
                 2026-03-01T09:15:00Z or 01/Mar/2026:09:15:00 +0000"
            }
            _ if Self::default().read(line).is_some() => {
                "it is not in the format that was given; the format `auto` reads it"
            }
            (Layout::Pattern(_), _) => "it does not match the format's regular expression",
            (_, Some(fields)) if fields.time(&self.zone).is_none() => {
                "it is JSON with no readable time in a field such as `time` or `timestamp`"
            }
            (_, Some(_)) => "it is JSON with no field such as `path`, `uri` or `request`",
            _ if line.starts_with('{') || is_json_field(line) => {
                "it is part of a JSON object; each must be on one line, as `jq -c` writes them"
            }
            _ if !has_time_of_day(line) => "it has no time; have the server log one",
            _ => {
                "it is in no known format; give a regular expression with the groups `time` and \
                 `path` as the format"
            }
        };
        cause.to_owned()
    }

    fn read_object<'a>(&self, line: &'a str, fields: &'a Fields) -> Option<Entry<'a>> {
        match &self.layout {
            Layout::Pattern(pattern) => pattern::read(pattern, line, &self.zone),
            _ => fields.entry(&self.zone),
        }
    }

    fn read_text<'a>(&self, line: &'a str) -> Option<Entry<'a>> {
        if let Layout::Pattern(pattern) = &self.layout {
            return pattern::read(pattern, line, &self.zone);
        }
        match tidied(line) {
            Cow::Borrowed(line) => self.read_tidy(line),
            Cow::Owned(line) => self.read_tidy(&line).map(Entry::into_owned),
        }
    }

    fn read_tidy<'a>(&self, line: &'a str) -> Option<Entry<'a>> {
        let zone = &self.zone;
        // Syslog and `kubectl logs --prefix` put text before an object.
        let prefixed_json = || {
            let fields = Fields::of_json(&line[line.find("{\"")?..])?;
            fields.entry(zone).map(Entry::into_owned)
        };
        match self.layout {
            Layout::Any => text::envoy(line, zone)
                .or_else(|| text::common(line, zone))
                .or_else(|| pattern::stock(line, zone))
                .or_else(prefixed_json)
                .or_else(|| Fields::of_logfmt(line).entry(zone).map(Entry::into_owned)),
            Layout::Common => text::common(line, zone),
            Layout::Envoy => text::envoy(line, zone),
            _ => prefixed_json(),
        }
    }
}

fn trimmed(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim()
}

fn json(line: &str) -> Option<Fields> {
    line.starts_with('{').then(|| Fields::of_json(line))?
}

/// `line` without a terminal's colours, and with one blank for each run of blanks and tabs.
fn tidied(line: &str) -> Cow<'_, str> {
    static COLOUR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m").expect("a fixed pattern"));
    if memchr::memchr2(b'\t', 0x1b, line.as_bytes()).is_none() && !line.contains("  ") {
        return line.into();
    }
    COLOUR.replace_all(line, "").split_ascii_whitespace().collect::<Vec<_>>().join(" ").into()
}

fn is_json_field(line: &str) -> bool {
    let after_name = line.strip_prefix('"').and_then(|rest| rest.split_once('"'));
    after_name.is_some_and(|(_, rest)| rest.starts_with(':'))
}

fn has_time_of_day(line: &str) -> bool {
    line.as_bytes().windows(6).any(|text| {
        matches!(text, [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9', b':', b'0'..=b'5'])
    })
}

impl Default for Format {
    fn default() -> Self {
        Self { written: "auto".to_owned(), layout: Layout::Any, zone: TimeZone::UTC }
    }
}

impl FromStr for Format {
    type Err = InvalidFormat;

    fn from_str(text: &str) -> Result<Self, InvalidFormat> {
        let layout = match text.trim().to_ascii_lowercase().as_str() {
            // These servers have several layouts each.
            "auto" | "nginx" | "ingress-nginx" | "traefik" | "haproxy" | "caddy" | "alb"
            | "jupyter" => Layout::Any,
            "common" | "combined" | "vhost" | "vhost_combined" | "apache" => Layout::Common,
            "envoy" => Layout::Envoy,
            "json" => Layout::Json,
            _ if text.contains("(?") => {
                Layout::Pattern(pattern::compile(text).map_err(InvalidFormat)?)
            }
            _ => {
                return Err(InvalidFormat(format!(
                    "a log format is {NAMES}, or a regular expression with named groups"
                )));
            }
        };
        Ok(Self { written: text.to_owned(), layout, zone: TimeZone::UTC })
    }
}

impl TryFrom<String> for Format {
    type Error = InvalidFormat;

    fn try_from(text: String) -> Result<Self, InvalidFormat> {
        text.parse()
    }
}

impl From<Format> for String {
    fn from(format: Format) -> Self {
        format.written
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written && self.zone == other.zone
    }
}

impl Eq for Format {}
