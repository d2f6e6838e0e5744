"""Steps the Monitor through a recording as the daemon would have stepped it, without waiting for time to pass."""

import math
import os
from collections.abc import Callable, Iterator

from eventwatch.diagnosis.monitor import Monitor, Update
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import OperationState
from eventwatch.explain.kinds_in_files import kinds_in_files
from eventwatch.kinds.rules import named
from eventwatch.model.text import listing
from eventwatch.model.times import format_time
from eventwatch.profiles.catalog import BUILTIN, Catalog
from eventwatch.recording.format import Line
from eventwatch.recording.kept import ObjectFilter
from eventwatch.recording.player import Player
from eventwatch.recording.reader import open_recording
from eventwatch.report.diagnostics import log, log_errors
from eventwatch.report.lines import Format, Printer
from eventwatch.store.memory import LOGS, Asked
from eventwatch.store.versions import KindMatcher

GATHER = 0.02
"""As in the daemon, the changes that follow a wake-up this closely make one diagnosis."""


def updates(player: Player, settings: Settings, until: float = math.inf) -> Iterator[Update]:
    """While an update is being taken, `player.now` is its time."""
    monitor = Monitor(player.source, settings)
    player.source.feed(monitor)
    while True:
        upcoming, timer = player.next_time, monitor.next_wake or math.inf
        if monitor.backlog or timer <= player.now:
            player.play_until(min(player.now + GATHER, until))
            yield from monitor.step(player.now)
        elif upcoming is not None:
            player.play_until(min(upcoming, timer, until))
        else:
            return
        if player.now >= until:
            return


def replay(path: str, settings: Settings, format_: Format, write: Callable[[bytes], None], *, progress: bool) -> None:
    with open_recording(path) as reader:
        catalog = settings.catalog
        player = Player(reader, catalog.ignored_annotations, KindMatcher(catalog.kinds, catalog.by_kind))
        kinds_in_files(player.source.local, player.served, "", catalog)
        _warn_about_profiles(settings.catalog, reader.start.line)
        colour = os.isatty(1) and not os.environ.get("NO_COLOR")
        printer = Printer(write, format_, progress=progress, colour=colour, clock=lambda: player.now)
        failing: dict[str, bool] = {}
        with_owners: set[str] = set()
        for update in updates(player, settings):
            log_errors(update)
            with_owners |= {"", update.owner.metadata.namespace}
            if update.diagnosis and update.diagnosis.state is OperationState.FAILING:
                failing[named(update.owner)] = True
            else:
                failing.pop(named(update.owner), None)
            for change in update.changes:
                printer(change)
    # No lines would otherwise look like healthy operations.
    if empty := [each or "all" for each in settings.namespaces or ("",) if each not in with_owners]:
        log.warning("The recording holds no operation that a profile covers", namespaces=listing(empty))
    if failing:
        log.warning(
            "The recording ends in the seconds between a failure and its lines; `explain --from` gives the causes",
            owners=listing(list(failing)),
        )
    if lacking := list(dict.fromkeys(map(_in_words, player.source.unanswered))):
        log.warning(
            "The recording lacks something that a profile asked for; causes that show only there are not reported",
            lacks=listing(lacking, 30),
        )
    for sentence in player.passed_over():
        log.warning("Some of the recording was passed over", errorMessage=sentence)
    if reader.cut_short:
        log.warning("The recording was cut short; it was replayed as far as it goes", until=format_time(player.now))


def _warn_about_profiles(catalog: Catalog, start: Line) -> None:
    """With no owners of a kind there are no lines, which would look like a healthy cluster."""
    for message in catalog.displaced:
        log.warning(message)
    recorded = {kind.type: kind for kind in start.kinds or ()}
    # Not the built-in profiles: most clusters lack most of their operators.
    for profile in (each for each in catalog.profiles if each.path.parent != BUILTIN):
        for kind in dict.fromkeys(kind for owner in profile.owners for kind in owner.kinds):
            if kind not in recorded or recorded[kind].plural == "":
                why = "the cluster did not serve" if kind in recorded else "was not recorded"
                log.warning(
                    "A profile watches a kind that the recording lacks",
                    errorMessage=f"profile {profile.name} watches {kind.name} in {kind.api_version}, which {why}",
                )
            elif (kept := recorded[kind].fields) is not None and (
                lacking := sorted({*(ObjectFilter(catalog).field_names(kind) or ())} - {*kept})
            ):
                log.warning(
                    "A profile uses names that were not recorded; such fields are *** or empty. Record again with it",
                    errorMessage=f"profile {profile.name} uses {listing(lacking)} for {kind.name}",
                )


def _in_words(asked: Asked) -> str:
    what = "logs" if asked.kind == LOGS else f"{asked.kind.name} objects"
    return f"{what}{f' in namespace {asked.namespace}' if asked.namespace else ''} on cluster {asked.cluster}"
