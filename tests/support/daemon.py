"""The real `eventwatch` as a subprocess, and the checks that every line it prints must pass.

with Daemon(kubeconfig, "--patience", "1s") as daemon:     or the `run_daemon` fixture; returns once /readyz is 200
    line = daemon.wait_for(eventReason="FailedMount")      matchers as in `matching`; `since=` skips earlier lines
    daemon.lines(), daemon.select(findingState="open")     parsed and checked; `daemon.output` has the raw bytes
    daemon.expect_silence(2)                               only to outlast a timer; see `rig.catch_up`
    daemon.stderr(), daemon.diagnostics(), daemon.get("/metrics")
    daemon.signal(signal.SIGSTOP), daemon.stop()           `stop` sends SIGTERM and returns the exit code

eventwatch("explain", "-A", "--kubeconfig", path)          any other command, run to its end
"""

import contextlib
import functools
import http.client
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any, NoReturn, Self

import jsonschema

from eventwatch.demo.processes import free_ports, poll
from tests.support import forked, matching
from tests.support.limits import WAIT_SECONDS
from tests.support.matching import Json

COMMAND = (sys.executable, "-m", "eventwatch")
LINE_SCHEMA = Path(__file__).parents[2] / "deploy" / "line.schema.json"
MAX_LINE_BYTES = 8000


def clean_environment(extra: dict[str, str] | None = None) -> dict[str, str]:
    """This process's variables, less any that would lead eventwatch to the developer's own settings or cluster."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("EVENTWATCH_", "KUBERNETES_")) and not name.lower().endswith("_proxy")
    }
    return kept | {"KUBECONFIG": os.devnull} | (extra or {})


def eventwatch(
    *args: str | Path, env: dict[str, str] | None = None, timeout: float = WAIT_SECONDS
) -> subprocess.CompletedProcess[str]:
    return forked.run([*COMMAND, *args], clean_environment(env), timeout)


def parse_line(raw: bytes, *, schema: bool = True) -> Json:
    """The line's object, if it is strict JSON of a size and shape that log stores take."""
    assert len(raw.rstrip(b"\n")) <= MAX_LINE_BYTES, f"a line of {len(raw)} bytes: {raw[:200]!r}"
    try:
        line = json.loads(raw.decode(), parse_constant=_refuse_constant, object_pairs_hook=_refuse_repeats)
    except ValueError as error:
        raise AssertionError(f"not strict JSON ({error}): {raw!r}") from None
    assert isinstance(line, dict), f"not a JSON object: {raw!r}"
    if schema and (fault := jsonschema.exceptions.best_match(_validator().iter_errors(line))):
        raise AssertionError(f"against the line schema, at {fault.json_path}: {fault.message}\n{raw!r}")
    return line


class Daemon:
    """`kubeconfig=None` leaves it to `env` to say where the cluster is; `ready=False` does not wait for /readyz."""

    def __init__(
        self, kubeconfig: Path | None, *args: str | Path, ready: bool = True, env: dict[str, str] | None = None
    ) -> None:
        (self.port,) = free_ports(1)
        self.output: list[bytes] = []
        self._args = [*(["--kubeconfig", str(kubeconfig)] if kubeconfig else []), *map(str, args)]
        self._environment = clean_environment(env)
        self._wait = ready
        self._parsed: list[Json] = []
        words = [word for arg in self._args for word in arg.split("=", 1)]
        default = self._environment.get("EVENTWATCH_FORMAT", "json")
        self._format = words[words.index("--format") + 1] if "--format" in words else default

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            self._stderr = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="daemon-"))) / "stderr"
            with self._stderr.open("wb") as stderr:
                self.process = stack.enter_context(forked.Group()).launch(
                    [*COMMAND, "run", "--listen", f"127.0.0.1:{self.port}", *self._args],
                    # Killed at the end, it would leave its copy of the CA in the shared temporary folder.
                    env=self._environment | {"TMPDIR": str(self._stderr.parent)},
                    stdout=subprocess.PIPE,
                    stderr=stderr,
                )
            self._reader = threading.Thread(target=self._read, daemon=True)
            self._reader.start()
            if self._wait:
                self.wait_until_ready()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        with self._stack:
            self.process.kill()
            self._reader.join(WAIT_SECONDS)
            # Shown by pytest if the test has failed.
            print(self.transcript())
        if error_type is None and self._format != "console":
            self.lines()

    def wait_until_ready(self, timeout: float = WAIT_SECONDS) -> None:
        poll(lambda: not self.running() or self.get("/readyz")[0] == 200, timeout)
        if self.get("/readyz")[0] != 200:
            self._fail("never became ready")

    def running(self) -> bool:
        return self.process.poll() is None

    def lines(self, since: int = 0) -> list[Json]:
        """What it has printed, from line number `since` on."""
        for raw in self.output[len(self._parsed) :]:
            self._parsed.append(parse_line(raw, schema=self._format == "json"))
        return self._parsed[since:]

    def select(self, *, since: int = 0, **matcher: Any) -> list[Json]:
        return matching.select(self.lines(since), matcher)

    def wait_for(self, *, timeout: float = WAIT_SECONDS, since: int = 0, **matcher: Any) -> Json:
        """The first matching line, be it printed already; with `lines=N`, the Nth."""
        poll(lambda: not self._reader.is_alive() or matching.has_arrived(matcher, self.lines(since)), timeout)
        if not matching.has_arrived(matcher, self.lines(since)):
            self._fail(f"printed no line like {matcher}")
        return self.select(since=since, **matcher)[matcher.get("lines", 1) - 1]

    def expect_silence(self, seconds: float, *, since: int | None = None) -> None:
        """Fails if it prints anything from now (or from line `since`) until the time is up, or has exited."""
        since = len(self.output) if since is None else since
        time.sleep(seconds)
        if self.output[since:] or not self.running():
            self._fail(f"should have been running in silence from line {since} on")

    def stderr(self) -> str:
        return self._stderr.read_text(errors="replace")

    def diagnostics(self) -> list[Json]:
        """stderr, which must be JSON lines."""
        return [json.loads(line) for line in self.stderr().split("\n")[:-1]]

    def get(self, path: str) -> tuple[int, str]:
        """Status and body; status 0 if nothing answers."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=5)) as connection:
            try:
                connection.request("GET", path)
                answer = connection.getresponse()
                return answer.status, answer.read().decode()
            except (OSError, http.client.HTTPException) as error:
                return 0, str(error)

    def signal(self, number: int) -> None:
        self.process.send_signal(number)

    def stop(self, timeout: float = WAIT_SECONDS) -> int:
        self.process.terminate()
        return self.wait(timeout)

    def wait(self, timeout: float = WAIT_SECONDS) -> int:
        """The exit code, once all of its output has been read."""
        code = self.process.wait(timeout)
        self._reader.join(timeout)
        return code

    def transcript(self) -> str:
        stdout = b"".join(self.output[-40:]).decode(errors="replace")
        return f"--- stdout ({len(self.output)} lines)\n{stdout}--- stderr\n{self.stderr()[-4000:]}"

    def _fail(self, complaint: str) -> NoReturn:
        state = "running" if self.running() else f"exit code {self.process.returncode}"
        raise AssertionError(f"eventwatch ({state}) {complaint}\n{self.transcript()}")

    def _read(self) -> None:
        with self.process.stdout as stream:
            for raw in stream:
                self.output.append(raw)


@functools.cache
def _validator() -> jsonschema.protocols.Validator:
    schema = json.loads(LINE_SCHEMA.read_text())
    validator = jsonschema.validators.validator_for(schema)
    return validator(schema, format_checker=validator.FORMAT_CHECKER)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is no JSON number")


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> Json:
    if len(merged := dict(pairs)) != len(pairs):
        raise ValueError("a key is repeated")
    return merged
