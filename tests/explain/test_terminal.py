"""explain in a terminal, in a pipe, under Tab and as kubectl's plugin."""

import contextlib
import os
import pty
import re
import signal
import socket
import subprocess
import sys
import termios
from pathlib import Path

from tests.cluster.rig import eventually
from tests.support.accounts import kubeconfig_for
from tests.support.daemon import COMMAND, clean_environment, eventwatch

HOSTILE = "\x1b]0;title\x07\x1b[2J[bold]not markup[/] :smile: \u202e\x9b 日本語"
LOOKS = ("COLUMNS", "FORCE_COLOR", "NO_COLOR")


def environment(plane, **variables: str) -> dict[str, str]:
    kept = {name: value for name, value in clean_environment().items() if name not in LOOKS}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return kept | {"KUBECONFIG": str(plane.kubeconfig), "TERM": "xterm", "PATH": path} | variables


def on_terminal(plane, *args: str, **variables: str) -> str:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen([*COMMAND, "explain", *args], env=environment(plane, **variables), **streams):
        os.close(theirs)
        output = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 65536):
                output += chunk
    os.close(ours)
    return output.decode()


def complain(stage, message: str) -> None:
    stage.act(events=[{"object": "Pod/shop/copy-x7k2p", "reason": "FailedMount", "message": message}])


def test_a_terminal_gets_colour_unless_told_not_to_and_nothing_wider_than_itself(stuck_job):
    complain(stuck_job, f"cannot reach https://example.com/{'x' * 200} {'in time ' * 30}the end")
    for args in (["-A"], ["job/copy", "-A"]):
        assert "\x1b[" in on_terminal(stuck_job.plane, *args)
        plain = on_terminal(stuck_job.plane, *args, NO_COLOR="1")
        assert ("FailedMount" in plain, "\x1b" in plain) == (True, False)
        assert max(map(len, plain.splitlines())) <= 80
    assert f"{'x' * 200}{'intime' * 30}theend" in "".join(plain.split())


def test_a_pipe_gets_each_message_on_one_line_and_no_colour(stuck_job, explain):
    complain(stuck_job, message := f"{'a long story ' * 30}ends")
    piped = explain("job/copy", "-A").stdout
    assert (message in piped, "\x1b" in piped, " \n" in piped) == (True, False, False)


def test_text_from_the_cluster_stays_text(stuck_job, explain):
    complain(stuck_job, f"{HOSTILE} password=hunter2")
    for args in (["-A"], ["job/copy", "-A"], ["-A", "-o", "json"]):
        output = explain(*args).stdout
        assert "[bold]not markup[/] :smile:" in output
        assert not re.search("[\x1b\x07\x9b\u202e]|hunter2", output)
    narrow = explain("job/copy", "-A", PYTHONIOENCODING="ascii")
    assert (narrow.returncode, narrow.stdout.isascii(), "`-- Pod copy-x7k2p" in narrow.stdout) == (1, True, True)


def test_a_reader_that_has_left_changes_neither_the_exit_code_nor_stderr(stuck_job):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as pipe:
        command, env = [*COMMAND, "explain", "-A"], environment(stuck_job.plane)
        result = subprocess.run(command, env=env, stdout=pipe, stderr=subprocess.PIPE, timeout=60)
    assert (result.returncode, result.stderr) == (1, b"")


def test_ctrl_c_while_it_waits_ends_it_quietly(plane):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        mute.settimeout(60)
        env = environment(plane, KUBECONFIG=str(kubeconfig_for(plane, port=mute.getsockname()[1])))
        with subprocess.Popen([*COMMAND, "explain"], env=env, stderr=subprocess.PIPE) as process, mute.accept()[0]:
            process.send_signal(signal.SIGINT)
            assert (process.communicate(timeout=60)[1], process.returncode) == (b"", 130)


def test_tab_offers_owners_and_namespaces_and_is_silent_without_a_cluster(stuck_job, new_relay):
    def offered(line: str, kubeconfig: Path = stuck_job.plane.kubeconfig) -> list[str]:
        variables = {"_EVENTWATCH_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        result = eventwatch(env=variables | {"KUBECONFIG": str(kubeconfig)})
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout.split()

    # Tab gives up after 3 s, which a busy machine can take.
    assert eventually(lambda: offered("eventwatch explain -n shop ")) == ["job/copy"]
    assert eventually(lambda: offered("eventwatch explain -A Jobs/c")) == ["Jobs/copy"]
    assert eventually(lambda: offered("eventwatch explain -n sh")) == ["shop"]
    down = new_relay(stuck_job.plane)
    down.cut()
    assert offered("eventwatch explain -A ", kubeconfig_for(stuck_job.plane, port=down.port)) == []


def test_kubectl_runs_it_as_a_plugin_and_completes_its_arguments(stuck_job):
    def kubectl(*args: str) -> subprocess.CompletedProcess[str]:
        command, env = [stuck_job.plane.kubectl, *args], environment(stuck_job.plane)
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)

    for words in (["job/copy"], ["explain", "job/copy"]):
        result = kubectl("eventwatch", *words, "-n", "shop")
        assert (result.returncode, result.stdout.splitlines()[:1]) == (1, ["Job shop/copy is stuck"]), result
    eventually(lambda: kubectl("__complete", "eventwatch", "-n", "shop", "").stdout.split() == ["job/copy", ":4"])
