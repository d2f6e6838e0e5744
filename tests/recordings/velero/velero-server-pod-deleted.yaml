title: The Velero server's pod is deleted by hand during a file-system backup, and its successor fails the Backup and cancels the PodVolumeBackup
first: {ownerName: ~^tickets-1, any: '~(?i)server starting|OperatorRestarted|restarted|was deleted|was replaced'}
expect:
  - {ownerKind: Backup, ownerName: tickets-1, findingState: failed, any: '~(?i)server starting|OperatorRestarted|restarted|was deleted|was replaced'}
forbid:
  - {rootCause: true, any: '~data path is canceled|context canceled|grace period of 30s'}
causes: 1
