"""The test node leaves the machine as it found it."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from eventwatch.demo.processes import ProcessGroup, poll
from tests.deploy.tools import ROOT, run
from tests.node import cgroups, inside, kernel
from tests.node.sandbox import Sandbox
from tests.support import leftovers

pytestmark = pytest.mark.heavy

# `true` stands in for the kubelet, so that a fault in the guard does no harm.
START_STAND_IN = (
    sys.executable,
    "-c",
    "import pathlib, tests.node.node as node; node.start_kubelet(pathlib.Path('/bin/true'), 'none').wait()",
)
HOLD_A_NODE = """
import json, sys
from tests.node.sandbox import Sandbox
with Sandbox(sys.executable, "-m", "tests.node.play", "job-healthy-long-init") as sandbox:
    print(json.dumps([str(path) for path in (sandbox.folder, *sandbox.cgroups)]), flush=True)
    sandbox.wait(240)
"""


def output_of(script):
    with Sandbox("sh", "-ec", script) as sandbox:
        sandbox.wait(60)
        return sandbox.output()


def test_another_user_is_refused(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(kernel.Refusal, match="needs root"):
        Sandbox("true")


def test_cgroup_v2_is_refused(monkeypatch):
    monkeypatch.setattr(cgroups, "hierarchies", dict)
    with pytest.raises(kernel.Refusal, match="needs cgroup v1"):
        Sandbox("true")


def test_the_machines_own_settings_are_refused():
    with pytest.raises(kernel.Refusal) as refusal:
        kernel.require_shield()
    assert all(setting in str(refusal.value) for setting in kernel.KUBELET_WANTS)


@pytest.mark.parametrize("setting", kernel.KUBELET_WANTS)
def test_no_kubelet_starts_with_one_setting_exposed(setting):
    with Sandbox("sh", "-ec", f'umount {kernel.path_of(setting)}; exec "$@"', "sh", *START_STAND_IN) as sandbox:
        with pytest.raises(AssertionError, match=f"Not shielded: {setting}\n"):
            sandbox.wait(60)
        assert not (sandbox.folder / "var/log/true.log").exists()


def test_a_kubelet_starts_with_all_settings_shielded():
    with Sandbox(*START_STAND_IN) as sandbox:
        sandbox.wait(60)
        assert (sandbox.folder / "var/log/true.log").exists()


def test_it_has_namespaces_of_its_own():
    own = output_of("cd /proc/self/ns; readlink net mnt pid uts ipc cgroup").split()
    assert len(own) == 6
    assert not set(own) & set(inside.namespaces())


def test_it_has_no_route_out():
    links, routes = map(json.loads, output_of("ip -json link; ip -json route").splitlines())
    assert [link["ifname"] for link in links] == ["lo", inside.BRIDGE]
    assert [(route["dst"], route["dev"]) for route in routes] == [(inside.SUBNET, inside.BRIDGE)]


def test_the_machines_files_are_read_only():
    script = "for path in /etc /opt /usr /var/lib; do if [ -w $path ]; then echo $path; fi; done"
    assert output_of(script).split() == ["/var/lib"]


def test_a_failure_leaves_nothing():
    with pytest.raises(RuntimeError), Sandbox("sh", "-c", "setsid sleep 100 & wait") as sandbox:
        assert poll(lambda: "sleep" in leftovers.descendants(sandbox.process.pid).values(), 60)
        processes = leftovers.descendants(sandbox.process.pid)
        raise RuntimeError
    assert not leftovers.survivors(processes)
    assert not any(path.exists() for path in (sandbox.folder, *sandbox.cgroups))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda ending: ending.name)
def test_an_interrupted_node_leaves_nothing(ending):
    before = kernel.read_settings(), run("findmnt"), run("ip", "-brief", "link")
    with ProcessGroup() as group:
        holder = group.start([sys.executable, "-c", HOLD_A_NODE], cwd=ROOT, stdout=subprocess.PIPE)
        with holder.stdout:
            paths = [Path(path) for path in json.loads(holder.stdout.readline())]
        assert poll(lambda: any(paths[0].glob("var/log/pods/*/download/0.log")), 180), "no pod came to run"
        processes = leftovers.descendants(holder.pid)
        assert {"kubelet", "containerd", "sleep"} <= set(processes.values())
        assert all(path.exists() for path in paths)
        holder.send_signal(ending)
        holder.wait(60)
    # After SIGKILL, the janitor works on alone.
    assert poll(lambda: not leftovers.survivors(processes), 60), leftovers.survivors(processes)
    assert not [path for path in paths if path.exists()]
    assert (kernel.read_settings(), run("findmnt"), run("ip", "-brief", "link")) == before
