{{- if .Values.profiles -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "eventwatch.metadata" (list . "-profiles") | nindent 2 }}
data:
  {{- range $profile, $text := .Values.profiles }}
  {{- dict (printf "%s.yaml" $profile) $text | toYaml | nindent 2 }}
  {{- end }}
{{- end }}
