//! The collectors: groups of requests that are switched on together.

/// Spelt as in the `collector` label.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Collector {
    ClusterHealth,
    ClusterInfo,
    Nodes,
    Indices,
    NodeShards,
    Shards,
    Aliases,
    IndexSettings,
    IndexMappings,
    #[strum(serialize = "clustersettings")]
    ClusterSettings,
    Snapshots,
    DataStream,
    Slm,
    Ilm,
    HealthReport,
    Tasks,
}

impl Collector {
    pub fn name(self) -> &'static str {
        self.into()
    }
}
