# Made from deploy/monitoring/alerts.yaml by `cargo xtask generate`.
apiVersion: 1
groups:
- folder: Leadsman
  interval: 1m
  name: leadsman
  orgId: 1
  rules:
  - annotations:
      description: >-
        A primary shard is unassigned, so some searches and writes fail. Leadsman
        starts no scale-down and no drain of its nodes meanwhile. `GET
        _cluster/allocation/explain` names the shard and the cause. If a node is missing, bring it back with its
        volume. Do not delete its claim. Check `/api/v1/history` for a step of
        Leadsman's just before.
      summary: The search cluster {{ .Labels.cluster }} is red.
    condition: B
    data:
    - datasourceUid: ${LEADSMAN_DATASOURCE_UID}
      model:
        expr: >-
          max without (instance, pod, color)
          (elasticsearch_cluster_health_status{color="red"}) == 1
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A)
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 2m
    labels:
      severity: critical
    noDataState: OK
    title: LeadsmanClusterRed
    uid: LeadsmanClusterRed
  - annotations:
      description: >-
        Whatever depends on that source waits. For a search cluster its health metrics
        are missing too, so LeadsmanClusterRed cannot fire. The status page and the log
        give the error. For a 401 or 403, check the Secret or the RBAC rules. For a
        time-out, check the source and any NetworkPolicy.
      summary: Leadsman cannot read {{ .Labels.source }}.
    condition: B
    data:
    - datasourceUid: ${LEADSMAN_DATASOURCE_UID}
      model:
        expr: min without (instance, pod) (leadsman_source_up) == 0
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A)
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 5m
    labels:
      severity: warning
    noDataState: OK
    title: LeadsmanSourceDown
    uid: LeadsmanSourceDown
  - annotations:
      description: >-
        The advice has stood for an hour, nobody has paused the data set, and no step
        is under way. `leadsman plan` gives the size and the reason, and says what an
        acting Leadsman waits for. If Leadsman only advises, scale by hand or add
        `es-scaling` to `act`. If the advice is wrong, change the boundaries.
      summary: >-
        The data set {{ .Labels.data_set }} should have been scaled {{
        .Labels.direction }} an hour ago.
    condition: B
    data:
    - datasourceUid: ${LEADSMAN_DATASOURCE_UID}
      model:
        expr: >-
          max without (instance, pod, reason)
          (leadsman_scaling_decision{direction!="none"}) == 1 unless ignoring (direction) max without (instance, pod)
          (leadsman_scaling_paused + leadsman_scaling_in_progress) > 0
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A)
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 1h
    labels:
      severity: warning
    noDataState: OK
    title: LeadsmanRecommendationUnheeded
    uid: LeadsmanRecommendationUnheeded
  - annotations:
      description: >-
        Load is high and no larger size is allowed. Raise `maxReplicas` or
        `maxIndexReplicas`, or lower `minShardsPerNode`. `leadsman what-if` shows the effect. If the
        load is unexpected, look for its cause first.
      summary: The data set {{ .Labels.data_set }} needs more nodes than its bounds allow.
    condition: B
    data:
    - datasourceUid: ${LEADSMAN_DATASOURCE_UID}
      model:
        expr: max without (instance, pod) (leadsman_scaling_at_ceiling) == 1
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A)
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 15m
    labels:
      severity: warning
    noDataState: OK
    title: LeadsmanAtCeiling
    uid: LeadsmanAtCeiling
  - annotations:
      description: >-
        A node's disk is above `targetDiskPercent`, which is 75 by default. At the
        cluster's watermarks the node gets no more shards, and then its indices refuse
        writes. `GET _cat/allocation` shows each node's disk, and how much of it is shards.
        `leadsman plan` says whether more nodes would help. The ladder adds them only if
        `targetDiskPercent` is set. Otherwise delete old indices, or enlarge the volumes.
      summary: A disk of the data set {{ .Labels.data_set }} is fuller than its target.
    condition: B
    data:
    - datasourceUid: ${LEADSMAN_DATASOURCE_UID}
      model:
        expr: >-
          max without (instance, pod, reason)
          (leadsman_scaling_warning{reason="disk-high"}) == 1
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A)
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 15m
    labels:
      severity: warning
    noDataState: OK
    title: LeadsmanDiskHigh
    uid: LeadsmanDiskHigh
  - annotations:
      description: >-
        Over 1% of searches find a node's queue full. Clients get a 429, or results
        with shards missing. `leadsman plan` names the busiest indices, and says what keeps
        the data set from growing. `GET _cat/thread_pool/search` shows which nodes
        reject. If it is one node, look for a hot shard.
      summary: The data set {{ .Labels.data_set }} is rejecting searches.
    condition: B
    data:
    - datasourceUid: ${LEADSMAN_DATASOURCE_UID}
      model:
        expr: >-
          max without (instance, pod)
          (avg_over_time(leadsman_scaling_rejected_searches_ratio[2m])) > 0.01
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A)
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 5m
    labels:
      severity: critical
    noDataState: OK
    title: LeadsmanSearchesRejected
    uid: LeadsmanSearchesRejected
  - annotations:
      description: >-
        A step has passed `stepTimeout`, or was given up for a cause that may remain.
        `leadsman plan` says what the step waits for. For new pods, look at `kubectl
        describe pod`. For shards that do not move, look at `GET _cluster/allocation/explain`.
        Do not lower the StatefulSet's size by hand while the last nodes hold shards.
      summary: Scaling of the data set {{ .Labels.data_set }} is stuck.
    condition: B
    data:
    - datasourceUid: ${LEADSMAN_DATASOURCE_UID}
      model:
        expr: max without (instance, pod) (leadsman_scaling_stuck) == 1
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A)
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 5m
    labels:
      severity: critical
    noDataState: OK
    title: LeadsmanScalingStuck
    uid: LeadsmanScalingStuck
  - annotations:
      description: "`maxFailedNodes` nodes have failed. They stay cordoned, and no other node starts. `leadsman plan` names each failed node and its cause. `kubectl logs job/NAME` in the state namespace has the executor's output. Mend the cause, then run `leadsman resume ROLLOUT`, which tries the failed nodes again."
      summary: The rollout {{ .Labels.rollout }} has halted.
    condition: B
    data:
    - datasourceUid: ${LEADSMAN_DATASOURCE_UID}
      model:
        expr: max without (instance, pod, state) (leadsman_rollout_state{state="halted"}) == 1
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A)
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 1m
    labels:
      severity: critical
    noDataState: OK
    title: LeadsmanRolloutHalted
    uid: LeadsmanRolloutHalted
  - annotations:
      description: >-
        A gate is closed, or a person paused it. Time spent waiting for a window, a
        soak or `waitBetweenNodes` does not count. `leadsman plan` names the gate. The
        rollout goes on by itself once that opens. If a person paused it, `leadsman resume
        ROLLOUT` ends the pause.
      summary: The rollout {{ .Labels.rollout }} has been paused for two hours.
    condition: B
    data:
    - datasourceUid: ${LEADSMAN_DATASOURCE_UID}
      model:
        expr: >-
          max without (instance, pod, state) (leadsman_rollout_state{state="paused"}) ==
          1 unless max without (instance, pod, reason)
          (leadsman_rollout_waiting{reason=~"outside-window|canary-soak|wait-between-nodes"})
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A)
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 2h
    labels:
      severity: warning
    noDataState: OK
    title: LeadsmanRolloutPaused
    uid: LeadsmanRolloutPaused
  - annotations:
      description: >-
        Somebody asked for it, and none of its pods became ready within `wakeTimeout`.
        Its users get 503s. Its size is already restored, so look at its pods with
        `kubectl describe pod`. A full cluster, a quota and a deleted image are the usual
        causes. If it is only slow to start, raise the rule's `wakeTimeout`.
      summary: The application {{ .Labels.app_namespace }}/{{ .Labels.app }} did not wake.
    condition: B
    data:
    - datasourceUid: ${LEADSMAN_DATASOURCE_UID}
      model:
        expr: max without (instance, pod) (leadsman_idle_wake_failed) == 1
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A)
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 1m
    labels:
      severity: critical
    noDataState: OK
    title: LeadsmanWakeFailed
    uid: LeadsmanWakeFailed
  - annotations:
      description: >-
        A node runs with options that are unwise, or that differ from those of its
        peers. There is one alert for each code, however many nodes have it. The status page
        names the nodes and the option. [JVM options](jvm-options.md) explains each code.
        Try the changed files with `leadsman jvm check` before restarting a node.
      summary: >-
        The JVMs of the search cluster {{ .Labels.cluster }} have the finding {{
        .Labels.code }}.
    condition: B
    data:
    - datasourceUid: ${LEADSMAN_DATASOURCE_UID}
      model:
        expr: count without (instance, pod, name, severity) (leadsman_jvm_finding == 1)
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A)
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 30m
    labels:
      severity: warning
    noDataState: OK
    title: LeadsmanJvmFinding
    uid: LeadsmanJvmFinding
  - annotations:
      description: >-
        Leadsman is down or is not scraped. No other alert on this page can fire, and
        if it is down, requests wake no sleeping application. Look at its pods, and at
        Prometheus's targets. If it will stay down, `leadsman wake --all` brings sleeping
        applications back without it.
      summary: Prometheus has no metrics from Leadsman.
    condition: B
    data:
    - datasourceUid: ${LEADSMAN_DATASOURCE_UID}
      model:
        expr: absent(leadsman_build_info)
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A)
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 5m
    labels:
      severity: critical
    noDataState: OK
    title: LeadsmanAbsent
    uid: LeadsmanAbsent
  - annotations:
      description: >-
        One cluster, data set or rollout, or the idle rules, are not being looked
        after, and their metrics are out of date. The other jobs go on. Check whether a source
        answers very slowly, or a cluster's `timeout` is set to minutes. Otherwise keep
        the log and restart the pod. The next process finishes or undoes what was under
        way.
      summary: A reconcile of the job {{ .Labels.controller }} has run for more than 5 minutes.
    condition: B
    data:
    - datasourceUid: ${LEADSMAN_DATASOURCE_UID}
      model:
        expr: max without (instance, pod) (leadsman_longest_running_reconcile_seconds) > 300
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A)
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 1m
    labels:
      severity: critical
    noDataState: OK
    title: LeadsmanReconcilerStalled
    uid: LeadsmanReconcilerStalled
  - annotations:
      description: >-
        Nothing is written, so steps under way stand still and sleeping applications do
        not wake. The log says why the Lease cannot be taken. `kubectl get lease
        leadsman` in the state namespace names its holder, which may be another installation.
      summary: Leadsman was told to act, but no replica holds the Lease.
    condition: B
    data:
    - datasourceUid: ${LEADSMAN_DATASOURCE_UID}
      model:
        expr: >-
          max without (instance, pod) (leadsman_leader) == 0 and max without (instance,
          pod, controller) (leadsman_acting) == 1
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A)
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 5m
    labels:
      severity: critical
    noDataState: OK
    title: LeadsmanNoLeader
    uid: LeadsmanNoLeader
  - annotations:
      description: >-
        An entry was removed, or its job was dropped from `act`, while it held an
        exclusion, a cordon or a sleeping application. Put the entry back so that it can
        finish, or run `leadsman release`.
      summary: The job {{ .Labels.controller }} holds something that it no longer looks after.
    condition: B
    data:
    - datasourceUid: ${LEADSMAN_DATASOURCE_UID}
      model:
        expr: max without (instance, pod) (leadsman_orphans) > 0
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A)
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 30m
    labels:
      severity: warning
    noDataState: OK
    title: LeadsmanOrphans
    uid: LeadsmanOrphans
  - annotations:
      description: >-
        The last good configuration is in force, and the next restart will fail. The
        log and `leadsman check-config FILE` list each error with its line.
      summary: Leadsman's configuration file has errors.
    condition: B
    data:
    - datasourceUid: ${LEADSMAN_DATASOURCE_UID}
      model:
        expr: min without (instance, pod) (leadsman_config_valid) == 0
        instant: true
        range: false
        refId: A
      refId: A
      relativeTimeRange:
        from: 600
        to: 0
    - datasourceUid: __expr__
      model:
        expression: is_number($A)
        refId: B
        type: math
      refId: B
      relativeTimeRange:
        from: 0
        to: 0
    execErrState: Error
    for: 5m
    labels:
      severity: warning
    noDataState: OK
    title: LeadsmanConfigInvalid
    uid: LeadsmanConfigInvalid
