//! What a search cluster holds once people have used it for a while.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Search, step, wait_for, wait_until};

/// As many as a fresh Elasticsearch and Kibana create.
const HIDDEN_INDICES: usize = 36;
const EVERYWHERE_INDICES: usize = 3;
const LOG_DAYS: usize = 3;
const REPOSITORY: &str = "/_snapshot/estate";
const KEEP_ALIVE: &str = "30m";

/// A snapshot that has begun.
pub struct SlowSnapshot {
    search: Search,
    index: String,
    documents: u64,
}

/// A scroll of which one page has been read.
pub struct Scroll {
    search: Search,
    id: Value,
    total: u64,
    read: u64,
}

impl Search {
    /// Adds what an ordinary cluster has beside its own indices, and waits until it is green:
    /// - awareness of `zone`, which alternates between `zone-0` and `zone-1` from node to node;
    /// - 36 hidden indices `.internal-N` with `auto_expand_replicas: 0-1`;
    /// - 3 hidden indices `.lookup-N` with `0-all`;
    /// - 3 indices `logs-2026.01.0N` with one shard and no replica;
    /// - the data stream `events`, with one replica where there is a node for it.
    pub fn add_estate(&self) -> Result<()> {
        let awareness = json!({"cluster.routing.allocation.awareness.attributes": "zone"});
        self.put("/_cluster/settings", &json!({"persistent": awareness}))?;
        let hidden = |range| json!({"hidden": true, "auto_expand_replicas": range});
        for number in 0..HIDDEN_INDICES {
            self.create_quickly(&format!(".internal-{number}"), hidden("0-1"))?;
        }
        for number in 0..EVERYWHERE_INDICES {
            self.create_quickly(&format!(".lookup-{number}"), hidden("0-all"))?;
        }
        for day in 1..=LOG_DAYS {
            let index = format!("logs-2026.01.{day:02}");
            self.create_quickly(&index, json!({"number_of_replicas": 0}))?;
            self.post(&format!("/{index}/_doc?refresh"), &json!({}))?;
        }
        let has_second_node = self.get("/_cluster/health")?["number_of_data_nodes"] != 1;
        let settings = json!({"number_of_replicas": u8::from(has_second_node)});
        let template = json!({
            "index_patterns": ["events"], "data_stream": {}, "template": {"settings": settings},
        });
        self.put("/_index_template/events", &template)?;
        self.post("/events/_doc?refresh", &json!({"@timestamp": "2026-01-01T00:00:00Z"}))?;
        step("the search cluster has its hidden indices, logs and data stream");
        self.wait_for_green()
    }

    fn create_quickly(&self, index: &str, mut settings: Value) -> Result<()> {
        settings["unassigned.node_left.delayed_timeout"] = 0.into();
        let path = format!("/{index}?wait_for_active_shards=0");
        self.put(&path, &json!({"settings": settings})).map(drop)
    }

    /// Begins a snapshot of one index, throttled so that its largest shard takes about `seconds`.
    /// The index needs a few megabytes for that. A cluster takes one such snapshot.
    pub fn slow_snapshot(&self, index: &str, seconds: u64) -> Result<SlowSnapshot> {
        self.request("POST", &format!("/{index}/_flush")).send()?.ok()?;
        let shards = self.get(&format!("/_cat/shards/{index}?format=json&bytes=b&h=store"))?;
        let sizes = shards.as_array().into_iter().flatten();
        let largest = sizes.filter_map(|shard| shard["store"].as_str()?.parse::<u64>().ok()).max();
        let rate = largest.context("the index has no shard")? / seconds;
        let settings =
            json!({"location": "estate", "max_snapshot_bytes_per_sec": format!("{rate}b")});
        self.put(REPOSITORY, &json!({"type": "fs", "settings": settings}))?;
        let documents = self.count(index)?;
        let request = json!({"indices": index, "include_global_state": false});
        self.put(&format!("{REPOSITORY}/slow"), &request)?;
        let snapshot = SlowSnapshot { search: self.clone(), index: index.to_owned(), documents };
        wait_until("a slow snapshot runs", 60, || snapshot.is_running())?;
        Ok(snapshot)
    }

    /// Opens a scroll over a whole index. `preference` chooses its copies, as `_primary` does.
    pub fn open_scroll(&self, index: &str, preference: &str) -> Result<Scroll> {
        let query = json!({"size": 100, "_source": false, "track_total_hits": true});
        let path = format!("/{index}/_search?scroll={KEEP_ALIVE}&preference={preference}");
        let mut page = self.post(&path, &query)?;
        let total = page["hits"]["total"]["value"].as_u64().context("no total")?;
        let read = hits(&page)?;
        ensure!(read < total, "{index} fits on one page");
        Ok(Scroll { search: self.clone(), id: page["_scroll_id"].take(), total, read })
    }

    fn count(&self, index: &str) -> Result<u64> {
        self.get(&format!("/{index}/_count"))?["count"].as_u64().context("no count")
    }
}

impl SlowSnapshot {
    fn state(&self) -> Result<Value> {
        Ok(self.search.get(&format!("{REPOSITORY}/slow"))?["snapshots"][0].take())
    }

    /// Whether it is still being taken.
    pub fn is_running(&self) -> Result<bool> {
        Ok(self.state()?["state"] == "IN_PROGRESS")
    }

    /// Waits for its end, restores it under another name, counts the documents and deletes that
    /// copy again.
    pub fn is_restorable(&self) -> Result<()> {
        wait_until("the snapshot has ended", 900, || Ok(!self.is_running()?))?;
        let state = self.state()?;
        ensure!(state["state"] == "SUCCESS", "the snapshot is spoilt: {state}");
        let request = json!({
            "rename_pattern": ".+", "rename_replacement": "restored", "include_aliases": false,
            "index_settings": {"index.number_of_replicas": 0, "index.hidden": true},
        });
        self.search.post(&format!("{REPOSITORY}/slow/_restore"), &request)?;
        wait_for(&format!("the snapshot of {} restores whole", self.index), 300, || {
            let restored = self.search.count("restored")?;
            ensure!(restored >= self.documents, "{restored} of {} documents", self.documents);
            Ok(())
        })?;
        self.search.request("DELETE", "/restored").send()?.ok().map(drop)
    }
}

impl Scroll {
    /// Reads the other pages and closes the scroll. It fails if a shard does, or a hit is missing.
    pub fn is_whole(mut self) -> Result<()> {
        loop {
            let request = json!({"scroll": KEEP_ALIVE, "scroll_id": self.id});
            match hits(&self.search.post("/_search/scroll", &request)?)? {
                0 => break,
                more => self.read += more,
            }
        }
        let close = self.search.request("DELETE", "/_search/scroll");
        close.json(&json!({"scroll_id": self.id})).send()?.ok()?;
        ensure!(self.read == self.total, "the scroll gave {} of {} hits", self.read, self.total);
        step(format!("the scroll gave all {} hits", self.total));
        Ok(())
    }
}

fn hits(page: &Value) -> Result<u64> {
    ensure!(page["_shards"]["failed"] == 0, "a shard failed: {}", page["_shards"]);
    Ok(page["hits"]["hits"].as_array().context("no hits")?.len() as u64)
}
