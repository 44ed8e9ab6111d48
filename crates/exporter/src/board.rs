//! The last report of each job. Scrapes, the JSON routes and the page are views of it, and never
//! wait for a source.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Mutex, MutexGuard, PoisonError},
};

use jiff::Timestamp;
use leadsman_control::Controller;
use strum::VariantArray;

use crate::{
    engine::Authority,
    exposition::Section,
    history::{ActionResult, Entry},
    jobs::Report,
    metrics::{self, Samples},
    recommendations::{Recommendations, Rows, SourceRow},
};

const HISTORY_LENGTH: usize = 1000;

metrics::declare! {
    BUILD = Gauge "leadsman_build_info" ["version"] "Always 1.";
    LEADER = Gauge "leadsman_leader" [] "1 while this process holds the Lease. Without --act it holds none.";
    ACTING = Gauge "leadsman_acting" ["controller"] "1 if --act names the job.";
    ORPHANS = Gauge "leadsman_orphans" ["controller"] "Things held that no acting entry looks after; `leadsman release` undoes them.";
    ACTIONS = Counter "leadsman_actions_total" ["controller", "action", "result"] "Steps tried, by result: success or failure.";
    SOURCE_UP = Gauge "leadsman_source_up" ["source"] "1 if the last requests to the source succeeded.";
    SOURCE_SUCCESS = Gauge "leadsman_source_last_success_timestamp_seconds" ["source"] "When the source was last up.";
    LAST_LOOK = Gauge "leadsman_last_look_timestamp_seconds" ["controller"] "When the job last finished a look.";
    CONFIG_VALID = Gauge "leadsman_config_valid" [] "0 while the configuration file has errors and an older one is in force.";
}

pub(crate) struct Board {
    pub(crate) authority: Authority,
    announce: fn(&Entry),
    logs_sources: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// `None` until the job's first look has ended.
    jobs: BTreeMap<&'static str, Option<Published>>,
    sources: BTreeMap<String, SourceRow>,
    history: VecDeque<Entry>,
    actions: BTreeMap<(&'static str, &'static str, ActionResult), u64>,
    config_errors: Option<String>,
}

struct Published {
    at: Timestamp,
    rows: Rows,
    sections: Vec<Section>,
    orphans: Option<u32>,
    sources: Vec<(String, Option<String>)>,
}

impl Board {
    /// A board for the named jobs, which calls `announce` with each new entry of the history.
    pub(crate) fn new(
        jobs: impl IntoIterator<Item = &'static str>,
        authority: Authority,
        announce: fn(&Entry),
    ) -> Self {
        let state =
            State { jobs: jobs.into_iter().map(|job| (job, None)).collect(), ..State::default() };
        Self { authority, announce, logs_sources: true, state: Mutex::new(state) }
    }

    /// For a command that reports failed sources itself.
    pub(crate) fn quiet(self) -> Self {
        Self { logs_sources: false, ..self }
    }

    pub(crate) fn publish(&self, job: &'static str, report: Report) {
        let Report { rows, samples, mut sections, history, orphans, sources, .. } = report;
        sections.push(samples.section());
        let history: Vec<Entry> =
            history.into_iter().map(|entry| Entry { controller: job, ..entry }).collect();
        history.iter().for_each(self.announce);

        let mut state = self.state();
        state.jobs.insert(
            job,
            Some(Published { at: Timestamp::now(), rows, sections, orphans, sources }),
        );
        for entry in history {
            if let (Some(action), Some(result)) = (entry.action, entry.result) {
                *state.actions.entry((job, action, result)).or_default() += 1;
            }
            state.history.push_front(entry);
        }
        state.history.truncate(HISTORY_LENGTH);
        let changes = state.update_sources();
        drop(state);
        for SourceRow { name, error, .. } in changes.into_iter().filter(|_| self.logs_sources) {
            match error {
                Some(error) => tracing::warn!(source = name, error, "source is down"),
                None => tracing::info!(source = name, "source is up again"),
            }
        }
    }

    pub(crate) fn set_config_errors(&self, errors: Option<String>) {
        self.state().config_errors = errors;
    }

    pub(crate) fn config_errors(&self) -> Option<String> {
        self.state().config_errors.clone()
    }

    /// Whether every job has finished a look, whatever it found.
    pub(crate) fn is_ready(&self) -> bool {
        self.state().jobs.values().all(Option::is_some)
    }

    pub(crate) fn recommendations(&self) -> Recommendations {
        let state = self.state();
        let mut all = Recommendations {
            sources: state.sources.values().cloned().collect(),
            ..Recommendations::default()
        };
        state.jobs.values().flatten().for_each(|published| all.add(published.rows.clone()));
        all
    }

    /// Newest first.
    pub(crate) fn history(&self, limit: usize) -> Vec<Entry> {
        self.state().history.iter().take(limit).cloned().collect()
    }

    pub(crate) fn sections(&self) -> Vec<Section> {
        let state = self.state();
        let mut sections: Vec<Section> =
            state.jobs.values().flatten().flat_map(|job| job.sections.clone()).collect();
        let samples = self.own_samples(&state);
        drop(state);
        sections.push(samples.section());
        sections
    }

    fn own_samples(&self, state: &State) -> Samples {
        let mut samples = Samples::default();
        samples.set(&BUILD, &[env!("CARGO_PKG_VERSION")], 1);
        samples.set(&LEADER, &[], self.authority.is_leader());
        samples.set(&CONFIG_VALID, &[], state.config_errors.is_none());
        for controller in Controller::VARIANTS {
            samples.set(&ACTING, &[controller.into()], self.authority.names(*controller));
        }
        for (job, published) in
            state.jobs.iter().filter_map(|(job, published)| Some((job, published.as_ref()?)))
        {
            samples.set(&LAST_LOOK, &[job], published.at.as_second() as f64);
            published.orphans.inspect(|orphans| samples.set(&ORPHANS, &[job], *orphans));
        }
        for ((job, action, result), count) in &state.actions {
            samples.set(&ACTIONS, &[job, action, result.into()], *count as f64);
        }
        for source in state.sources.values() {
            samples.set(&SOURCE_UP, &[&source.name], source.up);
            source
                .last_success
                .inspect(|at| samples.set(&SOURCE_SUCCESS, &[&source.name], at.as_second() as f64));
        }
        samples
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// A source is up if it is up for every job that uses it. Gives those that have gone down or
    /// come back.
    fn update_sources(&mut self) -> Vec<SourceRow> {
        let before = std::mem::take(&mut self.sources);
        for published in self.jobs.values().flatten() {
            for (name, error) in &published.sources {
                let new =
                    || SourceRow { name: name.clone(), up: true, error: None, last_success: None };
                let row = self.sources.entry(name.clone()).or_insert_with(new);
                row.error = row.error.take().or_else(|| error.clone());
                row.up = row.error.is_none();
                row.last_success = row.last_success.max(Some(published.at));
            }
        }
        for row in self.sources.values_mut().filter(|row| !row.up) {
            row.last_success = before.get(&row.name).and_then(|row| row.last_success);
        }
        let changed = |row: &&SourceRow| row.up != before.get(&row.name).is_none_or(|row| row.up);
        self.sources.values().filter(changed).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(outcome: Result<(), &str>) -> Report {
        let mut report = Report::default();
        report.source("cluster/a", &outcome);
        report
    }

    #[test]
    fn a_source_is_down_while_any_job_cannot_use_it() {
        let board = Board::new(["one", "two"], Authority::none(), |_| {});
        board.publish("one", report(Err("refused")));
        assert!(!board.is_ready());
        board.publish("two", report(Ok(())));
        assert!(board.is_ready());
        let source = board.recommendations().sources.remove(0);
        assert_eq!(
            (source.up, source.error.as_deref(), source.last_success),
            (false, Some("refused"), None)
        );

        board.publish("one", report(Ok(())));
        let source = board.recommendations().sources.remove(0);
        assert!(source.up && source.last_success.is_some());
    }

    #[test]
    fn history_is_bounded_and_newest_first_while_counts_go_on() {
        let board = Board::new(["idle"], Authority::none(), |_| {});
        let history = (0..1500)
            .map(|n| Entry::action(Timestamp::UNIX_EPOCH, n.to_string(), "sleep", ""))
            .collect();
        board.publish("idle", Report { history, ..Report::default() });
        let history = board.history(usize::MAX);
        assert_eq!((history.len(), history[0].subject.as_str()), (HISTORY_LENGTH, "1499"));
        let text = String::from_utf8(board.own_samples(&board.state()).text()).unwrap();
        assert!(text.contains(
            r#"leadsman_actions_total{action="sleep",controller="idle",result="success"} 1500"#
        ));
    }
}
