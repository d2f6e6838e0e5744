"""What `explain` loads is most of the time that it takes."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import eventwatch
from tests.cluster.rig import stick
from tests.support.daemon import clean_environment

EXPLAIN = """
import atexit, json, os, sys

def report():
    from aiohttp.connector import _SSL_CONTEXT_VERIFIED as unused

    facts = sorted(sys.modules), unused.cert_store_stats()["x509"], os.environ.get("SSL_CERT_FILE")
    print(json.dumps(facts), file=sys.stderr)

atexit.register(report)
from eventwatch.cli.main import main
main()
"""
HEAVY = """aiohttp.web dateutil importlib.metadata mcp multiprocessing prometheus_client pydantic rich.live
    rich.markdown structlog tarfile urllib3 eventwatch.daemon eventwatch.demo eventwatch.dump.load"""


def test_explain_loads_no_heavy_module_and_no_unused_ca(stage):
    stick(stage, "copy")
    command = [sys.executable, "-c", EXPLAIN, "explain", "job/copy", "-n", "shop"]
    variables = clean_environment({"KUBECONFIG": str(stage.plane.kubeconfig)})
    ended = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=60)
    assert "FailedMount" in ended.stdout, ended
    modules, authorities, ca_file = json.loads(ended.stderr)
    assert set(HEAVY.split()) & set(modules) == set()
    assert (authorities, ca_file) == (0, variables.get("SSL_CERT_FILE"))


def test_the_package_has_the_projects_version():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert eventwatch.__version__ == project["version"]
