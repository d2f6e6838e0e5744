"""What the demo needs to know about a fault to stage it, describe it and check eventwatch's answer."""

from collections.abc import Callable
from dataclasses import dataclass

from eventwatch.demo.api import Json
from eventwatch.demo.simulator import Simulator


@dataclass(frozen=True)
class Repair:
    description: str
    make: Callable[[], None]


@dataclass(frozen=True)
class Staged:
    owners: list[Json]
    repair: Repair | None = None


@dataclass(frozen=True)
class Scenario:
    title: str
    description: str
    stage: Callable[[Simulator], Staged]
    # Keys and values of each line that must come for each owner. After a repair, the same findings must be resolved.
    expected: tuple[Json, ...]
    custom_kinds: tuple[str, ...] = ()
    # Part of the image name of the operator, which would act on the staged objects if it ran on the cluster.
    operator_images: tuple[str, ...] = ()
    # The types of the owner's conditions that `--report conditions` must write.
    conditions: tuple[str, ...] = ()
