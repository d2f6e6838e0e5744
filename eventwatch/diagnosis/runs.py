"""The latest run of a plan or a schedule, which is what a user who names one of those means."""

from collections.abc import Iterable

from eventwatch.diagnosis.observation import Request
from eventwatch.diagnosis.observing.reading import Reading
from eventwatch.diagnosis.settings import Settings
from eventwatch.model.objects import LOCAL, Kind, Obj
from eventwatch.model.view import Query, Unknown, View
from eventwatch.profiles.catalog import Catalog
from eventwatch.profiles.compiler import OwnerProfile


def plan_kinds(catalog: Catalog) -> dict[Kind, list[OwnerProfile]]:
    """Each kind of plan, with the profiles of its runs."""
    kinds: dict[Kind, list[OwnerProfile]] = {}
    for profile in catalog.owners:
        if plan := profile.spec.run_of:
            kinds.setdefault(profile.kind_of(plan.kind, plan.api_version), []).append(profile)
    return kinds


def latest_run(obj: Obj, view: View, settings: Settings) -> tuple[Obj, OwnerProfile] | None:
    """None if it has had none, if they cannot be read, or if a success that is not kept has followed a failure."""
    runs = []
    for run in _candidates(obj, view, settings):
        if profile := settings.profile_for(run, any_labels=True):
            with Reading(run, profile, view, settings, Request(0)) as reading:
                if obj.type in settings.catalog.by_kind or _is_run_of(reading, obj):
                    reading.read_state()
                    runs.append((reading.result, run, profile))
    if not runs:
        return None
    result, run, profile = max(runs, key=lambda each: (each[0].began or 0, each[1].metadata.name))
    is_made_good = result.state == "failed" and result.end and result.end < _last_success(obj, view, settings)
    return None if is_made_good else (run, profile)


def _last_success(obj: Obj, view: View, settings: Settings) -> float:
    if profile := settings.profile_for(obj, any_labels=True):
        with Reading(obj, profile, view, settings, Request(0)) as reading, reading.source("lastSuccess"):
            return reading.variables.time(profile.spec.last_success) or 0
    return 0


def _candidates(obj: Obj, view: View, settings: Settings) -> Iterable[Obj]:
    if (profile := settings.profile_for(obj, any_labels=True)) and profile.spec.runs:
        with Reading(obj, profile, view, settings, Request(0)) as reading, reading.source("runs"):
            return reading.lookups.find(profile.spec.runs).objects
    kinds = [kind for profile in plan_kinds(settings.catalog).get(obj.type, ()) for kind in profile.kinds]
    answers = [view.find(Query(LOCAL, kind, obj.metadata.namespace)) for kind in kinds]
    return [run for answer in answers if not isinstance(answer, Unknown) for run in answer]


def _is_run_of(reading: Reading, plan: Obj) -> bool:
    if spec := reading.spec.run_of:
        with reading.source("runOf"):
            named = reading.lookups.namespace(spec.namespace, {}), reading.variables.text(spec.name)
            return named == (plan.metadata.namespace, plan.metadata.name)
    return False
