//! Kubernetes resource quantities, such as `250m` and `1.5Gi`.

use crate::InvalidValue;

/// A CPU quantity in thousandths of a core, rounded up as Kubernetes does.
pub fn millicores(text: &str) -> Result<u64, InvalidValue> {
    scaled(text, 3)
}

/// A CPU quantity in billionths of a core, the unit of the metrics API.
pub fn nanocores(text: &str) -> Result<u64, InvalidValue> {
    scaled(text, 9)
}

/// A quantity of bytes, pods or devices, rounded up.
pub fn units(text: &str) -> Result<u64, InvalidValue> {
    scaled(text, 0)
}

fn scaled(text: &str, decimals: i32) -> Result<u64, InvalidValue> {
    exact(text, decimals)
        .ok_or_else(|| InvalidValue::new(text, "a Kubernetes quantity such as 200m, 2 or 512Mi"))
}

fn exact(text: &str, decimals: i32) -> Option<u64> {
    let text = text.strip_prefix('+').unwrap_or(text);
    let (number, suffix) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let binary =
        ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip(1..).find(|(unit, _)| *unit == suffix);
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]
        .into_iter()
        .zip(-3..)
        .find(|(unit, _)| *unit == suffix);
    let (twos, tens): (u32, i32) = match (binary, decimal) {
        (Some((_, power)), _) => (10 * power, 0),
        (_, Some((_, power))) => (0, 3 * power),
        _ => (0, suffix.strip_prefix(['e', 'E'])?.parse::<i8>().ok()?.into()),
    };
    let tens = tens + decimals - i32::from(u8::try_from(fraction.len()).ok()?);
    let value = digits.checked_mul(1 << twos)?;
    let factor = 10u128.checked_pow(tens.unsigned_abs())?;
    if tens < 0 { value.div_ceil(factor) } else { value.checked_mul(factor)? }.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_notation_gives_its_exact_value() {
        for (text, value) in
            [("250m", 250), ("2", 2000), ("0.1", 100), (".5", 500), ("1500001n", 2), ("1e-3", 1)]
        {
            assert_eq!(millicores(text), Ok(value), "{text}");
        }
        for (text, value) in
            [("1.5Gi", 3 << 29), ("64M", 64_000_000), ("1E", 10u64.pow(18)), ("12E2", 1200)]
        {
            assert_eq!(units(text), Ok(value), "{text}");
        }
    }

    #[test]
    fn nonsense_and_overflow_are_errors() {
        for text in ["", "m", "-1", "1.2.3", "1GB", "16Ei", "1e99"] {
            assert!(units(text).is_err(), "{text}");
        }
    }
}
