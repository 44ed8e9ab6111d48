use std::{
    fs,
    io::{self, BufRead, BufReader, Lines, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    process::{Child, ChildStderr, Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::leadsman;

struct Server {
    child: Child,
    log: Lines<BufReader<ChildStderr>>,
    address: String,
}

impl Server {
    fn start(config: &Path) -> Self {
        let mut command = leadsman("--log.format json --web.listen-address 127.0.0.1:0 --config");
        let mut child = command.arg(config).stderr(Stdio::piped()).spawn().unwrap();
        let log = BufReader::new(child.stderr.take().unwrap()).lines();
        let mut server = Self { child, log, address: String::new() };
        server.address = server.logs("started")["address"].as_str().unwrap().to_owned();
        server
    }

    /// The next line that has this message.
    fn logs(&mut self, message: &str) -> Value {
        let mut lines =
            self.log.by_ref().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        lines.find(|line| line["message"].as_str().unwrap().starts_with(message)).expect(message)
    }

    fn metrics(&self) -> String {
        get(&self.address, "/metrics")
    }

    #[track_caller]
    fn comes_to_show(&self, text: &str) {
        let began = Instant::now();
        while !self.metrics().contains(text) {
            assert!(began.elapsed().as_secs() < 60, "no {text} in {}", self.metrics());
            sleep(Duration::from_millis(50));
        }
    }

    fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(self.child.kill().and_then(|()| self.child.wait()));
    }
}

fn get(address: &str, path: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
    io::read_to_string(stream).unwrap().split_once("\r\n\r\n").unwrap().1.to_owned()
}

fn watching(name: &str, server: &TcpListener, timeout: &str) -> String {
    format!(
        "clusters: [{{name: {name}, uri: 'http://{}', timeout: {timeout}}}]\n",
        server.local_addr().unwrap()
    )
}

#[test]
fn a_changed_file_comes_into_force_unless_it_is_invalid() {
    let folder = tempfile::tempdir().unwrap();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let file = folder.path().join("leadsman.yaml");
    fs::write(&file, watching("first", &silent, "50ms")).unwrap();
    let mut server = Server::start(&file);
    server.comes_to_show("cluster/first");

    // As Kubernetes replaces a mounted ConfigMap.
    let target = folder.path().join("second");
    let link = folder.path().join("link");
    fs::write(&target, watching("second", &silent, "50ms")).unwrap();
    std::os::unix::fs::symlink(&target, &link).and_then(|()| fs::rename(&link, &file)).unwrap();
    server.comes_to_show("cluster/second");

    for (text, cause) in [
        ("clusters: [{nmae: third}]", "leadsman.yaml:1: "),
        ("", "is empty"),
        ("# Being rewritten\n---\n", "is empty"),
        ("leaseDuration: 1m", "needs a restart"),
    ] {
        fs::write(&target, text).unwrap();
        server.comes_to_show("leadsman_config_valid 0");
        assert!(
            server.logs("configuration not reloaded")["errors"].as_str().unwrap().contains(cause)
        );
        assert!(server.metrics().contains("cluster/second"));
    }
    fs::remove_file(&target).unwrap();
    assert!(
        server.logs("configuration not reloaded")["errors"]
            .as_str()
            .unwrap()
            .contains("No such file")
    );

    fs::write(&target, watching("third", &silent, "50ms")).unwrap();
    server.comes_to_show("cluster/third");
    server.comes_to_show("leadsman_config_valid 1");
    assert!(!server.metrics().contains("cluster=\"second\""));
}

#[test]
fn files_come_and_go_in_a_directory() {
    let folder = tempfile::tempdir().unwrap();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let file = |name: &str| folder.path().join(format!("{name}.yaml"));
    fs::write(file("first"), watching("first", &silent, "50ms")).unwrap();
    let server = Server::start(folder.path());

    fs::write(file("not-written-yet"), "").unwrap();
    fs::write(file("second"), watching("second", &silent, "50ms")).unwrap();
    server.comes_to_show("cluster/second");
    fs::write(file("first"), "").unwrap();
    server.comes_to_show("leadsman_config_valid 0");
    assert!(server.metrics().contains("cluster/first"));
    fs::remove_file(file("first")).unwrap();
    server.comes_to_show("leadsman_config_valid 1");
}

#[test]
fn sighup_reloads_and_sigterm_ends_it_even_while_a_request_hangs() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    fs::write(&file, watching("hanging", &silent, "1h")).unwrap();
    let mut server = Server::start(file.path());
    let _request = silent.accept().unwrap();

    server.signal("HUP");
    server.logs("configuration reloaded");
    server.signal("TERM");
    server.logs("stopped");
    assert_eq!(server.child.wait().unwrap().code(), Some(0));
}

#[test]
fn a_log_that_nobody_reads_loses_lines_and_stops_nothing() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    // Each of these logs that it is down, in a line of more than 100 bytes.
    let cluster = |n| format!("- {{name: c{n}, uri: 'http://{closed}'}}\n");
    let clusters = |round: u32| {
        let entries: String = (0..200).map(|n| cluster(round * 200 + n)).collect();
        format!("clusters:\n{entries}")
    };
    fs::write(&file, "interval: 1h").unwrap();
    let mut server = Server::start(file.path());

    for round in 0.. {
        assert!(round < 200, "no line was dropped");
        if !server.metrics().contains("leadsman_log_lines_dropped_total 0") {
            break;
        }
        fs::write(&file, clusters(round)).unwrap();
        server.signal("HUP");
        server.comes_to_show(&format!("cluster/c{}", round * 200 + 199));
    }
    assert!(!get(&server.address, "/healthz").is_empty());
    server.signal("TERM");
    assert_eq!(server.child.wait().unwrap().code(), Some(0));
}

#[test]
fn the_demo_serves_every_fixed_json_field() {
    let mut child = leadsman("demo --web.listen-address 127.0.0.1:0")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let address = output
        .find_map(|line| Some(line.strip_prefix("Status page: http://")?.replace('/', "")))
        .unwrap();
    let server =
        Server { log: BufReader::new(child.stderr.take().unwrap()).lines(), child, address };

    let mut unseen: Vec<_> = [
        (
            "dataSets",
            "name cpuPercent currentNodes direction nodes indexReplicas reason explanation acting",
        ),
        ("rollouts", "name state reason explanation acting nodes/0/name nodes/0/phase next"),
        (
            "apps",
            "namespace kind name state secondsSinceLastHit recommendation reason explanation \
             acting",
        ),
        ("jvm", "cluster node code severity message"),
    ]
    .into_iter()
    .flat_map(|(list, fields)| fields.split(' ').map(move |field| format!("/{list}/0/{field}")))
    .collect();
    let began = Instant::now();
    while !unseen.is_empty() {
        assert!(began.elapsed().as_secs() < 60, "never served: {unseen:?}");
        let served: Value = serde_json::from_str(&get(&server.address, "/api/v1/recommendations"))
            .unwrap_or_default();
        unseen.retain(|field| served.pointer(field).is_none_or(Value::is_null));
        sleep(Duration::from_millis(50));
    }
}
