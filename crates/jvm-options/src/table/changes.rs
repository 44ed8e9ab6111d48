//! When options changed in the Javas that cannot be probed: 12 to 16, 18 and 19. The removals are
//! from HotSpot's list of obsolete flags in those releases, and the rest from their JEPs and
//! release notes.

/// How an unprobed Java takes an option.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stage {
    /// As the probed Java before it does.
    AsOlder,
    /// It is skipped with a warning.
    Ignored,
    /// It needs `-XX:+UnlockExperimentalVMOptions`.
    Experimental,
    /// As the probed Java after it does.
    AsNewer,
}

pub(super) struct Change {
    /// A final `*` stands for any ending.
    pub(super) names: &'static [&'static str],
    /// A stage on the way, and the Java in which it began.
    interim: Option<(Stage, u32)>,
    /// The first Java that is like the next probed one.
    pub(super) complete_in: u32,
}

const fn changed(java: u32, names: &'static [&'static str]) -> Change {
    Change { names, interim: None, complete_in: java }
}

const fn removed(ignored_in: u32, refused_in: u32, names: &'static [&'static str]) -> Change {
    Change { names, interim: Some((Stage::Ignored, ignored_in)), complete_in: refused_in }
}

/// The first match counts.
#[rustfmt::skip]
pub(super) const CHANGES: &[Change] = &[
    removed(12, 13, &[
        "AggressiveOpts", "AllowNonVirtualCalls", "AssumeMP", "CompilerThreadHintNoPreempt",
        "MonitorInUseLists", "PrintSafepointStatistics*", "VMThreadHintNoPreempt",
    ]),
    changed(14, &["CMSTriggerInterval", "CMSWaitDuration"]),
    removed(14, 15, &[
        "CMS*", "CompilationPolicyChoice", "FLSAlwaysCoalesceLarge", "FLSCoalescePolicy",
        "FailOverToOldVerifier", "GCLockerInvokesConcurrent", "OldPLABWeight", "ResizeOldPLAB",
        "UseCMS*", "UseConcMarkSweepGC",
    ]),
    removed(14, 16, &["BindGCTaskThreadsToCPUs", "GCTaskTimeStampEntries", "UseGCTaskAffinity"]),
    removed(15, 16, &[
        "CompactFields", "FieldsAllocationStyle", "G1RSetScanBlockSize", "MonitorBound",
        "UseParallelOldGC",
    ]),
    removed(18, 19, &[
        "AlwaysLockClassLoader", "BiasedLocking*", "CriticalJNINatives", "G1RSetRegionEntries",
        "G1RSetSparseRegionEntries", "UseBiasedLocking", "UseOptoBiasInlining",
    ]),
    removed(19, 20, &[
        "FilterSpuriousWakeups", "MinInliningThreshold", "PrefetchFieldsAhead", "UseHeavyMonitors",
    ]),
    Change {
        names: &["UseShenandoahGC", "UseZGC"],
        interim: Some((Stage::Experimental, 12)),
        complete_in: 15,
    },
    changed(12, &["G1PeriodicGC*"]),
    changed(13, &["ArchiveClassesAtExit", "MinHeapSize", "SoftMaxHeapSize"]),
    changed(14, &["ShowCodeDetailsInExceptionMessages", "jdk.incubator.foreign"]),
    changed(15, &["jdk.scripting.nashorn*"]),
    changed(16, &["jdk.incubator.vector"]),
    changed(17, &["--enable-native-access=*", "--illegal-access=*", "-Xlog:async"]),
    changed(18, &["--finalization=*"]),
    changed(19, &["AutoCreateSharedArchive", "jdk.incubator.concurrent", "jdk.incubator.foreign"]),
];

/// `None` if it is not known. `older` and `newer` are the probed Javas around `java`.
pub(super) fn stage(name: &str, older: u32, java: u32, newer: u32) -> Option<Stage> {
    let change = CHANGES.iter().find(|change| {
        (older + 1..=newer).contains(&change.complete_in)
            && change.names.iter().any(|pattern| matches(pattern, name))
    })?;
    Some(match change.interim {
        _ if java >= change.complete_in => Stage::AsNewer,
        Some((stage, from)) if java >= from => stage,
        _ => Stage::AsOlder,
    })
}

pub(super) fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
}
