"""Finds the owners that hold the data of a namespace or a claim, wherever they are themselves."""

import contextlib
from collections.abc import Iterator

from eventwatch.diagnosis.observation import Request
from eventwatch.diagnosis.observing.reading import Reading
from eventwatch.diagnosis.settings import Settings
from eventwatch.model.objects import LOCAL, Kind, Obj
from eventwatch.model.view import NotKnown, Query, Unknown, View
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.profiles.data import ClaimName, Claims, data_scope
from eventwatch.profiles.expressions import ExpressionError


def holders(view: View, settings: Settings, namespace: str, claim: str = "") -> list[tuple[Obj, OwnerProfile]]:
    """Schedules and runs, ended or not. Without a claim, all that hold any data of the namespace."""
    claims = Claims(view, [namespace]) if claim else None
    return [
        (obj, profile)
        for obj, profile in _candidates(view, settings, namespace)
        if _holds(Reading(obj, profile, view, settings, Request(0)), ClaimName(namespace, claim), claims)
    ]


def kinds_held_elsewhere(settings: Settings) -> list[Kind]:
    """Those whose objects take whole namespaces, and so lie outside them."""
    return [kind for p in settings.catalog.owners if p.spec.data and p.spec.data.namespaces != "" for kind in p.kinds]


def _candidates(view: View, settings: Settings, namespace: str) -> Iterator[tuple[Obj, OwnerProfile]]:
    for profile in settings.catalog.owners:
        if data := profile.spec.data:
            for kind in profile.kinds:
                answer = view.find(Query(LOCAL, kind, "" if data.namespaces else namespace, labels=profile.labels))
                if not isinstance(answer, Unknown):
                    yield from ((obj, profile) for obj in answer if settings.profile_for(obj) is profile)


def _holds(reading: Reading, wanted: ClaimName, claims: Claims | None) -> bool:
    data, variables = reading.spec.data, reading.variables
    with reading, contextlib.suppress(NotKnown, ExpressionError):
        scope = data_scope(data, variables, reading.owner.metadata.namespace) if data else None
        if not (data and scope and claims):
            return bool(scope and scope.touches(wanted.namespace))
        if wanted in scope.claims or not scope.takes_all_of(wanted.namespace):
            return wanted in scope.claims
        claim = claims.by_namespace.get(wanted.namespace, {}).get(wanted.name)
        return not (claim and variables.text(data.skips, {"item": claims.item(claim, data.reads)[0]}))
    return False
