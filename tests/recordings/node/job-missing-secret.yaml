title: The Secret that a Job mounts does not exist
first: {ownerName: invoices-upload, rootCause: true, any: '~bucket-login.{0,3} not found'}
expect:
  - {ownerName: invoices-upload, findingState: open, any: '~bucket-login.{0,3} not found'}
forbid:
  - {findingState: resolved, any: '~bucket-login.{0,3} not found'}
  - {any: ~job-tracking}
  - {any: ~cgroup v1}
causes: 1
