"""Runs an `eventwatch` command to its end in a new process, forked from one that has done the slow part of starting.

That is importing the libraries and compiling the built-in profiles, which is most of a short command's time.
"""

import atexit
import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_LIBRARIES = ["aiohttp.web", "prometheus_client", "structlog", "typer", "urllib3"]
# Each new process imports the main module, which is pytest's.
_CONTEXT.set_forkserver_preload([__name__, "tests.support.preloaded", "pytest", *_LIBRARIES])


def run(args, environment, timeout):
    """As `subprocess.run` with `capture_output` and `text`."""
    args = [os.fspath(arg) for arg in args]
    with tempfile.TemporaryDirectory(prefix="command-") as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        process = _CONTEXT.Process(target=_main, args=(args, environment, outputs))
        process.start()
        try:
            process.join(timeout)
            if process.exitcode is None:
                raise subprocess.TimeoutExpired(args, timeout)
        finally:
            process.kill()
            process.join()
        return subprocess.CompletedProcess(args, process.exitcode, *(output.read_text() for output in outputs))


def _main(args, environment, outputs):
    for descriptor, output in enumerate(outputs, 1):
        os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT), descriptor)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    sys.argv = ["eventwatch", *args]
    try:
        runpy.run_module("eventwatch", run_name="__main__")
    finally:
        # multiprocessing ends the process without them.
        atexit._run_exitfuncs()
