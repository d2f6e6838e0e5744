# Rendered from deploy/chart by `make manifests`: edit the chart, not this file.
apiVersion: v1
kind: Namespace
metadata:
  name: eventwatch
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# Source: eventwatch/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: eventwatch
  namespace: "eventwatch"
  labels:
    app.kubernetes.io/name: eventwatch
    app.kubernetes.io/instance: "eventwatch"
---
# Source: eventwatch/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: eventwatch-read
  labels:
    app.kubernetes.io/name: eventwatch
    app.kubernetes.io/instance: "eventwatch"
rules:
  - apiGroups: [""]
    resources: [events, persistentvolumeclaims, pods, serviceaccounts, services]
    verbs: [list, watch]
  - apiGroups: ["apps"]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: ["barmancloud.cnpg.io"]
    resources: [objectstores]
    verbs: [list, watch]
  - apiGroups: ["batch"]
    resources: [cronjobs, jobs]
    verbs: [list, watch]
  - apiGroups: ["cassandra.datastax.com"]
    resources: [cassandradatacenters]
    verbs: [list, watch]
  - apiGroups: ["cdi.kubevirt.io"]
    resources: [datasources, datavolumes]
    verbs: [list, watch]
  - apiGroups: ["control.k8ssandra.io"]
    resources: [cassandratasks]
    verbs: [list, watch]
  - apiGroups: ["forklift.konveyor.io"]
    resources: [conversions, migrations, plans, providers]
    verbs: [list, watch]
  - apiGroups: ["k8up.io"]
    resources: [archives, backups, checks, prunes, restores, schedules, snapshots]
    verbs: [list, watch]
  - apiGroups: ["kubevirt.io"]
    resources: [virtualmachineinstancemigrations, virtualmachineinstances]
    verbs: [list, watch]
  - apiGroups: ["migration.openshift.io"]
    resources: [directimagemigrations, directvolumemigrationprogresses, directvolumemigrations, migclusters, mighooks, migmigrations, migplans, migstorages]
    verbs: [list, watch]
  - apiGroups: ["postgresql.cnpg.io"]
    resources: [backups, clusters, scheduledbackups]
    verbs: [list, watch]
  - apiGroups: ["route.openshift.io"]
    resources: [routes]
    verbs: [list, watch]
  - apiGroups: ["snapshot.storage.k8s.io"]
    resources: [volumesnapshots]
    verbs: [list, watch]
  - apiGroups: ["velero.io"]
    resources: [backuprepositories, backups, backupstoragelocations, datadownloads, datauploads, deletebackuprequests, podvolumebackups, podvolumerestores, restores, schedules]
    verbs: [list, watch]
  - apiGroups: ["volsync.backube"]
    resources: [replicationdestinations, replicationsources]
    verbs: [list, watch]
---
# Source: eventwatch/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: eventwatch-read-cluster-scoped
  labels:
    app.kubernetes.io/name: eventwatch
    app.kubernetes.io/instance: "eventwatch"
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: ["snapshot.storage.k8s.io"]
    resources: [volumesnapshotclasses, volumesnapshotcontents]
    verbs: [list, watch]
  - apiGroups: ["storage.k8s.io"]
    resources: [storageclasses]
    verbs: [list, watch]
---
# Source: eventwatch/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: eventwatch-read
  labels:
    app.kubernetes.io/name: eventwatch
    app.kubernetes.io/instance: "eventwatch"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: eventwatch-read
subjects:
  - kind: ServiceAccount
    name: eventwatch
    namespace: "eventwatch"
---
# Source: eventwatch/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: eventwatch-read-cluster-scoped
  labels:
    app.kubernetes.io/name: eventwatch
    app.kubernetes.io/instance: "eventwatch"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: eventwatch-read-cluster-scoped
subjects:
  - kind: ServiceAccount
    name: eventwatch
    namespace: "eventwatch"

---
# Source: eventwatch/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: eventwatch
  namespace: "eventwatch"
  labels:
    app.kubernetes.io/name: eventwatch
    app.kubernetes.io/instance: "eventwatch"
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: eventwatch
      app.kubernetes.io/instance: "eventwatch"
      app.kubernetes.io/component: daemon
  template:
    metadata:
      labels:
        app.kubernetes.io/component: daemon
        app.kubernetes.io/instance: eventwatch
        app.kubernetes.io/name: eventwatch
    spec:
      serviceAccountName: eventwatch
      # A Service's variables would start with EVENTWATCH_, as the flags' do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: eventwatch
          args:
            - run
            - --listen=:8080
          ports:
            - {name: http, containerPort: 8080}
          image: eventwatch:0.2.0
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 20m
              memory: 160Mi
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: HTTP}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: HTTP}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        # The client library passes other clusters' certificates and keys through files.
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
