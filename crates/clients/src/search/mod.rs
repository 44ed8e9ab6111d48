//! Elasticsearch 7 to 9 and OpenSearch 2 and 3.

mod connection;
#[cfg(feature = "act")]
mod writer;

use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use http::Method;
use serde::de::DeserializeOwned;

pub use self::connection::{Authentication, Connection, MAX_REPLY_BYTES, Secret};
#[cfg(feature = "act")]
pub use self::writer::SearchWriter;
pub use crate::transport::ReplyStream;
use crate::{Error, transport::Transport};

/// Reads one cluster. Clones share connections. Replaced password and certificate files count from
/// the next request.
#[derive(Clone)]
pub struct SearchClient(Arc<Shared>);

struct Shared {
    connection: Connection,
    transport: Mutex<Option<(connection::Files, Arc<Transport>)>>,
    #[cfg(feature = "act")]
    write_rate: governor::DefaultDirectRateLimiter,
}

impl SearchClient {
    /// A client that connects on its first request.
    pub fn new(connection: Connection) -> Self {
        Self(Arc::new(Shared {
            connection,
            transport: Mutex::default(),
            #[cfg(feature = "act")]
            write_rate: writer::rate(),
        }))
    }

    /// How it connects.
    pub fn connection(&self) -> &Connection {
        &self.0.connection
    }

    /// The body of a successful JSON reply. Put names into `path` with
    /// [`path_segment`](crate::path_segment).
    pub async fn get(&self, path: &str, query: &[(&str, &str)]) -> Result<Bytes, Error> {
        self.get_stream(path, query).await?.whole().await
    }

    /// The same body in chunks, for a caller that need not hold all of it.
    pub async fn get_stream(
        &self,
        path: &str,
        query: &[(&str, &str)],
    ) -> Result<ReplyStream, Error> {
        self.send(Method::GET, path, query, Bytes::new()).await
    }

    /// A reply, read into the fields of `T`.
    pub async fn get_json<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, &str)],
    ) -> Result<T, Error> {
        let body = self.get(path, query).await?;
        serde_json::from_slice(&body).or_else(|error| Err(self.transport()?.bad_reply(error)))
    }

    /// Text from a reply, fit for a log: one short line without this client's credentials.
    pub fn redact(&self, text: &str) -> String {
        match self.transport() {
            Ok(transport) => transport.redact(text),
            Err(error) => error.to_string(),
        }
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, &str)],
        body: Bytes,
    ) -> Result<ReplyStream, Error> {
        let mut url = self.0.connection.uri().clone();
        let mut parts = path.splitn(2, '?');
        let path = parts.next().unwrap_or_default();
        url.set_path(&format!(
            "{}/{}",
            url.path().trim_end_matches('/'),
            path.trim_start_matches('/')
        ));
        url.set_query(parts.next());
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        self.transport()?.send(method, url, body).await
    }

    fn transport(&self) -> Result<Arc<Transport>, Error> {
        let files = self.0.connection.read_files()?;
        let mut built = self.0.transport.lock().unwrap_or_else(PoisonError::into_inner);
        match &*built {
            Some((built_from, transport)) if *built_from == files => Ok(transport.clone()),
            _ => {
                let transport = Arc::new(self.0.connection.transport(&files)?);
                *built = Some((files, transport.clone()));
                Ok(transport)
            }
        }
    }
}

impl std::fmt::Debug for SearchClient {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("SearchClient").field(&self.0.connection).finish()
    }
}
