"""`explain --watch`, on a real pseudo-terminal and in a pipe."""

import contextlib
import fcntl
import os
import pty
import re
import select
import signal
import subprocess
import termios
import time

import pytest

from tests.support.builders import kubernetes as k
from tests.support.daemon import COMMAND, clean_environment

JOB = k.job(age=300, spec={"completions": 4}, succeeded=1)
ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


@contextlib.contextmanager
def watching(plane, *args, **streams):
    variables = {"KUBECONFIG": str(plane.kubeconfig), "TERM": "xterm", "PYTHONIOENCODING": "utf-8"}
    environment = {
        name: value for name, value in clean_environment(variables).items() if name not in ("COLUMNS", "LINES")
    }
    with subprocess.Popen([*COMMAND, "explain", "--watch", "-n", "shop", *args], env=environment, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(descriptor, is_enough):
    output, deadline = b"", time.monotonic() + 60
    while not is_enough(output.decode(errors="replace")):
        assert select.select([descriptor], [], [], max(0, deadline - time.monotonic()))[0], output.decode()
        output += os.read(descriptor, 65536)
    return output.decode(errors="replace")


def last_frame(output):
    """The rows of the last screen that was drawn whole. Each begins by moving the cursor home."""
    frames = output.split("\x1b[H")
    return ESCAPE.sub("", frames[-2]).splitlines() if len(frames) > 2 else []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_the_screen_is_given_back_while_suspended_and_at_a_signal(stuck_job, tmp_path, monkeypatch, number):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    ours, theirs = pty.openpty()
    with watching(stuck_job.plane, "job/copy", stdout=theirs, stderr=theirs) as process:
        read_until(ours, lambda output: "FailedMount" in output)
        process.send_signal(signal.SIGTSTP)
        read_until(ours, lambda output: "\x1b[?1049l" in output)
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        process.send_signal(signal.SIGCONT)
        read_until(ours, lambda output: "\x1b[?1049h" in output and "FailedMount" in output)
        process.send_signal(number)
        read_until(ours, lambda output: "\x1b[?1049l" in output and "\x1b[?25h" in output)
        assert process.wait(30) == 128 + number
    assert not list(tmp_path.iterdir()), "copies of the kubeconfig's credentials are left"
    os.close(ours)
    os.close(theirs)


def test_the_screen_follows_the_cluster_and_a_resize_and_is_given_back_at_ctrl_c(stage):
    stage.act(objects=[JOB, k.pod(JOB, k.running(200))])
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (30, 110))
    terminal = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "start_new_session": True}
    with watching(stage.plane, "job/copy", **terminal, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY)) as process:
        opening = read_until(ours, lambda output: any("░ 25%" in row for row in last_frame(output)))
        assert "\x1b[?1049h" in opening
        assert max(map(len, last_frame(opening))) == 110

        stage.act(objects=[JOB | {"status": {"succeeded": 3}}, k.pod(JOB, k.exited(1, message="no space"), "second")])
        changed = read_until(ours, lambda output: {"75%", "no space"} <= set(re.findall("75%|no space", output)))
        assert "is stuck" in ESCAPE.sub("", changed)

        termios.tcsetwinsize(theirs, (30, 70))
        read_until(ours, lambda output: max(map(len, last_frame(output)), default=0) == 70)

        os.write(ours, b"\x03")
        closing = read_until(ours, lambda output: "\x1b[?1049l" in output and "\x1b[?25h" in output)
        assert (process.wait(30), "Traceback" in closing) == (0, False)
    os.close(ours)
    os.close(theirs)


def test_a_pipe_gets_the_answer_again_only_when_it_changes(stage):
    stage.act(objects=[JOB, k.pod(JOB, k.running(200))])
    with watching(stage.plane, stdout=subprocess.PIPE) as process:
        pipe = process.stdout.fileno()
        first = read_until(pipe, lambda output: "job/copy" in output)
        assert not select.select([pipe], [], [], 2)[0]
        stage.act(objects=[k.job("later")])
        second = read_until(pipe, lambda output: "job/later" in output)
        assert (first.count("--- "), "job/copy" in second, "\x1b" in first + second) == (1, True, False)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0


def test_an_owner_that_is_made_again_is_followed(stage):
    stage.act(objects=[JOB])
    with watching(stage.plane, "job/copy", stdout=subprocess.PIPE) as process:
        pipe = process.stdout.fileno()
        read_until(pipe, lambda output: "is running" in output)
        stage.act(delete=["Job/shop/copy"])
        read_until(pipe, lambda output: "was deleted" in output)
        stage.act(objects=[k.job(spec={"completions": 4}, succeeded=2)])
        assert "is running" in read_until(pipe, lambda output: "50%" in output)
