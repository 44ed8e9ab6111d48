//! The limits on requests that wait, in number and in bytes.

use std::{sync::Arc, time::Duration};

use http_body_util::BodyExt;
use hyper::body::{Body, Bytes, Incoming};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::reply::Refusal;

const BODY_SILENCE: Duration = Duration::from_secs(10);

pub(super) struct HeldRequests {
    size: usize,
    slots: Arc<Semaphore>,
    bytes: Arc<Semaphore>,
    largest_body: usize,
}

/// A request's body, and what it takes of the limits until this is dropped.
pub(super) struct Held {
    pub(super) body: Bytes,
    _slot: [OwnedSemaphorePermit; 2],
    _bytes: OwnedSemaphorePermit,
}

impl HeldRequests {
    pub(super) fn new(requests: usize, bytes: u32) -> Self {
        let slots = Arc::new(Semaphore::new(requests));
        let bytes = bytes as usize;
        Self {
            size: requests,
            slots,
            bytes: Arc::new(Semaphore::new(bytes)),
            largest_body: bytes / 2,
        }
    }

    /// The slots that one application or group may take.
    pub(super) fn quota(&self) -> Arc<Semaphore> {
        Arc::new(Semaphore::new(self.size.div_ceil(2)))
    }

    pub(super) fn held(&self) -> usize {
        self.size - self.slots.available_permits()
    }

    /// Counts one more request as held, until the result is dropped.
    pub(super) fn slot(
        &self,
        quota: &Arc<Semaphore>,
    ) -> Result<[OwnedSemaphorePermit; 2], Refusal> {
        Ok([take(quota, 1)?, take(&self.slots, 1)?])
    }

    /// Reads a body to its end. Bytes count as they arrive, so a large `Content-Length` takes
    /// nothing by itself.
    pub(super) async fn admit(
        &self,
        quota: &Arc<Semaphore>,
        mut incoming: Incoming,
    ) -> Result<Held, Refusal> {
        let slot = self.slot(quota)?;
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
                        _slot: slot,
                        _bytes: bytes,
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

fn take(from: &Arc<Semaphore>, count: usize) -> Result<OwnedSemaphorePermit, Refusal> {
    let count = count.try_into().map_err(|_| Refusal::Full)?;
    Arc::clone(from).try_acquire_many_owned(count).map_err(|_| Refusal::Full)
}
