"""Of kubernetes_asyncio, the generated API classes and models are never loaded."""

import subprocess
import sys

SIGN_IN = """
import asyncio, sys
{first}
from eventwatch.cluster.clusters import ClusterOptions, open_clusters

async def main():
    async with open_clusters(ClusterOptions(sys.argv[1])) as clusters:
        assert b"gitVersion" in await clusters.local.link.client.call("GET", "/version")

asyncio.run(main())
generated = "kubernetes_asyncio.client.api.", "kubernetes_asyncio.client.models."
print(sum(name.startswith(generated) for name in sys.modules))
"""


def generated_modules(plane, first=""):
    return int(subprocess.check_output([sys.executable, "-c", SIGN_IN.format(first=first), plane.kubeconfig]))


def test_a_request_loads_no_generated_module(plane):
    assert generated_modules(plane) == 0


def test_it_works_in_a_program_that_has_imported_the_whole_library(plane):
    assert generated_modules(plane, first="import kubernetes_asyncio") > 500
