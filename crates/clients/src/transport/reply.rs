//! A reply's body, bounded by its own bytes and by the request's deadline.

use std::io::{Cursor, Read};
use std::time::Duration;

use bytes::Bytes;
use flate2::bufread::MultiGzDecoder;
use http::Response;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use tokio::time::Instant;

use crate::Error;

const CHUNK_BYTES: usize = 64 << 10;

/// When a request's time is up.
#[derive(Clone, Copy, Debug)]
pub(super) struct Deadline {
    began: Instant,
    timeout: Duration,
}

impl Deadline {
    pub(super) fn after(timeout: Duration) -> Self {
        Self { began: Instant::now(), timeout }
    }

    pub(super) async fn bound<T>(self, work: impl Future<Output = T>) -> Result<T, Error> {
        let left = self.timeout.saturating_sub(self.began.elapsed());
        tokio::time::timeout(left, work).await.map_err(|_| Error::Timeout(self.timeout))
    }
}

/// The body of a JSON reply, a chunk at a time and decompressed.
#[derive(Debug)]
pub struct ReplyStream {
    source: Source,
    /// What is known to come, in bytes.
    expected: usize,
    is_html: bool,
    has_begun: bool,
    /// Since when the next move has been the caller's.
    handed_over: Instant,
}

#[derive(Debug)]
enum Source {
    Plain(Wire),
    Gzip(Box<Gunzip>),
}

/// The bytes as they arrive.
#[derive(Debug)]
struct Wire {
    body: Incoming,
    received: usize,
    limit: usize,
    deadline: Deadline,
}

#[derive(Debug)]
struct Gunzip(MultiGzDecoder<Cursor<Bytes>>);

impl ReplyStream {
    pub(super) async fn open(
        response: Response<Incoming>,
        limit: usize,
        deadline: Deadline,
    ) -> Result<Self, Error> {
        let mentions = |name, word| {
            let value = response.headers().get(name).and_then(|value| value.to_str().ok());
            value.is_some_and(|value| value.to_ascii_lowercase().contains(word))
        };
        let is_html = mentions(CONTENT_TYPE, "html");
        let is_gzip = mentions(CONTENT_ENCODING, "gzip");
        let announced = usize::try_from(response.size_hint().lower()).unwrap_or(usize::MAX);
        if announced > limit {
            return Err(Error::too_large(limit));
        }
        let mut wire = Wire { body: response.into_body(), received: 0, limit, deadline };
        if !is_gzip {
            return Ok(Self::new(Source::Plain(wire), announced, is_html));
        }
        // It is measured before any of it is handed on, so that one past the limit costs no more
        // memory than its compressed bytes.
        let mut compressed = Vec::with_capacity(announced);
        while let Some(chunk) = wire.chunk().await? {
            compressed.extend_from_slice(&chunk);
        }
        let compressed = Bytes::from(compressed);
        let expected = Gunzip::new(&compressed).measure(limit).await?;
        Ok(Self::new(Source::Gzip(Box::new(Gunzip::new(&compressed))), expected, is_html))
    }

    fn new(source: Source, expected: usize, is_html: bool) -> Self {
        Self { source, expected, is_html, has_begun: false, handed_over: Instant::now() }
    }

    /// The next bytes, or `None` at the end. The time between calls is not the server's, so it does
    /// not count towards the timeout.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        let chunk = match &mut self.source {
            Source::Plain(wire) => {
                wire.deadline.began += self.handed_over.elapsed();
                wire.chunk().await?
            }
            Source::Gzip(gunzip) => gunzip.chunk().await?,
        };
        self.handed_over = Instant::now();
        if !self.has_begun {
            match chunk.as_ref().map(|chunk| chunk.trim_ascii_start().first()) {
                Some(None) => {}
                Some(Some(b'{' | b'[')) if !self.is_html => self.has_begun = true,
                Some(Some(b'<')) => return Err(Error::html_page()),
                _ => return Err(Error::bad_reply("it is not JSON")),
            }
        }
        Ok(chunk)
    }

    /// All that is left.
    pub async fn whole(mut self) -> Result<Bytes, Error> {
        let mut body = Vec::with_capacity(self.expected);
        while let Some(chunk) = self.chunk().await? {
            body.extend_from_slice(&chunk);
        }
        Ok(body.into())
    }
}

impl Wire {
    async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        let Some(frame) = self.deadline.bound(self.body.frame()).await? else { return Ok(None) };
        let frame = frame.map_err(|error| Error::unreachable(&error))?;
        let chunk = frame.into_data().unwrap_or_default();
        self.received += chunk.len();
        if self.received > self.limit { Err(Error::too_large(self.limit)) } else { Ok(Some(chunk)) }
    }
}

impl Gunzip {
    fn new(compressed: &Bytes) -> Self {
        Self(MultiGzDecoder::new(Cursor::new(compressed.clone())))
    }

    async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        // Nothing here waits, so other tasks would get no turn.
        tokio::task::yield_now().await;
        let mut chunk = vec![0; CHUNK_BYTES];
        let read = self.0.read(&mut chunk);
        let length =
            read.map_err(|error| Error::bad_reply(format!("its gzip is damaged: {error}")))?;
        chunk.truncate(length);
        Ok((length > 0).then(|| chunk.into()))
    }

    async fn measure(mut self, limit: usize) -> Result<usize, Error> {
        let mut length = 0;
        while let Some(chunk) = self.chunk().await? {
            length += chunk.len();
            if length > limit {
                return Err(Error::too_large(limit));
            }
        }
        Ok(length)
    }
}
