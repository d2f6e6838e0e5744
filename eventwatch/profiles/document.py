"""Reads a profile's YAML within limits, and checks its shape, so that each mistake has a line and a place."""

import difflib
import types
import typing
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import msgspec
import yaml

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
MAX_VALUES = 50_000

Where = tuple[str | int, ...]


class Mistake(NamedTuple):
    where: Where
    cause: str


class Unreadable(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


def spell(where: Where) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in where).lstrip(".")


def suggest(word: str, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, list(choices), 1)
    return f"; did you mean {close[0]}?" if close else ""


def _screen(source: bytes) -> None:
    """Refuses what would be slow or misleading to build, from the parser's events alone."""
    anchors: dict[str, tuple[int, int]] = {}  # the values and the depth that an alias brings
    nest: list[tuple[str | None, int]] = []
    deepest = [0]
    keys: list[list[Any] | None] = [None]
    values = 0
    for event in yaml.parse(source, yaml.CSafeLoader):
        line = event.start_mark.line + 1 if event.start_mark else 1
        if isinstance(event, yaml.CollectionEndEvent):
            (anchor, before), depth = nest.pop(), deepest.pop()
            keys.pop()
            anchors[anchor or ""] = values - before, depth - len(nest)
            deepest[-1] = max(deepest[-1], depth)
        if not isinstance(event, yaml.NodeEvent):
            continue
        if getattr(event, "tag", None):
            raise Unreadable(line, "YAML takes a leading ! for a tag and drops it: put the value in quotes")
        if (entries := keys[-1]) is not None:
            text = getattr(event, "value", None)
            if len(entries) % 2 == 0 and text and text in entries[::2]:
                raise Unreadable(line, f"the key {text} appears twice")
            entries.append(text)
            if len(entries) > 2000:
                raise Unreadable(line, "a mapping has more than 1000 keys")
        size, depth = 1, int(isinstance(event, yaml.CollectionStartEvent))
        if isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in nest):
                raise Unreadable(line, f"the alias *{event.anchor} contains itself")
            size, depth = anchors.get(event.anchor or "", (1, 0))
        deepest[-1] = max(deepest[-1], len(nest) + depth)
        if deepest[-1] > MAX_DEPTH:
            raise Unreadable(line, f"it is nested more than {MAX_DEPTH} deep")
        if isinstance(event, yaml.CollectionStartEvent):
            nest.append((event.anchor, values))
            deepest.append(len(nest))
            keys.append([] if isinstance(event, yaml.MappingStartEvent) else None)
        if (values := values + size) > MAX_VALUES:
            raise Unreadable(line, f"it has more than {MAX_VALUES} values once its aliases are expanded")


def read(source: bytes) -> Any:
    if len(source) > MAX_BYTES:
        raise Unreadable(1, f"it is larger than {MAX_BYTES // 1024} KiB")
    try:
        _screen(source)
        return yaml.load(source, yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Unreadable(line, f"not valid YAML: {' '.join(filter(None, [error.context, error.problem]))}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise Unreadable(1, f"not valid YAML: {str(error).splitlines()[0]}") from None


def line_of(root: yaml.Node | None, where: Where) -> int:
    node, line = root, 0
    for step in where:
        if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            node = node.value[step]
            line = node.start_mark.line
        elif isinstance(node, yaml.MappingNode) and (pair := next((p for p in node.value if p[0].value == step), None)):
            line, node = pair[0].start_mark.line, pair[1]
        else:
            break
    return line + 1


@cache
def fields_of(struct: type[msgspec.Struct]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(struct)}


def required_part(type_: Any) -> Any:
    """X, for `X | None`."""
    options = typing.get_args(type_)
    optional = typing.get_origin(type_) in (typing.Union, types.UnionType) and type(None) in options
    return options[0] if optional else type_


def misshapen(value: Any, type_: Any, where: Where = ()) -> Iterator[Mistake]:
    """Every place where the value is not of the type. msgspec alone would stop at the first."""
    try:
        msgspec.convert(value, type_)
        return
    except msgspec.ValidationError as error:
        cause = str(error).replace("`", "")
    type_ = required_part(type_)
    if typing.get_origin(type_) is typing.Annotated:
        type_ = typing.get_args(type_)[0]
    origin, arguments = typing.get_origin(type_), typing.get_args(type_)
    if isinstance(value, dict) and isinstance(type_, type) and issubclass(type_, msgspec.Struct):
        fields = fields_of(type_)
        for key, item in value.items():
            if key in fields:
                yield from misshapen(item, fields[key].type, (*where, key))
            else:
                yield Mistake((*where, str(key)), f"unknown key{suggest(str(key), fields)}")
        yield from (Mistake(where, f"{key} is missing") for key, f in fields.items() if f.required and key not in value)
    elif isinstance(value, dict) and origin is dict:
        for key, item in value.items():
            yield from misshapen(key, arguments[0], (*where, str(key)))
            yield from misshapen(item, arguments[1], (*where, str(key)))
    elif value and isinstance(value, list) and origin is list:
        for index, item in enumerate(value):
            yield from misshapen(item, arguments[0], (*where, index))
    elif value is None:
        yield Mistake(where, "it has no value: give it one, or take it out")
    elif origin is typing.Literal:
        yield Mistake(where, f"{value!r} is not one of: {', '.join(str(option) for option in arguments if option)}")
    else:
        yield Mistake(where, cause + ("; put it in quotes" if cause.startswith("Expected str") and value else ""))
