"""How queries and objects are filed so that each finds the other with one look-up in a dict.

A query's shape says which things it compares, and its keys hold the values that it wants. An object has keys under any
shape too. A query matches an object exactly when they share a key. There are only as many shapes as the profiles have
look-ups, however many operations are running.
"""

import itertools
from typing import NamedTuple

from eventwatch.model.objects import Obj
from eventwatch.model.view import Query

Key = tuple[str, ...]


class Shape(NamedTuple):
    namespace: bool
    name: bool
    link: bool
    labels: tuple[tuple[str, bool], ...]
    """Each label's name, and whether its value is compared."""
    fields: tuple[str, ...]

    @staticmethod
    def of(query: Query) -> "Shape":
        return Shape(
            bool(query.namespace),
            bool(query.name),
            bool(query.link),
            tuple([(label, value is not None) for label, value in query.labels]),
            tuple([path for path, _ in query.fields]),
        )

    def keys_of(self, obj: Obj) -> list[Key]:
        meta = obj.metadata
        values = [meta.namespace if self.namespace else "", meta.name if self.name else ""]
        for label, compared in self.labels:
            if label not in meta.labels:
                return []
            values.append(meta.labels[label] if compared else "")
        values += map(obj.text_at, self.fields)
        return [(link, *values) for link in (obj.links() if self.link else ("",))]


def keys_of(query: Query) -> list[Key]:
    fixed = (query.link, query.namespace, query.name, *[value or "" for _, value in query.labels])
    return [fixed + chosen for chosen in itertools.product(*[dict.fromkeys(values) for _, values in query.fields])]
