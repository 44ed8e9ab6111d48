//! How rollouts take turns to apply their plans, and what the history gets of them.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use leadsman_clients::Error;
use leadsman_runtime::{Entry, Report};
use tokio::sync::Mutex;

use super::{
    apply::{Applied, Outcome},
    status::RolloutStatus,
};
use crate::{Action, Plan, Stage};

/// The effect of some writes shows at once, and the next need not wait out the interval.
const FOLLOW_UP: Duration = Duration::from_secs(2);

/// Rollouts observe side by side, but a plan that starts nodes or evicts pods is applied only if no
/// other such plan has been since its observation began: it would not have counted that one's.
#[derive(Default)]
pub(super) struct Turns {
    applying: Mutex<()>,
    taken: AtomicU64,
}

pub(super) struct Ticket<'a> {
    turns: &'a Turns,
    taken_before: u64,
}

/// Counts a turn when it ends, also if its future is dropped halfway.
struct Turn<'a>(&'a AtomicU64);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.fetch_add(1, Ordering::SeqCst);
    }
}

impl Turns {
    /// Take it before observing.
    pub fn ticket(&self) -> Ticket<'_> {
        Ticket { turns: self, taken_before: self.taken.load(Ordering::SeqCst) }
    }
}

impl Ticket<'_> {
    /// `None` if another rollout came first.
    pub async fn apply<T>(self, plan: &Plan, apply: impl Future<Output = T>) -> Option<T> {
        if plan.next.is_empty() && !plan.steps.iter().any(|it| matches!(it, Action::Evict(_))) {
            return Some(apply.await);
        }
        let _applying = self.turns.applying.lock().await;
        if self.turns.taken.load(Ordering::SeqCst) != self.taken_before {
            return None;
        }
        let _turn = Turn(&self.turns.taken);
        Some(apply.await)
    }
}

pub(super) fn report_on(
    applied: Option<Result<Vec<Applied>, Error>>,
    status: &RolloutStatus,
    report: &mut Report,
) {
    let applied = match applied {
        Some(Ok(applied)) => applied,
        Some(Err(error)) if !error.is_conflict() => {
            let entry = Entry::action(status.time, &status.name, "store", "Store the progress");
            return report.record(entry.failed(error));
        }
        _ => return report.again_in(FOLLOW_UP),
    };
    for Applied { step: action, outcome } in applied {
        let is_steering = matches!(action, Action::Taint(_) | Action::Untaint(_));
        match outcome {
            // A line for each node of a large fleet would push all else out of the history.
            Outcome::Done if is_steering => tracing::debug!("{action}"),
            Outcome::Done => report.record(status.entry(&action)),
            Outcome::Failed(error) => {
                report.record(status.entry(&action).failed(error));
                continue;
            }
            Outcome::Deferred(why) if matches!(action, Action::Launch(_)) => {
                tracing::info!("cannot yet {action}: {why}");
            }
            Outcome::Deferred(why) => tracing::debug!("cannot yet {action}: {why}"),
            Outcome::Needless => {}
        }
        if action.changes_a_node()
            || matches!(&action, Action::Launch(it) if it.stage == Stage::Check)
        {
            report.again_in(FOLLOW_UP);
        }
    }
}
