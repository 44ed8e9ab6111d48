//! Who made the request on a log line.

use std::{
    net::{IpAddr, SocketAddr},
    sync::LazyLock,
};

use regex::Regex;

/// A field of JSON or logfmt that servers use for the client, and its value.
static FIELD: LazyLock<Regex> = LazyLock::new(|| {
    let names = "remote_?(?:addr|address|ip)|client_?(?:addr|address|host|ip)?\
                 |downstream_remote_address|ip";
    Regex::new(&format!(r#"(?i-u)\b(?:{names})"?\s?[:=]\s?"?([0-9a-f.:\[\]]+)"#))
        .expect("a valid pattern")
});
static METHOD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\b(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)\b").expect("a valid pattern")
});

/// The addresses that may be the client's. A line of text has them before its method; those after
/// it are the host's, an upstream's, or whatever the client chose to send.
pub(super) fn clients(line: &str) -> Vec<IpAddr> {
    let before = METHOD.find(line).map(|method| &line[..method.start()]);
    match before.filter(|before| !before.contains(['{', '='])) {
        Some(before) => before.split([' ', ',', '"', '|', '(', ')']).filter_map(address).collect(),
        None => FIELD.captures_iter(line).filter_map(|field| address(&field[1])).collect(),
    }
}

fn address(word: &str) -> Option<IpAddr> {
    let with_port = word.parse().map(|socket: SocketAddr| socket.ip());
    let ip: IpAddr = with_port.or_else(|_| word.trim_matches(['[', ']']).parse()).ok()?;
    Some(ip.to_canonical())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_client_is_found() {
        for line in [
            r#"10.0.0.7 - - [01/Mar/2026:09:15:00 +0000] "GET / HTTP/1.1" 200 5 "-" "ip=10.0.0.9""#,
            r#"INFO:     10.0.0.7:51234 - "GET /orders HTTP/1.1" 200 OK"#,
            r#"::ffff:10.0.0.7 - - [01/Mar/2026:09:15:00 +0000] "POST / HTTP/1.1" 200 5"#,
            r#"{"upstream_addr":"10.0.0.9:80","method":"GET","remote_addr":"10.0.0.7"}"#,
            r#"host=10.0.0.9 client_ip=10.0.0.7 method=GET path=/"#,
        ] {
            assert_eq!(clients(line), ["10.0.0.7".parse::<IpAddr>().unwrap()], "{line}");
        }
    }
}
