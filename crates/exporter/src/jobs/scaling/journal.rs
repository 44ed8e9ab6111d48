//! Turns one data set's looks into metrics, a chart's points, and history that tells only what has
//! changed.

use std::collections::VecDeque;

use jiff::Timestamp;
use leadsman_control::Period;
use leadsman_es_scaling::Direction;

use super::{
    metrics,
    view::{DataSetRow, Point},
};
use crate::{history::Entry, jobs::Report};

const CHART_SPAN: Period = Period::minutes(24 * 60);
const MOST_POINTS: usize = 720;
/// Load that hovers at a boundary goes round these all day.
const CALM: [&str; 4] = ["steady", "not-sustained", "cooldown", "short-dip"];

#[derive(Default)]
pub(super) struct Journal {
    points: VecDeque<Point>,
    spacing: Period,
    decision: Option<(Option<u32>, &'static str, Option<&'static str>)>,
    warnings: Vec<&'static str>,
}

impl Journal {
    pub(super) fn publish(
        &mut self,
        mut row: DataSetRow,
        now: Timestamp,
        report: &mut Report,
    ) -> DataSetRow {
        metrics::record(&mut report.samples, &row);
        report.history.extend(self.news(&row, now));
        self.plot(Point {
            time: now,
            cpu_percent: row.cpu_percent,
            nodes: row.current_nodes,
            recommended_nodes: row.nodes,
        });
        row.recent = self.points.iter().copied().collect();
        row
    }

    fn news(&mut self, row: &DataSetRow, now: Timestamp) -> Vec<Entry> {
        let new = row.warnings.iter().filter(|warning| !self.warnings.contains(&warning.reason));
        let mut news: Vec<_> =
            new.map(|it| Entry::decision(now, &row.name, it.reason, &it.explanation)).collect();
        // The board tells of a source that is down, and a step tells of itself.
        let Some(nodes) = row.nodes else { return news };
        self.warnings = row.warnings.iter().map(|warning| warning.reason).collect();
        let reason = if CALM.contains(&row.reason) { CALM[0] } else { row.reason };
        let waiting = row.waiting.as_ref().filter(|_| row.step.is_none());
        let goal = (row.direction != Direction::None).then_some(nodes);
        let decision = Some((goal, reason, waiting.map(|wait| wait.reason)));
        let is_about_to_begin = row.acting && !row.next.is_empty();
        if row.step.is_some() {
            self.decision = Some((None, CALM[0], None));
        } else if std::mem::replace(&mut self.decision, decision) != decision && !is_about_to_begin
        {
            let size = format!("{nodes} node{}", if nodes == 1 { "" } else { "s" });
            let advice = match goal {
                Some(_) if row.nodes == row.current_nodes => {
                    format!("Should go {} in replicas.", row.direction)
                }
                Some(_) => format!("Should go {} to {size}.", row.direction),
                None => format!("Staying at {size}."),
            };
            let words =
                [Some(&advice), Some(&row.explanation), waiting.map(|wait| &wait.explanation)];
            let words: Vec<_> = words.into_iter().flatten().map(String::as_str).collect();
            news.push(Entry::decision(now, &row.name, row.reason, words.join(" ")));
        }
        news
    }

    /// A young process shows every look, and an old one a whole day.
    fn plot(&mut self, point: Point) {
        self.points.retain(|old| (CHART_SPAN.before(point.time)..=point.time).contains(&old.time));
        if self.points.len() >= MOST_POINTS {
            self.points = self.points.iter().step_by(2).copied().collect();
            let span = Period::between(self.points[0].time, point.time);
            self.spacing = Period::seconds(span.as_secs() / self.points.len() as u64);
        }
        let mut newest = self.points.iter().rev();
        if newest
            .next()
            .zip(newest.next())
            .is_some_and(|(last, before)| last.time < self.spacing.after(before.time))
        {
            self.points.pop_back();
        }
        self.points.push_back(point);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chart_keeps_a_day_in_few_points_and_ends_at_the_last_look() {
        let mut journal = Journal::default();
        let mut time = Timestamp::UNIX_EPOCH;
        for _ in 0..2 * 24 * 120 {
            time = Period::seconds(30).after(time);
            journal.plot(Point { time, cpu_percent: None, nodes: None, recommended_nodes: None });
            assert!(journal.points.len() <= MOST_POINTS);
        }
        let span = Period::between(journal.points[0].time, time);
        assert!(
            span > Period::minutes(23 * 60)
                && span <= CHART_SPAN
                && journal.points.len() >= MOST_POINTS / 2
        );
        assert_eq!(journal.points.back().map(|point| point.time), Some(time));
    }
}
