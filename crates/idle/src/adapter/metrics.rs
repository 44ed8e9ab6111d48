//! The job's metrics.

leadsman_runtime::declare_metrics! {
    QUIET = Gauge "leadsman_idle_seconds_since_last_hit" ["app_namespace", "kind", "app"]
        "The time since an awake application's last request. Absent while that is unknown.";
    ASLEEP = Gauge "leadsman_idle_asleep" ["app_namespace", "kind", "app"]
        "1 while an application's size is zero, and 0 otherwise.";
    RECLAIMABLE_CPU = Gauge "leadsman_idle_reclaimable_cpu_cores" ["app_namespace", "kind", "app"]
        "The CPU requests of an application that should sleep and does not yet; otherwise 0.";
    RECLAIMABLE_MEMORY = Gauge "leadsman_idle_reclaimable_memory_bytes"
        ["app_namespace", "kind", "app"]
        "The memory requests of an application that should sleep and does not yet; otherwise 0.";
    FREED_CPU = Gauge "leadsman_idle_freed_cpu_cores" ["app_namespace", "kind", "app"]
        "The CPU requests of an application that Leadsman has put to sleep; otherwise 0.";
    FREED_MEMORY = Gauge "leadsman_idle_freed_memory_bytes" ["app_namespace", "kind", "app"]
        "The memory requests of an application that Leadsman has put to sleep; otherwise 0.";
    FREED_CPU_TOTAL = Counter "leadsman_idle_freed_cpu_core_seconds_total" ["rule"]
        "The CPU requests of a rule's sleepers, times the time that they have slept.";
    FREED_MEMORY_TOTAL = Counter "leadsman_idle_freed_memory_byte_seconds_total" ["rule"]
        "The memory requests of a rule's sleepers, times the time that they have slept.";
    WAKE_FAILED = Gauge "leadsman_idle_wake_failed" ["app_namespace", "kind", "app"]
        "1 while a woken application has had no ready pod for longer than its wakeTimeout.";
    WAKE_DURATION = Histogram "leadsman_idle_wake_duration_seconds" []
        "The time from the request that woke an application until it, or its group, was ready.";
    WAKER_REQUESTS = Counter "leadsman_idle_waker_requests_total" ["outcome"]
        "Requests and connections that the waker has answered, by what became of them.";
    WAKER_HELD = Gauge "leadsman_idle_waker_held_requests" []
        "Requests that are waiting for an application to start.";
}

pub(super) const WAKE_BUCKETS: &[f64] =
    &[1.0, 2.0, 3.0, 5.0, 7.5, 10.0, 15.0, 20.0, 30.0, 45.0, 60.0, 120.0, 300.0];
