title: A Job's image is not in the registry
first: {ownerName: orders-backup, rootCause: true, any: '~pg-backup:16\.4.*not found'}
expect:
  - {ownerName: orders-backup, findingState: open, any: '~pg-backup:16\.4.*not found'}
forbid:
  - {eventMessage: '~^Error: (ErrImagePull|ImagePullBackOff)$'}
  - {eventMessage: '~^Back-off pulling image \S+$'}
  - {findingState: resolved, any: '~pg-backup:16\.4.*not found'}
  - {any: ~job-tracking}
  - {any: ~cgroup v1}
causes: 1
