"""The situations in tests/scenes, and playing one against the real daemon.

A scene has a `title`, optional `args` for `eventwatch run`, and `acts` (see `acts` and `matching`). The first act is
staged before the daemon starts, the others while it runs.

    lines = play(load("job-dedup"), stage)    fails with every unmet expectation; `stage.clear()` before the next
"""

import time
from pathlib import Path

import yaml

from eventwatch.demo.processes import poll
from tests.support import matching
from tests.support.daemon import Daemon
from tests.support.matching import Json
from tests.support.stage import Stage

FOLDER = Path(__file__).parents[1] / "scenes"
NAMES = sorted(path.stem for path in FOLDER.glob("*.yaml"))
ANSWER_SECONDS = 15
HOLD_SECONDS = 1.5


def load(name: str) -> Json:
    return yaml.safe_load((FOLDER / f"{name}.yaml").read_text())


def play(scene: Json, stage: Stage, *args: str, kubeconfig: Path | None = None) -> list[Json]:
    """Every line printed. `args` add to the scene's; `kubeconfig` replaces the administrator's."""
    first, *later = scene["acts"]
    stage.act(first)
    with Daemon(kubeconfig or stage.plane.kubeconfig, *map(str, scene.get("args", ())), *args) as daemon:
        heard = [_listen(daemon, first, since=0)]
        for act in later:
            stage.act(act)
            heard.append(_listen(daemon, act, since=sum(map(len, heard))))
        problems = [
            f"act {index + 1}: {problem}"
            for index, lines in enumerate(heard)
            for problem in matching.judge(scene["acts"][index], lines)
        ]
        if not daemon.running():
            problems.append(f"eventwatch ended with code {daemon.process.returncode}")
        assert not problems, "\n".join([scene.get("title", "The scene does not hold"), *problems])
        return daemon.lines()


def _listen(daemon: Daemon, act: Json, since: int) -> list[Json]:
    expected = act.get("expect", ())
    poll(lambda: all(matching.has_arrived(matcher, daemon.lines(since)) for matcher in expected), ANSWER_SECONDS)
    time.sleep(act.get("hold", HOLD_SECONDS))
    return daemon.lines(since)
