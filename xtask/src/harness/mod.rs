//! What scenarios are written with. Everything is synchronous, and whatever is started stops when
//! it is dropped.
//!
//! A scenario runs inside its lab's network namespace: loopback is its own, every port is free, and
//! plain sockets reach pods and Services. Pods reach the scenario at [`HOST`].

mod browser;
mod cpu;
pub mod http;
mod jdk;
mod kube;
mod kubelet_cpu;
mod lab;
mod leadsman;
mod metrics;
mod process;
mod search;
mod search_estate;
mod servers;
mod tab;
mod traffic;
mod wait;

pub use self::browser::Browser;
pub use self::cpu::Cpu;
pub use self::jdk::{JavaRun, Jdk, ListedFlag};
pub use self::kube::{Account, ApiRequest, DataNodes, Kube, Rights};
pub use self::kubelet_cpu::KubeletCpu;
pub use self::lab::{Lab, Tool};
pub use self::leadsman::{Launch, Leadsman};
pub use self::metrics::{Metrics, Sample};
pub use self::process::{Process, Run};
pub use self::search::{Search, SearchNodes};
pub use self::search_estate::{Scroll, SlowSnapshot};
pub use self::servers::{Certificates, Prometheus};
pub use self::tab::Tab;
pub use self::traffic::{Traffic, TrafficCount};
pub use self::wait::{holds_for, step, wait_for, wait_until};

/// The scenario's address, as pods and nodes see it.
pub const HOST: &str = "198.18.0.1";
