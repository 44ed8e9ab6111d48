//! Whether a resize is under way, for indexing pipelines that wait for its end.

use jiff::Timestamp;
use leadsman_clients::Error;
use leadsman_control::Controller;
use leadsman_runtime::Sources;
use serde::Serialize;

use crate::{DataSet, State};

/// The answer of `/scaling/status`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "PascalCase")]
#[non_exhaustive]
pub struct Activity {
    /// A resize is under way.
    pub active_scaling_continues: bool,
    /// Scaling is turned off or paused.
    pub scaling_disabled: bool,
}

impl Activity {
    /// See the fields.
    pub fn new(active_scaling_continues: bool, scaling_disabled: bool) -> Self {
        Self { active_scaling_continues, scaling_disabled }
    }

    /// Reads the stored state, so every replica gives the same answer. It uses no watch, which
    /// could lag behind the first write of a resize.
    pub async fn read(config: &DataSet, sources: &Sources) -> Result<Self, Error> {
        let disabled = !config.scaling.enabled;
        if !config.uses_kubernetes() {
            return Ok(Self::new(false, disabled));
        }
        let store = sources.store().await?;
        let (entry, pause) = futures::try_join!(
            store.load::<State>(&config.name),
            store.pause(Controller::EsScaling, &config.name)
        )?;
        let is_resizing = entry.value().is_some_and(|state| state.step().is_some());
        Ok(Self::new(is_resizing, disabled || pause.is_paused(Timestamp::now())))
    }
}
