//! `/scaling/status`, which indexing pipelines poll.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use axum::{Json, Router, extract::Query, http::StatusCode, routing::get};
use jiff::Timestamp;
use leadsman_clients::Error;
use leadsman_es_scaling::{DataSet, State};
use serde::{Deserialize, Serialize};
use tokio::{sync::Mutex, time::Instant};

use crate::{config::Config, jobs::Context, sources::Sources};

/// However many poll, the API server is asked no more often than this.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Status {
    pub(super) active_scaling_continues: bool,
    pub(super) scaling_disabled: bool,
}

/// By data set.
type Statuses = BTreeMap<String, Result<Status, Error>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Question {
    data_set: Option<String>,
}

pub(super) fn route<F>(read: impl Fn() -> F + Clone + Send + Sync + 'static) -> Router
where
    F: Future<Output = Statuses> + Send,
{
    let handler = move |Query(question): Query<Question>| async move {
        answer(read().await, question.data_set).map(Json)
    };
    Router::new().route("/scaling/status", get(handler))
}

/// Answers from stored state. A watch could lag behind a step's first write, so each answer comes
/// from a read that began after its question; questions that wait together share one.
pub(super) fn live_route(context: Context) -> Router {
    let last: Arc<Mutex<Option<(Instant, Statuses)>>> = Arc::default();
    route(move || {
        let context = context.clone();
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
            let config = Arc::clone(&context.config.borrow());
            let reads = config
                .data_sets
                .iter()
                .map(async |it| (it.name.clone(), read(it, &config, &context.sources).await));
            last.insert((began, futures::future::join_all(reads).await.into_iter().collect()))
                .1
                .clone()
        }
    })
}

async fn read(data_set: &DataSet, config: &Config, sources: &Sources) -> Result<Status, Error> {
    let disabled = !data_set.scaling.enabled;
    if data_set.stateful_set.is_none() {
        return Ok(Status { active_scaling_continues: false, scaling_disabled: disabled });
    }
    let store = sources.store(config).await?;
    let (entry, hold) = futures::try_join!(
        store.load::<State>(&data_set.name),
        store.pause(leadsman_control::Controller::EsScaling, &data_set.name)
    )?;
    Ok(Status {
        active_scaling_continues: entry.value().is_some_and(|state| state.step().is_some()),
        scaling_disabled: disabled || hold.is_paused(Timestamp::now()),
    })
}

/// Over several data sets, scaling continues if it does in any, and is disabled if it is in all.
fn answer(
    mut statuses: Statuses,
    data_set: Option<String>,
) -> Result<Status, (StatusCode, String)> {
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
    Ok(Status {
        active_scaling_continues: known.iter().any(|status| status.active_scaling_continues),
        scaling_disabled: !known.is_empty() && known.iter().all(|status| status.scaling_disabled),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_covers_one_data_set_or_all_and_never_guesses() {
        let status = |active_scaling_continues, scaling_disabled| Status {
            active_scaling_continues,
            scaling_disabled,
        };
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
