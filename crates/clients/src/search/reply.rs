use std::time::Duration;

use bytes::Bytes;
use elasticsearch::http::{headers::CONTENT_TYPE, response::Response};
use serde_json::Value;

use crate::Error;

/// The largest reply that is read from a search cluster.
pub const MAX_REPLY_BYTES: usize = 96 << 20;

/// The body of a successful JSON reply.
pub(super) async fn read(response: Response) -> Result<Bytes, Error> {
    let status = response.status_code();
    let media_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let is_html = media_type.is_some_and(|media_type| media_type.contains("html"));
    let body = bounded_body(response).await;
    if !status.is_success() {
        let reply: Value =
            body.ok().and_then(|body| serde_json::from_slice(&body).ok()).unwrap_or_default();
        return Err(Error::refused(
            status.as_u16(),
            reply["error"]["reason"].as_str().or(reply["error"].as_str()),
        ));
    }
    let body = body?;
    match body.trim_ascii_start().first() {
        Some(b'{' | b'[') if !is_html => Ok(body),
        Some(b'<') => Err(Error::html_page()),
        _ => Err(Error::bad_reply("it is not JSON")),
    }
}

async fn bounded_body(response: Response) -> Result<Bytes, Error> {
    let length = response.content_length();
    if length.is_some_and(|length| length > MAX_REPLY_BYTES as u64) {
        return Err(Error::too_large(MAX_REPLY_BYTES));
    }
    // The crate hands a body over only whole, so one of unknown length is bounded by what it costs
    // while it arrives.
    let body = tokio::select! {
        biased;
        body = response.bytes() => body.map_err(|error| Error::unreachable(&error))?,
        () = memory_grown_by(MAX_REPLY_BYTES), if length.is_none() => return Err(Error::too_large(MAX_REPLY_BYTES)),
    };
    if body.len() > MAX_REPLY_BYTES { Err(Error::too_large(MAX_REPLY_BYTES)) } else { Ok(body) }
}

async fn memory_grown_by(bytes: usize) {
    let resident = || memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem);
    let ceiling = resident().saturating_add(bytes);
    while resident() <= ceiling {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
