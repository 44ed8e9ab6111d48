use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// The highest value within a sliding window of time. It keeps only the values that can still be
/// that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Peak(VecDeque<(i64, f64)>);

/// A window is cut in at most about this many parts, which bounds what is stored.
const PARTS: i64 = 60;

impl Peak {
    /// Adds the value at the Unix time `second`, and forgets those more than about `window` seconds
    /// before it.
    pub fn push(&mut self, second: i64, value: f64, window: i64) {
        let part = (window / PARTS).max(1);
        let same_part = self.0.pop_back_if(|(at, _)| *at <= second && *at / part == second / part);
        self.push_exact(second, same_part.map_or(value, |(_, earlier)| value.max(earlier)), window);
    }

    /// As [`push`](Self::push), in any unit of time and with no bound on what is kept.
    pub fn push_exact(&mut self, time: i64, value: f64, window: i64) {
        while self.0.pop_back_if(|(at, earlier)| *earlier <= value || *at > time).is_some() {}
        self.0.push_back((time, value));
        while self.0.pop_front_if(|(at, _)| *at < time - window).is_some() {}
    }

    pub fn highest(&self) -> f64 {
        self.0.front().map_or(0.0, |(_, value)| *value)
    }
}
