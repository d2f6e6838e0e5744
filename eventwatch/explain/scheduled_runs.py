"""The runs of a schedule that has no profile, known by their ownerReference. The newest one's failure stands."""

from collections.abc import Iterable

from eventwatch.model.conventions import verdict_of
from eventwatch.model.objects import LOCAL, Custom, Kind, Obj
from eventwatch.model.view import Query, Unknown, View
from eventwatch.model.vocabulary import is_schedule, moves_data
from eventwatch.profiles.catalog import Catalog


def last_failures(objects: Iterable[Obj], catalog: Catalog) -> list[Obj]:
    """Each schedule's newest ended run of each kind, if that has failed."""
    newest: dict[tuple[str, Kind], tuple[Obj, bool]] = {}
    runs = (obj for obj in objects if isinstance(obj, Custom) and not catalog.has_profile(obj.type))
    for run in sorted(runs, key=lambda each: each.metadata.creation_timestamp or ""):
        for schedule in (each for each in run.metadata.owner_references if is_schedule(each.kind)):
            if (state := verdict_of(run.plain()).state) in ("failed", "partial", "succeeded", "ready"):
                newest[schedule.uid, run.type] = run, state in ("failed", "partial")
    return [run for run, failed in newest.values() if failed]


def last_failures_of(schedule: Obj, view: View, catalog: Catalog) -> list[Obj]:
    if not (isinstance(schedule, Custom) and is_schedule(schedule.kind)):
        return []
    if verdict_of(schedule.plain()).state == "paused":
        return []
    meta, kinds = schedule.metadata, (kind for kind in catalog.siblings(schedule.type) if moves_data(kind.name))
    answers = [view.find(Query(LOCAL, kind, meta.namespace, link=meta.uid)) for kind in kinds]
    return last_failures((run for answer in answers if not isinstance(answer, Unknown) for run in answer), catalog)
