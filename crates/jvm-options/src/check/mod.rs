//! Whether a node would start with its options.

mod absence;
mod combination;
mod flag;
mod logging;
mod startup;
mod word;

use std::collections::BTreeSet;

use self::startup::Startup;
use self::word::ArgumentChecker;
use crate::argument::{Splitting, Word};
use crate::finding::Fault;
use crate::flags::Flags;
use crate::launcher::Launcher;
use crate::secret::masked;
use crate::table::Jdk;
use crate::tuning::{Breaker, Tuning};
use crate::{Code, Finding, JvmOption, LineError, Origin, Resolution, Setup, heap};

pub(crate) fn findings(setup: &Setup, resolution: &Resolution) -> Vec<Finding> {
    let launcher = setup.launcher;
    // Two JVMs must accept the options: the one that the launcher asks for the heap size, and the
    // node's own, which gets them through a shell.
    let asked = resolution.words(Splitting::None);
    let started = resolution.words(launcher.splitting());
    let mut faults = refusals(setup, &asked, &resolution.options);
    if started != asked {
        let reported: BTreeSet<_> =
            faults.iter().filter(|fault| fault.is_fatal()).map(|fault| fault.at).collect();
        let more = refusals(setup, &started, &resolution.options);
        faults.extend(
            more.into_iter().filter(|fault| fault.is_fatal() && !reported.contains(&fault.at)),
        );
    }
    let flags = Flags::read(&started, launcher.java);
    faults.extend(Startup { setup, resolution, words: &started, flags: &flags }.faults());
    // The wrong Java comes first, then the options in their order, then one that is missing.
    faults.sort_by_key(|it| (it.at.is_none() && it.code != Code::JavaTooOld, it.at, it.severity));
    faults.dedup_by(|later, earlier| later.at.is_some() && later.at == earlier.at);
    let lacks_memory = faults.iter().any(|fault| fault.code == Code::NotEnoughMemory);
    let says_more = |fault: &Fault| !lacks_memory || fault.code != Code::HeapAboveHalfMemory;
    faults.extend(tuning(setup, resolution, &flags).into_iter().filter(says_more));
    faults.extend(too_new(launcher));

    let faults = faults.into_iter().map(|fault| fault.among(&resolution.options));
    let mut findings: Vec<_> = resolution.errors.iter().map(malformed).chain(faults).collect();
    findings.sort_by_key(|finding| finding.severity);
    findings
}

fn malformed(error: &LineError) -> Finding {
    Finding {
        option: Some(masked(&error.text)),
        origin: Some(Origin::File),
        file: Some(error.file.clone()),
        line: Some(error.line),
        ..Fault::fatal(Code::MalformedLine, &error.message).among(&[])
    }
}

fn refusals(setup: &Setup, words: &[Word], options: &[JvmOption]) -> Vec<Fault> {
    let launcher = setup.launcher;
    let flags = Flags::read(words, launcher.java);
    let [older, newer] = Jdk::around(launcher.java);
    let mut checkers =
        [older, newer].map(|jdk| ArgumentChecker::new(jdk, setup.architecture, &flags));
    let mut faults = Vec::new();
    for word in words {
        let option = &options[word.at];
        let by_older = checkers[0].check(word, option);
        let by_newer =
            if older == newer { by_older.clone() } else { checkers[1].check(word, option) };
        let fault = match (by_older, by_newer) {
            (Some(fault), _)
                if launcher.java > Jdk::NEWEST && fault.code == Code::UnknownOption =>
            {
                Some(unverified(launcher.java, newer, &fault))
            }
            (Some(first), Some(second)) if first.is_fatal() && second.is_fatal() => Some(first),
            (Some(fault), _) if fault.is_fatal() => Some(unverified(launcher.java, older, &fault)),
            (_, Some(fault)) if fault.is_fatal() => Some(unverified(launcher.java, newer, &fault)),
            (first, second) => first.or(second),
        };
        // The user can do nothing about a warning on what the launcher adds.
        faults.extend(
            fault
                .filter(|fault| fault.is_fatal() || option.is_the_users())
                .map(|fault| fault.at(word.at)),
        );
    }
    faults.extend(combination::faults(words, &flags));
    faults
}

fn unverified(java: u32, refusing: Jdk, fault: &Fault) -> Fault {
    let message = format!(
        "Java {java} was not probed, and Java {} would not start: {}",
        refusing.major(),
        fault.message
    );
    Fault::warning(Code::Unverified, message)
}

/// A release that came after the table may have dropped anything, so a clean result is no promise.
fn too_new(launcher: Launcher) -> impl Iterator<Item = Fault> {
    let Launcher { product, version, java } = launcher;
    let newest_java = Jdk::NEWEST;
    let newest_major = launcher.newest_major();
    let messages = [
        (java > newest_java).then(|| {
            format!(
                "Java {java} was not probed, so the options were checked against Java {newest_java}"
            )
        }),
        (version.major() > newest_major).then(|| {
            format!(
                "{product} {version} is not known, so the launcher of {product} {newest_major} \
                 was assumed"
            )
        }),
    ];
    messages.into_iter().flatten().map(|message| Fault::warning(Code::Unverified, message))
}

fn tuning(setup: &Setup, resolution: &Resolution, flags: &Flags) -> Vec<Fault> {
    let unreadable = |flag| flags.value(flag).is_some() && flags.number(flag).is_none();
    let heap_line_refused = resolution.errors.iter().any(|error| error.text.contains("Xm"));
    let heap_is_in_doubt =
        heap_line_refused || unreadable("MaxHeapSize") || unreadable("InitialHeapSize");
    let awaits_memory = setup.launcher.sizes_heap(flags);
    let tuning = Tuning {
        flags,
        collector: flags.collector(),
        roles: &setup.roles,
        heap: resolution.heap_bytes,
        memory: setup.memory.or(setup.launcher.total_memory(&resolution.words(Splitting::None))),
        compressed_pointers: Some(heap::has_compressed_pointers(
            flags,
            resolution.heap_bytes.unwrap_or(0),
        )),
        // A refused line may well be the one that tunes G1.
        breaker: resolution.errors.is_empty().then_some(Breaker::DEFAULT),
    };
    tuning
        .faults()
        .filter(|fault| fault.code != Code::UnequalHeap || !(heap_is_in_doubt || awaits_memory))
        .collect()
}
