title: The kubelet is killed while a Job runs; the only Node goes NotReady, and the pod stays on it
first: {ownerName: albums-sync, rootCause: true, any: '~(?i)NodeNotReady|node is not ready|stopped posting node status'}
expect:
  - {ownerName: albums-sync, findingState: open, any: '~(?i)NodeNotReady|node is not ready|stopped posting node status'}
forbid:
  - {findingState: resolved, any: '~(?i)NodeNotReady|node is not ready|stopped posting node status'}
  - {any: ~job-tracking}
  - {any: ~cgroup v1}
causes: 1
