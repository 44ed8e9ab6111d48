{{- /* Reading covers every job, configured or not: one that was just removed may have left something behind. */}}
{{- define "leadsman.rules.read" }}
- apiGroups: [""]
  resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, services]
  verbs: [get, list, watch]
- {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [get, list, watch]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, watch]}
- {apiGroups: [batch], resources: [cronjobs], verbs: [get, list, watch]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch]}
- {apiGroups: [networking.k8s.io], resources: [ingressclasses, ingresses], verbs: [get, list, watch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch]}
- {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [list]}
{{- end }}

{{- define "leadsman.rules.read-state" }}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
- {apiGroups: [batch], resources: [jobs], verbs: [get, list]}
- {apiGroups: [""], resources: [serviceaccounts], verbs: [get]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [leadsman], verbs: [get]}
{{- end }}

{{- define "leadsman.rules.lease" }}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [leadsman], verbs: [update]}
{{- end }}

{{- define "leadsman.rules.write-state" }}
- {apiGroups: [""], resources: [configmaps], verbs: [create, update, delete]}
{{- end }}

{{- /* Only the StatefulSets that the configuration names. */}}
{{- define "leadsman.rules.es-scaling" }}
{{- with .statefulSets }}
- {apiGroups: [apps], resources: [statefulsets], resourceNames: {{ toJson . }}, verbs: [patch]}
{{- end }}
{{- with .operated }}
{{- include "leadsman.rules.operators" (dict "names" . "verb" "patch") }}
{{- end }}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- end }}

{{- /* Only the resources that could own these StatefulSets, by each operator's rule for naming one. */}}
{{- define "leadsman.rules.operators" }}
{{- $eck := list }}
{{- $opensearch := list }}
{{- range .names }}
{{- $words := splitList "-" . }}
{{- range $at := untilStep 1 (len $words) 1 }}
{{- $prefix := join "-" (slice $words 0 $at) }}
{{- $opensearch = append $opensearch $prefix }}
{{- if eq (index $words $at) "es" }}{{ $eck = append $eck $prefix }}{{ end }}
{{- end }}
{{- end }}
{{- with $eck }}
- {apiGroups: [elasticsearch.k8s.elastic.co], resources: [elasticsearches], resourceNames: {{ toJson (uniq .) }}, verbs: [{{ $.verb }}]}
{{- if eq $.verb "get" }}
- {apiGroups: [autoscaling.k8s.elastic.co], resources: [elasticsearchautoscalers], verbs: [list]}
{{- end }}
{{- end }}
{{- with $opensearch }}
- {apiGroups: [opensearch.org, opensearch.opster.io], resources: [opensearchclusters], resourceNames: {{ toJson (uniq .) }}, verbs: [{{ $.verb }}]}
{{- end }}
- {apiGroups: [zalando.org], resources: [elasticsearchdatasets], resourceNames: {{ toJson .names }}, verbs: [{{ .verb }}]}
{{- end }}

{{- define "leadsman.rules.node-upgrade" }}
- {apiGroups: [""], resources: [nodes], verbs: [patch]}
- {apiGroups: [""], resources: [pods/eviction, events], verbs: [create]}
{{- end }}

{{- define "leadsman.rules.executors" }}
- {apiGroups: [batch], resources: [jobs], verbs: [create]}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
- {apiGroups: [""], resources: [events], verbs: [list]}
{{- end }}

{{- /* Only if a rollout has drain.surgeSingletons, or for `release`. */}}
{{- define "leadsman.rules.surge" }}
- {apiGroups: [apps], resources: [deployments], verbs: [patch]}
{{- end }}

{{- define "leadsman.rules.idle" }}
- {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [patch]}
- {apiGroups: [batch], resources: [cronjobs], verbs: [patch]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [create, patch, delete]}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- end }}

{{- /* Both reach far, so each is granted only if a rule reads that source. */}}
{{- define "leadsman.rules.idle-sources" }}
{{- $logs := false }}
{{- $network := false }}
{{- range (.Values.config.idle | default dict).rules }}
{{- $logs = or $logs (hasKey (.activity | default dict) "podLog") }}
{{- $network = or $network (hasKey . "network") }}
{{- end }}
{{- if $logs }}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
{{- end }}
{{- if $network }}
- {apiGroups: [""], resources: [nodes/proxy], verbs: [get]}
{{- end }}
{{- end }}

{{- if .Values.rbac.create }}
{{- $state := .Values.config.stateNamespace | default .Release.Namespace }}
{{- $jobs := concat .Values.act .Values.rbac.alsoGrant }}

{{- include "leadsman.grant" (dict "top" . "suffix" "read" "rules" (include "leadsman.rules.read" .)) }}

{{- include "leadsman.grant" (dict "top" . "suffix" "read-state" "namespace" $state "rules" (include "leadsman.rules.read-state" .)) }}

{{- if .Values.act }}
{{- include "leadsman.grant" (dict "top" . "suffix" "lease" "namespace" $state "rules" (include "leadsman.rules.lease" .)) }}
{{- end }}

{{- if or (has "es-scaling" $jobs) (has "node-upgrade" $jobs) }}
{{- include "leadsman.grant" (dict "top" . "suffix" "write-state" "namespace" $state "rules" (include "leadsman.rules.write-state" .)) }}
{{- end }}

{{- $sets := dict }}
{{- range .Values.config.dataSets }}
{{- $kind := ternary "operated" "statefulSets" (eq (.resizeThrough | default "") "operator") }}
{{- range compact (prepend (.statefulSets | default list) .statefulSet) }}
{{- $parts := splitList "/" . }}
{{- if ne (len $parts) 2 }}{{ fail (printf "config.dataSets: write the statefulSet %q as NAMESPACE/NAME" .) }}{{ end }}
{{- $kinds := get $sets (first $parts) | default dict }}
{{- $_ := set $kinds $kind (append (get $kinds $kind | default list) (last $parts)) }}
{{- $_ := set $sets (first $parts) $kinds }}
{{- end }}
{{- end }}
{{- range $namespace, $kinds := $sets }}
{{- with $kinds.operated }}
{{- include "leadsman.grant" (dict "top" $ "suffix" "read-operators" "namespace" $namespace "rules" (include "leadsman.rules.operators" (dict "names" . "verb" "get"))) }}
{{- end }}
{{- if has "es-scaling" $jobs }}
{{- include "leadsman.grant" (dict "top" $ "suffix" "es-scaling" "namespace" $namespace "rules" (include "leadsman.rules.es-scaling" $kinds)) }}
{{- end }}
{{- end }}

{{- if has "node-upgrade" $jobs }}
{{- include "leadsman.grant" (dict "top" . "suffix" "node-upgrade" "rules" (include "leadsman.rules.node-upgrade" .)) }}
{{- include "leadsman.grant" (dict "top" . "suffix" "executors" "namespace" $state "rules" (include "leadsman.rules.executors" .)) }}
{{- $surges := has "node-upgrade" .Values.rbac.alsoGrant }}
{{- range .Values.config.rollouts }}{{ if dig "drain" "surgeSingletons" false . }}{{ $surges = true }}{{ end }}{{ end }}
{{- if $surges }}
{{- include "leadsman.grant" (dict "top" . "suffix" "surge" "rules" (include "leadsman.rules.surge" .)) }}
{{- end }}
{{- end }}

{{- with include "leadsman.rules.idle-sources" . }}
{{- include "leadsman.grant" (dict "top" $ "suffix" "idle-sources" "rules" .) }}
{{- end }}

{{- if has "idle" $jobs }}
{{- include "leadsman.grant" (dict "top" . "suffix" "idle" "rules" (include "leadsman.rules.idle" .)) }}
{{- end }}
{{- end }}
