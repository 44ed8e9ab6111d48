//! `/scaling/status`, which indexing pipelines poll.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use axum::{Json, Router, extract::Query, http::StatusCode, routing::get};
use futures::future::join_all;
use leadsman_clients::Error;
use leadsman_es_scaling::adapter::{Activity, DataSetStatus};
use leadsman_runtime::{Sources, StatusStore};
use serde::Deserialize;
use tokio::{
    sync::{Mutex, watch},
    time::Instant,
};

use crate::config::Config;

/// However many poll, the API server is asked no more often than this.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);

/// By data set.
type Statuses = BTreeMap<String, Result<Activity, Error>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Question {
    data_set: Option<String>,
}

fn route<F>(read: impl Fn() -> F + Clone + Send + Sync + 'static) -> Router
where
    F: Future<Output = Statuses> + Send,
{
    let handler = move |Query(question): Query<Question>| async move {
        answer(read().await, question.data_set).map(Json)
    };
    Router::new().route("/scaling/status", get(handler))
}

/// Answers from the demo's last statuses.
pub(crate) fn simulated(store: &StatusStore) -> Router {
    let store = store.clone();
    route(move || {
        let entry = |status: Arc<DataSetStatus>| {
            (status.name.clone(), Ok(Activity::new(status.step.is_some(), status.paused)))
        };
        std::future::ready(store.statuses().into_iter().map(entry).collect())
    })
}

/// Each answer comes from a read that began after its question. Questions that wait together share
/// one.
pub(crate) fn live(sources: Arc<Sources>, config: watch::Receiver<Arc<Config>>) -> Router {
    let last: Arc<Mutex<Option<(Instant, Statuses)>>> = Arc::default();
    route(move || {
        let sources = Arc::clone(&sources);
        let config = config.clone();
        let last = Arc::clone(&last);
        let asked = Instant::now();
        async move {
            let mut last = last.lock().await;
            match &*last {
                Some((began, statuses)) if *began >= asked => return statuses.clone(),
                Some((began, _)) => tokio::time::sleep_until(*began + SHORTEST_PAUSE).await,
                None => {}
            }
            let began = Instant::now();
            let config = Arc::clone(&config.borrow());
            let data_sets = config.data_sets.iter();
            let reads =
                data_sets.map(async |it| (it.name.clone(), Activity::read(it, &sources).await));
            last.insert((began, join_all(reads).await.into_iter().collect())).1.clone()
        }
    })
}

/// Over several data sets, scaling continues if it does in any, and is disabled if it is in all.
fn answer(
    mut statuses: Statuses,
    data_set: Option<String>,
) -> Result<Activity, (StatusCode, String)> {
    if let Some(name) = data_set {
        statuses.retain(|candidate, _| *candidate == name);
        if statuses.is_empty() {
            return Err((StatusCode::NOT_FOUND, "no data set has that name\n".to_owned()));
        }
    }
    let unknown = |name, error| {
        (StatusCode::SERVICE_UNAVAILABLE, format!("the state of {name} is unknown: {error}\n"))
    };
    let known =
        statuses.into_iter().map(|(name, status)| status.map_err(|error| unknown(name, error)));
    let known: Vec<_> = known.collect::<Result<_, _>>()?;
    let continues = known.iter().any(|status| status.active_scaling_continues);
    let disabled = !known.is_empty() && known.iter().all(|status| status.scaling_disabled);
    Ok(Activity::new(continues, disabled))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_covers_one_data_set_or_all_and_never_guesses() {
        let status = Activity::new;
        let mut statuses = Statuses::from([
            ("a".into(), Ok(status(true, false))),
            ("b".into(), Ok(status(false, true))),
        ]);
        let ask = |statuses: &Statuses, name: Option<&str>| {
            answer(statuses.clone(), name.map(str::to_owned)).map_err(|(code, _)| code.as_u16())
        };
        assert_eq!(ask(&statuses, None), Ok(status(true, false)));
        statuses.insert("c".into(), Err(Error::UnusableState("corrupt".into())));
        let answers = [None, Some("b"), Some("c"), Some("d")].map(|name| ask(&statuses, name));
        assert_eq!(answers, [Err(503), Ok(status(false, true)), Err(503), Err(404)]);
    }
}
