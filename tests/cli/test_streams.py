"""Standard streams that are closed, full, non-blocking or unread."""

import contextlib
import json
import os
import signal
import subprocess

import pytest

from eventwatch.demo.processes import ProcessGroup
from tests.cluster.rig import stick
from tests.support.daemon import COMMAND, clean_environment


def environment(plane=None):
    # With Python's buffers, as users have them.
    return clean_environment({"PYTHONUNBUFFERED": ""} | ({"KUBECONFIG": str(plane.kubeconfig)} if plane else {}))


def redirected(redirection, arguments, plane=None):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *COMMAND, *arguments.split()]
    ended = subprocess.run(command, env=environment(plane), capture_output=True, text=True, timeout=60)
    assert "Traceback" not in ended.stderr, ended.stderr
    return ended


@pytest.fixture
def full_pipe():
    """The two ends of a pipe that has no room left."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writing, b"\n" * 4096)
    os.set_blocking(writing, True)
    with os.fdopen(reading, "rb") as reader, os.fdopen(writing, "wb") as writer:
        yield reader, writer


def start(cleanup, plane, arguments, **streams):
    return cleanup.enter_context(ProcessGroup()).start(
        [*COMMAND, *arguments.split()], env=environment(plane), **streams
    )


@pytest.mark.parametrize(
    ("redirection", "arguments", "code", "answers"),
    [
        ("<&- 2>&-", "explain job/copy -n shop", 1, True),
        (">&-", "explain job/copy -n shop", 1, False),
        ("<&- 2>&-", "wait job/copy -n shop --timeout 1s", 3, True),
        ("<&- >&- 2>&-", "wait job/copy -n shop --timeout 1s", 3, False),
        (">&-", "explain -A --watch", 0, False),
        ("<&- >&- 2>&-", "run", 0, False),
        (">&-", "record - -n shop", 2, False),
    ],
)
def test_a_closed_stream_does_not_abort_a_command(stage, redirection, arguments, code, answers):
    stick(stage, "copy")
    ended = redirected(redirection, arguments, stage.plane)
    assert (ended.returncode, "FailedMount" in ended.stdout) == (code, answers), ended


@pytest.mark.parametrize(
    ("redirection", "arguments", "said"),
    [
        ("<&-", "replay -", "stdin"),
        ("<&-", "explain --from -", "stdin"),
        (">/dev/full", "profile show job", "cannot write to stdout: No space left"),
        (">/dev/full", "wait --help", "cannot write to stdout: No space left"),
        ("2>/dev/full", "explain --output xml", ""),
    ],
)
def test_a_stream_that_cannot_be_used_is_exit_code_2(redirection, arguments, said):
    ended = redirected(redirection, arguments)
    assert (ended.returncode, said in ended.stderr) == (2, True), ended


def test_a_non_blocking_stdout_gets_the_whole_answer(cleanup, full_pipe):
    reader, writer = full_pipe
    os.set_blocking(writer.fileno(), False)
    process = start(cleanup, None, "profile schema", stdout=writer)
    writer.close()
    assert ("$defs" in json.load(reader), process.wait(60)) == (True, 0)


@pytest.mark.parametrize("limit", ["--for 1s", ""])
def test_record_ends_although_nobody_reads_its_stdout(plane, cleanup, full_pipe, limit):
    process = start(cleanup, plane, f"record - -n shop {limit}", stdout=full_pipe[1], stderr=subprocess.PIPE)
    assert b"Recording" in process.stderr.readline()
    if not limit:
        process.send_signal(signal.SIGTERM)
    said = process.communicate(timeout=60)[1].decode()
    assert (process.returncode, "nothing has read from it" in said, "Wrote" in said) == (2, True, False), said


def test_record_gives_a_late_reader_all_of_it(stage, cleanup, full_pipe):
    stick(stage, "copy")
    reader, writer = full_pipe
    process = start(cleanup, stage.plane, "record - -n shop --for 1s", stdout=writer, stderr=subprocess.PIPE)
    writer.close()
    assert b"Recording" in process.stderr.readline()
    types = [json.loads(line)["type"] for line in reader if line.strip()]
    assert (types[0], "ADDED" in types, types[-1], process.wait(60)) == ("START", True, "END", 0)


def test_record_ends_although_nobody_reads_its_stderr(plane, cleanup, full_pipe, tmp_path):
    process = start(cleanup, plane, f"record {tmp_path}/run.jsonl -n shop --for 1s", stderr=full_pipe[1])
    assert (process.wait(60), '"END"' in (tmp_path / "run.jsonl").read_text()) == (0, True)
