"""The commands that a laptop needs run without what Windows lacks. This takes those things away on Linux."""

import json
import shutil
import subprocess
import sys

from tests.cluster.rig import stick
from tests.recording import rig
from tests.support.daemon import clean_environment

WITHOUT_UNIX = """
import asyncio, os, select, signal, socket, sys, uuid
import aiohttp, click, rich.console, structlog, zoneinfo  # Libraries choose their own platform's code as they load.

loop = asyncio.new_event_loop()
asyncio.events.new_event_loop = lambda: loop
del asyncio.SelectorEventLoop.add_signal_handler
sys.modules.update(dict.fromkeys(["uvloop", "fcntl", "termios", "tty", "pty", "pwd", "grp", "resource"]))
for module, names in {
    os: "killpg getuid fork setsid O_NONBLOCK",
    select: "poll epoll POLLERR POLLHUP",
    signal: "SIGHUP SIGKILL SIGPIPE SIGUSR1 SIGWINCH pause alarm",
    socket: "AF_UNIX",
}.items():
    for name in names.split():
        delattr(module, name)

import eventwatch.cli.loop, eventwatch.cluster.watching.files
eventwatch.cli.loop.sys = eventwatch.cluster.watching.files.sys = type("sys", (), {"platform": "win32"})
from eventwatch.cli.main import main
main()
"""


def without_unix(*arguments):
    command = [sys.executable, "-c", WITHOUT_UNIX, *arguments]
    ended = subprocess.run(command, env=clean_environment(), capture_output=True, text=True, timeout=60)
    assert "Traceback" not in ended.stderr, ended.stderr
    return ended


def test_explain(stage):
    stick(stage, "copy")
    ended = without_unix("explain", "job/copy", "-n", "shop", "--kubeconfig", stage.plane.kubeconfig)
    assert (ended.returncode, "FailedMount" in ended.stdout) == (1, True), ended


def test_explain_from_a_file_a_folder_and_an_archive(tmp_path):
    (folder := tmp_path / "dump").mkdir()
    objects = {"apiVersion": "v1", "kind": "List", "items": [rig.job(), rig.crashed(10)]}
    (folder / "shop.json").write_text(json.dumps(objects))
    for path in (folder / "shop.json", folder, shutil.make_archive(tmp_path / "packed", "zip", folder)):
        ended = without_unix("explain", "job/copy", "-n", "shop", "--from", path, "--at", rig.at(60))
        assert (ended.returncode, "ContainerFailed" in ended.stdout) == (1, True), ended


def test_profile(tmp_path):
    (tmp_path / "job.yaml").write_text(without_unix("profile", "show", "job").stdout)
    assert "kind: Job" in (tmp_path / "job.yaml").read_text()
    assert without_unix("profile", "check", tmp_path / "job.yaml").returncode == 0


def test_replay_and_its_warnings(tmp_path):
    start = '{"time": "2026-01-01T00:00:00Z", "type": "START", "recording": 1, "kinds": []}'
    (tmp_path / "cut.jsonl").write_text(f'{start}\n{{"time": "2026')
    ended = without_unix("replay", tmp_path / "cut.jsonl")
    assert (ended.returncode, "cut short" in ended.stderr) == (0, True), ended
