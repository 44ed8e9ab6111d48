{{- /* A pod that runs a script with the machine's programs. */}}
{{- define "pod" }}
terminationGracePeriodSeconds: 5
automountServiceAccountToken: false
securityContext: {runAsUser: 1000}
volumes: [{name: usr, hostPath: {path: /usr}}]
containers:
  - name: {{ .name }}
    image: lab.local/busybox:1
    command: [/bin/sh, -c, {{ print "PATH=$(echo /usr/lib/postgresql/*/bin):$PATH\n" .script | toJson }}]
    resources: {requests: {cpu: 100m, memory: 64Mi}}
    volumeMounts:
      - {name: usr, mountPath: /usr}
{{- end }}
