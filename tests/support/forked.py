"""Starts `eventwatch` in a new process, forked from one that has done the slow part of starting.

That is importing the modules and compiling the built-in profiles, about a second of CPU.

    with Group() as group:
        process = group.launch([*COMMAND, "run"], env, stdout=subprocess.PIPE)     used like a subprocess.Popen
    run([*COMMAND, "explain"], env, timeout)                                       like subprocess.run

A new interpreter is started instead if the command is not `python -m MODULE`, if a variable calls for one, and outside
pytest: the soak measures its daemon's memory.
"""

import atexit
import multiprocessing
import multiprocessing.connection
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import threading
from multiprocessing.reduction import DupFd

from eventwatch.demo.processes import ProcessGroup

_CONTEXT = multiprocessing.get_context("forkserver")
# Each new process imports the main module, which is pytest's.
_CONTEXT.set_forkserver_preload([__name__, "tests.support.preloaded", "pytest"])
_READ_AT_START = ("PYTHON", "LC_", "LANG", "TZ", "SSL_")
# Starting a process collects the exit codes of all the others, and only one thread may read each.
_EXIT_CODES = threading.Lock()


class Group(ProcessGroup):
    def launch(self, argv, env, *, stdout=None, stderr=None):
        """Each stream is an open file or None; stdout may also be subprocess.PIPE."""
        argv = [os.fspath(arg) for arg in argv]
        changed = (name for name, value in env.items() if value != os.environ.get(name))
        forkable = "PYTEST_VERSION" in os.environ and argv[:2] == [sys.executable, "-m"]
        if not forkable or any(name.startswith(_READ_AT_START) for name in changed):
            return self.start(argv, env=env, stdout=stdout, stderr=stderr)
        self._children.append(child := Forked(argv[2:], env, self._leader.pid, stdout, stderr))
        return child


class Forked:
    """The part of subprocess.Popen that the tests use."""

    def __init__(self, args, env, group, stdout, stderr):
        self.args = args
        piped = stdout == subprocess.PIPE
        if piped:
            reading, writing = os.pipe()
            self.stdout, stdout = os.fdopen(reading, "rb"), os.fdopen(writing, "wb")
        streams = [_Descriptor(stream.fileno() if stream else own) for stream, own in ((stdout, 1), (stderr, 2))]
        self._process = _CONTEXT.Process(target=_main, args=(args, env, group, streams))
        with _EXIT_CODES:
            self._process.start()
        self.pid = self._process.pid
        if piped:
            stdout.close()

    def poll(self):
        with _EXIT_CODES:
            return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        if self.poll() is None and not multiprocessing.connection.wait([self._process.sentinel], timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        try:
            if self.poll() is None:
                os.kill(self.pid, number)
        except ProcessLookupError:
            pass  # It has just ended.

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


class _Descriptor:
    """A file descriptor that multiprocessing passes on to the new process."""

    def __init__(self, number):
        self._number = number

    def __reduce__(self):
        return _received, (DupFd(self._number),)


def _received(duplicate):
    return duplicate.detach()


def run(argv, env, timeout):
    """As `subprocess.run` with `capture_output` and `text`."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr, Group() as group:
        code = group.launch(argv, env, stdout=stdout, stderr=stderr).wait(timeout)
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(argv, code, stdout.read(), stderr.read())


def _main(args, env, group, streams):
    os.setpgid(0, group)
    for own, stream in enumerate(streams, 1):
        os.dup2(stream, own)
        os.close(stream)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    sys.argv = list(args)
    try:
        runpy.run_module(args[0], run_name="__main__")
    finally:
        # multiprocessing ends the process without them.
        atexit._run_exitfuncs()
