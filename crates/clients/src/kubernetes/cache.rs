use std::{collections::BTreeMap, convert::Infallible, pin::pin, time::Duration};

use futures::TryStreamExt;
use kube::{
    Client,
    api::{WatchEvent, WatchParams},
};
use tokio::{sync::watch, task::JoinHandle, time::Instant};

use super::{Kube, Object, Query, reader::plain_error};
use crate::Error;

/// How long the server is asked to keep one watch open. Its ending on time shows that nothing was
/// lost on the way.
const WATCH_LENGTH: Duration = Duration::from_secs(10);
/// How long objects are trusted without that proof, and so how long a dead connection can go
/// unnoticed.
const TRUSTED_FOR: Duration = Duration::from_secs(20);
const FIRST_LIST_PATIENCE: Duration = Duration::from_secs(30);
const SHEDDING_PAUSE: Duration = Duration::from_secs(1);
const SHORTEST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(5);

/// What a cache holds, by namespace (empty for kinds without one) and name.
pub type Objects<T> = BTreeMap<(String, String), T>;

/// A watch that keeps a small part of each object. Dropping it ends the watch.
///
/// It may lag a moment behind this process's own writes, and up to 20 seconds when a connection
/// dies in silence, so give writes a precondition.
pub struct Cache<T> {
    kind: String,
    contents: watch::Receiver<Contents<T>>,
    task: JoinHandle<()>,
}

enum Contents<T> {
    Listing,
    Failed(Error),
    Current(Objects<T>, Trust),
}

struct Trust {
    /// The connection that the objects came through: once that is replaced, nothing is known.
    through: watch::Receiver<Client>,
    /// Readers check it themselves, since after a freeze of the process they may run before the
    /// watch does.
    until: Instant,
}

impl Trust {
    fn holds(&self) -> bool {
        Instant::now() < self.until && !self.through.has_changed().unwrap_or(false)
    }
}

impl Kube {
    /// Starts a cache that holds what `keep` makes of each object, and nothing of those for which
    /// it gives `None`.
    pub fn watch<K: Object, T: Send + Sync + 'static>(
        &self,
        query: Query<K>,
        keep: impl Fn(K) -> Option<T> + Send + Sync + 'static,
    ) -> Cache<T> {
        Cache::start(self, query, keep)
    }
}

impl<T: Send + Sync + 'static> Cache<T> {
    fn start<K: Object>(
        kube: &Kube,
        query: Query<K>,
        keep: impl Fn(K) -> Option<T> + Send + Sync + 'static,
    ) -> Self {
        let (sender, contents) = watch::channel(Contents::Listing);
        let mut client = kube.0.client.subscribe();
        let kube = kube.clone();
        let task = tokio::spawn(async move {
            let mut backoff = SHORTEST_BACKOFF;
            loop {
                client.mark_unchanged();
                let through = client.clone();
                let started = Instant::now();
                let contents = tokio::select! {
                    Err(error) = follow(&kube, &query, &keep, &sender, through) => {
                        match error.status() {
                            Some(410) => Contents::Listing,
                            _ => Contents::Failed(error),
                        }
                    }
                    Ok(()) = client.changed() => Contents::Listing,
                };
                // A server does not say when a resumed watch has caught up, so only a new list ends
                // the doubt.
                sender.send_replace(contents);
                backoff = if started.elapsed() > WATCH_LENGTH { SHORTEST_BACKOFF } else { backoff };
                tokio::time::sleep(backoff).await;
                backoff = (backoff * 2).min(LONGEST_BACKOFF);
            }
        });
        Self { kind: K::plural(&()).into_owned(), contents, task }
    }

    /// Shows the objects to `look`, if they are known to be current. The watch waits meanwhile.
    pub fn read<R>(&self, look: impl FnOnce(&Objects<T>) -> R) -> Result<R, Error> {
        match &*self.contents.borrow() {
            Contents::Current(objects, trust) if trust.holds() => Ok(look(objects)),
            Contents::Failed(error) => {
                Err(Error::Stale(format!("cannot watch {}: {error}", self.kind)))
            }
            _ => Err(Error::Stale(format!("still listing {}", self.kind))),
        }
    }

    /// A copy of every kept value, after waiting for a list that is under way.
    pub async fn values(&self) -> Result<Vec<T>, Error>
    where
        T: Clone,
    {
        self.listed().await;
        self.read(|objects| objects.values().cloned().collect())
    }

    /// Waits, for up to 30 seconds, until a list that is under way has ended well or badly.
    pub async fn listed(&self) {
        let mut contents = self.contents.clone();
        let ended = contents.wait_for(|contents| match contents {
            Contents::Listing => false,
            Contents::Failed(_) => true,
            Contents::Current(_, trust) => trust.holds(),
        });
        drop(tokio::time::timeout(FIRST_LIST_PATIENCE, ended).await);
    }

    /// Waits until `condition` holds of current objects.
    pub async fn wait_until(&self, mut condition: impl FnMut(&Objects<T>) -> bool) {
        let mut contents = self.contents.clone();
        let met = contents.wait_for(|contents| match contents {
            Contents::Current(objects, _) => condition(objects),
            _ => false,
        });
        drop(met.await);
    }

    /// A future that is ready at the first change after this call.
    pub fn next_change(&self) -> impl Future<Output = ()> + Send + use<T> {
        let mut contents = self.contents.clone();
        contents.mark_unchanged();
        async move { drop(contents.changed().await) }
    }
}

/// Lists and watches until the first error. The crate's own watcher is not used, because it reopens
/// a watch that is silent or cut short without a word, for ever.
async fn follow<K: Object, T>(
    kube: &Kube,
    query: &Query<K>,
    keep: &impl Fn(K) -> Option<T>,
    sender: &watch::Sender<Contents<T>>,
    through: watch::Receiver<Client>,
) -> Result<Infallible, Error> {
    let mut listed = Objects::new();
    let add = |object| {
        let key = key(&object);
        listed.extend(keep(object).map(|kept| (key, kept)));
    };
    let mut version = kube.for_each(query, add).await?;
    let api = query.api(through.borrow().clone());
    let mut until = Instant::now() + TRUSTED_FOR;
    sender.send_replace(Contents::Current(listed, Trust { through, until }));

    let parameters = WatchParams::default().labels(&query.labels).fields(&query.fields);
    let parameters = parameters.timeout(WATCH_LENGTH.as_secs() as u32);
    loop {
        let began = Instant::now();
        let one_watch = async {
            let mut events = pin!(api.watch(&parameters, &version).await.map_err(plain_error)?);
            while let Some(event) = events.try_next().await.map_err(plain_error)? {
                version = apply(event, keep, sender)?;
            }
            Ok::<_, Error>(())
        };
        let ended = tokio::time::timeout_at(until, one_watch)
            .await
            .map_err(|_| Error::Timeout(TRUSTED_FOR))?;
        // A server that sheds load is spared a list, as long as a whole watch can still end in
        // time.
        let has_time = Instant::now() + 2 * SHEDDING_PAUSE + WATCH_LENGTH < until;
        if has_time && ended.as_ref().is_err_and(|error| error.status() == Some(429)) {
            tokio::time::sleep(SHEDDING_PAUSE).await;
            continue;
        }
        ended?;
        if began.elapsed() < WATCH_LENGTH / 2 {
            return Err(Error::Unreachable("the watch was cut short".to_owned()));
        }
        // From when the server was due to end it: what a frozen process reads late is as old as
        // when it was sent.
        until = began + WATCH_LENGTH + TRUSTED_FOR;
        sender.send_if_modified(|contents| match contents {
            Contents::Current(_, trust) => {
                std::mem::replace(&mut trust.until, until) < Instant::now()
            }
            _ => false,
        });
    }
}

/// Takes in an event, and gives the version to resume from.
fn apply<K: Object, T>(
    event: WatchEvent<K>,
    keep: &impl Fn(K) -> Option<T>,
    sender: &watch::Sender<Contents<T>>,
) -> Result<String, Error> {
    let (object, exists) = match event {
        WatchEvent::Added(object) | WatchEvent::Modified(object) => (object, true),
        WatchEvent::Deleted(object) => (object, false),
        WatchEvent::Bookmark(bookmark) => return Ok(bookmark.metadata.resource_version),
        WatchEvent::Error(status) => return Err(plain_error(kube::Error::Api(status))),
    };
    let version = object
        .meta()
        .resource_version
        .clone()
        .ok_or_else(|| Error::bad_reply("an event has no version"))?;
    let key = key(&object);
    let kept = Some(object).filter(|_| exists).and_then(keep);
    sender.send_if_modified(|contents| match (contents, kept) {
        (Contents::Current(objects, _), Some(kept)) => {
            objects.insert(key, kept);
            true
        }
        (Contents::Current(objects, _), None) => objects.remove(&key).is_some(),
        _ => false,
    });
    Ok(version)
}

fn key<K: Object>(object: &K) -> (String, String) {
    (
        object.meta().namespace.clone().unwrap_or_default(),
        object.meta().name.clone().unwrap_or_default(),
    )
}

impl<T> Drop for Cache<T> {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl<T> std::fmt::Debug for Cache<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Cache").field(&self.kind).finish()
    }
}
