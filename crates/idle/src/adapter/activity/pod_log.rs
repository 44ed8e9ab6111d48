//! Activity from the containers' output, read through the Kubernetes API.
//!
//! Logs are polled and not followed, so nothing stays open. A reading asks for the last few lines
//! since the one before. Only if none of those is a request, and there may be more, does it ask for
//! them all.

use std::{collections::HashMap, net::IpAddr, time::Duration};

use futures::StreamExt;
use jiff::Timestamp;
use leadsman_clients::{Error, kubernetes::Kube};
use leadsman_control::Period;

use super::client::clients;
use crate::{
    Activity, App, AppId, Pod, PodLog, Rule,
    adapter::cluster::{Cluster, MemberAddress},
    log::{self, Format, Noise},
};

const READS_AT_ONCE: usize = 16;
const TAIL_LINES: usize = 50;
const MAX_BYTES: usize = 2 << 20;
/// A request is logged when it ends, and the nodes' clocks differ a little.
const SLACK: Period = Period::seconds(2);

/// What has been read of each application's containers.
#[derive(Debug, Default)]
pub(super) struct PodLogs {
    apps: HashMap<AppId, HashMap<Container, Seen>>,
    /// The applications whose last reading failed.
    failures: HashMap<AppId, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Container {
    pod: String,
    /// A StatefulSet's pods keep their names.
    created: Timestamp,
    name: String,
}

#[derive(Clone, Debug, Default)]
struct Seen {
    /// When it was last read, by this machine's clock.
    read: Option<Timestamp>,
    last_line: Option<Timestamp>,
    last_hit: Option<Timestamp>,
    /// Lines before this may have been missed.
    complete_since: Option<Timestamp>,
    /// Some line has been a request, if only a probe's.
    shows_requests: bool,
    /// Whether any request has had a user agent. `None` until a format has read one that is use.
    shows_agents: Option<bool>,
}

struct Reader<'a> {
    kube: &'a Kube,
    format: &'a Format,
    noise: &'a Noise,
    members: Vec<MemberAddress>,
    idle_after: Period,
}

impl PodLogs {
    /// The activity of as many of `due`, each with its group, as can be read in `time`.
    pub(super) async fn read(
        &mut self,
        cluster: &Cluster,
        log: &PodLog,
        rule: &Rule,
        all: &[App<'_>],
        due: &[(&App<'_>, &[App<'_>])],
        time: Duration,
    ) -> Vec<(AppId, Activity)> {
        let running = all.iter().filter(|app| !app.pods.is_empty()).map(|app| &app.workload.id);
        let running: std::collections::HashSet<_> = running.collect();
        self.apps.retain(|id, _| running.contains(id));
        self.failures.retain(|id, _| running.contains(id));
        let noise = rule.noise();
        let mut readings = Vec::new();
        for &(app, group) in due {
            let id = &app.workload.id;
            let reader = Reader {
                kube: &cluster.kube,
                format: &log.format,
                noise: &noise,
                members: member_addresses(app, group, cluster),
                idle_after: app.idle_after,
            };
            let earlier = self.apps.get(id).cloned().unwrap_or_default();
            readings.push(async move { (app, reader.app(app, log, earlier).await) });
        }
        let results = futures::stream::iter(readings).buffer_unordered(READS_AT_ONCE);
        let results: Vec<_> = results.take_until(tokio::time::sleep(time)).collect().await;
        let keep = |(app, result): (&App<'_>, Result<_, String>)| {
            let id = app.workload.id.clone();
            match result {
                Ok(seen) => {
                    let activity = activity(app, &seen);
                    self.failures.remove(&id);
                    self.apps.insert(id.clone(), seen);
                    (id, activity)
                }
                Err(cause) => {
                    self.failures.insert(id.clone(), cause.clone());
                    (id, Activity::Unknown(cause))
                }
            }
        };
        results.into_iter().map(keep).collect()
    }

    /// An application in whose log a probe cannot be told from a visitor.
    pub(super) fn without_agents(&self) -> Option<&AppId> {
        let lacks = |seen: &HashMap<Container, Seen>| {
            seen.values().filter_map(|it| it.shows_agents).max() == Some(false)
        };
        self.apps.iter().filter(|(_, seen)| lacks(seen)).map(|(app, _)| app).min()
    }

    /// One log that cannot be read affects only its application. If none can, the source is down.
    pub(super) fn failure(&self) -> Option<String> {
        let (app, cause) = self.failures.iter().min()?;
        let all_fail = self.apps.keys().all(|id| self.failures.contains_key(id));
        all_fail.then(|| format!("no pod's log can be read; for {app}, {cause}"))
    }
}

fn member_addresses(app: &App<'_>, group: &[App<'_>], cluster: &Cluster) -> Vec<MemberAddress> {
    if app.group.is_none() {
        return Vec::new();
    }
    let others = group.iter().filter(|member| member.workload.id != app.workload.id);
    // Traffic from outside the cluster often has a node's address too.
    let pods =
        others.flat_map(|it| it.pods.iter().chain(&it.leaving)).filter(|it| !it.host_network);
    let addresses = pods.filter_map(|pod| {
        let during = pod.created..=pod.finished.unwrap_or(Timestamp::MAX);
        Some(MemberAddress { ip: pod.address?, during })
    });
    addresses.chain(cluster.relayed().get(&app.workload.id).cloned()).collect()
}

fn activity(app: &App<'_>, seen: &HashMap<Container, Seen>) -> Activity {
    let now = seen.values().filter_map(|it| it.read).min().unwrap_or_else(Timestamp::now);
    let ago = |time: Option<Timestamp>| time.map(|time| Period::between(time, now));
    let recent = |time| ago(time).filter(|ago| *ago <= app.idle_after);
    let last_hit = seen.values().filter_map(|it| it.last_hit).max();
    if let Some(quiet) = recent(last_hit) {
        return Activity::Quiet(quiet);
    }
    let shows_requests = seen.values().any(|it| it.shows_requests);
    let is_blind = app.is_front_end && !shows_requests;
    let counted = || seen.values().filter(|it| it.shows_requests || is_blind);
    let last_line = counted().filter_map(|it| it.last_line).max().filter(|_| is_blind);
    let complete_since = counted().filter_map(|it| it.complete_since).max();
    let started = app.pods.iter().map(|pod| pod.created).min();
    match (recent(last_line), recent(complete_since)) {
        (Some(ago), _) => Activity::Unknown(format!(
            "its log has shown no request yet, so every line counts as use; the last was {ago} ago"
        )),
        (None, Some(ago)) if recent(started).is_none() => {
            Activity::Unknown(format!("its log can be read only as far back as {ago} ago"))
        }
        _ => {
            let since = last_hit.max(last_line).max(complete_since).max(started);
            Activity::Quiet(ago(since).unwrap_or_default())
        }
    }
}

impl Reader<'_> {
    async fn app(
        &self,
        app: &App<'_>,
        log: &PodLog,
        mut earlier: HashMap<Container, Seen>,
    ) -> Result<HashMap<Container, Seen>, String> {
        let mut all = HashMap::new();
        for pod in &app.pods {
            let names = match &log.container {
                Some(name) if pod.containers.contains(name) => std::slice::from_ref(name),
                Some(name) if app.group.is_none() => {
                    return Err(format!("pod {} has no container {name}", pod.name));
                }
                Some(_) if !app.is_front_end => &[],
                _ => &pod.containers[..],
            };
            for name in names {
                let key =
                    Container { pod: pod.name.clone(), created: pod.created, name: name.clone() };
                let mut seen = earlier.remove(&key).unwrap_or_default();
                let read = self.container(pod, name, &mut seen).await;
                read.map_err(|error| format!("the log of pod {}: {error}", pod.name))?;
                all.insert(key, seen);
            }
        }
        Ok(all)
    }

    async fn container(&self, pod: &Pod, name: &str, seen: &mut Seen) -> Result<(), Error> {
        let now = Timestamp::now();
        let earlier = seen.clone();
        let get = async |since: Option<Timestamp>, tail: Option<usize>| {
            let mut path = format!(
                "/api/v1/namespaces/{}/pods/{}/log?container={name}&timestamps=true\
                 &limitBytes={MAX_BYTES}",
                pod.app.namespace, pod.name
            );
            path.extend(since.map(|time| time.strftime("&sinceTime=%FT%TZ").to_string()));
            path.extend(tail.map(|lines| format!("&tailLines={lines}")));
            self.kube.get_text(&path).await
        };
        let tail = get(earlier.last_line, Some(TAIL_LINES)).await?;
        let mut first = self.count(&tail, pod.address, &earlier, seen, now);
        if tail.len() >= MAX_BYTES {
            first = None;
        } else if tail.lines().count() >= TAIL_LINES && seen.last_hit == earlier.last_hit {
            let needed = self.idle_after.before(self.idle_after.before(now));
            let whole = get(earlier.last_line.or(Some(needed)), None).await?;
            let from = self.count(&whole, pod.address, &earlier, seen, now);
            first = from.filter(|_| whole.len() < MAX_BYTES).or(first);
        }
        // The last line of the reading before comes again, unless the log was rotated, the
        // container restarted, or there was too much to read.
        let is_unbroken = match (first, earlier.last_line) {
            (Some(first), Some(last)) => first <= last,
            (None, None) => tail.is_empty(),
            _ => false,
        };
        if !is_unbroken {
            seen.complete_since = Some(first.map_or(now, |first| first.min(now)));
            seen.last_line = seen.last_line.filter(|_| !tail.is_empty());
        }
        seen.read = Some(now);
        Ok(())
    }

    /// Takes in the lines of a reply, and gives the time of the first.
    fn count(
        &self,
        text: &str,
        own: Option<IpAddr>,
        earlier: &Seen,
        seen: &mut Seen,
        now: Timestamp,
    ) -> Option<Timestamp> {
        let mut first = None;
        for line in text.split_inclusive('\n') {
            let Some((time, line)) = line.split_once(' ') else { continue };
            let Ok(time) = time.parse::<Timestamp>() else { continue };
            first = first.or(Some(time));
            seen.last_line = seen.last_line.max(Some(time));
            let line = line.trim_end();
            let is_use = match self.format.read(line) {
                Some(entry) => {
                    let is_use = !self.noise.covers(&entry.target, entry.agent.as_deref());
                    let shown = entry.agent.is_some();
                    seen.shows_agents = seen.shows_agents.max((shown || is_use).then_some(shown));
                    Some(is_use)
                }
                None => log::unparsed_use(line, self.noise),
            };
            seen.shows_requests |= is_use.is_some();
            if is_use == Some(true) && !self.is_from_member(line, time, own) {
                // A new line was written after the reading before, whatever the node's clock says.
                let not_before = earlier.read.filter(|_| Some(time) > earlier.last_line);
                seen.last_hit = seen.last_hit.max(Some(time.min(now))).max(not_before);
            }
        }
        first
    }

    fn is_from_member(&self, line: &str, time: Timestamp, own: Option<IpAddr>) -> bool {
        let is_member = |client: &IpAddr| {
            self.members.iter().any(|MemberAddress { ip, during }| {
                ip == client
                    && (SLACK.before(*during.start())..=SLACK.after(*during.end())).contains(&time)
            })
        };
        if self.members.is_empty() {
            return false;
        }
        // Some formats begin with the server's own address.
        let mut clients = clients(line).into_iter().filter(|ip| Some(*ip) != own).peekable();
        clients.peek().is_some() && clients.all(|client| is_member(&client))
    }
}
