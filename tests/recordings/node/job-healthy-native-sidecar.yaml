title: A Job completes, and the kubelet then stops its native sidecar, which exits with an error
silent: true
