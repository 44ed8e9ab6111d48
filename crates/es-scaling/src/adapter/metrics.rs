use leadsman_runtime::{Attention, Status, declare_metrics, metrics::Samples};

use super::{DataSetStatus, ShadowStatus};

declare_metrics! {
    DECISION = Gauge "leadsman_scaling_decision" ["data_set", "direction", "reason"]
        "1 for the present decision.";
    NODES = Gauge "leadsman_scaling_nodes" ["data_set"]
        "The data nodes that have been asked for.";
    RECOMMENDED_NODES = Gauge "leadsman_scaling_recommended_nodes" ["data_set"]
        "The data nodes that there should be.";
    RECOMMENDED_REPLICAS = Gauge "leadsman_scaling_recommended_index_replicas"
        ["data_set", "index"]
        "The replicas that the index should have.";
    CPU = Gauge "leadsman_scaling_cpu_ratio" ["data_set"]
        "The median CPU use of the nodes, where 1 is all that they request. Absent while \
         unknown.";
    LOAD = Gauge "leadsman_scaling_load_nodes" ["data_set"]
        "The CPU use of all nodes together, in fully busy nodes. Absent unless every node has a \
         figure.";
    BUSIEST_CPU = Gauge "leadsman_scaling_busiest_cpu_ratio" ["data_set"]
        "The CPU use of the busiest node. Absent while unknown.";
    PREDICTED_CPU = Gauge "leadsman_scaling_predicted_cpu_ratio" ["data_set"]
        "What the busiest node should use at the recommended size and the present load.";
    SEARCH_LOAD = Gauge "leadsman_scaling_index_search_load_nodes" ["data_set", "index"]
        "What the index's searches cost all its copies together, in fully busy nodes.";
    INDEXING_LOAD = Gauge "leadsman_scaling_index_indexing_load_nodes" ["data_set", "index"]
        "What the index's writes cost one copy of all its shards, in fully busy nodes.";
    DISK = Gauge "leadsman_scaling_disk_used_ratio" ["data_set"]
        "How full the fullest node's disk is.";
    REJECTED = Gauge "leadsman_scaling_rejected_searches_ratio" ["data_set"]
        "The share of searches that the nodes rejected between the last two readings.";
    SIGNAL = Gauge "leadsman_scaling_signal" ["data_set", "signal"]
        "The value of an entry of signals.prometheus. Absent while unknown.";
    FORECAST = Gauge "leadsman_scaling_forecast_load_nodes" ["data_set"]
        "The load that is expected nodeStartDelay from now. Absent until there is a day of \
         history.";
    FORECAST_MARGIN = Gauge "leadsman_scaling_forecast_margin_nodes" ["data_set"]
        "The load that is provided for on top of the forecast.";
    FORECAST_ERROR = Gauge "leadsman_scaling_forecast_error_ratio" ["data_set"]
        "The forecast's recent mean absolute error, as a share of the load.";
    FORECAST_HISTORY = Gauge "leadsman_scaling_forecast_history_seconds" ["data_set"]
        "How much load the forecast has learnt from.";
    SHADOW_NODES = Gauge "leadsman_scaling_shadow_nodes" ["data_set"]
        "The nodes that the data set would have, had it followed the advice since this process \
         started.";
    NODE_SECONDS = Counter "leadsman_scaling_node_seconds_total" ["data_set", "size"]
        "What the actual size and the shadow size have cost, while the load was known.";
    SHADOW_OVERLOADED = Counter "leadsman_scaling_shadow_overloaded_seconds_total" ["data_set"]
        "The time in which the shadow size would have been too small.";
    OBSERVED = Counter "leadsman_scaling_observed_seconds_total" ["data_set"]
        "The time in which the load was known, which is all that the shadow's counters cover.";
    NODE_PRICE = Gauge "leadsman_scaling_node_price_per_hour" ["data_set"]
        "The data set's nodePricePerHour, if it has one.";
    IN_PROGRESS = Gauge "leadsman_scaling_in_progress" ["data_set"]
        "1 from a resize's first write to its last.";
    PAUSED = Gauge "leadsman_scaling_paused" ["data_set"]
        "1 while the data set is paused.";
    AT_CEILING = Gauge "leadsman_scaling_at_ceiling" ["data_set"]
        "1 while more is needed than the bounds allow.";
    STUCK = Gauge "leadsman_scaling_stuck" ["data_set"]
        "1 while a resize is past stepTimeout, or was given up for a cause that may remain.";
    WAITING = Gauge "leadsman_scaling_waiting" ["data_set", "reason"]
        "1 for why the recommendation is not begun, or for what its resize waits for.";
    WARNING = Gauge "leadsman_scaling_warning" ["data_set", "reason"]
        "1 for each thing that stops no resize but should be seen to.";
}

impl Status for DataSetStatus {
    fn attention(&self) -> Vec<Attention> {
        super::attention::of(self)
    }

    fn measure(&self, samples: &mut Samples) {
        let name = self.name.as_str();
        samples.set(&DECISION, &[name, self.direction.into(), self.reason], 1);
        self.current_nodes.inspect(|nodes| samples.set(&NODES, &[name], *nodes));
        self.nodes.inspect(|nodes| samples.set(&RECOMMENDED_NODES, &[name], *nodes));
        self.cpu_percent.inspect(|percent| samples.set(&CPU, &[name], percent / 100.0));
        for (index, replicas) in self.index_replicas.iter().flatten() {
            samples.set(&RECOMMENDED_REPLICAS, &[name, index], *replicas);
        }
        for (metric, percent) in [
            (&BUSIEST_CPU, self.busiest_cpu_percent),
            (&PREDICTED_CPU, self.predicted_cpu_percent),
            (&DISK, self.disk_used_percent),
            (&REJECTED, self.rejected_searches_percent),
        ] {
            percent.inspect(|percent| samples.set(metric, &[name], percent / 100.0));
        }
        for index in &self.index_loads {
            samples.set(&SEARCH_LOAD, &[name, &index.name], index.search_load);
            samples.set(&INDEXING_LOAD, &[name, &index.name], index.indexing_load);
        }
        for (signal, value) in &self.signals {
            samples.set(&SIGNAL, &[name, signal], *value);
        }
        self.load.inspect(|load| samples.set(&LOAD, &[name], *load));
        if let Some((history, outlook)) = self.forecast {
            samples.set(&FORECAST_HISTORY, &[name], history.as_secs() as f64);
            if let Some(outlook) = outlook {
                samples.set(&FORECAST, &[name], outlook.load);
                samples.set(&FORECAST_MARGIN, &[name], outlook.margin);
                samples.set(&FORECAST_ERROR, &[name], outlook.error);
            }
        }
        if let Some(ShadowStatus { nodes, savings, node_price_per_hour }) = self.shadow {
            samples.set(&SHADOW_NODES, &[name], nodes);
            samples.set(&NODE_SECONDS, &[name, "actual"], 3600.0 * savings.actual_node_hours);
            samples.set(&NODE_SECONDS, &[name, "shadow"], 3600.0 * savings.shadow_node_hours);
            samples.set(&SHADOW_OVERLOADED, &[name], 60.0 * savings.minutes_at_risk);
            samples.set(&OBSERVED, &[name], 3600.0 * savings.hours);
            node_price_per_hour.inspect(|price| samples.set(&NODE_PRICE, &[name], *price));
        }
        samples.set(&IN_PROGRESS, &[name], self.step.is_some());
        samples.set(&PAUSED, &[name], self.paused);
        samples.set(&AT_CEILING, &[name], self.reason == "at-ceiling");
        samples.set(&STUCK, &[name], self.stuck.is_some());
        self.waiting.iter().for_each(|wait| samples.set(&WAITING, &[name, wait.reason], 1));
        self.warnings.iter().for_each(|warning| samples.set(&WARNING, &[name, warning.reason], 1));
    }
}
