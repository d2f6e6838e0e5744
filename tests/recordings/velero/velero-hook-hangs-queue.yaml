title: A pre-backup hook with a timeout of four hours never returns, as the server's last line about the Backup shows; for 34 minutes another Backup and seven of a Schedule queue behind it
first: {ownerName: accounts-1, findingState: open}
expect:
  - {ownerName: accounts-1, any: '~(?i)hook'}
  - {ownerName: ~^site, any: ~accounts-1}
forbid:
  - {findingState: resolved}
  - {any: ~Nothing is ahead of it}
  - {eventReason: OperatorDown}
causes: 1
