{{/* What the daemon's pod and the webhook's have in common. */}}

{{- define "eventwatch.pod" -}}
# A Service's variables would start with EVENTWATCH_, as the flags' do.
enableServiceLinks: false
# No runAsUser: the image has one, and OpenShift assigns its own.
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
{{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ $key }}:
  {{- toYaml $value | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "eventwatch.container" -}}
image: {{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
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
