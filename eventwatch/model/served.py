"""The kinds that a cluster serves, or that some files hold, and how kubectl spells them."""

from collections.abc import Iterable
from typing import NamedTuple

from eventwatch.model.objects import Kind

NEVER_READ = ("Secret", "ConfigMap", "Event")
"""The first two hold credentials, and Events are read only for the objects that they are about."""


class ServedKind(NamedTuple):
    kind: Kind
    plural: str
    namespaced: bool
    other_names: tuple[str, ...] = ()


def group_of(kind: Kind) -> str:
    return kind.api_version.rpartition("/")[0]


def is_never_read(kind: Kind) -> bool:
    return kind.name in NEVER_READ and group_of(kind) in ("", "events.k8s.io")


def meant_by(text: str, served: Iterable[ServedKind]) -> list[Kind]:
    """`text` is a kind, its plural or a short name, perhaps followed by .GROUP or .VERSION.GROUP."""
    word, _, suffix = text.lower().partition(".")
    return [
        each.kind
        for each in served
        if word in (each.kind.name.lower(), each.plural, *each.other_names)
        and suffix in ("", group_of(each.kind), ".".join(reversed(each.kind.api_version.split("/"))))
    ]
