{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "eventwatch.metadata" (list . "-metrics") | nindent 2 }}
    app.kubernetes.io/component: daemon
spec:
  clusterIP: None
  selector:
    {{- include "eventwatch.labels" . | nindent 4 }}
    app.kubernetes.io/component: daemon
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "eventwatch.metadata" (list . "") | nindent 2 }}
    {{- with .Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  # Gives job="eventwatch" whatever the release is called, which the alerts rely on.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "eventwatch.labels" . | nindent 6 }}
      app.kubernetes.io/component: daemon
  endpoints:
    - port: http
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "eventwatch.metadata" (list . "") | nindent 2 }}
    {{- with .Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- $stale := .Values.monitoring.staleAfter | default "8d" }}
  {{- $seconds := mul (regexFind "[0-9]+" $stale) (hasSuffix "d" $stale | ternary 86400 3600) }}
  {{- $file := .Files.Get "alerts.yaml" | replace "8d" $stale | replace "691200" (toString $seconds) | fromYaml }}
  {{- if (.Values.alertmanager).urls }}
  {{- /* eventwatch sends these itself, with their causes. */}}
  {{- range $group := $file.groups }}
  {{- $kept := list }}
  {{- range $group.rules }}
  {{- if not (has .alert (list "OperationStuck" "OperationFailed" "EventwatchBlind")) }}
  {{- $kept = append $kept . }}
  {{- end }}
  {{- end }}
  {{- $_ := set $group "rules" $kept }}
  {{- end }}
  {{- end }}
  {{- toYaml $file | nindent 2 }}
{{- end }}
