"""Builds plain values from the events of PyYAML's C parser.

`yaml.load` would hold a whole list in memory twice, take four times as long, turn times into datetimes and crash on
deep nesting. Here a list's items are turned into JSON one by one, and aliases and depth have limits.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
import yaml

MOST_DEPTH = 100
MOST_ALIASED = 1_000_000
"""How many values and characters the aliases of one file may stand for."""

_NO_KEY: Any = object()
_TYPED = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")}
_SCALARS = yaml.SafeLoader("")


@functools.lru_cache(4096)
def _plain(text: str) -> Any:
    tag = _SCALARS.resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
    if tag not in _TYPED or len(text) > 30:
        return text
    try:
        return _SCALARS.yaml_constructors[tag](_SCALARS, yaml.ScalarNode(tag, text))
    except ValueError:
        return text


def documents(data: bytes) -> Iterator[Any]:
    """Each document, with the mappings in its `items`, or in itself if it is a sequence, as msgspec.Raw.

    Raises a YAMLError. A null is left out, as the API server leaves it out.
    """
    next_event: Callable[[], Any] = yaml.CSafeLoader(data).get_event
    above: list[tuple[Any, Any, str | None, int]] = []
    anchors: dict[str, tuple[Any, int]] = {}
    holder: Any = None
    key = _NO_KEY
    size = aliased = 0
    while event := next_event():
        kind = type(event)
        if kind is yaml.ScalarEvent:
            value = event.value
            size += len(value) + 1
            if event.anchor:
                anchors[event.anchor] = _plain(value) if event.implicit[0] else value, len(value) + 1
            if key is _NO_KEY and type(holder) is dict:
                if len(above) == 1 and value in holder:
                    # The output of several commands, appended to one file with no `---` between them.
                    yield holder
                    holder = {}
                key = value
                continue
            if event.implicit[0]:
                value = _plain(value)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            above.append((holder, key, event.anchor, size))
            if len(above) > MOST_DEPTH:
                raise yaml.YAMLError(f"it is nested more than {MOST_DEPTH} deep")
            holder, key, size = {} if kind is yaml.MappingStartEvent else [], _NO_KEY, size + 1
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            value = holder
            holder, key, anchor, before = above.pop()
            if anchor:
                anchors[anchor] = value, size - before
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise yaml.YAMLError("an alias has no anchor before it")
            value, its_size = anchors[event.anchor]
            size, aliased = size + its_size, aliased + its_size
            if aliased > MOST_ALIASED + len(data):
                raise yaml.YAMLError("its aliases expand to far more than its own size")
        else:
            continue

        if holder is None:
            yield value
        elif type(holder) is list:
            is_item = len(above) == 1 or (len(above) == 2 and above[1][1] == "items")
            holder.append(msgspec.Raw(msgspec.json.encode(value)) if is_item and type(value) is dict else value)
        elif key is _NO_KEY:
            raise yaml.YAMLError("a key is not text")
        else:
            if key == "<<" and type(value) is dict:
                holder.update(value | holder)
            elif value is not None:
                holder[key] = value
            key = _NO_KEY
