//! Real OpenSearch: a client for any cluster, and nodes on the lab's loopback.

use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::{Lab, Run, Tool, http, step, wait_for};

/// A client of a search cluster. Any status but 2xx is an error.
#[derive(Clone, Debug)]
pub struct Search {
    /// Its address, with no slash at the end.
    pub url: String,
}

impl Search {
    /// A client of the cluster at this address.
    pub fn at(url: &str) -> Self {
        Self { url: url.to_owned() }
    }

    /// Starts a request to a path, for what the other methods do not cover.
    pub fn request(&self, method: &str, path: &str) -> http::Request {
        http::request(method, &format!("{}{path}", self.url))
    }

    /// GETs a path such as `/_cluster/health`.
    pub fn get(&self, path: &str) -> Result<Value> {
        self.request("GET", path).send()?.ok()?.json()
    }

    /// PUTs JSON.
    pub fn put(&self, path: &str, body: &Value) -> Result<Value> {
        self.request("PUT", path).json(body).send()?.ok()?.json()
    }

    /// POSTs JSON.
    pub fn post(&self, path: &str, body: &Value) -> Result<Value> {
        self.request("POST", path).json(body).send()?.ok()?.json()
    }

    /// Waits until exactly this many nodes, of any role, are in the cluster.
    pub fn wait_for_nodes(&self, nodes: u64) -> Result<()> {
        self.wait_for_health(&format!("the search cluster has {nodes} nodes"), |health| {
            health["number_of_nodes"] == nodes
        })
    }

    /// Waits until the cluster is green and no shard is moving.
    pub fn wait_for_green(&self) -> Result<()> {
        self.wait_for_health("the search cluster is green", |health| {
            health["status"] == "green" && health["relocating_shards"] == 0
        })
    }

    fn wait_for_health(&self, what: &str, wanted: impl Fn(&Value) -> bool) -> Result<()> {
        wait_for(what, 600, || {
            let health =
                self.request("GET", "/_cluster/health").timeout(10).send()?.ok()?.json()?;
            ensure!(wanted(&health), "{health}");
            Ok(())
        })
    }
}

/// OpenSearch on loopback. Node N is `search-N` at `127.0.1.N:9200`; node 1 is the manager, and all
/// hold data.
pub struct SearchNodes {
    lab: Lab,
    major: u8,
    stock: bool,
    client: Search,
}

impl Lab {
    /// Starts OpenSearch 2 or 3 on loopback, and waits for the cluster to form.
    pub fn search(&self, major: u8, nodes: u64) -> Result<SearchNodes> {
        let search = self.search_unstarted(major);
        step(format!("starting OpenSearch {major}"));
        search.script()?.args(["up", &nodes.to_string()]).run()?;
        step("OpenSearch is up");
        Ok(search)
    }

    /// The same with no node yet, for a scenario that starts each in its own way.
    pub fn search_unstarted(&self, major: u8) -> SearchNodes {
        SearchNodes {
            lab: self.clone(),
            major,
            stock: false,
            client: Search::at("http://127.0.1.1:9200"),
        }
    }
}

impl SearchNodes {
    /// Nodes started from now on have every module, Painless and ingest among them, at four times
    /// the cost.
    pub fn stock(self) -> Self {
        Self { stock: true, ..self }
    }

    fn script(&self) -> Result<Command> {
        self.lab.require(if self.major == 2 { Tool::OpenSearch2 } else { Tool::OpenSearch3 })?;
        let mut script = self.lab.script("search");
        script
            .env("SEARCH_MAJOR", self.major.to_string())
            .envs(self.stock.then_some(("SEARCH_STOCK", "1")));
        Ok(script)
    }

    /// Starts a node with these JVM options after the usual ones, without waiting for it to join.
    pub fn start(&self, node: u8, jvm_options: &[&str]) -> Result<()> {
        self.script()?.args(["start", &node.to_string()]).args(jvm_options).run()
    }

    /// Stops a node cleanly. Its data stays.
    pub fn stop(&self, node: u8) -> Result<()> {
        self.script()?.args(["stop", &node.to_string()]).run()
    }

    /// Signals a node: `KILL`, `STOP`, `CONT`.
    pub fn signal(&self, node: u8, signal: &str) -> Result<()> {
        self.script()?.args(["signal", &node.to_string(), signal]).run()
    }

    /// A node's configuration directory.
    pub fn config_folder(&self, node: u8) -> PathBuf {
        self.lab.state().join(format!("search/{node}/config"))
    }

    /// A folder that the nodes accept for a snapshot repository.
    pub fn snapshot_folder(&self) -> PathBuf {
        self.lab.state().join("search/snapshots")
    }

    /// Kills every node and removes the data, so that another cluster can take the addresses.
    pub fn down(self) -> Result<()> {
        self.script()?.arg("down").run()
    }
}

impl Deref for SearchNodes {
    type Target = Search;

    fn deref(&self) -> &Search {
        &self.client
    }
}
