"""The course of the demo on any cluster: stage, watch, repair, explain. Each step waits for the program's answer."""

from collections.abc import Sequence

from eventwatch.demo.api import Json
from eventwatch.demo.program import Listener, Program
from eventwatch.demo.screen import Screen
from eventwatch.demo.site import Site
from eventwatch.demo.stories import cassandra, job, migration, replication
from eventwatch.demo.stories.props import Props
from eventwatch.demo.stories.story import Staged, Story

STORIES = (migration.STORY, job.STORY, replication.STORY, cassandra.STORY)


class Show:
    def __init__(self, site: Site, program: Program, screen: Screen) -> None:
        self._site = site
        self._program = program
        self._screen = screen

    def play(self, stories: Sequence[Story]) -> None:
        self._screen.say(
            "No operator runs here: the objects of MTC, VolSync and cass-operator are staged, as are a Node and a "
            "storage driver. The Events come from Kubernetes' own controllers, and the findings from the real daemon."
        )
        self._site.define(kind for story in stories for kind in story.custom_kinds)
        props = Props(self._site)
        cast = [(story, story.stage(props)) for story in stories]
        daemon = self._start_daemon(cast)
        for number, (story, staged) in enumerate(cast, 1):
            self._tell(number, story, staged, daemon)
        self._show_raw_line(*cast[0], daemon)
        self._repair(cast, daemon)
        self._explain(cast)
        self._show_conditions(cast)

    def _start_daemon(self, cast: list[tuple[Story, Staged]]) -> Listener:
        args = ["run", "--patience", "2s", "--report", "conditions"]
        if self._site.shared:
            args += [word for _, staged in cast for word in ("-n", staged.owner["metadata"]["namespace"])]
        self._screen.gap()
        self._screen.command("eventwatch", *args)
        return Listener(self._program.start(*args))

    def _tell(self, number: int, story: Story, staged: Staged, daemon: Listener) -> None:
        self._screen.heading(f"{number}. {story.title}")
        self._screen.say(story.told)
        for expected in story.expected:
            daemon.wait_for(**_about(staged), **expected)
        lines = daemon.lines(**_about(staged))
        self._screen.owner(lines[0])
        for line in lines:
            self._screen.finding(line)

    def _show_raw_line(self, story: Story, staged: Staged, daemon: Listener) -> None:
        self._screen.heading("Each finding is one JSON line on stdout, for your log store")
        self._screen.raw(daemon.wait_for(**_about(staged), **story.expected[0]))

    def _repair(self, cast: list[tuple[Story, Staged]], daemon: Listener) -> None:
        self._screen.heading("Repairs")
        repairs = [(staged, staged.repair) for _, staged in cast if staged.repair]
        for _, repair in repairs:
            repair.make()
        for staged, repair in repairs:
            self._screen.say(repair.told)
            for opened in daemon.lines(**_about(staged), findingState="open"):
                self._screen.finding(daemon.wait_for(findingId=opened["findingId"], findingState="resolved"))

    def _explain(self, cast: list[tuple[Story, Staged]]) -> None:
        if owner := next((staged.owner for _, staged in cast if not staged.repair), None):
            self._screen.heading("Ask about one operation, with no daemon needed")
            args = ["explain", f"{owner['kind'].lower()}/{owner['metadata']['name']}"]
            args += ["-n", owner["metadata"]["namespace"]]
            self._screen.command("eventwatch", *args)
            self._screen.output(self._program.explain(args, width=self._screen.width, colour=self._screen.colour))

    def _show_conditions(self, cast: list[tuple[Story, Staged]]) -> None:
        written = [(staged.owner, story.conditions) for story, staged in cast if story.conditions]
        if written:
            self._screen.heading("--report conditions has put the answer where `kubectl describe` shows it")
        for owner, types in written:
            self._screen.say(f"{owner['kind']} {owner['metadata']['namespace']}/{owner['metadata']['name']}")
            self._screen.conditions([self._written_condition(owner, wanted) for wanted in types])

    def _written_condition(self, owner: Json, wanted: str) -> Json:
        def find() -> Json | None:
            now = self._site.read(owner).get("status", {}).get("conditions", [])
            new = (condition for condition in now if condition not in owner["status"]["conditions"])
            return next((condition for condition in new if condition["type"] == wanted), None)

        return self._site.wait(f"eventwatch to write the condition {wanted} of the {owner['kind']}", find)


def _about(staged: Staged) -> Json:
    return {"ownerKind": staged.owner["kind"], "ownerNamespace": staged.owner["metadata"]["namespace"]}
