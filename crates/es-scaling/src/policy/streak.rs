use jiff::Timestamp;
use leadsman_control::Period;
use serde::{Deserialize, Serialize};

/// How long every sample has been on one side of a boundary.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Streak {
    boundary: f64,
    since: Timestamp,
    latest: Timestamp,
}

impl Streak {
    /// The streak after one more sample beyond `boundary`. It starts anew after a longer silence
    /// than `patience`, a clock that went back, or a change of the boundary.
    pub fn extended(streak: Option<Self>, boundary: f64, now: Timestamp, patience: Period) -> Self {
        let unbroken = |streak: &Self| {
            streak.boundary == boundary
                && streak.latest <= now
                && Period::between(streak.latest, now) <= patience
        };
        Self {
            boundary,
            since: streak.filter(unbroken).map_or(now, |streak| streak.since),
            latest: now,
        }
    }

    pub fn length(&self) -> Period {
        Period::between(self.since, self.latest)
    }
}
