title: A Job's container fails on a missing column, and is restarted again and again
first: {ownerName: contacts-migrate, rootCause: true, any: '~column region_id does not exist'}
expect:
  - {ownerName: contacts-migrate, findingState: open, any: '~column region_id does not exist'}
forbid:
  - {findingState: resolved, any: '~column region_id does not exist'}
  - {any: ~job-tracking}
  - {any: ~cgroup v1}
causes: 2
