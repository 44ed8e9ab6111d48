use super::replies::{NodeInfo, NodeStats, Scalar};
use crate::argument::{Splitting, Word, words};
use crate::finding::Fault;
use crate::flags::{Collector, Flags};
use crate::tuning::{Breaker, Tuning, percent};
use crate::{Code, Version, heap};

/// A running node that has told its options.
#[derive(Clone)]
pub(super) struct Node {
    pub(super) name: String,
    /// Sorted.
    pub(super) roles: Vec<String>,
    pub(super) version: Option<Version>,
    pub(super) words: Vec<Word>,
    pub(super) flags: Flags,
    pub(super) collector: Collector,
    pub(super) heap: Option<u64>,
    pub(super) memory: Option<u64>,
    compressed_pointers: Option<bool>,
    breaker: Option<Breaker>,
}

impl Node {
    pub(super) fn read(name: &str, info: &NodeInfo, stats: &NodeStats) -> Option<Self> {
        let size = |field: &Option<Scalar>| field.as_ref().and_then(Scalar::size);
        let switch = |field: &Option<Scalar>| field.as_ref().and_then(Scalar::switch);
        let words =
            words(info.jvm.input_arguments.as_ref()?.iter().map(String::as_str), Splitting::None);
        let flags = Flags::read(&words, java_major(&info.jvm.version)?);
        let memory = [&stats.os.mem.total_in_bytes, &stats.os.cgroup.memory.limit_in_bytes]
            .into_iter()
            .filter_map(size)
            .min();
        // Some collectors leave a survivor space out of the heap that they report.
        let reported_heap = size(&info.jvm.mem.heap_max_in_bytes);
        let heap = flags
            .value("MaxHeapSize")
            .and_then(|_| heap::maximum(&flags, memory))
            .or(reported_heap);
        let parent = &stats.breakers.parent;
        let breaker = size(&parent.limit_size_in_bytes)
            .zip(reported_heap.or(heap).filter(|heap| *heap > 0))
            .filter(|_| switch(&info.settings.indices.breaker.total.use_real_memory) != Some(false))
            .map(|(limit, heap)| Breaker {
                limit_percent: percent(limit, heap),
                tripped: parent.tripped,
            });
        let mut roles = info.roles.clone();
        roles.sort();
        Some(Self {
            name: name.into(),
            roles,
            version: info.version.parse().ok(),
            collector: info
                .jvm
                .gc_collectors
                .iter()
                .find_map(|name| collector_named(name))
                .unwrap_or(flags.collector()),
            compressed_pointers: switch(&info.jvm.using_compressed_ordinary_object_pointers),
            words,
            flags,
            heap,
            memory,
            breaker,
        })
    }

    pub(super) fn faults(&self) -> impl Iterator<Item = Fault> {
        let Self { flags, roles, collector, heap, memory, compressed_pointers, breaker, .. } = self;
        let tuning = Tuning {
            flags,
            roles,
            collector: *collector,
            heap: *heap,
            memory: *memory,
            compressed_pointers: *compressed_pointers,
            breaker: *breaker,
        };
        let no_statistics = memory.is_none().then(|| {
            Fault::warning(
                Code::Unverified,
                "the node did not report its memory, so its heap was not compared with it",
            )
        });
        tuning.faults().chain(no_statistics)
    }
}

/// From `1.8.0_472`, `21.0.10` or `25-ea`.
fn java_major(version: &str) -> Option<u32> {
    version
        .strip_prefix("1.")
        .unwrap_or(version)
        .split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

/// The JVM picks Serial by itself on a small machine, so its own word counts for more than the
/// flags.
fn collector_named(name: &str) -> Option<Collector> {
    let names = [
        ("G1", Collector::G1),
        ("ZGC", Collector::Z),
        ("Shenandoah", Collector::Shenandoah),
        ("ConcurrentMarkSweep", Collector::Cms),
        ("PS ", Collector::Parallel),
        ("MarkSweepCompact", Collector::Serial),
        ("Epsilon", Collector::Epsilon),
    ];
    names.into_iter().find(|(start, _)| name.starts_with(start)).map(|(_, collector)| collector)
}
