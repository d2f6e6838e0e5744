"""The situations in tests/scenes, and two ways to play one: on a virtual clock, or against the real daemon.

A scene has a `title`, optional `args` for `eventwatch run`, and `acts` (see `acts` and `matching`). The first act is
staged before the daemon starts, the others while it runs. Both ways fail with every unmet expectation.

    NAMES, names("quiet")                        those directly in tests/scenes, and those of a folder ("quiet/...")
    world = simulate(load("job-dedup"))          what was printed is in `world.lines`
    lines = play(load("job-dedup"), stage)       `stage.clear()` before the next
"""

import time
from pathlib import Path
from typing import Any

import yaml

from eventwatch.demo.processes import poll
from eventwatch.model.times import parse_duration
from tests.support import matching, served
from tests.support.daemon import Daemon
from tests.support.matching import Json
from tests.support.stage import Stage
from tests.support.world import World

FOLDER = Path(__file__).parents[1] / "scenes"
START_SECONDS = 1
ANSWER_SECONDS = 12
HOLD_SECONDS = 1.5
_LOOKS_PER_SECOND = 10


def names(folder: str = "") -> list[str]:
    found = sorted(str(path.relative_to(FOLDER).with_suffix("")) for path in (FOLDER / folder).glob("*.yaml"))
    assert found, f"there are no scenes in {FOLDER / folder}"
    return found


NAMES = names()
ALL = [name for folder in ("", "quiet", "causes", "stuck", "field") for name in names(folder)]


def load(name: str) -> Json:
    return yaml.load((FOLDER / f"{name}.yaml").read_text(), yaml.CSafeLoader)


def options(scene: Json) -> dict[str, Any]:
    """The scene's flags as a World's options. A flag is a switch or takes a duration, as `--x 1s` or `--x=1s`."""
    found: dict[str, Any] = {}
    for word in (word for arg in scene.get("args", ()) for word in str(arg).split("=", 1)):
        if word.startswith("--"):
            name = word.removeprefix("--").replace("-", "_")
            found[name] = True
        else:
            found[name] = parse_duration(word)
    return found


def simulate(scene: Json, world_type: type[World] = World, **more: Any) -> World:
    """Plays it against the core alone, where time costs nothing. `more` adds to the World's options."""
    world = world_type(**options(scene) | more)
    heard = []
    for act in scene["acts"]:
        served.stage(world, act)
        if not heard:
            world.now += START_SECONDS
        lines = world.wait(0)
        for _ in range(ANSWER_SECONDS * _LOOKS_PER_SECOND):
            if all(matching.select(lines, matcher) for matcher in matching.awaited(act)):
                break
            lines += world.wait(1 / _LOOKS_PER_SECOND)
        heard.append(lines + world.wait(act.get("hold", HOLD_SECONDS)))
    world.check_owners()
    _assert_holds(scene, heard)
    return world


def play(scene: Json, stage: Stage, *args: str, kubeconfig: Path | None = None) -> list[Json]:
    """Every line printed. `args` add to the scene's; `kubeconfig` replaces the administrator's."""
    first, *later = scene["acts"]
    stage.act(first)
    with Daemon(kubeconfig or stage.plane.kubeconfig, *map(str, scene.get("args", ())), *args) as daemon:
        heard = [_listen(daemon, first, since=0)]
        for act in later:
            stage.act(act)
            heard.append(_listen(daemon, act, since=sum(map(len, heard))))
        assert daemon.running(), f"eventwatch ended with code {daemon.process.returncode}"
        _assert_holds(scene, heard)
        return daemon.lines()


def _listen(daemon: Daemon, act: Json, since: int) -> list[Json]:
    # Longer than on the virtual clock, and for every line that is counted on: the machine may be busy.
    awaited = matching.awaited(act)
    poll(lambda: all(matching.has_arrived(matcher, daemon.lines(since)) for matcher in awaited), 2 * ANSWER_SECONDS)
    time.sleep(act.get("hold", HOLD_SECONDS))
    return daemon.lines(since)


def _assert_holds(scene: Json, heard: list[list[Json]]) -> None:
    problems = [
        f"act {number}: {problem}"
        for number, (act, lines) in enumerate(zip(scene["acts"], heard, strict=True), 1)
        for problem in matching.judge(act, lines)
    ]
    assert not problems, "\n".join([scene.get("title", "The scene does not hold"), *problems])
