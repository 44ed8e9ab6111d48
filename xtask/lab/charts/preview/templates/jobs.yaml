{{- define "worker" }}
while sleep 1; do
  psql -h "$DB_SERVICE_HOST" -Atc 'select count(*) from orders' postgres
  busybox wget -qO- -T 5 "http://$WEB_SERVICE_HOST/from-worker"
done
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  replicas: 1
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec:
      {{- include "pod" (dict "name" "worker" "script" (include "worker" .)) | indent 6 }}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  schedule: "{{ .Values.schedule }}"
  suspend: false
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          {{- $script := `busybox wget -qO- -T 5 "http://$WEB_SERVICE_HOST/from-job" || true` }}
          {{- include "pod" (dict "name" "report" "script" $script) | indent 10 }}
