//! JSON over HTTP/1.1, for search clusters and Prometheus alike: logins, redirects and limits.

#[cfg(feature = "aws")]
mod aws;
mod login;
mod pool;
mod reply;
mod secrets;
mod tls;

use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, LOCATION, USER_AGENT};
use http::{Method, Request, Response, StatusCode};
use hyper::body::Incoming;
use serde_json::Value;
use url::{Position, Url};

pub(crate) use self::login::{Login, login_in};
use self::pool::Pool;
pub use self::reply::ReplyStream;
pub(crate) use self::tls::{Identity, TlsSettings};
use self::{reply::Deadline, secrets::Secrets};
use crate::{Error, error::one_line};

const MAX_REDIRECTS: usize = 10;
const MAX_REFUSAL_BYTES: usize = 1 << 20;
const JSON: &str = "application/json";

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// For a request, with its redirects and the whole reply.
    pub(crate) timeout: Duration,
    /// After decompression.
    pub(crate) reply_bytes: usize,
}

/// The way to one server. Its login and client certificate go to no other.
pub(crate) struct Transport {
    pool: Pool,
    login: Login,
    limits: Limits,
}

impl Transport {
    pub(crate) fn new(
        server: &Url,
        tls: &TlsSettings,
        login: Login,
        limits: Limits,
    ) -> Result<Self, Error> {
        Ok(Self { pool: Pool::new(server, tls)?, login, limits })
    }

    /// Sends a request, and gives the body of a successful reply.
    pub(crate) async fn send(
        &self,
        method: Method,
        mut url: Url,
        body: Bytes,
    ) -> Result<ReplyStream, Error> {
        let deadline = Deadline::after(self.limits.timeout);
        for _ in 0..=MAX_REDIRECTS {
            let mut request = request(&method, &url, &body)?;
            let secrets = self.login.add_to(&mut request, deadline).await?;
            let response = deadline.bound(self.pool.send(request)).await??;
            let status = response.status();
            if status.is_success() {
                return ReplyStream::open(response, self.limits.reply_bytes, deadline).await;
            }
            let Some(next) = redirect_target(&response, &method, &url) else {
                return Err(self.refusal(response, &secrets, deadline).await);
            };
            if next.origin() != url.origin() {
                let reason = format!(
                    "it redirects to {}, and redirects to another address are not followed; \
                     if the server is there, configure that address",
                    next.origin().ascii_serialization()
                );
                return Err(Error::refused(status.as_u16(), Some(&secrets.hide_in(&reason))));
            }
            url = next;
        }
        Err(Error::bad_reply(format!("it redirects more than {MAX_REDIRECTS} times")))
    }

    /// An error whose cause may quote the reply, which may in turn quote the request.
    pub(crate) fn bad_reply(&self, cause: impl ToString) -> Error {
        Error::BadReply(self.redact(&cause.to_string()))
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        one_line(&self.login.secrets().hide_in(text))
    }

    async fn refusal(
        &self,
        response: Response<Incoming>,
        secrets: &Secrets,
        deadline: Deadline,
    ) -> Error {
        let status = response.status().as_u16();
        let body =
            async { ReplyStream::open(response, MAX_REFUSAL_BYTES, deadline).await?.whole().await };
        let reply: Value =
            serde_json::from_slice(&body.await.unwrap_or_default()).unwrap_or_default();
        let own_reasons = [&reply["error"]["reason"], &reply["error"]];
        let aws_reasons =
            [&reply["message"], &reply["Message"]].into_iter().filter(|_| self.login.is_aws());
        let reason = own_reasons.into_iter().chain(aws_reasons).find_map(Value::as_str);
        Error::refused(status, reason.map(|reason| secrets.hide_in(reason)).as_deref())
    }
}

fn request(method: &Method, url: &Url, body: &Bytes) -> Result<Request<Bytes>, Error> {
    let origin = url.origin().ascii_serialization();
    Request::builder()
        .method(method)
        .uri(format!("{origin}{}", &url[Position::BeforePath..Position::AfterQuery]))
        .header(ACCEPT, JSON)
        .header(CONTENT_TYPE, JSON)
        .header(ACCEPT_ENCODING, "gzip")
        .header(USER_AGENT, concat!("leadsman/", env!("CARGO_PKG_VERSION")))
        .body(body.clone())
        .map_err(|error| Error::Setup(format!("the request's address is not valid: {error}")))
}

/// Where to repeat the request. A write is repeated only where the status says to keep its method.
fn redirect_target(response: &Response<Incoming>, method: &Method, from: &Url) -> Option<Url> {
    let follows = match response.status() {
        StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT => true,
        StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND | StatusCode::SEE_OTHER => {
            method == Method::GET
        }
        _ => false,
    };
    let location = response.headers().get(LOCATION).filter(|_| follows)?;
    from.join(location.to_str().ok()?).ok()
}
