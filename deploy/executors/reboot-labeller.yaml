# Gives a node the label reboot-required while it has /var/run/reboot-required. Leadsman removes it after the reboot.
#   kubectl apply -f reboot-labeller.yaml
# Its account can patch every node: RBAC cannot tie a pod to its own.
apiVersion: v1
kind: ServiceAccount
metadata: {name: reboot-labeller, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reboot-labeller}
rules: [{apiGroups: [""], resources: [nodes], verbs: [patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: reboot-labeller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reboot-labeller}
subjects: [{kind: ServiceAccount, name: reboot-labeller, namespace: kube-system}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: reboot-labeller, namespace: kube-system}
spec:
  selector: {matchLabels: {app: reboot-labeller}}
  template:
    metadata: {labels: {app: reboot-labeller}}
    spec:
      serviceAccountName: reboot-labeller
      tolerations: [{operator: Exists}]
      terminationGracePeriodSeconds: 0
      volumes:
        - {name: run, hostPath: {path: /var/run}}
      containers:
        - name: labeller
          image: docker.io/curlimages/curl:8.11.1
          # The node's /var/run has its container runtime's socket, which only root can use.
          securityContext: {runAsUser: 1000, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          resources: {requests: {cpu: 1m, memory: 8Mi}}
          env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
          volumeMounts:
            - {name: run, mountPath: /node-run, readOnly: true}
          command:
            - sh
            - -c
            - |
              account=/var/run/secrets/kubernetes.io/serviceaccount
              while sleep 60; do
                [ -e /node-run/reboot-required ] || continue
                echo "Authorization: Bearer $(cat $account/token)" |
                  curl --fail --silent --show-error --output /dev/null --cacert $account/ca.crt --header @- \
                    --request PATCH --header 'Content-Type: application/merge-patch+json' \
                    --data '{"metadata": {"labels": {"reboot-required": "true"}}}' \
                    "https://$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT/api/v1/nodes/$NODE"
              done
