//! Totals over a period, from series that several replicas publish and that restarts reset.

use std::{collections::BTreeMap, ops::RangeInclusive};

use jiff::Timestamp;
use leadsman_control::Period;

use super::{PrometheusClient, Series};
use crate::Error;

/// A restart loses at most the time between two of these points.
const POINTS: u64 = 2_000;

impl PrometheusClient {
    /// How much the counters of `selector` rose in `period`, for each value of `label`. Series with
    /// the same value are taken to be replicas, so one of them counts at a time: the oldest.
    pub async fn increase(
        &self,
        selector: &str,
        label: &str,
        period: &RangeInclusive<Timestamp>,
    ) -> Result<BTreeMap<String, f64>, Error> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for series in self.points(selector, period).await? {
            groups
                .entry(series.labels.get(label).cloned().unwrap_or_default())
                .or_default()
                .push(series);
        }
        Ok(groups.into_iter().map(|(name, all)| (name, rise(all, step(period)))).collect())
    }

    /// The sum of a query's series over `period`, in its unit times seconds. `None` with no data.
    pub async fn integral(
        &self,
        query: &str,
        period: &RangeInclusive<Timestamp>,
    ) -> Result<Option<f64>, Error> {
        let all = self.points(query, period).await?;
        let values = all.iter().flat_map(|series| &series.points).map(|(_, value)| *value);
        let sum = values.filter(|value| value.is_finite()).reduce(|a, b| a + b);
        Ok(sum.map(|sum| sum * step(period).as_secs() as f64))
    }

    async fn points(
        &self,
        query: &str,
        period: &RangeInclusive<Timestamp>,
    ) -> Result<Vec<Series>, Error> {
        let span = Period::seconds(POINTS * step(period).as_secs());
        // Counted back from the end, so that the newest point is the end itself.
        let mut all =
            self.range(query, span.before(*period.end()), *period.end(), step(period)).await?;
        all.iter_mut().for_each(|series| series.points.retain(|(at, _)| at >= period.start()));
        all.retain(|series| !series.points.is_empty());
        Ok(all)
    }
}

fn step(period: &RangeInclusive<Timestamp>) -> Period {
    let seconds = Period::between(*period.start(), *period.end()).as_secs();
    Period::seconds(seconds.div_ceil(POINTS).max(1))
}

/// Taking the highest rise at each step would count some twice, since replicas are scraped at
/// different moments.
fn rise(mut replicas: Vec<Series>, step: Period) -> f64 {
    replicas.sort_by(|a, b| (a.points[0].0, &a.labels).cmp(&(b.points[0].0, &b.labels)));
    let mut rises = BTreeMap::new();
    for pair in replicas.iter().flat_map(|series| series.points.windows(2)) {
        let [(from, before), (to, after)] = [pair[0], pair[1]];
        if Period::between(from, to) <= step && before.is_finite() && after.is_finite() {
            rises.entry(to).or_insert(if after < before { after } else { after - before });
        }
    }
    rises.values().fold(0.0, |sum, rise| sum + rise)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn series(pod: &str, first: i64, values: &[f64]) -> Series {
        let times = (first..).map(|second| Timestamp::from_second(second).unwrap());
        let labels = [("pod".to_owned(), pod.to_owned())].into();
        Series { labels, points: times.zip(values.iter().copied()).collect() }
    }

    #[test]
    fn replicas_count_once_and_a_restart_loses_nothing_that_was_seen() {
        let of = |all| rise(all, Period::seconds(1));
        let a = series("a", 0, &[10.0, 10.0, 12.0, 12.0, 14.0]);
        let b = series("b", 0, &[0.0, 2.0, 2.0, 4.0, 4.0]);
        assert_eq!(of(vec![b, a.clone()]), 4.0);
        assert_eq!(of(vec![series("c", 3, &[0.0, 1.0, 2.0, 3.0]), a]), 6.0);
        assert_eq!(of(vec![series("a", 0, &[5.0, 6.0, 1.0, 2.0])]), 3.0);
    }
}
