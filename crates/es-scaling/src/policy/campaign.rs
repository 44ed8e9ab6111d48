use std::{fmt, str::FromStr};

use jiff::{Timestamp, civil::DateTime};
use leadsman_control::{Day, Problem, TimeOfDay, Window, Zone};
use serde::{Deserialize, Serialize};

use super::{Nodes, Reason, size::MOST_NODES};

/// A floor on the nodes for a dated or recurring time. They are asked for `nodeStartDelay` before
/// it opens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Campaign {
    /// What reasons call it.
    pub name: String,
    /// When it opens: once, as `2026-11-27T00:00+03:00` (the offset is optional), or on each of
    /// `days`, as `"18:00"`.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub from: Moment,
    /// When it closes, written like `from`. A time of day that is not after `from` is on the next
    /// day.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub to: Moment,
    /// The days on which a recurring campaign opens. Every day if empty.
    #[serde(default)]
    pub days: Vec<Day>,
    /// The zone of times without an offset. By default the `timeZone` of `scaling`.
    #[serde(default)]
    pub time_zone: Option<Zone>,
    /// The fewest data nodes while it is open.
    pub min_replicas: Nodes,
}

/// When a campaign opens or closes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum Moment {
    /// Once.
    Instant(Timestamp),
    /// Once, by the campaign's time zone.
    Local(DateTime),
    /// On each of the campaign's days.
    Recurring(TimeOfDay),
}

impl Campaign {
    /// A floor of `min_replicas` nodes between two moments of the same kind.
    pub fn new(name: impl Into<String>, from: Moment, to: Moment, min_replicas: Nodes) -> Self {
        Self { name: name.into(), from, to, days: Vec::new(), time_zone: None, min_replicas }
    }

    pub(super) fn problems(&self, most: Nodes, zone: &Zone) -> Vec<Problem> {
        let mut problems = Vec::new();
        if self.name.trim().is_empty() {
            problems.push(Problem::new("name", "must not be empty"));
        }
        let most = most.min(MOST_NODES);
        if self.min_replicas.0 == 0 || self.min_replicas > most {
            let message =
                format!("{} is not from 1 to the most nodes allowed ({most})", self.min_replicas);
            problems.push(Problem::new("minReplicas", message));
        }
        let zone = self.zone(zone);
        match (self.from.instant(zone), self.to.instant(zone)) {
            (Some(from), Some(to)) if to <= from => {
                problems.push(Problem::new("to", "must be after `from`"))
            }
            (Some(_), Some(_)) if !self.days.is_empty() => {
                problems.push(Problem::new(
                    "days",
                    "needs `from` and `to` to be times of day, such as \"18:00\"",
                ));
            }
            (Some(_), None) | (None, Some(_)) => {
                problems.push(Problem::new(
                    "to",
                    "`from` and `to` must both be dates, or both be times of day",
                ));
            }
            _ => {}
        }
        problems
    }

    fn zone<'a>(&'a self, default: &'a Zone) -> &'a Zone {
        self.time_zone.as_ref().unwrap_or(default)
    }

    /// The opening that covers `now`, or else the next one.
    pub(super) fn current_or_next(
        &self,
        zone: &Zone,
        now: Timestamp,
    ) -> Option<(Timestamp, Timestamp)> {
        let zone = self.zone(zone);
        if let (Moment::Recurring(from), Moment::Recurring(to)) = (self.from, self.to) {
            return Window::new(self.days.clone(), from, to, zone.clone()).current_or_next(now);
        }
        self.from.instant(zone).zip(self.to.instant(zone)).filter(|(_, closes)| now < *closes)
    }
}

/// Each campaign's present or next opening, kept so that calendars are consulted once an opening,
/// not once a reconcile.
#[derive(Clone, Debug, Default)]
pub(super) struct Calendar {
    campaigns: Vec<Campaign>,
    zone: Zone,
    openings: Vec<Option<(Timestamp, Timestamp)>>,
    valid: std::ops::Range<Timestamp>,
}

impl Calendar {
    /// The highest floor among the campaigns that are open at `now` or open before `horizon`.
    pub fn floor(
        &mut self,
        campaigns: &[Campaign],
        zone: &Zone,
        now: Timestamp,
        horizon: Timestamp,
    ) -> Option<(Nodes, Reason)> {
        if !self.valid.contains(&now) || self.campaigns != campaigns || self.zone != *zone {
            let openings: Vec<_> =
                campaigns.iter().map(|each| each.current_or_next(zone, now)).collect();
            let valid = now..openings
                .iter()
                .flatten()
                .map(|(_, closes)| *closes)
                .min()
                .unwrap_or(Timestamp::MAX);
            *self = Self { campaigns: campaigns.to_vec(), zone: zone.clone(), openings, valid };
        }
        let openings = self.campaigns.iter().zip(&self.openings);
        let due = openings.filter_map(|(campaign, opening)| {
            Some(campaign).zip(opening.filter(|(at, _)| *at < horizon))
        });
        let (campaign, (opens, closes)) = due.max_by_key(|(campaign, _)| campaign.min_replicas)?;
        let floor = campaign.min_replicas;
        Some((floor, Reason::Campaign { name: campaign.name.clone(), floor, opens, closes }))
    }
}

impl Moment {
    fn instant(self, zone: &Zone) -> Option<Timestamp> {
        match self {
            Self::Instant(instant) => Some(instant),
            Self::Local(local) => Some(zone.instant(local).unwrap_or(Timestamp::MAX)),
            Self::Recurring(_) => None,
        }
    }
}

impl FromStr for Moment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let dated = || text.parse().map(Self::Instant).or_else(|_| text.parse().map(Self::Local));
        text.parse().map(Self::Recurring).or_else(|_| dated()).map_err(|_| {
            format!(
                "{text:?} is not a date such as 2026-11-27T00:00+03:00, nor a time of day such as \
                 \"18:00\""
            )
        })
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Instant(instant) => instant.fmt(f),
            Self::Local(local) => local.fmt(f),
            Self::Recurring(time) => time.fmt(f),
        }
    }
}

impl TryFrom<String> for Moment {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Moment> for String {
    fn from(moment: Moment) -> Self {
        moment.to_string()
    }
}
