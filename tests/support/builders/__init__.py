"""The objects that tests stage, in the scene format (see `acts`), for a World or for the real API server.

| Module | Builds |
|---|---|
| `kubernetes` | Any object, conditions, Events, and Kubernetes' own kinds. The others build on it |
| `jobs` | A labelled Job and its pods, the smallest operation |
| `volsync`, `mtc`, `cassandra`, `cdi`, `forklift`, `kubevirt`, `velero`, `cnpg`, `k8up` | That operator's objects |
"""
