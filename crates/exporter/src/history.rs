//! For the jobs that are not yet reconcilers.

pub(crate) use leadsman_runtime::Entry;
