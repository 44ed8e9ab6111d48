//! Elasticsearch 7 to 9 and OpenSearch 2 and 3.

mod connection;
mod reply;
#[cfg(feature = "act")]
mod writer;

use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use elasticsearch::http::{
    Method,
    headers::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue},
    transport::Transport,
};
use serde::de::DeserializeOwned;

pub use self::connection::{Authentication, Connection, Secret};
pub use self::reply::MAX_REPLY_BYTES;
#[cfg(feature = "act")]
pub use self::writer::SearchWriter;
use crate::Error;

/// Reads one cluster. Clones share connections. Replaced password and certificate files count from
/// the next request.
#[derive(Clone)]
pub struct SearchClient(Arc<Shared>);

struct Shared {
    connection: Connection,
    transport: Mutex<Option<(connection::Files, Transport)>>,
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
        self.send(Method::Get, path, query, None).await
    }

    /// A reply, read into the fields of `T`.
    pub async fn get_json<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, &str)],
    ) -> Result<T, Error> {
        serde_json::from_slice(&self.get(path, query).await?).map_err(Error::bad_reply)
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, &str)],
        body: Option<String>,
    ) -> Result<Bytes, Error> {
        // OpenSearch answers 406 to the `compatible-with` media types that the crate would send.
        let json = HeaderValue::from_static("application/json");
        let headers = HeaderMap::from_iter([(ACCEPT, json.clone()), (CONTENT_TYPE, json)]);
        // The dot keeps a name with a colon from being read as a URL of its own.
        let path = format!("./{}", path.trim_start_matches('/'));
        let transport = self.transport()?;
        let exchange = async {
            let sent = transport.send(method, &path, headers, Some(query), body, None).await;
            reply::read(sent.map_err(|error| Error::unreachable(&error))?).await
        };
        let timeout = self.0.connection.timeout;
        tokio::time::timeout(timeout, exchange).await.map_err(|_| Error::Timeout(timeout))?
    }

    fn transport(&self) -> Result<Transport, Error> {
        let files = self.0.connection.read_files()?;
        let mut built = self.0.transport.lock().unwrap_or_else(PoisonError::into_inner);
        match &*built {
            Some((built_from, transport)) if *built_from == files => Ok(transport.clone()),
            _ => {
                let transport = self.0.connection.transport(&files)?;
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
