//! What becomes of an HTTP request that an EndpointSlice has sent to the waker.

use std::{net::IpAddr, sync::Arc};

use hyper::{body::Incoming, http::request::Parts};
use tokio::time::timeout;

use super::{
    caller::Caller,
    directory::Destination,
    forward::{self, Keep},
    page::Progress,
    reply::{self, Answer, Refusal, Reply},
    request,
    shared::Shared,
};

pub(super) async fn answer(
    shared: &Arc<Shared>,
    to: &Destination,
    peer: IpAddr,
    head: Parts,
    body: Incoming,
    keep: Arc<Keep>,
) -> Answer {
    let group = &to.app.group;
    let patience = group.wake_timeout.duration();
    if request::is_noise(&head, to) {
        let pods = shared.state(group).of_destination(to).addresses(&to.target);
        let socket = forward::connect(pods).await.ok_or(Refusal::Noise)?;
        let held = timeout(patience, shared.held.admit(&shared.held.quota(), body)).await;
        let held = held.map_err(|_| Refusal::BrokenBody)??;
        return forwarded(forward::send(socket, head, held.body.clone(), keep).await);
    }
    let mut caller = Caller::arrive(shared, to, peer);
    let readiness = caller.readiness();
    if request::is_poll(&head) || (request::is_page_load(&head) && !readiness.is_ready()) {
        return request::show(shared, &head, &Progress::of(&readiness));
    }
    let held = timeout(patience, shared.held.admit(&caller.quota(), body)).await;
    let held = held.map_err(|_| Refusal::BrokenBody)??;
    let socket = caller.connect().await?;
    caller.note_relayed(&socket);
    caller.waiter.map(|waiter| keep.waiter.get_or_init(|| waiter));
    forwarded(forward::send(socket, head, held.body.clone(), keep).await)
}

fn forwarded<E>(reply: Result<Reply, E>) -> Answer {
    reply.map(|reply| (reply::FORWARDED, reply)).map_err(|_| Refusal::BadGateway)
}
