{{- $name := include "eventwatch.name" . -}}
{{- $alertmanager := .Values.alertmanager | default dict -}}
{{- if and $alertmanager.tokenSecret $alertmanager.serviceAccountToken }}
{{- fail "set only one of alertmanager.tokenSecret and alertmanager.serviceAccountToken" }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "eventwatch.metadata" (list . "") | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "eventwatch.labels" . | nindent 6 }}
      app.kubernetes.io/component: daemon
  template:
    metadata:
      {{- include "eventwatch.podMetadata" (list . "daemon") | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "eventwatch.pod" . | nindent 6 }}
      containers:
        - name: eventwatch
          args:
            - run
            - --listen=:8080
            {{- range .Values.namespaces }}
            - --namespace={{ . }}
            {{- end }}
            {{- if .Values.readLogs }}
            - --read-logs
            {{- end }}
            {{- if .Values.reportEvents }}
            - --report=events
            {{- end }}
            {{- if .Values.reportConditions }}
            - --report=conditions
            {{- end }}
            {{- if .Values.remotes.contexts }}
            - --kubeconfig=/etc/eventwatch/remotes/kubeconfig
            {{- range $cluster, $context := .Values.remotes.contexts }}
            - {{ printf "--remote=%s=%s" $cluster $context | quote }}
            {{- end }}
            {{- end }}
            {{- if .Values.discoverClusters.secretNamespaces }}
            - --discover-clusters
            {{- end }}
            {{- if .Values.coverage }}
            - --coverage
            {{- end }}
            {{- range .Values.copyLabels }}
            - {{ printf "--copy-label=%s" . | quote }}
            {{- end }}
            {{- with .Values.maxDuration }}
            - --max-duration={{ . }}
            {{- end }}
            {{- with .Values.maxAge }}
            - --max-age={{ . }}
            {{- end }}
            {{- range $alertmanager.urls }}
            - {{ printf "--alertmanager=%s" . | quote }}
            {{- end }}
            {{- range $label, $value := $alertmanager.labels }}
            - {{ printf "--alert-label=%s=%s" $label $value | quote }}
            {{- end }}
            {{- with $alertmanager.serverName }}
            - {{ printf "--alertmanager-server-name=%s" . | quote }}
            {{- end }}
            {{- range $header, $value := $alertmanager.headers }}
            - {{ printf "--alertmanager-header=%s=%s" $header $value | quote }}
            {{- end }}
            {{- if $alertmanager.caConfigMap }}
            - --alertmanager-ca-file=/etc/eventwatch/alertmanager-ca/{{ $alertmanager.caKey | default "ca.crt" }}
            {{- end }}
            {{- if $alertmanager.tokenSecret }}
            - --alertmanager-token-file=/etc/eventwatch/alertmanager-token/token
            {{- else if $alertmanager.serviceAccountToken }}
            - --alertmanager-token-file=/var/run/secrets/kubernetes.io/serviceaccount/token
            {{- end }}
            {{- if gt (int .Values.replicas) 1 }}
            - --leader-elect={{ .Release.Namespace }}/{{ $name }}
            {{- end }}
            {{- range .Values.follow }}
            - --follow={{ . }}
            {{- end }}
            {{- range $profile, $_ := .Values.profiles }}
            - --profile=/etc/eventwatch/profiles/{{ $profile }}.yaml
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          {{- include "eventwatch.container" . | nindent 10 }}
          {{- include "eventwatch.probes" "http" | nindent 10 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.remotes.contexts }}
            - {name: remotes, mountPath: /etc/eventwatch/remotes, readOnly: true}
            {{- end }}
            {{- if .Values.profiles }}
            - {name: profiles, mountPath: /etc/eventwatch/profiles, readOnly: true}
            {{- end }}
            {{- if $alertmanager.caConfigMap }}
            - {name: alertmanager-ca, mountPath: /etc/eventwatch/alertmanager-ca, readOnly: true}
            {{- end }}
            {{- if $alertmanager.tokenSecret }}
            - {name: alertmanager-token, mountPath: /etc/eventwatch/alertmanager-token, readOnly: true}
            {{- end }}
      volumes:
        # The client library passes other clusters' certificates and keys through files.
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
        {{- if .Values.remotes.contexts }}
        - name: remotes
          secret:
            secretName: {{ required "remotes.contexts needs remotes.kubeconfigSecret" .Values.remotes.kubeconfigSecret | quote }}
        {{- end }}
        {{- if .Values.profiles }}
        - name: profiles
          configMap:
            name: {{ $name }}-profiles
        {{- end }}
        {{- with $alertmanager.caConfigMap }}
        - name: alertmanager-ca
          configMap:
            name: {{ quote . }}
        {{- end }}
        {{- with $alertmanager.tokenSecret }}
        - name: alertmanager-token
          secret:
            secretName: {{ quote . }}
        {{- end }}
