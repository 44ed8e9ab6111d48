# What lives beside web.yaml on an ordinary fleet: replicas with no disruption budget, and a pod that tolerates every
# taint, so that its replacement may come back to a cordoned node.
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 2
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 100, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [worker-1]}]}}
      containers:
        - name: api
          image: lab.local/busybox:1
          command: [sh, -c, 'hostname >/tmp/index.html; trap exit TERM; sleep 4; httpd -f -p 8080 -h /tmp & wait']
          lifecycle: {preStop: {sleep: {seconds: 4}}}
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 5}
---
apiVersion: v1
kind: Service
metadata: {name: api}
spec:
  selector: {app: api}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: tolerant}
spec:
  selector: {matchLabels: {app: tolerant}}
  template:
    metadata: {labels: {app: tolerant}}
    spec:
      terminationGracePeriodSeconds: 0
      tolerations: [{operator: Exists}]
      nodeSelector: {kubernetes.io/hostname: worker-1}
      containers: [{name: main, image: "lab.local/busybox:1"}]
