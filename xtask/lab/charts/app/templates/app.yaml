apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: http}]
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
kind: {{ .Values.kind }}
metadata: {name: web}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations: {revision: "{{ .Values.revision }}"}
    spec:
      terminationGracePeriodSeconds: 8
      automountServiceAccountToken: false
      securityContext: {runAsUser: 1000}
      containers:
        - name: web
          image: lab.local/busybox:1
          command:
            - /bin/sh
            - -c
            - |
              sleep {{ .Values.startUp }}
              /lab/leadsman hits /tmp/access.log --app-port 8080 &
              exec /usr/sbin/nginx -e stderr -c /lab/{{ .Release.Namespace }}.conf
          ports: [{name: http, containerPort: 8080}]
          # It serves on until kube-proxy has dropped it from the Service.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          resources: {requests: {cpu: 100m, memory: 64Mi}}
          readinessProbe:
            {httpGet: {port: http, path: /healthz}, periodSeconds: 1, timeoutSeconds: 5}
          volumeMounts: [{name: usr, mountPath: /usr}, {name: lab, mountPath: /lab}]
      volumes: [{name: usr, hostPath: {path: /usr}}, {name: lab, hostPath: {path: /run/lab-files}}]
