"""Finds the owners that hold the data of a namespace or a claim, wherever they are themselves."""

import contextlib
from collections.abc import Iterator, Sequence

from eventwatch.diagnosis.observation import Request
from eventwatch.diagnosis.observing.reading import Reading
from eventwatch.diagnosis.settings import Settings
from eventwatch.model.objects import LOCAL, Kind, Obj
from eventwatch.model.view import NotKnown, Query, Unknown, View
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.profiles.data import ClaimName, Claims, copies, data_scope
from eventwatch.profiles.expressions import ExpressionError
from eventwatch.profiles.schema import Data


def holders(view: View, settings: Settings, namespace: str, claim: str = "") -> list[tuple[Obj, OwnerProfile]]:
    """Schedules and runs, ended or not. Without a claim, all that hold any data of the namespace."""
    claims = Claims(view, [namespace]) if claim else None
    return [
        (obj, profile)
        for obj, profile in _candidates(view, settings, namespace)
        if _holds(Reading(obj, profile, view, settings, Request(0)), ClaimName(namespace, claim), claims)
    ]


def holders_outside(
    view: View, kinds: Sequence[Kind], namespaces: Sequence[str], settings: Settings, *, optional: bool = False
) -> list[tuple[Obj, OwnerProfile]]:
    """The owners in other namespaces that hold data of these, less the runs that failed only for other data."""
    found = []
    for profile in settings.catalog.owners if "" not in namespaces else ():
        if profile.spec.data and profile.spec.data.namespaces != "" and any(kind in kinds for kind in profile.kinds):
            found += [
                (obj, profile)
                for obj in _owners(view, settings, profile, "", optional)
                if obj.type in kinds
                and obj.metadata.namespace not in ("", *namespaces)
                and _concerns(Reading(obj, profile, view, settings, Request(0)), profile.spec.data, namespaces)
            ]
    return found


def _concerns(reading: Reading, data: Data, namespaces: Sequence[str]) -> bool:
    with reading:
        try:
            scope = data_scope(data, reading.variables, reading.owner.metadata.namespace)
        except (NotKnown, ExpressionError):
            return True  # It may, and its diagnosis names what is lacking.
        wanted = [ClaimName(namespace, "") for namespace in namespaces if scope.touches(namespace)]
        return not all(failed_only_for_others(reading, each) for each in wanted)


def failed_only_for_others(reading: Reading, wanted: ClaimName) -> bool:
    """A run has partly failed, and not for this claim. One with no name stands for all of its namespace."""
    data, variables, home = reading.spec.data, reading.variables, reading.owner.metadata.namespace
    with contextlib.suppress(NotKnown, ExpressionError):
        if data and variables.test(reading.spec.partial) and variables.test(data.only_copies_failed):
            made = (copy for source in data.copies for copy in copies(source, variables))
            failed = [ClaimName.parse(copy.claim, home) for copy in made if copy.result == "failed"]
            # A copy may not say which claim it is of, or even which namespace.
            return bool(failed) and not any(
                each.namespace in (home, wanted.namespace) and (not wanted.name or each.name in ("", wanted.name))
                for each in failed
            )
    return False


def _owners(view: View, settings: Settings, profile: OwnerProfile, namespace: str, optional: bool) -> Iterator[Obj]:
    for kind in profile.kinds:
        answer = view.find(Query(LOCAL, kind, namespace, labels=profile.labels, optional=optional))
        if not isinstance(answer, Unknown):
            yield from (obj for obj in answer if settings.profile_for(obj) is profile)


def _candidates(view: View, settings: Settings, namespace: str) -> Iterator[tuple[Obj, OwnerProfile]]:
    for profile in settings.catalog.owners:
        if data := profile.spec.data:
            where = "" if data.namespaces else namespace
            yield from ((obj, profile) for obj in _owners(view, settings, profile, where, False))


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
