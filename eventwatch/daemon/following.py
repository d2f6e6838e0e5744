"""Finds out which kinds `--follow` means. One that is not installed yet is followed once it is."""

import asyncio
import contextlib
from collections.abc import Callable

from eventwatch.cluster.api.client import Failure
from eventwatch.cluster.api.link import Link
from eventwatch.cluster.api.served import served_kinds
from eventwatch.diagnosis.monitor import Monitor, Update
from eventwatch.dump.names import as_served
from eventwatch.explain.kinds import follow_named, qualified, unknown_kind
from eventwatch.kinds.registry import KNOWN
from eventwatch.kinds.rules import named
from eventwatch.model.conventions import verdict_of
from eventwatch.model.objects import Custom, Kind, Obj
from eventwatch.model.served import group_of
from eventwatch.profiles.catalog import BUILTIN
from eventwatch.profiles.conventional import ConventionalProfile
from eventwatch.report.diagnostics import log


class Following:
    def __init__(self, monitor: Monitor) -> None:
        """To be made before any watch opens, since following every Job replaces the watch of the labelled ones."""
        self._monitor, catalog = monitor, monitor.settings.catalog
        self._doubted: set[Kind] = set()
        catalog.learn(as_served(kind) for kind in (*KNOWN, *catalog.by_kind) if "." not in group_of(kind))
        self.starting = bool(follow_named(catalog))
        """The cluster has yet to say what some of the words mean."""

    async def discover(self, link: Link, on_learnt: Callable[[], None]) -> None:
        catalog, warned = self._monitor.settings.catalog, set[str]()
        # A user's profile may await a custom resource, whose API group is searched for what it owns.
        if not self.starting and all(profile.path.parent == BUILTIN for profile in catalog.profiles):
            return
        while True:
            # An outage is reported as blindness.
            with contextlib.suppress(Failure):
                before = len(catalog.served)
                catalog.learn(await served_kinds(link))
                absent, self.starting = follow_named(catalog), False
                if len(catalog.served) > before:
                    on_learnt()
                if not absent:
                    return
                for text in sorted(set(absent) - warned):
                    why = str(unknown_kind(text, catalog, "in this cluster"))
                    log.warning("A kind to follow is not served; it is followed once it is", errorMessage=why)
                warned.update(absent)
            await asyncio.sleep(link.timing.retry)

    def warn_if_not_understood(self, update: Update) -> None:
        """Silence about such an object is no all-clear. A status that is half written gets time to be completed."""
        obj = update.owner
        if isinstance(update.profile, ConventionalProfile) and obj.type not in self._doubted and _is_obscure(obj):
            self._doubted.add(obj.type)
            asyncio.get_running_loop().call_later(self._monitor.settings.patience, self._warn, obj.type)

    def _warn(self, kind: Kind) -> None:
        objects = (owner.obj for owner in self._monitor.owners.values() if owner.obj.type == kind)
        if not (obj := next(filter(_is_obscure, objects), None)):
            self._doubted.discard(kind)
            return
        log.warning(
            "The conventions cannot tell how an object is doing, so its failure may go unreported",
            owner=named(obj),
            errorMessage=f"`eventwatch profile init {qualified(kind)}` starts a profile for its kind",
        )


def _is_obscure(obj: Obj) -> bool:
    return isinstance(obj, Custom) and bool(obj.status) and verdict_of(obj.plain()).state == "unknown"
