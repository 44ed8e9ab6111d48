//! For the jobs that are not yet reconcilers.

pub(crate) use leadsman_runtime::{declare_metrics as declare, metrics::Samples};
