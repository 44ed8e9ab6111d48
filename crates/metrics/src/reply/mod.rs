//! Turns a reply into series as it arrives.

mod failed;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

pub(crate) use self::failed::{Failed, Parts};
use crate::endpoint::{Endpoint, NODE_SHARDS, TASKS};
use crate::json::Json;
use crate::splitter::{List, Splitter};
use crate::table::{Columns, MAX_ROWS, TOO_MANY};
use crate::tables::{node_identity, settings, snapshots};
use crate::text::{Fragment, Labels, SeriesWriter};

pub(crate) struct Reader {
    splitter: Splitter,
    found: Found,
}

/// What a whole reply gave.
pub(crate) struct Parsed {
    pub(crate) series: Arc<[Fragment]>,
    /// The requests that it leads to.
    pub(crate) further: Vec<Endpoint>,
    pub(crate) failed: Option<Failed>,
}

/// What the reply has given so far.
struct Found {
    endpoint: Endpoint,
    labels: Labels,
    /// For each of the endpoint's tables.
    columns: Vec<Columns>,
    /// A repeated key counts once.
    seen: HashSet<String>,
    /// By node, action or index.
    counts: BTreeMap<String, f64>,
    read_only_indices: u32,
}

impl Reader {
    pub(crate) fn new(endpoint: Endpoint, labels: Labels) -> Self {
        Self {
            splitter: Splitter::new(endpoint.list()),
            found: Found {
                columns: endpoint.tables().iter().map(Columns::new).collect(),
                endpoint,
                labels,
                seen: HashSet::new(),
                counts: BTreeMap::new(),
                read_only_indices: 0,
            },
        }
    }

    pub(crate) fn push(&mut self, chunk: &[u8]) -> Result<(), String> {
        self.splitter.push(chunk, &mut |key, member| self.found.add_member(key, member))
    }

    /// Writes the series, or says why this is not the reply asked for. A reply that names the
    /// cluster takes its labels from `relabel`.
    pub(crate) fn finish(self, relabel: impl FnOnce(Json<'_>) -> Labels) -> Result<Parsed, String> {
        let Self { splitter, mut found } = self;
        let rest = splitter.finish(&mut |key, member| found.add_member(key, member))?;
        let reply = Json::parse(&rest).map_err(|error| format!("it is not valid JSON: {error}"))?;
        if found.endpoint.names_the_cluster() {
            found.labels = relabel(reply);
        }
        let failed = Failed::read(&found.endpoint, reply);
        let mut out = SeriesWriter::default();
        if let Err(error) = found.write(reply, &mut out) {
            return Err(match failed.and_then(|failed| failed.cause) {
                Some(cause) if error == node_identity::NO_NODE => {
                    format!("no node answered: {cause}")
                }
                _ => error,
            });
        }
        let mut further = Vec::new();
        if found.endpoint == Endpoint::Repositories {
            let names = reply.entries().into_iter().map(|(name, _)| name.into_owned());
            further.extend(names.map(|repository| Endpoint::Snapshots { repository }));
        }
        Ok(Parsed { series: out.finish(), further, failed })
    }
}

impl Found {
    fn add_member(&mut self, key: Option<&str>, member: Json<'_>) -> Result<(), String> {
        let Some(key) = key else {
            if self.endpoint == Endpoint::NodeShards && member.get("state").is("STARTED") {
                self.count(member.get("node"))?;
            }
            return Ok(());
        };
        if !self.seen.insert(key.to_owned()) {
            return Ok(());
        }
        if self.seen.len() > MAX_ROWS {
            return Err(TOO_MANY.to_owned());
        }
        match self.endpoint {
            Endpoint::IndexSettings if member.get(settings::READ_ONLY_BLOCK).is("true") => {
                self.read_only_indices += 1;
            }
            Endpoint::IndexMappings => {
                self.counts.extend(settings::mapped_fields(member).map(|n| (key.to_owned(), n)));
            }
            _ => {}
        }
        self.columns.iter_mut().try_for_each(|it| it.add_member(&self.labels, key, member))
    }

    fn count(&mut self, name: Json<'_>) -> Result<(), String> {
        if let Some(name) = name.text() {
            *self.counts.entry(name.into_owned()).or_default() += 1.0;
        }
        if self.counts.len() > MAX_ROWS { Err(TOO_MANY.to_owned()) } else { Ok(()) }
    }

    fn write(&mut self, reply: Json<'_>, out: &mut SeriesWriter) -> Result<(), String> {
        // Some proxies answer anything with 200 and JSON of their own. Other replies may rightly be
        // empty.
        match &self.endpoint {
            Endpoint::Info if reply.get("version.number").is_absent() => {
                return Err("it names no version".to_owned());
            }
            Endpoint::Health if reply.get("number_of_nodes").is_absent() => {
                return Err("it is not a cluster's health".to_owned());
            }
            Endpoint::Nodes => node_identity::write(reply, &self.labels, out)?,
            Endpoint::NodeShards => out.write(NODE_SHARDS, self.counts_by("node")),
            Endpoint::Tasks => {
                for task in reply.get("tasks").items() {
                    self.count(task.get("action"))?;
                }
                out.write(TASKS, self.counts_by("action"));
            }
            Endpoint::IndexSettings => {
                out.write_one(settings::READ_ONLY, &self.labels, f64::from(self.read_only_indices));
            }
            Endpoint::IndexMappings => out.write(settings::FIELDS, self.counts_by("index")),
            Endpoint::ClusterSettings => settings::write_cluster(reply, &self.labels, out),
            Endpoint::Snapshots { repository } => {
                snapshots::write(reply, &self.labels.with("repository", repository), out);
            }
            _ => {}
        }
        for mut columns in std::mem::take(&mut self.columns) {
            if self.endpoint.list() == List::None {
                columns.add_all(&self.labels, reply)?;
            }
            columns.write(out);
        }
        if out.is_empty() && self.is_foreign(reply) {
            return Err("it is not what was asked for".to_owned());
        }
        Ok(())
    }

    fn counts_by(&self, label: &'static str) -> impl Iterator<Item = (String, f64)> {
        self.counts.iter().map(move |(name, count)| (self.labels.with(label, name).text(), *count))
    }

    /// Whether the reply has something, but nothing that belongs in it.
    fn is_foreign(&self, reply: Json<'_>) -> bool {
        let own: &[&str] = match self.endpoint {
            Endpoint::Indices | Endpoint::Shards | Endpoint::IlmIndices => &["indices", "_shards"],
            Endpoint::ClusterSettings => &["defaults", "persistent", "transient"],
            Endpoint::DataStreams => &["data_streams", "_shards"],
            Endpoint::Tasks => &["tasks", "node_failures"],
            _ => return false,
        };
        let entries = reply.entries();
        !entries.is_empty() && !entries.iter().any(|(key, _)| own.contains(&&**key))
    }
}

/// Reads a reply that is already whole.
#[cfg(any(test, feature = "sim"))]
pub(crate) fn read(endpoint: Endpoint, labels: &Labels, reply: &[u8]) -> Result<Parsed, String> {
    let mut reader = Reader::new(endpoint, labels.clone());
    reply.chunks(61).try_for_each(|chunk| reader.push(chunk))?;
    reader.finish(|_| labels.clone())
}
