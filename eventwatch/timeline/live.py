"""One look at a live cluster, for a timeline."""

from eventwatch.cluster.clusters import ClusterOptions
from eventwatch.diagnosis.settings import Settings
from eventwatch.explain.answer import Question, Survey
from eventwatch.explain.survey import survey
from eventwatch.model.view import View
from eventwatch.timeline.snapshot import Look, look_further


async def look(question: Question, reach: ClusterOptions, settings: Settings) -> Look:
    looks = []

    def further(found: Survey, view: View) -> None:
        looks.append(look_further(found, question.name, view, settings))

    await survey(question, reach, settings, then=further)
    return looks[-1]
