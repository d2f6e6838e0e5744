"""A few objects as the API server gives them, and short ways to load files and ask what came of them."""

import functools

from eventwatch.dump.files import Given
from eventwatch.dump.load import load
from eventwatch.kinds.rules import CLAIM, JOB, NAMESPACE, NODE, POD, SNAPSHOT
from eventwatch.model.events import EVENT
from eventwatch.model.objects import LOCAL, Ref
from eventwatch.model.view import LogQuery, Query, Unknown
from eventwatch.profiles.catalog import Catalog
from tests.dump.formats import Snapshot

MADE, SEEN = "2026-03-01T10:00:00Z", "2026-03-01T10:20:00Z"
MESSAGE = 'MountVolume.SetUp failed for volume "clé": secret "keys" not found'
catalog = functools.cache(Catalog)


def stored(kind, name, namespace="shop", meta=None, **fields):
    metadata = {"name": name, "uid": f"uid-{name}", "creationTimestamp": MADE, "resourceVersion": "9"}
    metadata |= ({"namespace": namespace} if namespace else {}) | (meta or {})
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, **fields}


def stuck_job():
    """Job shop/copy, whose pod has not been able to mount a volume for twenty minutes."""
    spec = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "rsync"}]}
    labels = {"labels": {"eventwatch": "true"}}
    job = stored(JOB, "copy", meta=labels, spec={"template": {"spec": spec}}, status={"active": 1, "startTime": MADE})
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "copy", "uid": "uid-copy", "controller": True}
    status = {"phase": "Pending", "startTime": MADE}
    status["containerStatuses"] = [{"name": "main", "state": {"waiting": {"reason": "ContainerCreating"}}}]
    pod = stored(POD, "copy-x", meta={"ownerReferences": [owner]}, spec=spec, status=status)
    about = {"kind": "Pod", "namespace": "shop", "name": "copy-x", "uid": "uid-copy-x"}
    event = stored(EVENT, "copy-x.1", involvedObject=about, type="Warning", reason="FailedMount", message=MESSAGE)
    return [job, pod, event | {"count": 12, "firstTimestamp": MADE, "lastTimestamp": SEEN}]


def snapshot(*more, logs=None):
    kinds = {JOB: True, POD: True, EVENT: True, CLAIM: True, SNAPSHOT: True, NODE: False, NAMESPACE: False}
    namespaces = [stored(NAMESPACE, name, "") for name in ("shop", "quiet")]
    return Snapshot(kinds, [*namespaces, *stuck_job(), *more], logs or {})


def loaded(*paths, **options):
    return load([Given(str(path)) for path in paths], catalog(), **options)


def ask(dump, question):
    with dump.source.view(lambda: None) as view:
        answer = question(view)
    return answer.value if isinstance(answer, Unknown) else answer


def find(dump, kind, namespace="shop", name="", cluster=LOCAL, **more):
    """The names found, or "unreadable"."""
    answer = ask(dump, lambda view: view.find(Query(cluster, kind, namespace, name, **more)))
    return answer if isinstance(answer, str) else [obj.metadata.name for obj in answer]


def messages(dump):
    """Of the events of the stuck Job's pod."""
    answer = ask(dump, lambda view: view.events(Ref(LOCAL, POD, "shop", "copy-x"), "uid-copy-x"))
    return answer if isinstance(answer, str) else [summary.newest.message for summary in answer]


def _whole(text):
    return [{"message": text}]


def log(dump, container="main", **options):
    query = LogQuery(Ref(LOCAL, POD, "shop", "copy-x"), container, _whole, "", **options)
    answer = ask(dump, lambda view: view.log(query))
    return answer if isinstance(answer, str) else "".join(entry["message"] for entry in answer)
