"""`explain --watch`: redraws the answer on a terminal, and in a pipe prints it again when it changes."""

import asyncio
import contextlib
import signal
import sys
import time
from collections.abc import Callable, Iterator

from rich.console import Group
from rich.live import Live
from rich.text import Text

from eventwatch.cluster.clusters import ClusterOptions, open_clusters
from eventwatch.diagnosis.observation import walk
from eventwatch.diagnosis.settings import Settings
from eventwatch.explain import screen
from eventwatch.explain.answer import Question, Survey
from eventwatch.explain.document import document
from eventwatch.explain.live import LiveAnswer, OwnerSelection
from eventwatch.explain.looking import SILENCE
from eventwatch.explain.survey import find_subject
from eventwatch.model.times import format_time

_TICK = 0.5


async def watch(
    question: Question, reach: ClusterOptions, settings: Settings, write: Callable[[str], bool], *, json: bool
) -> None:
    """Runs until it is interrupted, or until `write` returns False because nobody reads."""
    async with contextlib.AsyncExitStack() as stack:
        clusters = await stack.enter_async_context(open_clusters(reach, settings.catalog.ignored_annotations))
        answer = LiveAnswer(clusters, question.settings(settings))
        subject = await find_subject(clusters, question, answer.monitor.settings)
        selection = OwnerSelection(answer, question, subject)
        live = None
        if sys.stdout.isatty() and not json:
            live = stack.enter_context(_full_screen())
        printed: object = None
        steady = time.monotonic()
        while True:
            selection.refresh()
            answer.step()
            # An answer that is half loaded would flash a false "running", or a false "unknown".
            if not selection.loading or time.monotonic() - steady > SILENCE:
                survey = answer.survey(question, subject, selection.owners, at_once=True, above=selection.above)
                steady = steady if selection.loading else time.monotonic()
                if live:
                    live.update(_frame(survey, question, live.console.width), refresh=True)
                    await asyncio.sleep(_TICK / 2)
                elif printed != (printed := _substance(survey)):
                    heading = f"--- {format_time(survey.now)}\n"
                    if not write(
                        document(survey) if json else heading + screen.rendered(survey, named=bool(question.name))
                    ):
                        return
            await answer.changes(_TICK)


@contextlib.contextmanager
def _full_screen() -> Iterator[Live]:
    """The alternate screen, which is also left while Ctrl-Z has the program suspended."""
    loop = asyncio.get_running_loop()

    def suspend() -> None:
        live.stop()
        signal.raise_signal(signal.SIGSTOP)
        live.start(refresh=True)

    with Live(console=screen.console(), screen=True, auto_refresh=False) as live:
        if sys.platform != "win32":
            loop.add_signal_handler(signal.SIGTSTP, suspend)
        yield live


def _frame(survey: Survey, question: Question, width: int) -> Group:
    heading = Text(f"{time.strftime('%H:%M:%S', time.localtime(survey.now))}  Ctrl-C ends this.\n", "dim")
    return Group(heading, *screen.parts(survey, bool(question.name), width, bars=True), *screen.unseen(survey))


def _substance(survey: Survey) -> object:
    """The answer without what the mere passing of time changes."""
    members = [each for top in survey.explanations for each in top.family()]
    return survey.unseen, [
        (
            (each.diagnosis.operation, each.verdict),
            [(part.name, part.state, part.step, int(part.percent or 0)) for part in each.diagnosis.parts],
            [(finding.id, finding.gist) for finding in (*each.findings, *each.pending)],
            [(node.place.ref, node.health.level, node.health.words) for node in walk(each.diagnosis.tree)],
        )
        for each in members
    ]
