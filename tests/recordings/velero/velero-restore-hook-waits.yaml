title: A restored pod with a post-restore hook cannot start, as its Secret was left out of the backup, and the Restore stays Finalizing for 11 minutes
first: {ownerName: cms-back, findingState: open, any: '~(?i)cms-env|hook'}
expect:
  - {ownerName: cms-back, any: ~cms-env}
forbid:
  - {findingState: resolved}
  - {ownerName: cms-1}
causes: 1
