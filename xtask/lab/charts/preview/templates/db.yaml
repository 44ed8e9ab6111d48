{{- define "db" }}
if [ ! -d /data/db ]; then
  initdb --no-sync --auth trust /data/db
  echo 'host all all all trust' >>/data/db/pg_hba.conf
  echo "create table orders as select 'two teas' as item" | postgres --single -D /data/db postgres
fi
exec postgres -D /data/db -h '*' -k /tmp -c log_connections=on
{{- end }}
apiVersion: v1
kind: Service
metadata: {name: db}
spec:
  selector: {app: db}
  ports: [{name: db, port: 5432}]
---
apiVersion: v1
kind: Service
metadata: {name: db-pods}
spec:
  clusterIP: None
  selector: {app: db}
  ports: [{name: db, port: 5432}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 1
  serviceName: db-pods
  selector: {matchLabels: {app: db}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        storageClassName: local
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Gi}}
  template:
    metadata: {labels: {app: db}}
    spec:
      {{- include "pod" (dict "name" "db" "script" (include "db" .)) | indent 6 }}
            - {name: data, mountPath: /data}
          # It serves on until kube-proxy has dropped it from the Service.
          lifecycle: {preStop: {sleep: {seconds: 3}}}
          readinessProbe:
            exec: {command: [/bin/sh, -c, "grep -q ^ready /data/db/postmaster.pid"]}
            periodSeconds: 1
            timeoutSeconds: 5
