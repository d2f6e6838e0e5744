"""Asks `explain` about a World."""

import json

from eventwatch.diagnosis.monitor import Monitor
from eventwatch.explain import owners
from eventwatch.explain.answer import Question, Survey, add_owners, fill
from eventwatch.explain.document import document
from eventwatch.explain.screen import rendered
from eventwatch.model.objects import Kind
from tests.support.builders import copier as c


def answer(world, kind="", name="", api=c.API):
    """As text and as JSON."""
    question = Question(kind, name, ("",))
    settings, kinds = question.settings(world.settings), list(world.settings.catalog.by_kind)
    with world as view:
        named = owners.everything(view, [Kind(api, kind)], [""], name) if name else ()
        found = [each for obj in named for each in owners.meant_by(obj, view, settings)]
        found = found if name else owners.listed(view, kinds, [""], settings)
    monitor, survey = Monitor(world.source, settings, release_watches_on_failure=False), Survey(("",), kinds, world.now)
    monitored = add_owners(monitor, question, found)
    list(monitor.step(world.now))
    fill(survey, monitor, question, monitored, [])
    return rendered(survey, named=bool(name)), json.loads(document(survey))
