# Stories for `promtool test rules`, one value a minute, each published by two replicas.
# An alert is quiet at the minutes in `quiet`, and at `fires` it fires once, with these labels and this summary.

- alert: LeadsmanClusterRed
  series:
    elasticsearch_cluster_health_status{cluster="search",color="red"}: 0x4 1x9 0x5
    elasticsearch_cluster_health_status{cluster="search",color="green"}: 1x4 0x9 1x5
  quiet: [4, 6, 16]
  fires: 8
  labels: {cluster: search}
  summary: The search cluster search is red.

- alert: LeadsmanSourceDown
  series:
    leadsman_source_up{source="cluster/search"}: 1x4 0x9 1x5
    leadsman_source_up{source="kubernetes"}: 1x4 0x2 1x12
  quiet: [4, 9, 16]
  fires: 11
  labels: {source: cluster/search}
  summary: Leadsman cannot read cluster/search.

- alert: LeadsmanRecommendationUnheeded
  series:
    # A change of reason does not restart the hour.
    leadsman_scaling_decision{data_set="products",direction="up",reason="cpu-high"}: 1x29 stale
    leadsman_scaling_decision{data_set="products",direction="up",reason="campaign"}: _x30 1x39 stale
    leadsman_scaling_decision{data_set="steady",direction="none",reason="steady"}: 1x80
    leadsman_scaling_decision{data_set="held",direction="down",reason="cpu-low"}: 1x80
    leadsman_scaling_decision{data_set="draining",direction="down",reason="cpu-low"}: 1x80
    leadsman_scaling_paused{data_set="products"}: 0x80
    leadsman_scaling_in_progress{data_set="products"}: 0x80
    leadsman_scaling_paused{data_set="held"}: 1x80
    leadsman_scaling_in_progress{data_set="held"}: 0x80
    leadsman_scaling_paused{data_set="draining"}: 0x80
    leadsman_scaling_in_progress{data_set="draining"}: 1x80
  quiet: [59, 72]
  fires: 61
  labels: {data_set: products, direction: up}
  summary: The data set products should have been scaled up an hour ago.

- alert: LeadsmanAtCeiling
  series:
    leadsman_scaling_at_ceiling{data_set="products"}: 1x19 0x5
  quiet: [14, 21]
  fires: 16
  labels: {data_set: products}
  summary: The data set products needs more nodes than its bounds allow.

- alert: LeadsmanDiskHigh
  series:
    leadsman_scaling_warning{data_set="products",reason="disk-high"}: 1x19 stale
    leadsman_scaling_warning{data_set="logs",reason="no-max-replicas"}: 1x25
  quiet: [14, 21]
  fires: 16
  labels: {data_set: products}
  summary: A disk of the data set products is fuller than its target.

- alert: LeadsmanSearchesRejected
  series:
    leadsman_scaling_rejected_searches_ratio{data_set="products"}: 0x4 0.2x9 0x9
    leadsman_scaling_rejected_searches_ratio{data_set="rare"}: 0.001x24
  quiet: [4, 9, 20]
  fires: 11
  labels: {data_set: products}
  summary: The data set products is rejecting searches.

- alert: LeadsmanScalingStuck
  series:
    leadsman_scaling_stuck{data_set="products"}: 0x9 1x9 0x5
  quiet: [9, 14, 21]
  fires: 16
  labels: {data_set: products}
  summary: Scaling of the data set products is stuck.

- alert: LeadsmanRolloutHalted
  series:
    leadsman_rollout_state{rollout="kubelet",state="running"}: 1x4 0x4 1x5
    leadsman_rollout_state{rollout="kubelet",state="halted"}: 0x4 1x4 0x5
  quiet: [4, 11]
  fires: 7
  labels: {rollout: kubelet}
  summary: The rollout kubelet has halted.

- alert: LeadsmanRolloutPaused
  series:
    leadsman_rollout_state{rollout="kubelet",state="paused"}: 1x129 0x5
    leadsman_rollout_waiting{rollout="kubelet",reason="nodes-not-ready"}: 1x129 stale
    leadsman_rollout_state{rollout="nightly",state="paused"}: 1x135
    leadsman_rollout_waiting{rollout="nightly",reason="outside-window"}: 1x135
  quiet: [119, 131]
  fires: 121
  labels: {rollout: kubelet}
  summary: The rollout kubelet has been paused for two hours.

- alert: LeadsmanWakeFailed
  series:
    leadsman_idle_wake_failed{app_namespace="ada",kind="Deployment",app="web"}: 0x4 1x4 0x5
  quiet: [4, 11]
  fires: 7
  labels: {app_namespace: ada, kind: Deployment, app: web}
  summary: The application ada/web did not wake.

- alert: LeadsmanJvmFinding
  series:
    leadsman_jvm_finding{cluster="search",name="search-1",code="drift",severity="warning"}: 1x39 stale
    leadsman_jvm_finding{cluster="search",name="search-2",code="drift",severity="warning"}: 1x39 stale
  quiet: [29, 41]
  fires: 31
  labels: {cluster: search, code: drift}
  summary: The JVMs of the search cluster search have the finding drift.

- alert: LeadsmanAbsent
  series:
    leadsman_build_info{version="1.0.0"}: 1x4 stale _x9 1x5
  quiet: [4, 9, 16]
  fires: 11
  labels: {}
  summary: Prometheus has no metrics from Leadsman.

- alert: LeadsmanReconcilerStalled
  series:
    leadsman_longest_running_reconcile_seconds{controller="idle"}: 0+60x10 0x5
    leadsman_longest_running_reconcile_seconds{controller="es-scaling"}: 40x16
  quiet: [5, 6, 12]
  fires: 8
  labels: {controller: idle}
  summary: A reconcile of the job idle has run for more than 5 minutes.

- alert: LeadsmanNoLeader
  series:
    # Advice alone needs no leader.
    leadsman_acting{controller="idle"}: 0x9 1x19
    leadsman_acting{controller="es-scaling"}: 0x29
    leadsman_leader{}: 0x19 1x9
  quiet: [9, 14, 21]
  fires: 16
  labels: {}
  summary: Leadsman was told to act, but no replica holds the Lease.

- alert: LeadsmanOrphans
  series:
    leadsman_orphans{controller="idle"}: 3x39 0x5
  quiet: [29, 41]
  fires: 31
  labels: {controller: idle}
  summary: The job idle holds something that it no longer looks after.

- alert: LeadsmanConfigInvalid
  series:
    leadsman_config_valid{}: 1x4 0x9 1x5
  quiet: [4, 9, 16]
  fires: 11
  labels: {}
  summary: Leadsman's configuration file has errors.
