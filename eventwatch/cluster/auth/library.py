"""The part of kubernetes_asyncio that loads credentials, without the rest.

Importing any of its modules runs the `__init__` of its packages, which load every generated API class and model.
That costs about 35 MiB and 0.3 s of CPU at each start, which the daemon's 128 MiB and `explain` cannot spare. So those
packages are registered in `sys.modules` without being run. tests/cluster/test_library.py fails if this stops working.
"""

import importlib.util
import sys
import types

if "kubernetes_asyncio" not in sys.modules:
    for _name in ("kubernetes_asyncio", "kubernetes_asyncio.client"):
        _spec = importlib.util.find_spec(_name)
        assert _spec
        sys.modules[_name] = importlib.util.module_from_spec(_spec)

# `configuration` imports urllib3, at 20 ms, for a method that nothing calls.
_stand_in = types.ModuleType("urllib3")
sys.modules.setdefault("urllib3", _stand_in)
try:
    from kubernetes_asyncio.client.configuration import Configuration
finally:
    if sys.modules["urllib3"] is _stand_in:
        del sys.modules["urllib3"]

# `config` imports these two from the package, and uses ApiClient only in functions that are not called here.
vars(sys.modules["kubernetes_asyncio.client"]).setdefault("Configuration", Configuration)
vars(sys.modules["kubernetes_asyncio.client"]).setdefault("ApiClient", object)

from kubernetes_asyncio import config  # noqa: E402
from kubernetes_asyncio.config import ConfigException  # noqa: E402

__all__ = ["ConfigException", "Configuration", "config"]
