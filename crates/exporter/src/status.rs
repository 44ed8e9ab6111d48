//! What the HTTP routes show: the runtime's status store, and what only the process knows.

use std::{
    collections::HashMap,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

use leadsman_runtime::{Attention, StatusStore, metrics::Samples};

use crate::{exposition::Section, jobs, logging, recommendations::Recommendations};

leadsman_runtime::declare_metrics! {
    BUILD = Gauge "leadsman_build_info" ["version"] "Always 1.";
    CONFIG_VALID = Gauge "leadsman_config_valid" []
        "0 while the configuration file has errors and an older one is in force.";
    LOG_LINES_DROPPED = Counter "leadsman_log_lines_dropped_total" []
        "Log lines that were dropped because nothing read the log's pipe.";
}

pub(crate) struct ProcessStatus {
    pub(crate) store: StatusStore,
    pub(crate) is_simulated: bool,
    config_errors: Mutex<Option<String>>,
    has_been_ready: AtomicBool,
    /// Each job's metrics, so that scrapes between two reconciles cost nothing.
    rendered: Mutex<HashMap<&'static str, Rendered>>,
}

struct Rendered {
    revision: u64,
    section: Section,
}

impl ProcessStatus {
    pub(crate) fn new(store: StatusStore) -> Self {
        Self {
            store,
            is_simulated: false,
            config_errors: Mutex::default(),
            has_been_ready: AtomicBool::new(false),
            rendered: Mutex::default(),
        }
    }

    pub(crate) fn simulated(store: StatusStore) -> Self {
        Self { is_simulated: true, ..Self::new(store) }
    }

    pub(crate) fn set_config_errors(&self, errors: Option<String>) {
        *self.config_errors.lock().unwrap_or_else(PoisonError::into_inner) = errors;
    }

    fn config_errors(&self) -> Option<String> {
        self.config_errors.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) fn recommendations(&self) -> Recommendations {
        let mut all = Recommendations::of(&self.store);
        if let Some(errors) = self.config_errors() {
            let text = format!("It has errors, so the last good one stays in force.\n{errors}");
            all.attention.insert(0, Attention::new("configuration", "invalid-configuration", text));
        }
        all
    }

    /// An entry that a reload adds does not take the pod out of its Service again.
    pub(crate) fn is_ready(&self) -> bool {
        let is_complete = self.store.is_complete();
        self.has_been_ready.fetch_or(is_complete, Ordering::Relaxed) || is_complete
    }

    /// The whole of a scrape.
    pub(crate) fn sections(&self) -> Vec<Section> {
        let mut sections = jobs::cluster_sections(&self.store);
        let mut rendered = self.rendered.lock().unwrap_or_else(PoisonError::into_inner);
        for (job, revision) in self.store.revisions() {
            let current = rendered.remove(job).filter(|old| old.revision == revision);
            let current = current.unwrap_or_else(|| Rendered {
                revision,
                section: section(&self.store.job_samples(job)),
            });
            sections.push(current.section.clone());
            rendered.insert(job, current);
        }
        let mut own = self.store.own_samples();
        own.set(&BUILD, &[env!("CARGO_PKG_VERSION")], 1);
        own.set(&CONFIG_VALID, &[], self.config_errors().is_none());
        own.set(&LOG_LINES_DROPPED, &[], logging::dropped_lines() as f64);
        sections.push(section(&own));
        sections
    }
}

pub(crate) fn section(samples: &Samples) -> Section {
    Section::from_text(&samples.text())
}
