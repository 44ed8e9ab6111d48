use http::{Method, header::CONTENT_TYPE};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{self as core, ObjectReference, Pod};
use leadsman_control::Permit;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{FIELD_MANAGER, Kube, Object, collection_path, object_path};
use crate::{Error, from_json};

const MAX_EVENT_MESSAGE_CHARS: usize = 1000;

/// Changes a cluster while its permit holds. Every change of an existing object takes a
/// precondition, so that a late writer gets a conflict. All writers of a [`Kube`] share 50 writes a
/// second.
#[derive(Clone, Debug)]
pub struct KubeWriter {
    kube: Kube,
    permit: Permit,
    rate_limited: bool,
}

/// A Kubernetes Event about one object.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    about: ObjectReference,
    reason: String,
    message: String,
    warning: bool,
}

/// What every answer of the API server has.
#[derive(serde::Deserialize)]
struct Typed {
    #[serde(rename = "kind")]
    _kind: String,
}

impl KubeWriter {
    /// A writer to the cluster that `kube` reads.
    pub fn new(kube: &Kube, permit: Permit) -> Self {
        Self { kube: kube.clone(), permit, rate_limited: true }
    }

    /// For the Lease, whose renewal must not queue behind other writes.
    pub(super) fn urgent(kube: &Kube, permit: Permit) -> Self {
        Self { rate_limited: false, ..Self::new(kube, permit) }
    }

    /// Creates an object in the namespace that it names. One that exists is a conflict.
    pub async fn create<K: Object>(&self, object: &K) -> Result<K, Error> {
        let path = collection_path::<K>(object.meta().namespace.as_deref());
        self.write(Method::POST, &path, &json!(object)).await
    }

    /// Replaces an object, if it still has the `resourceVersion` that `object` carries.
    pub async fn replace<K: Object>(&self, object: &K) -> Result<K, Error> {
        let meta = object.meta();
        required(meta.resource_version.as_deref().unwrap_or_default())?;
        let path =
            object_path::<K>(meta.namespace.as_deref(), meta.name.as_deref().unwrap_or_default());
        self.write(Method::PUT, &path, &json!(object)).await
    }

    /// Applies a JSON merge patch, if the object still has `resource_version`.
    pub async fn patch<K: Object>(
        &self,
        namespace: Option<&str>,
        name: &str,
        resource_version: &str,
        mut patch: Value,
    ) -> Result<K, Error> {
        patch["metadata"]["resourceVersion"] = required(resource_version)?.into();
        self.write(Method::PATCH, &object_path::<K>(namespace, name), &patch).await
    }

    /// Applies a JSON Patch to the object at `path`, which may be of any kind. Its first operation
    /// must be a `test`, as the precondition. The API server refuses a failed test with status 422.
    pub async fn json_patch(&self, path: &str, operations: &[Value]) -> Result<(), Error> {
        let first = operations.first().filter(|first| first["op"] == "test");
        required(first.and_then(|test| test["path"].as_str()).unwrap_or_default())?;
        self.write::<Value>(Method::PATCH, path, &operations.into()).await.map(drop)
    }

    /// Deletes an object and what it owns, if it still has `resource_version`. One that is gone
    /// counts as deleted.
    pub async fn delete<K: Object>(
        &self,
        namespace: Option<&str>,
        name: &str,
        resource_version: &str,
    ) -> Result<(), Error> {
        let options = json!({
            "propagationPolicy": "Background",
            "preconditions": {"resourceVersion": required(resource_version)?},
        });
        match self
            .write::<Value>(Method::DELETE, &object_path::<K>(namespace, name), &options)
            .await
        {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(()),
        }
    }

    /// Asks for the eviction of the pod with this `uid`. A disruption budget refuses with status
    /// 429.
    pub async fn evict(&self, namespace: &str, name: &str, uid: &str) -> Result<(), Error> {
        let eviction = json!({
            "apiVersion": "policy/v1", "kind": "Eviction",
            "metadata": {"namespace": namespace, "name": name},
            "deleteOptions": {"preconditions": {"uid": required(uid)?}},
        });
        let path = format!("{}/eviction", object_path::<Pod>(Some(namespace), name));
        self.write::<Value>(Method::POST, &path, &eviction).await.map(drop)
    }

    /// Records an Event. A failure is logged and no more, since no step may depend on one.
    pub async fn notify(&self, event: Event) {
        let now = Timestamp::now().strftime("%FT%TZ").to_string();
        let about = event.about;
        let object = json!({
            "metadata": {
                "generateName": format!("{}-", about.name.as_deref().unwrap_or(FIELD_MANAGER)),
            },
            "involvedObject": about, "reason": event.reason, "message": event.message,
            "type": if event.warning { "Warning" } else { "Normal" },
            "source": {"component": FIELD_MANAGER}, "firstTimestamp": now, "lastTimestamp": now,
            "count": 1,
        });
        // Kubernetes keeps Events about nodes in `default`.
        let path = collection_path::<core::Event>(about.namespace.as_deref().or(Some("default")));
        if let Err(error) = self.write::<Value>(Method::POST, &path, &object).await {
            tracing::warn!(%error, "cannot record an Event");
        }
    }

    async fn write<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<T, Error> {
        if self.rate_limited {
            self.kube.0.write_rate.until_ready().await;
        }
        self.permit.check()?;
        let media_type = if method == Method::PATCH && body.is_array() {
            "application/json-patch+json"
        } else if method == Method::PATCH {
            "application/merge-patch+json"
        } else {
            "application/json"
        };
        let uri = format!("{path}?fieldManager={FIELD_MANAGER}");
        let request =
            http::Request::builder().method(method).uri(uri).header(CONTENT_TYPE, media_type);
        let reply = self.kube.send(request, body.to_string().into_bytes()).await?;
        // A proxy's own 200 does not show that anything was stored.
        from_json::<Typed>(&reply)?;
        from_json(&reply)
    }
}

/// The API server takes an empty precondition for none.
fn required(precondition: &str) -> Result<&str, Error> {
    if precondition.is_empty() {
        Err(Error::Setup("a write lacks its precondition".to_owned()))
    } else {
        Ok(precondition)
    }
}

impl Event {
    /// A normal Event. `kubectl describe` finds it by the object's `uid`. By custom, `reason` is in
    /// UpperCamelCase.
    pub fn about<K: Object>(
        namespace: Option<&str>,
        name: &str,
        uid: &str,
        reason: &str,
        message: &str,
    ) -> Self {
        let about = ObjectReference {
            api_version: Some(K::api_version(&()).into_owned()),
            kind: Some(K::kind(&()).into_owned()),
            namespace: namespace.map(str::to_owned),
            name: Some(name.to_owned()),
            uid: Some(uid.to_owned()),
            ..ObjectReference::default()
        };
        Self {
            about,
            reason: reason.to_owned(),
            message: message.chars().take(MAX_EVENT_MESSAGE_CHARS).collect(),
            warning: false,
        }
    }

    /// The same Event, as a warning.
    #[must_use]
    pub fn warning(self) -> Self {
        Self { warning: true, ..self }
    }
}
