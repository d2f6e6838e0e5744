"""The four things that eventwatch uses of kubernetes_asyncio, without the rest.

Importing any of its modules runs the `__init__` of its packages, which load every generated API class and model.
That costs about 35 MiB and 0.3 s of CPU at each start, which the daemon's 128 MiB and `explain` cannot spare. So those
packages are registered in `sys.modules` without being run. tests/cluster/test_library.py fails if this stops working.
"""

import importlib.util
import sys

if "kubernetes_asyncio" not in sys.modules:
    for _name in ("kubernetes_asyncio", "kubernetes_asyncio.client", "kubernetes_asyncio.client.models"):
        _spec = importlib.util.find_spec(_name)
        assert _spec
        sys.modules[_name] = importlib.util.module_from_spec(_spec)

from kubernetes_asyncio.client.api_client import ApiClient
from kubernetes_asyncio.client.configuration import Configuration

# `config` looks for these two in the package.
vars(sys.modules["kubernetes_asyncio.client"]).update(ApiClient=ApiClient, Configuration=Configuration)

from kubernetes_asyncio import config  # noqa: E402
from kubernetes_asyncio.config import ConfigException  # noqa: E402

__all__ = ["ApiClient", "ConfigException", "Configuration", "config"]
