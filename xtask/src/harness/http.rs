//! Plain HTTP, with a new connection for each request, no redirects followed and no status treated
//! as an error.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use ureq::Agent;
use ureq::http::HeaderMap;

/// A request being put together.
pub struct Request {
    head: ureq::http::request::Builder,
    what: String,
    body: Option<Vec<u8>>,
    timeout: Duration,
}

/// A whole reply.
#[derive(Debug)]
pub struct Reply {
    /// Its status code.
    pub status: u16,
    /// Its body as sent, still compressed if it was.
    pub body: Vec<u8>,
    headers: HeaderMap,
    what: String,
}

/// Starts a request.
pub fn request(method: &str, url: &str) -> Request {
    let head = ureq::http::Request::builder().method(method).uri(url);
    Request { head, what: format!("{method} {url}"), body: None, timeout: Duration::from_secs(60) }
}

/// Sends a GET.
pub fn get(url: &str) -> Result<Reply> {
    request("GET", url).send()
}

/// A value as it is written in a query string.
pub fn encode(value: &str) -> String {
    percent_encoding::utf8_percent_encode(value, percent_encoding::NON_ALPHANUMERIC).to_string()
}

impl Request {
    /// Adds a header.
    pub fn header(self, name: &str, value: &str) -> Self {
        Self { head: self.head.header(name, value), ..self }
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: Some(body.into()), ..self }
    }

    /// Sets a JSON body and its content type.
    pub fn json(self, body: &Value) -> Self {
        self.header("content-type", "application/json").body(body.to_string())
    }

    /// Limits the whole exchange; a minute otherwise.
    pub fn timeout(self, seconds: u64) -> Self {
        Self { timeout: Duration::from_secs(seconds), ..self }
    }

    /// Sends it, and reads the reply to its end.
    pub fn send(self) -> Result<Reply> {
        let Self { head, what, body, timeout } = self;
        let config =
            Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
        let agent = config
            .timeout_global(Some(timeout))
            .allow_non_standard_methods(true)
            .build()
            .new_agent();
        let sent = match body {
            Some(body) => agent.run(head.body(body)?),
            None => agent.run(head.body(())?),
        };
        let (head, body) = sent.with_context(|| what.clone())?.into_parts();
        let body = body.into_with_config().read_to_vec().with_context(|| what.clone())?;
        Ok(Reply { status: head.status.as_u16(), body, headers: head.headers, what })
    }
}

impl Reply {
    /// Fails unless the status is 2xx.
    pub fn ok(self) -> Result<Self> {
        ensure!(
            (200..300).contains(&self.status),
            "{}: {}: {:.600}",
            self.what,
            self.status,
            self.text()
        );
        Ok(self)
    }

    /// The body as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// The body as JSON, whatever the status.
    pub fn json(&self) -> Result<Value> {
        serde_json::from_slice(&self.body)
            .with_context(|| format!("{}: {}: {:.600}", self.what, self.status, self.text()))
    }

    /// A header's value.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}
