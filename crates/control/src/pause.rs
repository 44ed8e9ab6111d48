use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Controller;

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
        self.paused = true;
        self.until = until;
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

/// The pauses stored under one name, which a data set and a rollout may both have.
///
/// It also reads as a single [`Pause`], which is in force while either of them is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pauses {
    #[serde(flatten)]
    either: Pause,
    #[serde(skip_serializing_if = "Option::is_none")]
    data_set: Option<Pause>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rollout: Option<Pause>,
}

impl Pauses {
    /// The pause of this job's entry. A record that names no job is for every job.
    pub fn of(&self, job: Controller) -> Pause {
        match job {
            Controller::EsScaling => self.data_set.unwrap_or(self.either),
            Controller::NodeUpgrade => self.rollout.unwrap_or(self.either),
            Controller::Idle => Pause::default(),
        }
    }

    /// Pauses or resumes the entries of `jobs`, and leaves the other as it is.
    pub fn change(&mut self, jobs: &[Controller], change: impl Fn(&mut Pause)) {
        let [data_set, rollout] = [Controller::EsScaling, Controller::NodeUpgrade].map(|job| {
            let mut pause = self.of(job);
            if jobs.contains(&job) {
                change(&mut pause);
            }
            pause
        });
        change(&mut self.either);
        let longer = std::cmp::max_by_key(data_set, rollout, |pause| {
            (pause.paused, pause.until.unwrap_or(Timestamp::MAX))
        });
        *self = Self {
            either: Pause { resumes: self.either.resumes, ..longer },
            data_set: Some(data_set),
            rollout: Some(rollout),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resuming_a_data_set_leaves_the_rollout_of_the_same_name_paused_and_halted() {
        let now = Timestamp::UNIX_EPOCH;
        let released = r#"{"paused":true,"until":null,"resumes":4}"#;
        let mut pauses: Pauses = serde_json::from_str(released).unwrap();
        pauses.change(&[Controller::EsScaling], Pause::resume);

        let stored = serde_json::to_string(&pauses).unwrap();
        let pauses: Pauses = serde_json::from_str(&stored).unwrap();
        let state = |job| (pauses.of(job).is_paused(now), pauses.of(job).resumes());
        assert_eq!(state(Controller::EsScaling), (false, 5));
        assert_eq!(state(Controller::NodeUpgrade), (true, 4));
        assert!(serde_json::from_str::<Pause>(&stored).unwrap().is_paused(now));
    }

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
