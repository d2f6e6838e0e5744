"""What the tests share. The fixtures are in tests/conftest.py.

| Module | Gives |
|---|---|
| `acts`, `matching` | The scene format, with no I/O: placeholders, Events, merge patches; matchers and verdicts |
| `builders` | The objects that tests stage: Kubernetes' kinds, and each operator's |
| `world`, `cluster` | The core on a virtual clock, fed with acts or with objects |
| `lines` | Short forms of printed lines, for assertions |
| `stage`, `kubelet` | Acts put on a real API server, and the logs that it serves for their pods |
| `daemon` | The real `eventwatch` as a subprocess |
| `forked`, `preloaded` | `eventwatch` in a process that starts quickly |
| `scheduling` | The order of the tests, and which share a worker |
| `scenes` | The files of tests/scenes, and playing one on a virtual clock or against the daemon |
| `served` | Acts put on a World with the API server's defaults and its rules of deletion |
| `accounts` | ServiceAccounts with given rights, and kubeconfigs |
| `relay` | A connection to the API server that can be cut or frozen |
| `audit` | The requests and watches that the API server saw |
| `leftovers` | The processes that a command started, and which of them survive it |
"""
