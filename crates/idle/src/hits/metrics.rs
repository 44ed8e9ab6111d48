//! What a [`Meter`](super::Meter) publishes.

leadsman_runtime::declare_metrics! {
    QUIET = Gauge "leadsman_seconds_since_last_hit" []
        "From `hits`: the time since the last request or lasting connection; before any, since the \
         process started.";
    LINES = Counter "leadsman_hits_lines_total" ["kind"]
        "From `hits`: lines read, by kind: hit, noise or unreadable.";
    LOG_UP = Gauge "leadsman_hits_log_up" []
        "From `hits`: 0 while the log, or the table of connections, cannot be read.";
    UNRECOGNISED = Gauge "leadsman_hits_seconds_since_unrecognised_log" []
        "From `hits`: the time since the last line, for as long as no line at all has been \
         readable.";
    CONNECTIONS = Gauge "leadsman_hits_open_connections" []
        "From `hits`: the connections open to --app-port.";
}
