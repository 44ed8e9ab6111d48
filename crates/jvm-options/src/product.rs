use std::fmt;
use std::str::FromStr;

/// The search engine whose launcher assembles the options.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[non_exhaustive]
pub enum Product {
    /// Elasticsearch 7 to 9.
    Elasticsearch,
    /// OpenSearch 1 to 3.
    OpenSearch,
}

impl Product {
    /// What its environment variables start with.
    pub(crate) fn variable_prefix(self) -> &'static str {
        match self {
            Self::Elasticsearch => "ES",
            Self::OpenSearch => "OPENSEARCH",
        }
    }

    /// What its system properties start with.
    pub(crate) fn property_prefix(self) -> &'static str {
        match self {
            Self::Elasticsearch => "es",
            Self::OpenSearch => "opensearch",
        }
    }
}

impl FromStr for Product {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        [Self::Elasticsearch, Self::OpenSearch]
            .into_iter()
            .find(|product| product.to_string().eq_ignore_ascii_case(text))
            .ok_or(InvalidValue("elasticsearch or opensearch"))
    }
}

/// A release of a [`Product`], such as `8.19.3`. Missing parts are 0, and a suffix such as
/// `-SNAPSHOT` is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version([u32; 3]);

impl Version {
    /// The release `major.minor.patch`.
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self([major, minor, patch])
    }

    pub(crate) fn major(self) -> u32 {
        self.0[0]
    }
}

impl FromStr for Version {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        const INVALID: InvalidValue = InvalidValue("a version such as 8.19.3");
        let numbers = text.split_once('-').map_or(text, |(numbers, _)| numbers);
        let mut parts = [0; 3];
        for (index, part) in numbers.strip_prefix('v').unwrap_or(numbers).split('.').enumerate() {
            *parts.get_mut(index).ok_or(INVALID)? = part.parse().map_err(|_| INVALID)?;
        }
        Ok(Self(parts))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(f, "{major}.{minor}.{patch}")
    }
}

/// Text that does not spell a [`Product`], a [`Version`] or a [`Size`](crate::Size).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {0}")]
pub struct InvalidValue(pub(crate) &'static str);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_as_nodes_and_people_write_them() {
        for (text, expected) in
            [("8.19.3", [8, 19, 3]), ("3.5.0-SNAPSHOT", [3, 5, 0]), ("v2.19", [2, 19, 0])]
        {
            assert_eq!(text.parse(), Ok(Version(expected)));
        }
        for text in ["", "8.x", "8.1.2.3", "latest"] {
            assert!(text.parse::<Version>().is_err(), "{text}");
        }
    }
}
