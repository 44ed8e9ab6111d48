//! A plain `GET`, to a pod or an ingress.

use std::{error::Error, time::Duration};

use http_body_util::{BodyExt, Empty, Limited};
use hyper::{StatusCode, body::Bytes};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

/// The waker takes a request with this `User-Agent` for noise.
pub(crate) const USER_AGENT: &str = "leadsman-probe";
const TIMEOUT: Duration = Duration::from_secs(3);
const MAX_REPLY_BYTES: usize = 1 << 20;

type Failure = Box<dyn Error + Send + Sync>;

/// A connection of its own each time, with no proxy and no redirect: a pod must not send Leadsman
/// elsewhere. `authority` is a host and a port.
pub(super) async fn get(authority: &str, target: &str) -> Result<(StatusCode, Bytes), Failure> {
    let answered = tokio::time::timeout(TIMEOUT, fetch(authority, target)).await;
    answered.map_err(|_| format!("no answer within {TIMEOUT:?}"))?
}

async fn fetch(authority: &str, target: &str) -> Result<(StatusCode, Bytes), Failure> {
    let socket = TokioIo::new(TcpStream::connect(authority).await?);
    let (mut sender, connection) = hyper::client::conn::http1::handshake(socket).await?;
    let request = hyper::Request::get(target)
        .header("host", authority.strip_suffix(":80").unwrap_or(authority))
        .header("user-agent", USER_AGENT)
        .header("connection", "close");
    let exchange = async move {
        let reply = sender.send_request(request.body(Empty::<Bytes>::new())?).await?;
        let status = reply.status();
        Ok((status, Limited::new(reply.into_body(), MAX_REPLY_BYTES).collect().await?.to_bytes()))
    };
    tokio::join!(exchange, connection).0
}
