"""Evidence from followed logs: the errors that nothing has superseded, and what to say where there is none."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from eventwatch.diagnosis.observation import AwaitedObject, PlacedEvidence, walk
from eventwatch.diagnosis.observing.log_queries import OperationLog
from eventwatch.diagnosis.observing.reading import Reading, placed
from eventwatch.diagnosis.observing.tree import tags_of
from eventwatch.kinds.pod import Pod
from eventwatch.kinds.registry import health_of
from eventwatch.model.evidence import Fault, Health, Place, Rank, key_of
from eventwatch.model.logs import LogEntry, quote_errors, same_error
from eventwatch.model.objects import Json, Obj
from eventwatch.model.text import cut
from eventwatch.model.times import format_time
from eventwatch.model.view import NotKnown, Unknown
from eventwatch.profiles.compiler import patience

_AFTER_END = 2.0
"""An operator logs a failure at about the time that it writes it. Later errors are those of the clean-up."""
_NAME = re.compile(r"[a-z0-9]+(?:[.-]+[a-z0-9]+)*")


class _Subject(NamedTuple):
    """The object that an error is about."""

    place: Place
    obj: Obj | None = None
    health: Health | None = None


class _Error(NamedTuple):
    entry: LogEntry
    subject: _Subject
    item: Json


def add_to(reading: Reading) -> None:
    """Called last, since errors are tied to the awaited objects."""
    result = reading.result
    for log in _followed(reading) if reading.settings.read_logs else ():
        with reading.source(key := ("followed log", log.name), optional=reading.settings.logs_optional):
            result.evidence += list(_of_log(reading, log, key)) if log.applies else []
    is_summary = [item.evidence.pointer and not item.evidence.hint for item in result.evidence]
    if result.request.stalled or reading.failed or any(is_summary):
        result.log_hint = _hint(reading, last_word=result.request.stalled and not reading.failed)
        for index in itertools.compress(itertools.count(), is_summary if not result.request.stalled else ()):
            item = result.evidence[index]
            result.evidence[index] = item._replace(evidence=replace(item.evidence, hint=result.log_hint))


def _followed(reading: Reading) -> list[OperationLog]:
    idle = reading.result.state == "idle"
    names = [name for name, log in reading.spec.logs.items() if not log.format and (log.idle or not idle)]
    return [reading.lookups.log(name) for name in names]


def _of_log(reading: Reading, log: OperationLog, key: tuple[str, str]) -> Iterator[PlacedEvidence]:
    spec, variables = log.spec, reading.variables
    groups: dict[tuple[str, str], list[_Error]] = {}
    for error in _distinct(list(_standing(reading, log))):
        reason = variables.text(spec.reason, {"item": error.item}) or "ErrorInLog"
        groups.setdefault((reason, error.subject.place.dedup_key), []).append(error)
    for (reason, _), errors in groups.items():
        place, first = errors[0].subject.place, {"item": errors[0].item}
        texts = (variables.text(spec.message, {"item": error.item}) or error.entry.message for error in errors)
        evidence = Fault(
            reason,
            quote_errors(list(dict.fromkeys(texts))),
            patience(spec.patience),
            min(error.entry.first for error in errors),
            max(error.entry.last for error in errors),
            "log",
            Rank.OPERATOR if spec.match else Rank.TOOL,
            # An operator that has gone on to another phase has got past the errors of the last.
            per_phase=bool(spec.match) and not (spec.final or spec.since or spec.superseded_by or reading.failed),
        )
        tags = tags_of(reading, spec.tags, first)
        place = replace(place, details=(*place.details, *tags.items()), skipped=variables.test(spec.bypassed))
        yield from placed(place, key, [evidence])


def _standing(reading: Reading, log: OperationLog) -> Iterator[_Error]:
    summary, end = log.summary, reading.result.end if reading.failed else None
    if not summary.errors or log.spec.where is False:
        return
    subjects = _subjects(reading, log)
    now = end or reading.result.request.now
    for entry in summary.errors:
        if (entry.superseded_at and entry.superseded_at <= now) or (end and entry.first > end + _AFTER_END):
            continue
        subject = _named_by(entry, subjects) if log.spec.match else _its_pod(reading, entry, subjects)
        subject = subject or _Subject(reading.place)
        health = subject.health
        if not log.spec.final and health and health.ok and (health.since or 0) > entry.last:
            continue
        item = log.item(entry) | {"object": subject.obj.plain() if subject.obj else {}}
        if reading.variables.test(log.spec.where, {"item": item}):
            yield _Error(entry, subject, item)


def _subjects(reading: Reading, log: OperationLog) -> dict[str, _Subject]:
    """The objects that an error may be about, by name, and pods also by address."""
    subjects: list[_Subject] = []
    for name in (*log.spec.about, *(() if log.spec.match else log.spec.pod_lookups)):
        with reading.source(("subjects", name), optional=True):
            found, lookup = reading.lookups.find(name), reading.spec.objects.get(name)
            for obj in found.objects if lookup else ():
                assert lookup
                ref = obj.ref(found.cluster)
                place = Place(ref, obj.metadata.uid, lookup.what or ref.kind.name, lookup.cluster, key_of(ref), depth=1)
                subjects.append(_Subject(place, obj, health_of(obj)))
    nodes = [node for node in walk(reading.result.tree) if node.obj and _can_be_subject(reading, node)]
    subjects += [_Subject(node.place, node.obj, node.health) for node in sorted(nodes, key=lambda node: not node.gone)]
    # A pod may have the name of its claim, and is the one that logs and is called.
    subjects.sort(key=lambda subject: isinstance(subject.obj, Pod))
    by_name = {subject.place.ref.name: subject for subject in subjects}
    for subject in subjects:
        by_name[f"{subject.place.ref.namespace}/{subject.place.ref.name}"] = subject
        if isinstance(subject.obj, Pod):
            by_name[subject.obj.status.pod_ip] = subject
    by_name.pop("", None)
    return by_name


def _can_be_subject(reading: Reading, node: AwaitedObject) -> bool:
    return not node.delegated and node.place.uid != reading.place.uid


def _named_by(entry: LogEntry, subjects: dict[str, _Subject]) -> _Subject | None:
    # A name without a digit or a dash may be any word of the message.
    names = (name for name in _NAME.findall(entry.error) if not name.isalpha())
    parts = entry.part, entry.part.rpartition("/")[2]
    return next((subjects[name] for name in (*parts, *names) if name in subjects), None)


def _its_pod(reading: Reading, entry: LogEntry, subjects: dict[str, _Subject]) -> _Subject:
    ref = entry.source.pod
    if (subject := subjects.get(ref.name)) and subject.place.ref.kind == ref.kind:
        return subject
    # It has been deleted. Its finding keeps its identity, which for a Job's pod is the Job's.
    jobs = (node for node in walk(reading.result.tree) if node.has_attempts)
    key = next((job.place.dedup_key for job in jobs if ref.name.startswith(job.place.ref.name[:57])), key_of(ref))
    return _Subject(Place(ref, entry.source.uid, "Pod", dedup_key=key, depth=1))


def _distinct(errors: list[_Error]) -> list[_Error]:
    """Each caller logs the error again as it passes it up. The first that names an object speaks for them."""
    kept: list[_Error] = []
    for error in sorted(errors, key=lambda each: not each.subject.place.depth):
        rivals = (each for each in kept if each.subject == error.subject or not error.subject.place.depth)
        if not any(same_error(error.entry.error, each.entry.error) for each in rivals):
            kept.append(error)
    return kept


def _hint(reading: Reading, *, last_word: bool) -> str:
    hints: list[str] = []
    for log in _followed(reading):
        with reading.source(("log hint", log.name), optional=True):
            hints += [_hint_from(reading, log, last_word)] if log.applies and log.sources else []
    return next(filter(None, hints), "")


def _hint_from(reading: Reading, log: OperationLog, last_word: bool) -> str:
    if not reading.settings.read_logs:
        return _how_to_read(reading, log, "which --read-logs would quote")
    try:
        line = log.summary.last_line
        other = log.last_line_about_any() if last_word and not line else None
    except NotKnown as unknown:
        if unknown.why is Unknown.LOADING:
            raise
        return _how_to_read(reading, log, "which eventwatch could not read")
    if line and last_word:
        return f"The last line about it in the log of {line.source.pod}, at {_quoted(line)}"
    if other:
        return f"{other.source.pod} has logged nothing about it. Its controller's last line, at {_quoted(other)}"
    return ""


def _quoted(line: LogEntry) -> str:
    return f"{format_time(line.last)}, is: {cut(line.message, 400)}"


def _how_to_read(reading: Reading, log: OperationLog, why: str) -> str:
    source, name = log.sources[-1], reading.owner.metadata.name
    command = f"kubectl logs -n {source.pod.namespace} {source.pod.name} -c {source.container}"
    by_name = any(name in value for values in log.values for value in values)
    return f"The cause may be in a log, {why}: {command}{f' | grep -F {name}' if by_name else ''}"
