"""Asks every source about every awaited object: events, status, checks and logs."""

from collections.abc import Iterator

from msgspec.structs import replace

from eventwatch.diagnosis.observation import AwaitedObject, PlacedEvidence, Successes, walk
from eventwatch.diagnosis.observing import attempts, events, owned
from eventwatch.diagnosis.observing.log_queries import read_logs
from eventwatch.diagnosis.observing.reading import Reading, placed
from eventwatch.diagnosis.observing.tree import bystander
from eventwatch.kinds.pod import Pod
from eventwatch.kinds.pod_evidence import CONTAINER_FAILED, Crash, crashes, failure_type, is_disrupted
from eventwatch.kinds.registry import held_by_finalizer, rules_of
from eventwatch.kinds.rules import CLAIM, NAMESPACE, POD, missing
from eventwatch.model.evidence import (
    FailedAttempt,
    Fault,
    Level,
    Misconfiguration,
    Place,
    Rank,
    Wait,
    key_of,
    recast,
)
from eventwatch.model.times import parse_time
from eventwatch.model.view import LogQuery, Query
from eventwatch.profiles.conventional import ConventionalProfile
from eventwatch.profiles.logs import TextReader


def from_tree(reading: Reading, tree: list[AwaitedObject]) -> list[PlacedEvidence]:
    nodes = [node for node in walk(tree) if node.obj and not node.delegated and not bystander(node)]
    successes = Successes(nodes)
    excused = {pod: why for node in nodes for pod, why in attempts.excused(node)}
    found = list(owned.reported_errors(reading, tree))
    for node in nodes:
        for item in _of_node(reading, node):
            why = "a later attempt has succeeded" if successes.overcome(item.evidence, item.place) else ""
            if why := why or excused.get(node, ""):
                reading.note(item.evidence, item.place, why)
            else:
                found.append(_with_volume(item, node))
        found += attempts.deleted(node)
        if advice := attempts.vanished(node):
            reading.note(advice, node.place, "a drain deletes pods, and so does a Job with restartPolicy OnFailure")
    found += _terminating_namespaces(reading, tree)
    crashed = {item.place.uid for item in found if item.evidence.equivalent_reason == CONTAINER_FAILED}
    explained = {item.place.uid for item in found if item.evidence.rank in (Rank.STOPPED, Rank.TOOL)}
    unread = crashed
    if reading.settings.read_logs:
        logs, unread = _of_logs(reading, [node for node in nodes if node.place.uid in crashed], explained)
        found += logs
    unread -= explained
    return [_with_log_hint(reading, item) if item.place.uid in unread else item for item in found]


def _of_node(reading: Reading, node: AwaitedObject) -> Iterator[PlacedEvidence]:
    obj, place = node.obj, node.place
    assert obj
    failed = node.health.level is Level.FAILED
    if node.gone and not (failed or reading.failed):
        return
    reader = reading.lookups.reader(place.ref.cluster)
    found: list[PlacedEvidence] = []
    with reading.source(("events", place.uid)):
        found += events.of_object(reading, node)
    leaving = obj.metadata.deletion_timestamp and not (
        failed or reading.failed or _disrupted(node) or _crashed_first(node)
    )
    sources = (*(() if leaving else rules_of(obj.type).sources), *(() if node.gone else (held_by_finalizer,)))
    for source in sources:
        with reading.source(key := (source.__name__, place.uid)):
            told = [events.by_profile(reading, node.lookup.evidence, each, place) for each in source(obj, reader)]
            if told:
                found += placed(place, key, filter(None, told))
    for child in node.children:
        if not child.obj:
            message = f"{place.ref} needs {child.place.ref}, which does not exist. {child.remedy}"
            found += placed(place, child.place.sources[-1], [missing(child.place.ref, message)])
    for item in found:
        evidence = item.evidence
        # A pod that was drained may be replaced in a context, and a finalizer is no reason why a pod failed.
        may_pass = isinstance(evidence, Misconfiguration) or (evidence.wait and evidence.rank is Rank.STOPPED)
        if failed and isinstance(obj, Pod) and not may_pass:
            evidence = recast(evidence, FailedAttempt, wait=0, observed=evidence.observed or node.health.since)
        if node.lookup.to_go and evidence.since and reading.result.start:
            # What was left over from the last operation held nothing up until this one began.
            evidence = replace(evidence, since=max(evidence.since, reading.result.start))
        from_earlier_run = evidence.observed and evidence.observed < (reading.result.began or 0)
        if not (node.gone and isinstance(evidence, FailedAttempt) and from_earlier_run):
            yield item._replace(evidence=evidence)


def _terminating_namespaces(reading: Reading, tree: list[AwaitedObject]) -> Iterator[PlacedEvidence]:
    """Nothing can be made in a namespace that is being deleted, which explains what is missing or going there."""
    if isinstance(reading.profile, ConventionalProfile) and reading.owner.metadata.deletion_timestamp:
        return  # The question is what keeps it from going.
    lacking = (
        n
        for n in walk(tree)
        if not n.lookup.to_go
        and (not n.obj or n.obj.metadata.deletion_timestamp or n.has_no_worker or (n.has_attempts and not n.needs))
    )
    for cluster, name in dict.fromkeys((node.place.ref.cluster, node.place.ref.namespace) for node in lacking):
        with reading.source(key := ("namespace", cluster, name), optional=True):
            query = Query(cluster, NAMESPACE, "", name, optional=True)
            for namespace in reading.lookups.reader(cluster).find(query) if name else ():
                if since := parse_time(namespace.metadata.deletion_timestamp):
                    ref, message = namespace.ref(cluster), f"Namespace {name} is being deleted, with all that is in it."
                    fault = Fault(
                        "NamespaceTerminating", message, Wait.PATIENCE, since, rank=Rank.STOPPED, shared=key_of(ref)
                    )
                    yield from placed(Place(ref, "", "Namespace", dedup_key=key_of(ref), depth=1), key, [fault])


def _crashed_first(node: AwaitedObject) -> bool:
    """An operator may delete a server's pod within a second of its container's restart."""
    pod = node.obj
    if not isinstance(pod, Pod) or pod.runs_to_completion or node.lookup.to_go:
        return False
    return any(crash.container.state.running for crash in crashes(pod))


def _disrupted(node: AwaitedObject) -> bool:
    return isinstance(node.obj, Pod) and is_disrupted(node.obj)


def _with_volume(item: PlacedEvidence, node: AwaitedObject) -> PlacedEvidence:
    """Adds the driver and handle of the volume that the evidence is about, where there is no doubt which that is."""
    below = node.needs
    if node.place.ref.kind == POD:
        if not any(word in item.evidence.reason for word in ("Mount", "Volume")):
            return item
        volumes = [volume for claim in below if claim.place.ref.kind == CLAIM for volume in claim.needs]
        below = [volume for volume in volumes if volume.place.ref.name in item.evidence.message]
        below = below or (volumes if len(volumes) == 1 and "secret" not in item.evidence.message else [])
    details = next((child.place.details for child in below if "csiDriver" in dict(child.place.details)), ())
    return item._replace(place=replace(item.place, details=(*details, *item.place.details))) if details else item


def _with_log_hint(reading: Reading, item: PlacedEvidence) -> PlacedEvidence:
    if item.evidence.rank is not Rank.EXIT_CODE:
        return item
    ref = item.place.ref
    why = "which eventwatch could not read" if reading.settings.read_logs else "which --read-logs would quote"
    hint = f"The cause is in its log, {why}: kubectl logs -n {ref.namespace} {ref.name} --all-containers"
    return item._replace(evidence=replace(item.evidence, hint=hint))


def _of_logs(
    reading: Reading, nodes: list[AwaitedObject], explained: set[str]
) -> tuple[list[PlacedEvidence], set[str]]:
    """The log of the newest crash at each piece of work, and the uids of the pods whose log could not be read."""
    # A deleted pod's log may have been read just in time. But a read by name would reach its namesake.
    present = {node.place.ref for node in nodes if not node.gone}
    readable = [node for node in nodes if not (node.gone and node.place.ref in present)]
    crashed = [(crashes(node.obj), node) for node in readable if isinstance(node.obj, Pod)]
    by_time = sorted(((max(c.time or 0 for c in found), found, n) for found, n in crashed if found), key=lambda c: c[0])
    logs: list[PlacedEvidence] = []
    unread: set[str] = set()
    optional = reading.settings.logs_optional
    for work, (time, found, node) in {entry[2].place.dedup_key: entry for entry in by_time}.items():
        place = node.place
        unread.add(place.uid)
        with reading.source(key := ("log", work), optional=optional):
            excerpts = _excerpts(reading, node, found[:3], explained=place.uid in explained)
            unread.remove(place.uid)
            type_ = failure_type(node.obj) if isinstance(node.obj, Pod) else Fault
            message = "\n".join(excerpts)
            evidence = type_("ErrorInLog", message, observed=time or None, type="log", rank=Rank.TOOL)
            logs += placed(place, key, [evidence] if message else [])
    return logs, set() if None in reading.result.loading else unread


def _excerpts(reading: Reading, node: AwaitedObject, found: list[Crash], *, explained: bool) -> list[str]:
    assert isinstance(node.obj, Pod)
    ref, uid, log, optional = node.place.ref, node.place.uid, node.lookup.log, reading.settings.logs_optional
    # A sidecar that holds the container's log, or its tunnel, has the cause of what the container itself says.
    sidecars = {log.sidecars.get(crash.container.name) for crash in found}
    reader = TextReader(or_last_lines=False, ignore=log.ignore)
    revision = f"{uid}/{max(crash.time or 0 for crash in found)}"
    queries = [
        LogQuery(ref, c.name, reader, revision, optional=optional) for c in node.obj.containers if c.name in sidecars
    ]
    entries = read_logs(reading.view, queries)
    # A log without an error is worth quoting only if nothing else says why the container ended.
    reader = TextReader(log.errors, log.after, or_last_lines=not (explained or entries), ignore=log.ignore)
    queries = [
        # A container that waits after a crash serves its last run as the current one.
        LogQuery(ref, c.name, reader, f"{uid}/{run.finished_at}", bool(c.state.running), None, optional)
        for c, run in found
    ]
    return list(dict.fromkeys(entry["message"] for entry in [*entries, *read_logs(reading.view, queries)]))
