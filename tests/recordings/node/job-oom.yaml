title: Both of a Job's pods are killed at their memory limit, and the Job fails
first: {ownerName: samples-compact, rootCause: true, any: '~(?i)OOM|out of memory'}
expect:
  - {ownerName: samples-compact, findingState: failed, any: '~(?i)OOM|out of memory'}
forbid:
  - {any: ~job-tracking}
  - {any: ~cgroup v1}
causes: 1
