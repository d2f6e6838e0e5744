{{- if .Values.webhook.enabled -}}
{{- $name := printf "%s-webhook" (include "eventwatch.name" .) -}}
# An account of its own: the webhook takes requests from the network, and needs none of the daemon's powers.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "eventwatch.metadata" (list . "-webhook") | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "eventwatch.metadata" (list . "-webhook") | nindent 2 }}
spec:
  selector:
    {{- include "eventwatch.labels" . | nindent 4 }}
    app.kubernetes.io/component: webhook
  ports:
    - {name: https, port: 443, targetPort: https}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "eventwatch.metadata" (list . "-webhook") | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "eventwatch.labels" . | nindent 6 }}
      app.kubernetes.io/component: webhook
  template:
    metadata:
      {{- include "eventwatch.podMetadata" (list . "webhook") | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "eventwatch.pod" . | nindent 6 }}
      containers:
        - name: webhook
          args:
            - webhook
            - --listen=:8443
            - --tls-cert=/etc/eventwatch/tls/tls.crt
            - --tls-key=/etc/eventwatch/tls/tls.key
            {{- if .Values.webhook.deny }}
            - --deny
            {{- end }}
            {{- range $profile, $_ := .Values.profiles }}
            - --profile=/etc/eventwatch/profiles/{{ $profile }}.yaml
            {{- end }}
          ports:
            - {name: https, containerPort: 8443}
          {{- include "eventwatch.container" . | nindent 10 }}
          {{- include "eventwatch.probes" "https" | nindent 10 }}
          volumeMounts:
            - {name: tls, mountPath: /etc/eventwatch/tls, readOnly: true}
            {{- if .Values.profiles }}
            - {name: profiles, mountPath: /etc/eventwatch/profiles, readOnly: true}
            {{- end }}
      volumes:
        - name: tls
          secret:
            secretName: {{ $name }}
        {{- if .Values.profiles }}
        - name: profiles
          configMap:
            name: {{ include "eventwatch.name" . }}-profiles
        {{- end }}
{{- end }}
