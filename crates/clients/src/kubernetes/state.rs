//! Small records that outlive the process, one ConfigMap each.

use k8s_openapi::api::core::v1::ConfigMap;
use leadsman_control::{Controller, DisruptionLock, Pause, Pauses};
use serde::{Serialize, de::DeserializeOwned};

#[cfg(feature = "act")]
use super::KubeWriter;
use super::{Kube, Query};
use crate::Error;

const KIND_LABEL: &str = "leadsman/state";
const MAX_CONFIG_MAP_NAME_BYTES: usize = 253;

/// A kind of record.
pub trait Stored: Serialize + DeserializeOwned + Clone + PartialEq {
    /// One lower-case word, which goes into the ConfigMap's name.
    const KIND: &'static str;
    /// The format that this release writes.
    const VERSION: u32;

    /// Reads a format below [`VERSION`](Self::VERSION).
    fn migrate(version: u32, _json: &str) -> Result<Self, String> {
        Err(format!("no release wrote format {version}"))
    }
}

/// Named after a data set, a rollout or both.
impl Stored for Pauses {
    const KIND: &'static str = "hold";
    const VERSION: u32 = 1;
}

/// The same record, for a data set and a rollout of that name alike.
impl Stored for Pause {
    const KIND: &'static str = "hold";
    const VERSION: u32 = 1;
}

/// Named after a search cluster.
impl Stored for DisruptionLock {
    const KIND: &'static str = "budget";
    const VERSION: u32 = 1;
}

/// The records in one namespace. Reads go to the API server, never to a cache.
#[derive(Clone, Debug)]
pub struct Store {
    kube: Kube,
    namespace: String,
}

/// A record as it was read. Saving it fails with a conflict if anyone has written it since. A
/// record that cannot be read gives no `Entry`, so it cannot be overwritten.
#[derive(Clone, Debug)]
pub struct Entry<T> {
    name: String,
    stored: Option<(T, String)>,
}

impl<T> Entry<T> {
    /// The name of what the record is about.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The record, if there is one.
    pub fn value(&self) -> Option<&T> {
        self.stored.as_ref().map(|(value, _)| value)
    }

    /// Its ConfigMap's `resourceVersion`, if there is one.
    pub fn revision(&self) -> Option<&str> {
        self.stored.as_ref().map(|(_, revision)| revision.as_str())
    }
}

impl Store {
    /// The store in `namespace`.
    pub fn new(kube: &Kube, namespace: &str) -> Self {
        Self { kube: kube.clone(), namespace: namespace.to_owned() }
    }

    /// The cluster that it is in.
    pub fn kube(&self) -> &Kube {
        &self.kube
    }

    /// Where it is. This also names the install, in the marks on nodes and workloads.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The record about `name`.
    pub async fn load<T: Stored>(&self, name: &str) -> Result<Entry<T>, Error> {
        match self
            .kube
            .get::<ConfigMap>(Some(&self.namespace), &config_map_name(T::KIND, name))
            .await?
        {
            Some(config_map) => open(&config_map),
            None => Ok(Entry { name: name.to_owned(), stored: None }),
        }
    }

    /// Every record of a kind, each with its own outcome. This is a list request: keep it out of
    /// the steady state.
    pub async fn load_all<T: Stored>(&self) -> Result<Vec<Result<Entry<T>, Error>>, Error> {
        Ok(self.kube.list(&self.query::<T>()).await?.iter().map(open).collect())
    }

    /// A cache of every record of a kind, for finding those that nothing looks after.
    pub fn watch<T: Stored + Send + Sync + 'static>(
        &self,
    ) -> super::Cache<Result<Entry<T>, Error>> {
        self.kube.watch(self.query::<T>(), |config_map| Some(open(&config_map)))
    }

    /// What people have asked of the data set or rollout `name` with `pause` and `resume`.
    pub async fn pause(&self, job: Controller, name: &str) -> Result<Pause, Error> {
        Ok(self.load::<Pauses>(name).await?.value().map(|it| it.of(job)).unwrap_or_default())
    }

    /// Who may take capacity from the search cluster `cluster` now.
    pub async fn disruption_lock(&self, cluster: &str) -> Result<DisruptionLock, Error> {
        Ok(self.load::<DisruptionLock>(cluster).await?.value().cloned().unwrap_or_default())
    }

    /// The pause of `name`, without telling a data set from a rollout.
    #[deprecated(note = "use `pause`, which tells a data set from a rollout of the same name")]
    pub async fn hold(&self, name: &str) -> Result<Pause, Error> {
        Ok(self.load::<Pause>(name).await?.value().copied().unwrap_or_default())
    }

    /// The former name of [`disruption_lock`](Self::disruption_lock).
    #[deprecated(note = "renamed to `disruption_lock`")]
    pub async fn budget(&self, cluster: &str) -> Result<DisruptionLock, Error> {
        self.disruption_lock(cluster).await
    }

    fn query<T: Stored>(&self) -> Query<ConfigMap> {
        Query::within(&self.namespace).labels(format!("{KIND_LABEL}={}", T::KIND))
    }
}

#[cfg(feature = "act")]
impl Store {
    /// Stores `value` and brings `entry` up to date. An unchanged value costs no request.
    pub async fn save<T: Stored>(
        &self,
        writer: &KubeWriter,
        entry: &mut Entry<T>,
        value: T,
    ) -> Result<(), Error> {
        if entry.value() == Some(&value) {
            return Ok(());
        }
        let mut config_map = seal(&entry.name, &value)?;
        config_map.metadata.namespace = Some(self.namespace.clone());
        config_map.metadata.resource_version = entry.revision().map(str::to_owned);
        let written = if entry.stored.is_some() {
            writer.replace(&config_map).await
        } else {
            writer.create(&config_map).await
        };
        entry.stored = Some((value, written?.metadata.resource_version.unwrap_or_default()));
        Ok(())
    }

    /// Deletes the record, unless it has changed.
    pub async fn remove<T: Stored>(
        &self,
        writer: &KubeWriter,
        entry: Entry<T>,
    ) -> Result<(), Error> {
        let Some(revision) = entry.revision() else { return Ok(()) };
        writer
            .delete::<ConfigMap>(
                Some(&self.namespace),
                &config_map_name(T::KIND, &entry.name),
                revision,
            )
            .await
    }

    /// Reads, changes and stores a record, starting again after a conflict. With
    /// [`DisruptionLock::claim`] or [`DisruptionLock::release`] as the change, this takes or frees
    /// a disruption lock.
    pub async fn update<T: Stored + Default, R>(
        &self,
        writer: &KubeWriter,
        name: &str,
        mut change: impl FnMut(&mut T) -> R,
    ) -> Result<R, Error> {
        let mut attempts_left = 5;
        loop {
            let mut entry = self.load::<T>(name).await?;
            let before = entry.value().cloned().unwrap_or_default();
            let mut value = before.clone();
            let result = change(&mut value);
            if value == before {
                return Ok(result);
            }
            match self.save(writer, &mut entry, value).await {
                Err(error) if error.is_conflict() && attempts_left > 0 => attempts_left -= 1,
                saved => return saved.map(|()| result),
            }
        }
    }
}

/// Reads a record from its ConfigMap.
pub fn open<T: Stored>(config_map: &ConfigMap) -> Result<Entry<T>, Error> {
    let meta = &config_map.metadata;
    let unusable = |cause: String| {
        let [namespace, name] =
            [&meta.namespace, &meta.name].map(|part| part.as_deref().unwrap_or_default());
        Error::UnusableState(format!(
            "the stored state in ConfigMap {namespace}/{name} {cause}; it is left as it is"
        ))
    };
    let corrupt = |cause: String| unusable(format!("is corrupt ({cause})"));
    let field = |key: &str| {
        config_map
            .data
            .as_ref()
            .and_then(|data| data.get(key))
            .ok_or_else(|| corrupt(format!("no key `{key}`")))
    };
    let version: u32 =
        field("version")?.parse().map_err(|_| corrupt("`version` is no number".to_owned()))?;
    let value = match version.cmp(&T::VERSION) {
        std::cmp::Ordering::Greater => {
            return Err(unusable(format!(
                "has format {version}, from a newer release; this one reads up to {}",
                T::VERSION
            )));
        }
        std::cmp::Ordering::Equal => {
            serde_json::from_str(field("state")?).map_err(|error| error.to_string())
        }
        std::cmp::Ordering::Less => T::migrate(version, field("state")?),
    };
    let revision = meta.resource_version.clone().unwrap_or_default();
    Ok(Entry { name: field("name")?.clone(), stored: Some((value.map_err(corrupt)?, revision)) })
}

#[cfg(feature = "act")]
fn seal<T: Stored>(name: &str, value: &T) -> Result<ConfigMap, Error> {
    let state = serde_json::to_string(value)
        .map_err(|error| Error::Setup(format!("cannot store the state: {error}")))?;
    let mut config_map = ConfigMap::default();
    let labels = [("app.kubernetes.io/managed-by", super::FIELD_MANAGER), (KIND_LABEL, T::KIND)];
    let data = [("version", T::VERSION.to_string()), ("name", name.to_owned()), ("state", state)];
    config_map.metadata.name = Some(config_map_name(T::KIND, name));
    config_map.metadata.labels =
        Some(labels.map(|(key, value)| (key.to_owned(), value.to_owned())).into());
    config_map.data = Some(data.map(|(key, value)| (key.to_owned(), value)).into());
    Ok(config_map)
}

/// Any other byte is spelt as a dot and its hex digits, so that two names never share a ConfigMap.
/// A name that this makes too long is spelt in hex digits alone.
fn config_map_name(kind: &str, name: &str) -> String {
    let plain = |at: usize, byte: u8| {
        byte.is_ascii_lowercase()
            || byte.is_ascii_digit()
            || (byte == b'-' && name.as_bytes().get(at + 1).is_some_and(u8::is_ascii_alphanumeric))
    };
    let spelt = name.bytes().enumerate().map(|(at, byte)| {
        if plain(at, byte) { char::from(byte).into() } else { format!("x.{byte:02x}") }
    });
    let readable = format!("leadsman-{kind}-{}", spelt.collect::<String>());
    if readable.len() <= MAX_CONFIG_MAP_NAME_BYTES {
        return readable;
    }
    let digits: Vec<String> = name.bytes().map(|byte| format!("{byte:02x}")).collect();
    format!("leadsman-{kind}.{}", digits.concat())
}

#[cfg(test)]
mod tests {
    use leadsman_control::Claimant;

    use super::*;

    fn stored(version: &str, state: &str) -> ConfigMap {
        let metadata =
            serde_json::json!({"namespace": "ops", "name": "leadsman-x", "resourceVersion": "7"});
        let data = serde_json::json!({"version": version, "name": "search", "state": state});
        serde_json::from_value(serde_json::json!({"metadata": metadata, "data": data})).unwrap()
    }

    #[test]
    fn format_1_of_a_budget_and_of_a_hold_opens() {
        let budget = open::<DisruptionLock>(&stored(
            "1",
            r#"{"holder":{"controller":"es-scaling","name":"products"}}"#,
        ))
        .unwrap();
        assert_eq!(
            budget.value().unwrap().holder(),
            Some(&Claimant::new(Controller::EsScaling, "products"))
        );
        let hold = open::<Pause>(&stored(
            "1",
            r#"{"paused":true,"until":"2026-03-01T09:00:00Z","resumes":2}"#,
        ))
        .unwrap();
        let hold = hold.value().unwrap();
        assert_eq!(
            (hold.is_paused("2026-03-01T08:59Z".parse().unwrap()), hold.resumes()),
            (true, 2)
        );
    }

    #[test]
    fn corrupt_and_newer_state_is_refused_by_name() {
        let refusal =
            |version, state| open::<Pause>(&stored(version, state)).unwrap_err().to_string();
        assert!(refusal("2", "{}").contains("ops/leadsman-x has format 2, from a newer release"));
        for (version, state) in [("1", "{\"paused\":tr"), ("1", "{}"), ("one", "{}"), ("0", "{}")] {
            assert!(
                refusal(version, state).contains("ops/leadsman-x is corrupt"),
                "{version} {state}"
            );
        }
    }

    #[test]
    fn any_name_gives_a_valid_config_map_name_of_its_own() {
        assert_eq!(config_map_name("hold", "kubelet-1-34"), "leadsman-hold-kubelet-1-34");
        assert_eq!(config_map_name("hold", "A_b-"), "leadsman-hold-x.41x.5fbx.2d");
        let names = ["検索".repeat(10), "索検".repeat(10), "A".repeat(63), "A".repeat(62)];
        let spelt = names.map(|name| config_map_name("scaling", &name));
        assert!(spelt.iter().all(|name| name.len() <= MAX_CONFIG_MAP_NAME_BYTES), "{spelt:?}");
        assert_eq!(spelt.iter().collect::<std::collections::HashSet<_>>().len(), 4);
    }
}
