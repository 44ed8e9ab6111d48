//! Prometheus's text format, read back.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};

use super::http;

/// One line of a scrape.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    /// The metric's name.
    pub name: String,
    /// Its labels, unescaped.
    pub labels: BTreeMap<String, String>,
    /// Its value.
    pub value: f64,
}

/// A whole scrape.
#[derive(Debug, Default)]
pub struct Metrics {
    /// Every series, in the order served.
    pub samples: Vec<Sample>,
    /// Each family's declared type.
    pub types: BTreeMap<String, String>,
}

impl Metrics {
    /// Fetches and parses a `/metrics` URL.
    pub fn scrape(url: &str) -> Result<Self> {
        Self::parse(&http::get(url)?.ok()?.text())
    }

    /// Parses the text of a scrape.
    pub fn parse(text: &str) -> Result<Self> {
        let mut metrics = Self::default();
        for line in text.lines() {
            if let Some((name, kind)) =
                line.strip_prefix("# TYPE ").and_then(|rest| rest.split_once(' '))
            {
                metrics.types.insert(name.to_owned(), kind.to_owned());
            } else if !line.is_empty() && !line.starts_with('#') {
                metrics
                    .samples
                    .push(sample(line).with_context(|| format!("not a sample: {line}"))?);
            }
        }
        Ok(metrics)
    }

    /// The series of a metric that have these labels, among others.
    pub fn select(&self, name: &str, labels: &[(&str, &str)]) -> Vec<&Sample> {
        let has = |sample: &Sample, (key, value): &(&str, &str)| {
            sample.labels.get(*key).is_some_and(|own| own == value)
        };
        self.samples
            .iter()
            .filter(|sample| sample.name == name && labels.iter().all(|label| has(sample, label)))
            .collect()
    }

    /// The value of the one series that matches.
    pub fn value(&self, name: &str, labels: &[(&str, &str)]) -> Result<f64> {
        match self.select(name, labels).as_slice() {
            [only] => Ok(only.value),
            others => bail!("{} series match {name}{labels:?}", others.len()),
        }
    }

    /// The sum of the series that match: 0 if none does.
    pub fn sum(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        self.select(name, labels).iter().map(|sample| sample.value).sum()
    }
}

fn sample(line: &str) -> Option<Sample> {
    let (name, mut rest) = line.split_at(line.find(['{', ' '])?);
    let mut labels = BTreeMap::new();
    if let Some(inner) = rest.strip_prefix('{') {
        rest = inner;
        while !rest.starts_with('}') {
            let (key, quoted) = rest.split_once("=\"")?;
            let (value, after) = unquote(quoted)?;
            labels.insert(key.to_owned(), value);
            rest = after.strip_prefix(',').unwrap_or(after);
        }
        rest = &rest[1..];
    }
    Some(Sample {
        name: name.to_owned(),
        labels,
        value: rest.split_whitespace().next()?.parse().ok()?,
    })
}

/// A label's value up to its closing quote, and what follows that.
fn unquote(text: &str) -> Option<(String, &str)> {
    let mut value = String::new();
    let mut characters = text.chars();
    loop {
        value.push(match characters.next()? {
            '"' => return Some((value, characters.as_str())),
            '\\' => characters.next().map(|escaped| if escaped == 'n' { '\n' } else { escaped })?,
            plain => plain,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_escapes_types_and_infinities() -> Result<()> {
        let metrics = Metrics::parse(
            "# TYPE a gauge\na{x=\"q\\\"},\\n\",y=\"\"} 2 17\na{x=\"z\"} 3\nb +Inf\n",
        )?;
        assert_eq!(metrics.value("a", &[("x", "q\"},\n"), ("y", "")])?, 2.0);
        assert_eq!(metrics.sum("a", &[]), 5.0);
        assert_eq!(metrics.value("b", &[])?, f64::INFINITY);
        assert_eq!(metrics.types["a"], "gauge");
        assert!(metrics.value("a", &[]).is_err());
        assert!(Metrics::parse("a{x=\"open} 1").is_err());
        Ok(())
    }
}
