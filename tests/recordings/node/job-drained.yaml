title: kubectl drains the Node while a Job with no retries runs on it, and the Job fails
first: {ownerName: mailboxes-move, rootCause: true, any: '~(?i)evict|drain'}
expect:
  - {ownerName: mailboxes-move, findingState: failed, any: '~(?i)evict|drain'}
forbid:
  - {any: ~job-tracking}
  - {any: ~cgroup v1}
causes: 1
