title: The repository's maintenance Job is killed at its memory limit of 32Mi; the BackupRepository stays Ready and lists a failed maintenance with no message
first: {ownerName: ~^lake-default-kopia, any: '~(?i)OOM|out of memory'}
forbid:
  - {ownerName: ~^lake-1}
causes: 1
