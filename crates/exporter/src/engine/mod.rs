//! The loop: every job looks on its own task, so that a slow or failing one leaves the others
//! running.

mod authority;

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt;
use jiff::Timestamp;
use tokio::{
    signal::unix::{SignalKind, signal},
    task::JoinSet,
    time::Instant,
};
use tokio_util::sync::CancellationToken;

pub(crate) use self::authority::Authority;
#[cfg(feature = "act")]
pub(crate) use self::authority::LEASE_NAME;
use crate::{
    board::Board,
    failure::Failure,
    jobs::{Context, DEMO_STEP, Job, Look, Report},
};

/// A look that is cut off after this is finished by the next process, as after a crash.
const EXIT_GRACE: Duration = Duration::from_secs(3);
/// Keeps a stream of changes from turning into a busy loop.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub(crate) enum Clock {
    Real,
    /// Moves by [`DEMO_STEP`] with each look, one look a `tick`, until `end`.
    Simulated {
        start: Timestamp,
        tick: Duration,
        end: Option<Timestamp>,
    },
}

#[derive(Clone)]
pub(crate) struct Engine {
    pub(crate) context: Context,
    pub(crate) board: Arc<Board>,
}

impl Engine {
    /// Runs the jobs until `stop` is ready or a simulated clock ends.
    pub(crate) async fn run(
        &self,
        jobs: Vec<Box<dyn Job>>,
        clock: Clock,
        stop: impl Future<Output = ()>,
    ) {
        let stopping = CancellationToken::new();
        let mut tasks = JoinSet::new();
        match clock {
            Clock::Real => {
                for job in jobs {
                    tasks.spawn(self.clone().keep_looking(job, stopping.clone()));
                }
            }
            Clock::Simulated { start, tick, end } => {
                let times = std::iter::successors(Some(start), |now| Some(DEMO_STEP.after(*now)));
                let times = times.take_while(move |now| end.is_none_or(|end| *now <= end));
                let looking = self.clone().look_at_times(jobs, times, tick);
                tasks.spawn(stopping.clone().run_until_cancelled_owned(looking).map(drop));
            }
        }
        let mut all_ended = std::pin::pin!(tasks.join_all());
        tokio::select! {
            _ = &mut all_ended => {}
            () = stop => {
                stopping.cancel();
                drop(tokio::time::timeout(EXIT_GRACE, all_ended).await);
            }
        }
        drop(tokio::time::timeout(EXIT_GRACE, self.board.authority.step_down()).await);
    }

    /// One look by every job, with none to follow.
    pub(crate) async fn look_once(&self, mut jobs: Vec<Box<dyn Job>>) {
        let looks = jobs.iter_mut().map(|job| self.look(job.as_mut(), Timestamp::now(), true));
        futures::future::join_all(looks).await;
    }

    async fn keep_looking(mut self, mut job: Box<dyn Job>, stopping: CancellationToken) {
        while !stopping.is_cancelled() {
            let began = Instant::now();
            let was_leader = self.board.authority.is_leader();
            let interval = self.context.config.borrow_and_update().interval.duration();
            let again_in = self.look(job.as_mut(), Timestamp::now(), false).await;
            let due = (began + interval).min(Instant::now() + again_in.unwrap_or(interval));
            tokio::time::sleep(SHORTEST_PAUSE).await;
            let authority = &self.board.authority;
            let acts = job.controller().is_some_and(|job| self.board.authority.names(job));
            tokio::select! {
                () = tokio::time::sleep_until(due) => {}
                () = job.changed() => {}
                Ok(()) = self.context.config.changed() => {}
                () = until(|| authority.is_leader() != was_leader), if acts => {}
                () = stopping.cancelled() => {}
            }
        }
    }

    /// The jobs take turns, so that a slow machine slows their one clock and the history stays in
    /// order.
    async fn look_at_times(
        self,
        mut jobs: Vec<Box<dyn Job>>,
        times: impl Iterator<Item = Timestamp>,
        tick: Duration,
    ) {
        let mut ticks = tokio::time::interval(tick);
        for now in times {
            ticks.tick().await;
            for job in &mut jobs {
                self.look(job.as_mut(), now, false).await;
            }
            tokio::task::yield_now().await;
        }
    }

    async fn look(&self, job: &mut dyn Job, now: Timestamp, only_look: bool) -> Option<Duration> {
        let authority = &self.board.authority;
        let controller = job.controller();
        let look = Look {
            now,
            config: Arc::clone(&self.context.config.borrow()),
            sources: Arc::clone(&self.context.sources),
            told_to_act: controller.is_some_and(|controller| authority.names(controller)),
            permit: controller.and_then(|controller| authority.permit(controller)),
            only_look,
        };
        let report = AssertUnwindSafe(job.look(&look)).catch_unwind().await.unwrap_or_else(|_| {
            let mut report = Report::default();
            report.source(
                format!("job/{}", job.name()),
                &Err::<(), _>("the look panicked; please report this"),
            );
            report
        });
        let again_in = report.again_in;
        self.board.publish(job.name(), report);
        again_in
    }
}

async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        tokio::time::sleep(SHORTEST_PAUSE).await;
    }
}

/// Listens for SIGTERM and SIGINT from now on; the future is ready at the first.
pub(crate) fn termination() -> Result<impl Future<Output = ()>, Failure> {
    let mut terminate = signal(SignalKind::terminate()).map_err(Failure::bad)?;
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Failure::bad)?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
