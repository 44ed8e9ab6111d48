//! A Kubernetes API server in memory, behind a [`kube::Client`], for tests.
//!
//! It stores any kind of object, with versions, preconditions, merge patches, label selectors,
//! pages and watches. It runs no controller and validates nothing: the lab does that. It uses no
//! socket, so tests may pause Tokio's clock.

mod objects;

use std::{
    collections::HashMap,
    convert::Infallible,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use bytes::Bytes;
use futures::{StreamExt, stream::BoxStream};
use http::{Method, Request, Response};
use http_body_util::StreamBody;
use hyper::body::Frame;
use serde_json::{Value, json};
use tokio::{sync::watch, time::Instant};

use self::objects::{Address, Objects};

/// How the server treats requests.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Health {
    /// It answers.
    #[default]
    Up,
    /// It answers nothing, and open watches stay silent.
    Hanging,
    /// It refuses everything with this status.
    Refusing(u16),
    /// It sends replies at this many bytes a second.
    Slow(usize),
}

/// One server. Clones share it.
#[derive(Clone, Default)]
pub struct FakeApiServer {
    state: Arc<Mutex<State>>,
    changed: watch::Sender<()>,
}

#[derive(Default)]
struct State {
    objects: Objects,
    health: Health,
    requests: Vec<String>,
}

type Chunks = BoxStream<'static, Bytes>;

impl FakeApiServer {
    /// A client whose default namespace is `default`. Call it inside a Tokio runtime.
    pub fn client(&self) -> kube::Client {
        let server = self.clone();
        let service = tower::service_fn(move |request| {
            let server = server.clone();
            async move {
                let (status, chunks) = server.answer(request).await;
                let frames = chunks.map(|chunk| Ok::<_, Infallible>(Frame::data(chunk)));
                Response::builder().status(status).body(StreamBody::new(frames))
            }
        });
        kube::Client::new(service, "default")
    }

    /// Creates or replaces the object at `path`, such as `/api/v1/namespaces/a/pods/web-0`.
    pub fn put(&self, path: &str, object: Value) {
        self.state().objects.store(&Address::of(path), object);
        self.changed.send_replace(());
    }

    /// The object at `path`.
    pub fn get(&self, path: &str) -> Option<Value> {
        self.state().objects.get(&Address::of(path)).cloned()
    }

    /// Deletes the object at `path`.
    pub fn delete(&self, path: &str) {
        self.state().objects.remove(&Address::of(path));
        self.changed.send_replace(());
    }

    /// Changes how requests are treated from now on.
    pub fn set_health(&self, health: Health) {
        self.state().health = health;
    }

    /// Every request so far, as `METHOD /path?query`.
    pub fn requests(&self) -> Vec<String> {
        self.state().requests.clone()
    }

    /// Those that were not `GET`.
    pub fn writes(&self) -> Vec<String> {
        self.requests().into_iter().filter(|request| !request.starts_with("GET ")).collect()
    }

    async fn answer(&self, request: Request<kube::client::Body>) -> (u16, Chunks) {
        let (head, body) = request.into_parts();
        let body = body.collect_bytes().await.expect("the body is in memory");
        let query: HashMap<String, String> =
            url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes())
                .into_owned()
                .collect();
        self.state().requests.push(format!("{} {}", head.method, head.uri));
        let health = self.state().health;
        let outcome = match health {
            Health::Hanging => std::future::pending().await,
            Health::Refusing(status) => Err(status),
            _ if head.uri.path() == "/version" => Ok(json!({"gitVersion": "v1.34.3"})),
            _ if query.contains_key("watch") => {
                return (200, self.watch(Address::of(head.uri.path()), query));
            }
            _ => {
                let address = Address::of(head.uri.path());
                let body = serde_json::from_slice(&body).unwrap_or_default();
                self.state().objects.handle(&head.method, address, &query, body)
            }
        };
        if head.method != Method::GET {
            self.changed.send_replace(());
        }
        let status = outcome.as_ref().err().copied().unwrap_or(200);
        let reply = outcome.unwrap_or_else(|code| {
            json!({"kind": "Status", "status": "Failure", "code": code, "message": "refused"})
        });
        (status, paced(reply.to_string().into(), health))
    }

    fn watch(&self, collection: Address, query: HashMap<String, String>) -> Chunks {
        let number = |key: &str| query.get(key).and_then(|text| text.parse::<u64>().ok());
        let ends = Instant::now() + Duration::from_secs(number("timeoutSeconds").unwrap_or(300));
        let after = number("resourceVersion").unwrap_or_default() as usize;
        let start = (self.clone(), self.changed.subscribe(), after);
        let events = futures::stream::unfold(start, move |(server, mut changed, after)| {
            let collection = collection.clone();
            let query = query.clone();
            async move {
                loop {
                    if server.state().health == Health::Hanging {
                        std::future::pending::<()>().await;
                    }
                    let next = server.state().objects.next_event(&collection, &query, after);
                    if let Some((version, event)) = next {
                        return Some((format!("{event}\n").into(), (server, changed, version)));
                    }
                    if Instant::now() >= ends {
                        return None;
                    }
                    drop(tokio::time::timeout_at(ends, changed.changed()).await);
                }
            }
        });
        events.boxed()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no test has panicked")
    }
}

fn paced(reply: Bytes, health: Health) -> Chunks {
    let Health::Slow(bytes_per_second) = health else {
        return futures::stream::iter([reply]).boxed();
    };
    let chunks: Vec<_> = reply.chunks(bytes_per_second).map(Bytes::copy_from_slice).collect();
    let after_a_second = async |chunk| {
        tokio::time::sleep(Duration::from_secs(1)).await;
        chunk
    };
    futures::stream::iter(chunks).then(after_a_second).boxed()
}
