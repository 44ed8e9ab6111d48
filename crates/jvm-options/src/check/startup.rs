//! What the product needs in order to start, beyond a JVM that accepts its options.

use crate::argument::{Argument, Word, names_more_options};
use crate::finding::Fault;
use crate::flags::Flags;
use crate::launcher::{Launcher, TOTAL_MEMORY, total_memory};
use crate::size::{KIB, MIB};
use crate::{Code, Origin, Product, Resolution, Setup, Size};

/// OpenSearch fails to start on these sizes, even with most of its modules left out.
const TOO_LITTLE_HEAP: u64 = 8 * MIB;
const TOO_LITTLE_METASPACE: u64 = 32 * MIB;

/// A node, with the arguments that its own JVM gets.
pub(super) struct Startup<'a> {
    pub(super) setup: &'a Setup,
    pub(super) resolution: &'a Resolution,
    pub(super) words: &'a [Word],
    pub(super) flags: &'a Flags,
}

impl Startup<'_> {
    pub(super) fn faults(&self) -> impl Iterator<Item = Fault> + use<> {
        let faults = [
            self.old_java(),
            self.security_manager(),
            self.opensearch_agent(),
            self.entitlement_agent(),
            self.command_on_error(),
            self.serial_collector(),
            self.invalid_total_memory(),
            self.heap_above_memory(),
            self.no_direct_memory(),
            self.too_small("MaxHeapSize", "heap", TOO_LITTLE_HEAP),
            self.too_small("MaxMetaspaceSize", "metaspace", TOO_LITTLE_METASPACE),
        ];
        faults.into_iter().flatten()
    }

    /// The place and the value of each setting of a system property.
    fn property(&self, wanted: &'static str) -> impl Iterator<Item = (usize, &str)> {
        self.words.iter().filter_map(move |word| match Argument::parse(&word.text) {
            Argument::Property { name, value } if name == wanted => Some((word.at, value)),
            _ => None,
        })
    }

    /// An option that is missing here may be in a file that another option names.
    fn missing(&self, code: Code, message: String) -> Fault {
        if self.words.iter().any(|word| names_more_options(&word.text)) {
            let message = format!("unless the file that an option names has it, {message}");
            return Fault::warning(Code::Unverified, message);
        }
        Fault::fatal(code, message)
    }

    fn old_java(&self) -> Option<Fault> {
        let Launcher { product, version, java } = self.setup.launcher;
        let oldest = self.setup.launcher.oldest_java();
        let message =
            format!("{product} {version} does not run on Java {java}; use Java {oldest} or later");
        (java < oldest).then(|| Fault::fatal(Code::JavaTooOld, message))
    }

    fn security_manager(&self) -> Option<Fault> {
        let Launcher { product, version, java } = self.setup.launcher;
        let is_needed = self.setup.launcher.needs_security_manager();
        let settings = || self.property("java.security.manager");
        let needs = format!("{product} {version} needs the security manager");
        if is_needed && java >= 24 {
            let free = if product == Product::OpenSearch { "3.0" } else { "8.18" };
            let message = format!(
                "{needs}, which Java 24 and later refuse; stay on the Java that it bundles, or \
                 upgrade to {product} {free} first"
            );
            let is_system = |at: &usize| self.resolution.options[*at].origin == Origin::System;
            let at = settings().map(|(at, _)| at).find(is_system);
            return Some(Fault::fatal(Code::SecurityManager, message).at(at));
        }
        let Some((at, value)) = settings().last() else {
            let message = format!(
                "{needs}, which Java 18 and later forbid by default; stay on the Java that it \
                 bundles, or add 18-:-Djava.security.manager=allow"
            );
            return (is_needed && java >= 18).then(|| self.missing(Code::SecurityManager, message));
        };
        let message = match value {
            "allow" | "disallow" if (9..=11).contains(&java) => format!(
                "Java {java} takes {value} for the name of a class; limit the option with the \
                 prefix 18-23:"
            ),
            "disallow" if is_needed && java > 8 => {
                format!("{needs}; write -Djava.security.manager=allow")
            }
            "disallow" => return None,
            _ if java >= 24 => format!("Java {java} has no security manager; delete the option"),
            "allow" => return None,
            _ => "this installs a security manager before the node has set its own permissions; \
                  delete the option"
                .to_owned(),
        };
        Some(Fault::fatal(Code::SecurityManager, message).at(at))
    }

    fn opensearch_agent(&self) -> Option<Fault> {
        let Launcher { product, version, .. } = self.setup.launcher;
        let is_agent = |word: &Word| {
            word.text.strip_prefix("-javaagent:").is_some_and(|it| it.contains("opensearch-agent"))
        };
        let is_needed = product == Product::OpenSearch && version.major() >= 3;
        // A refused line may well be the agent's.
        let is_refused = self.resolution.errors.iter().any(|it| it.text.contains("-javaagent:"));
        let message = format!(
            "{product} {version} does not start without its agent; add \
             21-:-javaagent:agent/opensearch-agent.jar to jvm.options"
        );
        (is_needed && !is_refused && !self.words.iter().any(is_agent))
            .then(|| self.missing(Code::MissingAgent, message))
    }

    fn entitlement_agent(&self) -> Option<Fault> {
        let launcher = self.setup.launcher;
        if launcher.product != Product::Elasticsearch || launcher.needs_security_manager() {
            return None;
        }
        let (flag, _) = [("DisableAttachMechanism", true), ("EnableDynamicAgentLoading", false)]
            .into_iter()
            .find(|(flag, blocking)| self.flags.switch(flag) == Some(*blocking))?;
        let message = format!(
            "Elasticsearch {} attaches its entitlement agent to itself at start, and this forbids \
             that; delete the option",
            launcher.version
        );
        Some(Fault::fatal(Code::MissingAgent, message).at(self.flags.set_at(flag)))
    }

    /// Unlike other bootstrap checks, this one applies on loopback too.
    fn command_on_error(&self) -> Option<Fault> {
        let has_command =
            |flag: &&str| self.flags.value(flag).is_some_and(|it| !it.to_string().is_empty());
        let flag = ["OnError", "OnOutOfMemoryError"].into_iter().find(has_command)?;
        let launcher = self.setup.launcher;
        let can_be_off = launcher.product == Product::OpenSearch || launcher.version.major() < 8;
        let unless =
            if can_be_off { " (unless bootstrap.system_call_filter is false)" } else { "" };
        let message = format!(
            "{flag} runs a command, which the node's system call filter forbids, so it fails a \
             bootstrap check{unless}; delete it, or use -XX:+ExitOnOutOfMemoryError"
        );
        Some(Fault::fatal(Code::BootstrapCheck, message).at(self.flags.set_at(flag)))
    }

    fn serial_collector(&self) -> Option<Fault> {
        let message = "with the serial collector, a node that listens beyond loopback fails its \
                       bootstrap checks; write -XX:+UseG1GC";
        (self.flags.switch("UseSerialGC") == Some(true)).then(|| {
            Fault::warning(Code::BootstrapCheck, message).at(self.flags.set_at("UseSerialGC"))
        })
    }

    fn invalid_total_memory(&self) -> Option<Fault> {
        let (at, _) = (self.property(TOTAL_MEMORY))
            .filter(|_| self.setup.launcher.reads_total_memory())
            .find(|(_, value)| total_memory(value).is_none())?;
        let message = format!("{TOTAL_MEMORY} takes a number of bytes, with no unit");
        Some(Fault::fatal(Code::InvalidValue, message).at(at))
    }

    fn heap_above_memory(&self) -> Option<Fault> {
        let memory = self.setup.memory?;
        let by_share = || {
            let share = self.flags.percentage("InitialRAMPercentage")? / 100.0;
            Some((self.flags.number("MaxRAM").unwrap_or(memory) as f64 * share) as u64)
        };
        let initial = self.flags.number("InitialHeapSize").or_else(by_share)?;
        let initial = initial.min(self.resolution.heap_bytes?);
        if initial < memory || self.flags.switch("AlwaysPreTouch") != Some(true) {
            return None;
        }
        let message = format!(
            "the JVM touches all {} of the heap as it starts, and there is only {} of memory, so \
             the node is killed; give the heap at most half of the memory",
            Size(initial),
            Size(memory)
        );
        let at = self.flags.set_at("InitialHeapSize").or(self.flags.set_at("InitialRAMPercentage"));
        Some(Fault::fatal(Code::NotEnoughMemory, message).at(at))
    }

    /// From Java 24 the buffers that files are read through no longer count against the limit.
    fn no_direct_memory(&self) -> Option<Fault> {
        let flag = "MaxDirectMemorySize";
        let size = Size(self.flags.number(flag).filter(|size| *size < 8 * KIB)?);
        let message = format!(
            "this limits direct memory to {size}, so the node cannot read a file; delete the \
             option, or add a unit such as g"
        );
        (self.flags.java < 24)
            .then(|| Fault::fatal(Code::NotEnoughMemory, message).at(self.flags.set_at(flag)))
    }

    fn too_small(&self, flag: &str, what: &str, most: u64) -> Option<Fault> {
        let size = Size(self.flags.number(flag).filter(|size| (1..=most).contains(size))?);
        let message = format!("a node cannot start with only {size} of {what}; raise it");
        Some(Fault::fatal(Code::NotEnoughMemory, message).at(self.flags.set_at(flag)))
    }
}
