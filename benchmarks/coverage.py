"""How long `coverage -A --from` takes on 10,000 claims under 1,000 Velero schedules, and on a tenth of that.

Each claim has its volume and a pod, each schedule two nights' Backups, and each Backup a DataUpload for each claim.
In one schedule of a hundred, an upload of last night has failed.
"""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.dumps import measured
from benchmarks.storms import Figures
from eventwatch.demo.api import Json
from eventwatch.demo.processes import ProcessGroup

_CLAIMS_IN_A_NAMESPACE = 10
_NIGHTS = ("2026-03-03", "2026-03-04")
_LONG_AGO = "2026-01-01T00:00:00Z"


def coverage() -> Figures:
    figures: Figures = {}
    with tempfile.TemporaryDirectory() as folder, ProcessGroup() as processes:
        for schedules in (100, 1000):
            path, claims = Path(folder, f"{schedules}.json"), schedules * _CLAIMS_IN_A_NAMESPACE
            items = [obj for number in range(schedules) for obj in _namespace(number)]
            path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
            failing = schedules // 100
            expected = f"{claims} claims: {failing} failing, {claims - failing} ok"
            arguments = "coverage", "-A", "--from", path, "--at", f"{_NIGHTS[-1]}T12:00:00Z"
            seconds, cpu, mib = measured(processes, arguments, expected)
            figures[f"{claims:,} claims (s)"] = seconds
            figures[f"{claims:,} claims: CPU (s)"] = cpu
            figures[f"{claims:,} claims: peak memory (MiB)"] = mib
    figures["CPU for ten times the claims, as a multiple"] = cpu / figures["1,000 claims: CPU (s)"]
    return figures


def _object(api_version: str, kind: str, namespace: str, name: str, meta: Json | None = None, **fields: Json) -> Json:
    metadata = {"name": name, "uid": f"{kind}-{namespace}-{name}", "creationTimestamp": _LONG_AGO} | (meta or {})
    metadata |= {"namespace": namespace} if namespace else {}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def _namespace(number: int) -> Iterator[Json]:
    namespace, claims = f"team-{number}", [f"data-{index}" for index in range(_CLAIMS_IN_A_NAMESPACE)]
    yield _object("v1", "Namespace", "", namespace)
    for claim in claims:
        volume, bound = f"pv-{namespace}-{claim}", {"phase": "Bound"}
        yield _object("v1", "PersistentVolumeClaim", namespace, claim, spec={"volumeName": volume}, status=bound)
        yield _object("v1", "PersistentVolume", "", volume, spec={"csi": {"driver": "csi.example.com"}}, status=bound)
        mounts = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]}
        yield _object("v1", "Pod", namespace, f"app-{claim}", spec=mounts, status={"phase": "Running"})
    template = {"includedNamespaces": [namespace], "snapshotMoveData": True}
    spec, status = {"schedule": "0 3 * * *", "template": template}, {"phase": "Enabled"}
    status["lastBackup"] = f"{_NIGHTS[-1]}T03:00:00Z"
    yield _object("velero.io/v1", "Schedule", "velero", namespace, spec=spec, status=status)
    for night in _NIGHTS:
        failed = claims[0] if night == _NIGHTS[-1] and number % 100 == 0 else None
        yield from _run(namespace, night, template, claims, failed)


def _run(namespace: str, night: str, spec: Json, claims: list[str], failed: str | None) -> Iterator[Json]:
    name, began = f"{namespace}-{night}", {"creationTimestamp": f"{night}T03:00:00Z"}
    times = {"startTimestamp": f"{night}T03:00:00Z", "completionTimestamp": f"{night}T03:10:00Z"}
    status = times | ({"phase": "PartiallyFailed", "errors": 1} if failed else {"phase": "Completed"})
    meta = began | {"labels": {"velero.io/schedule-name": namespace}}
    yield (backup := _object("velero.io/v1", "Backup", "velero", name, meta, spec=spec, status=status))
    uid = backup["metadata"]["uid"]
    owner = {"apiVersion": "velero.io/v1", "kind": "Backup", "name": name, "uid": uid, "controller": True}
    meta = began | {"ownerReferences": [owner], "labels": {"velero.io/backup-name": name, "velero.io/backup-uid": uid}}
    for claim in claims:
        end = {"phase": "Failed", "message": "no space left on device"} if claim == failed else {"phase": "Completed"}
        source = {"sourceNamespace": namespace, "sourcePVC": claim, "snapshotType": "CSI"}
        yield _object(
            "velero.io/v2alpha1", "DataUpload", "velero", f"{name}-{claim}", meta, spec=source, status=times | end
        )
