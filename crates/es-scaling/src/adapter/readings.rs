//! One reading of a search cluster for all of its data sets.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};

use jiff::Timestamp;
use leadsman_clients::{Error, search::SearchClient};
use leadsman_runtime::{SharedReading, Sources};
use leadsman_search::{
    Cluster,
    reply::{IndexWork, SearchPools, ShardSizes},
};
use tokio::time::{Instant, timeout};

use super::observer::{observe_cluster, read};

/// What the data sets of one cluster share. It lasts as long as one of them holds it.
#[derive(Debug)]
pub(super) struct Readings {
    pub search: SearchClient,
    cluster: SharedReading<Result<Reading, Error>>,
    sizes: SharedReading<Result<Arc<ShardSizes>, Error>>,
    counters: SharedReading<Arc<Counters>>,
    last_write: Mutex<Instant>,
}

/// A cluster, and when the requests for it began.
#[derive(Clone, Debug)]
pub(super) struct Reading {
    pub cluster: Arc<Cluster>,
    #[cfg_attr(not(feature = "act"), expect(dead_code))]
    pub began: Instant,
}

/// The work that a cluster has done so far.
#[derive(Debug)]
pub(super) struct Counters {
    pub work: Result<IndexWork, Error>,
    pub pools: Result<SearchPools, Error>,
    pub began: Instant,
    /// Halfway between the requests and the replies.
    pub at: Timestamp,
}

#[derive(Default)]
struct ByCluster(Mutex<HashMap<String, Weak<Readings>>>);

impl Readings {
    pub fn of(cluster: &str, sources: &Sources) -> Result<Arc<Self>, Error> {
        let search = sources.search(cluster)?;
        let all = sources.shared::<ByCluster>();
        let mut all = all.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = all.get(cluster).and_then(Weak::upgrade);
        if let Some(known) = known.filter(|it| it.search.connection() == search.connection()) {
            return Ok(known);
        }
        let readings = Arc::new(Self {
            search,
            cluster: SharedReading::default(),
            sizes: SharedReading::default(),
            counters: SharedReading::default(),
            last_write: Mutex::new(Instant::now()),
        });
        all.retain(|_, readings| readings.strong_count() > 0);
        all.insert(cluster.to_owned(), Arc::downgrade(&readings));
        Ok(readings)
    }

    /// The cluster as it was at most `max_age` ago, and after this process last wrote to it.
    pub async fn cluster(&self, max_age: Duration, now: Timestamp) -> Result<Reading, Error> {
        let observe = async {
            let began = Instant::now();
            let cluster = observe_cluster(&self.search, now).await?;
            Ok(Reading { cluster: Arc::new(cluster), began })
        };
        self.cluster.get(self.not_before(max_age), observe).await
    }

    pub async fn sizes(&self, max_age: Duration) -> Result<Arc<ShardSizes>, Error> {
        let sizes = async { read(&self.search).await.map(Arc::new) };
        self.sizes.get(self.not_before(max_age), sizes).await
    }

    /// Both requests wait for every node, so each is given up after `patience`.
    pub async fn counters(&self, max_age: Duration, patience: Duration) -> Arc<Counters> {
        let counters = async {
            let began = Instant::now();
            let (work, pools) = futures::join!(
                timeout(patience, read(&self.search)),
                timeout(patience, read(&self.search)),
            );
            let now = Timestamp::now();
            Arc::new(Counters {
                work: work.unwrap_or(Err(Error::Timeout(patience))),
                pools: pools.unwrap_or(Err(Error::Timeout(patience))),
                began,
                at: now.checked_sub(began.elapsed() / 2).unwrap_or(now),
            })
        };
        let now = Instant::now();
        self.counters.get(now.checked_sub(max_age).unwrap_or(now), counters).await
    }

    #[cfg(feature = "act")]
    pub fn note_write(&self) {
        *self.last_write.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }

    fn not_before(&self, max_age: Duration) -> Instant {
        let last_write = *self.last_write.lock().unwrap_or_else(PoisonError::into_inner);
        Instant::now().checked_sub(max_age).map_or(last_write, |oldest| oldest.max(last_write))
    }
}
