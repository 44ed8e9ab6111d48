//! What the advisor keeps in memory alone.

use std::collections::BTreeMap;

use jiff::Timestamp;
use leadsman_control::Period;

use crate::policy::{
    History, Index, Scaling, Situation, SizingWarning, demand::sound, recent::Peak,
};

/// A load below this, in fully busy nodes, is not worth remembering.
const SLIGHT: f64 = 0.005;

/// The highest recent search and indexing load of each index.
#[derive(Clone, Debug, Default)]
pub(super) struct IndexPeaks(BTreeMap<String, [Peak; 2]>);

impl IndexPeaks {
    pub fn push(&mut self, situation: &Situation, now: Timestamp, window: i64) {
        let second = now.as_second();
        for index in &situation.indices {
            let loads = [index.search_load, index.indexing_load].map(sound);
            if loads.iter().any(|load| *load >= SLIGHT) {
                let peaks = self.0.entry(index.name.clone()).or_default();
                peaks.iter_mut().zip(loads).for_each(|(it, load)| it.push(second, load, window));
            }
        }
        self.0.retain(|_, peaks| {
            peaks.iter_mut().for_each(|peak| peak.push(second, 0.0, window));
            peaks.iter().any(|peak| peak.highest() >= SLIGHT)
        });
    }

    /// No less than its present loads.
    pub fn of(&self, index: &Index) -> [f64; 2] {
        let [search, indexing] = [index.search_load, index.indexing_load].map(sound);
        match self.0.get(&index.name) {
            Some([a, b]) => [a.highest().max(search), b.highest().max(indexing)],
            None => [search, indexing],
        }
    }
}

/// A history that contradicted the live load.
#[derive(Clone, Copy, Debug)]
pub(super) struct Refusal {
    length: Period,
    recorded: f64,
    live: f64,
    since: Timestamp,
    latest: Timestamp,
}

/// One reading may be a spike, so a history is compared again for this long.
const SECOND_CHANCE: Period = Period::minutes(10);

impl Refusal {
    pub fn of(
        history: &History,
        scaling: &Scaling,
        live: f64,
        now: Timestamp,
        earlier: Option<Self>,
    ) -> Option<Self> {
        let recorded = history.contradicts(scaling, live, now)?;
        let length = history.length();
        let since = earlier.filter(|it| it.length == length).map_or(now, |it| it.since);
        Some(Self { length, recorded, live, since, latest: now })
    }

    pub fn is_final_for(&self, history: &History) -> bool {
        self.length == history.length() && SECOND_CHANCE.after(self.since) <= self.latest
    }

    pub fn warning(self) -> SizingWarning {
        let Self { recorded, live, .. } = self;
        let text = format!(
            "The load history is not used: it gave {recorded:.1} when the live load was \
             {live:.1}. `history.query` must give fully busy nodes, such as 6 for 12 nodes at 50% \
             CPU."
        );
        SizingWarning::new("history-refused", text)
    }
}
