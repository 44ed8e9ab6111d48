//! The demo's loop: reconcilers of simulated worlds, on one fast clock.

use std::sync::Arc;

use axum::Router;
use futures::future::BoxFuture;
use jiff::Timestamp;
use leadsman_control::{Controller, Period};
use leadsman_runtime::{Context, Reconciler, Runner, Sources, StatusStore};

/// The simulated time between reconciles.
pub(crate) const DEMO_STEP: Period = Period::minutes(1);

pub(crate) struct Simulation {
    store: StatusStore,
    context: Context,
    worlds: Vec<Box<dyn World>>,
    pub(crate) routes: Router,
}

trait World: Send {
    fn step<'a>(&'a mut self, context: &'a Context) -> BoxFuture<'a, ()>;
}

struct Configured<R: Reconciler> {
    runner: Runner<R>,
    config: R::Config,
}

impl<R: Reconciler> World for Configured<R> {
    fn step<'a>(&'a mut self, context: &'a Context) -> BoxFuture<'a, ()> {
        Box::pin(async { _ = self.runner.reconcile(&self.config, context).await })
    }
}

impl Simulation {
    /// Its reconcilers are told to act, but get no permit: no real writer can be built.
    pub(crate) fn new(start: Timestamp, store: &StatusStore) -> Self {
        let mut context = Context::new(Arc::<Sources>::default());
        context.now = start;
        context.interval = DEMO_STEP;
        context.told_to_act = true;
        Self { store: store.clone(), context, worlds: Vec::new(), routes: Router::new() }
    }

    pub(crate) fn add<R: Reconciler>(&mut self, reconciler: R, config: R::Config) {
        let runner = Runner::new(reconciler, &self.store);
        if R::JOB.parse::<Controller>().is_ok() {
            // A simulated world has no earlier configuration to leave any behind.
            runner.set_orphans(Vec::new());
        }
        self.worlds.push(Box::new(Configured { runner, config }));
    }

    /// The time of the next step.
    pub(crate) fn now(&self) -> Timestamp {
        self.context.now
    }

    /// The worlds take turns, so that a slow machine slows their one clock and the history stays in
    /// order.
    pub(crate) async fn step(&mut self) {
        for world in &mut self.worlds {
            world.step(&self.context).await;
        }
        self.context.now = DEMO_STEP.after(self.context.now);
    }
}
