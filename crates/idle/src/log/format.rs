use std::{borrow::Cow, fmt, str::FromStr};

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::{
    entry::{Entry, present, target_of, time_of},
    json::{self, Object},
    text,
};

const NAMES: &str =
    "auto, common, combined, vhost, apache, nginx, ingress-nginx, traefik, envoy or json";
const GROUPS: [&str; 7] = ["time", "path", "request", "agent", "host", "upstream", "address"];
const MAX_COMPILED_BYTES: usize = 1 << 20;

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
    /// The request on a line. `None` if it holds none, as with an error message or a line that was
    /// cut off.
    pub fn read<'a>(&self, line: &'a str) -> Option<Entry<'a>> {
        let line = line.trim_start_matches('\u{feff}').trim();
        if line.starts_with('{') {
            match (json::object(line), &self.layout) {
                (Some(Object::Wrapped(inner)), _) => {
                    return self.read_bare(inner.trim()).map(owned);
                }
                (Some(Object::Request(entry)), Layout::Any | Layout::Json) => return Some(entry),
                _ => {}
            }
        }
        self.read_bare(line)
    }

    fn read_bare<'a>(&self, line: &'a str) -> Option<Entry<'a>> {
        match &self.layout {
            Layout::Pattern(pattern) => captured(pattern, line),
            Layout::Any | Layout::Json if line.starts_with('{') => match json::object(line)? {
                Object::Request(entry) => Some(entry),
                Object::Wrapped(_) => None,
            },
            Layout::Any => text::envoy(line).or_else(|| text::common(line)),
            Layout::Common => text::common(line),
            Layout::Envoy => text::envoy(line),
            Layout::Json => None,
        }
    }
}

fn owned(entry: Entry<'_>) -> Entry<'static> {
    let own = |field: Cow<'_, str>| Cow::Owned(field.into_owned());
    Entry {
        time: entry.time,
        target: own(entry.target),
        agent: entry.agent.map(own),
        host: entry.host.map(own),
        upstream: entry.upstream.map(own),
        address: entry.address.map(own),
    }
}

fn captured<'a>(pattern: &Regex, line: &'a str) -> Option<Entry<'a>> {
    let groups = pattern.captures(line)?;
    let group = |name| groups.name(name).map(|found| found.as_str());
    let target = group("path").or_else(|| target_of(group("request")?))?;
    let [agent, host, upstream, address] =
        ["agent", "host", "upstream", "address"].map(|name| present(group(name)?));
    Some(Entry {
        time: time_of(group("time")?)?,
        target: target.into(),
        agent,
        host,
        upstream,
        address,
    })
}

fn pattern(text: &str) -> Result<Regex, String> {
    if !text.contains("(?") {
        return Err(format!("a log format is {NAMES}, or a regular expression with named groups"));
    }
    let pattern = RegexBuilder::new(text)
        .size_limit(MAX_COMPILED_BYTES)
        .build()
        .map_err(|error| error.to_string())?;
    let names: Vec<&str> = pattern.capture_names().flatten().collect();
    if !names.contains(&"time") || !(names.contains(&"path") || names.contains(&"request")) {
        let known = GROUPS.join(", ");
        return Err(format!(
            "the expression needs the groups (?<time>...) and (?<path>...); it may use {known}"
        ));
    }
    Ok(pattern)
}

impl Default for Format {
    fn default() -> Self {
        Self { written: "auto".to_owned(), layout: Layout::Any }
    }
}

impl FromStr for Format {
    type Err = InvalidFormat;

    fn from_str(text: &str) -> Result<Self, InvalidFormat> {
        let layout = match text.trim().to_ascii_lowercase().as_str() {
            // These servers write either text or JSON.
            "auto" | "nginx" | "ingress-nginx" | "traefik" => Layout::Any,
            "common" | "combined" | "vhost" | "vhost_combined" | "apache" => Layout::Common,
            "envoy" => Layout::Envoy,
            "json" => Layout::Json,
            _ => Layout::Pattern(pattern(text).map_err(InvalidFormat)?),
        };
        Ok(Self { written: text.to_owned(), layout })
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
        self.written == other.written
    }
}

impl Eq for Format {}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// Each line, and its target, agent, host, upstream and address.
    const LINES: &[(&str, &str)] = &[
        (r#"::1 - - [01/Mar/2026:09:15:00 +0000] "GET /a?b HTTP/1.1" 200 -"#, "/a?b||||"),
        (
            r#"10.0.0.1 - mary [ann] b [01/Mar/2026:10:15:00 +0100] "GET / HTTP/1.0" 200 5 "-" "-""#,
            "/||||",
        ),
        (
            r#"a.test:443 ::1 - - [01/Mar/2026:09:15:00 +0000] "GET / HTTP/2.0" 200 5 "-" "x""#,
            "/|x|a.test:443||",
        ),
        (
            r#"::1 - - [01/Mar/2026:09:15:00 +0000] "GET /\" 1 2 HTTP/1.1" 200 5 "-" "x" "-""#,
            r#"/\" 1 2|x|||"#,
        ),
        (r#"::1 - - [01/Mar/2026:09:15:00 +0000] "-" 408 0 "-" "-""#, "||||"),
        (
            r#"::1 - - [01/Mar/2026:09:15:00 +0000] "GET / HTTP/1.1" 200 5 "-" "x" 9 0.1 [n-s-80] [] 10.1.0.2:81 5 0.1 200 f"#,
            "/|x||n-s-80|10.1.0.2:81",
        ),
        (
            r#"::1 - - [01/Mar/2026:09:15:00 +0000] "GET /"q" HTTP/1.1" 200 5 "-" "x("y")" 7 "r@k" "http://10.1.0.2:81" 3ms"#,
            r#"/"q"|x("y")|||http://10.1.0.2:81"#,
        ),
        (
            r#"[2026-03-01T09:15:00.000Z] "GET /a HTTP/2" 200 - 0 9 1 1 "-" "x" "id" "a.test" "10.1.0.2:81""#,
            "/a|x|a.test||10.1.0.2:81",
        ),
        (
            r#"[2026-03-01T09:15:00Z] "GET / HTTP/2" 200 - via - "-" 0 9 1 1 "-" "x" "id" "h" "-" outbound|80||s.n.svc - -"#,
            "/|x|h|outbound|80||s.n.svc|",
        ),
        (
            r#"{"msec":1772356500.0,"request":"PUT /a HTTP/1.1","http_user_agent":"x","host":"h"}"#,
            "/a|x|h||",
        ),
        (
            r#"{"log":"::1 - - [01/Mar/2026:09:15:00 +0000] \"GET /a HTTP/1.1\" 200 5\n","stream":"stdout"}"#,
            "/a||||",
        ),
    ];

    fn fields(entry: Entry<'_>) -> String {
        assert_eq!(entry.time.to_string(), "2026-03-01T09:15:00Z");
        let Entry { target, agent, host, upstream, address, .. } = entry;
        [Some(target), agent, host, upstream, address].map(Option::unwrap_or_default).join("|")
    }

    #[test]
    fn each_known_layout_is_recognised() {
        for (line, expected) in LINES {
            assert_eq!(
                Format::default().read(line).map(fields).as_deref(),
                Some(*expected),
                "{line}"
            );
        }
    }

    #[test]
    fn a_line_cut_inside_a_field_is_unreadable() {
        let start = r#"::1 - - [01/Mar/2026:09:15:00 +0000] "GET / HTTP/1.1""#;
        for end in
            ["", " 200", r#" 200 5 "-"#, r#" 200 5 "-" "kube-pro"#, r#" 200 5 "-" "x" 7 "rout"#]
        {
            assert_eq!(Format::default().read(&format!("{start}{end}")), None, "{end}");
        }
    }

    #[test]
    fn an_expression_reads_any_other_layout() {
        let format: Format = r"^(?<time>\S+) (?<host>\S+) (?<path>\S+)".parse().unwrap();
        assert_eq!(
            format.read("2026-03-01T09:15:00Z h /a").map(fields).as_deref(),
            Some("/a||h||")
        );
        assert_eq!(format.read("yesterday h /a"), None);
    }

    #[test]
    fn a_format_that_cannot_work_says_why() {
        for (text, cause) in
            [("combnied", "combined"), ("(?<path>.*)", "(?<time>"), ("(?<time>", "unclosed")]
        {
            assert!(text.parse::<Format>().unwrap_err().to_string().contains(cause), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn damage_to_a_line_never_invents_a_target(
            sample in 0..LINES.len() - 2, at in 0..140usize, cut in 0..9usize, junk in r#"[\]\["\\ 0é-]{0,4}"#
        ) {
            let chars = || LINES[sample].0.chars();
            let line: String = chars().take(at).chain(junk.chars()).chain(chars().skip(at + cut)).collect();
            if let Some(entry) = Format::default().read(&line) {
                prop_assert!(line.contains(&*entry.target));
            }
        }
    }
}
