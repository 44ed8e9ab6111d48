//! Why a JDK lacks a name, and what to write instead.

use crate::argument::SIZE_OPTIONS;
use crate::finding::Fault;
use crate::secret::masked;
use crate::table::{Jdk, Section};
use crate::{Code, JvmOption, Origin};

const CMS: &str = "use G1 in place of CMS (-XX:+UseG1GC) and delete the CMS settings";
const LOG_ROTATION: &str =
    "write -Xlog:gc*:file=logs/gc.log:utctime,pid,tags:filecount=32,filesize=64m";

/// By the start of a name. The first match counts.
const REPLACEMENTS: [(&str, &str); 37] = [
    ("UseConcMarkSweepGC", CMS),
    ("UseParNewGC", CMS),
    ("UseCMS", CMS),
    ("CMS", CMS),
    ("UseParallelOldGC", "write -XX:+UseParallelGC"),
    ("PermSize", "write -XX:MetaspaceSize, or delete it"),
    ("MaxPermSize", "write -XX:MaxMetaspaceSize, or delete it"),
    ("PrintGCDateStamps", "write -Xlog:gc*:file=logs/gc.log:utctime"),
    ("PrintGCTimeStamps", "write -Xlog:gc*:file=logs/gc.log:uptime"),
    ("PrintGCApplication", "write -Xlog:safepoint"),
    ("PrintGCDetails", "write -Xlog:gc*"),
    ("PrintGC", "write -Xlog:gc"),
    ("PrintTenuringDistribution", "write -Xlog:gc+age=trace"),
    ("PrintHeapAtGC", "write -Xlog:gc+heap=debug"),
    ("PrintReferenceGC", "write -Xlog:gc+ref=debug"),
    ("PrintAdaptiveSizePolicy", "write -Xlog:gc+ergo*=debug"),
    ("PrintSafepointStatistics", "write -Xlog:safepoint+stats=debug"),
    ("TraceClassLoading", "write -Xlog:class+load"),
    ("TraceClassUnloading", "write -Xlog:class+unload"),
    ("UseGCLogFileRotation", LOG_ROTATION),
    ("NumberOfGCLogFiles", LOG_ROTATION),
    ("GCLogFileSize", LOG_ROTATION),
    ("-Xloggc:", "write -Xlog:gc:file=logs/gc.log"),
    ("MaxRAMFraction", "write -XX:MaxRAMPercentage"),
    ("MinRAMFraction", "write -XX:MinRAMPercentage"),
    ("InitialRAMFraction", "write -XX:InitialRAMPercentage"),
    ("UseCGroupMemoryLimitForHeap", "delete it, as Java respects a container's limits by itself"),
    ("UseBiasedLocking", "delete it, as biased locking is gone"),
    ("BiasedLocking", "delete it, as biased locking is gone"),
    ("ZGenerational", "delete it, as ZGC is always generational from Java 24"),
    ("UseSharedSpaces", "write -Xshare:auto or -Xshare:off"),
    ("--illegal-access", "open each package that is needed with --add-opens"),
    ("-Xbootclasspath/p:", "write --patch-module"),
    ("-Djava.ext.dirs", "put the jars into a plugin"),
    ("-Djava.endorsed.dirs", "write --upgrade-module-path"),
    ("-Xconcgc", CMS),
    ("-Xincgc", CMS),
];

pub(super) fn replacement(name: &str) -> Option<&'static str> {
    REPLACEMENTS.into_iter().find(|(start, _)| name.starts_with(start)).map(|(_, advice)| advice)
}

/// A name from the user's text, fit for a message.
pub(super) fn shown(name: &str) -> String {
    masked(name.split_once('=').map_or(name, |(name, _)| name)).chars().take(60).collect()
}

pub(super) fn fault(jdk: Jdk, section: Section, name: &str, option: &JvmOption) -> Fault {
    let java = jdk.speaks_for(section, name);
    let subject = match section {
        Section::Module => format!("the module {}", shown(name)),
        Section::Tag => format!("the log tag {:?}", shown(name)),
        Section::Flag | Section::Option => shown(name),
    };
    let limit = |advice: &str, prefix: String| match option.origin {
        Origin::File => format!("{advice}, or keep it for those releases with the prefix {prefix}"),
        _ => advice.into(),
    };
    let older = || (Jdk::OLDEST..java).rev();
    let honours = |other: Jdk| other.honours(section, name);
    if let Some(last) = Jdk::first_where(older(), |other| other.entry(section, name).is_some()) {
        let advice = replacement(name).unwrap_or("delete it");
        let first = Jdk::first_where(Jdk::OLDEST..java, honours);
        let advice = match first.zip(Jdk::first_where(older(), honours)) {
            Some((first, last)) if first == last => limit(advice, format!("{last}:")),
            Some((first, last)) => limit(advice, format!("{first}-{last}:")),
            None => advice.into(),
        };
        let message =
            format!("Java {java} no longer has {subject}, which Java {last} accepts; {advice}");
        return Fault::fatal(Code::RemovedOption, message);
    }
    if let Some(first) = Jdk::first_where(java + 1..=Jdk::NEWEST, honours) {
        let advice = limit("delete it", format!("{first}-:"));
        let message =
            format!("Java {java} does not have {subject}, which Java {first} has; {advice}");
        return Fault::fatal(Code::OptionTooNew, message);
    }
    let advice = nearest(jdk, section, name)
        .map_or("delete it".into(), |nearest| format!("did you mean {nearest}?"));
    let message = format!("Java {java} on Linux x86-64 does not know {subject}; {advice}");
    Fault::fatal(Code::UnknownOption, message)
}

fn nearest(jdk: Jdk, section: Section, name: &str) -> Option<String> {
    let name = if name.len() <= 200 { name } else { return None };
    if section != Section::Option {
        return closest(name, jdk.honoured(section)).map(Into::into);
    }
    // A flag whose `-XX:` is mistyped, as in `-X:+UseG1GC` or `-xx+UseG1GC`.
    let flag = name.trim_start_matches('-').trim_start_matches(['X', 'x', ':']);
    if jdk.honours(Section::Flag, flag.trim_start_matches(['+', '-']).split('=').next()?) {
        return Some(masked(&format!("-XX:{flag}")));
    }
    let (start, size) =
        name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
    if let Some(option) = closest(start, SIZE_OPTIONS.into_iter().map(|(option, _)| option))
        .filter(|_| !size.is_empty())
    {
        return Some(format!("{option}{}", shown(size)));
    }
    let options = || {
        jdk.honoured(section).map(|pattern| pattern.trim_end_matches('*')).chain(["-javaagent:"])
    };
    let up_to_value = name.split_inclusive(['=', ':']).next()?;
    closest(name, options()).or_else(|| closest(up_to_value, options())).map(Into::into)
}

/// The candidate that differs least, and by no more than a quarter, leaving case aside.
pub(super) fn closest<'a>(
    name: &str,
    candidates: impl Iterator<Item = &'a str>,
) -> Option<&'a str> {
    let lowercase = name.to_ascii_lowercase();
    let allowed = (name.len() / 4).clamp(1, 4);
    candidates
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= allowed)
        .map(|candidate| {
            (strsim::osa_distance(&lowercase, &candidate.to_ascii_lowercase()), candidate)
        })
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, candidate)| candidate)
}
