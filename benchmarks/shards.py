"""A shard of 100 namespaces, beside the same programs on the whole cluster."""

import tempfile
from pathlib import Path

from benchmarks import manifests
from benchmarks.contenders import EVENTWATCH, Contender, Eventwatch, until
from benchmarks.load import store
from benchmarks.storms import Figures
from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.processes import ProcessGroup

_NAMESPACES = [f"team-{number}" for number in range(100)]


def _cost(what: str, contender: Contender) -> Figures:
    files = len(list(Path(f"/proc/{contender.process.pid}/fd").iterdir()))
    figures = {f"{what}: open files": files, f"{what}: peak RSS (MiB)": contender.peak_mib()}
    contender.process.kill()
    return figures


def shard(plane: ControlPlane, group: ProcessGroup) -> Figures:
    store(plane, [manifests.namespace(name) for name in _NAMESPACES])
    store(plane, [backup for name in _NAMESPACES for backup in manifests.finished_backups(name, range(1))])
    figures: Figures = {}
    for scope, flags in (("whole cluster", []), ("100 namespaces", ["-n", ",".join(_NAMESPACES)])):
        daemon = Eventwatch(group, plane, *flags)
        daemon.await_rest(diagnoses=len(_NAMESPACES))
        figures |= _cost(f"run, {scope}", daemon)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "recording.jsonl"
            recorder = Contender(group, plane, *EVENTWATCH, "record", path, *flags)
            until(path.exists, "the recording to start", 60)
            figures |= _cost(f"record, {scope}", recorder)
    for program in ("run", "record"):
        whole, part = (figures[f"{program}, {scope}: peak RSS (MiB)"] for scope in ("whole cluster", "100 namespaces"))
        figures[f"{program}: memory of the shard against the whole cluster"] = part / whole
    return figures
