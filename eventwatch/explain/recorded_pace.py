"""The rate and the time left for `explain --from`, from the last minutes of a recording."""

import math
from pathlib import Path

from eventwatch.diagnosis.monitor import Monitor
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import OperationState
from eventwatch.explain.answer import Survey
from eventwatch.explain.pace import WINDOW, Paces
from eventwatch.recording.player import Player
from eventwatch.recording.reader import open_recording
from eventwatch.store.versions import KindMatcher

_LOOKS = 30
_MOST_OWNERS = 50
"""Of a list, the first so many get a rate, since each costs that many more diagnoses."""


def add_paces(survey: Survey, path: str, settings: Settings) -> None:
    """Reads the recording again, because only its end says which operations and minutes matter. A pipe cannot be."""
    active = (each for each in survey.explanations if each.diagnosis.state is OperationState.ACTIVE)
    measured = [each for each in active if each.diagnosis.measured or each.diagnosis.parts][:_MOST_OWNERS]
    if not measured or not Path(path).is_file():
        return
    catalog, paces = settings.catalog, Paces()
    with open_recording(path) as reader:
        player = Player(reader, catalog.ignored_annotations, KindMatcher(catalog.kinds, catalog.by_kind))
        start = max(player.now, survey.now - WINDOW)
        if start >= survey.now:
            return
        monitor, time = Monitor(player.source, settings), start
        while time < survey.now:
            player.play_until(time)
            for each in measured:
                profile = settings.profile_for(each.owner, any_labels=True)
                if profile and each.owner.metadata.uid not in monitor.owners:
                    monitor.follow(each.owner, profile)
            for update in monitor.step(time):
                if update.diagnosis:
                    paces.note(update.diagnosis, time)
            time = max(time + (survey.now - start) / _LOOKS, player.next_time or math.inf)
    for member in (member for each in measured for member in each.family()):
        paces.note(member.diagnosis, survey.now)
    survey.set_paces(paces)
