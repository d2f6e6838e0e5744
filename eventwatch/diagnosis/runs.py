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
    """None if it has had none, or if they cannot be read."""
    runs = []
    for run in _candidates(obj, view, settings):
        if profile := settings.profile_for(run, any_labels=True):
            with Reading(run, profile, view, settings, Request(0)) as reading:
                if obj.type in settings.catalog.by_kind or _is_run_of(reading, obj):
                    reading.read_state()
                    runs.append((reading.result.began or 0, run.metadata.name, run, profile))
    return max(runs, key=lambda run: run[:2])[2:] if runs else None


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
