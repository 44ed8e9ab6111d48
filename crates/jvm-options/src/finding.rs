use serde::Serialize;

use crate::secret::masked;
use crate::{JvmOption, Origin};

/// Something that stops a node from starting, or hurts one that runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind.
    pub code: Code,
    /// How bad it is.
    pub severity: Severity,
    /// The option at fault, with secrets masked. Findings on running nodes have none.
    pub option: Option<String>,
    /// Who added that option.
    pub origin: Option<Origin>,
    /// The file of that option.
    pub file: Option<String>,
    /// Its line in that file.
    pub line: Option<usize>,
    /// The name of the running node that it is about.
    pub node: Option<String>,
    /// What is wrong, and what to do about it.
    pub message: String,
}

/// How bad a [`Finding`] is.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    strum::Display,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The node would not start.
    Fatal,
    /// It starts, or may start, but not as it should.
    Warning,
}

/// The kinds of [`Finding`]. Each prints in kebab case.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    strum::Display,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Code {
    /// The launcher refuses a line.
    MalformedLine,
    /// No probed Java has the option, or a module or log tag that it names.
    UnknownOption,
    /// Only older Javas have it.
    RemovedOption,
    /// Only newer Javas have it.
    OptionTooNew,
    /// A value of the wrong form, type or size.
    InvalidValue,
    /// An experimental or diagnostic flag that nothing has unlocked.
    LockedOption,
    /// A blank or a comment that is taken as part of an option, or a word that Java takes for the
    /// main class.
    StrayText,
    /// Two garbage collectors, or none.
    CollectorConflict,
    /// A lower bound above its upper bound, such as `-Xms` above `-Xmx`.
    ConflictingBounds,
    /// The product needs the security manager and cannot have it, or its setting is wrong.
    SecurityManager,
    /// The product does not run on this Java.
    JavaTooOld,
    /// Accepted with a warning, and due to be removed.
    DeprecatedOption,
    /// Accepted, to no effect.
    IgnoredOption,
    /// The answer depends on something that is not known.
    Unverified,
    /// `-Xms` differs from `-Xmx`.
    UnequalHeap,
    /// The heap leaves too little for the page cache.
    HeapAboveHalfMemory,
    /// Object pointers take 64 bits.
    CompressedPointersLost,
    /// The parent circuit breaker can trip before G1 collects.
    G1LateForBreaker,
    /// A node differs from others with the same roles.
    Drift,
    /// A node runs with other options than the files give.
    RestartPending,
    /// The flag exists only on another kind of processor.
    OtherArchitecture,
    /// The product's own Java agent is not loaded, or cannot be.
    MissingAgent,
    /// The node's bootstrap checks refuse the option.
    BootstrapCheck,
    /// The heap does not fit into the memory, or the node does not fit into the heap.
    NotEnoughMemory,
}

/// A finding before it is tied to a file or a node.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fault {
    pub(crate) code: Code,
    pub(crate) severity: Severity,
    pub(crate) message: String,
    /// The place in the option list of the option at fault.
    pub(crate) at: Option<usize>,
}

impl Fault {
    pub(crate) fn fatal(code: Code, message: impl Into<String>) -> Self {
        Self { code, severity: Severity::Fatal, message: message.into(), at: None }
    }

    pub(crate) fn warning(code: Code, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::fatal(code, message) }
    }

    pub(crate) fn at(self, at: impl Into<Option<usize>>) -> Self {
        Self { at: at.into(), ..self }
    }

    pub(crate) fn is_fatal(&self) -> bool {
        self.severity == Severity::Fatal
    }

    pub(crate) fn among(self, options: &[JvmOption]) -> Finding {
        let option = self.at.and_then(|at| options.get(at));
        Finding {
            code: self.code,
            severity: self.severity,
            option: option.map(|option| masked(&option.option)),
            origin: option.map(|option| option.origin),
            file: option.and_then(|option| option.file.clone()),
            line: option.and_then(|option| option.line),
            node: None,
            message: self.message,
        }
    }

    pub(crate) fn on_node(self, name: &str) -> Finding {
        Finding { node: Some(name.into()), ..self.among(&[]) }
    }
}
