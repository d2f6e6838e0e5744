title: A pre-backup hook, a staged pg_dump error, exits with 1, so the Backup partly fails; its status counts a failed hook and the server's log has the hook's stderr
first: {ownerName: orders-1, any: '~(?i)hook'}
expect:
  - {ownerName: orders-1, findingState: failed, any: '~(?i)hook'}
  - {ownerName: orders-1, any: ~password authentication failed}
causes: 1
