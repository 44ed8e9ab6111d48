//! What becomes of a connection that is not HTTP/1: it is held, and then its bytes pass through.

use std::{net::IpAddr, sync::Arc};

use tokio::{io::AsyncWriteExt, net::TcpStream};

use super::{
    caller::Caller,
    directory::Destination,
    reply::{Refusal, TUNNELLED},
    shared::Shared,
};

/// `read` is what the client has sent so far. Anything more waits in the kernel.
pub(super) async fn tunnel(
    shared: &Arc<Shared>,
    to: &Destination,
    peer: IpAddr,
    mut client: TcpStream,
    read: Vec<u8>,
) {
    let mut caller = Caller::arrive(shared, to, peer);
    let connected = async {
        let _slot = shared.held.slot(&caller.quota())?;
        let gave_up = async {
            if !read.is_empty() || matches!(client.peek(&mut [0]).await, Ok(1..)) {
                std::future::pending().await
            }
        };
        tokio::select! {
            pod = caller.connect() => pod,
            () = gave_up => Err(Refusal::Unavailable),
        }
    };
    match connected.await {
        Ok(mut pod) => {
            shared.count(TUNNELLED);
            caller.note_relayed(&pod);
            if pod.write_all(&read).await.is_ok() {
                drop(tokio::io::copy_bidirectional(&mut client, &mut pod).await);
            }
        }
        Err(refusal) => shared.count(refusal.into()),
    }
}
