use std::num::NonZeroU32;

use jiff::Timestamp;

use crate::{AppId, Kind, Record, Route, Workload};

/// One write. Each holds the version of what it changes, as its precondition.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Action<'a> {
    /// Restore a sleeper's size.
    Wake {
        /// The sleeper.
        workload: &'a Workload,
        /// Its saved size.
        replicas: NonZeroU32,
    },
    /// Remove a workload's record, so that a later scale to zero is not taken for Leadsman's.
    Forget(&'a Workload),
    /// Make or rewrite a route to the waker.
    Route {
        /// Whose traffic it takes.
        app: &'a AppId,
        /// The `uid` of the Service that owns it.
        service_uid: &'a str,
        /// The route as it should be.
        route: Route,
    },
    /// Delete a route.
    Unroute(&'a Route),
    /// Scale a workload to zero, and save its size.
    Sleep(&'a Workload),
    /// Put this install's name on a record that the first release made.
    Adopt(&'a Workload),
    /// Take Leadsman out of the managers of a workload's size, so that server-side apply works.
    ReleaseField(&'a Workload),
}

impl Action<'_> {
    /// Its kebab-case name, from a closed list.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Wake { .. } => "wake",
            Self::Forget(_) => "forget",
            Self::Route { .. } => "route",
            Self::Unroute(_) => "unroute",
            Self::Sleep(_) => "sleep",
            Self::Adopt(_) => "adopt",
            Self::ReleaseField(_) => "release-field",
        }
    }

    /// The workload or Service that it is about, as `namespace/name`.
    pub fn subject(&self) -> String {
        match self {
            Self::Wake { workload, .. }
            | Self::Forget(workload)
            | Self::Sleep(workload)
            | Self::Adopt(workload)
            | Self::ReleaseField(workload) => workload.id.to_string(),
            Self::Route { route, .. } => format!("{}/{}", route.namespace, route.service),
            Self::Unroute(route) => format!("{}/{}", route.namespace, route.service),
        }
    }

    /// For an action that changes a record: the size and the record that it sets, both in one
    /// write.
    pub fn outcome(&self, now: Timestamp) -> Option<(&Workload, u32, Option<Record>)> {
        let since = Timestamp::from_second(now.as_second()).unwrap_or(now);
        match *self {
            Self::Wake { workload, .. } if workload.id.kind == Kind::CronJob => {
                Some((workload, 1, None))
            }
            Self::Wake { workload, replicas } => {
                Some((workload, replicas.get(), Some(Record::Woken { since })))
            }
            Self::Forget(workload) => Some((workload, workload.replicas, None)),
            Self::Sleep(workload) => Some((
                workload,
                0,
                Some(Record::Asleep { replicas: NonZeroU32::new(workload.replicas)?, since }),
            )),
            Self::Route { .. } | Self::Unroute(_) | Self::Adopt(_) | Self::ReleaseField(_) => None,
        }
    }
}

impl std::fmt::Display for Action<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Wake { workload, .. } if workload.id.kind == Kind::CronJob => {
                f.write_str("Wake: resume the CronJob.")
            }
            Self::Sleep(workload) if workload.id.kind == Kind::CronJob => {
                f.write_str("Sleep: suspend the CronJob.")
            }
            Self::Wake { workload, .. } if workload.replicas > 0 => {
                f.write_str("Wake: record that someone else scaled it up.")
            }
            Self::Adopt(_) => f.write_str("Label it with this install's name."),
            Self::ReleaseField(_) => f.write_str("Remove Leadsman as field manager of its size."),
            Self::Wake { replicas, .. } => write!(f, "Wake: scale from 0 to {replicas}."),
            Self::Forget(_) => f.write_str("Remove Leadsman's annotation."),
            Self::Route { .. } => f.write_str("Point the Service at the waker."),
            Self::Unroute(_) => f.write_str("Take the waker out of the Service."),
            Self::Sleep(workload) => write!(f, "Sleep: scale from {} to 0.", workload.replicas),
        }
    }
}
