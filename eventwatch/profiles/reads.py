"""The parts of an expression that are worked out in Python: variables, paths with a default, and plain calls.

CEL asks for each of them at the moment its evaluation reaches it, and is handed no more than it will look at.
"""

from collections.abc import Callable
from typing import Any

import msgspec

from eventwatch.profiles.functions import Function

Get = Callable[[str], Any]
"""Gives a variable's value, or raises."""


class ExpressionError(Exception):
    """An expression that does not compile, or fails on the objects at hand."""


class Name(msgspec.Struct, frozen=True):
    """A variable that stands where a literal could."""

    name: str


class Selection(msgspec.Struct, frozen=True):
    """A variable, cut down to the steps that follow it in the expression. CEL still takes those steps itself."""

    root: str
    steps: tuple[str | int, ...]
    only_size: bool

    def value(self, get: Get) -> Any:
        value = get(self.root)
        return self._cut(value, 0) if self.steps or self.only_size else value

    def _cut(self, value: Any, depth: int) -> Any:
        if depth == len(self.steps):
            if self.only_size and isinstance(value, list | str):
                return ([0] if isinstance(value, list) else " ") * len(value)
            return value
        step = self.steps[depth]
        if isinstance(value, dict) and isinstance(step, str):
            return {step: self._cut(value[step], depth + 1)} if step in value else {}
        if isinstance(value, list) and step == 0:
            return [self._cut(value[0], depth + 1)] if value else []
        return value


class Paths(msgspec.Struct, frozen=True):
    """`a.b or c.d or default`: the first path that leads to anything but empty text."""

    paths: tuple[tuple[str, tuple[str | int | Name, ...]], ...]
    default: Any

    def value(self, get: Get) -> Any:
        for root, steps in self.paths:
            value = get(root)
            for step in steps:
                key = get(step.name) if isinstance(step, Name) else step
                if isinstance(value, dict) and isinstance(key, str):
                    value = value.get(key)
                elif isinstance(value, list) and isinstance(key, int) and -len(value) <= key < len(value):
                    value = value[key]
                else:
                    value = None
                    break
            if value is not None and value != "":
                return value
        return self.default


class Call(msgspec.Struct, frozen=True):
    """A function of variables and literals, which need not be converted for CEL and back."""

    function: Function
    arguments: tuple[Any, ...]

    def value(self, get: Get) -> Any:
        return self.function(*[get(each.name) if isinstance(each, Name) else each for each in self.arguments])


class Read(msgspec.Struct, frozen=True, eq=False):
    text: str
    """How it is spelt. Reads of the same text have the same value."""
    names: frozenset[str]
    value: Callable[[Get], Any]
    """That of a Selection, Paths or Call."""
