//! When a rollout will be complete, at the pace of the nodes done so far.

use jiff::Timestamp;
use leadsman_control::{Period, Window};

use crate::{Progress, Rollout};

/// `rounds` is how many batches have yet to start. `None` until a node is done.
pub(super) fn completion(
    rollout: &Rollout,
    progress: &Progress,
    rounds: usize,
    now: Timestamp,
) -> Option<Timestamp> {
    let total = progress.durations.iter().fold(0, |sum: u64, it| sum.saturating_add(*it));
    let usual = Period::seconds(total.checked_div(progress.durations.len() as u64)?);
    let under_way = progress.nodes.values().filter(|work| work.phase.is_under_way());
    let ends = under_way.map(|work| usual.after(work.started.unwrap_or(work.since)));
    let mut last_end = ends.max().map(|end| end.max(now)).or(progress.last_start_or_end)?;
    let mut soak = rollout.canary.as_ref().map(|canary| canary.soak);
    for _ in 0..rounds {
        let soaked = soak.take().map(|soak| soak.after(progress.soak_from.unwrap_or(last_end)));
        let earliest = rollout.wait_between_nodes.after(last_end).max(soaked.unwrap_or(now));
        last_end = usual.after(next_open(&rollout.windows, earliest.max(now))?);
    }
    Timestamp::from_second(last_end.max(now).as_second()).ok()
}

fn next_open(windows: &[Window], from: Timestamp) -> Option<Timestamp> {
    let starts = windows.iter().filter_map(|window| window.current_or_next(from));
    starts.map(|(start, _)| start.max(from)).min().or(windows.is_empty().then_some(from))
}
