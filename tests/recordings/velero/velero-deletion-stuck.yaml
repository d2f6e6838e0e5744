title: The link to the object store is cut by hand as a Backup is deleted; its DeleteBackupRequest ends with errors, and the Backup stays Deleting after the link is back
first: {ownerName: ~^old-1, any: ~connection refused}
forbid:
  - {resolution: recovered}
causes: 1
