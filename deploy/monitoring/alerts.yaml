# The one source of the alerts. `cargo xtask generate` makes Prometheus's rules, Grafana's and docs/alerts.md from it.
#
# Replicas publish the same series, so each expression drops `instance` and `pod`.
# A summary names labels as {{ .Labels.name }}, which Prometheus and Grafana both understand.

- name: LeadsmanClusterRed
  severity: critical
  for: 2m
  expr: max without (instance, pod, color) (elasticsearch_cluster_health_status{color="red"}) == 1
  summary: The search cluster {{ .Labels.cluster }} is red.
  meaning: A primary shard is unassigned, so some searches and writes fail. Leadsman starts no scale-down and no drain of its nodes meanwhile.
  steps:
    - "`GET _cluster/allocation/explain` names the shard and the cause."
    - If a node is missing, bring it back with its volume. Do not delete its claim.
    - Check `/api/v1/history` for a step of Leadsman's just before.

- name: LeadsmanSourceDown
  severity: warning
  for: 5m
  expr: min without (instance, pod) (leadsman_source_up) == 0
  summary: Leadsman cannot read {{ .Labels.source }}.
  meaning: Whatever depends on that source waits. For a search cluster its health metrics are missing too, so LeadsmanClusterRed cannot fire.
  steps:
    - The status page and the log give the error.
    - For a 401 or 403, check the Secret or the RBAC rules. For a time-out, check the source and any NetworkPolicy.

- name: LeadsmanRecommendationUnheeded
  severity: warning
  for: 1h
  expr: >-
    max without (instance, pod, reason) (leadsman_scaling_decision{direction!="none"}) == 1
    unless ignoring (direction)
    max without (instance, pod) (leadsman_scaling_paused + leadsman_scaling_in_progress) > 0
  summary: The data set {{ .Labels.data_set }} should have been scaled {{ .Labels.direction }} an hour ago.
  meaning: The advice has stood for an hour, nobody has paused the data set, and no step is under way.
  steps:
    - "`leadsman plan` gives the size and the reason, and says what an acting Leadsman waits for."
    - If Leadsman only advises, scale by hand or add `es-scaling` to `act`. If the advice is wrong, change the boundaries.

- name: LeadsmanAtCeiling
  severity: warning
  for: 15m
  expr: max without (instance, pod) (leadsman_scaling_at_ceiling) == 1
  summary: The data set {{ .Labels.data_set }} needs more nodes than its bounds allow.
  meaning: Load is high and no larger size is allowed.
  steps:
    - Raise `maxReplicas` or `maxIndexReplicas`, or lower `minShardsPerNode`. `leadsman what-if` shows the effect.
    - If the load is unexpected, look for its cause first.

- name: LeadsmanDiskHigh
  severity: warning
  for: 15m
  expr: max without (instance, pod, reason) (leadsman_scaling_warning{reason="disk-high"}) == 1
  summary: A disk of the data set {{ .Labels.data_set }} is fuller than its target.
  meaning: A node's disk is above `targetDiskPercent`, which is 75 by default. At the cluster's watermarks the node gets no more shards, and then its indices refuse writes.
  steps:
    - "`GET _cat/allocation` shows each node's disk, and how much of it is shards."
    - "`leadsman plan` says whether more nodes would help. The ladder adds them only if `targetDiskPercent` is set."
    - Otherwise delete old indices, or enlarge the volumes.

- name: LeadsmanSearchesRejected
  severity: critical
  for: 5m
  expr: max without (instance, pod) (avg_over_time(leadsman_scaling_rejected_searches_ratio[2m])) > 0.01
  summary: The data set {{ .Labels.data_set }} is rejecting searches.
  meaning: Over 1% of searches find a node's queue full. Clients get a 429, or results with shards missing.
  steps:
    - "`leadsman plan` names the busiest indices, and says what keeps the data set from growing."
    - "`GET _cat/thread_pool/search` shows which nodes reject. If it is one node, look for a hot shard."

- name: LeadsmanScalingStuck
  severity: critical
  for: 5m
  expr: max without (instance, pod) (leadsman_scaling_stuck) == 1
  summary: Scaling of the data set {{ .Labels.data_set }} is stuck.
  meaning: A step has passed `stepTimeout`, or was given up for a cause that may remain.
  steps:
    - "`leadsman plan` says what the step waits for."
    - For new pods, look at `kubectl describe pod`. For shards that do not move, look at `GET _cluster/allocation/explain`.
    - Do not lower the StatefulSet's size by hand while the last nodes hold shards.

- name: LeadsmanRolloutHalted
  severity: critical
  for: 1m
  expr: max without (instance, pod, state) (leadsman_rollout_state{state="halted"}) == 1
  summary: The rollout {{ .Labels.rollout }} has halted.
  meaning: "`maxFailedNodes` nodes have failed. They stay cordoned, and no other node starts."
  steps:
    - "`leadsman plan` names each failed node and its cause. `kubectl logs job/NAME` in the state namespace has the executor's output."
    - Mend the cause, then run `leadsman resume ROLLOUT`, which tries the failed nodes again.

- name: LeadsmanRolloutPaused
  severity: warning
  for: 2h
  expr: >-
    max without (instance, pod, state) (leadsman_rollout_state{state="paused"}) == 1
    unless
    max without (instance, pod, reason) (leadsman_rollout_waiting{reason=~"outside-window|canary-soak|wait-between-nodes"})
  summary: The rollout {{ .Labels.rollout }} has been paused for two hours.
  meaning: A gate is closed, or a person paused it. Time spent waiting for a window, a soak or `waitBetweenNodes` does not count.
  steps:
    - "`leadsman plan` names the gate. The rollout goes on by itself once that opens."
    - If a person paused it, `leadsman resume ROLLOUT` ends the pause.

- name: LeadsmanWakeFailed
  severity: critical
  for: 1m
  expr: max without (instance, pod) (leadsman_idle_wake_failed) == 1
  summary: The application {{ .Labels.app_namespace }}/{{ .Labels.app }} did not wake.
  meaning: Somebody asked for it, and none of its pods became ready within `wakeTimeout`. Its users get 503s.
  steps:
    - Its size is already restored, so look at its pods with `kubectl describe pod`. A full cluster, a quota and a deleted image are the usual causes.
    - If it is only slow to start, raise the rule's `wakeTimeout`.

- name: LeadsmanJvmFinding
  severity: warning
  for: 30m
  expr: count without (instance, pod, name, severity) (leadsman_jvm_finding == 1)
  summary: The JVMs of the search cluster {{ .Labels.cluster }} have the finding {{ .Labels.code }}.
  meaning: A node runs with options that are unwise, or that differ from those of its peers. There is one alert for each code, however many nodes have it.
  steps:
    - The status page names the nodes and the option. [JVM options](jvm-options.md) explains each code.
    - Try the changed files with `leadsman jvm check` before restarting a node.

- name: LeadsmanAbsent
  severity: critical
  for: 5m
  expr: absent(leadsman_build_info)
  summary: Prometheus has no metrics from Leadsman.
  meaning: Leadsman is down or is not scraped. No other alert on this page can fire, and if it is down, requests wake no sleeping application.
  steps:
    - Look at its pods, and at Prometheus's targets.
    - If it will stay down, `leadsman wake --all` brings sleeping applications back without it.

- name: LeadsmanReconcilerStalled
  severity: critical
  for: 1m
  expr: max without (instance, pod) (leadsman_longest_running_reconcile_seconds) > 300
  summary: A reconcile of the job {{ .Labels.controller }} has run for more than 5 minutes.
  meaning: One cluster, data set or rollout, or the idle rules, are not being looked after, and their metrics are out of date. The other jobs go on.
  steps:
    - Check whether a source answers very slowly, or a cluster's `timeout` is set to minutes.
    - Otherwise keep the log and restart the pod. The next process finishes or undoes what was under way.

- name: LeadsmanNoLeader
  severity: critical
  for: 5m
  expr: >-
    max without (instance, pod) (leadsman_leader) == 0
    and
    max without (instance, pod, controller) (leadsman_acting) == 1
  summary: Leadsman was told to act, but no replica holds the Lease.
  meaning: Nothing is written, so steps under way stand still and sleeping applications do not wake.
  steps:
    - The log says why the Lease cannot be taken.
    - "`kubectl get lease leadsman` in the state namespace names its holder, which may be another installation."

- name: LeadsmanOrphans
  severity: warning
  for: 30m
  expr: max without (instance, pod) (leadsman_orphans) > 0
  summary: The job {{ .Labels.controller }} holds something that it no longer looks after.
  meaning: An entry was removed, or its job was dropped from `act`, while it held an exclusion, a cordon or a sleeping application.
  steps:
    - Put the entry back so that it can finish, or run `leadsman release`.

- name: LeadsmanConfigInvalid
  severity: warning
  for: 5m
  expr: min without (instance, pod) (leadsman_config_valid) == 0
  summary: Leadsman's configuration file has errors.
  meaning: The last good configuration is in force, and the next restart will fail.
  steps:
    - The log and `leadsman check-config FILE` list each error with its line.
