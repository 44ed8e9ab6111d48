//! Settings with which a node starts, and then suffers. The same rules judge files and running
//! nodes.

use crate::finding::Fault;
use crate::flags::{Collector, Flags};
use crate::launcher::is_dedicated_master;
use crate::size::{GIB, MIB};
use crate::{Code, Size, heap};

pub(crate) struct Tuning<'a> {
    pub(crate) flags: &'a Flags,
    pub(crate) collector: Collector,
    pub(crate) roles: &'a [String],
    pub(crate) heap: Option<u64>,
    pub(crate) memory: Option<u64>,
    pub(crate) compressed_pointers: Option<bool>,
    /// Absent if the parent breaker does not watch real memory, or its limit is unknown.
    pub(crate) breaker: Option<Breaker>,
}

#[derive(Clone, Copy)]
pub(crate) struct Breaker {
    pub(crate) limit_percent: u64,
    pub(crate) tripped: Option<u64>,
}

impl Breaker {
    pub(crate) const DEFAULT: Self = Self { limit_percent: 95, tripped: None };
}

impl Tuning<'_> {
    pub(crate) fn faults(&self) -> impl Iterator<Item = Fault> + use<> {
        [self.unequal_bounds(), self.starved_page_cache(), self.wide_pointers(), self.late_g1()]
            .into_iter()
            .flatten()
    }

    fn unequal_bounds(&self) -> Option<Fault> {
        let flags = self.flags;
        let size = |flag| flags.number(flag).map(Size);
        let shares = (
            flags.percentage("InitialRAMPercentage"),
            flags.percentage("MaxRAMPercentage").unwrap_or(25.0),
        );
        let (cause, wanted) = match (size("InitialHeapSize"), size("MaxHeapSize")) {
            (Some(initial), Some(maximum)) if initial >= maximum => return None,
            (Some(initial), Some(maximum)) => {
                (format!("-Xms is {initial} but -Xmx is {maximum}"), Some(maximum))
            }
            (None, Some(maximum)) => {
                (format!("-Xmx is {maximum} but -Xms is not set"), Some(maximum))
            }
            (Some(initial), None) if self.heap.is_some_and(|heap| heap <= initial.0) => {
                return None;
            }
            (Some(initial), None) => {
                (format!("-Xms is {initial} but -Xmx is not set"), Some(initial))
            }
            (None, None) if shares.0.is_some_and(|initial| initial >= shares.1) => return None,
            (None, None) => ("neither -Xms nor -Xmx is set".into(), None),
        };
        let advice = wanted.map_or("set both to one size".into(), |size| {
            format!("write -Xms{0} and -Xmx{0}", size.for_jvm())
        });
        let message = format!(
            "{cause}, so the heap resizes under load, and a node that listens beyond loopback \
             fails its bootstrap checks; {advice}"
        );
        Some(
            Fault::warning(Code::UnequalHeap, message)
                .at(flags.set_at("InitialHeapSize").max(flags.set_at("MaxHeapSize"))),
        )
    }

    fn starved_page_cache(&self) -> Option<Fault> {
        let heap = self.heap?;
        let memory = self.memory.filter(|memory| *memory > 0)?;
        let share = if is_dedicated_master(self.roles) { memory / 5 * 3 } else { memory / 2 };
        let rounding = heap::alignment(self.flags, heap, heap).max(4 * MIB);
        if heap <= share.saturating_add(rounding) {
            return None;
        }
        let harm = if heap >= memory {
            "the node will be killed for lack of memory"
        } else {
            "it starves the page cache"
        };
        let advised = Size((share - share % MIB).min(31 * GIB)).for_jvm();
        let percent = percent(heap, memory);
        let heap = Size(heap);
        let memory = Size(memory);
        let message = format!(
            "the heap of {heap} is {percent}% of the {memory} of memory, so {harm}; write at most \
             -Xms{advised} and -Xmx{advised}, or add memory"
        );
        Some(
            Fault::warning(Code::HeapAboveHalfMemory, message).at(self.flags.set_at("MaxHeapSize")),
        )
    }

    fn wide_pointers(&self) -> Option<Fault> {
        if self.compressed_pointers? || self.collector == Collector::Z {
            return None;
        }
        let (flag, cause, advice) = match self.heap {
            Some(heap) if heap > 31 * GIB => (
                "MaxHeapSize",
                format!("a heap of {} is too large for", Size(heap)),
                "write -Xms31g and -Xmx31g",
            ),
            _ => (
                "UseCompressedOops",
                "the JVM runs without".into(),
                "remove -XX:-UseCompressedOops",
            ),
        };
        let message = format!(
            "{cause} compressed object pointers, so the same objects take more room; {advice}"
        );
        Some(Fault::warning(Code::CompressedPointersLost, message).at(self.flags.set_at(flag)))
    }

    fn late_g1(&self) -> Option<Fault> {
        let Breaker { limit_percent: limit, tripped } =
            self.breaker.filter(|_| self.collector == Collector::G1)?;
        let percent = |flag, default| self.flags.number(flag).unwrap_or(default).min(100);
        let occupancy = percent("InitiatingHeapOccupancyPercent", 45);
        let young = percent("G1MaxNewSizePercent", 60);
        let reserve = percent("G1ReservePercent", 10);
        let (flag, cause) = if occupancy + young >= limit {
            let cause = format!(
                "InitiatingHeapOccupancyPercent {occupancy} plus G1MaxNewSizePercent {young} \
                 reaches"
            );
            ("InitiatingHeapOccupancyPercent", cause)
        } else if 100 - reserve >= limit {
            ("G1ReservePercent", format!("100 minus G1ReservePercent {reserve} reaches"))
        } else {
            return None;
        };
        let advised_reserve = if self.heap.is_some_and(|heap| heap < 8 * GIB) { 15 } else { 25 };
        let mut advice = Vec::new();
        if occupancy > 30 || reserve < advised_reserve {
            advice.push(format!(
                "write -XX:InitiatingHeapOccupancyPercent=30 and \
                 -XX:G1ReservePercent={advised_reserve}"
            ));
        }
        if young > 60 {
            advice.push("remove -XX:G1MaxNewSizePercent".into());
        }
        if limit <= 90 {
            advice.push("raise indices.breaker.total.limit to 95%".into());
        }
        let trips = tripped.map(|count| format!(" (trips so far: {count})")).unwrap_or_default();
        let message = format!(
            "{cause} the parent circuit breaker's limit of {limit}% of the heap, so requests can \
             be refused before G1 collects{trips}; {}",
            advice.join(", and ")
        );
        Some(Fault::warning(Code::G1LateForBreaker, message).at(self.flags.set_at(flag)))
    }
}

/// `part` in hundredths of `whole`, to the nearest.
pub(crate) fn percent(part: u64, whole: u64) -> u64 {
    (part as f64 * 100.0 / whole as f64).round() as u64
}
