"""`timeline`: what happened when in one operation, from the cluster, a recording or the daemon's lines."""
