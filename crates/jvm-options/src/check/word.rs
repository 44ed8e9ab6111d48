//! One JDK's verdict on each argument in turn.

use super::{absence, flag, logging};
use crate::argument::{Argument, Word, joined_form, names_more_options};
use crate::finding::Fault;
use crate::flags::Flags;
use crate::lines::is_invisible;
use crate::secret::masked;
use crate::table::{Entry, Jdk, Kind, Lock, Section};
use crate::{Architecture, Code, JvmOption, Origin};

/// Every Java accepts these if the file that they name is there, which cannot be seen from here.
const NEED_A_FILE: [&str; 6] =
    ["-javaagent:", "-agentlib:", "-agentpath:", "-Xrun", "-splash:", "-Xshare:on"];

/// With these, `java` does something else than start the node.
#[rustfmt::skip]
const OTHER_MODES: [&str; 15] = [
    "-version", "--version", "-help", "--help", "-h", "-?", "-X", "-jar", "-m", "--module",
    "--dry-run", "--list-modules", "-Xinternalversion", "-Xlog:help", "-XX:+PrintFlagsInitial",
];

pub(super) struct ArgumentChecker {
    jdk: Jdk,
    architecture: Architecture,
    ignores_unrecognized: bool,
    unlocked: Vec<Lock>,
}

impl ArgumentChecker {
    pub(super) fn new(jdk: Jdk, architecture: Architecture, flags: &Flags) -> Self {
        Self {
            jdk,
            architecture,
            ignores_unrecognized: flags.switch("IgnoreUnrecognizedVMOptions") == Some(true),
            unlocked: Vec::new(),
        }
    }

    /// `word` is all of `option`, or one of the words that a shell made of it.
    pub(super) fn check(&mut self, word: &Word, option: &JvmOption) -> Option<Fault> {
        let text = word.text.as_str();
        if text.contains('\0') {
            return Some(Fault::fatal(
                Code::StrayText,
                "no argument can hold a NUL character; save the file as UTF-8",
            ));
        }
        if OTHER_MODES.contains(&text) {
            return Some(Fault::fatal(
                Code::UnknownOption,
                format!("{text} keeps Java from running the node; delete it"),
            ));
        }
        if names_more_options(text) && (text.starts_with('-') || self.jdk.major() > 8) {
            return Some(Fault::warning(
                Code::Unverified,
                "the options in the file that this names were not checked",
            ));
        }
        if !text.starts_with('-') {
            return Some(main_class(option));
        }
        let fault = match Argument::parse(text) {
            Argument::Flag { name, sign, value } => self.flag(text, name, sign, value, option),
            Argument::Size { option, value, .. } => flag::size_option(self.jdk, option, value),
            Argument::Property { name: "java.ext.dirs" | "java.endorsed.dirs", value: "" } => None,
            Argument::Property { name: "java.ext.dirs" | "java.endorsed.dirs", .. } => {
                (!self.jdk.honours(Section::Option, text))
                    .then(|| absence::fault(self.jdk, Section::Option, text, option))
            }
            Argument::Property { .. } => None,
            Argument::Other(_) => self.other(text, option),
        }?;
        Some(if fault.is_fatal() { invisible_cause(text).unwrap_or(fault) } else { fault })
    }

    fn flag(
        &mut self,
        text: &str,
        name: &str,
        sign: Option<bool>,
        value: Option<&str>,
        option: &JvmOption,
    ) -> Option<Fault> {
        if let Some(fault) = self.other_architecture(name) {
            return Some(fault);
        }
        let Some(entry) = self.jdk.entry(Section::Flag, name) else {
            return Some(self.unless_ignored(absence::fault(
                self.jdk,
                Section::Flag,
                name,
                option,
            )));
        };
        let opens = [Lock::Diagnostic, Lock::Experimental]
            .into_iter()
            .find(|lock| name == unlock_flag(*lock));
        if let Some((lock, on)) = opens.zip(sign) {
            self.unlocked.retain(|open| *open != lock);
            self.unlocked.extend(on.then_some(lock));
        }
        let locked = entry
            .lock
            .filter(|lock| opens.is_none() && !self.unlocked.contains(lock))
            .map(|lock| {
                let kind = lock.to_string().to_lowercase();
                let java = self.jdk.speaks_for(Section::Flag, name);
                let message = format!(
                    "{name} is {kind} on Java {java}; write -XX:+{} before it",
                    unlock_flag(lock)
                );
                Fault::fatal(Code::LockedOption, message)
            });
        match locked.or_else(|| flag::misuse(self.jdk, entry, text, name, sign, value)) {
            // Java 8 calls every flag that it cannot set unrecognized, but for two that it parses
            // apart.
            Some(fault)
                if self.jdk.major() == 8
                    && !["MaxDirectMemorySize", "MaxHeapSize"].contains(&name) =>
            {
                Some(self.unless_ignored(fault))
            }
            Some(fault) => Some(fault),
            None => self.deprecation(entry, name),
        }
    }

    fn other_architecture(&self, flag: &str) -> Option<Fault> {
        let ours = self.architecture;
        let theirs = Architecture::of_flag(flag)?;
        let name = absence::shown(flag);
        if ours != theirs {
            let message = format!(
                "Java on {ours} refuses {name}, which exists only on {theirs}; delete it on {ours} \
                 nodes, or give --arch {theirs} if that is where this node runs"
            );
            return Some(self.unless_ignored(Fault::fatal(Code::OtherArchitecture, message)));
        }
        let message = format!("no Java was probed on {ours}, so {name} was not checked");
        (ours != Architecture::X86_64).then(|| Fault::warning(Code::Unverified, message))
    }

    fn other(&self, text: &str, option: &JvmOption) -> Option<Fault> {
        if NEED_A_FILE.iter().any(|start| text.starts_with(start)) {
            return None;
        }
        if let Some(start) = joined_form(text) {
            return Some(Fault::fatal(
                Code::InvalidValue,
                format!("{text} needs a value; write {start}VALUE"),
            ));
        }
        if let Some(settings) = text.strip_prefix("-Xlog:").filter(|_| self.jdk.major() > 8) {
            return logging::fault(self.jdk, settings, option);
        }
        match self.jdk.entry(Section::Option, text) {
            None => {
                Some(self.unless_ignored(absence::fault(self.jdk, Section::Option, text, option)))
            }
            Some(entry) => self.modules(text, option).or_else(|| self.deprecation(entry, text)),
        }
    }

    fn modules(&self, text: &str, option: &JvmOption) -> Option<Fault> {
        let (name, value) = text.split_once('=').filter(|(name, _)| joined_form(name).is_some())?;
        let is_filled = |pair: Option<(&str, &str)>| {
            pair.is_some_and(|(left, right)| !left.is_empty() && !right.is_empty())
        };
        let pair = value.split_once('=');
        let shape = match name {
            "--add-opens" | "--add-exports"
                if !is_filled(pair) || !is_filled(pair?.0.split_once('/')) =>
            {
                "MODULE/PACKAGE=ALL-UNNAMED"
            }
            "--add-reads" | "--patch-module" if !is_filled(pair) => "MODULE=VALUE",
            _ if value.is_empty() => "VALUE",
            "--add-modules" => {
                // Any other module may be on the node's module path.
                let is_the_jdks =
                    |module: &&str| module.starts_with("java.") || module.starts_with("jdk.");
                let mut modules = value.split(',').map(str::trim).filter(is_the_jdks);
                let missing = modules.find(|module| !self.jdk.honours(Section::Module, module))?;
                return Some(absence::fault(self.jdk, Section::Module, missing, option));
            }
            _ => return None,
        };
        Some(Fault::fatal(
            Code::InvalidValue,
            format!("its value is incomplete; write {name}={shape}"),
        ))
    }

    fn unless_ignored(&self, fault: Fault) -> Fault {
        if !self.ignores_unrecognized {
            return fault;
        }
        Fault::warning(
            Code::IgnoredOption,
            format!("only -XX:+IgnoreUnrecognizedVMOptions lets it pass: {}", fault.message),
        )
    }

    fn deprecation(&self, entry: Entry, name: &str) -> Option<Fault> {
        let (code, verb) = match entry.kind {
            Kind::Ignored => (Code::IgnoredOption, "ignores"),
            _ if entry.warns => (Code::DeprecatedOption, "has deprecated"),
            _ => return None,
        };
        let section = if name.starts_with('-') { Section::Option } else { Section::Flag };
        let java = self.jdk.speaks_for(section, name);
        let refuses = |later: Jdk| later.entry(section, name).is_none();
        let end = Jdk::first_where(java + 1..=Jdk::NEWEST, refuses);
        let end = end.map(|end| format!(", and Java {end} refuses it")).unwrap_or_default();
        let advice = absence::replacement(name).unwrap_or("delete it");
        let name = absence::shown(name);
        Some(Fault::warning(code, format!("Java {java} {verb} {name}{end}; {advice}")))
    }
}

fn unlock_flag(lock: Lock) -> String {
    format!("Unlock{lock}VMOptions")
}

/// The word is not quoted, since it may be the second half of a password.
fn main_class(option: &JvmOption) -> Fault {
    let message = match option.origin {
        Origin::Environment => {
            "Java takes a word without a leading dash for the main class; this variable is split \
             at every blank, and has no quotes and no Java prefixes"
        }
        _ if option.option.contains(" #") => {
            "the start script passes a comment on to Java; move it to a line of its own"
        }
        _ => {
            "the start script splits the option at its blanks, and Java takes the next word for \
             the main class; remove the blanks, as quotes do not help"
        }
    };
    Fault::fatal(Code::StrayText, message)
}

/// The real reason why an option that looks right is refused.
fn invisible_cause(text: &str) -> Option<Fault> {
    let (start, character) = text.char_indices().find(|(_, c)| is_invisible(*c))?;
    let option = masked(&text[..start]);
    let rest = text[start..].trim_start_matches(is_invisible);
    let blank = match character {
        ' ' => "a space".into(),
        '\t' => "a tab".into(),
        other => format!("the invisible character U+{:04X}", u32::from(other)),
    };
    let message = match (rest.chars().next(), joined_form(&option)) {
        (None, _) => format!(
            "the line ends in {blank}, which counts as part of the option; write {option} with \
             nothing after it"
        ),
        (Some('#'), _) => format!(
            "a comment after an option counts as part of it; write {option} alone on the line"
        ),
        (Some('-'), _) => "a line is one option; give each option a line of its own".into(),
        (_, Some(start)) => format!("a line is one argument; write {start}VALUE without the blank"),
        _ => format!("the option holds {blank}; remove it"),
    };
    Some(Fault::fatal(Code::StrayText, message))
}
