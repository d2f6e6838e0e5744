title: The object store's disk fills up during a PodVolumeBackup, whose pod keeps retrying and logs the reason while its count of bytes creeps on; the storage location stays Available
args: [--stall-after=60s]
first: {ownerName: ~^scans-1, findingState: open}
expect:
  - {ownerName: ~^scans-1, any: ~no space left on device}
forbid:
  - {findingState: resolved}
causes: 1
