{{/* What the built-in profiles can ask for. A test holds these two lists to exactly that. */}}
{{- define "eventwatch.namespacedKinds" -}}
"": [events, persistentvolumeclaims, pods, serviceaccounts, services]
apps: [daemonsets, deployments, replicasets, statefulsets]
barmancloud.cnpg.io: [objectstores]
batch: [cronjobs, jobs]
cassandra.datastax.com: [cassandradatacenters]
cdi.kubevirt.io: [datasources, datavolumes]
control.k8ssandra.io: [cassandratasks]
forklift.konveyor.io: [conversions, migrations, plans, providers]
k8up.io: [archives, backups, checks, prunes, restores, schedules, snapshots]
kubevirt.io: [virtualmachineinstancemigrations, virtualmachineinstances]
migration.openshift.io: [directimagemigrations, directvolumemigrationprogresses, directvolumemigrations, migclusters, mighooks, migmigrations, migplans, migstorages]
postgresql.cnpg.io: [backups, clusters, scheduledbackups]
route.openshift.io: [routes]
snapshot.storage.k8s.io: [volumesnapshots]
velero.io: [backuprepositories, backups, backupstoragelocations, datadownloads, datauploads, deletebackuprequests, podvolumebackups, podvolumerestores, restores, schedules]
volsync.backube: [replicationdestinations, replicationsources]
{{- end }}

{{- define "eventwatch.clusterScopedKinds" -}}
"": [namespaces, nodes, persistentvolumes]
snapshot.storage.k8s.io: [volumesnapshotclasses, volumesnapshotcontents]
storage.k8s.io: [storageclasses]
{{- end }}

{{/* Takes one of those lists. */}}
{{- define "eventwatch.watchRules" -}}
{{- range $group, $resources := fromYaml . }}
- apiGroups: [{{ quote $group }}]
  resources: [{{ join ", " $resources }}]
  verbs: [list, watch]
{{- end }}
{{- end }}

{{- define "eventwatch.powerRules" -}}
{{- if .Values.readLogs }}
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
{{- end }}
{{- if .Values.reportEvents }}
- apiGroups: [""]
  resources: [events]
  verbs: [get, create, patch]
{{- end }}
{{- if .Values.reportConditions }}
- apiGroups: [volsync.backube]
  resources: [replicationsources, replicationdestinations]
  verbs: [get]
- apiGroups: [volsync.backube]
  resources: [replicationsources/status, replicationdestinations/status]
  verbs: [patch]
- apiGroups: [control.k8ssandra.io]
  resources: [cassandratasks]
  verbs: [get]
- apiGroups: [control.k8ssandra.io]
  resources: [cassandratasks/status]
  verbs: [patch]
{{- end }}
{{- range .Values.follow }}
{{- /* A kind without a group is one of Kubernetes' own, which every install may watch. */}}
{{- if contains "." . }}
{{- $parts := splitn "." 2 . }}
- apiGroups: [{{ quote $parts._1 }}]
  resources: [{{ quote $parts._0 }}]
  verbs: [list, watch]
{{- end }}
{{- end }}
{{- with .Values.extraRules }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/*
A role and its binding in each of `namespaces`, or for the whole cluster if there are none.
Takes root, suffix, namespaces, rules, and `shared` if the webhook gets them too.
*/}}
{{- define "eventwatch.grant" -}}
{{- $root := .root }}
{{- $name := printf "%s-%s" (include "eventwatch.globalName" $root) .suffix }}
{{- range $namespace := .namespaces | default (list "") }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "eventwatch.labels" $root | nindent 4 }}
rules:
  {{- trim $.rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "eventwatch.labels" $root | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "eventwatch.name" $root }}
    namespace: {{ $root.Release.Namespace | quote }}
  {{- if and $.shared $root.Values.webhook.enabled }}
  - kind: ServiceAccount
    name: {{ include "eventwatch.name" $root }}-webhook
    namespace: {{ $root.Release.Namespace | quote }}
  {{- end }}
{{- end }}
{{- end }}
