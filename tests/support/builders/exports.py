"""An operator with no profile: an Export owns ExportParts, which own Jobs. It has a kind Backup too."""

from eventwatch.demo.crds import CustomKind
from tests.support.builders import kubernetes as k

VERSION = "exports.example.com/v1"
KINDS = [CustomKind(VERSION, name) for name in ("Export", "ExportPart", "Backup")]
EXPORT = "Export/shop/orders"
NO_IMAGE = k.waiting("ErrImagePull", "manifest unknown", age=900)


def custom(kind="Export", name="orders", *, owner=None, meta=None, **status):
    return k.obj(VERSION, kind, name, owner=owner, meta=meta, spec={}, **({"status": status} if status else {}))


def not_ready(reason="Exporting", message="Waiting for the exporter", age=900):
    return custom(conditions=[k.condition("Ready", False, age, reason=reason, message=message)])


def with_pod(state, export=None):
    """The pod is three owners down."""
    part = custom("ExportPart", "orders-0", owner=EXPORT, phase="Running")
    job = k.job("orders-0", owner=part, age=900)
    return [export or not_ready(), part, job, k.pod(job, state, "orders-0-x")]
