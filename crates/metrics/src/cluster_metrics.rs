//! What the last polls of one cluster gave.

use std::sync::Arc;

use prometheus::proto::MetricFamily;
use strum::VariantArray;

use crate::text::{self, Family, Fragment, Section};
use crate::{collector::Collector, endpoint::Endpoint, outcome};

/// The series of one cluster. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct ClusterMetrics {
    pub(crate) fragments: Vec<Arc<[Fragment]>>,
    /// Set while the cluster's health is red.
    #[cfg_attr(not(feature = "adapter"), expect(dead_code))]
    pub(crate) red: Option<RedCluster>,
}

#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "adapter"), expect(dead_code))]
pub(crate) struct RedCluster {
    pub(crate) source: String,
    pub(crate) url: String,
}

impl ClusterMetrics {
    /// The text of all `clusters`, each family once under one heading. Send it with [`text::gzip`]
    /// or [`text::plain`].
    pub fn sections<'a>(clusters: impl IntoIterator<Item = &'a Self>) -> Vec<Section> {
        text::assemble(clusters.into_iter().flat_map(Self::fragments))
    }

    /// The same series as messages of the `prometheus` crate.
    pub fn gather(&self) -> Vec<MetricFamily> {
        text::gather(self.fragments())
    }

    fn fragments(&self) -> impl Iterator<Item = &Fragment> {
        self.fragments.iter().flat_map(|fragments| fragments.iter())
    }
}

/// Every family that any collector can give, in the order of their names.
pub fn families() -> Vec<Family> {
    let endpoints = Collector::VARIANTS.iter().flat_map(|collector| Endpoint::of(*collector));
    let mut all = outcome::families();
    all.extend(endpoints.flat_map(|endpoint| endpoint.families()));
    all.sort_by_key(|family| family.name);
    all.dedup_by_key(|family| family.name);
    all
}
