use std::fmt;
use std::str::FromStr;

use crate::InvalidValue;

pub(crate) const KIB: u64 = 1 << 10;
pub(crate) const MIB: u64 = 1 << 20;
pub(crate) const GIB: u64 = 1 << 30;

/// An amount of memory. It reads `16g`, `16GB`, `16Gi` and `1.5GiB`, all as powers of 1024, and
/// prints `16 GiB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

impl Size {
    /// The shortest exact spelling that the JVM accepts.
    pub(crate) fn for_jvm(self) -> String {
        let unit = [(GIB, "g"), (MIB, "m"), (KIB, "k")]
            .into_iter()
            .find(|(unit, _)| self.0.is_multiple_of(*unit));
        unit.map_or_else(
            || self.0.to_string(),
            |(unit, letter)| format!("{}{letter}", self.0 / unit),
        )
    }
}

impl FromStr for Size {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        loosely(&text.trim().to_ascii_lowercase())
            .map(Self)
            .ok_or(InvalidValue("a size such as 512m, 16g or 16Gi"))
    }
}

fn loosely(text: &str) -> Option<u64> {
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let unit = unit.trim_start();
    let unit =
        ["ib", "i", "b"].into_iter().find_map(|ending| unit.strip_suffix(ending)).unwrap_or(unit);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let divisor = 10u128.checked_pow(fraction.len().try_into().ok()?)?;
    (digits.checked_mul(multiplier(unit)?.into())? / divisor).try_into().ok()
}

fn multiplier(unit: &str) -> Option<u64> {
    let power =
        ["", "k", "m", "g", "t"].iter().position(|letter| letter.eq_ignore_ascii_case(unit))?;
    Some(1 << (10 * power))
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // GiB only where one decimal is exact or the amount is large, so that unequal heaps print
        // unequally.
        match self.0 {
            bytes if bytes >= GIB && bytes.is_multiple_of(GIB / 2) => {
                write!(f, "{} GiB", bytes as f64 / GIB as f64)
            }
            bytes if bytes >= MIB => write!(f, "{} MiB", bytes / MIB),
            bytes if bytes >= KIB && bytes.is_multiple_of(KIB) => write!(f, "{} KiB", bytes / KIB),
            bytes => write!(f, "{bytes} bytes"),
        }
    }
}

/// An integer as the JVM reads it: an optional minus, digits, and at most one of `kmgt`. Java 8 has
/// no hexadecimal.
pub(crate) fn jvm_integer(text: &str, java: u32) -> Option<i128> {
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let hexadecimal = text.strip_prefix("0x").or(text.strip_prefix("0X")).filter(|_| java > 8);
    let (radix, text) = hexadecimal.map_or((10, text), |rest| (16, rest));
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_digit(radix)).unwrap_or(text.len()));
    Some(
        sign * i128::from(u64::from_str_radix(digits, radix).ok()?.checked_mul(multiplier(unit)?)?),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_read_in_every_common_spelling() {
        for text in ["1536m", "1536MB", "1536Mi", "1.5g", "1.5 GiB", "1610612736"] {
            assert_eq!(text.parse(), Ok(Size(1536 * MIB)), "{text}");
        }
        for text in ["", "g", "-1g", "1,5g", "1x", "99999999999t"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
    }

    #[test]
    fn the_jvm_reads_far_fewer() {
        assert_eq!(jvm_integer("2G", 21), Some(2 << 30));
        assert_eq!(jvm_integer("-0x10k", 11), Some(-16 << 10));
        for text in ["", "+1", "1gb", "1.5g", "1 ", "200ms", "0x10", "99999999999t"] {
            assert_eq!(jvm_integer(text, 8), None, "{text}");
        }
    }
}
