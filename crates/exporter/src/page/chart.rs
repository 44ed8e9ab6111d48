//! A data set's recent load and size as SVG paths. The labels are HTML, so they keep their size on
//! a narrow screen.

use std::fmt::Write;

use jiff::{SignedDuration, Timestamp};

use leadsman_es_scaling::adapter::{DataSetStatus, Point};

/// The `viewBox` in the template.
const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 100.0;
const TIME_LABELS: i32 = 5;

pub(super) struct Chart {
    pub(super) cpu: String,
    pub(super) cpu_top: f64,
    pub(super) cpu_ceiling_y: f64,
    pub(super) nodes: String,
    pub(super) recommended: String,
    pub(super) nodes_top: f64,
    pub(super) times: Vec<String>,
}

impl Chart {
    /// `None` until there are two looks to join.
    pub(super) fn new(row: &DataSetStatus) -> Option<Self> {
        let start = row.recent.first()?.time;
        let end = row.recent.last()?.time;
        let span = Some(end.duration_since(start)).filter(SignedDuration::is_positive)?;
        let plot = Plot { points: &row.recent, start, span };
        let highest =
            |of: fn(&Point) -> Option<f64>| row.recent.iter().filter_map(of).fold(0.0, f64::max);
        let cpu_top = round_up(highest(|point| point.cpu_percent).max(row.cpu_ceiling * 1.1), 20.0);
        let most_nodes = highest(|point| point.nodes.max(point.recommended_nodes).map(f64::from));
        let nodes_top = round_up(most_nodes + 1.0, if most_nodes < 20.0 { 2.0 } else { 10.0 });
        let format = if span.as_mins() < 10 { "%H:%M:%S" } else { "%H:%M" };
        Some(Self {
            cpu: plot.path(|point| point.cpu_percent, cpu_top, Join::Slope),
            cpu_top,
            cpu_ceiling_y: y(row.cpu_ceiling, cpu_top),
            nodes: plot.path(|point| point.nodes.map(f64::from), nodes_top, Join::Step),
            recommended: plot.path(
                |point| point.recommended_nodes.map(f64::from),
                nodes_top,
                Join::Step,
            ),
            nodes_top,
            times: (0..TIME_LABELS)
                .map(|n| (start + span * n / (TIME_LABELS - 1)).strftime(format).to_string())
                .collect(),
        })
    }
}

struct Plot<'a> {
    points: &'a [Point],
    start: Timestamp,
    span: SignedDuration,
}

#[derive(Clone, Copy)]
enum Join {
    Slope,
    Step,
}

impl Plot<'_> {
    /// An unknown value leaves a gap.
    fn path(&self, value: fn(&Point) -> Option<f64>, top: f64, join: Join) -> String {
        let mut path = String::new();
        let mut pen_down = false;
        for point in self.points {
            let x = WIDTH * point.time.duration_since(self.start).div_duration_f64(self.span);
            let y = value(point).map(|value| y(value, top));
            let _ = match (y, pen_down, join) {
                (None, ..) => Ok(()),
                (Some(y), false, _) => write!(path, "M{x:.0} {y}h0"),
                (Some(y), true, Join::Slope) => write!(path, "L{x:.0} {y}"),
                (Some(y), true, Join::Step) => write!(path, "H{x:.0}V{y}"),
            };
            pen_down = y.is_some();
        }
        path
    }
}

fn y(value: f64, top: f64) -> f64 {
    (10.0 * HEIGHT * (1.0 - value / top)).round() / 10.0
}

fn round_up(value: f64, unit: f64) -> f64 {
    (value / unit).ceil().max(1.0) * unit
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_value_is_a_gap_and_not_a_zero() {
        let point = |(minute, cpu_percent)| {
            let mut point = Point::default();
            point.time = Timestamp::UNIX_EPOCH + SignedDuration::from_mins(minute);
            point.cpu_percent = cpu_percent;
            point
        };
        let points = [(0, Some(50.0)), (1, Some(25.0)), (2, None), (4, Some(100.0))].map(point);
        let plot = Plot {
            points: &points,
            start: Timestamp::UNIX_EPOCH,
            span: SignedDuration::from_mins(4),
        };
        assert_eq!(
            plot.path(|point| point.cpu_percent, 100.0, Join::Slope),
            "M0 50h0L250 75M1000 0h0"
        );
        assert_eq!(
            plot.path(|point| point.cpu_percent, 100.0, Join::Step),
            "M0 50h0H250V75M1000 0h0"
        );
    }
}
