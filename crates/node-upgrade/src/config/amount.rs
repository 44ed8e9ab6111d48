use std::{fmt, str::FromStr};

use leadsman_control::InvalidValue;

/// A number of nodes, or a share of those that a rollout selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Amount {
    /// So many nodes.
    Nodes(usize),
    /// So many in a hundred.
    Percent(u8),
}

const EXPECTED: &str = "a number of nodes such as 2, or a whole percentage up to 100%";

impl Amount {
    pub(crate) fn is_zero(self) -> bool {
        matches!(self, Self::Nodes(0) | Self::Percent(0))
    }

    pub(crate) fn rounded_down(self, of: usize) -> usize {
        match self {
            Self::Nodes(nodes) => nodes,
            Self::Percent(percent) => of.saturating_mul(percent.into()) / 100,
        }
    }

    pub(crate) fn rounded_up(self, of: usize) -> usize {
        match self {
            Self::Nodes(nodes) => nodes,
            Self::Percent(percent) => of.saturating_mul(percent.into()).div_ceil(100),
        }
    }
}

impl Default for Amount {
    fn default() -> Self {
        Self::Nodes(0)
    }
}

impl FromStr for Amount {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let amount = match text.trim().strip_suffix('%') {
            Some(percent) => {
                percent.trim_end().parse().ok().filter(|percent| *percent <= 100).map(Self::Percent)
            }
            None => text.trim().parse().ok().map(Self::Nodes),
        };
        amount.ok_or_else(|| InvalidValue::new(text, EXPECTED))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nodes(nodes) => write!(f, "{nodes}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

impl<'de> serde::Deserialize<'de> for Amount {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        super::scalar::scalar(deserializer, EXPECTED)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(feature = "schema")]
impl schemars::JsonSchema for Amount {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Amount".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "type": ["integer", "string"], "minimum": 0, "description": EXPECTED,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentage_rounds_either_way_and_a_count_does_not() {
        let share: Amount = "25 %".parse().unwrap();
        let count: Amount = "3".parse().unwrap();
        assert_eq!((share.rounded_down(10), share.rounded_up(10)), (2, 3));
        assert_eq!((count.rounded_down(10), count.rounded_up(1)), (3, 3));
    }

    #[test]
    fn refuses_what_is_no_amount() {
        for text in ["", "%", "-1", "1.5", "101%", "2.5%", "99999999999999999999999", "all"] {
            assert!(text.parse::<Amount>().is_err(), "{text}");
        }
    }
}
