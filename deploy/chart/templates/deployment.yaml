{{- $name := include "eventwatch.name" . -}}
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
      labels:
        {{- include "eventwatch.labels" . | nindent 8 }}
        app.kubernetes.io/component: daemon
      {{- $annotations := deepCopy (.Values.podAnnotations | default dict) }}
      {{- with .Values.profiles }}
      {{- /* Profiles are read at start, so a change must restart the pod. */}}
      {{- $_ := set $annotations "checksum/profiles" (toJson . | sha256sum) }}
      {{- end }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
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
            {{- if gt (int .Values.replicas) 1 }}
            - --leader-elect={{ .Release.Namespace }}/{{ $name }}
            {{- end }}
            {{- range $profile, $_ := .Values.profiles }}
            - --profile=/etc/eventwatch/profiles/{{ $profile }}.yaml
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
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
