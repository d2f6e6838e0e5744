"""How long `explain --from` takes on a generated must-gather of 80 MB, and how much memory it needs.

The dump has the proportions of an OpenShift cluster's: some 3,600 files, of which logs are 36 MB, Secrets and
ConfigMaps 23 MB, definitions and other objects that no profile reads 8 MB, and events and pods 12 MB.
"""

import base64
import io
import os
import random
import subprocess
import sys
import tarfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml

from benchmarks.load import warning
from benchmarks.operations import Operations
from benchmarks.storms import Figures
from eventwatch.demo.api import Json
from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.processes import ProcessGroup
from eventwatch.dump.names import group, plural
from eventwatch.model.objects import Kind

_NAMESPACES = [f"team-{number}" for number in range(56)]
_TOP = "must-gather/quay-io-sha256-0a"


def dumps(plane: ControlPlane, processes: ProcessGroup) -> Figures:
    operations = Operations(plane, "volsync")
    operations.add(_NAMESPACES[:1])
    folder, archive = plane.folder / "must-gather", plane.folder / "must-gather.tar.xz"
    files = dict(_files(operations))
    with tarfile.open(archive, "w:xz", preset=1) as tar:
        for name, data in files.items():
            member = tarfile.TarInfo(f"{_TOP}/{name}")
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)

    began = time.process_time()
    for name, data in files.items():
        if name.endswith(".yaml"):
            yaml.load(data, yaml.CSafeLoader)
    loading = time.process_time() - began
    figures = {"files": len(files), "unpacked (MB)": sum(map(len, files.values())) / 1e6}
    for form, path in (("tar.xz", archive), ("folder", folder)):
        seconds, cpu, mib = measured(processes, ("explain", "--from", path), "FailedAttachVolume")
        figures[f"explain --from, {form} (s)"] = seconds
        figures[f"explain --from, {form}: CPU (s)"] = cpu
        figures[f"explain --from, {form}: CPU over that of yaml.load on its YAML"] = cpu / loading
        figures[f"explain --from, {form}: peak memory (MiB)"] = mib
    return figures


def measured(processes: ProcessGroup, arguments: Sequence[str | Path], expected: str) -> tuple[float, float, float]:
    """Seconds, seconds of CPU, and MiB of a command whose answer must hold the expected text."""
    # A child's ru_maxrss starts at its parent's size, so the program reads its own high-water mark as it ends.
    program = (
        "import atexit, os; from eventwatch.cli.main import main; "
        "atexit.register(lambda: print('PEAK', open('/proc/self/status').read().split('VmHWM:')[1].split()[0], "
        "sum(os.times()[:2]), flush=True)); main()"
    )
    environment = {name: value for name, value in os.environ.items() if not name.startswith("EVENTWATCH_")}
    began = time.monotonic()
    argv = sys.executable, "-c", program, *arguments
    process = processes.start(argv, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    answer, _, usage = process.communicate(timeout=120)[0].decode().rpartition("PEAK")
    if expected not in answer:
        raise SystemExit(f"eventwatch {arguments[0]} did not say {expected!r}: {answer[:2000]}")
    kib, cpu = usage.split()
    return time.monotonic() - began, float(cpu), int(kib) / 1024


def _files(operations: Operations) -> Iterator[tuple[str, bytes]]:
    chance = random.Random(1)
    stuck = operations.objects[0]
    long_ago = {"firstTimestamp": "2025-01-01T00:00:00Z"}
    for namespace in _NAMESPACES:
        top = f"namespaces/{namespace}"
        pods = list(operations.unrelated_pods([namespace] * 12))
        objects = [*pods, *(warning(pod) | {"type": "Normal"} for pod in pods for _ in range(22))]
        objects += [*stuck, warning(stuck[-1]) | long_ago] if namespace == _NAMESPACES[0] else []
        for kind, size in (("Secret", 12_000), ("ConfigMap", 9_000)):
            values = (base64.b64encode(chance.randbytes(size * 3 // 4)).decode() for _ in range(20))
            objects += [_object("v1", kind, f"n{n}", namespace, data={"key": v}) for n, v in enumerate(values)]
        for kind in {Kind(obj["apiVersion"], obj["kind"]) for obj in objects}:
            items = [obj for obj in objects if obj["kind"] == kind.name]
            listed = {"apiVersion": kind.api_version, "items": items, "kind": f"{kind.name}List", "metadata": {}}
            yield f"{top}/{group(kind) or 'core'}/{plural(kind)}.yaml", _yaml(listed)
        for pod in pods:
            name = pod["metadata"]["name"]
            yield f"{top}/pods/{name}/{name}.yaml", _yaml(pod)
            for run in ("current", "previous"):
                yield f"{top}/pods/{name}/mover/mover/logs/{run}.log", _log(chance, 240)
    fields = {f"field{n}": {"type": "string", "description": "What this field means. " * 3} for n in range(52)}
    for number in range(1300):
        definition = _object("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"n{number}", "", spec=fields)
        yield (
            f"cluster-scoped-resources/apiextensions.k8s.io/customresourcedefinitions/n{number}.yaml",
            _yaml(definition),
        )


def _object(api_version: str, kind: str, name: str, namespace: str, **fields: Json) -> Json:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}, **fields}


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _yaml(value: Json) -> bytes:
    return yaml.dump(value, Dumper=_Dumper).encode()


def _log(chance: random.Random, lines: int) -> bytes:
    line = "2025-01-01T00:00:00.{:09}Z I0101 00:00:00 1 controller.go:{} reconciled object team/item-{:08x} in {} ms\n"
    numbers = ((chance.randrange(most) for most in (10**9, 900, 1 << 32, 500)) for _ in range(lines))
    return "".join(line.format(*each) for each in numbers).encode()
