"""Finds the places where a profile reads a field of a built-in kind that eventwatch does not keep.

Such a field is always absent, so a rule on it would silently never hold.
"""

import re
import typing
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from eventwatch.kinds.registry import KNOWN
from eventwatch.model.objects import Kind, Obj
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.profiles.document import Mistake, Where, suggest

_STRING = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""")
_PATH = re.compile(r"(?<![\w.])(\w+)((?:\.\??\w+(?![\w(])|\[[^\[\]]*\])+)")
_LOOP = re.compile(r"(?<![\w.])(\w+)\.(?:all|exists|exists_one|filter|map)\(\s*(\w+)\s*,")
_CONDITIONS = re.compile(r"(?<![\w.])(?:condition|conditionsOf|holds|changedAt)\(\s*(\w+)\b(?:\[[^\[\]]*\])?\s*[,)]")


def dropped_fields(owner: OwnerProfile) -> Iterator[Mistake]:
    uses = [(text, list(_in_expression(owner, where, text))) for where, text in owner.expressions()]
    # An anchor or `like` may share an expression with a look-up of another kind, for which it is merely idle.
    sound = {text for text, mistakes in uses if not mistakes}
    found = {mistake: None for text, mistakes in uses if text not in sound for mistake in mistakes}
    for name, lookup in owner.spec.objects.items():
        for path in lookup.field_selector:
            if cause := _not_kept(owner.kind_of(lookup.kind, lookup.api_version), path.split(".")):
                found[Mistake(("objects", name, "fieldSelector"), cause)] = None
    return (Mistake(owner.written_at(where), cause) for where, cause in found)


def _in_expression(owner: OwnerProfile, where: Where, text: str) -> Iterator[Mistake]:
    text = _STRING.sub("''", text)
    kinds = {name: [owner.kind_of(each.kind, each.api_version)] for name, each in owner.spec.objects.items()}
    kinds["owner"] = owner.kinds
    if where[0] in ("objects", "progress"):
        kinds["item"] = kinds[str(where[1])] if where[0] == "objects" else owner.kinds
    loops = _LOOP.findall(text)
    for listed, variable in loops:
        # One name may serve two loops, over different lists.
        is_clear = len(re.findall(rf"\(\s*{variable}\s*,", text)) == 1
        kinds[variable] = kinds.get(listed, []) if is_clear else []
    paths = [
        (root, re.findall(r"\.\??(\w+)", re.sub(r"\[[^\[\]]*\]", "", steps))) for root, steps in _PATH.findall(text)
    ]
    paths += [(root, ["status", "conditions"]) for root in _CONDITIONS.findall(text)]
    for root, steps in paths:
        causes = [_not_kept(kind, steps) for kind in kinds.get(root, ())]
        if causes and all(causes):
            yield Mistake(where, causes[0])


def _not_kept(kind: Kind, steps: Sequence[str]) -> str:
    type_: Any = KNOWN[kind].struct if kind in KNOWN else Obj
    if kind not in KNOWN and list(steps[:1]) != ["metadata"]:
        return ""
    for depth, step in enumerate(steps):
        if not (struct := _struct_in(type_)):
            return ""
        fields = {field.encode_name: field.type for field in msgspec.structs.fields(struct)}
        if step not in fields:
            path = ".".join(steps[: depth + 1])
            hint = suggest(step, fields) or f"; there it keeps only: {', '.join(fields)}"
            return f"eventwatch does not keep {path} of a {kind.name}, so this would never find it{hint}"
        type_ = fields[step]
    return ""


def _struct_in(type_: Any) -> type[msgspec.Struct] | None:
    """The struct of a field that may be optional, or a list."""
    if typing.get_origin(type_) is None:
        return type_ if isinstance(type_, type) and issubclass(type_, msgspec.Struct) else None
    inner = () if typing.get_origin(type_) is dict else typing.get_args(type_)
    return next(filter(None, map(_struct_in, inner)), None)
