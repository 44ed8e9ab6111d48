use jiff::Timestamp;
use leadsman_control::Period;
use serde::{Deserialize, Serialize};

use super::{Nodes, Reason};

/// How old a CPU figure may be, and how long a silence high load outlasts.
pub(super) const FRESH: Period = Period::minutes(2);

/// What the CPU rules have concluded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Load {
    /// Above the scale-up boundary for long enough.
    High,
    /// Below the scale-down boundary for long enough.
    Low,
    /// Neither.
    Normal,
}

/// What is known of one ready pod's CPU.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum PodCpu {
    /// It became ready too recently to count.
    WarmingUp,
    /// It has no figure, or no CPU request.
    Unknown,
    /// It has a figure.
    Measured {
        /// CPU used, as a percentage of that requested.
        percent: f64,
        /// When that was so.
        at: Timestamp,
    },
}

/// The CPU of a data set at one reconcile.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CpuSample {
    median: f64,
    upper_median: f64,
    highest: f64,
    sum: f64,
    known: u32,
    unknown: u32,
    warming_up: u32,
}

/// A figure beyond this is a fault in its source.
const MOST_PERCENT: f64 = 1e6;

impl CpuSample {
    /// The sample from every ready pod. A figure that is negative, or over two minutes from `now`,
    /// is unknown.
    pub fn of(pods: impl IntoIterator<Item = PodCpu>, now: Timestamp) -> Self {
        let mut sample = Self::default();
        let mut figures = Vec::new();
        for pod in pods {
            match pod {
                PodCpu::WarmingUp => sample.warming_up += 1,
                PodCpu::Measured { percent, at }
                    if (0.0..=MOST_PERCENT).contains(&percent)
                        && Period::between(at.min(now), at.max(now)) <= FRESH =>
                {
                    sample.known += 1;
                    sample.sum += percent;
                    sample.highest = sample.highest.max(percent);
                    figures.push(percent);
                }
                PodCpu::Measured { .. } | PodCpu::Unknown => sample.unknown += 1,
            }
        }
        if let Some(last) = figures.len().checked_sub(1) {
            sample.median = *figures.select_nth_unstable_by(last / 2, f64::total_cmp).1;
            sample.upper_median =
                *figures.select_nth_unstable_by(last.div_ceil(2), f64::total_cmp).1;
        }
        sample
    }

    /// The sample from `serving` nodes that are all at `percent`.
    pub fn uniform(percent: f64, serving: Nodes) -> Self {
        if (0.0..=MOST_PERCENT).contains(&percent) {
            Self {
                median: percent,
                upper_median: percent,
                highest: percent,
                sum: percent * f64::from(serving.0),
                known: serving.0,
                ..Self::default()
            }
        } else {
            Self { unknown: serving.0, ..Self::default() }
        }
    }

    /// The sample from `serving` nodes of which only these percentages are known.
    pub(crate) fn summary(median: f64, highest: f64, sum: f64, serving: Nodes) -> Self {
        Self { median, upper_median: median, highest, sum, known: serving.0, ..Self::default() }
    }

    /// The busiest pod's figure, if at least half of the pods that count have one.
    pub fn busiest(&self) -> Option<f64> {
        self.percent().map(|_| self.highest)
    }

    /// What `target` goes by where the indices' loads are unknown. Unlike the lower median, it does
    /// not overlook a busy half of the nodes.
    pub(super) fn typical(&self) -> Option<f64> {
        let mean = (self.sum / f64::from(self.known.max(1))).min(self.highest);
        self.percent().map(|_| self.upper_median.max(mean))
    }

    /// The pods that count, with or without a figure.
    pub(super) fn pods(&self) -> u32 {
        self.known + self.unknown
    }

    /// The CPU of the pods that have a figure, in fully busy nodes.
    pub(crate) fn known_total(&self) -> f64 {
        self.sum / 100.0
    }

    /// The median (the lower one of an even count), if at least half of the pods that count have a
    /// figure.
    pub fn percent(&self) -> Option<f64> {
        (self.known > 0 && self.known >= self.unknown).then_some(self.median)
    }

    /// Whether every pod that counts has a figure, as a shrink needs.
    pub fn is_complete(&self) -> bool {
        self.known > 0 && self.unknown == 0
    }

    /// The load in fully busy nodes, which does not depend on how many share it. Too low while pods
    /// warm up.
    pub fn busy_nodes(&self) -> Option<f64> {
        self.percent().map(|percent| percent / 100.0 * f64::from(self.known + self.unknown))
    }

    /// The CPU of all pods together, in fully busy nodes, if each has a figure. The forecast learns
    /// from this, since the median misleads while new nodes are still empty.
    pub fn total(&self) -> Option<f64> {
        self.is_whole_load().then_some(self.sum / 100.0)
    }

    /// Whether [`busy_nodes`](Self::busy_nodes) accounts for every pod.
    pub(super) fn is_whole_load(&self) -> bool {
        self.is_complete() && self.warming_up == 0
    }

    pub(super) fn missing(&self) -> Reason {
        let waited_for =
            if self.unknown == 0 && self.known > 0 { self.warming_up } else { self.unknown };
        Reason::CpuUnknown { known: self.known, pods: self.known + waited_for }
    }
}
