# docs/guides/install.md has the flag and the rights that each value adds.

# Build the image from the Dockerfile, and put it where the cluster can pull it.
image:
  repository: eventwatch
  tag: ""  # the chart's appVersion
  digest: ""  # sha256:..., in place of the tag
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Watch only these namespaces, with a Role in each. Empty: the whole cluster.
namespaces: []
# With `namespaces`, still read Nodes, volumes, classes and their Events. False installs without any cluster-wide
# right, and eventwatch prints a `blind` line when a diagnosis needs one.
readClusterScoped: true

# Quote the error lines of failed containers and operators.
readLogs: false
# Post each finding as an Event on its owner.
reportEvents: false
# Write status conditions on VolSync objects and CassandraTasks.
reportConditions: false

# MTC's other clusters, reached with credentials of your own.
remotes:
  kubeconfigSecret: ""  # a Secret whose key `kubeconfig` has no current-context
  contexts: {}  # MigCluster name: context
# Or with MTC's credentials: the namespaces of the Secrets that MigClusters name, normally openshift-config.
discoverClusters:
  secretNamespaces: []

# A recurring owner is overdue when its last success is older than this, such as 26h. Empty: no limit.
maxAge: ""

# A run with no progress to show and no earlier run to be measured by overruns after this long. Empty: 24h.
maxDuration: ""

# Count the claims by whether they are backed up, as a metric: see docs/reference/coverage.md.
coverage: false
# Labels to copy to lines and alerts, from the owner or else from its data's namespace, such as [team].
copyLabels: []

# Send an alert for each stuck or failed operation: see docs/guides/alerts.md.
alertmanager:
  urls: []  # every member, such as http://alertmanager-main-0.alertmanager-operated.monitoring:9093
  labels: {}  # for every alert, such as cluster: prod
  caConfigMap: ""
  caKey: ca.crt
  tokenSecret: ""  # a Secret whose key `token` is a bearer token
  serviceAccountToken: false  # or send the pod's own
  serverName: ""  # the name in their certificates, if it is not the URLs'
  headers: {}  # such as X-Scope-OrgID: platform, for Mimir
  openshift: false  # grant the right to read and post alerts at openshift-monitoring's Alertmanager

# More than one elect a leader, and the others stand by.
replicas: 1

# Kinds with no profile to follow, as PLURAL.GROUP, such as backups.example.com. `jobs` takes every Job.
follow: []

# Your own profiles, as name: text. For example --set-file profiles.backup=backup.yaml
profiles: {}
# RBAC rules for the kinds that they read.
extraRules: []
# Further flags of `eventwatch run`, such as --patience=2m.
extraArgs: []
# Variables for the daemon, as in a container's `env`.
extraEnv: []

# Warn about a misconfigured ReplicationSource or ReplicationDestination as it is applied.
webhook:
  enabled: false
  deny: false  # reject what can never work
  certManager: false  # have cert-manager issue the certificate, instead of Helm
  extraRules: []  # admission rules for the owner kinds of your own profiles

# For the Prometheus Operator.
monitoring:
  serviceMonitor: false
  alerts: false
  dashboard: false  # a ConfigMap for Grafana's sidecar
  staleAfter: 8d  # the age of a last success at which LastSuccessTooOld fires, in hours or days
  labels: {}  # what your Prometheus selects these by

# The request holds 1,000 waiting operations or 11,000 ended ones, and the limit 10,000 waiting: see docs/performance.md.
resources:
  requests:
    cpu: 20m
    memory: 160Mi
  limits:
    memory: 512Mi

# No runAsUser: the image has one, and OpenShift assigns its own. Up to OpenShift 4.10, set seccompProfile to null.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault

podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
