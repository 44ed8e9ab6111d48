//! A request's or a connection's wait for a pod.

use std::{net::IpAddr, sync::Arc, time::Duration};

use jiff::Timestamp;
use leadsman_control::Period;
use tokio::{net::TcpStream, sync::Semaphore, time::timeout};

use super::{
    directory::Destination,
    forward,
    readiness::{GroupState, Readiness},
    reply::Refusal,
    shared::{Shared, lock},
    visits::Waiter,
    wake_task,
};
use crate::adapter::cluster::MemberAddress;

const RECONNECT: Duration = Duration::from_millis(250);
/// Calls that the waker passes on at most this far apart count as one stretch.
const RELAY_GAP: Period = Period::minutes(1);

/// Someone who wants to reach `to`.
pub(super) struct Caller<'a> {
    shared: &'a Arc<Shared>,
    to: &'a Destination,
    peer: IpAddr,
    /// `None` for a member of the group, whose calls wake nothing and keep nothing awake.
    pub(super) waiter: Option<Waiter>,
}

impl<'a> Caller<'a> {
    /// Wakes the group, unless `peer` is one of its own pods.
    pub(super) fn arrive(shared: &'a Arc<Shared>, to: &'a Destination, peer: IpAddr) -> Self {
        let is_member = to.app.group.is_shared && shared.state(&to.app.group).has_pod_at(peer);
        let waiter = (!is_member).then(|| wake_task::visit(shared, &to.app));
        Self { shared, to, peer, waiter }
    }

    pub(super) fn quota(&self) -> Arc<Semaphore> {
        self.waiter.as_ref().map_or_else(|| self.shared.held.quota(), |it| Arc::clone(&it.quota))
    }

    pub(super) fn readiness(&mut self) -> Readiness {
        let state = self.state();
        // A member does not wait for the group, which may be waiting for it. Its address may show
        // only a moment after its first call.
        if self.waiter.is_some() && !state.has_pod_at(self.peer) {
            return state.for_visitor(self.to);
        }
        let is_visited = lock(&self.shared.visits).open.contains_key(&self.to.app.group.key);
        match state.of_destination(self.to) {
            Readiness::Asleep if !is_visited && !state.is_starting() => Readiness::Off,
            readiness => readiness,
        }
    }

    /// A connection to a ready pod, within `wakeTimeout`.
    pub(super) async fn connect(&mut self) -> Result<TcpStream, Refusal> {
        let patience = self.to.app.group.wake_timeout.duration();
        let socket = match timeout(patience, self.wait_and_connect()).await {
            Ok(socket) => socket,
            // A worker that does not start is no reason to refuse what a ready pod can answer.
            Err(_) => {
                let pods = self.state().of_destination(self.to).addresses(&self.to.target);
                forward::connect(pods).await
            }
        };
        socket.ok_or(Refusal::Unavailable)
    }

    /// Notes a member's request, which the pod will log under the waker's address.
    pub(super) fn note_relayed(&self, socket: &TcpStream) {
        let (None, Ok(local)) = (&self.waiter, socket.local_addr()) else { return };
        let now = Timestamp::now();
        let mut relayed = self.shared.cluster.relayed();
        for id in self.to.workloads.iter() {
            let stretch = relayed.get(id).filter(|it| now < RELAY_GAP.after(*it.during.end()));
            let during = stretch.map_or(now, |it| *it.during.start())..=now;
            relayed.insert(id.clone(), MemberAddress { ip: local.ip().to_canonical(), during });
        }
    }

    async fn wait_and_connect(&mut self) -> Option<TcpStream> {
        loop {
            let readiness = self.readiness();
            if readiness.is_hopeless() {
                return None;
            }
            if let Some(socket) = forward::connect(readiness.addresses(&self.to.target)).await {
                return Some(socket);
            }
            match self.waiter.as_mut().filter(|_| !readiness.is_ready()) {
                Some(waiter) => waiter.state.changed().await.ok()?,
                None => tokio::time::sleep(RECONNECT).await,
            }
        }
    }

    fn state(&mut self) -> GroupState {
        match &mut self.waiter {
            Some(waiter) => waiter.state.borrow_and_update().clone(),
            None => self.shared.state(&self.to.app.group),
        }
    }
}
