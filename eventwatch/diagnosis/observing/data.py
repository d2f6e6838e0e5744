"""The keys that say whose data a line is about: `dataNamespace`, `claim`, and those of --copy-label."""

import re
from collections.abc import Iterable

from eventwatch.diagnosis.observing.reading import Reading
from eventwatch.kinds.rules import NAMESPACE
from eventwatch.kinds.storage import Claim, Snapshot
from eventwatch.model.evidence import CLAIM_KEY, DATA_NAMESPACE, LABEL_PREFIX
from eventwatch.model.objects import LOCAL, Obj
from eventwatch.model.text import cut, printable
from eventwatch.model.view import Query
from eventwatch.profiles.data import ClaimName, DataScope, copies, data_scope


def label_key(label: str) -> str:
    """As kube-state-metrics spells it: app.kubernetes.io/partOf is label_app_kubernetes_io_part_of."""
    words = re.sub("([a-z0-9])([A-Z])", r"\1_\2", re.sub("[^a-zA-Z0-9_]", "_", label))
    return LABEL_PREFIX + words.lower()


def keys_of_owner(reading: Reading) -> dict[str, str]:
    held = None
    # An operation that has ended well prints nothing, and its profile may need other objects to name its data.
    if reading.spec.data and (reading.result.phase or reading.spec.recurring) and not _is_at_rest(reading):
        with reading.source("data", optional=True):
            held = _failed_for(reading) or _scope(reading).only
    home = reading.owner.metadata.namespace if not reading.spec.data else ""
    return _keys(reading, held, home)


def keys_of_awaited(reading: Reading, obj: Obj) -> dict[str, str]:
    """For a claim of an operation that holds several, and for a snapshot of one."""
    name = obj.spec.source.persistent_volume_claim_name if isinstance(obj, Snapshot) else obj.metadata.name
    if reading.spec.data and isinstance(obj, Claim | Snapshot):
        with reading.source("data", optional=True):
            if _scope(reading).includes(claim := ClaimName(obj.metadata.namespace, name)):
                return _keys(reading, claim)
    return {}


def _is_at_rest(reading: Reading) -> bool:
    return reading.result.state == "idle" and not (reading.spec.recurring or reading.result.evidence)


def _scope(reading: Reading) -> DataScope:
    assert reading.spec.data
    return data_scope(reading.spec.data, reading.variables, reading.owner.metadata.namespace)


def _failed_for(reading: Reading) -> ClaimName | None:
    """A run that has failed only for some claims is about those alone."""
    data, variables = reading.spec.data, reading.variables
    if not (data and reading.failed and variables.test(data.only_copies_failed)):
        return None
    failed = (copy.claim for source in data.copies for copy in copies(source, variables) if copy.result == "failed")
    return DataScope(tuple({ClaimName.parse(claim, reading.owner.metadata.namespace) for claim in failed})).only


def _keys(reading: Reading, held: ClaimName | None, home: str = "") -> dict[str, str]:
    keys = {DATA_NAMESPACE: held.namespace, CLAIM_KEY: held.name} if held else {}
    keys |= _labels(reading, reading.settings.copy_labels, held.namespace if held else home)
    return {key: cut(printable(value), 253) for key, value in keys.items() if value}


def _labels(reading: Reading, names: Iterable[str], namespace: str) -> dict[str, str]:
    labels = reading.owner.metadata.labels
    if namespace and not all(map(labels.get, names)):
        with reading.source("namespace labels", optional=True):
            for found in reading.lookups.reader(LOCAL).find(Query(LOCAL, NAMESPACE, "", namespace)):
                labels = found.metadata.labels | {key: value for key, value in labels.items() if value}
    return {label_key(name): labels.get(name, "") for name in names}
