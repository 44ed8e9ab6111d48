//! Lines that a regular expression reads: the user's own, or one for a server's stock format.

use std::sync::LazyLock;

use jiff::tz::TimeZone;
use regex::{Regex, RegexBuilder};

use super::{
    entry::{Entry, UNKNOWN_TARGET, present, target_among},
    time,
};

const GROUPS: &str = "time, path, request, agent, host, upstream, address";
const MAX_COMPILED_BYTES: usize = 1 << 20;

/// For lines whose blanks are single. An empty `path` marks a connection that carried nothing.
const STOCK: [&str; 10] = [
    // HAProxy's `option httplog`. The agent is there if it is among the captured headers.
    concat!(
        r"\[(?<time>[^\] ]+)\] [^ ]+ [^ ]+ [-+0-9]+(?:/[-+0-9]+){4} (?:[^ ]+ ){7}",
        r"(?:\{(?:(?:[^|}]*\|)*?(?<agent>[A-Za-z][A-Za-z _-]*/[^|}]*))?[^}]*\} )?",
        r#"(?:\{[^}]*\} )?"(?<request>[^"]*)"#,
    ),
    // HAProxy's `option tcplog`.
    r"\[(?<time>[^\] ]+)\] [^ ]+ [^ ]+ [-+0-9]+(?:/[-+0-9]+){2} (?:0(?<path>)|\+?[0-9]+) .. ",
    // nginx's stream module, as ingress-nginx sets it up.
    r"\[(?<time>[^\]]+)\] (?:TCP|UDP) [0-9]{3} (?:0 0(?<path>)|[0-9]+ [0-9]+) ",
    // AWS's application and classic load balancers.
    concat!(
        r"^(?:[a-z0-9]+ )?(?<time>[^ ]+Z) (?:[^ ]+ ){3}(?:-?[0-9.]+ ){3}(?:[^ ]+ ){4}",
        r#""[^ ]+ (?<path>[a-z]+://(?<host>[^/ ]*)[^ ]*|-) [^"]*" "(?<agent>[^"]*)""#,
    ),
    // Jupyter, JupyterHub and Tornado.
    r"\[[DIWEC] (?<time>[0-9-]+ [0-9:.]+) [^\]]*\] [0-9]{3} [A-Z]+ (?<path>[^ ]+)",
    // Gin.
    r#"\[GIN\] (?<time>[^|]+) \|(?:[^|]*\|){3} [A-Z]+ "?(?<path>[^" ]+)"#,
    // Rails.
    r#"Started [A-Z]+ "(?<path>[^"]*)" for [^ ]+ at (?<time>.+)$"#,
    // uWSGI.
    r"\} \[(?<time>[^\]]+)\] [A-Z]+ (?<path>[^ ]+) => generated ",
    // Squid.
    r"^(?<time>[0-9.]+) [0-9]+ [^ ]+ [A-Z_]+/[0-9]{3} [0-9]+ [A-Z]+ (?<path>[^ ]+)",
    // The common log format with more fields between the time and the request.
    concat!(
        r#"\[(?<time>[^\]]+)\] (?:[^"\[]+|(?:"[^" ]*" )+)"(?<request>[A-Z]+ [^ ]+ HTTP/[0-9.]+)""#,
        r#"[^"]*(?:"[^"]*" "(?<agent>[^"]*)")?"#,
    ),
];

/// These servers write UTC with no offset, whatever their zone.
const STOCK_IN_UTC: [&str; 2] = [
    // Caddy's `format console`.
    concat!(
        r#"^(?<time>[0-9/]+ [0-9:.]+) .*? \{"request": .*?"host": "(?<host>[^"]*)", "#,
        r#""uri": "(?<path>[^"]*)"(?:.*?"User-Agent": \["(?<agent>[^"]*))?"#,
    ),
    // IIS, with its default fields.
    concat!(
        r"^(?<time>[0-9-]+ [0-9:]+) [^ ]+ [A-Z]+ (?<path>/[^ ]*) ",
        r"[^ ]+ [0-9]+ (?:[^ ]+ ){2}(?<agent>[^ ]+)",
    ),
];

pub(super) fn stock<'a>(line: &'a str, zone: &TimeZone) -> Option<Entry<'a>> {
    static LOCAL: LazyLock<Vec<Regex>> = LazyLock::new(|| compiled(&STOCK));
    static IN_UTC: LazyLock<Vec<Regex>> = LazyLock::new(|| compiled(&STOCK_IN_UTC));
    let local = || LOCAL.iter().find_map(|pattern| read(pattern, line, zone));
    IN_UTC.iter().find_map(|pattern| read(pattern, line, &TimeZone::UTC)).or_else(local)
}

fn compiled(patterns: &[&str]) -> Vec<Regex> {
    patterns.iter().map(|pattern| Regex::new(pattern).expect("a fixed pattern")).collect()
}

pub(super) fn read<'a>(pattern: &Regex, line: &'a str, zone: &TimeZone) -> Option<Entry<'a>> {
    let groups = pattern.captures(line)?;
    let group = |name| groups.name(name).map(|found| found.as_str());
    let requested = || group("request").map(target_among);
    let target = group("path").or_else(requested).unwrap_or(UNKNOWN_TARGET);
    let mut entry = Entry::new(time::read(group("time")?, zone)?, target);
    entry.agent = group("agent").and_then(present);
    entry.host = group("host").and_then(present);
    entry.upstream = group("upstream").and_then(present);
    entry.address = group("address").and_then(present);
    Some(entry)
}

/// The user's expression, or why it cannot work.
pub(super) fn compile(text: &str) -> Result<Regex, String> {
    let pattern = RegexBuilder::new(text)
        .size_limit(MAX_COMPILED_BYTES)
        .build()
        .map_err(|error| error.to_string())?;
    let has = |group| pattern.capture_names().any(|name| name == Some(group));
    if !has("time") || !(has("path") || has("request")) {
        return Err(format!(
            "the expression needs the groups (?<time>...) and (?<path>...); it may use {GROUPS}"
        ));
    }
    Ok(pattern)
}
