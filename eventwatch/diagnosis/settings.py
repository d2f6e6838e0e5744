"""What the flags change about a diagnosis."""

from dataclasses import dataclass

from eventwatch.model.evidence import Wait
from eventwatch.model.objects import Obj
from eventwatch.profiles.catalog import Catalog
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.profiles.expressions import ExpressionError, Variables

SETTLE = 5.0
"""Watches do not run in step, so whatever rests on an absence counts only after this long."""
LAG = 3.0
"""How long to wait for what another watch is about to bring: the causes of a failure, or the event of a status."""
WARNING_LIFE = 600.0
"""How long a Warning on a healthy object stands after it was last observed."""


@dataclass(frozen=True)
class Settings:
    catalog: Catalog
    namespaces: tuple[str, ...] = ()
    patience: float = 60
    stall_after: float = 600
    remind_every: float = 600
    lookback: float = 3600
    read_logs: bool = False
    check_idle: bool = False
    """Run the checks on owners that have no operation too, and work out which conditions may be written."""

    def seconds(self, wait: Wait | float) -> float:
        if isinstance(wait, Wait):
            return self.patience if wait is Wait.PATIENCE else self.stall_after
        return wait

    def profile_for(self, obj: Obj) -> OwnerProfile | None:
        """The profile under which an object of the local cluster is an owner."""
        if self.namespaces and obj.metadata.namespace not in ("", *self.namespaces):
            return None
        candidates = self.catalog.by_kind.get(obj.type, ())
        return next((profile for profile in candidates if profile.covers(obj) and _selects(profile, obj)), None)


def _selects(profile: OwnerProfile, obj: Obj) -> bool:
    if profile.spec.select is True:
        return True
    scope: Variables = Variables(profile.language, lambda name: scope.value(profile.spec.let[name]))
    scope.values["owner"] = obj.plain()
    try:
        return scope.test(profile.spec.select)
    except ExpressionError:
        return True  # Its diagnosis meets the same error, and reports it.
