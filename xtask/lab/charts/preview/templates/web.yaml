apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  rules:
    - host: {{ .Release.Namespace }}.test
      http:
        paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations: {revision: "{{ .Values.revision }}"}
    spec:
      {{- $script := `until python3 -c "$PROGRAM"; do sleep 1; done` }}
      {{- include "pod" (dict "name" "web" "script" $script) | indent 6 }}
          env: [{name: PROGRAM, value: {{ .Files.Get "web.py" | toJson }}}]
          startupProbe:
            {httpGet: {port: 8080, path: /healthz}, periodSeconds: 1, failureThreshold: 600}
          readinessProbe: {httpGet: {port: 8080, path: /healthz}, timeoutSeconds: 5}
