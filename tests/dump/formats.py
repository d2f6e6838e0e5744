"""Lays one cluster's objects and logs out as each collector does. Each function yields paths with their text."""

import io
import json
import tarfile
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from eventwatch.dump.names import group, plural
from eventwatch.model.objects import Kind

STAMP = "2099-01-01T00:00:00.000000000Z "
_TROUBLESHOOT = {"persistentvolumeclaims": "pvcs", "persistentvolumes": "pvs", "storageclasses": "storage-classes"}
_UNDER_MIGPLANS = {
    "MigPlan": "",
    "MigMigration": "migmigration-m/migmigration-",
    "DirectVolumeMigration": "migmigration-m/dvm-d/dvm-",
    "DirectVolumeMigrationProgress": "migmigration-m/dvm-d/dvmp-",
    "DirectImageMigration": "migmigration-m/dim-d/dim-",
    "DirectImageStreamMigration": "migmigration-m/dim-d/dism-",
}


@dataclass
class Snapshot:
    kinds: dict[Kind, bool]
    """All that were asked for, and whether each is namespaced."""
    objects: list[dict]
    logs: dict[tuple[str, str, str, bool], str] = field(default_factory=dict)
    """By namespace, pod, container and whether it is of the previous run."""

    def lists(self):
        """Each kind in each namespace, with its objects, if any."""
        namespaces = [obj["metadata"]["name"] for obj in self.objects if obj["kind"] == "Namespace"]
        for kind, namespaced in self.kinds.items():
            of_kind = [obj for obj in self.objects if (obj["apiVersion"], obj["kind"]) == kind]
            for namespace in namespaces if namespaced else [""]:
                yield kind, namespace, [obj for obj in of_kind if obj["metadata"].get("namespace", "") == namespace]


def as_yaml(value):
    return yaml.dump(value, Dumper=yaml.CSafeDumper)


def as_list(items):
    """As kubectl prints it."""
    return as_yaml({"apiVersion": "v1", "items": items, "kind": "List", "metadata": {"resourceVersion": ""}})


def typed(kind, items, *, bare=False):
    """As the API server gives it. `bare`: the items do not say what they are."""
    items = [{k: v for k, v in item.items() if not bare or k not in ("apiVersion", "kind")} for item in items]
    return {"apiVersion": kind.api_version, "items": items, "kind": f"{kind.name}List", "metadata": {}}


def _custom(kind):
    return "." in group(kind) and group(kind) != "storage.k8s.io"


def _stamped(text):
    return "".join(STAMP + line for line in text.splitlines(keepends=True))


def _run(previous):
    return "previous.log" if previous else "current.log"


def _each(folder, items):
    return ((f"{folder}/{item['metadata']['name']}.yaml", as_yaml(item)) for item in items)


def _inspect(snapshot, top, *, crs=False, lists=False):
    for kind, namespace, items in snapshot.lists():
        folder = f"{top}/namespaces/{namespace}" if namespace else f"{top}/cluster-scoped-resources"
        of_group = f"{folder}/{group(kind) or 'core'}/{plural(kind)}"
        if kind.name == "Namespace":
            yield from (
                pair for item in items for pair in _each(f"{top}/namespaces/{item['metadata']['name']}", [item])
            )
        elif namespace and not _custom(kind):
            yield f"{of_group}.yaml", "---\n" + as_yaml(typed(kind, items))
        elif lists:
            yield f"{of_group}/{plural(kind)}.yaml", as_yaml(typed(kind, items))
        else:
            yield from _each(
                f"{folder}/{'crs/' * bool(namespace)}{plural(kind)}.{group(kind)}" if crs else of_group, items
            )
        for pod in items if kind.name == "Pod" else ():
            yield from _each(f"{folder}/pods/{pod['metadata']['name']}", [pod])


def _inspected_logs(snapshot, top):
    for (namespace, pod, container, previous), text in snapshot.logs.items():
        yield f"{top}/namespaces/{namespace}/pods/{pod}/{container}/{container}/logs/{_run(previous)}", _stamped(text)


def must_gather(snapshot, top="must-gather.local.1/quay-io-sha256-0a"):
    yield f"{top}/event-filter.html", "<html></html>"
    yield from _inspect(snapshot, top)
    yield from _inspected_logs(snapshot, top)


def _only(snapshot, wanted):
    kinds = {kind: namespaced for kind, namespaced in snapshot.kinds.items() if wanted(kind)}
    return Snapshot(kinds, snapshot.objects, snapshot.logs)


def mtc(snapshot, cluster=None):
    """Plans and their runs are only under migplans/."""
    hosts = [obj for obj in snapshot.objects if obj["kind"] == "MigCluster" and obj["spec"].get("isHostCluster")]
    top = f"must-gather/clusters/{cluster or (hosts[0]['metadata']['name'] if hosts else 'host')}"
    yield from _inspect(_only(snapshot, lambda kind: kind.name not in _UNDER_MIGPLANS), top, crs=True)
    yield from _inspected_logs(snapshot, top)
    for obj in snapshot.objects:
        if obj["kind"] in _UNDER_MIGPLANS:
            name = f"{_UNDER_MIGPLANS[obj['kind']]}{obj['metadata']['name']}"
            yield f"must-gather/migplans/migplan-p/{name}.yml", as_yaml(obj)


def oadp(snapshot):
    """No VolumeSnapshots, and no file for a kind of Velero's that has no objects."""
    taken = _only(snapshot, lambda kind: not _custom(kind) or group(kind) == "velero.io")
    files = _inspect(taken, "must-gather/clusters/1a2b3c4d", lists=True)
    yield from ((path, text) for path, text in files if "/velero.io/" not in path or "items: []" not in text[:60])
    yield from _inspected_logs(snapshot, "must-gather/clusters/1a2b3c4d")


def mtv(snapshot):
    """Custom resources and logs, and no Pods."""
    yield from _inspect(_only(snapshot, _custom), "must-gather/mtv", crs=True)
    together = {}
    for (namespace, pod, _, previous), text in snapshot.logs.items():
        together.setdefault(f"must-gather/mtv/namespaces/{namespace}/logs/{pod}/{_run(previous)}", {})[text] = None
    yield from ((path, "".join(texts)) for path, texts in together.items())


def troubleshoot(snapshot):
    top = "support-bundle/cluster-resources"
    for kind, namespace, items in snapshot.lists():
        where = f"/{namespace}" if namespace else ""
        if not _custom(kind):
            yield f"{top}/{_TROUBLESHOOT.get(plural(kind), plural(kind))}{where}.json", json.dumps(typed(kind, items))
        elif items:
            yield f"{top}/custom-resources/{plural(kind)}.{group(kind)}{where}.yaml", as_yaml(items)
    for (namespace, pod, container, previous), text in snapshot.logs.items():
        yield f"{top}/pods/logs/{namespace}/{pod}/{container}{'-previous' * previous}.log", text


def cluster_info(snapshot):
    for kind, namespace, items in snapshot.lists():
        yield (
            f"dump/{namespace}/{plural(kind)}.json".replace("//", "/"),
            json.dumps(typed(kind, items, bare=True), indent=4),
        )
    sections = {}
    for (namespace, pod, container, previous), text in snapshot.logs.items():
        mark = f"logs for container {container} of pod {namespace}/{pod} ====\n"
        if not previous:
            sections.setdefault(f"dump/{namespace}/{pod}/logs.txt", []).append(
                f"==== START {mark}{text}==== END {mark}"
            )
    yield from ((path, "".join(texts)) for path, texts in sections.items())


def velero_debug(snapshot):
    """Only the kinds of Velero's that have objects, and the pods of its namespace."""
    top = "velero-bundle/kubecapture"
    homes = {obj["metadata"]["namespace"] for obj in snapshot.objects if obj["apiVersion"].startswith("velero.io/")}
    for kind, namespace, items in snapshot.lists():
        if items and namespace in homes and (group(kind) == "velero.io" or kind.name == "Pod"):
            folder = f"{group(kind) or 'core'}_{kind.api_version.rpartition('/')[2]}/{namespace}"
            yield f"{top}/{folder}/{plural(kind)}-202601011200.1234.json", json.dumps(typed(kind, items))
    for (namespace, pod, container, previous), text in snapshot.logs.items():
        if namespace in homes and not previous:
            yield f"{top}/core_v1/{namespace}/{pod}/{container}/{container}.log", text


def support_bundle_kit(snapshot):
    for kind, namespace, items in snapshot.lists():
        scope = f"namespaced/{namespace}" if namespace else "cluster"
        yield f"supportbundle_1/yamls/{scope}/{kind.api_version}/{plural(kind)}.yaml", as_yaml(typed(kind, items))
    for (namespace, pod, container, previous), text in snapshot.logs.items():
        yield f"supportbundle_1/logs/{namespace}/{pod}/{container}.log{'.1' * previous}", _stamped(text)


def crust_gather(snapshot):
    for kind, namespace, items in snapshot.lists():
        scope = f"namespaces/{namespace}" if namespace else "cluster"
        yield from _each(f"crust-gather/{scope}/{kind.api_version.replace('/', '-')}/{kind.name.lower()}", items)
    for (namespace, pod, container, previous), text in snapshot.logs.items():
        yield f"crust-gather/namespaces/{namespace}/v1/pod/{pod}/{container}/{_run(previous)}", text


def pack(files, form):
    """`form` is zip, tar, tar.gz or tar.xz."""
    packed = io.BytesIO()
    files = {path: text.encode() if isinstance(text, str) else text for path, text in dict(files).items()}
    if form == "zip":
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for path, data in files.items():
                archive.writestr(path, data)
    else:
        with tarfile.open(fileobj=packed, mode=f"w:{form[4:]}") as archive:
            for path, data in files.items():
                member = tarfile.TarInfo(path)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def write(files, path: Path, form="folder"):
    if form != "folder":
        path.write_bytes(pack(files, form))
        return path
    for name, text in dict(files).items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return path


FORMATS = {
    must_gather: "tar.xz",
    mtc: "tar.gz",
    oadp: "folder",
    mtv: "tar",
    troubleshoot: "tar.gz",
    cluster_info: "folder",
    velero_debug: "tar.gz",
    support_bundle_kit: "zip",
    crust_gather: "folder",
}
"""Each with a form in which it is sent."""
ONLY_FOR = {oadp: "velero", velero_debug: "velero", mtv: "forklift"}
"""The collectors that take only one operator's kinds."""
