title: A Job's only pod writes past the size limit of an emptyDir, and the kubelet evicts it
first: {ownerName: sales-export, rootCause: true, any: '~spool.{0,3} exceeds the limit'}
expect:
  - {ownerName: sales-export, findingState: failed, any: '~spool.{0,3} exceeds the limit'}
forbid:
  - {any: ~job-tracking}
  - {any: ~cgroup v1}
causes: 1
