//! The controller on a simulated world, for demos.

use jiff::Timestamp;
use leadsman_runtime::{Context, Entry, METRICS_API, Reconciler, Report, cluster_source};

use super::{DataSetStatus, JOB, ShadowStatus, reporter::Reporter};
use crate::{Mode, Shadow, State, sim::World};

/// Acts on a [`World`] at the context's time, and reports as the real reconciler does.
pub struct SimulatedReconciler {
    world: World,
    state: State,
    load: Box<dyn FnMut(Timestamp) -> f64 + Send>,
    reporter: Reporter,
    shadow: Shadow,
}

impl SimulatedReconciler {
    /// `load` gives the load at each reconcile, in fully busy nodes.
    pub fn new(
        world: World,
        state: State,
        load: impl FnMut(Timestamp) -> f64 + Send + 'static,
    ) -> Self {
        Self {
            world,
            state,
            load: Box::new(load),
            reporter: Reporter::default(),
            shadow: Shadow::default(),
        }
    }
}

impl Reconciler for SimulatedReconciler {
    const JOB: &'static str = JOB;
    type Config = ();
    type Status = DataSetStatus;

    async fn reconcile(&mut self, (): &(), context: &Context, report: &mut Report) -> Self::Status {
        self.world.load = (self.load)(context.now);
        self.world.advance_to(context.now);
        let before = self.state.clone();
        let plan = self.world.act(&mut self.state);
        let config = self.world.config();
        if let Some(milestone) = self.state.milestone_since(&before) {
            report.record(Entry::action(context.now, &config.name, milestone.code(), milestone));
        }
        for source in [&cluster_source(&config.cluster), METRICS_API] {
            report.source(source, &Ok::<_, String>(()));
        }
        self.shadow.follow(config, &plan, context.interval, context.now);
        let status = DataSetStatus {
            acting: config.mode != Mode::Advise,
            shadow: ShadowStatus::of(config, &self.shadow),
            ..DataSetStatus::planned(config, &plan, &self.state)
        };
        self.reporter.publish(status, context.now, report)
    }
}
