//! What becomes of a connection that is not HTTP/1: it is held, and then its bytes pass through.

use std::{net::IpAddr, sync::Arc};

use tokio::{io::AsyncWriteExt, net::TcpStream};

use super::{
    caller::Caller,
    directory::Destination,
    protocol::{Protocol, detect},
    reply::{Refusal, TUNNELLED},
    shared::Shared,
};

/// `read` is what the client has sent so far. Anything more waits in the kernel.
///
/// The answer is `Http1` if a silent client begins a request while it is held, as a browser does on
/// a connection that it opened in advance. Otherwise the connection is over.
pub(super) async fn tunnel(
    shared: &Arc<Shared>,
    to: &Destination,
    peer: IpAddr,
    client: &mut TcpStream,
    read: &mut Vec<u8>,
) -> Protocol {
    let mut caller = Caller::arrive(shared, to, peer);
    let connected = async {
        let _slot = shared.held.slot(&caller.quota())?;
        tokio::select! {
            pod = caller.connect() => pod.map(Some),
            outcome = late_request(client, read) => outcome.map(|()| None),
        }
    };
    match connected.await {
        Ok(None) => return Protocol::Http1,
        Ok(Some(mut pod)) => {
            shared.count(TUNNELLED);
            caller.note_relayed(&pod);
            if pod.write_all(read).await.is_ok() {
                drop(tokio::io::copy_bidirectional(client, &mut pod).await);
            }
        }
        Err(refusal) => shared.count(refusal.into()),
    }
    Protocol::Other
}

/// Ends when a client that has been silent begins an HTTP/1 request, or gives up.
async fn late_request(client: &mut TcpStream, read: &mut Vec<u8>) -> Result<(), Refusal> {
    if read.is_empty() {
        if !matches!(client.peek(&mut [0]).await, Ok(1..)) {
            return Err(Refusal::Unavailable);
        }
        if detect(client, read, false).await == Protocol::Http1 {
            return Ok(());
        }
    }
    std::future::pending().await
}
