use std::fmt;

use leadsman_control::Period;

use crate::{AppId, Obstacle, Trouble, UnreadableRecord};

/// Why an application is where it is, or should be elsewhere. `Display` gives a sentence with the
/// numbers.
#[derive(Clone, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// It has had no request for this long, which is more than the second period.
    Idle(Period, Period),
    /// It has had no request for this long, and sleeps after the second period.
    InUse(Period, Period),
    /// It started this long ago, and sleeps after the second period.
    RecentlyStarted(Period, Period),
    /// A pod used more CPU than the limit this long ago.
    Busy(Period),
    /// Its requests cannot be seen.
    ActivityUnknown(String),
    /// The rule has a CPU limit, and not every pod has been measured.
    CpuUnknown,
    /// No pod is ready.
    NotReady,
    /// Its owner asked for it to stay awake.
    KeepAwakeAnnotation,
    /// One of the rule's windows is open.
    KeepAwakeWindow,
    /// This autoscaler holds it above zero.
    Autoscaler(String),
    /// Scaling it down would delete its volumes.
    WouldLoseVolumes,
    /// The waker could not answer for it.
    CannotBeWoken(Obstacle),
    /// It has slept for this long.
    Asleep(Period),
    /// It was woken this long ago.
    Waking(Period),
    /// It was woken this long ago, which is more than `wakeTimeout`, and is not ready.
    WakeFailed(Period, Option<Trouble>),
    /// Someone else scaled it to zero.
    ScaledToZero,
    /// Someone else scaled it up while it slept.
    ScaledUp,
    /// Its namespace opted out, or its rule is gone.
    NoRule,
    /// Its stored state cannot be read.
    UnreadableState(UnreadableRecord),
    /// One of the rule's `sleepDuring` windows is open.
    SleepWindow,
    /// None is, and the rule has no source of activity.
    OutsideSleepWindow,
    /// Its pod template changed while it slept.
    Deployed,
    /// This resource controls it, and it has not opted in.
    ControlledByOperator(String),
    /// The install with this state namespace looks after it.
    OtherInstall(String),
    /// It is a CronJob, and one of its Jobs runs.
    JobRunning,
    /// This member of its group must be awake, for this reason.
    GroupAwake(AppId, Box<Reason>),
}

impl Reason {
    /// Its kebab-case name, from a closed list.
    pub fn code(&self) -> &'static str {
        self.into()
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Idle(quiet, limit) => {
                write!(f, "No request for {quiet}, which is more than {limit}.")
            }
            Self::InUse(quiet, limit) => {
                write!(f, "No request for {quiet}; it sleeps after {limit}.")
            }
            Self::RecentlyStarted(awake, limit) => {
                write!(f, "It started {awake} ago, and stays for {limit} at least.")
            }
            Self::Busy(ago) => write!(f, "A pod was above the CPU limit {ago} ago."),
            Self::ActivityUnknown(cause) => {
                write!(f, "It stays awake, since its use is not known: {cause}.")
            }
            Self::CpuUnknown => {
                f.write_str("It stays awake, since the CPU use of some of its pods is not known.")
            }
            Self::NotReady => {
                f.write_str("None of its pods is ready, so it cannot be known to be idle.")
            }
            Self::KeepAwakeAnnotation => {
                f.write_str("Its annotation leadsman/keep-awake asks for it to be awake.")
            }
            Self::KeepAwakeWindow => {
                f.write_str("These are hours in which its rule keeps it awake.")
            }
            Self::Autoscaler(name) => {
                write!(f, "HorizontalPodAutoscaler {name} scales it.")
            }
            Self::WouldLoseVolumes => {
                f.write_str("Its retention policy deletes its volumes when it is scaled down.")
            }
            Self::CannotBeWoken(obstacle) => write!(f, "A request could not wake it: {obstacle}."),
            Self::Asleep(length) => write!(f, "Asleep for {length}; the next request wakes it."),
            Self::Waking(ago) => write!(f, "Woken {ago} ago; no pod is ready yet."),
            Self::WakeFailed(ago, None) => write!(f, "Woken {ago} ago, and still no pod is ready."),
            Self::WakeFailed(ago, Some(trouble)) => {
                write!(f, "Woken {ago} ago, but {}.", trouble.for_operators())
            }
            Self::ScaledToZero => {
                f.write_str("Someone else scaled it to zero, so no request wakes it.")
            }
            Self::ScaledUp => f.write_str("Someone else scaled it up while it slept."),
            Self::NoRule => f.write_str("No rule selects it any more."),
            Self::UnreadableState(error) => write!(f, "It is left as it is, since {error}."),
            Self::SleepWindow => f.write_str("These are hours in which its rule lets it sleep."),
            Self::OutsideSleepWindow => {
                f.write_str("It sleeps only in its rule's sleepDuring hours.")
            }
            Self::Deployed => f.write_str("Its pod template changed while it slept."),
            Self::ControlledByOperator(owner) => write!(
                f,
                "{owner} controls it, and may scale it back up. To let it sleep, annotate it with \
                 leadsman/idle=enabled."
            ),
            Self::OtherInstall(namespace) => {
                write!(f, "The Leadsman with the state namespace {namespace} looks after it.")
            }
            Self::JobRunning => f.write_str("One of its Jobs is running."),
            Self::GroupAwake(member, reason) => {
                write!(f, "Its group is kept awake by {} {}. {reason}", member.kind, member.name)
            }
        }
    }
}
