use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// What people have asked of one data set or rollout with `pause` and `resume`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    paused: bool,
    until: Option<Timestamp>,
    resumes: u64,
}

impl Pause {
    /// Stops new steps from starting, until a time or until [`resume`](Self::resume).
    pub fn pause(&mut self, until: Option<Timestamp>) {
        (self.paused, self.until) = (true, until);
    }

    /// Ends a pause, and asks for a halt to be cleared.
    pub fn resume(&mut self) {
        *self = Self { paused: false, until: None, resumes: self.resumes.wrapping_add(1) };
    }

    /// Whether a pause is in force.
    pub fn is_paused(&self, now: Timestamp) -> bool {
        self.paused && self.until.is_none_or(|until| now < until)
    }

    /// When the pause expires, if it does.
    pub fn until(&self) -> Option<Timestamp> {
        self.until
    }

    /// How often `resume` was given. A planner stores the count that it has answered, so no clocks
    /// are compared.
    pub fn resumes(&self) -> u64 {
        self.resumes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timed_pause_expires_without_counting_as_a_resume() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let mut pause = Pause::default();
        pause.pause(Some(at(10)));
        assert_eq!(
            (pause.is_paused(at(9)), pause.is_paused(at(10)), pause.resumes()),
            (true, false, 0)
        );
        pause.pause(None);
        assert!(pause.is_paused(at(99)));
        pause.resume();
        assert_eq!((pause.is_paused(at(0)), pause.resumes()), (false, 1));
    }
}
