//! Turns each status into decisions for the history, and into a point of the chart.

use std::collections::VecDeque;

use jiff::Timestamp;
use leadsman_control::Period;
use leadsman_runtime::{Decision, Entry, Report};

use super::{DataSetStatus, Point};
use crate::{Direction, text};

const CHART_SPAN: Period = Period::minutes(24 * 60);
const MOST_POINTS: usize = 720;
/// Load that hovers at a boundary goes round these all day.
const CALM: [&str; 6] =
    ["steady", "not-sustained", "cooldown", "short-dip", "uneven-load", "load-unknown"];

#[derive(Default)]
pub(super) struct Reporter {
    points: VecDeque<Point>,
    spacing: Period,
}

impl Reporter {
    pub(super) fn publish(
        &mut self,
        mut status: DataSetStatus,
        now: Timestamp,
        report: &mut Report,
    ) -> DataSetStatus {
        for warning in &status.warnings {
            let entry = Entry::decision(now, &status.name, warning.reason, &warning.explanation);
            report.decide(Decision::new(entry));
        }
        match status.nodes {
            Some(nodes) => report.decide(advice(&status, nodes, now)),
            None => report.keep_decisions(),
        }
        self.plot(Point {
            time: now,
            cpu_percent: status.cpu_percent,
            nodes: status.current_nodes,
            recommended_nodes: status.nodes,
            shadow_nodes: status.shadow.map(|shadow| shadow.nodes),
        });
        status.recent = self.points.iter().copied().collect();
        status
    }

    /// A young process shows every reconcile, and an old one a whole day.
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

/// A resize is told by its own actions, so the advice behind it stays silent.
fn advice(status: &DataSetStatus, nodes: u32, now: Timestamp) -> Decision {
    let DataSetStatus { direction, waiting, .. } = status;
    let goal = match direction {
        Direction::None => format!("Staying at {}.", text::nodes(nodes)),
        _ if status.nodes == status.current_nodes => format!("Should go {direction} in replicas."),
        _ => format!("Should go {direction} to {}.", text::nodes(nodes)),
    };
    let mut explanation = format!("{goal} {}", status.explanation);
    explanation.extend(waiting.iter().flat_map(|wait| [" ", &wait.explanation]));
    let decision = Decision::new(Entry::decision(now, &status.name, status.reason, explanation));
    let is_calm = CALM.contains(&status.reason) && waiting.is_none();
    if status.step.is_some() || (status.acting && !status.next.is_empty()) {
        decision.keyed(CALM[0]).silent()
    } else if is_calm {
        decision.keyed(CALM[0])
    } else {
        let size = (*direction != Direction::None).then_some(nodes);
        let wait = waiting.as_ref().map(|wait| wait.reason);
        decision.keyed(format!("{} {size:?} {wait:?}", status.reason))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chart_keeps_a_day_in_few_points_and_ends_at_the_last_reconcile() {
        let mut reporter = Reporter::default();
        let mut time = Timestamp::UNIX_EPOCH;
        for _ in 0..2 * 24 * 120 {
            time = Period::seconds(30).after(time);
            reporter.plot(Point { time, ..Point::default() });
            assert!(reporter.points.len() <= MOST_POINTS);
        }
        let span = Period::between(reporter.points[0].time, time);
        assert!(
            span > Period::minutes(23 * 60)
                && span <= CHART_SPAN
                && reporter.points.len() >= MOST_POINTS / 2
        );
        assert_eq!(reporter.points.back().map(|point| point.time), Some(time));
    }
}
