apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "eventwatch.metadata" (list . "") | nindent 2 }}

{{- $watched := .Values.namespaces }}

{{- $rules := include "eventwatch.watchRules" (include "eventwatch.namespacedKinds" .) }}
{{- include "eventwatch.grant" (dict "root" . "suffix" "read" "namespaces" $watched "rules" $rules "shared" true) }}

{{- if .Values.readClusterScoped }}
{{- $rules := include "eventwatch.watchRules" (include "eventwatch.clusterScopedKinds" .) }}
{{- include "eventwatch.grant" (dict "root" . "suffix" "read-cluster-scoped" "rules" $rules "shared" true) }}
{{- if $watched }}
{{- /* Kubernetes files the Events of cluster-scoped objects under `default`. */}}
{{- $rules := include "eventwatch.watchRules" `"": [events]` }}
{{- include "eventwatch.grant" (dict "root" . "suffix" "read-cluster-scoped" "namespaces" (list "default") "rules" $rules "shared" true) }}
{{- end }}
{{- else if not $watched }}
{{- fail "readClusterScoped=false is for a namespaced install: set namespaces too" }}
{{- end }}

{{- with include "eventwatch.powerRules" . }}
{{- include "eventwatch.grant" (dict "root" $ "suffix" "powers" "namespaces" $watched "rules" .) }}
{{- end }}

{{- if and .Values.webhook.enabled .Values.profiles }}
{{- /* The webhook runs the checks of the user's profiles, for which it gets only the watching part of extraRules. */}}
{{- $rules := list }}
{{- range .Values.extraRules }}
{{- if and (or (and (has "list" .verbs) (has "watch" .verbs)) (has "*" .verbs)) (not (has "secrets" .resources)) }}
{{- $rules = append $rules (set (deepCopy .) "verbs" (list "list" "watch")) }}
{{- end }}
{{- end }}
{{- if $rules }}
{{- include "eventwatch.grant" (dict "root" . "suffix" "read-profiles" "namespaces" $watched "rules" (toYaml $rules) "shared" true) }}
{{- end }}
{{- end }}

{{- with .Values.discoverClusters.secretNamespaces }}
{{- $rules := `- {apiGroups: [""], resources: [secrets], verbs: [get]}` }}
{{- include "eventwatch.grant" (dict "root" $ "suffix" "discover-clusters" "namespaces" . "rules" $rules) }}
{{- end }}

{{- if (.Values.alertmanager).openshift }}
{{- $rules := `- {apiGroups: [monitoring.coreos.com], resources: [alertmanagers/api], resourceNames: [main], verbs: [get, create]}` }}
{{- include "eventwatch.grant" (dict "root" . "suffix" "alertmanager" "namespaces" (list "openshift-monitoring") "rules" $rules) }}
{{- end }}

{{- if gt (int .Values.replicas) 1 }}
{{- /* RBAC cannot limit `create` to one name. */}}
{{- $rules := printf `
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, update], resourceNames: [%s]}` (include "eventwatch.name" .) }}
{{- include "eventwatch.grant" (dict "root" . "suffix" "leader-election" "namespaces" (list .Release.Namespace) "rules" $rules) }}
{{- end }}
