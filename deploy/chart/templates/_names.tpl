{{/* Leaves room for the longest suffix within a Service's 63 characters. */}}
{{- define "eventwatch.name" -}}
{{- ternary .Release.Name (printf "%s-eventwatch" .Release.Name) (contains "eventwatch" .Release.Name) | trunc 55 | trimSuffix "-" -}}
{{- end }}

{{/* For what lies outside the release's namespace, where two releases of one name would collide. */}}
{{- define "eventwatch.globalName" -}}
{{- include "eventwatch.name" . }}{{ if ne .Release.Namespace "eventwatch" }}.{{ .Release.Namespace }}{{ end -}}
{{- end }}

{{- define "eventwatch.labels" -}}
app.kubernetes.io/name: eventwatch
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the chart's context and a suffix for the name. */}}
{{- define "eventwatch.metadata" -}}
{{- $root := first . -}}
name: {{ include "eventwatch.name" $root }}{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "eventwatch.labels" $root | nindent 2 }}
{{- end }}
