"""Asks every source about every awaited object: events, status, checks and logs."""

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from eventwatch.diagnosis import events
from eventwatch.diagnosis.inquiry import Inquiry
from eventwatch.diagnosis.lookups import read_logs
from eventwatch.diagnosis.state import AwaitedObject
from eventwatch.diagnosis.tree import bystander, walk
from eventwatch.kinds.pod import Pod, crashes
from eventwatch.kinds.registry import held_by_finalizer, rules_of
from eventwatch.kinds.rules import missing
from eventwatch.model.evidence import Evidence, Level, Place
from eventwatch.model.view import LogQuery
from eventwatch.profiles.logs import TextReader


class Lead(NamedTuple):
    """Evidence and where it was found, before it is merged and dated."""

    evidence: Evidence
    place: Place
    quiet: bool = False
    """It holds, but is no reason to open a finding."""


def leads(place: Place, source: Hashable, found: Iterable[Evidence], *, quiet: bool = False) -> list[Lead]:
    return [Lead(evidence, replace(place, basis=(*place.basis, source)), quiet) for evidence in found]


def succeeded(nodes: Iterable[AwaitedObject]) -> dict[str, float | None]:
    """The slots in which an attempt has succeeded, and when it last did."""
    done = sorted((n for n in nodes if n.health.level is Level.DONE), key=lambda n: n.health.since or 0)
    return {node.place.slot: node.health.since for node in done if node.health.since or not node.gone}


def overcome(evidence: Evidence, slot: str, successes: dict[str, float | None]) -> bool:
    if not evidence.attempt or slot not in successes:
        return False
    success = successes[slot]
    return success is None or success >= (evidence.observed or 0)


def from_tree(inquiry: Inquiry, tree: list[AwaitedObject]) -> list[Lead]:
    nodes = [node for node in walk(tree) if node.obj and not node.delegated and not bystander(node)]
    successes = succeeded(nodes)
    found = [lead for node in nodes for lead in _of_node(inquiry, node)]
    found = [lead for lead in found if not overcome(lead.evidence, lead.place.slot, successes)]
    if inquiry.settings.read_logs:
        crashed = {lead.place.uid for lead in found if lead.evidence.type == "status"}
        found += _of_logs(inquiry, [node for node in nodes if node.place.uid in crashed])
    return found


def _of_node(inquiry: Inquiry, node: AwaitedObject) -> Iterator[Lead]:
    obj, place = node.obj, node.place
    assert obj
    failed = node.health.level is Level.FAILED
    if node.gone and not (failed or inquiry.failed):
        return
    reader = inquiry.lookups.reader(place.ref.cluster)
    found: list[Lead] = []
    with inquiry.source(key := ("events", place.uid)):
        found += leads(place, key, events.of_object(inquiry, node))
    leaving = obj.metadata.deletion_timestamp and not (failed or inquiry.failed)
    sources = (*(() if leaving else rules_of(obj.type).sources), *(() if node.gone else (held_by_finalizer,)))
    for source in sources:
        with inquiry.source(name := (source.__name__, place.uid)):
            told = (events.tempered(inquiry, node.lookup.evidence, evidence) for evidence in source(obj, reader))
            found += leads(place, name, filter(None, told))
    for child in node.children:
        if not child.obj:
            message = f"{place.ref} needs {child.place.ref}, which does not exist. {child.remedy}"
            found += leads(place, child.place.basis[-1], [missing(child.place.ref, message)])
    for lead in found:
        evidence = lead.evidence
        if failed and isinstance(obj, Pod) and evidence.reason != "DeletionHeld":
            if evidence.wait and evidence.type == "event":
                continue  # What healthy runs have too is not why it failed.
            evidence = replace(evidence, attempt=True, observed=evidence.observed or node.health.since)
        if not (node.gone and evidence.attempt and (evidence.observed or inquiry.now) < inquiry.start):
            yield Lead(evidence, lead.place)


def _of_logs(inquiry: Inquiry, nodes: list[AwaitedObject]) -> Iterator[Lead]:
    """The log of the newest crash in each slot."""
    # A deleted pod's log may have been read just in time. But a read by name would reach its namesake.
    present = {node.place.ref for node in nodes if not node.gone}
    readable = [node for node in nodes if not (node.gone and node.place.ref in present)]
    crashed = [(crashes(node.obj), node) for node in readable if isinstance(node.obj, Pod)]
    by_time = sorted(((max(c.time or 0 for c in found), found, n) for found, n in crashed if found), key=lambda c: c[0])
    for slot, (time, found, node) in {entry[2].place.slot: entry for entry in by_time}.items():
        place = node.place
        reader = TextReader(node.lookup.log.errors, node.lookup.log.after)
        queries = [
            # A container that waits after a crash serves its last run as the current one.
            LogQuery(place.ref, c.name, reader, f"{place.uid}/{run.finished_at}", previous=bool(c.state.running))
            for c, run in found[:3]
        ]
        with inquiry.source(key := ("log", slot)):
            if excerpts := dict.fromkeys(entry["message"] for entry in read_logs(inquiry.view, queries)):
                attempt = isinstance(node.obj, Pod) and node.obj.spec.restart_policy != "Always"
                evidence = Evidence("log", "ErrorInLog", "\n".join(excerpts), observed=time or None, attempt=attempt)
                yield from leads(place, key, [evidence])
