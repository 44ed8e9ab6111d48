//! elasticsearch_exporter's flags and variables, which describe one cluster without a configuration
//! file.

use std::sync::LazyLock;

use clap::builder::{StringValueParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command};
use leadsman_control::Period;

use crate::config::Cluster;
use crate::connection_flags::{ConnectionFlags, needs_uri};
use leadsman_metrics::{Collect, Pace};

const HEADING: &str = "One cluster, by default localhost:9200 (each switch also has a --no- form)";
const DEFAULT_URI: &str = "http://localhost:9200";

/// Each switch's spellings, newest first, and its help.
const SWITCHES: &[(&[&str], &str)] = &[
    (&["es.all"], "Collect from all nodes, whatever --es.node says"),
    (&["es.indices"], "Collect statistics of indices"),
    (&["es.shards"], "Collect statistics of shards, and of indices"),
    (&["es.aliases"], "Collect aliases along with indices [default: on]"),
    (&["es.indices_settings"], "Collect settings of indices"),
    (&["es.indices_mappings"], "Count the fields that each index maps"),
    (&["collector.cluster-info"], "Collect the cluster's version [default: on]"),
    (
        &["collector.clustersettings", "es.cluster_settings"],
        "Collect allocation settings and disk watermarks",
    ),
    (&["collector.snapshots", "es.snapshots"], "Collect the snapshots of each repository"),
    (&["collector.data-stream", "es.data_stream"], "Collect the size of each data stream"),
    (&["collector.slm", "es.slm"], "Collect snapshot lifecycle management"),
    (&["collector.ilm", "es.ilm"], "Collect index lifecycle management"),
    (&["collector.health-report"], "Collect the health report of Elasticsearch 8.7 and later"),
    (&["collector.tasks"], "Count running tasks by action"),
];

/// Flags that are refused, with what to do in their place.
const UNSUPPORTED: &[(&str, &str)] = &[
    ("web.systemd-socket", "use --web.listen-address"),
    ("config.file", "there is no /probe; list the clusters in the file of --config"),
    ("help-long", "use --help"),
    ("help-man", "use --help"),
];

pub(crate) struct CompatFlags {
    connection: ConnectionFlags,
    given: ArgMatches,
}

impl CompatFlags {
    /// The cluster that the flags describe. Beside a configuration file there is one only if
    /// `--es.uri` is given.
    pub(crate) fn cluster(&self, has_config_file: bool) -> Result<Option<Cluster>, String> {
        // Charts pass `--config.file=` when none is set, which asks for nothing.
        if let Some((flag, advice)) = UNSUPPORTED.iter().find(|(flag, _)| self.text(flag).is_some())
        {
            return Err(format!("--{flag} is not supported: {advice}"));
        }
        let Some(connection) =
            self.connection.connection((!has_config_file).then_some(DEFAULT_URI))?
        else {
            let stray = collector_flags().find(|flag| self.is_given(flag.get_id().as_str()));
            return stray.map_or(Ok(None), |flag| Err(needs_uri(flag.get_id().as_str())));
        };
        let mut cluster = Cluster::from_flags(connection);
        cluster.collect = self.collect();
        Ok(Some(cluster))
    }

    /// Every collector runs at every poll, as that exporter's do at every scrape.
    fn collect(&self) -> Collect {
        let on = |flag| self.switch(flag) == Some(true);
        let pace = |on| if on { Pace::EVERY_POLL } else { Pace::Off };
        let indices = on("es.indices") || on("es.shards");
        let mut collect = Collect::default();
        collect.cluster_info = match self.switch("collector.cluster-info") {
            Some(false) => Pace::Off,
            _ => Pace::Every(self.period("es.clusterinfo.interval").unwrap_or(Period::MAX)),
        };
        collect.nodes = Pace::EVERY_POLL;
        collect.node_selector = self.text("es.node").filter(|_| !on("es.all")).map(String::from);
        collect.indices = pace(indices);
        collect.index_patterns =
            self.text("es.index-patterns").map(String::from).into_iter().collect();
        collect.shards = pace(on("es.shards"));
        collect.aliases = Some(pace(indices && self.switch("es.aliases") != Some(false)));
        collect.index_settings = pace(on("es.indices_settings"));
        collect.index_mappings = pace(on("es.indices_mappings"));
        collect.cluster_settings = pace(on("collector.clustersettings"));
        collect.snapshots = pace(on("collector.snapshots"));
        collect.data_streams = pace(on("collector.data-stream"));
        collect.slm = pace(on("collector.slm"));
        collect.ilm = pace(on("collector.ilm"));
        collect.health_report = pace(on("collector.health-report"));
        collect.tasks = pace(on("collector.tasks"));
        collect.task_actions = self.text("tasks.actions").unwrap_or_default().to_owned();
        collect
    }

    fn is_given(&self, flag: &str) -> bool {
        self.given.value_source(flag) == Some(ValueSource::CommandLine)
    }

    fn switch(&self, flag: &str) -> Option<bool> {
        self.given
            .get_flag(flag)
            .then_some(true)
            .or(self.given.get_flag(&format!("no-{flag}")).then_some(false))
    }

    /// The value, unless it is empty.
    fn text(&self, flag: &str) -> Option<&str> {
        self.given.get_one::<String>(flag).map(String::as_str).filter(|text| !text.is_empty())
    }

    /// The value, unless it is zero.
    fn period(&self, flag: &str) -> Option<Period> {
        self.given.get_one(flag).copied().filter(|period| *period != Period::ZERO)
    }
}

fn flag(name: &'static str) -> Arg {
    Arg::new(name).long(name)
}

fn collector_flags() -> impl Iterator<Item = Arg> {
    let valued =
        |name, value: &'static str, help: &'static str| flag(name).value_name(value).help(help);
    let period =
        |name, help| valued(name, "PERIOD", help).value_parser(clap::value_parser!(Period));
    let checked = |check: fn(&str) -> Result<String, String>| {
        StringValueParser::new().try_map(move |text| check(&text))
    };
    let valued = [
        valued("es.node", "NODES", "The nodes to collect from")
            .default_value("_local")
            .value_parser(checked(Collect::check_selector)),
        valued("es.index-patterns", "PATTERN,...", "The indices to ask about [default: all]")
            .value_parser(checked(Collect::check_index_patterns)),
        period("es.clusterinfo.interval", "How often its version is read; 0 is once")
            .default_value("5m"),
        valued("tasks.actions", "PATTERN,...", "The actions whose tasks count")
            .default_value("indices:*")
            .value_parser(checked(Collect::check_selector)),
    ];
    let switches =
        SWITCHES.iter().zip(NEGATIONS.iter()).flat_map(move |((names, help), negations)| {
            let name = names[0];
            let negation = negations[0].as_str();
            let on = flag(name).visible_aliases(&names[1..]).help(help);
            let off = flag(negation).aliases(negations[1..].iter().map(String::as_str)).hide(true);
            [on, off].map(|switch| {
                switch.action(ArgAction::SetTrue).overrides_with_all([name, negation])
            })
        });
    valued.into_iter().chain(switches)
}

fn unsupported_flags() -> impl Iterator<Item = Arg> {
    let refused =
        UNSUPPORTED.iter().map(|(name, _)| flag(name).num_args(0..=1).default_missing_value("on"));
    let asks_for_nothing = flag("no-web.systemd-socket").action(ArgAction::SetTrue);
    refused.chain([asks_for_nothing]).map(|flag| flag.hide(true))
}

/// Kept for good, because clap only borrows names.
static NEGATIONS: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| {
    SWITCHES
        .iter()
        .map(|(names, _)| names.iter().map(|name| format!("no-{name}")).collect())
        .collect()
});

impl clap::Args for CompatFlags {
    fn augment_args(command: Command) -> Command {
        let command = ConnectionFlags::augment_args(command.next_help_heading(HEADING));
        command.args(collector_flags()).args(unsupported_flags()).next_help_heading(None)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for CompatFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self { connection: ConnectionFlags::from_arg_matches(matches)?, given: matches.clone() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

#[cfg(test)]
mod tests {
    use clap::{Args, FromArgMatches};

    use super::*;

    fn parse(line: &str, has_config_file: bool) -> Result<Option<Cluster>, String> {
        let command = CompatFlags::augment_args(Command::new("leadsman").no_binary_name(true));
        let matches = command.try_get_matches_from(line.split_whitespace()).unwrap();
        CompatFlags::from_arg_matches(&matches).unwrap().cluster(has_config_file)
    }

    fn cluster(line: &str) -> Cluster {
        parse(line, false).unwrap().unwrap()
    }

    fn refusal(line: &str, has_config_file: bool) -> String {
        parse(line, has_config_file).err().unwrap()
    }

    #[test]
    fn with_no_flags_it_reads_the_local_node() {
        let cluster = cluster("");
        assert_eq!(cluster.connection().uri().as_str(), "http://localhost:9200/");
        assert_eq!(
            (cluster.collect.node_selector.as_deref(), cluster.collect.indices),
            (Some("_local"), Pace::Off)
        );
    }

    #[test]
    fn every_spelling_of_every_switch_has_an_effect_and_the_last_word_wins() {
        let effect = |line: String| cluster(&format!("--es.indices {line}")).collect;
        for (names, _) in SWITCHES {
            let on = effect(format!("--{}", names[0]));
            let off = effect(format!("--no-{}", names[0]));
            assert_ne!(on, off, "{names:?}");
            for name in *names {
                assert_eq!(effect(format!("--no-{} --{name}", names[0])), on);
                assert_eq!(effect(format!("--{} --no-{name}", names[0])), off);
            }
        }
    }

    #[test]
    fn shards_bring_indices_and_those_bring_aliases() {
        let collect = cluster("--es.shards --es.all --es.node=a").collect;
        assert_eq!((collect.indices, collect.aliases), (Pace::EVERY_POLL, Some(Pace::EVERY_POLL)));
        assert_eq!(collect.node_selector, None);
        assert_eq!(cluster("--es.aliases").collect.aliases, Some(Pace::Off));
    }

    #[test]
    fn no_flag_is_ignored() {
        for (flag, _) in UNSUPPORTED {
            for line in [format!("--{flag}"), format!("--{flag}=x"), format!("--{flag} x --es.all")]
            {
                assert!(
                    refusal(&line, true).starts_with(&format!("--{flag} is not supported")),
                    "{line}"
                );
            }
        }
        assert!(
            refusal("--es.indices", true)
                .starts_with("--es.indices describes the cluster of --es.uri")
        );
        assert!(parse("--aws.region=", true).unwrap().is_none());
        assert!(parse("--es.uri=http://search --es.ca=", true).unwrap().is_some());
    }
}
