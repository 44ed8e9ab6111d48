use jiff::{Timestamp, tz::TimeZone};
use proptest::{prelude::*, test_runner::RngSeed};

use super::{Entry, Format, Line};

const COMMON: &str = r#"::1 - - [01/Mar/2026:09:15:00 +0000] "GET / HTTP/1.1""#;

struct Sample {
    line: &'static str,
    fields: &'static str,
}

fn samples() -> Vec<Sample> {
    let lines = include_str!("samples.txt").lines().filter(|line| !line.starts_with('#'));
    let sample = |pair: &[&'static str]| Sample {
        line: pair[0],
        fields: pair[1].strip_prefix("= ").unwrap(),
    };
    lines.collect::<Vec<_>>().chunks(2).map(sample).collect()
}

fn fields(entry: Entry<'_>) -> String {
    assert_eq!(entry.time.to_string(), "2026-03-01T09:15:00Z");
    let Entry { target, agent, host, upstream, address, .. } = entry;
    [Some(target), agent, host, upstream, address].map(Option::unwrap_or_default).join("|")
}

fn read(format: &str, line: &str) -> Option<String> {
    format.parse::<Format>().unwrap().read(line).map(fields)
}

#[test]
fn each_known_layout_is_recognised() {
    for Sample { line, fields } in samples() {
        assert_eq!(read("auto", line).as_deref(), Some(fields), "{line}");
    }
}

#[test]
fn colours_are_not_part_of_a_request() {
    let line = "::1 - - [01/Mar/2026 09:15:00] \"\x1b[33mGET /a HTTP/1.1\x1b[0m\" 404 -";
    assert_eq!(read("auto", line).as_deref(), Some("/a||||"));
}

#[test]
fn a_named_format_reads_its_json_too() {
    let line = r#"{"start_time":"2026-03-01T09:15:00Z","path":"/a"}"#;
    for name in ["envoy", "apache", "haproxy", "json"] {
        assert_eq!(read(name, line).as_deref(), Some("/a||||"), "{name}");
    }
}

#[test]
fn a_line_that_was_cut_off_or_holds_no_request_is_unreadable() {
    let ends = ["", " 200", r#" 200 5 "-"#, r#" 200 5 "-" "kube-pro"#, r#" 200 5 "-" "x" 7 "rout"#];
    let others = [
        r#"{"time":"2026-03-01T09:15:00Z","path":"/","http_user_agent":"kube-pr"#,
        r#"{"time":"2026-03-01T09:15:00Z","level":"info","msg":"cache warmed","status":"ok"}"#,
        r#"2026/03/01 09:15:00 [error] 7#7: *9 forbidden, request: "GET /?time=1 HTTP/1.1""#,
        "[I 2026-03-01 09:15:00.000 ServerApp] Jupyter Server is running at:",
        "time=2026-03-01T09:15:00Z level=INFO msg=started",
    ];
    for line in ends.map(|end| format!("{COMMON}{end}")).into_iter().chain(others.map(Into::into)) {
        assert_eq!(read("auto", &line), None, "{line}");
    }
}

#[test]
fn an_expression_reads_any_other_layout() {
    let format = r"^(?<time>\S+) (?<host>\S+)(?: (?<path>\S+))?";
    assert_eq!(read(format, "2026-03-01T09:15:00Z h /a").as_deref(), Some("/a||h||"));
    assert_eq!(read(format, "2026-03-01T09:15:00Z h").as_deref(), Some("-||h||"));
    assert_eq!(read(format, "yesterday h /a"), None);
}

#[test]
fn a_live_line_without_an_offset_counts_when_it_is_read() {
    let format = Format::default().in_zone(TimeZone::get("Europe/Moscow").unwrap());
    let now: Timestamp = "2026-03-01T17:15:00Z".parse().unwrap();
    let local = format.read(r#"[01/Mar/2026 12:15:00] "GET / HTTP/1.1" 200 9"#).unwrap();
    let line = format!("{COMMON} 200 9");
    let certain = format.read(&line).unwrap();
    assert_eq!(local.time, certain.time);
    assert_eq!(local.time_when_read_at(now), now);
    assert_eq!(certain.time_when_read_at(now), certain.time);
}

#[test]
fn an_unreadable_line_is_explained() {
    let whole = format!("{COMMON} 200 9");
    for (format, line, cause) in [
        ("auto", "\u{1f}\u{fffd}\u{8}\0", "compressed"),
        ("auto", r#"INFO: 10.0.0.1:5 - "GET / HTTP/1.1" 200 OK"#, "it has no time"),
        ("auto", r#"{"when":"2026-03-01T09:15:00Z","path":"/"}"#, "no readable time"),
        ("auto", r#"{"time":"2026-03-01T09:15:00Z","page":"/"}"#, "no field such as `path`"),
        ("auto", "{", "on one line"),
        ("auto", r#"  "path": "/a","#, "on one line"),
        ("auto", "09:15:00 served /", "no known format"),
        ("envoy", &whole, "`auto` reads it"),
        (r"(?<time>\S+) (?<path>/\S*)", "noon /a", "the format's group `time`"),
        (r"(?<time>\S+) (?<path>/\S*)", "noon", "does not match"),
    ] {
        let why = format.parse::<Format>().unwrap().why_unreadable(Line::Text(line));
        assert!(why.contains(cause), "{line}: {why}");
    }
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
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default()
    })]

    #[test]
    fn damage_to_a_line_never_invents_a_target(
        sample in any::<prop::sample::Index>(),
        at in 0..140usize,
        cut in 0..9usize,
        junk in r#"[\]\["\\ 0é-]{0,4}"#,
    ) {
        let plain: Vec<_> = samples().into_iter().filter(|it| !it.line.contains("{\"")).collect();
        let chars = || sample.get(&plain).line.chars();
        let line: String =
            chars().take(at).chain(junk.chars()).chain(chars().skip(at + cut)).collect();
        if let Some(entry) = Format::default().read(&line) {
            let is_there = |word| word == "-" || line.contains(word);
            prop_assert!(entry.target.split(' ').all(is_there));
        }
    }
}
