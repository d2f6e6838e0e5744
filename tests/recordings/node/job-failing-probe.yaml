title: Nothing listens on the port of a liveness probe, so the kubelet kills both of a Job's pods, and the Job fails
first: {ownerName: videos-copy, rootCause: true, any: '~(?i)liveness'}
expect:
  - {ownerName: videos-copy, findingState: failed, any: '~(?i)liveness'}
forbid:
  - {any: ~job-tracking}
  - {any: ~cgroup v1}
causes: 1
