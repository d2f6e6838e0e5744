{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "eventwatch.metadata" (list . "-dashboard") | nindent 2 }}
    {{- /* The label by which Grafana's sidecar finds dashboards. */}}
    {{- toYaml (merge (dict) (.Values.monitoring.labels | default dict) (dict "grafana_dashboard" "1")) | nindent 4 }}
data:
  eventwatch.json: {{ .Files.Get "dashboard.json" | quote }}
{{- end }}
