# OpenSearch as pods: one cluster manager and a StatefulSet of data nodes, on local volumes.
# Off loopback OpenSearch demands 65,535 open files, more than some test machines allow. So each node's transport
# stays in development mode on 127.a.b.c, which its pod translates to and from the pod address 198.a.b.c.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Service
    metadata: {name: search}
    spec:
      clusterIP: 198.18.255.20
      publishNotReadyAddresses: true
      selector: {app: search, role: manager}
      ports: [{name: http, port: 9200}, {name: transport, port: 9300}]
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: search}
    data:
      translate: |
        echo 1 >/proc/sys/net/ipv4/conf/all/route_localnet
        /usr/sbin/nft -f - <<NFT
        table ip lab {
          chain out { type nat hook output priority -100; ip daddr != 127.${POD_IP#*.} dnat ip prefix to ip daddr map { 127.18.0.0/15 : 198.18.0.0/15 }; }
          chain post { type nat hook postrouting priority 100; oifname eth0 masquerade; }
          chain pre { type nat hook prerouting priority -100; tcp dport 9300 dnat to 127.${POD_IP#*.}; }
        }
        NFT
        chmod 777 /data/snapshots
      start: |
        cat >/tmp/settings.yml <<YAML
        node.name: $HOSTNAME
        node.roles: [$ROLE]
        node.attr.zone: ${ZONE:-zone-$((${HOSTNAME##*-} % 2))}
        http.host: $POD_IP
        transport.host: 127.${POD_IP#*.}
        discovery.seed_hosts: [127.18.255.20]
        cluster.initial_cluster_manager_nodes: [search-manager-0]
        YAML
        exec /lab/opensearch-node /opt/prefix /data/node /tmp/settings.yml
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: search-manager}
    spec:
      replicas: 1
      selector: {matchLabels: &manager {app: search, role: manager}}
      template:
        metadata: {labels: *manager}
        spec:
          nodeSelector: {node-role.kubernetes.io/control-plane: ""}
          tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]
          securityContext: &user {runAsUser: 1000, runAsGroup: 1000}
          containers:
            - &container
              name: opensearch
              image: lab.local/busybox:1
              command: [/usr/bin/bash, /start/start]
              env:
                - {name: ROLE, value: cluster_manager}
                - &pod-ip {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
              resources: {requests: {cpu: 100m}}
              readinessProbe: {tcpSocket: {port: 9200}, periodSeconds: 2}
              volumeMounts: &mounts
                - {name: usr, mountPath: /usr, readOnly: true}
                - {name: lab, mountPath: /lab, readOnly: true}
                - {name: prefix, mountPath: /opt/prefix, readOnly: true}
                - {name: start, mountPath: /start}
                - {name: data, mountPath: /data}
                - {name: snapshots, mountPath: /data/snapshots}
          initContainers: &init
            - name: translate
              image: lab.local/busybox:1
              command: [sh, -e, /start/translate]
              env: [*pod-ip]
              securityContext: {privileged: true, runAsUser: 0}
              volumeMounts: *mounts
          volumes: &volumes
            - {name: usr, hostPath: {path: /usr}}
            - {name: prefix, hostPath: {path: /run/lab-tools/opensearch-3}}
            - {name: start, configMap: {name: search}}
            - {name: lab, hostPath: {path: /run/lab-files}}
            - {name: snapshots, hostPath: {path: /run/lab-files/snapshots, type: DirectoryOrCreate}}
      volumeClaimTemplates: &claims
        - metadata: {name: data}
          spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: search-data}
    spec:
      replicas: 2
      podManagementPolicy: Parallel
      selector: {matchLabels: &data {app: search, role: data}}
      template:
        metadata: {labels: *data}
        spec:
          securityContext: *user
          topologySpreadConstraints:
            - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: *data}}
          containers:
            - <<: *container
              env: [{name: ROLE, value: data}, *pod-ip]
          initContainers: *init
          volumes: *volumes
      volumeClaimTemplates: *claims
