//! The backtest's model for `backtest-state.yaml`, written apart from the product so that it can
//! judge it.

use anyhow::{Result, ensure};

/// The legal sizes are the multiples of `STEP` from `FEWEST` to `MOST`.
const STEP: u32 = 6;
const FEWEST: u32 = 12;
const MOST: u32 = 60;
const START_MINUTES: usize = 10;
const OVERLOAD: f64 = 0.8;

pub(super) struct Model {
    start: i64,
    /// In fully busy nodes, for each minute and for the end of the last.
    load: Vec<f64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Outcome {
    pub node_hours: f64,
    pub minutes_overloaded: u32,
    pub moves: u32,
    minutes: f64,
}

impl Outcome {
    pub fn percent_overloaded(self) -> f64 {
        100.0 * f64::from(self.minutes_overloaded) / self.minutes
    }

    pub fn moves_a_day(self) -> f64 {
        f64::from(self.moves) * 1440.0 / self.minutes
    }
}

/// The rows, which are on whole minutes, with a straight line between each two.
pub(super) fn by_minute(rows: &[(i64, f64)]) -> Vec<f64> {
    let between = |pair: &[(i64, f64)]| {
        let from = pair[0].1;
        let to = pair[1].1;
        let minutes = (pair[1].0 - pair[0].0) / 60;
        (0..minutes).map(move |minute| from + (to - from) * (minute as f64 / minutes as f64))
    };
    rows.windows(2).flat_map(between).chain(rows.last().map(|(_, load)| *load)).collect()
}

/// Rounding in a load that sits on a boundary must not decide.
const TOLERANCE: f64 = 1.0 - 1e-9;

fn legal_size(nodes: f64) -> u32 {
    ((nodes * TOLERANCE / STEP as f64).ceil() as u32 * STEP).clamp(FEWEST, MOST)
}

impl Model {
    pub fn new(rows: &[(i64, f64)], capacity: f64) -> Self {
        Self {
            start: rows[0].0,
            load: by_minute(rows).into_iter().map(|load| load / capacity).collect(),
        }
    }

    pub fn optimal_node_hours(&self) -> f64 {
        let sizes: Vec<u32> = self.load.iter().map(|load| legal_size(load / OVERLOAD)).collect();
        let covering = |minute: usize| sizes[minute..].iter().take(START_MINUTES + 1).max();
        f64::from((0..sizes.len() - 1).filter_map(covering).sum::<u32>()) / 60.0
    }

    /// What comes of asking for these sizes at these Unix times.
    pub fn follow(&self, steps: &[(i64, u32)]) -> Result<Outcome> {
        ensure!(
            steps.first() == Some(&(self.start, MOST)),
            "the first step is not the state at the start"
        );
        ensure!(
            steps.iter().all(|(_, nodes)| legal_size((*nodes).into()) == *nodes),
            "a size is not legal"
        );
        Ok(self.replay(|minute, _, _, _| {
            steps[steps.partition_point(|(time, _)| *time <= self.start + 60 * minute as i64) - 1].1
        }))
    }

    pub fn hpa(&self, target: f64, window: usize) -> Outcome {
        // For each size, the first minute at which a wish for it no longer holds back a shrink.
        let mut held_until = [0; MOST as usize + 1];
        self.replay(|minute, cpu, serving, asked| {
            let ratio = cpu / target;
            let wish =
                if (ratio - 1.0).abs() <= 0.1 { asked } else { legal_size(ratio * serving as f64) };
            held_until[wish as usize] = minute + window + 1;
            let mut nodes = asked.max(wish);
            while held_until[nodes as usize] <= minute {
                nodes -= STEP;
            }
            nodes
        })
    }

    /// `size` is given the minute, the CPU percentage, and the nodes that serve and that are asked
    /// for.
    fn replay(&self, mut size: impl FnMut(usize, f64, u32, u32) -> u32) -> Outcome {
        let minutes = self.load.len() - 1;
        let mut outcome = Outcome { minutes: minutes as f64, ..Outcome::default() };
        // Each group of nodes, with the minute from which it serves.
        let mut serves_from = [0; (MOST / STEP) as usize];
        let mut asked = MOST;
        let mut node_minutes = 0;
        for (minute, &load) in self.load[..minutes].iter().enumerate() {
            let mut serving = asked;
            while serves_from[(serving / STEP - 1) as usize] > minute {
                serving -= STEP;
            }
            let nodes = size(minute, (100.0 * load / serving as f64).min(100.0), serving, asked);
            if nodes > asked {
                serves_from[(asked / STEP) as usize..(nodes / STEP) as usize]
                    .fill(minute + START_MINUTES);
            }
            outcome.moves += (nodes != asked) as u32;
            outcome.minutes_overloaded +=
                (load * TOLERANCE > OVERLOAD * serving.min(nodes) as f64) as u32;
            node_minutes += nodes;
            asked = nodes;
        }
        Outcome { node_hours: f64::from(node_minutes) / 60.0, ..outcome }
    }
}
