//! Whether a flag is written in the form, and with the kind of value, that it takes.

use crate::finding::Fault;
use crate::size::{GIB, MIB, jvm_integer};
use crate::table::{Entry, Jdk, Kind};
use crate::{Code, Size};

pub(super) fn misuse(
    jdk: Jdk,
    entry: Entry,
    text: &str,
    name: &str,
    sign: Option<bool>,
    value: Option<&str>,
) -> Option<Fault> {
    let message = match (entry.kind, sign, value) {
        (Kind::Ok | Kind::Ignored, ..)
        | (Kind::Switch, Some(_), None)
        | (Kind::Text | Kind::List, None, Some(_)) => {
            return None;
        }
        (Kind::Switch, ..) => {
            let off = value
                .map_or(sign == Some(false), |value| ["false", "0", "off", "no"].contains(&value));
            format!("{name} is a switch; write -XX:{}{name}", if off { '-' } else { '+' })
        }
        (_, Some(_), _) => format!("{name} takes a value and no sign; write -XX:{name}=VALUE"),
        (_, None, None) => format!("{name} takes a value; write -XX:{name}=VALUE"),
        _ if text.contains(":=") => format!("only text is set with :=; write -XX:{name}=VALUE"),
        (Kind::Decimal, _, Some(value)) => bad_decimal(jdk, entry, name, value)?,
        (_, _, Some(value)) => bad_integer(jdk, entry, name, value)?,
    };
    Some(Fault::fatal(Code::InvalidValue, message))
}

/// `-Xmx` and its kin.
pub(super) fn size_option(jdk: Jdk, option: &str, value: &str) -> Option<Fault> {
    let message = match jvm_integer(value, jdk.major()).filter(|_| !value.starts_with('-')) {
        None => not_an_integer(option, option, value.trim_start_matches(['=', ':'])),
        Some(0) if option == "-Xmx" || option == "-Xmn" => format!("{option} must be above 0"),
        Some(bytes) if option == "-Xss" && bytes > GIB.into() => "-Xss must be at most 1g".into(),
        Some(_) => return None,
    };
    Some(Fault::fatal(Code::InvalidValue, message))
}

fn bad_integer(jdk: Jdk, entry: Entry, name: &str, value: &str) -> Option<String> {
    let (least, most): (i128, i128) = match entry.kind {
        Kind::I32 => (i32::MIN.into(), i32::MAX.into()),
        Kind::U32 => (0, u32::MAX.into()),
        Kind::I64 => (i64::MIN.into(), i64::MAX.into()),
        _ => (0, u64::MAX.into()),
    };
    let range = entry.range.and_then(|(low, high)| low.parse().ok().zip(high.parse().ok()));
    let (low, high) = range.unwrap_or((least, most));
    // The JVM lists 0 within this flag's range, and then parses it as it does `-Xmx`.
    let low = if name == "MaxHeapSize" { 1 } else { low };
    match jvm_integer(value, jdk.major()) {
        None => Some(not_an_integer(name, &format!("-XX:{name}="), value)),
        Some(number) if number < low || (least == 0 && value.starts_with('-')) => {
            Some(format!("{name} must be at least {low}"))
        }
        Some(number) if number > high => {
            Some(format!("{name} must be from {low} to {high} on Java {}", jdk.major()))
        }
        Some(_) => None,
    }
}

fn not_an_integer(name: &str, start: &str, value: &str) -> String {
    let rule = format!("{name} takes digits and at most one of k, m, g and t");
    if value.contains('$') {
        return format!("{rule}; variables are not expanded here");
    }
    let has_unit = value.ends_with(|c: char| c.is_ascii_alphabetic());
    let meant = match value.parse::<Size>() {
        Ok(Size(bytes)) if has_unit => {
            Size(if bytes > MIB { bytes - bytes % MIB } else { bytes }).for_jvm()
        }
        Ok(Size(number)) => number.to_string(),
        Err(_) => {
            match value
                .strip_suffix("ms")
                .or(value.strip_suffix('%'))
                .and_then(|digits| digits.parse::<u64>().ok())
            {
                Some(number) => number.to_string(),
                None => return rule,
            }
        }
    };
    format!("{rule}; write {start}{meant}")
}

fn bad_decimal(jdk: Jdk, entry: Entry, name: &str, value: &str) -> Option<String> {
    let java = jdk.major();
    let digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let plain = |text: &str| {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        unsigned.split_once('.').is_some_and(|(whole, fraction)| digits(whole) && digits(fraction))
    };
    let number = match java {
        8 => value.parse().ok().filter(|_| plain(value)),
        ..=17 if plain(value.split(['e', 'E']).next()?) => value.parse().ok(),
        ..=17 => jvm_integer(value, java).map(|integer| integer as f64),
        _ => value.parse().ok().filter(|number: &f64| number.is_finite()),
    };
    let Some(number) = number else {
        let meant = value.trim_end_matches('%').parse::<f64>().unwrap_or(50.0);
        return Some(format!(
            "{name} takes a number with a decimal point on Java {java}, as in -XX:{name}={meant:?}"
        ));
    };
    let (low, high) = entry.range?;
    (number < low.parse().ok()? || number > high.parse().ok()?)
        .then(|| format!("{name} must be from {low} to {high}"))
}
