//! `-Xlog:SELECTIONS:OUTPUT:DECORATORS:OUTPUT-OPTIONS`. `IgnoreUnrecognizedVMOptions` excuses no
//! mistake in it.

use super::absence::{self, closest, shown};
use crate::finding::Fault;
use crate::size::jvm_integer;
use crate::table::{Jdk, Section};
use crate::{Code, JvmOption};

const LEVELS: [&str; 6] = ["off", "trace", "debug", "info", "warning", "error"];
#[rustfmt::skip]
const DECORATORS: [&str; 24] = [
    "time", "t", "utctime", "utc", "uptime", "u", "timemillis", "tm", "uptimemillis", "um",
    "timenanos", "tn", "uptimenanos", "un", "hostname", "hn", "pid", "p", "tid", "ti", "level", "l",
    "tags", "tg",
];

/// `settings` is what follows `-Xlog:`.
pub(super) fn fault(jdk: Jdk, settings: &str, option: &JvmOption) -> Option<Fault> {
    if settings == "disable" || settings.starts_with("async") {
        let whole = format!("-Xlog:{settings}");
        return (!jdk.honours(Section::Option, &whole))
            .then(|| absence::fault(jdk, Section::Option, &whole, option));
    }
    // A colon within quotes belongs to a file name.
    let mut quoted = false;
    let mut parts = settings.split(|c| {
        quoted ^= c == '"';
        c == ':' && !quoted
    });
    let [selections, output, decorators, output_options] =
        [(); 4].map(|()| parts.next().unwrap_or_default());
    let list = |text| str::split(text, ',').filter(move |_| !str::is_empty(text));
    list(selections)
        .find_map(|selection| bad_selection(jdk, selection, option))
        .or_else(|| bad_output(output))
        .or_else(|| {
            list(decorators)
                .filter(|_| decorators != "none")
                .find_map(|name| not_among("decorator", name, &DECORATORS))
        })
        .or_else(|| {
            list(output_options).find_map(|setting| bad_output_option(jdk, output, setting))
        })
}

fn bad_selection(jdk: Jdk, selection: &str, option: &JvmOption) -> Option<Fault> {
    let (tags, level) = selection.split_once('=').unwrap_or((selection, "info"));
    let tags = tags.to_ascii_lowercase();
    let mut named = tags.strip_suffix('*').unwrap_or(&tags).split('+').filter(|_| tags != "all");
    match named.find(|tag| !jdk.honours(Section::Tag, tag)) {
        Some(tag) => Some(absence::fault(jdk, Section::Tag, tag, option)),
        None => not_among("level", level, &LEVELS),
    }
}

fn bad_output(output: &str) -> Option<Fault> {
    let (kind, _) = output.split_once('=').filter(|(kind, _)| !kind.contains('"'))?;
    (kind != "file").then(|| invalid("the output of -Xlog is stdout, stderr or file=NAME".into()))
}

fn bad_output_option(jdk: Jdk, output: &str, setting: &str) -> Option<Fault> {
    let (name, value) = setting.split_once('=').unwrap_or((setting, ""));
    let to_console = ["", "stdout", "stderr"].contains(&output);
    let rule = match name {
        _ if to_console && jdk.major() <= 17 => return None,
        "foldmultilines" if jdk.major() > 17 && ["true", "false"].contains(&value) => return None,
        _ if to_console => {
            "filecount and filesize need an output file; write file=NAME after the first colon"
        }
        "filecount" if value.parse::<u16>().is_ok_and(|count| count <= 1000) => return None,
        "filecount" => "filecount is a number up to 1000",
        "filesize" if jvm_integer(value, jdk.major()).is_some_and(|size| size >= 0) => return None,
        "filesize" => "filesize takes digits and at most one of k, m and g, as in filesize=64m",
        _ => "the output options of -Xlog are filecount=N and filesize=SIZE",
    };
    Some(invalid(rule.into()))
}

fn not_among(what: &str, name: &str, known: &[&str]) -> Option<Fault> {
    if known.iter().any(|known| known.eq_ignore_ascii_case(name)) {
        return None;
    }
    let advice = match closest(name, known.iter().copied()) {
        Some(nearest) => format!("did you mean {nearest}?"),
        None => format!(
            "choose from {}",
            known.iter().filter(|known| known.len() > 2).copied().collect::<Vec<_>>().join(", ")
        ),
    };
    Some(invalid(format!("-Xlog has no {what} {:?}; {advice}", shown(name))))
}

fn invalid(message: String) -> Fault {
    Fault::fatal(Code::InvalidValue, message)
}
