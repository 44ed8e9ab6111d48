//! Hands out the waker's ports. The waker tells applications apart by port, so no two Service ports
//! may share one.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    ops::RangeInclusive,
};

use jiff::Timestamp;
use leadsman_control::Period;

use crate::{Route, Service};

/// How long a freed port is kept from others, since proxies may still send its last holder's
/// traffic there.
const REST: Period = Period::minutes(10);

/// A hash of a namespace, a Service and the name of one of its ports.
type Holder = u64;

/// Who had each port, and when last. No holder means that it cannot be opened.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Assignments(HashMap<u16, (Option<Holder>, Timestamp)>);

impl Assignments {
    pub(super) fn avoid(&mut self, port: u16, now: Timestamp) {
        self.0.insert(port, (None, now));
    }
}

pub(super) struct Ports {
    pub(super) assignments: Assignments,
    range: RangeInclusive<u16>,
    now: Timestamp,
}

impl Ports {
    /// Ports in `routes` go to those, unless the assignments has them as another's.
    pub(super) fn new<'a>(
        range: RangeInclusive<u16>,
        mut assignments: Assignments,
        routes: impl Iterator<Item = &'a Route>,
        now: Timestamp,
    ) -> Self {
        assignments.0.retain(|port, (_, last)| range.contains(port) && now < REST.after(*last));
        for route in routes {
            for (name, port) in route.ports.iter().filter(|(_, port)| range.contains(port)) {
                let holder = Some(holder(&route.namespace, &route.service, name));
                let entry = assignments.0.entry(*port).or_insert((holder, now));
                if entry.0 == holder {
                    entry.1 = now;
                }
            }
        }
        Self { assignments, range, now }
    }

    /// The port for one of a Service's: that of its `route` if it may keep it, or else a free one.
    pub(super) fn assign(
        &mut self,
        service: &Service,
        name: &str,
        route: Option<&Route>,
    ) -> Option<u16> {
        let holder = holder(&service.namespace, &service.name, name);
        let held_by = |port: &u16| self.assignments.0.get(port).map(|(holder, _)| *holder);
        let present = route.and_then(|route| route.ports.iter().find(|(known, _)| known == name));
        let kept =
            present.map(|(_, port)| *port).filter(|port| held_by(port) == Some(Some(holder)));
        let port = kept.or_else(|| {
            // Starting from the hash makes it unlikely that a port changes hands across a restart,
            // which loses the assignments. In a full range only the first few are tried, for one
            // that this holder had before.
            let size = self.range.len();
            let first = self.range.clone().nth((holder % size as u64) as usize)?;
            let tries = if self.assignments.0.len() < size { size } else { 16 };
            let mut candidates =
                (first..=*self.range.end()).chain(*self.range.start()..first).take(tries);
            candidates.find(|port| held_by(port).is_none_or(|known| known == Some(holder)))
        })?;
        self.assignments.0.insert(port, (Some(holder), self.now));
        Some(port)
    }
}

fn holder(namespace: &str, service: &str, port: &str) -> Holder {
    let mut hasher = DefaultHasher::new();
    (namespace, service, port).hash(&mut hasher);
    hasher.finish()
}
