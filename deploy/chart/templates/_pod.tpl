{{/* What the daemon's pod and the webhook's have in common. */}}

{{/* Takes the chart's context and the component. */}}
{{- define "eventwatch.podMetadata" -}}
{{- $root := first . -}}
{{- /* The labels that the selectors use win over podLabels. */ -}}
{{- $own := set (include "eventwatch.labels" $root | fromYaml) "app.kubernetes.io/component" (last .) -}}
labels:
  {{- merge $own ($root.Values.podLabels | default dict) | toYaml | nindent 2 }}
{{- $annotations := deepCopy ($root.Values.podAnnotations | default dict) }}
{{- with $root.Values.profiles }}
{{- /* Profiles are read at start, so a change must restart the pod. */}}
{{- $_ := set $annotations "checksum/profiles" (toJson . | sha256sum) }}
{{- end }}
{{- with $annotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "eventwatch.pod" -}}
# A Service's variables would start with EVENTWATCH_, as the flags' do.
enableServiceLinks: false
{{- /* `helm upgrade --reuse-values` brings no defaults for values that the last release lacked. */}}
securityContext:
  {{- .Values.podSecurityContext | default (dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault")) | toYaml | nindent 2 }}
{{- range $key, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ $key }}:
  {{- toYaml $value | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "eventwatch.container" -}}
image: {{ .Values.image.repository }}{{ with .Values.image.digest }}@{{ . }}{{ else }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ end }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
resources:
  {{- toYaml .Values.resources | nindent 2 }}
{{- end }}

{{/* Takes the scheme, which is also the port's name. */}}
{{- define "eventwatch.probes" -}}
readinessProbe:
  httpGet: {path: /readyz, port: {{ . }}, scheme: {{ upper . }}}
  periodSeconds: 5
  timeoutSeconds: 3
livenessProbe:
  httpGet: {path: /healthz, port: {{ . }}, scheme: {{ upper . }}}
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
{{- end }}
