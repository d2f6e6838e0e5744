{{- /* One file, because the certificate and the registration must come from the same call of genCA. */ -}}
{{- if .Values.webhook.enabled -}}
{{- $name := printf "%s-webhook" (include "eventwatch.name" .) -}}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace -}}
{{- $tls := dict -}}
{{- if .Values.webhook.certManager -}}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "eventwatch.metadata" (list . "-webhook") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "eventwatch.metadata" (list . "-webhook") | nindent 2 }}
spec:
  secretName: {{ $name }}
  dnsNames: [{{ $host }}]
  issuerRef:
    name: {{ $name }}
{{- else -}}
{{- /* An upgrade keeps the certificate: the API server would distrust the pod until the kubelet brought a new one. */ -}}
{{- $tls = (lookup "v1" "Secret" .Release.Namespace $name).data -}}
{{- if not $tls -}}
{{- $authority := genCA "eventwatch" 3650 -}}
{{- $server := genSignedCert "eventwatch-webhook" nil (list $host) 3650 $authority -}}
{{- $tls = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $server.Cert) "tls.key" (b64enc $server.Key) -}}
{{- end -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "eventwatch.metadata" (list . "-webhook") | nindent 2 }}
type: kubernetes.io/tls
data:
  {{- toYaml $tls | nindent 2 }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ include "eventwatch.globalName" . }}
  labels:
    {{- include "eventwatch.labels" . | nindent 4 }}
  {{- if .Values.webhook.certManager }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  - name: {{ $host }}
    admissionReviewVersions: [v1]
    sideEffects: None
    # A diagnostic tool that is down must not stop anybody's replication.
    failurePolicy: Ignore
    timeoutSeconds: 3
    clientConfig:
      service:
        name: {{ $name }}
        namespace: {{ .Release.Namespace | quote }}
        path: /validate
      {{- with get $tls "ca.crt" }}
      caBundle: {{ . }}
      {{- end }}
    {{- with .Values.namespaces }}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
    {{- end }}
    rules:
      - apiGroups: [volsync.backube]
        apiVersions: [v1alpha1]
        resources: [replicationsources, replicationdestinations]
        operations: [CREATE, UPDATE]
      {{- range .Values.webhook.extraRules }}
      - {{ merge (deepCopy .) (dict "operations" (list "CREATE" "UPDATE")) | toJson }}
      {{- end }}
{{- end }}
