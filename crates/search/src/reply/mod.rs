//! A cluster's JSON replies. [`RoutingTable`] gives a [`Cluster`](crate::Cluster), and the others
//! add to it.

mod explanation;
mod nodes;
mod request;
mod routing;
mod settings;
mod sizes;
mod work;

pub use self::{
    explanation::AllocationExplanation,
    nodes::{NodeList, NodeStats},
    request::{BadReply, Reply},
    routing::RoutingTable,
    settings::{Aliases, ClusterSettings, IndexSettings},
    sizes::ShardSizes,
    work::{IndexWork, PoolCounters, SearchPools, WorkCounters},
};
