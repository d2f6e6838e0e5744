title: A Restore's namespace is still Terminating, held by a finalizer added by hand, and the Restore stays InProgress with no progress or error for 12 minutes
first: {ownerName: legal-back, findingState: open, any: '~(?i)terminating|being deleted|example.com/cleanup'}
forbid:
  - {findingState: resolved}
  - {ownerName: legal-1}
causes: 1
