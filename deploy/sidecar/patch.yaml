# Adds eventwatch to the pod of VolSync's operator:
#   kubectl -n volsync-system patch deployment volsync --patch-file deploy/sidecar/patch.yaml
spec:
  template:
    metadata:
      annotations:
        # A patch puts the new container first, where `kubectl logs` would pick it.
        kubectl.kubernetes.io/default-container: manager
    spec:
      containers:
        # No probes: a failing one would take the operator's pod out of its Services, too.
        - name: eventwatch
          image: eventwatch:0.2.0
          args: [run, --only=volsync]
          resources:
            requests: {cpu: 20m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
