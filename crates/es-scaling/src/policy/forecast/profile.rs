//! The usual load at each time of the day and of the week.

use serde::{Deserialize, Serialize};

pub(super) const SLOT_MINUTES: i64 = 15;
const SLOTS_A_DAY: usize = 96;
/// How many days, and how many weeks, a slot averages before it starts to forget.
const DAYS: u8 = 7;
const WEEKS: u8 = 4;

/// Minutes are counted on the local clock.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Profiles {
    daily: Cycle<SLOTS_A_DAY>,
    weekly: Cycle<{ 7 * SLOTS_A_DAY }>,
    open: Slot,
    /// Held back for one slot more: the present is read partly from it, and must not be compared
    /// with itself.
    closed: Slot,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Slot {
    number: i64,
    sum: f64,
    minutes: u32,
}

/// For each slot, its mean load and how many times that has been seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<(f32, u8)>")]
struct Cycle<const SLOTS: usize>(Vec<(f32, u8)>);

impl Profiles {
    pub fn learn(&mut self, minute: i64, load: f64) {
        let number = minute.div_euclid(SLOT_MINUTES);
        if number != self.open.number {
            self.daily.learn(self.closed, DAYS);
            self.weekly.learn(self.closed, WEEKS);
            self.closed = std::mem::replace(&mut self.open, Slot { number, ..Slot::default() });
        }
        self.open.sum += load;
        self.open.minutes = self.open.minutes.saturating_add(1);
    }

    /// The usual load by the day and by the week. The day stands in for a week not yet seen, and
    /// `otherwise` for it.
    pub fn at(&self, minute: i64, otherwise: f64) -> [f64; 2] {
        let daily = self.daily.at(minute).unwrap_or(otherwise);
        [daily, self.weekly.at(minute).unwrap_or(daily)]
    }

    /// The highest of each over the next `minutes`.
    pub fn peak(&self, minute: i64, minutes: i64, otherwise: f64) -> [f64; 2] {
        let mut peak = self.at(minute + minutes, otherwise);
        for ahead in (0..minutes).step_by(SLOT_MINUTES as usize) {
            let [daily, weekly] = self.at(minute + ahead, otherwise);
            peak = [peak[0].max(daily), peak[1].max(weekly)];
        }
        peak
    }
}

impl<const SLOTS: usize> Cycle<SLOTS> {
    fn learn(&mut self, slot: Slot, memory: u8) {
        if slot.minutes > 0 {
            let (mean, seen) = &mut self.0[slot.number.rem_euclid(SLOTS as i64) as usize];
            *seen = seen.saturating_add(1).min(memory);
            *mean += ((slot.sum / f64::from(slot.minutes)) as f32 - *mean) / f32::from(*seen);
        }
    }

    /// Interpolates between the middles of two slots.
    fn at(&self, minute: i64) -> Option<f64> {
        let past_middle = (minute - SLOT_MINUTES / 2).rem_euclid(SLOTS as i64 * SLOT_MINUTES);
        let slot = (past_middle / SLOT_MINUTES) as usize;
        let (&(before, 1..), &(after, 1..)) = (&self.0[slot], &self.0[(slot + 1) % SLOTS]) else {
            return None;
        };
        Some(
            before as f64
                + (after - before) as f64 * (past_middle % SLOT_MINUTES) as f64
                    / SLOT_MINUTES as f64,
        )
    }
}

impl<const SLOTS: usize> Default for Cycle<SLOTS> {
    fn default() -> Self {
        Self(vec![(0.0, 0); SLOTS])
    }
}

impl<const SLOTS: usize> TryFrom<Vec<(f32, u8)>> for Cycle<SLOTS> {
    type Error = String;

    fn try_from(slots: Vec<(f32, u8)>) -> Result<Self, String> {
        let is_sound =
            slots.len() == SLOTS && slots.iter().all(|(mean, _)| (0.0..=f32::MAX).contains(mean));
        is_sound
            .then_some(Self(slots))
            .ok_or_else(|| format!("a load profile must have {SLOTS} loads of 0 or more"))
    }
}
