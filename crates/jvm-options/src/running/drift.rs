//! Nodes that differ from others with the same roles.

use std::collections::BTreeMap;

use super::listed;
use super::node::Node;
use crate::finding::Fault;
use crate::flags::{COLLECTOR_SWITCHES, Value};
use crate::size::MIB;
use crate::table::accumulates;
use crate::{Code, Finding, Size};

const UNSET: &str = "not set";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
enum Aspect<'a> {
    #[strum(to_string = "the heap")]
    Heap,
    #[strum(to_string = "the collector")]
    Collector,
    Java,
    #[strum(to_string = "{0}")]
    Flag(&'a str),
}

type Profile<'a> = BTreeMap<Aspect<'a>, String>;

/// How many nodes have each value of each aspect.
struct Tally<'a> {
    nodes: usize,
    counts: BTreeMap<Aspect<'a>, BTreeMap<&'a str, usize>>,
}

impl<'a> Tally<'a> {
    fn of(profiles: impl Iterator<Item = &'a Profile<'a>>) -> Self {
        let mut tally = Self { nodes: 0, counts: BTreeMap::new() };
        for profile in profiles {
            tally.nodes += 1;
            for (aspect, value) in profile {
                *tally.counts.entry(*aspect).or_default().entry(value).or_default() += 1;
            }
        }
        for counts in tally.counts.values_mut() {
            let unset = tally.nodes - counts.values().sum::<usize>();
            counts.extend((unset > 0).then_some((UNSET, unset)));
        }
        tally
    }
}

pub(super) fn findings(nodes: &[Node]) -> Vec<Finding> {
    let profiles: Vec<_> = nodes.iter().map(profile).collect();
    let cluster = Tally::of(profiles.iter());
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (node, profile) in nodes.iter().zip(&profiles) {
        groups.entry(&node.roles).or_default().push((node, profile));
    }

    let mut findings = Vec::new();
    for members in groups.values() {
        let group = Tally::of(members.iter().map(|(_, profile)| *profile));
        // The two commonest values of each aspect. The rest of the cluster breaks a tie; failing
        // that, both sides drift.
        let leaders =
            group.counts.iter().filter(|(_, counts)| counts.len() > 1).map(|(aspect, counts)| {
                let in_cluster = |value| cluster.counts[aspect].get(value).copied();
                let mut ranked: Vec<_> = counts
                    .iter()
                    .map(|(value, count)| ((*count, in_cluster(value)), *value))
                    .collect();
                ranked.sort_by(|a, b| b.cmp(a));
                (aspect, ranked[0], ranked[1])
            });
        let leaders: Vec<_> = leaders.collect();
        for (node, profile) in members {
            let differences = leaders.iter().filter_map(|(aspect, first, second)| {
                let own = profile.get(aspect).map_or(UNSET, String::as_str);
                let ((count, _), usual) = if own == first.1 {
                    Some(second).filter(|_| second.0 == first.0)?
                } else {
                    first
                };
                Some(format!("{aspect} is {own}, but {usual} on {count} of {}", group.nodes))
            });
            let differences: Vec<_> = differences.collect();
            if !differences.is_empty() {
                let message =
                    format!("it differs from the nodes with its roles: {}", listed(&differences));
                findings.push(Fault::warning(Code::Drift, message).on_node(&node.name));
            }
        }
    }
    findings
}

fn profile(node: &Node) -> Profile<'_> {
    let heap = node.heap.map(|heap| (Aspect::Heap, Size(heap).to_string()));
    let basics = [
        (Aspect::Collector, node.collector.to_string()),
        (Aspect::Java, node.flags.java.to_string()),
    ];
    let flags =
        node.flags.iter().filter(|(name, value)| !told_already(name) && is_comparable(name, value));
    let flags = flags.map(|(name, value)| {
        let size =
            node.flags.number(name).filter(|bytes| *bytes >= MIB && bytes.is_multiple_of(MIB));
        let absolute = || size.map_or_else(|| value.to_string(), |bytes| Size(bytes).to_string());
        (Aspect::Flag(name), share_of_heap(node, name).map_or_else(absolute, str::to_owned))
    });
    heap.into_iter().chain(basics).chain(flags).collect()
}

/// Whether a difference in this flag shows as one in the heap or the collector.
fn told_already(flag: &str) -> bool {
    ["MaxHeapSize", "MinHeapSize"].contains(&flag)
        || COLLECTOR_SWITCHES.iter().any(|(switch, ..)| *switch == flag)
}

/// A size that follows from the heap, in words, so that another heap is one difference and not
/// three.
fn share_of_heap(node: &Node, flag: &str) -> Option<&'static str> {
    let bytes = node.flags.number(flag)?;
    match flag {
        "InitialHeapSize" if bytes == node.flags.number("MaxHeapSize")? => Some("the whole heap"),
        // The launcher halves the heap before its own G1 settings round that up by as much as a
        // region.
        "MaxDirectMemorySize" if bytes.abs_diff(node.heap? / 2) <= 2 * MIB => Some("half the heap"),
        _ => None,
    }
}

/// Paths and commands rightly differ from node to node, and may hold secrets.
fn is_comparable(flag: &str, value: &Value) -> bool {
    let Value::Text(text) = value else { return true };
    let is_word = text.len() <= 20 && text.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_a_place =
        ["Path", "File", "Dir", "At", "Recording"].iter().any(|part| flag.contains(part));
    text.parse::<f64>().is_ok() || (is_word && !is_a_place && !accumulates(flag))
}
