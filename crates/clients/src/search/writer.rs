use std::num::NonZeroU32;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use http::Method;
use leadsman_control::Permit;
use serde_json::Value;

use super::SearchClient;
use crate::Error;

/// Each write is a task for the cluster's one master.
const WRITES_PER_SECOND: NonZeroU32 = NonZeroU32::new(10).unwrap();

pub(super) fn rate() -> DefaultDirectRateLimiter {
    RateLimiter::direct(Quota::per_second(WRITES_PER_SECOND))
}

/// Changes one cluster while its permit holds. All writers of a client share ten writes a second.
#[derive(Clone, Debug)]
pub struct SearchWriter {
    client: SearchClient,
    permit: Permit,
}

impl SearchWriter {
    /// A writer to the cluster that `client` reads.
    pub fn new(client: &SearchClient, permit: Permit) -> Self {
        Self { client: client.clone(), permit }
    }

    /// Sends a `PUT`. A reply with `acknowledged: false` is an error.
    pub async fn put(
        &self,
        path: &str,
        query: &[(&str, &str)],
        body: &Value,
    ) -> Result<Value, Error> {
        self.write(Method::PUT, path, query, body).await
    }

    /// Sends a `POST`. A reply with `acknowledged: false` is an error.
    pub async fn post(
        &self,
        path: &str,
        query: &[(&str, &str)],
        body: &Value,
    ) -> Result<Value, Error> {
        self.write(Method::POST, path, query, body).await
    }

    async fn write(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, &str)],
        body: &Value,
    ) -> Result<Value, Error> {
        self.client.0.write_rate.until_ready().await;
        self.permit.check()?;
        let reply = self.client.send(method, path, query, body.to_string().into()).await?;
        let reply: Value =
            serde_json::from_slice(&reply.whole().await?).map_err(Error::bad_reply)?;
        if reply["acknowledged"] == false {
            return Err(Error::bad_reply("not every node acknowledged the change"));
        }
        Ok(reply)
    }
}
