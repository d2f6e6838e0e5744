"""The operator's own pods: whether they run, and what has stopped them."""

from collections.abc import Iterator

from msgspec.structs import replace

from eventwatch.diagnosis.observation import OperatorHealth, PlacedEvidence
from eventwatch.diagnosis.observing.events import summaries_of
from eventwatch.diagnosis.observing.log_queries import read_logs
from eventwatch.diagnosis.observing.reading import Reading
from eventwatch.kinds import node as nodes
from eventwatch.kinds.pod import Pod
from eventwatch.kinds.pod_evidence import RULES as POD_RULES
from eventwatch.kinds.pod_evidence import Crash, cannot_start, exit_words, unschedulable
from eventwatch.kinds.pod_start import is_vague
from eventwatch.kinds.registry import health_of
from eventwatch.kinds.rules import DAEMON_SET, NODE, Bearing, Events, named, shared_node
from eventwatch.kinds.workloads import Workload
from eventwatch.model.events import evicted_siblings
from eventwatch.model.evidence import Evidence, Fault, Place, Rank
from eventwatch.model.objects import Cluster, Obj, Ref, condition
from eventwatch.model.times import format_time, parse_time
from eventwatch.model.view import LogQuery, Query
from eventwatch.profiles.logs import TextReader


def examine(reading: Reading, *, thorough: bool) -> OperatorHealth:
    """`thorough` adds what only events tell. Which of it all falls into the operation's time is for `track` to say."""
    down: list[PlacedEvidence] = []
    stops: list[PlacedEvidence] = []
    running: dict[tuple[str, Cluster], Ref] = {}
    for name in reading.spec.operator:
        with reading.source(key := ("operator", name), optional=True):
            lookup, result = reading.spec.objects[name], reading.lookups.find(name)
            what, working = lookup.what or "operator", list(filter(_works, result.objects))
            for pod in (obj for obj in working if isinstance(obj, Pod)):
                running.setdefault((what, result.cluster), pod.ref(result.cluster))
            for obj in result.objects:
                ref = obj.ref(result.cluster)
                node = obj.spec.node_name if isinstance(obj, Pod) else ""
                # A DaemonSet's pod serves one Node. Of a Deployment's, any will do.
                per_node = any(owner.kind == DAEMON_SET.name for owner in obj.metadata.owner_references)
                any_works = _works_on(working, node) if per_node else bool(working) or (what, result.cluster) in running
                shared = f"operator/{ref.namespace}/{what}/{node if per_node else ''}"
                details = (("nodeName", node),) if node else ()
                place = Place(ref, obj.metadata.uid, what, lookup.cluster, shared, None, (key,), 1, details)
                subject = named(obj) if not lookup.what else f"The {what}, {named(obj)},"
                its_stops = [_dated(reading, place, stop) for stop in _restarts(obj, subject, shared)]
                if thorough or not any_works:
                    its_stops = [_with_log(reading, obj, place, stop) for stop in its_stops]
                its_stops += _evicted_predecessor(reading, obj, place) if thorough and not its_stops else ()
                its_down = [] if any_works else list(_down(reading, obj, place, subject))
                if (its_stops or its_down) and not any_works and _node_is_lost(reading, result.cluster, node):
                    message = f"{subject} is on Node {node}, which is not Ready. Repair or delete that Node."
                    its_stops, its_down = [], [_is_down(message, shared_node(node), health_of(obj).since)]
                stops += [PlacedEvidence(evidence, place) for evidence in its_stops]
                down += [PlacedEvidence(evidence, place) for evidence in its_down]
    return OperatorHealth(down, stops, next(iter(running.values()), None))


def _with_log(reading: Reading, obj: Obj, place: Place, stop: Evidence) -> Evidence:
    """Adds the error that a container which exited by itself has logged, or how to read it."""
    runs = ((c, c.state.terminated or c.last_state.terminated) for c in obj.containers) if isinstance(obj, Pod) else ()
    for container, run in runs:
        if run and run.exit_code and run.reason != "OOMKilled" and parse_time(run.finished_at) == stop.observed:
            # A container that waits after a crash serves its last run as the current one.
            previous, ref = bool(container.state.running), place.ref
            hint = f"Its log may say why: kubectl logs -n {ref.namespace} {ref.name} -c {container.name} --previous"
            if reading.settings.read_logs:
                reader, revision = TextReader(or_last_lines=False), f"{place.uid}/{run.finished_at}"
                with reading.source(("operator's log", place.uid), optional=True):
                    query = LogQuery(ref, container.name, reader, revision, previous, None, optional=True)
                    hint = "".join(f"Its log says: {each['message']}" for each in read_logs(reading.view, [query]))
            return replace(stop, hint=hint)
    return stop


def _evicted_predecessor(reading: Reading, obj: Obj, place: Place) -> list[Evidence]:
    """A controller replaces an evicted pod and may delete it, so that only the kubelet's event is left."""
    started = isinstance(obj, Pod) and parse_time(obj.status.start_time or obj.metadata.creation_timestamp)
    if started and started >= (reading.result.began or 0):
        siblings = place.ref._replace(name=evicted_siblings(place.ref.name))
        with reading.source(("events", siblings), optional=True):
            evicted = Events(summaries_of(reading, replace(place, ref=siblings, uid=""))).warning("Evicted")
            if evicted and (event := evicted.newest).observed <= started:
                message = f"The {place.what} was evicted, and {place.ref} has replaced it: {event.message}"
                return [_stop("OperatorEvicted", message, place.dedup_key, event.observed)]
    return []


def _works(obj: Obj) -> bool:
    return health_of(obj).ok and not (isinstance(obj, Workload) and not obj.wanted) and not _ended(obj)


def _works_on(working: list[Obj], node: str) -> bool:
    return any(isinstance(obj, Pod) and node in ("", obj.spec.node_name) for obj in working)


def _ended(obj: Obj) -> bool:
    return isinstance(obj, Pod) and obj.ended


def _dated(reading: Reading, place: Place, stop: Evidence) -> Evidence:
    """Where the pod's status does not say when it was stopped, the kubelet's event does."""
    if stop.observed:
        return stop
    with reading.source(("events", place.uid), optional=True):
        return replace(stop, observed=Events(summaries_of(reading, place)).observed("Evicted"))
    return stop


def _node_is_lost(reading: Reading, cluster: Cluster, name: str) -> bool:
    with reading.source("operator's Node", optional=True):
        found = reading.lookups.reader(cluster).find(Query(cluster, NODE, "", name, optional=True)) if name else ()
        return any(isinstance(node, nodes.Node) and not nodes.health(node).ok for node in found)
    return False


def _is_down(message: str, shared: str, since: float | None = None) -> Evidence:
    return Fault("OperatorDown", message, since=since, rank=Rank.STOPPED, shared=shared)


def _stop(reason: str, message: str, shared: str, time: float | None) -> Evidence:
    return Fault(reason, message, observed=time, rank=Rank.STOPPED, equivalent_reason="OperatorDown", shared=shared)


def _down(reading: Reading, obj: Obj, place: Place, subject: str) -> Iterator[Evidence]:
    health, shared = health_of(obj), place.dedup_key
    if isinstance(obj, Workload) and obj.type != DAEMON_SET and not obj.wanted:
        yield _is_down(f"{subject} is scaled to zero. Scale it up.", shared)
    elif not health.ok and not _ended(obj):
        why = _why_down(reading, obj, place)
        message = f"{subject} is not running ({health.words}){f': {why}' if why else ''}"
        yield replace(_is_down(message, shared, health.since), vague=not why)


def _why_down(reading: Reading, obj: Obj, place: Place) -> str:
    if isinstance(obj, Workload):
        refusal = condition(obj.status.conditions, "ReplicaFailure")
        return refusal.message if refusal.true else ""
    if not isinstance(obj, Pod):
        return ""
    stated = [each for source in (cannot_start, unschedulable) for each in source(obj, None)]
    if telling := next((each for each in stated if not each.vague), None):
        return telling.message
    with reading.source(("events", place.uid), optional=True):
        summaries, reader = summaries_of(reading, place), reading.lookups.reader(place.ref.cluster)
        for summary in sorted(summaries, key=lambda each: -each.newest.observed):
            event = summary.newest
            blocks = event.warning and POD_RULES.bearing_among(obj, event, Events(summaries), reader) is Bearing.STEP
            if blocks and (said := [text for text in (event.message, *summary.longest) if not is_vague(text)]):
                return said[0]
    return stated[0].message if stated else ""


def _restarts(obj: Obj, subject: str, shared: str) -> Iterator[Evidence]:
    if not isinstance(obj, Pod):
        return
    disruption = condition(obj.status.conditions, "DisruptionTarget")
    if obj.status.phase == "Failed" or disruption.true:
        why = obj.status.message or disruption.message or obj.status.reason or "it has failed"
        time = disruption.since or health_of(obj).since
        yield _stop("OperatorEvicted", f"{subject} was stopped: {why}", shared, time)
        return
    for container in obj.containers:
        run = container.state.terminated or container.last_state.terminated
        if run and run.exit_code and (time := parse_time(run.finished_at)):
            remedy = " Raise its memory limit." if run.reason == "OOMKilled" else ""
            message = f"{subject} was restarted at {format_time(time)}. {exit_words(Crash(container, run))}.{remedy}"
            yield _stop("OperatorRestarted", message, shared, time)
