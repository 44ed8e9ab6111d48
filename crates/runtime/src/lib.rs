#![doc = include_str!("../README.md")]

mod attention;
mod authority;
mod context;
mod history;
mod journal;
pub mod metrics;
mod reconciler;
mod records;
mod report;
mod runner;
mod runtime;
mod shared_reading;
mod source_status;
mod sources;
mod status_store;

pub use self::{
    attention::Attention,
    authority::{Authority, LEASE_NAME},
    context::Context,
    history::{ActionResult, Entry},
    journal::Decision,
    reconciler::{ManagedResource, Reconciler, Status},
    records::RecordWatch,
    report::Report,
    runner::Runner,
    runtime::Runtime,
    shared_reading::SharedReading,
    source_status::SourceStatus,
    sources::{KUBERNETES, Kubernetes, METRICS_API, Sources, cluster_source, source_at_fault},
    status_store::{METRICS, StatusStore},
};
