//! The heap that the JVM makes of its flags.

use crate::flags::{Collector, Flags};
use crate::size::{GIB, MIB};

/// One page of the card table covers this much heap, so a heap is a multiple of it. Shenandoah has
/// no such table.
const SMALLEST_STEP: u64 = 2 * MIB;
/// The JVM's built-in `MaxHeapSize`, which divides small machines from the rest.
const SMALL_HEAP: u64 = 130_862_280;
/// The largest heap with compressed pointers, at the default object alignment.
const COMPRESSED_LIMIT: u64 = 32 * GIB - 32 * MIB;
/// Where the JVM stops when it sizes the heap itself, to keep those pointers.
const DEFAULT_LIMIT: u64 = 30 * GIB - 32 * MIB;

/// The aligned maximum heap. Unknown if no option gives it and `memory` is unknown too.
pub(crate) fn maximum(flags: &Flags, memory: Option<u64>) -> Option<u64> {
    let memory = flags.number("MaxRAM").or(memory);
    let asked = match flags.value("MaxHeapSize") {
        Some(_) => flags.number("MaxHeapSize")?,
        None => default_maximum(flags, memory?),
    };
    let initial = flags.number("InitialHeapSize").unwrap_or(memory.unwrap_or(0) / 64).min(asked);
    asked.checked_next_multiple_of(alignment(flags, initial, asked))
}

fn default_maximum(flags: &Flags, memory: u64) -> u64 {
    let share =
        |flag, default| (memory as f64 * flags.percentage(flag).unwrap_or(default) / 100.0) as u64;
    let mut heap = match share("MinRAMPercentage", 50.0) {
        small if small < SMALL_HEAP => small,
        _ => share("MaxRAMPercentage", 25.0).max(SMALL_HEAP),
    };
    let sized_by_user = flags.java >= 13
        && ["MaxRAMPercentage", "MaxRAM"].iter().any(|flag| flags.value(flag).is_some());
    if !sized_by_user
        && flags.switch("UseCompressedOops") != Some(false)
        && flags.collector() != Collector::Z
    {
        heap = heap.min(DEFAULT_LIMIT);
    }
    heap.max(flags.number("InitialHeapSize").or(flags.number("MinHeapSize")).unwrap_or(0))
}

/// What the heap is rounded up to a multiple of.
pub(crate) fn alignment(flags: &Flags, initial: u64, maximum: u64) -> u64 {
    let region = |heap: u64| (heap / 2048).clamp(MIB, 32 * MIB);
    let round_down = |size: u64| 1 << size.ilog2();
    let chosen = flags.number("G1HeapRegionSize").filter(|size| *size > 0);
    let step = match flags.collector() {
        Collector::G1 if flags.java >= 15 => {
            let largest = if flags.java >= 18 { 512 * MIB } else { 32 * MIB };
            chosen.unwrap_or(region(maximum)).min(largest).next_power_of_two()
        }
        Collector::G1 => {
            round_down(chosen.unwrap_or(region(initial.midpoint(maximum))).min(32 * MIB))
        }
        Collector::Shenandoah => return round_down((maximum / 2048).clamp(MIB / 4, 32 * MIB)),
        _ => SMALLEST_STEP,
    };
    step.max(SMALLEST_STEP)
}

pub(crate) fn has_compressed_pointers(flags: &Flags, heap: u64) -> bool {
    let reach =
        COMPRESSED_LIMIT.saturating_mul(flags.number("ObjectAlignmentInBytes").unwrap_or(8) / 8);
    flags.switch("UseCompressedOops") != Some(false) && heap <= reach
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::argument::{Splitting, words};

    fn heap_in_mib(options: &str, java: u32, memory: Option<u64>) -> Option<u64> {
        maximum(&Flags::read(&words([options], Splitting::Shell), java), memory)
            .map(|bytes| bytes / MIB)
    }

    #[test]
    fn regions_round_up_on_new_javas_and_down_on_old_ones() {
        assert_eq!(heap_in_mib("-Xms9001m -Xmx9001m", 17, None), Some(9008));
        assert_eq!(heap_in_mib("-Xms9001m -Xmx9001m", 11, None), Some(9004));
        assert_eq!(heap_in_mib("-Xms16m -Xmx9001m", 11, None), Some(9002));
        assert_eq!(heap_in_mib("-Xmx9001m -XX:+UseParallelGC", 17, None), Some(9002));
        assert_eq!(heap_in_mib("-Xmx1001m -XX:G1HeapRegionSize=9m", 21, None), Some(1008));
    }

    #[test]
    fn without_a_maximum_the_heap_follows_memory() {
        assert_eq!(heap_in_mib("", 21, None), None);
        assert_eq!(heap_in_mib("", 21, Some(8 * GIB)), Some(2048));
        assert_eq!(heap_in_mib("", 21, Some(200 * MIB)), Some(100));
        assert_eq!(heap_in_mib("-Xms3g", 21, Some(8 * GIB)), Some(3072));
        assert_eq!(heap_in_mib("-XX:MaxRAMPercentage=37.5", 21, Some(8 * GIB)), Some(3072));
    }

    #[test]
    fn a_heap_that_cannot_be_read_or_rounded_is_unknown() {
        assert_eq!(heap_in_mib("-Xmx1gb", 21, Some(8 * GIB)), None);
        assert_eq!(heap_in_mib("-Xmx18446744073709551615", 21, None), None);
    }

    #[test]
    fn shenandoah_rounds_to_its_regions_alone() {
        for (asked, kib) in [
            (189_855, 189_952),
            (189_441, 189_696),
            (2_500_001, 2_500_608),
            (40_000_001, 40_009_728),
        ] {
            let words =
                words([format!("-Xmx{asked}K -XX:+UseShenandoahGC").as_str()], Splitting::Shell);
            assert_eq!(maximum(&Flags::read(&words, 21), None), Some(kib << 10));
        }
    }
}
