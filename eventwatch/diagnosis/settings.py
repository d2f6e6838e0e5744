"""What the flags change about a diagnosis."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

from eventwatch.kinds.rules import WorkLimits
from eventwatch.model.objects import Obj
from eventwatch.profiles.catalog import Catalog
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.profiles.expressions import ExpressionError, Variables


@dataclass(frozen=True)
class Settings:
    catalog: Catalog
    namespaces: tuple[str, ...] = ()
    patience: float = 60
    stall_after: float = 600
    remind_every: float = 600
    lookback: float = 3600
    max_age: float | None = None
    copy_labels: tuple[str, ...] = ()
    max_duration: float = 86400
    read_logs: bool = False
    logs_optional: bool = False
    """Logs are read if the user may, and a refusal is no blindness."""
    check_idle: bool = False
    """Run the checks on owners that have no operation too, and work out which conditions may be written."""
    check_finished: bool = True
    """With `check_idle`: also on those that run only once, and have."""
    examine_operator: bool = True
    """Off for a program that only runs checks, which then needs no right to the operator's pods."""
    trace: bool = False
    no_patience_for: frozenset[str] = frozenset()
    """The profiles whose Warnings are all printed at once."""

    @cached_property
    def limits(self) -> WorkLimits:
        return WorkLimits(short=self.stall_after, long=3 * self.stall_after, copy=30 * self.stall_after)

    def under(self, profile: OwnerProfile) -> "Settings":
        return dataclasses.replace(self, patience=0) if profile.name in self.no_patience_for else self

    def profile_for(self, obj: Obj, *, any_labels: bool = False) -> OwnerProfile | None:
        """The profile under which an object of the local cluster is an owner.

        A label only asks for attention. With `any_labels` something else has: the user, or the schedule that made it.
        """
        if self.namespaces and obj.metadata.namespace not in ("", *self.namespaces):
            return None
        candidates = self.catalog.by_kind.get(obj.type, ())
        if any_labels:
            candidates = sorted(candidates, key=lambda profile: not profile.covers(obj))
        return next((p for p in candidates if (any_labels or p.covers(obj)) and _selects(p, obj)), None)


def _selects(profile: OwnerProfile, obj: Obj) -> bool:
    if profile.spec.select is True:
        return True
    scope: Variables = Variables(profile.language, lambda name: scope.value(profile.spec.let[name]))
    scope.values["owner"] = obj.plain()
    try:
        return scope.test(profile.spec.select)
    except ExpressionError:
        return True  # Its diagnosis meets the same error, and reports it.
