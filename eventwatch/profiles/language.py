"""Compiles the expressions and texts of one owner entry, each of them once."""

import re
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from functools import cache, cached_property
from typing import Any

import msgspec
from cel_expr_python import cel
from cel_expr_python.ext import ext_lists, ext_optional, ext_strings

from eventwatch.profiles.functions import DECLARATIONS, FUNCTIONS
from eventwatch.profiles.reads import ExpressionError, Paths
from eventwatch.profiles.syntax import parse, split_template

LOCALS = ("each", "item", "reason")
_PATH = re.compile(r"\w+(\.\w+)+", re.ASCII)
_reader: ContextVar[Callable[[int], Any]] = ContextVar("reader")


def _environment(variables: Iterable[str], *functions: cel.FunctionDecl) -> cel.Env:
    return cel.NewEnv(
        variables=dict.fromkeys(variables, cel.Type.DYN),
        extensions=[ext_optional.ExtOptional(), ext_strings.ExtStrings(), ext_lists.ExtLists()],
        functions=[*DECLARATIONS, *functions],
    )


@cache
def _runtime() -> cel.Env:
    read = cel.Overload("read", cel.Type.DYN, [cel.Type.INT], impl=lambda number: _reader.get()(number))
    return _environment(["_held"], cel.FunctionDecl("_read", [read]))


class Program:
    def __init__(self, source: str, place: str, variables: frozenset[str], env: cel.Env | None) -> None:
        self.reads, to_check, self._to_run = parse(source, variables)
        self.place = place
        self.names = frozenset(name for read in self.reads for name in read.names)
        self.is_one_read = not self._to_run
        root, *steps = source.split(".")
        is_path = _PATH.fullmatch(source) and root in variables
        self.path = Paths(((root, tuple(steps)),), None).value if is_path else None
        """For `a.b.c`: the same, but None where CEL would fail. Names differ with each owner, so no outcome helps."""
        self.is_local = not self.names.isdisjoint(LOCALS)
        if env is None:
            return
        try:
            env.compile(to_check)
        except RuntimeError as error:
            cause = re.sub(r"^.*?<input>:\S+ | \(in container.*| \[\w+\]$", "", str(error).splitlines()[0])
            if (
                name := cause.removeprefix("undeclared reference to ").strip("'")
            ) in FUNCTIONS and f"{name}(" in source:
                cause = f"{name} does not take that number of arguments"
            raise ExpressionError(cause) from None

    @cached_property
    def _compiled(self) -> cel.Expression:
        return _runtime().compile(self._to_run)

    def run(self, read: Callable[[int], Any], held: dict[int, Any]) -> Any:
        """CEL calls `read` for each read that it reaches. A loop takes those in `held` from there."""
        token = _reader.set(read)
        try:
            result = self._compiled.eval(_runtime().Activation({"_held": held}))
            value = result.plain_value()
        except RuntimeError as error:
            optional = "Unimplemented type" in str(error)
            cause = "the result is an optional: end it with .orValue(...)" if optional else error
            raise ExpressionError(f"{self.place}: {cause}") from None
        finally:
            _reader.reset(token)
        # An error comes back as a string.
        if isinstance(value, str) and result.type() == cel.Type.ERROR:
            raise ExpressionError(f"{self.place}: {value}")
        return value


class Outcome(msgspec.Struct, eq=False):
    """What a program did after it had read certain values: it made another read, or else gave its result."""

    next_read: int | None
    result: Any = None


class _Programs(dict[str, Program]):
    """Parses an expression when it is first asked for. One diagnosis reaches less than half of them."""

    def __init__(self, places: dict[str, str], variables: frozenset[str]) -> None:
        self._places = places
        self._variables = variables

    def __missing__(self, source: str) -> Program:
        program = self[source] = Program(source, self._places[source], self._variables, None)
        return program


class Language:
    """The expressions of one owner entry. Without `check`, each is looked at only when it is first needed."""

    def __init__(self, variables: Iterable[str], *, check: bool = True) -> None:
        self.variables = frozenset(variables)
        self.places: dict[str, str] = {}
        """Each expression, with where it is first written."""
        self.programs = _Programs(self.places, self.variables)
        self.templates: dict[str, list[str]] = {}
        self.outcomes: dict[object, Outcome] = {}
        """By program for its first step, and for a later one by the step before and the value that was read there."""
        self._env = _environment(self.variables) if check else None

    def compile(self, source: str, place: str) -> None:
        if source not in self.places:
            if self._env is not None:
                self.programs[source] = Program(source, place, self.variables, self._env)
            self.places[source] = place

    def compile_template(self, template: str, place: str) -> None:
        pieces = self.templates[template] = split_template(template)
        for source in pieces[1::2]:
            self.compile(source, place)

    def expressions_in(self, template: str) -> list[str]:
        return self.templates.get(template, [])[1::2]

    def names(self, *sources: str | bool | None) -> set[str]:
        """The variables that these expressions and templates mention."""
        found: set[str] = set()
        for source in sources:
            if isinstance(source, str):
                for piece in [source] if source in self.places else self.expressions_in(source):
                    found.update(self.programs[piece].names if piece in self.places else ())
        return found
