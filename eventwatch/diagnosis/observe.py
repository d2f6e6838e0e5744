"""`observe` says what is so about one owner. It has no memory: the same cluster and request give the same answer."""

from collections.abc import Iterator

from eventwatch.diagnosis.observation import Observation, Related, Request, walk
from eventwatch.diagnosis.observing import events, logs, operators, parts
from eventwatch.diagnosis.observing.data import keys_of_owner
from eventwatch.diagnosis.observing.objects import from_tree
from eventwatch.diagnosis.observing.phases import choose_phase
from eventwatch.diagnosis.observing.progress import work_done
from eventwatch.diagnosis.observing.reading import Reading
from eventwatch.diagnosis.observing.recurrence import MAX_DURATION, annotated, recurrence
from eventwatch.diagnosis.observing.rules import from_profile
from eventwatch.diagnosis.observing.trace import trace
from eventwatch.diagnosis.observing.tree import awaited, tags_of
from eventwatch.diagnosis.settings import Settings
from eventwatch.kinds.registry import health_of, transitions
from eventwatch.model.evidence import Place, Resolution
from eventwatch.model.objects import LOCAL, Custom, Kind, Obj, Ref
from eventwatch.model.timeouts import SETTLE
from eventwatch.model.times import parse_time
from eventwatch.model.view import Query, View
from eventwatch.profiles.compiler import OwnerProfile


def observe(owner: Obj, profile: OwnerProfile, view: View, settings: Settings, request: Request) -> Observation:
    with Reading(owner, profile, view, settings, request) as reading:
        result = reading.result
        result.has_status = not isinstance(owner, Custom) or bool(owner.status)
        reading.read_state()
        result.creation_counts = not (result.created and result.start and result.created > result.start + SETTLE)
        result.old_failure = reading.failed and _is_old(reading)
        if result.state and not result.old_failure:
            _read_operation(reading)
        _read_context(reading)
        result.max_duration = annotated(reading, MAX_DURATION)
        if profile.spec.recurring:
            with reading.source("recurrence"):
                result.recurrence = recurrence(reading)
        thorough = request.stalled or (reading.failed and not result.old_failure)
        if settings.examine_operator and (thorough or result.state == "active"):
            result.operator = operators.examine(reading, thorough=thorough)
        if request.parts or (result.state != "idle" and not result.old_failure):
            result.evidence += parts.read_parts(reading)
        result.evidence += parts.idle_stalls(reading)
        with reading.source("tags"):
            result.tags = keys_of_owner(reading) | tags_of(reading, profile.spec.tags)
        _read_fates(reading)
        result.valid_until += reading.lookups.valid_until
        result.trace = trace(reading) if settings.trace else None
        return result


def _is_old(reading: Reading) -> bool:
    failed, request = reading.result, reading.result.request
    if request.known_failure:
        # A recurring owner may fail again with no sign of life in between.
        return not failed.profile.spec.recurring or request.known_failure == (failed.start, failed.end)
    if request.failed_since:
        with reading.source("imported", optional=True):
            if reading.variables.test(reading.spec.imported):
                return True
    # A recurring owner's failure stands until it is made good.
    return not failed.profile.spec.recurring and (failed.end or failed.began or request.now) < request.failed_since


def _read_operation(reading: Reading) -> None:
    result, spec = reading.result, reading.spec
    with reading.source("phase"):
        result.phase = choose_phase(reading)
        reading.variables.values["phase"] = result.phase.name
    result.evidence = from_profile(reading)
    if result.phase and result.state != "idle":
        result.awaited = list(dict.fromkeys([*result.phase.spec.waits_on, *spec.waits_on]))
        result.tree = awaited(reading, result.awaited)
        result.evidence += from_tree(reading, result.tree)
        result.related += _children(reading)
        with reading.source("progress"):
            result.progress = work_done(reading)
        if "owner" not in result.awaited:
            with reading.source(("events", reading.place.uid)):
                result.evidence += events.of_owner(reading)
        with reading.source("queue"):
            result.related += list(_ahead(reading))
        if result.request.stalled:
            with reading.source("stall"):
                result.waits_for = reading.variables.text(result.phase.spec.waits_for)
    elif result.state == "idle" and result.request.stalled:
        with reading.source(("events", reading.place.uid), optional=True):
            events.note_of_idle_owner(reading)
    if result.state == "idle":
        with reading.source(("events", reading.place.uid)):
            result.evidence += events.of_idle_owner(reading)
    if reading.spec.logs:
        logs.add_to(reading)
    result.newest_change = _newest_change(reading)


def _read_context(reading: Reading) -> None:
    """Its parent, and the conditions that may be written to it."""
    result, spec = reading.result, reading.spec
    if result.phase and result.state != "idle":
        with reading.source("parent", optional=True):
            _read_parent(reading)
    if reading.settings.check_idle:
        with reading.source("conditions"):
            result.conditions = [rule for rule in spec.conditions if reading.variables.test(rule.when)]


def _children(reading: Reading) -> Iterator[Related]:
    for node in walk(reading.result.tree):
        if node.delegated and node.obj and not node.gone and (profile := reading.settings.profile_for(node.obj)):
            yield Related("child", node.obj, profile)


def _ahead(reading: Reading) -> Iterator[Related]:
    assert reading.result.phase
    for name in reading.result.phase.spec.queued_behind:
        for obj in reading.lookups.find(name).objects:
            if obj.metadata.uid != reading.place.uid and (profile := reading.settings.profile_for(obj)):
                yield Related("ahead", obj, profile)


def _read_parent(reading: Reading) -> None:
    """The object that the profile names, or else its ownerReference, if that is of a kind that has a profile."""
    result, meta, by_kind = reading.result, reading.owner.metadata, reading.settings.catalog.by_kind
    references = [Ref(LOCAL, Kind(o.api_version, o.kind), meta.namespace, o.name) for o in meta.owner_references]
    # A claim is an owner only if a profile selects it, so being owned by one says nothing.
    known = (ref for ref in references if any(p.spec.select is True for p in by_kind.get(ref.kind, ())))
    result.parent = next(known, None)
    found = reading.lookups.find(reading.spec.parent).objects if reading.spec.parent else ()
    if found:
        result.parent = found[0].ref(LOCAL)
    parent = result.parent
    if parent and not any(profile.spec.runs for profile in by_kind.get(parent.kind, ())):
        result.part_of = parent
    elif parent and result.state == "active":
        query = Query(LOCAL, parent.kind, parent.namespace, parent.name, optional=True)
        for obj in found[:1] or reading.lookups.reader(LOCAL).find(query):
            if (profile := reading.settings.profile_for(obj)) and _makes_runs_like(profile, reading.owner):
                result.related.append(Related("schedule", obj, profile))


def _makes_runs_like(schedule: OwnerProfile, owner: Obj) -> bool:
    """A schedule may also start work of other kinds, which its runs are no measure of."""
    runs = schedule.spec.objects.get(schedule.spec.runs)
    return bool(runs and runs.kind == owner.kind)


def _newest_change(reading: Reading) -> float | None:
    """Dates what is so when eventwatch starts. Erring towards the new delays a finding, and never invents one."""
    result = reading.result
    times = [*transitions(reading.owner), *(node.health.since for node in walk(result.tree) if not node.gone)]
    if result.creation_counts:
        times += [parse_time(node.obj.metadata.creation_timestamp) for node in walk(result.tree) if node.obj]
        if isinstance(reading.owner, Custom) and result.state == "idle":
            times.append(parse_time(reading.owner.spec_written))
    return max(filter(None, times), default=None)


def _read_fates(reading: Reading) -> None:
    result = reading.result
    awaited = {node.place.uid: node for node in walk(result.tree) if not node.gone} if result.request.objects else {}
    for place in result.request.objects:
        with reading.source(("fate", place.uid)):
            node = awaited.get(place.uid)
            result.fates[place.uid] = ("recovered" if node.health.ok else "movedOn") if node else _fate(reading, place)


def _fate(reading: Reading, place: Place) -> Resolution:
    ref = place.ref
    query = Query(ref.cluster, ref.kind, ref.namespace, ref.name)
    present = reading.lookups.reader(ref.cluster).find(query)
    obj = next((obj for obj in (*present, *reading.view.gone(query)) if obj.metadata.uid == place.uid), None)
    # A StatefulSet's pod is replaced under its own name.
    if any(health_of(each).ok for each in (obj, *present) if each):
        return "recovered"
    return "movedOn" if obj in present else "deleted"
