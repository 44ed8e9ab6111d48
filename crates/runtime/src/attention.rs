//! What needs a person.

use std::fmt::Display;

use leadsman_clients::Error;
use serde::Serialize;

/// The commands that find their install by `--state-namespace`.
const STATE_COMMANDS: [&str; 5] = ["approve", "resume", "scale", "skip", "wake"];

/// Something that Leadsman cannot settle by itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Attention {
    /// The cluster, data set, rollout, node, application or source.
    pub subject: String,
    /// A kebab-case code.
    pub reason: String,
    /// What is the matter.
    pub explanation: String,
    /// A command line for a POSIX shell that mends it or shows more, where there is one.
    pub remedy: Option<String>,
}

impl Attention {
    /// An item with no command.
    pub fn new(subject: impl Display, reason: &str, explanation: impl Display) -> Self {
        Self {
            subject: subject.to_string(),
            reason: reason.to_owned(),
            explanation: explanation.to_string(),
            remedy: None,
        }
    }

    /// The same, with a command whose words are quoted as need be.
    #[must_use]
    pub fn with_command(self, words: &[&str]) -> Self {
        Self { remedy: shlex::try_join(words.iter().copied()).ok(), ..self }
    }

    pub(crate) fn of_lease(error: &Error, jobs: &str) -> Self {
        let text = format!(
            "Nothing acts, although --act names {jobs}: the leader Lease cannot be taken ({error})."
        );
        match error.status() {
            Some(403) => Self::new(
                "lease",
                "lease-refused",
                text + " Let Leadsman get, create and update Leases in its state namespace; the \
                        chart does so once `act` is set.",
            ),
            _ => Self::new("lease", "lease-unavailable", text),
        }
    }

    pub(crate) fn of_orphans(job: &str, names: &[String]) -> Option<Self> {
        let text = format!(
            "Changes that no acting entry looks after: {}, such as {}. Act in {job} again, or undo \
             them with `leadsman release --config FILE`.",
            names.len(),
            names.first()?
        );
        Some(Self::new(job, "orphans", text))
    }

    /// Lets the command work from any namespace.
    pub(crate) fn in_install(mut self, state_namespace: Option<&str>) -> Self {
        if let (Some(command), Some(namespace)) = (&mut self.remedy, state_namespace)
            && STATE_COMMANDS.iter().any(|it| command.starts_with(&format!("leadsman {it} ")))
            && let Ok(namespace) = shlex::try_quote(namespace)
        {
            *command += &format!(" --state-namespace {namespace}");
        }
        self
    }

    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.subject == other.subject && self.reason == other.reason
    }

    pub(crate) fn log(&self, controller: &str) {
        let Self { subject, reason, explanation, remedy } = self;
        tracing::warn!(controller, subject, reason, remedy, "{explanation}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_word_of_the_command_and_the_install_is_named() {
        let name = "a'; rm -rf $HOME #";
        let item = Attention::new(name, "halted", "").with_command(&["leadsman", "resume", name]);
        let command = item.in_install(Some("ops")).remedy.unwrap();
        let words = shlex::split(&command).unwrap();
        assert_eq!(words, ["leadsman", "resume", name, "--state-namespace", "ops"]);
    }
}
