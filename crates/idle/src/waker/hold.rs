//! The room for requests that wait, limited in number and in bytes.

use std::{sync::Arc, time::Duration};

use http_body_util::BodyExt;
use hyper::body::{Body, Bytes, Incoming};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::reply::Refusal;

const BODY_SILENCE: Duration = Duration::from_secs(10);

pub(super) struct Room {
    size: usize,
    seats: Arc<Semaphore>,
    bytes: Arc<Semaphore>,
    largest_body: usize,
}

/// A request's body, and the room that the request takes until this is dropped.
pub(super) struct Held {
    pub(super) body: Bytes,
    _room: [OwnedSemaphorePermit; 3],
}

impl Room {
    pub(super) fn new(requests: usize, bytes: u32) -> Self {
        let seats = Arc::new(Semaphore::new(requests));
        let bytes = bytes as usize;
        Self {
            size: requests,
            seats,
            bytes: Arc::new(Semaphore::new(bytes)),
            largest_body: bytes / 2,
        }
    }

    /// The seats that one application may take.
    pub(super) fn share(&self) -> Arc<Semaphore> {
        Arc::new(Semaphore::new(self.size.div_ceil(2)))
    }

    pub(super) fn held(&self) -> usize {
        self.size - self.seats.available_permits()
    }

    /// Reads a body to its end. Room is taken as bytes arrive, so that a promise of many takes
    /// none.
    pub(super) async fn admit(
        &self,
        share: &Arc<Semaphore>,
        mut incoming: Incoming,
    ) -> Result<Held, Refusal> {
        let take = |from: &Arc<Semaphore>, count: usize| {
            let count = count.try_into().map_err(|_| Refusal::Full)?;
            Arc::clone(from).try_acquire_many_owned(count).map_err(|_| Refusal::Full)
        };
        let own_seat = take(share, 1)?;
        let seat = take(&self.seats, 1)?;
        let mut bytes = take(&self.bytes, 0)?;
        let mut body = Vec::new();
        loop {
            if incoming.size_hint().lower().saturating_add(body.len() as u64)
                > self.largest_body as u64
            {
                return Err(Refusal::Full);
            }
            match tokio::time::timeout(BODY_SILENCE, incoming.frame()).await {
                Ok(None) => {
                    return Ok(Held {
                        body: body.into_boxed_slice().into(),
                        _room: [own_seat, seat, bytes],
                    });
                }
                Ok(Some(Ok(frame))) => {
                    let data = frame.into_data().unwrap_or_default();
                    bytes.merge(take(&self.bytes, data.len())?);
                    body.extend_from_slice(&data);
                }
                Ok(Some(Err(_))) | Err(_) => return Err(Refusal::BrokenBody),
            }
        }
    }
}
