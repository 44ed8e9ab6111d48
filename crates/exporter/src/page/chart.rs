//! A data set's recent load and size as SVG paths. The labels are HTML, so they keep their size on
//! a narrow screen.

use std::fmt::Write;

use jiff::{SignedDuration, Timestamp};

use leadsman_es_scaling::adapter::{DataSetStatus, Point};

/// The `viewBox` in the template.
const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 100.0;
const MOST_TICKS: i64 = 5;
/// The round times that labels may stand at, in seconds.
const TICK_STEPS: [i64; 11] = [1, 5, 15, 30, 60, 300, 900, 1800, 3600, 10_800, 21_600];

pub(super) struct Chart {
    pub(super) cpu: String,
    pub(super) cpu_top: f64,
    pub(super) cpu_ceiling_y: f64,
    pub(super) nodes: String,
    pub(super) recommended: String,
    pub(super) nodes_top: f64,
    pub(super) shadow: String,
    pub(super) ticks: Vec<Tick>,
    /// For the script: each point's second, CPU, nodes, recommended nodes and shadow nodes.
    pub(super) points: String,
}

/// A label on the time axis.
pub(super) struct Tick {
    pub(super) percent: f64,
    pub(super) time: String,
    /// Given on the first label, and where it changes.
    pub(super) date: Option<String>,
}

impl Chart {
    /// `None` until there are two points to join.
    pub(super) fn new(row: &DataSetStatus) -> Option<Self> {
        let start = row.recent.first()?.time;
        let end = row.recent.last()?.time;
        let span = Some(end.duration_since(start)).filter(SignedDuration::is_positive)?;
        let plot = Plot { points: &row.recent, start, span };
        let highest =
            |of: fn(&Point) -> Option<f64>| row.recent.iter().filter_map(of).fold(0.0, f64::max);
        let cpu_top = round_up(highest(|point| point.cpu_percent).max(row.cpu_ceiling * 1.1), 20.0);
        let most_nodes = highest(|point| {
            point.nodes.max(point.recommended_nodes).max(point.shadow_nodes).map(f64::from)
        });
        let nodes_top = round_up(most_nodes + 1.0, if most_nodes < 20.0 { 2.0 } else { 10.0 });
        let values = |it: &Point| {
            let cpu = it.cpu_percent.map(f64::round);
            serde_json::json!([
                it.time.as_second(),
                cpu,
                it.nodes,
                it.recommended_nodes,
                it.shadow_nodes
            ])
        };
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
            shadow: plot.path(|point| point.shadow_nodes.map(f64::from), nodes_top, Join::Step),
            ticks: plot.ticks(),
            points: row.recent.iter().map(values).collect::<serde_json::Value>().to_string(),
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
    fn ticks(&self) -> Vec<Tick> {
        let fits = |step: &i64| self.span.as_secs() < step * MOST_TICKS;
        let step = TICK_STEPS.into_iter().find(fits).unwrap_or(86_400);
        let first = (self.start.as_second() + step - 1).div_euclid(step) * step;
        let times = (0..).map_while(|n| Timestamp::from_second(first + n * step).ok());
        let mut last_date = None;
        let tick = |time: Timestamp| {
            let percent = 100.0 * time.duration_since(self.start).div_duration_f64(self.span);
            let date = time.strftime("%b %d").to_string();
            let is_new = last_date.replace(date.clone()).as_ref() != Some(&date);
            let time = time.strftime(if step < 60 { "%T" } else { "%R" }).to_string();
            Tick { percent, time, date: is_new.then_some(date) }
        };
        // A label at the very end would stick out of the card.
        times
            .filter(|time| *time >= self.start)
            .map(tick)
            .take_while(|it| it.percent <= 96.0)
            .collect()
    }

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
