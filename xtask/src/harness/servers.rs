//! Real Prometheus and nginx, and certificates for them.

use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::json;

use super::{Lab, Process, Run, Sample, Tool, http, wait_for};

/// A Prometheus server.
pub struct Prometheus {
    _process: Process,
}

impl Prometheus {
    /// Its address.
    pub const URL: &str = "http://127.0.0.1:9090";

    /// The series of an instant query.
    pub fn query(&self, query: &str) -> Result<Vec<Sample>> {
        let reply =
            http::get(&format!("{}/api/v1/query?query={}", Self::URL, http::encode(query)))?
                .ok()?
                .json()?;
        let rows = reply["data"]["result"].as_array().context("the result is not a vector")?;
        rows.iter()
            .map(|row| {
                let value = row["value"][1].as_str().context("no value")?.parse()?;
                let mut sample = Sample {
                    name: String::new(),
                    labels: serde_json::from_value(row["metric"].clone())?,
                    value,
                };
                sample.name = sample.labels.remove("__name__").unwrap_or_default();
                Ok(sample)
            })
            .collect()
    }
}

/// A private authority, and a certificate from it that is good for a server on 127.0.0.1 and for a
/// client.
pub struct Certificates {
    /// The authority's certificate.
    pub ca: PathBuf,
    /// The certificate.
    pub cert: PathBuf,
    /// Its key.
    pub key: PathBuf,
}

impl Lab {
    /// Starts Prometheus with these URLs, such as `http://127.0.0.1:9114`, as the job `leadsman`,
    /// scraped each second.
    pub fn prometheus(&self, targets: &[&str]) -> Result<Prometheus> {
        self.prometheus_every("1s", targets)
    }

    /// The same, with another time between scrapes.
    pub fn prometheus_every(&self, interval: &str, targets: &[&str]) -> Result<Prometheus> {
        let targets: Vec<_> = targets.iter().map(|url| url.trim_start_matches("http://")).collect();
        let job = json!({"job_name": "leadsman", "static_configs": [{"targets": targets}]});
        self.prometheus_with(interval, &[job])
    }

    /// Starts Prometheus with these entries of `scrape_configs`.
    pub fn prometheus_with(
        &self,
        interval: &str,
        jobs: &[serde_json::Value],
    ) -> Result<Prometheus> {
        self.require(Tool::Prometheus)?;
        let config = json!({"global": {"scrape_interval": interval}, "scrape_configs": jobs});
        let mut command = Command::new("prometheus");
        command.arg("--config.file").arg(self.write("prometheus.yaml", config.to_string())?);
        command
            .arg("--storage.tsdb.path")
            .arg(self.path("prometheus"))
            .arg("--web.listen-address=127.0.0.1:9090");
        let process = self.spawn("prometheus", &mut command)?;
        wait_for("Prometheus is ready", 120, || {
            http::get(&format!("{}/-/ready", Prometheus::URL))?.ok()
        })?;
        Ok(Prometheus { _process: process })
    }

    /// Starts nginx with this inside its `http` block, and waits until it listens on the port.
    pub fn nginx(&self, port: u16, http_block: &str) -> Result<Process> {
        self.require(Tool::Nginx)?;
        let name = format!("nginx-{port}");
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {kind};"));
        let config = format!(
            "daemon off; master_process off; user root; pid nginx.pid; error_log stderr;\nevents \
             {{ worker_connections 4096; }}\nhttp {{ access_log off; {}\n{http_block}\n}}\n",
            temporary.join(" ")
        );
        let config = self.write(&format!("{name}/nginx.conf"), config)?;
        let mut command = Command::new("nginx");
        let process = self.spawn(
            &name,
            command.args(["-e", "stderr", "-p"]).arg(self.path(&name)).arg("-c").arg(config),
        )?;
        wait_for("nginx listens", 60, || Ok(TcpStream::connect(("127.0.0.1", port))?))?;
        Ok(process)
    }

    /// Makes new certificates in scratch files that start with `name`, replacing any from an
    /// earlier call.
    pub fn certificates(&self, name: &str) -> Result<Certificates> {
        let [ca, ca_key, cert, key] =
            ["ca.crt", "ca.key", "crt", "key"].map(|end| self.path(&format!("{name}.{end}")));
        let request = |subject: &str, cert: &PathBuf, key: &PathBuf| {
            let mut openssl = Command::new("openssl");
            openssl.args(
                "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split(' '),
            );
            openssl.args(["-subj", subject]).arg("-out").arg(cert).arg("-keyout").arg(key);
            openssl
        };
        request(&format!("/CN={name}-ca"), &ca, &ca_key).text()?;
        request(&format!("/CN={name}"), &cert, &key)
            .args([
                "-addext",
                "subjectAltName=IP:127.0.0.1,DNS:localhost",
                "-addext",
                "basicConstraints=CA:FALSE",
            ])
            .arg("-CA")
            .arg(&ca)
            .arg("-CAkey")
            .arg(&ca_key)
            .text()?;
        Ok(Certificates { ca, cert, key })
    }
}
