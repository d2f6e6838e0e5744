# For a source or destination cluster of MTC: a read-only account that eventwatch on the host cluster logs in with.
# docs/guides/install.md turns its token into a kubeconfig.
apiVersion: v1
kind: Namespace
metadata:
  name: eventwatch-remote
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: eventwatch
  namespace: eventwatch-remote
---
# Kubernetes fills in a token that lasts until this Secret is deleted.
apiVersion: v1
kind: Secret
metadata:
  name: eventwatch
  namespace: eventwatch-remote
  annotations:
    kubernetes.io/service-account.name: eventwatch
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: eventwatch-remote
rules:
  - apiGroups: [""]
    resources: [events, nodes, persistentvolumeclaims, persistentvolumes, pods, serviceaccounts, services]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [route.openshift.io]
    resources: [routes]
    verbs: [list, watch]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotclasses, volumesnapshotcontents, volumesnapshots]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
  - apiGroups: [velero.io]
    resources: [backups, restores]
    verbs: [list, watch]
  # For --read-logs:
  # - apiGroups: [""]
  #   resources: [pods/log]
  #   verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: eventwatch-remote
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: eventwatch-remote
subjects:
  - kind: ServiceAccount
    name: eventwatch
    namespace: eventwatch-remote
