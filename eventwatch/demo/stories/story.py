"""What the demo needs to know about a situation to stage it, tell it and check it."""

from collections.abc import Callable
from dataclasses import dataclass

from eventwatch.demo.api import Json
from eventwatch.demo.stories.props import Props


@dataclass(frozen=True)
class Repair:
    told: str
    make: Callable[[], None]


@dataclass(frozen=True)
class Staged:
    owner: Json
    repair: Repair | None = None


@dataclass(frozen=True)
class Story:
    title: str
    told: str
    stage: Callable[[Props], Staged]
    # Keys and values of each line that must come. After a repair, the same findings must be resolved.
    expected: tuple[Json, ...]
    custom_kinds: tuple[str, ...] = ()
    # Part of the image name of the operator, which would act on the staged objects if it ran on the cluster.
    operator_images: tuple[str, ...] = ()
    # The types of the owner's conditions that `--report conditions` must write.
    conditions: tuple[str, ...] = ()
