# The source of the dashboard. `cargo xtask generate` makes Grafana's JSON from it.
#
# Every metric also gets job=~"$job". Replicas publish the same series, so each query takes their maximum.
# A line of panels is 24 wide.

variables:
  - {name: job, metric: leadsman_build_info, many: true}
  - {name: cluster, metric: elasticsearch_cluster_health_status}
  - {name: data_set, metric: leadsman_scaling_decision, many: true}
  - {name: rollout, metric: leadsman_rollout_state, many: true}
  - {name: app_namespace, metric: leadsman_idle_asleep, many: true}

rows:
  - title: Leadsman
    panels:
      - title: Jobs
        kind: stat
        width: 7
        states: [[advising, blue], [acting, orange]]
        queries: [["{{controller}}", "max by (controller) (leadsman_acting)"]]
      - title: Sources
        kind: stat
        width: 11
        states: [[down, red], [up, green]]
        queries: [["{{source}}", "min by (source) (leadsman_source_up)"]]
      - title: Orphans
        about: Exclusions, cordons and sleepers that no acting entry looks after. `leadsman release` undoes them.
        kind: stat
        width: 3
        warnAt: 1
        queries: [[orphans, "sum(max by (controller) (leadsman_orphans))"]]
      - title: Configuration
        kind: stat
        width: 3
        states: [[invalid, red], [valid, green]]
        queries: [[file, min(leadsman_config_valid)]]
      - title: Steps a minute
        kind: stacked
        width: 24
        queries:
          - - "{{controller}} {{action}}: {{result}}"
            - 60 * sum by (controller, action, result) (rate(leadsman_actions_total[$__rate_interval]))

  - title: Search cluster $cluster
    filter: cluster="$cluster"
    panels:
      - title: Health
        kind: stat
        width: 4
        states: [[green, green], [yellow, yellow], [red, red]]
        queries:
          - - health
            - 2 * max(elasticsearch_cluster_health_status{color="red"}) + max(elasticsearch_cluster_health_status{color="yellow"})
      - title: Nodes
        kind: stat
        width: 6
        queries:
          - [all, max(elasticsearch_cluster_health_number_of_nodes)]
          - [data, max(elasticsearch_cluster_health_number_of_data_nodes)]
      - title: Active shards
        kind: stat
        width: 6
        queries:
          - [all, max(elasticsearch_cluster_health_active_shards)]
          - [primary, max(elasticsearch_cluster_health_active_primary_shards)]
      - title: Unassigned shards
        kind: stat
        width: 4
        warnAt: 1
        queries: [[unassigned, max(elasticsearch_cluster_health_unassigned_shards)]]
      - title: Pending tasks
        kind: stat
        width: 4
        queries: [[pending, max(elasticsearch_cluster_health_number_of_pending_tasks)]]
      - title: CPU
        unit: percent
        queries: [["{{name}}", "max by (name) (elasticsearch_process_cpu_percent)"]]
      - title: Heap used
        unit: percentunit
        queries:
          - - "{{name}}"
            - max by (name) (elasticsearch_jvm_memory_used_bytes{area="heap"} / elasticsearch_jvm_memory_max_bytes{area="heap"})
      - title: Disk used
        about: The fullest data path of each node.
        unit: percentunit
        queries:
          - - "{{name}}"
            - max by (name) (1 - elasticsearch_filesystem_data_available_bytes / elasticsearch_filesystem_data_size_bytes)
      - title: Shard operations
        unit: ops
        queries:
          - [queries, "sum(max by (name) (rate(elasticsearch_indices_search_query_total[$__rate_interval])))"]
          - [indexing, "sum(max by (name) (rate(elasticsearch_indices_indexing_index_total[$__rate_interval])))"]
      - title: Mean time of a shard query
        unit: s
        queries:
          - - "{{name}}"
            - >-
              max by (name) (rate(elasticsearch_indices_search_query_time_seconds[$__rate_interval])
              / (rate(elasticsearch_indices_search_query_total[$__rate_interval]) > 0))
      - title: Time in garbage collection
        unit: percentunit
        queries:
          - - "{{name}}"
            - sum by (name) (max by (name, gc) (rate(elasticsearch_jvm_gc_collection_seconds_sum[$__rate_interval])))
      - title: Queued tasks
        queries:
          - - "{{type}}"
            - sum by (type) (max by (name, type) (elasticsearch_thread_pool_queue_count{type=~"search|write"}))
      - title: Rejections and tripped breakers
        unit: ops
        queries:
          - - "{{type}} rejected"
            - sum by (type) (max by (name, type) (rate(elasticsearch_thread_pool_rejected_count{type=~"search|write"}[$__rate_interval])))
          - - breakers
            - sum(max by (name, breaker) (rate(elasticsearch_breakers_tripped[$__rate_interval])))
      - title: Shards on the move
        queries:
          - [relocating, max(elasticsearch_cluster_health_relocating_shards)]
          - [initializing, max(elasticsearch_cluster_health_initializing_shards)]
          - [unassigned, max(elasticsearch_cluster_health_unassigned_shards)]

  - title: Scaling
    filter: data_set=~"$data_set"
    panels:
      - title: Data nodes
        kind: steps
        queries:
          - ["{{data_set}}", "max by (data_set) (leadsman_scaling_nodes)"]
          - ["{{data_set}} recommended", "max by (data_set) (leadsman_scaling_recommended_nodes)"]
          - ["{{data_set}} shadow", "max by (data_set) (leadsman_scaling_shadow_nodes)"]
      - title: CPU
        unit: percentunit
        queries:
          - ["{{data_set}} median", "max by (data_set) (leadsman_scaling_cpu_ratio)"]
          - ["{{data_set}} busiest", "max by (data_set) (leadsman_scaling_busiest_cpu_ratio)"]
      - title: Node-hours that the advice would save
        about: Over the dashboard's time range, the real size less the shadow size. `leadsman report` is exact.
        kind: stat
        queries:
          - - "{{data_set}}"
            - >-
              sum_over_time((max by (data_set) (leadsman_scaling_nodes)
              - max by (data_set) (leadsman_scaling_shadow_nodes))[$__range:1m]) / 60
      - title: Money that the advice would save
        about: Those node-hours at nodePricePerHour.
        kind: stat
        queries:
          - - "{{data_set}}"
            - >-
              sum_over_time(((max by (data_set) (leadsman_scaling_nodes) - max by (data_set) (leadsman_scaling_shadow_nodes))
              * max by (data_set) (leadsman_scaling_node_price_per_hour))[$__range:1m]) / 60
      - title: Minutes at risk
        about: The time in which the shadow size would have been too small for the real load.
        kind: stat
        queries:
          - - "{{data_set}}"
            - sum_over_time(max by (data_set) (rate(leadsman_scaling_shadow_overloaded_seconds_total[5m]))[$__range:1m])
      - title: Load by index, in fully busy nodes
        width: 24
        queries:
          - ["{{index}} searches", "topk(5, max by (data_set, index) (leadsman_scaling_index_search_load_nodes))"]
          - ["{{index}} writes", "topk(5, max by (data_set, index) (leadsman_scaling_index_indexing_load_nodes))"]
      - title: Decision
        kind: timeline
        queries:
          - ["{{data_set}} {{direction}}: {{reason}}", "max by (data_set, direction, reason) (leadsman_scaling_decision)"]
      - title: Waiting for
        kind: timeline
        width: 12
        queries: [["{{data_set}}: {{reason}}", "max by (data_set, reason) (leadsman_scaling_waiting)"]]
      - title: Recommended index replicas
        kind: table
        width: 12
        queries: [[replicas, "max by (data_set, index) (leadsman_scaling_recommended_index_replicas)"]]

  - title: Node upgrades
    filter: rollout=~"$rollout"
    panels:
      - title: Nodes by phase
        kind: stacked
        queries: [["{{phase}}", "sum by (phase) (max by (rollout, phase) (leadsman_rollout_nodes))"]]
      - title: State
        kind: timeline
        queries: [["{{rollout}}: {{state}}", "max by (rollout, state) (leadsman_rollout_state) == 1"]]
      - title: Closed gates
        kind: timeline
        queries: [["{{rollout}}: {{reason}}", "max by (rollout, reason) (leadsman_rollout_waiting)"]]

  - title: Idle applications
    filter: app_namespace=~"$app_namespace"
    panels:
      - title: Applications
        kind: stacked
        queries:
          - [asleep, "sum(max by (app_namespace, kind, app) (leadsman_idle_asleep))"]
          - [awake, "sum(1 - max by (app_namespace, kind, app) (leadsman_idle_asleep))"]
      - title: CPU requests
        about: Cores that sleep has freed, and those that it would free.
        kind: stacked
        queries:
          - [freed, "sum(max by (app_namespace, kind, app) (leadsman_idle_freed_cpu_cores))"]
          - [reclaimable, "sum(max by (app_namespace, kind, app) (leadsman_idle_reclaimable_cpu_cores))"]
      - title: Memory requests
        kind: stacked
        unit: bytes
        queries:
          - [freed, "sum(max by (app_namespace, kind, app) (leadsman_idle_freed_memory_bytes))"]
          - [reclaimable, "sum(max by (app_namespace, kind, app) (leadsman_idle_reclaimable_memory_bytes))"]
      - title: Longest without a request
        kind: table
        width: 12
        unit: s
        queries: [[quiet for, "topk(20, min by (app_namespace, kind, app) (leadsman_idle_seconds_since_last_hit))"]]
      - title: Time to wake, in all namespaces
        width: 12
        unit: s
        unfiltered: true
        queries:
          - [median, "histogram_quantile(0.5, sum by (le) (rate(leadsman_idle_wake_duration_seconds_bucket[1h])))"]
          - [95th percentile, "histogram_quantile(0.95, sum by (le) (rate(leadsman_idle_wake_duration_seconds_bucket[1h])))"]

  - title: JVM options
    panels:
      - title: Findings
        kind: table
        width: 24
        queries: [[nodes, "count by (cluster, code, severity) (max by (cluster, name, code, severity) (leadsman_jvm_finding))"]]
