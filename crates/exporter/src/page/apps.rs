//! One page of the applications, which may be thousands.

use std::{cmp::Reverse, fmt};

use leadsman_control::Period;
use leadsman_idle::{Warning, adapter::AppStatus};
use strum::VariantArray;

use crate::{jobs::idle::view, output::or_unknown};

pub(super) const PAGE_LENGTH: usize = 25;

/// The page's query string.
#[derive(Default)]
pub(super) struct Filter {
    /// Part of `namespace/name`.
    pub(super) find: String,
    pub(super) state: String,
    pub(super) order: Order,
    pub(super) page: usize,
}

#[derive(Clone, Copy, Default, PartialEq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Order {
    #[default]
    Idleness,
    Cpu,
    Memory,
    Name,
}

pub(super) struct Apps<'a> {
    pub(super) filter: &'a Filter,
    pub(super) rows: Vec<&'a AppStatus>,
    pub(super) warnings: Vec<&'a Warning>,
    pub(super) matching: usize,
    pub(super) page: usize,
    pub(super) pages: usize,
    pub(super) asleep: Reserved,
    pub(super) idle: Reserved,
    pub(super) awake: Reserved,
}

/// What some applications request when awake.
#[derive(Default)]
pub(super) struct Reserved {
    pub(super) apps: usize,
    cpu_cores: f64,
    memory_bytes: f64,
}

impl Filter {
    /// What cannot be read keeps its default, as in a link that was cut short.
    pub(super) fn parse(query: &str) -> Self {
        let mut filter = Self::default();
        for (key, value) in url::form_urlencoded::parse(query.as_bytes()) {
            match &*key {
                "find" => filter.find = value.into_owned(),
                "state" => filter.state = value.into_owned(),
                "page" => filter.page = value.parse().unwrap_or_default(),
                "order" => {
                    let order = Order::VARIANTS.iter().find(|order| order.to_string() == value);
                    filter.order = order.copied().unwrap_or_default();
                }
                _ => {}
            }
        }
        filter
    }
}

impl<'a> Apps<'a> {
    pub(super) fn new(all: &'a [AppStatus], filter: &'a Filter) -> Self {
        let part = filter.find.trim().to_lowercase();
        let mut rows: Vec<&AppStatus> = all
            .iter()
            .filter(|row| filter.state.is_empty() || state(row) == filter.state)
            .collect();
        rows.retain(|row| format!("{}/{}", row.namespace, row.name).contains(&part));
        rows.sort_by_key(|&row| (&row.namespace, &row.name));
        match filter.order {
            // Sleepers come last: they hold nothing that could be freed.
            Order::Idleness => {
                rows.sort_by_key(|row| (row.is_asleep(), Reverse(row.seconds_since_last_hit)))
            }
            Order::Cpu => rows.sort_by(|a, b| b.cpu_cores.total_cmp(&a.cpu_cores)),
            Order::Memory => rows.sort_by_key(|row| Reverse(row.memory_bytes)),
            Order::Name => {}
        }
        let matching = rows.len();
        let pages = rows.len().div_ceil(PAGE_LENGTH).max(1);
        let page = filter.page.clamp(1, pages);
        let reserved =
            |wanted: &[&str]| Reserved::by(all.iter().filter(|row| wanted.contains(&state(row))));
        Self {
            filter,
            rows: rows.into_iter().skip((page - 1) * PAGE_LENGTH).take(PAGE_LENGTH).collect(),
            warnings: view::warnings(all),
            matching,
            page,
            pages,
            asleep: reserved(&["asleep"]),
            idle: reserved(&["idle"]),
            awake: reserved(&["awake", "waking"]),
        }
    }

    pub(super) fn link_to(&self, page: usize) -> String {
        let Filter { find, state, order, .. } = self.filter;
        let pairs = [
            ("find", find),
            ("state", state),
            ("order", &order.to_string()),
            ("page", &page.to_string()),
        ];
        format!(
            "?{}#applications",
            url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
        )
    }
}

/// Its state, `idle` if it is awake and should sleep, or `stopped` if others scaled it to zero.
pub(super) fn state(row: &AppStatus) -> &'static str {
    match row {
        _ if row.should_sleep() => "idle",
        _ if row.is_stopped() => "stopped",
        _ => row.state,
    }
}

pub(super) fn last_hit(row: &AppStatus) -> String {
    if row.is_asleep() {
        return String::new();
    }
    let rounded = |seconds: u64| if seconds < 60 { seconds } else { seconds - seconds % 60 };
    or_unknown(row.seconds_since_last_hit.map(|seconds| Period::seconds(rounded(seconds))))
}

impl Reserved {
    pub(super) fn of(row: &AppStatus) -> Self {
        Self::by([row])
    }

    pub(super) fn by<'a>(rows: impl IntoIterator<Item = &'a AppStatus>) -> Self {
        rows.into_iter().fold(Self::default(), |sum, row| Self {
            apps: sum.apps + 1,
            cpu_cores: sum.cpu_cores + row.cpu_cores,
            memory_bytes: sum.memory_bytes + row.memory_bytes as f64,
        })
    }
}

impl fmt::Display for Reserved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let short = |value: f64| (value * 100.0).round() / 100.0;
        write!(
            f,
            "{} CPU, {} GiB",
            short(self.cpu_cores),
            short(self.memory_bytes / f64::from(1 << 30))
        )
    }
}
