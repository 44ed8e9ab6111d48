//! Lines that show a request in a format that cannot be read.

use std::sync::LazyLock;

use regex::Regex;

use super::noise::Noise;

/// A method, and a path soon after it.
static REQUEST: LazyLock<Regex> = LazyLock::new(|| {
    let method = "GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS";
    let pattern = format!(r#"(?-u:\b)(?:{method})(?-u:\b)(?:[^/]{{0,40}}?(/[^\s",]*)| https?:)"#);
    Regex::new(&pattern).expect("a valid pattern")
});

/// For a whole line that no format reads: whether the request on it is use, and `None` if it shows
/// no request.
pub(crate) fn unparsed_use(line: &str, noise: &Noise) -> Option<bool> {
    let request = REQUEST.captures(line)?;
    let target = request.get(1).map_or("/", |path| path.as_str());
    let mut agents = line.split(['"', '=']).chain(line.split(' '));
    Some(!agents.any(|agent| noise.covers(target, Some(agent))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_counts_in_any_format_unless_it_is_noise() {
        for (line, expected) in [
            (r#"INFO: 10.0.0.7:51234 - "GET /orders HTTP/1.1" 200 OK"#, Some(true)),
            (r#"{"method":"POST","url":"/orders","ms":3}"#, Some(true)),
            (r#"[GIN] | 200 | 1ms | 10.0.0.7 | GET      "/orders""#, Some(true)),
            ("GET /healthz 200 0.4 ms", Some(false)),
            (r#"GET / 200 "kube-probe/1.34""#, Some(false)),
            ("checkpoint complete: wrote 3 buffers to /data", None),
            ("TARGET /data is full", None),
        ] {
            assert_eq!(unparsed_use(line, &Noise::default()), expected, "{line}");
        }
    }
}
