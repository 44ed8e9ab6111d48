//! What the JVM refuses once it has read all options, so that only last values count.

use crate::argument::Word;
use crate::finding::Fault;
use crate::flags::{Collector, Flags, Value};
use crate::size::{GIB, KIB, MIB};
use crate::{Code, Size};

pub(super) fn faults(words: &[Word], flags: &Flags) -> Vec<Fault> {
    let bounded = crossed_bounds(flags).into_iter().chain(impossible_sizes(flags));
    collectors(flags).into_iter().chain(unlisted_rules(flags, words)).chain(bounded).collect()
}

fn collectors(flags: &Flags) -> Option<Fault> {
    let chosen = flags.chosen_collectors();
    let (flag, message) = match chosen.last() {
        Some((last, collector)) => {
            let (other, _) = chosen.iter().find(|(_, other)| other != collector)?;
            (
                *last,
                format!(
                    "{other} is on as well, and Java takes one collector; delete one, or add \
                     -XX:-{other}"
                ),
            )
        }
        None if flags.java > 8 && flags.switch("UseG1GC") == Some(false) => (
            "UseG1GC",
            "the default collector is off and no other is on; delete this, or turn another on"
                .into(),
        ),
        None => return None,
    };
    Some(Fault::fatal(Code::CollectorConflict, message).at(flags.set_at(flag)))
}

/// Values within a flag's listed range that the JVM refuses all the same.
fn unlisted_rules(flags: &Flags, words: &[Word]) -> impl Iterator<Item = Fault> {
    let is_level =
        |value: &Value| ["off", "summary", "detail"].contains(&value.to_string().as_str());
    let has_workers =
        !matches!(flags.collector(), Collector::Serial | Collector::Epsilon | Collector::Cms);
    let is_tiered = flags.switch("TieredCompilation") != Some(false)
        && flags.number("TieredStopAtLevel").is_none_or(|at| at > 3);
    let compiles = words.iter().all(|word| word.text != "-Xint")
        && flags.number("TieredStopAtLevel") != Some(0);
    let compilers = u64::from(compiles) * (1 + u64::from(is_tiered));
    let rule = |flag, is_broken: &dyn Fn(u64) -> bool, rule| {
        (flag, flags.number(flag).is_some_and(is_broken), rule)
    };
    let tracking = "NativeMemoryTracking";
    let rules = [
        (
            tracking,
            flags.value(tracking).is_some_and(|value| !is_level(value)),
            "is off, summary or detail",
        ),
        rule(
            "ObjectAlignmentInBytes",
            &|bytes| !bytes.is_power_of_two(),
            "must be a power of two, such as 8 or 16",
        ),
        rule(
            "ParallelGCThreads",
            &|threads| threads == 0 && has_workers,
            "must be at least 1 under this collector",
        ),
        rule(
            "CICompilerCount",
            &|threads| threads < compilers,
            "leaves a compiler without a thread; write 2 or more",
        ),
    ];
    let broken = rules.into_iter().filter(|(_, is_broken, _)| *is_broken);
    broken.map(|(flag, _, rule)| {
        Fault::fatal(Code::InvalidValue, format!("{flag} {rule}")).at(flags.set_at(flag))
    })
}

fn crossed_bounds(flags: &Flags) -> Vec<Fault> {
    let conflict = |low, high, message| {
        Fault::fatal(Code::ConflictingBounds, message).at(flags.set_at(low).max(flags.set_at(high)))
    };
    let heap = [
        (("InitialHeapSize", "-Xms"), ("MaxHeapSize", "-Xmx")),
        (("MinHeapSize", "the minimum heap"), ("MaxHeapSize", "-Xmx")),
        (("MinHeapSize", "the minimum heap"), ("InitialHeapSize", "the initial heap")),
    ];
    let heap = heap.into_iter().find_map(|((low, low_name), (high, high_name))| {
        let least = Size(flags.number(low)?);
        let most = Size(flags.number(high).filter(|size| *size > 0)?);
        let advice = format!("write -Xms{0} and -Xmx{0} together", most.for_jvm());
        (least > most).then(|| {
            conflict(
                low,
                high,
                format!("{low_name} ({least}) is above {high_name} ({most}); {advice}"),
            )
        })
    });
    let shares = [
        (true, ("MinHeapFreeRatio", 40), ("MaxHeapFreeRatio", 70)),
        (flags.collector() == Collector::G1, ("G1NewSizePercent", 5), ("G1MaxNewSizePercent", 60)),
    ];
    let shares =
        shares.into_iter().filter_map(|(applies, (low, low_default), (high, high_default))| {
            let least = flags.number(low).unwrap_or(low_default);
            let most = flags.number(high).unwrap_or(high_default);
            // The parallel collector has defaults of its own for the free ratios.
            let by_default = flags.collector() == Collector::Parallel
                && flags.number(low).and(flags.number(high)).is_none();
            (applies && least > most && !by_default).then(|| {
                conflict(
                    low,
                    high,
                    format!(
                        "{low} ({least}) is above {high} ({most}); lower one or raise the other"
                    ),
                )
            })
        });
    let counts = [
        (flags.java >= 13, "SoftMaxHeapSize", "MaxHeapSize"),
        (
            flags.java <= 17 && flags.collector() == Collector::G1,
            "ConcGCThreads",
            "ParallelGCThreads",
        ),
    ];
    let counts = counts.into_iter().filter_map(|(applies, low, high)| {
        let is_inverted = applies && flags.number(low)? > flags.number(high)?;
        is_inverted.then(|| {
            conflict(low, high, format!("{low} is above {high}; lower one or raise the other"))
        })
    });
    heap.into_iter().chain(shares).chain(counts).collect()
}

/// Limits that the JVM enforces and does not list. A size below one has usually lost its unit.
fn impossible_sizes(flags: &Flags) -> impl Iterator<Item = Fault> {
    let smallest_stack = if flags.java <= 8 { 228 * KIB } else { 136 * KIB };
    let limits = [
        ("MaxHeapSize", "the heap", 2 * MIB, 128 << 40),
        ("InitialHeapSize", "the initial heap", MIB, 128 << 40),
        ("ThreadStackSize", "a thread's stack", smallest_stack, GIB),
        ("ReservedCodeCacheSize", "the code cache", 2496 * KIB, 2 * GIB),
        ("MaxMetaspaceSize", "metaspace", MIB, u64::MAX),
    ];
    limits.into_iter().filter_map(|(flag, what, least, most)| {
        let unit = if flag == "ThreadStackSize" { KIB } else { 1 };
        let size = flags.number(flag).filter(|size| *size > 0)?.saturating_mul(unit);
        let limit = match size {
            _ if size < least => {
                format!("at least {}; is a unit such as m or g missing?", Size(least))
            }
            _ if size > most => format!("at most {}", Size(most)),
            _ => return None,
        };
        let message = format!("this gives {what} {}, and it must have {limit}", Size(size));
        Some(Fault::fatal(Code::InvalidValue, message).at(flags.set_at(flag)))
    })
}
