//! The sources that tell whether applications are in use.

mod age;
mod client;
mod cpu;
mod http;
mod network;
mod pod_log;
mod prometheus;
mod scrape;
mod shared_log;
mod source;

#[cfg(feature = "act")]
pub(super) use self::http::USER_AGENT;
pub(super) use self::{
    cpu::{Millicores, busiest_pods},
    network::NetworkMeter,
    source::Source,
};
